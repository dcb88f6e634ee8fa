//! Sorts the rows of an output into `key=value` folders.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, MutableArrayData, RecordBatch, make_array};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use std::fmt::Write;

use crate::Result;
use crate::io::batches::conform::batch_of;
use crate::io::batches::source::BATCH_BYTES;
use crate::io::batches::weight::bytes_of;
use crate::io::table::key_columns::NULL;

/// Rows wait until there are this many bytes of them, so that folders are written one at a time and in large pieces.
const HELD_BYTES: usize = 128 << 20;

/// Consecutive rows of one held batch.
type Run = (usize, Range<usize>);

pub(super) struct Partitioner {
    keys: Vec<usize>,
    kept: Vec<usize>,
    /// That of the files.
    pub schema: SchemaRef,
    /// Each with the number of its first row in the output.
    held: Vec<(RecordBatch, usize)>,
    held_bytes: usize,
    runs: BTreeMap<String, Vec<Run>>,
}

impl Partitioner {
    pub(crate) fn new(schema: &Schema, names: &[String], keeps_keys: bool) -> Result<Self> {
        let mut keys = Vec::new();
        for name in names {
            let Some((key, field)) = schema.column_with_name(name) else {
                bail!(Value, "there is no column {name:?} to partition by")
            };
            let values =
                if let DataType::Dictionary(_, values) = field.data_type() { values } else { field.data_type() };
            let is_plain =
                values.is_primitive() || values.is_string() || matches!(values, DataType::Boolean | DataType::Null);
            ensure!(is_plain, Type, "expected numbers, text or dates to partition by, but {name:?} is {values}");
            ensure!(
                !keys.contains(&key) && !name.is_empty(),
                Value,
                "cannot partition by {name:?} twice, or without a name"
            );
            keys.push(key);
        }
        let kept: Vec<_> = (0..schema.fields().len()).filter(|column| keeps_keys || !keys.contains(column)).collect();
        ensure!(!kept.is_empty(), Value, "partitioning by every column would leave none for the files");
        let schema = Arc::new(schema.project(&kept)?);
        Ok(Self { keys, kept, schema, held: Vec::new(), held_bytes: 0, runs: BTreeMap::new() })
    }

    /// Takes the rows from `first_row` on, and says whether it is time to [`drain`](Self::drain).
    pub(crate) fn hold(&mut self, batch: &RecordBatch, first_row: usize) -> Result<bool> {
        let options = FormatOptions::new().with_display_error(false);
        let key = |&key: &usize| {
            let column = batch.column(key);
            Ok((
                batch.schema_ref().field(key).name(),
                column.logical_nulls(),
                ArrayFormatter::try_new(column, &options)?,
            ))
        };
        let keys = self.keys.iter().map(key).collect::<Result<Vec<_>>>()?;
        let (number, mut folder, mut text) = (self.held.len(), String::new(), String::new());
        for row in 0..batch.num_rows() {
            folder.clear();
            for (name, nulls, values) in &keys {
                text.clear();
                values.value(row).write(&mut text)?;
                push_folder(&mut folder, name, nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(&text));
            }
            let runs = match self.runs.get_mut(&folder) {
                Some(runs) => runs,
                None => self.runs.entry(folder.clone()).or_default(),
            };
            match runs.last_mut() {
                Some((batch, rows)) if (*batch, rows.end) == (number, row) => rows.end += 1,
                _ => runs.push((number, row..row + 1)),
            }
        }
        self.held_bytes += bytes_of(batch, 0..batch.num_rows()) + batch.num_rows() * size_of::<Run>();
        self.held.push((batch.project(&self.kept)?, first_row));
        Ok(self.held_bytes >= HELD_BYTES)
    }

    /// Gives `write` the rows of one folder after another, each in their order. Rows in its errors count in the batch.
    pub(crate) fn drain(&mut self, mut write: impl FnMut(&str, &RecordBatch) -> Result<()>) -> Result<()> {
        let held = std::mem::take(&mut self.held);
        let rows: usize = held.iter().map(|held| held.0.num_rows()).sum();
        let batch_rows = (BATCH_BYTES * rows / std::mem::take(&mut self.held_bytes).max(1)).max(1);
        let data: Vec<Vec<ArrayData>> =
            held.iter().map(|held| held.0.columns().iter().map(|column| column.to_data()).collect()).collect();
        for (folder, runs) in std::mem::take(&mut self.runs) {
            let mut rest = &runs[..];
            while !rest.is_empty() {
                let mut rows = 0;
                let count =
                    rest.iter().take_while(|run| (rows < batch_rows).then(|| rows += run.1.len()).is_some()).count();
                let lot = rest.split_off(..count).unwrap_or_default();
                let in_output = |nth| lot.iter().flat_map(|run| run.1.clone().map(|row| held[run.0].1 + row)).nth(nth);
                write(&folder, &self.gather(&data, lot, rows)?)
                    .map_err(|e| e.map_row(|row| in_output(row).unwrap_or(row)))?;
            }
        }
        Ok(())
    }

    /// Arrow's `take` would make an index for each element of a fixed-size list.
    fn gather(&self, data: &[Vec<ArrayData>], runs: &[Run], rows: usize) -> Result<RecordBatch> {
        let sources = || runs.chunk_by(|a, b| a.0 == b.0);
        let column = |column: usize| {
            let mut gathered =
                MutableArrayData::new(sources().map(|runs| &data[runs[0].0][column]).collect(), false, rows);
            for (source, runs) in sources().enumerate() {
                runs.iter().try_for_each(|(_, rows)| gathered.try_extend(source, rows.start, rows.end))?;
            }
            Ok(make_array(gathered.freeze()))
        };
        batch_of(&self.schema, (0..self.kept.len()).map(column).collect::<Result<_>>()?, rows)
    }
}

/// Appends the folder of one key to those before it. Whatever the text, it gives one plain name that reads back.
pub(super) fn push_folder(folders: &mut String, key: &str, value: Option<&String>) {
    let push_escaped = |folders: &mut String, text: &str, guards_start: bool| {
        for (at, letter) in text.char_indices() {
            let is_unsafe = letter.is_ascii_control() || "\"#%'*/:<=>?[\\]^{|}".contains(letter);
            // Windows drops these from the end of a name.
            let is_dropped = at + 1 == text.len() && " .".contains(letter);
            if is_unsafe || is_dropped || at == 0 && guards_start {
                let _ = write!(folders, "%{:02X}", letter as u8);
            } else {
                folders.push(letter);
            }
        }
    };
    folders.extend((!folders.is_empty()).then_some('/'));
    push_escaped(folders, key, key.starts_with('.'));
    folders.push('=');
    match value {
        Some(text) => push_escaped(folders, text, text == NULL),
        None => folders.push_str(NULL),
    }
}
