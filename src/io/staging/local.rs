//! A hidden folder on this machine, from which a rename takes the output.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{AREA_IS_GONE, Closer, Kind, NOT_A_FOLDER, PART_IS_GONE, Staged, Steps};
use super::{check_neighbour, is_part, part_names};
use crate::Result;
use crate::io::location::absolute;
use crate::io::output_file::OutputFile;
use crate::io::unfinished::Held;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::io) struct Area {
    target: PathBuf,
    hidden: PathBuf,
    kind: Kind,
}

impl Area {
    pub(super) fn create(target: &Path, name: &str, kind: Kind) -> Result<Self> {
        let target = absolute(target)?;
        // Resolving links replaces what they point at, and leaves them in place.
        let target = if target.exists() { target.canonicalize()? } else { target.components().collect() };
        check_target(&target, kind.parts.is_some())?;
        // Missing folders are made only by a commit, so that a failure leaves none.
        let folder = target.ancestors().skip(1).find(|ancestor| ancestor.exists()).unwrap_or(&target);
        ensure!(folder.is_dir(), Io, "{} is not a folder", folder.display());
        let hidden = folder.join(name);
        fs::create_dir(&hidden)?;
        Ok(Self { target, hidden, kind })
    }

    /// Tools that search a hidden folder still skip a hidden file.
    fn path_of(&self, name: &str) -> PathBuf {
        self.hidden.join(format!(".{name}.tmp"))
    }

    /// The one file, or a folder of just these parts.
    fn assemble(&self, files: &[Staged]) -> Result<PathBuf> {
        let Some(format) = self.kind.parts else { return Ok(self.path_of(&files[0].name)) };
        let whole = self.hidden.join(".whole");
        fs::create_dir(&whole)?;
        for (file, name) in files.iter().zip(part_names(files.len(), format)) {
            fs::rename(self.path_of(&file.name), whole.join(name))?;
        }
        Ok(whole)
    }

    /// Swaps whole folders, so that old and new parts are never seen together, and then brings the other files over.
    fn replace_folder(&self, whole: &Path) -> Result<()> {
        let earlier = self.hidden.with_extension("old");
        fs::rename(&self.target, &earlier)?;
        if let Err(reason) = fs::rename(whole, &self.target) {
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

impl Steps for Area {
    fn create_file(&self, name: String) -> Result<(OutputFile, Closer)> {
        ensure!(self.hidden.is_dir(), Io, "{AREA_IS_GONE}");
        let path = self.path_of(&name);
        let file = File::create_new(&path)?;
        let closer: Closer = Box::new(move |_| {
            ensure!(path.exists(), Io, "{AREA_IS_GONE}");
            Ok((Staged { name, upload: None }, None))
        });
        Ok((OutputFile::Local(file), closer))
    }

    fn remove_files(&self, prefix: &str) {
        for entry in fs::read_dir(&self.hidden).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().trim_start_matches('.').starts_with(prefix) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn remove(&self) {
        // Another process may add a file meanwhile.
        while fs::remove_dir_all(&self.hidden).is_err_and(|reason| reason.kind() == ErrorKind::DirectoryNotEmpty)
            && fs::read_dir(&self.hidden).into_iter().flatten().flatten().any(|entry| is_deposited(&entry.path()))
        {
        }
    }

    /// A crash must not trade an earlier output for data that never reached the disk. A new one has nothing to lose.
    fn prepare(&self, files: &[Staged]) -> Result<()> {
        check_target(&self.target, self.kind.parts.is_some())?;
        let is_empty_folder = fs::read_dir(&self.target).is_ok_and(|mut entries| entries.next().is_none());
        let replaces = self.target.exists() && !is_empty_folder;
        for path in files.iter().map(|file| self.path_of(&file.name)) {
            ensure!(path.is_file(), Io, "{PART_IS_GONE}");
            if replaces {
                File::options().write(true).open(path)?.sync_all()?;
            }
        }
        Ok(())
    }

    fn commit(&self, files: &[Staged], _: &mut Held) -> Result<()> {
        let whole = self.assemble(files)?;
        let Ok(earlier) = fs::metadata(&self.target) else {
            self.target.parent().map_or(Ok(()), fs::create_dir_all)?;
            return Ok(fs::rename(whole, &self.target)?);
        };
        fs::set_permissions(&whole, earlier.permissions())?;
        if self.kind.parts.is_some() { self.replace_folder(&whole) } else { Ok(fs::rename(whole, &self.target)?) }
    }
}

/// A network file system keeps files of its own for as long as someone has them open.
fn is_deposited(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tmp")
}

/// Refuses to replace what is no earlier output of the same kind.
fn check_target(target: &Path, as_folder: bool) -> Result<()> {
    let Ok(found) = fs::metadata(target) else { return Ok(()) };
    if !as_folder {
        ensure!(found.is_file(), Io, "expected the name of a file, but this is a folder, a pipe or a device");
        return Ok(());
    }
    ensure!(found.is_dir(), Io, "{NOT_A_FOLDER}");
    for entry in fs::read_dir(target)? {
        let entry = entry?;
        check_neighbour(&entry.file_name(), entry.path().is_dir())?;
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
