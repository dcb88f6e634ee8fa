//! One view of the rows of every layout and element type, for commands that visit elements one by one.

use std::fmt;
use std::ops::Range;

use crate::{DType, Layout, TensorArray};
use arrow::array::{Array, AsArray, BinaryArray, Float64Array, Int64Array, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::failure::Result;

/// An element of any type, without loss. Booleans are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Scalar<'a> {
    Null,
    Integer(i128),
    Float(f64),
    Text(&'a [u8]),
}

impl Scalar<'_> {
    pub fn number(self) -> Option<f64> {
        match self {
            // Converting from 64 bits is one instruction, and from 128 a call.
            Self::Integer(integer) => Some(i64::try_from(integer).map_or_else(|_| integer as u64 as f64, |n| n as f64)),
            Self::Float(float) => Some(float),
            Self::Null | Self::Text(_) => None,
        }
    }

    /// With no more digits than tell two values of `dtype` apart.
    pub fn shown_as(self, dtype: DType) -> String {
        match (self, dtype) {
            (Self::Integer(integer), DType::Bool) => (integer != 0).to_string(),
            (Self::Float(float), DType::Float16 | DType::Float32) => format!("{:?}", float as f32),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) => write!(f, "{text:?}"),
                Err(_) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            },
        }
    }
}

enum Values {
    Signed(Int64Array),
    Unsigned(UInt64Array),
    Floats(Float64Array),
    Texts(BinaryArray),
}

impl Values {
    fn widen(tensors: &TensorArray) -> Result<Self> {
        let to = |wide: DataType| cast(tensors.flat_values(), &wide);
        Ok(match tensors.dtype() {
            DType::String | DType::Bytes => Self::Texts(to(DataType::Binary)?.as_binary().clone()),
            DType::UInt64 => Self::Unsigned(to(DataType::UInt64)?.as_primitive().clone()),
            dtype if dtype.is_float() => Self::Floats(to(DataType::Float64)?.as_primitive().clone()),
            _ => Self::Signed(to(DataType::Int64)?.as_primitive().clone()),
        })
    }

    #[inline]
    fn get(&self, position: usize) -> Scalar<'_> {
        match self {
            Self::Signed(values) if values.is_valid(position) => Scalar::Integer(values.value(position).into()),
            Self::Unsigned(values) if values.is_valid(position) => Scalar::Integer(values.value(position).into()),
            Self::Floats(values) if values.is_valid(position) => Scalar::Float(values.value(position)),
            Self::Texts(values) if values.is_valid(position) => Scalar::Text(values.value(position)),
            _ => Scalar::Null,
        }
    }
}

pub struct Rows {
    tensors: TensorArray,
    content: Content,
}

enum Content {
    Lists(Box<Rows>),
    /// `starts` is empty for the fixed layout, and `indices` is there for the sparse one.
    Blocks {
        values: Values,
        starts: Vec<usize>,
        indices: Option<Vec<usize>>,
    },
}

