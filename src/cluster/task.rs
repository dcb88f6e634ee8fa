//! One stage of a job, as Ballista sees it.
//!
//! Ballista's scheduler rewrites the plans that it is given, and knows nothing of the order that ours keep. So each
//! stage travels sealed in a [`Task`], and the scheduler sees only the exchanges between them. Nor does Ballista tell
//! a task which one it is, but it does cut a table in memory into one partition for each: those are the tickets.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::common::{exec_err, internal_datafusion_err, internal_err};
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::common::collect;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::prelude::SessionConfig;
use futures::{TryFutureExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Handle};

use super::failure::{START_OVER, pack};
use crate::compute::shuffle::rows::batch_of;
use crate::io::Table;
use crate::sql::codec::garbled;
use crate::sql::errors::Stretch;
use crate::sql::exec::operator::{Operator, Plan, Stage, copy_of, with_config};
use crate::sql::exec::scan::Part;
use crate::sql::memory::{SharedMemory, bound_calls};

/// What sets one task apart from the others of its stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ticket {
    /// The partition of the stage that it computes.
    pub number: usize,
    /// Where its rows stand among those of all tasks, if that is known.
    pub rows: Option<Range<usize>>,
    /// The destinations that an exchange sends it.
    pub destinations: Range<usize>,
    /// What it scans.
    pub parts: Vec<Part>,
    /// The output that it writes to, if there are several.
    pub output: usize,
}

/// A table of notes has one column of JSON.
pub(super) fn note_schema() -> SchemaRef {
    Schema::new(vec![Field::new("note", DataType::Utf8, false)]).into()
}

pub(super) fn note(value: &impl Serialize) -> Result<RecordBatch> {
    let text = StringArray::from(vec![serde_json::to_string(value).map_err(garbled)?]);
    Ok(RecordBatch::try_new(note_schema(), vec![Arc::new(text)])?)
}

pub(super) fn read_notes<T: DeserializeOwned>(batches: &[RecordBatch]) -> Result<Vec<T>> {
    let texts = batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>().iter().flatten());
    texts.map(|text| serde_json::from_str(text).map_err(garbled)).collect()
}

/// The leading columns of a batch, under the fields that were planned for them.
pub(super) fn as_planned(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    Ok(batch_of(schema.clone(), batch.columns()[..schema.fields().len()].to_vec(), batch.num_rows())?)
}

/// What the tasks of one executor share.
pub(super) struct Workshop {
    /// Ballista's own threads have small stacks.
    threads: Handle,
    /// Where Ballista has a folder for each job.
    folder: PathBuf,
    /// The memory limit of one task.
    pub task_bytes: usize,
    /// The tables that tasks have open, by the number of their scan.
    pub tables: Mutex<HashMap<u64, Weak<Table>>>,
}

impl Workshop {
    /// The threads last as long as the process, as the executor's do.
    pub(super) fn start(threads: usize, stack_bytes: usize, memory: usize, folder: PathBuf) -> crate::Result<Self> {
        let runtime =
            Builder::new_multi_thread().worker_threads(threads).thread_stack_size(stack_bytes).enable_all().build()?;
        let (task_bytes, threads) = (memory / threads, Box::leak(Box::new(runtime)).handle().clone());
        Ok(Self { threads, folder, task_bytes, tables: Mutex::default() })
    }

    /// Puts a session's rules for memory in place of Ballista's.
    fn bounded(&self, context: &TaskContext) -> Result<Arc<TaskContext>> {
        let pool = Arc::new(SharedMemory::new(self.task_bytes));
        let runtime = RuntimeEnvBuilder::from_runtime_env(&context.runtime_env()).with_memory_pool(pool).build_arc()?;
        let mut config = context.session_config().clone();
        bound_calls(&mut config, self.task_bytes);
        Ok(copy_of(context).with_session_config(config).with_runtime(runtime).into())
    }
}

/// What the operators inside a task know of it.
pub(super) struct Assignment {
    pub ticket: Ticket,
    /// The readers of earlier stages, by their numbers.
    pub sources: HashMap<usize, Plan>,
    /// The partition at which Ballista's readers have this task's rows.
    pub place: usize,
}

