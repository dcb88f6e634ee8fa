//! Sparse tensors far too large to be dense, on which any work by logical size would never end.

use serde_json::{Value, json};
use tensorcol::compute::{self, Reduction};
use tensorcol::{DType, ErrorKind, Result, TensorArray, TensorType};

use crate::arrays::support::{checked_rows, column, refused, values_of};

const SIDE: i64 = 1_000_000;
const LAST: i64 = SIDE - 1;

/// 1 at `[0, 5]`, 2 at `[7, 5]` and -4 at `[LAST, 0]`.
fn matrix() -> TensorArray {
    let row = json!({"shape": [SIDE, SIDE], "indices": [5, 7 * SIDE + 5, LAST * SIDE], "values": [1, 2, -4]});
    column(TensorType::sparse(DType::Int64, &[Some(SIDE as usize); 2]), json!([row]))
}

/// The shape, the flat indices and the values.
#[track_caller]
fn parts(result: Result<TensorArray>) -> Value {
    let row = result.unwrap();
    json!([row.shape(0).unwrap(), row.indices().unwrap().iter().collect::<Vec<_>>(), values_of(row.flat_values())])
}

#[test]
fn moves_cost_by_stored_entries() {
    let (t, all) = (matrix(), SIDE * SIDE);
    assert_eq!(parts(compute::transpose(&t, &[])), json!([[SIDE, SIDE], [LAST, 5 * SIDE, 5 * SIDE + 7], [-4, 1, 2]]));
    assert_eq!(parts(compute::slice(&t, &"::-1, 5".parse().unwrap())), json!([[SIDE], [LAST - 7, LAST], [2, 1]]));
    assert_eq!(parts(compute::reshape(&t, &[-1])), json!([[all], [5, 7 * SIDE + 5, LAST * SIDE], [1, 2, -4]]));
    let picks = TensorArray::from_values(1, &[2], vec![-1, 7]).unwrap();
    assert_eq!(parts(compute::take(&t, &picks, Some(0))), json!([[2, SIDE], [0, SIDE + 5], [-4, 2]]));
    assert_eq!(parts(compute::stack(&[&t, &t], 0))[1][3], json!(all + 5));
    assert_eq!(parts(compute::concat(&[&t, &t], 1))[1][1], json!(SIDE + 5));
    let corner = TensorArray::scalar(-1);
    assert_eq!(checked_rows(compute::get(&t, &[&corner, &corner])), json!([0]));
    assert_eq!((checked_rows(compute::size(&t)), checked_rows(compute::nnz(&t))), (json!([all]), json!([3])));
}

#[test]
fn arithmetic_costs_by_stored_entries() {
    let t = matrix();
    let turned = compute::transpose(&t, &[]).unwrap();
    assert_eq!(parts(compute::add(&t, &turned))[2], json!([1, -4, 1, 2, 2, -4]));
    assert_eq!(parts(compute::multiply(&t, &t))[2], json!([1, 4, 16]));
    assert_eq!(parts(compute::multiply(&t, &TensorArray::scalar(3)))[2], json!([3, 6, -12]));
    assert_eq!(parts(compute::sum(&t, &[0])), json!([[SIDE], [0, 5], [-4, 3]]));
    assert_eq!(parts(compute::matmul(&turned, &t)), json!([[SIDE, SIDE], [0, 5 * SIDE + 5], [16, 5]]));
    assert_eq!(checked_rows(compute::mean(&t, &[])), json!([-1e-12]));
    assert_eq!(checked_rows(compute::reduce(&t, Reduction::ArgMin, &[], false)), json!([LAST * SIDE]));
    assert_eq!(checked_rows(compute::norm(&t, None, &[], false)), json!([21f64.sqrt()]));
    assert_eq!(checked_rows(compute::equal(&t, &turned, false)), json!([false]));
    assert_eq!(checked_rows(compute::allclose(&t, &t, 1e-5, 1e-8, false)), json!([true]));
    let flat = compute::reshape(&t, &[-1]).unwrap();
    assert_eq!(checked_rows(compute::dot(&flat, &flat)), json!([21]));
    let twice = compute::append_rows(&[&t, &t]).unwrap();
    assert_eq!(parts(compute::reduce_rows(&twice, Reduction::Sum))[2], json!([2, 4, -8]));
}

#[test]
fn distances_to_a_dense_query_make_no_row_dense() {
    const WIDTH: usize = 1 << 18;
    let mut query = vec![0.0; WIDTH];
    (query[0], query[9]) = (1e9, 1e-3);
    let query = TensorArray::from_values(1, &[-1], query).unwrap();
    let row = |indices: Value, values: Value| json!({"shape": [WIDTH], "indices": indices, "values": values});
    let mut rows = vec![row(json!([]), json!([])); 10_000];
    rows[..2].clone_from_slice(&[row(json!([0, 9]), json!([1e9, 1e-3])), row(json!([0]), json!([1e9]))]);
    let features = column(TensorType::sparse(DType::Float64, &[Some(WIDTH)]), json!(rows));
    assert_eq!(compute::l2_distance(&features, &query).unwrap().values::<f64>().unwrap()[..3], [0.0, 1e-3, 1e9]);
}

#[test]
fn nothing_makes_them_dense() {
    let t = matrix();
    refused(compute::to_dense(&t), ErrorKind::Limit, &["1000000000000", "2147483647"]);
    for result in [compute::exp(&t), compute::add(&t, &TensorArray::scalar(1)), compute::softmax(&t, &[])] {
        refused(result, ErrorKind::Layout, &["tensor_to_dense"]);
    }
    let many = column(
        TensorType::sparse(DType::Int64, &[Some(1 << 30)]),
        json!(vec![json!({"shape": [1 << 30], "indices": [], "values": []}); 99]),
    );
    refused(compute::to_dense(&many), ErrorKind::Limit, &["850403524", "17179869184"]);
    let flat = compute::reshape(&t, &[-1]).unwrap();
    refused(compute::reshape(&flat, &[SIDE * SIDE, SIDE * SIDE]), ErrorKind::Limit, &[]);
}
