//! Queries as Arrow streams. Each has a runtime of its own, so none is left over for a forked child to inherit.

use std::num::NonZero;
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, PoisonError, TryLockError, Weak};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3_arrow::ffi::{ArrayIterator, to_stream_pycapsule};
use tensorcol::ErrorKind;
use tensorcol::arrow::array::RecordBatch;
use tensorcol::arrow::datatypes::SchemaRef;
use tensorcol::arrow::error::ArrowError;
use tensorcol::datafusion::common::TableReference;
use tensorcol::datafusion::execution::SendableRecordBatchStream;
use tensorcol::datafusion::logical_expr::LogicalPlan;
use tensorcol::datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::sql::{Progress, SessionOptions};
use tokio::runtime::{Builder, Runtime};

use crate::array::Array;
use crate::errors::{Failure, Result};
use crate::tables::Source;
use crate::work::{ProcessBound, STACK_BYTES, wait};

const EXIT_PATIENCE: Duration = Duration::from_secs(2);

type SharedState = Mutex<ProcessBound<State>>;

/// What [`end_queries`] needs of each query. It is locked only under the interpreter's lock, so never across a fork.
static QUERIES: Mutex<Vec<Query>> = Mutex::new(Vec::new());

struct Query {
    process: u32,
    state: Weak<SharedState>,
    /// Lives until the last thread of the query has ended.
    threads: Weak<()>,
}

/// For `atexit`. A thread that reads or frees Python's data while the interpreter is finalizing aborts the process.
#[pyfunction]
pub fn end_queries(py: Python<'_>) {
    let queries = std::mem::take(&mut *QUERIES.lock().unwrap_or_else(PoisonError::into_inner));
    py.detach(move || {
        let deadline = Instant::now() + EXIT_PATIENCE;
        for query in queries.iter().filter(|query| query.process == std::process::id()) {
            if let Some(Ok(mut state)) = query.state.upgrade().as_deref().map(Mutex::try_lock) {
                *state = ProcessBound::new(State::Failed);
            }
            while query.threads.strong_count() > 0 && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        tensorcol::io::discard_unfinished();
    });
}

/// A runtime whose drop cancels its tasks without waiting, since one of them may be waiting for the interpreter.
struct Threads(Option<Runtime>, Option<Arc<Progress>>);

impl Threads {
    fn start(count: usize, state: &Arc<SharedState>, context: &SessionContext) -> Result<Self> {
        let (mut builder, token) = (Builder::new_multi_thread(), Arc::new(()));
        let mut queries = QUERIES.lock().unwrap_or_else(PoisonError::into_inner);
        queries.retain(|query| query.threads.strong_count() > 0);
        let (state, threads) = (Arc::downgrade(state), Arc::downgrade(&token));
        queries.push(Query { process: std::process::id(), state, threads });
        // Each thread keeps the runtime's callbacks, and with them the token, until it ends.
        builder.on_thread_stop(move || drop(token.clone()));
        builder.worker_threads(count).thread_name("tensorcol-sql").thread_stack_size(STACK_BYTES).enable_time();
        Ok(Self(Some(builder.build()?), tensorcol::sql::progress(context)))
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (sender, outcome) = sync_channel(1);
        if let Some(runtime) = &self.0 {
            runtime.spawn(async move { sender.send(job.await).is_ok() });
        }
        wait(py, outcome)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.1.iter().for_each(|progress| progress.stop());
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

#[pyfunction]
pub fn sql(
    py: Python<'_>,
    query: String,
    tables: Vec<(Vec<String>, Bound<'_, PyAny>)>,
    threads: Option<NonZero<usize>>,
    memory_limit: Option<&str>,
) -> Result<Stream> {
    let sources = tables.into_iter().map(|(names, table)| Ok((names, Source::new(&table)?)));
    let sources = sources.collect::<PyResult<Vec<_>>>()?;
    let count = threads.map_or_else(std::thread::available_parallelism, Ok).map_or(1, NonZero::get);
    let memory_limit = memory_limit.map(tensorcol::io::parse_size).transpose()?;
    let options = memory_limit.into_iter().fold(SessionOptions::default(), SessionOptions::with_memory_limit);
    let state = Arc::new(Mutex::new(ProcessBound::new(State::Failed)));
    let context = tensorcol::sql::session_with(&options.with_threads(count))?;
    let threads = Threads::start(count, &state, &context)?;
    let batches = threads.run(py, start(query, sources, context))?;
    let stream = Stream { schema: batches.schema(), state };
    stream.with_state(|state| {
        *state = State::Open { batches, threads, is_untouched: true };
        Ok(stream.clone())
    })
}

/// Runs all statements but the last to their end. So does a last one that writes, whose result nobody may read.
async fn start(
    script: String,
    sources: Vec<(Vec<String>, Source)>,
    context: SessionContext,
) -> Result<SendableRecordBatchStream> {
    for (names, source) in sources {
        let table = source.into_provider(names.first().map_or("", String::as_str))?;
        for name in names {
            context.register_table(TableReference::bare(name), table.clone())?;
        }
    }
    let mut statements = tensorcol::sql::statements(&context, &script)?;
    let last = statements.pop().ok_or_else(|| Failure::new(ErrorKind::Value, "expected a SQL statement"))?;
    for statement in statements {
        let mut batches = tensorcol::sql::run(&context, statement).await?.execute_stream().await?;
        while batches.try_next().await?.is_some() {}
    }
    let frame = tensorcol::sql::run(&context, last).await?;
    let writes = matches!(frame.logical_plan(), LogicalPlan::Copy(_) | LogicalPlan::Dml(_));
    let batches = frame.execute_stream().await?;
    if !writes {
        return Ok(batches);
    }
    let schema = batches.schema();
    let counts: Vec<_> = batches.try_collect().await?;
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, futures::stream::iter(counts).map(Ok))))
}

enum State {
    Open { batches: SendableRecordBatchStream, threads: Threads, is_untouched: bool },
    Finished,
    Failed,
}

#[pyclass(frozen, module = "tensorcol._native")]
#[derive(Clone)]
pub struct Stream {
    schema: SchemaRef,
    state: Arc<SharedState>,
}

impl Stream {
    /// Waiting for the lock could deadlock, since whoever holds it may be waiting for the interpreter.
    fn with_state<T>(&self, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        match self.state.try_lock() {
            Ok(mut state) => action(state.get()?),
            Err(TryLockError::Poisoned(state)) => action(state.into_inner().get()?),
            Err(TryLockError::WouldBlock) => Err(Failure::new(ErrorKind::Value, "another thread reads this result")),
        }
    }
}

/// Only text crosses the C interface, so an interrupt is raised anew for when the consumer returns to Python.
fn as_arrow_error(py: Python<'_>, failure: Failure) -> ArrowError {
    let error = PyErr::from(failure);
    let message = error.to_string().replace('\0', " ");
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        py.import("_thread").and_then(|threads| threads.call_method0("interrupt_main")).ok();
    }
    ArrowError::ExternalError(message.into())
}

