//! Kernels that reduce some axes and scale each element by the result.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use num_traits::{AsPrimitive, Float};

use super::along_axes::{fold_axes, fold_type, norm, reduce};
use crate::array::values::cast::{narrow, one_nan, to_dtype};
use crate::array::values::element::{Number, slice, vectorized, with_float};
use crate::compute::elementwise::arithmetic::{divide, subtract};
use crate::compute::elementwise::transcendental::{exp, log};
use crate::compute::loops::line_folds::{Raised, exponentials};
use crate::compute::loops::lines::along_lines;
use crate::compute::loops::segments::{Fold, Reduction};
use crate::error::named;
use crate::types::shape;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

/// That of tensors that are reduced over `axes` and scaled by the result.
pub(crate) fn scaled_type(ty: &TensorType, axes: &[isize]) -> Result<TensorType> {
    let (dtype, axes) = (ty.dtype().require_number()?.mean_type(), shape::axes_or_all(axes, ty.dims())?);
    // A reduction across uneven lists is as long as the longest, and would stretch the lists of one item.
    let across_lists = (1..ty.levels()).any(|level| axes.contains(&(level - 1)) && !axes.contains(&level));
    Ok(if across_lists { ty.as_dense()? } else { ty.clone() }.with_dtype(dtype))
}

/// Runs `compose`, which reduces `axes` and broadcasts back, in at least `float32`, and rounds to the type of a mean.
fn in_floats(
    tensors: &TensorArray,
    axes: &[isize],
    compose: impl FnOnce(&TensorArray) -> Result<TensorArray>,
) -> Result<TensorArray> {
    let ty = scaled_type(&tensors.require_complete()?.ty, axes)?;
    let tensors = if ty.layout() == tensors.ty.layout() { Cow::Borrowed(tensors) } else { tensors.as_dense()? };
    let result = compose(&*tensors.astype(ty.dtype().working_type())?)?;
    result.with_values(narrow(result.flat_values().clone(), ty.dtype())?)
}

fn or_last(axes: &[isize]) -> &[isize] {
    if axes.is_empty() { &[-1] } else { axes }
}

pub(crate) fn softmax_type(ty: &TensorType, axes: &[isize]) -> Result<TensorType> {
    ty.refuse_sparse()?;
    fold_type(ty, Fold::Plain(Reduction::Max), or_last(axes), true)?;
    scaled_type(ty, or_last(axes))
}

/// `exp(x) / sum(exp(x))` over the given axes, or the last if none is given, without overflow. The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or the tensors are sparse.
pub fn softmax(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("softmax", || shares(tensors, or_last(axes), false))
}

/// The logarithm of [`softmax`], which stays finite where that is 0. The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or the tensors are sparse.
pub fn log_softmax(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("log_softmax", || shares(tensors, or_last(axes), true))
}

fn shares(tensors: &TensorArray, axes: &[isize], as_logs: bool) -> Result<TensorArray> {
    softmax_type(&tensors.ty, axes)?;
    in_floats(tensors, axes, |floats| {
        if let [axis] = *axes {
            return along_lines(floats, axis, &|len| len, &|values, lines| {
                Ok(with_float!(floats.dtype(), T => line_shares::<T>(slice(values), lines, as_logs)))
            });
        }
        let shifted = subtract(floats, &fold_axes(floats, Fold::Plain(Reduction::Max), axes, true)?)?;
        let raised = exp(&shifted)?;
        let sums = reduce(&raised, Reduction::Sum, axes, true)?;
        if as_logs { subtract(&shifted, &log(&sums)?) } else { divide(&raised, &sums) }
    })
}

fn line_shares<T: Raised>(values: &[T], lines: &Offsets, as_logs: bool) -> ArrayRef {
    let mut out = Vec::with_capacity(values.len());
    exponentials(values, lines, |piece| {
        vectorized(
            #[inline(always)]
            || {
                for (line, (&largest, &sum)) in piece.lines.ranges().zip(piece.largest.iter().zip(piece.sums)) {
                    if as_logs {
                        let log = T::from_double(sum.ln());
                        out.extend(piece.given[line].iter().map(|&x| one_nan(x - largest - log)));
                    } else {
                        out.extend(piece.raised[line].iter().map(|&x| one_nan(x / T::from_double(sum))));
                    }
                }
            },
        );
    });
    T::into_array(out)
}

/// Scales to a Euclidean length of 1 over the given axes, or all if none is given. A zero tensor stays zero.
/// The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated.
pub fn normalize(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("normalize", || {
        let whole = shape::axes_or_all(axes, tensors.ty.dims())?.len() == tensors.ty.rank();
        in_floats(tensors, axes, |floats| {
            let (mut floats, mut lengths) = (Cow::Borrowed(floats), norm(floats, None, axes, !whole)?);
            if !are_ordinary(&lengths)? {
                let largest = dense(fold_axes(&floats, Fold::Norm(f64::INFINITY), axes, !whole)?)?;
                // Dividing by a power of two is exact, so it changes nothing for the ordinary rows.
                let scales = with_float!(largest.dtype(), T => largest.map_values(power_of_two_near::<T>))?;
                floats = Cow::Owned(divide(&floats, &scales)?);
                lengths = norm(&floats, None, axes, !whole)?;
            }
            if whole {
                return floats.with_values(with_float!(floats.dtype(), T => scale_rows::<T>(&floats, &lengths)));
            }
            divide(&floats, &with_float!(lengths.dtype(), T => dense(lengths)?.map_values(divisor::<T>))?)
        })
    })
}

#[inline(always)]
fn divisor<T: Float>(length: T) -> T {
    if length.is_zero() { T::one() } else { length }
}

fn scale_rows<T: Number + Float>(floats: &TensorArray, lengths: &TensorArray) -> ArrayRef {
    let (values, lengths) = (slice::<T>(floats.flat_values()), slice::<T>(lengths.flat_values()));
    let mut out = Vec::with_capacity(values.len());
    vectorized(
        #[inline(always)]
        || {
            for (row, divisor) in lengths.iter().copied().map(divisor).enumerate() {
                out.extend(values[floats.span(row)].iter().map(|&value| one_nan(value / divisor)));
            }
        },
    );
    T::into_array(out)
}

fn dense(tensors: TensorArray) -> Result<TensorArray> {
    if tensors.is_sparse() { crate::compute::to_dense(&tensors) } else { Ok(tensors) }
}

/// Whether Euclidean lengths are clear of overflow and underflow. A length of 0 may be the latter.
fn are_ordinary(lengths: &TensorArray) -> Result<bool> {
    let lengths = to_dtype(lengths.flat_values(), DType::Float64)?;
    Ok(slice::<f64>(&lengths).iter().all(|length| (1e-30..1e30).contains(length)))
}

fn power_of_two_near<T: AsPrimitive<f64>>(size: T) -> T
where
    f64: AsPrimitive<T>,
{
    const EXPONENT: u64 = 0x7ff << 52;
    let size = size.as_();
    let is_ordinary = size > 0.0 && size.is_finite();
    if is_ordinary { f64::from_bits(size.to_bits() & EXPONENT).max(f64::MIN_POSITIVE) } else { 1.0 }.as_()
}
