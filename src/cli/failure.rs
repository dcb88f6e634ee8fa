//! Every kind of error as the message that the user reads.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use datafusion::error::DataFusionError;

use super::output;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure(String);

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub fn in_file(path: &Path, reason: impl Display) -> Self {
        Self(format!("{}: {reason}", path.display()))
    }

    pub fn report(&self) {
        output::tell(format_args!("error: {}", self.0));
    }
}

macro_rules! from_display {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error)
            }
        }
    )+};
}

from_display!(
    crate::Error,
    arrow::error::ArrowError,
    std::io::Error,
    png::EncodingError,
    rustyline::error::ReadlineError
);

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        Self(crate::sql::describe_error(&error))
    }
}

/// Runs `job`, and turns a panic into a failure.
pub fn catching<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure(format!("a fault in tensorcol stopped the job: {}", message.unwrap_or("no reason given"))))
    })
}
