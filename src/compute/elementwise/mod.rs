//! Kernels that make each element from those at the same position.

pub(crate) mod arithmetic;
pub(crate) mod unary;
