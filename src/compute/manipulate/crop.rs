//! Windows on the leading axes, whose places and sizes may differ by row.

use super::take::{as_positions, check_position};
use crate::array::Frame;
use crate::array::values::element::{self, Element};
use crate::array::values::gather::Gather;
use crate::array::values::strided::{Stride, Strides};
use crate::compute::loops::blocks::{each_row_unless_constant, types_of};
use crate::error::named;
use crate::types::{Dims, Shown, shape};
use crate::{Result, TensorArray, TensorType};

/// A window of `size` on the leading axes, whose corner each row takes from a column of integers per axis.
/// The elements are copied.
///
/// # Errors
/// If a window leaves its tensor, or the tensors are sparse.
pub fn crop(tensors: &TensorArray, corner: &[&TensorArray], size: &[usize]) -> Result<TensorArray> {
    named("crop", || {
        let (ty, tensors) = (crop_type(&tensors.ty, &types_of(corner), size)?, tensors.as_dense()?);
        let corner = corner.iter().map(|column| as_positions(column)).collect::<Result<Vec<_>>>()?;
        let rule = |dims: &[Dims]| cropped_dims(&dims[0], size);
        let inputs: Vec<&TensorArray> = std::iter::once(&*tensors).chain(&corner).collect();
        let corners: Vec<&[i64]> = corner.iter().map(|column| element::slice(column.flat_values())).collect();
        let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
        let outline = each_row_unless_constant(&inputs, &rule, &mut |block| {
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
            let inside = block.shape.iter().zip(strides).map(|(&count, step)| Stride { count, step: step as isize });
            let view: Strides = std::iter::once(block.rows_of(0)).chain(inside).collect();
            out.expect_rows(block.total(), tensors.len / block.count)?;
            out.strided(0, start, &view);
            Ok(())
        })?;
        Ok(outline.fill(out.finish()?)?.typed(ty))
    })
}

fn cropped_dims(dims: &[Option<usize>], size: &[usize]) -> Result<Dims> {
    let fits = size.len() <= dims.len() && size.iter().zip(dims).all(|(&n, room)| room.is_none_or(|room| n <= room));
    ensure!(fits, Shape, "a window of {} does not fit in shape {}", Shown(size), Shown(dims));
    Ok(size.iter().copied().map(Some).chain(dims[size.len()..].iter().copied()).collect())
}

pub(crate) fn crop_type(ty: &TensorType, corner: &[&TensorType], size: &[usize]) -> Result<TensorType> {
    let dense = ty.as_dense()?;
    ensure!(corner.len() == size.len(), Shape, "the corner has {} axes, but the size has {}", corner.len(), size.len());
    corner.iter().try_for_each(|position| check_position(position))?;
    Ok(dense.with_dims(&cropped_dims(ty.dims(), size)?)?.named_like([ty]))
}

/// Like [`crop`], with sizes that each row takes from a column too. The elements are copied.
///
/// # Errors
/// As for [`crop`], or if a size is negative.
pub fn crop_each(tensors: &TensorArray, corner: &[&TensorArray], size: &[&TensorArray]) -> Result<TensorArray> {
    named("crop", || {
        let ty = crop_each_type(&tensors.ty, &types_of(corner), &types_of(size))?;
        let bounds = corner.iter().chain(size).map(|column| as_positions(column)).collect::<Result<Vec<_>>>()?;
        let tensors = tensors.as_dense()?;
        TensorArray::on_valid_rows(&Vec::from_iter(std::iter::once(&*tensors).chain(&bounds)), |columns| {
            let (tensors, (corner, size)) = (&columns[0], columns[1..].split_at(corner.len()));
            let (mut frame, mut out) = (Frame::default(), Gather::new(tensors.dtype(), &[tensors.flat_values()])?);
            for row in 0..tensors.len {
                let (whole, mut start) = (tensors.row_shape(row), tensors.first_value(row));
                let (mut window, strides) = (whole.clone(), shape::strides(&whole));
                for (axis, bounds) in corner.iter().zip(size).enumerate() {
                    let [at, count] =
                        <[_; 2]>::from(bounds).map(|column| element::slice::<i64>(column.flat_values())[row]);
                    if at < 0 || count < 0 || at.saturating_add(count) > whole[axis] as i64 {
                        let error = error!(
                            Index,
                            "a window of {count} from {at} on axis {axis} leaves shape {}",
                            Shown(&whole)
                        );
                        return Err(error.at_row(row));
                    }
                    (start, window[axis]) = (start + at as usize * strides[axis], count as usize);
                }
                let view: Strides =
                    window.iter().zip(strides).map(|(&count, step)| Stride { count, step: step as isize }).collect();
                out.strided(0, start, &view);
                frame.push(&window);
            }
            Ok(frame.finish(ty.clone(), out.finish()?)?.typed(ty))
        })
    })
}

pub(crate) fn crop_each_type(ty: &TensorType, corner: &[&TensorType], size: &[&TensorType]) -> Result<TensorType> {
    let smallest = crop_type(ty, corner, &vec![0; size.len()])?;
    size.iter().try_for_each(|size| check_position(size))?;
    let dims = shape::joined(&[&vec![None; size.len()], &smallest.dims()[size.len()..]]);
    Ok(smallest.with_dims(&dims)?.named_like([ty]))
}

/// The middle `height` by `width` of the first two axes. Half a pixel rounds to even, as in torchvision.
/// The elements are copied.
///
/// # Errors
/// If a tensor is smaller, or the tensors are sparse.
pub fn center_crop(tensors: &TensorArray, height: usize, width: usize) -> Result<TensorArray> {
    named("center_crop", || {
        center_crop_type(&tensors.ty, height, width)?;
        let start = |(axis, size): (usize, usize)| {
            let at = |row| (tensors.row_shape(row)[axis].saturating_sub(size) as f64 / 2.0).round_ties_even() as i64;
            let rows = if tensors.ty.dims()[axis].is_some() { tensors.len.min(1) } else { tensors.len };
            TensorArray::scalars(i64::into_array((0..rows).map(at).collect()), None)
        };
        crop(tensors, &[&start((0, height))?, &start((1, width))?], &[height, width])
    })
}

pub(crate) fn center_crop_type(ty: &TensorType, height: usize, width: usize) -> Result<TensorType> {
    crop_type(ty, &[&TensorType::scalar(crate::DType::Int64); 2], &[height, width])
}
