//! Matrix Market files, in which each row of the matrix is a row of the column `tensor`.

mod header;
mod write;

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};

use super::text::blocks::at_line;
use super::text::lines::{Framing, Lines};
use crate::array::text::json::elements::parse_float;
use crate::io::batches::conform::batch_of;
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS, Batches, Source, rows_per_batch};
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::InputFile;
use crate::limits::check_expansion;
use crate::options::Options;
use crate::{DType, Indices, Number, Offsets, Result, TensorArray, TensorType};
use header::{Header, Storage, Symmetry};
pub(crate) use write::create;

pub(crate) fn open(file: &InputFile, _options: &mut Options) -> Result<Arc<dyn Source>> {
    let text = TextFile::open(file)?;
    let header = Header::read(&text)?;
    let schema = Arc::new(Schema::new(vec![header.row_type()?.to_field("tensor")]));
    Ok(Arc::new(MatrixFile { text, header, schema }))
}

#[derive(Clone, Debug)]
struct MatrixFile {
    text: TextFile,
    header: Header,
    schema: SchemaRef,
}

impl Source for MatrixFile {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.header.rows)
    }

    fn row_bytes(&self, _columns: &[usize]) -> usize {
        (self.header.entries / self.header.rows.max(1)).saturating_mul(size_of::<(f64, i64)>())
    }

    fn read(&self, columns: &[usize], _rows: Option<Range<usize>>) -> Result<Batches> {
        let mut next_rows = Some(match self.header.dtype {
            DType::Int64 => self.rows_of::<i64>()?,
            DType::UInt64 => self.rows_of::<u64>()?,
            _ => self.rows_of::<f64>()?,
        });
        let schema = Arc::new(self.schema.project(columns)?);
        let batch =
            move |rows: TensorArray| batch_of(&schema, vec![rows.to_arrow()?; schema.fields().len()], rows.len());
        Ok(Box::new(std::iter::from_fn(move || {
            let rows = next_rows.as_mut()?().transpose()?;
            Some(rows.and_then(&batch).inspect_err(|_| next_rows = None))
        })))
    }
}

/// Gives the next rows of the matrix each time, until there are none.
type NextRows = Box<dyn FnMut() -> Result<Option<TensorArray>> + Send>;

impl MatrixFile {
    fn rows_of<T: Value>(&self) -> Result<NextRows> {
        let in_order = self.header.storage != Storage::Array && self.has_rows_in_order()?;
        // Any other matrix is held whole, and the size of a compressed file does not bound it.
        if self.text.is_compressed() && !in_order {
            check_expansion(self.header.entries, size_of::<(usize, usize, T)>())?;
        }
        if self.header.storage == Storage::Array {
            return self.dense_rows::<T>();
        }
        let mut reader = SparseReader::<T> {
            in_order,
            lines: self.entry_lines()?,
            header: self.header.clone(),
            pending: Vec::new(),
            taken: 0,
            side: None,
            next_row: 0,
            complete_rows: None,
        };
        Ok(Box::new(move || reader.next_rows()))
    }

    fn entry_lines(&self) -> Result<EntryLines> {
        let blocks = Lines::open(&self.text, Framing::lines(None), u64::MAX)?;
        Ok(EntryLines { blocks, size_line: self.header.size_line, expected: self.header.entries, found: 0 })
    }

    /// Whether each row is complete once a later one starts, so that the matrix need not be held whole.
    fn has_rows_in_order(&self) -> Result<bool> {
        let (mut lines, mut last, mut in_order) = (self.entry_lines()?, 0, self.header.symmetry == Symmetry::General);
        let mut more = true;
        while in_order && more {
            more = lines.next_block(|text| {
                let row = position(text.split_ascii_whitespace().next(), self.header.rows, "row")?;
                in_order &= std::mem::replace(&mut last, row) <= row;
                Ok(())
            })?;
        }
        Ok(in_order)
    }

