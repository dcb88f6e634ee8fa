//! Keeps rows in input order while several threads work on them.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage};
use crate::io::batches::weight::bytes_of;
use crate::sql::memory::COALESCED_BYTES;

/// Batches that one partition may have ready before its turn.
const READY_BATCHES: usize = 8;

/// Runs a few partitions at a time and delivers them one after another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InOrder;

impl Stage for InOrder {
    const NAME: &'static str = "InOrderExec";
    const WHOLE_INPUTS: bool = false;

    fn describe(&self) -> String {
        "partitions in turn".into()
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (input, ahead) = (operator.inputs[0].clone(), context.session_config().target_partitions() + 1);
        let mut waiting = 0..input.output_partitioning().partition_count();
        let mut running = VecDeque::new();
        let turns = std::iter::from_fn(move || {
            running.extend(
                waiting
                    .by_ref()
                    .take(ahead - running.len())
                    .map(|partition| start(input.clone(), partition, context.clone())),
            );
            running.pop_front()
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), futures::stream::iter(turns).flatten())))
    }
}

fn start(input: Plan, partition: usize, context: Arc<TaskContext>) -> SendableRecordBatchStream {
    let mut ready = RecordBatchReceiverStream::builder(input.schema(), READY_BATCHES);
    let sender = ready.tx();
    ready.spawn(async move {
        // An error waits its turn too, so that the first faulty row is the one reported.
        let mut batches =
            std::pin::pin!(futures::stream::once(async { input.execute(partition, context) }).try_flatten());
        while let Some(batch) = batches.next().await {
            // A large batch waits for the room of several.
            let bytes = batch.as_ref().map_or(0, |batch| bytes_of(batch, 0..batch.num_rows()));
            let (room, failed) = (bytes.div_ceil(COALESCED_BYTES).clamp(1, READY_BATCHES), batch.is_err());
            if sender.reserve_many(room).await.map(drop).is_err() || sender.send(batch).await.is_err() || failed {
                break;
            }
        }
        Ok(())
    });
    ready.build()
}
