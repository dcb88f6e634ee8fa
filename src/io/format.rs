//! The file formats, their names, and the module that serves each.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::thread::ScopedJoinHandle;

use arrow::datatypes::SchemaRef;

use super::formats::{csv, ipc, json_lines, matrix_market, npy, npz, safetensors, svmlight};
use super::guard::attempt;
use super::output_file::OutputFile;
use super::parquet;
use super::source::{Sink, Source};
use super::stored::StoredFile;
use crate::options::Options;
use crate::{Error, Result};

/// Opening a remote file is mostly waiting.
const OPENED_AT_ONCE: usize = 32;

/// A kind of file. It parses from its name or from any of its extensions, and prints as its usual extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Format {
    /// Apache Parquet.
    Parquet,
    /// The Arrow IPC file format. Reading tells it from a stream by content.
    Arrow,
    /// The Arrow IPC stream format.
    ArrowStream,
    /// One NumPy array.
    Npy,
    /// A zip archive of NumPy arrays, or one SciPy sparse array.
    Npz,
    /// Named arrays, as Hugging Face stores them.
    Safetensors,
    /// One Matrix Market matrix.
    MatrixMarket,
    /// Labelled sparse rows, also known as LIBSVM's format.
    Svmlight,
    /// A JSON object on each line.
    JsonLines,
    /// Comma-separated text, which is written only.
    Csv,
}

impl Format {
    /// The usual extension of a format comes before its others.
    pub(crate) const EXTENSIONS: &[(&str, Self)] = &[
        ("parquet", Self::Parquet),
        ("pq", Self::Parquet),
        ("arrow", Self::Arrow),
        ("feather", Self::Arrow),
        ("ipc", Self::Arrow),
        ("arrows", Self::ArrowStream),
        ("npy", Self::Npy),
        ("npz", Self::Npz),
        ("safetensors", Self::Safetensors),
        ("mtx", Self::MatrixMarket),
        ("mm", Self::MatrixMarket),
        ("svm", Self::Svmlight),
        ("svmlight", Self::Svmlight),
        ("libsvm", Self::Svmlight),
        ("jsonl", Self::JsonLines),
        ("ndjson", Self::JsonLines),
        ("csv", Self::Csv),
    ];

    /// The format that the extension of `path` stands for, in any letter case. `.json` stands for JSON Lines.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        let path = path.as_ref();
        if is_plain_json(path) { Some(Self::JsonLines) } else { Self::from_extension(path.extension()?.to_str()?) }
    }

    fn from_extension(extension: &str) -> Option<Self> {
        Self::EXTENSIONS.iter().find(|known| known.0.eq_ignore_ascii_case(extension)).map(|known| known.1)
    }

    /// Like [`from_path`](Self::from_path), with an error that says what to do.
    pub(super) fn require(path: &Path) -> Result<Self> {
        if let Some(format) = Self::from_path(path) {
            return Ok(format);
        }
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("tsv") => bail!(Format, "tab-separated text is not supported; use JSON Lines, or CSV in SQL"),
            Some("gz" | "bz2" | "xz" | "zst" | "zip") => {
                bail!(Format, "files are not compressed or unpacked as a whole; use a program such as gzip for that")
            }
            _ => bail!(Value, "cannot tell the format from the name; give the option format, one of {}", Self::names()),
        }
    }

    fn names() -> String {
        let groups = Self::EXTENSIONS.chunk_by(|a, b| a.1 == b.1);
        groups.map(|group| group[0].0).collect::<Vec<_>>().join(", ")
    }

    /// Opens files of one table, and names the file in an error. What text leaves unsaid is found from all together.
    pub(super) fn open_all(self, files: &[StoredFile], options: &mut Options) -> Result<Vec<Arc<dyn Source>>> {
        let open: fn(&StoredFile, &mut Options) -> Result<Arc<dyn Source>> = match self {
            Self::Svmlight => return svmlight::open_all(files, options),
            Self::JsonLines => return json_lines::open_all(files),
            Self::Parquet => parquet::open,
            Self::Arrow | Self::ArrowStream => ipc::open,
            Self::Npy => npy::open,
            Self::Npz => npz::open,
            Self::Safetensors => safetensors::open,
            Self::MatrixMarket => matrix_market::open,
            Self::Csv => |_, _| bail!(Format, "CSV is read only by SQL, as in SELECT * FROM 'file.csv'"),
        };
        let given = options.clone();
        let open = |file: &StoredFile, options: &mut Options| attempt(file.path(), || open(file, options));
        let open_later = |file: &StoredFile| open(file, &mut given.clone());
        let mut sources = vec![open(&files[0], options)?];
        for lot in files[1..].chunks(OPENED_AT_ONCE) {
            let opened: Vec<_> = std::thread::scope(|scope| {
                let start = |file| StoredFile::is_remote(file).then(|| scope.spawn(move || open_later(file)));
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

    pub(super) fn members(self, file: &StoredFile) -> Result<Vec<String>> {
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
            Self::MatrixMarket => matrix_market::create(file, schema, options),
            Self::Svmlight => svmlight::create(file, schema, options),
            Self::JsonLines => json_lines::create(file, schema, options),
            Self::Csv => csv::create(file, schema, options),
        }
    }
}

/// Datasets keep descriptions of themselves under this extension, as well as rows.
pub(super) fn is_plain_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().replace(['.', '_', '-', ' '], "").as_str() {
            "arrowstream" => Ok(Self::ArrowStream),
            "matrixmarket" => Ok(Self::MatrixMarket),
            "json" | "jsonlines" => Ok(Self::JsonLines),
            other => Self::from_extension(other)
                .ok_or_else(|| error!(Value, "expected a format, one of {}, but got {text:?}", Self::names())),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::EXTENSIONS.iter().find(|known| known.1 == *self).ok_or(fmt::Error)?.0)
    }
}
