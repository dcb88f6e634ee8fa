//! The best matches of each query so far, which all threads share.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{NearestOptions, Neighbors};
use crate::Offsets;

/// The worse match is the greater.
#[derive(Clone, Copy, PartialEq)]
struct Match {
    merit: f64,
    position: usize,
}

impl Eq for Match {}

impl Ord for Match {
    fn cmp(&self, other: &Self) -> Ordering {
        other.merit.total_cmp(&self.merit).then(self.position.cmp(&other.position))
    }
}

impl PartialOrd for Match {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Only valid queries are numbered here.
pub(super) struct Best {
    options: NearestOptions,
    /// The row of each query among `all_rows`.
    rows: Vec<usize>,
    all_rows: usize,
    heaps: Vec<Mutex<BinaryHeap<Match>>>,
    /// The bits of the merit that a match must reach. It only rises, so a stale one is safe.
    bars: Vec<AtomicU64>,
    room: AtomicUsize,
}

impl Best {
    pub(super) fn new(rows: Vec<usize>, all_rows: usize, options: &NearestOptions) -> Self {
        let bar = options.threshold.map_or(f64::NEG_INFINITY, |threshold| options.metric.oriented(threshold));
        let heaps = rows.iter().map(|_| Mutex::default()).collect();
        let bars = rows.iter().map(|_| AtomicU64::new(bar.to_bits())).collect();
        Self { options: *options, rows, all_rows, heaps, bars, room: AtomicUsize::new(0) }
    }

    fn heap(&self, query: usize) -> MutexGuard<'_, BinaryHeap<Match>> {
        self.heaps[query].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn admit(&self, query: usize, offered: Match) -> bool {
        if self.options.own_rows.is_some_and(|first| first + self.rows[query] == offered.position) {
            return false;
        }
        let (mut heap, k) = (self.heap(query), self.options.k.unwrap_or(usize::MAX));
        if heap.len() < k {
            let room = heap.capacity();
            heap.push(offered);
            if heap.capacity() > room {
                self.room.fetch_add(heap.capacity() - room, Relaxed);
            }
        } else {
            let Some(mut worst) = heap.peek_mut().filter(|worst| offered < **worst) else { return false };
            *worst = offered;
        }
        if let Some(worst) = heap.peek().filter(|_| heap.len() == k) {
            self.bars[query].store(worst.merit.to_bits(), Relaxed);
        }
        true
    }

    pub(super) fn bytes(&self) -> usize {
        self.room.load(Relaxed) * size_of::<Match>() + self.rows.len() * (size_of::<Mutex<Vec<Match>>>() + 16)
    }

    #[cfg(feature = "sql")]
    pub(super) fn positions(&self) -> Vec<usize> {
        let mut positions = Vec::new();
        (0..self.rows.len()).for_each(|query| positions.extend(self.heap(query).iter().map(|found| found.position)));
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    pub(super) fn finish(self) -> Neighbors {
        let mut lengths = vec![0; self.all_rows];
        self.rows.iter().enumerate().for_each(|(query, &row)| lengths[row] = self.heap(query).len());
        let offsets = Offsets::from_lengths(lengths);
        let (mut positions, mut scores) = (Vec::with_capacity(offsets.end()), Vec::with_capacity(offsets.end()));
        for query in 0..self.rows.len() {
            let mut matches = std::mem::take(&mut *self.heap(query)).into_vec();
            matches.sort_unstable();
            positions.extend(matches.iter().map(|found| found.position));
            scores.extend(matches.iter().map(|found| self.options.metric.oriented(found.merit)));
        }
        Neighbors { offsets, positions, scores }
    }
}

/// One batch of the corpus on its way into [`Best`]. Only its valid rows are numbered here.
pub(super) struct Offers<'a> {
    best: &'a Best,
    rows: Vec<usize>,
    first_row: usize,
    accepted: Vec<bool>,
}

impl<'a> Offers<'a> {
    pub(super) fn new(best: &'a Best, rows: Vec<usize>, first_row: usize) -> Self {
        Self { best, accepted: vec![false; rows.len()], rows, first_row }
    }

    #[inline(always)]
    pub(super) fn bar(&self, query: usize) -> f64 {
        f64::from_bits(self.best.bars[query].load(Relaxed))
    }

    /// Whether the pair is among the best so far.
    #[inline(always)]
    pub(super) fn offer(&mut self, query: usize, row: usize, score: f64) -> bool {
        let merit = self.best.options.metric.oriented(score);
        let is_kept = merit >= self.bar(query)
            && self.best.admit(query, Match { merit, position: self.first_row + self.rows[row] });
        self.accepted[row] |= is_kept;
        is_kept
    }

    pub(super) fn accepted_rows(self) -> Vec<usize> {
        self.rows.into_iter().zip(self.accepted).filter_map(|(row, is_kept)| is_kept.then_some(row)).collect()
    }
}
