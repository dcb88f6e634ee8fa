//! The engine's errors as Python's exceptions.

use pyo3::exceptions::{PyFileNotFoundError, PyIndexError, PyMemoryError, PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use tensorcol::arrow::error::ArrowError;
use tensorcol::datafusion::error::DataFusionError;
use tensorcol::{Error, ErrorKind};

pyo3::import_exception!(numpy.exceptions, AxisError);

/// An exception that `?` can make from any of the errors that the engine gives.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(match kind {
            ErrorKind::Axis => AxisError::new_err(message),
            ErrorKind::Index => PyIndexError::new_err(message),
            ErrorKind::Type | ErrorKind::Layout => PyTypeError::new_err(message),
            ErrorKind::Limit => PyMemoryError::new_err(message),
            // The engine keeps only the text of what the operating system said.
            ErrorKind::Io if message.contains("(os error 2)") => PyFileNotFoundError::new_err(message),
            ErrorKind::Io => PyOSError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

/// A Python exception on its way through the engine, with its text for whoever has no interpreter at hand.
#[derive(Debug)]
pub struct Raised(PyErr, String);

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        let text = Python::try_attach(|_| error.to_string()).unwrap_or_default();
        Self(error, text)
    }
}

impl std::fmt::Display for Raised {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for Raised {}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.kind(), error.to_string())
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Error::from(error).into()
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self(error.into())
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        let kind = match error.find_root() {
            DataFusionError::External(inner)
                if let Some(Raised(raised, _)) = inner.downcast_ref()
                    && let Some(same) = Python::try_attach(|py| raised.clone_ref(py)) =>
            {
                return Self(same);
            }
            DataFusionError::External(inner) => inner.downcast_ref().map_or(ErrorKind::Value, Error::kind),
            DataFusionError::ResourcesExhausted(_) => ErrorKind::Limit,
            DataFusionError::IoError(_) | DataFusionError::ObjectStore(_) => ErrorKind::Io,
            _ => ErrorKind::Value,
        };
        Self::new(kind, tensorcol::sql::describe_error(&error))
    }
}
