//! Sessions and tables for the tests that run plans.

use std::path::Path;
use std::sync::Arc;

use tensorcol::TensorArray;
use tensorcol::arrow::array::{Array, AsArray, RecordBatch};
use tensorcol::arrow::compute::{cast, concat_batches};
use tensorcol::arrow::datatypes::{DataType, Int64Type, Schema};
use tensorcol::datafusion::catalog::{MemTable, TableProvider};
use tensorcol::datafusion::error::Result;
use tensorcol::datafusion::physical_plan::common::collect;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::io::{WriteOptions, Writer};
use tensorcol::sql::{SessionOptions, session_with};

pub fn session(threads: usize, memory_limit: usize) -> SessionContext {
    session_with(&SessionOptions::default().with_threads(threads).with_memory_limit(memory_limit)).unwrap()
}

pub fn batch(columns: &[(&str, &TensorArray)]) -> RecordBatch {
    let fields: Vec<_> = columns.iter().map(|(name, column)| column.to_field(*name)).collect();
    let arrays = columns.iter().map(|(_, column)| column.to_arrow().unwrap()).collect();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

pub fn scalars(values: impl IntoIterator<Item = usize>) -> TensorArray {
    let values: Vec<_> = values.into_iter().map(|value| value as i64).collect();
    TensorArray::from_values(values.len(), &[], values).unwrap()
}

/// `id` counts the rows, and the tensor `t` counts the elements.
pub fn numbered(rows: usize, width: usize) -> RecordBatch {
    let tensors = TensorArray::from_values(rows, &[2, width as i64 / 2], (0..(rows * width) as i32).collect()).unwrap();
    batch(&[("id", &scalars(0..rows)), ("t", &tensors)])
}

fn slices(rows: &RecordBatch, step: usize) -> impl Iterator<Item = RecordBatch> {
    (0..rows.num_rows()).step_by(step).map(move |start| rows.slice(start, step.min(rows.num_rows() - start)))
}

/// A table in memory whose batches have `step` rows.
pub fn table(rows: &RecordBatch, step: usize) -> Arc<dyn TableProvider> {
    Arc::new(MemTable::try_new(rows.schema(), vec![slices(rows, step).collect()]).unwrap())
}

pub fn write_files(folder: &Path, rows: &RecordBatch, files: usize) {
    for (number, part) in slices(rows, rows.num_rows().div_ceil(files)).enumerate() {
        let path = folder.join(format!("{number}.parquet"));
        let mut writer = Writer::create(path, part.schema(), &WriteOptions::default()).unwrap();
        writer.write(&part).unwrap();
        writer.finish().unwrap();
    }
}

pub async fn query(ctx: &SessionContext, sql: &str) -> Result<RecordBatch> {
    let stream = ctx.sql(sql).await?.execute_stream().await?;
    let schema = stream.schema();
    Ok(concat_batches(&schema, &collect(stream).await?)?)
}

pub fn integers(column: &dyn Array) -> Vec<usize> {
    cast(column, &DataType::Int64).unwrap().as_primitive::<Int64Type>().values().iter().map(|&n| n as usize).collect()
}

pub fn tensors(rows: &RecordBatch, at: usize) -> TensorArray {
    TensorArray::try_new(rows.schema_ref().field(at), rows.column(at)).unwrap()
}

/// Checks rows that were made by [`numbered`].
#[track_caller]
pub fn assert_numbered(rows: &RecordBatch, ids: &[usize]) {
    assert!(integers(rows.column(0)) == ids, "the order differs");
    let (found, width) = (tensors(rows, 1), tensors(rows, 1).flat_values().len() / ids.len());
    assert_eq!(found.tensor_type().shape(), Some(vec![2, width / 2]));
    let expected = ids.iter().flat_map(|id| id * width..(id + 1) * width);
    assert!(found.values::<i32>().unwrap().iter().map(|&value| value as usize).eq(expected), "the tensors differ");
}
