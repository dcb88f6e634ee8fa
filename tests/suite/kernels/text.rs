//! Text to numbers and back, and class labels.

use serde_json::json;
use tensorcol::{DType, ErrorKind, TensorArray, TensorType, compute};

use super::examples::lists;
use crate::arrays::support::{checked_rows, column, refused};

#[test]
fn code_points_go_both_ways() {
    let rows = json!([["hé", ""], null, ["🙂"]]);
    let points = compute::from_text(&column(TensorType::ragged(DType::String, 0, &[]), rows.clone())).unwrap();
    assert_eq!(checked_rows(Ok(points.clone())), json!([[[104, 233], []], null, [[128578]]]));
    assert_eq!(checked_rows(compute::to_text(&points)), rows);
}

#[test]
fn what_is_no_text_names_its_row() {
    let bytes = TensorArray::from_values(2, &[2], vec![vec![97u8], vec![], vec![98], vec![0xff]]).unwrap();
    refused(compute::from_text(&bytes), ErrorKind::Value, &["row 1", "UTF-8"]);
    for point in [-1, 0xd800, 0x110000] {
        refused(compute::to_text(&lists(0, json!([[97], [point]]))), ErrorKind::Value, &["row 1", &point.to_string()]);
    }
}

#[test]
fn labels_go_both_ways() {
    let names = ["cat", "dog"].map(String::from);
    let ids = json!([[1, 0], null, []]);
    let named = compute::label_name(&lists(0, ids.clone()), &names).unwrap();
    assert_eq!(checked_rows(Ok(named.clone())), json!([["dog", "cat"], null, []]));
    assert_eq!(checked_rows(compute::label_id(&named, &names)), ids);
    refused(compute::label_name(&lists(0, json!([[0], [2]])), &names), ErrorKind::Index, &["row 1"]);
    refused(compute::label_id(&named, &names[..1]), ErrorKind::Value, &["row 0", "dog"]);
}

#[cfg(all(feature = "tokenizers", feature = "io"))]
#[test]
fn a_tokenizer_file_adds_special_tokens_only_when_asked() {
    let definition = json!({
        "version": "1.0",
        "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "padding": {"strategy": "BatchLongest", "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "[UNK]"},
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordLevel", "unk_token": "[UNK]", "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "cat": 4}},
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tokenizer.json");
    let load = || compute::Tokenizer::load(path.to_str().unwrap());
    assert!(load().err().unwrap().to_string().contains("tokenizer.json"));
    std::fs::write(&path, definition.to_string()).unwrap();
    let (tokenizer, texts) =
        (load().unwrap(), column(Ok(TensorType::scalar(DType::String)), json!(["a big cat", null, ""])));
    assert_eq!(checked_rows(compute::tokenize(&texts, &tokenizer, false)), json!([[3, 0, 4], null, []]));
    assert_eq!(checked_rows(compute::tokenize(&texts, &tokenizer, true)), json!([[1, 3, 0, 4, 2], null, [1, 2]]));
}
