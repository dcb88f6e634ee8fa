//! Deals rows straight to the thread of their group, where aggregating them on the way would only copy them again.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{InputOrderMode, Partitioning};

use crate::sql::exec::operator::Plan;
use crate::sql::udf::aggregate::TensorAggregate;
use crate::sql::udf::keys::Key;

fn joins(call: &AggregateFunctionExpr) -> bool {
    call.fun().inner().downcast_ref().is_some_and(TensorAggregate::joins)
}

fn is_tensor_key(key: &PhysicalExprRef, input: &Plan) -> bool {
    let made = key.downcast_ref::<Column>().zip(input.downcast_ref::<ProjectionExec>());
    let call = made.and_then(|(key, projection)| projection.expr()[key.index()].expr.downcast_ref());
    call.map(ScalarFunctionExpr::name) == Some(Key::ToBytes.name())
}

/// Whether every row, or at least its wide key, is likely to be passed on anyway, and nothing wider would be.
fn gains_nothing(partial: &AggregateExec) -> bool {
    let input = partial.input();
    let is_narrow = |expr: &PhysicalExprRef| {
        let is_plain = expr.data_type(&input.schema()).is_ok_and(|found| !found.is_nested());
        expr.is::<Literal>() || expr.is::<Column>() && is_plain
    };
    let allows = |call: &Arc<AggregateFunctionExpr>| match joins(call) {
        true => call.expressions()[0].is::<Column>() && call.order_bys().iter().all(|key| is_narrow(&key.expr)),
        false => call.order_bys().is_empty() && call.expressions().iter().all(is_narrow),
    };
    let (keys, calls) = (partial.group_expr().input_exprs(), partial.aggr_expr());
    (calls.iter().any(|call| joins(call)) || keys.iter().any(|key| is_tensor_key(key, input)))
        && keys.iter().all(is_narrow)
        && calls.iter().all(allows)
        && partial.filter_expr().iter().all(Option::is_none)
}

pub(super) fn in_one_step(node: Plan) -> Result<Transformed<Plan>> {
    fn plain(plan: &Plan, mode: AggregateMode) -> Option<&AggregateExec> {
        let aggregate = plan.downcast_ref::<AggregateExec>().filter(|aggregate| *aggregate.mode() == mode)?;
        let is_unordered = *aggregate.input_order_mode() == InputOrderMode::Linear;
        (is_unordered && aggregate.group_expr().is_single() && aggregate.limit_options().is_none()).then_some(aggregate)
    }
    let found = plain(&node, AggregateMode::FinalPartitioned).and_then(|last| {
        let deal = last.input().downcast_ref::<RepartitionExec>()?;
        let partial = plain(deal.input(), AggregateMode::Partial)?;
        gains_nothing(partial).then(|| (partial, deal.partitioning().partition_count()))
    });
    let Some((partial, threads)) = found else { return Ok(Transformed::no(node)) };
    let input = match partial.input().downcast_ref::<RepartitionExec>() {
        Some(deal) if matches!(deal.partitioning(), Partitioning::RoundRobinBatch(_)) => deal.input(),
        _ => partial.input(),
    };
    let dealt =
        RepartitionExec::try_new(input.clone(), Partitioning::Hash(partial.group_expr().input_exprs(), threads))?;
    let whole = AggregateExec::try_new(
        AggregateMode::SinglePartitioned,
        partial.group_expr().clone(),
        partial.aggr_expr().to_vec(),
        partial.filter_expr().to_vec(),
        Arc::new(dealt),
        partial.input_schema(),
    )?;
    Ok(Transformed::yes(Arc::new(whole)))
}
