//! Particular inputs: faults that tensor libraries are known for, and edges that random inputs seldom reach.

use serde_json::{Value, json};
use tensorcol::compute::{self, PadMode, Reduction, Side};
use tensorcol::{DType, ErrorKind, Result, TensorArray, TensorType};

use crate::arrays::support::{address, checked_rows, column, refused};

pub fn tensor(dtype: DType, values: Value) -> TensorArray {
    TensorArray::from_json(&values.to_string(), Some(dtype)).unwrap()
}

pub fn lists(ragged_rank: usize, rows: Value) -> TensorArray {
    column(TensorType::ragged(DType::Int32, ragged_rank, &[]), rows)
}

/// The element type and the only row.
#[track_caller]
fn typed(result: Result<TensorArray>) -> (&'static str, Value) {
    let result = result.unwrap();
    (result.dtype().name(), checked_rows(Ok(result))[0].take())
}

#[test]
fn rows_of_no_elements_keep_their_count() {
    let empty = TensorArray::from_values(3, &[0], Vec::<i32>::new()).unwrap();
    for result in
        [compute::cast(&empty, DType::Float32), compute::take_rows(&empty, &[2, 0, 1]), compute::flip(&empty, &[])]
    {
        assert_eq!(checked_rows(result), json!([[], [], []]));
    }
    assert_eq!(checked_rows(compute::sum(&empty, &[])), json!([0, 0, 0]));
}

#[test]
fn equality_heeds_the_shape() {
    let flat = TensorArray::from_values(1, &[64], (0..64).collect::<Vec<i32>>()).unwrap();
    let [square, wide] = [[8, 8], [4, 16]].map(|shape| compute::reshape(&flat, &shape).unwrap());
    assert_eq!(checked_rows(compute::equal(&square, &wide, false)), json!([false]));
    assert_eq!(checked_rows(compute::identical(&square, &wide)), json!([false]));
    let none_of_three = TensorArray::from_values(1, &[0, 3], Vec::<i32>::new()).unwrap();
    let none_of_three = compute::convert(&none_of_three, &TensorType::dense(DType::Int32, &[None, None]).unwrap());
    let none_of_two = column(TensorType::ragged(DType::Int32, 0, &[2]), json!([[]]));
    assert_eq!(checked_rows(compute::equal(&none_of_three.unwrap(), &none_of_two, false)), json!([false]));
    refused(compute::append_rows(&[&square, &wide]), ErrorKind::Shape, &["[8, 8]", "[4, 16]"]);
}

#[test]
fn appended_rows_vary_on_each_axis_that_any_column_does() {
    let tall = column(TensorType::dense(DType::Int32, &[None, Some(1)]), json!([[[1], [2]]]));
    let wide = column(TensorType::dense(DType::Int32, &[Some(1), None]), json!([[[3, 4]]]));
    assert_eq!(checked_rows(compute::append_rows(&[&tall, &wide])), json!([[[1], [2]], [[3, 4]]]));
}

#[test]
fn packed_booleans_are_sliced_by_bit() {
    let flags = tensor(DType::Bool, json!([[true, false, true], [false, false, true]]));
    assert_eq!(checked_rows(compute::slice(&flags, &"1".parse().unwrap())), json!([[false, false, true]]));
}

#[test]
fn padding_leaves_null_rows_in_place_and_takes_either_side() {
    let pad = |rows, length, pad, cut| checked_rows(compute::pad_to(&lists(0, rows), &[Some(length)], None, pad, cut));
    assert_eq!(pad(json!([[1], null, [2, 3]]), 2, Side::Right, Side::Right), json!([[1, 0], null, [2, 3]]));
    let rows = || json!([[5], [], [1, 2, 3, 4]]);
    assert_eq!(pad(rows(), 3, Side::Left, Side::Right), json!([[0, 0, 5], [0, 0, 0], [1, 2, 3]]));
    assert_eq!(pad(rows(), 3, Side::Left, Side::Left), json!([[0, 0, 5], [0, 0, 0], [2, 3, 4]]));
}

