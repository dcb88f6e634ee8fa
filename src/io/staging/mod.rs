//! Output that stays hidden until a commit makes it visible.
//!
//! A [`Staging`] owns a hidden [`Area`] beside the target. [`Deposit`]s, in any process, put files there.

mod local;
#[cfg(feature = "s3")]
mod s3;

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Format;
use super::guard::naming;
use super::listing::{is_hidden, is_readable};
use super::output_file::OutputFile;
use super::unfinished::{Held, Undo, Unfinished};
use crate::Result;

pub(super) const HIDDEN_PREFIX: &str = ".tensorcol-";

/// What an output is to be.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Kind {
    /// The format of the parts, if the target is a folder.
    pub parts: Option<Format>,
    /// Whether other processes deposit files, and may die before they can remove them.
    pub is_shared: bool,
}

/// A complete file in an area.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Staged {
    name: String,
    /// The id and the parts of an upload that lacks only its completion.
    upload: Option<(String, Vec<String>)>,
}

/// Ends a file once its sink is done, unless the given deposit was discarded. It may leave something to undo.
type Closer = Box<dyn FnOnce(&Unfinished) -> Result<(Staged, Option<Unfinished>)> + Send>;

/// How one kind of storage hides files and then shows them.
trait Steps {
    fn create_file(&self, name: String) -> Result<(OutputFile, Closer)>;

    /// Removes the files whose names start so.
    fn remove_files(&self, prefix: &str);

    fn remove(&self);

    /// Does all that is slow or likely to fail, and that can be done unseen.
    fn prepare(&self, files: &[Staged]) -> Result<()>;

    /// The area is removed afterwards, unless this keeps it.
    fn commit(&self, files: &[Staged], area: &mut Held) -> Result<()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Area {
    Local(local::Area),
    #[cfg(feature = "s3")]
    S3(s3::Area),
}

impl Area {
    fn create(target: &Path, kind: Kind) -> Result<Self> {
        let name = format!("{HIDDEN_PREFIX}{}.tmp", unique_name());
        #[cfg(feature = "s3")]
        if super::location::is_s3(target) {
            return s3::Area::create(target, &name, kind).map(Self::S3);
        }
        local::Area::create(target, &name, kind).map(Self::Local)
    }

    fn steps(&self) -> &dyn Steps {
        match self {
            Self::Local(area) => area,
            #[cfg(feature = "s3")]
            Self::S3(area) => area,
        }
    }
}

/// A forked process inherits the random keys, so its id is hashed too.
fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one((std::process::id(), SystemTime::now())))
}

/// Dropping it removes the area with all that is still there.
#[derive(Debug)]
pub(super) struct Staging {
    pub area: Area,
    files: Vec<Staged>,
    uploads: Vec<Unfinished>,
    unfinished: Unfinished,
}

impl Staging {
    pub(super) fn new(target: &Path, kind: Kind) -> Result<Self> {
        let (area, unfinished) = Unfinished::begin(|| {
            let area = Area::create(target, kind)?;
            Ok((area.clone(), Box::new(move || area.steps().remove()) as Undo))
        })?;
        Ok(Self { area, files: Vec::new(), uploads: Vec::new(), unfinished })
    }

    /// Settles which files make the output, and in which order.
    pub(super) fn prepare(&mut self, files: Vec<Staged>) -> Result<()> {
        let mut names: Vec<_> = files.iter().map(|file| &file.name).collect();
        names.sort();
        ensure!(names.windows(2).all(|pair| pair[0] != pair[1]), Value, "a part was delivered twice");
        self.area.steps().prepare(&files)?;
        self.files = files;
        Ok(())
    }

    /// Like [`prepare`](Self::prepare), for the files of a deposit in this process.
    pub(super) fn prepare_own(&mut self, mut deposit: Deposit) -> Result<()> {
        deposit.close_file()?;
        self.uploads = std::mem::take(&mut deposit.uploads);
        self.prepare(deposit.hand_over()?)
    }

