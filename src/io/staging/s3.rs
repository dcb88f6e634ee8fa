//! Hiding an output in S3, which has no rename.
//!
//! A file is an upload to its own key, which only the commit completes. A part is a hidden object in the folder, since
//! its number is not known yet. The commit copies the parts inside the store, while a marker keeps our readers out.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AREA_IS_GONE, Closer, Kind, NOT_A_FOLDER, PART_IS_GONE, Staged, Steps};
use super::{check_neighbour, is_part, part_names};
use crate::Result;
use crate::io::Format;
use crate::io::output_file::OutputFile;
use crate::io::s3::{Address, Bucket, MARKER, Pending, Upload};
use crate::io::unfinished::{Held, Unfinished};

/// S3 copies no more in one request.
const MAX_PART_BYTES: u64 = 5 << 30;

/// The object that exists while a shared area takes files.
const OPEN: &str = "open";

/// Ends the name of an object that holds the id of an upload, so that the owner can abort it for a dead writer.
const NOTE: &str = ".upload";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::io) struct Area {
    target: Address,
    /// What the keys of the hidden objects start with.
    hidden: String,
    kind: Kind,
}

impl Area {
    pub(super) fn create(target: &Path, name: &str, kind: Kind) -> Result<Self> {
        let target = Address::parse(target)?;
        let folder = if kind.parts.is_some() { target.prefix() } else { target.parent().prefix() };
        let area = Self { hidden: format!("{folder}{name}."), target, kind };
        if kind.parts.is_some() {
            ensure!(area.target.find()?.is_none_or(|object| object.len == 0), Io, "{NOT_A_FOLDER}");
            area.earlier_parts()?;
        } else {
            ensure!(!area.target.is_folder()?, Io, "expected the name of a file, but this is a folder");
        }
        if kind.is_shared {
            area.bucket()?.put(&area.key_of(OPEN), String::new())?;
        }
        Ok(area)
    }

    fn bucket(&self) -> Result<Arc<Bucket>> {
        self.target.bucket()
    }

    fn key_of(&self, name: &str) -> String {
        format!("{}{name}", self.hidden)
    }

    fn upload_key(&self, name: &str) -> String {
        if self.kind.parts.is_some() { self.key_of(name) } else { self.target.key.clone() }
    }

    fn has_hidden_objects(&self) -> bool {
        self.kind.is_shared || self.kind.parts.is_some()
    }

    /// The sizes of the hidden objects whose names start with `prefix`, by name.
    fn hidden_objects(&self, prefix: &str) -> Result<HashMap<String, u64>> {
        let objects = self.bucket()?.list(self.key_of(prefix));
        objects
            .map(|object| object.map(|object| (object.address.key[self.hidden.len()..].into(), object.len)))
            .collect()
    }

    /// The keys of the parts in the target folder, which must hold no other data.
    fn earlier_parts(&self) -> Result<HashSet<String>> {
        let (prefix, mut parts) = (self.target.prefix(), HashSet::new());
        for object in self.bucket()?.list(prefix.clone()) {
            let key = object?.address.key;
            let Some(inside) = key.strip_prefix(&prefix) else { continue };
            let (name, is_folder) = inside.split_once('/').map_or((inside, false), |halves| (halves.0, true));
            check_neighbour(OsStr::new(name), is_folder)?;
            if is_part(OsStr::new(name)) {
                parts.insert(key);
            }
        }
        Ok(parts)
    }

    /// Asked after a step, so that either the owner's removal sees that step or this writer sees the removal.
    fn check_open(&self) -> Result<()> {
        let is_open = !self.kind.is_shared || self.target.with_key(self.key_of(OPEN)).find()?.is_some();
        ensure!(is_open, Io, "{AREA_IS_GONE}");
        Ok(())
    }

    fn try_remove_files(&self, prefix: &str) -> Result<()> {
        let (bucket, objects) = (self.bucket()?, self.hidden_objects(prefix)?);
        for name in
            objects.keys().filter_map(|note| note.strip_suffix(NOTE)).filter(|name| !objects.contains_key(*name))
        {
            if let Ok(id) = bucket.get_text(&self.key_of(&format!("{name}{NOTE}"))) {
                Pending::new(&bucket, &self.upload_key(name), id)?.abort();
            }
        }
        bucket.delete(objects.keys().map(|name| self.key_of(name)))
    }

    fn commit_parts(&self, files: &[Staged], format: Format, area: &mut Held) -> Result<()> {
        let (bucket, prefix, mut earlier) = (self.bucket()?, self.target.prefix(), self.earlier_parts()?);
        let (marker, replaces) = (format!("{prefix}{MARKER}"), !earlier.is_empty());
        let names = part_names(files.len(), format).map(|name| format!("{prefix}{name}"));
        let copies: Vec<_> = files.iter().map(|file| self.key_of(&file.name)).zip(names).collect();
        copies.iter().for_each(|copy| _ = earlier.remove(&copy.1));
        bucket.put(&marker, copies.iter().map(|(from, to)| format!("{from}\t{to}\n")).collect())?;
        let shown = bucket.copy(&copies).and_then(|()| bucket.delete(earlier));
        let Err(reason) = shown.and_then(|()| bucket.delete([marker.clone()])) else { return Ok(()) };
        if replaces {
            // The earlier parts may have been the input, and some are gone, so the new ones must stay.
            area.keep();
            bail!(Io, "{reason}; the folder is incomplete, and its {MARKER} lists the hidden copies of all new parts");
        }
        let _ = bucket.delete(copies.into_iter().map(|copy| copy.1)).and_then(|()| bucket.delete([marker]));
        Err(reason)
    }
}

impl Steps for Area {
    fn create_file(&self, name: String) -> Result<(OutputFile, Closer)> {
        let bucket = self.bucket()?;
        let (upload, started) = Upload::start(&bucket, &self.upload_key(&name))?;
        if self.kind.is_shared {
            bucket.put(&self.key_of(&format!("{name}{NOTE}")), started.pending.id.clone())?;
        }
        self.check_open()?;
        let area = self.clone();
        let close = move |deposit: &Unfinished| {
            let (pending, parts, unfinished) = started.send_rest()?;
            if area.kind.parts.is_none() {
                area.check_open()?;
                return Ok((Staged { name, upload: Some((pending.id, parts)) }, Some(unfinished)));
            }
            let _not_discarded_meanwhile = deposit.hold()?;
            pending.complete(parts)?;
            unfinished.keep()?;
            area.check_open().map(|()| (Staged { name, upload: None }, None))
        };
        Ok((OutputFile::S3(upload), Box::new(close)))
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
        self.kind.parts.map_or(Ok(()), |_| self.earlier_parts().map(drop))
    }

    fn commit(&self, files: &[Staged], area: &mut Held) -> Result<()> {
        match (self.kind.parts, files) {
            (Some(format), _) => self.commit_parts(files, format, area),
            (None, [Staged { upload: Some((id, parts)), .. }]) => {
                Pending::new(&self.bucket()?, &self.target.key, id.clone())?.complete(parts.clone())
            }
            (None, _) => bail!(Io, "{PART_IS_GONE}"),
        }
    }
}
