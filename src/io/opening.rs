//! Opening many files.

use std::thread::ScopedJoinHandle;

use super::guard::attempt;
use super::storage::input_file::InputFile;
use crate::Result;

/// Opening a remote file is mostly waiting.
const OPENED_AT_ONCE: usize = 32;

/// Remote files are opened several at once. An error names its file.
pub(super) fn open_each<T: Send>(files: &[InputFile], open: impl Fn(&InputFile) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (open, mut opened) = (|file: &InputFile| attempt(file.path(), || open(file)), Vec::with_capacity(files.len()));
    for lot in files.chunks(OPENED_AT_ONCE) {
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let start = |file| InputFile::is_remote(file).then(|| scope.spawn(move || open(file)));
            let threads: Vec<_> = lot.iter().map(start).collect();
            let outcome = |(file, thread): (_, Option<ScopedJoinHandle<_>>)| match thread {
                Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                None => open(file),
            };
            lot.iter().zip(threads).map(outcome).collect()
        });
        opened.extend(outcomes.into_iter().collect::<Result<Vec<_>>>()?);
    }
    Ok(opened)
}
