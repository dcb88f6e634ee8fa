//! An order that reads each page once: blocks of pages are shuffled, and then the rows in a window of blocks.
//!
//! Blocks go by all columns of the files, so that views of different columns stay in step.

use std::ops::Range;

use twox_hash::XxHash64;

use super::Dataset;
use crate::Result;
use crate::compute::{Order, Permutation};

/// More blocks in a window mix better, and larger ones are read with fewer requests.
const BLOCKS_IN_A_WINDOW: usize = 256;
const LEAST_BLOCK_BYTES: usize = 64 << 10;

/// What cannot be cut between pages and would overfill a window is cut into blocks of this share of one.
const FORCED_BLOCKS_IN_A_WINDOW: usize = 16;

pub(super) struct Blocks {
    /// The rows of the table at which blocks begin.
    starts: Vec<usize>,
    /// Positions in the view, in shuffled order.
    shuffled: Vec<Range<usize>>,
    window_rows: usize,
    seed: u64,
}

pub(super) struct Window {
    /// Among the rows of the shard.
    pub rows: Range<usize>,
    blocks: Vec<Range<usize>>,
    seed: u64,
}

impl Blocks {
    pub(super) fn new(dataset: &Dataset, window_bytes: usize, seed: u64) -> Result<Self> {
        let files = dataset.files();
        let window_rows = (window_bytes / files.whole_row_bytes()).max(1);
        let mut starts = Vec::new();
        for part in files.parts((window_bytes / BLOCKS_IN_A_WINDOW).max(LEAST_BLOCK_BYTES))? {
            let fits = part.len() <= window_rows;
            starts.extend(part.step_by(if fits {
                window_rows
            } else {
                window_rows.div_ceil(FORCED_BLOCKS_IN_A_WINDOW)
            }));
        }
        let mut edges = Vec::from_iter(starts.iter().map(|&row| dataset.position_at(row)).chain([0, dataset.len()]));
        edges.sort_unstable();
        edges.dedup();
        let order = Permutation::try_new(Order::Keyed, seed, edges.len() - 1)?;
        let shuffled = order.sources().map(|block| edges[block]..edges[block + 1]).collect();
        Ok(Self { starts, shuffled, window_rows, seed })
    }

    /// Whether two rows of the table, the earlier one first, lie in different blocks.
    pub(super) fn are_apart(&self, before: usize, row: usize) -> bool {
        self.starts.get(self.starts.partition_point(|&start| start <= before)).is_some_and(|&next| next <= row)
    }

    /// The windows of a shard, which has the stretch `share` of the rows of the shuffled blocks.
    pub(super) fn windows(&self, share: Range<usize>) -> Vec<Window> {
        // Windows of one size leave no small last one, which would mix badly.
        let aim = share.len().div_ceil(share.len().div_ceil(self.window_rows).max(1));
        let (mut windows, mut passed) = (Vec::<Window>::new(), 0);
        for block in &self.shuffled {
            let [start, end] = [share.start, share.end].map(|edge| edge.saturating_sub(passed).min(block.len()));
            let (own, first) = (block.start + start..block.start + end, (passed + start).saturating_sub(share.start));
            passed += block.len();
            match windows.last_mut() {
                _ if own.is_empty() => {}
                Some(open) if (first + own.len() / 2) / aim == (open.rows.start + open.blocks[0].len() / 2) / aim => {
                    open.rows.end += own.len();
                    open.blocks.push(own);
                }
                _ => {
                    let seed = XxHash64::oneshot(self.seed, &(passed as u64).to_le_bytes());
                    windows.push(Window { rows: first..first + own.len(), blocks: vec![own], seed });
                }
            }
        }
        windows
    }
}

impl Window {
    /// The positions in the view that some of its `rows` show.
    pub(super) fn sources(&self, rows: Vec<usize>) -> Result<Vec<usize>> {
        let positions = Vec::from_iter(self.blocks.iter().cloned().flatten());
        let order = Permutation::try_new(Order::Keyed, self.seed, positions.len())?;
        Ok(rows.into_iter().map(|row| positions[order.source(row - self.rows.start)]).collect())
    }
}
