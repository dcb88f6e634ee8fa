//! What the rules that rewrite logical plans share.

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Union};
use datafusion::optimizer::OptimizerConfig;

/// Only PREPARE optimizes a plan that has not been analysed, and only it does so without a time for `now()`.
pub(crate) fn is_prepare(config: &dyn OptimizerConfig) -> bool {
    config.query_execution_start_time().is_none()
}

/// Applies `rewrite` to each expression of a node, inner ones first, and keeps the names of its columns.
pub(crate) fn rewrite_exprs(
    node: LogicalPlan,
    rewrite: fn(Expr, &DFSchema) -> Result<Transformed<Expr>>,
) -> Result<Transformed<LogicalPlan>> {
    let schema = match node.inputs()[..] {
        [only] => only.schema().clone(),
        ref several => merge_schema(several).into(),
    };
    let names = NamePreserver::new(&node);
    let keeping_name = |expr: Expr| {
        let name = names.save(&expr);
        Ok(expr.transform_up(|expr| rewrite(expr, &schema))?.update_data(|expr| name.restore(expr)))
    };
    node.map_expressions(|expr| match expr {
        Expr::GroupingSet(_) => expr.map_children(keeping_name),
        _ => keeping_name(expr),
    })
}

/// Applies `rewrite` from the leaves up, and renews the schemas above whatever it changes.
pub(super) fn rebuilding(
    plan: LogicalPlan,
    mut rewrite: impl FnMut(LogicalPlan) -> Result<Transformed<LogicalPlan>>,
) -> Result<Transformed<LogicalPlan>> {
    let mut is_stale = false;
    plan.transform_up_with_subqueries(|node| {
        let node = match node {
            node if !is_stale => node,
            LogicalPlan::Union(union) => LogicalPlan::Union(Union::try_new_with_loose_types(union.inputs)?),
            node => node.recompute_schema()?,
        };
        let rewritten = rewrite(node)?;
        is_stale |= rewritten.transformed;
        Ok(Transformed::new_transformed(rewritten.data, is_stale))
    })
}

pub(super) fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub(super) fn projected(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs, input.into()).map(LogicalPlan::Projection)
}
