//! Standard Parquet, read and written by runs of levels instead of one level per element.
//!
//! Columns of numbers and booleans, in lists and structs, take this fast path. The `parquet` crate serves the rest.

mod assemble;
mod checked;
mod chunk;
mod cursor;
mod encode;
mod file;
mod footer;
mod header;
mod hybrid;
mod input;
mod leaf;
mod level_encoder;
mod levels;
mod memory;
mod page;
mod prefetch;
mod properties;
mod quirks;
mod scan;
mod shred;
mod sink;
mod spool;
mod stock_writers;
#[cfg(test)]
mod tests;
mod thrift;
mod types;
mod values;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use parquet::errors::ParquetError;

use super::output_file::OutputFile;
use super::source::{Sink, Source};
use super::stored::StoredFile;
use crate::options::Options;
use crate::{Error, Result};
pub(crate) use file::ParquetFile;
pub(crate) use types::refuse_unwritable;

pub(crate) fn open(file: &StoredFile, options: &mut Options) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(ParquetFile::open(file, wants_fast_path(options)?, options.value("coerce_int96")?)?))
}

pub(crate) fn create(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    Ok(Box::new(sink::ParquetSink::new(file, schema, options)?))
}

/// The fast path shares bytes between pages and arrays, so it needs Parquet's byte order.
fn wants_fast_path(options: &mut Options) -> Result<bool> {
    Ok(options.value("fast")?.unwrap_or(true) && cfg!(target_endian = "little"))
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
                Ok(cause) => (*cause).into(),
                Err(cause) => error!(Format, "{cause}"),
            },
            other => error!(Format, "{other}"),
        }
    }
}

/// The error for bytes that break the format.
#[cold]
fn damaged(fault: &str) -> Error {
    error!(Format, "the Parquet data is damaged: {fault}")
}

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(damaged(fault)) }
}
