use tensorcol::DType::{Bytes, Float32, Int8, String as Text, UInt64};
use tensorcol::TensorType;
use tensorcol::arrow::array::AsArray;
use tensorcol::arrow::datatypes::Int64Type;
use tensorcol::dataset::Dataset;
use tensorcol::io::{ReadOptions, Table};

use super::{Scratch, assert_refused, batch, plain, read, rows_at, sparse_json, tensors, write};

fn types(text: &str) -> Vec<String> {
    let file = Scratch::holding("t.jsonl", text);
    let schema = Table::open([&file.0], &ReadOptions::default()).unwrap().schema();
    schema
        .fields()
        .iter()
        .map(|field| format!("{}: {}", field.name(), TensorType::from_field(field).unwrap()))
        .collect()
}

#[test]
fn columns_come_in_order_of_appearance_and_missing_keys_are_null() {
    let text = "{\"b\": 1, \"A\": {\"x\": []}}\n{\"a\": true, \"A\": {\"y\": \"é\", \"x\": [{\"z\": 2}, null]}}\n{}";
    assert_eq!(
        read("t.jsonl", text, "").unwrap(),
        [
            r#"{"b": 1, "A": {"x": [], "y": null}, "a": null}"#,
            r#"{"b": null, "A": {"x": [{"z": 2}, null], "y": "é"}, "a": true}"#,
            r#"{"b": null, "A": null, "a": null}"#,
        ]
    );
}

