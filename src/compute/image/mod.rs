//! Encoded images to tensors and back, and resizing, with Pillow's meaning.

mod codecs;
pub(crate) mod decode;
pub(crate) mod encode;
mod orientation;
mod picture;
pub(crate) mod resize;

pub use codecs::ImageFormat;
pub use picture::ImageMode;
