//! The recorded results of NumPy, scikit-learn and Mars.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tensorcol::arrow::array::{ArrayRef, Int64Array, StringArray};
use tensorcol::arrow::compute::cast;
use tensorcol::compute::{Order, Permutation, ShuffleInput, shuffle};
use tensorcol::{DType, Error, ErrorKind, TensorArray};

/// The kind of error, or `None` where Rust's types cannot even express the call.
type Outcome<T> = Result<T, Option<ErrorKind>>;

fn kind(error: Error) -> Option<ErrorKind> {
    Some(error.kind())
}

fn integers(value: &Value) -> Vec<i64> {
    value.as_array().unwrap().iter().map(|number| number.as_f64().unwrap() as i64).collect()
}

/// An array as a column, whose rows are its first axis. One without axes is no column.
fn input(dense: &Value) -> Option<TensorArray> {
    let shape = integers(&dense["shape"]);
    let dtype: DType = dense["dtype"].as_str().unwrap().parse().unwrap();
    let values: ArrayRef = match dtype {
        DType::String => {
            Arc::new(StringArray::from_iter(dense["values"].as_array().unwrap().iter().map(Value::as_str)))
        }
        _ => cast(&Int64Array::from(integers(&dense["values"])), &dtype.to_arrow()).unwrap(),
    };
    Some(TensorArray::from_flat(*shape.first()? as usize, &shape[1..], &values).unwrap())
}

fn inputs(arrays: &Value) -> Outcome<Vec<ShuffleInput>> {
    arrays.as_array().unwrap().iter().map(|dense| input(dense).map(Into::into).ok_or(None)).collect()
}

fn permutation(args: &Value) -> Outcome<Vec<i64>> {
    let seed = args["seed"].as_i64().unwrap() as u64;
    let order = Permutation::try_new(Order::Numpy, seed, args["n"].as_u64().unwrap() as usize).map_err(kind)?;
    assert!(order.sources().enumerate().all(|(position, source)| order.position(source) == position));
    Ok(order.sources().map(|source| source as i64).collect())
}

fn sklearn(args: &Value) -> Outcome<Vec<ShuffleInput>> {
    let outputs =
        shuffle(&inputs(&args["inputs"])?, args["seed"].as_u64().unwrap(), &[0], Order::Numpy).map_err(kind)?;
    let Some(count) = args["n_samples"].as_u64() else { return Ok(outputs) };
    let sample = |output: &ShuffleInput| output.as_tensors().unwrap().slice_rows(0..count as usize);
    outputs.iter().map(|output| sample(output).map(Into::into).map_err(kind)).collect()
}

fn mars(args: &Value) -> Outcome<Vec<ShuffleInput>> {
    if args.get("n_samples").is_some() {
        return Err(None);
    }
    let axes = match &args["axes"] {
        Value::Null => vec![0],
        Value::Number(axis) => vec![axis.as_i64().unwrap()],
        list => integers(list),
    };
    let axes: Vec<_> = axes.into_iter().map(|axis| axis as isize).collect();
    shuffle(&inputs(&args["inputs"])?, args["seed"].as_u64().unwrap(), &axes, Order::Mars).map_err(kind)
}

#[test]
fn every_recorded_case_passes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/conformance/shuffle.jsonl");
    let (mut counts, mut inexpressible) = (BTreeMap::<String, usize>::new(), Vec::new());
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (id, op, args, expect) = (&case["id"], case["op"].as_str().unwrap(), &case["args"], &case["expect"]);
        let compare = |outputs| assert_eq!(outputs, inputs(&expect["outputs"]).unwrap(), "{id}");
        let outcome = match op {
            "permutation" => permutation(args).map(|order| assert_eq!(order, integers(&expect["value"]), "{id}")),
            "sklearn_shuffle" => sklearn(args).map(compare),
            "mars_shuffle" => mars(args).map(compare),
            other => panic!("unknown op {other}"),
        };
        match (outcome, case["error"].as_str()) {
            (Ok(()), None)
            | (Err(Some(ErrorKind::Value)), Some("seed_out_of_range" | "no_inputs"))
            | (Err(Some(ErrorKind::Shape)), Some("length_mismatch"))
            | (Err(Some(ErrorKind::Axis)), Some("axis_out_of_range"))
            | (Err(Some(ErrorKind::Index)), Some("too_many_samples")) => {}
            (Err(None), Some(reason)) => inexpressible.push(reason.to_string()),
            other => panic!("{id}: {other:?}"),
        }
        *counts.entry(op.into()).or_default() += 1;
    }
    println!("shuffle.jsonl: {counts:?} passed; refused by the types: {inexpressible:?}");
    assert_eq!(counts.values().sum::<usize>(), 66);
    assert_eq!(inexpressible, ["axis_out_of_range", "unknown_option"]);
}
