//! The file formats, their names, and the module that serves each.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::formats::{csv, ipc, json_lines, matrix_market, npy, npz, safetensors, svmlight};
use super::parquet;
use super::source::{Sink, Source};
use crate::options::Options;
use crate::{Error, Result};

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

    /// The format that the extension of `path` stands for, in any letter case.
    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_extension(path.extension()?.to_str()?)
    }

    fn from_extension(extension: &str) -> Option<Self> {
        Self::EXTENSIONS.iter().find(|known| known.0.eq_ignore_ascii_case(extension)).map(|known| known.1)
    }

    /// Like [`from_path`](Self::from_path), with an error that says what to do.
    pub(super) fn require(path: &Path) -> Result<Self> {
        Self::from_path(path).ok_or_else(|| {
            error!(Value, "cannot tell the format from the name; give the option format, one of {}", Self::names())
        })
    }

    fn names() -> String {
        let groups = Self::EXTENSIONS.chunk_by(|a, b| a.1 == b.1);
        groups.map(|group| group[0].0).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn open(self, path: &Path, options: &mut Options) -> Result<Arc<dyn Source>> {
        match self {
            Self::Parquet => parquet::open(path, options),
            Self::Arrow | Self::ArrowStream => ipc::open(path, options),
            Self::Npy => npy::open(path, options),
            Self::Npz => npz::open(path, options),
            Self::Safetensors => safetensors::open(path, options),
            Self::MatrixMarket => matrix_market::open(path, options),
            Self::Svmlight => svmlight::open(path, options),
            Self::JsonLines => json_lines::open(path, options),
            Self::Csv => bail!(Format, "CSV is written but not read, as it does not say what its columns hold"),
        }
    }

    pub(super) fn members(self, path: &Path) -> Result<Vec<String>> {
        match self {
            Self::Npz => npz::members(path),
            Self::Safetensors => safetensors::members(path),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn create(self, file: File, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
        match self {
            Self::Parquet => parquet::create(file, schema, options),
            Self::Arrow => ipc::create(file, schema, options),
            Self::ArrowStream => ipc::create_stream(file, schema, options),
            Self::Npy => npy::create(file, schema, options),
            Self::Npz => npz::create(file, schema, options),
            Self::Safetensors => safetensors::create(file, schema, options),
            Self::MatrixMarket => matrix_market::create(file, schema, options),
            Self::Svmlight => svmlight::create(file, schema, options),
            Self::JsonLines => json_lines::create(file, schema, options),
            Self::Csv => csv::create(file, schema, options),
        }
    }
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
