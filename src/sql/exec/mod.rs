//! Our physical operators.

pub(crate) mod contenders;
pub(crate) mod frames;
pub(crate) mod in_order;
pub(crate) mod name_rows;
pub(crate) mod nearest;
pub(crate) mod operator;
pub(crate) mod pack;
pub(crate) mod pairs;
pub(crate) mod per_batch;
pub(crate) mod portions;
pub(crate) mod scan;
pub(crate) mod sealed;
pub(crate) mod shuffle;
pub(crate) mod stopping;
pub(crate) mod windows;
pub(crate) mod write;
