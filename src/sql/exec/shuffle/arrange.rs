//! The second stage of a shuffle: rows that arrive in any order leave in the order of their destinations.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Statistics;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, Buckets, MAX_FAN_OUT};
use super::held::{Held, lost_or_doubled};
use super::plain::{plain_schema, recast};
use super::{joined, statistics_of};
use crate::io::batches::source::BATCH_BYTES;
use crate::io::batches::weight::bytes_of;
use crate::sql::exec::operator::{Operator, Stage};

/// Once rows go to disk anyway, holding more than a batch for each file gains nothing.
const SPILL_BYTES: usize = MAX_FAN_OUT * BATCH_BYTES;

/// Orders its input by the last column, and drops that column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Arrange {
    /// The destinations that arrive, each once. If they are not known, they start at 0.
    pub(crate) destinations: Option<Range<usize>>,
}

impl Stage for Arrange {
    const NAME: &'static str = crate::sql::memory::OWN_SPILLER;

    fn statistics(&self, schema: &SchemaRef) -> Statistics {
        statistics_of(schema, self.destinations.as_ref().map(Range::len))
    }

    fn describe(&self) -> String {
        format!("destinations={}", self.destinations.as_ref().map_or("0..".into(), |range| format!("{range:?}")))
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = operator.inputs[0].execute(0, context.clone())?;
        Ok(arrange(input, operator.stage.destinations.clone(), context))
    }
}

pub(crate) fn arrange(
    input: SendableRecordBatchStream,
    destinations: Option<Range<usize>>,
    context: Arc<TaskContext>,
) -> SendableRecordBatchStream {
    let given = input.schema();
    let columns = &given.fields()[..given.fields().len() - 1];
    let output = Arc::new(Schema::new_with_metadata(columns, given.metadata().clone()));
    let arranger = Arranger {
        plain: plain_schema(&given),
        output: output.clone(),
        next: destinations.as_ref().map_or(0, |range| range.start),
        destinations,
        input: Some(input),
        buckets: Vec::new(),
        memory: MemoryConsumer::new(Arrange::NAME).with_can_spill(true).register(context.memory_pool()),
        kept_bytes: 0,
        context,
    };
    Box::pin(RecordBatchStreamAdapter::new(output, stream::try_unfold(arranger, Arranger::next_run).try_flatten()))
}

/// Says which limit makes room for `bytes`.
pub(super) fn limit_for(bytes: usize) -> String {
    let (unit, name) = if bytes < 1 << 20 { (1 << 10, "KB") } else { (1 << 20, "MB") };
    format!("it needs a memory limit of at least {}{name}", bytes.div_ceil(unit))
}

struct Arranger {
    /// The columns as they are held and spilled, with the destinations.
    plain: SchemaRef,
    output: SchemaRef,
    destinations: Option<Range<usize>>,
    /// The first destination that has not left yet.
    next: usize,
    input: Option<SendableRecordBatchStream>,
    /// The files that wait, lowest destinations last.
    buckets: Vec<Bucket>,
    memory: MemoryReservation,
    /// What stays reserved between buckets, so that a greedy operator downstream cannot starve this one.
    kept_bytes: usize,
    context: Arc<TaskContext>,
}

impl Arranger {
    /// The next rows that fit in memory together. The run before has been read to its end, and its rows are gone.
    async fn next_run(mut self) -> Result<Option<(BoxStream<'static, Result<RecordBatch>>, Self)>> {
        loop {
            self.memory.resize(self.memory.size().min(self.kept_bytes));
            let held = if let Some(input) = self.input.take() {
                self.absorb(input.boxed(), self.destinations.clone(), usize::MAX).await?
            } else if let Some(bucket) = self.buckets.pop() {
                let (range, bytes) = (bucket.range.clone(), bucket.bytes());
                let rows = bucket.read(self.context.session_config().target_partitions());
                if range.len() == 1 {
                    Some(self.absorb_one_row(rows).await?)
                } else {
                    self.absorb(rows, Some(range), bytes).await?
                }
            } else {
                let complete = self.destinations.as_ref().is_none_or(|range| range.end == self.next);
                return if complete { Ok(None) } else { Err(lost_or_doubled().into()) };
            };
            if let Some(held) = held {
                return Ok(Some((self.emit(held)?, self)));
            }
        }
    }

