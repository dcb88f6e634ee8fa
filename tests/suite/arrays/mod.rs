//! The array layer: building columns, reading Arrow storage, and sparse matrices.

mod construction;
mod matrices;
mod storage;
pub mod support;
