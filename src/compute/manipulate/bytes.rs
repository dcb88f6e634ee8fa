//! Elements as bits and bytes, and back.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryArray, BooleanBufferBuilder};
use arrow::buffer::{BooleanBuffer, Buffer};

use crate::array::values::cast::{bits_of, from_bits, nonzero, to_dtype};
use crate::array::values::element::{Element, slice, with_width};
use crate::compute::elementwise::unary::each;
use crate::compute::loops::lines::{along_lines, lines_type};
use crate::error::named;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

pub(crate) fn packbits_type(ty: &TensorType) -> Result<TensorType> {
    if ty.dtype() != DType::Bool {
        ty.dtype().require_integer("bits")?;
    }
    Ok(lines_type(ty, -1, &|len| len.div_ceil(8))?.with_dtype(DType::UInt8))
}

/// Packs the last axis into bytes, the first element in the highest bit, like `numpy.packbits`. The elements are new.
///
/// # Errors
/// If the elements are not booleans or integers, or the tensors are sparse or have no axes.
pub fn packbits(tensors: &TensorArray) -> Result<TensorArray> {
    named("packbits", || {
        packbits_type(&tensors.ty)?;
        along_lines(tensors, -1, &|len| len.div_ceil(8), &|values, lines| {
            let mut bits = nonzero(values)?;
            if lines.lengths().any(|len| len % 8 != 0) {
                let mut padded = BooleanBufferBuilder::new(bits.len() + 7 * lines.rows());
                for line in lines.ranges() {
                    padded.append_packed_range(bits.offset() + line.start..bits.offset() + line.end, bits.values());
                    padded.append_n(line.len().next_multiple_of(8) - line.len(), false);
                }
                bits = padded.finish();
            }
            Ok(u8::into_array(each(&bits.sliced()[..bits.len() / 8], u8::reverse_bits)))
        })
    })
}

pub(crate) fn unpackbits_type(ty: &TensorType) -> Result<TensorType> {
    ensure!(ty.dtype() == DType::UInt8, Type, "expected uint8, but the elements are {}", ty.dtype());
    lines_type(ty, -1, &|len| len * 8)
}

/// The reverse of [`packbits`], as `uint8` zeros and ones. The elements are new.
///
/// # Errors
/// If the elements are not `uint8`, or the tensors are sparse or have no axes.
pub fn unpackbits(tensors: &TensorArray) -> Result<TensorArray> {
    named("unpackbits", || {
        unpackbits_type(&tensors.ty)?;
        along_lines(tensors, -1, &|len| len * 8, &|values, _| {
            let bits = BooleanBuffer::new(each(slice(values), u8::reverse_bits).into(), 0, values.len() * 8);
            to_dtype(&(Arc::new(arrow::array::BooleanArray::from(bits)) as _), DType::UInt8)
        })
    })
}

pub(crate) fn to_bytes_type(ty: &TensorType) -> Result<TensorType> {
    ty.refuse_sparse()?;
    ty.dtype().require_number().map(|_| TensorType::scalar(DType::Bytes))
}

/// The elements of each row as little-endian bytes, with a byte for a boolean. Numbers are shared.
///
/// # Errors
/// If the elements are not numbers, the tensors are sparse, or the column has 2 GB or more.
pub fn to_bytes(tensors: &TensorArray) -> Result<TensorArray> {
    named("to_bytes", || {
        to_bytes_type(&tensors.require_complete()?.ty)?;
        let (dtype, values) = (tensors.dtype(), tensors.flat_values());
        let offsets = Offsets::from_lengths((0..tensors.len).map(|row| tensors.span(row).len() * dtype.width()));
        let bytes: Buffer = with_width!(dtype, B => bits_of::<B>(values).into_inner());
        TensorArray::scalars(Arc::new(BinaryArray::try_new(offsets.to_small()?, bytes, None)?), tensors.nulls.clone())
    })
}

pub(crate) fn from_bytes_type(ty: &TensorType, dtype: DType) -> Result<TensorType> {
    ensure!(*ty == TensorType::scalar(DType::Bytes), Type, "expected bytes, but found {ty}");
    ty.one_list(dtype.require_number()?)
}

/// Reads the bytes of each row as a list of little-endian elements, like `numpy.frombuffer`.
/// They are shared if they are aligned.
///
/// # Errors
/// If the rows are not bytes, or their length is no multiple of an element's.
pub fn from_bytes(bytes: &TensorArray, dtype: DType) -> Result<TensorArray> {
    named("from_bytes", || {
        from_bytes_type(&bytes.ty, dtype)?;
        TensorArray::on_valid_rows(&[bytes], |valid| {
            let (rows, width) = (valid[0].flat_values().as_binary::<i32>(), dtype.width());
            if let Some((row, len)) = rows.offsets().lengths().enumerate().find(|found| found.1 % width != 0) {
                return Err(error!(Shape, "{len} bytes are no whole number of {dtype} elements").at_row(row));
            }
            let offsets = Offsets::from_lengths(rows.offsets().lengths().map(|len| len / width));
            let bits = rows.values().slice_with_length(rows.value_offsets()[0] as usize, offsets.end() * width);
            TensorArray::ragged(offsets, TensorArray::scalars(from_bits(bits, dtype)?, None)?, None)
        })
    })
}
