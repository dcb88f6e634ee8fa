//! Output that stays hidden until a commit makes it visible.
//!
//! A [`Staging`] owns a hidden [`Area`] beside the target. [`Deposit`]s, in any process, put files there.

mod local;
mod parts;
#[cfg(feature = "_remote")]
mod remote;

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::local::update::HIDDEN_PREFIX;
use super::location::{Stores, require_local};
use super::output_file::OutputFile;
use super::unfinished::{Held, Undo, Unfinished};
use crate::Result;
use crate::io::guard::naming;
pub(crate) use parts::is_part;
pub(crate) use parts::{Mode, Parts};

/// How long a commit waits for another in the same folder.
const TURN_TIME: Duration = Duration::from_secs(60);

/// What an output is to be.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Kind {
    /// Present if the target is a folder.
    pub parts: Option<Parts>,
    /// The folder in which it is to appear together with other outputs.
    pub together_in: Option<PathBuf>,
    /// Whether other processes deposit files, and may die before they can remove them.
    pub is_shared: bool,
    pub upload_part_bytes: Option<usize>,
}

/// A complete file in an area.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Staged {
    name: String,
    /// The `key=value` folders in which it belongs, if any.
    folder: String,
    /// The id and the parts of an upload that lacks only its completion.
    upload: Option<(String, Vec<String>)>,
    /// The content, for a store that cannot hold an upload open.
    #[serde(skip)]
    #[cfg_attr(not(feature = "_remote"), allow(dead_code))]
    scratch: Option<Arc<File>>,
}

/// Ends a file once its sink is done, unless the given deposit was discarded. It may leave something to undo.
type Closer = Box<dyn FnOnce(&Unfinished) -> Result<(Staged, Option<Unfinished>)> + Send>;

/// How one kind of storage hides files.
trait Steps {
    fn create_file(&self, name: String) -> Result<(OutputFile, Closer)>;

    /// Removes the files whose names start so.
    fn remove_files(&self, prefix: &str);

    fn remove(&self);

    /// Does all that is slow or likely to fail, and that can be done unseen.
    fn prepare(&self, files: &[Staged]) -> Result<()>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Area {
    Local(local::Area),
    #[cfg(feature = "_remote")]
    Remote(remote::Area),
}

impl Area {
    #[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
    fn create(target: &Path, kind: Kind, stores: &Stores) -> Result<Self> {
        let name = format!("{HIDDEN_PREFIX}{}.tmp", unique_name());
        super::location::require_writable(target, stores)?;
        #[cfg(feature = "_remote")]
        if let Some(address) = super::remote::Address::of(target, stores)? {
            return remote::Area::create(address, &name, kind).map(Self::Remote);
        }
        require_local(target)?;
        local::Area::create(target, &name, kind).map(Self::Local)
    }

    fn steps(&self) -> &dyn Steps {
        match self {
            Self::Local(area) => area,
            #[cfg(feature = "_remote")]
            Self::Remote(area) => area,
        }
    }
}

/// A forked process inherits the random keys, so its id is hashed too.
fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one((std::process::id(), SystemTime::now())))
}

/// Asks `is_ours` until it says yes. `obstacle` names what stood in the way otherwise.
fn wait_for_turn(obstacle: &str, mut is_ours: impl FnMut() -> Result<bool>) -> Result<()> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(1));
    while !is_ours()? {
        ensure!(start.elapsed() < TURN_TIME, Io, "another job is putting its output in place: {obstacle}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_secs(1));
    }
    Ok(())
}

/// Dropping it removes the area with all that is still there.
#[derive(Debug)]
pub(crate) struct Staging {
    pub area: Area,
    files: Vec<Staged>,
    uploads: Vec<Unfinished>,
    unfinished: Unfinished,
}

impl Staging {
    pub(crate) fn new(target: &Path, kind: Kind, stores: &Stores) -> Result<Self> {
        let (area, unfinished) = Unfinished::begin(|| {
            let area = Area::create(target, kind, stores)?;
            Ok((area.clone(), Box::new(move || area.steps().remove()) as Undo))
        })?;
        Ok(Self { area, files: Vec::new(), uploads: Vec::new(), unfinished })
    }

    /// Settles which files make the output, and in which order.
    pub(crate) fn prepare(&mut self, files: Vec<Staged>) -> Result<()> {
        let mut names: Vec<_> = files.iter().map(|file| &file.name).collect();
        names.sort();
        ensure!(names.windows(2).all(|pair| pair[0] != pair[1]), Value, "a part was delivered twice");
        self.area.steps().prepare(&files)?;
        self.files = files;
        Ok(())
    }

