//! NumPy's `.npy`, and the packed arrays that it has in common with `.npz` and safetensors.

pub(crate) mod array;
pub(crate) mod column;
pub(crate) mod encoding;
pub(crate) mod header;
pub(crate) mod source;

use std::io::{BufWriter, Seek, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::Result;
use crate::io::batches::source::{Sink, Source};
use crate::io::storage::input_file::InputFile;
use crate::io::storage::output_file::OutputFile;
use crate::options::Options;
use column::{DenseColumn, Scratch};
use source::ArraySource;

/// The column of a file that is one array.
pub(super) const ONLY_COLUMN: &str = "tensor";

pub(crate) fn open(input_file: &InputFile, _options: &mut Options) -> Result<Arc<dyn Source>> {
    let mut file = input_file.open()?;
    let length = file.len();
    let array = header::read(&mut file, length, Arc::new(input_file.clone()))?;
    ArraySource::open(vec![(ONLY_COLUMN.into(), array)])
}

pub(crate) fn create(mut file: OutputFile, schema: SchemaRef, _options: &mut Options) -> Result<Box<dyn Sink>> {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
    ensure!(
        names.len() == 1,
        Layout,
        "an .npy file holds one column, but there are {}: {names:?}; select one, or write .npz",
        names.len()
    );
    let column = DenseColumn::new(&schema.fields()[0])?;
    let text = column.dtype().is_text().then(Scratch::new);
    file.write_all(&header::write(column.encoding(), &column.shape()))?;
    Ok(Box::new(NpySink { file: BufWriter::new(file), column, text }))
}

struct NpySink {
    file: BufWriter<OutputFile>,
    column: DenseColumn,
    /// Text is padded to its longest element, so it waits here until that is known.
    text: Option<Scratch>,
}

impl Sink for NpySink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match &mut self.text {
            Some(scratch) => self.column.write(batch.column(0), scratch),
            None => self.column.write(batch.column(0), &mut self.file),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if let Some(scratch) = self.text {
            self.column.copy(scratch, &mut self.file)?;
        }
        self.file.rewind()?;
        self.file.write_all(&header::write(self.column.encoding(), &self.column.shape()))?;
        Ok(self.file.flush()?)
    }
}