    /// The values come column by column, so all are read before the first row is known.
    fn dense_rows<T: Value>(&self) -> Result<NextRows> {
        let Header { rows, columns, symmetry, .. } = self.header;
        let (mut lines, mut values) = (self.entry_lines()?, Vec::new());
        while lines.next_block(|text| {
            let value = T::from_word(text)?;
            if symmetry == Symmetry::Skew {
                value.mirrored(symmetry)?;
            }
            values.push(value);
            Ok(())
        })? {}
        let skipped = usize::from(symmetry == Symmetry::Skew);
        let lower =
            move |row: usize, column: usize| column * (rows - skipped) + row - skipped - column * (column + 1) / 2;
        let mut next_row = 0;
        Ok(Box::new(move || {
            let wanted = next_row..rows.min(next_row + rows_per_batch(columns * size_of::<T>()));
            next_row = wanted.end;
            let value = |(row, column): (usize, usize)| match symmetry {
                Symmetry::General => Ok(values[column * rows + row]),
                Symmetry::Skew if row == column => Ok(T::ZERO),
                _ if row >= column => Ok(values[lower(row, column)]),
                _ => values[lower(column, row)].mirrored(symmetry),
            };
            let cells = wanted.clone().flat_map(|row| (0..columns).map(move |column| (row, column)));
            let block = T::into_array(cells.map(value).collect::<Result<_>>()?);
            let ty = TensorType::fixed(T::DTYPE, &[columns])?;
            Ok((!wanted.is_empty()).then(|| TensorArray::fixed(ty, wanted.len(), None, block)))
        }))
    }
}

/// The lines after the header, of which there must be as many as it says.
struct EntryLines {
    blocks: Lines,
    size_line: usize,
    expected: usize,
    found: usize,
}

impl EntryLines {
    /// Shows `visit` the next entries, and says whether more may follow.
    fn next_block(&mut self, mut visit: impl FnMut(&str) -> Result<()>) -> Result<bool> {
        let (lines, size_line, expected) = (self.blocks.next()?.unwrap_or_default(), self.size_line, self.expected);
        for line in lines.iter().filter(|line| line.number > size_line) {
            let text = line.split_comment(Some(b'%'))?.0;
            if text.is_empty() {
                continue;
            }
            self.found += 1;
            let surplus =
                || Err(error!(Format, "there are more entries than the {expected} that line {size_line} calls for"));
            if self.found > expected { surplus() } else { visit(text) }.map_err(at_line(line.number))?;
        }
        let (more, found) = (!lines.is_empty(), self.found);
        ensure!(
            more || found == expected,
            Format,
            "the file is cut short: line {size_line} calls for {expected} entries, but there are {found}"
        );
        Ok(more)
    }
}

struct SparseReader<T> {
    header: Header,
    lines: EntryLines,
    in_order: bool,
    /// Rows, columns and values, of which the first `taken` have been given out.
    pending: Vec<(usize, usize, T)>,
    taken: usize,
    /// Whether a symmetric matrix gives its lower triangle, once that is known.
    side: Option<bool>,
    next_row: usize,
    /// The rows whose entries have all been read. `None` until some are.
    complete_rows: Option<usize>,
}

impl<T: Value> SparseReader<T> {
    fn next_rows(&mut self) -> Result<Option<TensorArray>> {
        while self.complete_rows.is_none_or(|complete| complete == self.next_row && complete < self.header.rows) {
            self.read_block()?;
        }
        let (mut lengths, first) = (Vec::new(), self.taken);
        let batch_entries = BATCH_BYTES / size_of::<(T, i32)>();
        while Some(self.next_row) < self.complete_rows
            && lengths.len() < BATCH_ROWS
            && self.taken - first < batch_entries
        {
            let length = self.pending[self.taken..].iter().take_while(|entry| entry.0 == self.next_row).count();
            lengths.push(length);
            (self.taken, self.next_row) = (self.taken + length, self.next_row + 1);
        }
        if lengths.is_empty() {
            return Ok(None);
        }
        let entries = &self.pending[first..self.taken];
        let splits = Offsets::Small(Offsets::from_lengths(lengths).to_small()?);
        let indices = Indices::from_positions(&self.header.row_type()?, entries.iter().map(|entry| entry.1));
        let values = T::into_array(entries.iter().map(|entry| entry.2).collect());
        TensorArray::from_sparse_rows(&[self.header.columns], splits, indices, &values).map(Some)
    }

