//! Tensor columns to and from Arrow, ndarray and the formats of SciPy.

mod batch;
pub(crate) mod decode;
pub(crate) mod encode;
pub(crate) mod forms;
pub(crate) mod list;
pub(crate) mod matrix;
mod nd;
