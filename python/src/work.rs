//! Work away from the interpreter: without its lock, open to Ctrl-C, and never with the threads of a parent process.

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::Result;

/// As much as a main thread has, since planning recurses as deep as a query nests.
pub const STACK_BYTES: usize = 8 << 20;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Waits for the outcome of another thread. Meanwhile it runs Python's signal handlers, and `tick`.
pub fn wait<T: Send>(
    py: Python<'_>,
    outcome: Receiver<Result<T>>,
    tick: impl Fn(Python<'_>) -> PyResult<()> + Send,
) -> Result<T> {
    py.detach(move || {
        loop {
            match outcome.recv_timeout(SIGNAL_INTERVAL) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals().and_then(|()| tick(py)))?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("the engine stopped on an internal error").into());
                }
            }
        }
    })
}

/// Runs `job` on a thread of its own. After Ctrl-C it runs to its end there, and its result is dropped.
pub fn interruptible<T: Send + 'static>(py: Python<'_>, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, outcome) = sync_channel(1);
    std::thread::Builder::new().name("tensorcol".into()).stack_size(STACK_BYTES).spawn(move || {
        sender.send(job()).ok();
    })?;
    wait(py, outcome, |_| Ok(()))
}

/// A value with threads behind it. A forked child has none of them, so there it can be neither used nor dropped.
pub struct ProcessBound<T> {
    process: u32,
    value: Option<T>,
}

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Some(value) }
    }

    /// For a value that a child may use, but must not drop.
    pub fn shared(&self) -> Result<&T> {
        self.value.as_ref().ok_or_else(|| PyRuntimeError::new_err("this is closed").into())
    }

    pub fn get(&mut self) -> Result<&mut T> {
        let message = "this was started before a fork; start it again in the child process";
        let value = self.value.as_mut().filter(|_| self.process == std::process::id());
        value.ok_or_else(|| PyRuntimeError::new_err(message).into())
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}
