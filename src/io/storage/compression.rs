//! Text files that are compressed as a whole.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;

use super::input_file::InputFile;
use super::output_file::OutputFile;
use super::unfinished::lock;
use crate::Result;
use crate::io::batches::source::Sink;
use crate::io::codec::Codec;

/// A file of text. Its content tells whether it is compressed, and positions count the bytes of the text.
#[derive(Clone, Debug)]
pub(crate) struct TextFile {
    input_file: InputFile,
    codec: Option<Codec>,
}

impl TextFile {
    pub(crate) fn open(input_file: &InputFile) -> Result<Self> {
        let codec = match input_file.open()?.read_span(&(0..10))?[..] {
            [0x1f, 0x8b, ..] => Some(Codec::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Codec::Zstd),
            [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, 0x26, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
                Some(Codec::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'P', b'K', 3, 4, ..] | [0x04, 0x22, 0x4d, 0x18, ..] => {
                bail!(Format, "of compressed text only gzip, zstd and bzip2 are read; unpack this file first")
            }
            _ => None,
        };
        Ok(Self { input_file: input_file.clone(), codec })
    }

    /// Whether the text can be read only from its start.
    pub(crate) fn is_compressed(&self) -> bool {
        self.codec.is_some()
    }

    /// The text from the start of `expected` on. A remote file fetches ahead as far as its end.
    pub(crate) fn reader(&self, expected: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let mut file = self.input_file.open()?;
        let Some(codec) = self.codec else {
            file.seek(SeekFrom::Start(expected.start))?;
            file.expect([expected]);
            return Ok(Box::new(file));
        };
        file.expect(std::iter::once(0..u64::MAX));
        let file = BufReader::with_capacity(1 << 16, file);
        let mut text: Box<dyn Read + Send> = match codec {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        };
        io::copy(&mut text.by_ref().take(expected.start), &mut io::sink())?;
        Ok(text)
    }
}

enum Encoder {
    Gzip(flate2::write::GzEncoder<OutputFile>),
    Zstd(zstd::Encoder<'static, OutputFile>),
    Bzip2(bzip2::write::BzEncoder<OutputFile>),
}

/// What a sink writes to. It is shared with the sink around that, which ends the stream.
#[derive(Clone)]
pub(crate) struct Compressor(Arc<Mutex<Encoder>>);

impl Compressor {
    /// The sink that `create` makes, with its bytes compressed on their way to `file`.
    pub(crate) fn around(
        file: OutputFile,
        codec: Codec,
        level: Option<u32>,
        create: impl FnOnce(OutputFile) -> Result<Box<dyn Sink>>,
    ) -> Result<Box<dyn Sink>> {
        let highest = if codec == Codec::Zstd { 22 } else { 9 };
        let is_level = level.is_none_or(|level| (1..=highest).contains(&level));
        ensure!(is_level, Value, "expected a compression_level from 1 to {highest}");
        let encoder = match codec {
            Codec::Gzip => {
                Encoder::Gzip(flate2::write::GzEncoder::new(file, flate2::Compression::new(level.unwrap_or(6))))
            }
            Codec::Bzip2 => {
                Encoder::Bzip2(bzip2::write::BzEncoder::new(file, bzip2::Compression::new(level.unwrap_or(9))))
            }
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(file, level.unwrap_or(3) as i32)?;
                encoder.include_checksum(true)?;
                Encoder::Zstd(encoder)
            }
        };
        let compressor = Self(Arc::new(Mutex::new(encoder)));
        Ok(Box::new(Compressed { sink: create(OutputFile::Compressed(compressor.clone()))?, compressor }))
    }
}

impl Write for Compressor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut *lock(&self.0) {
            Encoder::Gzip(encoder) => encoder.write(bytes),
            Encoder::Zstd(encoder) => encoder.write(bytes),
            Encoder::Bzip2(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Compressor {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

struct Compressed {
    sink: Box<dyn Sink>,
    compressor: Compressor,
}

impl Sink for Compressed {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.sink.write(batch)
    }

    fn escaped_formulas(&self) -> usize {
        self.sink.escaped_formulas()
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.sink.finish()?;
        Ok(match &mut *lock(&self.compressor.0) {
            Encoder::Gzip(encoder) => encoder.try_finish(),
            Encoder::Zstd(encoder) => encoder.do_finish(),
            Encoder::Bzip2(encoder) => encoder.try_finish(),
        }?)
    }
}
