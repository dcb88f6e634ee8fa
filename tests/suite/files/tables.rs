//! Which files a table reads, and when they agree.

use std::sync::Arc;

use tensorcol::arrow::array::{FixedSizeListArray, Int32Array, StringArray};
use tensorcol::arrow::compute::cast;
use tensorcol::arrow::datatypes::DataType;
use tensorcol::io::{Format, ReadOptions, parse_size};
use tensorcol::with_label_names;

use super::producers::{foreign, lists};
use super::*;

/// A folder with one row in each file, whose id is the file's place in `names`.
fn folder_of(names: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix(".dätä [1] ").tempdir().unwrap();
    (0..).zip(names).for_each(|(id, name)| store(&folder.path().join(name), &ids([id])));
    folder
}

#[test]
fn folders_and_globs_are_read_in_name_order_without_hidden_files() {
    let names = ["b.ARROW", "a.arrow", "c/d.arrow", ".e.arrow", "_f.arrow", "_temporary/g.arrow", "README.md", "h.csv"];
    let folder = folder_of(&names);
    let inside = |name| folder.path().join(name);
    assert_eq!(read_ids(folder.path()), [1, 0, 2]);
    assert_eq!(read_ids(inside("*")), [1, 0, 2]);
    assert_eq!(read_ids(inside("**/*.arrow")), [1, 2]);
    assert_eq!(read_ids(inside("[ab].*")), [1, 0]);
    assert_eq!((read_ids(inside("_f.arrow")), read_ids(inside("_*.arrow"))), (vec![4], vec![4]));
    assert_refused(open(inside("*.npy"), ""), &["*.npy", "no files"]);
    assert_refused(open(inside("missing.npy"), ""), &["missing.npy"]);
    assert_refused(open(inside("README.md"), ""), &["README.md", "option format"]);
    assert_eq!(read(inside("*.md"), "format=arrow").unwrap(), [ids([6])]);

    let given = Table::open([inside("c"), inside("b.ARROW"), inside("a.arrow")], &ReadOptions::default()).unwrap();
    assert_eq!(given.read().map(Result::unwrap).collect::<Vec<_>>(), [ids([2]), ids([0]), ids([1])]);
    assert_eq!(given.rows(), Some(3));
}

#[test]
fn relative_globs_are_found() {
    for pattern in
        ["tests/data/interop/files/numpy_1?.npy", "./tests/data/*/files/numpy_1?.npy", "./t*s/data/i*/*/numpy_1d.npy"]
    {
        assert_eq!(open(pattern, "").unwrap().rows(), Some(5), "{pattern}");
    }
}

#[test]
fn a_path_that_exists_is_no_glob() {
    let folder = folder_of(&["a1.arrow", "a[1].arrow"]);
    assert_eq!(read_ids(folder.path().join("a[1].arrow")), [1]);
}

#[cfg(unix)]
#[test]
fn a_circle_of_links_is_refused() {
    let folder = folder_of(&["a/b.arrow"]);
    std::os::unix::fs::symlink(folder.path(), folder.path().join("a/up")).unwrap();
    assert_refused(open(folder.path(), ""), &["up", "links to a folder that contains it"]);
}

#[test]
fn partition_folders_become_columns() {
    let folder = folder_of(&[
        "n=-7/zip=007/a.arrow",
        "n=2/zip=a%2Fb%/a.arrow",
        "n=__HIVE_DEFAULT_PARTITION__/zip=1/id=9/a.arrow",
    ]);
    for path in [folder.path().into(), folder.path().join("*/*/")] {
        let table = open(path, "").unwrap();
        let found: Vec<_> = table.read_columns(&[2, 0, 1]).unwrap().map(Result::unwrap).collect();
        let expected = [("007", 0, Some(-7)), ("a/b%", 1, Some(2)), ("1", 2, None)].map(|(zip, id, n)| {
            let numbers = |name, value| plain(name, Arc::new(Int64Array::from(vec![value])));
            batch(vec![plain("zip", Arc::new(StringArray::from(vec![zip]))), numbers("id", Some(id)), numbers("n", n)])
        });
        assert_eq!(found, expected);
    }
}

