//! Element-wise operations of one column whose results are exact.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use num_traits::{AsPrimitive, Float, PrimInt};

use crate::array::values::cast::{narrow, nonzero, one_nan, to_dtype, zeros};
use crate::array::values::element::{Element, Number, slice, vectorized, with_float, with_integer};
use crate::array::values::prefetch;
use crate::compute::loops::broadcast::zip_flags;
use crate::error::named;
use crate::{DType, Result, TensorArray, TensorType};

/// Elements between two hints to the prefetcher, so that memory works while a loop computes.
pub(super) const STRETCH: usize = 128;

#[inline(always)]
pub(crate) fn each<T: Copy, O: Copy + Default>(values: &[T], apply: impl Fn(T) -> O) -> Vec<O> {
    vectorized(
        #[inline(always)]
        move || {
            // Collecting would be left out of line for a long `apply`, and so without the vector instructions.
            let mut out = Vec::with_capacity(values.len());
            for values in values.chunks(STRETCH) {
                prefetch::beyond(values);
                prefetch::room_after(&out, values.len());
                let mut made = [O::default(); STRETCH];
                for (made, &value) in made.iter_mut().zip(values) {
                    *made = apply(value);
                }
                out.extend_from_slice(&made[..values.len()]);
            }
            out
        },
    )
}

/// The type of numbers in any layout, with the element type that `result` chooses for theirs.
pub(crate) fn number_type(ty: &TensorType, result: impl FnOnce(DType) -> DType) -> Result<TensorType> {
    Ok(ty.clone().with_dtype(result(ty.dtype().require_number()?)))
}

/// Computes in the working type, and rounds back.
fn map(tensors: &TensorArray, apply: impl FnOnce(&ArrayRef, DType) -> Result<ArrayRef>) -> Result<TensorArray> {
    let dtype = tensors.require_complete()?.dtype().require_number()?;
    let result = apply(&to_dtype(tensors.flat_values(), dtype.working_type())?, dtype.working_type())?;
    tensors.with_values(narrow(result, dtype)?)
}

