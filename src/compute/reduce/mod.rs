//! Kernels that make one value of many.

#[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL merges partial aggregates"))]
pub(crate) mod across_rows;
pub(crate) mod along_axes;
pub(crate) mod compare;
pub(crate) mod count;
#[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL merges partial aggregates"))]
mod covariance;
#[cfg(feature = "sql")]
mod frames;
#[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL merges partial aggregates"))]
mod held;
pub(crate) mod pooled;
#[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL merges partial aggregates"))]
mod running;
pub(crate) mod scaling;
pub(crate) mod scan;
