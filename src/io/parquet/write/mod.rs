//! From Arrow arrays to the pages of a file.

mod encode;
mod level_encoder;
mod properties;
mod shred;
pub(super) mod sink;
mod spool;
mod stock_writers;
