//! Runs windows that need whole partitions a few partitions at a time. DataFusion would hold all rows, uncounted.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{concat, partition};
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::WindowAggExec;
use futures::{TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage, with_input};

pub(crate) fn by_partitions(node: Plan) -> Result<Transformed<Plan>> {
    Ok(match node.is::<WindowAggExec>() {
        true => Transformed::yes(Operator::plan(ByPartitions, node.schema(), vec![node])),
        false => Transformed::no(node),
    })
}

/// Stands above the window, and feeds copies of it from the window's own input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ByPartitions;

impl Stage for ByPartitions {
    const NAME: &'static str = "WindowPartitionsExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        "a few partitions at a time".into()
    }

    fn execute(operator: &Operator<Self>, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let plan = operator.inputs[0].clone();
        let Some(window) = plan.downcast_ref::<WindowAggExec>() else { return plan.execute(part, context) };
        let cutter = Cutter {
            input: Some(window.input().execute(part, context.clone())?),
            keys: window.window_expr()[0].partition_by().to_vec(),
            held: Vec::new(),
            memory: MemoryConsumer::new("a partition of a window function").register(context.memory_pool()),
        };
        let results = stream::try_unfold(cutter, Cutter::next).and_then(move |batches| {
            let given = Operator::standing_for(Given { batches }, plan.children()[0]);
            std::future::ready(with_input(plan.clone(), given).and_then(|window| window.execute(part, context.clone())))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), results.try_flatten())))
    }
}

struct Cutter {
    input: Option<SendableRecordBatchStream>,
    keys: Vec<PhysicalExprRef>,
    held: Vec<RecordBatch>,
    memory: MemoryReservation,
}

impl Cutter {
    /// The next rows that end where a partition does.
    async fn next(mut self) -> Result<Option<(Vec<RecordBatch>, Self)>> {
        let Some(mut input) = self.input.take() else { return Ok(None) };
        self.memory.free();
        while let Some(batch) = input.try_next().await? {
            let columns = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
            // The window copies its rows into one batch.
            self.memory.try_grow(2 * columns.sum::<Result<usize, _>>()?)?;
            if let Some(start) = self.last_start(&batch)? {
                self.held.push(batch.slice(0, start));
                let whole = std::mem::replace(&mut self.held, vec![batch.slice(start, batch.num_rows() - start)]);
                return Ok(Some((whole, Self { input: Some(input), ..self })));
            }
            self.held.extend((batch.num_rows() > 0).then_some(batch));
        }
        Ok(Some((std::mem::take(&mut self.held), self)))
    }

    /// The last row of `batch` that starts a partition, once some rows are held.
    fn last_start(&self, batch: &RecordBatch) -> Result<Option<usize>> {
        let Some(before) = self.held.last().filter(|_| !self.keys.is_empty()) else { return Ok(None) };
        let before = before.slice(before.num_rows() - 1, 1);
        let values = |key: &PhysicalExprRef, rows: &RecordBatch| key.evaluate(rows)?.into_array(rows.num_rows());
        let keys = self.keys.iter().map(|key| Ok(concat(&[&values(key, &before)?, &values(key, batch)?])?));
        let ranges = partition(&keys.collect::<Result<Vec<_>>>()?)?.ranges();
        Ok(ranges.last().and_then(|last| last.start.checked_sub(1)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Given {
    #[serde(skip)]
    batches: Vec<RecordBatch>,
}

impl Stage for Given {
    const NAME: &'static str = "GivenRowsExec";

    fn describe(&self) -> String {
        format!("batches={}", self.batches.len())
    }

    fn execute(operator: &Operator<Self>, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = stream::iter(operator.stage.batches.clone().into_iter().map(Ok));
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), batches)))
    }
}
