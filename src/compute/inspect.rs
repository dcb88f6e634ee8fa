//! Facts about each row.

use crate::array::Element;
use crate::error::named;
use crate::types::shape as shapes;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

fn count_each(tensors: &TensorArray, count: impl Fn(usize) -> usize) -> Result<TensorArray> {
    TensorArray::scalars(
        i64::into_array((0..tensors.len).map(|row| count(row) as i64).collect()),
        tensors.nulls.clone(),
    )
}

/// The shape of each row as an `int64` vector. Ragged rows give their bounding shape.
pub fn shape(tensors: &TensorArray) -> Result<TensorArray> {
    let sizes = (0..tensors.len).flat_map(|row| tensors.row_shape(row)).map(|size| size as i64).collect();
    Ok(TensorArray::fixed(
        TensorType::fixed(DType::Int64, &[tensors.ty.rank()])?,
        tensors.len,
        tensors.nulls.clone(),
        i64::into_array(sizes),
    ))
}

/// The smallest dense shape that holds each row. It is [`shape`] under TensorFlow's name.
pub fn bounding_shape(tensors: &TensorArray) -> Result<TensorArray> {
    shape(tensors)
}

/// The number of elements of each row, unstored ones included.
pub fn size(tensors: &TensorArray) -> Result<TensorArray> {
    count_each(tensors, |row| {
        if tensors.is_sparse() { tensors.row_shape(row).iter().product() } else { tensors.span(row).len() }
    })
}

/// The stored entries of each sparse row, as in SciPy, or the non-zero elements of any other.
pub fn nnz(tensors: &TensorArray) -> Result<TensorArray> {
    named("nnz", || {
        if tensors.is_sparse() {
            return count_each(tensors, |row| tensors.span(row).len());
        }
        let nonzero = crate::array::values::cast::nonzero(tensors.require_complete()?.flat_values())?;
        count_each(tensors, |row| nonzero.slice(tensors.first_value(row), tensors.span(row).len()).count_set_bits())
    })
}

/// The flat indices of each sparse row's stored entries, as a list.
pub fn stored_indices(tensors: &TensorArray) -> Result<TensorArray> {
    let (Some(offsets), Some(indices)) = (tensors.offsets(), tensors.indices()) else {
        return Err(
            error!(Layout, "expected sparse tensors, but they are {}", tensors.ty).in_function("stored_indices")
        );
    };
    tensors.relisted(offsets.clone(), TensorArray::scalars(indices.to_arrow(), None)?)
}

/// The stored elements of each row in row-major order, as a list.
pub fn stored_values(tensors: &TensorArray) -> Result<TensorArray> {
    let lengths = (0..tensors.len).map(|row| if tensors.is_null(row) { 0 } else { tensors.span(row).len() });
    let values = tensors.only(tensors.len, tensors.nulls())?.values_with_null_items()?;
    tensors.relisted(Offsets::from_lengths(lengths), TensorArray::from_arrow(&values)?)
}

/// The length of each list on `axis`, as a tensor of the axes before it. Axis 0 gives a plain number.
pub fn row_lengths(tensors: &TensorArray, axis: isize) -> Result<TensorArray> {
    named("row_lengths", || {
        let axis = shapes::axis(axis, tensors.require_complete()?.ty.dims())?;
        tensors.map_inside(axis, &mut |lists| match lists.row_splits() {
            Some(offsets) => count_each(lists, |row| offsets.range(row).len()),
            None => count_each(lists, |row| lists.row_shape(row)[0]),
        })
    })
}
