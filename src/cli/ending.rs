//! How the process ends, on its own or on a signal: at once, and with no temporary file left.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, process, thread};

use futures::stream::{self, Stream, StreamExt};

use super::failure::Failure;
use super::{engine, progress};

/// The statuses that shells give to a process ended by these signals.
const INTERRUPTED: i32 = 130;
#[cfg(unix)]
const TERMINATED: i32 = 143;

static ENDING: Mutex<()> = Mutex::new(());
static ON_INTERRUPT: Mutex<Option<Box<dyn Fn() + Send>>> = Mutex::new(None);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process without waiting for other threads or freeing memory. The first caller decides the status, so a
/// job that fails because an interrupt took its files away stays silent.
pub fn exit(status: i32, failure: Option<Failure>) -> ! {
    let _ending = lock(&ENDING);
    crate::io::discard_unfinished();
    progress::hide();
    if let Some(failure) = failure {
        failure.report();
    }
    engine::remove_spill_files();
    // A job that is still running may have begun another file meanwhile.
    crate::io::discard_unfinished();
    #[cfg(unix)]
    if status == INTERRUPTED {
        die_of_interrupt();
    }
    process::exit(status)
}

/// A shell stops its loop or script only if the command died of the signal. The handler cannot be taken off in safe
/// Rust, but `exec` resets it. This returns if there is no `sh`.
#[cfg(unix)]
fn die_of_interrupt() {
    use std::os::unix::process::CommandExt;

    let _ = process::Command::new("/bin/sh").args(["-c", "kill -INT $$; exit 130"]).env_clear().exec();
}

/// From now on Ctrl-C calls `handler`, and leaves the process running.
pub fn on_interrupt(handler: impl Fn() + Send + 'static) {
    *lock(&ON_INTERRUPT) = Some(Box::new(handler));
}

/// Answers signals on a thread of their own, since every other one may be deep in a kernel or stuck on a full pipe.
pub fn watch_signals() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let answers = runtime.block_on(async { signals() })?.for_each(async |status| match &*lock(&ON_INTERRUPT) {
        Some(handler) if status == INTERRUPTED => handler(),
        _ => exit(status, None),
    });
    thread::Builder::new().spawn(move || runtime.block_on(answers)).map(drop)
}

/// The exit status for each signal that arrives.
#[cfg(unix)]
fn signals() -> io::Result<impl Stream<Item = i32>> {
    use tokio::signal::unix::{SignalKind, signal};

    // With a handler for SIGXFSZ, passing the limit on file size is an ordinary failed write.
    const FILE_TOO_LARGE: SignalKind = SignalKind::from_raw(25);
    drop(signal(FILE_TOO_LARGE)?);
    let listen = |kind, status: i32| {
        signal(kind).map(|mut signal| stream::poll_fn(move |context| signal.poll_recv(context)).map(move |()| status))
    };
    Ok(stream::select(listen(SignalKind::interrupt(), INTERRUPTED)?, listen(SignalKind::terminate(), TERMINATED)?))
}

#[cfg(windows)]
fn signals() -> io::Result<impl Stream<Item = i32>> {
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)).map(|()| INTERRUPTED))
}
