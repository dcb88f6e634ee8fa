//! Standard output and standard error, either of which may have lost its reader.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::AbortHandle;

use super::progress;

/// The most that is written between two looks at whether the query was cancelled.
const CHUNK_BYTES: usize = 64 << 10;

/// Standard output, which drops its text once the pipe is closed or the query cancelled.
pub struct Output {
    closed: AtomicBool,
    query: Option<AbortHandle>,
    /// Whatever is not a file may end up on the terminal, where a progress bar would garble it.
    is_file: bool,
}

impl Output {
    pub fn new(query: Option<AbortHandle>) -> Self {
        let is_file = std::fs::metadata("/dev/stdout").is_ok_and(|target| target.is_file());
        Self { closed: AtomicBool::new(false), query, is_file }
    }

    pub fn is_cancelled(&self) -> bool {
        self.query.as_ref().is_some_and(AbortHandle::is_aborted)
    }

    pub fn is_wanted(&self) -> bool {
        !self.closed.load(Ordering::Relaxed) && !self.is_cancelled()
    }

    pub fn line(&self, text: impl Display) -> io::Result<()> {
        let mut output = self;
        output.write_all(format!("{text}\n").as_bytes())
    }
}

impl Write for &Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for chunk in bytes.chunks(CHUNK_BYTES).take_while(|_| self.is_wanted()) {
            if !self.is_file {
                progress::hide();
            }
            let mut stdout = io::stdout().lock();
            match stdout.write_all(chunk).and_then(|()| stdout.flush()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed.store(true, Ordering::Relaxed),
                Err(error) => return Err(io::Error::other(format!("standard output: {error}"))),
                Ok(()) => {}
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn print(text: impl Display) -> io::Result<()> {
    Output::new(None).line(text)
}

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn tell(text: impl Display) {
    progress::hide();
    let _ = writeln!(io::stderr(), "{text}");
}

/// A remark for a person who is watching. Scripts and logs are spared it.
pub fn remark(text: impl Display) {
    if io::stderr().is_terminal() {
        tell(text);
    }
}

/// Such as `1 row` and `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
