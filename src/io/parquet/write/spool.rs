//! Carries the bytes of a file to a thread that writes them while the next row group is encoded.
//!
//! The `parquet` crate copies an appended chunk through a small buffer. It is given a [`Blank`] of the chunk's
//! length instead, which the [`Spool`] replaces with the real bytes, so that those are never copied.

use std::collections::VecDeque;
use std::io::{self, IoSlice, Read, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::io::storage::output_file::OutputFile;

/// A call to the system takes segments until it has this much. They are freed after it, for the reader to use again.
/// From 2 MB on, Linux wants whole huge pages for its cache, and cannot reuse those that a shuffle's buckets have left.
const BYTES_PER_WRITE: usize = 768 << 10;

type WriterThread = JoinHandle<io::Result<()>>;

pub(super) struct Spool {
    position: usize,
    /// Where each coming blank starts, and what replaces it.
    splices: VecDeque<(usize, Vec<Bytes>)>,
    blank_left: usize,
    segments: Vec<Bytes>,
    /// What was written after the last segment.
    tail: Vec<u8>,
    writer: Option<(SyncSender<Vec<Bytes>>, WriterThread)>,
}

impl Spool {
    pub(super) fn new(mut file: OutputFile) -> io::Result<Self> {
        let (sender, receiver) = sync_channel(0);
        let write = move || receiver.into_iter().try_for_each(|segments| write_segments(&mut file, segments));
        let writer = Some((sender, std::thread::Builder::new().name("parquet-writer".into()).spawn(write)?));
        Ok(Self {
            position: 0,
            splices: VecDeque::new(),
            blank_left: 0,
            segments: Vec::new(),
            tail: Vec::new(),
            writer,
        })
    }

    /// Announces the blank that will start at `position`.
    pub(super) fn splice(&mut self, position: usize, segments: Vec<Bytes>) {
        self.splices.push_back((position, segments));
    }

    /// Hands over what has been written, after waiting for the thread to finish the previous lot.
    pub(super) fn send(&mut self) -> io::Result<()> {
        self.seal_tail();
        match &self.writer {
            Some((sender, _)) if sender.send(std::mem::take(&mut self.segments)).is_ok() => Ok(()),
            _ => self.join(),
        }
    }

    /// Waits until the thread has written all that it was sent.
    pub(super) fn join(&mut self) -> io::Result<()> {
        let failed = || io::Error::other("an earlier write to the file failed");
        let (sender, thread) = self.writer.take().ok_or_else(failed)?;
        drop(sender);
        thread.join().map_err(|_| failed())?
    }

    fn seal_tail(&mut self) {
        self.segments.push(std::mem::take(&mut self.tail).into());
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some((_, segments)) = self.splices.pop_front_if(|splice| splice.0 == self.position) {
            self.seal_tail();
            self.blank_left = segments.iter().map(Bytes::len).sum();
            self.segments.extend(segments);
        }
        let count = if self.blank_left > 0 {
            let count = bytes.len().min(self.blank_left);
            self.blank_left -= count;
            count
        } else {
            let count = self.splices.front().map_or(bytes.len(), |splice| bytes.len().min(splice.0 - self.position));
            self.tail.extend_from_slice(&bytes[..count]);
            count
        };
        self.position += count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_segments(file: &mut OutputFile, segments: Vec<Bytes>) -> io::Result<()> {
    file.expect(segments.iter().map(Bytes::len).sum());
    let mut segments = segments.into_iter().filter(|segment| !segment.is_empty()).peekable();
    while segments.peek().is_some() {
        let (mut lot, mut bytes) = (Vec::new(), 0);
        while let Some(segment) = segments.next_if(|_| bytes < BYTES_PER_WRITE) {
            bytes += segment.len();
            lot.push(segment);
        }
        let mut slices: Vec<_> = lot.iter().map(|segment| IoSlice::new(segment)).collect();
        let mut left = &mut slices[..];
        while !left.is_empty() {
            match file.write_vectored(left) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => IoSlice::advance_slices(&mut left, count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}

/// Endless bytes of no particular value.
pub(super) struct Blank;

impl Read for Blank {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }
}

impl Length for Blank {
    fn len(&self) -> u64 {
        u64::MAX
    }
}

impl ChunkReader for Blank {
    type T = Self;

    fn get_read(&self, _start: u64) -> Result<Self, ParquetError> {
        Ok(Self)
    }

    fn get_bytes(&self, _start: u64, len: usize) -> Result<Bytes, ParquetError> {
        Ok(vec![0; len].into())
    }
}
