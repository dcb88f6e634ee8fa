//! The loops of the operations on two flat operands.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::{DataType, Decimal128Type};
use num_traits::{Float, PrimInt};

use super::arithmetic::Binary;
use super::single::{self, quickly};
use crate::array::values::cast::{bits_of, from_bits, narrow, nonzero, one_nan, to_dtype, truths};
use crate::array::values::element::{Element, Number, slice, with_float, with_integer, with_number};
use crate::compute::loops::broadcast::{zip, zip_flags};
use crate::compute::loops::extremes::{larger, smaller};
use crate::{DType, Result};

/// Whether promotion would compare two integer types as rounded floats.
pub(crate) fn needs_wide_integers(a: DType, b: DType) -> bool {
    a.is_integer() && b.is_integer() && a.promote(b).is_ok_and(DType::is_float)
}

pub(crate) fn wide_integers(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(arrow::compute::cast(values, &DataType::Decimal128(38, 0))?)
}

impl Binary {
    pub(super) fn on_values(self, operands: &[ArrayRef], total: usize) -> Result<ArrayRef> {
        let is_swapped = matches!(self, Self::Less | Self::LessEqual);
        let (a, b) = (&operands[usize::from(is_swapped)], &operands[usize::from(!is_swapped)]);
        let (left, right) = (DType::from_arrow(a.data_type())?, DType::from_arrow(b.data_type())?);
        let dtype = self.operand_dtype(left, right)?;
        if dtype.is_text() {
            return self.compare_texts(a, b, total);
        }
        if self.compares() && needs_wide_integers(left, right) {
            let (a, b) = (wide_integers(a)?, wide_integers(b)?);
            let [a, b] = [&a, &b].map(|wide| wide.as_primitive::<Decimal128Type>().values());
            return Ok(self.compare(a, b, total));
        }
        if dtype == DType::Bool && !self.compares() {
            return self.on_truths(a, b, total);
        }
        if self == Self::NextAfter {
            return next_floats(&to_dtype(a, dtype)?, &to_dtype(b, dtype)?, dtype, total);
        }
        let working = dtype.working_type();
        let (a, b) = (to_dtype(a, working)?, to_dtype(b, working)?);
        if self.compares() {
            return Ok(with_number!(working, T => self.compare::<T>(slice(&a), slice(&b), total)));
        }
        let quick = (working == DType::Float32).then(|| self.on_singles(slice(&a), slice(&b), total)).flatten();
        let result = match quick {
            Some(singles) => f32::into_array(singles),
            None => with_integer!(working, T => self.on_integers::<T>(slice(&a), slice(&b), total),
                float => with_float!(float, T => self.on_floats::<T>(slice(&a), slice(&b), total))),
        };
        narrow(result, dtype)
    }

    /// With the operands of `Less` and `LessEqual` swapped.
    fn compare<T: Copy + PartialOrd>(self, a: &[T], b: &[T], total: usize) -> ArrayRef {
        match self {
            Self::Greater | Self::Less => zip_flags(a, b, total, |a, b| a > b),
            Self::GreaterEqual | Self::LessEqual => zip_flags(a, b, total, |a, b| a >= b),
            Self::Equal => zip_flags(a, b, total, |a, b| a == b),
            _ => zip_flags(a, b, total, |a, b| a != b),
        }
    }

    fn compare_texts(self, a: &ArrayRef, b: &ArrayRef, total: usize) -> Result<ArrayRef> {
        let (a, b) = (to_dtype(a, DType::Bytes)?, to_dtype(b, DType::Bytes)?);
        let (a, b) = (a.as_binary::<i32>(), b.as_binary::<i32>());
        let same = |at: usize| a.value(at % a.len()) == b.value(at % b.len());
        Ok(bool::into_array((0..total).map(|at| same(at) == (self == Self::Equal)).collect()))
    }

