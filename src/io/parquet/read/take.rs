//! Makes record batches of chosen rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, MutableArrayData, RecordBatch, make_array};
use arrow::datatypes::SchemaRef;

use super::assemble::Assembler;
use super::cursor::{Access, Cursor};
use super::file::ParquetFile;
use super::input::Input;
use super::prefetch::plan_take;
use super::scan::{StockColumn, concatenate, join_leaves, whole_pages};
use crate::io::batches::conform::batch_of;
use crate::io::parquet::leaf::Leaf;
use crate::{Error, Result};

/// A read costs about as much as copying this many bytes more.
const BYTES_PER_READ: usize = 4096;

/// The most room that a take makes on the word of a footer.
const MOST_TRUSTED_BYTES: usize = 64 << 20;

/// Rows as large as this, such as encoded images, stay in their pieces. Small ones are gathered faster from one array.
const HEAVY_ROW_BYTES: usize = 4096;

/// A row group, and ascending ranges of rows counted from its start.
pub(super) type GroupRanges = (usize, Vec<Range<usize>>);

/// Reads each distinct row once, in the file's order, and then arranges them as asked.
pub(super) fn take(file: &ParquetFile, columns: &[usize], rows: &[usize]) -> Result<Vec<RecordBatch>> {
    let schema = Arc::new(file.arrow_schema().project(columns)?);
    let mut sorted = rows.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let (Some(&last), count) = (sorted.last(), file.row_count()) else {
        return Ok(vec![RecordBatch::new_empty(schema)]);
    };
    ensure!(last < count, Index, "row {last} is out of range for a file of {count} rows");

    let groups = sorted.chunk_by(|&a, &b| file.group_of(a) == file.group_of(b)).map(|rows| {
        let group = file.group_of(rows[0]);
        let first = file.group_rows(group).start;
        (group, rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0] - first..run[0] - first + run.len()).collect())
    });
    let (groups, input): (Vec<GroupRanges>, _) = (groups.collect(), file.input()?);
    let positions: Vec<_> = rows.iter().map(|row| sorted.partition_point(|other| other < row)).collect();
    plan_take(file, &input, columns, &groups)?;
    let mut step = 0;
    let mut take_column = |column: usize| {
        let pieces = match &file.column(column).fast {
            Some(leaves) => vec![take_fast(file, &input, column, leaves, &groups, &mut step)?],
            None => take_stock(file, &input, column, &groups, &mut step)?,
        };
        let (group, _) = groups[0];
        let is_heavy = file.group_bytes(group, &[column]) / file.group_rows(group).len() >= HEAVY_ROW_BYTES;
        Ok(match rows == sorted {
            true if is_heavy => pieces,
            true => vec![concatenate(&pieces)?],
            false => vec![arrange(&concatenate(&pieces)?, &positions)?],
        })
    };
    let arrays =
        columns.iter().map(|&at| take_column(at).map_err(|error: Error| error.in_column(file.column_name(at))));
    side_by_side(&schema, arrays.collect::<Result<_>>()?, rows.len())
}

/// A batch ends wherever a piece of some column does, so nothing is copied.
fn side_by_side(schema: &SchemaRef, columns: Vec<Vec<ArrayRef>>, mut rows: usize) -> Result<Vec<RecordBatch>> {
    let (mut columns, mut batches) = (Vec::from_iter(columns.into_iter().map(VecDeque::from)), Vec::new());
    while rows > 0 {
        let count = columns.iter().map(|pieces| pieces[0].len()).fold(rows, usize::min);
        let arrays = columns.iter_mut().filter_map(|pieces| {
            let piece = pieces.pop_front()?;
            if count < piece.len() {
                pieces.push_front(piece.slice(count, piece.len() - count));
            }
            Some(piece.slice(0, count))
        });
        batches.push(batch_of(schema, arrays.collect(), count)?);
        rows -= count;
    }
    Ok(batches)
}

fn take_fast(
    file: &ParquetFile,
    input: &Input,
    column: usize,
    leaves: &[Leaf],
    groups: &[GroupRanges],
    step: &mut usize,
) -> Result<ArrayRef> {
    let mut outs: Vec<_> = leaves.iter().map(Assembler::new).collect();
    for (at, (leaf, out)) in leaves.iter().zip(&mut outs).enumerate() {
        let shares = groups.iter().map(|(group, ranges)| {
            let row_bytes = file.chunk_bytes(*group, (column, at)).div_ceil(file.group_rows(*group).len());
            row_bytes.saturating_mul(ranges.iter().map(Range::len).sum())
        });
        out.values.expected_bytes = shares.fold(0, usize::saturating_add).min(MOST_TRUSTED_BYTES);
        for (group, ranges) in groups {
            let chunk = file.chunk(input, *group, (column, at));
            let is_dense = ranges.len() * BYTES_PER_READ > file.chunk_bytes(*group, (column, at));
            let access = if is_dense || input.file.is_remote() { whole_pages(&chunk) } else { Access::Scattered };
            let mut cursor = Cursor::new(access);
            let read = ranges.iter().try_for_each(|rows| cursor.read(&chunk, leaf, rows.clone(), out));
            read.map_err(|error| error.map_row(|row| file.group_rows(*group).start + row))?;
            end_step(input, step);
        }
    }
    join_leaves(file, column, outs)
}

fn take_stock(
    file: &ParquetFile,
    input: &Input,
    column: usize,
    groups: &[GroupRanges],
    step: &mut usize,
) -> Result<Vec<ArrayRef>> {
    let mut pieces = Vec::new();
    for (group, ranges) in groups {
        let rows = ranges.iter().map(Range::len).sum();
        StockColumn::new(file, input, *group, column, ranges)?.read(rows, &mut pieces)?;
        end_step(input, step);
    }
    Ok(pieces)
}

/// Counts as [`plan_take`] does.
fn end_step(input: &Input, step: &mut usize) {
    *step += 1;
    input.file.reach(*step);
}

/// Arrow's `take` would make an index for each element of a fixed-size list.
fn arrange(array: &ArrayRef, positions: &[usize]) -> Result<ArrayRef> {
    let data = array.to_data();
    let mut arranged = MutableArrayData::new(vec![&data], false, positions.len());
    positions.iter().try_for_each(|&at| arranged.try_extend(0, at, at + 1))?;
    Ok(make_array(arranged.freeze()))
}