#[test]
fn the_last_line_counts_for_the_types() {
    let early = "{\"t\": [], \"n\": 1, \"big\": 1, \"word\": \"inf\", \"x\": null}\n".repeat(20_000);
    let text = early + r#"{"t": [[2]], "n": NaN, "big": 18446744073709551615, "word": "a", "late": false}"#;
    let wanted = ["t: ragged int64 [?, ?]", "n: fixed float64 []", "big: fixed uint64 []", "word: fixed string []"];
    assert_eq!(types(&text), [&wanted[..], &["x: fixed float64 []", "late: fixed bool []"]].concat());
    let rows = read("t.jsonl", text, "").unwrap();
    assert_eq!(rows.len(), 20_001);
    assert_eq!(rows[9000], r#"{"t": [], "n": 1.0, "big": 1, "word": "inf", "x": null, "late": null}"#);
}

#[test]
fn any_rows_can_be_read_alone() {
    let file = Scratch::holding("t.jsonl", (0..12_000).map(|id| format!("{{\"id\": {id}}}\n\n")).collect::<String>());
    let dataset = Dataset::open([&file.0], &ReadOptions::default()).unwrap();
    for ids in [vec![11_999, 0, 4096, 4095, 0, 8192], (4000..9000).collect()] {
        assert_eq!(dataset.take(&ids).unwrap().column(0).as_primitive::<Int64Type>().values()[..], ids);
    }
}

#[test]
fn sparse_objects_are_sparse_tensors() {
    let line = |width| format!("{{\"s\": {}}}\n", sparse_json(width, "3, 1", "1, 2.5"));
    assert_eq!(types(&(line(5) + "{}\n" + &line(5))), ["s: sparse float64 [5]"]);
    assert_eq!(types(&(line(5) + &line(6))), ["s: sparse float64 [?]"]);
    assert_eq!(read("t.jsonl", line(5), "").unwrap(), [format!("{{\"s\": {}}}", sparse_json(5, "1, 3", "2.5, 1.0"))]);
    assert_eq!(types(&sparse_json(5, "1", "2")).len(), 3);
}

#[test]
fn bare_lists_are_the_column_tensor() {
    assert_eq!(read("t.jsonl", "[1, 2]\n[]\n", "").unwrap(), [r#"{"tensor": [1, 2]}"#, r#"{"tensor": []}"#]);
    assert!(read("t.jsonl", "", "").unwrap().is_empty());
}

#[test]
fn what_is_written_reads_back_equal() {
    let entries = sparse_json(3, "1", "-4");
    let rows = batch([
        tensors("grid", TensorType::fixed(Float32, &[1, 2]), &[r#"[[0.1, "NaN"]]"#, "null"]),
        tensors("sparse", TensorType::sparse(Int8, &[Some(3)]), &["null", &entries]),
        plain("big", UInt64, &["18446744073709551615", "0"]),
        plain("word", Text, &["\"NaN\"", "\"-inf\""]),
        plain("raw", Bytes, &["\"a\"", r#"{"$bytes": "ff"}"#]),
    ]);
    let text = write("t.jsonl", &[rows], "").unwrap();
    let wanted = ["word: fixed string []", "raw: fixed bytes []"];
    assert_eq!(types(&text)[3..], wanted);
    assert_eq!(
        read("t.jsonl", text, "").unwrap(),
        [
            r#"{"grid": [[0.10000000149011612, "NaN"]], "sparse": null, "big": 18446744073709551615, "word": "NaN", "raw": "a"}"#.into(),
            format!(r#"{{"grid": null, "sparse": {entries}, "big": 0, "word": "-inf", "raw": {{"$bytes": "ff"}}}}"#),
        ]
    );
}

#[test]
fn errors_name_the_line() {
    let sparse = |indices| format!("{{\"s\": {}}}", sparse_json(2, indices, "1"));
    let keys: Vec<_> = (0..10_001).map(|key| format!("\"{key}\": 1")).collect();
    for (line, message) in [
        (r#"{"a": [1"#.into(), "invalid JSON at character 9"),
        (r#"{"a": ["x"]}"#.into(), "column \"a\": expected a number like those before, but found the text \"x\""),
        (r#"{"a": [[1]]}"#.into(), "column \"a\": expected a number like those before, but found a list"),
        (r#"{"a": 1}"#.into(), "column \"a\": expected a list like those before"),
        (r#"{"a": [1e999]}"#.into(), "column \"a\": float64 cannot hold the value 1e999"),
        (r#"{"b": {"c": [1, true]}}"#.into(), "column \"b\": key \"c\": expected a number"),
        (r#"{"b": 1, "b": 2}"#.into(), "the key \"b\" is repeated"),
        (r#"[{"a": [1]}]"#.into(), "expected an object on each line"),
        ("[".into(), "expected one whole JSON value on each line"),
        ("7".into(), "expected an object"),
        (sparse("2"), "column \"s\": index 2 is out of range for shape [2]"),
        (sparse("0, 1"), "column \"s\": there are 2 indices for 1 values"),
        ("[".repeat(100_000) + "1", "the JSON is nested deeper than the limit"),
        (format!("{{{}}}", keys.join(", ")), "the objects have more distinct keys than the limit"),
    ] {
        let text = format!("{}\n{line}\n", "{\"a\": [1]}\n".repeat(9000));
        assert_refused(read("bad.jsonl", text, ""), &format!("bad.jsonl: line 9002: {message}"));
    }
}

#[test]
fn shards_are_typed_together() {
    for extension in ["jsonl", "json"] {
        let folder = tempfile::tempdir().unwrap();
        let store = |name: &str, text| std::fs::write(folder.path().join(format!("{name}.{extension}")), text).unwrap();
        store("a", r#"{"n": 1, "t": null, "w": []}"#);
        store("b", "");
        store("c", r#"{"t": [[2]], "n": 0.5, "w": ["x"], "late": true}"#);
        std::fs::write(folder.path().join("README.md"), "About").unwrap();
        let wanted =
            [r#"{"n": 1.0, "t": null, "w": [], "late": null}"#, r#"{"n": 0.5, "t": [[2]], "w": ["x"], "late": true}"#];
        assert_eq!(rows_at(folder.path(), "").unwrap(), wanted);
        store("d", r#"{"n": "one"}"#);
        assert_refused(rows_at(folder.path(), ""), &format!("d.{extension}: line 1: column \"n\": expected a number"));
    }
}

#[test]
fn a_json_file_beside_other_data_is_no_shard() {
    let file = Scratch::holding("a.jsonl", r#"{"n": 1}"#);
    std::fs::write(file.0.with_file_name("dataset_info.json"), r#"{"rows": 1}"#).unwrap();
    for options in ["", "format=jsonl"] {
        assert_eq!(rows_at(file.0.parent().unwrap(), options).unwrap(), [r#"{"n": 1}"#]);
    }
}

#[test]
fn lists_nest_as_deep_as_a_tensor_has_axes() {
    let line = |depth| format!(r#"{{"a": {}1{}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert_eq!(read("t.jsonl", line(32), "").unwrap(), [line(32)]);
    assert_refused(read("t.jsonl", line(33), ""), "t.jsonl: lists are nested 33 deep, and the limit is 32");
}
