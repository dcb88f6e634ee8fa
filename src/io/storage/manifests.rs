//! Folders in which some file says what counts as data, so that reading all that they hold would give wrong rows.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::listing::Met;
use crate::{Error, Result};

/// The name of a file that lies in a folder while parts that cannot appear at once are being put in place.
pub(super) const MARKER: &str = "_tensorcol_incomplete";

pub(super) fn incomplete(folder: &Path) -> Error {
    error!(Io, "{} holds {MARKER}: its parts are being put in place, or that was cut short", folder.display())
}

/// Refuses an entry by which a table format keeps track of its live files.
pub(super) fn refuse_managed(name: &OsStr) -> Result<()> {
    let name = name.to_string_lossy();
    let owner = match &*name {
        "_delta_log" => "Delta Lake",
        ".hoodie" => "Hudi",
        "_spark_metadata" => "Spark's streaming",
        "_versions" => "Lance",
        _ if name.ends_with(".metadata.json")
            && name.starts_with(|first: char| first == 'v' || first.is_ascii_digit()) =>
        {
            "Iceberg"
        }
        _ if name.starts_with("manifest-list-") => "Paimon",
        _ if name.starts_with("delete_delta_") => "Hive's transactions",
        _ => return Ok(()),
    };
    bail!(
        Format,
        "the folder is a table of {owner}, whose {name} tells which files are current; read it with a tool that knows \
         the format, or name the files with a glob such as *.parquet, which includes deleted rows"
    )
}

/// The `state.json` that Hugging Face datasets' `save_to_disk` writes.
#[derive(Deserialize)]
struct SavedDataset {
    #[serde(rename = "_data_files")]
    data_files: Vec<DataFile>,
}

#[derive(Deserialize)]
struct DataFile {
    filename: PathBuf,
}

/// Leaves out the Arrow files that a saved dataset does not list, such as the caches of its `map`.
pub(super) fn keep_listed(files: &mut Vec<Met>) -> Result<()> {
    let (mut managed, mut listed) = (HashSet::new(), HashSet::new());
    for state in files.iter().filter(|met| met.file.path().ends_with("state.json")) {
        let Ok(saved) = serde_json::from_reader::<_, SavedDataset>(BufReader::new(state.file.open()?)) else {
            continue;
        };
        let folder = state.file.path().with_file_name("");
        listed.extend(saved.data_files.iter().map(|data| folder.join(&data.filename)));
        managed.insert(folder);
    }
    let is_arrow = |path: &Path| path.extension().is_some_and(|extension| extension == "arrow");
    files.retain(|Met { file, is_match }| {
        let path = file.path();
        listed.remove(path) || *is_match || !is_arrow(path) || !managed.contains(&path.with_file_name(""))
    });
    match listed.iter().min() {
        Some(lost) => bail!(Io, "state.json lists {}, which is missing", lost.display()),
        None => Ok(()),
    }
}
