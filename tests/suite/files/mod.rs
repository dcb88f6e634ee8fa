//! Tables of files, whole-or-nothing output, Arrow IPC, and other tools' layouts.

mod damaged;
mod interop;
mod ipc;
mod output;
mod producers;
mod tables;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorcol::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use tensorcol::arrow::datatypes::{Field, Int64Type, Schema};
use tensorcol::arrow::ipc::writer::StreamWriter;
use tensorcol::io::{Table, Writer};
use tensorcol::{Result, TensorArray, TensorType};

fn interop_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/interop/files").join(name)
}

fn batch(columns: Vec<(Field, ArrayRef)>) -> RecordBatch {
    let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

fn plain(name: &str, array: ArrayRef) -> (Field, ArrayRef) {
    (Field::new(name, array.data_type().clone(), true), array)
}

fn ids(ids: impl IntoIterator<Item = i64>) -> RecordBatch {
    batch(vec![plain("id", Arc::new(Int64Array::from_iter_values(ids)))])
}

fn tensor_batch(tensors: &TensorArray) -> RecordBatch {
    batch(vec![(tensors.to_field("t"), tensors.to_arrow().unwrap())])
}

/// Writes with arrow-rs alone, which stores whatever it is given.
fn store(path: &Path, batch: &RecordBatch) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut writer = StreamWriter::try_new(File::create(path).unwrap(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.finish().unwrap();
}

fn write(path: impl AsRef<Path>, options: &str, batches: &[RecordBatch]) -> Result<usize> {
    let mut writer = Writer::create(path, batches[0].schema(), &options.parse()?)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.finish()
}

fn open(path: impl AsRef<Path>, options: &str) -> Result<Table> {
    Table::open([path], &options.parse()?)
}

fn read(path: impl AsRef<Path>, options: &str) -> Result<Vec<RecordBatch>> {
    open(path, options)?.read().collect()
}

fn read_ids(path: impl AsRef<Path>) -> Vec<i64> {
    let batches = read(path, "").unwrap();
    batches.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values().to_vec()).collect()
}

/// The type of the column `t`, and the JSON of each of its rows.
fn read_tensors(path: impl AsRef<Path>, options: &str) -> Result<(String, Vec<String>)> {
    let table = open(path, options)?;
    let (schema, mut rows) = (table.schema(), Vec::new());
    let field = schema.field_with_name("t")?;
    for batch in table.read() {
        let tensors = TensorArray::try_new(field, &batch?["t"])?;
        rows.extend((0..tensors.len()).map(|row| tensors.to_json(row).unwrap()));
    }
    Ok((TensorType::from_field(field)?.to_string(), rows))
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in: {message}");
}
