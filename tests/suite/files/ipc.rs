//! Arrow IPC files and streams.

use std::fs::{self, File};
use std::sync::Arc;

use tensorcol::TensorArray;
use tensorcol::arrow::array::{AsArray, DictionaryArray, RecordBatch};
use tensorcol::arrow::compute::{cast, concat_batches};
use tensorcol::arrow::datatypes::{DataType, Int8Type};
use tensorcol::arrow::ipc::reader::{FileReader, StreamReader};

use super::*;

fn grids(rows: usize, side: usize) -> RecordBatch {
    let values = (0..rows * side * side).map(|at| at as i32).collect();
    tensor_batch(&TensorArray::from_values(rows, &[side as i64, side as i64], values).unwrap())
}

#[test]
fn arrow_rs_reads_what_is_written_with_each_compression() {
    let (folder, batches) = (tempfile::tempdir().unwrap(), [grids(3, 4), grids(5, 4).slice(2, 2)]);
    let (file, stream) = (folder.path().join("a.arrow"), folder.path().join("a.arrows"));
    for options in ["", "compression=none", "compression=LZ4", "compression=zstd"] {
        assert_eq!((write(&file, options, &batches).unwrap(), write(&stream, options, &batches).unwrap()), (5, 5));
        let from_file = FileReader::try_new(File::open(&file).unwrap(), None).unwrap();
        let from_stream = StreamReader::try_new(File::open(&stream).unwrap(), None).unwrap();
        assert_eq!(from_file.map(Result::unwrap).collect::<Vec<_>>(), batches);
        assert_eq!(from_stream.map(Result::unwrap).collect::<Vec<_>>(), batches);
        assert_eq!((read(&file, "").unwrap(), read(&stream, "").unwrap()), (batches.to_vec(), batches.to_vec()));
    }
    assert_refused(write(&file, "compression=snappy", &batches), &["none, lz4, zstd"]);
}

#[test]
fn content_tells_a_file_from_a_stream() {
    let folder = tempfile::tempdir().unwrap();
    for (name, format) in [("a.arrows", "format=arrow"), ("b.feather", "format=arrows")] {
        write(folder.path().join(name), format, &[ids(0..3)]).unwrap();
    }
    assert_eq!(read_ids(folder.path()), [0, 1, 2, 0, 1, 2]);
}

#[test]
fn a_huge_batch_comes_in_small_ones_that_own_their_rows() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), grids(100, 128));
    store(&folder.path().join("a.arrow"), &whole);
    let batches = read(folder.path(), "").unwrap();
    assert!(batches.len() > 2 && batches.iter().all(|batch| batch.get_array_memory_size() < 3 << 20));
    assert_eq!(concat_batches(&whole.schema(), &batches).unwrap(), whole);
}

#[test]
fn a_stream_without_its_end_mark_is_read_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.arrows");
    store(&path, &ids(0..3));
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 8]).unwrap();
    assert_refused(read(&path, ""), &["a.arrows", "cut short", "allow_unfinished"]);
    assert_eq!(read(&path, "allow_unfinished").unwrap(), [ids(0..3)]);
    fs::write(&path, bytes.repeat(2)).unwrap();
    assert_refused(read(&path, ""), &["the file goes on"]);
}

#[test]
fn dictionaries_may_change_between_batches() {
    let folder = tempfile::tempdir().unwrap();
    let words = |words: [&str; 2]| batch(vec![plain("w", Arc::new(DictionaryArray::<Int8Type>::from_iter(words)))]);
    for path in ["a.arrow", "a.arrows"].map(|name| folder.path().join(name)) {
        write(&path, "", &[words(["a", "b"]), words(["c", "a"])]).unwrap();
        let columns: Vec<_> =
            read(&path, "").unwrap().iter().map(|b| cast(&b["w"], &DataType::Utf8).unwrap()).collect();
        let found: Vec<_> = columns.iter().flat_map(|column| column.as_string::<i32>()).flatten().collect();
        assert_eq!(found, ["a", "b", "c", "a"]);
    }
}

#[test]
fn a_pickled_shape_is_decoded_in_files_and_streams() {
    let (folder, pickle) = (tempfile::tempdir().unwrap(), b"\x80\x05K\x01K\x02\x86\x94.");
    let rays = producers::foreign("ray.data.arrow_tensor", "#########", producers::lists(&[Some(&[1, 2])]));
    for path in ["a.arrow", "a.arrows"].map(|name| folder.path().join(name)) {
        write(&path, "", std::slice::from_ref(&rays)).unwrap();
        let mut bytes = fs::read(&path).unwrap();
        while let Some(at) = bytes.windows(9).position(|window| window == b"#########") {
            bytes[at..at + 9].copy_from_slice(pickle);
        }
        fs::write(&path, bytes).unwrap();
        assert_eq!(read_tensors(&path, "").unwrap(), ("fixed int64 [1, 2]".into(), vec!["[[1, 2]]".into()]));
    }
}
