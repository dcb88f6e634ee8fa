//! Hiding an output in an object store, which has no rename.
//!
//! A file is an upload to its own key, which only the commit completes. A part is a hidden object in the folder, since
//! its number is not known yet. The commit copies the parts inside the store, while a marker keeps our readers out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::parts::Change;
use super::{AREA_IS_GONE, Closer, Kind, NOT_A_FOLDER, PART_IS_GONE, Staged, Steps, wait_for_turn};
use crate::Result;
use crate::io::storage::manifests::MARKER;
use crate::io::storage::output_file::OutputFile;
#[cfg(feature = "s3")]
use crate::io::storage::remote::upload::{Pending, Upload};
use crate::io::storage::remote::{Address, Bucket};
use crate::io::storage::unfinished::{Held, Unfinished};

/// S3 copies no more in one request.
const MAX_PART_BYTES: u64 = 5 << 30;

/// The object that exists while a shared area takes files.
const OPEN: &str = "open";

/// Ends the name of an object that holds the id of an upload, so that the owner can abort it for a dead writer.
const NOTE: &str = ".upload";

/// The object by which commits to one folder take turns, and the age at which its job counts as dead.
const LOCK: &str = "_tensorcol_lock";
const LOCK_TIME: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Area {
    target: Address,
    /// What the names of the hidden objects start with.
    hidden: String,
    kind: Kind,
}

impl Area {
    pub(crate) fn create(target: Address, name: &str, kind: Kind) -> Result<Self> {
        let area = Self { hidden: format!("{name}."), target, kind };
        if area.kind.parts.is_some() {
            ensure!(area.target.find()?.is_none_or(|object| object.len == 0), Io, "{NOT_A_FOLDER}");
            area.plan(&[])?;
        } else {
            ensure!(!area.target.is_folder()?, Io, "expected the name of a file, but this is a folder");
        }
        if area.kind.is_shared {
            area.bucket()?.put(&area.key_of(OPEN), String::new())?;
        }
        Ok(area)
    }

    fn bucket(&self) -> Result<Arc<Bucket>> {
        self.target.bucket()
    }

    fn folder(&self) -> Address {
        if self.kind.parts.is_some() { self.target.clone() } else { self.target.parent() }
    }

    fn key_of(&self, name: &str) -> String {
        format!("{}{}{name}", self.folder().prefix(), self.hidden)
    }

    #[cfg(feature = "s3")]
    fn upload_key(&self, name: &str) -> String {
        if self.kind.parts.is_some() { self.key_of(name) } else { self.target.key.clone() }
    }

    fn has_hidden_objects(&self) -> bool {
        self.kind.is_shared || self.kind.parts.is_some()
    }

    /// The sizes of the hidden objects whose names start with `prefix`, by name.
    fn hidden_objects(&self, prefix: &str) -> Result<HashMap<String, u64>> {
        let (objects, start) = (self.folder().list(&format!("{}{prefix}", self.hidden))?, self.key_of("").len());
        Ok(objects.into_iter().map(|object| (object.address.key[start..].into(), object.len)).collect())
    }

    /// `None` for a single file.
    fn plan(&self, files: &[Staged]) -> Result<Option<Change>> {
        let Some(parts) = &self.kind.parts else { return Ok(None) };
        let (prefix, objects) = (self.target.prefix(), self.target.list("")?);
        // Tools make an empty object to show a folder.
        let is_folder =
            |inside: &str, bytes| bytes == 0 && inside.rsplit('/').next().is_some_and(|name| name.contains('='));
        let present = objects.iter().filter_map(|object| {
            object.address.key.strip_prefix(&prefix).filter(|inside| !is_folder(inside, object.len)).map(Into::into)
        });
        parts.plan(present.collect(), files).map(Some)
    }

    /// Asked after a step, so that either the owner's removal sees that step or this writer sees the removal.
    fn check_open(&self) -> Result<()> {
        let is_open = !self.kind.is_shared || self.target.with_key(self.key_of(OPEN)).find()?.is_some();
        ensure!(is_open, Io, "{AREA_IS_GONE}");
        Ok(())
    }

    fn try_remove_files(&self, prefix: &str) -> Result<()> {
        let (bucket, objects) = (self.bucket()?, self.hidden_objects(prefix)?);
        #[cfg(feature = "s3")]
        for name in
            objects.keys().filter_map(|note| note.strip_suffix(NOTE)).filter(|name| !objects.contains_key(*name))
        {
            if let Ok(id) = bucket.get_text(&self.key_of(&format!("{name}{NOTE}"))) {
                Pending::new(&bucket, &self.upload_key(name), id)?.abort();
            }
        }
        bucket.delete(objects.keys().map(|name| self.key_of(name)))
    }

    #[cfg(feature = "s3")]
    fn start_upload(&self, bucket: &Arc<Bucket>, name: String) -> Result<(OutputFile, Closer)> {
        let part_bytes = self.kind.upload_part_bytes.unwrap_or(crate::io::storage::remote::UPLOAD_PART_BYTES);
        let (upload, started) = Upload::start(bucket, &self.upload_key(&name), part_bytes)?;
        if self.kind.is_shared {
            bucket.put(&self.key_of(&format!("{name}{NOTE}")), started.pending.id.clone())?;
        }
        self.check_open()?;
        let area = self.clone();
        let close = move |deposit: &Unfinished| {
            let (pending, parts, unfinished) = started.send_rest()?;
            if area.kind.parts.is_none() {
                area.check_open()?;
                return Ok((Staged { name, upload: Some((pending.id, parts)), ..Staged::default() }, Some(unfinished)));
            }
            let _not_discarded_meanwhile = deposit.hold()?;
            pending.complete(parts)?;
            unfinished.keep()?;
            area.check_open().map(|()| (Staged { name, ..Staged::default() }, None))
        };
        Ok((OutputFile::S3(upload), Box::new(close)))
    }

