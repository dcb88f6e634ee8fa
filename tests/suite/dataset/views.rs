use std::sync::Arc;

use serde_json::{Value as Json, json};
use tensorcol::arrow::array::{ArrayRef, Date32Array, Float32Array, RecordBatch, StringArray, UInt64Array};
use tensorcol::dataset::{Bounds, Dataset, Key, Value};
use tensorcol::io::ReadOptions;
use tensorcol::{DType, Result, Slice, TensorArray, TensorType, label_names};

use super::{example, example_dataset, ids, image, save, to_json};
use crate::numpy_files::{Saved, batch, refused};

fn get(dataset: &Dataset, key: &str) -> Result<Json> {
    dataset.get(key.parse::<Key>()?).map(|value| to_json(&value))
}

#[test]
fn indices_pick_rows_and_then_axes() {
    let (_folder, dataset) = example_dataset(10);
    for (key, expected) in [
        ("'image', 2:4, 0, 1:", json!([[3, 4], [4, 5]])),
        ("-1, 'image'", image(9)),
        ("'image', 5, 1, -1", json!(-7)),
        ("'counts', 5, ::-1", json!([0, 5, 0])),
        ("'id', 8:99", json!([8, 9])),
        ("'id', ::-4", json!([9, 5, 1])),
        ("'id', 20:", json!([])),
        ("'meta', 'tokens', 2:8, :1", json!([[2], [3], null, [5], [6], null])),
        ("'/meta/label', 6:9", json!([0, null, 0])),
        ("'nothing', 1:5", json!([[], [], [], []])),
    ] {
        assert_eq!(get(&dataset, key).unwrap(), expected, "{key}");
    }
}

#[test]
fn views_compose_like_one_key() {
    let (_folder, dataset) = example_dataset(10);
    let image = dataset.view(2..).unwrap().view("image").unwrap().view(Key::from(..).and(1)).unwrap();
    assert_eq!(get(&image, "1, 1:").unwrap(), json!([-4, -5]));
    assert_eq!(get(&dataset.view(4).unwrap().view("image").unwrap().view(0).unwrap(), "2").unwrap(), json!(6));
    assert_eq!(TensorType::from_field(image.schema().unwrap().field(0)).unwrap().to_string(), "fixed int64 [3]");

    let python = |rows: &[i64], start: usize, step: i64| -> Vec<i64> {
        let rows: Vec<i64> = if step > 0 {
            rows.iter().skip(start).copied().collect()
        } else {
            rows.iter().take(start + 1).rev().copied().collect()
        };
        rows.into_iter().step_by(step.unsigned_abs() as usize).collect()
    };
    let slices: Vec<(usize, i64)> =
        [0, 1, 4, 12].into_iter().flat_map(|start| [-3, -1, 2, i64::MAX].map(|step| (start, step))).collect();
    let narrow = |view: &Dataset, (start, step)| {
        view.view(Slice::try_new(Some(start as i64), None, Some(step)).unwrap()).unwrap()
    };
    for &first in &slices {
        for &second in &slices {
            let expected = python(&python(&Vec::from_iter(0..10), first.0, first.1), second.0, second.1);
            let view = narrow(&narrow(&dataset.view("id").unwrap(), first), second);
            assert_eq!(ids(&view.read().unwrap()), expected, "{first:?} then {second:?}");
        }
    }
}

#[test]
fn views_read_nothing_until_asked() {
    let (folder, dataset) = example_dataset(10);
    std::fs::write(folder.path().join("2.parquet"), "").unwrap();
    let view = dataset.view(Key::from("image").and(1..).and(0)).unwrap();
    assert_eq!((view.len(), view.schema().unwrap().fields().len()), (9, 1));
    assert_eq!(get(&view, "0").unwrap(), json!([1, 2, 3]));
    refused(view.read(), &["2.parquet"]);
}

#[test]
fn take_keeps_order_and_repeats_across_files() {
    let (_folder, dataset) = example_dataset(10);
    let taken = dataset.take(&[7, 0, -1, 7, 2]).unwrap();
    assert_eq!(taken.schema(), dataset.schema().unwrap());
    for (place, id) in [7, 0, 9, 7, 2].into_iter().enumerate() {
        assert_eq!(taken.slice(place, 1).columns(), example(id..id + 1).columns());
    }
    assert_eq!(dataset.take(&[]).unwrap().num_rows(), 0);
    refused(dataset.take(&[10]), &["index 10", "size 10"]);
}

