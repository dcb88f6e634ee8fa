//! Kernels: free functions over [`TensorArray`](crate::TensorArray)s, with NumPy's meaning.
//!
//! These rules hold for all of them.
//!
//! - Axis 0 is the first axis inside a row, and a negative axis counts from the last.
//! - A null row in any argument gives a null row. A null element is an error, except when whole rows move.
//! - A column of one row stands for every row, so a constant is never repeated.
//! - The result's type depends on the arguments' types and constants alone. Running a kernel on columns without
//!   rows therefore finds that type, or the fault that the types reveal, before any data is read.
//!
//! ```
//! use tensorcol::{TensorArray, compute};
//!
//! let grids = TensorArray::from_values(2, &[2, 2], vec![1, 2, 3, 4, 5, 6, 7, 8])?;
//! let last_columns = compute::slice(&grids, &":, -1".parse()?)?;
//! assert_eq!(compute::sum(&last_columns, &[])?.values::<i64>()?, [6, 14]);
//! # Ok::<(), tensorcol::Error>(())
//! ```

#[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL merges partial aggregates"))]
pub(crate) mod aggregate;
mod arithmetic;
mod blocks;
mod broadcast;
mod compare;
mod convert;
mod distance;
mod groups;
mod inspect;
mod join;
mod matmul;
mod pack;
mod pad;
mod pad_to;
mod reduce;
mod reindex;
mod reshape;
#[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL merges partial aggregates"))]
mod running;
mod segments;
pub(crate) mod shuffle;
mod slice;
mod stored;
mod take;
mod text;
#[cfg(feature = "tokenizers")]
mod tokenize;
mod trim;
mod unary;
mod union;

pub use aggregate::reduce_rows;
pub use arithmetic::{add, clip, divide, eq, greater, less, maximum, minimum, multiply, ne, power, select, subtract};
pub use compare::{allclose, equal, hash_rows, identical};
pub use convert::{cast, convert, fill_null, full, sparse_from_parts, to_dense, to_ragged, to_sparse};
pub use distance::{cosine_similarity, l2_distance};
pub use groups::{append_rows, concat_groups, concat_rows, stack_groups, stack_rows, take_rows, unstack};
pub use inspect::{bounding_shape, nnz, row_lengths, shape, size, stored_indices, stored_values};
pub use join::{concat, stack};
pub use matmul::{dot, matmul};
pub use pack::{Blocks, Overlong, PackOptions, Packer, Remainder};
pub use pad::{PadMode, pad};
pub use pad_to::{Side, pad_mask, pad_to};
pub use reduce::{Reduction, max, mean, min, norm, reduce, sum};
pub use reshape::{merge_dims, reshape};
pub use shuffle::{Order, Permutation, ShuffleInput, shuffle, shuffle_axes, shuffle_key};
pub use slice::{crop, expand_dims, flip, slice, squeeze, transpose};
pub(crate) use take::{AxisOrder, permute_axis};
pub use take::{get, take};
pub use text::{from_text, label_id, label_name, to_text};
#[cfg(feature = "tokenizers")]
pub use tokenize::{Tokenizer, tokenize};
pub use trim::{trim, truncate};
pub use unary::{abs, exp, isnan, log, normalize, one_hot, round, softmax, sqrt};
