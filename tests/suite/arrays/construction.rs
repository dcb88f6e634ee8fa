//! Building columns, reading their elements, and what is shared on the way.

use serde_json::json;
use tensorcol::arrow::array::{Array, AsArray};
use tensorcol::half::f16;
use tensorcol::ndarray::{Array3, arr0, s};
use tensorcol::{DType, Element, ErrorKind, Layout, Offsets, RaggedPattern, TensorArray, TensorBuilder, TensorType};

use super::support::{address, checked_rows, column, refused, rows_of};

#[test]
fn each_element_type_goes_through_arrow_unchanged() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(name: &str, value: T) {
        let tensors = TensorArray::from_values(1, &[2], vec![T::default(), value.clone()]).unwrap();
        let back = TensorArray::try_new(&tensors.to_field("t"), &tensors.to_arrow().unwrap()).unwrap();
        assert_eq!((back.dtype().name(), back.get::<T>(0, &[1]).unwrap()), (name, Some(value)));
    }
    check("bool", true);
    check("int8", i8::MIN);
    check("int16", i16::MIN);
    check("int32", i32::MIN);
    check("int64", i64::MIN);
    check("uint8", u8::MAX);
    check("uint16", u16::MAX);
    check("uint32", u32::MAX);
    check("uint64", u64::MAX);
    check("float16", f16::MAX);
    check("float32", 0.1f32);
    check("float64", 0.1f64);
    check("string", "é".to_string());
    check("bytes", vec![0xff_u8, 0]);
}

#[test]
fn one_size_is_inferred_and_impossible_shapes_are_refused() {
    let make = |rows, shape: &[i64]| TensorArray::from_values(rows, shape, (0..12).collect::<Vec<i32>>());
    assert_eq!(make(2, &[-1, 3]).unwrap().tensor_type().to_string(), "fixed int32 [2, 3]");
    for shape in [&[-1, -1][..], &[4, -1], &[-2, -3], &[-1, 0], &[5]] {
        refused(make(2, shape), ErrorKind::Shape, &[]);
    }
    refused(make(5, &[-1]), ErrorKind::Shape, &["12 values", "5 rows"]);
    refused(make(0, &[3]), ErrorKind::Shape, &[]);
    refused(make(2, &[1 << 32, 1 << 32, 6]), ErrorKind::Limit, &[]);
    refused(TensorType::fixed(DType::UInt8, &[65536, 65536]), ErrorKind::Limit, &["4294967296"]);
    refused(TensorType::fixed(DType::UInt8, &[0, usize::MAX, 2]), ErrorKind::Limit, &[]);
    refused(TensorType::fixed(DType::UInt8, &[1; 33]), ErrorKind::Limit, &["33"]);
    refused(TensorType::ragged(DType::UInt8, usize::MAX, &[]), ErrorKind::Limit, &[]);
}

#[test]
fn each_axis_of_an_index_is_checked() {
    let grid = TensorArray::from_values(1, &[2, 3], (0..6).collect::<Vec<i32>>()).unwrap();
    assert_eq!(grid.get::<i32>(0, &[-1, -3]).unwrap(), Some(3));
    for index in [&[0, 4][..], &[2, 0], &[0, -4], &[4], &[0, 0, 0], &[i64::MIN, 0], &[0, i64::MAX]] {
        refused(grid.get::<i32>(0, index), ErrorKind::Index, &["[2, 3]"]);
    }
    refused(grid.get::<i32>(1, &[0, 0]), ErrorKind::Index, &["row 1"]);
    refused(grid.get::<f32>(0, &[0, 0]), ErrorKind::Type, &["float32", "int32"]);
}

#[test]
fn a_builder_survives_a_refused_row() {
    let mut points = TensorBuilder::<i32>::try_new(&[None, Some(2)]).unwrap();
    points.append(&[-1, 2], &[1, 2, 3, 4]).unwrap();
    refused(points.append(&[1, 3], &[1, 2, 3]), ErrorKind::Shape, &["row 1", "[?, 2]", "[1, 3]"]);
    points.append_null();
    points.append(&[0, 2], &[]).unwrap();
    assert_eq!(checked_rows(points.finish()), json!([[[1, 2], [3, 4]], null, []]));
}

