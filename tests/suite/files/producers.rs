//! Other tools' layouts in places and states that the sample files do not show.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tensorcol::arrow::array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, Int64Array, ListArray, RecordBatch, StringViewArray, StructArray,
    UInt32Array,
};
use tensorcol::arrow::buffer::OffsetBuffer;
use tensorcol::arrow::datatypes::{DataType, Field, Int64Type, Schema};
use tensorcol::{TensorList, label_names};

use super::*;

pub(super) fn lists(rows: &[Option<&[i64]>]) -> ArrayRef {
    let rows = rows.iter().map(|row| row.map(|values| values.iter().copied().map(Some)));
    Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(rows))
}

fn numbers(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn record(members: Vec<(&str, ArrayRef)>, valid: &[bool]) -> ArrayRef {
    let (fields, arrays): (Vec<_>, Vec<_>) = members.into_iter().map(|(name, array)| plain(name, array)).unzip();
    Arc::new(StructArray::new(fields.into(), arrays, Some(valid.into())))
}

/// A batch whose column `t` has an extension type.
pub(super) fn foreign(extension: &str, metadata: &str, array: ArrayRef) -> RecordBatch {
    let pairs = [("ARROW:extension:name", extension), ("ARROW:extension:metadata", metadata)];
    let (field, array) = plain("t", array);
    batch(vec![(field.with_metadata(pairs.map(|(key, value)| (key.into(), value.into())).into()), array)])
}

fn daft(datatype: Value, array: ArrayRef) -> RecordBatch {
    foreign("daft.super_extension", &json!({"datatype": datatype}).to_string(), array)
}

fn with_footer(batch: RecordBatch, key: &str, footer: Value) -> RecordBatch {
    let schema =
        Schema::new_with_metadata(batch.schema().fields().clone(), HashMap::from([(key.into(), footer.to_string())]));
    RecordBatch::try_new(Arc::new(schema), batch.columns().to_vec()).unwrap()
}

fn spark(class: &str, array: ArrayRef) -> RecordBatch {
    let udt = json!({"type": "udt", "class": format!("org.apache.spark.ml.linalg.{class}")});
    let footer = json!({"type": "struct", "fields": [{"name": "t", "type": udt}]});
    with_footer(batch(vec![plain("t", array)]), "org.apache.spark.sql.parquet.row.metadata", footer)
}

fn stored(batches: &[RecordBatch]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    batches.iter().enumerate().for_each(|(nth, batch)| store(&folder.path().join(format!("{nth}.arrow")), batch));
    folder
}

#[test]
fn lying_metadata_is_refused_with_the_column_and_the_row() {
    let two = |first: &[i64], second: &[i64]| lists(&[Some(first), Some(second)]);
    let variable = |shape| record(vec![("data", two(&[1, 2], &[3, 4])), ("shape", two(&[1, 2], shape))], &[true; 2]);
    let sparse = |indices| record(vec![("values", two(&[1], &[2, 3])), ("indices", two(&[0], indices))], &[true; 2]);
    let vector = |storage, size, indices| {
        let members = [numbers(&[0, storage]), numbers(&[3, size]), two(&[0], indices), two(&[1], &[2])];
        spark("VectorUDT", record(["type", "size", "indices", "values"].into_iter().zip(members).collect(), &[true; 2]))
    };
    let matrix = |storage, pointers, indices| {
        let members = vec![
            ("type", numbers(&[0, storage])),
            ("numRows", numbers(&[2, 2])),
            ("numCols", numbers(&[1, 1])),
            ("colPtrs", two(&[0, 1], pointers)),
            ("rowIndices", two(&[1], indices)),
            ("values", two(&[5], &[6])),
            ("isTransposed", Arc::new(BooleanArray::from(vec![false; 2])) as _),
        ];
        spark("MatrixUDT", record(members, &[true; 2]))
    };
    let fixed_sparse = |gaps: bool| json!({"FixedShapeSparseTensor": ["Int64", [2, 2], gaps]});
    let cases = [
        (foreign("ray.data.arrow_tensor_v2", "[1, 2]", two(&[1, 2], &[3])), "shape [1, 2] does not fit the row's 1"),
        (foreign("ray.data.arrow_variable_shaped_tensor", "2", variable(&[2])), "rank 2, but found rank 1"),
        (foreign("ray.data.arrow_variable_shaped_tensor", "2", variable(&[3, 1])), "[3, 1] does not fit"),
        (daft(json!({"Tensor": "Int64"}), variable(&[-1, -2])), "sizes of 0 or more"),
        (daft(fixed_sparse(false), sparse(&[1, 4])), "index 4 is out of range for shape [2, 2]"),
        (daft(fixed_sparse(true), sparse(&[2, 2])), "index 4 is out of range for shape [2, 2]"),
        (daft(fixed_sparse(true), sparse(&[2])), "1 indices for 2 values"),
        (vector(0, 3, &[3]), "index 3 is out of range"),
        (vector(0, -3, &[0]), "sizes of 0 or more"),
        (vector(0, 3, &[]), "0 indices for 1 values"),
        (vector(2, 3, &[0]), "type 0 or 1"),
        (matrix(0, &[0, 2], &[0]), "colPtrs"),
        (matrix(0, &[0, 1], &[2]), "index 2 is out of range"),
        (matrix(1, &[], &[]), "shape [2, 1] does not fit"),
    ];
    for (batch, reason) in cases {
        assert_refused(read(stored(&[batch]).path(), ""), &["0.arrow: column \"t\": row 1: ", reason]);
    }
}

#[test]
fn metadata_that_cannot_be_true_is_refused_on_opening() {
    let flat = || lists(&[Some(&[1, 2])]);
    let cases = [
        (foreign("ray.data.arrow_tensor", "[-2]", flat()), "ray.data.arrow_tensor"),
        (foreign("ray.data.arrow_tensor", "[100000, 100000]", flat()), "limit"),
        (foreign("ray.data.arrow_tensor", "[2]", numbers(&[1])), "expected shape [2]"),
        (foreign("ray.data.arrow_variable_shaped_tensor", "2", flat()), "struct"),
        (foreign("datasets.features.features.Array2DExtensionType", "[[null, 2], \"int64\"]", flat()), "[?, 2]"),
        (daft(json!({"Embedding": "Int64"}), flat()), "Daft type"),
    ];
    for (batch, reason) in cases {
        assert_refused(open(stored(&[batch]).path(), ""), &["0.arrow: column \"t\"", reason]);
    }
}

#[test]
fn tensors_are_found_inside_structs_and_lists_and_ignored_beneath_nulls() {
    let rays = foreign("ray.data.arrow_tensor", "[2, 1]", lists(&[Some(&[1, 2]), Some(&[9]), Some(&[3, 4])]));
    let (field, array, valid) = (rays.schema().fields()[0].clone(), rays["t"].clone(), [true, false, true]);
    let in_struct = StructArray::new(vec![field.clone()].into(), vec![array.clone()], Some(valid.to_vec().into()));
    let in_list = ListArray::new(field, OffsetBuffer::from_lengths([1; 3]), array, Some(valid.to_vec().into()));
    let folder = stored(&[batch(vec![plain("s", Arc::new(in_struct)), plain("l", Arc::new(in_list))])]);
    let found = read(folder.path(), "").unwrap().remove(0);

    let members = found["s"].as_struct();
    let tensors = TensorArray::try_new(&members.fields()[0], members.column(0)).unwrap();
    assert_eq!([0, 1, 2].map(|row| tensors.to_json(row).unwrap()), ["[[1], [2]]", "null", "[[3], [4]]"]);
    let expected = TensorArray::from_values(2, &[2, 1], vec![1i64, 2, 3, 4]).unwrap();
    assert_eq!(TensorList::from_arrow(&found["l"]).unwrap().items(), &expected);
    assert!(found["l"].is_null(1));
}

#[test]
fn a_rank_that_daft_leaves_out_comes_from_the_first_tensor_of_any_file() {
    let tensor = |data, shape: Option<&[i64]>| {
        daft(
            json!({"Tensor": "Int64"}),
            record(vec![("data", lists(&[data])), ("shape", lists(&[shape]))], &[shape.is_some()]),
        )
    };
    let folder = stored(&[tensor(None, None), tensor(Some(&[1, 2]), Some(&[1, 1, 2]))]);
    let (ty, rows) = read_tensors(folder.path(), "").unwrap();
    assert_eq!((ty.as_str(), rows), ("variable int64 [?, ?, ?]", vec!["null".into(), "[[[1, 2]]]".into()]));
    let scalars = stored(&[tensor(Some(&[7]), Some(&[]))]);
    assert_eq!(read_tensors(scalars.path(), "").unwrap(), ("fixed int64 []".into(), vec!["7".into()]));
}

#[test]
fn spark_files_agree_on_one_type_for_their_vectors() {
    let type_of = |names: &[&str]| {
        let paths = names.iter().map(|name| interop_file(&format!("spark_vector_{name}.parquet")));
        let table = Table::open(paths, &Default::default()).unwrap();
        assert_eq!(table.rows(), Some(table.read().map(|batch| batch.unwrap().num_rows()).sum()));
        TensorType::from_field(table.schema().field_with_name("t").unwrap()).unwrap().to_string()
    };
    assert_eq!(type_of(&["dense"]), "variable float64 [?]");
    assert_eq!(type_of(&["sparse"]), "sparse float64 [8]");
    assert_eq!(type_of(&["dense", "sparse", "legacy_lists"]), "sparse float64 [?]");
}

#[test]
fn a_spark_footer_that_outlived_its_column_is_ignored() {
    let folder = stored(&[spark("VectorUDT", lists(&[Some(&[1, 2])]))]);
    assert_eq!(read_tensors(folder.path(), "").unwrap(), ("ragged int64 [?]".into(), vec!["[1, 2]".into()]));
}

#[test]
fn polars_categoricals_can_be_written_as_parquet() {
    let words: ArrayRef = Arc::new(StringViewArray::from(vec!["a", "b"]));
    let categories = DictionaryArray::new(UInt32Array::from(vec![1, 0, 1]), words);
    let folder = stored(&[batch(vec![plain("t", Arc::new(categories))])]);
    let copy = folder.path().join("copy.parquet");
    write(&copy, "", &read(folder.path(), "").unwrap()).unwrap();
    assert_eq!(read_tensors(copy, "").unwrap().1, ["\"b\"", "\"a\"", "\"b\""]);
}

#[test]
fn class_labels_keep_their_names() {
    let label = json!({"names": ["cat", "dög"], "_type": "ClassLabel"});
    let features = json!({
        "label": label,
        "tags": {"feature": label, "_type": "Sequence"},
        "listed": [label],
        "objects": {"feature": {"kind": label}, "_type": "Sequence"},
        "other": {"dtype": "int64", "_type": "Value"},
    });
    let tags = || lists(&[Some(&[0, 1])]);
    let columns = vec![
        plain("label", numbers(&[1])),
        plain("tags", tags()),
        plain("listed", tags()),
        plain("objects", record(vec![("kind", tags())], &[true])),
        plain("other", numbers(&[1])),
    ];
    let folder = stored(&[with_footer(batch(columns), "huggingface", json!({"info": {"features": features}}))]);
    let schema = read(folder.path(), "").unwrap()[0].schema();
    let DataType::Struct(objects) = schema.field(3).data_type() else { panic!("{schema}") };
    let labelled: [&Field; 4] = [schema.field(0), schema.field(1), schema.field(2), &objects[0]];
    assert_eq!(labelled.map(|field| label_names(field).unwrap().unwrap()), [["cat", "dög"]; 4]);
    assert_eq!((label_names(schema.field(4)).unwrap(), schema.metadata().len()), (None, 0));
}
