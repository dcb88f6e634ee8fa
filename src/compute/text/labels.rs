//! Class names to numbers and back.

use std::collections::HashMap;

use arrow::array::{ArrayRef, AsArray};

use crate::array::values::element::Element;
use crate::array::values::gather::take_values;
use crate::error::named;
use crate::{DType, Result, TensorArray, TensorType};

fn map_labels(labels: &TensorArray, map: impl Fn(&TensorArray) -> Result<ArrayRef>) -> Result<TensorArray> {
    TensorArray::on_valid_rows(&[labels.require_complete()?], |valid| valid[0].with_values(map(&valid[0])?))
}

/// The name of each class number.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If a number has no name.
pub fn label_name(ids: &TensorArray, names: &[String]) -> Result<TensorArray> {
    named("label_name", || {
        label_name_type(&ids.ty)?;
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

pub(crate) fn label_name_type(ids: &TensorType) -> Result<TensorType> {
    ids.dtype().require_integer("class numbers")?;
    ids.refuse_sparse().map(|()| ids.clone().with_dtype(DType::String))
}

pub(crate) fn label_id_type(labels: &TensorType, names: &[String]) -> Result<TensorType> {
    numbers_of(names)?;
    ensure!(labels.dtype() == DType::String, Type, "expected string elements, but they are {}", labels.dtype());
    labels.refuse_sparse().map(|()| labels.clone().with_dtype(DType::Int64))
}

fn numbers_of(names: &[String]) -> Result<HashMap<&str, i64>> {
    let mut numbers = HashMap::new();
    for (name, id) in names.iter().zip(0..) {
        ensure!(numbers.insert(name.as_str(), id).is_none(), Value, "the name {name:?} is given twice");
    }
    Ok(numbers)
}

/// The position of each name among `names`, as `int64`.
/// The elements are new, and offsets and nulls are shared.
///
/// # Errors
/// If a name is unknown, or stands twice in `names`.
pub fn label_id(labels: &TensorArray, names: &[String]) -> Result<TensorArray> {
    named("label_id", || {
        label_id_type(&labels.ty, names)?;
        let numbers = numbers_of(names)?;
        map_labels(labels, |labels| {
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