macro_rules! unary_kernels {
    ($($(#[$doc:meta])* $name:ident => $operation:ident;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Unary {
            $($operation,)+
        }

        $(
            $(#[$doc])*
            ///
            /// The elements are new, and offsets and nulls are shared.
            ///
            /// # Errors
            /// If the element type does not suit, or unstored entries would not stay zero.
            pub fn $name(tensors: &TensorArray) -> Result<TensorArray> {
                named(stringify!($name), || Unary::$operation.apply(tensors))
            }
        )+
    };
}

unary_kernels! {
    /// The absolute value. That of the lowest integer wraps around to itself, as in NumPy.
    abs => Abs;
    /// `-x`. Integers wrap around.
    negative => Negative;
    /// -1, 0 or 1, and NaN for NaN.
    sign => Sign;
    /// The nearest whole number that is not larger.
    floor => Floor;
    /// The nearest whole number that is not smaller.
    ceil => Ceil;
    /// The nearest whole number towards 0.
    trunc => Trunc;
    /// `x * x`. Integers wrap around.
    square => Square;
    /// `1 / x`, in floating point.
    reciprocal => Reciprocal;
    /// Each bit of an integer or a boolean, inverted.
    bitwise_invert => Invert;
    /// The number of 1 bits in an integer's absolute value, as `uint8`.
    bitwise_count => CountBits;
    /// Whether each element is false or 0.
    logical_not => Not;
    /// Whether each element is NaN.
    isnan => IsNan;
    /// Whether each element is an infinity.
    isinf => IsInf;
    /// Whether each element is neither NaN nor an infinity.
    isfinite => IsFinite;
    /// Whether the sign bit is set, as it is for -0.0.
    signbit => SignBit;
}

impl Unary {
    fn dtype(self, given: DType) -> Result<DType> {
        Ok(match (self, given.require_number()?) {
            (Self::Negative | Self::Sign, DType::Bool) => {
                bail!(Type, "booleans have no sign; use tensor_logical_not, or cast them to integers first")
            }
            (Self::Invert | Self::CountBits, _) if given.is_float() => {
                bail!(Type, "expected integers or booleans, but the elements are {given}")
            }
            (Self::Not | Self::IsNan | Self::IsInf | Self::IsFinite | Self::SignBit, _) => DType::Bool,
            (Self::CountBits, _) => DType::UInt8,
            (Self::Square, DType::Bool) => DType::Int8,
            (Self::Reciprocal, _) => given.mean_type(),
            _ => given,
        })
    }

    pub(crate) fn result_type(self, ty: &TensorType) -> Result<TensorType> {
        let dtype = self.dtype(ty.dtype())?;
        if ty.is_sparse() && nonzero(&self.on_values(&zeros(ty.dtype(), 1)?)?)?.value(0) {
            ty.refuse_sparse()?;
        }
        Ok(ty.clone().with_dtype(dtype))
    }

    pub(crate) fn apply(self, tensors: &TensorArray) -> Result<TensorArray> {
        self.result_type(&tensors.require_complete()?.ty)?;
        tensors.with_values(self.on_values(tensors.flat_values())?)
    }

    fn on_values(self, values: &ArrayRef) -> Result<ArrayRef> {
        let given = DType::from_arrow(values.data_type())?;
        let (dtype, is_whole) = (self.dtype(given)?, !given.is_float());
        let working = match self {
            Self::Not | Self::Invert if dtype == DType::Bool => {
                return Ok(Arc::new(BooleanArray::from(!&nonzero(values)?)));
            }
            Self::Floor | Self::Ceil | Self::Trunc if is_whole => return Ok(values.clone()),
            Self::IsNan | Self::IsInf if is_whole => return zeros(DType::Bool, values.len()),
            Self::IsFinite if is_whole => return Self::Not.on_values(&zeros(DType::Bool, values.len())?),
            Self::Reciprocal | Self::SignBit => given.mean_type().working_type(),
            _ => given.working_type(),
        };
        let values = to_dtype(values, working)?;
        let result = with_integer!(working, T => self.on_integers::<T>(slice(&values)),
            float => with_float!(float, T => self.on_floats::<T>(slice(&values))));
        narrow(result, dtype)
    }

    fn on_integers<T: Number + PrimInt>(self, values: &[T]) -> ArrayRef {
        let (zero, one) = (T::zero(), T::one());
        let size = |x: T| if x < zero { x.neg_wrapping() } else { x };
        T::into_array(match self {
            Self::CountBits => return u8::into_array(each(values, |x| size(x).count_ones() as u8)),
            Self::Abs => each(values, size),
            Self::Negative => each(values, T::neg_wrapping),
            Self::Sign => each(values, |x| if x < zero { !zero } else { x.min(one) }),
            Self::Square => each(values, |x| x.mul_wrapping(x)),
            _ => each(values, |x| !x),
        })
    }

    fn on_floats<T: Number + Float>(self, values: &[T]) -> ArrayRef {
        let (zero, total) = (T::zero(), values.len());
        T::into_array(match self {
            Self::IsNan => return zip_flags(values, values, total, |x, _| x.is_nan()),
            Self::IsInf => return zip_flags(values, values, total, |x, _| x.is_infinite()),
            Self::IsFinite => return zip_flags(values, values, total, |x, _| x.is_finite()),
            Self::SignBit => return zip_flags(values, values, total, |x, _| x.is_sign_negative()),
            Self::Abs => each(values, T::abs),
            Self::Negative => each(values, |x| one_nan(-x)),
            Self::Sign => each(values, |x| if x == zero { zero } else { x.signum() }),
            Self::Floor => each(values, |x| one_nan(x.floor())),
            Self::Ceil => each(values, |x| one_nan(x.ceil())),
            Self::Trunc => each(values, |x| one_nan(x.trunc())),
            Self::Square => each(values, |x| one_nan(x * x)),
            _ => each(values, |x| one_nan(x.recip())),
        })
    }
}

/// Replaces NaN, and each infinity, by default with the type's extreme, like `numpy.nan_to_num`.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers.
pub fn nan_to_num(tensors: &TensorArray, nan: f64, posinf: Option<f64>, neginf: Option<f64>) -> Result<TensorArray> {
    named("nan_to_num", || {
        let largest = match tensors.require_complete()?.dtype().require_number()? {
            DType::Float16 => half::f16::MAX.into(),
            DType::Float32 => f32::MAX.into(),
            DType::Float64 => f64::MAX,
            _ => return Ok(tensors.clone()),
        };
        let numbers = [nan, posinf.unwrap_or(largest), neginf.unwrap_or(-largest)];
        map(tensors, |values, dtype| {
            Ok(with_float!(dtype, T => replaced::<T>(slice(values), numbers.map(|x| x.as_()))))
        })
    })
}

fn replaced<T: Number + Float>(values: &[T], [nan, above, below]: [T; 3]) -> ArrayRef {
    T::into_array(each(values, move |x| {
        let bounded = if x == T::infinity() {
            above
        } else if x == T::neg_infinity() {
            below
        } else {
            x
        };
        if x.is_nan() { nan } else { bounded }
    }))
}

/// Rounds to `decimals` places, halves to the even neighbour, like `numpy.round`.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If the elements are not numbers.
pub fn round(tensors: &TensorArray, decimals: i32) -> Result<TensorArray> {
    named("round", || {
        map(tensors, |values, dtype| {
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
    let (values, most) = (slice::<T>(values), scale.min(T::max_value()));
    T::into_array(match decimals {
        0 => each(values, |value| one_nan(nearest(value))),
        1.. => each(values, move |value| {
            one_nan(if (value * scale).is_finite() { nearest(value * scale) / scale } else { value })
        }),
        _ => each(values, move |value| one_nan(nearest(value / scale) * most)),
    })
}

fn round_integers<T: Number + Into<i128>>(values: &ArrayRef, decimals: i32) -> ArrayRef
where
    i128: AsPrimitive<T>,
{
    T::into_array(each(slice(values), |value: T| round_integer(value.into(), decimals).as_()))
}

fn round_integer(value: i128, decimals: i32) -> i128 {
    let unit = 10i128.pow(decimals.clamp(-30, 0).unsigned_abs());
    let (units, rest) = (value.div_euclid(unit), value.rem_euclid(unit));
    (units + i128::from(2 * rest > unit || (2 * rest == unit && units % 2 != 0))) * unit
}
