//! UPDATE and DELETE pick the filters out of their optimized plan, and ignore whatever else chose the rows.
//!
//! A table in memory also changes while the statement is being planned, one partition after another.
//!
//! <https://github.com/apache/datafusion/issues/24654>

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{not_impl_err, plan_err};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::logical_expr::{DmlStatement, Expr, LogicalPlan, WriteOp};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;

use crate::sql::exec::operator::Plan;
use crate::sql::exec::write::count_batch;

fn as_change(plan: &LogicalPlan) -> Option<&DmlStatement> {
    match plan {
        LogicalPlan::Dml(change) if matches!(change.op, WriteOp::Update | WriteOp::Delete) => Some(change),
        LogicalPlan::Analyze(analyze) => as_change(&analyze.input),
        _ => None,
    }
}

/// Refuses what would hit the wrong rows. For a statement that hits none, it gives the whole plan.
pub(crate) async fn settle_dml(plan: &LogicalPlan, session: &dyn Session) -> Result<Option<Plan>> {
    if let LogicalPlan::Explain(explain) = plan
        && let Some(change) = as_change(&explain.plan)
    {
        return not_impl_err!("EXPLAIN would carry the {} out; explain a SELECT with its condition", verb(change));
    }
    let Some(change) = as_change(plan) else { return Ok(None) };
    let mut step = match &*change.input {
        LogicalPlan::Projection(assignments) if !has_subquery(&change.input) => &*assignments.input,
        other => other,
    };
    while matches!(step, LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_)) && !has_subquery(step) {
        step = step.inputs()[0];
    }
    match step {
        LogicalPlan::EmptyRelation(_) => {
            let schema = Arc::new(Schema::new(vec![Field::new("count", DataType::UInt64, false)]));
            Ok(Some(MemorySourceConfig::try_new_exec(&[vec![count_batch(schema.clone(), 0)?]], schema, None)?))
        }
        LogicalPlan::TableScan(scan) if scan.fetch.is_none() && !has_subquery(step) => {
            // Any row that fails does so here, before another has changed.
            let mut trial = execute_stream(session.create_physical_plan(&change.input).await?, session.task_ctx())?;
            while trial.try_next().await?.is_some() {}
            Ok(None)
        }
        _ => plan_err!(
            "{} cannot have a subquery, a join or a LIMIT; write CREATE OR REPLACE TABLE ... AS SELECT",
            verb(change)
        ),
    }
}

fn verb(change: &DmlStatement) -> String {
    change.op.name().to_uppercase()
}

fn has_subquery(node: &LogicalPlan) -> bool {
    let is_subquery = |part: &Expr| Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_)));
    node.expressions().iter().any(|expr| expr.exists(is_subquery).unwrap_or(true))
}

/// A rule that would move parts of an UPDATE or DELETE into projections, from where they are not picked up.
#[derive(Debug)]
pub(crate) struct SparingDml(Arc<dyn OptimizerRule + Send + Sync>);

impl SparingDml {
    pub(crate) fn if_needed(rule: Arc<dyn OptimizerRule + Send + Sync>) -> Arc<dyn OptimizerRule + Send + Sync> {
        if rule.name() == "common_sub_expression_eliminate" { Arc::new(Self(rule)) } else { rule }
    }
}

impl OptimizerRule for SparingDml {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if as_change(&plan).is_some() { Ok(Transformed::no(plan)) } else { self.0.rewrite(plan, config) }
    }
}
