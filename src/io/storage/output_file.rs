//! A file being written, on this machine or to S3.

use std::fs::File;
use std::io::{self, IoSlice, Seek, SeekFrom, Write};

use arrow::array::RecordBatch;

use super::compression::Compressor;
use crate::Result;
use crate::io::batches::source::Sink;

pub(crate) enum OutputFile {
    Local(File),
    /// Only its first megabytes can be written again, which is enough for a header.
    #[cfg(feature = "s3")]
    S3(super::remote::upload::Upload),
    /// Nothing can be written again.
    Compressed(Compressor),
}

impl OutputFile {
    /// The sink that `create` makes, for a format that goes back to any place in its file.
    pub(crate) fn with_random_access(
        self,
        create: impl FnOnce(File) -> Result<Box<dyn Sink>>,
    ) -> Result<Box<dyn Sink>> {
        match self {
            Self::Local(file) => create(file),
            stream => {
                let scratch = tempfile::tempfile()?;
                Ok(Box::new(ThroughScratch { sink: create(scratch.try_clone()?)?, scratch, stream }))
            }
        }
    }

    /// Announces that exactly `bytes` more will be written.
    pub(crate) fn expect(&mut self, bytes: usize) {
        match self {
            Self::Local(file) if bytes >= 1 << 20 => drop(allocate(file, bytes)),
            _ => {}
        }
    }

    fn inner(&mut self) -> &mut dyn Rewritable {
        match self {
            Self::Local(file) => file,
            #[cfg(feature = "s3")]
            Self::S3(upload) => upload,
            Self::Compressed(compressor) => compressor,
        }
    }
}

/// A sink that writes a temporary file, and passes that on when it is complete.
struct ThroughScratch {
    sink: Box<dyn Sink>,
    scratch: File,
    stream: OutputFile,
}

impl Sink for ThroughScratch {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.sink.write(batch)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let Self { sink, mut scratch, mut stream } = *self;
        sink.finish()?;
        scratch.rewind()?;
        Ok(io::copy(&mut scratch, &mut stream).map(drop)?)
    }
}

/// ext4 books each block of a write singly unless they are there already, which takes a fifth of its time. Other
/// file systems may lose by this: btrfs stops compressing. A failure is left for the write to report.
#[cfg(target_os = "linux")]
fn allocate(mut file: &File, bytes: usize) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate, fstatfs};

    const EXT4: rustix::fs::FsWord = 0xEF53;
    if fstatfs(file)?.f_type == EXT4 {
        let position = file.stream_position()?;
        fallocate(file, FallocateFlags::KEEP_SIZE, position, bytes as u64)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn allocate(_: &File, _: usize) -> io::Result<()> {
    Ok(())
}

trait Rewritable: Write + Seek {}

impl<T: Write + Seek> Rewritable for T {}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner().write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.inner().write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner().flush()
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner().seek(to)
    }
}