    fn read_block(&mut self) -> Result<()> {
        self.pending.drain(..std::mem::take(&mut self.taken));
        let Self { header, pending, side, .. } = self;
        let more = self.lines.next_block(|text| {
            let (row, column, value) = entry::<T>(text, header)?;
            pending.push((row, column, value));
            if header.symmetry != Symmetry::General && row != column {
                let one_sided = *side.get_or_insert(row > column) == (row > column);
                ensure!(one_sided, Format, "expected one triangle of a {} matrix, but found both", header.symmetry);
                pending.push((column, row, value.mirrored(header.symmetry)?));
            }
            Ok(())
        })?;
        if !more {
            self.pending.sort_by_key(|entry| entry.0);
            self.complete_rows = Some(self.header.rows);
        } else if self.in_order {
            let last_row = self.pending.last().map(|entry| entry.0);
            ensure!(last_row.is_none_or(|row| row >= self.next_row), Format, "the file has changed while being read");
            self.complete_rows = last_row.filter(|&row| row > self.next_row);
        }
        Ok(())
    }
}

fn entry<T: Value>(text: &str, header: &Header) -> Result<(usize, usize, T)> {
    let mut words = text.split_ascii_whitespace();
    let (row, column) =
        (position(words.next(), header.rows, "row")?, position(words.next(), header.columns, "column")?);
    let value = if header.is_pattern { T::ONE } else { T::from_word(words.next().unwrap_or(""))? };
    if let Some(word) = words.next() {
        bail!(Format, "expected the end of the entry, but found `{word:.40}`");
    }
    let on_diagonal = header.symmetry == Symmetry::Skew && row == column;
    ensure!(!on_diagonal || value.is_zero(), Format, "expected zeros on the diagonal of a skew-symmetric matrix");
    Ok((row, column, value))
}

/// A row or column of the file, which counts from 1.
fn position(word: Option<&str>, size: usize, axis: &str) -> Result<usize> {
    let word = word.unwrap_or("");
    let position = word.parse::<usize>().ok().filter(|position| (1..=size).contains(position));
    position.map(|at| at - 1).ok_or_else(|| error!(Index, "expected a {axis} from 1 to {size}, but found `{word:.40}`"))
}

/// The types that values are read as.
trait Value: Number {
    fn parse(word: &str) -> Option<Self>;

    fn from_word(word: &str) -> Result<Self> {
        Self::parse(word).ok_or_else(|| error!(Format, "expected one {} value, but found `{word:.40}`", Self::DTYPE))
    }

    /// The value on the other side of the diagonal.
    fn mirrored(self, symmetry: Symmetry) -> Result<Self> {
        let mirrored = if symmetry == Symmetry::Skew { self.neg_checked() } else { Ok(self) };
        mirrored.map_err(|_| error!(Value, "{} cannot hold the negative of {self:?}", Self::DTYPE))
    }
}

impl Value for i64 {
    fn parse(word: &str) -> Option<Self> {
        word.parse().ok()
    }
}

impl Value for u64 {
    fn parse(word: &str) -> Option<Self> {
        word.parse().ok()
    }
}

impl Value for f64 {
    /// Fortran writes the exponent of a double with a D.
    fn parse(word: &str) -> Option<Self> {
        parse_float(word).or_else(|| parse_float(&word.replace(['d', 'D'], "e")))
    }
}
