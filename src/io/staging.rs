//! Output under a hidden name, which a rename makes visible.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Format;
use super::listing::{is_hidden, is_readable};
use crate::Result;

/// Temporary files and folders that are neither committed nor dropped. A commit holds the lock throughout.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary files of all open [`Writer`](super::Writer)s, for a process that is about to exit without
/// dropping them, as on Ctrl-C. Those writers then fail, and earlier outputs stay as they are.
pub fn discard_unfinished() {
    unfinished().drain(..).for_each(|path| remove(&path));
}

/// There is nobody to tell of a failure, and what stays behind is hidden.
fn remove(temporary: &Path) {
    let _ = if temporary.is_dir() { fs::remove_dir_all(temporary) } else { fs::remove_file(temporary) };
}

/// Creates a file or a folder under a fresh name that readers skip, with the permissions of any new one.
fn create_hidden(beside: &Path, create: impl Fn(&Path) -> std::io::Result<()>) -> Result<PathBuf> {
    // Missing folders are made only by a commit, so that a failure leaves none.
    let folder = beside.ancestors().skip(1).find(|ancestor| ancestor.exists()).unwrap_or(beside);
    ensure!(folder.is_dir(), Io, "{} is not a folder", folder.display());
    let made =
        tempfile::Builder::new().prefix(".tensorcol-").suffix(".tmp").disable_cleanup(true).make_in(folder, create);
    Ok(made?.path().into())
}

/// One file, or a folder of parts, that is removed when dropped unless it was committed.
#[derive(Debug)]
pub(super) struct Staging {
    target: PathBuf,
    temporary: PathBuf,
    /// The format of the parts, if the target is a folder.
    parts: Option<Format>,
    files: Vec<PathBuf>,
}

impl Staging {
    pub(super) fn new(target: &Path, parts: Option<Format>) -> Result<Self> {
        // Resolving links replaces what they point at, and leaves them in place.
        let target =
            if target.exists() { target.canonicalize()? } else { std::path::absolute(target)?.components().collect() };
        check_target(&target, parts.is_some())?;
        let mut unfinished = unfinished();
        let temporary = match parts {
            Some(_) => create_hidden(&target, |path| fs::create_dir(path))?,
            None => create_hidden(&target, |path| File::create_new(path).map(drop))?,
        };
        unfinished.push(temporary.clone());
        Ok(Self { target, temporary, parts, files: Vec::new() })
    }

    /// The one file, or one more part.
    pub(super) fn next_file(&mut self) -> Result<File> {
        let _not_discarded_meanwhile = unfinished();
        let is_part = self.parts.is_some();
        let path =
            if is_part { self.temporary.join(format!(".{}.tmp", self.files.len())) } else { self.temporary.clone() };
        let file = File::options().read(true).write(true).create_new(is_part).open(&path)?;
        self.files.push(path);
        Ok(file)
    }

    /// Does all that is slow or likely to fail. A crash must not trade an earlier output for data that never reached
    /// the disk, while a new output has nothing to lose.
    pub(super) fn prepare(&self) -> Result<()> {
        check_target(&self.target, self.parts.is_some())?;
        if self.target.exists() {
            self.files.iter().try_for_each(|path| File::options().write(true).open(path)?.sync_all())?;
        }
        Ok(())
    }

    pub(super) fn commit(self) -> Result<()> {
        let mut unfinished = unfinished();
        ensure!(unfinished.contains(&self.temporary), Io, "the output was discarded");
        if let Some(format) = self.parts {
            let digits = self.files.len().to_string().len().max(5);
            for (number, path) in self.files.iter().enumerate() {
                fs::rename(path, self.temporary.join(format!("part-{number:0digits$}.{format}")))?;
            }
        }
        match fs::metadata(&self.target) {
            Ok(earlier) => fs::set_permissions(&self.temporary, earlier.permissions())?,
            Err(_) => self.target.parent().map_or(Ok(()), fs::create_dir_all)?,
        }
        if self.parts.is_some() && self.target.exists() {
            self.replace_folder()?;
        } else {
            fs::rename(&self.temporary, &self.target)?;
        }
        unfinished.retain(|path| *path != self.temporary);
        Ok(())
    }

    /// Swaps whole folders, so that old and new parts are never seen together, and then brings the other files over.
    fn replace_folder(&self) -> Result<()> {
        let earlier = self.temporary.with_extension("old");
        fs::rename(&self.target, &earlier)?;
        if let Err(reason) = fs::rename(&self.temporary, &self.target) {
            fs::rename(&earlier, &self.target)?;
            return Err(reason.into());
        }
        for entry in fs::read_dir(&earlier)? {
            let entry = entry?;
            if is_part(&entry.file_name()) {
                fs::remove_file(entry.path())?;
            } else {
                fs::rename(entry.path(), self.target.join(entry.file_name()))?;
            }
        }
        Ok(fs::remove_dir(earlier)?)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut unfinished = unfinished();
        unfinished.extract_if(.., |path| *path == self.temporary).for_each(|path| remove(&path));
    }
}

fn is_part(name: &OsStr) -> bool {
    let number = Path::new(name).file_stem().and_then(OsStr::to_str).and_then(|stem| stem.strip_prefix("part-"));
    number.is_some_and(|number| number.len() >= 5 && number.bytes().all(|digit| digit.is_ascii_digit()))
        && Format::from_path(Path::new(name)).is_some()
}

/// Refuses to replace what is no earlier output of the same kind.
fn check_target(target: &Path, as_folder: bool) -> Result<()> {
    let Ok(found) = fs::metadata(target) else { return Ok(()) };
    if !as_folder {
        ensure!(found.is_file(), Io, "expected the name of a file, but this is a folder, a pipe or a device");
        return Ok(());
    }
    ensure!(found.is_dir(), Io, "expected the name of a folder for the parts, but this is a file");
    for entry in fs::read_dir(target)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        let is_other_data = !is_hidden(&name) && (path.is_dir() || is_readable(&path) && !is_part(&name));
        ensure!(
            !is_other_data,
            Io,
            "the folder holds {name:?}, which is no earlier part and would be read with the new ones; name a new folder"
        );
    }
    let in_use = std::env::current_dir().is_ok_and(|current| current == target) || is_mount_point(target)?;
    ensure!(!in_use, Io, "the working folder or a mount point cannot be replaced whole; name a folder inside it");
    Ok(())
}

#[cfg(unix)]
fn is_mount_point(folder: &Path) -> Result<bool> {
    use std::os::unix::fs::MetadataExt;
    Ok(fs::metadata(folder)?.dev() != fs::metadata(folder.join(".."))?.dev())
}

#[cfg(not(unix))]
fn is_mount_point(folder: &Path) -> Result<bool> {
    Ok(folder.parent().is_none())
}
