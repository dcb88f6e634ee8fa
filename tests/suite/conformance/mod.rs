//! Runs the recorded cases in `tests/data/conformance` through the public API.

mod dense;
mod forms;
mod operands;
mod ragged;
mod sparse;
#[cfg(feature = "sql")]
mod sql;
mod text;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};
use tensorcol::{Error, ErrorKind};

use crate::arrays::support::{array_of, close, values_of};

/// Why a case gave no answer.
enum Stop {
    Refused(Error),
    /// The API has no way to say it, as with a negative `usize`. Only a case that expects an error may end so.
    Inexpressible,
    /// The case runs in another place, or waits for something.
    Elsewhere(&'static str),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// An answer in the form of a case's `expect`.
type Outcome<T = Value> = Result<T, Stop>;

fn in_rust(op: &str, args: &Value) -> Outcome {
    match op {
        "ragged_constant" | "ragged_constant_value" => Err(Stop::Elsewhere("run in tests/suite/json")),
        "permutation" | "sklearn_shuffle" | "mars_shuffle" => Err(Stop::Elsewhere("run in tests/suite/shuffle")),
        "slice_split" | "slice_extract_info" | "create_numpy_dict" => {
            Err(Stop::Elsewhere("run in tests/suite/dataset"))
        }
        "str_to_int" => text::run(args),
        "unravel" | "ravel" | "get_array_rows" | "check_arraylike_equality" => operands::run(op, args),
        _ if op.starts_with("ragged_") => ragged::run(op, args),
        _ if op.starts_with("sparse_") => sparse::run_scipy(op, args),
        _ if op.starts_with("mleap_") => sparse::run_mleap(op, args),
        _ => dense::run(op, args),
    }
}

/// The kinds of error that fit a case's reason, so that a refusal for another reason does not pass.
fn fitting_kinds(reason: &str) -> &'static [ErrorKind] {
    use ErrorKind::{Axis, Index, Limit, Null, Shape, Type, Value};
    match reason {
        "index_out_of_range" | "zero_step" | "too_many_indices" | "multiple_ellipses" => &[Index],
        "index_into_ragged_axis" => &[Index],
        "axis_out_of_range" | "duplicate_axis" | "bad_axis_order" => &[Axis],
        "shape_mismatch" | "multiple_unknown_dims" | "negative_dim" | "row_count_mismatch" | "bad_blocksize" => {
            &[Shape]
        }
        "size_mismatch" => &[Shape, Limit],
        "rank_mismatch" | "rank_zero" | "axis_not_one" => &[Shape, Axis, Index],
        "no_inputs" | "empty_axis" | "empty_reduction" | "bad_indptr" => &[Shape, Value],
        "null_row" | "null_input" => &[Null],
        "negative_pad" => &[Shape, Value],
        "invalid_utf8" | "mixed_types" => &[Value, Type],
        _ => &[],
    }
}

/// Rounds the values in each tensor of an expected answer to its element type.
fn round_values(expected: &mut Value) {
    if let (Some(dtype), Some(values)) = (expected["dtype"].as_str(), expected["values"].as_array()) {
        expected["values"] = json!(values_of(&array_of(dtype.parse().unwrap(), values)));
    }
    match expected {
        Value::Array(items) => items.iter_mut().for_each(round_values),
        Value::Object(members) => members.values_mut().for_each(round_values),
        _ => {}
    }
}

fn agrees(case: &Value, found: &Value) -> bool {
    let (mut expected, op) = (case["expect"].clone(), case["op"].as_str().unwrap());
    round_values(&mut expected);
    if op.starts_with("ragged_") {
        ragged::restate(case, &mut expected);
    }
    if op == "matmul" && expected["dtype"] == "int32" {
        expected["dtype"] = "int64".into();
    }
    let inexact = op == "norm" || ["mean", "std"].iter().any(|&name| case["args"]["reduction"] == name);
    let tolerance = if expected["dtype"] == "float32" { 1e-5 } else { 1e-12 };
    close(found, &expected, if inexact { tolerance } else { 0.0 })
}

/// Runs the cases of one file, prints how each kind ended, and gives the number that passed.
fn run_file(name: &str, mut run: impl FnMut(&str, &Value) -> Outcome) -> usize {
    let path = format!("{}/tests/data/conformance/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let (mut passed, mut failures) = (0, Vec::new());
    let mut others: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (id, op) = (case["id"].as_str().unwrap(), case["op"].as_str().unwrap());
        let mut set_aside = |how: &str| others.entry(format!("{op} {how}")).or_default().push(id.into());
        match (catch_unwind(AssertUnwindSafe(|| run(op, &case["args"]))), case["error"].as_str()) {
            (Ok(Ok(found)), None) if agrees(&case, &found) => passed += 1,
            (Ok(Err(Stop::Refused(error))), Some(reason)) if fitting_kinds(reason).contains(&error.kind()) => {
                passed += 1
            }
            (Ok(Err(Stop::Inexpressible)), Some(_)) => set_aside("ruled out by the API's types"),
            (Ok(Err(Stop::Elsewhere(place))), _) => set_aside(place),
            (Ok(Ok(found)), _) => failures.push(format!("{line}\n  gave {found}")),
            (Ok(Err(Stop::Refused(error))), _) => failures.push(format!("{line}\n  gave {:?}: {error}", error.kind())),
            _ => failures.push(format!("{line}\n  could not be run")),
        }
    }
    println!("{name}: {passed} passed, {} failed", failures.len());
    for (how, ids) in others {
        let named = if ids.len() <= 8 { format!(" ({})", ids.join(", ")) } else { String::new() };
        println!("  {} {how}{named}", ids.len());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    passed
}

#[test]
fn each_case_file_in_rust() {
    let files = [
        ("slice", 300),
        ("math", 219),
        ("stack", 115),
        ("equality", 84),
        ("sparse", 144),
        ("ragged_ops", 129),
        ("ragged_constant", 11),
        ("hub_slice", if text::real_tokenizer_is_named() { 29 } else { 21 }),
        ("shuffle", 0),
    ];
    let found = files.map(|(name, _)| (name, catch_unwind(|| run_file(name, in_rust)).ok()));
    assert_eq!(found, files.map(|(name, passing)| (name, Some(passing))));
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/conformance")).unwrap();
    let present = folder.filter(|entry| entry.as_ref().unwrap().path().extension().is_some_and(|end| end == "jsonl"));
    assert_eq!(present.count(), files.len(), "a case file is not run");
}

#[test]
#[should_panic(expected = "unknown op")]
fn an_unknown_op_fails() {
    let _ = in_rust("einsum", &json!({}));
}
