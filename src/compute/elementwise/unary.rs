//! Element-wise operations of one column, and the few that are built from them and a reduction.

use arrow::array::ArrayRef;
use num_traits::{AsPrimitive, Float};

use crate::array::values::cast::{pack, round_to, to_dtype};
use crate::array::values::element::{Element, Number, slice, vectorized, with_float, with_integer, with_number};
use crate::compute::loops::extremes::is_nan;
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

/// The type of numbers in any layout, with the element type that `result` chooses for theirs.
pub(crate) fn number_type(ty: &TensorType, result: impl FnOnce(DType) -> DType) -> Result<TensorType> {
    Ok(ty.clone().with_dtype(result(ty.dtype().require_number()?)))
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

/// A function of one float, for every layout. Its result has the smallest float that holds the elements.
pub(crate) struct FloatFunction<S, D> {
    single: S,
    double: D,
}

impl<S: Fn(f32) -> f32, D: Fn(f64) -> f64> FloatFunction<S, D> {
    pub(crate) fn new(single: S, double: D) -> Self {
        Self { single, double }
    }

    pub(crate) fn result_type(&self, ty: &TensorType) -> Result<TensorType> {
        if (self.double)(0.0) != 0.0 {
            ty.refuse_sparse()?;
        }
        number_type(ty, DType::smallest_float)
    }

    pub(crate) fn apply(&self, tensors: &TensorArray) -> Result<TensorArray> {
        map(tensors, self.result_type(&tensors.ty)?.dtype(), |values, dtype| match dtype {
            DType::Float32 => Ok(f32::into_array(each(values, &self.single))),
            _ => Ok(f64::into_array(each(values, &self.double))),
        })
    }
}

/// The square root, in the smallest float that holds the elements.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers.
pub fn sqrt(tensors: &TensorArray) -> Result<TensorArray> {
    named("sqrt", || FloatFunction::new(f32::sqrt, f64::sqrt).apply(tensors))
}

/// The exponential, in the smallest float that holds the elements.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers, or the tensors are sparse.
pub fn exp(tensors: &TensorArray) -> Result<TensorArray> {
    named("exp", || FloatFunction::new(f32::exp, f64::exp).apply(tensors))
}

/// The natural logarithm, in the smallest float that holds the elements.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers, or the tensors are sparse.
pub fn log(tensors: &TensorArray) -> Result<TensorArray> {
    named("log", || FloatFunction::new(f32::ln, f64::ln).apply(tensors))
}

/// The absolute value. That of the lowest integer wraps around to itself, as in NumPy.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers.
pub fn abs(tensors: &TensorArray) -> Result<TensorArray> {
    named("abs", || {
        map(tensors, tensors.dtype(), |values, dtype| {
            Ok(with_integer!(dtype, T => T::into_array(each(values, wrapping_abs::<T>)),
                float => with_float!(float, T => T::into_array(each(values, T::abs)))))
        })
    })
}

#[inline(always)]
fn wrapping_abs<T: Number>(value: T) -> T {
    if value.is_lt(T::ZERO) { value.neg_wrapping() } else { value }
}

/// Whether each element is NaN. The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers.
pub fn isnan(tensors: &TensorArray) -> Result<TensorArray> {
    named("isnan", || {
        let working = tensors.require_complete()?.dtype().require_number()?.working_type();
        let values = to_dtype(tensors.flat_values(), working)?;
        tensors.with_values(with_number!(working, T => nan_flags::<T>(&values)))
    })
}

fn nan_flags<T: Number>(values: &ArrayRef) -> ArrayRef {
    pack(&each(values, |value: T| u8::from(is_nan(value))))
}

/// Rounds to `decimals` places, halves to the even neighbour, like `numpy.round`.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers.
pub fn round(tensors: &TensorArray, decimals: i32) -> Result<TensorArray> {
    named("round", || {
        map(tensors, tensors.dtype(), |values, dtype| {
            Ok(with_integer!(dtype, T => round_integers::<T>(values, decimals),
                float => with_float!(float, T => round_floats(values, decimals, T::round_ties_even))))
        })
    })
}

fn round_floats<T: Number + Float>(values: &ArrayRef, decimals: i32, nearest: impl Fn(T) -> T) -> ArrayRef
where
    f64: AsPrimitive<T>,
{
    let scale: T = 10f64.powi(decimals.saturating_abs()).as_();
    T::into_array(each(values, |value: T| match decimals {
        0.. if (value * scale).is_finite() => nearest(value * scale) / scale,
        0.. => value,
        _ => nearest(value / scale) * scale.min(T::max_value()),
    }))
}

fn round_integers<T: Number + Into<i128>>(values: &ArrayRef, decimals: i32) -> ArrayRef
where
    i128: AsPrimitive<T>,
{
    T::into_array(each(values, |value: T| round_integer(value.into(), decimals).as_()))
}

fn round_integer(value: i128, decimals: i32) -> i128 {
    let unit = 10i128.pow(decimals.clamp(-30, 0).unsigned_abs());
    let (units, rest) = (value.div_euclid(unit), value.rem_euclid(unit));
    (units + i128::from(2 * rest > unit || (2 * rest == unit && units % 2 != 0))) * unit
}

pub(crate) fn one_hot_type(ty: &TensorType, depth: usize, dtype: DType) -> Result<TensorType> {
    ty.refuse_sparse()?;
    ty.dtype().require_integer("classes")?;
    let result = ty.with_list_dims(&shape::joined(&[ty.dims(), &[Some(depth)]]))?.with_dtype(dtype.require_number()?);
    result.named_from(ty, (0..ty.rank()).map(Some).chain([None]))
}

/// Adds a last axis of `depth` that is 1 at each integer's position and 0 elsewhere. The elements are new.
///
/// # Errors
/// If an element is not an integer below `depth`, or the tensors are sparse.
pub fn one_hot(tensors: &TensorArray, depth: usize, dtype: DType) -> Result<TensorArray> {
    named("one_hot", || {
        let (ty, item) =
            (one_hot_type(&tensors.require_complete()?.ty, depth, dtype)?, TensorType::fixed(dtype, &[depth])?);
        let result = TensorArray::on_valid_rows(&[tensors], |valid| {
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
            crate::compute::loops::blocks::each_block(&[&classes], &rule, &mut |_| Ok(()))?.fill(values)
        })?;
        Ok(result.typed(ty))
    })
}
