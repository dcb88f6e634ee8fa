//! Rust types that can be tensor elements, and dispatch from a [`DType`] to them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, PrimitiveArray, StringArray};
use arrow::datatypes::*;
use half::f16;

use crate::DType;

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that tensors can hold: `bool`, the integers, the floats, `String` and `Vec<u8>`.
pub trait Element: sealed::Sealed + Clone + Default + Send + Sync + 'static {
    /// The matching element type.
    const DTYPE: DType;

    #[doc(hidden)]
    fn into_array(values: Vec<Self>) -> ArrayRef;

    #[doc(hidden)]
    fn read(values: &dyn Array, position: usize) -> Self;
}

/// An [`Element`] that Arrow stores as a plain slice.
pub trait Number: Element + ArrowNativeTypeOp + bytemuck::Pod {
    #[doc(hidden)]
    type Arrow: ArrowPrimitiveType<Native = Self>;
}

macro_rules! elements {
    ($($native:ty, $dtype:ident, |$values:ident| $build:expr, |$array:ident, $at:ident| $read:expr;)+) => {$(
        impl sealed::Sealed for $native {}
        impl Element for $native {
            const DTYPE: DType = DType::$dtype;

            fn into_array($values: Vec<Self>) -> ArrayRef {
                Arc::new($build)
            }

            fn read($array: &dyn Array, $at: usize) -> Self {
                $read
            }
        }
    )+};
}

macro_rules! numbers {
    ($($native:ty, $dtype:ident, $arrow:ty;)+) => {$(
        elements! {
            $native, $dtype, |values| PrimitiveArray::<$arrow>::new(values.into(), None), |array, at| slice(array)[at];
        }
        impl Number for $native {
            type Arrow = $arrow;
        }
    )+};
}

elements! {
    bool, Bool, |values| BooleanArray::from(values), |array, at| array.as_boolean().value(at);
    String, String, |values| StringArray::from(values), |array, at| array.as_string::<i32>().value(at).into();
    Vec<u8>, Bytes, |values| BinaryArray::from_iter_values(values), |array, at| array.as_binary::<i32>().value(at).into();
}

numbers! {
    i8, Int8, Int8Type;
    i16, Int16, Int16Type;
    i32, Int32, Int32Type;
    i64, Int64, Int64Type;
    u8, UInt8, UInt8Type;
    u16, UInt16, UInt16Type;
    u32, UInt32, UInt32Type;
    u64, UInt64, UInt64Type;
    f16, Float16, Float16Type;
    f32, Float32, Float32Type;
    f64, Float64, Float64Type;
}

/// The values of an array whose type the caller has already matched to `T`.
pub(crate) fn slice<T: Number>(values: &dyn Array) -> &[T] {
    values.as_primitive::<T::Arrow>().values()
}

/// Runs a loop compiled for the best vector instructions of this processor. Mark the closure `#[inline(always)]`.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(crate) fn vectorized<R, F: FnOnce() -> R>(hot_loop: F) -> R {
    hot_loop()
}

/// Like [`vectorized`], with AVX-512 and fused multiplication too, for loops that wait for arithmetic and not for memory.
///
/// Whatever `hot_loop` calls must be inlined, so it is written with `for` and not with adapters. It should be
/// a `move` closure, since what it borrows must be read again after each store.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+fma+bmi1+bmi2+popcnt",
    "x86_64+avx2+fma+bmi1+bmi2+popcnt"
))]
pub(crate) fn widely<R, F: FnOnce() -> R>(hot_loop: F) -> R {
    hot_loop()
}

macro_rules! dispatch {
    ($dtype:expr, $T:ident => $body:expr, [$($variant:ident: $native:ty),+], $rest:pat => $otherwise:expr) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $native;
                $body
            })+
            $rest => $otherwise,
        }
    };
}

/// Evaluates `$body` with `$T` as the integer type `$dtype`.
macro_rules! with_integer {
    ($dtype:expr, $T:ident => $body:expr, $rest:pat => $otherwise:expr) => {
        $crate::array::values::element::dispatch!($dtype, $T => $body,
            [Int8: i8, Int16: i16, Int32: i32, Int64: i64, UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64],
            $rest => $otherwise)
    };
}

/// Evaluates `$body` with `$T` as `f32` or `f64`, and returns an error for any other type.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::array::values::element::dispatch!($dtype, $T => $body, [Float32: f32, Float64: f64],
            other => bail!(Type, "expected numbers, but the elements are {other}"))
    };
}

/// Evaluates `$body` with `$T` as any working type, and returns an error for any other.
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::array::values::element::with_integer!($dtype, $T => $body,
            rest => $crate::array::values::element::with_float!(rest, $T => $body))
    };
}

/// Evaluates `$body` with `$T` as the unsigned integer that is as wide as `$dtype`.
macro_rules! with_width {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype.width() {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            _ => {
                type $T = u64;
                $body
            }
        }
    };
}

pub(crate) use {dispatch, with_float, with_integer, with_number, with_width};
