//! Columns that Hive-style datasets keep in folder names, as in `year=2024/part-0.parquet`.

use std::iter::repeat_n;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::Batches;
use super::agreement::{batch_of, convert_each};
use super::source::Source;
use super::table::TableFile;
use crate::Result;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Appends to each file a column for every `key=value` among its `folders`, unless it stores that column itself.
pub(super) fn add_columns(files: &mut [TableFile], folders: &[PathBuf]) -> Result<()> {
    let pairs: Vec<_> = folders.iter().map(|folders| pairs_in(folders)).collect();
    // `007` stays text, since a number would not give it back.
    let is_integer = |text: &String| text.parse::<i64>().is_ok_and(|number| number.to_string() == *text);
    let mut text_keys: Vec<_> =
        pairs.iter().flatten().filter(|pair| !pair.1.iter().all(is_integer)).map(|pair| &pair.0).collect();
    text_keys.sort();
    for (file, pairs) in files.iter_mut().zip(&pairs) {
        let stored = file.source.schema();
        let (mut fields, mut values) = (stored.fields().to_vec(), Vec::new());
        for (key, value) in pairs.iter().filter(|pair| stored.column_with_name(&pair.0).is_none()) {
            let data_type = if text_keys.binary_search(&key).is_ok() { DataType::Utf8 } else { DataType::Int64 };
            fields.push(Arc::new(Field::new(key, data_type, true)));
            values.push(value.clone());
        }
        if !values.is_empty() {
            let schema = Arc::new(Schema::new_with_metadata(fields, stored.metadata().clone()));
            file.source = Arc::new(Partition { file: file.source.clone(), schema, values });
        }
    }
    Ok(())
}

fn pairs_in(folders: &Path) -> Vec<(String, Option<String>)> {
    let pair = |name: &str| {
        let (key, value) = name.split_once('=').filter(|pair| !pair.0.is_empty())?;
        Some((unescape(key), (value != NULL).then(|| unescape(value))))
    };
    folders.iter().filter_map(|name| pair(&name.to_string_lossy())).collect()
}

/// Undoes percent-encoding. A `%` that starts no escape is itself.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let escape = piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', piece));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

/// A file with constant columns after its own.
#[derive(Clone, Debug)]
struct Partition {
    file: Arc<dyn Source>,
    schema: SchemaRef,
    values: Vec<Option<String>>,
}

impl Partition {
    fn first_constant(&self) -> usize {
        self.schema.fields().len() - self.values.len()
    }

    fn stored(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().copied().filter(|&column| column < self.first_constant()).collect()
    }

    /// `columns`, given a batch of those that are stored.
    fn complete(&self, columns: &[usize], stored: &RecordBatch) -> Result<RecordBatch> {
        let (rows, mut arrays) = (stored.num_rows(), stored.columns().to_vec());
        for (place, &column) in columns.iter().enumerate().filter(|(_, column)| **column >= self.first_constant()) {
            let value = self.values[column - self.first_constant()].as_deref();
            let text: ArrayRef = Arc::new(StringArray::from_iter(repeat_n(value, rows)));
            arrays.insert(place, cast(&text, self.schema.field(column).data_type())?);
        }
        batch_of(&Arc::new(self.schema.project(columns)?), arrays, rows)
    }
}

impl Source for Partition {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        self.file.rows()
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        self.file.row_bytes(&self.stored(columns)) + self.values.len() * size_of::<i64>()
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        self.file.split(&self.stored(columns), bytes)
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let (batches, this, columns) = (self.file.read(&self.stored(columns), rows)?, self.clone(), columns.to_vec());
        Ok(convert_each(batches, 0, move |stored| this.complete(&columns, stored)))
    }

    fn take(&self, columns: &[usize], rows: &[usize]) -> Result<RecordBatch> {
        self.complete(columns, &self.file.take(&self.stored(columns), rows)?)
    }
}
