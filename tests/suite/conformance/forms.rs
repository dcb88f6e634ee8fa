//! The forms in which cases write their arguments and dense tensors.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tensorcol::arrow::array::ArrayRef;
use tensorcol::{DType, Error, ErrorKind, TensorArray, TensorList};

use super::{Outcome, Stop};
use crate::arrays::support::{array_of, values_of};

/// An argument as the Rust type that the API takes.
pub fn read<T: DeserializeOwned>(value: &Value) -> Outcome<T> {
    T::deserialize(value).map_err(|_| Stop::Inexpressible)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// One axis, several, or none given.
pub fn axes(value: &Value) -> Outcome<Vec<isize>> {
    if value.is_array() { read(value) } else { Ok(read::<Option<isize>>(value)?.into_iter().collect()) }
}

pub fn flat_values(form: &Value) -> ArrayRef {
    array_of(text(&form["dtype"]).parse().unwrap(), list(&form["values"]))
}

/// A column of one row.
pub fn dense(form: &Value) -> Outcome<TensorArray> {
    Ok(TensorArray::from_flat(1, &read::<Vec<i64>>(&form["shape"])?, &flat_values(form))?)
}

/// A number or a flat list of them, as one row.
pub fn literal(value: &Value, dtype: DType) -> Outcome<TensorArray> {
    dense(&match value.as_array() {
        Some(values) => json!({"dtype": dtype.name(), "shape": [values.len()], "values": values}),
        None => json!({"dtype": dtype.name(), "shape": [], "values": [value]}),
    })
}

/// The shape of the only row. Where the sources raise an error for a missing operand, a kernel gives a null row.
pub fn only_shape(row: &TensorArray) -> Outcome<Vec<usize>> {
    assert_eq!(row.len(), 1);
    Ok(row.shape(0)?.ok_or_else(|| Error::new(ErrorKind::Null, "the answer is null"))?)
}

pub fn dense_form(row: &TensorArray) -> Outcome {
    assert!(row.indices().is_none(), "expected a dense result");
    Ok(json!({"dtype": row.dtype().name(), "shape": only_shape(row)?, "values": values_of(row.flat_values())}))
}

/// The form of an answer that is one plain value.
pub fn value_form(row: &TensorArray) -> Outcome {
    assert_eq!(only_shape(row)?, [0; 0]);
    Ok(json!({"value": values_of(row.flat_values())[0]}))
}

pub fn each_row(column: &TensorArray, form: impl Fn(&TensorArray) -> Outcome) -> Outcome {
    (0..column.len()).map(|row| form(&column.slice_rows(row..row + 1)?)).collect()
}

pub fn outputs_form(outputs: &TensorList) -> Outcome {
    Ok(json!({"outputs": each_row(&outputs.row(0).unwrap(), dense_form)?}))
}
