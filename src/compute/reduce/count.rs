//! How many of a row's elements fall into each bin.

use arrow::array::ArrayRef;
use num_traits::AsPrimitive;

use crate::array::values::cast::{round_to, to_dtype};
use crate::array::values::element::{Element, Number, slice, with_float};
use crate::error::named;
use crate::limits::check_expansion;
use crate::{DType, Result, TensorArray, TensorType};

/// Counts by `bin`, which gives `bins` for what is left out. Unstored entries count as zeros.
fn counted<T: Number>(
    tensors: &TensorArray,
    values: &[T],
    bins: usize,
    bin: impl Fn(T) -> usize,
) -> Result<TensorArray> {
    let ty = TensorType::fixed(DType::Int64, &[bins])?;
    check_expansion(tensors.len.saturating_mul(bins), 8)?;
    let mut counts = vec![0i64; tensors.len * bins];
    for row in tensors.valid_rows() {
        let (counts, stored) = (&mut counts[row * bins..][..bins], &values[tensors.span(row)]);
        let mut add = |value: T, times: usize| {
            if let Some(count) = counts.get_mut(bin(value)) {
                *count += times as i64;
            }
        };
        stored.iter().for_each(|&value| add(value, 1));
        if tensors.is_sparse() {
            add(T::ZERO, tensors.row_shape(row).iter().product::<usize>() - stored.len());
        }
    }
    Ok(TensorArray::fixed(ty, tensors.len, tensors.nulls.clone(), i64::into_array(counts)))
}

pub(crate) fn bincount_type(ty: &TensorType, length: usize) -> Result<TensorType> {
    if ty.dtype() != DType::Bool {
        ty.dtype().require_integer("the values to count")?;
    }
    ensure!(length > 0, Value, "length must be 1 or more");
    TensorType::fixed(DType::Int64, &[length])
}

/// How often each integer below `length` occurs among all elements of a row. The elements are new.
///
/// # Errors
/// If an element is not an integer from 0 to below `length`.
pub fn bincount(tensors: &TensorArray, length: usize) -> Result<TensorArray> {
    named("bincount", || {
        bincount_type(&tensors.require_complete()?.ty, length)?;
        let integers = tensors.astype(DType::Int64)?;
        let ids = slice::<i64>(integers.flat_values());
        tensors.check_values(
            |at| ids[at] as u64 >= length as u64,
            |at| error!(Value, "{} is out of range for a length of {length}", ids[at]),
        )?;
        counted(tensors, ids, length, |id| id as usize)
    })
}

pub(crate) fn histogram_type(ty: &TensorType, bins: usize, low: f64, high: f64) -> Result<TensorType> {
    ty.dtype().require_number()?;
    ensure!(bins > 0, Value, "bins must be 1 or more");
    ensure!(
        low < high && (high - low).is_finite(),
        Value,
        "expected low below high by a finite distance, but got {low:?} to {high:?}"
    );
    TensorType::fixed(DType::Int64, &[bins])
}

/// The counts of a row's elements in equal bins, of which the last includes `high`, like `numpy.histogram`.
/// NaN and elements outside the range are left out. The elements are new.
///
/// # Errors
/// If there is no bin, the range is empty or not finite, or the elements are not numbers.
pub fn histogram(tensors: &TensorArray, bins: usize, low: f64, high: f64) -> Result<TensorArray> {
    named("histogram", || {
        histogram_type(&tensors.require_complete()?.ty, bins, low, high)?;
        check_expansion(bins, 8)?;
        // The edges are rounded as the elements were, so that a `float32` 0.7 lies in the bin that starts at 0.7.
        let (dtype, width) = (tensors.dtype().mean_type(), (high - low) / bins as f64);
        let edges = (0..bins).map(|nth| nth as f64 * width + low).chain([high]).collect();
        let edges = to_dtype(&round_to(f64::into_array(edges), dtype)?, DType::Float64)?;
        let values = to_dtype(tensors.flat_values(), dtype.working_type())?;
        with_float!(dtype.working_type(), T => in_bins::<T>(tensors, &values, slice(&edges), low, width))
    })
}

fn in_bins<T: Number + AsPrimitive<f64>>(
    tensors: &TensorArray,
    values: &ArrayRef,
    edges: &[f64],
    low: f64,
    width: f64,
) -> Result<TensorArray> {
    let (bins, scale) = (edges.len() - 1, width.recip());
    counted(tensors, slice::<T>(values), bins, |value| {
        let value = value.as_();
        let guess = (((value - low) * scale) as u32 as usize).min(bins - 1);
        if (edges[guess]..edges[guess + 1]).contains(&value) {
            return guess;
        }
        let is_inside = (edges[0]..=edges[bins]).contains(&value);
        if is_inside { edges[1..bins].partition_point(|&edge| edge <= value) } else { bins }
    })
}
