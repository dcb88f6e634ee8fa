//! Tensors to and from JSON, and as they are printed.

mod display;
mod ragged_constant;
mod reading;
mod writing;

use serde_json::Value;
use tensorcol::{DType, TensorArray, TensorType};

fn cases(path: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(format!("{}/tests/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn sizes(list: &Value) -> Vec<usize> {
    serde_json::from_value(list.clone()).unwrap()
}

fn rows(texts: &[&str], ty: &TensorType) -> TensorArray {
    TensorArray::from_json_rows(texts.iter().copied().map(Some), ty).unwrap()
}

fn sparse(dtype: DType, shape: &[usize]) -> TensorType {
    TensorType::sparse(dtype, &shape.iter().copied().map(Some).collect::<Vec<_>>()).unwrap()
}
