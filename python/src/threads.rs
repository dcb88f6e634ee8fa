//! The threads of a query. Each has a runtime of its own, so none is left over for a forked child to inherit.

use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tensorcol::datafusion::prelude::SessionContext;
use tensorcol::sql::Progress;
use tokio::runtime::{Builder, Runtime};

use crate::errors::Result;
use crate::registered::release_thread_state;
use crate::work::{STACK_BYTES, wait};

const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// What [`end_queries`] needs of each query. It is locked only under the interpreter's lock, so never across a fork.
static QUERIES: Mutex<Vec<Query>> = Mutex::new(Vec::new());

type Abandon = Box<dyn Fn() + Send>;

struct Query {
    process: u32,
    abandon: Abandon,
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
        queries.push(Query { process: std::process::id(), abandon, threads: Arc::downgrade(&token) });
        // Each thread keeps the runtime's callbacks, and with them the token, until it ends.
        builder.on_thread_stop(move || {
            release_thread_state();
            drop(token.clone());
        });
        builder.worker_threads(count).thread_name("tensorcol-sql").thread_stack_size(STACK_BYTES).enable_time();
        Ok(Self {
            runtime: Some(builder.build()?),
            progress: tensorcol::sql::progress(context).unwrap_or_default(),
            meter,
        })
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
