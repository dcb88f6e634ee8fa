//! Writes a column of sparse vectors as a coordinate matrix, and one of dense vectors as an array.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::array::text::json::push_plain;
use crate::io::batches::source::Sink;
use crate::io::formats::text::output::Output;
use crate::io::formats::text::vectors::{NumberColumn, push_number};
use crate::io::storage::output_file::OutputFile;
use crate::options::Options;
use crate::{DType, Layout, Result, TensorArray};

const FORMAT: &str = "Matrix Market";

/// Room for any header. The sizes are known last, and a blank comment takes up what they leave.
const HEADER_BYTES: usize = 128;

/// Dense elements held in memory before they go to the scratch file.
const BAND_ELEMENTS: usize = 1 << 20;

pub(crate) fn create(file: OutputFile, schema: SchemaRef, _options: &mut Options) -> Result<Box<dyn Sink>> {
    let [field] = &schema.fields()[..] else {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        bail!(Format, "{FORMAT} holds one column of vectors, but found the columns {names:?}");
    };
    let (column, mut out) = (NumberColumn::new(field, &[1], FORMAT)?, Output::new(file));
    out.text.resize(HEADER_BYTES, b' ');
    Ok(Box::new(Writer { out, column, rows: 0, entries: 0, held: Vec::new(), bands: Vec::new() }))
}

struct Writer {
    out: Output<OutputFile>,
    column: NumberColumn,
    rows: usize,
    /// Sparse entries written, or dense elements held.
    entries: usize,
    held: Vec<TensorArray>,
    /// Earlier dense rows and their number. An array goes column by column, and so does each band.
    bands: Vec<(BufReader<Band>, usize)>,
}

/// A place to read from in the scratch file that all bands share.
struct Band {
    file: Arc<File>,
    position: u64,
}

impl Read for Band {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.position))?;
        self.file.read(buffer).inspect(|&length| self.position += length as u64)
    }
}

impl Writer {
    fn write_entries(&mut self, vectors: &TensorArray) -> Result<()> {
        for row in 0..vectors.len() {
            for (index, position) in vectors.entries(row) {
                for number in [self.rows + row + 1, index + 1] {
                    push_plain(&number, &mut self.out.text)?;
                    self.out.text.push(b' ');
                }
                push_number(vectors, position, &mut self.out.text)?;
                self.out.end_line()?;
            }
        }
        Ok(())
    }

    fn store_band(&mut self) -> Result<()> {
        let mut file = match self.bands.last() {
            Some((band, _)) => band.get_ref().file.clone(),
            None => Arc::new(tempfile::tempfile()?),
        };
        let (position, mut out) = (file.stream_position()?, Output::new(file));
        (0..self.column.width.unwrap_or(0)).try_for_each(|column| write_column(&self.held, column, &mut out))?;
        let band = BufReader::new(Band { file: out.finish()?, position });
        self.bands.push((band, self.held.drain(..).map(|vectors| vectors.len()).sum()));
        self.entries = 0;
        Ok(())
    }

    fn write_array(&mut self) -> Result<()> {
        for column in 0..self.column.width.filter(|_| self.rows > 0).unwrap_or(0) {
            for (band, rows) in &mut self.bands {
                for _ in 0..*rows {
                    band.read_until(b'\n', &mut self.out.text)?;
                    self.out.text.pop();
                    self.out.end_line()?;
                }
            }
            write_column(&self.held, column, &mut self.out)?;
        }
        Ok(())
    }
}

fn write_column(held: &[TensorArray], column: usize, out: &mut Output<impl Write>) -> Result<()> {
    for vectors in held {
        for row in 0..vectors.len() {
            push_number(vectors, vectors.first_value(row) + column, &mut out.text)?;
            out.end_line()?;
        }
    }
    Ok(())
}

impl Sink for Writer {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let vectors = self.column.read_matrix(batch.column(0))?;
        let (rows, is_sparse) = (vectors.len(), vectors.is_sparse());
        self.entries += vectors.flat_values().len();
        if is_sparse {
            self.write_entries(&vectors)?;
        } else {
            self.held.push(vectors);
        }
        self.rows += rows;
        if !is_sparse && self.entries >= BAND_ELEMENTS { self.store_band() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let shape = format!("{} {}", self.rows, self.column.width.unwrap_or(0));
        let (storage, sizes) = if self.column.ty.layout() == Layout::Sparse {
            ("coordinate", format!("{shape} {}", self.entries))
        } else {
            self.write_array()?;
            ("array", shape)
        };
        let field = match self.column.dtype {
            DType::Int64 => "integer",
            DType::UInt64 => "unsigned-integer",
            _ => "real",
        };
        let start = format!("%%MatrixMarket matrix {storage} {field} general\n%");
        let room = HEADER_BYTES - sizes.len() - 2;
        let mut file = self.out.finish()?;
        file.rewind()?;
        Ok(file.write_all(format!("{start:room$}\n{sizes}\n").as_bytes())?)
    }
}
