//! One module for each format but Parquet. Each offers `open` or `open_all`, and `create`.

pub(super) mod csv;
mod ipc;
mod json_lines;
mod matrix_market;
mod npy;
mod npz;
mod safetensors;
mod svmlight;
mod text;
pub(super) mod text_writer;

use std::sync::Arc;
use std::thread::ScopedJoinHandle;

use arrow::datatypes::SchemaRef;

use super::batches::source::{Sink, Source};
use super::guard::attempt;
use super::producers::Declared;
use super::storage::input_file::InputFile;
use super::storage::output_file::OutputFile;
use super::{Format, parquet};
use crate::Result;
use crate::options::Options;

/// Opening a remote file is mostly waiting.
const OPENED_AT_ONCE: usize = 32;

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
            Self::Parquet => parquet::open,
            Self::Arrow | Self::ArrowStream => ipc::open,
            Self::Npy => npy::open,
            Self::Npz => npz::open,
            Self::Safetensors => safetensors::open,
            Self::MatrixMarket => matrix_market::open,
        };
        let given = options.clone();
        let open = |file: &InputFile, options: &mut Options| attempt(file.path(), || open(file, options));
        let open_later = |file: &InputFile| open(file, &mut given.clone());
        let mut sources = vec![open(&files[0], options)?];
        for lot in files[1..].chunks(OPENED_AT_ONCE) {
            let opened: Vec<_> = std::thread::scope(|scope| {
                let start = |file| InputFile::is_remote(file).then(|| scope.spawn(move || open_later(file)));
                let threads: Vec<_> = lot.iter().map(start).collect();
                let outcome = |(file, thread): (_, Option<ScopedJoinHandle<_>>)| match thread {
                    Some(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    None => open_later(file),
                };
                lot.iter().zip(threads).map(outcome).collect()
            });
            sources.extend(opened.into_iter().collect::<Result<Vec<_>>>()?);
        }
        Ok(sources)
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
            Self::JsonLines => json_lines::create(file, schema, options),
            Self::Csv | Self::Tsv => text_writer::create_csv(self, file, schema, options),
        }
    }
}
