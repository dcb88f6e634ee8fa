//! From padded tensors back to lists.

use crate::array::values::element;
use crate::compute::loops::padding::{check_filler, filler};
use crate::compute::manipulate::take::{as_positions, positions_type};
use crate::compute::reduce::compare::equal;
use crate::error::named;
use crate::types::{Shown, shape};
use crate::{Offsets, Result, TensorArray, TensorType};
use arrow::array::AsArray;

/// Strips trailing `padding` from each innermost list, like TensorFlow's `from_tensor`. The result is ragged.
///
/// A padding with axes stands for a whole item of the axis just outside them. The elements are copied.
///
/// # Errors
/// If `padding` is no item of the tensors, or they are sparse.
pub fn trim(tensors: &TensorArray, padding: &TensorArray) -> Result<TensorArray> {
    named("trim", || {
        let depth = trimmed_axis(&tensors.require_complete()?.ty, &padding.ty)?;
        let padding = filler(Some(padding), tensors.dtype())?;
        TensorArray::on_valid_rows(&[tensors, &padding], |valid| {
            let constant = (padding.len == 1).then_some(&padding);
            trim_inside(&valid[0], constant.unwrap_or(&valid[1]), depth)
        })
    })
}

fn trimmed_axis(ty: &TensorType, padding: &TensorType) -> Result<usize> {
    check_filler(padding, ty.dtype())?;
    let (dims, item) = (ty.dims(), padding.dims());
    let axis = dims.len().checked_sub(item.len() + 1).filter(|&axis| shape::unify(&dims[axis + 1..], item).is_ok());
    axis.ok_or_else(|| error!(Shape, "a padding of shape {} is no item of shape {}", Shown(item), Shown(dims)))
}

pub(crate) fn trim_type(ty: &TensorType, padding: &TensorType) -> Result<TensorType> {
    ty.as_ragged(trimmed_axis(ty, padding)? + 1)
}

fn trim_inside(tensors: &TensorArray, padding: &TensorArray, depth: usize) -> Result<TensorArray> {
    let (offsets, items) = tensors.split_first_axis()?;
    let padding = if padding.len == 1 { padding.clone() } else { padding.pick(offsets.row_ids())? };
    if depth > 0 {
        return tensors.relisted(offsets, trim_inside(&items, &padding, depth - 1)?);
    }
    let is_padding = equal(&items, &padding, true)?;
    let is_padding = is_padding.flat_values().as_boolean();
    let length =
        |mut list: std::ops::Range<usize>| list.rposition(|item| !is_padding.value(item)).map_or(0, |last| last + 1);
    keep_heads(tensors, &offsets, &items, offsets.ranges().map(length))
}

/// Cuts lists to `lengths`, which are clamped to what is there. The result is ragged.
///
/// A plain length cuts axis 0, a vector of lengths cuts each list of axis 1, and so on. The elements are copied.
///
/// # Errors
/// If there is not a length for each list, or the tensors are sparse.
pub fn truncate(tensors: &TensorArray, lengths: &TensorArray) -> Result<TensorArray> {
    named("truncate", || {
        truncate_type(&tensors.require_complete()?.ty, &lengths.ty)?;
        let lengths = as_positions(lengths)?;
        TensorArray::on_valid_rows(&[tensors, &lengths], |valid| truncate_inside(&valid[0], &valid[1]))
    })
}

pub(crate) fn truncate_type(ty: &TensorType, lengths: &TensorType) -> Result<TensorType> {
    ty.as_ragged(shape::axis(positions_type(lengths)?.rank() as isize, ty.dims())? + 1)
}

fn truncate_inside(tensors: &TensorArray, lengths: &TensorArray) -> Result<TensorArray> {
    let (offsets, items) = tensors.split_first_axis()?;
    if lengths.ty.rank() == 0 {
        let wanted = element::slice::<i64>(lengths.flat_values()).iter().zip(offsets.lengths());
        return keep_heads(
            tensors,
            &offsets,
            &items,
            wanted.map(|(&wanted, there)| wanted.clamp(0, there as i64) as usize),
        );
    }
    let (given, lengths) = lengths.split_first_axis()?;
    if let Some(row) = offsets.first_difference(&given) {
        let (lists, given) = (offsets.range(row).len(), given.range(row).len());
        return Err(error!(Shape, "there are {given} lengths for {lists} lists").at_row(row));
    }
    let inner = truncate_inside(&items, &lengths).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
    tensors.relisted(offsets, inner)
}

fn keep_heads(
    tensors: &TensorArray,
    offsets: &Offsets,
    items: &TensorArray,
    lengths: impl Iterator<Item = usize>,
) -> Result<TensorArray> {
    let kept = Offsets::from_lengths(lengths);
    let runs: Vec<_> =
        offsets.ranges().zip(kept.lengths()).map(|(list, length)| (0, list.start..list.start + length)).collect();
    tensors.relisted(kept, TensorArray::gather(&[items], &runs)?)
}
