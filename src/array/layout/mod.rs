//! `TensorArray` in its four layouts.

pub(crate) mod builder;
pub(crate) mod frame;
pub(crate) mod offsets;
mod ragged;
pub(crate) mod rows;
pub(crate) mod sparse;
pub(crate) mod tensor_array;
