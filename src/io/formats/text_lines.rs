//! Reads text files in blocks of whole lines, and serves those that have a row on each line.

use std::fmt::Debug;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;

use crate::io::agreement::batch_of;
use crate::io::source::{BATCH_BYTES, BATCH_ROWS, Batches, Source};
use crate::io::stored::{OpenFile, StoredFile};
use crate::limits::MAX_HEADER_BYTES;
use crate::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One line, without the white space around it.
pub(super) struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    bytes: &'a [u8],
}

impl<'a> Line<'a> {
    /// What stands before the first `marker`, and what follows it. Only the former has to be UTF-8.
    pub(super) fn split_comment(&self, marker: Option<u8>) -> Result<(&'a str, &'a [u8])> {
        let marker = marker.filter(|marker| self.bytes.contains(marker));
        let at = marker.and_then(|marker| self.bytes.iter().position(|&byte| byte == marker));
        let (text, comment) = at.map_or((self.bytes, &[][..]), |at| (&self.bytes[..at], &self.bytes[at + 1..]));
        let text = str::from_utf8(text).map_err(|_| error!(Format, "expected UTF-8 text; save the file as UTF-8"));
        Ok((text.map_err(at_line(self.number))?.trim_end(), comment))
    }
}

/// Names a line in an error, in place of any row.
pub(super) fn at_line(number: usize) -> impl Fn(Error) -> Error {
    move |error| error.without_row().in_place(format_args!("line {number}"))
}

/// The start of a line.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    byte: u64,
    lines_before: usize,
}

/// Reads about a batch of lines at a time. A line ends with LF, CRLF or CR.
pub(super) struct Blocks {
    reader: BufReader<OpenFile>,
    place: Place,
    block: Vec<u8>,
}

impl Blocks {
    /// Reading is expected to stop by the byte `end`.
    pub(super) fn open(file: &StoredFile, place: Place, end: u64) -> Result<Self> {
        let mut file = file.open()?;
        file.expect(std::iter::once(place.byte..end));
        file.seek(SeekFrom::Start(place.byte))?;
        Ok(Self { reader: BufReader::with_capacity(1 << 16, file), place, block: Vec::new() })
    }

    /// The lines of the next block, which are none at the end of the file.
    pub(super) fn next_lines(&mut self) -> Result<Vec<Line<'_>>> {
        self.block.clear();
        let mut ends = Vec::new();
        while self.block.len() < BATCH_BYTES && ends.len() < BATCH_ROWS {
            let length = (&mut self.reader).take(MAX_HEADER_BYTES as u64 + 1).read_until(b'\n', &mut self.block)?;
            if length > MAX_HEADER_BYTES {
                let error = error!(Limit, "the line is longer than the limit of {MAX_HEADER_BYTES} bytes");
                return Err(at_line(self.place.lines_before + ends.len() + 1)(error));
            }
            if length == 0 {
                break;
            }
            ends.push(self.block.len());
        }
        let (mut lines, mut start) = (Vec::with_capacity(ends.len()), 0);
        for end in ends {
            let piece = self.block[start..end].trim_ascii_end();
            let has_returns = piece.contains(&b'\r');
            for bytes in piece.splitn(if has_returns { usize::MAX } else { 1 }, |&byte| byte == b'\r') {
                self.place.lines_before += 1;
                let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii();
                lines.push(Line { number: self.place.lines_before, bytes });
            }
            start = end;
        }
        self.place.byte += self.block.len() as u64;
        Ok(lines)
    }
}

/// Turns the text of rows into columns.
pub(super) trait Decoder: Debug + Send + Sync + 'static {
    /// The row of an error is a position in `rows`.
    fn decode(&self, rows: &[&str], columns: &[usize]) -> Result<Vec<ArrayRef>>;
}

/// Where the rows of a file lie. Each line that is not blank or a comment is one.
#[derive(Debug)]
pub(super) struct RowIndex {
    stored: StoredFile,
    comment: Option<u8>,
    blocks: Vec<(Place, Range<usize>)>,
    rows: usize,
    bytes: u64,
}

