//! A file to read, on this machine or in an object store.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::location::CHANGED;
use super::read_plan::ReadPlan;
#[cfg(feature = "_remote")]
use super::remote::{Download, Object};
use crate::Result;

/// Holds no handle, so that a table may have more files than the system lets a process open.
#[derive(Clone, Debug)]
pub(crate) struct InputFile {
    path: Arc<Path>,
    place: Arc<Place>,
}

#[derive(Debug)]
enum Place {
    /// With what it was when it was found, unless it may change.
    Local(PathBuf, Option<Version>),
    #[cfg(feature = "_remote")]
    Remote(Object),
    /// Stands for many files that are the rows of one source.
    Group { len: u64, versions: u64, is_remote: bool },
}

impl InputFile {
    pub(crate) fn local(path: &Path) -> Result<Self> {
        let version = fs::metadata(path).ok().map(Version::of);
        Ok(Self { path: path.into(), place: Place::Local(std::path::absolute(path)?, version).into() })
    }

    /// The same file, for a reader that does not mind if another program appends to it.
    pub(crate) fn growing(&self) -> Self {
        match &*self.place {
            Place::Local(path, _) => Self { path: self.path.clone(), place: Place::Local(path.clone(), None).into() },
            _ => self.clone(),
        }
    }

    /// The size that it had when it was found.
    pub(crate) fn len(&self) -> u64 {
        match &*self.place {
            Place::Local(_, version) => version.map_or(0, |version| version.len),
            #[cfg(feature = "_remote")]
            Place::Remote(object) => object.len,
            Place::Group { len, .. } => *len,
        }
    }

    /// Its name, size and version, as any process that finds the same file sees them.
    pub(crate) fn identity(&self) -> String {
        let version = match &*self.place {
            Place::Local(_, version) => format!("{:?}", version.and_then(|version| version.modified)),
            #[cfg(feature = "_remote")]
            Place::Remote(object) => object.tag.as_deref().unwrap_or_default().trim_matches('"').into(),
            Place::Group { versions, .. } => versions.to_string(),
        };
        format!("{:?} {} {version}", self.path.file_name(), self.len())
    }

    #[cfg(feature = "_remote")]
    pub(super) fn remote(path: &Path, object: Object) -> Self {
        Self { path: path.into(), place: Place::Remote(object).into() }
    }

    pub(crate) fn group<'a>(path: &Path, files: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let hash = |before, file: &Self| twox_hash::XxHash64::oneshot(before, file.identity().as_bytes());
        let (len, versions) = (files.clone().map(Self::len).sum(), files.clone().fold(0, hash));
        Self {
            path: path.into(),
            place: Place::Group { len, versions, is_remote: files.into_iter().any(Self::is_remote) }.into(),
        }
    }

    /// Whether it is no pipe, socket or device, which could keep a reader waiting for ever.
    pub(super) fn is_regular(&self) -> bool {
        !matches!(*self.place, Place::Local(_, None | Some(Version { is_file: false, .. })))
    }

    /// As the user knows it.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether each read that was not planned waits for a network.
    pub(crate) fn is_remote(&self) -> bool {
        !matches!(*self.place, Place::Local(..) | Place::Group { is_remote: false, .. })
    }

    /// Whether what has been read so far came from the version that was found. An open handle sees writes in place.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        if let Place::Local(path, Some(found)) = &*self.place {
            ensure!(fs::metadata(path).map(Version::of).ok().is_none_or(|now| now == *found), Io, "{CHANGED}");
        }
        Ok(())
    }

    /// Reading a file that has been replaced since it was found is an error.
    pub(crate) fn open(&self) -> io::Result<OpenFile> {
        match &*self.place {
            Place::Local(path, found) => {
                let file = File::open(path)?;
                let version = Version::of(file.metadata()?);
                if found.is_some_and(|found| found != version) {
                    return Err(io::Error::other(CHANGED));
                }
                Ok(OpenFile { handle: Handle::Local(file), len: version.len })
            }
            #[cfg(feature = "_remote")]
            Place::Remote(object) => {
                let download = Download::new(object.clone()).map_err(io::Error::other)?;
                Ok(OpenFile { handle: Handle::Remote(download.into()), len: object.len })
            }
            Place::Group { .. } => Err(io::ErrorKind::IsADirectory.into()),
        }
    }
}

