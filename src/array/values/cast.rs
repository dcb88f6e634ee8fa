//! Flat values from one element type to another.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float16Type, Float32Type, Float64Type};
use num_traits::{AsPrimitive, Float};

use super::element::{Element, Number, dispatch, slice, vectorized, widely, with_float, with_number};
use super::prefetch;
use crate::{DType, Result};

/// Converts like `numpy.astype`, except that a value that `to` cannot hold becomes null.
pub(crate) fn to_dtype(values: &ArrayRef, to: DType) -> Result<ArrayRef> {
    if *values.data_type() == to.to_arrow() {
        return Ok(values.clone());
    }
    let from = DType::from_arrow(values.data_type())?;
    if *values.data_type() != from.to_arrow() {
        return to_dtype(&cast(values, &from.to_arrow())?, to);
    }
    from.require_castable(to)?;
    let complete = values.null_count() == 0;
    let converted = match (from, to) {
        (DType::Bool, DType::UInt8) if complete => unpack(values.as_boolean().values()),
        (DType::Float16, _) if to != DType::Float32 => return to_dtype(&cast(values, &DataType::Float32)?, to),
        (_, DType::Float16) if from != DType::Float64 => return to_dtype(&to_dtype(values, DType::Float64)?, to),
        (DType::Float64, DType::Float16) if complete => {
            half::f16::into_array(slice(values).iter().copied().map(round_to_half).collect())
        }
        (_, DType::Float32 | DType::Float64) if complete && from == from.working_type() && !from.is_text() => {
            with_number!(from, T => with_float!(to, F => widen::<T, F>(slice(values))))
        }
        _ => cast(values, &to.to_arrow())?,
    };
    if from.is_float() && to.is_float() && to.width() < from.width() {
        mark_overflow(values, converted)
    } else {
        Ok(converted)
    }
}

/// Rounds once. Going through the nearest `f32` would round twice, so an inexact one is made odd first.
fn round_to_half(value: f64) -> half::f16 {
    let near = value as f32;
    if !near.is_finite() || f64::from(near) == value {
        return half::f16::from_f32(near);
    }
    let truncated = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    half::f16::from_f32(f32::from_bits(truncated | 1))
}

/// Narrows the result of arithmetic, where overflow is infinity and not an error.
pub(crate) fn round_to(values: ArrayRef, to: DType) -> Result<ArrayRef> {
    narrow(with_one_nan(values), to)
}

/// Like [`round_to`], for values that have been through [`one_nan`] already.
pub(crate) fn narrow(values: ArrayRef, to: DType) -> Result<ArrayRef> {
    match (values.data_type(), to) {
        (DataType::Float64, DType::Float32) => Ok(widen::<f64, f32>(slice(&values))),
        (DataType::Float32 | DataType::Float64, DType::Float16) => {
            let wide = to_dtype(&values, DType::Float64)?;
            Ok(half::f16::into_array(slice(&wide).iter().copied().map(round_to_half).collect()))
        }
        _ => to_dtype(&values, to),
    }
}

/// SQL orders floats by their bits, so the negative NaN that x86 makes of 0 / 0 would be below every number.
#[inline(always)]
pub(crate) fn one_nan<T: Float>(value: T) -> T {
    if value.is_nan() { T::nan() } else { value }
}

pub(crate) fn has_nan(values: &ArrayRef) -> bool {
    fn of<T: Number + Float>(values: &ArrayRef) -> bool {
        vectorized(
            #[inline(always)]
            || slice::<T>(values).iter().fold(false, |found, value| found | value.is_nan()),
        )
    }
    match values.data_type() {
        DataType::Float16 => of::<half::f16>(values),
        DataType::Float32 => of::<f32>(values),
        DataType::Float64 => of::<f64>(values),
        _ => false,
    }
}

/// Any array, with [`one_nan`] applied if it holds floats.
pub(crate) fn with_one_nan(values: ArrayRef) -> ArrayRef {
    fn of<T: ArrowPrimitiveType<Native: Float>>(values: &ArrayRef) -> ArrayRef {
        Arc::new(values.as_primitive::<T>().unary::<_, T>(one_nan))
    }
    match values.data_type() {
        _ if !has_nan(&values) => values,
        DataType::Float16 => of::<Float16Type>(&values),
        DataType::Float32 => of::<Float32Type>(&values),
        _ => of::<Float64Type>(&values),
    }
}

fn widen<T: Number + AsPrimitive<F>, F: Number>(values: &[T]) -> ArrayRef {
    let ((groups, tail), mut out) = (values.as_chunks::<64>(), Vec::with_capacity(values.len()));
    vectorized(
        #[inline(always)]
        || {
            for group in groups {
                prefetch::beyond(group);
                prefetch::room_after(&out, group.len());
                out.extend(group.iter().map(|value| value.as_()));
            }
        },
    );
    out.extend(tail.iter().map(|value| value.as_()));
    F::into_array(out)
}

