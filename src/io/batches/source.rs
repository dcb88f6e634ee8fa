//! What every file format offers to readers and writers.

use std::fmt::Debug;
use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::file::metadata::ParquetMetaData;

use crate::Result;

/// The decoded size that readers aim at for one batch, so that it stays in cache through a chain of kernels.
pub(crate) const BATCH_BYTES: usize = 1 << 20;

/// The most rows that a reader puts in one batch.
pub(crate) const BATCH_ROWS: usize = 8192;

/// Record batches, read as they are asked for. Nothing follows an error.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// How many rows of `row_bytes` each make a batch.
pub(crate) fn rows_per_batch(row_bytes: usize) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}

#[derive(Clone, Copy)]
pub(crate) struct Footer<'a> {
    /// With the page index, if the file has one.
    pub metadata: &'a ParquetMetaData,
    /// The columns before any conversion.
    #[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL prunes"))]
    pub schema: &'a SchemaRef,
}

/// One open file. Callers add its path to errors, and check declared tensors and make them canonical.
pub(crate) trait Source: Debug + Send + Sync {
    /// The columns, with tensors declared by the standard extension types or by ours.
    fn schema(&self) -> SchemaRef;

    /// The exact number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// Roughly what a decoded row of these columns weighs.
    fn row_bytes(&self, columns: &[usize]) -> usize;

    /// Consecutive row ranges that cover the file and can be read independently at little extra cost,
    /// each near `bytes` where the format allows. `None` if the file can only be read whole.
    fn split(&self, _columns: &[usize], _bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        Ok(None)
    }

    /// Learns where the pages of all that is larger than `bytes` lie, even at a request for each, so that
    /// [`split`](Self::split) gives the same wherever the file is and whatever was read before.
    fn find_pages(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// The `columns`, in the order given and possibly none, of `rows` or of all rows.
    /// Only a source that splits is asked for a range. Rows in errors count from the start of the file.
    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches>;

    /// The `columns` of `rows`, which may come in any order and repeat. They are in several pieces where joining those would
    /// be a large copy.
    fn take(&self, _columns: &[usize], _rows: &[usize]) -> Result<Vec<RecordBatch>> {
        bail!(Format, "rows of this format cannot be taken by number; convert the file to Parquet first")
    }

    /// That of the Parquet file beneath, whose statistics let a scan skip rows.
    fn footer(&self) -> Option<Footer<'_>> {
        None
    }
}

/// One file being written, under a temporary name that the caller renames once `finish` succeeds.
pub(crate) trait Sink: Send {
    /// Rows in errors count from the start of `batch`.
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// How many texts so far were changed so that a spreadsheet will not run them.
    fn escaped_formulas(&self) -> usize {
        0
    }

    /// Completes and flushes the file.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Consecutive runs that cover `rows`, each of one row or of as many as weigh at most `bytes`.
pub(crate) fn runs_within(rows: Range<usize>, bytes: usize, weigh: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let (mut runs, mut held) = (Vec::<Range<usize>>::new(), 0usize);
    for row in rows {
        held = held.saturating_add(weigh(row));
        match runs.last_mut().filter(|_| held <= bytes) {
            Some(run) => run.end += 1,
            None => {
                runs.push(row..row + 1);
                held = weigh(row);
            }
        }
    }
    runs
}