    /// Makes the object of a single file appear.
    fn complete(&self, files: &[Staged]) -> Result<()> {
        match files {
            #[cfg(feature = "s3")]
            [Staged { upload: Some((id, parts)), .. }] => {
                Pending::new(&self.bucket()?, &self.target.key, id.clone())?.complete(parts.clone())
            }
            [Staged { scratch: Some(file), .. }] => self.bucket()?.put_file(&self.target.key, file.clone()),
            _ => bail!(Io, "{PART_IS_GONE}"),
        }
    }
}

/// The areas are removed afterwards, unless this keeps them.
pub(crate) fn commit(outputs: &[(&Area, &[Staged])], areas: &mut [Held]) -> Result<()> {
    let folder = match outputs {
        [] => return Ok(()),
        [(area, files)] if area.kind.parts.is_none() => return area.complete(files),
        [(area, _)] => area.target.clone(),
        [(area, _), ..] => area.target.parent(),
    };
    let (bucket, lock) = (folder.bucket()?, folder.child(LOCK));
    wait_for_turn(&format!("if none is, delete {}", lock.path().display()), || {
        let is_stale =
            || Ok(lock.find()?.is_some_and(|found| found.modified.elapsed().is_ok_and(|age| age > LOCK_TIME)));
        if bucket.claim(&lock.key)? { Ok(true) } else { is_stale() }
    })?;
    let outcome = commit_marked(&folder, outputs, areas);
    let _it_expires_otherwise = bucket.delete([lock.key]);
    outcome
}

fn commit_marked(folder: &Address, outputs: &[(&Area, &[Staged])], areas: &mut [Held]) -> Result<()> {
    let (bucket, mut markers) = (folder.bucket()?, vec![folder.child(MARKER).key]);
    let (mut copies, mut earlier, mut singles, mut replaces) = (Vec::new(), HashSet::new(), Vec::new(), false);
    for (area, files) in outputs {
        let Some(Change { added, removed, .. }) = area.plan(files)? else {
            replaces |= area.target.find()?.is_some();
            singles.push((area, files));
            continue;
        };
        replaces |= !removed.is_empty();
        markers.push(area.target.child(MARKER).key);
        earlier.extend(removed.iter().map(|name| area.target.child(name).key));
        copies.extend(
            files.iter().zip(added).map(|(file, name)| (area.key_of(&file.name), area.target.child(&name).key)),
        );
    }
    markers.dedup();
    copies.iter().for_each(|copy| _ = earlier.remove(&copy.1));
    let list: String = copies.iter().map(|(from, to)| format!("{from}\t{to}\n")).collect();
    markers.iter().try_for_each(|marker| bucket.put(marker, list.clone()))?;
    let shown = bucket.copy(&copies).and_then(|()| singles.iter().try_for_each(|(area, files)| area.complete(files)));
    let Err(reason) = shown.and_then(|()| bucket.delete(earlier)).and_then(|()| bucket.delete(markers.clone())) else {
        return Ok(());
    };
    if replaces {
        // The earlier parts may have been the input, and some are gone, so the new ones must stay.
        areas.iter_mut().for_each(Held::keep);
        bail!(Io, "{reason}; the folder is incomplete, and its {MARKER} lists the hidden copies of all new parts");
    }
    let added = copies.into_iter().map(|copy| copy.1).chain(singles.iter().map(|single| single.0.target.key.clone()));
    let _ = bucket.delete(added).and_then(|()| bucket.delete(markers));
    Err(reason)
}

impl Steps for Area {
    fn create_file(&self, name: String) -> Result<(OutputFile, Closer)> {
        let bucket = self.bucket()?;
        #[cfg(feature = "s3")]
        if bucket.s3.is_some() {
            return self.start_upload(&bucket, name);
        }
        let (scratch, area) = (tempfile::tempfile()?, self.clone());
        let file = OutputFile::Local(scratch.try_clone()?);
        let close = move |deposit: &Unfinished| {
            if area.kind.parts.is_none() {
                return Ok((Staged { name, scratch: Some(scratch.into()), ..Staged::default() }, None));
            }
            let _not_discarded_meanwhile = deposit.hold()?;
            bucket.put_file(&area.key_of(&name), scratch.into())?;
            area.check_open().map(|()| (Staged { name, ..Staged::default() }, None))
        };
        Ok((file, Box::new(close)))
    }

    fn remove_files(&self, prefix: &str) {
        if self.has_hidden_objects() {
            let _ = self.try_remove_files(prefix);
        }
    }

    fn remove(&self) {
        if self.kind.is_shared {
            let _ = self.bucket().and_then(|bucket| bucket.delete([self.key_of(OPEN)]));
        }
        self.remove_files("");
    }

    fn prepare(&self, files: &[Staged]) -> Result<()> {
        if !self.has_hidden_objects() {
            return Ok(());
        }
        let objects = self.hidden_objects("")?;
        for file in files {
            let name = if file.upload.is_some() { format!("{}{NOTE}", file.name) } else { file.name.clone() };
            let Some(&bytes) = objects.get(&name) else { bail!(Io, "{PART_IS_GONE}") };
            ensure!(
                bytes <= MAX_PART_BYTES,
                Limit,
                "a part has {bytes} bytes, and S3 copies 5 GB at most; lower part_size"
            );
        }
        self.plan(files).map(drop)
    }
}
