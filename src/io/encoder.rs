//! Turns record batches into one staged file, or into parts of a limited size.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::agreement::{Conformer, merge, respell_all};
use super::guard::naming;
use super::location::names_folder;
use super::output_file::OutputFile;
use super::source::Sink;
use super::staging::{Area, Deposit, Kind};
use super::weight::{bytes_of, rows_within};
use super::{Format, WriteOptions, parse_size, producers};
use crate::Result;
use crate::array::respell::holds_tensors;
use crate::types::field::Form;
use crate::types::metadata::{LABELS, others};

const DEFAULT_PART_BYTES: usize = 512 << 20;

/// What a path and its options say about the files of an output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Layout {
    format: Format,
    /// Present if the output is a folder of parts.
    part_bytes: Option<usize>,
    options: WriteOptions,
}

impl Layout {
    /// Unless `as_folder` is set, the path and the option `part_size` decide between a file and a folder.
    pub(super) fn new(path: &Path, options: &WriteOptions, as_folder: bool) -> Result<Self> {
        ensure!(!path.as_os_str().is_empty(), Value, "the output path is empty");
        let mut unread = options.unread()?;
        naming(path, || {
            let part_bytes = unread.text("part_size").map(|size| parse_size(&size)).transpose()?;
            let is_folder = as_folder || part_bytes.is_some() || names_folder(path)?;
            let format = match unread.value("format")? {
                Some(format) => format,
                None if is_folder => Format::from_path(path).unwrap_or(Format::Parquet),
                None => Format::require(path)?,
            };
            let part_bytes = part_bytes.or(is_folder.then_some(DEFAULT_PART_BYTES));
            Ok(Self { format, part_bytes, options: options.clone() })
        })
    }

    pub(super) fn is_folder(&self) -> bool {
        self.part_bytes.is_some()
    }

    pub(super) fn kind(&self, is_shared: bool) -> Kind {
        Kind { parts: self.is_folder().then_some(self.format), is_shared }
    }

    /// Refuses options and columns that the format does not take, without touching the output.
    #[cfg(feature = "cluster")]
    pub(super) fn check(&self, given: &Schema) -> Result<()> {
        self.sink(OutputFile::Local(tempfile::tempfile()?), stored_schema(given)?).map(drop)
    }

    fn sink(&self, file: OutputFile, stored: SchemaRef) -> Result<Box<dyn Sink>> {
        let mut options = self.options.unread()?;
        let _settled = ["part_size", "format"].map(|name| options.text(name));
        let sink = self.format.create(file, stored, &mut options)?;
        options.finish().map(|()| sink)
    }
}

fn stored_schema(given: &Schema) -> Result<SchemaRef> {
    let mut names = HashSet::new();
    if let Some(repeated) = given.fields().iter().find(|field| !names.insert(field.name())) {
        bail!(Value, "two columns are named {:?}; rename one", repeated.name());
    }
    let fields = respell_all(given.fields(), Form::Standard)?;
    Ok(Arc::new(Schema::new_with_metadata(fields, producers::without_foreign_keys(given.metadata()))))
}

pub(super) struct Encoder {
    /// The output, for messages.
    pub path: PathBuf,
    layout: Layout,
    given: SchemaRef,
    stored: SchemaRef,
    /// The fields of the last batch, and the way from them to those stored.
    conformer: Option<(Fields, Conformer)>,
    /// Absent after an error.
    sink: Option<Box<dyn Sink>>,
    deposit: Deposit,
    bytes_in_part: usize,
    pub rows: usize,
}

impl Encoder {
    pub(super) fn new(path: &Path, layout: Layout, given: SchemaRef, area: &Area) -> Result<Self> {
        naming(path, || {
            let mut encoder = Self {
                path: path.into(),
                layout,
                stored: stored_schema(&given)?,
                given,
                conformer: None,
                sink: None,
                deposit: Deposit::new(area)?,
                bytes_in_part: 0,
                rows: 0,
            };
            encoder.sink = Some(encoder.next_sink()?);
            Ok(encoder)
        })
    }

    fn next_sink(&mut self) -> Result<Box<dyn Sink>> {
        self.bytes_in_part = 0;
        self.layout.sink(self.deposit.next_file()?, self.stored.clone())
    }

    fn take_sink(&mut self) -> Result<Box<dyn Sink>> {
        self.sink.take().ok_or_else(|| error!(Io, "an earlier write failed, so the output cannot be completed"))
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.append(batch).map_err(|error| error.map_row(|row| self.rows + row).in_place(self.path.display()))
    }

    fn append(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut sink = self.take_sink()?;
        let batch = self.conform(batch)?;
        let mut start = 0;
        while start < batch.num_rows() {
            let mut count = batch.num_rows() - start;
            if let Some(limit) = self.layout.part_bytes {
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

    /// Ends the last file, and gives `then` the files and the number of rows.
    pub(super) fn finish<T>(mut self, then: impl FnOnce(Deposit, usize) -> Result<T>) -> Result<T> {
        let finished = self.take_sink().and_then(|sink| sink.finish());
        finished.and_then(|()| then(self.deposit, self.rows)).map_err(|error| error.in_place(self.path.display()))
    }
}
