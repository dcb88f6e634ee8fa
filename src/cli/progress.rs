//! A progress bar on standard error, for long jobs on a terminal.

use std::io::{IsTerminal, stderr};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::ending::lock;

const QUIET_START: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

const COUNTING: &str = "{spinner} {elapsed} {human_pos} rows read";
const NEARING: &str = "{spinner} {elapsed} {bar:30} {percent}%, {human_pos} of {human_len} rows read";

/// The bar, and a channel whose closing stops its thread.
static SHOWN: Mutex<Option<(ProgressBar, Sender<()>)>> = Mutex::new(None);

/// Shows the rows read and the rows expected, as `measure` gives them, until [`hide`] is called.
pub fn show(measure: impl Fn() -> (usize, Option<usize>) + Send + 'static) {
    hide();
    if !stderr().is_terminal() {
        return;
    }
    let (bar, (keep_going, hidden)) = (ProgressBar::hidden(), mpsc::channel());
    *lock(&SHOWN) = Some((bar.clone(), keep_going));
    thread::spawn(move || {
        let lasts = |time| hidden.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if lasts(QUIET_START) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        while lasts(TICK) {
            let (read, expected) = measure();
            let expected = expected.filter(|&expected| expected >= read.max(1));
            if let Ok(style) = ProgressStyle::with_template(if expected.is_some() { NEARING } else { COUNTING }) {
                bar.set_style(style);
            }
            bar.update(|state| {
                state.set_len(expected.unwrap_or(read) as u64);
                state.set_pos(read as u64);
            });
        }
    });
}

pub fn hide() {
    if let Some((bar, _)) = lock(&SHOWN).take() {
        bar.finish_and_clear();
    }
}
