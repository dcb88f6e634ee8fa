//! One module for each format but Parquet. Each offers `open` or `open_all`, and `create`.

pub(super) mod csv;
mod ipc;
mod json_lines;
mod matrix_market;
mod npy;
mod npz;
mod safetensors;
mod svmlight;
mod tar;
mod text;
pub(super) mod text_writer;
pub(super) mod whole_files;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::batches::source::{Sink, Source};
use super::guard::attempt;
use super::opening::open_each;
use super::producers::Declared;
use super::storage::input_file::InputFile;
use super::storage::output_file::OutputFile;
use super::{Format, parquet};
use crate::Result;
use crate::options::Options;

impl Format {
    /// Opens files of one table, and names the file in an error. What text leaves unsaid is found from all together.
    pub(super) fn open_all(
        self,
        files: &[InputFile],
        declared: Option<&Declared>,
        options: &mut Options,
    ) -> Result<Vec<Arc<dyn Source>>> {
        let open: fn(&InputFile, &mut Options) -> Result<Arc<dyn Source>> = match self {
            Self::Svmlight => return svmlight::open_all(files, options),
            Self::JsonLines => return json_lines::open_all(files, declared),
            Self::Csv | Self::Tsv => return csv::open_all(self, files, declared, options),
            Self::Tar => return tar::open_all(files, options),
            Self::Parquet => parquet::open,
            Self::Arrow | Self::ArrowStream => ipc::open,
            Self::Npy => npy::open,
            Self::Npz => npz::open,
            Self::Safetensors => safetensors::open,
            Self::MatrixMarket => matrix_market::open,
        };
        let given = options.clone();
        let first = attempt(files[0].path(), || open(&files[0], options))?;
        Ok([vec![first], open_each(&files[1..], |file| open(file, &mut given.clone()))?].concat())
    }

    pub(super) fn members(self, file: &InputFile) -> Result<Vec<String>> {
        match self {
            Self::Npz => npz::members(file),
            Self::Safetensors => safetensors::members(file),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn create(self, file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
        match self {
            Self::Parquet => parquet::create(file, schema, options),
            Self::Arrow => ipc::create(file, schema, options),
            Self::ArrowStream => ipc::create_stream(file, schema, options),
            Self::Npy => npy::create(file, schema, options),
            Self::Npz => file.with_random_access(|file| npz::create(file, schema, options)),
            Self::Safetensors => safetensors::create(file, schema, options),
            Self::MatrixMarket if matches!(file, OutputFile::Compressed(_)) => {
                file.with_random_access(|file| matrix_market::create(OutputFile::Local(file), schema, options))
            }
            Self::MatrixMarket => matrix_market::create(file, schema, options),
            Self::Svmlight => svmlight::create(file, schema, options),
            Self::Tar => bail!(Value, "tar shards are only read; Parquet holds the same rows"),
            Self::JsonLines => json_lines::create(file, schema, options),
            Self::Csv | Self::Tsv => text_writer::create_csv(self, file, schema, options),
        }
    }
}
