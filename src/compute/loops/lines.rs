//! Kernels that work along one axis: each layout is arranged into lines that lie end to end.

use std::ops::Range;

use arrow::array::ArrayRef;

use super::blocks::each_block;
use crate::array::values::gather::Gather;
use crate::array::values::strided::Stride;
use crate::limits::check_expansion;
use crate::types::{Dims, shape};
use crate::{DType, Offsets, Result, TensorArray, TensorType};

/// The length of a result's line from that of the given one.
pub(crate) type Resize<'a> = &'a dyn Fn(usize) -> usize;

/// Makes the lines of a result, end to end.
pub(crate) type LineKernel<'a> = &'a dyn Fn(&ArrayRef, &Offsets) -> Result<ArrayRef>;

fn resized(dims: &[Option<usize>], axis: usize, resize: Resize) -> Dims {
    dims.iter().enumerate().map(|(nth, &size)| if nth == axis { size.map(resize) } else { size }).collect()
}

/// The type that [`along_lines`] gives, but for its elements.
pub(crate) fn lines_type(ty: &TensorType, axis: isize, resize: Resize) -> Result<TensorType> {
    ty.refuse_sparse()?;
    let axis = shape::axis(axis, ty.dims())?;
    let source = if axis + 1 < ty.levels() { ty.as_dense()? } else { ty.clone() };
    Ok(source.with_list_dims(&resized(ty.dims(), axis, resize))?.named_like([ty]))
}

/// Runs `kernel` on the lines along `axis`. Nested lists must be rectangular for a line to run across them.
pub(crate) fn along_lines(
    tensors: &TensorArray,
    axis: isize,
    resize: Resize,
    kernel: LineKernel,
) -> Result<TensorArray> {
    let (ty, axis) =
        (lines_type(&tensors.require_complete()?.ty, axis, resize)?, shape::axis(axis, tensors.ty.dims())?);
    let result = TensorArray::on_valid_rows(&[tensors], |valid| arranged(&valid[0], axis, resize, kernel))?;
    let dtype = result.dtype();
    Ok(result.typed(ty.with_dtype(dtype)))
}

fn arranged(tensors: &TensorArray, axis: usize, resize: Resize, kernel: LineKernel) -> Result<TensorArray> {
    match tensors.lists() {
        Some((offsets, items)) if items.ty.rank() == 0 => {
            let made = TensorArray::scalars(kernel(items.flat_values(), offsets)?, None)?;
            return tensors.relisted(Offsets::from_lengths(offsets.lengths().map(resize)), made);
        }
        Some(_) if axis + 1 < tensors.ty.levels() => return arranged(&*tensors.as_dense()?, axis, resize, kernel),
        Some(_) if axis > 0 => return tensors.map_inside(1, &mut |items| arranged(items, axis - 1, resize, kernel)),
        _ => {}
    }
    let mut slabs = Vec::new();
    let outline = each_block(&[tensors], &|dims| Ok(resized(&dims[0], axis, resize)), &mut |block| {
        let (shape, size) = (&block.parts[0].shape, |sizes: &[usize]| sizes.iter().product::<usize>());
        slabs.push([block.count * size(&shape[..axis]), shape[axis], size(&shape[axis + 1..])]);
        Ok(())
    })?;
    let count: usize = slabs.iter().map(|[outer, _, inner]| outer * inner).sum();
    check_expansion(count.saturating_sub(tensors.flat_values().len()), 8)?;
    let lines = match slabs[..] {
        [[_, len, _]] => Offsets::uniform(count, len),
        _ => {
            Offsets::from_lengths(slabs.iter().flat_map(|&[outer, len, inner]| std::iter::repeat_n(len, outer * inner)))
        }
    };
    let made = kernel(&swapped(tensors.flat_values(), &slabs)?, &lines)?;
    let slabs: Vec<_> = slabs.into_iter().map(|[outer, len, inner]| [outer, inner, resize(len)]).collect();
    outline.fill(swapped(&made, &slabs)?)
}

/// Swaps the last two axes of each slab.
pub(super) fn swapped(values: &ArrayRef, slabs: &[[usize; 3]]) -> Result<ArrayRef> {
    if slabs.iter().all(|&[_, rows, columns]| rows == 1 || columns == 1) {
        return Ok(values.clone());
    }
    let (mut out, mut start) = (Gather::new(DType::from_arrow(values.data_type())?, &[values])?, 0);
    out.expect(values.len())?;
    for &[outer, rows, columns] in slabs {
        let axes = [(outer, rows * columns), (columns, 1), (rows, columns)];
        out.strided(0, start, &axes.map(|(count, step)| Stride { count, step: step as isize }));
        start += outer * rows * columns;
    }
    out.finish()
}

/// Runs of lines that together fit the cache, each with splits that start at 0, and its values.
pub(crate) fn pieces(lines: &Offsets) -> impl Iterator<Item = (Offsets, Range<usize>)> {
    const VALUES: usize = 4096;
    // Sorting takes lines sixteen at a time.
    let step = (VALUES * lines.rows() / lines.end().max(1)).clamp(1, VALUES).next_multiple_of(16);
    (0..lines.rows()).step_by(step).map(move |first| lines.window(first..lines.rows().min(first + step)))
}
