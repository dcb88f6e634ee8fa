//! The one error type of the crate.

use std::fmt::{self, Display};

use arrow::error::ArrowError;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad reason for an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes, ranks or row counts do not fit together.
    Shape,
    /// An axis does not exist or is repeated.
    Axis,
    /// An index lies outside its axis, or index text cannot be read.
    Index,
    /// The element type or Arrow type is not one that the operation takes.
    Type,
    /// The operation cannot serve this layout.
    Layout,
    /// An argument or a value in the data is not allowed.
    Value,
    /// A null element stands where a value is needed.
    Null,
    /// A size is beyond a documented limit or the memory allowed.
    Limit,
    /// A file or its metadata is damaged or not understood.
    Format,
    /// The operating system refused a read or a write.
    Io,
}

/// What went wrong, in which function or file, and in which row when the data is at fault.
///
/// `?` turns it into an `ArrowError` or a `DataFusionError`.
///
/// ```
/// use tensorcol::{ErrorKind, TensorArray, compute};
///
/// let grids = TensorArray::from_values(1, &[2, 2], vec![1, 2, 3, 4])?;
/// assert_eq!(compute::flip(&grids, &[2]).unwrap_err().kind(), ErrorKind::Axis);
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    places: Vec<String>,
    function: Option<&'static str>,
    row: Option<usize>,
    /// The length of the batch that `row` counts in, while its place in a table is unknown.
    batch_rows: Option<usize>,
    message: String,
}

impl Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for place in self.places.iter().rev().map(String::as_str).chain(self.function) {
            write!(f, "{place}: ")?;
        }
        if let Some(row) = self.row {
            write!(f, "row {row}: ")?;
        }
        f.write_str(&self.message)?;
        self.row.and(self.batch_rows).map_or(Ok(()), |rows| write!(f, " (rows count from 0 in a batch of {rows})"))
    }
}

impl Error {
    /// An error of `kind` that prints as `message`.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            places: Vec::new(),
            function: None,
            row: None,
            batch_rows: None,
            message: message.into(),
        }))
    }

    /// The broad reason.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The row at fault, counted from 0, if one is.
    pub fn row(&self) -> Option<usize> {
        self.0.row
    }

    pub(crate) fn at_row(mut self, row: usize) -> Self {
        self.0.row = Some(row);
        self
    }

    pub(crate) fn without_row(mut self) -> Self {
        self.0.row = None;
        self
    }

    /// Restates the row for a caller whose rows are not those that the callee saw.
    pub(crate) fn map_row(mut self, restate: impl FnOnce(usize) -> usize) -> Self {
        self.0.row = self.0.row.map(restate);
        self
    }

    /// Says that the row is only one of a batch of `rows`.
    #[cfg(feature = "sql")]
    pub(crate) fn in_batch_of(mut self, rows: usize) -> Self {
        self.0.batch_rows = Some(rows);
        self
    }

    /// The same error with its row in a table, if it counts in a batch as long as the table's `rows`.
    #[cfg(feature = "sql")]
    pub(crate) fn in_table(&self, rows: std::ops::Range<usize>) -> Option<Self> {
        let mut restated = (self.0.batch_rows == Some(rows.len())).then(|| self.clone())?;
        restated.0.batch_rows = None;
        Some(restated.map_row(|row| rows.start + row))
    }

    #[cfg(any(feature = "cluster", feature = "images"))]
    pub(crate) fn with_remark(mut self, remark: impl Display) -> Self {
        self.0.message = format!("{} ({remark})", self.0.message);
        self
    }

    /// The outermost function wins, since it is the one that the user called.
    pub(crate) fn in_function(mut self, name: &'static str) -> Self {
        self.0.function = Some(name);
        self
    }

    /// Prefixes a file, column or line.
    pub(crate) fn in_place(mut self, place: impl Display) -> Self {
        let place = place.to_string();
        if self.0.places.last() != Some(&place) {
            self.0.places.push(place);
        }
        self
    }

    pub(crate) fn in_column(self, name: &str) -> Self {
        self.in_place(format_args!("column {name:?}"))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, source) => source.into(),
            ArrowError::ExternalError(ref cause) if let Some(ours) = cause.downcast_ref::<Self>() => ours.clone(),
            other => Self::new(ErrorKind::Format, other.to_string()),
        }
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self::new(ErrorKind::Format, "the file is cut short"),
            std::io::ErrorKind::InvalidData => Self::new(ErrorKind::Format, error.to_string()),
            _ => Self::new(ErrorKind::Io, error.to_string()),
        }
    }
}

/// Runs the body of a public function, so that its errors carry its name.
pub(crate) fn named<T>(name: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    body().map_err(|error| error.in_function(name))
}

macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

macro_rules! bail {
    ($($parts:tt)+) => {
        return Err(error!($($parts)+))
    };
}

macro_rules! ensure {
    ($holds:expr, $($parts:tt)+) => {
        if $holds {
        } else {
            bail!($($parts)+)
        }
    };
}
