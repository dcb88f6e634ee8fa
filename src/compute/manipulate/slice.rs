//! Verbs that pick and reorder along axes: slice, flip, transpose, squeeze, expand_dims and crop.

use super::reindex::{Pick, reindex};
use super::take::as_positions;
use crate::array::values::element;
use crate::array::values::gather::Gather;
use crate::array::values::strided::{Stride, Strides};
use crate::compute::loops::blocks::each_row;
use crate::error::named;
use crate::types::{Dims, Shown, shape};
use crate::{Index, IndexItem, Result, Slice, TensorArray};

/// NumPy's basic indexing inside each row. An integer cannot index across the lists of a ragged axis.
pub fn slice(tensors: &TensorArray, index: &Index) -> Result<TensorArray> {
    named("slice", || {
        let (items, dims) = (index.items(), tensors.ty.dims());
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
        reindex(tensors, &picks)
    })
}

/// Reverses the given axes, or all if none is given, like `numpy.flip`.
pub fn flip(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("flip", || {
        let axes = shape::axes_or_all(axes, tensors.ty.dims())?;
        let pick = |axis| Pick::Range(axis, if axes.contains(&axis) { Slice::REVERSED } else { Slice::ALL });
        reindex(tensors, &(0..tensors.ty.rank()).map(pick).collect::<Vec<_>>())
    })
}

/// Puts the axes in the given order, or in reverse if none is given. Nested lists must be rectangular.
pub fn transpose(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("transpose", || {
        let dims = tensors.ty.dims();
        let order = if axes.is_empty() { (0..dims.len()).rev().collect() } else { shape::axes(axes, dims)? };
        ensure!(order.len() == dims.len(), Axis, "shape {} needs {} axes, but got {axes:?}", Shown(dims), dims.len());
        reindex(tensors, &order.into_iter().map(Pick::whole).collect::<Vec<_>>())
    })
}

/// Drops the given axes of size 1 without a copy. With none given it drops all, so every size must be known.
pub fn squeeze(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("squeeze", || {
        let dims = tensors.ty.dims();
        let given = shape::axes(axes, dims)?;
        let settled = !given.is_empty() || !dims.contains(&None);
        ensure!(settled, Axis, "which axes of shape {} have size 1 varies by row; name them", Shown(dims));
        let goes = |axis: usize| if given.is_empty() { dims[axis] == Some(1) } else { given.contains(&axis) };
        let pick = |axis| if goes(axis) { Pick::Only(axis) } else { Pick::whole(axis) };
        reindex(tensors, &(0..dims.len()).map(pick).collect::<Vec<_>>())
    })
}

/// Adds axes of size 1 at the given positions of the result, without a copy.
pub fn expand_dims(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("expand_dims", || {
        let (dims, rank) = (tensors.ty.dims(), tensors.ty.rank() + axes.len());
        let new = shape::axes(axes, &vec![None; rank]).map_err(|_| {
            error!(Axis, "new axes {axes:?} for shape {} must be distinct axes of a result of rank {rank}", Shown(dims))
        })?;
        let pick = |axis| {
            if new.contains(&axis) {
                Pick::New
            } else {
                Pick::whole(axis - new.iter().filter(|&&at| at < axis).count())
            }
        };
        reindex(tensors, &(0..rank).map(pick).collect::<Vec<_>>())
    })
}

/// A window of `size` on the leading axes, whose corner each row takes from a column of integers per axis.
///
/// A window that leaves the tensor is an error.
pub fn crop(tensors: &TensorArray, corner: &[&TensorArray], size: &[usize]) -> Result<TensorArray> {
    named("crop", || {
        let (tensors, axes) = (tensors.as_dense()?, size.len());
        ensure!(corner.len() == axes, Shape, "the corner has {} axes, but the size has {axes}", corner.len());
        let corner = corner.iter().map(|column| as_positions(column, true)).collect::<Result<Vec<_>>>()?;
        let rule = |dims: &[Dims]| {
            let fits =
                axes <= dims[0].len() && size.iter().zip(&dims[0]).all(|(&n, room)| room.is_none_or(|room| n <= room));
            ensure!(fits, Shape, "a window of {} does not fit in shape {}", Shown(size), Shown(&dims[0]));
            Ok(size.iter().copied().map(Some).chain(dims[0][axes..].iter().copied()).collect())
        };
        let inputs: Vec<&TensorArray> = std::iter::once(&*tensors).chain(&corner).collect();
        let corners: Vec<&[i64]> = corner.iter().map(|column| element::slice(column.flat_values())).collect();
        let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
        let mut outline = each_row(&inputs, &rule, &mut |block| {
            let (part, strides) = (&block.parts[0], shape::strides(&block.parts[0].shape));
            let mut start = part.start;
            for (axis, column) in corners.iter().enumerate() {
                let at = column[block.parts[axis + 1].start];
                let inside = usize::try_from(at).is_ok_and(|at| at <= part.shape[axis] - size[axis]);
                ensure!(
                    inside,
                    Index,
                    "a window of {} from {at} on axis {axis} leaves shape {}",
                    Shown(size),
                    Shown(&part.shape)
                );
                start += at as usize * strides[axis];
            }
            let view: Strides =
                block.shape.iter().zip(strides).map(|(&count, step)| Stride { count, step: step as isize }).collect();
            out.expect_rows(block.total(), tensors.len)?;
            out.strided(0, start, &view);
            Ok(())
        })?;
        outline.ty = outline.ty.named_like([&tensors.ty]);
        outline.fill(out.finish()?)
    })
}
