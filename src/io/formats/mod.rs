//! One module for each format but Parquet. Each offers `open` or `open_all`, and `create`.

pub(crate) mod csv;
pub(crate) mod ipc;
pub(crate) mod json_lines;
pub(crate) mod matrix_market;
pub(crate) mod npy;
pub(crate) mod npz;
pub(crate) mod safetensors;
pub(crate) mod svmlight;
mod text_blocks;
mod text_lines;
pub(crate) mod text_writer;
