//! Products and distances.

pub(crate) mod distance;
pub(crate) mod einsum;
pub(crate) mod hamming;
pub(crate) mod matmul;
mod sparse_product;
