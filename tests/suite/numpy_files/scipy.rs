use serde_json::{Value, json};
use tensorcol::dataset::Dataset;
use tensorcol::io::{ReadOptions, Table};
use tensorcol::{Result, TensorArray};
use zip::CompressionMethod::Stored;

use super::{Saved, batch, column, int32, npy, npz, read, refused, sample};
use crate::arrays::support::rows_of;

fn save(format: &str, shape: &[i32], parts: &[(&str, Vec<u8>)]) -> Saved {
    let head = [("format", npy("|S3", false, &[], format.as_bytes())), ("shape", int32(&[shape.len()], shape))];
    Saved::bytes("matrix.npz", &npz(Stored, &[&head, parts].concat()))
}

fn vector(values: &[i32]) -> Vec<u8> {
    int32(&[values.len()], values)
}

fn compressed(format: &str, shape: &[i32], splits: &[i32], indices: &[i32], data: &[i32]) -> Result<Value> {
    let saved =
        save(format, shape, &[("indptr", vector(splits)), ("indices", vector(indices)), ("data", vector(data))]);
    saved.read("").map(|table| table["tensor"].clone())
}

#[test]
fn entries_past_the_last_split_are_pruned_as_in_scipy() {
    assert_eq!(compressed("csr", &[2, 2], &[0, 0, 1], &[1, 9], &[5, 6]).unwrap(), json!([[0, 0], [0, 5]]));
    assert_eq!(compressed("csc", &[2, 2], &[0, 1, 1], &[1, 9], &[5, 6]).unwrap(), json!([[0, 0], [5, 0]]));
}

#[test]
fn an_array_of_rank_1_is_one_row() {
    assert_eq!(compressed("csr", &[3], &[0, 1], &[2], &[5]).unwrap(), json!([[0, 0, 5]]));
    let saved = save("coo", &[3], &[("coords", int32(&[1, 2], &[1, 1])), ("data", vector(&[2, 3]))]);
    assert_eq!(saved.read("").unwrap(), json!({"tensor": [[0, 5, 0]]}));
}

#[test]
fn diagonals_are_aligned_by_column_and_cut_at_the_edges() {
    let data = int32(&[3, 4], &[1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 9]);
    let saved = save("dia", &[3, 3], &[("offsets", vector(&[1, -1, i32::MIN])), ("data", data)]);
    assert_eq!(saved.read("").unwrap(), json!({"tensor": [[0, 2, 0], [5, 0, 3], [0, 6, 0]]}));
}

#[test]
fn parts_that_disagree_are_refused() {
    refused(compressed("csr", &[2, 2], &[0, 0, 1], &[2], &[5]), &["row 1", "index 2"]);
    refused(compressed("csr", &[2, 2], &[0, 1, 1], &[-1], &[5]), &["row 0", "index -1"]);
    refused(compressed("csr", &[2, 2], &[0, 1, 0], &[0], &[5]), &["never fall"]);
    refused(compressed("csr", &[2, 2], &[0, 1, 2], &[0], &[5]), &["indptr ends at 2"]);
    refused(compressed("csr", &[2, 2], &[0, 1], &[0], &[5]), &["indptr"]);
    refused(compressed("csr", &[1, 2], &[0, 1], &[0], &[5, 6]), &["1 indices for 2 values"]);
    refused(compressed("csc", &[2, 1], &[0, 1], &[2], &[5]), &["index 2"]);
    refused(compressed("csc", &[i32::MAX, 1], &[0, 1], &[2], &[5]), &["limit"]);
    refused(compressed("csr", &[1, -2], &[0, 0], &[], &[]), &["-2"]);
    refused(compressed("bsr", &[1, 1], &[0, 1], &[0], &[5]), &["rank 3", "\"data\""]);
    refused(compressed("lil", &[1, 1], &[0, 1], &[0], &[5]), &["\"lil\""]);
    refused(compressed("coo", &[1, 1], &[0, 1], &[0], &[5]), &["needs the member \"row\""]);
}

#[test]
fn taken_rows_are_those_that_are_read() {
    for name in ["scipy_csr_unsorted.npz", "scipy_csc.npz", "scipy_coo_3d.npz"] {
        let all = &read(&sample(name), "").unwrap()["tensor"];
        let taken = Dataset::open([sample(name)], &ReadOptions::default()).unwrap().take(&[3, 0, 3]).unwrap();
        assert_eq!(rows_of(&column(&taken, 0)), json!([all[3], all[0], all[3]]));
    }
}

#[test]
fn uneven_rows_stream_through_csr() {
    let lengths: Vec<i64> = (0..20_000).map(|row| if row == 9000 { 150_000 } else { row % 3 }).collect();
    let splits: Vec<i64> = (0..=lengths.len())
        .scan(0, |end, row| Some(std::mem::replace(end, *end + lengths.get(row).unwrap_or(&0))))
        .collect();
    let indices: Vec<i64> = lengths.iter().flat_map(|&length| (0..length).map(|at| at << 20)).collect();
    let values = tensorcol::Element::into_array((0..indices.len() as i32).collect());
    let (splits, indices) = (tensorcol::Offsets::try_large(splits).unwrap(), tensorcol::Indices::Large(indices.into()));
    let rows = TensorArray::from_sparse_rows(&[1 << 40], splits, indices, &values).unwrap().with_large_offsets(false);

    let saved = Saved::batches("wide.npz", "compression=none", &[batch(&[("x", &rows)])]).unwrap();
    let mut next = 0;
    for found in Table::open([&saved.path], &ReadOptions::default()).unwrap().read() {
        let found = column(&found.unwrap(), 0);
        let expected = rows.slice_rows(next..next + found.len()).unwrap();
        assert_eq!(found.to_arrow().unwrap().to_data(), expected.to_arrow().unwrap().to_data());
        assert!(found.len() == 1 || found.flat_values().len() < 150_000);
        next += found.len();
    }
    assert_eq!(next, rows.len());
}
