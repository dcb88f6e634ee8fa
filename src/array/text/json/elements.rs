//! JSON values as elements: which type they call for, and their conversion to it.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, BooleanArray, PrimitiveArray, StringArray};
use num_traits::Float;

use super::Json;
use crate::array::Number;
use crate::array::values::cast::{round_to, without_nulls};
use crate::array::values::element::with_integer;
use crate::{DType, Error, Result};

/// What the elements seen so far have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Unknown,
    Bool,
    Integer {
        least: i128,
        most: i128,
    },
    /// Only quoted special floats, which other text would make text.
    Special,
    Float,
    Text,
    Bytes,
}

impl Kind {
    pub(crate) fn of(elements: &[&Json]) -> Result<Self> {
        elements.iter().try_fold(Self::Unknown, |kind, element| kind.with(element))
    }

    pub(crate) fn with(self, element: &Json) -> Result<Self> {
        Ok(match (self, element) {
            (kind, Json::Null) | (kind @ (Self::Text | Self::Bytes), Json::Special(_) | Json::Text(_)) => kind,
            (Self::Unknown | Self::Bool, Json::Bool(_)) => Self::Bool,
            (Self::Unknown | Self::Integer { .. }, Json::Integer(digits)) => {
                let value = digits.parse().unwrap_or(i128::MAX);
                let (least, most) = if let Self::Integer { least, most } = self { (least, most) } else { (0, 0) };
                Self::Integer { least: least.min(value), most: most.max(value) }
            }
            (Self::Unknown | Self::Special, Json::Special(_)) => Self::Special,
            (
                Self::Unknown | Self::Integer { .. } | Self::Special | Self::Float,
                Json::Integer(_) | Json::Float(_) | Json::Special(_),
            ) => Self::Float,
            (Self::Unknown | Self::Special, Json::Text(_)) => Self::Text,
            (Self::Unknown | Self::Special | Self::Text | Self::Bytes, Json::Bytes(_)) => Self::Bytes,
            (Self::Text, Json::Integer(_) | Json::Float(_)) => {
                bail!(Type, "found {} after text; write numbers without quotes, and null for none", element.describe())
            }
            _ => bail!(Type, "expected {}, but found {}", self.describe(), element.describe()),
        })
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Unknown => "a boolean, a number or text",
            Self::Bool => "a boolean like those before",
            Self::Integer { .. } | Self::Special | Self::Float => "a number like those before",
            Self::Text | Self::Bytes => "text like that before",
        }
    }

    /// The 64-bit default. Integers that fit neither integer type fail when they are converted.
    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Bool => DType::Bool,
            Self::Integer { least, most } if least >= 0 && most > i64::MAX.into() => DType::UInt64,
            Self::Integer { .. } => DType::Int64,
            Self::Unknown | Self::Special | Self::Float => DType::Float64,
            Self::Text => DType::String,
            Self::Bytes => DType::Bytes,
        }
    }
}

/// Floats are rounded, and any other value that `dtype` cannot hold is an error whose row is its position.
pub(crate) fn to_values(elements: &[&Json], dtype: DType) -> Result<ArrayRef> {
    let values: ArrayRef = match dtype {
        DType::Bool => Arc::new(BooleanArray::from_iter(elements.iter().map(|element| boolean(element)))),
        DType::String => Arc::new(StringArray::from_iter(elements.iter().map(|element| text(element)))),
        DType::Bytes => Arc::new(BinaryArray::from_iter(elements.iter().map(|element| bytes(element)))),
        DType::Float64 => numbers(elements, float::<f64>),
        DType::Float32 => numbers(elements, float::<f32>),
        DType::Float16 => halves(elements)?,
        _ => with_integer!(dtype, T => numbers(elements, |element| T::try_from(integer(element)?).ok()),
            other => bail!(Type, "cannot read {other} from JSON")),
    };
    if values.null_count() == 0 {
        return without_nulls(&values);
    }
    match (0..elements.len()).find(|&at| values.is_null(at) && !elements[at].is_null()) {
        Some(at) => Err(cannot_hold(dtype, elements[at]).at_row(at)),
        None => Ok(values),
    }
}

pub(crate) fn cannot_hold(dtype: DType, element: &Json) -> Error {
    error!(Value, "{dtype} cannot hold {}", element.describe())
}

fn numbers<T: Number>(elements: &[&Json], convert: impl Fn(&Json) -> Option<T>) -> ArrayRef {
    Arc::new(elements.iter().map(|element| convert(element)).collect::<PrimitiveArray<T::Arrow>>())
}

fn halves(elements: &[&Json]) -> Result<ArrayRef> {
    /// Halfway from the largest `float16` to the next power of two.
    const OVERFLOW: f64 = 65520.0;
    let fits = |value: &f64| !value.is_finite() || value.abs() < OVERFLOW;
    let wide = numbers(elements, |element| float(element).filter(fits));
    let narrow = round_to(wide.clone(), DType::Float16)?;
    let nulls = wide.nulls().cloned();
    Ok(arrow::array::make_array(narrow.to_data().into_builder().nulls(nulls).build()?))
}

fn boolean(element: &Json) -> Option<bool> {
    integer(element).filter(|value| matches!(value, 0 | 1)).map(|value| value == 1)
}

pub(crate) fn integer(element: &Json) -> Option<i128> {
    /// Beyond this a float no longer tells which integer was meant.
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match element {
        Json::Bool(value) => Some((*value).into()),
        Json::Integer(digits) => digits.parse().ok(),
        _ => float::<f64>(element).filter(|value| value.fract() == 0.0 && value.abs() < EXACT).map(|value| value as _),
    }
}

fn float<T: Float + FromStr>(element: &Json) -> Option<T> {
    match element {
        Json::Bool(value) => T::from(u8::from(*value)),
        Json::Integer(text) | Json::Float(text) | Json::Special(text) => parse_float(text),
        _ => None,
    }
}

/// A float, unless the text is none or has digits too large for `T`.
pub(crate) fn parse_float<T: Float + FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|value: &T| value.is_finite() || text.ends_with(char::is_alphabetic))
}

fn text<'a>(element: &'a Json) -> Option<&'a str> {
    match element {
        Json::Special(text) => Some(text),
        Json::Text(text) => Some(text),
        _ => None,
    }
}

fn bytes<'a>(element: &'a Json) -> Option<&'a [u8]> {
    if let Json::Bytes(bytes) = element { Some(bytes) } else { text(element).map(str::as_bytes) }
}
