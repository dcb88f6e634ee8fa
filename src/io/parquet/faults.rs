//! Errors for bytes that break the format.

use crate::{Error, Result};

/// The error for bytes that break the format.
#[cold]
pub(super) fn damaged(fault: &str) -> Error {
    error!(Format, "the Parquet data is damaged: {fault}")
}

pub(super) fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(fault)) }
}
