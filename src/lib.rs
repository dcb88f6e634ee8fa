//! Dense, variable-shape, ragged and sparse tensors as ordinary Apache Arrow columns, with NumPy's meaning.
//!
//! A [`TensorArray`] is a column of tensors, and [`compute`] holds the kernels.
//!
//! ```
//! use tensorcol::{TensorArray, compute};
//!
//! let images = TensorArray::from_values(2, &[2, 2], vec![0u8, 2, 4, 6, 8, 10, 12, 14])?;
//! let halved = compute::divide(&compute::flip(&images, &[1])?, &TensorArray::scalar(2f32))?;
//! assert_eq!(halved.to_json(1)?, "[[5.0, 4.0], [7.0, 6.0]]");
//!
//! // The field holds the shape, so it travels with the array.
//! let (field, array) = (halved.to_field("image"), halved.to_arrow()?);
//! assert_eq!(field.extension_type_name(), Some("arrow.fixed_shape_tensor"));
//! assert_eq!(TensorArray::try_new(&field, &array)?, halved);
//! # Ok::<(), tensorcol::Error>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | None | Arrays and kernels, without DataFusion, tokio or Parquet |
//! | `io` | The modules `io`, for files, and `dataset`, for random access and training batches |
//! | `sql` | `io`, and the module `sql`, which puts all of it into DataFusion |
//! | `tokenizers` | `compute::tokenize` |
//! | `images` | `compute::decode_image`, `encode_image` and `resize` |
//! | `s3` | `io`, with `s3://`, `https://` and `hf://` paths |
//! | `cluster` | `sql`, `s3`, and the module `cluster`, for Ballista |
//! | `cli` (default) | `sql`, `s3`, `images`, `tokenizers`, and the command line |
//!
//! The API uses the types of `arrow`, `half`, `ndarray` and `datafusion`. Each is re-exported at its right version.
#![warn(missing_docs)]

#[macro_use]
mod error;
#[macro_use]
mod options;

mod array;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cluster")]
pub mod cluster;
pub mod compute;
#[cfg(feature = "io")]
pub mod dataset;
pub mod functions;
#[cfg(any(feature = "s3", feature = "tokenizers"))]
mod hub;
#[cfg(feature = "io")]
pub mod io;
mod limits;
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