#[test]
fn a_trailing_null_row_keeps_its_room() {
    let mut pairs = TensorBuilder::<i32>::try_new(&[Some(2)]).unwrap();
    pairs.append(&[2], &[4, 5]).unwrap();
    pairs.append_null();
    let pairs = pairs.finish().unwrap();
    assert_eq!(pairs.to_arrow().unwrap().as_fixed_size_list().values().len(), 4);
    assert_eq!(checked_rows(Ok(pairs)), json!([[4, 5], null]));
}

#[test]
fn mapping_visits_only_what_is_stored_in_valid_rows() {
    let rows = json!([[4, 0, 2], null, [0, 0, 1]]);
    let sparse = column(TensorType::sparse(DType::Int32, &[Some(3)]), rows.clone());
    let mapped = sparse.map_values(|value: i32| f64::from(8 / value));
    assert_eq!(checked_rows(mapped), json!([[2.0, 0.0, 4.0], null, [0.0, 0.0, 8.0]]));
    let mut visits = 0;
    let fixed = column(TensorType::fixed(DType::Int32, &[3]), rows);
    let mapped = fixed.map_values(|value: i32| {
        visits += 1;
        value.to_string()
    });
    assert_eq!((checked_rows(mapped), visits), (json!([["4", "0", "2"], null, ["0", "0", "1"]]), 6));
}

#[test]
fn values_are_shared_from_a_vector_to_arrow_and_views() {
    let values: Vec<f32> = (0..24u8).map(f32::from).collect();
    let start = values.as_ptr();
    let tensors = TensorArray::from_values(4, &[2, 3], values).unwrap();
    let array = tensors.to_arrow().unwrap();
    assert_eq!(address(array.as_fixed_size_list().values()), start.cast());
    let tail = TensorArray::try_new(&tensors.to_field("t"), &array.slice(1, 3)).unwrap();
    assert_eq!(tail.values::<f32>().unwrap().as_ptr(), start.wrapping_add(6));
    let view = tail.slice_rows(1..3).unwrap();
    let view = view.rows_view::<f32>().unwrap();
    assert_eq!((view.as_ptr(), view.shape()), (start.wrapping_add(12), &[2, 2, 3][..]));
    assert_eq!(tensors.row_view::<f32>(3).unwrap().unwrap().as_ptr(), start.wrapping_add(18));
}

#[test]
fn an_ndarray_becomes_rows_in_logical_order() {
    let cube = || Array3::from_shape_vec((3, 2, 2), (0..12).collect::<Vec<i32>>()).unwrap();
    let tail = cube().slice_move(s![1.., .., ..]);
    let start = tail.as_ptr();
    let rows = TensorArray::from_ndarray_rows(tail).unwrap();
    assert_eq!(rows.values::<i32>().unwrap().as_ptr(), start);
    assert_eq!(rows_of(&rows), json!([[[4, 5], [6, 7]], [[8, 9], [10, 11]]]));
    let turned = TensorArray::from_ndarray_rows(cube().reversed_axes());
    assert_eq!(checked_rows(turned), json!([[[0, 4, 8], [2, 6, 10]], [[1, 5, 9], [3, 7, 11]]]));
    assert_eq!(checked_rows(TensorArray::from_ndarray_rows(cube().slice_move(s![.., 2.., ..]))), json!([[], [], []]));
    refused(TensorArray::from_ndarray_rows(arr0(1)), ErrorKind::Axis, &["rank 0"]);
}

