//! The plans of COPY and of a split.

pub(crate) mod copy;
mod lineage;
pub(crate) mod split;