#[test]
fn empty_sparse_rows_stay_and_score_zero() {
    let features = column(TensorType::sparse(DType::Float64, &[Some(2)]), json!([[0, 2], [0, 0], [3, 0]]));
    let weights = tensor(DType::Float64, json!([0, 5]));
    assert_eq!(checked_rows(compute::dot(&features, &weights)), json!([10.0, 0.0, 0.0]));
    assert_eq!(checked_rows(compute::cosine_similarity(&features, &weights)), json!([1.0, 0.0, 0.0]));
    assert_eq!(checked_rows(compute::stack_rows(&features)), json!([[[0.0, 2.0], [0.0, 0.0], [3.0, 0.0]]]));
    assert_eq!(
        checked_rows(compute::cosine_similarity(&tensor(DType::Float64, json!([0, 0])), &weights)),
        json!([0.0])
    );
}

#[test]
fn results_past_32_bit_sizes_are_refused_before_they_are_built() {
    let wide = TensorArray::from_values(3, &[1 << 30, 0], Vec::<u8>::new()).unwrap();
    refused(compute::concat_rows(&wide), ErrorKind::Limit, &["2147483647"]);
    let one = tensor(DType::UInt8, json!([[1]]));
    refused(compute::full(&[1 << 16, 1 << 16], &TensorArray::scalar(1u8)), ErrorKind::Limit, &["2147483647"]);
    refused(compute::pad(&one, &[(1 << 16, 0), (0, 1 << 16)], PadMode::Edge, None), ErrorKind::Limit, &[]);
    refused(compute::pad(&one, &[(usize::MAX, 1), (0, 0)], PadMode::Constant, None), ErrorKind::Limit, &[]);
    refused(compute::pad_to(&one, &[Some(usize::MAX)], None, Side::Right, Side::Right), ErrorKind::Limit, &[]);
    refused(compute::one_hot(&one, usize::MAX, DType::Float32), ErrorKind::Limit, &[]);
    let line = TensorArray::from_values(1, &[1 << 16], vec![1i64; 1 << 16]).unwrap();
    let upright = compute::reshape(&line, &[-1, 1]).unwrap();
    refused(compute::add(&line, &upright), ErrorKind::Limit, &[]);
    let [line, upright] = [(line, 0), (upright, 1)].map(|(dense, rank)| compute::to_ragged(&dense, rank).unwrap());
    refused(compute::add(&line, &upright), ErrorKind::Limit, &[]);
    let [line, upright] =
        [compute::reshape(&line, &[1, -1]).unwrap(), upright].map(|t| compute::to_sparse(&t).unwrap());
    refused(compute::matmul(&upright, &line), ErrorKind::Limit, &[]);
}

#[test]
fn changes_of_shape_alone_copy_nothing() {
    let grids = TensorArray::from_values(3, &[2, 1, 2], (0..12).collect::<Vec<i32>>()).unwrap();
    let results = [
        compute::reshape(&grids, &[-1]),
        compute::squeeze(&grids, &[]),
        compute::expand_dims(&grids, &[0]),
        compute::merge_dims(&grids, 0, 1),
        compute::cast(&grids, DType::Int32),
        compute::stack_rows(&grids),
        compute::unstack(&grids, 0).map(|slices| slices.items().clone()),
    ];
    for (nth, result) in results.into_iter().enumerate() {
        assert_eq!(address(result.unwrap().flat_values()), address(grids.flat_values()), "result {nth}");
    }
}

