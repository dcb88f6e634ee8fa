//! Gives the errors of functions the row of the scanned table.
//!
//! A function knows only a row of its batch, and its error says so. Where the operators between it and a scan hand on
//! one whole batch at a time, that is the batch that the scan gave last.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage};
use super::portions::Portions;
use super::scan::{LastBatch, Scan};
use crate::Error;
use crate::sql::udf::aggregate::TensorAggregate;
use crate::sql::udf::convert::Convert;
use crate::sql::udf::scalar::TensorFunction;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NameRows;

impl Stage for NameRows {
    const NAME: &'static str = "NameRowsExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        "in errors".into()
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let last = Arc::new(LastBatch::default());
        let config = context.session_config().clone().with_extension(last.clone());
        // Expressions hold their functions, so the registry need not be copied for each partition.
        let (task, session, runtime) = (context.task_id(), context.session_id(), context.runtime_env());
        let context = TaskContext::new(
            task,
            session,
            config,
            HashMap::new(),
            HashMap::new(),
            HashMap::new(),
            HashMap::new(),
            runtime,
        );
        let batches = operator.inputs[0].execute(partition, context.into())?.map_err(move |error| {
            let DataFusionError::External(cause) = error.find_root() else { return error };
            let restated = cause.downcast_ref::<Error>().and_then(|ours| ours.in_table(last.rows()?));
            restated.map_or(error, Into::into)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), batches)))
    }
}

/// Puts [`NameRows`] above the highest operator that still sees the batches of a scan, if a kernel runs on the way.
pub(crate) fn naming_rows(node: Plan) -> Result<Transformed<Plan>> {
    let keeps_batches =
        |plan: &Plan| plan.is::<ProjectionExec>() || plan.is::<CooperativeExec>() || plan.is::<Operator<Portions>>();
    if !keeps_batches(&node) && !node.is::<FilterExec>() && !node.is::<AggregateExec>() {
        return Ok(Transformed::no(node));
    }
    let mut beneath = node.children()[0];
    while keeps_batches(beneath) {
        beneath = beneath.children()[0];
    }
    if Scan::of(beneath).is_none() || !node.exists(calls_a_kernel)? {
        return Ok(Transformed::no(node));
    }
    Ok(Transformed::new(Operator::plan(NameRows, node.schema(), vec![node]), true, TreeNodeRecursion::Jump))
}

pub(super) fn calls_a_kernel(plan: &Plan) -> Result<bool> {
    let aggregates = plan.downcast_ref::<AggregateExec>().map_or(&[][..], AggregateExec::aggr_expr);
    let mut found = aggregates.iter().any(|aggregate| aggregate.fun().inner().is::<TensorAggregate>());
    let is_kernel = |expr: &PhysicalExprRef| {
        let function = expr.downcast_ref::<ScalarFunctionExpr>().map(|call| call.fun().inner());
        Ok(function.is_some_and(|function| function.is::<TensorFunction>() || function.is::<Convert>()))
    };
    plan.apply_expressions(&mut |expr| {
        found |= expr.exists(is_kernel)?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}
