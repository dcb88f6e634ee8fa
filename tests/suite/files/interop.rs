//! Files written by other tools, against the answers that came with them.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tensorcol::arrow::array::{ArrayRef, AsArray};
use tensorcol::arrow::datatypes::{DataType, Field};
use tensorcol::half::f16;
use tensorcol::io::{ReadOptions, Table};
use tensorcol::{Layout, TensorArray, TensorType};

use super::{assert_refused, interop_file, read, write};

/// The files that may be refused, and what the error then says.
const REFUSED: [(&str, &str); 3] = [
    ("daft06_tensor_mixed_rank.parquet", "row 1: expected a tensor of rank 2, but found rank 1"),
    ("daft07_tensor_mixed_rank.parquet", "row 1: expected a tensor of rank 2, but found rank 1"),
    ("pyarrow_fixed_zero_dim.parquet", "pyarrow_fixed_zero_dim.parquet"),
];

fn cases() -> Vec<Value> {
    let text = fs::read_to_string(interop_file("../expected.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text<'a>(case: &'a Value, key: &str) -> &'a str {
    case[key].as_str().unwrap()
}

fn column_name(case: &Value) -> &str {
    case["column"].as_str().unwrap_or("tensor")
}

/// Only what the file cannot say: the member, the width of svmlight's empty last columns, a flat list's shape.
fn options(case: &Value) -> ReadOptions {
    let (file, options) = (text(case, "file"), ReadOptions::default());
    match case["column"].as_str() {
        Some(member) if file.ends_with(".npz") || file.ends_with(".safetensors") => options.with_member(member),
        Some("features") if case["shape_in_file"] == false => options.with("width", &case["array_shape"][1]),
        _ if file == "pyarrow_fixed_no_schema.parquet" => options.with("shape", &case["shapes"][0]),
        _ => options,
    }
}

/// The type and the rows of a column, or of a struct's member.
fn load(table: &Table, name: &str) -> tensorcol::Result<(TensorType, Vec<TensorArray>)> {
    let schema = table.schema();
    let (top, inner) =
        name.split_once('.').filter(|_| schema.index_of(name).is_err()).map_or((name, None), |(a, b)| (a, Some(b)));
    let mut field: &Field = schema.field_with_name(top)?;
    if let (Some(inner), DataType::Struct(members)) = (inner, field.data_type()) {
        field = members.find(inner).unwrap().1;
    }
    let mut rows = Vec::new();
    for batch in table.read() {
        let column: ArrayRef = batch?[top].clone();
        let tensors = TensorArray::try_new(field, inner.map_or(&column, |inner| &column.as_struct()[inner]))?;
        rows.extend((0..tensors.len()).map(|row| tensors.slice_rows(row..row + 1).unwrap()));
    }
    Ok((TensorType::from_field(field)?, rows))
}

fn nested(flat: &[Value], shape: &[usize]) -> Value {
    let Some((&count, inner)) = shape.split_first() else { return flat[0].clone() };
    let step: usize = inner.iter().product();
    (0..count).map(|at| nested(&flat[at * step..][..step], inner)).collect()
}

fn dense_json(row: &TensorArray) -> Value {
    let value: Value = serde_json::from_str(&row.to_json(0).unwrap()).unwrap();
    let (Some(indices), Some(shape)) = (value["indices"].as_array(), row.shape(0).unwrap()) else { return value };
    let mut flat = vec![json!(0); shape.iter().product()];
    for (entry, index) in indices.iter().enumerate() {
        flat[index.as_u64().unwrap() as usize] = value["values"][entry].clone();
    }
    nested(&flat, &shape)
}

/// Every number as the nearest that `dtype` holds.
fn rounded(value: &Value, dtype: &str) -> Value {
    match (value, value.as_f64(), dtype) {
        (Value::Array(items), ..) => items.iter().map(|item| rounded(item, dtype)).collect(),
        (_, Some(number), "float16") => json!(f16::from_f64(number).to_f64()),
        (_, Some(number), "float32") => json!(f64::from(number as f32)),
        (_, Some(number), "float64") => json!(number),
        _ => value.clone(),
    }
}

fn compare(case: &Value, ty: &TensorType, rows: &[TensorArray]) -> Result<(), String> {
    let same = |what: &str, found: Value, expected: &Value| match found == *expected {
        true => Ok(()),
        false => Err(format!("{what}: expected {expected}, found {found}")),
    };
    let dtype = text(case, "dtype").replace("bfloat16", "float32");
    same("dtype", json!(ty.dtype().name()), &json!(dtype))?;
    same("dim_names", json!(ty.dim_names()), &case["dim_names"])?;
    same("rows", rounded(&rows.iter().map(dense_json).collect(), &dtype), &rounded(&case["rows"], &dtype))?;
    for (row, expected) in rows.iter().zip(case["shapes"].as_array().unwrap()).filter(|pair| !pair.1.is_null()) {
        same("shape", json!(row.shape(0).unwrap()), expected)?;
    }
    if let Some(whole) = case["array_shape"].as_array() {
        same("row shape", json!(ty.shape()), &json!(whole.get(1..).unwrap_or_default()))?;
    }
    case.get("row_shape").map_or(Ok(()), |expected| same("row shape", json!(ty.shape()), expected))
}

fn check_layout(case: &Value, ty: &TensorType) -> Result<(), String> {
    let expected = match text(case, "kind") {
        "sparse" | "mixed" => Layout::Sparse,
        _ if case["shape_in_file"] == false => return Ok(()),
        // Spark does not say how long its dense vectors are.
        "fixed" if text(case, "file").starts_with("spark") => Layout::Variable,
        "fixed" => Layout::Fixed,
        "variable" => Layout::Variable,
        _ => Layout::Ragged,
    };
    if ty.layout() == expected { Ok(()) } else { Err(format!("expected the {expected} layout, found {ty}")) }
}

#[test]
fn every_file_gives_its_answer() {
    let (mut counts, mut failures) = (BTreeMap::new(), Vec::new());
    for case in cases() {
        let (file, name) = (text(&case, "file"), column_name(&case));
        let loaded = Table::open([interop_file(file)], &options(&case)).and_then(|table| load(&table, name));
        let outcome = match loaded.map_err(|error| error.to_string()) {
            Ok((ty, rows)) => compare(&case, &ty, &rows).and_then(|()| check_layout(&case, &ty)).map(|()| "right"),
            Err(message) if REFUSED.iter().any(|allowed| allowed.0 == file && message.contains(allowed.1)) => {
                Ok("refused")
            }
            Err(message) => Err(message),
        };
        *counts.entry(*outcome.as_ref().unwrap_or(&"wrong")).or_insert(0) += 1;
        failures.extend(outcome.err().map(|reason| format!("{file}, {name:?}: {reason}")));
    }
    println!("interop answers: {counts:?}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(counts.values().sum::<usize>(), 159);
}

#[test]
fn every_answer_survives_parquet_and_ipc() {
    let (folder, mut failures) = (tempfile::tempdir().unwrap(), Vec::new());
    for case in cases().iter().filter(|case| REFUSED.iter().all(|refused| case["file"] != refused.0)) {
        for copy in ["copy.parquet", "copy.arrow", "copy.arrows"].map(|name| folder.path().join(name)) {
            let round_trip = || {
                let table = Table::open([interop_file(text(case, "file"))], &options(case))?;
                let mut batches = vec![tensorcol::arrow::array::RecordBatch::new_empty(table.schema())];
                table.read().try_for_each(|batch| batch.map(|batch| batches.push(batch)))?;
                write(&copy, "", &batches)?;
                let loaded = load(&super::open(&copy, "")?, column_name(case));
                fs::remove_file(&copy)?;
                loaded
            };
            let outcome =
                round_trip().map_err(|error| error.to_string()).and_then(|(ty, rows)| compare(case, &ty, &rows));
            failures.extend(outcome.err().map(|reason| format!("{} to {copy:?}: {reason}", case["file"])));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_shape_option_gives_lists_the_shape_that_their_file_lacks() {
    let lacks_shape = |case: &Value| case["shape_in_file"] == false || case["file"] == "spark_vector_dense.parquet";
    let cases: Vec<_> = cases().into_iter().filter(|case| case["kind"] == "fixed" && lacks_shape(case)).collect();
    assert_eq!(cases.len(), 9);
    for case in cases {
        let options = ReadOptions::default().with("shape", &case["shapes"][0]);
        let (ty, rows) = load(&Table::open([interop_file(text(&case, "file"))], &options).unwrap(), "t").unwrap();
        assert_eq!(json!(ty.shape()), case["shapes"][0]);
        assert_eq!(compare(&case, &ty, &rows), Ok(()), "{}", case["file"]);
    }
}

#[test]
fn a_given_shape_is_checked() {
    let file = interop_file;
    assert_refused(read(file("pyarrow_list.parquet"), "shape=[3]"), &["column \"t\": row 2", "[3]", "[0]"]);
    assert_refused(read(file("pyarrow_fixed_no_schema.parquet"), "shape=(2, 2)"), &["row 0", "[2, 2]", "6 values"]);
    assert_refused(read(file("pandas_matrices.parquet"), "shape=[3,2]"), &["row 0", "[3, 2]", "[2, 3]"]);
    assert_refused(read(file("pyarrow_fsl.parquet"), "shape=[2,2]"), &["[2, 2]", "fixed float32 [3]"]);
    assert_refused(read(file("pyarrow_fsl.parquet"), "shape=[3], column=u"), &["[\"t\"]", "\"u\""]);
    assert_refused(read(file("pyarrow_fsl.parquet"), "shape=[-1]"), &["shape=[-1]"]);
    assert_refused(read(file("scipy_csr.npz"), "shape=[7]"), &["sparse"]);
    assert!(read(file("pyarrow_fixed_in_struct.parquet"), "shape=[2,3], column=s.t").is_ok());
}
