//! Kernels that make tensors from a few numbers.

pub(crate) mod grids;
pub(crate) mod random;
pub(crate) mod ranges;
