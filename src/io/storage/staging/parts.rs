//! Which names the parts of a folder get, and which earlier files they replace.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Staged;
use crate::io::Format;
use crate::io::storage::listing::{Role, is_hidden};
use crate::io::storage::manifests::{MARKER, refuse_managed};
use crate::{Error, Result};

const DIGITS: usize = 5;

/// What becomes of the parts that a folder has already.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Mode {
    Replace,
    Append,
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "replace" => Ok(Self::Replace),
            "append" => Ok(Self::Append),
            _ => bail!(Value, "expected one of replace, append, but got {text:?}"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parts {
    /// Such as `csv.gz`.
    pub extension: String,
    pub mode: Option<Mode>,
    pub is_partitioned: bool,
}

/// What a commit does to a folder. Paths are relative to it, and are in name order within each subfolder.
pub(crate) struct Change {
    /// The place of each staged file.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The earlier data, whether it goes or stays.
    pub earlier: Vec<String>,
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn part_name(number: usize, count: usize, extension: &str) -> String {
    format!("part-{number:0digits$}.{extension}", digits = count.to_string().len().max(DIGITS))
}

/// The digits of a name such as `part-00007.csv.gz`, and what follows them.
fn numbered(name: &str) -> Option<(&str, &str)> {
    let rest = name.strip_prefix("part-")?;
    Some(rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count())).filter(|found| found.0.len() >= DIGITS)
}

/// Whether a file is named as our parts are.
pub(crate) fn is_part(path: &std::path::Path) -> bool {
    path.file_name().and_then(|name| numbered(name.to_str()?)).is_some_and(|(_, rest)| rest.starts_with('.'))
}

/// The keys of folders such as `year=2024/day=7`, if all have one.
fn keys_of(folder: &str) -> Option<Vec<&str>> {
    folder.split_terminator('/').map(|name| Some(name.split_once('=')?.0)).collect()
}

impl Parts {
    /// `present` has all that lies beneath the folder, where a subfolder that was not searched ends in a slash.
    pub(crate) fn plan(&self, mut present: Vec<String>, files: &[Staged]) -> Result<Change> {
        let is_unfinished = present.iter().any(|path| path == MARKER);
        present.iter().try_for_each(|path| refuse_managed(OsStr::new(path.split('/').next().unwrap_or_default())))?;
        present.retain(|path| !path.split('/').any(|name| is_hidden(OsStr::new(name))) && self.is_data(path));
        present.sort();
        let mut folders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        present.iter().map(|path| split(path)).for_each(|(folder, name)| folders.entry(folder).or_default().push(name));
        let has_files = present.iter().any(|path| !path.ends_with('/'));
        match self.mode {
            Some(Mode::Append) => {
                ensure!(!is_unfinished, Io, "the folder holds {MARKER}, so an earlier write to it was cut short");
                self.check_fit(&present, files)?;
            }
            None if self.is_partitioned && has_files => {
                bail!(
                    Io,
                    "the folder holds data already; give the option mode, as replace or append, or name a new folder"
                )
            }
            _ => folders.iter().try_for_each(|(folder, names)| self.check_ours(folder, names, is_unfinished))?,
        }
        let added = self.name_parts(files, &folders)?;
        present.retain(|path| !path.ends_with('/'));
        let removed = if self.mode == Some(Mode::Append) { Vec::new() } else { present.clone() };
        Ok(Change { added, removed, earlier: present })
    }

    /// Whether a reader would take it together with the new parts, or it passes for a part itself.
    fn is_data(&self, path: &str) -> bool {
        let (folder, name) = split(path);
        let beside_binary = Role::of(Path::new(&part_name(0, 1, &self.extension))) == Some(Role::Binary);
        let is_read = |role: Role| !(beside_binary && role.may_be_sidecar()) || numbered(name).is_some();
        let is_in_other_folder = name.is_empty() || keys_of(folder).is_none();
        Role::of(Path::new(name)).is_some_and(is_read) || is_in_other_folder && self.mode != Some(Mode::Append)
    }

    /// Earlier parts are ours only if they have exactly the names that we would have given them.
    fn check_ours(&self, folder: &str, names: &[&str], is_unfinished: bool) -> Result<()> {
        let may_go = folder.is_empty() || self.mode == Some(Mode::Replace) && keys_of(folder).is_some();
        let extension = |name: &str| {
            let extension = numbered(name)?.1.strip_prefix('.')?;
            let usual = Format::from_path(name)?.to_string();
            (extension.split('.').next() == Some(&usual)).then(|| extension.to_owned())
        };
        let parts: Vec<_> = names.iter().copied().filter(|name| extension(name).is_some()).collect();
        let shared = parts.first().and_then(|name| extension(name)).unwrap_or_default();
        let is_out_of_line = |nth: &usize| !is_unfinished && parts[*nth] != part_name(*nth, parts.len(), &shared);
        let foreign = names.iter().copied().find(|name| !may_go || extension(name).is_none());
        match foreign.or_else(|| (0..parts.len()).find(is_out_of_line).map(|nth| parts[nth])) {
            Some(name) => bail!(
                Io,
                "the folder holds {:?}, which is no earlier part of such an output and would be read with the new ones; \
                 name a new folder",
                Path::new(folder).join(name)
            ),
            None => Ok(()),
        }
    }

    /// Refuses to add parts that could not be read together with the earlier ones.
    fn check_fit(&self, present: &[String], files: &[Staged]) -> Result<()> {
        let Some(new) = files.first() else { return Ok(()) };
        let (keys, format) = (keys_of(&new.folder), Format::from_path(part_name(0, 1, &self.extension)));
        for path in present {
            let fits =
                Format::from_path(path) == format && keys_of(split(path).0).is_none_or(|found| Some(found) == keys);
            ensure!(
                fits,
                Value,
                "the folder holds {path:?}, which has another format or other partitions than the new parts"
            );
        }
        Ok(())
    }

    fn name_parts(&self, files: &[Staged], earlier: &BTreeMap<&str, Vec<&str>>) -> Result<Vec<String>> {
        // The next number in each folder, and the one after its last.
        let mut numbers: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for file in files {
            let first = || {
                let names =
                    earlier.get(&*file.folder).filter(|_| self.mode == Some(Mode::Append)).into_iter().flatten();
                let digits = names.filter_map(|name| numbered(name)).filter(|found| found.0.len() == DIGITS);
                digits.filter_map(|found| found.0.parse::<usize>().ok()).max().map_or(0, |last| last + 1)
            };
            numbers.entry(&file.folder).or_insert_with(|| [first(); 2].into()).1 += 1;
        }
        let is_full = numbers.values().any(|&(first, end)| first > 0 && end.to_string().len() > DIGITS);
        ensure!(!is_full, Limit, "a folder to which parts are added can have 99,999 of them");
        let name = |file: &Staged| {
            let (next, end) = numbers.get_mut(&*file.folder)?;
            *next += 1;
            let name = part_name(*next - 1, *end, &self.extension);
            Some(if file.folder.is_empty() { name } else { format!("{}/{name}", file.folder) })
        };
        Ok(files.iter().filter_map(name).collect())
    }
}
