//! A block of records to columns, by Arrow's CSV reader.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, StringArray, UInt64Array};
use arrow::buffer::NullBuffer;
use arrow::compute::take;
use arrow::csv::ReaderBuilder;
use arrow::datatypes::{DataType, Date32Type, Field, Fields, Schema, SchemaRef, TimeUnit};

use super::dialect::{Dialect, Settings};
use super::is_formula;
use super::kinds::{Kind, is_missing, moment, without_typesetting};
use super::records::{Cell, Records};
use super::survey::{Role, Survey};
use crate::Result;
use crate::io::batches::retype::strict_cast;
use crate::io::formats::text::blocks::{Block, BlockDecoder};
use crate::io::storage::location::CHANGED;

#[derive(Debug)]
pub(super) struct Columns {
    dialect: Dialect,
    settings: Arc<Settings>,
    kinds: Vec<Kind>,
    /// What Arrow's reader is asked for: text, wherever it would not take the values as they stand.
    parsed: SchemaRef,
    untidy: Vec<u64>,
    with_empty_text: Vec<u64>,
}

impl Columns {
    pub(super) fn new(survey: &Survey, kinds: Vec<Kind>, settings: Arc<Settings>) -> Self {
        let field = |(name, kind): (&String, &Kind)| {
            Field::new(name, if kind.is_plain() { kind.data_type() } else { DataType::Utf8 }, true)
        };
        let parsed = Arc::new(Schema::new(survey.dialect.names.iter().zip(&kinds).map(field).collect::<Fields>()));
        let (untidy, with_empty_text) = (survey.untidy.clone(), survey.with_empty_text.clone());
        Self { dialect: survey.dialect.clone(), settings, kinds, parsed, untidy, with_empty_text }
    }

    /// Shows `visit` a cell for each column of each row.
    fn for_each_row(&self, text: &[u8], mut visit: impl FnMut(&[Cell])) -> Result<()> {
        let (mut records, mut cells) = (Records::new(text, self.dialect.syntax), Vec::new());
        while records.next(&mut cells)?.is_some() {
            if !cells.is_empty() && matches!(self.dialect.role(&cells, &self.settings)?, Role::Row | Role::UntidyRow) {
                self.dialect.tidy(&mut cells, &self.settings);
                visit(&cells);
            }
        }
        Ok(())
    }

    fn tidied(&self, text: &[u8]) -> Result<Vec<u8>> {
        let (mut tidy, syntax) = (Vec::with_capacity(text.len()), self.dialect.syntax);
        self.for_each_row(text, |cells| {
            for (nth, cell) in cells.iter().enumerate() {
                // The reader would skip a line that is empty.
                let quote = (cell.is_quoted || cells.len() == 1 && cell.text.is_empty()).then_some(syntax.quote);
                tidy.extend((nth > 0).then_some(syntax.delimiter).into_iter().chain(quote));
                tidy.extend_from_slice(cell.text);
                tidy.extend(quote);
            }
            tidy.push(b'\n');
        })?;
        Ok(tidy)
    }

    fn parse(&self, text: &[u8], rows: usize, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let syntax = self.dialect.syntax;
        let builder = ReaderBuilder::new(self.parsed.clone()).with_delimiter(syntax.delimiter).with_quote(syntax.quote);
        let builder = syntax.escape.into_iter().fold(builder, ReaderBuilder::with_escape);
        let mut decoder = builder.with_projection(columns.to_vec()).with_batch_size(rows).build_decoder();
        // It would drop a U+FEFF from the start of its input, and it needs the last line to end.
        for piece in [b"\n", text, b"\n"] {
            decoder.decode(piece)?;
        }
        let batch = decoder.flush()?.filter(|batch| batch.num_rows() == rows);
        Ok(batch.ok_or_else(|| error!(Format, "{CHANGED}"))?.columns().to_vec())
    }

    /// Arrow's reader gives null for `""` too.
    fn restore_empty_text(&self, text: &[u8], columns: &[usize], arrays: &mut [ArrayRef]) -> Result<()> {
        let mut presence = vec![Vec::new(); columns.len()];
        self.for_each_row(text, |cells| {
            let is_present = |cell: Cell| cell.is_quoted || !cell.text.is_empty();
            presence.iter_mut().zip(columns).for_each(|(present, &column)| present.push(is_present(cells[column])));
        })?;
        for ((array, present), &column) in arrays.iter_mut().zip(presence).zip(columns) {
            if self.kinds[column] == Kind::Text {
                let (offsets, values, _) = array.as_string::<i32>().clone().into_parts();
                *array = Arc::new(StringArray::try_new(offsets, values, Some(NullBuffer::from(present)))?);
            }
        }
        Ok(())
    }

