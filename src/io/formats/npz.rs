//! NumPy's `.npz`, a zip archive of `.npy` members, and the sparse matrices that SciPy keeps in one.

mod archive;
mod scipy_sink;
mod scipy_source;

use std::fs::File;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::npy::column::{DenseColumn, Scratch};
use super::npy::source::ArraySource;
use crate::io::batches::source::{Sink, Source};
use crate::io::storage::input_file::InputFile;
use crate::options::Options;
use crate::{Layout, Result, TensorType};
use archive::{Archive, ArchiveWriter, Compression};

pub(crate) fn open(file: &InputFile, options: &mut Options) -> Result<Arc<dyn Source>> {
    let mut archive = Archive::open(file)?;
    let member = options.text("member");
    if member.is_none()
        && let Some(matrix) = scipy_source::open(&mut archive)?
    {
        return Ok(matrix);
    }
    let names = archive.names().to_vec();
    ArraySource::open_members(&names, member.as_deref(), |place| archive.array(place))
}

/// The names of the arrays in file order, or none for a SciPy matrix.
pub(crate) fn members(file: &InputFile) -> Result<Vec<String>> {
    let mut archive = Archive::open(file)?;
    Ok(if scipy_source::open(&mut archive)?.is_some() { Vec::new() } else { archive.names().to_vec() })
}

pub(crate) fn create(file: File, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    let compression = options.value("compression")?;
    if let [field] = &schema.fields()[..]
        && TensorType::from_field(field).is_ok_and(|ty| ty.layout() == Layout::Sparse)
    {
        return scipy_sink::create(file, field, compression.unwrap_or(Compression::Deflate));
    }
    let mut members = Vec::new();
    for column in DenseColumn::all(&schema)? {
        let name = column.name();
        ensure!(!name.contains('\0'), Value, "NumPy cannot read a member named {name:?}; rename the column");
        members.push((column, Scratch::new()));
    }
    Ok(Box::new(NpzSink { file, compression: compression.unwrap_or_default(), members }))
}

struct NpzSink {
    file: File,
    compression: Compression,
    members: Vec<(DenseColumn, Scratch)>,
}

impl Sink for NpzSink {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut columns = self.members.iter_mut().zip(batch.columns());
        columns.try_for_each(|((column, scratch), array)| column.write(array, scratch))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let mut archive = ArchiveWriter::new(self.file, self.compression);
        for (column, scratch) in self.members {
            archive.add(column.name(), column.encoding(), &column.shape(), |out| column.copy(scratch, out))?;
        }
        archive.finish()
    }
}
