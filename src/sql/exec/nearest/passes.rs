//! Passes over the corpus, each for as many queries as the memory holds with their matches.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::Search;
use super::group::Group;
use crate::io::batches::weight::bytes_of;
use crate::sql::exec::operator::{Plan, likely_rows};
use crate::sql::progress::Progress;

/// More would save little, since reading the corpus again is quick beside scoring it for so many queries.
const PASS_BYTES: usize = 512 << 20;

const GROUP_ROWS: usize = 4096;

/// The pairs of one task, which take some milliseconds and can all match.
const TASK_PAIRS: usize = 1 << 20;

/// What a search keeps of each element of a query, and of each match.
const ELEMENT_BYTES: usize = 6;
const MATCH_BYTES: usize = 32;

/// The rows to search: one partition of a plan, and where it starts in the whole corpus.
pub(crate) struct Corpus {
    pub plan: Plan,
    pub partition: usize,
    pub first_row: usize,
}

pub(crate) fn search(
    stage: &Search,
    queries: &Plan,
    corpus: Corpus,
    context: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let (schema, batch_rows) =
        (stage.schema(&queries.schema(), &corpus.plan.schema()), context.session_config().batch_size());
    let limit = if let MemoryLimit::Finite(bytes) = context.memory_pool().memory_limit() { bytes } else { usize::MAX };
    let passes = Passes {
        stage: stage.clone(),
        queries: queries.execute(0, context.clone())?.fuse(),
        likely_queries: likely_rows(queries),
        waiting: VecDeque::new(),
        answered: 0,
        most_rows: usize::MAX,
        corpus,
        started: 0,
        announced: 1,
        budget: PASS_BYTES.min(limit / 3),
        memory: MemoryConsumer::new("a query of nearest, with its matches,").register(context.memory_pool()),
        context,
    };
    let output = schema.clone();
    let batches = stream::try_unfold(passes, Passes::next).map_ok(move |groups| {
        let schema = output.clone();
        let batches = groups.into_iter().flat_map(move |group| group.finish(schema.clone(), batch_rows));
        stream::iter(batches).map_err(DataFusionError::from)
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches.try_flatten())))
}

struct Passes {
    stage: Search,
    queries: stream::Fuse<SendableRecordBatchStream>,
    likely_queries: Option<usize>,
    /// Queries that have been read, and not answered.
    waiting: VecDeque<RecordBatch>,
    answered: usize,
    /// Lowered when matches outgrow the budget, as they can under a threshold or with wide members.
    most_rows: usize,
    corpus: Corpus,
    started: usize,
    /// The passes whose rows the session's progress expects.
    announced: usize,
    budget: usize,
    memory: MemoryReservation,
    context: Arc<TaskContext>,
}

/// Runs jobs on the runtime's threads, and gives their outcomes in order.
fn in_parallel<T: Send + 'static, J: FnOnce() -> crate::Result<T> + Send + 'static>(
    jobs: impl Stream<Item = Result<J>>,
    threads: usize,
) -> impl Stream<Item = Result<T>> {
    let run = |job: J| async {
        let outcome = SpawnedTask::spawn(async { job() }).join_unwind().await;
        Ok(outcome.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??)
    };
    jobs.map_ok(run).try_buffered(2 * threads)
}

impl Passes {
    async fn next(mut self) -> Result<Option<(Vec<Group>, Self)>> {
        loop {
            self.memory.free();
            let groups = self.next_groups().await?;
            let rows: usize = groups.iter().map(|group| group.queries.num_rows()).sum();
            if rows == 0 {
                return Ok(None);
            }
            self.announce(rows);
            if self.fits_after_searching(&groups, rows).await? {
                self.answered += rows;
                if self.memory.size() < self.budget / 4 {
                    self.most_rows = self.most_rows.saturating_mul(2);
                }
                let groups = groups.into_iter().map(Arc::into_inner).collect::<Option<_>>();
                return Ok(Some((groups.expect("every task has ended"), self)));
            }
            groups.iter().rev().for_each(|group| self.waiting.push_front(group.queries.clone()));
            self.most_rows = rows.div_ceil(4);
        }
    }

    fn threads(&self) -> usize {
        self.context.session_config().target_partitions()
    }

