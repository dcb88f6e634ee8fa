//! Products and distances.

pub(crate) mod distance;
pub(crate) mod matmul;
