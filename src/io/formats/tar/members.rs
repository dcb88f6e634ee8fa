//! The files in a tar, one after another. Their names are only ever text.

use std::collections::HashSet;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use tar::Archive;
use twox_hash::XxHash64;

use crate::Result;
use crate::io::storage::compression::TextFile;
use crate::io::storage::input_file::{InputFile, OpenFile};

const BLOCK: u64 = 512;

/// For a header with its long name and its attributes.
const MAX_HEADER_BYTES: u64 = 1 << 20;

enum Input {
    Plain(BufReader<OpenFile>),
    Compressed(Box<dyn Read + Send>),
}

impl Read for Input {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(bytes),
            Self::Compressed(stream) => stream.read(bytes),
        }
    }
}

/// A file that belongs to a sample: all of its name up to the first dot after the last slash is the key.
pub(super) struct Member {
    pub key: String,
    /// In lower case.
    pub extension: String,
    /// Where its header starts.
    pub start: u64,
    pub data: Range<u64>,
}

impl Member {
    /// Hidden files, such as those that macOS adds, and WebDataset's `__notes__` belong to no sample.
    fn named(name: &str, start: u64, data: Range<u64>) -> Option<Self> {
        let base = name.rsplit('/').next()?;
        let (stem, extension) =
            base.split_once('.').filter(|(stem, extension)| !stem.is_empty() && !extension.is_empty())?;
        let is_note = name.split('/').next().is_some_and(|top| top.starts_with("__") && top.ends_with("__"));
        let key = name[..name.len() - base.len() + stem.len()].into();
        (!is_note).then(|| Self { key, extension: extension.to_lowercase(), start, data })
    }
}

pub(super) struct Members {
    input: Input,
    position: u64,
    next_header: u64,
    has_end_mark: bool,
    /// Hashes of the names of the members so far.
    names: HashSet<u64>,
}

impl Members {
    /// A remote file fetches the bytes `expected` ahead.
    pub(super) fn open(file: &InputFile, text: &TextFile, expected: Range<u64>) -> Result<Self> {
        let input = match text.is_compressed() {
            true => Input::Compressed(text.reader(0..u64::MAX)?),
            false => Input::Plain(BufReader::new(file.open().inspect(|file| file.expect([expected]))?)),
        };
        Ok(Self { input, position: 0, next_header: 0, has_end_mark: false, names: HashSet::new() })
    }

    /// Only a plain file can go back.
    fn go_to(&mut self, position: u64) -> Result<()> {
        match &mut self.input {
            Input::Plain(file) => {
                ensure!(position <= file.get_ref().len(), Format, "the file is cut short");
                match position.checked_signed_diff(self.position) {
                    Some(distance) => file.seek_relative(distance)?,
                    None => _ = file.seek(SeekFrom::Start(position))?,
                }
            }
            Input::Compressed(stream) => {
                let skipped = io::copy(&mut stream.take(position - self.position), &mut io::sink())?;
                ensure!(self.position + skipped == position, Format, "the file is cut short");
            }
        }
        self.position = position;
        Ok(())
    }

    /// The member that was found to start here.
    pub(super) fn at(&mut self, start: u64) -> Result<Member> {
        self.next_header = start;
        self.next()?.ok_or_else(|| error!(Format, "the file is cut short"))
    }

    /// It reads on past an end mark, so that shards which were joined end to end lose nothing.
    pub(super) fn next(&mut self) -> Result<Option<Member>> {
        loop {
            let start = self.next_header;
            self.go_to(start)?;
            let mut limited = (&mut self.input).take(MAX_HEADER_BYTES);
            let mut archive = Archive::new(&mut limited);
            let entry = archive.entries()?.next().transpose();
            let entry = entry.map_err(|reason| {
                error!(Format, "expected a tar's header at byte {start}: {}", reason.to_string().escape_debug())
            })?;
            let target = entry.as_ref().and_then(|entry| Some(XxHash64::oneshot(0, &entry.link_name_bytes()?)));
            let found = entry.map(|entry| (entry.path_bytes().into_owned(), entry.header().entry_type(), entry.size()));
            self.position += MAX_HEADER_BYTES - limited.limit();
            let Some((name, kind, size)) = found else {
                if self.position == start {
                    ensure!(self.has_end_mark, Format, "the file is cut short: it lacks the end mark of a tar");
                    return Ok(None);
                }
                (self.next_header, self.has_end_mark) = (self.position, true);
                continue;
            };
            let data = self.position..self.position.saturating_add(size);
            (self.next_header, self.has_end_mark) =
                (data.end.checked_next_multiple_of(BLOCK).unwrap_or(u64::MAX), false);
            let name =
                str::from_utf8(&name).map_err(|_| error!(Format, "the name {} is not UTF-8", name.escape_ascii()))?;
            ensure!(!kind.is_gnu_sparse(), Format, "{name:?} is stored sparse; make the tar without --sparse");
            let Some(member) = Member::named(name, start, data) else { continue };
            // tar stores a file that it has seen under another name so, unasked.
            let is_repeated = kind.is_hard_link() && target.is_some_and(|target| self.names.contains(&target));
            ensure!(!is_repeated, Format, "{name:?} links to an earlier file; make the tar with --hard-dereference");
            if kind.is_file() || kind.is_contiguous() {
                self.names.insert(XxHash64::oneshot(0, name.as_bytes()));
                return Ok(Some(member));
            }
        }
    }

    /// Appends the bytes of the member that came last.
    pub(super) fn read(&mut self, member: &Member, out: &mut Vec<u8>) -> Result<()> {
        let size = member.data.end - member.data.start;
        let fits = size.saturating_add(out.len() as u64) <= i32::MAX as u64;
        ensure!(fits, Limit, "{:?} has {size} bytes, and a batch may have 2 GB", member.key);
        self.position += (&mut self.input).take(size).read_to_end(out)? as u64;
        ensure!(self.position == member.data.end, Format, "the file is cut short");
        Ok(())
    }
}
