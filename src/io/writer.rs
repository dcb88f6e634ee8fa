//! Output that appears whole or not at all.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, Schema, SchemaRef};

use super::agreement::{Conformer, merge, respell_all};
use super::source::Sink;
use super::staging::Staging;
use super::weight::{bytes_of, rows_within};
use super::{Format, WriteOptions, parse_size, producers};
use crate::Result;
use crate::array::respell::holds_tensors;
use crate::options::Options;
use crate::types::field::Form;
use crate::types::metadata::{LABELS, others};

const DEFAULT_PART_BYTES: usize = 512 << 20;

/// Writes record batches to one file or to a folder of parts.
///
/// Nothing appears at the path before [`finish`](Self::finish), so the path may be one that is being read. A writer
/// that fails or is dropped leaves an earlier output as it was.
pub struct Writer {
    path: PathBuf,
    format: Format,
    options: Options,
    given: SchemaRef,
    stored: SchemaRef,
    /// The fields of the last batch, and the way from them to those stored.
    conformer: Option<(Fields, Conformer)>,
    /// Absent after an error.
    sink: Option<Box<dyn Sink>>,
    staging: Staging,
    part_bytes: Option<usize>,
    bytes_in_part: usize,
    rows: usize,
}

impl Writer {
    /// Starts an output in the format that the option `format` or else the extension names.
    ///
    /// The output is a folder of parts if `path` ends in `/`, if it is a folder already, or if the option `part_size`
    /// is given. Parts are Parquet by default, and replace the folder's earlier parts.
    ///
    /// # Errors
    /// If the format cannot hold the columns, an option is wrong, or the folder holds other data.
    pub fn create(path: impl AsRef<Path>, schema: SchemaRef, options: &WriteOptions) -> Result<Self> {
        let path = path.as_ref();
        ensure!(!path.as_os_str().is_empty(), Value, "the output path is empty");
        Self::start(path, schema, options.unread()?).map_err(|error| error.in_place(path.display()))
    }

    fn start(path: &Path, given: SchemaRef, mut options: Options) -> Result<Self> {
        let names_folder = path.is_dir() || path.to_string_lossy().ends_with(is_separator);
        let part_bytes = options.text("part_size").map(|size| parse_size(&size)).transpose()?;
        let part_bytes = part_bytes.or(names_folder.then_some(DEFAULT_PART_BYTES));
        let format = match options.value("format")? {
            Some(format) => format,
            None if part_bytes.is_some() => Format::from_path(path).unwrap_or(Format::Parquet),
            None => Format::require(path)?,
        };
        let mut names = HashSet::new();
        if let Some(repeated) = given.fields().iter().find(|field| !names.insert(field.name())) {
            bail!(Value, "two columns are named {:?}; rename one", repeated.name());
        }
        let fields = respell_all(given.fields(), Form::Standard)?;
        let stored = Arc::new(Schema::new_with_metadata(fields, producers::without_foreign_keys(given.metadata())));
        let mut writer = Self {
            path: path.into(),
            format,
            options,
            given,
            stored,
            conformer: None,
            sink: None,
            staging: Staging::new(path, part_bytes.map(|_| format))?,
            part_bytes,
            bytes_in_part: 0,
            rows: 0,
        };
        writer.sink = Some(writer.next_sink()?);
        Ok(writer)
    }

    fn next_sink(&mut self) -> Result<Box<dyn Sink>> {
        let mut options = self.options.clone();
        let sink = self.format.create(self.staging.next_file()?, self.stored.clone(), &mut options)?;
        self.bytes_in_part = 0;
        options.finish().map(|()| sink)
    }

    fn take_sink(&mut self) -> Result<Box<dyn Sink>> {
        self.sink.take().ok_or_else(|| error!(Io, "an earlier write failed, so the output cannot be completed"))
    }

    /// Appends rows. Their tensors are checked, and an error counts rows from the start of the output.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.append(batch).map_err(|error| error.map_row(|row| self.rows + row).in_place(self.path.display()))
    }

    fn append(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut sink = self.take_sink()?;
        let batch = self.conform(batch)?;
        let mut start = 0;
        while start < batch.num_rows() {
            let mut count = batch.num_rows() - start;
            if let Some(limit) = self.part_bytes {
                count = rows_within(&batch, start, limit.saturating_sub(self.bytes_in_part));
                if count == 0 && self.bytes_in_part > 0 {
                    sink.finish().map_err(|error| error.without_row())?;
                    sink = self.next_sink()?;
                    continue;
                }
                count = count.max(1);
                self.bytes_in_part += bytes_of(&batch, start..start + count);
            }
            sink.write(&batch.slice(start, count))?;
            start += count;
            self.rows += count;
        }
        self.sink = Some(sink);
        Ok(())
    }

    fn conform(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let fields = batch.schema_ref().fields();
        if let Some((_, conformer)) = self.conformer.as_ref().filter(|known| known.0 == *fields) {
            return conformer.apply(batch);
        }
        let (wanted, found) = (self.given.fields().len(), fields.len());
        ensure!(wanted == found, Type, "expected {wanted} columns, but the batch has {found}");
        // Columns go by position, and one that has lost its metadata on the way is what the schema says.
        let incoming = fields.iter().zip(self.given.fields()).map(|(field, given)| {
            let mut metadata = if holds_tensors(field) { others(given) } else { given.metadata().clone() };
            metadata.extend(field.metadata().clone());
            metadata.retain(|key, _| key != LABELS || given.metadata().contains_key(LABELS));
            field.as_ref().clone().with_name(given.name()).with_metadata(metadata)
        });
        let incoming: Fields = incoming.collect();
        merge(self.stored.fields(), &respell_all(&incoming, Form::Standard)?, "the schema of the output")?;
        let conformer = Conformer::new(incoming.iter().map(AsRef::as_ref), self.stored.clone(), Form::Standard)?;
        self.conformer.insert((fields.clone(), conformer)).1.apply(batch)
    }

    /// Completes the output, puts it in place, and returns the number of rows.
    pub fn finish(self) -> Result<usize> {
        self.prepare()?.commit()
    }

    /// The slow and fallible half of [`finish`](Self::finish), for several outputs that are to appear together.
    pub fn prepare(mut self) -> Result<Prepared> {
        let completed = self.take_sink().and_then(|sink| sink.finish()).and_then(|()| self.staging.prepare());
        completed.map_err(|error| error.in_place(self.path.display()))?;
        Ok(Prepared { path: self.path, staging: self.staging, rows: self.rows })
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("path", &self.path).field("rows", &self.rows).finish_non_exhaustive()
    }
}

/// A complete output that is still hidden. Dropping it removes it.
#[derive(Debug)]
pub struct Prepared {
    path: PathBuf,
    staging: Staging,
    rows: usize,
}

impl Prepared {
    /// Puts the output in place, and returns the number of rows.
    pub fn commit(self) -> Result<usize> {
        self.staging.commit().map_err(|error| error.in_place(self.path.display()))?;
        Ok(self.rows)
    }
}