#[test]
fn a_view_refuses_what_an_array_cannot_hold() {
    let fixed = column(TensorType::fixed(DType::Int32, &[2]), json!([[1, 2], null, [3, null]]));
    refused(fixed.rows_view::<i32>(), ErrorKind::Null, &["row 1"]);
    refused(fixed.row_view::<i32>(2), ErrorKind::Null, &["row 2", "tensor_fill_null"]);
    assert!(fixed.row_view::<i32>(1).unwrap().is_none());
    let ragged = column(TensorType::ragged(DType::Int32, 1, &[]), json!([[[1], [2]], [[1], [2, 3]]]));
    assert_eq!(ragged.row_view::<i32>(0).unwrap().unwrap().shape(), [2, 1]);
    refused(ragged.row_view::<i32>(1), ErrorKind::Shape, &["row 1"]);
    refused(ragged.rows_view::<i32>(), ErrorKind::Layout, &["ragged"]);
}

#[test]
fn splits_lengths_and_row_ids_describe_the_same_lists() {
    let items = || TensorArray::from_values(3, &[], vec![7, 8, 9]).unwrap();
    let (splits, shared) = (vec![0i64, 2, 2, 3, 3], items());
    let start = splits.as_ptr();
    let lists = TensorArray::from_row_splits(Offsets::try_large(splits).unwrap(), shared.clone()).unwrap();
    let array = lists.to_arrow().unwrap();
    assert_eq!(array.as_list::<i64>().offsets().as_ptr(), start);
    assert_eq!(address(array.as_list::<i64>().values()), address(shared.flat_values()));
    assert_eq!(lists.row_splits().unwrap().row_ids(), [0, 0, 2]);
    for other in
        [TensorArray::from_row_lengths(&[2, 0, 1, 0], items()), TensorArray::from_row_ids(&[0, 0, 2], 4, items())]
    {
        assert_eq!(checked_rows(other), json!([[7, 8], [], [9], []]));
    }
    refused(Offsets::try_small(vec![1, 3]), ErrorKind::Value, &["start with 0"]);
    refused(Offsets::try_small(vec![0, 3, 2]), ErrorKind::Value, &["row 1"]);
    refused(TensorArray::from_row_splits(Offsets::try_small(vec![0, 4]).unwrap(), items()), ErrorKind::Shape, &[]);
    refused(TensorArray::from_row_lengths(&[usize::MAX, 4], items()), ErrorKind::Shape, &[]);
    refused(TensorArray::from_row_ids(&[0, 2, 1], 4, items()), ErrorKind::Value, &[]);
    refused(TensorArray::from_row_ids(&[0, 1, 2], usize::MAX, items()), ErrorKind::Limit, &[]);
}

#[test]
fn more_items_than_32_bit_offsets_hold_are_refused_on_export() {
    let count = i32::MAX as usize + 1;
    let items = TensorArray::from_values(count, &[0], Vec::<u8>::new()).unwrap();
    let lists = TensorArray::from_row_lengths(&[count], items).unwrap();
    assert_eq!(lists.to_arrow().unwrap().as_list::<i64>().value_length(0), count as i64);
    refused(lists.with_large_offsets(false).to_arrow(), ErrorKind::Limit, &["2147483648"]);
}

#[test]
fn a_pattern_checks_what_is_fed_to_it() {
    let pattern = RaggedPattern::try_new(DType::Float32, 1, Some(&[None, Some(2)])).unwrap();
    let check = |dtype, rank, inner: &[usize]| pattern.check(&TensorType::ragged(dtype, rank, inner).unwrap());
    check(DType::Float32, 1, &[5, 2]).unwrap();
    refused(check(DType::Float64, 1, &[5, 2]), ErrorKind::Type, &["float32", "float64"]);
    refused(check(DType::Float32, 2, &[2]), ErrorKind::Layout, &["ragged rank 1"]);
    refused(check(DType::Float32, 1, &[5, 3]), ErrorKind::Shape, &["[?, ?, ?, 2]"]);
    assert_eq!(TensorType::dense(DType::Float32, &[Some(2)]).unwrap().layout(), Layout::Fixed);
}
