//! Element-wise choices among three columns, and closeness.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::Buffer;
use num_traits::{AsPrimitive, Float};

use super::arithmetic::{Binary, maximum, minimum};
use crate::array::values::cast::{bits_of, from_bits, narrow, to_dtype, truths};
use crate::array::values::element::{Number, slice, with_float, with_number, with_width};
use crate::array::values::gather::take_values;
use crate::compute::loops::blocks::{promoted, promoted_dtype};
use crate::compute::loops::broadcast::{elementwise, elementwise_type, zip_flags, zip3};
use crate::compute::loops::extremes::{larger, smaller};
use crate::error::named;
use crate::{DType, Result, TensorArray, TensorType};

/// Limits each element to the range from `low` to `high`, like `numpy.clip`. The elements are new.
///
/// # Errors
/// If the shapes cannot be broadcast, the elements are not numbers, or unstored entries would not stay zero.
pub fn clip(tensors: &TensorArray, low: &TensorArray, high: &TensorArray) -> Result<TensorArray> {
    named("clip", || {
        let ty = clip_type(&tensors.ty, &low.ty, &high.ty)?;
        if ty.is_sparse() || low.ty.rank() + high.ty.rank() > 0 {
            return minimum(&maximum(tensors, low)?, high);
        }
        let working = ty.dtype().working_type();
        let result = elementwise(&[tensors, low, high], &|operands, total| {
            let operands = operands.iter().map(|values| to_dtype(values, working)).collect::<Result<Vec<_>>>()?;
            narrow(with_number!(working, T => clipped::<T>(&operands, total)), ty.dtype())
        });
        Ok(result?.typed(ty))
    })
}

fn clipped<T: Number>(operands: &[ArrayRef], total: usize) -> ArrayRef {
    let [values, low, high] = [0, 1, 2].map(|nth| slice::<T>(&operands[nth]));
    T::into_array(zip3(values, low, high, total, |value, low, high| smaller(larger(value, low), high)))
}

pub(crate) fn clip_type(ty: &TensorType, low: &TensorType, high: &TensorType) -> Result<TensorType> {
    Binary::Minimum.result_type(&Binary::Maximum.result_type(ty, low)?, high)
}

pub(crate) fn select_type(condition: &TensorType, a: &TensorType, b: &TensorType) -> Result<TensorType> {
    let dtype = promoted_dtype(&[a, b])?;
    condition.dtype().require_number()?;
    Ok(elementwise_type(&[condition, a, b])?.with_dtype(dtype))
}

/// Elements of `a` where `condition` is true or non-zero, and of `b` elsewhere, like `numpy.where`.
/// The elements are copied.
///
/// # Errors
/// If the shapes cannot be broadcast, `a` and `b` have no common type, or an operand is sparse.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let (mask, values) = (TensorArray::from_json("[true, false]", None)?, TensorArray::from_json("[5, 6]", None)?);
/// assert_eq!(compute::select(&mask, &values, &TensorArray::scalar(0i64))?.to_json(0)?, "[5, 0]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn select(condition: &TensorArray, a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("select", || {
        select_type(&condition.ty, &a.ty, &b.ty)?;
        let choices = promoted(&[a, b])?;
        elementwise(&[condition, &choices[0], &choices[1]], &|operands, total| {
            choose(slice(&truths(&operands[0])?), &operands[1], &operands[2], total)
        })
    })
}

/// `total` values, of `a` where `wanted` is not 0 and of `b` elsewhere. All three repeat in cycles.
pub(crate) fn choose(wanted: &[u8], a: &ArrayRef, b: &ArrayRef, total: usize) -> Result<ArrayRef> {
    let dtype = DType::from_arrow(a.data_type())?;
    if dtype.is_text() {
        let place = |at: usize| if wanted[at % wanted.len()] != 0 { at % a.len() } else { a.len() + at % b.len() };
        return take_values(&arrow::compute::concat(&[a, b])?, &Vec::from_iter((0..total).map(place)));
    }
    from_bits(with_width!(dtype, B => chosen::<B>(wanted, &bits_of(a), &bits_of(b), total)), dtype)
}

fn chosen<B: Number>(wanted: &[u8], a: &[B], b: &[B], total: usize) -> Buffer {
    zip3(wanted, a, b, total, |wanted, a, b| if wanted != 0 { a } else { b }).into()
}

pub(crate) fn isclose_type(a: &TensorType, b: &TensorType) -> Result<TensorType> {
    a.dtype().require_number().and(b.dtype().require_number())?;
    Ok(elementwise_type(&[a, b])?.with_dtype(DType::Bool))
}

/// Whether `|a - b| <= atol + rtol * |b|` for each element, like `numpy.isclose`. The elements are new.
///
/// # Errors
/// If the shapes cannot be broadcast, the elements are not numbers, or an operand is sparse.
pub fn isclose(a: &TensorArray, b: &TensorArray, rtol: f64, atol: f64, equal_nan: bool) -> Result<TensorArray> {
    named("isclose", || {
        isclose_type(&a.ty, &b.ty)?;
        let working = a.dtype().promote(b.dtype().mean_type())?.working_type();
        elementwise(&[a, b], &|operands, total| {
            let (a, b) = (to_dtype(&operands[0], working)?, to_dtype(&operands[1], working)?);
            Ok(with_float!(working, T => close::<T>(slice(&a), slice(&b), total, [rtol.as_(), atol.as_()], equal_nan)))
        })
    })
}

fn close<T: Float>(a: &[T], b: &[T], total: usize, [rtol, atol]: [T; 2], equal_nan: bool) -> ArrayRef {
    zip_flags(a, b, total, move |a, b| {
        ((a - b).abs() <= atol + rtol * b.abs()) & b.is_finite() | (a == b) | equal_nan & a.is_nan() & b.is_nan()
    })
}
