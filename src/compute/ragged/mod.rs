//! From lists to tensors of one length, and back.

mod best_fit;
pub(crate) mod pack;
pub(crate) mod pad_to;
pub(crate) mod trim;