fn unpack(bits: &BooleanBuffer) -> ArrayRef {
    const ONES: u64 = u64::MAX / 255;
    let spread = |byte: u8| {
        let apart = (u64::from(byte) * ONES) & 0x8040_2010_0804_0201;
        (((apart + 0x7f * ONES) >> 7) & ONES).to_le_bytes()
    };
    let packed = bits.sliced();
    let groups: Vec<_> = vectorized(
        #[inline(always)]
        || packed[..bits.len().div_ceil(8)].iter().map(|&byte| spread(byte)).collect(),
    );
    let mut bytes = groups.into_flattened();
    bytes.truncate(bits.len());
    u8::into_array(bytes)
}

/// A byte for each value: 1 where it is true or not zero.
pub(crate) fn truths(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(unpack(&nonzero(values)?))
}

/// The bits of numbers that are as wide as `B`. A boolean is a byte.
pub(crate) fn bits_of<B: Number>(values: &ArrayRef) -> ScalarBuffer<B> {
    let data = values.as_boolean_opt().map_or_else(|| values.to_data(), |flags| unpack(flags.values()).to_data());
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

/// The reverse of [`bits_of`].
pub(crate) fn from_bits(bits: Buffer, dtype: DType) -> Result<ArrayRef> {
    if dtype == DType::Bool {
        return Ok(pack(&bits));
    }
    let data = ArrayData::builder(dtype.to_arrow()).len(bits.len() / dtype.width()).add_buffer(bits);
    Ok(arrow::array::make_array(data.align_buffers(true).build()?))
}

pub(crate) fn pack(bytes: &[u8]) -> ArrayRef {
    Arc::new(BooleanArray::new(nonzero_bits(bytes), None))
}

fn mark_overflow(source: &ArrayRef, narrowed: ArrayRef) -> Result<ArrayRef> {
    let infinite = |values: &ArrayRef| {
        Ok(dispatch!(DType::from_arrow(values.data_type())?, T => {
            let values = slice::<T>(values);
            BooleanBuffer::collect_bool(values.len(), |at| values[at].is_infinite())
        }, [Float16: half::f16, Float32: f32, Float64: f64], other => bail!(Type, "expected floats, but found {other}")))
    };
    let after = infinite(&narrowed)?;
    if after.count_set_bits() == 0 {
        return Ok(narrowed);
    }
    let overflowed = BooleanArray::new(&after & &!&infinite(source)?, None);
    Ok(arrow::compute::nullif(&narrowed, &overflowed)?)
}

/// One element as an error message shows it.
pub(crate) fn show(values: &dyn Array, position: usize) -> String {
    arrow::util::display::array_value_to_string(values, position).unwrap_or_default()
}

pub(crate) fn without_nulls(values: &ArrayRef) -> Result<ArrayRef> {
    if values.nulls().is_none() {
        return Ok(values.clone());
    }
    Ok(arrow::array::make_array(values.to_data().into_builder().nulls(None).build()?))
}

/// Which values differ from the fill of a sparse tensor: zero, false or empty.
pub(crate) fn nonzero(values: &ArrayRef) -> Result<BooleanBuffer> {
    let dtype = DType::from_arrow(values.data_type())?;
    if dtype == DType::Bool {
        return Ok(values.as_boolean().values().clone());
    }
    let measured = if dtype.is_text() {
        arrow::compute::kernels::length::length(values)?
    } else {
        to_dtype(values, dtype.working_type())?
    };
    Ok(with_number!(DType::from_arrow(measured.data_type())?, T => {
        nonzero_bits(slice::<T>(&measured))
    }))
}

/// `count` zeros, falses or empty strings.
pub(crate) fn zeros(dtype: DType, count: usize) -> Result<ArrayRef> {
    without_nulls(&arrow::array::new_null_array(&dtype.to_arrow(), count))
}

pub(crate) fn nonzero_bits<T: Copy + Default + PartialEq>(values: &[T]) -> BooleanBuffer {
    #[inline(always)]
    fn word<T: Copy + Default + PartialEq>(values: &[T]) -> u64 {
        let mut word = 0;
        for (bit, &value) in values.iter().enumerate() {
            word |= u64::from(value != T::default()) << bit;
        }
        word.to_le()
    }
    let ((groups, tail), mut words) = (values.as_chunks::<64>(), Vec::with_capacity(values.len() / 64 + 1));
    widely(
        #[inline(always)]
        || {
            for group in groups {
                words.push(word(group));
            }
        },
    );
    words.push(word(tail));
    BooleanBuffer::new(words.into(), 0, values.len())
}

/// How many bits of a range are set. A short one is within one word.
#[inline]
pub(crate) fn count_marks(marks: &BooleanBuffer, range: std::ops::Range<usize>) -> usize {
    let start = marks.offset() + range.start;
    match marks.values()[start / 8..].first_chunk().filter(|_| range.len() <= 56) {
        Some(word) => (u64::from_le_bytes(*word) >> (start % 8) & ((1 << range.len()) - 1)).count_ones() as usize,
        None => marks.inner().count_set_bits_offset(start, range.len()),
    }
}
