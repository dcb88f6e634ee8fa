//! Text to code points and back, and class names to numbers and back.

use arrow::array::AsArray;

use crate::array::values::element::{Element, slice};
use crate::error::named;
use crate::{DType, Offsets, Result, TensorArray};

/// Turns each text or UTF-8 element into a list of integers, so that the result has one more axis and is ragged.
pub(super) fn encode_each(
    texts: &TensorArray,
    encode: &mut dyn FnMut(&str, &mut Vec<i64>) -> Result<()>,
) -> Result<TensorArray> {
    ensure!(
        texts.dtype().is_text() || texts.ty.size() == Some(0),
        Type,
        "expected text or bytes, but found {}",
        texts.dtype()
    );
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

/// The text that the code points on the last axis spell.
pub fn to_text(codes: &TensorArray) -> Result<TensorArray> {
    named("to_text", || {
        ensure!(codes.ty.rank() > 0, Shape, "expected a list of code points, but found {}", codes.ty);
        if codes.require_complete()?.ty.size() != Some(0) {
            codes.dtype().require_integer("code points")?;
        }
        codes.astype(DType::Int64)?.map_inside(codes.ty.rank() - 1, &mut |lists| {
            lists.ty.refuse_sparse()?;
            let values = slice::<i64>(lists.flat_values());
            let spell = |row| {
                let letter = |&code: &i64| {
                    u32::try_from(code)
                        .ok()
                        .and_then(char::from_u32)
                        .ok_or_else(|| error!(Value, "{code} is no Unicode character").at_row(row))
                };
                values[lists.span(row)].iter().filter(|_| !lists.is_null(row)).map(letter).collect::<Result<String>>()
            };
            TensorArray::scalars(
                String::into_array((0..lists.len).map(spell).collect::<Result<_>>()?),
                lists.nulls.clone(),
            )
        })
    })
}