/// A tensor, or a part of one.
pub enum Node<'a> {
    Null,
    List(&'a Rows, Range<usize>),
    Block(Block<'a>),
}

/// A rectangular tensor, dense or sparse.
pub struct Block<'a> {
    pub shape: Vec<usize>,
    values: &'a Values,
    positions: Range<usize>,
    /// For a sparse block: the flat index at each position of the column, and the one at which the block starts.
    indices: Option<(&'a [usize], usize)>,
}

impl Rows {
    pub fn new(tensors: &TensorArray) -> Result<Self> {
        if let Some(items) = tensors.items() {
            return Ok(Self { tensors: tensors.clone(), content: Content::Lists(Box::new(Self::new(items)?)) });
        }
        let mut starts = Vec::new();
        if tensors.tensor_type().layout() != Layout::Fixed {
            starts.push(0);
            for row in 0..tensors.len() {
                starts.push(starts[row] + tensors.slice_rows(row..row + 1)?.flat_values().len());
            }
        }
        let indices = tensors.indices().map(|indices| indices.iter().map(|index| index as usize).collect());
        Ok(Self {
            tensors: tensors.clone(),
            content: Content::Blocks { values: Values::widen(tensors)?, starts, indices },
        })
    }

    pub fn row(&self, row: usize) -> Node<'_> {
        if self.tensors.is_null(row) {
            return Node::Null;
        }
        match &self.content {
            Content::Lists(items) => {
                let range = self.tensors.row_splits().map_or(0..0, |splits| splits.range(row));
                items.as_block(range.clone()).map_or(Node::List(items, range), Node::Block)
            }
            Content::Blocks { values, starts, indices } => {
                let shape = self.tensors.shape(row).ok().flatten().unwrap_or_default();
                let start =
                    |row: usize| starts.get(row).copied().unwrap_or_else(|| row * shape.iter().product::<usize>());
                let (positions, indices) = (start(row)..start(row + 1), indices.as_deref().map(|indices| (indices, 0)));
                Node::Block(Block { shape, values, positions, indices })
            }
        }
    }

    /// Innermost items as one block, which is far quicker to walk. An empty list has no shape beyond its length.
    fn as_block(&self, items: Range<usize>) -> Option<Block<'_>> {
        let Content::Blocks { values, .. } = &self.content else { return None };
        let mut shape =
            self.tensors.tensor_type().shape().filter(|_| !items.is_empty() && self.tensors.nulls().is_none())?;
        let size: usize = shape.iter().product();
        shape.insert(0, items.len());
        Some(Block { shape, values, positions: items.start * size..items.end * size, indices: None })
    }
}

impl<'a> Node<'a> {
    /// The size of the first axis, if there is one.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Null => None,
            Self::List(_, items) => Some(items.len()),
            Self::Block(block) => block.shape.first().copied(),
        }
    }

    /// What lies at `at` along the first axis, which must be that long.
    pub fn item(&self, at: usize) -> Self {
        match self {
            Self::Null => Self::Null,
            Self::List(rows, items) => rows.row(items.start + at),
            Self::Block(block) => Self::Block(block.item(at)),
        }
    }

    /// Visits each block inside, with the flat index of its start among tensors of the shape `bounds`.
    pub fn each_block(&self, bounds: &[usize], start: usize, visit: &mut impl FnMut(usize, &Block<'a>)) {
        match self {
            Self::Null => {}
            Self::Block(block) => visit(start, block),
            Self::List(_, items) => {
                let inner = bounds.get(1..).unwrap_or_default();
                let stride = inner.iter().copied().fold(1, usize::saturating_mul);
                for at in 0..items.len() {
                    self.item(at).each_block(inner, start.saturating_add(at.saturating_mul(stride)), visit);
                }
            }
        }
    }
}

impl<'a> Block<'a> {
    pub fn is_sparse(&self) -> bool {
        self.indices.is_some()
    }

    /// What stands where a sparse block stores nothing.
    pub fn fill(&self) -> Scalar<'a> {
        match self.values {
            Values::Texts(_) => Scalar::Text(b""),
            Values::Floats(_) => Scalar::Float(0.0),
            Values::Signed(_) | Values::Unsigned(_) => Scalar::Integer(0),
        }
    }

    /// The stored elements with their flat indices, in ascending order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (usize, Scalar<'a>)> + use<'a> {
        let (values, indices, first) = (self.values, self.indices, self.positions.start);
        self.positions.clone().map(move |position| {
            (indices.map_or(position - first, |(indices, start)| indices[position] - start), values.get(position))
        })
    }

    fn item(&self, at: usize) -> Self {
        let shape = self.shape[1..].to_vec();
        let size: usize = shape.iter().product();
        let position_of = |flat: usize| {
            let stored_before = |(indices, start): (&[usize], usize)| {
                indices[self.positions.clone()].partition_point(|&index| index < start + flat)
            };
            self.positions.start + self.indices.map_or(flat, stored_before)
        };
        let indices = self.indices.map(|(indices, start)| (indices, start + at * size));
        Self { shape, values: self.values, positions: position_of(at * size)..position_of((at + 1) * size), indices }
    }
}
