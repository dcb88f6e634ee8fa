//! The threads that work ahead of whoever takes the batches: one reads, and others transform.

use std::collections::VecDeque;
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{Builder, JoinHandle};

use arrow::array::RecordBatch;

use super::Dataset;
use super::files::Fetched;
use super::joining::Joining;
use super::plan::Plan;
use crate::Result;
use crate::compute::shuffle::rows::gather_batch;

/// A batch is transformed in pieces of about this size, which spread over the threads and stay in their caches.
const PIECE_BYTES: usize = 128 << 10;
const MOST_PIECE_ROWS: usize = 256;

/// As much as a main thread has, since expressions recurse as deep as they nest.
const STACK_BYTES: usize = 8 << 20;

/// It gets some rows of the view, and their numbers in the table.
pub(crate) type Transform = Arc<dyn Fn(&RecordBatch, &[usize]) -> Result<RecordBatch> + Send + Sync>;

/// Rows as they were read, which share memory with no others, and their numbers in the table.
pub(super) struct Rows(pub RecordBatch, pub Vec<usize>);

fn joined(pieces: &[RecordBatch]) -> Result<RecordBatch> {
    let picks = pieces.iter().enumerate().flat_map(|(nth, piece)| (0..piece.num_rows()).map(move |row| (nth, row)));
    gather_batch(pieces[0].schema(), &Vec::from_iter(pieces), &Vec::from_iter(picks))
}

/// The thread that reads ahead, and the window that it delivered last.
pub(super) struct Reader {
    windows: Option<Receiver<Result<Fetched>>>,
    thread: Option<JoinHandle<()>>,
    current: Option<(Fetched, usize)>,
}

impl Reader {
    pub(super) fn start(plan: Plan, first_batch: usize) -> Result<Self> {
        let (sender, receiver) = sync_channel(0);
        let thread = Builder::new().name("tensorcol-fetch".into()).spawn(move || {
            if let Err(error) = plan.fetch_windows(first_batch, |window| sender.send(Ok(window)).is_ok()) {
                // Sending fails only when nobody is left to tell.
                sender.send(Err(error)).ok();
            }
        })?;
        Ok(Self { windows: Some(receiver), thread: Some(thread), current: None })
    }

    /// The next `count` rows, which are one or more.
    pub(super) fn take(&mut self, count: usize) -> Result<Rows> {
        let (mut pieces, mut numbers) = (Vec::new(), Vec::new());
        while numbers.len() < count {
            let (window, start) = match self.current.take() {
                Some(current) => current,
                None => {
                    let received = self.windows.as_ref().and_then(|windows| windows.recv().ok());
                    (received.ok_or_else(|| error!(Io, "the thread that reads ahead has stopped"))??, 0)
                }
            };
            let end = window.rows.len().min(start + count - numbers.len());
            pieces.push(window.copy(start..end)?);
            numbers.extend_from_slice(&window.rows[start..end]);
            self.current = (end < window.rows.len()).then_some((window, end));
        }
        Ok(Rows(if pieces.len() == 1 { pieces.remove(0) } else { joined(&pieces)? }, numbers))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.windows = None;
        self.thread.take().map(JoinHandle::join);
    }
}

/// One batch. Whoever transforms its last piece delivers it.
struct Job {
    rows: Rows,
    pieces: Mutex<Joining>,
    done: SyncSender<Result<RecordBatch>>,
}

struct Piece(Arc<Job>, Range<usize>);

impl Piece {
    fn work(self, dataset: &Dataset, transform: &Transform) {
        let Self(job, range) = self;
        let (rows, numbers) = (job.rows.0.slice(range.start, range.len()), &job.rows.1[range.clone()]);
        let outcome = dataset.show(&rows, numbers).and_then(|shown| transform(&shown, numbers));
        let whole = job.pieces.lock().unwrap_or_else(PoisonError::into_inner).push(range.start, outcome);
        if let Some(whole) = whole.transpose() {
            job.done.send(whole).ok();
        }
    }
}

/// Transforms batches on a thread for each core, and gives them back in their order.
pub(super) struct Workers {
    queue: Option<Sender<Piece>>,
    is_abandoned: Arc<AtomicBool>,
    threads: Vec<JoinHandle<()>>,
    pending: VecDeque<Receiver<Result<RecordBatch>>>,
    piece_rows: usize,
}

impl Workers {
    pub(super) fn start(dataset: &Dataset, transform: &Transform) -> Result<Self> {
        let ((queue, pieces), is_abandoned) = (channel::<Piece>(), Arc::new(AtomicBool::new(false)));
        let pieces = Arc::new(Mutex::new(pieces));
        let start = |_| {
            let (dataset, transform) = (dataset.clone(), transform.clone());
            let (pieces, is_abandoned) = (pieces.clone(), is_abandoned.clone());
            let next = move || pieces.lock().ok()?.recv().ok().filter(|_| !is_abandoned.load(Ordering::Relaxed));
            let thread = Builder::new().name("tensorcol-select".into()).stack_size(STACK_BYTES);
            thread.spawn(move || std::iter::from_fn(next).for_each(|piece| piece.work(&dataset, &transform)))
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = (0..cores).map(start).collect::<std::io::Result<_>>()?;
        let piece_rows = (PIECE_BYTES / dataset.row_bytes()).clamp(1, MOST_PIECE_ROWS);
        Ok(Self { queue: Some(queue), is_abandoned, threads, pending: VecDeque::new(), piece_rows })
    }

    /// How many batches are under way.
    pub(super) fn pending(&self) -> usize {
        self.pending.len()
    }

    /// Whether another batch of `rows` is needed to keep all threads busy while the first is in use.
    pub(super) fn has_room(&self, rows: usize) -> bool {
        self.pending() < 2 + self.threads.len() / rows.div_ceil(self.piece_rows)
    }

    /// An error waits its turn.
    pub(super) fn push(&mut self, rows: Result<Rows>) {
        let (done, outcome) = sync_channel(1);
        self.pending.push_back(outcome);
        let rows = match rows {
            Ok(rows) => rows,
            Err(error) => return drop(done.send(Err(error))),
        };
        let (count, step) = (rows.1.len(), self.piece_rows);
        let job = Arc::new(Job { rows, pieces: Mutex::new(Joining::new(count)), done });
        for start in (0..count).step_by(step) {
            let piece = Piece(job.clone(), start..count.min(start + step));
            self.queue.as_ref().and_then(|queue| queue.send(piece).ok());
        }
    }

    pub(super) fn pop(&mut self) -> Result<RecordBatch> {
        let outcome = self.pending.pop_front().and_then(|outcome| outcome.recv().ok());
        outcome.ok_or_else(|| error!(Io, "a thread that works ahead has stopped"))?
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
        self.queue = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
