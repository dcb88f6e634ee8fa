//! The objects that a key, a folder or a glob stands for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::input_file::InputFile;
use super::listing::{Found, GLOB_SIGNS, Met, Skipping, bad_glob};
use super::location::shown;
use super::manifests::{MARKER, incomplete};
use super::remote::{Address, Object};
use crate::Result;

/// As on a disk, a name that exists is taken literally.
pub(crate) fn search(given: &Path, address: Address, skipping: Skipping) -> Result<Found> {
    if address.is_url() {
        let is_pattern = shown(given).to_string_lossy().contains('*');
        let advice = if is_pattern {
            "; a web server cannot be listed, so name each file, as in {000..127}.tar or read_tensors([a, b])"
        } else {
            ""
        };
        let object = address.find()?.ok_or_else(|| error!(Io, "the server answered 404 Not Found{advice}"))?;
        return Ok(Found::File(InputFile::remote(shown(given), object)));
    }
    let is_hidden = |name: &OsStr| skipping.hides(name);
    let object = if given.to_string_lossy().ends_with('/') { None } else { address.find()? };
    // Some stores answer for a folder as for an empty object.
    if let Some(object) = object
        && (object.len > 0 || !address.is_folder()?)
    {
        // The files of a split are read one by one, and must not come from two runs.
        let (folder, is_part) = (address.parent(), !address.name().starts_with(['.', '_']));
        if is_part && folder.child(MARKER).find()?.is_some() {
            return Err(incomplete(&folder.path()));
        }
        return Ok(Found::File(InputFile::remote(&object.address.path(), object)));
    }
    let mut root = address.clone();
    while root.key.contains(GLOB_SIGNS) && !root.is_folder()? {
        root = root.parent();
    }
    let prefix = root.prefix();
    let glob = address.key.get(prefix.len()..).unwrap_or_default();
    let literal = glob.split(GLOB_SIGNS).next().unwrap_or_default();
    let mut objects = root.list(literal)?;
    ensure!(!objects.is_empty() || glob.contains(GLOB_SIGNS), Io, "there is no such object or folder");
    if !literal.is_empty() {
        objects.extend(root.child(MARKER).find()?);
    }

    let folders: HashSet<_> = objects.iter().map(|object| object.address.parent().key).collect();
    let is_marker = |object: &&Object| object.address.name() == MARKER;
    let marked: Vec<_> = objects.iter().filter(is_marker).map(|marker| marker.address.parent()).collect();
    let pattern = Pattern::new(glob).map_err(bad_glob)?;
    let mut files = Vec::new();
    for object in objects {
        let key = &object.address.key;
        let Some(searched) = key.strip_prefix(&prefix).and_then(|inside| beneath_match(inside, &pattern, skipping))
        else {
            continue;
        };
        let names = || searched.split('/').filter(|name| !name.is_empty()).map(OsStr::new);
        let reached = names().take_while(|name| !is_hidden(name)).count();
        names().take(reached + 1).try_for_each(|name| skipping.check(name))?;
        // Tools make an empty object to show a folder.
        let is_folder = object.len == 0 && (folders.contains(key) || Path::new(key).extension().is_none());
        if !is_folder && !names().any(is_hidden) {
            if let Some(folder) = marked.iter().find(|folder| key.starts_with(&folder.prefix())) {
                return Err(incomplete(&folder.path()));
            }
            files.push(Met { is_match: searched.is_empty(), file: InputFile::remote(&object.address.path(), object) });
        }
    }
    Ok(Found::Inside(root.path(), files))
}

/// What follows the start of `key` that the pattern matches: nothing if it matches the key, and all if it is empty.
fn beneath_match<'a>(key: &'a str, pattern: &Pattern, skipping: Skipping) -> Option<&'a str> {
    if pattern.as_str().is_empty() {
        return Some(key);
    }
    let has_hidden = |names: &str| names.split('/').any(|name| skipping.hides(OsStr::new(name)));
    let asks_for_hidden = has_hidden(pattern.as_str());
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let is_match = |start: &str| pattern.matches_with(start, options) && (asks_for_hidden || !has_hidden(start));
    let mut ends = [key.len()].into_iter().chain(key.rmatch_indices('/').map(|slash| slash.0));
    ends.find(|&end| is_match(&key[..end])).map(|end| &key[end..])
}
