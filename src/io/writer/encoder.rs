//! Turns record batches into one staged file, or into parts of a limited size.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use serde::{Deserialize, Serialize};

use super::arrangement::Arrangement;
use super::partitioner::{Partitioner, push_folder};
use crate::Result;
use crate::array::interop::forms::holds_tensors;
use crate::io::batches::conform::{Conformer, fields_in_form, merge_in_order};
use crate::io::batches::source::Sink;
use crate::io::batches::weight::{bytes_of, rows_within};
use crate::io::guard::naming;
use crate::io::storage::staging::{Area, Deposit, Receipt};
use crate::types::field::Form;
use crate::types::metadata::{LABELS, others};

/// Each holds a row group or two. Further `key=value` folders get a part whenever their rows are written.
const OPEN_PARTS: usize = 16;

/// What has gone into an output.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub rows: usize,
    pub escaped_formulas: usize,
}

pub(crate) struct Encoder {
    /// The output, for messages.
    pub path: PathBuf,
    given: SchemaRef,
    in_file: SchemaRef,
    /// The fields of the last batch, and the way from them to those stored.
    conformer: Option<(Fields, Conformer)>,
    partitioner: Option<Partitioner>,
    /// Absent after an error.
    files: Option<Files>,
    pub rows: usize,
}

impl Encoder {
    pub(crate) fn new(path: &Path, arrangement: Arrangement, given: SchemaRef, area: &Area) -> Result<Self> {
        naming(path, || {
            let in_file = arrangement.stored_schema(&given)?;
            let partitioner = arrangement.partitioner(&in_file)?;
            let schema = partitioner.as_ref().map_or(&in_file, |partitioner| &partitioner.schema).clone();
            let mut files = Files {
                arrangement,
                schema,
                open: HashMap::new(),
                passing: None,
                deposit: Deposit::new(area)?,
                escaped_formulas: 0,
            };
            // Either way the format gets to refuse the columns before any row is read.
            if partitioner.is_some() || files.arrangement.appends() {
                files.arrangement.check(&given)
            } else {
                files.touch("")
            }?;
            Ok(Self { path: path.into(), given, in_file, conformer: None, partitioner, files: Some(files), rows: 0 })
        })
    }

    fn take_files(&mut self) -> Result<Files> {
        self.files.take().ok_or_else(|| error!(Io, "an earlier write failed, so the output cannot be completed"))
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.append(batch).map_err(|error| error.in_place(self.path.display()))
    }

    fn append(&mut self, batch: &RecordBatch) -> Result<()> {
        let (mut files, first) = (self.take_files()?, self.rows);
        let in_output = |error: crate::Error| error.map_row(|row| first + row);
        let batch = self.conform(batch).map_err(in_output)?;
        match &mut self.partitioner {
            None => files.write("", &batch).map_err(in_output)?,
            Some(partitioner) => {
                if partitioner.hold(&batch, first)? {
                    partitioner.drain(|folder, rows| files.write(folder, rows))?;
                }
            }
        }
        (self.files, self.rows) = (Some(files), first + batch.num_rows());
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
        merge_in_order(self.in_file.fields(), &fields_in_form(&incoming, Form::Standard)?, "the schema of the output")?;
        let conformer = Conformer::new(incoming.iter().map(AsRef::as_ref), self.in_file.clone(), Form::Standard)?;
        self.conformer.insert((fields.clone(), conformer)).1.apply(batch)
    }

    /// Ends the last files, and gives `then` all of them.
    pub(crate) fn finish<T>(mut self, then: impl FnOnce(Deposit, Tally) -> Result<T>) -> Result<T> {
        let finished = self.take_files().and_then(|mut files| {
            if let Some(partitioner) = &mut self.partitioner {
                partitioner.drain(|folder, rows| files.write(folder, rows))?;
                if self.rows == 0 && !files.arrangement.appends() {
                    // A part without rows keeps the columns readable.
                    let mut folder = String::new();
                    files.arrangement.partition_by.iter().for_each(|key| push_folder(&mut folder, key, None));
                    files.touch(&folder)?;
                }
            }
            std::mem::take(&mut files.open).into_values().try_for_each(|part| files.close(part))?;
            then(files.deposit, Tally { rows: self.rows, escaped_formulas: files.escaped_formulas })
        });
        finished.map_err(|error| error.in_place(self.path.display()))
    }
}

struct Part {
    sink: Box<dyn Sink>,
    receipt: Receipt,
    bytes: usize,
}

struct Files {
    arrangement: Arrangement,
    schema: SchemaRef,
    /// By folder.
    open: HashMap<String, Part>,
    /// The folder past [`OPEN_PARTS`] whose part is open until another's turn comes.
    passing: Option<String>,
    deposit: Deposit,
    escaped_formulas: usize,
}

impl Files {
    fn start(&mut self, folder: &str) -> Result<Part> {
        let (file, receipt) = self.deposit.start_file(folder)?;
        Ok(Part { sink: self.arrangement.sink(file, self.schema.clone())?, receipt, bytes: 0 })
    }

    fn close(&mut self, Part { sink, receipt, .. }: Part) -> Result<()> {
        self.escaped_formulas += sink.escaped_formulas();
        sink.finish().map_err(|error| error.without_row())?;
        self.deposit.close_file(receipt)
    }

    /// Gives a folder an open part.
    fn touch(&mut self, folder: &str) -> Result<()> {
        if self.open.contains_key(folder) {
            return Ok(());
        }
        if self.open.len() >= OPEN_PARTS
            && let Some(part) = self.passing.replace(folder.into()).and_then(|before| self.open.remove(&before))
        {
            self.close(part)?;
        }
        let part = self.start(folder)?;
        self.open.insert(folder.into(), part);
        Ok(())
    }

    fn write(&mut self, folder: &str, batch: &RecordBatch) -> Result<()> {
        let mut start = 0;
        while start < batch.num_rows() {
            self.touch(folder)?;
            let Some(part) = self.open.get_mut(folder) else { break };
            let mut count = batch.num_rows() - start;
            if let Some(limit) = self.arrangement.part_bytes {
                count = rows_within(batch, start, limit.saturating_sub(part.bytes));
                if count == 0 && part.bytes > 0 {
                    self.open.remove(folder).map_or(Ok(()), |full| self.close(full))?;
                    continue;
                }
                count = count.max(1);
                part.bytes += bytes_of(batch, start..start + count);
            }
            part.sink.write(&batch.slice(start, count)).map_err(|error| error.map_row(|row| start + row))?;
            start += count;
        }
        Ok(())
    }
}
