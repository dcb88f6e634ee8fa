//! The files that a path, a folder or a glob stands for.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Format;
use super::format::is_plain_json;
use crate::{Error, Result};

/// A file to read.
pub(super) struct Listed {
    pub path: PathBuf,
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

/// The files of `given` in name order; at least one.
pub(super) fn list(given: &Path, format: Option<Format>) -> Result<Vec<Listed>> {
    let mut found = Vec::new();
    let root = match fs::metadata(given) {
        Ok(entry) if entry.is_dir() => walk(given, &mut Vec::new(), &mut found).map(|()| given)?,
        Ok(entry) if entry.is_file() => return Ok(vec![Listed { path: given.into(), folders: PathBuf::new() }]),
        Ok(_) => bail!(Io, "expected a file or a folder, but this is a pipe or a device"),
        Err(_) if given.to_string_lossy().contains(['*', '?', '[']) => expand(given, &mut found)?,
        Err(reason) => return Err(reason.into()),
    };
    let wanted = |path: &Path| match format {
        Some(_) => Format::from_path(path) == format && !is_plain_json(path),
        None => is_readable(path),
    };
    if found.iter().any(|path| wanted(path)) {
        found.retain(|path| wanted(path));
    } else if format.is_none_or(|format| format == Format::JsonLines) && found.iter().any(|path| is_plain_json(path)) {
        found.retain(|path| is_plain_json(path));
    }
    ensure!(!found.is_empty(), Io, "found no files to read");
    found.sort();
    found.dedup();
    let folders = |path: &Path| path.strip_prefix(root).ok().and_then(Path::parent).map(Into::into).unwrap_or_default();
    Ok(found.into_iter().map(|path| Listed { folders: folders(&path), path }).collect())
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
    let matches = glob::glob(&pattern.to_string_lossy())
        .map_err(|reason| error!(Value, "there is no such file, and as a glob it is wrong: {}", reason.msg))?;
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
