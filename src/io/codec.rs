//! The compressions of whole text files, and their names.

use std::borrow::Cow;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::options::Options;
use crate::{Error, Result};

/// Those that we cannot read are known too, so that such a file is refused rather than passed over.
const EXTENSIONS: [&str; 10] = ["gz", "gzip", "zst", "zstd", "bz2", "br", "lz4", "snappy", "xz", "zip"];

/// `a.csv` for `a.csv.gz`.
pub(super) fn without_codec(path: &Path) -> Cow<'_, Path> {
    let is_codec =
        path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    if is_codec { path.with_extension("").into() } else { path.into() }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
}

impl Codec {
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Zstd => "zst",
            Self::Bzip2 => "bz2",
        }
    }

    /// What the name of an output and its option `compression` ask for.
    pub(super) fn for_output(path: &Path, options: &mut Options) -> Result<Option<Self>> {
        let suffix = path.extension().filter(|_| without_codec(path) != path).map(|suffix| suffix.to_string_lossy());
        let named = suffix.map(|suffix| suffix.parse::<Self>()).transpose()?;
        let asked = match options.text("compression") {
            None => return Ok(named),
            Some(word) if ["none", "uncompressed"].iter().any(|none| word.eq_ignore_ascii_case(none)) => None,
            Some(word) => Some(word.parse()?),
        };
        ensure!(named.is_none() || named == asked, Value, "the option compression contradicts the extension");
        Ok(asked)
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "gz" | "gzip" => Self::Gzip,
            "zst" | "zstd" => Self::Zstd,
            "bz2" | "bzip2" => Self::Bzip2,
            _ => {
                bail!(Value, "expected the compression of text to be one of none, gzip, zstd, bzip2, but got {text:?}")
            }
        })
    }
}