#[test]
fn a_row_is_a_nested_record_with_label_names_on_request() {
    let (_folder, dataset) = example_dataset(10);
    let meta = json!({"label": 1, "tokens": [3, 4, 5]});
    let expected = json!({"id": 3, "image": image(3), "nothing": [], "counts": [0, 3, 0], "meta": meta});
    assert_eq!(get(&dataset, "3").unwrap(), expected);
    assert_eq!(get(&dataset, "'meta', 3").unwrap(), meta);
    assert!(matches!(dataset.row(7).unwrap().get("meta"), Some(Value::Null)));
    let labels =
        |dataset: &Dataset| label_names(dataset.view("meta/label").unwrap().schema().unwrap().field(0)).unwrap();
    assert_eq!(labels(&dataset).unwrap(), ["cat", "dog"]);

    let named = dataset.with_label_names(true);
    assert_eq!(to_json(named.row(3).unwrap().get("meta/label").unwrap()), json!("dog"));
    assert_eq!(get(&named, "'meta/label', 6:").unwrap(), json!(["cat", null, "cat", "dog"]));
    assert_eq!(labels(&named), None);
}

#[test]
fn slashes_in_names_make_groups_and_plain_values_stay_exact() {
    let columns: [(&str, ArrayRef); 4] = [
        ("a/big", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("day", Arc::new(Date32Array::from(vec![5]))),
        ("a/b/half", Arc::new(Float32Array::from(vec![0.5]))),
        ("a, b", Arc::new(StringArray::from(vec!["text"]))),
    ];
    let (_folder, dataset) = save(&[RecordBatch::try_from_iter(columns.clone()).unwrap()], "");
    assert_eq!(get(&dataset, "'a', 0").unwrap(), json!({"big": u64::MAX, "b": {"half": 0.5}}));
    assert_eq!(get(&dataset, "0, 'a, b'").unwrap(), json!("text"));
    assert!(matches!(dataset.row(0).unwrap().get("day"), Some(Value::Other(day)) if day == &columns[1].1));

    let clashing = [("a", columns[2].1.clone()), ("a/b", columns[3].1.clone())];
    let (_folder, dataset) = save(&[RecordBatch::try_from_iter(clashing).unwrap()], "");
    assert_eq!([get(&dataset, "'a', 0").unwrap(), get(&dataset, "'a/b', 0").unwrap()], [json!(0.5), json!("text")]);
    refused(dataset.row(0), &["\"a/b\"", "cannot hold both"]);
}

#[test]
fn strict_bounds_refuse_what_numpy_clamps() {
    let (_folder, dataset) = example_dataset(10);
    let strict = dataset.clone().with_bounds(Bounds::Strict);
    for (key, cause) in [
        ("'id', 8:11", "out of range"),
        ("'id', ::-1", "negative step"),
        ("'image', 0, :, 1:4", "out of range"),
        ("'meta/tokens', 2:, :2", "row 5"),
    ] {
        assert!(get(&dataset, key).is_ok(), "{key}");
        refused(get(&strict, key), &[cause]);
    }
    assert_eq!(get(&strict, "'meta/tokens', 2:5, :2").unwrap(), json!([[2, 3], [3, 4], null]));

    let ty = TensorType::ragged(DType::Int64, 1, &[]).unwrap();
    let lists = TensorArray::from_json_rows([Some("[[1, 2], [3]]")], &ty).unwrap();
    let (_folder, dataset) = save(&[batch(&[("x", &lists)])], "");
    let strict = dataset.with_bounds(Bounds::Strict);
    assert_eq!(get(&strict, "'x', 0, :1, :2").unwrap(), json!([[1, 2]]));
    refused(get(&strict, "'x', 0, :, :2"), &["row 0", "size 1"]);
}

#[test]
fn faults_that_the_types_show_come_with_the_view() {
    let (_folder, dataset) = example_dataset(10);
    refused(dataset.view("Image"), &["no column", "\"image\""]);
    refused(dataset.view("image").unwrap().view("image"), &["no column"]);
    refused(dataset.view(10), &["index 10"]);
    refused(dataset.view(Key::from("image").and(0).and(2)), &["column \"image\"", "2"]);
    refused(dataset.view(Key::from(..).and(0)), &["column \"id\""]);
}

#[test]
fn a_file_that_must_be_read_to_be_counted_is_refused() {
    let saved = Saved::batches("rows.arrows", "", &[example(0..2)]).unwrap();
    let taken = Dataset::open([&saved.path], &ReadOptions::default()).and_then(|dataset| dataset.take(&[0]));
    refused(taken, &["rows.arrows", "Parquet"]);
}
