//! The scan over files of any format.

mod key_filters;
mod parts;
mod pruning;
mod reader;
mod source;
mod statistics;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use datafusion::common::ColumnStatistics;
use datafusion::execution::TaskContext;
pub(crate) use parts::choose_parts;
pub(crate) use reader::LastBatch;
use serde::{Deserialize, Serialize};
pub(crate) use statistics::column_statistics;

use crate::io::{ReadOptions, Table};
use crate::sql::stores::stores_of;

/// How many of something there are, and how many of them the filters rule out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pruned {
    total: usize,
    pruned: usize,
}

/// What the filters of a scan spare it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Pruning {
    filters: Vec<String>,
    files: Pruned,
    row_groups: Pruned,
    rows: Pruned,
}

/// Some rows of one file, or all of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    pub file: usize,
    pub rows: Option<Range<usize>>,
    /// The table's row at which the part begins, if the files before it say how many they have.
    pub first_row: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scan {
    pub paths: Arc<Vec<PathBuf>>,
    pub options: ReadOptions,
    pub columns: Vec<usize>,
    pub parts: Arc<Vec<Part>>,
    /// Each reads an equal share of consecutive parts.
    pub partitions: usize,
    pub rows: Option<usize>,
    pub row_bytes: usize,
    pub pruning: Pruning,
    /// One for each column, or none once the plan has travelled.
    #[serde(skip)]
    pub statistics: Arc<Vec<ColumnStatistics>>,
    /// Opened again after the plan has travelled.
    #[serde(skip)]
    pub table: OnceLock<Arc<Table>>,
}

impl Scan {
    /// The same scan with a partition for each part, so that threads can work close behind one another.
    pub(crate) fn part_by_part(&self) -> Self {
        Self { partitions: self.parts.len().max(1), ..self.clone() }
    }

    /// Whether every file could be cut into parts, so that few partitions mean little data.
    pub(crate) fn is_split(&self) -> bool {
        self.parts.iter().all(|part| part.rows.is_some())
    }

    /// The parts of each of `partitions`.
    pub(crate) fn shares(&self, partitions: Range<usize>) -> Vec<Vec<Part>> {
        let can_balance = self.partitions < self.parts.len() && self.is_split();
        partitions.map(|partition| self.share(partition, can_balance)).collect()
    }

    fn share(&self, partition: usize, can_balance: bool) -> Vec<Part> {
        let by_count = |partition: usize| partition * self.parts.len() / self.partitions;
        // Parts end where row groups do, so equal numbers of them can be unequal work.
        let by_rows = |partition: usize| {
            let (first, rows) = (self.parts.first()?.first_row?, self.rows?);
            let middle = |part: &Part| Some(part.first_row? + part.rows.as_ref()?.len() / 2 - first);
            let last = self.parts.last()?;
            let is_unbroken = last.first_row? + last.rows.as_ref()?.len() == first + rows;
            let even = is_unbroken && can_balance;
            even.then(|| self.parts.partition_point(|part| middle(part) < Some(partition * rows / self.partitions)))
        };
        let bound = |partition: usize| {
            if partition == self.partitions {
                self.parts.len()
            } else {
                by_rows(partition).unwrap_or_else(|| by_count(partition))
            }
        };
        let mut joined: Vec<Part> = Vec::new();
        for part in &self.parts[bound(partition)..bound(partition + 1)] {
            match (joined.last_mut(), &part.rows) {
                (Some(Part { file, rows: Some(before), .. }), Some(rows))
                    if *file == part.file && before.end == rows.start =>
                {
                    before.end = rows.end
                }
                _ => joined.push(part.clone()),
            }
        }
        joined
    }

    pub(crate) fn table(&self, context: &TaskContext) -> crate::Result<Arc<Table>> {
        match self.table.get() {
            Some(table) => Ok(table.clone()),
            None => {
                Table::open(self.paths.iter(), &self.options.clone().with_stores(stores_of(&context.runtime_env())))
                    .map(|table| self.table.get_or_init(|| table.into()).clone())
            }
        }
    }
}

impl fmt::Display for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_FILES: usize = 3;
        let mut read: Vec<_> = self.parts.iter().map(|part| part.file).collect();
        read.dedup();
        let mut files: Vec<_> = match self.table.get() {
            Some(table) => read.iter().map(|&file| table.files()[file].input_file.path()).collect(),
            None => self.paths.iter().map(PathBuf::as_path).collect(),
        };
        let more = files.drain(files.len().min(SHOWN_FILES)..).len();
        write!(f, "files={files:?}")?;
        if more > 0 {
            write!(f, " and {more} more")?;
        }
        if !self.pruning.filters.is_empty() {
            write!(f, ", filters=[{}]", self.pruning.filters.join(", "))?;
        }
        self.rows.map_or(Ok(()), |rows| write!(f, ", rows={rows}"))?;
        write!(f, ", partitions={}", self.partitions)
    }
}
