//! Flat arrays of elements: their Rust types, and casting and moving them.

pub(crate) mod cast;
pub(crate) mod element;
pub(crate) mod gather;
pub(crate) mod prefetch;
pub(crate) mod strided;