impl RowIndex {
    /// Reads the whole file, and shows `visit` the text and the comment of each line.
    pub(super) fn scan(
        stored: &StoredFile,
        comment: Option<u8>,
        mut visit: impl FnMut(&str, &[u8]) -> Result<()>,
    ) -> Result<Self> {
        let (mut file, mut blocks, mut rows) = (Blocks::open(stored, Place::default(), u64::MAX)?, Vec::new(), 0);
        loop {
            let (place, first_row) = (file.place, rows);
            let lines = file.next_lines()?;
            if lines.is_empty() {
                return Ok(Self { stored: stored.clone(), comment, blocks, rows, bytes: place.byte });
            }
            for line in lines {
                let (text, comment) = line.split_comment(comment)?;
                visit(text, comment).map_err(at_line(line.number))?;
                rows += usize::from(!text.is_empty());
            }
            blocks.extend((rows > first_row).then_some((place, first_row..rows)));
        }
    }

    fn block_of(&self, row: usize) -> usize {
        self.blocks.partition_point(|block| block.1.end <= row)
    }

    /// Shows `work` the line number and the text of the `wanted` rows, which all lie in `block`.
    fn with_rows<T>(
        &self,
        block: usize,
        wanted: impl Iterator<Item = usize>,
        work: impl FnOnce(&[(usize, &str)]) -> Result<T>,
    ) -> Result<T> {
        let (place, rows) = &self.blocks[block];
        let end = self.blocks.get(block + 1).map_or(self.bytes, |next| next.0.byte);
        let (mut file, mut found) = (Blocks::open(&self.stored, *place, end)?, Vec::with_capacity(rows.len()));
        for line in file.next_lines()? {
            let text = line.split_comment(self.comment)?.0;
            found.extend((!text.is_empty()).then_some((line.number, text)));
        }
        ensure!(found.len() >= rows.len(), Format, "the file has changed since it was opened");
        work(&wanted.map(|row| found[row - rows.start]).collect::<Vec<_>>())
    }

    pub(super) fn into_source(self, schema: SchemaRef, decoder: impl Decoder) -> Arc<dyn Source> {
        Arc::new(LineFile { index: Arc::new(self), schema, decoder: Arc::new(decoder) })
    }
}

#[derive(Clone, Debug)]
struct LineFile {
    index: Arc<RowIndex>,
    schema: SchemaRef,
    decoder: Arc<dyn Decoder>,
}

impl LineFile {
    fn decode(&self, lines: &[(usize, &str)], columns: &[usize]) -> Result<RecordBatch> {
        let texts: Vec<_> = lines.iter().map(|line| line.1).collect();
        let arrays = self.decoder.decode(&texts, columns).map_err(|error| match error.row() {
            Some(row) => at_line(lines[row].0)(error),
            None => error,
        })?;
        batch_of(&Arc::new(self.schema.project(columns)?), arrays, texts.len())
    }
}

impl Source for LineFile {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.index.rows)
    }

    fn row_bytes(&self, _columns: &[usize]) -> usize {
        self.index.bytes as usize / self.index.rows.max(1)
    }

    fn split(&self, _columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        let part = |place: &Place| place.byte / bytes.max(1) as u64;
        let parts = self.index.blocks.chunk_by(|a, b| part(&a.0) == part(&b.0));
        Ok(Some(parts.map(|blocks| blocks[0].1.start..blocks[blocks.len() - 1].1.end).collect()))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let (file, columns, mut rows) = (self.clone(), columns.to_vec(), rows.unwrap_or(0..self.index.rows));
        Ok(Box::new(std::iter::from_fn(move || {
            let block = file.index.block_of(rows.start);
            let held = &file.index.blocks.get(block).filter(|_| !rows.is_empty())?.1;
            let wanted = rows.start..rows.end.min(held.end);
            rows.start = wanted.end;
            let batch = file.index.with_rows(block, wanted, |lines| file.decode(lines, &columns));
            Some(batch.inspect_err(|_| rows.start = rows.end))
        })))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<RecordBatch> {
        let (index, mut sorted) = (&self.index, rows.to_vec());
        sorted.sort_unstable();
        if let Some(row) = sorted.last().filter(|&&row| row >= index.rows) {
            bail!(Index, "row {row} is out of range for a file of {} rows", index.rows);
        }
        let mut lines = Vec::with_capacity(rows.len());
        for group in sorted.chunk_by(|&a, &b| index.block_of(a) == index.block_of(b)) {
            index.with_rows(index.block_of(group[0]), group.iter().copied(), |found| {
                lines.extend(found.iter().map(|&(number, text)| (number, text.to_owned())));
                Ok(())
            })?;
        }
        let line = |row: &usize| &lines[sorted.partition_point(|other| other < row)];
        self.decode(&rows.iter().map(line).map(|(number, text)| (*number, text.as_str())).collect::<Vec<_>>(), columns)
    }
}
