//! What a producer leaves out of its metadata, found once for all files so that they agree on one type.

use std::collections::HashMap;

use arrow::array::{Array, ArrayRef};
use parquet::file::statistics::Statistics;

use super::shaping::member;
use crate::Result;
use crate::array::interop::decode::split_list;
use crate::io::table_file::TableFile;
use crate::types::shape::check_rank;
use crate::types::tag::list_child;

/// A column's name, and those of the struct members on the way to a field. Lists add no step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place(Vec<String>);

impl Place {
    pub(super) fn column(name: &str) -> Self {
        Self(vec![name.into()])
    }

    pub(super) fn member(&self, name: &str) -> Self {
        Self(self.0.iter().cloned().chain([name.into()]).collect())
    }
}

/// The files of a table as they are stored, and what has been found in them.
pub(crate) struct Survey {
    files: Vec<TableFile>,
    ranks: HashMap<Place, usize>,
    constants: HashMap<Place, Option<i64>>,
}

impl Survey {
    pub(crate) fn new(files: Vec<TableFile>) -> Self {
        Self { files, ranks: HashMap::new(), constants: HashMap::new() }
    }

    /// The length of the member `shape` in the first tensor that is not null, or 1 if there is none.
    pub(super) fn rank(&mut self, place: &Place) -> Result<usize> {
        if let Some(&rank) = self.ranks.get(place) {
            return Ok(rank);
        }
        let shapes = place.member("shape");
        let first = self.files.iter().find_map(|file| file.attempt(|| first_length(file, &shapes)).transpose());
        let rank = first.transpose()?.unwrap_or(1);
        check_rank(rank)?;
        self.ranks.insert(place.clone(), rank);
        Ok(rank)
    }

    /// The one value of an integer field, if Parquet's statistics show that it has no other.
    pub(super) fn constant(&mut self, place: &Place) -> Option<i64> {
        *self.constants.entry(place.clone()).or_insert_with(|| {
            let mut bounds = Vec::new();
            for file in &self.files {
                for group in file.source.footer()?.metadata.row_groups() {
                    let chunk = group.columns().iter().find(|chunk| chunk.column_path().parts() == place.0)?;
                    let Statistics::Int32(statistics) = chunk.statistics()? else { return None };
                    if statistics.null_count_opt() != Some(chunk.num_values() as u64) {
                        bounds.extend([*statistics.min_opt()?, *statistics.max_opt()?]);
                    }
                }
            }
            bounds.dedup();
            if let [only] = bounds[..] { Some(only.into()) } else { None }
        })
    }
}

fn first_length(file: &TableFile, place: &Place) -> Result<Option<usize>> {
    let Ok(column) = file.source.schema().index_of(&place.0[0]) else { return Ok(None) };
    for batch in file.source.read(&[column], None)? {
        let lists =
            place.0[1..].iter().try_fold(batch?.column(0).clone(), |array, name| member(&items(array)?, name))?;
        if let Some(row) = (0..lists.len()).find(|&row| lists.is_valid(row)) {
            return Ok(Some(split_list(&lists, None)?.0.range(row).len()));
        }
    }
    Ok(None)
}

/// What lies inside any lists.
fn items(mut array: ArrayRef) -> Result<ArrayRef> {
    while list_child(array.data_type()).is_some() {
        array = split_list(&array, array.nulls())?.1;
    }
    Ok(array)
}
