//! Identity matrices, grids of coordinates, and tensors shaped like others.

use crate::array::values::cast::to_dtype;
use crate::array::values::element::Element;
use crate::array::values::gather::Gather;
use crate::array::values::strided::{self, Stride, Strides};
use crate::compute::loops::blocks::{each_block, promoted, promoted_dtype, types_of};
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::Dims;
use crate::{DType, Result, TensorArray, TensorType};

const SMALL_GRID: usize = 64;

/// One row: a matrix with ones on the diagonal `k`, like `numpy.eye`.
///
/// # Errors
/// If it is past a limit, or `dtype` is text.
pub fn eye(rows: usize, columns: usize, k: i64, dtype: DType) -> Result<TensorArray> {
    named("eye", || {
        let ty = TensorType::fixed(dtype.require_number()?, &[rows, columns])?;
        check_expansion(rows * columns, dtype.width())?;
        let flags = (0..rows).flat_map(|row| (0..columns).map(move |column| u8::from(column as i64 - row as i64 == k)));
        Ok(TensorArray::fixed(ty, 1, None, to_dtype(&u8::into_array(flags.collect()), dtype)?))
    })
}

/// The axis of a grid along which each of `count` vectors runs.
fn axis_of(vector: usize, count: usize, is_cartesian: bool) -> usize {
    if is_cartesian && count > 1 && vector < 2 { 1 - vector } else { vector }
}

fn grid_dims(vectors: &[Dims], is_cartesian: bool) -> Dims {
    let sizes = (0..vectors.len()).map(|axis| vectors[axis_of(axis, vectors.len(), is_cartesian)][0]);
    std::iter::once(Some(vectors.len())).chain(sizes).collect()
}

pub(crate) fn meshgrid_type(vectors: &[&TensorType], is_cartesian: bool) -> Result<TensorType> {
    let dims = vectors.iter().map(|ty| {
        ensure!(ty.rank() == 1, Shape, "expected vectors, but found {ty}");
        ty.refuse_sparse().map(|()| ty.dims().into())
    });
    TensorType::dense(promoted_dtype(vectors)?, &grid_dims(&dims.collect::<Result<Vec<_>>>()?, is_cartesian))
}

/// The grids of `numpy.meshgrid`, stacked on a new first axis. If `is_cartesian`, the first vector runs along the
/// second axis of a grid, as with NumPy's `xy`. The elements are copied.
///
/// # Errors
/// If an operand is no dense vector, or they have no common type.
pub fn meshgrid(vectors: &[&TensorArray], is_cartesian: bool) -> Result<TensorArray> {
    named("meshgrid", || {
        let (ty, vectors) = (meshgrid_type(&types_of(vectors), is_cartesian)?, promoted(vectors)?);
        let vectors = vectors.iter().map(TensorArray::require_complete).collect::<Result<Vec<_>>>()?;
        let mut out = Gather::new(ty.dtype(), &Vec::from_iter(vectors.iter().map(|vector| vector.flat_values())))?;
        let outline = each_block(&vectors, &|dims| Ok(grid_dims(dims, is_cartesian)), &mut |block| {
            out.expect(block.total())?;
            let view = |nth: usize| -> Strides {
                let (own, sizes) = (axis_of(nth, vectors.len(), is_cartesian), block.shape[1..].iter().enumerate());
                sizes.map(|(axis, &count)| Stride { count, step: (axis == own).into() }).collect()
            };
            let views: Vec<_> = (0..vectors.len()).map(view).collect();
            // Small grids are quicker to move by a table of their places.
            let table = |view: &Strides| {
                let (mut places, own) = (Vec::new(), Vec::from_iter(0..SMALL_GRID));
                strided::copy(&own, 0, view, &mut places);
                places
            };
            let is_small = block.count > 1 && block.shape[1..].iter().product::<usize>() <= SMALL_GRID;
            let tables: Vec<_> = views.iter().filter(|_| is_small).map(table).collect();
            for row in 0..block.count {
                for (nth, part) in block.parts.iter().enumerate() {
                    match tables.get(nth) {
                        Some(places) => out.blocks(nth, part.start_of(row), places, 1),
                        None => out.strided(nth, part.start_of(row), &views[nth]),
                    }
                }
            }
            Ok(())
        })?;
        outline.fill(out.finish()?)
    })
}

pub(crate) fn full_like_type(ty: &TensorType, value: &TensorType, dtype: DType) -> Result<TensorType> {
    ty.refuse_sparse()?;
    ensure!(value.rank() == 0, Shape, "expected a plain value, but found {value}");
    Ok(ty.clone().with_dtype(value.dtype().require_castable(dtype)?))
}

/// Tensors of the same shapes, filled with each row's `value` as `dtype`, like `numpy.full_like`. The elements are new.
///
/// # Errors
/// If `value` is no plain value that `dtype` holds, or the tensors are sparse.
pub fn full_like(tensors: &TensorArray, value: &TensorArray, dtype: DType) -> Result<TensorArray> {
    named("full_like", || {
        full_like_type(&tensors.require_complete()?.ty, &value.ty, dtype)?;
        let (value, is_shared) = (value.astype(dtype)?, value.len == 1 && !value.is_null(0));
        TensorArray::on_valid_rows(&[tensors, &value][..if is_shared { 1 } else { 2 }], |valid| {
            let (tensors, value) = (&valid[0], valid.get(1).unwrap_or(&value));
            let mut out = Gather::new(dtype, &[value.flat_values()])?;
            out.expect(tensors.flat_values().len())?;
            if is_shared {
                out.cycle(0, 0..1, tensors.flat_values().len());
            } else {
                (0..tensors.len).for_each(|row| out.cycle(0, row..row + 1, tensors.span(row).len()));
            }
            tensors.with_values(out.finish()?)
        })
    })
}
