//! Arrow arrays as other producers make them, with metadata that is unusual or untrue.

use serde_json::{Value, json};
use tensorcol::arrow::array::{Array, ArrayRef, AsArray, make_array};
use tensorcol::arrow::compute::cast;
use tensorcol::arrow::datatypes::{DataType, Field};
use tensorcol::{DType, ErrorKind, Result, TensorArray};

use super::support::{array_of, checked_rows, fixed_lists, lists, refused, structs};

const FIXED: &str = "arrow.fixed_shape_tensor";
const VARIABLE: &str = "arrow.variable_shape_tensor";
const SPARSE: &str = "tensorcol.sparse_tensor";

fn ints(values: Value) -> ArrayRef {
    array_of(DType::Int32, values.as_array().unwrap())
}

fn counting(count: i32) -> ArrayRef {
    ints((0..count).collect())
}

fn read(extension: &str, metadata: &str, array: &ArrayRef) -> Result<TensorArray> {
    let entries = [("ARROW:extension:name", extension), ("ARROW:extension:metadata", metadata)];
    let field = Field::new("t", array.data_type().clone(), true);
    TensorArray::try_new(&field.with_metadata(entries.map(|(key, value)| (key.into(), value.into())).into()), array)
}

fn with_rows_valid(array: &ArrayRef, valid: &[bool]) -> ArrayRef {
    make_array(array.to_data().into_builder().nulls(Some(valid.into())).build().unwrap())
}

fn variable(lengths: &[usize], shapes: Value, valid: &[bool]) -> ArrayRef {
    let data = lists(lengths, counting(lengths.iter().sum::<usize>() as i32));
    structs(vec![("data", data), ("shape", fixed_lists(2, ints(shapes)))], valid)
}

fn sparse(lengths: [&[usize]; 2], indices: Value, values: ArrayRef) -> ArrayRef {
    let members = vec![("indices", lists(lengths[0], ints(indices))), ("values", lists(lengths[1], values))];
    structs(members, &vec![true; lengths[0].len()])
}

#[test]
fn plain_lists_are_tensors() {
    let type_of = |array: &ArrayRef| TensorArray::from_arrow(array).unwrap().tensor_type().to_string();
    assert_eq!(type_of(&counting(2)), "fixed int32 []");
    assert_eq!(type_of(&fixed_lists(2, fixed_lists(3, counting(12)))), "fixed int32 [2, 3]");
    assert_eq!(type_of(&fixed_lists(2, lists(&[1, 2], counting(3)))), "ragged int32 [?, ?]");
    let points = lists(&[1, 0, 2], fixed_lists(2, counting(6)));
    assert_eq!(type_of(&points), "ragged int32 [?, 2]");
    let DataType::List(item) = points.data_type().clone() else { panic!("not a list") };
    for storage in [DataType::LargeList(item.clone()), DataType::ListView(item.clone()), DataType::List(item)] {
        let tail = cast(&points, &storage).unwrap().slice(1, 2);
        assert_eq!(checked_rows(TensorArray::from_arrow(&tail)), json!([[], [[2, 3], [4, 5]]]), "{storage}");
    }
    refused(TensorArray::from_arrow(&cast(&counting(1), &DataType::Date32).unwrap()), ErrorKind::Type, &["Date32"]);
}

