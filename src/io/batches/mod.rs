//! What all formats share: sources and sinks of record batches, and changing their columns.

pub(crate) mod conform;
pub(crate) mod rearranged;
pub(crate) mod retype;
pub(crate) mod source;
pub(crate) mod weight;
