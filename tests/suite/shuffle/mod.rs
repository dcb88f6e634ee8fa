//! Shuffles, splits and packing.

mod cases;
mod in_memory;
mod keys;
#[cfg(feature = "sql")]
mod operator;
mod order;
#[cfg(feature = "sql")]
mod packed;
mod packer;
#[cfg(feature = "sql")]
mod splits;
#[cfg(feature = "sql")]
mod tables;

use tensorcol::{TensorArray, TensorType};

/// A row for each JSON text, where `null` is a null row.
fn column(ty: &TensorType, rows: &[&str]) -> TensorArray {
    TensorArray::from_json_rows(rows.iter().map(|&row| (row != "null").then_some(row)), ty).unwrap()
}

fn texts(column: &TensorArray) -> Vec<String> {
    (0..column.len()).map(|row| column.to_json(row).unwrap()).collect()
}

#[track_caller]
fn assert_mentions(error: impl ToString, part: &str) {
    let message = error.to_string();
    assert!(message.contains(part), "expected {part:?} in {message:?}");
}
