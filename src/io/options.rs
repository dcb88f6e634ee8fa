//! Settings for reading and writing, which stay text until a format asks for them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use super::producers::Declared;
use super::storage::location::Stores;
use crate::options::Options;
use crate::{Error, Result};

macro_rules! settings {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        ///
        /// `docs/formats.md` lists the options. One that the format does not take is an error.
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub struct $name {
            pairs: Vec<(String, String)>,
            #[serde(skip)]
            pub(crate) stores: Stores,
            $($fields)*
        }

        impl $name {
            /// The same options and one more.
            pub fn with(mut self, name: &str, value: impl Display) -> Self {
                // Quoted, so that the value's own spaces and quotes are kept.
                self.pairs.push((name.into(), format!("\"{value}\"")));
                self
            }

            #[cfg(feature = "sql")]
            pub(crate) fn with_stores(self, stores: Stores) -> Self {
                Self { stores, ..self }
            }

            pub(crate) fn unread(&self) -> Result<Options> {
                Options::from_pairs(self.pairs.iter().map(|(name, value)| (name.as_str(), value.as_str())))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let pairs = Options::parse(text)?.into_pairs().into_iter();
                Ok(pairs.fold(Self::default(), |options, (name, value)| options.with(&name, value)))
            }
        }
    };
}

settings! {
    /// How to read files. It parses from text such as `format=svmlight, width=8, base=0`.
    ReadOptions {
        /// The columns of an external table.
        pub(crate) declared: Option<Declared>,
        /// Where paths have been made absolute: the folder that they started from, and how they were typed.
        pub(crate) as_typed: Option<(PathBuf, Vec<PathBuf>)>,
    }
}

impl ReadOptions {
    /// Names the one member to read of an `.npz` or safetensors file.
    pub fn with_member(self, member: impl Display) -> Self {
        self.with("member", member)
    }
}

settings! {
    /// How to write a file. It parses from text such as `compression=zstd, part_size=256MB`.
    WriteOptions {
        /// Metadata that is known to be true of the rows, and that the file gets beside its schema's.
        pub(crate) metadata: BTreeMap<String, String>,
        /// The folder in which this output is to appear together with others.
        pub(crate) together_in: Option<PathBuf>,
        /// That of the parts, where another reader looks for one that is not the format's usual.
        pub(crate) extension: Option<String>,
    }
}

/// The bytes in a size such as `512MB`, `1.5 GiB`, `64k` or `4096`. Every unit is a power of 1024.
#[doc(hidden)]
pub fn parse_size(text: &str) -> Result<usize> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(|letter: char| letter.is_alphabetic()).unwrap_or(lower.len()));
    let prefix = unit.strip_suffix("ib").or_else(|| unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix);
    let bytes = power.zip(number.trim().parse::<f64>().ok()).map(|(power, count)| count * 1024f64.powi(power as i32));
    match bytes {
        Some(bytes) if (1.0..usize::MAX as f64).contains(&bytes) => Ok(bytes as usize),
        _ => bail!(Value, "expected a size above zero, such as 512MB or 2GB, but got {text:?}"),
    }
}
