//! The threads that talk to the network, so that callers may block inside or outside a runtime of their own.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, sync_channel};
#[cfg(feature = "s3")]
use std::sync::{Arc, Mutex};

use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::Result;

const MOST_THREADS: usize = 8;

/// A forked child has neither its parent's threads nor its connections, and their locks may be taken for good.
pub(super) struct Process {
    id: u32,
    pub runtime: Runtime,
    #[cfg(feature = "s3")]
    pub clients: Mutex<Vec<Arc<super::s3::Client>>>,
    #[cfg(feature = "s3")]
    pub web_connections: OnceLock<Result<reqwest::Client>>,
    child: OnceLock<Box<Process>>,
}

impl Process {
    pub(crate) fn current() -> Result<&'static Self> {
        static FIRST: OnceLock<Box<Process>> = OnceLock::new();
        let (mut slot, id) = (&FIRST, std::process::id());
        loop {
            match slot.get() {
                Some(process) if process.id == id => return Ok(process),
                Some(ancestor) => slot = &ancestor.child,
                None => {
                    let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_THREADS);
                    let mut builder = Builder::new_multi_thread();
                    let runtime =
                        builder.worker_threads(threads).thread_name("tensorcol-store").enable_all().build()?;
                    let process = Self {
                        id,
                        runtime,
                        #[cfg(feature = "s3")]
                        clients: Mutex::default(),
                        #[cfg(feature = "s3")]
                        web_connections: OnceLock::new(),
                        child: OnceLock::new(),
                    };
                    if let Err(spare) = slot.set(Box::new(process)) {
                        spare.runtime.shutdown_background();
                    }
                }
            }
        }
    }

    pub(crate) fn spawn<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Task<T> {
        let (sender, outcome) = sync_channel(1);
        let handle = self.runtime.spawn(async move { drop(sender.send(work.await)) }).abort_handle();
        Task { outcome, handle }
    }
}

/// Work under way. Dropping it cancels it.
#[derive(Debug)]
pub(super) struct Task<T> {
    outcome: Receiver<Result<T>>,
    handle: AbortHandle,
}

impl<T> Task<T> {
    pub(super) fn wait(self) -> Result<T> {
        self.outcome.recv().unwrap_or_else(|_| Err(error!(Io, "a request to the store could not be made")))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}
