//! Text to code points and back, and class names to numbers and back.

use arrow::array::AsArray;

use crate::array::values::element::{Element, slice};
use crate::error::named;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

pub(crate) fn encoded_type(texts: &TensorType) -> Result<TensorType> {
    let dtype = texts.dtype();
    ensure!(dtype.is_text() || texts.size() == Some(0), Type, "expected text or bytes, but found {dtype}");
    texts.around(texts.rank(), TensorType::ragged(DType::Int64, 0, &[])?)
}

/// Turns each text or UTF-8 element into a list of integers, so that the result has one more axis and is ragged.
pub(super) fn encode_each(
    texts: &TensorArray,
    encode: &mut dyn FnMut(&str, &mut Vec<i64>) -> Result<()>,
) -> Result<TensorArray> {
    encoded_type(&texts.ty)?;
    texts.require_complete()?.map_inside(texts.ty.rank(), &mut |leaves| {
        let bytes = leaves.astype(if leaves.dtype().is_text() { leaves.dtype() } else { DType::String })?;
        let bytes = bytes.astype(DType::Bytes)?;
        let (mut codes, mut lengths) = (Vec::new(), vec![0; leaves.len]);
        for row in leaves.valid_rows() {
            let text = str::from_utf8(bytes.flat_values().as_binary::<i32>().value(row))
                .map_err(|reason| error!(Value, "expected UTF-8: {reason}"));
            let start = codes.len();
            text.and_then(|text| encode(text, &mut codes)).map_err(|error| error.at_row(row))?;
            lengths[row] = codes.len() - start;
        }
        leaves.relisted(Offsets::from_lengths(lengths), TensorArray::scalars(i64::into_array(codes), None)?)
    })
}

/// The Unicode code points of each text or UTF-8 element, as a last, ragged axis of `int64`.
///
/// Integers count as already encoded, and come back as they are.
///
/// # Errors
/// If the elements are not text, or bytes are not UTF-8.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// assert_eq!(compute::from_text(&TensorArray::scalar("hé".to_string()))?.to_json(0)?, "[104, 233]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn from_text(texts: &TensorArray) -> Result<TensorArray> {
    named("from_text", || {
        if texts.dtype().is_integer() {
            return Ok(texts.clone());
        }
        encode_each(texts, &mut |text, codes| {
            codes.extend(text.chars().map(|letter| i64::from(u32::from(letter))));
            Ok(())
        })
    })
}

pub(crate) fn from_text_type(texts: &TensorType) -> Result<TensorType> {
    if texts.dtype().is_integer() { Ok(texts.clone()) } else { encoded_type(texts) }
}

pub(crate) fn decoded_type(codes: &TensorType, meaning: &str) -> Result<TensorType> {
    ensure!(codes.rank() > 0, Shape, "expected a list of {meaning}, but found {codes}");
    if codes.size() != Some(0) {
        codes.dtype().require_integer(meaning)?;
    }
    codes.refuse_sparse()?;
    codes.around(codes.rank() - 1, TensorType::scalar(DType::String))
}

/// Turns each list of integers on the last axis into a text.
pub(super) fn decode_each(
    codes: &TensorArray,
    meaning: &str,
    decode: &dyn Fn(&[i64]) -> Result<String>,
) -> Result<TensorArray> {
    decoded_type(&codes.require_complete()?.ty, meaning)?;
    codes.astype(DType::Int64)?.map_inside(codes.ty.rank() - 1, &mut |lists| {
        let values = slice::<i64>(lists.flat_values());
        let spell = |row| match lists.is_null(row) {
            true => Ok(String::new()),
            false => decode(&values[lists.span(row)]).map_err(|error| error.at_row(row)),
        };
        TensorArray::scalars(String::into_array((0..lists.len).map(spell).collect::<Result<_>>()?), lists.nulls.clone())
    })
}

pub(crate) fn to_text_type(codes: &TensorType) -> Result<TensorType> {
    decoded_type(codes, "code points")
}

/// The text that the code points on the last axis spell. The elements are new.
///
/// # Errors
/// If an integer is no Unicode character.
pub fn to_text(codes: &TensorArray) -> Result<TensorArray> {
    let letter = |&code: &i64| {
        u32::try_from(code).ok().and_then(char::from_u32).ok_or_else(|| error!(Value, "{code} is no Unicode character"))
    };
    named("to_text", || decode_each(codes, "code points", &|codes| codes.iter().map(letter).collect()))
}
