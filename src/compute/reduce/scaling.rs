//! Kernels that reduce some axes and scale each element by the result.

use std::borrow::Cow;

use num_traits::AsPrimitive;

use super::along_axes::{fold_axes, norm, reduce};
use crate::array::values::cast::{round_to, to_dtype};
use crate::array::values::element::{Element, slice, vectorized, with_float};
use crate::compute::elementwise::arithmetic::{divide, subtract};
use crate::compute::elementwise::unary::{each, exp, map};
use crate::compute::loops::segments::{Fold, Reduction};
use crate::error::named;
use crate::types::shape;
use crate::{DType, Result, TensorArray};

/// Runs `compose`, which reduces `axes` and broadcasts back, in at least `float32`, and rounds to the type of a mean.
fn in_floats(
    tensors: &TensorArray,
    axes: &[isize],
    compose: impl FnOnce(&TensorArray) -> Result<TensorArray>,
) -> Result<TensorArray> {
    let dtype = tensors.require_complete()?.dtype().require_number()?.mean_type();
    let axes = shape::axes_or_all(axes, tensors.ty.dims())?;
    // A reduction across uneven lists is as long as the longest, and would stretch the lists of one item.
    let across_lists = (1..tensors.ty.levels()).any(|level| axes.contains(&(level - 1)) && !axes.contains(&level));
    let tensors = if across_lists { tensors.as_dense()? } else { Cow::Borrowed(tensors) };
    let result = compose(&*tensors.astype(dtype.working_type())?)?;
    result.with_values(round_to(result.flat_values().clone(), dtype)?)
}

/// `exp(x) / sum(exp(x))` over the given axes, or the last if none is given, without overflow.
pub fn softmax(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("softmax", || {
        tensors.ty.refuse_sparse()?;
        let axes = if axes.is_empty() { &[-1] } else { axes };
        in_floats(tensors, axes, |floats| {
            let raised = exp(&subtract(floats, &fold_axes(floats, Fold::Plain(Reduction::Max), axes, true)?)?)?;
            divide(&raised, &reduce(&raised, Reduction::Sum, axes, true)?)
        })
    })
}

/// Scales to a Euclidean length of 1 over the given axes, or all if none is given. A zero tensor stays zero.
pub fn normalize(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("normalize", || {
        let whole = shape::axes_or_all(axes, tensors.ty.dims())?.len() == tensors.ty.rank();
        in_floats(tensors, axes, |floats| {
            let (mut floats, mut lengths) = (Cow::Borrowed(floats), norm(floats, None, axes, !whole)?);
            if !are_ordinary(&lengths)? {
                let largest = dense(fold_axes(&floats, Fold::Norm(f64::INFINITY), axes, !whole)?)?;
                // Dividing by a power of two is exact, so it changes nothing for the ordinary rows.
                let scales = with_float!(largest.dtype(), T => largest.map_values(|size: T| power_of_two_near(size.as_()) as T))?;
                floats = Cow::Owned(divide(&floats, &scales)?);
                lengths = norm(&floats, None, axes, !whole)?;
            }
            let floats = &*floats;
            if whole {
                return floats.with_values(with_float!(floats.dtype(), T => {
                    let (values, lengths) = (slice::<T>(floats.flat_values()), slice::<T>(lengths.flat_values()));
                    let mut out = Vec::with_capacity(values.len());
                    vectorized(#[inline(always)] || {
                        for (row, &length) in lengths.iter().enumerate() {
                            let divisor = if length == 0.0 { 1.0 } else { length };
                            out.extend(values[floats.span(row)].iter().map(|value| value / divisor));
                        }
                    });
                    T::into_array(out)
                }));
            }
            let lengths = dense(lengths)?;
            let divisors = map(&lengths, lengths.dtype(), |values, dtype| {
                Ok(
                    with_float!(dtype, T => T::into_array(each(values, |length: T| if length == 0.0 { 1.0 } else { length }))),
                )
            })?;
            divide(floats, &divisors)
        })
    })
}

fn dense(tensors: TensorArray) -> Result<TensorArray> {
    if tensors.is_sparse() { crate::compute::to_dense(&tensors) } else { Ok(tensors) }
}

/// Whether Euclidean lengths are clear of overflow and underflow. A length of 0 may be the latter.
fn are_ordinary(lengths: &TensorArray) -> Result<bool> {
    let lengths = to_dtype(lengths.flat_values(), DType::Float64)?;
    Ok(slice::<f64>(&lengths).iter().all(|length| (1e-30..1e30).contains(length)))
}

fn power_of_two_near(size: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    if size > 0.0 && size.is_finite() { f64::from_bits(size.to_bits() & EXPONENT).max(f64::MIN_POSITIVE) } else { 1.0 }
}
