//! Computes the keys of an ORDER BY or a window once, beneath the sort.
//!
//! With a LIMIT, DataFusion evaluates a key three times: for the heap, and twice in the filter that skips rows. The
//! sort also holds on to the tensors that the key was made from, although the result may not need them.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::prelude::ident;

use crate::sql::udf::scalar::TensorFunction;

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
        if !matches!(plan, LogicalPlan::Sort(_) | LogicalPlan::Window(_)) {
            return Ok(Transformed::no(plan));
        }
        let (input, results) = (plan.inputs()[0].clone(), plan.schema().columns());
        let (names, mut computed) = (NamePreserver::new(&plan), Vec::new());
        let mut extract = |key: &mut Expr| {
            if calls_a_kernel(key) {
                let name = config.alias_generator().next("__sort_key");
                computed.push(std::mem::replace(key, ident(&name)).alias(name));
            }
        };
        let mut exprs = plan.expressions();
        for expr in &mut exprs {
            if matches!(plan, LogicalPlan::Sort(_)) {
                extract(expr);
            } else if let Expr::WindowFunction(mut call) = expr.clone().unalias() {
                let (name, params) = (names.save(expr), &mut call.params);
                params
                    .order_by
                    .iter_mut()
                    .map(|key| &mut key.expr)
                    .chain(&mut params.partition_by)
                    .for_each(&mut extract);
                *expr = name.restore(Expr::WindowFunction(call));
            }
        }
        if computed.is_empty() {
            return Ok(Transformed::no(plan));
        }
        let columns = input.schema().columns().into_iter().map(Expr::Column).chain(computed).collect();
        let sorted =
            plan.with_new_exprs(exprs, vec![LogicalPlan::Projection(Projection::try_new(columns, input.into())?)])?;
        let results = results.into_iter().map(Expr::Column).collect();
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(results, sorted.into())?)))
    }
}
