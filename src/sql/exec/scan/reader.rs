//! The batches of one partition.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::TaskContext;

use super::{Part, Scan};
use crate::io::{Batches, Table};
use crate::sql::progress::Progress;
use crate::types::field::Form;

/// A setting through which an operator learns the table's rows in the last batch of the scan beneath it.
#[derive(Debug, Default)]
pub(crate) struct LastBatch(Mutex<Option<Range<usize>>>);

impl LastBatch {
    pub(crate) fn rows(&self) -> Option<Range<usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn set(&self, rows: Option<Range<usize>>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = rows;
    }
}

/// Reads on the thread that asks, so that a batch is still in cache for the operators above.
pub(super) struct Reader {
    table: Arc<Table>,
    columns: Vec<usize>,
    parts: std::vec::IntoIter<Part>,
    batches: Batches,
    rest: Option<RecordBatch>,
    next_row: Option<usize>,
    batch_rows: usize,
    progress: Option<Arc<Progress>>,
    last: Option<Arc<LastBatch>>,
}

impl Reader {
    pub(super) fn new(scan: &Scan, partition: usize, context: &TaskContext) -> crate::Result<Self> {
        let config = context.session_config();
        Ok(Self {
            table: scan.table(context)?,
            columns: scan.columns.clone(),
            parts: scan.shares(partition..partition + 1).concat().into_iter(),
            batches: Box::new(std::iter::empty()),
            rest: None,
            next_row: None,
            batch_rows: config.batch_size(),
            progress: config.get_extension(),
            last: config.get_extension(),
        })
    }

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
        if let Some(last) = &self.last {
            last.set(self.next_row.map(|first| first..first + rows));
        }
        self.next_row = self.next_row.map(|first| first + rows);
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