    /// Like [`prepare`](Self::prepare), for the files of a deposit in this process.
    pub(crate) fn prepare_own(&mut self, mut deposit: Deposit) -> Result<()> {
        self.uploads = std::mem::take(&mut deposit.uploads);
        self.prepare(deposit.hand_over()?)
    }

    /// Shows one output, or several that belong in one folder, in one step.
    pub(crate) fn commit(outputs: Vec<Self>) -> Result<()> {
        let mut held = outputs.iter().map(|output| output.unfinished.hold()).collect::<Result<Vec<Held>>>()?;
        let mut here = Vec::new();
        #[cfg(feature = "_remote")]
        let mut away = Vec::new();
        for Self { area, files, .. } in &outputs {
            match area {
                Area::Local(area) => here.push((area, &files[..])),
                #[cfg(feature = "_remote")]
                Area::Remote(area) => away.push((area, &files[..])),
            }
        }
        local::commit(&here)?;
        #[cfg(feature = "_remote")]
        remote::commit(&away, &mut held)?;
        held.clear();
        drop(held);
        // The output is in place, so a discard that came meanwhile found nothing to abort.
        outputs.into_iter().flat_map(|output| output.uploads).for_each(|upload| drop(upload.keep()));
        Ok(())
    }
}

/// The files of one writer. Dropping it removes them.
pub(crate) struct Deposit {
    area: Area,
    name: String,
    started: usize,
    files: BTreeMap<usize, Staged>,
    uploads: Vec<Unfinished>,
    unfinished: Unfinished,
}

/// A file of a deposit that is still being written.
pub(crate) struct Receipt {
    number: usize,
    folder: String,
    close: Closer,
}

impl Deposit {
    pub(crate) fn new(area: &Area) -> Result<Self> {
        let name = unique_name();
        let (place, prefix) = (area.clone(), name.clone());
        let ((), unfinished) =
            Unfinished::begin(|| Ok(((), Box::new(move || place.steps().remove_files(&prefix)) as Undo)))?;
        Ok(Self { area: area.clone(), name, started: 0, files: BTreeMap::new(), uploads: Vec::new(), unfinished })
    }

    /// Files keep the order in which they were started.
    pub(crate) fn start_file(&mut self, folder: &str) -> Result<(OutputFile, Receipt)> {
        let _not_discarded_meanwhile = self.unfinished.hold()?;
        let (file, close) = self.area.steps().create_file(format!("{}-{}", self.name, self.started))?;
        self.started += 1;
        Ok((file, Receipt { number: self.started, folder: folder.into(), close }))
    }

    /// The file must have been written in full.
    pub(crate) fn close_file(&mut self, Receipt { number, folder, close }: Receipt) -> Result<()> {
        let (file, upload) = close(&self.unfinished)?;
        self.files.insert(number, Staged { folder, ..file });
        self.uploads.extend(upload);
        Ok(())
    }

    /// Leaves the files to the owner of the area.
    pub(crate) fn hand_over(self) -> Result<Vec<Staged>> {
        ensure!(self.files.len() == self.started, Io, "a part was not completed");
        self.uploads.into_iter().chain([self.unfinished]).try_for_each(Unfinished::keep)?;
        Ok(self.files.into_values().collect())
    }
}

/// Writes `bytes` as a file that appears whole or not at all, at a local path or in S3. Missing folders are made.
///
/// # Errors
/// If `path` is a folder, or the storage refuses. An earlier file then stays as it was.
#[doc(hidden)]
pub fn write_file(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    naming(path.as_ref(), || {
        let mut staging = Staging::new(path.as_ref(), Kind::default(), &Stores::default())?;
        let mut deposit = Deposit::new(&staging.area)?;
        let (mut file, receipt) = deposit.start_file("")?;
        file.write_all(bytes)?;
        deposit.close_file(receipt)?;
        staging.prepare_own(deposit)?;
        Staging::commit(vec![staging])
    })
}

const NOT_A_FOLDER: &str = "expected the name of a folder for the parts, but this is a file";
const AREA_IS_GONE: &str =
    "the hidden place for its parts does not exist here: the storage is not shared, or the job has been given up";
const PART_IS_GONE: &str = "a part that was written is not there: the storage is not shared, or the part was removed";
