//! The zip container of an `.npz` file.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};

use zip::read::ZipArchiveMetadata;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipReadOptions, ZipWriter};

use crate::io::formats::npy::array::{PackedArray, Storage};
use crate::io::formats::npy::encoding::Encoding;
use crate::io::formats::npy::header;
use crate::io::storage::input_file::{InputFile, OpenFile};
use crate::{Error, Result};

const SUFFIX: &str = ".npy";
const CHUNK_BYTES: usize = 256 << 10;

/// Deflate cannot make more bytes out of one.
const MAX_DEFLATE_RATIO: u64 = 1032;

words! {
    /// How members are written.
    pub(super) enum Compression {
        /// As `numpy.savez` does.
        None = "none",
        /// As `numpy.savez_compressed` and `scipy.sparse.save_npz` do.
        Deflate = "deflate",
    }
}

fn from_zip(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => damaged(error).into(),
        other => error!(Format, "cannot read the .npz archive: {other}"),
    }
}

/// The decompressor reports damage as bad input, which is not a refusal by the operating system.
fn damaged(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            io::Error::new(io::ErrorKind::InvalidData, format!("the archive is damaged: {error}"))
        }
        _ => error,
    }
}

/// The arrays of an archive, under NumPy's names for them.
pub(super) struct Archive {
    input_file: InputFile,
    length: u64,
    zip: ZipArchive<BufReader<OpenFile>>,
    names: Vec<String>,
    entries: Vec<usize>,
}

impl Archive {
    pub(super) fn open(input_file: &InputFile) -> Result<Self> {
        let file = input_file.open()?;
        let length = file.len();
        let zip = ZipArchive::new(BufReader::new(file)).map_err(from_zip)?;
        ensure!(!zip.has_duplicate_names(), Format, "two members of the archive have the same name");
        let (mut names, mut entries) = (Vec::new(), Vec::new());
        for (entry, name) in zip.file_names().enumerate() {
            let name = name.map_err(from_zip)?;
            if !name.ends_with('/') {
                names.push(name.strip_suffix(SUFFIX).unwrap_or(&name).to_owned());
                entries.push(entry);
            }
        }
        Ok(Self { input_file: input_file.clone(), length, zip, names, entries })
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    /// The array at a place in [`names`](Self::names).
    pub(super) fn array(&mut self, place: usize) -> Result<PackedArray> {
        let (entry, directory) = (self.entries[place], self.zip.metadata());
        let mut content = self.zip.by_index(entry).map_err(from_zip)?;
        let (size, packed) = (content.size(), content.compressed_size());
        let is_stored = content.compression() == CompressionMethod::Stored;
        let start = content.data_start().unwrap_or(self.length);
        let room = packed.min(self.length.saturating_sub(start));
        let most = if is_stored { room } else { room.saturating_mul(MAX_DEFLATE_RATIO) };
        ensure!(size <= most, Format, "the member claims {size} bytes, but the archive can hold at most {most}");
        let stored_at = is_stored.then_some(start);
        let packed = Content {
            input_file: self.input_file.clone(),
            span: content.header_start()..start + room,
            directory,
            entry,
        };
        let member = Member { content: packed, size, stored_at, access: Mutex::default() };
        header::read(&mut content, size, Arc::new(member))
    }

    pub(super) fn find(&mut self, name: &str) -> Result<Option<PackedArray>> {
        let place = self.names.iter().position(|found| found == name);
        place
            .map(|place| self.array(place).map_err(|error| error.in_place(format_args!("member {name:?}"))))
            .transpose()
    }
}

/// All that it takes to unpack a member, on any thread.
#[derive(Clone, Debug)]
struct Content {
    input_file: InputFile,
    /// Where it lies in the archive, with its header.
    span: Range<u64>,
    directory: Arc<ZipArchiveMetadata>,
    entry: usize,
}

impl Content {
    /// Hands over the member in chunks, and then verifies its checksum.
    fn unpack(&self, mut receive: impl FnMut(Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        let mut file = self.input_file.open()?;
        file.expect([self.span.clone()]);
        let mut content = self.directory.entry(self.entry)?.with_reader(&mut file, ZipReadOptions::new())?;
        loop {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            if content.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).map_err(damaged)? == 0 {
                return Ok(());
            }
            receive(chunk)?;
        }
    }
}

#[derive(Debug)]
struct Member {
    content: Content,
    size: u64,
    /// Where the bytes lie in the archive, unless they are compressed.
    stored_at: Option<u64>,
    access: Mutex<Access>,
}

/// Reads in any order need one pass first, which verifies the member and inflates a compressed one.
#[derive(Debug, Default)]
enum Access {
    #[default]
    Unprepared,
    InPlace(u64),
    Inflated(OpenFile),
}

impl Storage for Member {
    fn stream(&self, span: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let mut input: Box<dyn Read + Send> = if self.size <= CHUNK_BYTES as u64 {
            let mut bytes = Vec::new();
            self.content.unpack(|chunk| bytes.write_all(&chunk))?;
            Box::new(io::Cursor::new(bytes))
        } else {
            Box::new(Unpacker::start(self.content.clone())?)
        };
        io::copy(&mut input.by_ref().take(span.start), &mut io::sink())?;
        Ok(input)
    }