/// What tells one local file from another that took its path. A store compares ETags on each request instead.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Version {
    len: u64,
    modified: Option<SystemTime>,
    is_file: bool,
}

impl Version {
    fn of(status: Metadata) -> Self {
        Self { len: status.len(), modified: status.modified().ok(), is_file: status.is_file() }
    }
}

#[derive(Debug)]
pub(crate) struct OpenFile {
    handle: Handle,
    len: u64,
}

#[derive(Debug)]
enum Handle {
    Local(File),
    #[cfg(feature = "_remote")]
    Remote(Box<Download>),
}

impl OpenFile {
    pub(crate) fn local(file: File) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), handle: Handle::Local(file) })
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn is_remote(&self) -> bool {
        !matches!(self.handle, Handle::Local(_))
    }

    /// Lets a remote file fetch ahead, by this plan in place of any earlier one. Reads outside it still work.
    #[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
    pub(crate) fn follow(&self, plan: ReadPlan) {
        #[cfg(feature = "_remote")]
        if let Handle::Remote(download) = &self.handle {
            download.follow(plan);
        }
    }

    /// Frees what the plan needed only before `step`.
    #[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
    pub(crate) fn reach(&self, step: usize) {
        #[cfg(feature = "_remote")]
        if let Handle::Remote(download) = &self.handle {
            download.reach(step);
        }
    }

    /// Follows the plan of one reader that goes through ascending `spans`.
    pub(crate) fn expect(&self, spans: impl IntoIterator<Item = Range<u64>>) {
        if self.is_remote() {
            let mut plan = ReadPlan::default();
            plan.add(spans.into_iter().map(|span| span.start..span.end.min(self.len())), 0..1);
            self.follow(plan);
        }
    }

    /// Has a remote file start to fetch all of itself.
    pub(crate) fn fetch_all(&self) {
        self.expect(std::iter::once(0..self.len));
        #[cfg(feature = "_remote")]
        if let Handle::Remote(download) = &self.handle {
            download.start();
        }
    }

    /// Reads at a position. It is not to be mixed with [`Read`], nor called by two threads at once.
    pub(crate) fn fill(&self, position: u64, bytes: &mut [u8]) -> io::Result<()> {
        match &self.handle {
            #[cfg(unix)]
            Handle::Local(file) => std::os::unix::fs::FileExt::read_exact_at(file, bytes, position),
            #[cfg(not(unix))]
            Handle::Local(file) => (&*file).seek(SeekFrom::Start(position)).and_then(|_| (&*file).read_exact(bytes)),
            #[cfg(feature = "_remote")]
            Handle::Remote(download) => download.fill(position, bytes),
        }
    }

    /// The bytes of `span`, or fewer at the end. A bare `File` fills memory that was not cleared first.
    pub(crate) fn read_span(&mut self, span: &Range<u64>) -> io::Result<Vec<u8>> {
        let count = span.end - span.start;
        let mut bytes = Vec::with_capacity(count as usize);
        self.seek(SeekFrom::Start(span.start))?;
        match &mut self.handle {
            Handle::Local(file) => file.take(count).read_to_end(&mut bytes)?,
            #[cfg(feature = "_remote")]
            Handle::Remote(download) => download.take(count).read_to_end(&mut bytes)?,
        };
        Ok(bytes)
    }

    /// A reader of `span` alone.
    pub(crate) fn into_span(mut self, span: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        self.seek(SeekFrom::Start(span.start))?;
        self.expect([span.clone()]);
        Ok(match self.handle {
            Handle::Local(file) => Box::new(file.take(span.end - span.start)),
            #[cfg(feature = "_remote")]
            Handle::Remote(download) => Box::new(download.take(span.end - span.start)),
        })
    }
}

impl Read for OpenFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match &mut self.handle {
            Handle::Local(file) => file.read(bytes),
            #[cfg(feature = "_remote")]
            Handle::Remote(download) => download.read(bytes),
        }
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.handle {
            Handle::Local(file) => file.seek(to),
            #[cfg(feature = "_remote")]
            Handle::Remote(download) => download.seek(to),
        }
    }
}
