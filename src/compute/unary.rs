//! Element-wise operations of one column, and the few that are built from them and a reduction.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use arrow::datatypes::ArrowNativeTypeOp;
use num_traits::AsPrimitive;

use super::arithmetic::{divide, is_nan, subtract};
use super::reduce::{Reduction, fold_axes, norm, reduce};
use super::segments::Fold;
use crate::array::convert::{pack, round_to, to_dtype};
use crate::array::element::{Element, Number, slice, vectorized, with_float, with_integer, with_number};
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::shape;
use crate::{DType, Result, TensorArray, TensorType};

#[inline(always)]
fn each<T: Number, O>(values: &ArrayRef, apply: impl Fn(T) -> O) -> Vec<O> {
    let values = slice::<T>(values);
    vectorized(
        #[inline(always)]
        || values.iter().map(|&value| apply(value)).collect(),
    )
}

/// Computes in the working type of `dtype`, and rounds back to it.
fn map(
    tensors: &TensorArray,
    dtype: DType,
    apply: impl FnOnce(&ArrayRef, DType) -> Result<ArrayRef>,
) -> Result<TensorArray> {
    tensors.require_complete()?.dtype().require_number()?;
    let result = apply(&to_dtype(tensors.flat_values(), dtype.working_type())?, dtype.working_type())?;
    tensors.with_values(round_to(result, dtype)?)
}

macro_rules! map_floats {
    ($tensors:expr, $function:ident) => {
        map($tensors, $tensors.dtype().smallest_float(), |values, dtype| Ok(with_float!(dtype, T => T::into_array(each(values, T::$function)))))
    };
}

/// The absolute value. That of the lowest integer wraps around to itself, as in NumPy.
pub fn abs(tensors: &TensorArray) -> Result<TensorArray> {
    named("abs", || {
        map(tensors, tensors.dtype(), |values, dtype| {
            Ok(
                with_integer!(dtype, T => T::into_array(each(values, |value: T| if value.is_lt(0) { value.wrapping_neg() } else { value })),
                float => with_float!(float, T => T::into_array(each(values, T::abs)))),
            )
        })
    })
}

/// The square root, in the smallest float that holds the elements.
pub fn sqrt(tensors: &TensorArray) -> Result<TensorArray> {
    named("sqrt", || map_floats!(tensors, sqrt))
}

/// The exponential, in the smallest float that holds the elements.
pub fn exp(tensors: &TensorArray) -> Result<TensorArray> {
    named("exp", || tensors.ty.refuse_sparse().and_then(|()| map_floats!(tensors, exp)))
}

/// The natural logarithm, in the smallest float that holds the elements.
pub fn log(tensors: &TensorArray) -> Result<TensorArray> {
    named("log", || tensors.ty.refuse_sparse().and_then(|()| map_floats!(tensors, ln)))
}

/// Whether each element is NaN.
pub fn isnan(tensors: &TensorArray) -> Result<TensorArray> {
    named("isnan", || {
        let working = tensors.require_complete()?.dtype().require_number()?.working_type();
        let values = to_dtype(tensors.flat_values(), working)?;
        tensors.with_values(pack(&with_number!(working, T => each(&values, |value: T| u8::from(is_nan(value))))))
    })
}

/// Rounds to `decimals` places, halves to the even neighbour, like `numpy.round`.
pub fn round(tensors: &TensorArray, decimals: i32) -> Result<TensorArray> {
    named("round", || {
        map(tensors, tensors.dtype(), |values, dtype| {
            let places = decimals.saturating_abs();
            Ok(
                with_integer!(dtype, T => T::into_array(each(values, |value: T| round_integer(value.into(), decimals) as T)),
                float => with_float!(float, T => {
                    let scale = 10f64.powi(places) as T;
                    T::into_array(each(values, |value: T| match decimals {
                        0.. if (value * scale).is_finite() => (value * scale).round_ties_even() / scale,
                        0.. => value,
                        _ => (value / scale).round_ties_even() * scale.min(T::MAX),
                    }))
                })),
            )
        })
    })
}

fn round_integer(value: i128, decimals: i32) -> i128 {
    let unit = 10i128.pow(decimals.clamp(-30, 0).unsigned_abs());
    let (units, rest) = (value.div_euclid(unit), value.rem_euclid(unit));
    (units + i128::from(2 * rest > unit || (2 * rest == unit && units % 2 != 0))) * unit
}

/// Adds a last axis of `depth` that is 1 at each integer's position and 0 elsewhere. Other integers are an error.
pub fn one_hot(tensors: &TensorArray, depth: usize, dtype: DType) -> Result<TensorArray> {
    named("one_hot", || {
        tensors.require_complete()?.ty.refuse_sparse()?;
        tensors.dtype().require_integer("classes")?;
        let item = TensorType::fixed(dtype.require_number()?, &[depth])?;
        let mut result = TensorArray::on_valid_rows(&[tensors], |valid| {
            let classes = valid[0].astype(DType::Int64)?;
            let ids = classes.values::<i64>()?;
            classes.check_values(
                |at| ids[at] as u64 >= depth as u64,
                |at| error!(Index, "class {} is out of range for depth {depth}", ids[at]),
            )?;
            check_expansion(ids.len().saturating_mul(depth), dtype.width())?;
            let mut flags = vec![0u8; ids.len() * depth];
            ids.iter().enumerate().for_each(|(nth, &id)| flags[nth * depth + id as usize] = 1);
            let values = to_dtype(&u8::into_array(flags), dtype)?;
            if classes.lists().is_some() {
                let levels = classes.ty.levels();
                let inner = [&classes.ty.dims()[levels..], item.dims()].concat();
                return classes.map_inside(levels, &mut |leaf| {
                    Ok(TensorArray::fixed(item.with_dims(&inner)?, leaf.len, None, values.clone()))
                });
            }
            let rule = |dims: &[crate::types::Dims]| Ok(shape::joined(&[&dims[0], item.dims()]));
            super::blocks::each_block(&[&classes], &rule, &mut |_| Ok(()))?.fill(values)
        })?;
        result.ty = result.ty.named_from(&tensors.ty, (0..tensors.ty.rank()).map(Some).chain([None]))?;
        Ok(result)
    })
}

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
    if tensors.is_sparse() { super::to_dense(&tensors) } else { Ok(tensors) }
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
