//! Class names to numbers and back.

use std::collections::HashMap;

use arrow::array::{ArrayRef, AsArray};

use crate::array::values::element::Element;
use crate::array::values::gather::take_values;
use crate::error::named;
use crate::{DType, Result, TensorArray};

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
