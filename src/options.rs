//! Rarer settings as text, such as `keepdims, ddof=1`.

use std::fmt::Display;
use std::str::FromStr;

use crate::Result;

/// Settings that have not been asked for yet. Names ignore letter case, and values keep it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    unread: Vec<(String, String)>,
    understood: Vec<&'static str>,
}

impl Options {
    /// Reads `name=value` pairs between commas. A name alone means `true`, and brackets or quotes protect commas.
    ///
    /// Integers that follow an integer are one list, so `axes=0,1` is `axes=[0,1]`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (mut depth, mut quoted) = (0i32, false);
        let is_separator = |letter| {
            quoted ^= letter == '"';
            depth += i32::from(!quoted && "[(".contains(letter)) - i32::from(!quoted && "])".contains(letter));
            letter == ',' && depth == 0 && !quoted
        };
        let is_integer = |text: &str| text.trim().parse::<i64>().is_ok();
        let mut pairs: Vec<(&str, Vec<&str>)> = Vec::new();
        for item in text.split(is_separator).filter(|item| !item.trim().is_empty()) {
            match (item.split_once('='), pairs.last_mut()) {
                (None, Some((_, values))) if is_integer(item) && is_integer(values[0]) => values.push(item),
                (Some((name, value)), _) => pairs.push((name, vec![value])),
                (None, _) => pairs.push((item, vec!["true"])),
            }
        }
        let joined = |values: &[&str]| match values {
            [only] => only.to_string(),
            several => format!("[{}]", several.join(",")),
        };
        let pairs: Vec<_> = pairs.iter().map(|(name, values)| (*name, joined(values))).collect();
        Self::from_pairs(pairs.iter().map(|(name, value)| (*name, value.as_str())))
    }

    pub(crate) fn from_pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in pairs {
            let (name, value) = (name.trim().to_ascii_lowercase(), value.trim());
            ensure!(options.unread.iter().all(|given| given.0 != name), Value, "the option {name} is given twice");
            let unquoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
            options.unread.push((name, unquoted.unwrap_or(value).into()));
        }
        Ok(options)
    }

    pub(crate) fn text(&mut self, name: &'static str) -> Option<String> {
        self.understood.push(name);
        self.unread.iter().position(|given| given.0 == name).map(|at| self.unread.remove(at).1)
    }

    /// A number, a boolean or a word, in any letter case.
    pub(crate) fn value<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        let parse = |text: String| {
            text.to_ascii_lowercase()
                .parse()
                .map_err(|reason| error!(Value, "cannot read the option {name}={text}: {reason}"))
        };
        self.text(name).map(parse).transpose()
    }

    #[cfg(feature = "io")]
    pub(crate) fn into_pairs(self) -> Vec<(String, String)> {
        self.unread
    }

    /// The settings spelt `name::column`, as pairs of column and value.
    #[cfg(feature = "io")]
    pub(crate) fn by_column(&mut self, name: &str) -> Vec<(String, String)> {
        let prefix = format!("{name}::");
        let found = self.unread.extract_if(.., |given| given.0.starts_with(&prefix));
        found.map(|(name, value)| (name[prefix.len()..].into(), value)).collect()
    }

    #[cfg(feature = "io")]
    pub(crate) fn flag(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.value(name)?.unwrap_or(false))
    }

    /// Refuses any setting that nobody asked for.
    pub(crate) fn finish(self) -> Result<()> {
        match self.unread.first() {
            None => Ok(()),
            Some((name, _)) if self.understood.is_empty() => {
                bail!(Value, "unknown option {name:?}; none is taken here")
            }
            Some((name, _)) => bail!(Value, "unknown option {name:?}; expected {}", self.understood.join(", ")),
        }
    }
}

/// Defines an enum of lower-case words with `FromStr` and `Display`. The first is the default.
macro_rules! words {
    ($(#[$doc:meta])* $vis:vis enum $name:ident { $(#[$first_doc:meta])* $first:ident = $first_word:literal, $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        $vis enum $name {
            $(#[$first_doc])*
            #[default]
            $first,
            $($(#[$variant_doc])* $variant,)*
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $first_word => Ok(Self::$first),
                    $($word => Ok(Self::$variant),)*
                    _ => bail!(Value, "expected one of {}, but got {text:?}", [$first_word, $($word),*].join(", ")),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self {
                    Self::$first => $first_word,
                    $(Self::$variant => $word,)*
                })
            }
        }
    };
}
