//! Writes rows as JSON Lines or CSV, to files and to the terminal alike.

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::csv::{Cells, Spelling, report_formulas};
use super::text::cell::{json_cell, object_cell, require_distinct_names};
use super::text::output::Output;
use crate::Result;
use crate::io::batches::source::Sink;
use crate::io::storage::output_file::OutputFile;
use crate::io::{Format, WriteOptions};
use crate::options::Options;

#[derive(Clone, Debug)]
pub(super) enum Style {
    /// When `exact`, values are spelt so that they read back equal without their types.
    JsonLines {
        exact: bool,
    },
    Csv(Spelling),
}

/// Writes record batches as JSON Lines or CSV, with each tensor as [`to_json`](crate::TensorArray::to_json) spells it.
///
/// In JSON Lines every line has every column. In CSV a null is an empty field, and empty text is `""`.
/// Text that a spreadsheet would run gets an apostrophe before it, and [`finish`](Self::finish) tells standard error.
///
/// ```
/// use std::sync::Arc;
///
/// use tensorcol::TensorArray;
/// use tensorcol::arrow::{array::RecordBatch, datatypes::Schema};
/// use tensorcol::io::{Format, TextWriter};
///
/// let grid = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// let schema = Arc::new(Schema::new(vec![grid.to_field("grid")]));
/// let mut text = Vec::new();
/// let mut writer = TextWriter::try_new(&mut text, schema.clone(), Format::JsonLines)?;
/// writer.write(&RecordBatch::try_new(schema, vec![grid.to_arrow()?])?)?;
/// writer.finish()?;
/// assert_eq!(text, b"{\"grid\": [[1, 2], [3, 4]]}\n");
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Debug)]
pub struct TextWriter<W: Write> {
    out: Output<W>,
    schema: SchemaRef,
    style: Style,
}

impl<W: Write> TextWriter<W> {
    /// A writer of batches with the columns of `schema`. It does its own buffering.
    ///
    /// # Errors
    /// If `format` is not JSON Lines, CSV or TSV, or if two columns of JSON Lines have the same name.
    pub fn try_new(out: W, schema: SchemaRef, format: Format) -> Result<Self> {
        Self::with_options(out, schema, format, &WriteOptions::default())
    }

    /// Like [`try_new`](Self::try_new), with the format's own writing options, such as `escape_formulas=false`.
    pub fn with_options(out: W, schema: SchemaRef, format: Format, options: &WriteOptions) -> Result<Self> {
        let mut options = options.unread()?;
        let style = match format {
            Format::JsonLines => Style::JsonLines { exact: false },
            Format::Csv | Format::Tsv => Style::Csv(Spelling::read(format, &mut options)?),
            other => bail!(Value, "expected JSON Lines, CSV or TSV as the format of text, but got {other:?}"),
        };
        options.finish()?;
        Self::with_style(out, schema, style)
    }

    pub(super) fn with_style(out: W, schema: SchemaRef, mut style: Style) -> Result<Self> {
        let mut out = Output::new(out);
        match &mut style {
            Style::JsonLines { .. } => require_distinct_names(schema.fields())?,
            Style::Csv(spelling) => spelling.push_header(schema.fields(), &mut out.text),
        }
        Ok(Self { out, schema, style })
    }

    /// Writes the rows of `batch`.
    ///
    /// # Errors
    /// If its columns are not those of the schema, a value has no form as text, or the output refuses.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (fields, columns) = (self.schema.fields(), batch.columns());
        let alike = fields.len() == columns.len()
            && fields.iter().zip(columns).all(|(field, array)| field.data_type().equals_datatype(array.data_type()));
        ensure!(alike, Type, "expected the columns {}, but the batch has {}", self.schema, batch.schema());
        match &mut self.style {
            Style::JsonLines { exact } => {
                let cells = fields.iter().zip(columns);
                let cells =
                    cells.map(|(field, array)| json_cell(field, array, *exact).map_err(|e| e.in_column(field.name())));
                self.out.push_lines(batch.num_rows(), object_cell(fields, cells.collect::<Result<_>>()?)?)
            }
            Style::Csv(spelling) => {
                let mut cells = Cells::new(fields, batch, spelling)?;
                self.out.push_lines(batch.num_rows(), |row, out| cells.push_row(row, spelling, out))
            }
        }
    }

    fn escaped(&self) -> usize {
        if let Style::Csv(spelling) = &self.style { spelling.escaped_formulas } else { 0 }
    }

    /// Flushes the output. A CSV without rows still has its header.
    pub fn finish(self) -> Result<()> {
        let escaped = self.escaped();
        self.out.finish().map(|_| report_formulas(escaped))
    }
}

impl Sink for TextWriter<OutputFile> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        TextWriter::write(self, batch)
    }

    fn escaped_formulas(&self) -> usize {
        self.escaped()
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.out.finish().map(drop)
    }
}

pub(crate) fn create_csv(
    format: Format,
    file: OutputFile,
    schema: SchemaRef,
    options: &mut Options,
) -> Result<Box<dyn Sink>> {
    Ok(Box::new(TextWriter::with_style(file, schema, Style::Csv(Spelling::read(format, options)?))?))
}
