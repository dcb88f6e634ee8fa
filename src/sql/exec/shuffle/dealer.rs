//! Deals the rows of a stratified or grouped split to its parts.

use std::collections::HashMap;

use arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::arrange::limit_for;
use super::scatter::{changed_between_passes, reserve_table};
use super::shares::{class_quotas, draw, group_quotas, part_sizes};
use crate::compute::shuffle::axes::AxisKey;
use crate::compute::shuffle::keyed::absorb;
use crate::compute::{Permutation, shuffle_key};
use crate::error::named;

/// What settles where the rows of a split go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dealing {
    pub seed: u64,
    pub key: AxisKey,
    pub amounts: Vec<f64>,
    pub keeps_groups: bool,
}

impl Dealing {
    /// The rows that each part should get.
    pub(crate) fn sizes(&self, rows: usize) -> crate::Result<Vec<usize>> {
        named(NAME, || part_sizes(&self.amounts, rows))
    }
}

/// Gives rows destinations, where the parts follow each other. It must see all rows, in order.
pub(crate) struct Dealer {
    /// The rows that each part gets.
    pub sizes: Vec<usize>,
    seed: u64,
    classes: Vec<u64>,
    /// The rows that each class has yet to give to each part.
    quotas: Vec<usize>,
    /// For each part: its order, its first destination, and the rows that it has been dealt.
    dealt: Vec<(Permutation, usize, usize)>,
    _reserved: [MemoryReservation; 2],
}

impl Dealer {
    /// Reads `values`, whose one column has the class of each row.
    pub(crate) async fn after_counting(
        values: SendableRecordBatchStream,
        dealing: &Dealing,
        context: &TaskContext,
    ) -> Result<Self> {
        let (seed, parts) = (dealing.seed, dealing.amounts.len());
        let memory = MemoryConsumer::new(NAME).register(context.memory_pool());
        let (classes, counts) = count_classes(values, seed, parts, &memory).await?;
        let rows = counts.iter().sum();
        let wanted = dealing.sizes(rows)?;
        let quotas = if dealing.keeps_groups {
            group_quotas(&counts, &classes.iter().map(|&class| absorb(&[class])).collect::<Vec<_>>(), &wanted)
        } else {
            class_quotas(&counts, &wanted)
        };
        let sizes: Vec<usize> = (0..parts).map(|part| quotas.iter().skip(part).step_by(parts).sum()).collect();
        let mut dealt = Vec::new();
        for (part, &size) in sizes.iter().enumerate() {
            dealt.push((dealing.key.permutation(size)?, sizes[..part].iter().sum(), 0));
        }
        let _reserved = [memory, reserve_table(dealing.key, rows, context)?];
        Ok(Self { sizes, seed, classes, quotas, dealt, _reserved })
    }

    /// The destinations of a batch that begins at the row `first`, and has its classes in `column`.
    pub(crate) fn deal(&mut self, batch: &RecordBatch, column: usize, first: usize) -> crate::Result<Vec<u64>> {
        let (seed, parts) = (self.seed, self.sizes.len());
        let deal = |(class, row): (u64, usize)| {
            let left = &mut self.quotas[self.classes.binary_search(&class).ok()? * parts..][..parts];
            // Drawing from what is left makes every choice of a class's rows for a part equally likely.
            let part = draw(left.iter().copied(), absorb(&[seed, row as u64]))?;
            left[part] -= 1;
            let (order, start, count) = &mut self.dealt[part];
            *count += 1;
            Some((*start + order.position(*count - 1)) as u64)
        };
        let destinations = classes_of(batch, column, seed)?.into_iter().zip(first..).map(deal);
        destinations.collect::<Option<_>>().ok_or_else(changed_between_passes)
    }
}

/// A class is known by its hash. Two that collide are dealt as one, which keeps groups together all the same.
fn classes_of(batch: &RecordBatch, column: usize, seed: u64) -> crate::Result<Vec<u64>> {
    let field = batch.schema_ref().field(column);
    let classes = shuffle_key(seed, &[(field, batch.column(column).as_ref())]);
    classes.map_err(|error| error.in_function(NAME).in_column(field.name()))
}

/// The classes of the one column of `values` in ascending order, which is a random one, and the rows of each.
async fn count_classes(
    mut values: SendableRecordBatchStream,
    seed: u64,
    parts: usize,
    memory: &MemoryReservation,
) -> Result<(Vec<u64>, Vec<usize>)> {
    // At its peak a class has a quota for each part, a place in a half-empty hash table, and one in a few lists.
    let class_bytes = (parts + 6) * size_of::<usize>();
    let mut counts: HashMap<u64, usize> = HashMap::new();
    while let Some(batch) = values.try_next().await? {
        classes_of(&batch, 0, seed)?.into_iter().for_each(|class| *counts.entry(class).or_default() += 1);
        let (found, bytes) = (counts.len(), counts.len() * class_bytes);
        let refused =
            |_| error!(Limit, "the column has {found} or more values; {}", limit_for(bytes)).in_function(NAME);
        memory.try_resize(bytes).map_err(refused)?;
    }
    memory.resize(counts.len() * (parts + 1) * size_of::<usize>());
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable();
    Ok(counts.into_iter().unzip())
}

pub(crate) const NAME: &str = "split";
