//! The files that a path, a folder or a glob stands for.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use std::path::is_separator;

use super::input_file::InputFile;
use super::location::{Stores, require_local, require_writable};
use super::manifests::{MARKER, incomplete, keep_listed, refuse_managed};
use crate::io::Format;
use crate::io::codec::without_codec;
use crate::{Error, Result};

pub(super) const GLOB_SIGNS: [char; 3] = ['*', '?', '['];

/// Tables that we cannot read. Skipping them would leave rows out.
const FOREIGN_EXTENSIONS: [&str; 4] = ["avro", "lance", "orc", "tfrecord"];

/// What Hugging Face datasets keeps beside its data.
const DESCRIPTIONS: [&str; 4] = ["dataset_dict.json", "dataset_info.json", "dataset_infos.json", "state.json"];

/// A file to read.
pub(crate) struct Listed {
    pub file: InputFile,
    /// The folders that were searched to reach it, which may hold values of columns.
    pub folders: PathBuf,
    /// What a column shows, where that is not its path.
    pub as_typed: Option<PathBuf>,
}

impl Listed {
    pub(crate) fn name(&self) -> Result<&str> {
        let path = self.as_typed.as_deref().unwrap_or(self.file.path());
        path.to_str().ok_or_else(|| error!(Value, "the name is not UTF-8").in_place(path.display()))
    }
}

/// What a search passes over.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Skipping {
    /// All that tools keep beside a table.
    BesideTables,
    /// A camera may well call a photograph `_DSC0001.JPG`.
    DotFiles,
}

impl Skipping {
    pub(super) fn hides(self, name: &OsStr) -> bool {
        is_hidden(name) && (self == Self::BesideTables || name.as_encoded_bytes().starts_with(b"."))
    }

    pub(super) fn check(self, name: &OsStr) -> Result<()> {
        if self == Self::BesideTables { refuse_managed(name) } else { Ok(()) }
    }
}

/// Tools keep markers, checksums and unfinished work under such names. `_key=value` is a partition.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"_") && !name.contains(&b'=')
}

/// What a file's name says that it is to its folder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Binary,
    /// Text that holds nothing but rows.
    Lines,
    /// CSV and TSV, which beside binary data are a sidecar.
    Sheet,
    /// So is `.json`.
    Json,
    /// And a tar.
    Archive,
}

impl Role {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let plain = without_codec(path);
        let extension = plain.extension()?.to_ascii_lowercase();
        Some(match Format::from_path(&plain) {
            _ if DESCRIPTIONS.iter().any(|name| plain.ends_with(name)) => return None,
            _ if extension == "json" => Self::Json,
            Some(Format::Csv | Format::Tsv) => Self::Sheet,
            Some(Format::Tar) => Self::Archive,
            Some(format) if format.is_text() => Self::Lines,
            Some(_) => Self::Binary,
            None => FOREIGN_EXTENSIONS.iter().any(|foreign| extension == *foreign).then_some(Self::Binary)?,
        })
    }

    pub(super) fn may_be_sidecar(self) -> bool {
        matches!(self, Self::Sheet | Self::Json | Self::Archive)
    }
}

/// A file that a search came upon.
pub(crate) struct Met {
    pub file: InputFile,
    /// Whether a glob asked for the file by its name, as opposed to all that its folder holds.
    pub is_match: bool,
}

pub(crate) enum Found {
    File(InputFile),
    /// A folder that is taken literally, and the files that a search from there met.
    Inside(PathBuf, Vec<Met>),
}

#[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
pub(crate) fn search(given: &Path, stores: &Stores, skipping: Skipping) -> Result<Found> {
    #[cfg(feature = "_remote")]
    if let Some(address) = super::remote::Address::of(given, stores)? {
        return super::remote_listing::search(given, address, skipping);
    }
    require_local(given)?;
    let mut found = Vec::new();
    let root = match fs::metadata(given) {
        Ok(entry) if entry.is_dir() => walk(given, skipping, &mut Vec::new(), &mut found).map(|()| given)?,
        Ok(entry) if entry.is_file() => return InputFile::local(given).map(Found::File),
        Ok(_) => bail!(Io, "expected a file or a folder, but this is a pipe or a device"),
        Err(_) if given.to_string_lossy().contains(GLOB_SIGNS) => expand(given, skipping, &mut found)?,
        Err(reason) => return Err(reason.into()),
    };
    Ok(Found::Inside(root.into(), found))
}

/// The files of `given` in name order: those of a table, or any that are not hidden.
pub(crate) fn list(given: &Path, format: Option<Format>, stores: &Stores, skipping: Skipping) -> Result<Vec<Listed>> {
    let (root, mut found) = match search(given, stores, skipping)? {
        Found::File(file) => return Ok(vec![Listed { file, folders: PathBuf::new(), as_typed: None }]),
        Found::Inside(root, found) => (root, found),
    };
    if given.file_name().is_some_and(|name| name.as_encoded_bytes().iter().all(|&sign| sign == b'*')) {
        found.iter_mut().for_each(|met| met.is_match = false);
    }
    found.sort_by(|a, b| a.file.path().cmp(b.file.path()).then(b.is_match.cmp(&a.is_match)));
    found.dedup_by(|a, b| a.file.path() == b.file.path());
    if skipping == Skipping::BesideTables {
        keep_listed(&mut found)?;
        keep_data(&mut found, format)?;
    } else if let Some(odd) = found.iter().find(|met| !met.file.is_regular()) {
        bail!(Io, "{} is a pipe, a device or a link to nothing", odd.file.path().display());
    }
    let folders =
        |path: &Path| path.strip_prefix(&root).ok().and_then(Path::parent).map(Into::into).unwrap_or_default();
    Ok(found
        .into_iter()
        .map(|Met { file, .. }| Listed { folders: folders(file.path()), file, as_typed: None })
        .collect())
}