    pub(super) fn commit(self) -> Result<()> {
        self.area.steps().commit(&self.files, &mut self.unfinished.hold()?)?;
        // The output is in place, so a discard that came meanwhile found nothing to abort.
        self.uploads.into_iter().for_each(|upload| drop(upload.keep()));
        Ok(())
    }
}

/// The files of one writer. Dropping it removes them.
pub(super) struct Deposit {
    area: Area,
    name: String,
    files: Vec<Staged>,
    open: Option<Closer>,
    uploads: Vec<Unfinished>,
    unfinished: Unfinished,
}

impl Deposit {
    pub(super) fn new(area: &Area) -> Result<Self> {
        let name = unique_name();
        let (place, prefix) = (area.clone(), name.clone());
        let ((), unfinished) =
            Unfinished::begin(|| Ok(((), Box::new(move || place.steps().remove_files(&prefix)) as Undo)))?;
        Ok(Self { area: area.clone(), name, files: Vec::new(), open: None, uploads: Vec::new(), unfinished })
    }

    /// The file before it must have been written in full.
    pub(super) fn next_file(&mut self) -> Result<OutputFile> {
        self.close_file()?;
        let _not_discarded_meanwhile = self.unfinished.hold()?;
        let (file, closer) = self.area.steps().create_file(format!("{}-{}", self.name, self.files.len()))?;
        self.open = Some(closer);
        Ok(file)
    }

    fn close_file(&mut self) -> Result<()> {
        if let Some(close) = self.open.take() {
            let (file, upload) = close(&self.unfinished)?;
            self.files.push(file);
            self.uploads.extend(upload);
        }
        Ok(())
    }

    /// Leaves the files to the owner of the area.
    pub(super) fn hand_over(mut self) -> Result<Vec<Staged>> {
        self.close_file()?;
        self.uploads.into_iter().chain([self.unfinished]).try_for_each(Unfinished::keep)?;
        Ok(self.files)
    }
}

/// Writes `bytes` as a file that appears whole or not at all, at a local path or in S3. Missing folders are made.
///
/// # Errors
/// If `path` is a folder, or the storage refuses. An earlier file then stays as it was.
#[doc(hidden)]
pub fn write_file(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    naming(path.as_ref(), || {
        let mut staging = Staging::new(path.as_ref(), Kind { parts: None, is_shared: false })?;
        let mut deposit = Deposit::new(&staging.area)?;
        deposit.next_file()?.write_all(bytes)?;
        staging.prepare_own(deposit)?;
        staging.commit()
    })
}

fn part_names(count: usize, format: Format) -> impl Iterator<Item = String> {
    let digits = count.to_string().len().max(5);
    (0..count).map(move |number| format!("part-{number:0digits$}.{format}"))
}

fn is_part(name: &OsStr) -> bool {
    let number = Path::new(name).file_stem().and_then(OsStr::to_str).and_then(|stem| stem.strip_prefix("part-"));
    number.is_some_and(|number| number.len() >= 5 && number.bytes().all(|digit| digit.is_ascii_digit()))
        && Format::from_path(Path::new(name)).is_some()
}

/// Refuses an entry of the target folder that a reader would take together with the new parts.
fn check_neighbour(name: &OsStr, is_folder: bool) -> Result<()> {
    let is_other_data = !is_hidden(name) && (is_folder || is_readable(Path::new(name)) && !is_part(name));
    ensure!(
        !is_other_data,
        Io,
        "the folder holds {name:?}, which is no earlier part and would be read with the new ones; name a new folder"
    );
    Ok(())
}

const NOT_A_FOLDER: &str = "expected the name of a folder for the parts, but this is a file";
const AREA_IS_GONE: &str =
    "the hidden place for its parts does not exist here: the storage is not shared, or the job has been given up";
const PART_IS_GONE: &str = "a part that was written is not there: the storage is not shared, or the part was removed";