    fn with_file(&self, read: &mut dyn FnMut(&mut OpenFile, u64) -> Result<()>) -> Result<()> {
        let mut access = self.access.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            *access = match (&mut *access, self.stored_at) {
                (Access::InPlace(start), _) => return read(&mut self.content.input_file.open()?, *start),
                (Access::Inflated(file), _) => return read(file, 0),
                (Access::Unprepared, Some(start)) => {
                    self.content.unpack(|_| Ok(())).map(|()| Access::InPlace(start))?
                }
                (Access::Unprepared, None) => {
                    let mut file = tempfile::tempfile()?;
                    self.content.unpack(|chunk| file.write_all(&chunk))?;
                    Access::Inflated(OpenFile::local(file)?)
                }
            };
        }
    }

    /// Even a stored member is read whole, since that alone verifies its checksum.
    fn splits(&self) -> bool {
        false
    }
}

/// Reads a member that a thread unpacks a little ahead. zip's own reader borrows its file, so it cannot be kept.
struct Unpacker {
    /// An empty chunk marks the verified end.
    chunks: Option<Receiver<io::Result<Vec<u8>>>>,
    current: io::Cursor<Vec<u8>>,
}

impl Unpacker {
    fn start(content: Content) -> io::Result<Self> {
        let (sender, receiver) = sync_channel(2);
        std::thread::Builder::new().name("tensorcol-unzip".into()).spawn(move || {
            let outcome = content.unpack(|chunk| sender.send(Ok(chunk)).map_err(|_| io::ErrorKind::BrokenPipe.into()));
            // Sending fails only when the reader is gone.
            sender.send(outcome.map(|()| Vec::new())).ok();
        })?;
        Ok(Self { chunks: Some(receiver), current: io::Cursor::default() })
    }
}

impl Read for Unpacker {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64
            && let Some(chunks) = &self.chunks
        {
            let chunk = chunks.recv().map_err(|_| io::Error::other("the archive could not be unpacked"))??;
            self.chunks.take_if(|_| chunk.is_empty());
            self.current = io::Cursor::new(chunk);
        }
        self.current.read(out)
    }
}

pub(super) struct ArchiveWriter {
    zip: ZipWriter<BufWriter<File>>,
    options: SimpleFileOptions,
}

impl ArchiveWriter {
    pub(super) fn new(file: File, compression: Compression) -> Self {
        let method = match compression {
            Compression::None => CompressionMethod::Stored,
            Compression::Deflate => CompressionMethod::Deflated,
        };
        // Like NumPy, always Zip64.
        let options = SimpleFileOptions::DEFAULT.compression_method(method).large_file(true);
        Self { zip: ZipWriter::new(BufWriter::new(file)), options }
    }

    /// Adds an array, whose elements `fill` writes.
    pub(super) fn add(
        &mut self,
        name: &str,
        encoding: Encoding,
        shape: &[usize],
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.zip.start_file(format!("{name}{SUFFIX}"), self.options).map_err(io::Error::from)?;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, &mut self.zip);
        out.write_all(&header::write(encoding, shape))?;
        fill(&mut out)?;
        Ok(out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)?)
    }

    pub(super) fn finish(self) -> Result<()> {
        Ok(self.zip.finish().map_err(io::Error::from)?.flush()?)
    }
}
