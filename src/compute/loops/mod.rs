//! The few loops that all kernels share.

pub(crate) mod blocks;
pub(crate) mod broadcast;
pub(crate) mod extremes;
pub(crate) mod line_folds;
pub(crate) mod lines;
pub(crate) mod padding;
pub(crate) mod segments;
pub(crate) mod sparse_entries;
mod union;
