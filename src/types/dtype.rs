//! Element types under NumPy's names, and NumPy's rules for mixing them.

use std::fmt;
use std::str::FromStr;

use arrow::datatypes::DataType;

use crate::{Error, Result};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`, packed in bits.
    Bool,
    /// `int8`.
    Int8,
    /// `int16`.
    Int16,
    /// `int32`.
    Int32,
    /// `int64`.
    Int64,
    /// `uint8`.
    UInt8,
    /// `uint16`.
    UInt16,
    /// `uint32`.
    UInt32,
    /// `uint64`.
    UInt64,
    /// `float16`, which is [`half::f16`].
    Float16,
    /// `float32`.
    Float32,
    /// `float64`.
    Float64,
    /// `string`: UTF-8 text, for everything but arithmetic.
    String,
    /// `bytes`: binary strings, for everything but arithmetic.
    Bytes,
}

static TABLE: [(DType, &str, DataType); 14] = [
    (DType::Bool, "bool", DataType::Boolean),
    (DType::Int8, "int8", DataType::Int8),
    (DType::Int16, "int16", DataType::Int16),
    (DType::Int32, "int32", DataType::Int32),
    (DType::Int64, "int64", DataType::Int64),
    (DType::UInt8, "uint8", DataType::UInt8),
    (DType::UInt16, "uint16", DataType::UInt16),
    (DType::UInt32, "uint32", DataType::UInt32),
    (DType::UInt64, "uint64", DataType::UInt64),
    (DType::Float16, "float16", DataType::Float16),
    (DType::Float32, "float32", DataType::Float32),
    (DType::Float64, "float64", DataType::Float64),
    (DType::String, "string", DataType::Utf8),
    (DType::Bytes, "bytes", DataType::Binary),
];

impl DType {
    /// NumPy's name, such as `float32`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// The Arrow type of the elements.
    pub fn to_arrow(self) -> DataType {
        TABLE[self as usize].2.clone()
    }

    /// The element type that holds values of an Arrow type. Decimals and untyped nulls count as `float64`.
    pub fn from_arrow(data_type: &DataType) -> Result<Self> {
        match data_type {
            DataType::LargeUtf8 | DataType::Utf8View => Ok(Self::String),
            DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => Ok(Self::Bytes),
            DataType::Null | DataType::Decimal128(..) => Ok(Self::Float64),
            DataType::Dictionary(_, values) => Self::from_arrow(values),
            other => TABLE.iter().find(|row| row.2 == *other).map(|row| row.0).ok_or_else(|| {
                error!(Type, "expected a tensor or list of booleans, numbers, text or bytes, but found {other}")
            }),
        }
    }

    /// Whether this is `float16`, `float32` or `float64`.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float16 | Self::Float32 | Self::Float64)
    }

    /// Whether this is a signed or unsigned integer type.
    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64)
    }

    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64)
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::String | Self::Bytes)
    }

    /// Bytes per element while a kernel works on it: booleans are unpacked, and text moves by position.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Bool => 1,
            other => TABLE[other as usize].2.primitive_width().unwrap_or(8),
        }
    }

    pub(crate) fn require_number(self) -> Result<Self> {
        ensure!(!self.is_text(), Type, "expected numbers, but the elements are {self}");
        Ok(self)
    }

    /// Bytes and numbers meet only by way of text.
    pub(crate) fn require_castable(self, to: Self) -> Result<Self> {
        let is_castable = self.is_text() == to.is_text() || self == Self::String || to == Self::String;
        ensure!(is_castable, Type, "cannot cast {self} to {to}");
        Ok(to)
    }

    pub(crate) fn require_integer(self, role: &str) -> Result<Self> {
        ensure!(self.is_integer(), Type, "expected integers as {role}, but found {self}");
        Ok(self)
    }

    /// The type in which the two meet, like `numpy.promote_types`.
    pub fn promote(self, other: Self) -> Result<Self> {
        let wider = |a: Self, b: Self| if a.width() >= b.width() { a } else { b };
        Ok(match (self, other) {
            (a, b) if a == b => a,
            (a, b) if a.is_text() || b.is_text() => bail!(Type, "{a} and {b} elements cannot be mixed"),
            (Self::Bool, kept) | (kept, Self::Bool) => kept,
            (a, b) if a.is_float() || b.is_float() => wider(a.smallest_float(), b.smallest_float()),
            (a, b) if a.is_signed() == b.is_signed() => wider(a, b),
            (a, b) => wider(a.smallest_signed(), b.smallest_signed()).or_float_for(a, b),
        })
    }

    fn smallest_signed(self) -> Self {
        match self {
            Self::UInt8 => Self::Int16,
            Self::UInt16 => Self::Int32,
            Self::UInt32 | Self::UInt64 => Self::Int64,
            signed => signed,
        }
    }

    /// No integer holds both `uint64` and a negative number.
    fn or_float_for(self, a: Self, b: Self) -> Self {
        if a == Self::UInt64 || b == Self::UInt64 { Self::Float64 } else { self }
    }

    /// The result type of `numpy.sqrt` and its kin.
    pub(crate) fn smallest_float(self) -> Self {
        match self.width() {
            _ if self.is_float() => self,
            1 => Self::Float16,
            2 => Self::Float32,
            _ => Self::Float64,
        }
    }

    /// The result type of a mean or a quotient.
    pub(crate) fn mean_type(self) -> Self {
        if self.is_float() { self } else { Self::Float64 }
    }

    /// The result type of a sum or a product.
    pub(crate) fn sum_type(self) -> Self {
        match self {
            _ if self.is_float() => self,
            _ if self.is_unsigned() => Self::UInt64,
            _ => Self::Int64,
        }
    }

    /// The type that arithmetic is done in before it is rounded back, as in NumPy.
    pub(crate) fn working_type(self) -> Self {
        match self {
            Self::Bool => Self::UInt8,
            Self::Float16 => Self::Float32,
            other => other,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    /// Reads NumPy's names in any letter case, and those SQL names that NumPy does not read otherwise.
    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let name = match lower.as_str() {
            "boolean" => "bool",
            "tinyint" => "int8",
            "smallint" => "int16",
            "bigint" => "int64",
            "half" => "float16",
            "real" | "single" => "float32",
            "double" => "float64",
            "str" | "text" | "varchar" => "string",
            "binary" => "bytes",
            "float" => bail!(Type, "\"float\" has 32 bits in SQL and 64 in NumPy; write float32 or float64"),
            "int" | "integer" => bail!(Type, "{text:?} has 32 bits in SQL and 64 in NumPy; write int32 or int64"),
            other => other,
        };
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0).ok_or_else(|| {
            let names: Vec<_> = TABLE.iter().map(|row| row.1).collect();
            error!(Type, "unknown element type {text:?}; expected one of {}", names.join(", "))
        })
    }
}
