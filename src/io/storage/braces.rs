//! The paths that `shard-{000..127}.tar` or `{train,test}.parquet` stands for, as in a shell and in WebDataset.

use std::path::{Path, PathBuf};

use super::location::shown;
use crate::Result;
use crate::limits::MAX_BRACED_PATHS;

/// None if there are no such braces, apart from those in the names that exist on the disk.
pub(crate) fn paths_of(given: &Path) -> Result<Option<Vec<PathBuf>>> {
    let (Some(whole), Some(without_query)) = (given.to_str(), shown(given).to_str()) else { return Ok(None) };
    let existing = shown(given).ancestors().find(|ancestor| ancestor.exists());
    let (start, rest) = without_query.split_at(existing.map_or(0, |existing| existing.as_os_str().len()));
    let (mut paths, mut has_choices) = (vec![start.to_string()], false);
    for piece in rest.split_inclusive('}') {
        let braced = piece.strip_suffix('}').and_then(|open| open.rsplit_once('{'));
        let found = braced.and_then(|(before, inside)| Some((before, choices(inside)?)));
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
