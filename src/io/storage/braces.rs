//! The paths that `shard-{000..127}.tar` or `{train,test}.parquet` stands for, as in a shell and in WebDataset.

use std::path::{Path, PathBuf};

use super::location::shown;
use crate::limits::MAX_BRACED_PATHS;
use crate::{Error, Result};

/// None if there are no such braces, apart from those in the names that exist on the disk.
pub(crate) fn paths_of(given: &Path) -> Result<Option<Vec<PathBuf>>> {
    let (Some(whole), Some(without_query)) = (given.to_str(), shown(given).to_str()) else { return Ok(None) };
    let existing = shown(given).ancestors().find(|ancestor| ancestor.exists());
    let (start, rest) = without_query.split_at(existing.map_or(0, |existing| existing.as_os_str().len()));
    let (mut paths, mut has_choices) = (vec![start.to_string()], false);
    for piece in rest.split_inclusive('}') {
        let braced = piece.strip_suffix('}').and_then(|open| open.rsplit_once('{'));
        let found = match braced.filter(|(_, inside)| inside.contains(',') || inside.contains("..")) {
            Some((before, inside)) => {
                Some((before, choices(inside).filter(|_| !before.contains('{')).ok_or_else(unknown_form)?))
            }
            None => None,
        };
        has_choices |= found.is_some();
        let (before, choices) = found.unwrap_or((piece, vec![String::new()]));
        let count = paths.len().saturating_mul(choices.len());
        ensure!(count <= MAX_BRACED_PATHS, Limit, "braces may stand for at most {MAX_BRACED_PATHS} paths");
        let longer = paths.iter().flat_map(|path| choices.iter().map(move |choice| format!("{path}{before}{choice}")));
        paths = longer.collect();
    }
    let query = &whole[without_query.len()..];
    Ok(has_choices.then(|| paths.into_iter().map(|path| (path + query).into()).collect()))
}

/// The folders of `file` from the first in which `chosen`, one of the paths of `given`, has a choice.
pub(crate) fn chosen_folders(given: &Path, chosen: &Path, file: &Path) -> PathBuf {
    let shared = given.components().zip(chosen.components()).take_while(|(a, b)| a == b).count();
    file.parent().into_iter().flat_map(Path::components).skip(shared).collect()
}

fn unknown_form() -> Error {
    error!(
        Io,
        "there is no such file; braces hold a list, as in {{a,b}}, or rising numbers, as in {{0..9}}, and do not nest"
    )
}

fn choices(inside: &str) -> Option<Vec<String>> {
    if inside.contains(',') {
        return Some(inside.split(',').map(String::from).collect());
    }
    let ends: [&str; 2] = inside.split_once("..")?.into();
    let (first, last) = (ends[0].parse::<u64>().ok()?, ends[1].parse().ok()?);
    let is_padded = ends.iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { ends[0].len().max(ends[1].len()) } else { 0 };
    let numbers = (first..=last).take(MAX_BRACED_PATHS + 1).map(|number| format!("{number:0width$}"));
    (first <= last && width <= usize::from(u8::MAX)).then(|| numbers.collect())
}