#[test]
fn a_permutation_is_applied_with_the_names() {
    // numpy.arange(12).reshape(2, 3, 2).transpose(2, 0, 1)
    let expected = json!([[[[0, 2, 4], [6, 8, 10]], [[1, 3, 5], [7, 9, 11]]]]);
    for key in ["permutation", "permutations"] {
        let metadata = json!({"shape": [2, 3, 2], key: [2, 0, 1], "dim_names": ["h", "w", "c"]}).to_string();
        let tensors = read(FIXED, &metadata, &fixed_lists(12, counting(12))).unwrap();
        let written: Value = serde_json::from_str(tensors.to_field("t").extension_type_metadata().unwrap()).unwrap();
        assert_eq!(written, json!({"shape": [2, 2, 3], "dim_names": ["c", "h", "w"]}));
        assert_eq!(checked_rows(Ok(tensors)), expected);
    }
    let rows = variable(&[6, 1, 3], json!([2, 3, 0, 0, 1, 3]), &[true, false, true]);
    let tensors = read(VARIABLE, r#"{"permutation": [1, 0], "uniform_shape": [null, 3]}"#, &rows).unwrap();
    assert_eq!(tensors.tensor_type().to_string(), "variable int32 [3, ?]");
    assert_eq!(checked_rows(Ok(tensors)), json!([[[0, 3], [1, 4], [2, 5]], null, [[7], [8], [9]]]));
}

#[test]
fn absent_and_null_metadata_entries_are_accepted() {
    let rows = variable(&[2], json!([1, 2]), &[true]);
    for metadata in ["", "{}", r#"{"dim_names": null, "permutations": null, "uniform_shape": null}"#] {
        assert_eq!(checked_rows(read(VARIABLE, metadata, &rows)), json!([[[0, 1]]]));
    }
}

#[test]
fn untrue_fixed_metadata_is_refused() {
    let rows = fixed_lists(6, counting(12));
    for metadata in [
        r#"{"shape": [2, 2]}"#,
        r#"{"shape": [-2, -3]}"#,
        r#"{"shape": [null, 3]}"#,
        r#"{"shape": [2.5, 3]}"#,
        r#"{"shape": [2, 3], "permutation": [0, 0]}"#,
        r#"{"shape": [2, 3], "permutation": [0]}"#,
        r#"{"shape": [2, 3], "permutation": [1, 2]}"#,
        r#"{"shape": [2, 3"#,
        "{}",
    ] {
        refused(read(FIXED, metadata, &rows), ErrorKind::Format, &[]);
    }
    refused(read(FIXED, r#"{"shape": [2, 3], "dim_names": ["y"]}"#, &rows), ErrorKind::Shape, &["[2, 3]"]);
    refused(read(FIXED, r#"{"shape": [4294967296, 4294967296, 6]}"#, &rows), ErrorKind::Limit, &[]);
    refused(read(FIXED, r#"{"shape": [2]}"#, &counting(2)), ErrorKind::Format, &["Int32"]);
    refused(read(FIXED, r#"{"shape": [0]}"#, &lists(&[0, 1], counting(1))), ErrorKind::Shape, &["[0]"]);
    refused(TensorArray::try_new(&Field::new("t", DataType::Int64, true), &rows), ErrorKind::Type, &["Int64"]);
}

#[test]
fn a_variable_row_must_fit_its_shape() {
    let second = |shape: Value, metadata| {
        read(VARIABLE, metadata, &variable(&[2, 6], json!([1, 2, shape[0], shape[1]]), &[true, true]))
    };
    refused(second(json!([2, 2]), "{}"), ErrorKind::Shape, &["row 1", "[2, 2]", "6 values"]);
    refused(second(json!([-2, -3]), "{}"), ErrorKind::Shape, &["row 1"]);
    refused(second(json!([null, 6]), "{}"), ErrorKind::Format, &["row 1"]);
    refused(second(json!([65536, 65536]), "{}"), ErrorKind::Limit, &["row 1"]);
    refused(second(json!([2, 3]), r#"{"uniform_shape": [null, 2]}"#), ErrorKind::Shape, &["row 1", "[?, 2]", "[2, 3]"]);
    refused(second(json!([2, 3]), r#"{"uniform_shape": [null]}"#), ErrorKind::Format, &[]);
}

#[test]
fn whatever_lies_beneath_a_null_row_is_ignored() {
    let junk = variable(&[2, 5, 1], json!([1, 2, -7, null, 1, 1]), &[true, false, true]);
    assert_eq!(checked_rows(read(VARIABLE, "{}", &junk)), json!([[[0, 1]], null, [[7]]]));

    let values = ints(json!([1, 2, null, null, 5, 6]));
    for rows in [fixed_lists(2, values.clone()), lists(&[2, 2, 2], values)] {
        let tensors = as_plain(&with_rows_valid(&rows, &[true, false, true])).unwrap();
        assert_eq!(checked_rows(tensors.map_values(|value: i32| -value)), json!([[-1, -2], null, [-5, -6]]));
    }

    let entries = with_rows_valid(&sparse([&[2, 1], &[1, 1]], json!([99, null, 1]), counting(2)), &[false, true]);
    assert_eq!(checked_rows(read(SPARSE, r#"{"version": 1, "shape": [2]}"#, &entries)), json!([null, [0, 1]]));
}

#[test]
fn sparse_entries_are_made_canonical_or_refused() {
    let read_rows = |rows: ArrayRef| read(SPARSE, r#"{"version": 1, "shape": [2, 2]}"#, &rows);
    let two_rows = |indices, values| read_rows(sparse([&[1, 3], &[1, 3]], indices, values));
    let tensors = two_rows(json!([3, 2, 0, 2]), ints(json!([1, 10, 0, 20]))).unwrap();
    assert_eq!(tensors.indices().unwrap().iter().collect::<Vec<_>>(), [3, 0, 2]);
    assert_eq!(checked_rows(Ok(tensors)), json!([[[0, 0], [0, 1]], [[0, 0], [30, 0]]]));

    for indices in [json!([0, 1, 2, 4]), json!([0, 1, 7, 2]), json!([0, -1, 1, 2]), json!([0, 1, null, 2])] {
        refused(two_rows(indices, counting(4)), ErrorKind::Index, &["row 1"]);
    }
    let words = cast(&counting(4), &DataType::Utf8).unwrap();
    refused(two_rows(json!([0, 1, 1, 2]), words), ErrorKind::Value, &["row 1", "repeated"]);
    let uneven = sparse([&[1, 2], &[2, 1]], json!([0, 1, 2]), counting(3));
    refused(read_rows(uneven.clone()), ErrorKind::Shape, &["row 0"]);
    refused(read(SPARSE, r#"{"version": 2, "shape": [4]}"#, &uneven), ErrorKind::Format, &["version"]);
    refused(read(SPARSE, r#"{"version": 1, "shape": [null]}"#, &uneven), ErrorKind::Format, &["shape"]);
}

#[test]
fn sparse_indices_are_as_wide_as_the_size_needs() {
    let rows = sparse([&[1], &[1]], json!([5]), counting(1));
    for (size, width) in [(2147483647u64, DataType::Int32), (2147483648, DataType::Int64)] {
        let tensors = read(SPARSE, &json!({"version": 1, "shape": [size]}).to_string(), &rows).unwrap();
        assert_eq!(tensors.to_arrow().unwrap().as_struct().column(0).as_list::<i32>().value_type(), width);
    }
}

#[test]
fn a_slice_of_packed_booleans_starts_at_its_own_bit() {
    let bits = array_of(DType::Bool, json!([true, false, true, false, false, true]).as_array().unwrap());
    let second = fixed_lists(3, bits).slice(1, 1);
    assert_eq!(checked_rows(as_plain(&second)), json!([[false, false, true]]));
}

fn as_plain(array: &ArrayRef) -> tensorcol::Result<TensorArray> {
    TensorArray::try_new(&Field::new("", array.data_type().clone(), true), array)
}

#[test]
fn the_storage_of_fixed_tensors_needs_its_field() {
    let storage = TensorArray::from_values(1, &[2, 2], vec![1, 2, 3, 4]).unwrap().to_arrow().unwrap();
    refused(TensorArray::from_arrow(&storage), ErrorKind::Type, &["try_new"]);
}
