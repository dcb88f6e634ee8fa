//! Writes rows as JSON Lines or CSV, to files and to the terminal alike.

mod cell;
pub(super) mod vectors;

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use cell::{json_cell, object_cell, require_distinct_names};

use super::csv;
use crate::io::Format;
use crate::io::output_file::OutputFile;
use crate::io::source::Sink;
use crate::{DType, Result};

/// How much text is gathered before it is handed to the output.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Style {
    /// When `exact`, values are spelt so that they read back equal without their types.
    JsonLines { exact: bool },
    /// `escape_formulas` puts an apostrophe before text that a spreadsheet would run.
    Csv { escape_formulas: bool },
}

/// Writes record batches as JSON Lines or CSV, with each tensor as [`to_json`](crate::TensorArray::to_json) spells it.
///
/// In JSON Lines every line has every column. In CSV a null is an empty field, and empty text is `""`.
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
    /// If `format` is neither JSON Lines nor CSV, or if two columns of JSON Lines have the same name.
    pub fn try_new(out: W, schema: SchemaRef, format: Format) -> Result<Self> {
        match format {
            Format::JsonLines => Self::with_style(out, schema, Style::JsonLines { exact: false }),
            Format::Csv => Self::with_style(out, schema, Style::Csv { escape_formulas: false }),
            other => bail!(Value, "expected JSON Lines or CSV as the format of text, but got {other:?}"),
        }
    }

    pub(super) fn with_style(out: W, schema: SchemaRef, style: Style) -> Result<Self> {
        let mut out = Output::new(out);
        match style {
            Style::JsonLines { .. } => require_distinct_names(schema.fields())?,
            Style::Csv { escape_formulas } => {
                for (nth, field) in schema.fields().iter().enumerate() {
                    out.text.extend((nth > 0).then_some(b','));
                    csv::push_text(field.name(), escape_formulas, &mut out.text);
                }
                out.text.push(b'\n');
            }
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
        let exact = matches!(self.style, Style::JsonLines { exact: true });
        let cells = fields.iter().zip(columns);
        let cells = cells.map(|(field, array)| json_cell(field, array, exact).map_err(|e| e.in_column(field.name())));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let line = match self.style {
            Style::JsonLines { .. } => object_cell(fields, cells)?,
            Style::Csv { escape_formulas } => {
                let is_float = |data_type| DType::from_arrow(data_type).is_ok_and(DType::is_float);
                let floats: Vec<_> = fields.iter().map(|field| is_float(field.data_type())).collect();
                Box::new(move |row: usize, out: &mut Vec<u8>| {
                    let mut json = Vec::new();
                    cells.iter().zip(&floats).enumerate().try_for_each(|(nth, (cell, &is_float))| {
                        out.extend((nth > 0).then_some(b','));
                        json.clear();
                        cell(row, &mut json)?;
                        csv::push_cell(&json, is_float, escape_formulas, out)
                    })
                })
            }
        };
        for row in 0..batch.num_rows() {
            let start = self.out.text.len();
            line(row, &mut self.out.text).inspect_err(|_| self.out.text.truncate(start))?;
            self.out.end_line()?;
        }
        self.out.hand_over()
    }

    /// Flushes the output. A CSV without rows still has its header.
    pub fn finish(self) -> Result<()> {
        self.out.finish().map(drop)
    }
}

impl Sink for TextWriter<OutputFile> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        TextWriter::write(self, batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        TextWriter::finish(*self)
    }
}

/// Gathers text, and hands it over in whole lines.
#[derive(Debug)]
pub(super) struct Output<W> {
    out: W,
    pub text: Vec<u8>,
}

impl<W: Write> Output<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, text: Vec::new() }
    }

    pub(super) fn end_line(&mut self) -> Result<()> {
        self.text.push(b'\n');
        if self.text.len() < BUFFER_BYTES { Ok(()) } else { self.hand_over() }
    }

    fn hand_over(&mut self) -> Result<()> {
        self.out.write_all(&self.text)?;
        self.text.clear();
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<W> {
        self.hand_over()?;
        self.out.flush()?;
        Ok(self.out)
    }
}
