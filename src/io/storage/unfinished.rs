//! Work on an output that is undone unless it is kept: when it is dropped, or when the process is told to end.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::Result;

/// It has nobody to tell of a failure, and what stays behind is hidden.
pub(super) type Undo = Box<dyn FnOnce() + Send>;

struct Work {
    /// A forked child must leave its parent's outputs alone.
    process: u32,
    undo: Mutex<Option<Undo>>,
}

static ALL: Mutex<Vec<Weak<Work>>> = Mutex::new(Vec::new());

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary files and aborts the uploads of all open [`Writer`](crate::io::Writer)s, for a process that is
/// about to exit without dropping them, as on Ctrl-C.
///
/// Those writers then fail, and earlier outputs stay as they are. A commit that has begun is waited for.
pub fn discard_unfinished() {
    let newest = || lock(&ALL).pop();
    std::iter::from_fn(newest).filter_map(|work| work.upgrade()).for_each(|work| drop(Unfinished(work)));
}

pub(crate) struct Unfinished(Arc<Work>);

impl Unfinished {
    /// Runs `start`, which no discard can cut in two.
    pub(super) fn begin<T>(start: impl FnOnce() -> Result<(T, Undo)>) -> Result<(T, Self)> {
        let work = Self(Arc::new(Work { process: std::process::id(), undo: Mutex::default() }));
        let mut slot = lock(&work.0.undo);
        let mut all = lock(&ALL);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&work.0));
        drop(all);
        let (value, undo) = start()?;
        *slot = Some(undo);
        drop(slot);
        Ok((value, work))
    }

    /// Makes a discard wait. It is an error if one came first.
    pub(crate) fn hold(&self) -> Result<Held<'_>> {
        let slot = lock(&self.0.undo);
        ensure!(slot.is_some(), Io, "the output was discarded");
        Ok(Held(slot))
    }

    /// Gives up the undoing. It is an error if a discard came first.
    pub(crate) fn keep(self) -> Result<()> {
        self.hold().map(|mut held| held.keep())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        if self.0.process != std::process::id() {
            return;
        }
        let mut slot = lock(&self.0.undo);
        if let Some(undo) = slot.take() {
            undo();
        }
    }
}

impl fmt::Debug for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Unfinished")
    }
}

pub(crate) struct Held<'a>(MutexGuard<'a, Option<Undo>>);

impl Held<'_> {
    pub(crate) fn keep(&mut self) {
        *self.0 = None;
    }
}
