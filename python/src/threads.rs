//! The threads of a query. Each has a runtime of its own, so none is left over for a forked child to inherit.

use std::cell::{Cell, OnceCell};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use pyo3::ffi::{PyGILState_Ensure, PyGILState_Release, PyGILState_STATE};
use pyo3::prelude::*;
use tensorcol::ErrorKind;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::sql::Progress;
use tokio::runtime::{Builder, Runtime};

use crate::errors::{Failure, Result};
use crate::work::{STACK_BYTES, wait};

const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// What [`end_queries`] needs of each query. It is locked only under the interpreter's lock, so never across a fork.
static QUERIES: Mutex<Vec<Query>> = Mutex::new(Vec::new());

thread_local! {
    static OWN_QUERY: OnceCell<Arc<Progress>> = const { OnceCell::new() };
    static KEPT_STATE: Cell<Option<PyGILState_STATE>> = const { Cell::new(None) };
}

/// Runs Python on a query's thread, unless the query was abandoned or the interpreter is exiting.
pub fn in_python<T>(work: impl FnOnce(Python<'_>) -> Result<T>) -> Result<T> {
    let is_stopped = OWN_QUERY.with(|query| query.get().map(|progress| progress.is_stopped()));
    let attached = |py: Python<'_>| {
        // Python would make and free a state at each call, which maps memory and forgets `threading.local`.
        if is_stopped.is_some() && KEPT_STATE.get().is_none() {
            // SAFETY: the thread is attached, so this only counts one more use of its state.
            KEPT_STATE.set(Some(unsafe { PyGILState_Ensure() }));
        }
        work(py)
    };
    let outcome = (is_stopped != Some(true)).then(|| Python::try_attach(attached)).flatten();
    outcome.unwrap_or_else(|| Err(Failure::new(ErrorKind::Value, "the query was stopped")))
}

fn release_thread_state() {
    if let Some(state) = KEPT_STATE.take() {
        // SAFETY: it matches the call in `in_python`, on the same thread, which is attached as it was then.
        Python::try_attach(|_| unsafe { PyGILState_Release(state) });
    }
}

type Abandon = Box<dyn Fn() + Send>;

struct Query {
    process: u32,
    abandon: Abandon,
    progress: Arc<Progress>,
    /// Lives until the last thread of the query has ended.
    threads: Weak<()>,
}

/// For `atexit`. A thread that reads or frees Python's data while the interpreter is finalizing aborts the process.
#[pyfunction]
pub fn end_queries(py: Python<'_>) {
    let queries = std::mem::take(&mut *QUERIES.lock().unwrap_or_else(PoisonError::into_inner));
    py.detach(move || {
        let deadline = Instant::now() + EXIT_PATIENCE;
        let own = queries.iter().filter(|query| query.process == std::process::id());
        own.clone().for_each(|query| query.progress.stop());
        for query in own {
            (query.abandon)();
            while query.threads.strong_count() > 0 && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        tensorcol::io::discard_unfinished();
    });
}

/// A runtime whose drop cancels its tasks without waiting, since one of them may be waiting for the interpreter.
pub struct Threads {
    runtime: Option<Runtime>,
    progress: Arc<Progress>,
    /// `_progress.Meter`, where someone can see it.
    meter: Option<Py<PyAny>>,
}

impl Threads {
    /// `abandon` drops them when the interpreter exits.
    pub fn start(count: usize, context: &SessionContext, meter: Option<Py<PyAny>>, abandon: Abandon) -> Result<Self> {
        let (mut builder, token) = (Builder::new_multi_thread(), Arc::new(()));
        let mut queries = QUERIES.lock().unwrap_or_else(PoisonError::into_inner);
        queries.retain(|query| query.threads.strong_count() > 0);
        let (progress, threads) = (tensorcol::sql::progress(context).unwrap_or_default(), Arc::downgrade(&token));
        queries.push(Query { process: std::process::id(), abandon, progress: progress.clone(), threads });
        let own = progress.clone();
        builder.on_thread_start(move || drop(OWN_QUERY.with(|query| query.set(own.clone()))));
        // Each thread keeps the runtime's callbacks, and with them the token, until it ends.
        builder.on_thread_stop(move || {
            release_thread_state();
            drop(token.clone());
        });
        builder.worker_threads(count).thread_name("tensorcol-sql").thread_stack_size(STACK_BYTES).enable_time();
        Ok(Self { runtime: Some(builder.build()?), progress, meter })
    }

    fn show_progress(&self, py: Python<'_>) -> PyResult<()> {
        let counts = (self.progress.rows_read(), self.progress.rows_expected());
        self.meter.iter().try_for_each(|meter| meter.call_method1(py, "show", counts).map(drop))
    }

    pub fn hide_progress(&self, py: Python<'_>) -> PyResult<()> {
        self.meter.iter().try_for_each(|meter| meter.call_method0(py, "hide").map(drop))
    }

    /// The progress stays in view for the next job, unless this one fails.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (sender, outcome) = sync_channel(1);
        if let Some(runtime) = &self.runtime {
            runtime.spawn(async move { sender.send(job.await).is_ok() });
        }
        let outcome =
            self.show_progress(py).map_err(Into::into).and_then(|()| wait(py, outcome, |py| self.show_progress(py)));
        outcome.inspect_err(|_| drop(self.hide_progress(py)))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.progress.stop();
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
