//! How far the scans of a session have got, and whether anyone still waits for them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use datafusion::prelude::SessionContext;

/// Counts of the rows that a session's file scans have planned and read.
#[derive(Debug, Default)]
pub struct Progress {
    read: AtomicUsize,
    expected: AtomicUsize,
    uncounted: AtomicBool,
    stopped: AtomicBool,
}

impl Progress {
    /// Rows read since the last reset.
    pub fn rows_read(&self) -> usize {
        self.read.load(Relaxed)
    }

    /// Rows that the scans planned since the last reset will read, if their files say.
    pub fn rows_expected(&self) -> Option<usize> {
        Some(self.expected.load(Relaxed)).filter(|&rows| rows > 0 && !self.uncounted.load(Relaxed))
    }

    /// Starts counting again, as before a new statement.
    pub fn reset(&self) {
        self.read.store(0, Relaxed);
        self.expected.store(0, Relaxed);
        self.uncounted.store(false, Relaxed);
    }

    /// Makes the session's joins fail from now on.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Whether nobody waits for the query any more.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    pub(crate) fn expect(&self, rows: Option<usize>) {
        self.expected.fetch_add(rows.unwrap_or(0), Relaxed);
        self.uncounted.fetch_or(rows.is_none(), Relaxed);
    }

    pub(crate) fn advance(&self, rows: usize) {
        self.read.fetch_add(rows, Relaxed);
    }
}

/// The progress of a context that tensorcol is installed in.
pub fn progress(context: &SessionContext) -> Option<Arc<Progress>> {
    context.state_ref().read().config().get_extension()
}
