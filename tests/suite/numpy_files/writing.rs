use std::sync::Arc;

use serde_json::{Value, json};
use tensorcol::arrow::array::{ArrayRef, Date32Array, RecordBatch};
use tensorcol::io::{ReadOptions, Table};
use tensorcol::{DType, TensorArray, TensorType};

use super::{Saved, batch, refused, sample};

const DENSE: [&str; 3] = ["out.npy", "out.npz", "out.safetensors"];

/// A batch for each row.
fn rows(ty: &TensorType, rows: &Value) -> Vec<RecordBatch> {
    let one = |row: &Value| {
        let text = (!row.is_null()).then(|| row.to_string());
        batch(&[("tensor", &TensorArray::from_json_rows([text.as_deref()], ty).unwrap())])
    };
    rows.as_array().unwrap().iter().map(one).collect()
}

fn lists(ragged_rank: usize) -> TensorType {
    TensorType::ragged(DType::Int32, ragged_rank, &[]).unwrap()
}

#[test]
fn rewriting_numpys_files_gives_numpys_header_and_bytes() {
    for name in ["c_order", "1d", "bool", "float16", "uint64_large", "unicode", "zero_rows"] {
        let path = sample(&format!("numpy_{name}.npy"));
        let table = Table::open([&path], &ReadOptions::default()).unwrap();
        let mut batches = vec![RecordBatch::new_empty(table.schema())];
        for whole in table.read().map(Result::unwrap) {
            batches.extend((0..whole.num_rows()).map(|row| whole.slice(row, 1)));
        }
        let parts = |bytes: Vec<u8>| {
            let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
            (bytes[10..start].trim_ascii_end().to_vec(), start % 64, bytes[start - 1..].to_vec())
        };
        let saved = Saved::batches("copy.npy", "", &batches).unwrap();
        assert_eq!(parts(std::fs::read(&saved.path).unwrap()), parts(std::fs::read(path).unwrap()), "{name}");
    }
}

#[test]
fn rows_of_one_shape_are_written_from_any_dense_layout() {
    let grids = json!([[[1, 2]], [[3, 4]]]);
    let variable = TensorType::dense(DType::Int32, &[None, Some(2)]).unwrap();
    let empty = TensorType::fixed(DType::Int32, &[0]).unwrap();
    for (ty, values) in [(lists(1), grids.clone()), (variable, grids), (empty, json!([[], []]))] {
        for name in DENSE {
            let saved = Saved::batches(name, "", &rows(&ty, &values)).unwrap();
            assert_eq!(saved.read("").unwrap(), json!({"tensor": values}), "{ty} in {name}");
        }
    }
}

#[test]
fn columns_keep_their_names_and_order() {
    let (small, large) = (TensorArray::scalar(1u8), TensorArray::scalar(2.5f64));
    let columns = batch(&[("z", &small), ("A b.npy", &large), ("", &small)]);
    for (name, options) in [("out.npz", ""), ("out.npz", "compression=deflate"), ("out.safetensors", "")] {
        let found = Saved::batches(name, options, std::slice::from_ref(&columns)).unwrap().read("").unwrap();
        assert_eq!(found.to_string(), r#"{"z":[1],"A b.npy":[2.5],"":[1]}"#);
    }
    refused(Saved::batches("out.npy", "", &[columns]), &["one column", "\"A b.npy\""]);
}

#[test]
fn what_an_array_cannot_hold_is_refused_with_its_column_and_row() {
    let cases = [
        (lists(0), json!([[1], [2], null]), "null"),
        (lists(0), json!([[1], [2], [null]]), "tensor_fill_null"),
        (lists(0), json!([[1], [2], [3, 4]]), "shape [2] and earlier rows have [1]"),
        (lists(1), json!([[[1], [2]], [[1], [2]], [[3], []]]), "lists differ in length"),
    ];
    for (ty, values, cause) in cases {
        for name in DENSE {
            refused(Saved::batches(name, "", &rows(&ty, &values)), &[name, "column \"tensor\"", "row 2", cause]);
        }
    }
    let days = RecordBatch::try_from_iter([("day", Arc::new(Date32Array::from(vec![1])) as ArrayRef)]).unwrap();
    for name in DENSE {
        refused(Saved::batches(name, "", std::slice::from_ref(&days)), &["column \"day\"", "Date32"]);
    }
}

#[test]
fn text_is_written_where_it_comes_back_the_same() {
    for dtype in [DType::String, DType::Bytes] {
        let (ty, words) = (TensorType::fixed(dtype, &[2]).unwrap(), json!([["a", ""], ["l\0nger", "b"]]));
        for name in ["out.npy", "out.npz"] {
            assert_eq!(Saved::batches(name, "", &rows(&ty, &words)).unwrap().read("").unwrap()["tensor"], words);
            refused(Saved::batches(name, "", &rows(&ty, &json!([["a", "b"], ["c", "d\0"]]))), &["row 1", "zero byte"]);
        }
        refused(Saved::batches("out.safetensors", "", &rows(&ty, &words)), &["column \"tensor\"", dtype.name()]);
    }
}

#[test]
fn a_sparse_column_goes_alone_into_scipys_format() {
    let sparse = |dtype, dims: &[Option<usize>]| TensorType::sparse(dtype, dims).unwrap();
    let vectors = rows(&sparse(DType::Int32, &[Some(3)]), &json!([[0, 5, 6], [0, 0, 0], [7, 0, 0]]));
    let saved = Saved::batches("out.npz", "", &vectors).unwrap();
    let member = |saved: &Saved, name: &str| saved.read(&format!("member={name}")).unwrap()[name].clone();
    let parts = ["format", "shape", "indptr", "indices", "data"].map(|name| member(&saved, name));
    assert_eq!(json!(parts), json!([["csr"], [3, 3], [0, 2, 2, 3], [1, 2, 0], [5, 6, 7]]));

    let varying = sparse(DType::Int32, &[None, Some(2)]);
    let saved = Saved::batches("out.npz", "", &rows(&varying, &json!([[[0, 5], [0, 0]], [[0, 0], [6, 0]]]))).unwrap();
    let parts = ["format", "shape", "coords", "data"].map(|name| member(&saved, name));
    assert_eq!(json!(parts), json!([["coo"], [2, 2, 2], [[0, 1], [0, 1], [1, 0]], [5, 6]]));

    refused(Saved::batches("out.npz", "", &rows(&varying, &json!([[[0, 5]], [[0, 0], [6, 0]]]))), &["row 1", "[2, 2]"]);
    refused(Saved::batches("out.npz", "", &rows(&varying, &json!([[[0, 5]], null]))), &["row 1", "null"]);
    refused(Saved::batches("out.npz", "", &rows(&sparse(DType::Float16, &[Some(1)]), &json!([[1]]))), &["float16"]);
    for name in ["out.npy", "out.safetensors"] {
        refused(Saved::batches(name, "", &vectors), &["column \"tensor\"", "tensor_to_dense"]);
    }
    let beside = batch(&[("x", &super::column(&vectors[0], 0)), ("y", &TensorArray::scalar(1))]);
    refused(Saved::batches("out.npz", "", &[beside]), &["column \"x\"", "alone"]);
}
