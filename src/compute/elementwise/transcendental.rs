//! Functions of one float. Their results have the smallest float that holds the elements, as in NumPy.

use rten_simd::SimdUnaryOp;

use super::single::{self, quickly};
use super::unary::{STRETCH, each, number_type};
use crate::array::values::cast::{narrow, one_nan, to_dtype};
use crate::array::values::element::{Element, slice, vectorized};
use crate::array::values::prefetch;
use crate::error::named;
use crate::{DType, Result, TensorArray, TensorType};

#[derive(Clone, Copy)]
pub(crate) struct FloatFunction {
    singles: fn(&[f32]) -> Vec<f32>,
    double: fn(f64) -> f64,
}

impl FloatFunction {
    pub(crate) fn result_type(&self, ty: &TensorType) -> Result<TensorType> {
        if (self.double)(0.0) != 0.0 {
            ty.refuse_sparse()?;
        }
        number_type(ty, DType::smallest_float)
    }

    pub(crate) fn apply(&self, tensors: &TensorArray) -> Result<TensorArray> {
        let dtype = self.result_type(&tensors.require_complete()?.ty)?.dtype();
        let values = to_dtype(tensors.flat_values(), dtype.working_type())?;
        let results = match dtype {
            DType::Float64 => f64::into_array(slice(&values).iter().map(|&x| one_nan((self.double)(x))).collect()),
            _ => f32::into_array((self.singles)(slice(&values))),
        };
        tensors.with_values(narrow(results, dtype)?)
    }
}

/// `keeps_sign` mends the sign of a zero, for the functions that keep that of every argument.
fn by_library(values: &[f32], function: impl SimdUnaryOp<f32>, keeps_sign: bool) -> Vec<f32> {
    let mut out = Vec::with_capacity(values.len());
    let mut room = [std::mem::MaybeUninit::uninit(); 2 * STRETCH];
    for given in values.chunks(2 * STRETCH) {
        prefetch::beyond(given);
        prefetch::room_after(&out, given.len());
        let made = function.map(given, &mut room[..given.len()]).iter().zip(given);
        vectorized(
            #[inline(always)]
            || {
                out.extend(
                    made.map(move |(&made, &given)| one_nan(if keeps_sign { made.copysign(given) } else { made })),
                )
            },
        );
    }
    out
}

fn sigmoid_of(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

macro_rules! singles {
    ($name:ident, $double:expr) => {
        |values| {
            let exact = |x: f32, _| ($double)(f64::from(x)) as f32;
            quickly(
                [values; 2],
                values.len(),
                #[inline(always)]
                |x, _| single::$name(x),
                &exact,
            )
        }
    };
    ($name:ident, $double:expr, $singles:expr) => {
        $singles
    };
}

macro_rules! float_kernels {
    ($($(#[$doc:meta])* $name:ident, $constant:ident: $double:expr $(, $singles:expr)?;)+) => {$(
        pub(crate) const $constant: FloatFunction =
            FloatFunction { singles: singles!($name, $double $(, $singles)?), double: $double };

        $(#[$doc])*
        ///
        /// The elements are new, in the smallest float that holds the given ones. Offsets and nulls are shared.
        ///
        /// # Errors
        /// If the elements are not numbers, or unstored entries would not stay zero.
        pub fn $name(tensors: &TensorArray) -> Result<TensorArray> {
            named(stringify!($name), || $constant.apply(tensors))
        }
    )+};
}

float_kernels! {
    /// The square root.
    sqrt, SQRT: f64::sqrt, |values| each(values, |x: f32| one_nan(x.sqrt()));
    /// The exponential.
    exp, EXP: f64::exp, |values| by_library(values, rten_vecmath::Exp {}, false);
    /// `exp(x) - 1`, exact near 0.
    expm1, EXPM1: f64::exp_m1;
    /// The natural logarithm.
    log, LOG: f64::ln, |values| by_library(values, rten_vecmath::Ln {}, false);
    /// `log(1 + x)`, exact near 0.
    log1p, LOG1P: f64::ln_1p, |values| by_library(values, rten_vecmath::Ln1p {}, true);
    /// The logarithm to the base 2.
    log2, LOG2: f64::log2;
    /// The logarithm to the base 10.
    log10, LOG10: f64::log10;
    /// `1 / (1 + exp(-x))`.
    sigmoid, SIGMOID: sigmoid_of;
    /// The sine, of radians.
    sin, SIN: f64::sin;
    /// The cosine, of radians.
    cos, COS: f64::cos;
    /// The tangent, of radians.
    tan, TAN: f64::tan;
    /// The inverse sine.
    asin, ASIN: f64::asin;
    /// The inverse cosine.
    acos, ACOS: f64::acos;
    /// The inverse tangent.
    atan, ATAN: f64::atan;
    /// The hyperbolic sine.
    sinh, SINH: f64::sinh;
    /// The hyperbolic cosine.
    cosh, COSH: f64::cosh;
    /// The hyperbolic tangent.
    tanh, TANH: f64::tanh, |values| by_library(values, rten_vecmath::Tanh {}, true);
    // The standard library's three lose digits, or overflow, at the ends of their ranges.
    /// The inverse hyperbolic sine.
    asinh, ASINH: libm::asinh;
    /// The inverse hyperbolic cosine.
    acosh, ACOSH: |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    /// The inverse hyperbolic tangent.
    atanh, ATANH: libm::atanh;
}
