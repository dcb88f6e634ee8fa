//! A hidden folder on this machine, from which renames take the output.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::parts::{Change, Mode};
use super::{AREA_IS_GONE, Closer, Kind, NOT_A_FOLDER, PART_IS_GONE, Staged, Steps, wait_for_turn};
use crate::Result;
use crate::io::storage::listing::is_hidden;
use crate::io::storage::local::access::{create_private, inherit, rights_of};
use crate::io::storage::local::update::Update;
use crate::io::storage::location::absolute;
use crate::io::storage::output_file::OutputFile;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Area {
    target: PathBuf,
    /// What a commit changes in one step: the target, or the folder that it shares with other outputs.
    unit: PathBuf,
    hidden: PathBuf,
    kind: Kind,
}

/// Resolving links replaces what they point at, and leaves them in place.
fn resolved(path: &Path) -> Result<PathBuf> {
    let path = absolute(path)?;
    Ok(if path.exists() { path.canonicalize()? } else { path.components().collect() })
}

impl Area {
    pub(crate) fn create(target: &Path, name: &str, kind: Kind) -> Result<Self> {
        let shared = kind.together_in.as_deref().map(resolved).transpose()?;
        let target = match (&shared, target.file_name()) {
            (Some(folder), Some(name)) => resolved(&folder.join(name))?,
            _ => resolved(target)?,
        };
        let unit = shared.filter(|folder| target.starts_with(folder)).unwrap_or_else(|| target.clone());
        // Missing folders are made only by a commit, so that a failure leaves none.
        let above = unit.ancestors().skip(1).find(|ancestor| ancestor.exists()).unwrap_or(&unit);
        ensure!(above.is_dir(), Io, "{} is not a folder", above.display());
        let mut area = Self { hidden: above.join(name), target, unit, kind };
        area.plan(&[])?;
        let is_mounted = area.unit.is_dir() && is_mount_point(&area.unit)?;
        let beside = if is_mounted { Err(ErrorKind::CrossesDevices.into()) } else { area.create_hidden() };
        if beside.is_err() && area.unit.is_dir() {
            area.hidden = area.unit.join(name);
            area.create_hidden()?;
        } else {
            beside?;
        }
        Ok(area)
    }

    /// The executors of a cluster may be other users of the group.
    fn create_hidden(&self) -> io::Result<()> {
        if self.unit.exists() {
            create_private(&self.hidden, self.kind.is_shared)
        } else {
            fs::create_dir(&self.hidden)
        }
    }

    /// Tools that search a hidden folder still skip a hidden file.
    fn path_of(&self, name: &str) -> PathBuf {
        self.hidden.join(format!(".{name}.tmp"))
    }

    /// Refuses to replace what is no earlier output of the same kind. A single file is the empty path.
    fn plan(&self, files: &[Staged]) -> Result<Change> {
        let found = fs::metadata(&self.target).ok();
        let Some(parts) = &self.kind.parts else {
            let is_file = found.as_ref().is_none_or(Metadata::is_file);
            ensure!(is_file, Io, "expected the name of a file, but this is a folder, a pipe or a device");
            let earlier = Vec::from_iter(found.map(|_| String::new()));
            return Ok(Change { added: vec![String::new()], removed: earlier.clone(), earlier });
        };
        let mut present = Vec::new();
        if let Some(found) = found {
            ensure!(found.is_dir(), Io, "{NOT_A_FOLDER}");
            let in_use =
                std::env::current_dir().is_ok_and(|current| current == self.target) || is_mount_point(&self.target)?;
            ensure!(
                !in_use || parts.mode == Some(Mode::Append),
                Io,
                "the working folder or a mount point cannot be replaced whole; name a folder inside it"
            );
            list(&self.target, "", &mut present)?;
        }
        parts.plan(present, files)
    }

    fn place_of(&self, inside: &str) -> PathBuf {
        self.target.components().chain(Path::new(inside).components()).collect()
    }

    /// Those of the earlier files, and of the subfolders that may have kept people from them.
    fn rights(&self, change: &Change) -> Vec<Metadata> {
        let folders = change.earlier.iter().flat_map(|path| path.match_indices('/').map(|slash| &path[..slash.0]));
        rights_of(change.earlier.iter().map(String::as_str).chain(folders).map(|inside| self.place_of(inside)))
    }
}

