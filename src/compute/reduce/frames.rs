//! An aggregate over each of many frames of rows, without starting afresh for each.
//!
//! Nothing is ever subtracted, which would not be accurate.

use std::ops::Range;

use arrow::array::{ArrayRef, UInt64Array};
use arrow::compute::take_arrays;

use super::across_rows::{Across, Aggregator};
use super::running::Running;
use crate::compute::loops::segments::Reduction;
use crate::compute::manipulate::groups::{concat_groups, stack_groups};
use crate::{Layout, Offsets, Result, TensorArray, TensorList, TensorType};

impl Across {
    /// Whether all rows of a frame must be at hand to give its result.
    pub(crate) fn holds_rows(self, input: &TensorType) -> bool {
        let is_spread = matches!(self, Self::Reduce(Reduction::Std { .. } | Reduction::Var { .. }));
        matches!(self, Self::Stack | Self::Concat) || is_spread && input.layout() != Layout::Fixed
    }

    /// A row for each frame, which is null if the frame has no valid row. Neither end of the frames may move back.
    pub(crate) fn over_frames(self, tensors: &TensorArray, frames: &[Range<usize>]) -> Result<TensorArray> {
        let filled = || frames.iter().filter(|frame| !frame.is_empty());
        let covered = filled().next().zip(filled().next_back()).map_or(0..0, |(first, last)| first.start..last.end);
        let rows = tensors.window(covered.clone());
        rows.require_complete().map_err(|error| error.map_row(|row| covered.start + row))?;
        let mut valid_before = vec![0; rows.len + 1];
        (0..rows.len).for_each(|row| valid_before[row + 1] = valid_before[row] + usize::from(!rows.is_null(row)));
        let among_valid = |frame: &Range<usize>| match frame.is_empty() {
            true => 0..0,
            false => valid_before[frame.start - covered.start]..valid_before[frame.end - covered.start],
        };
        let (rows, frames) = (rows.only(rows.len, rows.nulls())?, Vec::from_iter(frames.iter().map(among_valid)));
        let result = match self {
            Self::Stack => stack_groups(&listed(&rows, &frames)?),
            Self::Concat => concat_groups(&listed(&rows, &frames)?),
            Self::Reduce(reduction) if rows.ty.layout() == Layout::Fixed => by_two_stacks(reduction, &rows, &frames),
            _ => self.by_tree(&rows, frames),
        };
        result.map_err(crate::Error::without_row)
    }

    /// Merges partial results of 1, 2, 4 and more rows, of which a frame needs at most two of each length.
    fn by_tree(self, rows: &TensorArray, mut frames: Vec<Range<usize>>) -> Result<TensorArray> {
        let blank = Aggregator::new(self, &rows.ty, false)?;
        let (mut results, mut level, mut nodes) = (blank.clone(), blank.clone(), rows.len);
        level.update(rows, None, &Vec::from_iter((0..nodes).map(|row| (row, row))))?;
        let merge = |into: &mut Aggregator, states: &[ArrayRef], members: Vec<(usize, usize)>| {
            let nodes = UInt64Array::from_iter_values(members.iter().map(|member| member.0 as u64));
            into.merge(&take_arrays(states, &nodes, None)?, &Vec::from_iter(members.iter().map(|member| member.1)))
        };
        while frames.iter().any(|frame| !frame.is_empty()) {
            let (states, mut edges, mut children, mut built) = (level.state(nodes)?, Vec::new(), Vec::new(), 0);
            for (nth, frame) in frames.iter_mut().enumerate().filter(|(_, frame)| frame.start < frame.end) {
                edges.extend((frame.start % 2 == 1).then_some((frame.start, nth)));
                edges.extend((frame.end % 2 == 1).then_some((frame.end - 1, nth)));
                *frame = frame.start.div_ceil(2)..frame.end / 2;
                // Rows that share no frame may differ in shape, so only the parents inside some frame are built.
                children.extend((2 * frame.start.max(built)..2 * frame.end).map(|node| (node, node / 2)));
                built = built.max(frame.end);
            }
            (level, nodes) = (blank.clone(), nodes / 2);
            merge(&mut results, &states, edges)?;
            merge(&mut level, &states, children)?;
        }
        results.finish(frames.len())
    }
}

fn listed(rows: &TensorArray, frames: &[Range<usize>]) -> Result<TensorList> {
    Ok(TensorList {
        offsets: Offsets::from_lengths(frames.iter().map(Range::len)),
        nulls: Some(frames.iter().map(|frame| !frame.is_empty()).collect()),
        items: TensorArray::gather(&[rows], &Vec::from_iter(frames.iter().map(|frame| (0, frame.clone()))))?,
    })
}

/// Each frame is a tail of the rows before a pivot, and a head of those after it. Both are running totals.
fn by_two_stacks(reduction: Reduction, rows: &TensorArray, frames: &[Range<usize>]) -> Result<TensorArray> {
    let slots = |count: usize| {
        let mut running = Running::new(reduction, &rows.ty);
        running.grow(count).map(|()| running)
    };
    let (mut tails, mut head, mut results) = (slots(rows.len)?, slots(1)?, slots(frames.len())?);
    tails.update(rows, &Vec::from_iter((0..rows.len).map(|row| (row, row))))?;
    let (mut pivot, mut head_end) = (0, 0);
    for (nth, frame) in frames.iter().enumerate().filter(|(_, frame)| !frame.is_empty()) {
        if frame.start >= pivot {
            head.empty(0)?;
            for row in frame.clone().rev() {
                head.add(0, &tails, row)?;
                tails.copy(row, &head, 0);
            }
            head.empty(0)?;
            (pivot, head_end) = (frame.end, frame.end);
        }
        (std::mem::replace(&mut head_end, frame.end)..frame.end).try_for_each(|row| head.add(0, &tails, row))?;
        results.copy(nth, &tails, frame.start);
        results.add(nth, &head, 0)?;
    }
    results.finish(frames.len())
}