    /// Tells the session's progress of this pass, and of as many like it as the queries will need.
    fn announce(&mut self, rows: usize) {
        let left = self.likely_queries.unwrap_or(0).saturating_sub(self.answered);
        let passes = self.announced.max(self.started + left.div_ceil(rows).max(1));
        if let Some(progress) = self.context.session_config().get_extension::<Progress>() {
            (self.announced..passes).for_each(|_| progress.expect(likely_rows(&self.corpus.plan)));
        }
        self.announced = passes;
    }

    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        match self.waiting.pop_front() {
            None => self.queries.try_next().await,
            waiting => Ok(waiting),
        }
    }

    fn bytes_of_query(&self, batch: &RecordBatch) -> usize {
        let elements = self.stage.queries.read(batch).map_or(0, |vectors| vectors.flat_values().len());
        let matches = self.stage.options.k.unwrap_or(1).min(likely_rows(&self.corpus.plan).unwrap_or(GROUP_ROWS));
        (bytes_of(batch, 0..batch.num_rows()) + ELEMENT_BYTES * elements) / batch.num_rows().max(1)
            + MATCH_BYTES * (matches + 4)
    }

    /// Queries for half of the budget, and at least one.
    async fn next_groups(&mut self) -> Result<Vec<Arc<Group>>> {
        let (mut parts, mut rows, mut room) = (Vec::<Vec<RecordBatch>>::new(), 0, self.budget / 2);
        while let Some(batch) = self.next_batch().await? {
            let bytes = self.bytes_of_query(&batch);
            let fitting = (room / bytes).min(self.most_rows - rows).max(usize::from(rows == 0));
            let taken = batch.num_rows().min(fitting).min(GROUP_ROWS - rows % GROUP_ROWS);
            if taken < batch.num_rows() {
                self.waiting.push_front(batch.slice(taken, batch.num_rows() - taken));
            }
            if fitting == 0 {
                break;
            }
            if taken > 0 {
                parts.resize_with(rows / GROUP_ROWS + 1, Vec::new);
                parts[rows / GROUP_ROWS].push(batch.slice(0, taken));
            }
            (rows, room) = (rows + taken, room.saturating_sub(taken * bytes));
        }
        let jobs = parts.into_iter().enumerate().map(|(nth, batches)| {
            let (stage, first, corpus) =
                (self.stage.clone(), self.answered + nth * GROUP_ROWS, self.corpus.plan.schema());
            Ok(move || {
                Group::new(stage, concat_batches(batches[0].schema_ref(), &batches)?, first, &corpus).map(Arc::new)
            })
        });
        in_parallel(stream::iter(jobs.collect::<Vec<_>>()), self.threads()).try_collect().await
    }

    /// Gives up as soon as the matches of several queries outgrow the budget.
    async fn fits_after_searching(&mut self, groups: &[Arc<Group>], queries: usize) -> Result<bool> {
        if self.started > 0 {
            self.corpus.plan = reset_plan_states(self.corpus.plan.clone())?;
        }
        self.started += 1;
        let (mut next_row, task_rows) = (self.corpus.first_row, TASK_PAIRS / queries.min(GROUP_ROWS));
        let jobs_of = |batch: RecordBatch| {
            let mut jobs = Vec::new();
            for start in (0..batch.num_rows()).step_by(task_rows) {
                for group in groups {
                    let group = group.clone();
                    let (rows, first_row) =
                        (batch.slice(start, task_rows.min(batch.num_rows() - start)), next_row + start);
                    jobs.push(Ok(move || group.push(&rows, first_row)));
                }
            }
            next_row += batch.num_rows();
            stream::iter(jobs)
        };
        let jobs = self.corpus.plan.execute(self.corpus.partition, self.context.clone())?.map_ok(jobs_of).try_flatten();
        let mut outcomes = std::pin::pin!(in_parallel(jobs, self.threads()));
        while outcomes.try_next().await?.is_some() {
            let bytes = groups.iter().map(|group| group.bytes()).sum();
            let reserved = self.memory.try_resize(bytes);
            if queries > 1 && (bytes > self.budget || reserved.is_err()) {
                return Ok(false);
            }
            reserved?;
        }
        Ok(true)
    }
}
