//! Cuts the plan that the client would have run into stages.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion::common::JoinType;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_expr::expressions::{Column, col};
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode, SortMergeJoinExec,
};
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::{ScalarSubqueryExec, ScalarSubqueryLink};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning, collect};
use futures::FutureExt;
use futures::future::BoxFuture;

use super::job::Job;
use super::piece::{Piece, partitions};
use super::step::Step;
use super::task::Ticket;
use crate::sql::exec::in_order::InOrder;
use crate::sql::exec::name_rows::NameRows;
use crate::sql::exec::nearest::{MATCH_COLUMNS, Search};
use crate::sql::exec::operator::{Operator, Plan, with_inputs};
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::exec::portions::Portions;
use crate::sql::exec::scan::Scan;
use crate::sql::exec::shuffle::{Arrange, Scatter, ShuffleInside};
use crate::sql::optimizer::keep_order::{is_row_by_row, is_whole};

impl Job {
    /// The last stage of `plan`. Whatever must be known first, such as a subquery or a count, is run on the way.
    pub(super) fn cut<'a>(&'a self, plan: &'a Plan) -> BoxFuture<'a, Result<Piece>> {
        async move {
            if let Some(scan) = Scan::of(plan) {
                return self.share(scan, plan.schema());
            }
            if let Some(outer) = plan.downcast_ref::<ScalarSubqueryExec>() {
                self.settle_subqueries(outer).await?;
                return self.cut(outer.input()).await;
            }
            if let Some(arrange) = plan.downcast_ref::<Operator<Arrange>>()
                && let Some(scatter) = arrange.inputs[0].downcast_ref::<Operator<Scatter>>()
            {
                return self.shuffle(self.cut(&scatter.inputs[0]).await?, &scatter.stage).await;
            }
            let mut inputs = Vec::new();
            for input in plan.children() {
                inputs.push(self.cut(input).await?);
            }
            if let Some(search) = plan.downcast_ref::<Operator<Search>>().filter(|_| inputs[1].tasks() > 1) {
                let (corpus, _) = self.numbered(inputs.remove(1)).await?;
                return searched(&search.stage, inputs.remove(0), corpus, plan.schema());
            }
            over(plan, inputs)
        }
        .boxed()
    }

    /// Their results then travel as constants.
    async fn settle_subqueries(&self, outer: &ScalarSubqueryExec) -> Result<()> {
        let remote =
            |link: &ScalarSubqueryLink| ScalarSubqueryLink { plan: self.cluster.remote(&link.plan), index: link.index };
        let links = outer.subqueries().iter().map(remote).collect();
        outer.results().clear();
        let alone =
            ScalarSubqueryExec::new(Arc::new(EmptyExec::new(outer.input().schema())), links, outer.results().clone());
        collect(Arc::new(alone), self.context.clone()).await.map(drop)
    }
}

/// Each task searches its part of the corpus for all queries, and one merges their matches.
fn searched(search: &Search, queries: Piece, corpus: Piece, schema: SchemaRef) -> Result<Piece> {
    let queries = queries.stored_for(1)?.in_order();
    let plan = Operator::plan(Step::Search(search.clone()), schema.clone(), vec![corpus.plan.clone(), queries.plan]);
    let sources = [corpus.sources.clone(), queries.sources].concat();
    let mut matches = Piece { plan, sources, ..corpus }.stored_for(1)?;
    let keys = MATCH_COLUMNS.iter().map(|(name, _)| {
        let descending = *name == "score" && !search.options.metric.is_distance();
        Ok(PhysicalSortExpr::new(col(name, &schema)?, SortOptions { descending, nulls_first: false }))
    });
    if let Some(ordering) = LexOrdering::new(keys.collect::<Result<Vec<_>>>()?) {
        matches.plan = Arc::new(SortPreservingMergeExec::new(ordering, matches.plan));
    }
    Ok(matches)
}