/// Something that [`Task`] or the executor has put in the settings.
pub(super) fn setting<T: Send + Sync + 'static>(context: &TaskContext) -> Result<Arc<T>> {
    context.session_config().get_extension().ok_or_else(|| internal_datafusion_err!("this runs on executors only"))
}

/// Its first input is the tickets, and the others are exchanges.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Task {
    /// The stage's plan, in Base64.
    plan: Arc<str>,
    /// For each exchange: its number, and whether every task may read all of it.
    sources: Vec<(usize, bool)>,
    /// When Ballista starts a stage again, it forgets to withdraw what tasks had already sent on by hash.
    cannot_be_redone: bool,
}

impl Task {
    pub(super) fn new(plan: &Plan, sources: Vec<(usize, bool)>, cannot_be_redone: bool) -> Result<Self> {
        Ok(Self { plan: BASE64_STANDARD.encode(super::codec::encode(plan)?).into(), sources, cannot_be_redone })
    }

    async fn start(
        &self,
        inputs: &[Plan],
        place: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let tickets = read_notes::<Ticket>(&collect(inputs[0].execute(place, context.clone())?).await?)?;
        let [ticket] = <[_; 1]>::try_from(tickets).map_err(|_| internal_datafusion_err!("a task needs one ticket"))?;
        let bytes = BASE64_STANDARD.decode(&*self.plan).map_err(|error| internal_datafusion_err!("{error}"))?;
        let plan = super::codec::decode(&bytes, &context)?;
        let is_alone = plan.output_partitioning().partition_count() == 1;
        let stretch = Stretch(ticket.rows.as_ref().map(|rows| rows.start).or(is_alone.then_some(0)));
        let sources = self.sources.iter().map(|source| source.0).zip(inputs[1..].iter().cloned()).collect();
        let (number, assignment) = (ticket.number, Assignment { ticket, sources, place });
        let settings =
            |config: SessionConfig| config.with_extension(Arc::new(assignment)).with_extension(Arc::new(stretch));
        plan.execute(number, with_config(&context, settings))
    }
}

impl Stage for Task {
    const NAME: &'static str = "TensorTaskExec";

    fn takes_whole(&self, input: usize) -> bool {
        input > 0 && self.sources[input - 1].1
    }

    fn partitions(&self, inputs: &[Plan]) -> usize {
        inputs[0].output_partitioning().partition_count()
    }

    fn describe(&self) -> String {
        format!("sources={:?}", self.sources)
    }

    fn execute(
        operator: &Operator<Self>,
        place: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (task, inputs, schema) = (operator.stage.clone(), operator.inputs.clone(), operator.output_schema());
        let (workshop, mut output) =
            (setting::<Workshop>(&context)?, RecordBatchReceiverStream::builder(schema.clone(), 1));
        let name = context.task_id().unwrap_or_default();
        log::debug!("running {name}");
        let [job, stage, _] = name.trim_start_matches("TID ").split('/').collect::<Vec<_>>()[..] else {
            return internal_err!("expected a task named TID job/stage.attempt/task.attempt, but got {name}");
        };
        if task.cannot_be_redone && !stage.ends_with(".0") {
            return Err(pack(error!(Io, "{START_OVER}").into()));
        }
        // Ballista does not stop the tasks of a job that has failed or was cancelled, but it removes the job's folder.
        let (sender, folder) = (output.tx(), workshop.folder.join(job));
        std::fs::create_dir_all(&folder)?;
        let context = workshop.bounded(&context)?;
        let work = async move {
            let mut batches = task.start(&inputs, place, context).await?;
            while let Some(batch) = batches.try_next().await?
                && folder.exists()
                && sender.send(as_planned(&batch, &schema)).await.is_ok()
            {}
            if folder.exists() { Ok(()) } else { exec_err!("its job has ended") }
        };
        output.spawn_on(work.map_err(pack), &workshop.threads);
        Ok(output.build())
    }
}
