//! Settings for reading and writing, which stay text until a format asks for them.

use std::fmt::Display;
use std::str::FromStr;

use crate::options::Options;
use crate::{Error, Result};

macro_rules! settings {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// `docs/formats.md` lists the options. One that the format does not take is an error.
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub struct $name(Vec<(String, String)>);

        impl $name {
            /// The same options and one more.
            pub fn with(mut self, name: &str, value: impl Display) -> Self {
                // Quoted, so that the value's own spaces and quotes are kept.
                self.0.push((name.into(), format!("\"{value}\"")));
                self
            }

            pub(crate) fn unread(&self) -> Result<Options> {
                Options::from_pairs(self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())))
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
    ReadOptions
}

impl ReadOptions {
    /// Names the one member to read of an `.npz` or safetensors file.
    pub fn with_member(self, member: impl Display) -> Self {
        self.with("member", member)
    }
}

settings! {
    /// How to write a file. It parses from text such as `compression=zstd, part_size=256MB`.
    WriteOptions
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
