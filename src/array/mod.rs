//! Typed views of Arrow arrays, and ways to build them.

mod builder;
pub(crate) mod convert;
pub(crate) mod decode;
mod display;
pub(crate) mod element;
pub(crate) mod encode;
mod frame;
pub(crate) mod gather;
pub(crate) mod json;
mod list;
mod matrix;
mod nd;
pub(crate) mod nested;
mod offsets;
pub(crate) mod prefetch;
mod ragged;
pub(crate) mod respell;
mod rows;
pub(crate) mod sparse;
pub(crate) mod strided;
mod tensor_array;

pub use builder::TensorBuilder;
pub use display::DisplayOptions;
pub use element::{Element, Number};
pub(crate) use frame::Frame;
pub use list::TensorList;
pub use matrix::{BlockMatrix, CompressedMatrix, CoordinateMatrix};
pub use nested::RaggedOptions;
pub use offsets::Offsets;
pub(crate) use rows::{runs_of, valid_in_all};
pub use sparse::Indices;
pub(crate) use tensor_array::Body;
pub use tensor_array::TensorArray;
