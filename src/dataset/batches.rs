//! Shuffled batches, fetched ahead a window at a time.

use std::fmt;
use std::iter::FusedIterator;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use arrow::array::RecordBatch;
use twox_hash::XxHash64;

use super::Dataset;
use super::files::Fetched;
use crate::Result;
use crate::compute::{Order, Permutation};

const DEFAULT_PREFETCH_BYTES: usize = 256 << 20;

/// Which rows make up each batch of one shard.
#[derive(Clone, Debug)]
struct Plan {
    dataset: Dataset,
    size: usize,
    seed: u64,
    epoch: u64,
    order: Order,
    rank: usize,
    world_size: usize,
    drop_last: bool,
    /// The distance between the numbers of the batches that are read.
    step: usize,
    prefetch_bytes: usize,
}

impl Plan {
    /// The shards take the shuffled rows in turn.
    fn rows(&self) -> usize {
        if self.drop_last {
            self.dataset.len() / self.world_size / self.size * self.size
        } else {
            self.dataset.len().saturating_sub(self.rank).div_ceil(self.world_size)
        }
    }

    /// The same for every shard, since a training step waits for all of them.
    fn batches(&self) -> usize {
        let longest = if self.drop_last { self.rows() } else { self.dataset.len().div_ceil(self.world_size) };
        longest.div_ceil(self.size)
    }

    /// A shard that is a row short leaves a row for each batch that is still to come.
    fn rows_of(&self, batch: usize) -> Range<usize> {
        let start = |batch: usize| batch.saturating_mul(self.size).min(self.rows() + batch - self.batches());
        start(batch)..start(batch + 1)
    }

    fn check(&self) -> Result<()> {
        let (rows, shards, batches) = (self.dataset.len(), self.world_size, self.batches());
        ensure!(
            rows / shards >= batches,
            Value,
            "{rows} rows cannot give each of {shards} shards {batches} batches that are not empty; use drop_last"
        );
        Ok(())
    }

    /// Hashed, since with `seed + epoch` runs with neighbouring seeds would share their orders.
    fn epoch_seed(&self) -> u64 {
        let mixed = XxHash64::oneshot(self.seed, &self.epoch.to_le_bytes());
        match self.order {
            _ if self.epoch == 0 => self.seed,
            Order::Keyed => mixed,
            // NumPy's legacy generator takes 32 bits.
            _ => mixed >> 32,
        }
    }

    /// One request for many batches decodes each compressed page once for all its rows.
    fn fetch_windows(&self, first_batch: usize, windows: &SyncSender<Result<Fetched>>) -> Result<()> {
        let permutation = Permutation::try_new(self.order, self.epoch_seed(), self.dataset.len())?;
        // One window is in use while the next is read.
        let batches = (self.prefetch_bytes / 2 / self.dataset.row_bytes() / self.size).max(1);
        let mut numbers = (first_batch..self.batches()).step_by(self.step).peekable();
        while numbers.peek().is_some() {
            let rows: Vec<usize> = numbers.by_ref().take(batches).flat_map(|batch| self.rows_of(batch)).collect();
            let places = rows.into_iter().map(|row| row * self.world_size + self.rank);
            let fetched = self.dataset.fetch(places.map(|place| permutation.source(place)))?;
            if windows.send(Ok(fetched)).is_err() {
                break;
            }
        }
        Ok(())
    }
}

/// The thread that reads ahead, and the window that it delivered last.
struct Prefetcher {
    windows: Option<Receiver<Result<Fetched>>>,
    thread: Option<JoinHandle<()>>,
    current: Option<(Fetched, Range<usize>)>,
}

impl Prefetcher {
    fn start(plan: Plan, first_batch: usize) -> Result<Self> {
        let (sender, receiver) = sync_channel(0);
        let thread = std::thread::Builder::new().name("tensorcol-fetch".into()).spawn(move || {
            if let Err(error) = plan.fetch_windows(first_batch, &sender) {
                // Sending fails only when nobody is left to tell.
                sender.send(Err(error)).ok();
            }
        })?;
        Ok(Self { windows: Some(receiver), thread: Some(thread), current: None })
    }

    fn next_batch(&mut self, plan: &Plan, number: usize) -> Result<RecordBatch> {
        let (window, left) = match self.current.take() {
            Some(current) => current,
            None => {
                let received = self.windows.as_ref().and_then(|windows| windows.recv().ok());
                let window = received.ok_or_else(|| error!(Io, "the thread that reads ahead has stopped"))??;
                let all = 0..window.rows.len();
                (window, all)
            }
        };
        let end = left.start + plan.rows_of(number).len();
        let batch = plan.dataset.show(&window, left.start..end);
        self.current = (end < left.end).then_some((window, end..left.end));
        batch
    }
}

impl Drop for Prefetcher {
    fn drop(&mut self) {
        self.windows = None;
        self.thread.take().map(JoinHandle::join);
    }
}

/// One epoch of [`Dataset::batches`]. Only the last two batches may be short, and nothing follows an error.
///
/// A thread reads ahead from the first call of `next` until the last batch, an error or the drop.
pub struct ShuffledBatches {
    plan: Plan,
    next_batch: usize,
    has_failed: bool,
    prefetcher: Option<Prefetcher>,
}

impl ShuffledBatches {
    pub(super) fn new(dataset: Dataset, size: usize, seed: u64, epoch: u64) -> Self {
        let (order, prefetch_bytes) = (Order::default(), DEFAULT_PREFETCH_BYTES);
        let plan = Plan {
            dataset,
            size,
            seed,
            epoch,
            order,
            rank: 0,
            world_size: 1,
            drop_last: false,
            step: 1,
            prefetch_bytes,
        };
        Self { plan, next_batch: 0, has_failed: false, prefetcher: None }
    }

    fn changed(mut self, change: impl FnOnce(&mut Plan)) -> Self {
        self.prefetcher = None;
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
        self.changed(|plan| plan.order = order)
    }

    /// About how many bytes of rows are held, 256 MB by default and at least two batches. It never changes the order.
    pub fn with_prefetch_bytes(self, bytes: usize) -> Self {
        self.changed(|plan| plan.prefetch_bytes = bytes)
    }

    /// Goes on from this shard's batch number `batch`, without reading the earlier ones.
    pub fn resume_at(mut self, batch: usize) -> Self {
        (self.next_batch, self.has_failed, self.prefetcher) = (batch, false, None);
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

    fn read(&mut self) -> Result<RecordBatch> {
        let mut prefetcher = match self.prefetcher.take() {
            Some(prefetcher) => prefetcher,
            None => self.check().and_then(|()| Prefetcher::start(self.plan.clone(), self.next_batch))?,
        };
        let batch = prefetcher.next_batch(&self.plan, self.next_batch)?;
        self.next_batch = self.next_batch.saturating_add(self.plan.step);
        self.prefetcher = (self.remaining() > 0).then_some(prefetcher);
        Ok(batch)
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
