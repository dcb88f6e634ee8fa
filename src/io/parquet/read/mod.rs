//! From the pages of a file to Arrow arrays.

mod assemble;
mod checked;
mod chunk;
mod cursor;
pub(crate) mod file;
mod footer;
mod input;
mod levels;
mod memory;
mod page;
mod prefetch;
mod quirks;
mod scan;
mod take;
mod transforms;
mod values;
