//! Errors in place of the panics that other crates' decoders raise on damaged input.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::Result;

thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread would become an error. The fuzz targets' panic hook asks.
#[cfg(fuzzing)]
pub fn is_decoding() -> bool {
    IS_DECODING.get()
}

/// Whatever `decode` has borrowed must be given up after an error.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_decoding = IS_DECODING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    outcome.unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        bail!(Format, "the file is damaged: {}", reason.unwrap_or("its decoder gave up"))
    })
}

/// Runs `work`, so that its errors and panics become errors that name the file.
pub(super) fn attempt<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    naming(path, || guarded(work))
}

/// Runs `work`, so that its errors name the file.
pub(super) fn naming<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| error.in_place(path.display()))
}
