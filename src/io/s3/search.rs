//! The objects that a key, a folder or a glob stands for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::{Address, MARKER, Object, incomplete};
use crate::Result;
use crate::io::listing::{Found, GLOB_SIGNS, bad_glob, is_hidden};
use crate::io::stored::StoredFile;

/// As on a disk, a name that exists is taken literally.
pub(in crate::io) fn search(given: &Path) -> Result<Found> {
    let address = Address::parse(given)?;
    let object = if given.to_string_lossy().ends_with('/') { None } else { address.find()? };
    // Some stores answer for a folder as for an empty object.
    if let Some(object) = object
        && (object.len > 0 || !address.is_folder()?)
    {
        return Ok(Found::File(StoredFile::in_s3(object)));
    }
    let mut root = address.clone();
    while root.key.contains(GLOB_SIGNS) && !root.is_folder()? {
        root = root.parent();
    }
    let prefix = root.prefix();
    let glob = address.key.get(prefix.len()..).unwrap_or_default();
    let literal = glob.split(GLOB_SIGNS).next().unwrap_or_default();
    let mut objects = address.bucket()?.list(format!("{prefix}{literal}")).collect::<Result<Vec<_>>>()?;
    ensure!(!objects.is_empty() || !glob.is_empty(), Io, "there is no such object or folder");
    if !literal.is_empty() {
        objects.extend(root.with_key(format!("{prefix}{MARKER}")).find()?);
    }

    let folders: HashSet<_> = objects.iter().map(|object| object.address.parent().key).collect();
    let is_marker = |object: &&Object| object.address.key.rsplit('/').next() == Some(MARKER);
    let marked: HashSet<_> = objects.iter().filter(is_marker).map(|marker| marker.address.parent().key).collect();
    let pattern = Pattern::new(glob).map_err(bad_glob)?;
    let mut files = Vec::new();
    for object in objects {
        let key = &object.address.key;
        // Tools make an empty object to show a folder.
        let is_folder = object.len == 0 && (folders.contains(key) || Path::new(key).extension().is_none());
        if !is_folder && key.strip_prefix(&prefix).is_some_and(|inside| is_taken(inside, &pattern)) {
            let folder = object.address.parent();
            if marked.contains(&folder.key) {
                return Err(incomplete(&folder));
            }
            files.push(StoredFile::in_s3(object));
        }
    }
    Ok(Found::Inside(root.path(), files))
}

/// Whether the pattern, unless it is empty, matches the key or one of its folders, and the key is not hidden.
fn is_taken(key: &str, pattern: &Pattern) -> bool {
    let has_hidden = |names: &str| names.split('/').any(|name| is_hidden(OsStr::new(name)));
    if pattern.as_str().is_empty() {
        return !has_hidden(key);
    }
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let mut ends = key.match_indices('/').map(|slash| slash.0).chain([key.len()]);
    ends.any(|end| {
        let searched = if has_hidden(pattern.as_str()) { &key[end..] } else { key };
        pattern.matches_with(&key[..end], options) && !has_hidden(searched)
    })
}
