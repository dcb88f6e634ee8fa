//! What the text formats share.

pub(crate) mod blocks;
pub(crate) mod cell;
pub(crate) mod lines;
pub(crate) mod output;
pub(crate) mod vectors;
