//! Text files that have a row on each line, or in some other piece that is decoded alone.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;

use super::blocks::{BYTE_ORDER_MARK, Block, BlockDecoder, BlockFile, Cutter, at_line, last_line_end, not_utf8};
use crate::Result;
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS, Source};
use crate::io::storage::compression::TextFile;

/// One line, without the white space around it.
pub(crate) struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub bytes: &'a [u8],
}

impl<'a> Line<'a> {
    /// What stands before the first `marker`, and what follows it. Only the former has to be UTF-8.
    pub(crate) fn split_comment(&self, marker: Option<u8>) -> Result<(&'a str, &'a [u8])> {
        let at = marker.and_then(|marker| memchr::memchr(marker, self.bytes));
        let (text, comment) = at.map_or((self.bytes, &[][..]), |at| (&self.bytes[..at], &self.bytes[at + 1..]));
        Ok((str::from_utf8(text).map_err(|_| at_line(self.number)(not_utf8()))?.trim_end(), comment))
    }
}

/// How a text divides into the pieces that can be rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Framing {
    /// Finds where a block should end.
    pub cut: fn(&[u8]) -> Option<usize>,
    /// Takes a block, whether it is the first, and the lines before it, which it counts on.
    pub pieces: for<'a> fn(&'a [u8], bool, &mut usize) -> Result<Vec<Line<'a>>>,
    pub comment: Option<u8>,
}

impl Framing {
    /// A line ends with LF, CRLF or CR.
    pub(crate) fn lines(comment: Option<u8>) -> Self {
        let cut = |text: &[u8]| {
            memchr::memchr_iter(b'\n', text).nth(BATCH_ROWS - 1).map(|at| at + 1).or_else(|| last_line_end(text))
        };
        Self { cut, pieces: split_lines, comment }
    }
}

fn split_lines<'a>(text: &'a [u8], _: bool, lines_before: &mut usize) -> Result<Vec<Line<'a>>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    let unended = (!text.ends_with(b"\n") && !text.is_empty()).then_some(text.len());
    for end in memchr::memchr_iter(b'\n', text).chain(unended) {
        let piece = &text[start..end];
        let piece = piece.strip_suffix(b"\r").unwrap_or(piece);
        let has_returns = memchr::memchr(b'\r', piece).is_some();
        for bytes in piece.splitn(if has_returns { usize::MAX } else { 1 }, |&byte| byte == b'\r') {
            *lines_before += 1;
            lines.push(Line {
                number: *lines_before,
                bytes: bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii(),
            });
        }
        start = end + 1;
    }
    Ok(lines)
}

/// Reads about a batch of lines at a time.
pub(crate) struct Lines {
    cutter: Cutter,
    framing: Framing,
    lines_before: usize,
    block: (Range<u64>, Vec<u8>),
}

impl Lines {
    /// Reading is expected to stop by the byte `end`.
    pub(crate) fn open(file: &TextFile, framing: Framing, end: u64) -> Result<Self> {
        Ok(Self {
            cutter: Cutter::open(file, 0..end, BATCH_BYTES)?,
            framing,
            lines_before: 0,
            block: Default::default(),
        })
    }

    /// The lines of the next block, or `None` at the end of the file.
    pub(crate) fn next(&mut self) -> Result<Option<Vec<Line<'_>>>> {
        let Some(block) = self.cutter.next(self.framing.cut).map_err(at_line(self.lines_before + 1))? else {
            return Ok(None);
        };
        self.block = block;
        (self.framing.pieces)(&self.block.1, self.block.0.start == 0, &mut self.lines_before).map(Some)
    }
}

/// Turns the text of rows into columns.
pub(crate) trait Decoder: Debug + Send + Sync + 'static {
    /// The row of an error is a position in `rows`.
    fn decode(&self, rows: &[&str], columns: &[usize]) -> Result<Vec<ArrayRef>>;
}

/// Where the rows of a file lie. Each line that is not blank or a comment is one.
#[derive(Debug)]
pub(crate) struct RowIndex {
    text: TextFile,
    framing: Framing,
    blocks: Vec<Block>,
    /// Whether more than white space follows the last row.
    pub has_tail: bool,
}

impl RowIndex {
    /// Reads the whole file, and shows `visit` the text and the comment of each line.
    pub(crate) fn scan(
        text: TextFile,
        framing: Framing,
        mut visit: impl FnMut(&str, &[u8]) -> Result<()>,
    ) -> Result<Self> {
        let (mut file, mut blocks, mut rows, mut has_tail) =
            (Lines::open(&text, framing, u64::MAX)?, Vec::new(), 0, false);
        loop {
            let (lines_before, first_row) = (file.lines_before, rows);
            let Some(lines) = file.next()? else { return Ok(Self { text, framing, blocks, has_tail }) };
            for line in lines {
                let (text, comment) = line.split_comment(framing.comment)?;
                visit(text, comment).map_err(at_line(line.number))?;
                rows += usize::from(!text.is_empty());
            }
            has_tail = rows == first_row && !file.block.1.trim_ascii().is_empty();
            blocks.extend((rows > first_row).then(|| Block {
                bytes: file.block.0.clone(),
                lines_before,
                rows: first_row..rows,
            }));
        }
    }

    pub(crate) fn into_source(self, schema: SchemaRef, decoder: impl Decoder) -> Arc<dyn Source> {
        let decoder = Arc::new(ByLine { framing: self.framing, decoder: Box::new(decoder) });
        Arc::new(BlockFile { text: self.text, blocks: self.blocks.into(), schema, decoder })
    }
}

#[derive(Debug)]
struct ByLine {
    framing: Framing,
    decoder: Box<dyn Decoder>,
}

impl BlockDecoder for ByLine {
    fn decode(&self, block: &Block, text: &[u8], wanted: Option<&[usize]>, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let mut rows = Vec::with_capacity(block.rows.len());
        for line in (self.framing.pieces)(text, block.bytes.start == 0, &mut block.lines_before.clone())? {
            let text = line.split_comment(self.framing.comment)?.0;
            rows.extend((!text.is_empty()).then_some((line.number, text)));
        }
        ensure!(rows.len() == block.rows.len(), Format, "the file has changed since it was opened");
        if let Some(wanted) = wanted {
            rows = wanted.iter().map(|&row| rows[row]).collect();
        }
        let texts: Vec<_> = rows.iter().map(|row| row.1).collect();
        self.decoder.decode(&texts, columns).map_err(|error| match error.row() {
            Some(row) => at_line(rows[row].0)(error),
            None => error,
        })
    }
}
