//! DocArray's operations. Its kinds of array are layouts here: lists are ragged, NumPy's fixed and SciPy's sparse.

use serde_json::{Value, json};
use tensorcol::{DType, Offsets, RaggedOptions, TensorArray, TensorList, TensorType, compute};

use super::forms::{dense, dense_form, each_row, list, only_shape, read, text, value_form};
use super::sparse::{matrix, matrix_form, matrix_rows};
use super::{Outcome, Stop};
use crate::arrays::support::rows_of;

fn operand(form: &Value) -> Outcome<TensorArray> {
    Ok(match form["kind"].as_str() {
        None => TensorArray::new_null(&TensorType::fixed(DType::Int32, &[2, 3])?, 1)?,
        Some("list") => TensorArray::ragged_from_json(&form["nested"].to_string(), &RaggedOptions::default())?,
        Some("scipy") => matrix(form)?,
        Some("tensorflow_sparse") => compute::to_sparse(&dense(form)?)?,
        Some(_) => dense(form)?,
    })
}

/// `tensors` as an operand of the same kind as `like`. For SciPy they are the rows of the matrix.
fn operand_form(tensors: &TensorArray, like: &Value) -> Outcome {
    let mut form = match text(&like["kind"]) {
        _ if tensors.is_null(0) => return Ok(Value::Null),
        "list" => json!({"nested": rows_of(tensors)[0]}),
        "scipy" => matrix_form(tensors, text(&like["format"]), &like["blocksize"])?,
        _ => dense_form(tensors)?,
    };
    form["kind"] = like["kind"].clone();
    Ok(form)
}

fn unravel(rows: &[Value]) -> Outcome {
    let example = rows.iter().find(|row| !row.is_null());
    let read_row = |row: &Value| if row["kind"] == "scipy" { matrix_rows(row) } else { operand(row) };
    let null = TensorArray::new_null(read_row(example.unwrap_or(&Value::Null))?.tensor_type(), 1)?;
    let parts = rows.iter().map(|row| if row.is_null() { Ok(null.clone()) } else { read_row(row) });
    let column = compute::append_rows(&parts.collect::<Outcome<Vec<_>>>()?.iter().collect::<Vec<_>>())?;
    let Some(like) = example else { return Ok(json!({"value": rows_of(&column)[0]})) };
    if column.is_null(0) {
        // DocArray hands such rows back as they came, whereas a column holds them sorted and without duplicates.
        let unchanged = |(at, row): (usize, &Value)| -> Outcome {
            let (held, given) =
                (column.slice_rows(at..at + 1)?, if row.is_null() { null.clone() } else { read_row(row)? });
            Ok(if rows_of(&held) == rows_of(&given) { row.clone() } else { rows_of(&held) })
        };
        return Ok(json!({"rows": rows.iter().enumerate().map(unchanged).collect::<Outcome>()?}));
    }
    let whole = match text(&like["kind"]) {
        "scipy" => column,
        "list" => compute::stack_rows(&column)?,
        _ => {
            compute::cast(&column, DType::Float64)?.rows_view::<f64>()?;
            compute::stack_rows(&column)?
        }
    };
    Ok(json!({"value": operand_form(&whole, like)?}))
}

pub fn run(op: &str, args: &Value) -> Outcome {
    match op {
        "unravel" => unravel(list(&args["rows"])),
        "ravel" => {
            let rows = compute::unstack(&operand(&args["input"])?, 0)?.items().clone();
            let rows = TensorList::from_row_splits(Offsets::try_small(vec![0, read(&args["count"])?])?, rows)?;
            Ok(json!({"rows": each_row(rows.items(), |row| operand_form(row, &args["input"]))?}))
        }
        "get_array_rows" => {
            let input = operand(&args["input"])?;
            let (rank, slices) = (only_shape(&input)?.len(), compute::unstack(&input, 0)?.items().len());
            // DocArray counts a vector as one row.
            Ok(json!({"rows": if rank == 1 { 1 } else { slices }, "ndim": rank}))
        }
        _ => {
            let (a, b) = (operand(&args["a"])?, operand(&args["b"])?);
            if args["a"]["kind"] == args["b"]["kind"] || args["a"].is_null() {
                value_form(&compute::equal(&a, &b, false)?)
            } else if a.tensor_type().layout() != b.tensor_type().layout() {
                value_form(&compute::identical(&a, &b)?)
            } else {
                Err(Stop::Elsewhere("not run: the operands differ only in their Python class"))
            }
        }
    }
}
