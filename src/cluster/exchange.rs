//! Reading what the tasks of an earlier stage have written.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use ballista_core::client::BallistaClient;
use ballista_core::error::BallistaError;
use ballista_core::execution_plans::ShuffleReaderExec;
use ballista_core::extension::{BallistaConfigGrpcEndpoint, SessionConfigExt};
use ballista_core::serde::protobuf::PartitionLocation;
use ballista_core::serde::scheduler::{PartitionId, PartitionLocation as Block};
use datafusion::common::{internal_datafusion_err, internal_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use serde::{Deserialize, Serialize};

use super::failure::START_OVER;
use super::link::{MESSAGE_BYTES, watchful};
use super::task::{Assignment, as_planned, setting};
use crate::sql::exec::operator::{Operator, Plan, Stage, with_config};

/// A leaf that stands for an earlier stage. It leaves out the keys that were added for the exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Input {
    pub source: usize,
    pub partitions: usize,
    /// Whether a partition is the output of one task, in order. If not, it has the rows of all tasks with some keys.
    pub is_whole: bool,
}

impl Stage for Input {
    const NAME: &'static str = "TensorInputExec";

    fn partitions(&self, _: &[Plan]) -> usize {
        self.partitions
    }

    fn describe(&self) -> String {
        format!("{self:?}")
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (assignment, schema) = (setting::<Assignment>(&context)?, operator.output_schema());
        let source = assignment.sources.get(&operator.stage.source);
        let reader = source.map(|source| source.children().first().copied().unwrap_or(source));
        let Some(reader) = reader.and_then(|reader| reader.downcast_ref::<ShuffleReaderExec>()) else {
            return internal_err!("a task lacks one of its inputs");
        };
        let batches = if operator.stage.is_whole {
            // If a task ran twice, the later run counts.
            let output = reader.partition.get(partition).and_then(|runs| runs.last());
            fetch_each([output.ok_or_else(|| internal_datafusion_err!("the output of a task is missing"))?])?
        } else if can_hold(&reader.partition[assignment.place], &context) {
            // Asked for single rows, the reader hands batches on as they are, and does not join wide ones.
            let batches =
                reader.execute(assignment.place, with_config(&context, |config| config.with_batch_size(1)))?;
            batches.map_err(as_lost).boxed()
        } else {
            // Each task begins with another block, so that they do not all ask one executor.
            let blocks = &reader.partition[assignment.place];
            fetch_each(blocks.iter().cycle().skip(assignment.ticket.number).take(blocks.len()))?
        };
        Ok(planned(batches, schema))
    }
}

/// Ballista's reader does not see a lost executor in a connection that breaks before the first batch.
fn as_lost(error: DataFusionError) -> DataFusionError {
    match error.find_root() {
        DataFusionError::External(inner) if matches!(inner.downcast_ref(), Some(BallistaError::ArrowError(_))) => {
            DataFusionError::Execution(START_OVER.into())
        }
        _ => error,
    }
}

pub(super) fn planned(
    batches: BoxStream<'static, Result<RecordBatch>>,
    schema: SchemaRef,
) -> SendableRecordBatchStream {
    let output = schema.clone();
    Box::pin(RecordBatchStreamAdapter::new(
        schema,
        batches.and_then(move |batch| future::ready(as_planned(&batch, &output))),
    ))
}

/// Whether the blocks that Ballista's reader fetches ahead are small beside the memory of the task.
fn can_hold(blocks: &[Block], context: &TaskContext) -> bool {
    let ahead = context.session_config().ballista_config().shuffle_reader_max_bytes_in_flight();
    let held = blocks.iter().filter_map(|block| block.partition_stats.num_bytes()).fold(ahead, u64::max);
    !matches!(context.memory_pool().memory_limit(), MemoryLimit::Finite(limit) if held > limit as u64 / 8)
}

fn fetch_each<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Result<BoxStream<'static, Result<RecordBatch>>> {
    let locations = blocks.into_iter().map(|block| block.clone().try_into().map_err(BallistaError::into_datafusion));
    Ok(stream::iter(locations.collect::<Result<Vec<PartitionLocation>>>()?).flat_map(fetch).boxed())
}

/// What one task wrote, as it is asked for. Ballista's reader would hold all of it in memory first, and its
/// client would send each batch as one message, whose size is limited.
pub(super) fn fetch(location: PartitionLocation) -> BoxStream<'static, Result<RecordBatch>> {
    let (layout, file) = (location.layout(), location.file_id);
    let executor = location.executor_meta.unwrap_or_default();
    let id: PartitionId = location.partition_id.unwrap_or_default().into();
    let rows = location.partition_stats.unwrap_or_default().num_rows;
    let (name, stage, partition) = (executor.id.clone(), id.stage_id, id.partition_id);
    let address = format!("{}:{}", executor.host, executor.port);
    // On this error the scheduler has the output made again.
    let lost = move |reason: String| {
        log::debug!("cannot fetch rows from {address}: {reason}");
        let message = format!("lost the executor at {address}, which held some of the rows");
        BallistaError::FetchFailed(name.clone(), stage, partition, message).into_datafusion()
    };
    let opened = async move {
        let settings = Arc::new(BallistaConfigGrpcEndpoint::new(Arc::new(|endpoint| Ok(watchful(endpoint)))));
        let (host, port) = (&executor.host, executor.port as u16);
        let mut client = BallistaClient::try_new(host, port, MESSAGE_BYTES, false, Some(settings), 1, 0, 0, 0).await?;
        client.fetch_partition(&executor.id, &id, file, layout, false).await
    };
    let batches = stream::once(opened).map_err(BallistaError::into_datafusion).try_flatten().boxed();
    let counted = stream::try_unfold((batches, rows), |(mut batches, left)| async move {
        match batches.try_next().await.map_err(|error| error.to_string())? {
            Some(batch) => Ok(Some((batch.clone(), (batches, left - batch.num_rows() as i64)))),
            None if left == 0 => Ok(None),
            None => Err(format!("{left} rows are missing")),
        }
    });
    counted.map_err(lost).boxed()
}
