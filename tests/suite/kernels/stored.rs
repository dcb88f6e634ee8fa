//! Sums of long sparse rows, against a map from index to value.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tensorcol::compute::{self, Reduction};
use tensorcol::{DType, TensorArray, TensorType};

use super::model::{Dice, for_seeds};
use crate::arrays::support::column;

type Entries = BTreeMap<usize, f64>;

const DTYPES: &[DType] = &[
    DType::Int8,
    DType::UInt8,
    DType::Int16,
    DType::Int32,
    DType::Int64,
    DType::Float16,
    DType::Float32,
    DType::Float64,
];

/// Rows of up to 900 small counts, close enough to meet often, at the far end of `width`.
fn rows(dice: &Dice, width: usize) -> Vec<Entries> {
    let entry = |_| (width - 1 - dice.below(1500), dice.within(1..=9) as f64);
    (0..6).map(|_| (0..dice.pick(&[0, 1, 2, 40, 900])).map(entry).collect()).collect()
}

fn sparse(dtype: DType, width: usize, rows: &[Entries]) -> TensorArray {
    let row = |row: &Entries| {
        let (indices, values): (Vec<usize>, Vec<i64>) = row.iter().map(|(&at, &value)| (at, value as i64)).unzip();
        json!({"shape": [width], "indices": indices, "values": values})
    };
    column(TensorType::sparse(dtype, &[Some(width)]), rows.iter().map(row).collect::<Value>())
}

fn entries(column: &TensorArray, row: usize) -> Entries {
    let row = compute::cast(&column.slice_rows(row..row + 1).unwrap(), DType::Float64).unwrap();
    let indices = row.indices().unwrap().iter().map(|index| index as usize);
    indices.zip(row.values::<f64>().unwrap().iter().copied()).collect()
}

fn total<'a>(rows: impl IntoIterator<Item = &'a Entries>) -> Entries {
    let mut total = Entries::new();
    rows.into_iter().flatten().for_each(|(&at, value)| *total.entry(at).or_default() += value);
    total
}

#[test]
fn columns_of_any_two_types_add_up() {
    for_seeds(60, |dice| {
        let width = dice.pick(&[1500, 1 << 40]);
        let (a, b, types) = (rows(dice, width), rows(dice, width), [dice.pick(DTYPES), dice.pick(DTYPES)]);
        let [left, right] = [(types[0], &a), (types[1], &b)].map(|(dtype, rows)| sparse(dtype, width, rows));
        let sum = compute::add(&left.slice_rows(1..6).unwrap(), &right.slice_rows(1..6).unwrap()).unwrap();
        (1..6).for_each(|row| assert_eq!(entries(&sum, row - 1), total([&a[row], &b[row]]), "{types:?} of {width}"));
    });
}

#[test]
fn rows_of_any_type_add_up() {
    for_seeds(40, |dice| {
        let (width, dtype) = (dice.pick(&[1500, 60_000, 1 << 40]), dice.pick(DTYPES));
        let rows = rows(dice, width);
        let sum = compute::reduce_rows(&sparse(dtype, width, &rows), Reduction::Sum).unwrap();
        assert_eq!(entries(&sum, 0), total(&rows), "{dtype} of {width}");
    });
}

#[test]
fn negative_zero_and_nan_sum_as_in_numpy() {
    let row = |values: Value| json!({"shape": [5], "indices": [0, 1, 2, 3], "values": values});
    let rows = json!([row(json!([-0.0, -0.0, 2, "NaN"])), row(json!([-0.0, 3, -2, 1]))]);
    let sum = compute::reduce_rows(&column(TensorType::sparse(DType::Float32, &[Some(5)]), rows), Reduction::Sum);
    let sum = compute::to_dense(&sum.unwrap()).unwrap();
    assert_eq!(format!("{:?}", sum.values::<f32>().unwrap()), "[0.0, 3.0, 0.0, NaN, 0.0]");
}