#[pymethods]
impl Stream {
    fn empty(&self) -> Array {
        Array::of_batch(RecordBatch::new_empty(self.schema.clone()))
    }

    /// Refuses a second reader, which would silently miss rows.
    fn check_unread(&self) -> Result<()> {
        self.with_state(|state| match state {
            State::Open { is_untouched: true, .. } => Ok(()),
            _ => Err(Failure::new(ErrorKind::Value, "a result can be read only once; keep it with to_arrow()")),
        })
    }

    fn next(&self, py: Python<'_>) -> Result<Option<Array>> {
        self.with_state(|state| match std::mem::replace(state, State::Failed) {
            State::Open { mut batches, threads, .. } => {
                let (batch, batches) = threads.run(py, async move { Ok((batches.try_next().await?, batches)) })?;
                *state = match batch {
                    Some(_) => State::Open { batches, threads, is_untouched: false },
                    None => State::Finished,
                };
                Ok(batch.map(Array::of_batch))
            }
            State::Finished => {
                *state = State::Finished;
                Ok(None)
            }
            State::Failed => Err(Failure::new(ErrorKind::Value, "the query has failed or was interrupted")),
        })
    }

    fn export<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        self.check_unread()?;
        let stream = self.clone();
        let batches = std::iter::from_fn(move || {
            let batch = Python::attach(|py| stream.next(py).map_err(|failure| as_arrow_error(py, failure)));
            batch.map(|batch| batch.map(|batch| batch.array)).transpose()
        });
        Ok(to_stream_pycapsule(py, Box::new(ArrayIterator::new(batches, self.empty().field)), None)?)
    }
}
