//! Element-wise operations of one column, and the few that are built from them and a reduction.

use arrow::array::ArrayRef;
use arrow::datatypes::ArrowNativeTypeOp;

use crate::array::values::cast::{pack, round_to, to_dtype};
use crate::array::values::element::{Element, Number, slice, vectorized, with_float, with_integer, with_number};
use crate::compute::loops::extremes::is_nan;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::shape;
use crate::{DType, Result, TensorArray, TensorType};

#[inline(always)]
pub(crate) fn each<T: Number, O>(values: &ArrayRef, apply: impl Fn(T) -> O) -> Vec<O> {
    let values = slice::<T>(values);
    vectorized(
        #[inline(always)]
        || values.iter().map(|&value| apply(value)).collect(),
    )
}

/// Computes in the working type of `dtype`, and rounds back to it.
pub(crate) fn map(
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
            crate::compute::loops::blocks::each_block(&[&classes], &rule, &mut |_| Ok(()))?.fill(values)
        })?;
        result.ty = result.ty.named_from(&tensors.ty, (0..tensors.ty.rank()).map(Some).chain([None]))?;
        Ok(result)
    })
}
