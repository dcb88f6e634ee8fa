//! Rows with destinations that are held in memory, and copying them out in another order.

use std::collections::HashSet;
use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;

use super::scatter::destinations;
use crate::Result;
use crate::compute::shuffle::rows::gather_batch;
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS};
use crate::io::batches::weight::bytes_of;

/// What all copies that are under way may weigh together.
const BYTES_UNDER_WAY: usize = 8 << 20;

/// Padding that is no reason to copy a batch.
const SLACK_BYTES: usize = 4 << 10;

/// Readers and allocators round sizes up out of Arrow's sight, by about a sixth in all.
const ROUNDING_DIVISOR: usize = 6;

/// One held row.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot {
    batch: u32,
    row: u32,
}

const VACANT: Slot = Slot { batch: u32::MAX, row: u32::MAX };

#[derive(Default)]
pub(super) struct Held {
    batches: Vec<RecordBatch>,
    /// The mean row of each batch. Rows leave in a random order, so means are enough to size what leaves.
    row_bytes: Vec<usize>,
    /// The addresses of the allocations that are counted in `bytes`, which batches may share.
    allocations: HashSet<usize>,
    bytes: usize,
}

impl Held {
    /// The memory that the rows keep alive, with a slot for each.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Takes a batch that has rows. A slice of something much larger is copied, to let the rest go.
    pub(crate) fn push(&mut self, mut batch: RecordBatch) -> Result<()> {
        let (rows, used) = (batch.num_rows(), bytes_of(&batch, 0..batch.num_rows()));
        ensure!(rows < u32::MAX as usize, Limit, "a batch of {rows} rows is too long to shuffle");
        let mut added = self.new_allocations(&batch);
        if added.iter().map(|allocation| allocation.1).sum::<usize>() > 2 * used + SLACK_BYTES {
            batch = gather_batch(batch.schema(), &[&batch], &(0..rows).map(|row| (0, row)).collect::<Vec<_>>())?;
            added = self.new_allocations(&batch);
        }
        let header = |array: &ArrayRef| array.get_array_memory_size().saturating_sub(array.get_buffer_memory_size());
        self.bytes += batch.columns().iter().map(header).sum::<usize>() + rows * size_of::<Slot>();
        self.bytes += added.iter().map(|&(_, size)| size + size / ROUNDING_DIVISOR).sum::<usize>();
        self.allocations.extend(added.iter().map(|allocation| allocation.0));
        self.row_bytes.push(used.div_ceil(rows));
        self.batches.push(batch);
        Ok(())
    }

    /// The address and size of each allocation beneath `batch` that is not counted yet.
    fn new_allocations(&self, batch: &RecordBatch) -> Vec<(usize, usize)> {
        fn visit(data: &ArrayData, found: &mut Vec<(usize, usize)>) {
            let buffers = data.buffers().iter().chain(data.nulls().map(|nulls| nulls.buffer()));
            found.extend(buffers.map(|buffer| (buffer.data_ptr().addr().get(), buffer.capacity().max(buffer.len()))));
            data.child_data().iter().for_each(|child| visit(child, found));
        }
        let mut found = Vec::new();
        batch.columns().iter().for_each(|column| visit(&column.to_data(), &mut found));
        found.retain(|allocation| !self.allocations.contains(&allocation.0));
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Every row with its destination, in the order of arrival.
    pub(super) fn slots(&self) -> impl Iterator<Item = (Slot, usize)> {
        self.batches.iter().zip(0..).flat_map(|(rows, batch)| {
            destinations(rows).iter().zip(0..).map(move |(&to, row)| (Slot { batch, row }, to as usize))
        })
    }

    /// The rows by destination. Their destinations must be the numbers from `first` on, each once.
    pub(crate) fn in_order(&self, first: usize) -> Result<Vec<Slot>> {
        let mut order = vec![VACANT; self.rows()];
        self.slots().try_for_each(|(slot, to)| match order.get_mut(to.wrapping_sub(first)) {
            Some(place) if *place == VACANT => {
                *place = slot;
                Ok(())
            }
            _ => Err(lost_or_doubled()),
        })?;
        Ok(order)
    }

    /// Cuts `slots` into the rows of one batch each.
    pub(crate) fn pieces(&self, slots: &[Slot]) -> Vec<Range<usize>> {
        let (mut pieces, mut start, mut bytes) = (Vec::new(), 0, 0);
        for (slot, end) in slots.iter().zip(1..) {
            bytes += self.row_bytes[slot.batch as usize];
            if bytes >= BATCH_BYTES || end - start == BATCH_ROWS || end == slots.len() {
                pieces.push(start..end);
                (start, bytes) = (end, 0);
            }
        }
        pieces
    }

    /// How many pieces may be copied at the same time.
    pub(super) fn parallelism(&self, threads: usize) -> usize {
        copies_at_once(self.row_bytes.iter().copied().max().unwrap_or(0), threads)
    }

    /// Copies the leading columns, as `schema` has them, of one or more rows.
    pub(crate) fn copy(&self, schema: SchemaRef, slots: &[Slot]) -> Result<RecordBatch> {
        // Arrow does some work for each source, so it gets only those that are used.
        let (mut sources, mut numbers) = (Vec::new(), vec![u32::MAX; self.batches.len()]);
        let pick = |slot: &Slot| {
            let number = &mut numbers[slot.batch as usize];
            if *number == u32::MAX {
                *number = sources.len() as u32;
                sources.push(&self.batches[slot.batch as usize]);
            }
            (*number as usize, slot.row as usize)
        };
        let picks: Vec<_> = slots.iter().map(pick).collect();
        gather_batch(schema, &sources, &picks)
    }
}

/// How many copies of up to `bytes` may be under way.
pub(super) fn copies_at_once(bytes: usize, threads: usize) -> usize {
    (BYTES_UNDER_WAY / bytes.max(BATCH_BYTES)).min(2 * threads).max(1)
}

pub(crate) fn lost_or_doubled() -> crate::Error {
    error!(Value, "rows were lost or doubled between the two stages of the shuffle")
}