    fn on_truths(self, a: &ArrayRef, b: &ArrayRef, total: usize) -> Result<ArrayRef> {
        let needs_both = matches!(self, Self::And | Self::BitAnd | Self::Multiply | Self::Minimum);
        let is_exclusive = matches!(self, Self::Xor | Self::BitXor);
        if a.len() == total && b.len() == total {
            let (a, b) = (&nonzero(a)?, &nonzero(b)?);
            return Ok(Arc::new(BooleanArray::from(if needs_both {
                a & b
            } else if is_exclusive {
                a ^ b
            } else {
                a | b
            })));
        }
        let (least, most) = (1 + u8::from(needs_both), 2 - u8::from(is_exclusive));
        Ok(zip_flags::<u8>(slice(&truths(a)?), slice(&truths(b)?), total, move |a, b| {
            (a + b >= least) & (a + b <= most)
        }))
    }

    fn on_integers<T: Number + PrimInt>(self, a: &[T], b: &[T], total: usize) -> ArrayRef {
        let last_bit = || T::usize_as(8 * size_of::<T>() - 1);
        let shifted = |b: T, shift: T, beyond: T| if b & !last_bit() == T::zero() { shift } else { beyond };
        T::into_array(match self {
            Self::Add => zip(a, b, total, T::add_wrapping),
            Self::Subtract => zip(a, b, total, T::sub_wrapping),
            Self::Multiply => zip(a, b, total, T::mul_wrapping),
            Self::Maximum => zip(a, b, total, larger),
            Self::Minimum => zip(a, b, total, smaller),
            Self::BitAnd => zip(a, b, total, |a, b| a & b),
            Self::BitOr => zip(a, b, total, |a, b| a | b),
            Self::BitXor => zip(a, b, total, |a, b| a ^ b),
            Self::LeftShift => zip(a, b, total, |a, b| shifted(b, a << (b & last_bit()).as_usize(), T::zero())),
            Self::RightShift => {
                zip(a, b, total, |a, b| shifted(b, a >> (b & last_bit()).as_usize(), a >> last_bit().as_usize() >> 1))
            }
            Self::FloorDivide => one_by_one(a, b, total, |a, b| divide_integers(a, b).0),
            Self::Remainder => one_by_one(a, b, total, |a, b| divide_integers(a, b).1),
            _ if are_all(b, T::one() + T::one()) => zip(a, a, total, T::mul_wrapping),
            _ => one_by_one(a, b, total, |base, exponent| wrapping_power(base, exponent.as_usize())),
        })
    }

    fn on_floats<T: Number + Float>(self, a: &[T], b: &[T], total: usize) -> ArrayRef {
        T::into_array(match self {
            Self::Add => zip(a, b, total, |a, b| one_nan(a + b)),
            Self::Subtract => zip(a, b, total, |a, b| one_nan(a - b)),
            Self::Multiply => zip(a, b, total, |a, b| one_nan(a * b)),
            Self::Divide => zip(a, b, total, |a, b| one_nan(a / b)),
            Self::Maximum => zip(a, b, total, larger),
            Self::Minimum => zip(a, b, total, smaller),
            Self::CopySign => zip(a, b, total, |a, b| one_nan(a.copysign(b))),
            Self::Power if are_all(b, T::one() + T::one()) => zip(a, a, total, |a, b| one_nan(a * b)),
            _ => one_by_one(a, b, total, self.exact()),
        })
    }

    fn exact<T: Float>(self) -> fn(T, T) -> T {
        match self {
            Self::FloorDivide => |a, b| one_nan(divide_floats(a, b).0),
            Self::Remainder => |a, b| one_nan(divide_floats(a, b).1),
            Self::Hypot => |a, b| one_nan(a.hypot(b)),
            Self::Atan2 => |a, b| one_nan(a.atan2(b)),
            Self::LogAddExp => {
                |a, b| one_nan(larger(a, b) + if a == b { T::zero() } else { -(a - b).abs() }.exp().ln_1p())
            }
            _ => |a, b| one_nan(a.powf(b)),
        }
    }