#[test]
fn names_follow_their_axes() {
    let image = TensorArray::from_values(1, &[2, 1, 3], vec![0u8; 6]).unwrap().with_dim_names(["h", "w", "c"]).unwrap();
    let names = |result: Result<TensorArray>| result.unwrap().tensor_type().dim_names().unwrap_or_default().join(",");
    assert_eq!(names(compute::transpose(&image, &[2, 0, 1])), "c,h,w");
    assert_eq!(names(compute::slice(&image, &"0, None, :, ::-1".parse().unwrap())), ",w,c");
    assert_eq!(names(compute::squeeze(&image, &[])), "h,c");
    assert_eq!(names(compute::mean(&image, &[0])), "w,c");
    assert_eq!(names(compute::stack(&[&image, &image], 1)), "h,,w,c");
    assert_eq!(names(compute::concat(&[&image, &image], 1)), "h,w,c");
    assert_eq!(names(compute::multiply(&TensorArray::scalar(0.5), &image)), "h,w,c");
    assert_eq!(names(compute::to_sparse(&image)), "h,w,c");
    assert_eq!(names(compute::reshape(&image, &[3, 2, 1])), "");
}

#[test]
fn null_elements_survive_row_moves_and_are_refused_elsewhere() {
    let rows = json!([[1, 2], null, [3, null]]);
    let types = [
        TensorType::fixed(DType::Int32, &[2]),
        TensorType::dense(DType::Int32, &[None]),
        TensorType::ragged(DType::Int32, 0, &[]),
    ];
    for ty in types {
        let holed = column(ty, rows.clone());
        assert_eq!(checked_rows(compute::take_rows(&holed, &[2, 1, 0])), json!([[3, null], null, [1, 2]]));
        assert_eq!(checked_rows(compute::append_rows(&[&holed, &holed]))[5], json!([3, null]));
        let results = [
            compute::flip(&holed, &[]),
            compute::sum(&holed, &[]),
            compute::add(&holed, &holed),
            compute::abs(&holed),
            compute::dot(&holed, &holed),
            compute::equal(&holed, &holed, false),
            compute::to_sparse(&holed),
            compute::reduce_rows(&holed, Reduction::Sum),
            compute::pad_to(&holed, &[Some(3)], None, Side::Right, Side::Right),
        ];
        results.into_iter().for_each(|result| drop(refused(result, ErrorKind::Null, &["row 2", "tensor_fill_null"])));
        assert_eq!(checked_rows(compute::fill_null(&holed, &TensorArray::scalar(9))), json!([[1, 2], null, [3, 9]]));
        assert_eq!(checked_rows(compute::sum(&holed.slice_rows(0..2).unwrap(), &[])), json!([3, null]));
    }
    let listed = lists(0, rows.clone());
    for dims in [[Some(2)], [None]] {
        assert_eq!(checked_rows(compute::convert(&listed, &TensorType::dense(DType::Int32, &dims).unwrap())), rows);
    }
    let nested = lists(1, json!([[[1]], [null, [2]]]));
    assert_eq!(checked_rows(compute::take_rows(&nested, &[1, 0])), json!([[null, [2]], [[1]]]));
    refused(compute::sum(&nested, &[1]), ErrorKind::Null, &["row 1"]);
    assert_eq!(checked_rows(compute::fill_null(&nested, &TensorArray::scalar(0))), json!([[[1]], [[], [2]]]));
}

#[test]
fn a_cast_that_cannot_hold_a_value_names_it() {
    let values = column(TensorType::fixed(DType::Int32, &[2]), json!([[1, 255], [300, 0]]));
    refused(compute::cast(&values, DType::UInt8), ErrorKind::Value, &["row 1", "uint8", "300"]);
    for (value, dtype) in [
        (json!("NaN"), DType::Int64),
        (json!(-1), DType::UInt64),
        (json!(1e39), DType::Float32),
        (json!(65520), DType::Float16),
    ] {
        refused(compute::cast(&tensor(DType::Float64, json!([value])), dtype), ErrorKind::Value, &[dtype.name()]);
    }
    assert_eq!(
        typed(compute::cast(&tensor(DType::Float64, json!([-1.9, 0.5])), DType::Int8)),
        ("int8", json!([-1, 0]))
    );
}

