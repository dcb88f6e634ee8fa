//! Facts about each row.

use crate::array::Element;
use crate::array::values::cast::count_marks;
use crate::error::named;
use crate::types::shape as shapes;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

fn count_each(tensors: &TensorArray, count: impl Fn(usize) -> usize) -> Result<TensorArray> {
    TensorArray::scalars(
        i64::into_array((0..tensors.len).map(|row| count(row) as i64).collect()),
        tensors.nulls.clone(),
    )
}

/// The shape of each row as an `int64` vector. Ragged rows give their bounding shape. The elements are new.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// assert_eq!(compute::shape(&grids)?.values::<i64>()?, [2, 2]);
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn shape(tensors: &TensorArray) -> Result<TensorArray> {
    let sizes = (0..tensors.len).flat_map(|row| tensors.row_shape(row)).map(|size| size as i64).collect();
    Ok(TensorArray::fixed(
        TensorType::fixed(DType::Int64, &[tensors.ty.rank()])?,
        tensors.len,
        tensors.nulls.clone(),
        i64::into_array(sizes),
    ))
}

/// The smallest dense shape that holds each row. It is [`shape`] under TensorFlow's name. The elements are new.
pub fn bounding_shape(tensors: &TensorArray) -> Result<TensorArray> {
    shape(tensors)
}

/// The number of elements of each row, unstored ones included. The elements are new.
pub fn size(tensors: &TensorArray) -> Result<TensorArray> {
    count_each(tensors, |row| {
        if tensors.is_sparse() { tensors.row_shape(row).iter().product() } else { tensors.span(row).len() }
    })
}

/// The stored entries of each sparse row, as in SciPy, or the non-zero elements of any other. The elements are new.
pub fn nnz(tensors: &TensorArray) -> Result<TensorArray> {
    named("nnz", || {
        if tensors.is_sparse() {
            return count_each(tensors, |row| tensors.span(row).len());
        }
        let nonzero = crate::array::values::cast::nonzero(tensors.require_complete()?.flat_values())?;
        count_each(tensors, |row| count_marks(&nonzero, tensors.span(row)))
    })
}

/// The flat indices of each sparse row's stored entries, as a list. The indices are shared.
///
/// # Errors
/// If the tensors are not sparse.
pub fn stored_indices(tensors: &TensorArray) -> Result<TensorArray> {
    let (Some(offsets), Some(indices)) = (tensors.offsets(), tensors.indices()) else {
        return Err(not_sparse(&tensors.ty).in_function("stored_indices"));
    };
    tensors.relisted(offsets.clone(), TensorArray::scalars(indices.to_arrow(), None)?)
}

pub(crate) fn stored_indices_type(ty: &TensorType) -> Result<TensorType> {
    let dtype = if ty.has_large_indices() { DType::Int64 } else { DType::Int32 };
    if ty.is_sparse() { ty.one_list(dtype) } else { Err(not_sparse(ty)) }
}

fn not_sparse(ty: &TensorType) -> crate::Error {
    error!(Layout, "expected sparse tensors, but they are {ty}")
}

/// The stored elements of each row in row-major order, as a list.
/// They are shared, unless a fixed column has null rows.
pub fn stored_values(tensors: &TensorArray) -> Result<TensorArray> {
    let lengths = (0..tensors.len).map(|row| if tensors.is_null(row) { 0 } else { tensors.span(row).len() });
    let values = tensors.only(tensors.len, tensors.nulls())?.values_with_null_items()?;
    tensors.relisted(Offsets::from_lengths(lengths), TensorArray::from_arrow(&values)?)
}

/// The length of each list on `axis`, as a tensor of the axes before it. Axis 0 gives a plain number.
/// The elements are new.
///
/// # Errors
/// If the axis is out of range, or lies inside sparse tensors.
pub fn row_lengths(tensors: &TensorArray, axis: isize) -> Result<TensorArray> {
    named("row_lengths", || {
        let axis = shapes::axis(axis, tensors.require_complete()?.ty.dims())?;
        tensors.map_inside(axis, &mut |lists| match lists.row_splits() {
            Some(offsets) => count_each(lists, |row| offsets.range(row).len()),
            None => count_each(lists, |row| lists.row_shape(row)[0]),
        })
    })
}

pub(crate) fn row_lengths_type(ty: &TensorType, axis: isize) -> Result<TensorType> {
    ty.around(shapes::axis(axis, ty.dims())?, TensorType::scalar(DType::Int64))
}
