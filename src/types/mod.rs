//! Element types, shapes, indices, and tensor types with their Arrow fields. Nothing here touches data.

mod dtype;
pub(crate) mod field;
mod index;
mod labels;
mod lists;
pub(crate) mod metadata;
mod pattern;
pub(crate) mod shape;
pub(crate) mod tag;
mod tensor_type;

pub use dtype::DType;
pub use index::{Index, IndexItem, Slice};
pub use labels::{label_names, with_label_names};
pub use pattern::RaggedPattern;
pub use shape::flat_index;
pub(crate) use shape::{Dims, Shape, Shown};
pub use tensor_type::{Layout, TensorType};
