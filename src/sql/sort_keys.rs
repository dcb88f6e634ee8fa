//! Computes the keys of an ORDER BY once, beneath the sort.
//!
//! With a LIMIT, DataFusion evaluates a key three times: for the heap, and twice in the filter that skips rows. The
//! sort also holds on to the tensors that the key was made from, although the result may not need them.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Sort};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::prelude::ident;

use super::scalar::TensorFunction;

#[derive(Debug)]
pub(crate) struct SortKeys;

fn calls_a_kernel(key: &Expr) -> bool {
    let is_ours = |part: &Expr| matches!(part, Expr::ScalarFunction(call) if call.func.inner().is::<TensorFunction>());
    key.exists(|part| Ok(is_ours(part))).unwrap_or(false)
}

impl OptimizerRule for SortKeys {
    fn name(&self) -> &str {
        "tensorcol_sort_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let Sort { expr: mut keys, input, fetch } = match plan {
            LogicalPlan::Sort(sort) if sort.expr.iter().any(|key| calls_a_kernel(&key.expr)) => sort,
            other => return Ok(Transformed::no(other)),
        };
        let columns: Vec<Expr> = input.schema().columns().into_iter().map(Expr::Column).collect();
        let mut computed = columns.clone();
        for key in keys.iter_mut().filter(|key| calls_a_kernel(&key.expr)) {
            let name = config.alias_generator().next("__sort_key");
            computed.push(std::mem::replace(&mut key.expr, ident(&name)).alias(name));
        }
        let input = Arc::new(LogicalPlan::Projection(Projection::try_new(computed, input)?));
        let sorted = Arc::new(LogicalPlan::Sort(Sort { expr: keys, input, fetch }));
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns, sorted)?)))
    }
}