/// The answers are those of NumPy 2.
#[test]
fn result_types_and_wrapping_are_numpys() {
    use DType::*;
    let one = |dtype, value: Value| tensor(dtype, json!([value]));
    let (yes, big) = (one(Bool, json!(true)), one(UInt8, json!(200)));
    assert_eq!(typed(compute::add(&yes, &yes)), ("bool", json!([true])));
    refused(compute::subtract(&yes, &yes), ErrorKind::Type, &["bool"]);
    assert_eq!(typed(compute::add(&big, &one(Int8, json!(100)))), ("int16", json!([300])));
    assert_eq!(typed(compute::add(&one(UInt64, json!(1)), &one(Int8, json!(1)))), ("float64", json!([2.0])));
    assert_eq!(typed(compute::add(&one(Float16, json!(65504)), &big)), ("float16", json!(["inf"])));
    assert_eq!(typed(compute::divide(&big, &big)), ("float64", json!([1.0])));
    assert_eq!(typed(compute::power(&big, &one(UInt8, json!(2)))), ("uint8", json!([64])));
    refused(compute::power(&one(Int8, json!(2)), &one(Int8, json!(-1))), ErrorKind::Value, &["power -1"]);
    assert_eq!(typed(compute::abs(&one(Int8, json!(-128)))), ("int8", json!([-128])));
    assert_eq!(typed(compute::sqrt(&one(UInt8, json!(4)))), ("float16", json!([2.0])));
    assert_eq!(typed(compute::round(&tensor(Int32, json!([15, 25, -26])), -1)), ("int32", json!([20, 20, -30])));
    assert_eq!(typed(compute::sum(&tensor(UInt8, json!([200, 200])), &[])), ("uint64", json!(400)));
    assert_eq!(typed(compute::sum(&tensor(Int64, json!([i64::MAX, 1])), &[])), ("int64", json!(i64::MIN)));
    assert_eq!(
        typed(compute::mean(&tensor(Int64, json!([i64::MAX, i64::MAX])), &[])),
        ("float64", json!(i64::MAX as f64))
    );
    assert_eq!(typed(compute::dot(&big, &big)), ("uint64", json!(40000)));
    assert_eq!(typed(compute::dot(&yes, &yes)), ("bool", json!(true)));
    let (odd, even) = (one(UInt64, json!((1u64 << 53) + 1)), one(Int64, json!(1i64 << 53)));
    assert_eq!(typed(compute::equal(&odd, &even, false)), ("bool", json!(false)));
    assert_eq!(typed(compute::greater(&odd, &even)), ("bool", json!([true])));
    assert_eq!(
        typed(compute::one_hot(&tensor(Int8, json!([2, 0])), 3, UInt8)),
        ("uint8", json!([[0, 0, 1], [1, 0, 0]]))
    );
}

#[test]
fn nan_and_infinity_spread_as_in_numpy_in_sparse_tensors_too() {
    let (dense, zero) = (tensor(DType::Float64, json!([1, "NaN", 0, 7])), TensorArray::scalar(0.0));
    for values in [dense.clone(), compute::to_sparse(&dense).unwrap()] {
        assert_eq!(checked_rows(compute::max(&values, &[])), json!(["NaN"]));
        assert_eq!(checked_rows(compute::min(&values, &[])), json!(["NaN"]));
        assert_eq!(checked_rows(compute::reduce(&values, Reduction::ArgMin, &[], false)), json!([1]));
        assert_eq!(checked_rows(compute::maximum(&values, &zero)), json!([[1.0, "NaN", 0.0, 7.0]]));
        assert_eq!(checked_rows(compute::equal(&values, &dense, false)), json!([false]));
        assert_eq!(checked_rows(compute::equal(&values, &dense, true)), json!([true]));
    }
    let extremes = tensor(DType::Float32, json!([1000, 1000, "-inf"]));
    assert_eq!(checked_rows(compute::softmax(&extremes, &[])), json!([[0.5, 0.5, 0.0]]));
}

