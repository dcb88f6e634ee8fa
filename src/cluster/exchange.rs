//! Reading what the tasks of an earlier stage have written.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use ballista_core::client::BallistaClient;
use ballista_core::error::BallistaError;
use ballista_core::execution_plans::ShuffleReaderExec;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::protobuf::PartitionLocation;
use ballista_core::serde::scheduler::PartitionId;
use datafusion::common::{internal_datafusion_err, internal_err};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use serde::{Deserialize, Serialize};

use super::link::{MESSAGE_BYTES, watchful};
use super::task::{Assignment, as_planned, setting};
use crate::sql::operator::{Operator, Plan, Stage, with_config};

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
        let Some(source) = assignment.sources.get(&operator.stage.source) else {
            return internal_err!("a task lacks one of its inputs");
        };
        let batches = if operator.stage.is_whole {
            fetch(location(source, partition)?)
        } else {
            // Asked for single rows, the reader hands batches on as they are, and does not join wide ones.
            source.execute(assignment.place, with_config(&context, |config| config.with_batch_size(1)))?.boxed()
        };
        Ok(planned(batches, schema))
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

/// Where the output of one task is. If the task ran twice, the later run counts.
fn location(source: &Plan, partition: usize) -> Result<PartitionLocation> {
    let merged = source.children().first().copied().unwrap_or(source);
    let found = merged.downcast_ref::<ShuffleReaderExec>().and_then(|reader| reader.partition.get(partition)?.last());
    let found = found.ok_or_else(|| internal_datafusion_err!("the output of a task is missing"))?;
    found.clone().try_into().map_err(BallistaError::into_datafusion)
}

/// The output of one task, as it is asked for. Ballista's reader would hold all of it in memory first, and its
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
