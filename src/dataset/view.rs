//! A dataset, which is also a view of one.

use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::files::{Fetched, Files, MayPart};
use super::selection::Selection;
use super::{Bounds, Key, Record, ShuffledBatches, Value};
use crate::io::{ReadOptions, Table};
use crate::types::field::Form;
use crate::types::shape;
use crate::{IndexItem, Result};

/// Some rows, columns and parts of tensors of one or more files. Nothing is read until values are asked for.
///
/// It is cheap to clone, and can be shared between threads.
#[derive(Clone, Debug)]
pub struct Dataset {
    files: Arc<Files>,
    selection: Selection,
    bounds: Bounds,
    first_row: usize,
    row_step: isize,
    len: usize,
    /// Whether an integer has picked the row, so that further indices go inside the tensors.
    is_row: bool,
}

impl Dataset {
    /// All rows of files, folders and globs, in name order. Of binary files, only the metadata is read.
    ///
    /// # Errors
    /// If the files are Arrow IPC or Matrix Market, whose rows cannot be taken by number.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &ReadOptions) -> Result<Self> {
        let files = Arc::new(Files::new(Table::open(paths, options)?)?);
        let (selection, len) = (Selection::all(&files.table.schema_in(Form::Tagged)), files.rows());
        Ok(Self { files, selection, bounds: Bounds::default(), first_row: 0, row_step: 1, len, is_row: false })
    }

    /// The same view, where slices from now on follow `bounds`.
    pub fn with_bounds(mut self, bounds: Bounds) -> Self {
        self.bounds = bounds;
        self
    }

    /// The same view, where columns that carry label names give those in place of the numbers.
    pub fn with_label_names(mut self, wanted: bool) -> Self {
        self.selection.with_label_names = wanted;
        self
    }

    /// The same in every process that opens the same versions of the same files.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> u64 {
        self.files.table.fingerprint()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The columns that reading gives, named by their path from this view.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(self.selection.apply(&self.files.empty(&self.selection.columns())?)?.schema())
    }

    /// A narrower view. The first index picks rows, and the others axes inside the tensors of every column.
    ///
    /// As in NumPy an integer removes its axis, so once one has picked the row, all indices go inside the tensors.
    ///
    /// # Errors
    /// If there is no such column, or the types already show that an index does not fit.
    pub fn view(&self, key: impl Into<Key>) -> Result<Self> {
        let (key, mut view) = (key.into(), self.clone());
        view.selection.descend(key.path())?;
        let mut inner = key.indices();
        if let (false, [rows, rest @ ..]) = (self.is_row, inner) {
            let extent = self.bounds.extent(*rows, Some(self.len))?;
            view.len = extent.count().unwrap_or(0);
            view.first_row = if view.len > 0 { self.row_number(extent.offset()) } else { 0 };
            match rows {
                IndexItem::Slice(slice) => view.row_step *= slice.steps(self.len).step,
                _ => view.is_row = true,
            }
            inner = rest;
        }
        view.selection.index(inner, self.bounds);
        view.schema().map(|_| view)
    }

    /// Reads what `key` leads to: a value or a record once an integer has picked the row, and otherwise rows.
    pub fn get(&self, key: impl Into<Key>) -> Result<Value> {
        let view = self.view(key)?;
        let batch = view.read()?;
        match (view.is_row, view.selection.is_column()) {
            (false, _) => Ok(Value::Rows(batch)),
            (true, true) => Value::read(batch.schema().field(0), batch.column(0)),
            (true, false) => Record::read(batch.schema().fields(), batch.columns()).map(Value::Record),
        }
    }

    /// Reads one row as a nested record. Negatives count from the end.
    pub fn row(&self, row: i64) -> Result<Record> {
        let batch = self.take(&[row])?;
        Record::read(batch.schema().fields(), batch.columns())
    }

    /// Reads the whole view into memory.
    pub fn read(&self) -> Result<RecordBatch> {
        crate::limits::check_expansion(self.len, self.row_bytes())?;
        self.read_rows(0..self.len)
    }

    /// Reads `rows` in the order given. They may repeat, and negatives count from the end.
    pub fn take(&self, rows: &[i64]) -> Result<RecordBatch> {
        let positions = rows.iter().map(|&row| shape::position(row, self.len)).collect::<Result<Vec<_>>>()?;
        self.read_rows(positions)
    }

    /// One pass over all rows in batches of `size`, in an order that depends on `seed`, `epoch` and the row count.
    ///
    /// Epoch 0 has the order that shuffling with `seed` gives everywhere else.
    pub fn batches(&self, size: usize, seed: u64, epoch: u64) -> Result<ShuffledBatches> {
        ensure!(size > 0, Value, "expected a batch size of 1 or more");
        Ok(ShuffledBatches::new(self.clone(), size, seed, epoch))
    }

    fn row_number(&self, position: usize) -> usize {
        self.first_row.wrapping_add_signed(self.row_step * position as isize)
    }

    /// What a fetched row weighs, with the numbers that keep track of it.
    pub(super) fn row_bytes(&self) -> usize {
        self.files.row_bytes(&self.selection.columns()).saturating_add(6 * size_of::<usize>())
    }

    pub(super) fn files(&self) -> &Files {
        &self.files
    }

    /// The position at which this view passes the start of a row of the table.
    pub(super) fn position_at(&self, row: usize) -> usize {
        let before = if self.row_step > 0 {
            row.saturating_sub(self.first_row)
        } else {
            (self.first_row + 1).saturating_sub(row)
        };
        before.div_ceil(self.row_step.unsigned_abs()).min(self.len)
    }

    #[cfg(feature = "sql")]
    pub(super) fn keep_columns(&mut self, columns: &[usize]) {
        self.selection.keep(columns);
    }

    fn read_rows(&self, positions: impl IntoIterator<Item = usize>) -> Result<RecordBatch> {
        let rows = positions.into_iter().map(|position| self.row_number(position));
        let fetched = self.files.fetch(&self.selection.columns(), rows.collect(), None)?;
        self.show(&fetched.whole()?, &fetched.rows)
    }

    /// Reads on all cores, which divide the rows where `may_part` allows it between two rows of the table.
    pub(super) fn fetch_at_once(&self, mut positions: Vec<usize>, may_part: MayPart) -> Result<Fetched> {
        positions.iter_mut().for_each(|position| *position = self.row_number(*position));
        self.files.fetch(&self.selection.columns(), positions, Some(may_part))
    }

    /// The view of fetched rows. Errors name a row by its number among `numbers`.
    pub(super) fn show(&self, fetched: &RecordBatch, numbers: &[usize]) -> Result<RecordBatch> {
        self.selection.apply(fetched).map_err(|error| error.map_row(|row| numbers.get(row).copied().unwrap_or(row)))
    }
}
