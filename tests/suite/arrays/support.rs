//! Columns to and from JSON values, using Arrow and the column's raw parts rather than the crate's own JSON code.

use std::fmt::Debug;
use std::sync::Arc;

use serde_json::{Value, json};
use tensorcol::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, FixedSizeListArray, Float64Array, Int64Array, ListArray, StringArray,
    StructArray, UInt64Array,
};
use tensorcol::arrow::buffer::OffsetBuffer;
use tensorcol::arrow::compute::cast;
use tensorcol::arrow::datatypes::{DataType, Field, Float64Type, Int64Type, UInt64Type};
use tensorcol::{DType, Error, ErrorKind, Result, TensorArray, TensorType};

pub fn float(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// Flat values of `dtype`. Floats are rounded to it, and may be `"NaN"`, `"inf"` or `"-inf"`.
pub fn array_of(dtype: DType, values: &[Value]) -> ArrayRef {
    let values = values.iter();
    let wide: ArrayRef = match dtype {
        DType::Bool => Arc::new(values.map(Value::as_bool).collect::<BooleanArray>()),
        DType::String | DType::Bytes => Arc::new(values.map(Value::as_str).collect::<StringArray>()),
        DType::UInt64 => Arc::new(values.map(Value::as_u64).collect::<UInt64Array>()),
        _ if dtype.is_float() => Arc::new(values.map(float).collect::<Float64Array>()),
        _ => Arc::new(values.map(Value::as_i64).collect::<Int64Array>()),
    };
    cast(&wide, &dtype.to_arrow()).unwrap()
}

/// The reverse of [`array_of`].
pub fn values_of(array: &dyn Array) -> Vec<Value> {
    let wide = |data_type| cast(array, &data_type).unwrap();
    let number = |value: f64| if value.is_finite() { json!(value) } else { json!(value.to_string()) };
    match array.data_type() {
        DataType::Boolean => array.as_boolean().iter().map(|value| json!(value)).collect(),
        DataType::Utf8 | DataType::Binary => {
            wide(DataType::Utf8).as_string::<i32>().iter().map(|value| json!(value)).collect()
        }
        DataType::UInt64 => array.as_primitive::<UInt64Type>().iter().map(|value| json!(value)).collect(),
        other if other.is_floating() => {
            let floats = wide(DataType::Float64);
            floats.as_primitive::<Float64Type>().iter().map(|value| value.map_or(Value::Null, number)).collect()
        }
        _ => wide(DataType::Int64).as_primitive::<Int64Type>().iter().map(|value| json!(value)).collect(),
    }
}

pub fn lists(lengths: &[usize], items: ArrayRef) -> ArrayRef {
    let item = Field::new_list_field(items.data_type().clone(), true);
    Arc::new(ListArray::new(item.into(), OffsetBuffer::from_lengths(lengths.iter().copied()), items, None))
}

pub fn fixed_lists(size: usize, items: ArrayRef) -> ArrayRef {
    let item = Field::new_list_field(items.data_type().clone(), true);
    Arc::new(FixedSizeListArray::new(item.into(), size as i32, items, None))
}

pub fn structs(members: Vec<(&str, ArrayRef)>, valid: &[bool]) -> ArrayRef {
    let fields = members.iter().map(|(name, member)| Field::new(*name, member.data_type().clone(), true)).collect();
    Arc::new(StructArray::new(fields, members.into_iter().map(|member| member.1).collect(), Some(valid.into())))
}

/// What an unstored entry or padding is.
pub fn fill_of(dtype: DType) -> Value {
    match dtype {
        DType::Bool => json!(false),
        DType::String | DType::Bytes => json!(""),
        _ if dtype.is_float() => json!(0.0),
        _ => json!(0),
    }
}

pub fn nest(shape: &[usize], values: &[Value]) -> Value {
    let Some((&count, inner)) = shape.split_first() else { return values[0].clone() };
    let size: usize = inner.iter().product();
    (0..count).map(|at| nest(inner, &values[at * size..][..size])).collect()
}

/// Each row as nested arrays, whatever the layout.
pub fn rows_of(column: &TensorArray) -> Value {
    let row = |at: usize| {
        let row = column.slice_rows(at..at + 1).unwrap();
        let Some(shape) = row.shape(0).unwrap() else { return Value::Null };
        if let Some(items) = row.items() {
            return rows_of(items);
        }
        let stored = values_of(row.flat_values());
        let Some(indices) = row.indices() else { return nest(&shape, &stored) };
        assert!(indices.iter().is_sorted_by(|a, b| a < b), "the indices are not canonical: {indices:?}");
        let mut values = vec![fill_of(row.dtype()); shape.iter().product()];
        indices.iter().zip(stored).for_each(|(index, value)| values[index as usize] = value);
        nest(&shape, &values)
    };
    (0..column.len()).map(row).collect()
}

/// The rows of a result, which must also be valid Arrow and come back from it unchanged.
#[track_caller]
pub fn checked_rows(result: Result<TensorArray>) -> Value {
    let column = result.unwrap();
    let array = column.to_arrow().unwrap();
    array.to_data().validate_full().unwrap();
    let back = TensorArray::try_new(&column.to_field("t"), &array).unwrap();
    assert_eq!(back.tensor_type(), column.tensor_type());
    assert_eq!(rows_of(&back), rows_of(&column));
    rows_of(&column)
}

/// A column of any type from a JSON array of rows.
#[track_caller]
pub fn column(ty: Result<TensorType>, rows: Value) -> TensorArray {
    let texts: Vec<_> = rows.as_array().unwrap().iter().map(|row| (!row.is_null()).then(|| row.to_string())).collect();
    TensorArray::from_json_rows(texts.iter().map(Option::as_deref), &ty.unwrap()).unwrap()
}

/// The error, which must be of `kind` and mention each of `parts`.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T>, kind: ErrorKind, parts: &[&str]) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "expected {parts:?} in: {error}");
    error
}

/// Where the first element lies in memory.
pub fn address(values: &dyn Array) -> *const u8 {
    values.to_data().buffers()[0].as_ptr()
}

/// Equality of JSON, with a relative tolerance for floats.
pub fn close(found: &Value, expected: &Value, tolerance: f64) -> bool {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| close(a, b, tolerance))
        }
        (Value::Object(found), Value::Object(expected)) => {
            let agrees = |(key, value)| found.get::<String>(key).is_some_and(|found| close(found, value, tolerance));
            found.len() == expected.len() && expected.iter().all(agrees)
        }
        _ if found.is_f64() && expected.is_f64() => {
            let (found, expected) = (float(found).unwrap(), float(expected).unwrap());
            (found - expected).abs() <= tolerance * expected.abs()
        }
        _ => found == expected,
    }
}
