//! Writers and tables in S3, when things go wrong too.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, FixedSizeListArray, Int32Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Field};
use tensorcol::io::{ReadOptions, Table, WriteOptions, Writer, discard_unfinished};

use super::proxy::library_test;

pub(super) const WIDTH: usize = 1024;

/// The columns `id`, `name`, `a` and `b`. A row of each of the last two has 4 KB.
pub(super) fn rows(ids: impl Iterator<Item = usize> + Clone) -> RecordBatch {
    let vectors = |sign: i32| -> ArrayRef {
        let values = ids.clone().flat_map(|id| id * WIDTH..(id + 1) * WIDTH).map(|value| sign * value as i32);
        let item = Arc::new(Field::new_list_field(DataType::Int32, true));
        Arc::new(FixedSizeListArray::new(item, WIDTH as i32, Arc::new(Int32Array::from_iter_values(values)), None))
    };
    let id = Arc::new(Int64Array::from_iter_values(ids.clone().map(|id| id as i64)));
    let name = Arc::new(StringArray::from_iter_values(ids.clone().map(|id| format!("row {id}"))));
    RecordBatch::try_from_iter([("id", id as ArrayRef), ("name", name), ("a", vectors(1)), ("b", vectors(-1))]).unwrap()
}

pub(super) fn open(path: &str) -> tensorcol::Result<Table> {
    Table::open([path], &ReadOptions::default())
}

pub(super) fn collect(batches: impl Iterator<Item = tensorcol::Result<RecordBatch>>) -> RecordBatch {
    let batches: Vec<_> = batches.map(Result::unwrap).collect();
    concat_batches(batches[0].schema_ref(), &batches).unwrap()
}

/// Compares values, whatever the items of lists are named.
#[track_caller]
pub(super) fn assert_same(found: &RecordBatch, expected: &RecordBatch) {
    assert_eq!((found.num_rows(), found.num_columns()), (expected.num_rows(), expected.num_columns()));
    for (found, expected) in found.columns().iter().zip(expected.columns()) {
        assert!(&arrow::compute::cast(found, expected.data_type()).unwrap() == expected);
    }
}

fn writer(path: &str, options: &str, batch: &RecordBatch) -> tensorcol::Result<Writer> {
    let mut writer = Writer::create(path, batch.schema(), &options.parse::<WriteOptions>()?)?;
    writer.write(batch).map(|()| writer)
}

pub(super) fn write(path: &str, options: &str, batch: &RecordBatch) -> tensorcol::Result<usize> {
    writer(path, options, batch)?.finish()
}

#[track_caller]
fn assert_holds(path: &str, ids: Range<usize>) {
    assert_same(&collect(open(path).unwrap().read()), &rows(ids));
}

