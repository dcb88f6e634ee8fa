//! Output appears whole or not at all, and harms nothing else.

use std::collections::HashMap;
use std::process::Command;

use tensorcol::io::{WriteOptions, discard_unfinished};

use super::producers::{foreign, lists};
use super::*;

fn start(path: impl AsRef<Path>, options: &str) -> Writer {
    let mut writer = Writer::create(path, ids([]).schema(), &options.parse().unwrap()).unwrap();
    writer.write(&ids(100..110)).unwrap();
    writer
}

#[test]
fn nothing_shows_before_the_commit() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("a.parquet"), "", &[ids(0..2)]).unwrap();
    let outputs = [("a.parquet", ""), ("new/deep/b.parquet", ""), ("parts", "part_size=16")];
    let prepare = || outputs.map(|(name, options)| start(folder.path().join(name), options).prepare().unwrap());

    let dropped = prepare();
    assert_eq!(read_ids(folder.path()), [0, 1]);
    assert!(names_in(folder.path())[..3].iter().all(|name| name.starts_with('.') && name.ends_with(".tmp")));
    drop(dropped);
    assert_eq!(names_in(folder.path()), ["a.parquet"]);

    assert_eq!(prepare().map(|prepared| prepared.commit().unwrap()), [10; 3]);
    assert_eq!(names_in(folder.path()), ["a.parquet", "new", "parts"]);
    assert_eq!(read_ids(folder.path()), Vec::from_iter(100..110).repeat(3));
}

#[test]
fn a_failed_write_cannot_be_finished_and_leaves_the_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.arrow");
    write(&path, "", &[ids(0..2)]).unwrap();
    let sparse = |index: i64| {
        let members = [("indices", lists(&[Some(&[0]), Some(&[index])])), ("values", lists(&[Some(&[5][..]); 2]))];
        let storage = tensorcol::arrow::array::StructArray::try_from(members.to_vec()).unwrap();
        foreign("tensorcol.sparse_tensor", r#"{"version":1,"shape":[4]}"#, Arc::new(storage))
    };
    let mut writer = Writer::create(&path, sparse(1).schema(), &WriteOptions::default()).unwrap();
    writer.write(&sparse(1)).unwrap();
    assert_refused(writer.write(&sparse(4)), &["a.arrow: column \"t\": row 3: index 4"]);
    assert_refused(writer.finish(), &["an earlier write failed"]);
    assert_eq!((names_in(folder.path()), read_ids(&path)), (vec!["a.arrow".into()], vec![0, 1]));
}

#[test]
fn what_is_refused_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, grid) =
        (folder.path().join("x/a.arrow"), |shape| TensorArray::from_values(1, shape, vec![0u8; 4]).unwrap());
    assert_refused(
        write(&path, "", &[tensor_batch(&grid(&[2, 2])), tensor_batch(&grid(&[4, 1]))]),
        &["[2, 2]", "[4, 1]"],
    );
    assert_refused(write(&path, "colour=red", &[ids([1])]), &["a.arrow", "colour"]);
    assert_refused(write(&path, "", &[ids([1]).project(&[0, 0]).unwrap()]), &["two columns are named \"id\""]);
    assert_refused(write(folder.path().join("a.xls"), "", &[ids([1])]), &["a.xls", "option format"]);
    assert!(names_in(folder.path()).is_empty());
}

#[test]
fn batches_that_lost_their_metadata_are_what_the_schema_says() {
    let folder = tempfile::tempdir().unwrap();
    let (path, grid) = (folder.path().join("a.arrow"), TensorArray::from_values(1, &[2, 1], vec![0, 1]).unwrap());
    let labelled = |name: &str| {
        batch(vec![(tensorcol::with_label_names(grid.to_field("t"), &[name.into()]), grid.to_arrow().unwrap())])
    };
    let bare = batch(vec![plain("other", grid.to_arrow().unwrap())]);
    write(&path, "", &[labelled("cat"), tensor_batch(&grid), bare]).unwrap();
    assert_eq!(read(&path, "").unwrap(), vec![labelled("cat"); 3]);
    assert_refused(write(&path, "", &[labelled("cat"), labelled("dog")]), &["cat", "dog"]);
}

#[test]
fn the_output_may_be_the_input() {
    let folder = tempfile::tempdir().unwrap();
    for (name, options) in [("a.parquet", ""), ("parts", "part_size=16")] {
        let path = folder.path().join(name);
        write(&path, options, &[ids(0..5)]).unwrap();
        let (table, mut writer) = (open(&path, "").unwrap(), start(&path, options));
        table.read().for_each(|batch| writer.write(&batch.unwrap()).unwrap());
        assert_eq!((writer.finish().unwrap(), read_ids(&path)), (15, (100..110).chain(0..5).collect()));
    }
}

