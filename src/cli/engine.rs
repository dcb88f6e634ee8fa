//! The threads, the memory and the one SQL session of the process.

use std::convert::Infallible;
use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sql::{self, SessionOptions};
use clap::Args;
use datafusion::prelude::SessionContext;
use tokio::runtime::Builder;

use super::failure::Result;
use super::{cluster, progress};

/// As much as a main thread has, since planning recurses as deep as a query nests.
pub const STACK_BYTES: usize = 8 << 20;

static SESSION: OnceLock<SessionContext> = OnceLock::new();
static SCANS_ELSEWHERE: AtomicBool = AtomicBool::new(false);

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// Threads that compute [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Memory for shuffling, sorting, joining and grouping, such as 512MB; the rest goes to disk [default: 3/4 of all]
    #[arg(long, global = true, value_name = "SIZE", value_parser = crate::io::parse_size)]
    memory_limit: Option<usize>,
    /// Run the job on the cluster of this scheduler
    #[arg(long, global = true, value_name = "HOST:PORT", value_parser = lasting)]
    cluster: Option<&'static str>,
}

/// Text that lasts as long as the process can be copied.
fn lasting(text: &str) -> std::result::Result<&'static str, Infallible> {
    Ok(String::from(text).leak())
}

impl Resources {
    pub fn threads(self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from)
    }

    pub fn memory_limit(self) -> Option<usize> {
        self.memory_limit
    }

    pub fn cluster(self) -> Option<&'static str> {
        self.cluster
    }

    /// The session is never dropped: [`remove_spill_files`] is all the teardown that it needs.
    pub fn session(self) -> Result<&'static SessionContext> {
        let mut options = SessionOptions::default().with_threads(self.threads());
        if let Some(bytes) = self.memory_limit() {
            options = options.with_memory_limit(bytes);
        }
        let session = sql::session_with(&options)?;
        if let Some(scheduler) = self.cluster {
            cluster::install(&session, scheduler)?;
            SCANS_ELSEWHERE.store(true, Ordering::Relaxed);
        }
        Ok(SESSION.get_or_init(|| session))
    }

    /// Runs `job` to its end, and then abandons any task that it left behind.
    pub fn block_on<T>(self, job: impl Future<Output = Result<T>>) -> Result<T> {
        let threads = self.threads();
        let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let runtime = builder.worker_threads(threads).thread_stack_size(STACK_BYTES).enable_all().build()?;
        let outcome = runtime.block_on(job);
        runtime.shutdown_background();
        outcome
    }
}

/// Shows how far the session's scans have come, counting from now.
pub fn show_progress(session: &SessionContext) {
    if let Some(scans) = sql::progress(session).filter(|_| !SCANS_ELSEWHERE.load(Ordering::Relaxed)) {
        scans.reset();
        progress::show(move || (scans.rows_read(), scans.rows_expected()));
    }
}

pub fn remove_spill_files() {
    for folder in SESSION.get().into_iter().flat_map(|session| session.runtime_env().disk_manager.temp_dir_paths()) {
        // A running job can add a file while the folder is being emptied.
        while std::fs::remove_dir_all(&folder).is_err_and(|error| error.kind() == std::io::ErrorKind::DirectoryNotEmpty)
        {
        }
    }
}
