//! The cases recorded from Activeloop Hub.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use tensorcol::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use tensorcol::dataset::{Bounds, Key, Value};
use tensorcol::{IndexItem, Result};

use super::{save, to_json};

/// A part of a key in Python's notation.
fn python(item: &Json) -> String {
    let text = |part: &Json| if part.is_null() { "None".into() } else { part.to_string() };
    if item.is_object() { ["start", "stop", "step"].map(|name| text(&item[name])).join(":") } else { text(item) }
}

fn check(op: &str, count: usize, run: impl Fn(&Json) -> Result<Json>) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/conformance/hub_slice.jsonl");
    let text = std::fs::read_to_string(path).unwrap();
    let cases = text.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let cases: Vec<_> = cases.filter(|case| case["op"] == op).collect();
    for case in &cases {
        let cause = case["error"].as_str().map(|kind| match kind {
            "unsupported_key_type" => "a quoted name, an integer or a slice",
            "index_out_of_range" => "out of range",
            "negative_step" => "negative step",
            "zero_step" => "cannot be 0",
            "start_after_stop" => "after its stop",
            "length_unknown" => "length is unknown",
            other => panic!("unknown error {other}"),
        });
        match (run(&case["args"]), cause) {
            (Ok(found), None) => assert_eq!(found, case["expect"], "{case}"),
            (Err(error), Some(cause)) => assert!(error.to_string().contains(cause), "{case}: {error}"),
            (outcome, _) => panic!("{case}: {outcome:?}"),
        }
    }
    assert_eq!(cases.len(), count);
    println!("hub_slice {op}: {count} of {count} cases pass");
}

#[test]
fn slice_split() {
    check("slice_split", 18, |args| {
        let key: Key = args["key"].as_array().unwrap().iter().map(python).collect::<Vec<_>>().join(", ").parse()?;
        let indices = key.indices().iter().map(|item| match item {
            IndexItem::At(at) => json!(at),
            IndexItem::Slice(slice) => {
                json!({"start": slice.start(), "stop": slice.stop(), "step": (slice.step() != 1).then(|| slice.step())})
            }
            other => panic!("unexpected {other:?}"),
        });
        Ok(json!({"path": key.path(), "indices": indices.collect::<Json>()}))
    });
}

#[test]
fn slice_extract_info() {
    check("slice_extract_info", 81, |args| {
        let length = args["length"].as_u64().map(|length| length as usize);
        let extent = Bounds::Strict.extent(python(&args["index"]).parse()?, length)?;
        Ok(json!({"count": extent.count(), "offset": extent.offset()}))
    });
}

#[test]
fn create_numpy_dict() {
    check("create_numpy_dict", 2, |args| {
        let columns = args["columns"].as_object().unwrap().iter().map(|(path, values)| {
            let values: Int64Array = values.as_array().unwrap().iter().map(Json::as_i64).collect();
            (path, Arc::new(values) as ArrayRef)
        });
        let (_folder, dataset) = save(&[RecordBatch::try_from_iter(columns)?], "");
        Ok(json!({"value": to_json(&Value::Record(dataset.row(args["row"].as_i64().unwrap())?))}))
    });
}
