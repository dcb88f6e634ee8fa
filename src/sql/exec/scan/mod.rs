//! The scan over files of any format.

pub(crate) mod pruning;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage};
use crate::io::batches::source::Batches;
use crate::io::{ReadOptions, Table};
use crate::sql::errors::note_scanned;
use crate::sql::progress::Progress;
use crate::sql::stores::stores_of;
use crate::types::field::Form;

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

impl Stage for Scan {
    const NAME: &'static str = "TensorScanExec";

    fn partitions(&self, _: &[Plan]) -> usize {
        self.partitions
    }

    fn statistics(&self, schema: &SchemaRef) -> Statistics {
        let unknown = Statistics::new_unknown(schema);
        let Some(rows) = self.rows else { return unknown };
        unknown
            .with_num_rows(Precision::Exact(rows))
            .with_total_byte_size(Precision::Inexact(rows.saturating_mul(self.row_bytes)))
    }

    fn describe(&self) -> String {
        let rows = self.rows.map_or("unknown".into(), |rows| rows.to_string());
        format!("paths={:?}, columns={:?}, rows={rows}, partitions={}", self.paths, self.columns, self.partitions)
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (scan, config) = (&operator.stage, context.session_config());
        let reader = Reader {
            table: scan.table(&context)?,
            columns: scan.columns.clone(),
            parts: scan.shares(partition..partition + 1).concat().into_iter(),
            batches: Box::new(std::iter::empty()),
            rest: None,
            next_row: None,
            batch_rows: config.batch_size(),
            progress: config.get_extension(),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), futures::stream::iter(reader))))
    }
}

/// Reads on the thread that asks, so that a batch is still in cache for the operators above.
struct Reader {
    table: Arc<Table>,
    columns: Vec<usize>,
    parts: std::vec::IntoIter<Part>,
    batches: Batches,
    rest: Option<RecordBatch>,
    next_row: Option<usize>,
    batch_rows: usize,
    progress: Option<Arc<Progress>>,
}

impl Reader {
    fn read(&mut self) -> crate::Result<Option<RecordBatch>> {
        let whole = loop {
            if let Some(batch) = self.rest.take().map(Ok).or_else(|| self.batches.next()) {
                break batch?;
            }
            let Some(part) = self.parts.next() else { return Ok(None) };
            (self.batches, self.next_row) =
                (self.table.read_part(part.file, &self.columns, part.rows, Form::Tagged)?, part.first_row);
        };
        let rows = whole.num_rows().min(self.batch_rows);
        self.rest = (rows < whole.num_rows()).then(|| whole.slice(rows, whole.num_rows() - rows));
        let batch = if self.rest.is_some() { whole.slice(0, rows) } else { whole };
        if let Some(first) = &mut self.next_row {
            note_scanned(*first, batch.columns());
            *first += rows;
        }
        self.progress.iter().for_each(|progress| progress.advance(rows));
        Ok(Some(batch))
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(Into::into).transpose()
    }
}

/// The number of rows that a plan will give, if that is certain.
pub(crate) fn exact_rows(plan: &Plan) -> Option<usize> {
    match StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new()).ok()?.num_rows {
        Precision::Exact(rows) => Some(rows),
        _ => None,
    }
}