#[test]
fn long_float32_sums_stay_accurate() {
    let count = 1 << 18;
    let tenths = TensorArray::from_values(count, &[], vec![0.1f32; count]).unwrap();
    for mean in
        [compute::reduce_rows(&tenths, Reduction::Mean), compute::mean(&compute::stack_rows(&tenths).unwrap(), &[])]
    {
        assert!((mean.unwrap().values::<f32>().unwrap()[0] - 0.1).abs() < 1e-7);
    }
    let offset = tensor(DType::Float64, json!([1e9, 1e9 + 2.0]));
    assert_eq!(checked_rows(compute::reduce(&offset, Reduction::Std { ddof: 0 }, &[], false)), json!([1.0]));
}

#[test]
fn one_row_broadcasts_and_other_counts_are_refused() {
    let rows = column(TensorType::fixed(DType::Int32, &[2]), json!([[1, 2], null, [3, 4]]));
    let (first, null) = (rows.slice_rows(0..1).unwrap(), rows.slice_rows(1..2).unwrap());
    assert_eq!(checked_rows(compute::subtract(&first, &rows)), json!([[0, 0], null, [-2, -2]]));
    assert_eq!(checked_rows(compute::concat(&[&rows, &first], 0)), json!([[1, 2, 1, 2], null, [3, 4, 1, 2]]));
    assert_eq!(checked_rows(compute::dot(&rows, &null)), json!([null, null, null]));
    assert_eq!(checked_rows(compute::add(&rows.slice_rows(0..0).unwrap(), &first)), json!([]));
    refused(compute::add(&rows, &rows.slice_rows(0..2).unwrap()), ErrorKind::Shape, &["3 and 2 rows"]);
    refused(compute::take_rows(&rows, &[3]), ErrorKind::Index, &["3"]);
}

#[test]
fn casts_to_float_keep_every_element_of_long_columns() {
    for count in [0, 63, 64, 65, 200u8] {
        let bytes = TensorArray::from_values(count.into(), &[], (0..count).collect::<Vec<u8>>()).unwrap();
        let floats = compute::cast(&bytes, DType::Float32).unwrap();
        assert_eq!(floats.values::<f32>().unwrap(), (0..count).map(f32::from).collect::<Vec<_>>());
    }
}

#[test]
fn sparse_dots_take_every_entry_of_long_rows() {
    let weights: Vec<i64> = (0..40).map(|at| 100 + at * at).collect();
    let rows: Vec<Vec<i64>> = (0..=40).map(|stored| (0..40).map(|at| 0.max(stored - at)).collect()).collect();
    let expected: Vec<i64> = rows.iter().map(|row| row.iter().zip(&weights).map(|(a, b)| a * b).sum()).collect();
    let sparse = compute::to_sparse(&TensorArray::from_values(41, &[40], rows.concat()).unwrap()).unwrap();
    let weights = TensorArray::from_values(1, &[40], weights).unwrap();
    assert_eq!(checked_rows(compute::dot(&sparse, &weights)), json!(expected));
}

#[test]
fn float_reductions_take_every_element_of_rows_of_each_length() {
    for len in 1..=40 {
        // Row `n` has its one largest element at `n`.
        let values = (0..len * len).map(|at| if at / len == at % len { 9f32 } else { 1.0 }).collect();
        let rows = TensorArray::from_values(len, &[-1], values).unwrap();
        assert_eq!(compute::sum(&rows, &[]).unwrap().values::<f32>().unwrap(), vec![len as f32 + 8.0; len]);
        assert_eq!(compute::max(&rows, &[]).unwrap().values::<f32>().unwrap(), vec![9.0; len]);
    }
}
