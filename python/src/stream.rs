//! The result of a script, as an Arrow stream or as files.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, TryLockError};

use futures::TryStreamExt;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3_arrow::ffi::{ArrayIterator, to_stream_pycapsule};
use tensorcol::ErrorKind;
use tensorcol::arrow::array::RecordBatch;
use tensorcol::arrow::datatypes::SchemaRef;
use tensorcol::arrow::error::ArrowError;
use tensorcol::datafusion::execution::SendableRecordBatchStream;
use tensorcol::datafusion::logical_expr::LogicalPlan;
use tensorcol::datafusion::physical_plan::execute_stream;
use tensorcol::datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use tensorcol::datafusion::prelude::{DataFrame, SessionContext};
use tensorcol::datafusion::sql::parser::Statement;
use tensorcol::datafusion::sql::sqlparser::ast;
use tensorcol::io::WriteOptions;
use tensorcol::sql::{Parameters, Progress, Visit};

use crate::array::Array;
use crate::errors::{Failure, Result};
use crate::tables::Source;
use crate::threads::Threads;
use crate::work::ProcessBound;

pub struct Script {
    pub text: String,
    pub tables: Vec<(Vec<String>, Source)>,
    pub parameters: Parameters,
}

/// The rows of a script's last statement, of which none is computed before the stream is polled.
struct Planned {
    frame: Box<DataFrame>,
    batches: SendableRecordBatchStream,
}

impl Script {
    /// Runs all statements but the last to their end. So does a last one that writes, whose result nobody may read.
    async fn start(self, visit: Visit) -> Result<Planned> {
        let mut statements = tensorcol::sql::statements(visit.context(), &self.text)?;
        let may_keep_rows = statements.iter().any(|statement| match statement {
            Statement::Statement(inner) => !matches!(**inner, ast::Statement::Query(_)),
            _ => false,
        });
        for (names, source) in self.tables {
            let source = if may_keep_rows { source.copied()? } else { source };
            let table = source.into_provider(names.first().map_or("", String::as_str))?;
            names.into_iter().try_for_each(|name| visit.add_table(name, table.clone()))?;
        }
        let progress = tensorcol::sql::progress(visit.context()).unwrap_or_default();
        let last = statements.pop().ok_or_else(|| Failure::new(ErrorKind::Value, "expected a SQL statement"))?;
        for statement in statements {
            let mut batches = visit.run(statement, &self.parameters).await?.execute_stream().await?;
            while batches.try_next().await?.is_some() {}
            progress.reset();
        }
        let mut frame = visit.run(last, &self.parameters).await?;
        if matches!(frame.logical_plan(), LogicalPlan::Copy(_) | LogicalPlan::Dml(_)) {
            frame = visit.context().read_batches(frame.collect().await?)?;
        }
        let (task, plan) = (Arc::new(frame.task_ctx()), frame.clone().create_physical_plan().await?);
        let schema = plan.schema();
        let batches = futures::stream::once(async { execute_stream(plan, task) }).try_flatten();
        Ok(Planned { frame: frame.into(), batches: Box::pin(RecordBatchStreamAdapter::new(schema, batches)) })
    }
}

enum State {
    Unread(Planned, Threads),
    Open(SendableRecordBatchStream, Threads),
    Finished,
    Failed,
}

#[pyclass(frozen, module = "tensorcol._native")]
#[derive(Clone)]
pub struct Stream {
    schema: SchemaRef,
    state: Arc<Mutex<ProcessBound<State>>>,
}

impl Stream {
    pub fn start(
        py: Python<'_>,
        session: &SessionContext,
        threads: usize,
        script: Script,
        meter: Option<Py<PyAny>>,
    ) -> Result<Self> {
        let (visit, state) = (Visit::new(session), Arc::new(Mutex::new(ProcessBound::new(State::Failed))));
        let at_exit = Arc::downgrade(&state);
        let abandon = move || {
            if let Some(Ok(mut state)) = at_exit.upgrade().as_deref().map(Mutex::try_lock) {
                *state = ProcessBound::new(State::Failed);
            }
        };
        let threads = Threads::start(threads, visit.context(), meter, Box::new(abandon))?;
        let planned = threads.run(py, script.start(visit))?;
        threads.hide_progress(py)?;
        let stream = Self { schema: planned.batches.schema(), state };
        stream.with_state(|state| {
            *state = State::Unread(planned, threads);
            Ok(stream.clone())
        })
    }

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
    let traceback = error.traceback(py).and_then(|frames| frames.format().ok()).unwrap_or_default();
    let message = format!("{traceback}{error}").replace('\0', " ");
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
            State::Unread(..) => Ok(()),
            _ => Err(Failure::new(ErrorKind::Value, "a result can be read only once; keep it with to_arrow()")),
        })
    }

    fn next(&self, py: Python<'_>) -> Result<Option<Array>> {
        self.with_state(|state| match std::mem::replace(state, State::Failed) {
            State::Unread(Planned { mut batches, .. }, threads) | State::Open(mut batches, threads) => {
                let (batch, batches) = threads.run(py, async move { Ok((batches.try_next().await?, batches)) })?;
                *state = match batch {
                    Some(_) => State::Open(batches, threads),
                    None => threads.hide_progress(py).map(|()| State::Finished)?,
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

    fn write(&self, py: Python<'_>, path: PathBuf, options: &str) -> Result<usize> {
        let options: WriteOptions = options.parse()?;
        self.check_unread()?;
        self.with_state(|state| {
            let State::Unread(Planned { frame, .. }, threads) = std::mem::replace(state, State::Finished) else {
                return Err(Failure::new(ErrorKind::Value, "another thread reads this result"));
            };
            let rows = threads.run(py, async move {
                // The scans are planned, and counted, again.
                frame.task_ctx().session_config().get_extension().iter().map(Arc::as_ref).for_each(Progress::reset);
                Ok(tensorcol::sql::write(*frame, path, &options).await?)
            })?;
            Ok(threads.hide_progress(py).map(|()| rows)?)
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
