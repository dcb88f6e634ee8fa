//! Views, records and batches of a dataset.

mod batches;
mod hub;
mod views;

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tensorcol::arrow::array::{ArrayRef, Int64Array, RecordBatch, StructArray};
use tensorcol::arrow::buffer::NullBuffer;
use tensorcol::arrow::datatypes::{DataType, Field, Schema};
use tensorcol::dataset::{Dataset, Value};
use tensorcol::io::{ReadOptions, WriteOptions, Writer};
use tensorcol::{DType, TensorArray, TensorType, with_label_names};

use crate::arrays::support::rows_of;
use crate::numpy_files::column;

fn image(id: i64) -> Json {
    json!([[id, id + 1, id + 2], [-id, -id - 1, -id - 2]])
}

fn tokens(id: i64) -> Json {
    if id % 5 == 4 { Json::Null } else { (0..id % 4).map(|at| id + at).collect() }
}

/// `id`, `image`, `nothing` (of size 0), `counts` (sparse), and a struct `meta` of `label` and `tokens`, null in row 7.
fn example(ids: Range<i64>) -> RecordBatch {
    let tensors = |name: &str, ty: tensorcol::Result<TensorType>, row: fn(i64) -> Json| {
        let texts: Vec<_> = ids.clone().map(|id| (!row(id).is_null()).then(|| row(id).to_string())).collect();
        let column = TensorArray::from_json_rows(texts.iter().map(Option::as_deref), &ty.unwrap()).unwrap();
        (column.to_field(name), column.to_arrow().unwrap())
    };
    let numbers = |name: &str, row: fn(i64) -> i64| {
        (Field::new(name, DataType::Int64, false), Arc::new(ids.clone().map(row).collect::<Int64Array>()) as ArrayRef)
    };
    let (label, lists) =
        (numbers("label", |id| id % 2), tensors("tokens", TensorType::ragged(DType::Int64, 0, &[]), tokens));
    let members = vec![with_label_names(label.0, &["cat".into(), "dog".into()]), lists.0];
    let valid: NullBuffer = ids.clone().map(|id| id != 7).collect();
    let meta = StructArray::new(members.clone().into(), vec![label.1, lists.1], Some(valid));
    let (fields, arrays): (Vec<_>, Vec<_>) = [
        numbers("id", |id| id),
        tensors("image", TensorType::fixed(DType::Int64, &[2, 3]), image),
        tensors("nothing", TensorType::fixed(DType::Int64, &[0]), |_| json!([])),
        tensors("counts", TensorType::sparse(DType::Int64, &[Some(3)]), |id| json!([0, id, 0])),
        (Field::new_struct("meta", members, true), Arc::new(meta)),
    ]
    .into_iter()
    .unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

/// A Parquet file for each batch.
fn save(files: &[RecordBatch], options: &str) -> (TempDir, Dataset) {
    let (folder, options): (_, WriteOptions) = (tempfile::tempdir().unwrap(), options.parse().unwrap());
    for (place, batch) in files.iter().enumerate() {
        let mut writer =
            Writer::create(folder.path().join(format!("{place}.parquet")), batch.schema(), &options).unwrap();
        writer.write(batch).unwrap();
        writer.finish().unwrap();
    }
    let dataset = Dataset::open([folder.path()], &ReadOptions::default()).unwrap();
    (folder, dataset)
}

/// Rows 0 to `rows` of the [`example`], in uneven files of which one is empty.
fn example_dataset(rows: i64) -> (TempDir, Dataset) {
    save(&[example(0..3), example(3..3), example(3..rows)], "")
}

fn ids(batch: &RecordBatch) -> Vec<i64> {
    column(batch, 0).values().unwrap().to_vec()
}

/// Of several rows, only the first column.
fn to_json(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Bool(value) => json!(value),
        Value::Int(value) => json!(value),
        Value::UInt(value) => json!(value),
        Value::Float(value) => json!(value),
        Value::Text(value) => json!(value),
        Value::Tensor(tensor) => rows_of(tensor)[0].clone(),
        Value::Record(record) => record.iter().map(|(name, value)| (name.to_owned(), to_json(value))).collect(),
        Value::Rows(batch) => rows_of(&column(batch, 0)),
        other => panic!("unexpected {other:?}"),
    }
}