    /// For the operations that have vector code of their own.
    fn on_singles(self, a: &[f32], b: &[f32], total: usize) -> Option<Vec<f32>> {
        let exact = |a: f32, b: f32| match self {
            // Their rounding in `float32` is part of NumPy's result.
            Self::FloorDivide | Self::Remainder => self.exact()(a, b),
            _ => self.exact::<f64>()(a.into(), b.into()) as f32,
        };
        macro_rules! by {
            ($name:ident) => {
                quickly(
                    [a, b],
                    total,
                    #[inline(always)]
                    |a, b| single::$name(a, b),
                    &exact,
                )
            };
        }
        Some(match self {
            Self::Power if !are_all(b, 2.0) => by!(power),
            Self::FloorDivide => by!(floor_divide),
            Self::Remainder => by!(remainder),
            Self::Hypot => by!(hypot),
            Self::Atan2 => by!(atan2),
            Self::LogAddExp => by!(logaddexp),
            _ => return None,
        })
    }
}

fn are_all<T: PartialEq>(values: &[T], wanted: T) -> bool {
    values.iter().all(|value| *value == wanted)
}

/// For what no vector instruction does, so that one loop serves all of it.
fn one_by_one<T: Copy>(a: &[T], b: &[T], total: usize, apply: fn(T, T) -> T) -> Vec<T> {
    let mut out = Vec::with_capacity(total);
    out.extend(a.iter().cycle().zip(b.iter().cycle()).take(total).map(|(&a, &b)| apply(a, b)));
    out
}

/// The quotient rounded down, and the remainder.
fn divide_integers<T: Number + PrimInt>(a: T, b: T) -> (T, T) {
    let zero = T::zero();
    if b == zero {
        return (zero, zero);
    }
    let (quotient, rest) = (a.div_wrapping(b), a.mod_wrapping(b));
    if rest != zero && (rest < zero) != (b < zero) { (quotient - T::one(), rest + b) } else { (quotient, rest) }
}

/// As Python's `divmod`, in which the two agree even where `a / b` rounds to a whole number.
fn divide_floats<T: Float>(a: T, b: T) -> (T, T) {
    let (zero, one, rest) = (T::zero(), T::one(), a % b);
    if b == zero {
        return (a / b, rest);
    }
    let is_opposed = rest != zero && (rest < zero) != (b < zero);
    let near = (a - rest) / b - if is_opposed { one } else { zero };
    let whole = near.floor() + if (near - near.floor()) * (one + one) > one { one } else { zero };
    (if near == zero { zero.copysign(a / b) } else { whole }, if is_opposed { rest + b } else { rest.copysign(b) })
}

fn next_floats(a: &ArrayRef, b: &ArrayRef, dtype: DType, total: usize) -> Result<ArrayRef> {
    let bits = match dtype {
        DType::Float16 => next_bits(&bits_of(a), &bits_of(b), total, half::f16::INFINITY.to_bits()).into(),
        DType::Float32 => next_bits(&bits_of(a), &bits_of(b), total, f32::INFINITY.to_bits()).into(),
        _ => next_bits(&bits_of(a), &bits_of(b), total, f64::INFINITY.to_bits()).into(),
    };
    from_bits(bits, dtype)
}

fn next_bits<B: Number + PrimInt>(from: &[B], towards: &[B], total: usize, infinity: B) -> Vec<B> {
    let (zero, one, size) = (B::zero(), B::one(), B::max_value() >> 1);
    let nan = (infinity | infinity >> 1) & size;
    zip(from, towards, total, move |from, towards| {
        let shrinks = (from & size > towards & size) | ((from ^ towards) > size);
        let next = if shrinks { from.sub_wrapping(one) } else { from.add_wrapping(one) };
        let next = if from & size == zero { towards & !size | one } else { next };
        let next = if (from == towards) | ((from | towards) & size == zero) { towards } else { next };
        if (from & size > infinity) | (towards & size > infinity) { nan } else { next }
    })
}

fn wrapping_power<T: Number>(mut base: T, mut exponent: usize) -> T {
    let mut result = T::ONE;
    while exponent > 0 {
        result = if exponent & 1 == 1 { result.mul_wrapping(base) } else { result };
        (base, exponent) = (base.mul_wrapping(base), exponent >> 1);
    }
    result
}
