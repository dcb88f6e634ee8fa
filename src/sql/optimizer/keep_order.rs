//! Finds where partitions that are still in input order would be merged.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};

use crate::sql::exec::in_order::InOrder;
use crate::sql::exec::name_rows::NameRows;
use crate::sql::exec::operator::{Operator, Plan, with_input, with_inputs};
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::exec::portions::Portions;
use crate::sql::exec::scan::Scan;
use crate::sql::exec::sealed::Sealed;
use crate::sql::udf::aggregate::TensorAggregate;

/// Puts [`InOrder`] wherever partitions that are still in input order would be merged.
#[derive(Debug)]
pub(crate) struct KeepOrder;

impl PhysicalOptimizerRule for KeepOrder {
    fn name(&self) -> &str {
        "tensorcol_keep_order"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let plan = plan.transform_up(|node| {
            if let Some(view) = Sealed::open(&node) {
                return Ok(Transformed::yes(view));
            }
            if is_needless_deal(&node) {
                return Ok(Transformed::yes(node.children()[0].clone()));
            }
            let merged = node
                .downcast_ref::<CoalescePartitionsExec>()
                .map(|merge| merged_in_order(merge.input()))
                .transpose()?;
            Ok(match (merged.flatten(), node.fetch()) {
                (Some(ordered), None) => Transformed::yes(ordered),
                (Some(ordered), fetch) => Transformed::yes(Arc::new(GlobalLimitExec::new(ordered, 0, fetch)) as Plan),
                (None, _) => Transformed::no(node),
            })
        });
        let plan = plan.data()?;
        Ok(if is_whole(&plan) { plan } else { merged_in_order(&plan)?.unwrap_or(plan) })
    }
}

/// Dealing out the batches of a small scan gains little, and loses the row numbers that errors name.
fn is_needless_deal(plan: &Plan) -> bool {
    plan.downcast_ref::<RepartitionExec>().is_some_and(|deal| {
        matches!(deal.partitioning(), Partitioning::RoundRobinBatch(_))
            && Scan::of(deal.input()).is_some_and(Scan::is_split)
    })
}

pub(crate) fn is_whole(plan: &Plan) -> bool {
    plan.output_partitioning().partition_count() == 1
}

fn merged_in_order(plan: &Plan) -> Result<Option<Plan>> {
    let ordered = match plan.downcast_ref::<AggregateExec>() {
        // Partial results of a whole-table aggregate are few, and merging them in turn makes the total repeatable.
        Some(partial) if partial.group_expr().is_empty() && is_worth_ordering(partial)? => {
            in_input_order(partial.input(), false)?.map(|input| with_input(plan.clone(), input)).transpose()?
        }
        _ => in_input_order(plan, true)?,
    };
    Ok(ordered.map(|plan| if is_whole(&plan) { plan } else { Operator::plan(InOrder, plan.schema(), vec![plan]) }))
}

/// DataFusion's own aggregates keep the threads that dealing out batches gives them.
fn is_worth_ordering(partial: &AggregateExec) -> Result<bool> {
    let is_ours = partial.aggr_expr().iter().any(|aggregate| aggregate.fun().inner().is::<TensorAggregate>());
    Ok(is_ours || !partial.input().exists(|node| Ok(node.is::<RepartitionExec>()))?)
}

/// The same plan with partitions that follow one another in input order, if it can have such.
fn in_input_order(plan: &Plan, fine: bool) -> Result<Option<Plan>> {
    if let Some(scan) = Scan::of(plan).filter(|_| fine) {
        return Ok(Some(scan.part_by_part().plan(plan.schema())));
    }
    if is_whole(plan) || plan.children().is_empty() {
        return Ok(Some(plan.clone()));
    }
    if let Some(deal) = plan.downcast_ref::<RepartitionExec>() {
        let only_for_speed = matches!(deal.partitioning(), Partitioning::RoundRobinBatch(_));
        return if only_for_speed { in_input_order(deal.input(), fine) } else { Ok(None) };
    }
    if plan.is::<UnionExec>() {
        let inputs =
            plan.children().into_iter().map(|input| in_input_order(input, fine)).collect::<Result<Option<Vec<_>>>>()?;
        return inputs.map(|inputs| with_inputs(plan.clone(), inputs)).transpose();
    }
    let input = if is_row_by_row(plan) { in_input_order(plan.children()[0], fine)? } else { None };
    input.map(|input| with_input(plan.clone(), input)).transpose()
}

/// Whether an operator keeps the order of each partition, and needs nothing from the others.
pub(crate) fn is_row_by_row(plan: &Plan) -> bool {
    plan.is::<ProjectionExec>()
        || plan.is::<FilterExec>()
        || plan.is::<LocalLimitExec>()
        || plan.is::<UnnestExec>()
        || plan.is::<CooperativeExec>()
        || plan.is::<ScalarSubqueryExec>()
        || plan.is::<Operator<PerBatch>>()
        || plan.is::<Operator<NameRows>>()
        || plan.is::<Operator<Portions>>()
        || plan.is::<Operator<crate::sql::exec::shuffle::ShuffleInside>>()
}
