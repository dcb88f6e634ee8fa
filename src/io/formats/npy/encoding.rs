//! Elements as packed bytes.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, BinaryArray, StringBuilder, make_array};
use arrow::buffer::Buffer;
use half::{bf16, f16};

use crate::array::values::cast::{pack, to_dtype};
use crate::{DType, Element, Result};

const NATIVE_IS_BIG: bool = cfg!(target_endian = "big");

/// How a file spells one element. Text is padded with zeros, and strings are UTF-32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    /// The type after decoding.
    pub dtype: DType,
    /// Bytes in the file, never 0.
    pub width: usize,
    pub big_endian: bool,
    pub widening: Option<Widening>,
}

/// A float that is read as `float32`, which holds all of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Widening {
    /// The upper half of a `float32`.
    BFloat16,
    /// It has no infinities, and one NaN for each sign.
    E4M3,
    /// The upper half of a `float16`.
    E5M2,
}

fn from_e4m3(bits: u8) -> f32 {
    // Placed as in a `float16`, the exponent has a bias that is too high by 8.
    let magnitude =
        if bits & 0x7f == 0x7f { f32::NAN } else { f16::from_bits(u16::from(bits & 0x7f) << 7).to_f32() * 256.0 };
    if bits < 0x80 { magnitude } else { -magnitude }
}

impl Encoding {
    pub(crate) fn widened(from: Widening) -> Self {
        let width = if from == Widening::BFloat16 { 2 } else { 1 };
        Self { dtype: DType::Float32, width, big_endian: false, widening: Some(from) }
    }

    /// Little-endian numbers or booleans.
    pub(crate) fn number(dtype: DType) -> Self {
        Self { dtype, width: dtype.width(), big_endian: false, widening: None }
    }

    /// Text with room for `length` characters or bytes.
    pub(crate) fn text(dtype: DType, length: usize) -> Self {
        Self {
            dtype,
            width: length.max(1) * if dtype == DType::String { 4 } else { 1 },
            big_endian: false,
            widening: None,
        }
    }

    /// The bytes that have an order among themselves.
    pub(crate) fn word(self) -> usize {
        match self.dtype {
            DType::String => 4,
            DType::Bytes => 1,
            _ => self.width,
        }
    }

    /// Rows in errors count elements.
    pub(crate) fn decode(self, mut bytes: Vec<u8>) -> Result<ArrayRef> {
        ensure!(
            !self.dtype.is_text() || bytes.len() <= i32::MAX as usize,
            Limit,
            "{} bytes of text are more than the {} that one batch holds",
            bytes.len(),
            i32::MAX
        );
        if self.big_endian != NATIVE_IS_BIG {
            swap_bytes(&mut bytes, self.word());
        }
        Ok(match self.dtype {
            DType::Bool => pack(&bytes),
            DType::String => decode_utf32(&bytes, self.width)?,
            DType::Bytes => Arc::new(BinaryArray::from_iter_values(bytes.chunks_exact(self.width).map(unpadded))),
            _ if let Some(from) = self.widening => f32::into_array(match from {
                Widening::BFloat16 => {
                    bytes.as_chunks().0.iter().map(|&bits| bf16::from_ne_bytes(bits).to_f32()).collect()
                }
                Widening::E4M3 => bytes.into_iter().map(from_e4m3).collect(),
                Widening::E5M2 => bytes.into_iter().map(|bits| f16::from_bits(u16::from(bits) << 8).to_f32()).collect(),
            }),
            dtype => {
                let data = ArrayData::builder(dtype.to_arrow()).len(bytes.len() / self.width);
                make_array(data.add_buffer(Buffer::from_vec(bytes)).align_buffers(true).build()?)
            }
        })
    }
}

fn swap_bytes(bytes: &mut [u8], word: usize) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|word| word.reverse());
    }
    match word {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        8 => swap::<8>(bytes),
        _ => {}
    }
}

fn unpadded<T: Default + PartialEq>(padded: &[T]) -> &[T] {
    &padded[..padded.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
}

fn decode_utf32(bytes: &[u8], width: usize) -> Result<ArrayRef> {
    let (mut strings, mut text) = (StringBuilder::new(), String::new());
    for (position, element) in bytes.chunks_exact(width).enumerate() {
        text.clear();
        for &unit in unpadded(element.as_chunks::<4>().0) {
            let code = u32::from_ne_bytes(unit);
            let invalid = || error!(Format, "expected Unicode text, but found the code {code:#x}").at_row(position);
            text.push(char::from_u32(code).ok_or_else(invalid)?);
        }
        strings.append_value(&text);
    }
    Ok(Arc::new(strings.finish()))
}

/// Writes numbers or booleans as [`Encoding::number`] spells them.
pub(crate) fn write_numbers(values: &ArrayRef, out: &mut dyn Write) -> Result<()> {
    let dtype = DType::from_arrow(values.data_type())?;
    let data = to_dtype(values, if dtype == DType::Bool { DType::UInt8 } else { dtype })?.to_data();
    let bytes = &data.buffers()[0][data.offset() * dtype.width()..][..data.len() * dtype.width()];
    if NATIVE_IS_BIG {
        let mut swapped = bytes.to_vec();
        swap_bytes(&mut swapped, dtype.width());
        return Ok(out.write_all(&swapped)?);
    }
    Ok(out.write_all(bytes)?)
}
