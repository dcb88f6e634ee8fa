//! Which rows make up each batch of one shard, and the windows in which they are read.

use std::ops::Range;

use twox_hash::XxHash64;

use super::Dataset;
use super::blocks::Blocks;
use super::files::Fetched;
use crate::Result;
use crate::compute::{Order, Permutation};

/// Rows in file order need no wide window, and a narrow one gives the first batch sooner.
const IN_ORDER_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) enum Sequence {
    Shuffled(Order),
    AsStored,
    Blocks,
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub dataset: Dataset,
    pub size: usize,
    pub seed: u64,
    pub epoch: u64,
    pub sequence: Sequence,
    pub rank: usize,
    pub world_size: usize,
    pub drop_last: bool,
    /// The distance between the numbers of the batches that are read.
    pub step: usize,
    pub prefetch_bytes: usize,
}

impl Plan {
    fn share_of(&self, rank: usize) -> usize {
        self.dataset.len().saturating_sub(rank).div_ceil(self.world_size)
    }

    fn rows(&self) -> usize {
        if self.drop_last {
            self.dataset.len() / self.world_size / self.size * self.size
        } else {
            self.share_of(self.rank)
        }
    }

    /// The same for every shard, since a training step waits for all of them.
    pub(super) fn batches(&self) -> usize {
        let longest = if self.drop_last { self.rows() } else { self.dataset.len().div_ceil(self.world_size) };
        longest.div_ceil(self.size)
    }

    /// A shard that is a row short leaves a row for each batch that is still to come.
    pub(super) fn rows_of(&self, batch: usize) -> Range<usize> {
        let start = |batch: usize| batch.saturating_mul(self.size).min(self.rows() + batch - self.batches());
        start(batch)..start(batch + 1)
    }

    pub(super) fn check(&self) -> Result<()> {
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
        match self.sequence {
            _ if self.epoch == 0 => self.seed,
            // NumPy's legacy generator takes 32 bits.
            Sequence::Shuffled(order) if order != Order::Keyed => mixed >> 32,
            _ => mixed,
        }
    }

    /// Hands `deliver` the rows of the batches from `first_batch` on, until it declines. One request for many batches
    /// decodes each compressed page once for all its rows.
    pub(super) fn fetch_windows(&self, first_batch: usize, mut deliver: impl FnMut(Fetched) -> bool) -> Result<()> {
        let numbers = (first_batch..self.batches()).step_by(self.step);
        let mut wanted = numbers.flat_map(|batch| self.rows_of(batch)).peekable();
        // One window is in use while the next is read.
        let half = self.prefetch_bytes / 2;
        let (permutation, bytes) = match self.sequence {
            Sequence::Shuffled(order) => {
                (Some(Permutation::try_new(order, self.epoch_seed(), self.dataset.len())?), half)
            }
            Sequence::AsStored => (None, half.min(IN_ORDER_BYTES)),
            Sequence::Blocks => {
                let start = (0..self.rank).map(|rank| self.share_of(rank)).sum();
                let blocks = Blocks::new(&self.dataset, half, self.epoch_seed())?;
                for window in blocks.windows(start..start + self.share_of(self.rank)) {
                    let own = Vec::from_iter(std::iter::from_fn(|| wanted.next_if(|&row| row < window.rows.end)));
                    let are_apart = |before: usize, row: usize| blocks.are_apart(before, row);
                    if !own.is_empty() && !deliver(self.dataset.fetch_at_once(window.sources(own)?, &are_apart)?) {
                        break;
                    }
                }
                return Ok(());
            }
        };
        let rows = (bytes / self.dataset.row_bytes() / self.size).max(1).saturating_mul(self.size);
        while wanted.peek().is_some() {
            // The shards take the rows in turn.
            let places = wanted.by_ref().take(rows).map(|row| row * self.world_size + self.rank);
            let sources = places.map(|place| permutation.as_ref().map_or(place, |order| order.source(place)));
            if !deliver(self.dataset.fetch_at_once(sources.collect(), &|_, _| true)?) {
                break;
            }
        }
        Ok(())
    }
}