    /// Holds all of `source`, which has about `bytes`. If the pool refuses, its rows go to new buckets instead.
    async fn absorb(
        &mut self,
        mut source: BoxStream<'static, Result<RecordBatch>>,
        range: Option<Range<usize>>,
        bytes: usize,
    ) -> Result<Option<Held>> {
        let (mut held, mut spilled) = (Held::default(), None);
        while let Some(batch) = source.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            let batch = recast(&batch, &self.plain)?;
            self.check_rows_fit(&batch)?;
            held.push(batch)?;
            if (spilled.is_none() || held.bytes() < SPILL_BYTES) && self.reserve(held.bytes()) {
                continue;
            }
            let buckets = spilled.get_or_insert_with(|| self.new_buckets(&held, range.clone(), bytes));
            buckets.spill(std::mem::take(&mut held), &self.context).await?;
            self.memory.resize(self.memory.size().min(self.kept_bytes));
        }
        drop(source);
        let Some(mut buckets) = spilled else { return Ok(Some(held)) };
        buckets.spill(held, &self.context).await?;
        self.buckets.extend(buckets.finish()?.into_iter().rev());
        Ok(None)
    }

    /// Plans the files for a source of about `bytes`, of which the pool has refused more than `held`.
    fn new_buckets(&mut self, held: &Held, range: Option<Range<usize>>, bytes: usize) -> Buckets {
        self.kept_bytes = self.kept_bytes.max(self.memory.size() / 2).min(SPILL_BYTES);
        // The held rows are a random sample. Where they mislead, a bucket is split again by its true range.
        let range = range.unwrap_or_else(|| 0..held.slots().map(|(_, to)| to + 1).max().unwrap_or(0));
        let count = bytes.saturating_mul(3).div_ceil(self.memory.size().max(1)).clamp(2, MAX_FAN_OUT);
        Buckets::new(self.plain.clone(), range, count)
    }

    /// A bucket that cannot be split. It is charged the row's own size, which is what a refusal asks for.
    async fn absorb_one_row(&mut self, mut source: BoxStream<'static, Result<RecordBatch>>) -> Result<Held> {
        let mut held = Held::default();
        while let Some(batch) = source.try_next().await? {
            let bytes = bytes_of(&batch, 0..1);
            if !self.reserve(bytes) {
                return Err(self.row_too_large(bytes).into());
            }
            held.push(batch)?;
        }
        Ok(held)
    }

    fn reserve(&self, bytes: usize) -> bool {
        bytes <= self.memory.size() || self.memory.try_resize(bytes).is_ok()
    }

    /// Refuses a hopeless row as it arrives, before any output.
    fn check_rows_fit(&self, batch: &RecordBatch) -> crate::Result<()> {
        let rows = batch.num_rows();
        match self.context.memory_pool().memory_limit() {
            MemoryLimit::Finite(limit) if bytes_of(batch, 0..rows) > limit => {
                let largest = (0..rows).map(|row| bytes_of(batch, row..row + 1)).max().unwrap_or(0);
                if largest > limit { Err(self.row_too_large(largest)) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    fn row_too_large(&self, bytes: usize) -> crate::Error {
        let others = self.context.memory_pool().reserved().saturating_sub(self.memory.size());
        error!(Limit, "cannot shuffle a row of {bytes} bytes in the memory allowed; {}", limit_for(bytes + others))
    }

    /// The held rows in order, copied a few batches ahead on other threads.
    fn emit(&mut self, held: Held) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        let order = held.in_order(self.next)?;
        self.next += order.len();
        let pieces = held.pieces(&order);
        let parallelism = held.parallelism(self.context.session_config().target_partitions());
        let run = Arc::new((held, order, plain_schema(&self.output), self.output.clone()));
        let copies = stream::iter(pieces).map(move |piece| {
            let run = run.clone();
            joined(SpawnedTask::spawn(async move {
                let (held, order, plain, output) = &*run;
                Ok(recast(&held.copy(plain.clone(), &order[piece])?, output)?)
            }))
        });
        Ok(copies.buffered(parallelism).boxed())
    }
}
