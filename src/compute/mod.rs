//! Kernels: free functions over [`TensorArray`](crate::TensorArray)s, with NumPy's meaning.
//!
//! These rules hold for all of them.
//!
//! - Axis 0 is the first axis inside a row, and a negative axis counts from the last.
//! - A null row in any argument gives a null row. A null element is an error, except when whole rows move.
//! - A column of one row stands for every row, so a constant is never repeated.
//! - The result's type depends on the arguments' types and constants alone.
//! - Columns of different lengths are an error, as is a result past the memory limit. Each kernel lists its own others.
//!
//! ```
//! use tensorcol::{TensorArray, compute};
//!
//! let grids = TensorArray::from_values(2, &[2, 2], vec![1, 2, 3, 4, 5, 6, 7, 8])?;
//! let last_columns = compute::slice(&grids, &":, -1".parse()?)?;
//! assert_eq!(compute::sum(&last_columns, &[])?.values::<i64>()?, [6, 14]);
//! # Ok::<(), tensorcol::Error>(())
//! ```

pub(crate) mod convert;
pub(crate) mod elementwise;
pub(crate) mod inspect;
pub(crate) mod linalg;
pub(crate) mod loops;
pub(crate) mod manipulate;
pub(crate) mod ragged;
pub(crate) mod reduce;
pub(crate) mod shuffle;
pub(crate) mod text;

pub use convert::{cast, convert, fill_null, full, sparse_from_parts, to_dense, to_ragged, to_sparse};
pub use elementwise::arithmetic::{
    add, clip, divide, eq, greater, less, maximum, minimum, multiply, ne, power, select, subtract,
};
pub use elementwise::unary::{abs, exp, isnan, log, one_hot, round, sqrt};
pub use inspect::{bounding_shape, nnz, row_lengths, shape, size, stored_indices, stored_values};
pub use linalg::distance::{cosine_similarity, l2_distance};
pub use linalg::matmul::{dot, matmul};
pub use loops::padding::Side;
pub use loops::segments::Reduction;
pub use manipulate::groups::{append_rows, concat_groups, concat_rows, stack_groups, stack_rows, take_rows, unstack};
pub use manipulate::join::{concat, stack};
pub use manipulate::pad::{PadMode, pad};
pub use manipulate::reshape::{merge_dims, reshape};
pub use manipulate::slice::{crop, expand_dims, flip, slice, squeeze, transpose};
pub(crate) use manipulate::take::{AxisOrder, permute_axis};
pub use manipulate::take::{get, take};
pub use ragged::pack::{Blocks, Overlong, PackOptions, Packer, Remainder};
pub use ragged::pad_to::{pad_mask, pad_to};
pub use ragged::trim::{trim, truncate};
pub use reduce::across_rows::reduce_rows;
pub use reduce::along_axes::{max, mean, min, norm, reduce, sum};
pub use reduce::compare::{allclose, equal, hash_rows, identical};
pub use reduce::scaling::{normalize, softmax};
pub use shuffle::{Order, Permutation, ShuffleInput, shuffle, shuffle_axes, shuffle_key};
pub use text::code_points::{from_text, to_text};
pub use text::labels::{label_id, label_name};
#[cfg(feature = "tokenizers")]
pub use text::tokenize::{Tokenizer, tokenize};
