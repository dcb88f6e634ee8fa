//! Tensors to and from text.

pub(crate) mod display;
pub(crate) mod json;
pub(crate) mod nested;
