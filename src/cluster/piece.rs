//! A stage of a job while it is being put together, and the exchanges that end one.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::datatypes::SchemaRef;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};

use super::exchange::Input;
use super::task::{Task, Ticket, note, note_schema};
use crate::sql::exec::in_order::InOrder;
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::optimizer::keep_order::is_whole;

/// A plan that needs no exchange inside it. Either each of its partitions is a task, or one task computes them all.
///
/// Where the client's plan has one partition and its piece has several, those hold the same rows in the same order.
#[derive(Clone)]
pub(super) struct Piece {
    pub plan: Plan,
    /// One for each task.
    pub tickets: Vec<Ticket>,
    pub sources: Vec<Source>,
    /// Roughly what its scans read.
    pub bytes: usize,
}

/// An earlier stage that a piece reads.
#[derive(Clone)]
pub(super) struct Source {
    input: Input,
    /// An operator at which Ballista ends a stage.
    exchange: Plan,
}

/// Consecutive ranges of these lengths.
pub(super) fn ranges(lengths: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.into_iter().scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

pub(super) fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}

impl Piece {
    pub(super) fn of_leaf(plan: Plan, tasks: usize) -> Self {
        Self { plan, tickets: vec![Ticket::default(); tasks], sources: Vec::new(), bytes: 0 }
    }

    /// The piece of `plan`, whose inputs are the plans of `inputs`.
    pub(super) fn joining(plan: Plan, mut tickets: Vec<Ticket>, inputs: Vec<Self>) -> Self {
        tickets.iter_mut().for_each(|ticket| ticket.rows = None);
        let bytes = inputs.iter().fold(0, |bytes, input| input.bytes.saturating_add(bytes));
        Self { plan, tickets, sources: inputs.into_iter().flat_map(|input| input.sources).collect(), bytes }
    }

    pub(super) fn tasks(&self) -> usize {
        self.tickets.len()
    }

    pub(super) fn is_spread(&self) -> bool {
        self.tasks() == partitions(&self.plan)
    }

    /// The rows of each task, if they are known.
    pub(super) fn rows(&self) -> Option<Vec<Range<usize>>> {
        self.tickets.iter().map(|ticket| ticket.rows.clone()).collect()
    }

    /// The same partitions, all for one task. Unless it has only one already, they come through an exchange.
    pub(super) fn gathered(self) -> Result<Self> {
        if self.tasks() == 1 { Ok(self) } else { self.stored_for(1) }
    }

    /// The rows of all partitions, one after another.
    pub(super) fn in_order(self) -> Self {
        if is_whole(&self.plan) {
            return self;
        }
        Self { plan: Operator::plan(InOrder, self.plan.schema(), vec![self.plan.clone()]), ..self }
    }

    /// Ends the stage. Each of the next `tasks` may read any of its partitions.
    pub(super) fn stored_for(self, tasks: usize) -> Result<Self> {
        let (schema, count, bytes) = (self.plan.schema(), self.tasks(), self.bytes);
        let exchange = Arc::new(CoalescePartitionsExec::new(self.seal(false)?));
        Ok(Self { bytes, ..Self::reading(exchange, schema, count, true, tasks) })
    }

    /// Ends the stage, and deals its rows to `tasks` by the hash of `keys`. They get the leading columns, in `schema`.
    pub(super) fn exchanged(self, keys: Vec<Arc<dyn PhysicalExpr>>, tasks: usize, schema: SchemaRef) -> Result<Self> {
        let bytes = self.bytes;
        let exchange = Arc::new(RepartitionExec::try_new(self.seal(true)?, Partitioning::Hash(keys, tasks))?);
        Ok(Self { bytes, ..Self::reading(exchange, schema, tasks, false, tasks) })
    }

    fn reading(exchange: Plan, schema: SchemaRef, partitions: usize, is_whole: bool, tasks: usize) -> Self {
        static SOURCES: AtomicUsize = AtomicUsize::new(0);
        let input = Input { source: SOURCES.fetch_add(1, Ordering::Relaxed), partitions, is_whole };
        let plan = Operator::plan(input.clone(), schema, Vec::new());
        Self { sources: vec![Source { input, exchange }], ..Self::of_leaf(plan, tasks) }
    }

    /// The same piece for tasks that may be numbered otherwise, which an exchange by hash does not allow.
    pub(super) fn movable(self) -> Result<Self> {
        let tasks = self.tasks();
        if self.sources.iter().all(|source| source.input.is_whole) { Ok(self) } else { self.stored_for(tasks) }
    }

    /// The stage and all before it, as a plan for Ballista.
    pub(super) fn seal(self, is_dealt_by_hash: bool) -> Result<Plan> {
        let plan =
            if self.is_spread() { self.plan.clone() } else { Arc::new(CoalescePartitionsExec::new(self.plan.clone())) };
        let cannot_be_redone = is_dealt_by_hash && self.tasks() > 1 && !self.sources.is_empty();
        let sources = self.sources.iter().map(|source| (source.input.source, source.input.is_whole)).collect();
        let task = Task::new(&plan, sources, cannot_be_redone)?;
        let tickets =
            self.tickets.into_iter().zip(0..).map(|(ticket, number)| Ok(vec![note(&Ticket { number, ..ticket })?]));
        let tickets: Plan =
            MemorySourceConfig::try_new_exec(&tickets.collect::<Result<Vec<_>>>()?, note_schema(), None)?;
        let inputs = std::iter::once(tickets).chain(self.sources.into_iter().map(|source| source.exchange));
        Ok(Operator::plan(task, plan.schema(), inputs.collect()))
    }
}
