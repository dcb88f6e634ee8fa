//! Text files cut into blocks of whole rows, each of which can be read and decoded alone.

use std::fmt::Debug;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::interleave;
use arrow::datatypes::SchemaRef;

use crate::io::batches::conform::batch_of;
use crate::io::batches::source::{Batches, Source};
use crate::io::storage::compression::TextFile;
use crate::limits::MAX_HEADER_BYTES;
use crate::{Error, Result};

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Names a line in an error, in place of any row.
pub(crate) fn at_line(number: usize) -> impl Fn(Error) -> Error {
    move |error| error.without_row().in_place(format_args!("line {number}"))
}

pub(crate) fn not_utf8() -> Error {
    error!(Format, "expected UTF-8 text; save the file as UTF-8")
}

/// Reads a file from front to back, a block at a time.
pub(crate) struct Cutter {
    reader: Box<dyn Read + Send>,
    rest: Vec<u8>,
    position: u64,
    block_bytes: usize,
    is_drained: bool,
}

impl Cutter {
    /// Reading is expected to stop by the end of `expected`.
    pub(crate) fn open(file: &TextFile, expected: Range<u64>, block_bytes: usize) -> Result<Self> {
        Ok(Self {
            position: expected.start,
            reader: file.reader(expected)?,
            rest: Vec::new(),
            block_bytes,
            is_drained: false,
        })
    }

    /// The next block and its place. `cut` finds the end of the last whole row in some text, if one ends there.
    pub(crate) fn next(&mut self, cut: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<(Range<u64>, Vec<u8>)>> {
        let mut wanted = self.block_bytes;
        let end = loop {
            let count = wanted.saturating_sub(self.rest.len());
            if !self.is_drained && count > 0 {
                self.rest.reserve_exact(count);
                self.is_drained = self.reader.by_ref().take(count as u64).read_to_end(&mut self.rest)? < count;
            }
            if let Some(end) = cut(&self.rest).or(self.is_drained.then_some(self.rest.len())) {
                break end;
            }
            let is_short = self.rest.len() <= MAX_HEADER_BYTES;
            ensure!(is_short, Limit, "the line is longer than the limit of {MAX_HEADER_BYTES} bytes");
            wanted = (2 * wanted).min(MAX_HEADER_BYTES + 1);
        };
        let (rest, start) = (self.rest.split_off(end), self.position);
        self.position += end as u64;
        Ok(Some((start..self.position, std::mem::replace(&mut self.rest, rest))).filter(|_| end > 0))
    }
}

/// The end of the last line in `text`. A CR at the very end may be half of a CRLF.
pub(crate) fn last_line_end(text: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map(|at| at + 1)
}

/// Some text that holds at least one row.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub bytes: Range<u64>,
    pub lines_before: usize,
    pub rows: Range<usize>,
}

pub(crate) trait BlockDecoder: Debug + Send + Sync + 'static {
    /// The `columns` of the rows `wanted`, which count from the start of the block, or else of all its rows.
    fn decode(&self, block: &Block, text: &[u8], wanted: Option<&[usize]>, columns: &[usize]) -> Result<Vec<ArrayRef>>;

    /// Refuses columns that cannot be decoded.
    fn check(&self, _columns: &[usize]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BlockFile {
    pub text: TextFile,
    pub blocks: Arc<[Block]>,
    pub schema: SchemaRef,
    pub decoder: Arc<dyn BlockDecoder>,
}

/// Reads blocks in ascending order. Compressed text is opened once, since it has no other way to a block.
#[derive(Default)]
struct BlockReader {
    open: Option<(u64, Box<dyn Read + Send>)>,
    text: Vec<u8>,
}

impl BlockReader {
    fn read(&mut self, file: &TextFile, block: &Block, expected_end: u64) -> Result<&[u8]> {
        let Range { start, end } = block.bytes;
        let is_on_the_way = |at: u64| at == start || at < start && file.is_compressed();
        let (at, mut reader) = match self.open.take().filter(|open| is_on_the_way(open.0)) {
            Some(open) => open,
            None => (start, file.reader(start..expected_end)?),
        };
        io::copy(&mut reader.by_ref().take(start - at), &mut io::sink())?;
        self.text.resize((end - start) as usize, 0);
        reader.read_exact(&mut self.text)?;
        self.open = Some((end, reader)).filter(|_| end < expected_end || file.is_compressed());
        Ok(&self.text)
    }
}

impl BlockFile {
    fn row_count(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.rows.end)
    }

    fn block_of(&self, row: usize) -> &Block {
        &self.blocks[self.blocks.partition_point(|block| block.rows.end <= row)]
    }

    /// Some rows of one block, or all of them. `reader` is expected to go on to `end`.
    fn decode(
        &self,
        reader: &mut BlockReader,
        block: &Block,
        end: u64,
        wanted: Option<&[usize]>,
        columns: &[usize],
    ) -> Result<Vec<ArrayRef>> {
        if columns.is_empty() {
            return Ok(Vec::new());
        }
        self.decoder.decode(block, reader.read(&self.text, block, end)?, wanted, columns)
    }
}

