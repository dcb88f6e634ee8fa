//! Reads at positions of a file.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};

use super::memory::Block;
use crate::io::storage::input_file::{InputFile, OpenFile};

/// An open file. Clones share the handle, and are for use on one thread at a time.
#[derive(Clone)]
pub(super) struct Input {
    pub(super) file: Arc<OpenFile>,
}

impl Input {
    pub(super) fn open(input_file: &InputFile) -> io::Result<Self> {
        Ok(Self { file: Arc::new(input_file.open()?) })
    }

    pub(super) fn fill(&self, position: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.file.fill(position, bytes)
    }

    pub(super) fn bytes(&self, position: u64, len: usize) -> io::Result<Bytes> {
        if position.saturating_add(len as u64) > self.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut block = Block::for_page(len);
        self.fill(position, &mut block)?;
        Ok(block.freeze())
    }
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for Input {
    type T = BufReader<Tail>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, Tail { input: self.clone(), position }))
    }

    fn get_bytes(&self, position: u64, len: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.bytes(position, len)?)
    }
}

/// A file from a position on.
pub(super) struct Tail {
    input: Input,
    position: u64,
}

impl Read for Tail {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.input.len().saturating_sub(self.position).min(bytes.len() as u64);
        self.input.fill(self.position, &mut bytes[..count as usize])?;
        self.position += count;
        Ok(count as usize)
    }
}
