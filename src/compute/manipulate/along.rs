//! Picking by positions that differ from line to line.

use super::take::{as_positions, positions_type};
use crate::array::values::element::slice;
use crate::array::values::gather::Gather;
use crate::compute::loops::blocks::{block_type, each_block};
use crate::error::named;
use crate::types::{Dims, Shown, shape};
use crate::{Result, TensorArray, TensorType};

fn picked_dims(dims: &[Dims], axis: usize) -> Result<Dims> {
    let (mut own, wanted) = (dims[0].clone(), &dims[1]);
    own[axis] = Some(1);
    shape::broadcast(&own, wanted).map_err(|_| {
        error!(Shape, "indices of shape {} do not fit shape {} off axis {axis}", Shown(wanted), Shown(&dims[0]))
    })
}

/// Nested lists are paired list by list, so that they need not be rectangular.
fn goes_inside(ty: &TensorType, axis: usize) -> bool {
    axis > 0 && ty.levels() > 1
}

pub(crate) fn take_along_axis_type(ty: &TensorType, indices: &TensorType, axis: isize) -> Result<TensorType> {
    let (axis, dense) = (shape::axis(axis, ty.dims())?, positions_type(indices)?);
    ensure!(indices.rank() == ty.rank(), Shape, "expected indices with {} axes, but found {indices}", ty.rank());
    if goes_inside(ty, axis) {
        return ty.around(
            1,
            take_along_axis_type(&ty.items()?, &indices.as_ragged(indices.rank())?.items()?, axis as isize - 1)?,
        );
    }
    Ok(block_type(&[&ty.as_dense()?, &dense], &|dims| picked_dims(dims, axis))?.with_dtype(ty.dtype()).named_like([ty]))
}

/// From each line along `axis`, the elements at that line's `indices`, like `numpy.take_along_axis`.
/// The elements are copied.
///
/// # Errors
/// If the ranks differ, the other axes cannot be broadcast, an index is out of range, or an operand is sparse.
pub fn take_along_axis(tensors: &TensorArray, indices: &TensorArray, axis: isize) -> Result<TensorArray> {
    named("take_along_axis", || {
        let ty = take_along_axis_type(&tensors.require_complete()?.ty, &indices.require_complete()?.ty, axis)?;
        let axis = shape::axis(axis, tensors.ty.dims())?;
        Ok(TensorArray::on_valid_rows(&[tensors, indices], |valid| picked(&valid[0], &valid[1], axis))?.typed(ty))
    })
}

fn picked(tensors: &TensorArray, indices: &TensorArray, axis: usize) -> Result<TensorArray> {
    if goes_inside(&tensors.ty, axis) {
        let ((offsets, items), (theirs, wanted)) =
            (tensors.split_first_axis()?, indices.as_ragged(indices.ty.rank())?.split_first_axis()?);
        if let Some(row) = offsets.first_difference(&theirs) {
            return Err(error!(Shape, "the tensor and the indices differ in their number of lists").at_row(row));
        }
        let inner = picked(&items, &wanted, axis - 1).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
        return tensors.relisted(offsets, inner);
    }
    let (tensors, indices) = (tensors.as_dense()?, as_positions(indices)?);
    let (wanted, mut positions) = (slice::<i64>(indices.flat_values()), Vec::new());
    let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
    let outline = each_block(&[&tensors, &indices], &|dims| picked_dims(dims, axis), &mut |block| {
        let [source, given] = block.parts else { return Ok(()) };
        out.expect(block.total())?;
        let (len, last) = (source.shape[axis], block.shape.len() - 1);
        let steps = |sizes: &[usize]| {
            Vec::from_iter(
                shape::strides(sizes).iter().zip(sizes).map(|(&step, &size)| if size == 1 { 0 } else { step }),
            )
        };
        let (mut own, theirs) = (steps(&source.shape), steps(&given.shape));
        let along = std::mem::take(&mut own[axis]);
        // Where each line of the result starts in a row of either operand.
        let start = |line: usize| {
            let at = shape::coordinates(line, &block.shape[..last]);
            [&own, &theirs].map(|steps| at.iter().zip(steps).map(|(at, step)| at * step).sum::<usize>())
        };
        let lines = if block.total() == 0 { 0 } else { block.shape[..last].iter().product() };
        let starts: Vec<_> = (0..lines).map(start).collect();
        for row in 0..block.count {
            for &[start, first] in &starts {
                let (start, wanted) = (source.start_of(row) + start, &wanted[given.start_of(row) + first..]);
                for nth in 0..block.shape[last] {
                    let place = shape::position(wanted[nth * theirs[last]], len);
                    let place = place.map_err(|error| if block.count > 1 { error.at_row(row) } else { error })?;
                    positions.push(start + nth * own[last] + place * along);
                }
            }
            if positions.len() >= 2048 || row + 1 == block.count {
                out.blocks(0, 0, &positions, 1);
                positions.clear();
            }
        }
        Ok(())
    })?;
    outline.fill(out.finish()?)
}
