//! TensorFlow's operations on ragged tensors.

use serde_json::{Value, json};
use tensorcol::compute::{self, Side};
use tensorcol::{DType, Layout, Offsets, RaggedPattern, TensorArray, TensorType};

use super::dense::reduction;
use super::forms::{axes, dense, dense_form, flat_values, list, literal, only_shape, read, text};
use super::{Outcome, Stop};
use crate::arrays::support::{rows_of, values_of};

fn ragged(form: &Value) -> Outcome<TensorArray> {
    let flat_shape: Vec<i64> = read(&form["flat_shape"])?;
    let mut items = TensorArray::from_flat(flat_shape[0] as usize, &flat_shape[1..], &flat_values(form))?;
    for splits in list(&form["nested_row_splits"]).iter().rev() {
        items = TensorArray::from_row_splits(Offsets::try_large(read::<Vec<i64>>(splits)?)?, items)?;
    }
    Ok(TensorArray::from_row_lengths(&[items.len()], items)?)
}

/// The form without `shape`, which the splits and the flat shape settle.
fn ragged_form(row: &TensorArray) -> Outcome {
    let (mut flat_shape, mut nested_splits) = (only_shape(row)?, Vec::new());
    if let Some(mut level) = row.items() {
        while let (Some(splits), Some(items)) = (level.row_splits(), level.items()) {
            nested_splits.push(splits.to_large().to_vec());
            level = items;
        }
        flat_shape = [vec![level.len()], level.tensor_type().shape().unwrap()].concat();
    }
    Ok(json!({
        "ragged_rank": nested_splits.len(),
        "nested_row_splits": nested_splits,
        "flat_shape": flat_shape,
        "dtype": row.dtype().name(),
        "values": values_of(row.flat_values()),
    }))
}

/// Brings an expected answer to the form above, and an integer sum or product to NumPy's type.
pub fn restate(case: &Value, expected: &mut Value) {
    if expected.get("nested_row_splits").is_some() {
        expected.as_object_mut().unwrap().remove("shape");
    }
    if ["sum", "prod"].iter().any(|&name| case["args"]["reduction"] == name) && expected["dtype"] == "int32" {
        expected["dtype"] = json!("int64");
    }
    if ["min", "max"].iter().any(|&name| case["args"]["reduction"] == name) {
        let is_placeholder = |value: &&mut Value| value.as_f64().is_some_and(|size| size.abs() >= i32::MAX.into());
        let values = expected["values"].as_array_mut().unwrap();
        values.iter_mut().filter(is_placeholder).for_each(|value| *value = Value::Null);
    }
}

fn placeholder(args: &Value) -> Outcome {
    let value_shape: Option<Vec<Option<usize>>> = read(&args["value_shape"])?;
    let pattern =
        RaggedPattern::try_new(text(&args["dtype"]).parse()?, read(&args["ragged_rank"])?, value_shape.as_deref())?;
    let (dtype, rank) = (pattern.dtype(), pattern.ragged_rank());
    let inner: Vec<usize> = value_shape.unwrap_or_default().iter().map(|size| size.unwrap_or(7)).collect();
    let fed = if rank == 0 { TensorType::fixed(dtype, &inner) } else { TensorType::ragged(dtype, rank, &inner) };
    pattern.check(&fed?)?;
    assert!(pattern.check(&TensorType::ragged(dtype, rank + 1, &inner)?).is_err());
    let flat_shape = pattern.dims().map(|dims| dims[rank..].to_vec());
    Ok(json!({"ragged_rank": rank, "shape": pattern.dims(), "flat_shape": flat_shape, "dtype": dtype.name()}))
}

fn from_tensor(args: &Value) -> Outcome<TensorArray> {
    let input = dense(&args["input"])?;
    Ok(match (&args["lengths"], &args["padding"]) {
        (Value::Null, Value::Null) => compute::to_ragged(&input, read(&args["ragged_rank"])?)?,
        (Value::Null, padding) => compute::trim(&input, &literal(padding, input.dtype())?)?,
        (lengths, Value::Null) => compute::truncate(&input, &literal(lengths, DType::Int64)?)?,
        _ => return Err(Stop::Inexpressible),
    })
}

pub fn run(op: &str, args: &Value) -> Outcome {
    let input = || ragged(&args["input"]);
    let result = match op {
        "ragged_placeholder" => return placeholder(args),
        "ragged_from_tensor" => from_tensor(args)?,
        "ragged_slice" => compute::slice(&input()?, &text(&args["index"]).parse()?)?,
        "ragged_reduce" => compute::reduce(&input()?, reduction(args)?, &axes(&args["axis"])?, false)?,
        "ragged_row_lengths" => compute::row_lengths(&input()?, read(&args["axis"])?)?,
        "ragged_merge_dims" => compute::merge_dims(&input()?, read(&args["outer_axis"])?, read(&args["inner_axis"])?)?,
        "ragged_bounding_shape" => return Ok(json!({"value": rows_of(&compute::bounding_shape(&input()?)?)[0]})),
        "ragged_value_rowids" => {
            return Ok(json!({"value": input()?.items().unwrap().row_splits().unwrap().row_ids()}));
        }
        "ragged_to_tensor" => {
            let (input, default) = (input()?, &args["default_value"]);
            let lengths = read::<Option<Vec<Option<usize>>>>(&args["shape"])?.unwrap_or_default();
            let value = (!default.is_null()).then(|| literal(default, input.dtype())).transpose()?;
            return dense_form(&compute::pad_to(&input, &lengths, value.as_ref(), Side::Right, Side::Right)?);
        }
        "ragged_to_sparse" => {
            let sparse = compute::to_sparse(&input()?)?;
            assert_eq!(sparse.tensor_type().layout(), Layout::Sparse);
            let shape = only_shape(&sparse)?;
            let coordinates = |flat: i64| -> Vec<usize> {
                let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
                (0..shape.len()).map(|axis| flat as usize / stride(axis) % shape[axis]).collect()
            };
            let indices: Vec<_> = sparse.indices().unwrap().iter().map(coordinates).collect();
            let values = values_of(sparse.flat_values());
            return Ok(json!({"dtype": sparse.dtype().name(), "shape": shape, "indices": indices, "values": values}));
        }
        other => panic!("unknown op {other}"),
    };
    ragged_form(&result)
}
