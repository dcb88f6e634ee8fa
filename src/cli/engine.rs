//! The threads, the memory and the one SQL session of the process.

use std::num::NonZero;
use std::sync::OnceLock;

use clap::Args;
use datafusion::prelude::SessionContext;
use tensorcol::sql::{self, SessionOptions};
use tokio::runtime::Builder;

use super::failure::Result;
use super::progress;

/// As much as a main thread has, since planning recurses as deep as a query nests.
pub const STACK_BYTES: usize = 8 << 20;

static SESSION: OnceLock<SessionContext> = OnceLock::new();

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// Threads that compute [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Memory for shuffling, sorting, joining and grouping, such as 512MB; the rest goes to disk
    #[arg(long, global = true, value_name = "SIZE", value_parser = tensorcol::io::parse_size)]
    memory_limit: Option<usize>,
}

impl Resources {
    pub fn threads(self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from)
    }

    /// The session is never dropped: [`remove_spill_files`] is all the teardown that it needs.
    pub fn session(self) -> Result<&'static SessionContext> {
        let mut options = SessionOptions::default().with_threads(self.threads());
        if let Some(bytes) = self.memory_limit {
            options = options.with_memory_limit(bytes);
        }
        let session = sql::session_with(&options)?;
        Ok(SESSION.get_or_init(|| session))
    }

    /// Runs `job` to its end, and then abandons any task that it left behind.
    pub fn block_on<T>(self, job: impl Future<Output = Result<T>>) -> Result<T> {
        let threads = self.threads();
        let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
        let runtime = builder.worker_threads(threads).thread_stack_size(STACK_BYTES).enable_time().build()?;
        let outcome = runtime.block_on(job);
        runtime.shutdown_background();
        outcome
    }
}

/// Shows how far the session's scans have come, counting from now.
pub fn show_progress(session: &SessionContext) {
    if let Some(scans) = sql::progress(session) {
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