#[track_caller]
fn assert_fails<T>(outcome: tensorcol::Result<T>, words: &[&str]) {
    let message = outcome.err().expect("an error").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

const TWO_ROWS_A_PART: &str = "part_size=20KB";

library_test! {
    fn a_file_of_several_upload_parts_equals_the_local_one(server, proxy) {
        let (batch, folder) = (rows(0..4400).project(&[2]).unwrap(), tempfile::tempdir().unwrap());
        for name in ["large.npy", "large.safetensors", "large.parquet", "large.arrow"] {
            let (key, local) = (format!("multipart/{name}"), folder.path().join(name));
            let (written, traffic) = proxy.watch(|| write(&server.url(&key), "", &batch));
            write(local.to_str().unwrap(), "", &batch).unwrap();
            assert!(written.unwrap() == 4400 && server.bytes(&key) == std::fs::read(local).unwrap(), "{name}");
            // Two listings, the start, three parts and the completion.
            assert_eq!(traffic.requests, 7, "{name}");
            assert_same(&collect(open(&server.url(&key)).unwrap().read()), &batch);
        }
    }
}

library_test! {
    fn nothing_is_seen_before_the_commit_and_nothing_stays_without_one(server, _) {
        let (file, folder) = (server.url("dropped/x.parquet"), server.url("dropped/parts"));
        write(&file, "", &rows(0..3)).unwrap();
        write(&folder, TWO_ROWS_A_PART, &rows(0..3)).unwrap();
        let before = server.keys("dropped");
        assert_eq!(before, ["parts/part-00000.parquet", "parts/part-00001.parquet", "x.parquet"]);
        for is_discarded in [false, true] {
            let open_writer = writer(&folder, TWO_ROWS_A_PART, &rows(10..19)).unwrap();
            let prepared = writer(&file, "", &rows(10..19)).unwrap().prepare().unwrap();
            assert_eq!(server.uploads("dropped").len(), 2);
            assert_holds(&file, 0..3);
            assert_holds(&folder, 0..3);
            if is_discarded {
                discard_unfinished();
                assert!(server.uploads("dropped").is_empty() && server.keys("dropped") == before);
                assert_fails(prepared.commit(), &[&file, "discarded"]);
                assert_fails(open_writer.finish(), &[&folder]);
            } else {
                drop((open_writer, prepared));
            }
            assert!(server.uploads("dropped").is_empty() && server.keys("dropped") == before);
        }
        assert_holds(&file, 0..3);
    }
}

library_test! {
    fn a_refused_part_aborts_the_upload(server, proxy) {
        let path = server.url("refused/x.arrow");
        write(&path, "", &rows(0..3)).unwrap();
        for refused in ["partnumber=1&", "partnumber=2&", "post /tests/refused/x.arrow?uploadid"] {
            proxy.set_gate(move |head| !head.contains(refused));
            assert_fails(write(&path, "", &rows(0..1100)), &[&path, "Refused"]);
            assert!(server.uploads("refused").is_empty(), "{refused}");
            assert_holds(&path, 0..3);
        }
    }
}

library_test! {
    fn new_parts_replace_the_earlier_ones_and_no_other_data(server, _) {
        let folder = server.url("replaced");
        write(&folder, TWO_ROWS_A_PART, &rows(0..7)).unwrap();
        tensorcol::io::write_file(server.url("replaced/README.md"), b"notes").unwrap();
        write(&folder, "format=arrow", &rows(7..9)).unwrap();
        assert_eq!(server.keys("replaced"), ["README.md", "part-00000.arrow"]);
        assert_holds(&folder, 7..9);

        write(&server.url("replaced/mine.parquet"), "", &rows(0..1)).unwrap();
        assert_fails(write(&folder, "", &rows(0..1)), &[&folder, "mine.parquet", "no earlier part"]);
        assert_fails(write(&server.url("replaced/mine.parquet/"), "", &rows(0..1)), &["this is a file"]);
        assert_eq!(server.keys("replaced").len(), 3);
    }
}

library_test! {
    fn a_commit_that_is_cut_short_never_looks_whole(server, proxy) {
        let folder = server.url("cut");
        let refuses_second_copy = |head: &str| !head.starts_with("put /tests/cut/part-00001");
        proxy.set_gate(refuses_second_copy);
        assert_fails(write(&folder, TWO_ROWS_A_PART, &rows(0..6)), &[&folder, "Refused"]);
        assert!(server.keys("cut").is_empty());

        proxy.set_gate(|_| true);
        write(&folder, TWO_ROWS_A_PART, &rows(0..6)).unwrap();
        proxy.set_gate(refuses_second_copy);
        assert_fails(write(&folder, TWO_ROWS_A_PART, &rows(10..16)), &[&folder, "incomplete"]);
        for path in [folder.clone(), format!("{folder}/part-*"), server.url("cu[t]/*.parquet")] {
            assert_fails(open(&path), &["_tensorcol_incomplete"]);
        }
        let list = String::from_utf8(server.bytes("cut/_tensorcol_incomplete")).unwrap();
        let kept = list.lines().map(|line| server.url(line.split_once('\t').unwrap().0));
        let kept = Table::open(kept, &"format=parquet".parse().unwrap()).unwrap();
        assert_same(&collect(kept.read()), &rows(10..16));

        proxy.set_gate(|_| true);
        write(&folder, TWO_ROWS_A_PART, &rows(20..23)).unwrap();
        assert_holds(&folder, 20..23);
    }
}

library_test! {
    fn an_object_that_is_replaced_while_it_is_open_is_an_error(server, _) {
        for name in ["x.parquet", "x.arrow", "x.npy", "x.npz", "x.jsonl"] {
            let path = server.url(&format!("swapped/{name}"));
            let ids = |first| rows(first..first + 3).project(&[0]).unwrap();
            write(&path, "", &ids(10)).unwrap();
            let table = open(&path).unwrap();
            write(&path, "", &ids(20)).unwrap();
            assert_fails(table.read().next().unwrap(), &[&path, "has changed since it was opened"]);
        }
    }
}

library_test! {
    fn calls_block_inside_a_runtime_too(server, _) {
        let path = server.url("runtime/x.parquet");
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            write(&path, "", &rows(0..3)).unwrap();
            assert_holds(&path, 0..3);
        });
        let shown = format!("{:?} {:?}", open(&path).unwrap(), writer(&path, "", &rows(0..1)).unwrap().prepare());
        assert!(shown.contains("runtime/x.parquet") && !shown.contains(&server.env()["AWS_SECRET_ACCESS_KEY"]));
    }
}

library_test! {
    fn the_files_of_other_tools_read_as_they_do_from_a_disk(server, _) {
        let samples = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/interop/files")).unwrap();
        let read = |path: &str| open(path)?.read().collect::<tensorcol::Result<Vec<_>>>();
        let mut compared = 0;
        for sample in samples.map(Result::unwrap).filter(|sample| sample.path().is_file()) {
            let path = server.url(&format!("samples/{}", sample.file_name().display()));
            tensorcol::io::write_file(&path, &std::fs::read(sample.path()).unwrap()).unwrap();
            match (read(&path), read(sample.path().to_str().unwrap())) {
                (Ok(found), Ok(expected)) if expected.is_empty() => assert!(found.is_empty(), "{path}"),
                (Ok(found), Ok(expected)) => {
                    assert!(collect(found.into_iter().map(Ok)) == collect(expected.into_iter().map(Ok)), "{path}");
                    compared += 1;
                }
                (found, expected) => assert!(found.is_err() && expected.is_err(), "{path}: {:?}", found.err()),
            }
        }
        assert!(compared > 30, "{compared}");
    }
}
