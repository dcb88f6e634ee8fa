//! Typed views of Arrow arrays, and ways to build them.

pub(crate) mod interop;
pub(crate) mod layout;
pub(crate) mod text;
pub(crate) mod values;

pub use interop::list::TensorList;
pub use interop::matrix::{BlockMatrix, CompressedMatrix, CoordinateMatrix};
pub use layout::builder::TensorBuilder;
pub(crate) use layout::frame::Frame;
pub use layout::offsets::Offsets;
pub(crate) use layout::rows::{runs_of, valid_in_all};
pub use layout::sparse::Indices;
pub(crate) use layout::tensor_array::Body;
pub use layout::tensor_array::TensorArray;
pub use text::display::DisplayOptions;
pub use text::nested::RaggedOptions;
pub use values::element::{Element, Number};
