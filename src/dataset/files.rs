//! Rows by their number among all the files of a table.

use std::ops::Range;

use arrow::array::{Array, RecordBatch};
use arrow::compute::interleave;

use crate::Result;
use crate::io::Table;
use crate::io::batches::conform::batch_of;
use crate::types::field::Form;

#[derive(Debug)]
pub(super) struct Files {
    pub table: Table,
    /// The number of rows before each file, and then of all.
    starts: Vec<usize>,
}

impl Files {
    pub(super) fn new(table: Table) -> Result<Self> {
        let mut starts = vec![0usize];
        for file in table.files() {
            let advice = "a dataset needs to know its rows without reading them; convert the file to Parquet";
            let rows = file
                .source
                .rows()
                .ok_or_else(|| error!(Format, "{advice}").in_place(file.input_file.path().display()))?;
            let end = starts[starts.len() - 1].checked_add(rows).filter(|&end| i64::try_from(end).is_ok());
            starts.push(end.ok_or_else(|| error!(Limit, "the files claim more than {} rows", i64::MAX))?);
        }
        Ok(Self { table, starts })
    }

    pub(super) fn rows(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// What the average decoded row of these columns weighs.
    pub(super) fn row_bytes(&self, columns: &[usize]) -> usize {
        let files = self.table.files().iter().zip(self.starts.windows(2));
        let total: u128 =
            files.map(|(file, span)| file.source.row_bytes(columns) as u128 * (span[1] - span[0]) as u128).sum();
        total.div_ceil(self.rows().max(1) as u128) as usize
    }

    /// No rows of these columns, in the tagged form.
    pub(super) fn empty(&self, columns: &[usize]) -> Result<RecordBatch> {
        Ok(RecordBatch::new_empty(self.table.schema_in(Form::Tagged).project(columns)?.into()))
    }

    /// Reads `rows`, which must exist, with one request to each file that has some.
    pub(super) fn fetch(&self, columns: &[usize], rows: Vec<usize>) -> Result<Fetched> {
        // Asked in file order, a source reads forwards and has nothing to rearrange.
        let mut sorted: Vec<(usize, usize)> = rows.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        let file_of = |row: usize| self.starts.partition_point(|&start| start <= row) - 1;
        let (mut parts, mut places) = (Vec::new(), vec![(0, 0); rows.len()]);
        for wanted in sorted.chunk_by(|a, b| file_of(a.0) == file_of(b.0)) {
            let file = file_of(wanted[0].0);
            wanted.iter().enumerate().for_each(|(nth, &(_, place))| places[place] = (parts.len(), nth));
            let own: Vec<_> = wanted.iter().map(|(row, _)| row - self.starts[file]).collect();
            parts.push(self.table.take_part(file, columns, &own, Form::Tagged)?);
        }
        if parts.is_empty() {
            parts.push(self.empty(columns)?);
        }
        Ok(Fetched { parts, places, rows })
    }
}

/// Rows in memory, in the tagged form, which Arrow's kernels can move even where tensors have no elements.
pub(super) struct Fetched {
    parts: Vec<RecordBatch>,
    /// The part of each row, and its position there.
    places: Vec<(usize, usize)>,
    /// The number of each row in the table.
    pub rows: Vec<usize>,
}

impl Fetched {
    /// Some of the rows, in the order asked for. They share memory with no others, so a kept batch keeps only itself.
    pub(super) fn batch(&self, range: Range<usize>) -> Result<RecordBatch> {
        if let [only] = &self.parts[..]
            && range.len() == only.num_rows()
            && self.places.is_sorted()
        {
            return Ok(only.clone());
        }
        let columns = (0..self.parts[0].num_columns()).map(|column| {
            let arrays: Vec<&dyn Array> = self.parts.iter().map(|part| part.column(column).as_ref()).collect();
            interleave(&arrays, &self.places[range.clone()])
        });
        batch_of(&self.parts[0].schema(), columns.collect::<Result<_, _>>()?, range.len())
    }
}
