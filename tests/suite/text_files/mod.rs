//! Matrix Market, svmlight, JSON Lines and CSV.

mod json_lines;
mod matrix_market;
mod saved_forms;
mod svmlight;
mod text_writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorcol::arrow::array::{ArrayRef, RecordBatch};
use tensorcol::arrow::datatypes::{Field, Schema};
use tensorcol::io::{Format, Table, TextWriter, Writer};
use tensorcol::{DType, Result, TensorArray, TensorType};

/// A file in a folder that lasts as long as this does.
struct Scratch(PathBuf, #[expect(dead_code)] tempfile::TempDir);

impl Scratch {
    fn named(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self(folder.path().join(name), folder)
    }

    fn holding(name: &str, text: impl AsRef<[u8]>) -> Self {
        let file = Self::named(name);
        std::fs::write(&file.0, text).unwrap();
        file
    }
}

/// The rows of a file as JSON Lines.
fn rows_at(path: &Path, options: &str) -> Result<Vec<String>> {
    let (table, mut text) = (Table::open([path], &options.parse()?)?, Vec::new());
    let mut writer = TextWriter::try_new(&mut text, table.schema(), Format::JsonLines)?;
    table.read().try_for_each(|batch| writer.write(&batch?))?;
    writer.finish()?;
    Ok(String::from_utf8(text).unwrap().lines().map(String::from).collect())
}

fn read(name: &str, text: impl AsRef<[u8]>, options: &str) -> Result<Vec<String>> {
    rows_at(&Scratch::holding(name, text).0, options)
}

/// The text of the file that `batches` make. A refusal must leave no file.
fn write(name: &str, batches: &[RecordBatch], options: &str) -> Result<String> {
    let file = Scratch::named(name);
    let attempt = || {
        let mut writer = Writer::create(&file.0, batches[0].schema(), &options.parse()?)?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.finish()
    };
    attempt().inspect_err(|_| assert!(!file.0.exists()))?;
    Ok(std::fs::read_to_string(&file.0).unwrap())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    let error = result.expect_err(message).to_string();
    assert!(error.contains(message), "expected `{message}` in `{error}`");
}

type Column = (Field, ArrayRef);

fn tensors(name: &str, ty: Result<TensorType>, rows: &[&str]) -> Column {
    let column = TensorArray::from_json_rows(rows.iter().copied().map(Some), &ty.unwrap()).unwrap();
    (column.to_field(name), column.to_arrow().unwrap())
}

fn plain(name: &str, dtype: DType, rows: &[&str]) -> Column {
    tensors(name, Ok(TensorType::scalar(dtype)), rows)
}

fn batch(columns: impl IntoIterator<Item = Column>) -> RecordBatch {
    let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

fn sparse_json(width: usize, indices: &str, values: &str) -> String {
    format!(r#"{{"shape": [{width}], "indices": [{indices}], "values": [{values}]}}"#)
}
