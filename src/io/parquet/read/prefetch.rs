//! Tells a remote file which pages a scan or a take will read.

use std::ops::Range;

use super::chunk::Chunk;
use super::file::{LeafId, ParquetFile};
use super::input::Input;
use super::take::GroupRanges;
use crate::Result;
use crate::io::storage::read_plan::ReadPlan;

/// What most writers aim at.
const USUAL_PAGE_BYTES: usize = 1 << 20;

/// What is read of a page to learn its length.
const HEADER_BYTES: u64 = 1024;

/// All columns move on together, so the steps are rows.
pub(super) fn plan_scan(file: &ParquetFile, input: &Input, columns: &[usize], rows: Range<usize>) -> Result<()> {
    if !input.file.is_remote() {
        return Ok(());
    }
    let mut plan = ReadPlan::default();
    for group in file.group_of(rows.start)..=file.group_of(rows.end - 1) {
        let held = file.group_rows(group);
        let steps = rows.start.max(held.start)..rows.end.min(held.end);
        let wanted = steps.start - held.start..steps.end - held.start;
        for id in file.leaves_of(columns).filter(|_| !held.is_empty()) {
            add_chunk(&mut plan, file, input, (group, id), std::slice::from_ref(&wanted), steps.clone())?;
        }
    }
    input.file.follow(plan);
    Ok(())
}

/// A step is one row group of one fast leaf, or of one whole column that the `parquet` crate reads.
pub(super) fn plan_take(file: &ParquetFile, input: &Input, columns: &[usize], groups: &[GroupRanges]) -> Result<()> {
    if !input.file.is_remote() {
        return Ok(());
    }
    let (mut plan, mut step, leaves) = (ReadPlan::default(), 0, file.leaves_of(columns).collect::<Vec<_>>());
    for together in leaves.chunk_by(|_, &later| later.1 > 0 && file.fast_leaf(later).is_none()) {
        for (group, rows) in groups {
            for &id in together {
                let chunk = file.chunk(input, *group, id);
                if is_worth_a_directory(&chunk, rows) {
                    chunk.directory().map_err(|error| error.in_column(file.column_name(id.0)))?;
                }
                add_chunk(&mut plan, file, input, (*group, id), rows, step..step + 1)?;
            }
            step += 1;
        }
        plan.merge();
    }
    input.file.follow(plan);
    Ok(())
}

/// Whether so few pages are wanted that a request for each header, made once, is better than the whole chunk.
fn is_worth_a_directory(chunk: &Chunk, rows: &[Range<usize>]) -> bool {
    let is_few = 2 * rows.iter().map(Range::len).sum::<usize>() < chunk.rows;
    is_few && 2 * rows.len() * USUAL_PAGE_BYTES < chunk.metadata.compressed_size() as usize
}

fn add_chunk(
    plan: &mut ReadPlan,
    file: &ParquetFile,
    input: &Input,
    (group, id): (usize, LeafId),
    rows: &[Range<usize>],
    steps: Range<usize>,
) -> Result<()> {
    let chunk = file.chunk(input, group, id);
    let (extent, mut pages) = (chunk.extent(), None);
    let mut data_start = (chunk.metadata.data_page_offset() as u64).clamp(extent.start, extent.end);
    if !chunk.has_distant_headers() {
        let directory = chunk.directory().map_err(|error| error.in_column(file.column_name(id.0)))?;
        data_start = directory.dictionary.end.max(extent.start);
        pages = directory.first_rows.as_ref().map(|first_rows| directory.pages.iter().zip(first_rows.windows(2)));
    }
    // The dictionary is read after the first page, so it is no part of their lane.
    plan.add(std::iter::once(extent.start..data_start), steps.clone());
    let Some(pages) = pages else {
        plan.add(std::iter::once(data_start..extent.end), steps);
        return Ok(());
    };
    let skips_by_headers = chunk.offset_index.is_none() && file.fast_leaf(id).is_none();
    let spans = pages.filter_map(|((place, _), held)| {
        let next = rows.get(rows.partition_point(|wanted| wanted.end <= held[0]))?;
        let header = place.start..place.end.min(place.start + HEADER_BYTES);
        if next.start < held[1] { Some(place.clone()) } else { skips_by_headers.then_some(header) }
    });
    plan.add(spans, steps);
    Ok(())
}
