//! The one `ExecutionPlan` behind all of our physical operators.

use std::fmt::{self, Debug};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{
    Boundedness, ChildrenPropertiesMode, EmissionType, ReplaceChildrenOptions,
};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricType, MetricsSet, Time};
use datafusion::physical_plan::statistics::{ChildStats, StatisticsArgs, StatisticsContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, Partitioning, PlanProperties,
};
use datafusion::prelude::SessionConfig;
use futures::{StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::io::batches::weight::bytes_of;

pub(crate) type Plan = Arc<dyn ExecutionPlan>;

/// What is particular to one operator. It is plain data, so that a plan can travel to another process.
pub(crate) trait Stage: Clone + Debug + Send + Sync + Serialize + DeserializeOwned + 'static {
    const NAME: &'static str;

    /// Whether each input must arrive as one partition, which the planner then keeps in row order.
    const WHOLE_INPUTS: bool = true;

    /// Whether a sort beneath is the query's own ORDER BY. Saying so lets the optimizer push sorts through, too.
    const KEEPS_SORT: bool = false;

    /// Whether the ordering and partitioning of its one input hold for it too.
    const IS_TRANSPARENT: bool = false;

    /// Like [`WHOLE_INPUTS`](Self::WHOLE_INPUTS), for a stage whose inputs differ.
    fn takes_whole(&self, _input: usize) -> bool {
        Self::WHOLE_INPUTS
    }

    fn partitions(&self, _inputs: &[Plan]) -> usize {
        1
    }

    fn statistics(&self, schema: &SchemaRef) -> Statistics {
        Statistics::new_unknown(schema)
    }

    /// The details that EXPLAIN prints.
    fn describe(&self) -> String;

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream>;
}

#[derive(Debug)]
pub(crate) struct Operator<S> {
    pub stage: S,
    pub inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl<S: Stage> Operator<S> {
    pub(crate) fn plan(stage: S, schema: SchemaRef, inputs: Vec<Plan>) -> Plan {
        if S::IS_TRANSPARENT {
            return Arc::new(Self {
                stage,
                properties: inputs[0].properties().clone(),
                inputs,
                metrics: Default::default(),
            });
        }
        let partitioning = Partitioning::UnknownPartitioning(stage.partitions(&inputs));
        let equivalences = EquivalenceProperties::new(schema);
        let properties =
            PlanProperties::new(equivalences, partitioning, EmissionType::Incremental, Boundedness::Bounded);
        Arc::new(Self { stage, inputs, properties: Arc::new(properties), metrics: Default::default() })
    }

    /// A leaf with the columns, partitions and ordering of `plan`.
    pub(crate) fn standing_for(stage: S, plan: &Plan) -> Plan {
        Arc::new(Self { stage, inputs: Vec::new(), properties: plan.properties().clone(), metrics: Default::default() })
    }

    pub(crate) fn output_schema(&self) -> SchemaRef {
        self.schema()
    }
}

impl<S: Stage> DisplayAs for Operator<S> {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match format {
            DisplayFormatType::TreeRender => f.write_str(&self.stage.describe()),
            _ => write!(f, "{}: {}", S::NAME, self.stage.describe()),
        }
    }
}

impl<S: Stage> ExecutionPlan for Operator<S> {
    fn name(&self) -> &str {
        S::NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        let needed = |input| match self.stage.takes_whole(input) {
            true => Distribution::SinglePartition,
            false => Distribution::UnspecifiedDistribution,
        };
        (0..self.inputs.len()).map(needed).collect()
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![S::KEEPS_SORT; self.inputs.len()]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.inputs.len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Self::plan(self.stage.clone(), self.schema(), children))
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        let request = || if S::IS_TRANSPARENT { ChildStats::At(partition) } else { ChildStats::Skip };
        self.inputs.iter().map(|_| request()).collect()
    }

    fn statistics_from_inputs(&self, inputs: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        if S::IS_TRANSPARENT {
            return Ok(inputs[0].clone());
        }
        let schema = self.schema();
        Ok(Arc::new(if args.partition().is_none() {
            self.stage.statistics(&schema)
        } else {
            Statistics::new_unknown(&schema)
        }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let time =
            MetricBuilder::new(&self.metrics).with_type(MetricType::Summary).subset_time("time_with_inputs", partition);
        Ok(measured(S::execute(self, partition, context)?, &self.metrics, partition, time))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

/// Counts the rows and bytes of `batches`, and adds to `time` what it takes to make them.
pub(super) fn measured(
    mut batches: SendableRecordBatchStream,
    metrics: &ExecutionPlanMetricsSet,
    partition: usize,
    time: Time,
) -> SendableRecordBatchStream {
    let summary = || MetricBuilder::new(metrics).with_type(MetricType::Summary);
    let (schema, rows, bytes) = (batches.schema(), summary().output_rows(partition), summary().output_bytes(partition));
    let counted = stream::poll_fn(move |waker| {
        let _timer = time.timer();
        batches.poll_next_unpin(waker).map_ok(|batch| {
            rows.add(batch.num_rows());
            bytes.add(bytes_of(&batch, 0..batch.num_rows()));
            batch
        })
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, counted))
}

pub(crate) fn with_inputs(plan: Plan, inputs: Vec<Plan>) -> Result<Plan> {
    plan.replace_children(inputs, ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute))
}

/// The plan with another first input.
pub(crate) fn with_input(plan: Plan, first: Plan) -> Result<Plan> {
    let inputs = std::iter::once(first).chain(plan.children().into_iter().skip(1).cloned()).collect();
    with_inputs(plan, inputs)
}

/// The same context with other settings.
pub(crate) fn with_config(
    context: &TaskContext,
    change: impl FnOnce(SessionConfig) -> SessionConfig,
) -> Arc<TaskContext> {
    copy_of(context).with_session_config(change(context.session_config().clone())).into()
}

pub(crate) fn copy_of(context: &TaskContext) -> TaskContext {
    TaskContext::new(
        context.task_id(),
        context.session_id(),
        context.session_config().clone(),
        context.scalar_functions().clone(),
        context.higher_order_functions().clone(),
        context.aggregate_functions().clone(),
        context.window_functions().clone(),
        context.runtime_env(),
    )
}

/// The number of rows that a plan will give, if that is certain.
pub(crate) fn exact_rows(plan: &Plan) -> Option<usize> {
    match StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new()).ok()?.num_rows {
        Precision::Exact(rows) => Some(rows),
        _ => None,
    }
}

pub(crate) fn likely_rows(plan: &Plan) -> Option<usize> {
    StatisticsContext::new().compute(plan.as_ref(), &StatisticsArgs::new()).ok()?.num_rows.get_value().copied()
}
