//! Arguments that must be known while planning: shapes, axes, names and options.

use std::ops::Range;
use std::str::FromStr;

use arrow::array::Array;
use serde::de::DeserializeOwned;

use super::Call;
use crate::options::Options;
use crate::types::{Shape, shape};
use crate::{DType, Element, Error, Result, TensorArray};

impl Call<'_> {
    /// `None` if the argument is left out or NULL.
    fn constant(&self, position: usize, expected: &str) -> Result<Option<TensorArray>> {
        let Some(argument) = self.arguments.get(position) else { return Ok(None) };
        ensure!(argument.is_constant, Value, "argument {} must be {expected}, written in the query", position + 1);
        (argument.array.logical_null_count() == 0).then(|| self.whole_tensor(position)).transpose()
    }

    fn plain<T: Element>(&self, position: usize, expected: &str, suits: fn(DType) -> bool) -> Result<Option<T>> {
        let Some(value) = self.constant(position, expected)? else { return Ok(None) };
        let suitable = value.ty.rank() == 0 && suits(value.dtype());
        ensure!(
            suitable,
            Type,
            "argument {} must be {expected}, but it is {}",
            position + 1,
            self.arguments[position].field.data_type()
        );
        value.astype(T::DTYPE).map_err(Error::without_row)?.get(0, &[])
    }

    pub(super) fn is_text(&self, position: usize) -> bool {
        self.arguments.get(position).is_some_and(|argument| {
            DType::from_arrow(argument.field.data_type()).is_ok_and(|dtype| dtype == DType::String)
        })
    }

    pub(super) fn text(&self, position: usize) -> Result<Option<String>> {
        self.plain(position, "text", |dtype| dtype == DType::String)
    }

    pub(super) fn integer(&self, position: usize) -> Result<Option<i64>> {
        self.plain(position, "an integer", DType::is_integer)
    }

    pub(super) fn float(&self, position: usize) -> Result<Option<f64>> {
        self.plain(position, "a number", |dtype| dtype.is_float() || dtype.is_integer())
    }

    pub(super) fn flag(&self, position: usize) -> Result<bool> {
        Ok(self.plain(position, "true or false", |dtype| dtype == DType::Bool)?.unwrap_or(false))
    }

    pub(super) fn axis(&self, position: usize) -> Result<Option<isize>> {
        if position >= self.len() {
            return Ok(None);
        }
        match self.integers(position..position + 1)?[..] {
            [axis] => Ok(Some(axis as isize)),
            ref several => bail!(Axis, "expected one axis, but got {several:?}"),
        }
    }

    pub(super) fn count(&self, position: usize) -> Result<Option<usize>> {
        let convert = |count: i64| {
            usize::try_from(count)
                .map_err(|_| error!(Value, "argument {} must be 0 or more, but it is {count}", position + 1))
        };
        self.integer(position)?.map(convert).transpose()
    }

    pub(super) fn seed(&self, position: usize) -> Result<u64> {
        required(self.plain(position, "a seed, an integer of 0 or more", DType::is_integer)?)
    }

    /// Text that names something, such as an element type or a side.
    pub(super) fn word<T: FromStr<Err = Error>>(&self, position: usize) -> Result<Option<T>> {
        self.text(position)?.map(|text| text.parse()).transpose()
    }

    /// A value, a list literal or JSON text, as any type that JSON can spell.
    pub(super) fn json<T: DeserializeOwned>(&self, position: usize, expected: &str) -> Result<T> {
        let text = match self.is_text(position) {
            true => required(self.text(position)?)?,
            false => required(self.constant(position, expected)?)?.to_json(0)?,
        };
        serde_json::from_str(&text)
            .map_err(|_| error!(Value, "argument {} must be {expected}, but it is {text}", position + 1))
    }

    /// Integers given one by one, as a list literal, or as JSON text.
    pub(super) fn integers(&self, positions: Range<usize>) -> Result<Vec<i64>> {
        #[derive(serde::Deserialize)]
        #[serde(untagged)]
        enum Given {
            One(i64),
            Many(Vec<i64>),
        }
        let mut integers = Vec::new();
        for position in positions.clone() {
            match self.json(position, "an integer or a list of integers")? {
                Given::One(one) => integers.push(one),
                Given::Many(many) if positions.len() == 1 => integers = many,
                Given::Many(_) => bail!(Value, "expected either one list or separate integers"),
            }
        }
        Ok(integers)
    }

    pub(super) fn sizes(&self, positions: Range<usize>) -> Result<Shape> {
        shape::from_signed(&self.integers(positions)?)
    }

    pub(super) fn axes(&self, positions: Range<usize>) -> Result<Vec<isize>> {
        let axes = self.integers(positions.clone())?;
        // To the kernels no axes means all, and to NumPy an empty tuple means none, so neither is guessed.
        let ambiguous = axes.is_empty() && !positions.is_empty() && self.whole_tensor(0)?.ty.rank() > 0;
        ensure!(!ambiguous, Axis, "the list of axes is empty; leave it out to mean all axes");
        Ok(axes.into_iter().map(|axis| axis as isize).collect())
    }

    pub(super) fn options(&self, position: usize) -> Result<Options> {
        Options::parse(&self.text(position)?.unwrap_or_default())
    }

    /// The axes from `first` on, and the options that may follow them.
    pub(super) fn axes_and_options(&self, first: usize) -> Result<(Vec<isize>, Options)> {
        let last = self.len().saturating_sub(1);
        let is_json = |text: String| {
            text.trim_start().starts_with(|letter: char| "[-".contains(letter) || letter.is_ascii_digit())
        };
        let end = if last >= first && self.is_text(last) && !self.text(last)?.is_some_and(is_json) {
            last
        } else {
            self.len()
        };
        Ok((self.axes(first..end)?, self.options(end)?))
    }
}

pub(super) fn required<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| error!(Value, "a needed argument is missing or NULL"))
}
