//! What stands between the brackets of a dataset.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};
use std::str::FromStr;

use crate::{Error, IndexItem, Result, Slice};

/// A column path and indices: the first for the rows, the rest for axes inside the tensors.
///
/// Names may stand anywhere among the indices, and are joined into one path.
///
/// ```
/// use tensorcol::dataset::Key;
///
/// let key: Key = r#""a", 3:5, "b/c", -1"#.parse()?;
/// assert_eq!(key, Key::from("a").and(3..5).and("b/c").and(-1));
/// assert_eq!(key.path(), "/a/b/c");
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    path: String,
    indices: Vec<IndexItem>,
}

impl Key {
    /// This key followed by a name, an integer, a range, a [`Slice`] or another key.
    pub fn and(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        self.path.push_str(&next.path);
        self.indices.extend(next.indices);
        self
    }

    /// The names, each behind a `/`. Empty if there are none.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The integers and slices, in order.
    pub fn indices(&self) -> &[IndexItem] {
        &self.indices
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self { path: format!("/{}", name.strip_prefix('/').unwrap_or(name)), indices: Vec::new() }
    }
}

macro_rules! key_from_index {
    ($($index:ty),+) => {$(
        impl From<$index> for Key {
            fn from(index: $index) -> Self {
                Self { path: String::new(), indices: vec![index.into()] }
            }
        }
    )+};
}

key_from_index!(i64, Slice, RangeFull, Range<i64>, RangeFrom<i64>, RangeTo<i64>);

impl FromStr for Key {
    type Err = Error;

    /// Reads Python's notation, such as `"a/b", 3:5, 0:2`. A name stands in single or double quotes.
    fn from_str(text: &str) -> Result<Self> {
        let mut quote = None;
        let is_separator = |letter| {
            quote = match quote {
                None if letter == '"' || letter == '\'' => Some(letter),
                open => open.filter(|&open| open != letter),
            };
            letter == ',' && quote.is_none()
        };
        let text = text.trim();
        if text.is_empty() {
            return Ok(Self::default());
        }
        let mut items = text.strip_suffix(',').unwrap_or(text).split(is_separator).map(str::trim);
        items.try_fold(Self::default(), |key, item| {
            let unquoted = |quote| item.strip_prefix(quote)?.strip_suffix(quote).filter(|name| !name.contains(quote));
            if let Some(name) = unquoted('"').or_else(|| unquoted('\'')) {
                return Ok(key.and(name));
            }
            match item.parse() {
                Ok(IndexItem::At(at)) => Ok(key.and(at)),
                Ok(IndexItem::Slice(slice)) => Ok(key.and(slice)),
                Err(error) if item.contains(':') => Err(error),
                _ => bail!(Type, "expected a quoted name, an integer or a slice in a dataset key, but found {item:?}"),
            }
        })
    }
}
