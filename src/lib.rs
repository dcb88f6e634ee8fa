//! Dense, variable-shape, ragged and sparse tensors as ordinary Apache Arrow columns, with NumPy's meaning.
//!
//! A [`TensorArray`] is a column of tensors, and [`compute`] holds the kernels. With the features of the same
//! names, `io` reads and writes files and `sql` puts all of it into DataFusion.
#![warn(missing_docs)]

#[macro_use]
mod error;
#[macro_use]
mod options;

mod array;
#[cfg(feature = "cluster")]
pub mod cluster;
pub mod compute;
#[cfg(feature = "io")]
pub mod dataset;
pub mod functions;
#[cfg(feature = "io")]
pub mod io;
pub mod limits;
#[cfg(feature = "sql")]
pub mod sql;
mod types;

pub use array::{
    BlockMatrix, CompressedMatrix, CoordinateMatrix, DisplayOptions, Element, Indices, Number, Offsets, RaggedOptions,
    TensorArray, TensorBuilder, TensorList,
};
#[cfg(feature = "sql")]
pub use datafusion;
pub use error::{Error, ErrorKind, Result};
pub use types::{
    DType, Index, IndexItem, Layout, RaggedPattern, Slice, TensorType, flat_index, label_names, with_label_names,
};
pub use {arrow, half, ndarray};
