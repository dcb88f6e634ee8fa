use serde_json::json;
use tensorcol::dataset::Dataset;
use tensorcol::io::{ReadOptions, Table};

use super::{Saved, column, int32, npy, npy_with_header, read, refused, sample};

fn read_bytes(bytes: &[u8]) -> tensorcol::Result<serde_json::Value> {
    Saved::bytes("array.npy", bytes).read("").map(|table| table["tensor"].clone())
}

#[test]
fn rank_0_is_one_row_and_empty_arrays_keep_their_shape() {
    assert_eq!(read(&sample("numpy_0d.npy"), "").unwrap(), json!({"tensor": [4.751]}));
    assert_eq!(read_bytes(&int32(&[0, 2], &[])).unwrap(), json!([]));
    assert_eq!(read_bytes(&npy("<i4", true, &[3, 0], &[])).unwrap(), json!([[], [], []]));
}

#[test]
fn text_loses_only_its_padding_in_either_byte_order() {
    assert_eq!(read_bytes(&npy("|S3", false, &[3], b"a\0b\0\0\0xy\0")).unwrap(), json!(["a\0b", "", "xy"]));
    let big: Vec<u8> = "a\0cdé🧮\0\0".chars().flat_map(|letter| (letter as u32).to_be_bytes()).collect();
    assert_eq!(read_bytes(&npy(">U2", true, &[2, 2], &big)).unwrap(), json!([["a", "é🧮"], ["cd", ""]]));
    let surrogate = [[97, 0, 0, 0], [0, 0xd8, 0, 0]].concat();
    refused(read_bytes(&npy("<U1", false, &[2], &surrogate)), &["row 1", "0xd800"]);
}

#[test]
fn headers_of_other_writers_are_read() {
    for header in [
        "{'descr': '|u1', 'fortran_order': False, 'shape': (1L, 2L), }",
        r#"{"shape":(1,2),"fortran_order":False,"descr":"<u1"}"#,
    ] {
        assert_eq!(read_bytes(&npy_with_header(header, &[7, 8])).unwrap(), json!([[7, 8]]), "{header}");
    }
}

/// Each element holds its own position in C order.
#[test]
fn large_arrays_stream_and_are_taken_in_either_order() {
    for (shape, fortran) in [([70_001, 3, 2], false), ([70_001, 3, 2], true), ([5, 300, 200], true)] {
        let ([rows, height, width], size) = (shape, shape.iter().product::<usize>());
        let in_c_order = |at: usize| (at % rows * height + at / rows % height) * width + at / rows / height;
        let value = |at| if fortran { in_c_order(at) } else { at } as u32;
        let data: Vec<u8> = (0..size).flat_map(|at| value(at).to_be_bytes()).collect();
        let saved = Saved::bytes("large.npy", &npy(">u4", fortran, &shape, &data));

        let batches: Vec<_> = Table::open([&saved.path], &ReadOptions::default()).unwrap().read().collect();
        assert!(batches.len() > 1);
        let values = |batch| column(&batch, 0).values::<u32>().unwrap().to_vec();
        assert!(batches.into_iter().flat_map(|batch| values(batch.unwrap())).eq(0..size as u32));

        let picks = [rows - 1, 0, 1, 2, 0];
        let dataset = Dataset::open([&saved.path], &ReadOptions::default()).unwrap();
        let expected = picks.iter().flat_map(|row| row * height * width..(row + 1) * height * width);
        let taken = values(dataset.take(&picks.map(|row| row as i64)).unwrap());
        assert!(taken.into_iter().map(|value| value as usize).eq(expected));
    }
}

#[test]
fn other_element_types_are_refused_by_name() {
    refused(read_bytes(&npy("|O", false, &[1], b"\x80\x04N.")), &["array.npy", "pickled"]);
    for descr in ["<c8", "<M8[ns]", "<f16", "|V2", "<U0"] {
        refused(read_bytes(&npy(descr, false, &[0], &[])), &[descr]);
    }
    let record = "{'descr': [('x', '<i4')], 'fortran_order': False, 'shape': (0,), }";
    refused(read_bytes(&npy_with_header(record, &[])), &["named fields"]);
}

#[test]
fn claims_are_checked_before_anything_is_allocated() {
    refused(read_bytes(&int32(&[1 << 30, 1 << 20], &[1])), &["cut short", "[1073741824, 1048576]"]);
    refused(read_bytes(&int32(&[1 << 40, 1 << 40], &[])), &["limit"]);
    refused(read_bytes(&int32(&[1 << 60, 0], &[])), &["limit"]);
    refused(read_bytes(&int32(&[1; 40], &[1])), &["axes"]);
    refused(read_bytes(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), &["header claims"]);
    refused(read_bytes(&npy_with_header(&"(".repeat(5000), &[])), &["expected a header"]);
    refused(read_bytes(&npy_with_header("{'descr': '<i4', 'fortran_order': False, 'shape': (-1,)}", &[])), &["(-1,)"]);
    refused(read_bytes(b"PK\x03\x04"), &["signature"]);
}

#[test]
fn a_second_array_in_the_file_is_not_dropped_in_silence() {
    refused(read_bytes(&[int32(&[1], &[1]), int32(&[1], &[2])].concat()), &["more data follows"]);
}
