//! CSV as in RFC 4180, with LF line ends.

use std::io::Write;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Fields};
use arrow::util::display::FormatOptions;

use super::kinds::is_mistakable;
use super::{is_formula, sign};
use crate::Result;
use crate::io::Format;
use crate::io::formats::text::cell::{Cell, formatted_cell, json_cell};
use crate::options::Options;

/// Tells standard error of text that was changed on its way out.
pub(crate) fn report_formulas(count: usize) {
    if count > 0 {
        let texts = if count == 1 { "text" } else { "texts" };
        let _ = writeln!(
            std::io::stderr(),
            "note: put ' before {count} {texts} that a spreadsheet would run as a formula; the writing option \
             escape_formulas=false turns that off"
        );
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Spelling {
    delimiter: u8,
    quote: u8,
    /// What stands before a quote inside quotes, if not another quote.
    escape: Option<u8>,
    has_header: bool,
    null_value: String,
    escape_formulas: bool,
    /// Of dates, dates with a time, timestamps without and with a zone, and times.
    formats: [Option<String>; 5],
    pub escaped_formulas: usize,
}

impl Spelling {
    pub(crate) fn read(format: Format, options: &mut Options) -> Result<Self> {
        let (delimiter, quote) = (sign(options, "delimiter")?, sign(options, "quote")?.unwrap_or(b'"'));
        let (escape, doubles_quotes) = (sign(options, "escape")?, options.value("double_quote")?);
        let delimiter = delimiter.unwrap_or(if format == Format::Tsv { b'\t' } else { b',' });
        ensure!(delimiter != quote, Value, "the delimiter and the quote must differ");
        let null_value = options.text("null_value").unwrap_or_default();
        let is_plain = !null_value.bytes().any(|byte| [delimiter, quote, b'\r', b'\n'].contains(&byte));
        ensure!(is_plain, Value, "null_value cannot hold the delimiter, the quote or a line break");
        let escape = if doubles_quotes == Some(false) { escape.or(Some(b'\\')) } else { escape };
        Ok(Self {
            delimiter,
            quote,
            escape: escape.filter(|&escape| escape != quote),
            has_header: options.value("has_header")?.unwrap_or(true),
            null_value,
            escape_formulas: options.value("escape_formulas")?.unwrap_or(true),
            formats: ["date_format", "datetime_format", "timestamp_format", "timestamp_tz_format", "time_format"]
                .map(|name| options.text(name)),
            escaped_formulas: 0,
        })
    }

    pub(crate) fn push_header(&mut self, fields: &Fields, out: &mut Vec<u8>) {
        if self.has_header {
            for (nth, field) in fields.iter().enumerate() {
                out.extend((nth > 0).then_some(self.delimiter));
                self.push_text(field.name(), out);
            }
            out.push(b'\n');
        }
    }

    /// Quotes text wherever a reader might split it, trim it, or take it for a null, a number or a date.
    fn push_text(&mut self, text: &str, out: &mut Vec<u8>) {
        if self.escape_formulas && is_formula(text) {
            self.escaped_formulas += 1;
            return self.push_quoted(format!("'{text}").as_bytes(), out);
        }
        let is_special =
            text.trim() != text || text == self.null_value || text.starts_with(['=', '+', '-', '@', '\u{feff}']);
        if is_special || text.contains([';', '\t', '|']) || text.parse::<f64>().is_ok() || is_mistakable(text) {
            self.push_quoted(text.as_bytes(), out);
        } else {
            self.push_plain(text.as_bytes(), out);
        }
    }

    fn push_plain(&self, text: &[u8], out: &mut Vec<u8>) {
        if text.iter().any(|byte| [self.delimiter, self.quote, b',', b'"', b'\n', b'\r'].contains(byte)) {
            self.push_quoted(text, out);
        } else {
            out.extend_from_slice(text);
        }
    }

    fn push_quoted(&self, text: &[u8], out: &mut Vec<u8>) {
        out.push(self.quote);
        for &byte in text {
            out.extend((byte == self.quote || Some(byte) == self.escape).then_some(self.escape.unwrap_or(self.quote)));
            out.push(byte);
        }
        out.push(self.quote);
    }
}

/// The columns of one batch.
pub(crate) struct Cells {
    /// Each gives JSON, and says whether a string in that is text, as opposed to a date or a float such as `"NaN"`.
    columns: Vec<(Cell, bool)>,
    json: Vec<u8>,
}

impl Cells {
    pub(crate) fn new(fields: &Fields, batch: &RecordBatch, spelling: &Spelling) -> Result<Self> {
        let [date, datetime, timestamp, zoned, time] = spelling.formats.each_ref().map(Option::as_deref);
        let formats = FormatOptions::new().with_date_format(date).with_datetime_format(datetime).with_time_format(time);
        let formats = formats.with_timestamp_format(timestamp).with_timestamp_tz_format(zoned);
        let column = |(field, array): (&arrow::datatypes::FieldRef, &ArrayRef)| {
            let values =
                if let DataType::Dictionary(_, values) = field.data_type() { values } else { field.data_type() };
            let cell = if values.is_temporal() {
                formatted_cell(array, formats.clone())
            } else {
                json_cell(field, array, false)
            };
            Ok((
                cell.map_err(|error| error.in_column(field.name()))?,
                !values.is_primitive() && *values != DataType::Boolean,
            ))
        };
        Ok(Self { columns: fields.iter().zip(batch.columns()).map(column).collect::<Result<_>>()?, json: Vec::new() })
    }

    pub(crate) fn push_row(&mut self, row: usize, spelling: &mut Spelling, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        for (nth, (cell, is_text)) in self.columns.iter().enumerate() {
            out.extend((nth > 0).then_some(spelling.delimiter));
            self.json.clear();
            cell(row, &mut self.json)?;
            match &self.json[..] {
                b"null" => out.extend_from_slice(spelling.null_value.as_bytes()),
                [b'"', ..] => {
                    let text: String =
                        serde_json::from_slice(&self.json).map_err(|reason| error!(Format, "{reason}"))?;
                    if *is_text { spelling.push_text(&text, out) } else { spelling.push_plain(text.as_bytes(), out) }
                }
                [b'[' | b'{', ..] => spelling.push_quoted(&self.json, out),
                other => spelling.push_plain(other, out),
            }
        }
        // Readers skip an empty line, and spreadsheets leave lines of delimiters. `""` is null too, except as text.
        if out.len() - start < self.columns.len()
            && let Some(column) = self.columns.iter().position(|column| !column.1)
        {
            out.splice(start + column..start + column, [spelling.quote; 2]);
        }
        Ok(())
    }
}