/// Adds what lies in a folder. Only `key=value` folders can hold parts, so no other is searched.
fn list(folder: &Path, inner: &str, present: &mut Vec<String>) -> Result<()> {
    for entry in fs::read_dir(folder.join(inner))? {
        let entry = entry?;
        let name = entry.file_name();
        let path = format!("{inner}{}", name.to_string_lossy());
        if entry.file_type()?.is_dir() && !is_hidden(&name) && name.as_encoded_bytes().contains(&b'=') {
            list(folder, &format!("{path}/"), present)?;
        } else {
            present.push(if entry.path().is_dir() { format!("{path}/") } else { path });
        }
    }
    Ok(())
}

/// Outputs that share a folder appear in one step. One that a link takes elsewhere has a step of its own.
pub(crate) fn commit(outputs: &[(&Area, &[Staged])]) -> Result<()> {
    let mut outputs = outputs.to_vec();
    outputs.sort_by_key(|output| &output.0.unit);
    outputs.chunk_by(|a, b| a.0.unit == b.0.unit).try_for_each(commit_unit)
}

fn commit_unit(outputs: &[(&Area, &[Staged])]) -> Result<()> {
    let Area { unit, hidden, target, kind } = outputs[0].0;
    let above = unit.parent().unwrap_or(unit);
    fs::create_dir_all(above)?;
    let is_one_file = kind.parts.is_none() && target == unit;
    let _turn = if is_one_file { None } else { lock(above)? };
    let changes = outputs.iter().map(|(area, files)| area.plan(files)).collect::<Result<Vec<_>>>()?;
    let rights: Vec<_> = outputs.iter().zip(&changes).map(|(output, change)| output.0.rights(change)).collect();
    let (mut update, folder) = (Update::default(), if is_one_file { above } else { unit });
    for (((area, files), change), own) in outputs.iter().zip(&changes).zip(&rights) {
        let place = |inside: &String| area.place_of(inside).strip_prefix(folder).map(PathBuf::from).unwrap_or_default();
        // A part of a split that has a new name holds rows of the earlier ones too.
        let rights = if own.is_empty() { rights.concat() } else { own.clone() };
        for (file, inside) in files.iter().zip(&change.added) {
            inherit(&area.path_of(&file.name), &rights)?;
            update.added.push((area.path_of(&file.name), place(inside)));
        }
        update.removed.extend(change.removed.iter().map(place));
    }
    match &update.added[..] {
        [(file, _)] if is_one_file => Ok(fs::rename(file, target)?),
        _ => update.apply(unit, hidden),
    }
}

/// Makes commits beneath a folder take turns, where the file system has locks.
fn lock(folder: &Path) -> Result<Option<File>> {
    let Ok(handle) = File::open(folder) else { return Ok(None) };
    let obstacle = format!("{} is locked", folder.display());
    wait_for_turn(&obstacle, || Ok(!matches!(handle.try_lock(), Err(TryLockError::WouldBlock))))?;
    Ok(Some(handle))
}

impl Steps for Area {
    fn create_file(&self, name: String) -> Result<(OutputFile, Closer)> {
        ensure!(self.hidden.is_dir(), Io, "{AREA_IS_GONE}");
        let path = self.path_of(&name);
        let file = File::create_new(&path)?;
        let closer: Closer = Box::new(move |_| {
            ensure!(path.exists(), Io, "{AREA_IS_GONE}");
            Ok((Staged { name, ..Staged::default() }, None))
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

    /// A crash must not trade an earlier output for data that never reached the disk, nor spoil it with such data.
    /// A new one has nothing to lose.
    fn prepare(&self, files: &[Staged]) -> Result<()> {
        let has_earlier = !self.plan(files)?.earlier.is_empty();
        for path in files.iter().map(|file| self.path_of(&file.name)) {
            ensure!(path.is_file(), Io, "{PART_IS_GONE}");
            if has_earlier {
                File::options().write(true).open(path)?.sync_all()?;
            }
        }
        Ok(())
    }
}

/// A network file system keeps files of its own for as long as someone has them open.
fn is_deposited(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tmp")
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
