//! Text and class names to numbers, and back.

pub(crate) mod code_points;
#[cfg(feature = "tokenizers")]
mod hub;
pub(crate) mod labels;
#[cfg(feature = "tokenizers")]
pub(crate) mod tokenize;
