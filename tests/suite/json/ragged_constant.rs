//! TensorFlow's answers for `ragged.constant` and `ragged.constant_value`.

use serde_json::{Value, json};
use tensorcol::arrow::array::AsArray;
use tensorcol::arrow::compute::cast;
use tensorcol::arrow::datatypes::{DataType, Float64Type};
use tensorcol::arrow::util::display::array_value_to_string;
use tensorcol::{DType, RaggedOptions, TensorArray};

use super::{cases, sizes};

/// `None` for a negative ragged rank, which the options cannot express.
fn options(case: &Value) -> Option<RaggedOptions> {
    let args = &case["args"];
    let mut options = RaggedOptions::default()
        .with_wide_defaults(case["op"] == "ragged_constant_value")
        .with_large_offsets(args["row_splits_dtype"] != "int32");
    if let Some(dtype) = args["dtype"].as_str() {
        options = options.with_dtype(dtype.parse().unwrap());
    }
    if let Some(rank) = args["ragged_rank"].as_i64() {
        options = options.with_ragged_rank(rank.try_into().ok()?);
    }
    Some(if args["inner_shape"].is_null() { options } else { options.with_inner_shape(&sizes(&args["inner_shape"])) })
}

fn check(case: &Value, found: &TensorArray) {
    let (expected, ty) = (&case["expect"], found.tensor_type());
    assert_eq!(expected["dtype"], ty.dtype().name(), "{case}");
    assert_eq!(expected["ragged_rank"], ty.ragged_rank().unwrap_or(0), "{case}");
    assert_eq!(ty.has_large_offsets(), ty.rank() > 0 && case["args"]["row_splits_dtype"] != "int32", "{case}");

    let (mut level, mut splits) = (found.items().unwrap_or(found), Vec::new());
    let mut flat_shape = if ty.rank() == 0 { vec![] } else { vec![level.len()] };
    while let Some((offsets, items)) = level.row_splits().zip(level.items()) {
        splits.push(offsets.to_large().to_vec());
        (level, flat_shape) = (items, vec![items.len()]);
    }
    flat_shape.extend(level.tensor_type().shape().unwrap());
    assert_eq!(expected["nested_row_splits"], json!(splits), "{case}");
    assert_eq!(expected["flat_shape"], json!(flat_shape), "{case}");

    let (values, wanted) = (found.flat_values(), expected["values"].as_array().unwrap());
    assert_eq!(values.len(), wanted.len(), "{case}");
    for (at, wanted) in wanted.iter().enumerate() {
        let wanted = wanted.as_str().map_or_else(|| wanted.to_string(), String::from);
        if ty.dtype().is_float() {
            let wanted: f64 = wanted.parse().unwrap();
            let rounded = if ty.dtype() == DType::Float32 { f64::from(wanted as f32) } else { wanted };
            let value = cast(values, &DataType::Float64).unwrap().as_primitive::<Float64Type>().value(at);
            assert_eq!(value.to_string(), rounded.to_string(), "{case}");
        } else {
            assert_eq!(array_value_to_string(values, at).unwrap(), wanted, "{case}");
        }
    }
}

#[test]
fn every_case_gives_tensorflows_answer() {
    let (mut built, mut refused) = (0, 0);
    for case in cases("data/conformance/ragged_constant.jsonl") {
        match case["op"].as_str().unwrap() {
            "ragged_constant" | "ragged_constant_value" => {}
            "ragged_placeholder" => continue,
            other => panic!("unknown op {other}"),
        }
        let text = case["args"]["nested"].to_string();
        match options(&case).map(|options| TensorArray::ragged_from_json(&text, &options)) {
            Some(Ok(found)) => {
                check(&case, &found);
                built += 1;
            }
            refusal => {
                assert!(case["error"].is_string(), "{case} gave {refusal:?}");
                refused += 1;
            }
        }
    }
    println!("ragged constants: {built} built, {refused} refused");
    assert!(built > 100 && refused > 50);
}

#[test]
fn absurd_options_are_refused() {
    let options = RaggedOptions::default();
    for options in
        [options.clone().with_ragged_rank(usize::MAX), options.with_ragged_rank(1).with_inner_shape(&[1 << 40])]
    {
        assert_eq!(TensorArray::ragged_from_json("[]", &options).unwrap_err().kind(), tensorcol::ErrorKind::Limit);
    }
}
