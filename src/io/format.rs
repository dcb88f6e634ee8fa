//! The file formats and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::codec::{Codec, without_codec};
#[cfg(feature = "sql")]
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
    /// Comma-separated text.
    Csv,
    /// Tab-separated text.
    Tsv,
    /// A tar shard as WebDataset lays it out. It is only read.
    Tar,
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
        ("json", Self::JsonLines),
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("tar", Self::Tar),
        ("tgz", Self::Tar),
    ];

    /// The format that the extension of `path` stands for, in any letter case. `.json` stands for JSON Lines, and a
    /// text format's or a tar's may be followed by that of a compression, as in `.csv.gz`.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        let (path, plain) = (path.as_ref(), without_codec(path.as_ref()));
        Self::from_extension(plain.extension()?.to_str()?)
            .filter(|format| format.is_text() || *format == Self::Tar || plain == path)
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::MatrixMarket | Self::Svmlight | Self::JsonLines | Self::Csv | Self::Tsv)
    }

    /// The extension of a file that is written with the option `compression` of `options`.
    #[cfg(feature = "sql")]
    pub(crate) fn extension_with(self, options: &mut Options) -> Result<String> {
        let codec = if self.is_text() { Codec::for_output(Path::new(""), options)? } else { None };
        Ok(self.extension(codec))
    }

    pub(super) fn extension(self, codec: Option<Codec>) -> String {
        codec.map_or(self.to_string(), |codec| format!("{self}.{}", codec.extension()))
    }

    fn from_extension(extension: &str) -> Option<Self> {
        Self::EXTENSIONS.iter().find(|known| known.0.eq_ignore_ascii_case(extension)).map(|known| known.1)
    }

    /// Like [`from_path`](Self::from_path), with an error that says what to do.
    pub(crate) fn require(path: &Path) -> Result<Self> {
        if let Some(format) = Self::from_path(path) {
            return Ok(format);
        }
        if let Some(inner) = Self::from_path(without_codec(path)) {
            bail!(
                Format,
                "only text is compressed as a whole; if this is a plain file, give the option format={inner}"
            );
        }
        let advice = "or read files such as images whole, with read_files or the option whole_files";
        bail!(Value, "cannot tell the format from the name; give the option format, one of {}, {advice}", Self::names())
    }

    fn names() -> String {
        let groups = Self::EXTENSIONS.chunk_by(|a, b| a.1 == b.1);
        groups.map(|group| group[0].0).collect::<Vec<_>>().join(", ")
    }
}

/// Whether `path` ends in the extension of a format, or in that and a compression's.
#[cfg(feature = "sql")]
pub(crate) fn has_known_extension(path: &Path) -> bool {
    Format::from_path(without_codec(path)).is_some()
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().replace(['.', '_', '-', ' '], "").as_str() {
            "arrowstream" => Ok(Self::ArrowStream),
            "matrixmarket" => Ok(Self::MatrixMarket),
            "webdataset" => Ok(Self::Tar),
            "jsonlines" => Ok(Self::JsonLines),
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
