//! Hides a finished plan from the optimizer, which would drop the ORDER BY of a view that no operator requires.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::{Statistics, internal_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlanProperties;
use serde::{Deserialize, Serialize};

use super::operator::exact_rows;
use super::operator::{Operator, Plan, Stage};

/// A leaf that stands for a whole plan until [`KeepOrder`](crate::sql::optimizer::keep_order::KeepOrder), the last rule, opens it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sealed {
    #[serde(skip)]
    plan: Option<Plan>,
}

impl Sealed {
    pub(crate) fn around(plan: Plan) -> Plan {
        Operator::plan(Self { plan: Some(plan.clone()) }, plan.schema(), Vec::new())
    }

    pub(crate) fn open(plan: &Plan) -> Option<Plan> {
        plan.downcast_ref::<Operator<Self>>()?.stage.plan.clone()
    }
}

impl Stage for Sealed {
    const NAME: &'static str = "SealedExec";

    fn partitions(&self, _: &[Plan]) -> usize {
        self.plan.as_ref().map_or(1, |plan| plan.output_partitioning().partition_count())
    }

    fn statistics(&self, schema: &SchemaRef) -> Statistics {
        let rows = self.plan.as_ref().and_then(exact_rows);
        Statistics::new_unknown(schema).with_num_rows(rows.map_or(Precision::Absent, Precision::Exact))
    }

    fn describe(&self) -> String {
        "a view".into()
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let Some(plan) = &operator.stage.plan else { return internal_err!("a sealed plan cannot travel") };
        plan.execute(partition, context)
    }
}
