//! Hands stages to the scheduler, and reads the output of the last.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ballista_core::config as names;
use ballista_core::error::BallistaError;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::{ExecuteQueryParams, GetJobStatusResult, KeyValuePair, PartitionLocation};
use datafusion::common::internal_err;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::common::collect;
use futures::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use tonic::{Code, Request, Streaming};

use super::client::Cluster;
use super::exchange::{fetch, planned};
use super::failure::{START_OVER, unpack};
use super::link::MESSAGE_BYTES;
use super::piece::Piece;
use super::task::read_notes;
use crate::Error;
use crate::sql::exec::operator::{Operator, Plan, with_config};
use crate::sql::exec::per_batch::PerBatch;

/// What one task should read.
const TASK_BYTES: usize = 256 << 20;

/// The scheduler keeps a record for each pair of tasks in a shuffle, so a stage has no more, unless threads would idle.
const MAX_TASKS: usize = 1024;

const ATTEMPTS: usize = 3;

/// One statement on its way through a cluster.
pub(super) struct Job {
    pub cluster: Cluster,
    pub context: Arc<TaskContext>,
    has_relative_paths: AtomicBool,
}

impl Job {
    /// Every stage gets the batch size that `plan` asks for.
    pub(super) fn new(cluster: Cluster, plan: &Plan, context: &TaskContext) -> Result<Self> {
        let mut batch_rows = context.session_config().batch_size();
        plan.apply(|node| {
            if let Some(&PerBatch::BatchRows(rows)) =
                node.downcast_ref::<Operator<PerBatch>>().map(|relay| &relay.stage)
            {
                batch_rows = batch_rows.min(rows);
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let context = with_config(context, |config| config.with_batch_size(batch_rows));
        Ok(Self { cluster, context, has_relative_paths: AtomicBool::new(false) })
    }

    /// How many tasks share `bytes` that can be divided among `most`.
    pub(super) fn tasks_for(&self, bytes: usize, most: usize) -> usize {
        let slots = self.cluster.slots;
        // Whole rounds keep every thread busy to the end.
        let rounds = bytes.div_ceil(TASK_BYTES).div_ceil(slots).min(MAX_TASKS / slots).max(1);
        (rounds * slots).min(most).max(1)
    }

    /// From now on, errors name files as the user did.
    pub(super) fn note_relative_paths(&self) {
        self.has_relative_paths.store(true, Ordering::Relaxed);
    }

    /// The note that each task of `piece` gives.
    pub(super) async fn notes<T: DeserializeOwned>(&self, piece: Piece) -> Result<Vec<T>> {
        read_notes(&collect(self.run(piece).await?).await?)
    }

    /// The rows of `piece`, task after task.
    pub(super) async fn run(&self, piece: Piece) -> Result<SendableRecordBatchStream> {
        let (tasks, schema) = (piece.tasks(), piece.plan.schema());
        let plan = super::codec::encode(&piece.seal(false)?)?;
        if plan.len() > MESSAGE_BYTES - (1 << 20) {
            let (size, limit) = (plan.len() >> 20, MESSAGE_BYTES >> 20);
            let advice = "COPY the tables in memory and the results of subqueries to files, and join those";
            return Err(
                error!(Limit, "the plan has {size}MB, and a cluster takes less than {limit}MB; {advice}").into()
            );
        }
        let mut attempts = 1;
        let (locations, lease) = loop {
            match self.submit(plan.clone()).await {
                Err(error) if attempts < ATTEMPTS && error.to_string() == START_OVER => attempts += 1,
                outcome => break outcome?,
            }
        };
        // A task that ran twice is listed twice, and the later run counts.
        let numbered =
            locations.into_iter().filter_map(|place| Some((place.partition_id.as_ref()?.partition_id, place)));
        let locations: BTreeMap<_, _> = numbered.collect();
        if locations.len() != tasks {
            return internal_err!("{tasks} tasks gave {} outputs", locations.len());
        }
        let batches = stream::iter(locations.into_values()).flat_map(move |location| {
            let _the_outputs_last_as_long_as = &lease;
            fetch(location)
        });
        Ok(planned(batches.map_err(without_wrapper).boxed(), schema))
    }

    /// Waits for the end of a job. The scheduler cancels it, or removes its outputs, once the stream is dropped.
    async fn submit(&self, plan: Vec<u8>) -> crate::Result<(Vec<PartitionLocation>, Streaming<GetJobStatusResult>)> {
        let link = &self.cluster.link;
        let refused = |status: tonic::Status| match status.code() {
            Code::FailedPrecondition | Code::InvalidArgument => {
                error!(Io, "{link} cannot run the job: {}", status.message())
            }
            _ => error!(Io, "lost {link} before the job had ended"),
        };
        let mut request = Request::new(ExecuteQueryParams {
            query: Some(Query::PhysicalPlan(plan)),
            settings: self.settings(),
            session_id: "tensorcol".into(),
            operation_id: String::new(),
        });
        ballista_core::version::insert_version_header(request.metadata_mut());
        let mut answers = link.connect().await?.execute_query_push(request).await.map_err(refused)?.into_inner();
        let answer = answers.message().await.map_err(refused)?;
        match answer.and_then(|answer| answer.status?.status) {
            Some(Status::Successful(job)) => Ok((job.partition_location, answers)),
            Some(Status::Failed(job)) => Err(self.as_typed(unpack(&job.error))),
            _ => Err(refused(tonic::Status::unknown(""))),
        }
    }

    fn as_typed(&self, error: Error) -> Error {
        match std::env::current_dir() {
            Ok(folder) if self.has_relative_paths.load(Ordering::Relaxed) && folder.parent().is_some() => {
                Error::new(error.kind(), error.to_string().replace(&*folder.join("").to_string_lossy(), ""))
            }
            _ => error,
        }
    }

    /// The session's settings, and then what a task needs otherwise.
    fn settings(&self) -> Vec<KeyValuePair> {
        let config = self.context.session_config();
        let batch_rows = config.batch_size().to_string();
        let for_tasks = [
            ("datafusion.execution.target_partitions", "1"),
            // A partition would read the files of the others, whom it takes to be idle.
            ("datafusion.execution.enable_file_stream_work_stealing", "false"),
            ("datafusion.optimizer.enable_round_robin_repartition", "false"),
            ("datafusion.optimizer.repartition_file_scans", "false"),
            (names::BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, "1"),
            (names::BALLISTA_SHUFFLE_SORT_BASED_BATCH_SIZE, batch_rows.as_str()),
            (names::BALLISTA_SHUFFLE_COMPRESSION_CODEC, "none"),
            (names::BALLISTA_SHUFFLE_WRITER_CHANNEL_CAPACITY, "2"),
            (names::BALLISTA_CLIENT_IO_RETRY_WAIT_TIME_MS, "500"),
        ];
        let own =
            config.options().entries().into_iter().map(|entry| KeyValuePair { key: entry.key, value: entry.value });
        own.chain(for_tasks.map(|(key, value)| KeyValuePair { key: key.into(), value: Some(value.into()) })).collect()
    }
}

fn without_wrapper(error: DataFusionError) -> DataFusionError {
    match BallistaError::from(error) {
        BallistaError::FetchFailed(.., message) => error!(Io, "{message}").into(),
        other => other.into_datafusion(),
    }
}
