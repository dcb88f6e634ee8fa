//! Errors in place of the panics that other crates' decoders raise on damaged input.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Result;

/// Whatever `decode` has borrowed must be given up after an error.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        bail!(Format, "the file is damaged: {}", reason.unwrap_or("its decoder gave up"))
    })
}
