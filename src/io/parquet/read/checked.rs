//! Hands a column to the `parquet` crate, and checks the sizes that each page claims before that allocates them.

use std::io::{self, BufReader, Read};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::chunk::Chunk;
use super::file::ParquetFile;
use super::input::{Input, Tail};
use crate::Result;
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::header::Header;

/// One column of one row group.
#[derive(Clone)]
pub(super) struct Checked {
    file: ParquetFile,
    input: Input,
    group: usize,
    column: [usize; 1],
}

impl Checked {
    pub(super) fn new(file: &ParquetFile, input: &Input, group: usize, column: usize) -> Result<Self> {
        let checked = Self { file: file.clone(), input: input.clone(), group, column: [column] };
        checked
            .chunks()
            .filter(|chunk| !chunk.has_distant_headers())
            .try_for_each(|chunk| chunk.directory().map(drop))?;
        Ok(checked)
    }

    fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        self.file.leaves_of(&self.column).map(|id| self.file.chunk(&self.input, self.group, id))
    }

    fn check_at(&self, position: u64, check: impl Fn(Chunk) -> Result<()>) -> io::Result<()> {
        let mut chunks = self.chunks().filter(|chunk| chunk.extent().contains(&position)).peekable();
        let checked = require(chunks.peek().is_some(), "a page lies outside its column");
        checked.and_then(|()| chunks.try_for_each(check)).map_err(io::Error::other)
    }
}

impl Length for Checked {
    fn len(&self) -> u64 {
        self.input.len()
    }
}

impl ChunkReader for Checked {
    type T = HeaderReader;

    /// Without a page index, the crate reads each header through this.
    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        Ok(HeaderReader { unchecked: Some((self.clone(), position)), bytes: self.input.get_read(position)? })
    }

    /// With a page index, the crate reads each whole page through this.
    fn get_bytes(&self, position: u64, len: usize) -> Result<Bytes, ParquetError> {
        let page = self.input.bytes(position, len)?;
        if self.chunks().any(|chunk| chunk.offset_index.is_some()) {
            self.check_at(position, |chunk| {
                chunk.check_claims(&Header::parse(&page).ok_or_else(|| damaged("a page header cannot be read"))?, len)
            })?;
        }
        Ok(page)
    }
}

pub(super) struct HeaderReader {
    /// The check waits for the first read, since the crate also asks for readers that it never uses.
    unchecked: Option<(Checked, u64)>,
    bytes: BufReader<Tail>,
}

impl Read for HeaderReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if let Some((column, position)) = self.unchecked.take() {
            column.check_at(position, |chunk| chunk.next_page(&mut (position..chunk.extent().end)).map(drop))?;
        }
        self.bytes.read(out)
    }
}
