//! Sorting along an axis.

use arrow::array::ArrayRef;

use super::keys::{Key, Ordered, with_order};
use super::network::Sorter;
use crate::array::values::cast::{from_bits, narrow};
use crate::array::values::element::Element;
use crate::array::values::gather::take_values;
use crate::compute::loops::lines::{along_lines, lines_type, pieces};
use crate::error::named;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

pub(crate) fn sort_type(ty: &TensorType, axis: isize) -> Result<TensorType> {
    lines_type(ty, axis, &|len| len)
}

/// The elements in order along `axis`. NaN is above every number. The elements are new.
///
/// # Errors
/// If the axis is out of range, or the tensors are sparse.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[3, 1], [2, 4]]", None)?;
/// assert_eq!(compute::sort(&grids, -1, false)?.to_json(0)?, "[[1, 3], [2, 4]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn sort(tensors: &TensorArray, axis: isize, descending: bool) -> Result<TensorArray> {
    named("sort", || {
        along_lines(tensors, axis, &|len| len, &|values, lines| {
            if tensors.dtype().is_text() {
                return at_places(values, lines, &|len| len, &sorting_places(values, lines, descending, usize::MAX)?);
            }
            narrow(with_order!(values, descending, ordered => sorted(&ordered, lines))?, tensors.dtype())
        })
    })
}

fn sorted<K: Key>(ordered: &Ordered<K>, lines: &Offsets) -> Result<ArrayRef> {
    let (mut out, mut sorter) = (Vec::with_capacity(ordered.len()), Sorter::default());
    for (lines, values) in pieces(lines) {
        ordered.push_keys(values.clone(), false, &mut out);
        sorter.sort(&mut out[values.start..], &lines);
        ordered.restore(&mut out[values.start..]);
    }
    from_bits(out.into(), ordered.dtype)
}

pub(crate) fn argsort_type(ty: &TensorType, axis: isize) -> Result<TensorType> {
    Ok(sort_type(ty, axis)?.with_dtype(DType::Int64))
}

/// The positions that would [`sort`] along `axis`. Equal elements keep their order, also when `descending`.
/// The elements are new.
///
/// # Errors
/// If the axis is out of range, or the tensors are sparse.
pub fn argsort(tensors: &TensorArray, axis: isize, descending: bool) -> Result<TensorArray> {
    named("argsort", || {
        along_lines(tensors, axis, &|len| len, &|values, lines| {
            sorting_places(values, lines, descending, usize::MAX).map(i64::into_array)
        })
    })
}

/// For each line, the positions in it of its first `most` values in order.
pub(super) fn sorting_places(values: &ArrayRef, lines: &Offsets, descending: bool, most: usize) -> Result<Vec<i64>> {
    ensure!(
        lines.end() <= u32::MAX as usize || lines.lengths().all(|len| len <= u32::MAX as usize),
        Limit,
        "a list is too long to sort"
    );
    Ok(with_order!(values, descending, ordered => places(&ordered, lines, most)))
}

fn places<K: Key>(ordered: &Ordered<K>, lines: &Offsets, most: usize) -> Vec<i64> {
    let mut out = Vec::with_capacity(ordered.len().min(lines.rows().saturating_mul(most)));
    let (mut keys, mut placed, mut sorter) = (Vec::new(), Vec::new(), Sorter::default());
    let position = |&placed: &K::Placed| K::position(placed) as i64;
    for (lines, values) in pieces(lines) {
        keys.clear();
        ordered.push_keys(values, true, &mut keys);
        if keys.len() / lines.rows() > most.saturating_mul(2).max(24) {
            for line in lines.ranges() {
                super::top::smallest(&keys[line], most, &mut placed);
                out.extend(placed.iter().map(position));
            }
            continue;
        }
        placed.clear();
        lines.ranges().for_each(|line| placed.extend(keys[line].iter().enumerate().map(|(at, key)| key.placed(at))));
        sorter.sort(&mut placed, &lines);
        lines.ranges().for_each(|line| out.extend(placed[line].iter().take(most).map(position)));
    }
    out
}

/// The values at `places`, of which each line has as many as `kept` says.
pub(super) fn at_places(
    values: &ArrayRef,
    lines: &Offsets,
    kept: &dyn Fn(usize) -> usize,
    mut places: &[i64],
) -> Result<ArrayRef> {
    let mut positions = Vec::with_capacity(places.len());
    for line in lines.ranges() {
        let own;
        (own, places) = places.split_at(kept(line.len()));
        positions.extend(own.iter().map(|&place| line.start + place as usize));
    }
    take_values(values, &positions)
}
