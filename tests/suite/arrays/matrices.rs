//! Whole sparse columns as COO, CSR, CSC and BSR. SciPy's answers are among the conformance cases.

use serde_json::json;
use tensorcol::arrow::array::ArrayRef;
use tensorcol::{
    BlockMatrix, CompressedMatrix, CoordinateMatrix, DType, ErrorKind, Indices, Offsets, TensorArray, TensorType,
};

use super::support::{address, array_of, checked_rows, column, refused, rows_of, values_of};

fn small(indices: &[i32]) -> Indices {
    Indices::Small(indices.to_vec().into())
}

fn splits(splits: &[i32]) -> Offsets {
    Offsets::try_small(splits.to_vec()).unwrap()
}

fn counting(count: usize) -> ArrayRef {
    array_of(DType::Int32, &(1..=count).map(|value| json!(value)).collect::<Vec<_>>())
}

#[test]
fn canonical_csr_is_shared_in_and_out() {
    let given = CompressedMatrix::try_new([3, 5], splits(&[0, 2, 2, 3]), small(&[1, 4, 0]), counting(3)).unwrap();
    let rows = TensorArray::from_csr_rows(&given).unwrap();
    let through_arrow = TensorArray::try_new(&rows.to_field("t"), &rows.to_arrow().unwrap()).unwrap();
    let places = |matrix: &CompressedMatrix| {
        (matrix.offsets().to_small().unwrap().as_ptr(), address(&matrix.indices().to_arrow()), address(matrix.values()))
    };
    assert_eq!(places(&through_arrow.rows_to_csr().unwrap()), places(&given));

    let tail = rows.slice_rows(1..3).unwrap().rows_to_csr().unwrap();
    assert_eq!((tail.shape(), tail.offsets().to_large().to_vec()), ([2, 5], vec![0, 0, 1]));
    assert_eq!((tail.indices(), values_of(tail.values())), (&small(&[0]), vec![json!(3)]));
}

#[test]
fn each_format_gives_back_the_same_rows() {
    let texts = json!([["", "a", "", ""], ["", "", "", ""], ["b", "", "", "c"], ["", "", "", "d"]]);
    let flags = json!([[false, false, true, true], [false, false, false, false]]);
    for (dtype, expected) in [(DType::String, texts), (DType::Bool, flags), (DType::Float16, json!([]))] {
        let rows = column(TensorType::sparse(dtype, &[Some(4)]), expected.clone());
        assert_eq!(checked_rows(TensorArray::from_coo_rows(&rows.rows_to_coo().unwrap())), expected);
        assert_eq!(checked_rows(TensorArray::from_csc_rows(&rows.rows_to_csc().unwrap())), expected);
        for block in [[1, 1], [2, 2], [1, 4], [2, 1]] {
            assert_eq!(checked_rows(TensorArray::from_bsr_rows(&rows.rows_to_bsr(block).unwrap())), expected);
        }
    }
}

#[test]
fn coo_of_higher_rank_gives_rows_of_one_axis_fewer() {
    let coordinates = vec![small(&[2, 0, 2]), small(&[1, 0, 1]), small(&[0, 2, 0])];
    let rows = TensorArray::from_coo_rows(&CoordinateMatrix::try_new(&[3, 2, 3], coordinates, counting(3)).unwrap());
    let rows = rows.unwrap();
    assert_eq!(rows_of(&rows), json!([[[0, 0, 2], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]], [[0, 0, 0], [4, 0, 0]]]));
    assert_eq!(rows.rows_to_coo().unwrap().coordinates(), [small(&[0, 2]), small(&[0, 1]), small(&[2, 0])]);
    refused(rows.rows_to_csr(), ErrorKind::Shape, &["rows_to_csr", "[2, 3]"]);
}

#[test]
fn malformed_matrices_are_refused() {
    let coo = |shape: &[usize], rows, columns| {
        CoordinateMatrix::try_new(shape, vec![small(rows), small(columns)], counting(2))
    };
    refused(coo(&[2, 3], &[0, 1], &[0, 3]), ErrorKind::Index, &["index 3", "entry 1", "axis 1"]);
    refused(coo(&[2, 3], &[-1, 1], &[0, 0]), ErrorKind::Index, &["index -1"]);
    refused(coo(&[2, 3], &[0, 1], &[0]), ErrorKind::Shape, &[]);
    refused(coo(&[2, 3, 4], &[0, 1], &[0, 0]), ErrorKind::Index, &["[2, 3, 4]"]);
    refused(TensorArray::from_coo_rows(&coo(&[1 << 40, 3], &[0, 1], &[0, 0]).unwrap()), ErrorKind::Limit, &["limit"]);

    let compressed =
        |shape, offsets, indices| CompressedMatrix::try_new(shape, splits(offsets), small(indices), counting(2));
    refused(compressed([2, 3], &[0, 1, 3], &[0, 1]), ErrorKind::Shape, &[]);
    let matrix = compressed([2, 3], &[0, 1, 2], &[0, 3]).unwrap();
    refused(TensorArray::from_csr_rows(&matrix), ErrorKind::Index, &["row 1", "index 3"]);
    refused(TensorArray::from_csc_rows(&matrix), ErrorKind::Shape, &["3 columns"]);
    let matrix = compressed([3, 2], &[0, 1, 2], &[0, 3]).unwrap();
    refused(TensorArray::from_csc_rows(&matrix), ErrorKind::Index, &["index 3", "3 rows"]);

    let bsr =
        |block, index, count| BlockMatrix::try_new([2, 4], block, splits(&[0, 1]), small(&[index]), counting(count));
    refused(bsr([2, 2], 2, 4), ErrorKind::Index, &["index 2"]);
    refused(bsr([2, 2], 1, 3), ErrorKind::Shape, &["4 values"]);
    refused(bsr([2, 3], 0, 6), ErrorKind::Shape, &["[2, 3]", "[2, 4]"]);
    refused(bsr([0, 2], 0, 0), ErrorKind::Shape, &[]);
    refused(bsr([1, 2], 0, 2), ErrorKind::Shape, &["2 rows of blocks"]);
}

#[test]
fn only_complete_sparse_rows_of_one_shape_make_a_matrix() {
    let sparse = |size, rows| column(TensorType::sparse(DType::Int32, &[size]), rows);
    refused(sparse(Some(2), json!([[1, 0], null])).rows_to_csr(), ErrorKind::Null, &["row 1"]);
    refused(sparse(None, json!([[1, 0], [1]])).rows_to_coo(), ErrorKind::Layout, &["[?]"]);
    refused(TensorArray::scalar(1).rows_to_csc(), ErrorKind::Layout, &["fixed"]);
    let wide = sparse(Some(1 << 40), json!([{"shape": [1u64 << 40], "indices": [5], "values": [1]}]));
    refused(wide.rows_to_csc(), ErrorKind::Limit, &["limit"]);
    refused(wide.rows_to_bsr([1, 1 << 40]), ErrorKind::Limit, &["limit"]);
    assert_eq!(wide.rows_to_bsr([1, 2]).unwrap().indices().iter().collect::<Vec<_>>(), [2]);
}
