//! The files that a path, a folder or a glob stands for.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Format;
use super::format::is_plain_json;
use super::location::require_local;
use super::stored::StoredFile;
use crate::{Error, Result};

pub(super) const GLOB_SIGNS: [char; 3] = ['*', '?', '['];

/// A file to read.
pub(super) struct Listed {
    pub file: StoredFile,
    /// The folders that were searched to reach it, which may hold values of columns.
    pub folders: PathBuf,
}

/// Tools keep markers, checksums and unfinished work under such names. `_key=value` is a partition.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"_") && !name.contains(&b'=')
}

/// Whether a search of a folder takes this file when no format is given.
pub(super) fn is_readable(path: &Path) -> bool {
    Format::from_path(path).is_some_and(|format| format != Format::Csv) && !is_plain_json(path)
}

pub(super) enum Found {
    File(StoredFile),
    /// A folder that is taken literally, and the files that a search from there met.
    Inside(PathBuf, Vec<StoredFile>),
}

pub(super) fn search(given: &Path) -> Result<Found> {
    #[cfg(feature = "s3")]
    if super::location::is_s3(given) {
        return super::s3::search(given);
    }
    require_local(given)?;
    let mut found = Vec::new();
    let root = match fs::metadata(given) {
        Ok(entry) if entry.is_dir() => walk(given, &mut Vec::new(), &mut found).map(|()| given)?,
        Ok(entry) if entry.is_file() => return StoredFile::local(given).map(Found::File),
        Ok(_) => bail!(Io, "expected a file or a folder, but this is a pipe or a device"),
        Err(_) if given.to_string_lossy().contains(GLOB_SIGNS) => expand(given, &mut found)?,
        Err(reason) => return Err(reason.into()),
    };
    Ok(Found::Inside(root.into(), found.iter().map(|path| StoredFile::local(path)).collect::<Result<_>>()?))
}

/// The files of `given` in name order; at least one.
pub(super) fn list(given: &Path, format: Option<Format>) -> Result<Vec<Listed>> {
    let (root, mut found) = match search(given)? {
        Found::File(file) => return Ok(vec![Listed { file, folders: PathBuf::new() }]),
        Found::Inside(root, found) => (root, found),
    };
    let is_json = |file: &StoredFile| is_plain_json(file.path());
    let wanted = |file: &StoredFile| match format {
        Some(_) => Format::from_path(file.path()) == format && !is_json(file),
        None => is_readable(file.path()),
    };
    if found.iter().any(wanted) {
        found.retain(wanted);
    } else if format.is_none_or(|format| format == Format::JsonLines) && found.iter().any(is_json) {
        found.retain(is_json);
    }
    ensure!(!found.is_empty(), Io, "found no files to read");
    found.sort_by(|a, b| a.path().cmp(b.path()));
    found.dedup_by(|a, b| a.path() == b.path());
    let folders =
        |path: &Path| path.strip_prefix(&root).ok().and_then(Path::parent).map(Into::into).unwrap_or_default();
    Ok(found.into_iter().map(|file| Listed { folders: folders(file.path()), file }).collect())
}

pub(super) fn bad_glob(reason: glob::PatternError) -> Error {
    error!(Value, "there is no such file, and as a glob it is wrong: {}", reason.msg)
}

/// `above` holds the real places of the folders on the way here, since links can form a circle.
fn walk(path: &Path, above: &mut Vec<PathBuf>, found: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        found.push(path.into());
        return Ok(());
    }
    let real = path.canonicalize()?;
    ensure!(!above.contains(&real), Io, "{} links to a folder that contains it", path.display());
    above.push(real);
    for entry in fs::read_dir(path).map_err(|reason| Error::from(reason).in_place(path.display()))? {
        let entry = entry?;
        if !is_hidden(&entry.file_name()) {
            walk(&entry.path(), above, found)?;
        }
    }
    above.pop();
    Ok(())
}

/// Searches a glob, and returns its longest leading part that exists, which is taken literally.
fn expand<'a>(given: &'a Path, found: &mut Vec<PathBuf>) -> Result<&'a Path> {
    let root = given.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new(""));
    let rest = given.strip_prefix(root).unwrap_or(given);
    let pattern = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(rest);
    let matches = glob::glob(&pattern.to_string_lossy()).map_err(bad_glob)?;
    let asks_for_hidden = rest.iter().any(is_hidden);
    for path in matches {
        let path = path.map_err(|reason| error!(Io, "{reason}"))?;
        // Matches come without a leading `./`.
        let inside = path.strip_prefix(root).or_else(|_| path.strip_prefix(root.strip_prefix(".").unwrap_or(root)));
        let inside = inside.unwrap_or(&path);
        if asks_for_hidden || !inside.iter().any(is_hidden) {
            walk(&root.join(inside), &mut Vec::new(), found)?;
        }
    }
    Ok(root)
}
