//! Standard Parquet, read and written by runs of levels instead of one level per element.
//!
//! Columns of numbers and booleans, in lists and structs, take this fast path. The `parquet` crate serves the rest.

mod faults;
mod header;
mod hybrid;
mod leaf;
mod read;
#[cfg(test)]
mod tests;
mod thrift;
mod types;
mod write;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use parquet::errors::ParquetError;

use super::batches::source::{Sink, Source};
use super::storage::input_file::InputFile;
use super::storage::output_file::OutputFile;
use crate::options::Options;
use crate::{Error, Result};
use leaf::wants_fast_path;
use read::file::ParquetFile;
pub(crate) use types::refuse_unwritable;

pub(crate) fn open(file: &InputFile, options: &mut Options) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(ParquetFile::open(file, wants_fast_path(options)?, options.value("coerce_int96")?)?))
}

pub(crate) fn create(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    Ok(Box::new(write::sink::ParquetSink::new(file, schema, options)?))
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
