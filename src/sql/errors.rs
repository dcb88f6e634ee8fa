//! Our errors inside DataFusion's, and back out as plain messages.

use std::cell::Cell;

use datafusion::error::DataFusionError;

use crate::Error;

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// The message of an error without the wrappers that DataFusion puts around it.
pub fn describe_error(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::External(inner) => inner.to_string(),
        DataFusionError::Plan(message) | DataFusionError::Execution(message) => message.clone(),
        other => other.strip_backtrace(),
    }
}

thread_local! {
    /// The first row and the length of the batch that a scan has just handed up on this thread.
    static SCANNED: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Operators pull from a scan and evaluate on the same thread, which lets a function name a row of the table.
pub(crate) fn note_scanned(batch: Option<(usize, usize)>) {
    SCANNED.set(batch);
}

/// Restates the row of an error from a batch of `rows` as a row of the table, or says that it cannot.
pub(crate) fn locate(error: Error, rows: usize) -> Error {
    match SCANNED.get() {
        Some((first, scanned)) if scanned == rows => error.map_row(|row| first + row),
        _ if error.row().is_some() && rows > 1 => {
            error.with_remark(format_args!("rows count from 0 in a batch of {rows}"))
        }
        _ => error,
    }
}