#[test]
fn files_that_spell_one_type_differently_are_one_table() {
    let folder = tempfile::tempdir().unwrap();
    let fixed = |child: Field, metadata, values: Vec<i32>| {
        let lists = FixedSizeListArray::new(child.into(), 2, Arc::new(Int32Array::from(values)), None);
        foreign("arrow.fixed_shape_tensor", metadata, Arc::new(lists))
    };
    let (item, element) = (Field::new("item", DataType::Int32, true), Field::new("element", DataType::Int32, false));
    store(&folder.path().join("fixed/a.arrow"), &fixed(element, r#"{"shape":[1,2]}"#, vec![1, 2]));
    store(
        &folder.path().join("fixed/b.arrow"),
        &fixed(item, r#"{ "permutation": [1, 0], "shape": [2, 1] }"#, vec![3, 4]),
    );
    assert_eq!(read_tensors(folder.path().join("fixed"), "").unwrap().1, ["[[1, 2]]", "[[3, 4]]"]);

    let strict = DataType::LargeList(Field::new("element", DataType::Int64, false).into());
    let strict = (Field::new("t", strict.clone(), false), cast(&lists(&[Some(&[1])]), &strict).unwrap());
    store(&folder.path().join("lists/a.arrow"), &batch(vec![strict]));
    store(
        &folder.path().join("lists/b.arrow"),
        &tensor_batch(&TensorArray::from_arrow(&lists(&[None, Some(&[2])])).unwrap()),
    );
    assert_eq!(read_tensors(folder.path().join("lists"), "").unwrap().1, ["[1]", "null", "[2]"]);
}

#[test]
fn files_that_differ_are_refused_with_both_named() {
    let folder = tempfile::tempdir().unwrap();
    let grid = |shape: &[i64]| TensorArray::from_values(1, shape, vec![0u8; 64]).unwrap();
    let labelled = |name: &str| {
        let (field, array) = plain("id", ids([0])["id"].clone());
        batch(vec![(with_label_names(field, &[name.into()]), array)])
    };
    let flat = batch(vec![plain("t", grid(&[64]).to_arrow().unwrap())]);
    let square = tensor_batch(&grid(&[8, 8]));
    let cases = [
        (square.clone(), tensor_batch(&grid(&[4, 16])), ["[8, 8]", "[4, 16]"]),
        (square.clone(), flat, ["[8, 8]", "[64]"]),
        (square.clone(), tensor_batch(&grid(&[8, 8]).with_dim_names(["y", "x"]).unwrap()), ["[8, 8]", "\"y\", \"x\""]),
        (square, ids([0]), ["[\"t\"]", "[\"id\"]"]),
        (labelled("cat"), labelled("dog"), ["cat", "dog"]),
        (ids([0]), batch(vec![plain("id", Arc::new(Int32Array::from(vec![0])))]), ["expected int64", "found int32"]),
    ];
    for (first, second, [expected, found]) in cases {
        store(&folder.path().join("a.arrow"), &first);
        store(&folder.path().join("b.arrow"), &second);
        assert_refused(open(folder.path(), ""), &["a.arrow", "b.arrow", expected, found]);
    }
}

#[test]
fn svmlight_shards_share_one_base_and_width() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.svm"), "1 1:5\n").unwrap();
    fs::write(folder.path().join("b.svm"), "1 0:6 2:7\n").unwrap();
    let first = read(folder.path(), "").unwrap().remove(0);
    let features = TensorArray::try_new(first.schema().field(0), &first["features"]).unwrap();
    assert_eq!(features.to_json(0).unwrap(), r#"{"shape": [3], "indices": [1], "values": [5.0]}"#);
}

#[test]
fn an_error_counts_rows_in_its_file_and_ends_the_batches() {
    let folder = tempfile::tempdir().unwrap();
    let mut rows = vec![Some(&[1i64, 2][..]); 9000];
    ["a.arrow", "c.arrow"]
        .iter()
        .for_each(|name| store(&folder.path().join(name), &batch(vec![plain("t", lists(&rows))])));
    rows[8500] = Some(&[1]);
    store(&folder.path().join("b.arrow"), &batch(vec![plain("t", lists(&rows))]));
    let last = open(folder.path(), "shape=2").unwrap().read().last().unwrap();
    assert_refused(last, &["b.arrow: column \"t\": row 8500"]);
}

#[test]
fn columns_are_chosen_by_position() {
    let table = open(interop_file("pyarrow_fixed_null_rows.arrow"), "").unwrap();
    assert_eq!(table.read_columns(&[]).unwrap().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 4);
    assert_refused(table.read_columns(&[9]).map(drop), &["column 9"]);
}

#[test]
fn options_and_sizes_are_parsed_or_refused() {
    assert_refused(
        open(interop_file("pyarrow_fsl.parquet"), "width=3"),
        &["pyarrow_fsl.parquet", "unknown option \"width\""],
    );
    assert_refused(open(interop_file("pyarrow_fsl.parquet"), "format=xls"), &["xls", "parquet, arrow"]);
    assert_refused("a=1, A=2".parse::<ReadOptions>(), &["twice"]);
    assert_eq!(
        ["Matrix_Market", ".NPY"].map(|name| name.parse::<Format>().unwrap()),
        [Format::MatrixMarket, Format::Npy]
    );
    assert_eq!(
        ["512MB", "1.5 GiB", "64k", "100"].map(|size| parse_size(size).unwrap()),
        [512 << 20, 3 << 29, 65536, 100]
    );
    ["", "0", "-1MB", "MB", "1XB", "nan", "99999999999TB"]
        .iter()
        .for_each(|size| assert_refused(parse_size(size), &[size]));
}

fn words(numbers: std::ops::Range<usize>, data_type: &DataType) -> RecordBatch {
    let words = StringArray::from_iter_values(numbers.map(|number| number.to_string()));
    batch(vec![plain("word", cast(&words, data_type).unwrap())])
}

#[track_caller]
fn assert_words(path: &Path, count: usize) {
    let texts = read(path, "").unwrap().into_iter().map(|batch| cast(&batch["word"], &DataType::Utf8).unwrap());
    let texts: Vec<_> = texts.collect();
    let found =
        texts.iter().flat_map(|texts| texts.as_string::<i32>().iter().map(|text| text.unwrap().parse().unwrap()));
    assert_eq!(found.collect::<Vec<usize>>(), Vec::from_iter(0..count));
}

fn dictionary(keys: DataType, values: DataType) -> DataType {
    DataType::Dictionary(keys.into(), values.into())
}

#[test]
fn files_may_encode_their_categories_differently() {
    let folder = tempfile::tempdir().unwrap();
    let types = [
        dictionary(DataType::Int8, DataType::Utf8),
        dictionary(DataType::Int16, DataType::Utf8),
        dictionary(DataType::UInt32, DataType::Utf8View),
        DataType::LargeUtf8,
    ];
    for (nth, data_type) in types.iter().enumerate() {
        store(&folder.path().join(format!("{nth}.arrows")), &words(nth * 100..(nth + 1) * 100, data_type));
        assert_words(folder.path(), (nth + 1) * 100);
    }
}

#[test]
fn written_dictionaries_hold_the_values_of_all_batches() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("words.parquet");
    for values in [DataType::Utf8, DataType::Utf8View, DataType::BinaryView] {
        let narrow = dictionary(DataType::Int8, values);
        write(&path, "", &[0..100, 100..200, 200..300].map(|numbers| words(numbers, &narrow))).unwrap();
        assert_words(&path, 300);
    }
}

#[test]
fn categories_are_not_said_to_have_an_order_that_was_lost() {
    let folder = tempfile::tempdir().unwrap();
    let (path, words) = (folder.path().join("a.arrows"), words(0..3, &dictionary(DataType::Int8, DataType::Utf8)));
    let ordered = words.schema().field(0).clone().with_dict_is_ordered(true);
    write(&path, "", &[batch(vec![(ordered, words["word"].clone())])]).unwrap();
    let stored = tensorcol::arrow::ipc::reader::StreamReader::try_new(File::open(path).unwrap(), None).unwrap();
    assert_eq!(stored.schema().field(0).dict_is_ordered(), Some(false));
}

#[test]
fn a_file_that_is_rewritten_in_place_while_it_is_read_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for extension in ["parquet", "arrow", "npy", "jsonl", "csv"] {
        let [path, other] = ["a", "b"].map(|name| folder.path().join(format!("{name}.{extension}")));
        write(&path, "", &[ids(100_000..200_000)]).unwrap();
        write(&other, "", &[ids(200_000..300_000)]).unwrap();
        let mut batches = open(&path, "").unwrap().read();
        batches.next().unwrap().unwrap();
        fs::write(&path, fs::read(&other).unwrap()).unwrap();
        assert_refused(batches.next().unwrap(), &["has changed since it was opened"]);
    }
}