impl Source for BlockFile {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.row_count())
    }

    fn row_bytes(&self, _columns: &[usize]) -> usize {
        self.blocks.last().map_or(0, |block| block.bytes.end as usize / block.rows.end)
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        self.decoder.check(columns)?;
        let part = |block: &Block| block.bytes.start / bytes.max(1) as u64;
        let parts = self.blocks.chunk_by(|a, b| part(a) == part(b));
        let parts = parts.map(|blocks| blocks[0].rows.start..blocks[blocks.len() - 1].rows.end);
        Ok((!self.text.is_compressed()).then(|| parts.collect()))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        self.decoder.check(columns)?;
        let (file, columns, mut rows) = (self.clone(), columns.to_vec(), rows.unwrap_or(0..self.row_count()));
        ensure!(
            rows.end <= self.row_count(),
            Index,
            "rows {rows:?} are out of range for a file of {} rows",
            self.row_count()
        );
        let (schema, mut reader) = (Arc::new(self.schema.project(&columns)?), BlockReader::default());
        Ok(Box::new(std::iter::from_fn(move || {
            let (block, last) = (file.block_of(rows.clone().next()?), file.block_of(rows.end - 1));
            let wanted = rows.start - block.rows.start..rows.end.min(block.rows.end) - block.rows.start;
            let some = (wanted.len() < block.rows.len()).then(|| Vec::from_iter(wanted.clone()));
            let arrays = file.decode(&mut reader, block, last.bytes.end, some.as_deref(), &columns);
            rows.start = if arrays.is_ok() { rows.start + wanted.len() } else { rows.end };
            Some(arrays.and_then(|arrays| batch_of(&schema, arrays, wanted.len())))
        })))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
        self.decoder.check(columns)?;
        let (schema, mut sorted) =
            (Arc::new(self.schema.project(columns)?), Vec::from_iter(rows.iter().copied().zip(0..)));
        sorted.sort_unstable();
        let Some(&(last, _)) = sorted.last() else { return Ok(vec![RecordBatch::new_empty(schema)]) };
        ensure!(last < self.row_count(), Index, "row {last} is out of range for a file of {} rows", self.row_count());
        let (mut reader, mut pieces, mut places) = (BlockReader::default(), Vec::new(), vec![(0, 0); rows.len()]);
        for group in sorted.chunk_by(|a, b| b.0 < self.block_of(a.0).rows.end) {
            let block = self.block_of(group[0].0);
            group
                .iter()
                .enumerate()
                .for_each(|(nth, &(_, place)): (usize, &(usize, usize))| places[place] = (pieces.len(), nth));
            let wanted: Vec<_> = group.iter().map(|(row, _)| row - block.rows.start).collect();
            pieces.push(self.decode(&mut reader, block, block.bytes.end, Some(&wanted), columns)?);
        }
        let column = |column: usize| {
            interleave(&pieces.iter().map(|piece| piece[column].as_ref()).collect::<Vec<&dyn Array>>(), &places)
        };
        Ok(vec![batch_of(&schema, (0..columns.len()).map(column).collect::<Result<_, _>>()?, rows.len())?])
    }
}
