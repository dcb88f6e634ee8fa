//! With groups, `min` and `max` of floats start from the largest finite value, and keep or drop a NaN by chance.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, cast};

use super::Touch;
use crate::array::values::cast::one_nan;
use crate::sql::rewriting::{columns_of, projected};

/// Takes the extreme of integers that have the order of the floats.
pub(super) fn cure(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Aggregate(aggregate) = &node else { return Ok(Transformed::no(node)) };
    let (mut calls, mut results) = (aggregate.aggr_expr.clone(), columns_of(&node));
    let first = results.len() - calls.len();
    for (expr, (result, field)) in calls.iter_mut().zip(results.iter_mut().zip(node.schema().fields()).skip(first)) {
        if let Expr::AggregateFunction(mut call) = expr.clone().unalias()
            && ["min", "max"].contains(&call.func.name())
            && field.data_type().is_floating()
        {
            let value = call.params.args.remove(0).cast_to(&DataType::Float64, aggregate.input.schema())?;
            call.params.args.push(Touch::Ranked.around(value));
            *expr = Expr::AggregateFunction(call).alias(field.name());
            let extreme = Touch::Unranked.around(result.clone());
            *result = cast(extreme, field.data_type().clone()).alias(field.name());
        }
    }
    if calls == aggregate.aggr_expr {
        return Ok(Transformed::no(node));
    }
    let ranked = Aggregate::try_new(aggregate.input.clone(), aggregate.group_expr.clone(), calls)?;
    projected(LogicalPlan::Aggregate(ranked), results).map(Transformed::yes)
}

/// Reverses the order of the negative numbers. It is its own inverse.
fn mirrored(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

pub(super) fn ranked(floats: &ArrayRef) -> ArrayRef {
    Arc::new(
        floats.as_primitive::<Float64Type>().unary::<_, Int64Type>(|value| mirrored(one_nan(value).to_bits() as i64)),
    )
}

pub(super) fn unranked(ranks: &ArrayRef) -> ArrayRef {
    Arc::new(ranks.as_primitive::<Int64Type>().unary::<_, Float64Type>(|rank| f64::from_bits(mirrored(rank) as u64)))
}
