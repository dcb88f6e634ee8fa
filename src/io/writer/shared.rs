//! An output that several processes fill, and that appears whole or not at all.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use super::arrangement::Arrangement;
use super::encoder::{Encoder, Tally};
use crate::Result;
use crate::io::guard::naming;
use crate::io::storage::staging::{Area, Staged, Staging};
use crate::io::{Prepared, WriteOptions};

/// The output, in the process that will commit it. Dropping it removes all that was staged.
#[derive(Debug)]
pub(crate) struct SharedFolder {
    inbox: Inbox,
    schema: SchemaRef,
    staging: Staging,
}

impl SharedFolder {
    /// A folder of parts.
    pub(crate) fn create(path: impl AsRef<Path>, schema: SchemaRef, options: &WriteOptions) -> Result<Self> {
        Self::start(path.as_ref(), schema, options, true)
    }

    /// Whichever a [`Writer`](crate::io::Writer) would make. One file takes exactly one delivery.
    pub(crate) fn for_output(path: impl AsRef<Path>, schema: SchemaRef, options: &WriteOptions) -> Result<Self> {
        Self::start(path.as_ref(), schema, options, false)
    }

    fn start(path: &Path, schema: SchemaRef, options: &WriteOptions, as_folder: bool) -> Result<Self> {
        let arrangement = Arrangement::new(path, options, as_folder)?;
        naming(path, || {
            arrangement.check(&schema)?;
            let staging = arrangement.stage(path, true)?;
            Ok(Self { inbox: Inbox { path: path.into(), arrangement, area: staging.area.clone() }, schema, staging })
        })
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.inbox.arrangement.is_folder()
    }

    pub(crate) fn inbox(&self) -> Inbox {
        self.inbox.clone()
    }

    /// Makes the files of `deliveries` the output, in that order. Empty parts are left out, unless all are empty.
    pub(crate) fn prepare(mut self, mut deliveries: Vec<Delivery>) -> Result<Prepared> {
        let sum = |count: fn(Tally) -> usize| deliveries.iter().map(|delivery| count(delivery.tally)).sum();
        let tally = Tally { rows: sum(|tally| tally.rows), escaped_formulas: sum(|tally| tally.escaped_formulas) };
        let count = deliveries.len();
        if self.is_folder() {
            deliveries.retain(|delivery| delivery.tally.rows > 0);
            if deliveries.is_empty() {
                deliveries.push(self.inbox.writer(self.schema.clone())?.finish()?);
            }
        }
        naming(&self.inbox.path, || {
            ensure!(
                self.inbox.arrangement.is_folder() || count == 1,
                Value,
                "one file cannot be made of {count} pieces"
            );
            self.staging.prepare(deliveries.into_iter().flat_map(|delivery| delivery.files).collect())
        })?;
        Ok(Prepared::new(self.inbox.path, self.staging, tally))
    }
}

/// Where the files of a [`SharedFolder`] are handed in, by any process that sees the same storage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inbox {
    path: PathBuf,
    arrangement: Arrangement,
    area: Area,
}

impl Inbox {
    /// Each writer has names of its own, so a task may run twice.
    pub(crate) fn writer(&self, schema: SchemaRef) -> Result<InboxWriter> {
        Encoder::new(&self.path, self.arrangement.clone(), schema, &self.area).map(InboxWriter)
    }
}

/// Dropping it removes what it wrote.
pub(crate) struct InboxWriter(Encoder);

impl InboxWriter {
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch)
    }

    pub(crate) fn finish(self) -> Result<Delivery> {
        self.0.finish(|deposit, tally| Ok(Delivery { files: deposit.hand_over()?, tally }))
    }
}

/// The files of one finished [`InboxWriter`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delivery {
    files: Vec<Staged>,
    tally: Tally,
}