/// Whether `given` is spelt as a folder, and nothing is there yet.
#[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
pub(crate) fn is_new_folder(given: &Path, stores: &Stores) -> bool {
    let has_slash = given.to_string_lossy().ends_with(std::path::is_separator);
    #[cfg(feature = "_remote")]
    if let Ok(Some(address)) = super::remote::Address::of(given, stores) {
        return has_slash && address.is_folder().is_ok_and(|exists| !exists);
    }
    has_slash && require_local(given).is_ok() && given.try_exists().is_ok_and(|exists| !exists)
}

/// Leaves out what lies in a folder and is no part of its table.
fn keep_data(found: &mut Vec<Met>, format: Option<Format>) -> Result<()> {
    let role = |met: &Met| {
        let has_format = format.is_none() || Format::from_path(without_codec(met.file.path())) == format;
        Role::of(met.file.path()).filter(|_| has_format)
    };
    let Some(first) = found.iter().find_map(role) else {
        // Some tools give their files no extension, so all of them count.
        return Ok(());
    };
    let has_binary = found.iter().any(|met| role(met) == Some(Role::Binary));
    let example = |wanted: &dyn Fn(Role) -> bool| {
        found.iter().find(|met| !met.is_match && role(met).is_some_and(wanted)).map(|met| met.file.path().display())
    };
    if let (false, Some(one), Some(other)) = (has_binary, example(&|r| r == first), example(&|r| r != first)) {
        bail!(
            Value,
            "the folder holds both {one} and {other}, and one may only describe the data; name the files with a glob such as *.jsonl"
        );
    }
    found.retain(|met| met.is_match || role(met).is_some_and(|role| !(has_binary && role.may_be_sidecar())));
    Ok(())
}

pub(super) fn bad_glob(reason: glob::PatternError) -> Error {
    error!(Value, "there is no such file, and as a glob it is wrong: {}", reason.msg)
}

/// `above` holds the real places of the folders on the way here, since links can form a circle.
fn walk(path: &Path, skipping: Skipping, above: &mut Vec<PathBuf>, found: &mut Vec<Met>) -> Result<()> {
    if !path.is_dir() {
        found.push(Met { file: InputFile::local(path)?, is_match: above.is_empty() });
        return Ok(());
    }
    let real = path.canonicalize()?;
    ensure!(!above.contains(&real), Io, "{} links to a folder that contains it", path.display());
    above.push(real);
    for entry in fs::read_dir(path).map_err(|reason| Error::from(reason).in_place(path.display()))? {
        let name = entry?.file_name();
        if name == MARKER {
            return Err(incomplete(path));
        }
        skipping.check(&name)?;
        if !skipping.hides(&name) {
            walk(&path.join(name), skipping, above, found)?;
        }
    }
    above.pop();
    Ok(())
}

/// Searches a glob, and returns its longest leading part that exists, which is taken literally.
fn expand<'a>(given: &'a Path, skipping: Skipping, found: &mut Vec<Met>) -> Result<&'a Path> {
    let root = given.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new(""));
    if root.join(MARKER).exists() {
        return Err(incomplete(root));
    }
    let rest = given.strip_prefix(root).unwrap_or(given);
    let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(rest);
    let matches = glob::glob(&pattern.to_string_lossy()).map_err(bad_glob)?;
    refuse_unmatchable_names(&pattern, skipping)?;
    let is_hidden = |name| skipping.hides(name);
    let asks_for_hidden = rest.iter().any(is_hidden);
    for path in matches {
        let path = path.map_err(|reason| error!(Io, "{reason}"))?;
        // Matches come without a leading `./`.
        let inside = path.strip_prefix(root).or_else(|_| path.strip_prefix(root.strip_prefix(".").unwrap_or(root)));
        let inside = inside.unwrap_or(&path);
        if asks_for_hidden || !inside.iter().any(|name| skipping.hides(name)) {
            walk(&root.join(inside), skipping, &mut Vec::new(), found)?;
        }
    }
    Ok(root)
}

/// The `glob` crate passes over a name that is not UTF-8.
fn refuse_unmatchable_names(pattern: &Path, skipping: Skipping) -> Result<()> {
    for step in pattern.ancestors() {
        let Some(own) = step.file_name().and_then(OsStr::to_str).filter(|own| own.contains(GLOB_SIGNS)) else {
            continue;
        };
        let (own, above) =
            (glob::Pattern::new(own).map_err(bad_glob)?, step.parent().unwrap_or(step).to_string_lossy());
        let folders = if above.is_empty() { ["."; 2] } else { [&*above, above.trim_end_matches("**")] };
        let folders = BTreeSet::from_iter(folders.into_iter().flat_map(glob::glob).flatten().flatten());
        for entry in folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
            let name = entry.file_name();
            let is_missed = name.to_str().is_none() && !skipping.hides(&name) && own.matches(&name.to_string_lossy());
            ensure!(!is_missed, Value, "{}: the name is not UTF-8", entry.path().display());
        }
    }
    Ok(())
}

/// Whether the output `path` ends in a slash, or is a folder already. In a store a folder is a prefix of some key.
#[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
pub(crate) fn names_folder(path: &Path, stores: &Stores) -> Result<bool> {
    let has_slash = path.to_string_lossy().ends_with(is_separator);
    require_writable(path, stores)?;
    #[cfg(feature = "_remote")]
    if let Some(address) = super::remote::Address::of(path, stores)? {
        return Ok(has_slash || address.is_folder()?);
    }
    require_local(path).map(|()| has_slash || path.is_dir())
}
