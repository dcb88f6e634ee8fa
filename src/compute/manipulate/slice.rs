//! Verbs that pick and reorder along axes: slice, flip, transpose, squeeze and expand_dims.

use super::reindex::{Pick, reindex};
use crate::error::named;
use crate::types::{Shown, shape};
use crate::{Index, IndexItem, Result, Slice, TensorArray};

/// NumPy's basic indexing inside each row. An integer cannot index across the lists of a ragged axis.
/// The elements are copied, unless all are kept in order.
///
/// # Errors
/// If an integer is out of range, or there are more indices than axes.
pub fn slice(tensors: &TensorArray, index: &Index) -> Result<TensorArray> {
    named("slice", || reindex(tensors, &slice_picks(tensors.ty.dims(), index)?))
}

pub(crate) fn slice_picks(dims: &[Option<usize>], index: &Index) -> Result<Vec<Pick>> {
    let items = index.items();
    let ellipses = items.iter().filter(|item| **item == IndexItem::Ellipsis).count();
    let given = items.iter().filter(|item| matches!(item, IndexItem::At(_) | IndexItem::Slice(_))).count();
    ensure!(ellipses <= 1, Index, "an index can hold only one ellipsis");
    ensure!(given <= dims.len(), Index, "too many indices for shape {}: got {given}", Shown(dims));
    let (mut picks, mut axis) = (Vec::new(), 0);
    for item in items.iter().chain((ellipses == 0).then_some(&IndexItem::Ellipsis)) {
        match *item {
            IndexItem::NewAxis => picks.push(Pick::New),
            IndexItem::At(index) => picks.push(Pick::At(axis, index)),
            IndexItem::Slice(slice) => picks.push(Pick::Range(axis, slice)),
            IndexItem::Ellipsis => picks.extend((axis..axis + dims.len() - given).map(Pick::whole)),
        }
        axis = picks.iter().filter(|pick| **pick != Pick::New).count();
    }
    Ok(picks)
}

/// Reverses the given axes, or all if none is given, like `numpy.flip`. The elements are copied.
///
/// # Errors
/// If an axis is out of range or repeated.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// assert_eq!(compute::flip(&grids, &[-1])?.to_json(0)?, "[[2, 1], [4, 3]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn flip(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("flip", || reindex(tensors, &flip_picks(tensors.ty.dims(), axes)?))
}

pub(crate) fn flip_picks(dims: &[Option<usize>], axes: &[isize]) -> Result<Vec<Pick>> {
    let axes = shape::axes_or_all(axes, dims)?;
    let pick = |axis| Pick::Range(axis, if axes.contains(&axis) { Slice::REVERSED } else { Slice::ALL });
    Ok((0..dims.len()).map(pick).collect())
}

/// Puts the axes in the given order, or in reverse if none is given. Nested lists must be rectangular.
/// The elements are copied, unless the order stays.
///
/// # Errors
/// Unless each axis is given once.
pub fn transpose(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("transpose", || reindex(tensors, &transpose_picks(tensors.ty.dims(), axes)?))
}

/// What moves one axis to another place, and leaves the others in order.
pub(crate) fn moveaxis_picks(dims: &[Option<usize>], source: isize, destination: isize) -> Result<Vec<Pick>> {
    let mut picks: Vec<_> = (0..dims.len()).map(Pick::whole).collect();
    let moved = picks.remove(shape::axis(source, dims)?);
    picks.insert(shape::axis(destination, dims)?, moved);
    Ok(picks)
}

/// Moves one axis to another place, like `numpy.moveaxis`. The elements are copied.
///
/// # Errors
/// If an axis is out of range, or nested lists are not rectangular.
pub fn moveaxis(tensors: &TensorArray, source: isize, destination: isize) -> Result<TensorArray> {
    named("moveaxis", || reindex(tensors, &moveaxis_picks(tensors.ty.dims(), source, destination)?))
}

pub(crate) fn transpose_picks(dims: &[Option<usize>], axes: &[isize]) -> Result<Vec<Pick>> {
    let order = if axes.is_empty() { (0..dims.len()).rev().collect() } else { shape::axes(axes, dims)? };
    ensure!(order.len() == dims.len(), Axis, "shape {} needs {} axes, but got {axes:?}", Shown(dims), dims.len());
    Ok(order.into_iter().map(Pick::whole).collect())
}

/// Drops the given axes of size 1 without a copy. With none given it drops all, so every size must be known.
///
/// # Errors
/// If an axis is out of range or repeated, or its size is not 1.
pub fn squeeze(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("squeeze", || reindex(tensors, &squeeze_picks(tensors.ty.dims(), axes)?))
}

pub(crate) fn squeeze_picks(dims: &[Option<usize>], axes: &[isize]) -> Result<Vec<Pick>> {
    let given = shape::axes(axes, dims)?;
    let settled = !given.is_empty() || !dims.contains(&None);
    ensure!(settled, Axis, "which axes of shape {} have size 1 varies by row; name them", Shown(dims));
    let goes = |axis: usize| if given.is_empty() { dims[axis] == Some(1) } else { given.contains(&axis) };
    let pick = |axis| if goes(axis) { Pick::Only(axis) } else { Pick::whole(axis) };
    Ok((0..dims.len()).map(pick).collect())
}

/// Adds axes of size 1 at the given positions of the result, without a copy.
///
/// # Errors
/// If an axis is out of range or repeated.
pub fn expand_dims(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("expand_dims", || reindex(tensors, &expand_dims_picks(tensors.ty.dims(), axes)?))
}

pub(crate) fn expand_dims_picks(dims: &[Option<usize>], axes: &[isize]) -> Result<Vec<Pick>> {
    let rank = dims.len() + axes.len();
    let new = shape::axes(axes, &vec![None; rank]).map_err(|_| {
        error!(Axis, "new axes {axes:?} for shape {} must be distinct axes of a result of rank {rank}", Shown(dims))
    })?;
    let pick = |axis| {
        if new.contains(&axis) { Pick::New } else { Pick::whole(axis - new.iter().filter(|&&at| at < axis).count()) }
    };
    Ok((0..rank).map(pick).collect())
}
