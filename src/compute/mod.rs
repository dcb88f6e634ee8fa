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
pub(crate) mod create;
pub(crate) mod elementwise;
#[cfg(feature = "images")]
pub(crate) mod image;
pub(crate) mod inspect;
pub(crate) mod linalg;
pub(crate) mod loops;
pub(crate) mod manipulate;
pub(crate) mod nearest;
pub(crate) mod order;
pub(crate) mod ragged;
pub(crate) mod reduce;
pub(crate) mod shuffle;
pub(crate) mod text;

pub use convert::{cast, convert, fill_null, full, sparse_from_parts, to_dense, to_ragged, to_sparse};
pub use create::grids::{eye, full_like, meshgrid};
pub use create::random::{random_normal, random_uniform};
pub use create::ranges::{arange, linspace};
pub use elementwise::arithmetic::{
    add, atan2, bitwise_and, bitwise_or, bitwise_xor, copysign, divide, eq, floor_divide, greater, greater_equal,
    hypot, left_shift, less, less_equal, logaddexp, logical_and, logical_or, logical_xor, maximum, minimum, multiply,
    ne, nextafter, power, remainder, right_shift, subtract,
};
pub use elementwise::choose::{clip, isclose, select};
pub use elementwise::one_hot::one_hot;
pub use elementwise::transcendental::{
    acos, acosh, asin, asinh, atan, atanh, cos, cosh, exp, expm1, log, log1p, log2, log10, sigmoid, sin, sinh, sqrt,
    tan, tanh,
};
pub use elementwise::unary::{
    abs, bitwise_count, bitwise_invert, ceil, floor, isfinite, isinf, isnan, logical_not, nan_to_num, negative,
    reciprocal, round, sign, signbit, square, trunc,
};
#[cfg(feature = "images")]
pub use image::{
    ImageFormat, ImageMode, decode::OnError, decode::decode_image, decode::image_shape, encode::encode_image,
    resize::ResizeMethod, resize::resize, resize::resize_shorter,
};
pub use inspect::{bounding_shape, nnz, row_lengths, shape, size, stored_indices, stored_values};
pub use linalg::distance::{cosine_similarity, l2_distance};
pub use linalg::einsum::{einsum, tensordot, vecdot};
pub use linalg::hamming::hamming_distance;
pub use linalg::matmul::{dot, matmul};
pub use loops::padding::Side;
pub use loops::segments::Reduction;
pub use manipulate::along::take_along_axis;
pub use manipulate::bytes::{from_bytes, packbits, to_bytes, unpackbits};
pub use manipulate::compress::{compress, flatnonzero, nonzero};
pub use manipulate::crop::{center_crop, crop, crop_each};
pub use manipulate::groups::{append_rows, concat_groups, concat_rows, stack_groups, stack_rows, take_rows, unstack};
pub use manipulate::join::{concat, stack};
pub use manipulate::pad::{PadMode, pad};
pub use manipulate::repeat::{repeat, roll, tile, windows};
pub use manipulate::reshape::{merge_dims, reshape};
pub use manipulate::slice::{expand_dims, flip, moveaxis, slice, squeeze, transpose};
pub(crate) use manipulate::take::{AxisOrder, permute_axis};
pub use manipulate::take::{get, take};
pub use manipulate::triangle::{tril, triu};
pub use nearest::{Metric, NearestOptions, NearestSearch, Neighbors, nearest};
pub use order::search::{isin, searchsorted};
pub use order::sort::{argsort, sort};
pub use order::top::{arg_top_k, top_k};
pub use order::unique::{unique, unique_counts, unique_indices, unique_inverse};
pub use ragged::pack::{Blocks, Overlong, PackOptions, PackStrategy, Packer, Remainder};
pub use ragged::pad_to::{pad_mask, pad_to};
pub use ragged::trim::{trim, truncate};
pub use reduce::across_rows::{covariance, pool_rows, reduce_rows};
pub use reduce::along_axes::{
    count_nonzero, logsumexp, max, mean, median, min, norm, quantile, reduce, reduce_skipping_nan, sum,
};
pub use reduce::compare::{allclose, equal, hash_rows, identical};
pub use reduce::count::{bincount, histogram};
pub use reduce::scaling::{log_softmax, normalize, softmax};
pub use reduce::scan::{cumprod, cumsum, diff};
pub use shuffle::{Order, Permutation, ShuffleInput, shuffle, shuffle_axes, shuffle_key};
pub use text::code_points::{from_text, to_text};
pub use text::labels::{label_id, label_name};
#[cfg(feature = "tokenizers")]
pub use text::tokenize::{Tokenizer, detokenize, tokenize};