    fn finish(&self, array: ArrayRef, kind: &Kind) -> Result<ArrayRef> {
        match kind {
            Kind::Text if self.dialect.has_escaped_formulas => {
                Ok(Arc::new(array.as_string::<i32>().iter().map(|text| text.map(unescaped)).collect::<StringArray>()))
            }
            _ if kind.is_plain() => Ok(array),
            _ => convert(array.as_string(), kind),
        }
    }
}

impl BlockDecoder for Columns {
    fn decode(&self, block: &Block, text: &[u8], wanted: Option<&[usize]>, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let is_among = |starts: &[u64]| starts.binary_search(&block.bytes.start).is_ok();
        let tidy = is_among(&self.untidy).then(|| self.tidied(text)).transpose()?;
        let mut arrays = self.parse(tidy.as_deref().unwrap_or(text), block.rows.len(), columns)?;
        if is_among(&self.with_empty_text) && columns.iter().any(|&column| self.kinds[column] == Kind::Text) {
            self.restore_empty_text(text, columns, &mut arrays)?;
        }
        let picked = wanted.map(|rows| UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64)));
        let column = |(array, &column): (ArrayRef, &usize)| {
            let array = self.finish(array, &self.kinds[column]);
            let array = array
                .map_err(|error| error.map_row(|row| block.rows.start + row).in_column(&self.dialect.names[column]))?;
            Ok(picked.as_ref().map_or(Ok(array.clone()), |picked| take(&array, picked, None))?)
        };
        arrays.into_iter().zip(columns).map(column).collect()
    }

    fn check(&self, columns: &[usize]) -> Result<()> {
        columns.iter().try_for_each(|&column| match &self.kinds[column] {
            Kind::Doubtful(reason) => Err(error!(Format, "{reason}").in_column(&self.dialect.names[column])),
            _ => Ok(()),
        })
    }
}

/// Undoes what the writer does to a formula.
pub(super) fn unescaped(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

fn convert(texts: &StringArray, kind: &Kind) -> Result<ArrayRef> {
    fn each<T, A: FromIterator<Option<T>> + Array + 'static>(
        texts: &StringArray,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<ArrayRef> {
        let value = |(row, text): (usize, Option<&str>)| {
            let Some(text) = text.map(str::trim).filter(|text| !is_missing(text)) else { return Ok(None) };
            parse(text).map(Some).ok_or_else(|| error!(Value, "{text:?} is out of range").at_row(row))
        };
        Ok(Arc::new(texts.iter().enumerate().map(value).collect::<Result<A>>()?))
    }
    match kind {
        Kind::Text | Kind::Doubtful(_) => Ok(Arc::new(texts.clone())),
        Kind::Boolean { .. } => each::<_, BooleanArray>(texts, |text| Some(text.eq_ignore_ascii_case("true"))),
        Kind::Integer { is_signed: true, .. } => {
            each::<i64, Int64Array>(texts, |text| without_typesetting(text).parse().ok())
        }
        Kind::Integer { .. } => each::<u64, UInt64Array>(texts, |text| without_typesetting(text).parse().ok()),
        Kind::Float { has_decimal_comma: true, .. } => each::<f64, Float64Array>(texts, |text| {
            without_typesetting(text).replace('.', "").replace(',', ".").parse().ok()
        }),
        Kind::Float { .. } => each::<f64, Float64Array>(texts, |text| {
            text.parse().or_else(|_| without_typesetting(text).replace(',', "").parse()).ok()
        }),
        Kind::Moment { format, unit, .. } => {
            let count = |text: &str| {
                let found = moment(text, format)?;
                let utc =
                    found.offset.map_or(Some(found.local), |offset| found.local.checked_sub_offset(offset))?.and_utc();
                match unit {
                    None => Some(Date32Type::from_naive_date(found.local.date()).into()),
                    Some(TimeUnit::Nanosecond) => utc.timestamp_nanos_opt(),
                    Some(_) => Some(utc.timestamp_micros()),
                }
            };
            strict_cast(&each::<i64, Int64Array>(texts, count)?, &kind.data_type())
        }
    }
}
