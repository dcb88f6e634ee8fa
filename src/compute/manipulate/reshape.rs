//! Other shapes for the same elements in the same order.

use crate::array::Body;
use crate::compute::convert::to_dense;
use crate::compute::loops::blocks::each_block;
use crate::error::named;
use crate::types::{Dims, shape};
use crate::{Result, TensorArray, TensorType};

/// Gives each row another shape, with at most one size of -1, without a copy. Nested lists must be
/// rectangular, except for the shape `[-1]`.
///
/// # Errors
/// If a row has another number of elements.
pub fn reshape(tensors: &TensorArray, shape: &[i64]) -> Result<TensorArray> {
    named("reshape", || match shape {
        [-1] if tensors.ty.levels() > 1 => flatten(tensors),
        _ => relabel(tensors, &|dims| shape::infer(dims, shape)),
    })
}

pub(crate) fn reshape_type(ty: &TensorType, shape: &[i64]) -> Result<TensorType> {
    match shape {
        [-1] if ty.levels() > 1 => flatten_type(ty),
        _ if ty.levels() > 1 => ty.as_dense()?.with_dims(&shape::infer(ty.dims(), shape)?),
        _ => ty.with_dims(&shape::infer(ty.dims(), shape)?),
    }
}

/// Joins the axes from `outer` to `inner`, both included, into one, like TensorFlow's `merge_dims`.
/// The elements are shared.
///
/// # Errors
/// If an axis is out of range, or `outer` comes after `inner`.
pub fn merge_dims(tensors: &TensorArray, outer: isize, inner: isize) -> Result<TensorArray> {
    named("merge_dims", || {
        let (first, last) = merged_axes(tensors.require_complete()?.ty.dims(), outer, inner)?;
        merge(tensors, first, last)
    })
}

pub(crate) fn merge_dims_type(ty: &TensorType, outer: isize, inner: isize) -> Result<TensorType> {
    let (first, last) = merged_axes(ty.dims(), outer, inner)?;
    if first == last { Ok(ty.clone()) } else { ty.with_list_dims(&merged_dims(ty.dims(), first, last)) }
}

pub(crate) fn flatten_type(ty: &TensorType) -> Result<TensorType> {
    if ty.rank() == 0 { reshape_type(ty, &[1]) } else { merge_dims_type(ty, 0, -1) }
}

fn merged_axes(dims: &[Option<usize>], outer: isize, inner: isize) -> Result<(usize, usize)> {
    let (first, last) = (shape::axis(outer, dims)?, shape::axis(inner, dims)?);
    ensure!(first <= last, Axis, "the outer axis {outer} comes after the inner axis {inner}");
    Ok((first, last))
}

fn merged_dims(dims: &[Option<usize>], first: usize, last: usize) -> Dims {
    shape::joined(&[&dims[..first], &[dims[first..=last].iter().copied().product()], &dims[last + 1..]])
}

fn merge(tensors: &TensorArray, first: usize, last: usize) -> Result<TensorArray> {
    match tensors.lists() {
        _ if first == last => Ok(tensors.clone()),
        Some(_) if first > 0 => tensors.map_inside(1, &mut |items| merge(items, first - 1, last - 1)),
        Some((offsets, items)) => {
            let (inner, items) = items.split_first_axis()?;
            merge(&tensors.relisted(offsets.through(&inner), items)?, 0, last - 1)
        }
        None => relabel(tensors, &|dims| Ok(merged_dims(dims, first, last))),
    }
}

/// Each row as a vector of all its elements.
pub(crate) fn flatten(tensors: &TensorArray) -> Result<TensorArray> {
    match tensors.require_complete()?.ty.rank() {
        0 => reshape(tensors, &[1]),
        rank => merge(tensors, 0, rank - 1),
    }
}

/// `rule` must keep the number of elements of each row.
pub(super) fn relabel(tensors: &TensorArray, rule: &dyn Fn(&[Option<usize>]) -> Result<Dims>) -> Result<TensorArray> {
    let Body::Sparse { offsets, indices, values, .. } = &tensors.require_complete()?.body else {
        let tensors = tensors.as_dense()?;
        return each_block(&[&tensors], &|dims| rule(&dims[0]), &mut |_| Ok(()))?.fill(tensors.flat_values().clone());
    };
    let dims = rule(tensors.ty.dims())?;
    if dims.is_empty() {
        return relabel(&to_dense(tensors)?, rule);
    }
    let (ty, mut shapes) = (tensors.ty.with_dims(&dims)?, Vec::new());
    for row in (0..tensors.len).filter(|_| tensors.ty.size().is_none() || ty.size().is_none()) {
        let own = if tensors.is_null(row) { Ok(dims.clone()) } else { rule(&shape::dims_of(&tensors.row_shape(row))) };
        let own = own.map_err(|error| error.at_row(row))?;
        shapes.extend(own.iter().filter(|_| ty.size().is_none()).map(|size| size.unwrap_or(0) as i64));
    }
    let indices = indices.clone().in_width_of(&ty);
    let body = Body::Sparse { offsets: offsets.clone(), shapes: shapes.into(), indices, values: values.clone() };
    Ok(TensorArray::assemble(ty, tensors.len, tensors.nulls.clone(), body))
}
