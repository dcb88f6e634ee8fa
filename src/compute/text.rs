//! Text to code points and back, and class names to numbers and back.

use std::collections::HashMap;

use arrow::array::{ArrayRef, AsArray};

use crate::array::element::{Element, slice};
use crate::array::gather::take_values;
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

fn map_labels(labels: &TensorArray, map: impl Fn(&TensorArray) -> Result<ArrayRef>) -> Result<TensorArray> {
    labels.require_complete()?.ty.refuse_sparse()?;
    TensorArray::on_valid_rows(&[labels], |valid| valid[0].with_values(map(&valid[0])?))
}

/// The name of each class number. A number without a name is an error.
pub fn label_name(ids: &TensorArray, names: &[String]) -> Result<TensorArray> {
    named("label_name", || {
        ids.dtype().require_integer("class numbers")?;
        map_labels(ids, |ids| {
            let ids = ids.astype(DType::Int64)?;
            let numbers = ids.values::<i64>()?;
            let unnamed = |at: usize| numbers[at] as u64 >= names.len() as u64;
            ids.check_values(unnamed, |at| {
                error!(Index, "class {} is out of range for {} names", numbers[at], names.len())
            })?;
            take_values(&String::into_array(names.to_vec()), &numbers.iter().map(|&id| id as usize).collect::<Vec<_>>())
        })
    })
}

/// The position of each name among `names`, as `int64`. An unknown name is an error.
pub fn label_id(labels: &TensorArray, names: &[String]) -> Result<TensorArray> {
    named("label_id", || {
        let mut numbers = HashMap::new();
        for (name, id) in names.iter().zip(0i64..) {
            ensure!(numbers.insert(name.as_str(), id).is_none(), Value, "the name {name:?} is given twice");
        }
        map_labels(labels.require_dtype::<String>()?, |labels| {
            let texts = labels.flat_values().as_string::<i32>();
            let number = |at| {
                let found = numbers.get(texts.value(at)).copied();
                found.ok_or_else(|| {
                    error!(Value, "{:?} is not among the {} names", texts.value(at), names.len())
                        .at_row(labels.row_of_value(at))
                })
            };
            (0..labels.flat_values().len()).map(number).collect::<Result<_>>().map(i64::into_array)
        })
    })
}
