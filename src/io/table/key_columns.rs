//! Columns that come from a file's path: all of it, or Hive-style folders as in `year=2024/part-0.parquet`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::StringArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field};

use crate::Result;
use crate::io::batches::rearranged::{Origin, rearranged};
use crate::io::table_file::TableFile;

pub(crate) const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Appends to each file a column for every `key=value` among its `folders`, unless it stores that column itself.
pub(super) fn add_columns(files: &mut [TableFile], folders: &[PathBuf]) -> Result<()> {
    let pairs: Vec<_> = folders.iter().map(|folders| pairs_in(folders)).collect();
    // `007` stays text, since a number would not give it back.
    let is_integer = |text: &String| text.parse::<i64>().is_ok_and(|number| number.to_string() == *text);
    let mut text_keys: Vec<_> =
        pairs.iter().flatten().filter(|pair| !pair.1.iter().all(is_integer)).map(|pair| &pair.0).collect();
    text_keys.sort();
    for (file, pairs) in files.iter_mut().zip(&pairs) {
        let in_file = file.source.schema();
        let mut origins: Vec<_> = (0..in_file.fields().len()).map(Origin::InFile).collect();
        for (key, value) in pairs.iter().filter(|pair| in_file.column_with_name(&pair.0).is_none()) {
            let data_type = if text_keys.binary_search(&key).is_ok() { DataType::Utf8 } else { DataType::Int64 };
            let value = cast(&StringArray::from(vec![value.as_deref()]), &data_type)?;
            file.keys.push(key.clone());
            origins.push(Origin::Constant(Arc::new(Field::new(key, data_type, true)), value));
        }
        file.source = rearranged(file.source.clone(), origins);
    }
    Ok(())
}

/// The column that the option `filename` asks for.
pub(super) fn name_column(option: String) -> Option<String> {
    match option.to_ascii_lowercase().parse::<bool>() {
        Ok(is_wanted) => is_wanted.then(|| "filename".into()),
        Err(_) => Some(option),
    }
}

pub(super) fn add_names(files: &mut [TableFile], column: &str, names: &[String]) -> Result<()> {
    for (file, name) in files.iter_mut().zip(names) {
        let in_file = file.source.schema();
        if in_file.index_of(column).is_ok() {
            let error = error!(Value, "it has a column {column:?} already; choose another name, as in filename=source");
            return Err(error.in_place(file.input_file.path().display()));
        }
        let (field, value) = (Field::new(column, DataType::Utf8, true), StringArray::from(vec![name.as_str()]));
        let origins =
            (0..in_file.fields().len()).map(Origin::InFile).chain([Origin::Constant(field.into(), Arc::new(value))]);
        file.keys.push(column.into());
        file.source = rearranged(file.source.clone(), origins.collect());
    }
    Ok(())
}

pub(super) fn keys_in(folders: &Path) -> Vec<String> {
    pairs_in(folders).into_iter().map(|pair| pair.0).collect()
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
    percent_encoding::percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), String::from)
}