#[test]
fn parts_are_limited_in_size_even_where_rows_are_uneven() {
    let folder = tempfile::tempdir().unwrap();
    let rows = [1, 1, 1, 100, 5, 5, 0].map(|length| vec![7; length]);
    let uneven = batch(vec![plain("t", lists(&rows.each_ref().map(|row| Some(&row[..]))))]);
    write(folder.path(), "part_size=64, format=arrow", &[uneven]).unwrap();
    let counts: Vec<_> =
        names_in(folder.path()).iter().map(|name| open(folder.path().join(name), "").unwrap().rows()).collect();
    assert_eq!(counts, [3, 1, 1, 2].map(Some));
}

#[test]
fn new_parts_replace_earlier_parts_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let parts = folder.path().join("parts/");
    write(&parts, "part_size=16, format=arrow", &[ids(0..5)]).unwrap();
    assert_eq!(names_in(&parts), ["part-00000.arrow", "part-00001.arrow", "part-00002.arrow"]);
    ["part-00007.txt", "_SUCCESS"].iter().for_each(|name| fs::write(parts.join(name), "mine").unwrap());

    write(&parts, "", &[ids([])]).unwrap();
    assert_eq!((names_in(folder.path()), read_ids(&parts)), (vec!["parts".into()], vec![]));
    assert_eq!(names_in(&parts), ["_SUCCESS", "part-00000.parquet", "part-00007.txt"]);

    let writer = start(&parts, "");
    store(&parts.join("mine.arrow"), &ids([9]));
    assert_refused(writer.finish(), &["mine.arrow", "no earlier part"]);
    assert_refused(write(&parts, "", &[ids([1])]), &["mine.arrow", "no earlier part"]);
    assert_refused(write(parts.join("mine.arrow"), "part_size=1MB", &[ids([1])]), &["this is a file"]);
    assert_refused(write(parts.join("mine.arrow/a.arrow"), "", &[ids([1])]), &["not a folder"]);
    assert_eq!((names_in(folder.path()), read_ids(&parts)), (vec!["parts".into()], vec![9]));
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_as_after_an_ordinary_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let inside = |name| folder.path().join(name);
    let mode = |name| fs::metadata(inside(name)).unwrap().permissions().mode();
    fs::write(inside("file"), "").and_then(|()| fs::create_dir(inside("folder"))).unwrap();
    ["a.arrow", "parts/"].iter().for_each(|name| assert_eq!(write(inside(name), "", &[ids([1])]).unwrap(), 1));
    assert_eq!(["a.arrow", "parts", "parts/part-00000.parquet"].map(mode), ["file", "folder", "file"].map(mode));

    fs::set_permissions(inside("a.arrow"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("a.arrow", inside("link.arrow")).unwrap();
    write(inside("link.arrow"), "", &[ids([2])]).unwrap();
    assert!(inside("link.arrow").is_symlink());
    assert_eq!((read_ids(inside("a.arrow")), mode("a.arrow") & 0o777), (vec![2], 0o600));
}

#[test]
fn only_the_users_own_schema_metadata_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let keys = ["pandas", "huggingface", "org.apache.spark.sql.parquet.row.metadata", "licence"];
    let schema = ids([]).schema().as_ref().clone().with_metadata(keys.map(|key| (key.into(), "{}".into())).into());
    let path = folder.path().join("a.arrows");
    write(&path, "", &[ids([1]).with_schema(Arc::new(schema)).unwrap()]).unwrap();
    let stored =
        tensorcol::arrow::ipc::reader::StreamReader::try_new(File::open(path).unwrap(), None).unwrap().schema();
    assert_eq!(*stored.metadata(), HashMap::from([("licence".into(), "{}".into())]));
}

/// Discarding reaches every writer of the process, so the test runs itself again alone.
#[test]
fn discarding_removes_what_is_unfinished() {
    const ALONE: &str = "TENSORCOL_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let arguments = ["--exact", "files::output::discarding_removes_what_is_unfinished"];
        let run = Command::new(std::env::current_exe().unwrap()).args(arguments).env(ALONE, "1").output().unwrap();
        let report = String::from_utf8_lossy(&run.stdout);
        return assert!(report.contains(" 1 passed"), "{report}");
    }
    let folder = tempfile::tempdir().unwrap();
    let (file, parts) = (start(folder.path().join("a.arrow"), ""), start(folder.path().join("b"), "part_size=16"));
    discard_unfinished();
    assert!(names_in(folder.path()).is_empty());
    assert!(file.finish().is_err() && parts.finish().is_err());
    start(folder.path().join("c.arrow"), "").finish().unwrap();
    assert_eq!(names_in(folder.path()), ["c.arrow"]);
}

#[cfg(not(feature = "s3"))]
#[test]
fn a_build_without_s3_names_the_feature() {
    for path in ["s3://b/x.parquet", "https://localhost/x.parquet", "hf://datasets/a/b/x.parquet"] {
        let refusal = tensorcol::io::Table::open([path], &Default::default()).unwrap_err().to_string();
        assert!(refusal.contains(path) && refusal.contains("feature `s3`"), "{refusal}");
    }
}
