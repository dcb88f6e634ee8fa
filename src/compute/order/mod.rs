//! Kernels that put elements in order, or look for them. NaN is above every number, and text goes by its bytes.

mod keys;
mod network;
pub(crate) mod search;
pub(crate) mod sort;
pub(crate) mod top;
pub(crate) mod unique;
