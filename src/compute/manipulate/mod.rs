//! Kernels that move elements and leave their values alone.

pub(crate) mod along;
pub(crate) mod bytes;
pub(crate) mod compress;
pub(crate) mod crop;
pub(crate) mod groups;
pub(crate) mod join;
pub(crate) mod pad;
pub(crate) mod reindex;
pub(crate) mod repeat;
pub(crate) mod reshape;
pub(crate) mod slice;
pub(crate) mod take;
pub(crate) mod triangle;
