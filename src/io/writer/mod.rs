//! Output that appears whole or not at all.

mod arrangement;
mod dialect;
mod encoder;
mod partitioner;
#[cfg(feature = "cluster")]
pub(crate) mod shared;

use std::fmt;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::WriteOptions;
use super::formats::csv::report_formulas;
use super::guard::naming;
use super::storage::staging::Staging;
use crate::Result;
use arrangement::Arrangement;
use encoder::{Encoder, Tally};

/// Writes record batches to one file or to a folder of parts, on this machine or in S3.
///
/// Nothing appears at the path before [`finish`](Self::finish), so the path may be one that is being read. A writer
/// that fails or is dropped leaves an earlier output as it was.
pub struct Writer {
    encoder: Encoder,
    staging: Staging,
}

impl Writer {
    /// Starts an output in the format that the option `format` or else the extension names.
    ///
    /// The output is a folder of parts if `path` ends in `/`, if it is a folder already, or if the option `part_size`
    /// or `partition_by` is given. Parts are Parquet by default, and the option `mode` decides about earlier ones.
    ///
    /// # Errors
    /// If the format cannot hold the columns, an option is wrong, or the folder holds other data.
    pub fn create(path: impl AsRef<Path>, schema: SchemaRef, options: &WriteOptions) -> Result<Self> {
        let path = path.as_ref();
        let arrangement = Arrangement::new(path, options, false)?;
        let staging = arrangement.stage(path, false)?;
        Ok(Self { encoder: Encoder::new(path, arrangement, schema, &staging.area)?, staging })
    }

    /// Appends rows. Their tensors are checked, and an error counts rows from the start of the output.
    ///
    /// # Errors
    /// If the batch does not fit the schema or the format, or the storage refuses. The output cannot be finished then.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encoder.write(batch)
    }

    /// Completes the output, puts it in place, and returns the number of rows.
    pub fn finish(self) -> Result<usize> {
        self.prepare()?.commit()
    }

    /// The slow and fallible half of [`finish`](Self::finish), for several outputs that are to appear together.
    pub fn prepare(self) -> Result<Prepared> {
        let Self { encoder, mut staging } = self;
        let path = encoder.path.clone();
        let tally = encoder.finish(|deposit, tally| staging.prepare_own(deposit).map(|()| tally))?;
        Ok(Prepared::new(path, staging, tally))
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Encoder { path, rows, .. } = &self.encoder;
        f.debug_struct("Writer").field("path", path).field("rows", rows).finish_non_exhaustive()
    }
}

/// A complete output that is still hidden. Dropping it removes it.
#[derive(Debug)]
#[must_use = "the output is removed unless it is committed"]
pub struct Prepared {
    path: PathBuf,
    staging: Staging,
    tally: Tally,
}

impl Prepared {
    pub(super) fn new(path: PathBuf, staging: Staging, tally: Tally) -> Self {
        Self { path, staging, tally }
    }

    /// Puts the output in place, and returns the number of rows.
    pub fn commit(self) -> Result<usize> {
        let path = self.path.clone();
        Self::commit_together(vec![self], &path).map(|rows| rows[0])
    }

    /// Puts outputs in place in one step. Their options must have named `folder` as the one that they share.
    pub(crate) fn commit_together(outputs: Vec<Self>, folder: &Path) -> Result<Vec<usize>> {
        let (stagings, tallies): (Vec<_>, Vec<_>) =
            outputs.into_iter().map(|output| (output.staging, output.tally)).unzip();
        naming(folder, || Staging::commit(stagings))?;
        report_formulas(tallies.iter().map(|tally| tally.escaped_formulas).sum());
        Ok(tallies.iter().map(|tally| tally.rows).collect())
    }
}
