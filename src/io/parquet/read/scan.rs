//! Makes record batches of a range of rows, from the fast leaves and the stock reader together.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::{DataType, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection};

use super::assemble::{Assembler, join};
use super::checked::Checked;
use super::chunk::Chunk;
use super::cursor::{Access, Cursor};
use super::file::ParquetFile;
use super::input::Input;
use super::prefetch::plan_scan;
use crate::io::batches::conform::batch_of;
use crate::io::batches::retype::retype;
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS, rows_per_batch};
use crate::io::parquet::faults::{damaged, require};
use crate::io::parquet::types::from_raw;
use crate::{Error, Result};

/// Some rows of one column in one row group, from the `parquet` crate.
pub(super) struct StockColumn {
    reader: ParquetRecordBatchReader,
    data_type: DataType,
    /// Decoded and not yet handed out.
    ready: Option<ArrayRef>,
}

impl StockColumn {
    pub(super) fn new(
        file: &ParquetFile,
        input: &Input,
        group: usize,
        column: usize,
        rows: &[Range<usize>],
    ) -> Result<Self> {
        let (pages, group_rows) = (Checked::new(file, input, group, column)?, file.group_rows(group).len());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(pages, file.stock_metadata());
        let mask = ProjectionMask::leaves(builder.parquet_schema(), file.column(column).leaf_indices.iter().copied());
        let builder = builder
            .with_row_groups(vec![group])
            .with_projection(mask)
            .with_batch_size(rows_per_batch(file.group_bytes(group, &[column]) / group_rows))
            .with_row_selection(RowSelection::from_consecutive_ranges(rows.iter().cloned(), group_rows));
        Ok(Self {
            reader: builder.build()?,
            data_type: file.arrow_schema().field(column).data_type().clone(),
            ready: None,
        })
    }

    /// Exactly `rows` rows, in pieces.
    pub(super) fn read(&mut self, mut rows: usize, pieces: &mut Vec<ArrayRef>) -> Result<()> {
        while rows > 0 {
            let array = match self.ready.take() {
                Some(array) => array,
                None => {
                    let batch = self.reader.next().ok_or_else(|| damaged("a column ends before its last row"))??;
                    retype(batch.column(0), &self.data_type, &from_raw)?
                }
            };
            let count = rows.min(array.len());
            require(count > 0, "a column ends before its last row")?;
            pieces.push(array.slice(0, count));
            self.ready = (count < array.len()).then(|| array.slice(count, array.len() - count));
            rows -= count;
        }
        Ok(())
    }
}

pub(super) fn concatenate(pieces: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

pub(super) fn join_leaves(file: &ParquetFile, column: usize, leaves: Vec<Assembler>) -> Result<ArrayRef> {
    let leaves: Vec<_> = leaves.into_iter().map(Assembler::finish).collect::<Result<_>>()?;
    join(file.arrow_schema().field(column).data_type(), &mut &leaves[..], 0)
}

pub(super) fn whole_pages(chunk: &Chunk) -> Access {
    if chunk.has_distant_headers() { Access::Streamed } else { Access::Dense }
}

enum ColumnReader {
    Fast(Vec<Cursor>),
    Stock(Box<StockColumn>),
}

/// Batches follow the pages of the heaviest leaf, so that its values need no copy.
pub(super) struct Scan {
    file: ParquetFile,
    /// Opened for the first batch, since a plan may hold many scans that have not started.
    input: Option<Input>,
    columns: Vec<usize>,
    schema: SchemaRef,
    /// Those still to come.
    rows: Range<usize>,
    /// For the row group of the next row, or empty between groups.
    readers: Vec<ColumnReader>,
}

impl Scan {
    pub(super) fn new(file: ParquetFile, columns: &[usize], rows: Range<usize>) -> Result<Self> {
        let schema = Arc::new(file.arrow_schema().project(columns)?);
        Ok(Self { file, input: None, columns: columns.to_vec(), schema, rows, readers: Vec::new() })
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let file = &self.file;
        let input = match &self.input {
            Some(input) => input,
            None => {
                let input = self.input.insert(file.input()?);
                plan_scan(file, input, &self.columns, self.rows.clone())?;
                input
            }
        };
        input.file.reach(self.rows.start);
        let group = file.group_of(self.rows.start);
        let group_rows = file.group_rows(group);
        let left = self.rows.start - group_rows.start..self.rows.end.min(group_rows.end) - group_rows.start;
        let locate = |column: usize, error: Error| {
            error.map_row(|row| group_rows.start + row).in_column(file.column_name(column))
        };
        for &column in &self.columns[self.readers.len()..] {
            self.readers.push(match &file.column(column).fast {
                Some(leaves) => {
                    let cursor = |leaf| Cursor::new(whole_pages(&file.chunk(input, group, (column, leaf))));
                    ColumnReader::Fast((0..leaves.len()).map(cursor).collect())
                }
                None => {
                    let reader = StockColumn::new(file, input, group, column, std::slice::from_ref(&left));
                    ColumnReader::Stock(Box::new(reader.map_err(|error| locate(column, error))?))
                }
            });
        }

        let group_bytes = file.group_bytes(group, &self.columns).max(1);
        let mut count = rows_per_batch(group_bytes / group_rows.len());
        if let Some(lead) = file.heaviest_leaf(group, &self.columns)
            && let Some(leaf) = file.fast_leaf(lead)
            && let Some(at) = self.columns.iter().position(|&column| column == lead.0)
            && let ColumnReader::Fast(cursors) = &mut self.readers[at]
        {
            // With very many columns, a strict share would leave too few rows to pay for a batch.
            let share = (BATCH_BYTES * file.chunk_bytes(group, lead) / group_bytes).max(BATCH_BYTES / 64);
            let rows = cursors[lead.1].batch_rows(&file.chunk(input, group, lead), leaf, left.start, share);
            count = rows.map_err(|error| locate(lead.0, error))?.unwrap_or(count);
        }
        let count = count.min(BATCH_ROWS).min(left.len());

        let read_column = |column: usize, reader: &mut ColumnReader| match reader {
            ColumnReader::Fast(cursors) => {
                let leaves = file.column(column).fast.iter().flatten().zip(cursors).enumerate();
                let leaves = leaves.map(|(at, (leaf, cursor))| {
                    let (chunk, mut out) = (file.chunk(input, group, (column, at)), Assembler::new(leaf));
                    cursor.read(&chunk, leaf, left.start..left.start + count, &mut out).map(|()| out)
                });
                join_leaves(file, column, leaves.collect::<Result<_>>()?)
            }
            ColumnReader::Stock(reader) => {
                let mut pieces = Vec::new();
                reader.read(count, &mut pieces)?;
                concatenate(&pieces)
            }
        };
        let arrays = self.columns.iter().zip(&mut self.readers);
        let arrays = arrays.map(|(&column, reader)| read_column(column, reader).map_err(|error| locate(column, error)));
        let batch = batch_of(&self.schema, arrays.collect::<Result<_>>()?, count)?;
        self.rows.start += count;
        if count == left.len() {
            self.readers.clear();
        }
        Ok(batch)
    }
}

impl Iterator for Scan {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.rows.is_empty()).then(|| self.next_batch().inspect_err(|_| self.rows = 0..0))
    }
}