/// Puts one operator on the pieces of its inputs.
fn over(plan: &Plan, mut inputs: Vec<Piece>) -> Result<Piece> {
    if inputs.is_empty() {
        let reads_files =
            plan.downcast_ref::<DataSourceExec>().is_some_and(|leaf| leaf.data_source().is::<FileScanConfig>());
        return Ok(Piece::of_leaf(plan.clone(), if reads_files { partitions(plan).max(1) } else { 1 }));
    }
    if plan.is::<RepartitionExec>() {
        return repartitioned(plan, inputs.remove(0));
    }
    if plan.is::<UnionExec>() && inputs.iter().all(Piece::is_spread) && inputs.iter().any(|input| input.tasks() > 1) {
        let inputs = inputs.into_iter().map(Piece::movable).collect::<Result<Vec<_>>>()?;
        return joined(plan, inputs.iter().flat_map(|input| input.tickets.clone()).collect(), inputs);
    }
    if let [input] = &inputs[..] {
        let merges = plan.is::<Operator<InOrder>>() || plan.is::<CoalescePartitionsExec>();
        if merges && plan.fetch().is_none() && input.is_spread() {
            return Ok(inputs.remove(0));
        }
        if keeps_rows(plan) {
            return Ok(Piece { plan: with_inputs(plan.clone(), vec![input.plan.clone()])?, ..inputs.remove(0) });
        }
        if !is_whole(plan) || (is_row_by_row(plan) && plan.fetch().is_none() && !plan.is::<Operator<PerBatch>>()) {
            return joined(plan, input.tickets.clone(), inputs);
        }
    }
    if is_partitionwise(plan) && inputs.iter().all(|input| input.tasks() == partitions(plan)) {
        return joined(plan, inputs[0].tickets.clone(), inputs);
    }
    if can_broadcast(plan) && !is_whole(plan) && inputs[1].tasks() > 1 {
        let held = inputs.remove(0).stored_for(1)?.in_order();
        inputs.insert(0, held);
        return joined(plan, inputs[1].tickets.clone(), inputs);
    }
    let gathered = |(input, planned): (Piece, &Plan)| {
        let input = input.gathered()?;
        Ok(if is_whole(planned) { input.in_order() } else { input })
    };
    joined(plan, vec![Ticket::default()], inputs.into_iter().zip(plan.children()).map(gathered).collect::<Result<_>>()?)
}

fn joined(plan: &Plan, tickets: Vec<Ticket>, inputs: Vec<Piece>) -> Result<Piece> {
    let plans = inputs.iter().map(|input| input.plan.clone()).collect();
    // Interleaving insists on knowing that its inputs are partitioned alike, which an exchange does not tell it.
    let plan = match plan.is::<InterleaveExec>() {
        true => Operator::plan(Step::Chain, plan.schema(), plans),
        false => with_inputs(plan.clone(), plans)?,
    };
    Ok(Piece::joining(plan, tickets, inputs))
}

/// Whether an operator gives one row for each that it gets, whatever came before.
fn keeps_rows(plan: &Plan) -> bool {
    plan.is::<ProjectionExec>()
        || plan.is::<CooperativeExec>()
        || plan.is::<Operator<ShuffleInside>>()
        || plan.is::<Operator<NameRows>>()
        || plan.is::<Operator<Portions>>()
        || plan.downcast_ref::<Operator<PerBatch>>().is_some_and(|step| !matches!(step.stage, PerBatch::AtMost(_)))
}

/// Whether a partition of the result needs only the same partition of each input.
fn is_partitionwise(plan: &Plan) -> bool {
    let is_partitioned = |join: &HashJoinExec| *join.partition_mode() == PartitionMode::Partitioned && !join.null_aware;
    plan.downcast_ref::<HashJoinExec>().is_some_and(is_partitioned)
        || plan.is::<SortMergeJoinExec>()
        || plan.is::<InterleaveExec>()
}

/// Whether a join holds its first side, and never gives a row of that which no partition of the other has matched.
fn can_broadcast(plan: &Plan) -> bool {
    let holds = |join: &&HashJoinExec| *join.partition_mode() == PartitionMode::CollectLeft && !join.null_aware;
    let kind = plan.downcast_ref::<HashJoinExec>().filter(holds).map(HashJoinExec::join_type);
    let kind = kind.or_else(|| plan.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type));
    let follows_second_side =
        [JoinType::Inner, JoinType::Right, JoinType::RightSemi, JoinType::RightAnti, JoinType::RightMark];
    plan.is::<CrossJoinExec>() || kind.is_some_and(|kind| follows_second_side.contains(kind))
}

/// Only partitions by hash mean anything. Their keys become columns, so that Ballista need not compute them.
fn repartitioned(plan: &Plan, mut input: Piece) -> Result<Piece> {
    let Partitioning::Hash(keys, tasks) = plan.output_partitioning() else { return Ok(input) };
    let schema = plan.schema();
    let column = |at: usize, name: &str| Arc::new(Column::new(name, at)) as Arc<dyn PhysicalExpr>;
    let given = schema
        .fields()
        .iter()
        .enumerate()
        .map(|(at, field)| ProjectionExpr::new(column(at, field.name()), field.name()));
    let mut columns: Vec<_> = given.collect();
    let as_column = |key: &Arc<dyn PhysicalExpr>| {
        if key.downcast_ref::<Column>().is_some() {
            return key.clone();
        }
        let name = format!("__key{}", columns.len());
        columns.push(ProjectionExpr::new(key.clone(), &name));
        column(columns.len() - 1, &name)
    };
    let keys = keys.iter().map(as_column).collect();
    if columns.len() > schema.fields().len() {
        input.plan = Arc::new(ProjectionExec::try_new(columns, input.plan)?);
    }
    let mut piece = input.exchanged(keys, *tasks, schema)?;
    if let Some(ordering) = plan.output_ordering() {
        piece.plan = Arc::new(SortExec::new(ordering.clone(), piece.plan).with_preserve_partitioning(true));
    }
    Ok(piece)
}
