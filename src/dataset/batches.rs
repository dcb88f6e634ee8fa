//! One epoch of batches, and its options.

use std::fmt;
use std::iter::FusedIterator;
use std::num::NonZeroUsize;

use arrow::array::RecordBatch;

use super::Dataset;
use super::ahead::{Reader, Rows, Transform, Workers};
use super::plan::{Plan, Sequence};
use crate::Result;
use crate::compute::Order;

const DEFAULT_PREFETCH_BYTES: usize = 256 << 20;

/// One epoch of [`Dataset::batches`]. Only the last two batches may be short, and nothing follows an error.
///
/// Threads work ahead from the first call of `next` until the last batch, an error or the drop.
pub struct ShuffledBatches {
    plan: Plan,
    transform: Option<Transform>,
    next_batch: usize,
    has_failed: bool,
    running: Option<(Reader, Option<Workers>)>,
}

impl ShuffledBatches {
    pub(super) fn new(dataset: Dataset, size: usize, seed: u64, epoch: u64) -> Self {
        let plan = Plan {
            dataset,
            size,
            seed,
            epoch,
            sequence: Sequence::Shuffled(Order::default()),
            rank: 0,
            world_size: 1,
            drop_last: false,
            step: 1,
            prefetch_bytes: DEFAULT_PREFETCH_BYTES,
        };
        Self { plan, transform: None, next_batch: 0, has_failed: false, running: None }
    }

    fn changed(mut self, change: impl FnOnce(&mut Plan)) -> Self {
        self.running = None;
        change(&mut self.plan);
        self
    }

    /// Only the rows of one of `world_size` workers. Shards are disjoint and complete, and differ by one row at most.
    /// All have as many batches, which [`check`](Self::check) may refuse.
    pub fn with_shard(self, rank: usize, world_size: usize) -> Result<Self> {
        ensure!(rank < world_size, Value, "expected a rank below the world size {world_size}, but got {rank}");
        Ok(self.changed(|plan| (plan.rank, plan.world_size) = (rank, world_size)))
    }

    /// Only every `step`-th batch, for one of that many readers of a shard. Each resumes at a batch of its own.
    pub fn with_step(self, step: NonZeroUsize) -> Self {
        self.changed(|plan| plan.step = step.get())
    }

    /// Fails, as the first batch would, if a batch of any shard would be empty.
    pub fn check(&self) -> Result<()> {
        self.plan.check()
    }

    /// Leaves out the rows that do not fill a batch in every shard.
    pub fn with_drop_last(self, drop_last: bool) -> Self {
        self.changed(|plan| plan.drop_last = drop_last)
    }

    /// Shuffles in another order than the keyed one.
    pub fn with_order(self, order: Order) -> Self {
        self.changed(|plan| plan.sequence = Sequence::Shuffled(order))
    }

    /// Does not shuffle, as for validation.
    pub fn in_file_order(self) -> Self {
        self.changed(|plan| plan.sequence = Sequence::AsStored)
    }

    /// Shuffles blocks of pages, and the rows within a window of them, so that compressed or remote data is read once.
    ///
    /// The order also depends on the layout of the files, the shards and the bytes to prefetch, and may change with a
    /// release.
    pub fn in_blocks(self) -> Self {
        self.changed(|plan| plan.sequence = Sequence::Blocks)
    }

    /// About how many bytes of rows are held, 256 MB by default and at least two batches. Only the order of blocks
    /// depends on it.
    pub fn with_prefetch_bytes(self, bytes: usize) -> Self {
        self.changed(|plan| plan.prefetch_bytes = bytes)
    }

    /// Goes on from this shard's batch number `batch`, without reading the earlier ones.
    pub fn resume_at(mut self, batch: usize) -> Self {
        (self.next_batch, self.has_failed, self.running) = (batch, false, None);
        self
    }

    /// The number of the next batch, which a checkpoint keeps for [`resume_at`](Self::resume_at).
    pub fn next_batch_number(&self) -> usize {
        self.next_batch
    }

    /// How many batches are still to come.
    pub fn remaining(&self) -> usize {
        if self.has_failed { 0 } else { self.plan.batches().saturating_sub(self.next_batch).div_ceil(self.plan.step) }
    }

    fn start(&self) -> Result<(Reader, Option<Workers>)> {
        self.check()?;
        let workers = self.transform.as_ref().map(|transform| Workers::start(&self.plan.dataset, transform));
        Ok((Reader::start(self.plan.clone(), self.next_batch)?, workers.transpose()?))
    }

    fn read(&mut self) -> Result<RecordBatch> {
        let (mut reader, mut workers) = self.running.take().map_or_else(|| self.start(), Ok)?;
        let mut take = |ahead: usize| reader.take(self.plan.rows_of(self.next_batch + ahead * self.plan.step).len());
        let batch = match &mut workers {
            None => take(0).and_then(|Rows(rows, numbers)| self.plan.dataset.show(&rows, &numbers))?,
            Some(workers) => {
                while workers.has_room(self.plan.size) && workers.pending() < self.remaining() {
                    workers.push(take(workers.pending()));
                }
                workers.pop()?
            }
        };
        self.next_batch = self.next_batch.saturating_add(self.plan.step);
        self.running = (self.remaining() > 0).then_some((reader, workers));
        Ok(batch)
    }
}

#[cfg(feature = "sql")]
impl ShuffledBatches {
    pub(crate) fn dataset(&self) -> &Dataset {
        &self.plan.dataset
    }

    pub(crate) fn seed_and_epoch(&self) -> (u64, u64) {
        (self.plan.seed, self.plan.epoch)
    }

    /// Reads only some columns of the view, in ascending order, and passes each batch through `transform`.
    pub(crate) fn with_transform(mut self, columns: &[usize], transform: Transform) -> Result<Self> {
        ensure!(self.transform.replace(transform).is_none(), Value, "select: these batches have one already");
        Ok(self.changed(|plan| plan.dataset.keep_columns(columns)))
    }
}

impl Iterator for ShuffledBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = (self.remaining() > 0).then(|| self.read())?;
        self.has_failed = batch.is_err();
        Some(batch)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining().min(1), Some(self.remaining()))
    }
}

impl FusedIterator for ShuffledBatches {}

impl fmt::Debug for ShuffledBatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShuffledBatches").field("plan", &self.plan).field("next_batch", &self.next_batch).finish()
    }
}
