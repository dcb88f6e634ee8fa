//! Finds the first place where two equally long arrays differ in their logical values.

use crate::half::f16;
use crate::{DType, TensorArray, TensorType};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Field, Fields};
use arrow::util::display::array_value_to_string;

use crate::cli::failure::Result;
use crate::cli::inputs::{list_item, list_row, struct_members};
use crate::cli::rows::{Block, Node, Rows, Scalar};

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub field: &'a Field,
    pub array: &'a ArrayRef,
}

#[derive(Default)]
pub struct Difference {
    pub row: usize,
    /// The way through structs, such as `.image`.
    pub member: String,
    pub index: Vec<usize>,
    /// What each side has there.
    pub values: [String; 2],
}

impl Difference {
    fn at(row: usize, values: [String; 2]) -> Self {
        Self { row, values, ..Self::default() }
    }

    /// The same place, seen from the list that holds it as item `at`.
    fn in_item(mut self, at: usize) -> Self {
        self.index.insert(0, at);
        self
    }
}

pub struct Comparison {
    pub rtol: f64,
    pub atol: f64,
    /// Which sides were parsed from text, which does not say how wide its floats were.
    pub from_text: [bool; 2],
}

impl Comparison {
    pub fn first_difference(&self, sides: [Side; 2]) -> Result<Option<Difference>> {
        let [a, b] = sides;
        // As tensors, decimals would be rounded to floats.
        let are_decimals = a.field.data_type().is_decimal() && a.field.data_type() == b.field.data_type();
        if !are_decimals && sides.iter().all(|side| TensorType::from_field(side.field).is_ok()) {
            return self
                .in_tensors([&TensorArray::try_new(a.field, a.array)?, &TensorArray::try_new(b.field, b.array)?]);
        }
        let nulls = sides.map(|side| side.array.logical_nulls());
        let are_null = |row| nulls.each_ref().map(|nulls| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)));
        let agreeing =
            (0..a.array.len()).take_while(|&row| matches!(are_null(row), [true, true] | [false, false])).count();
        let present = (0..agreeing).filter(|&row| !are_null(row)[0]);
        let found = match (sides.map(|side| struct_members(side.field)), sides.map(|side| list_item(side.field))) {
            ([Some(ours), Some(theirs)], _) => {
                self.in_structs([ours, theirs], sides.map(|side| side.array.slice(0, agreeing)))?
            }
            (_, [Some(ours), Some(theirs)]) => first_in(present, |row| self.in_lists([ours, theirs], sides, row))?,
            _ if a.field == b.field && a.array == b.array => None,
            _ => first_in(present, |row| {
                let texts = [array_value_to_string(a.array, row)?, array_value_to_string(b.array, row)?];
                Ok((texts[0] != texts[1]).then(|| Difference::at(row, texts)))
            })?,
        };
        let presence = || are_null(agreeing).map(|is_null| if is_null { "null" } else { "a value" }.into());
        Ok(found.or_else(|| (agreeing < a.array.len()).then(|| Difference::at(agreeing, presence()))))
    }

    fn in_structs(&self, members: [&Fields; 2], arrays: [ArrayRef; 2]) -> Result<Option<Difference>> {
        let columns = arrays.each_ref().map(|array| array.as_struct().flatten().1);
        let only_theirs = members[1].iter().filter(|member| members[0].find(member.name()).is_none());
        let mut found = Vec::new();
        for name in members[0].iter().chain(only_theirs).map(|member| member.name()) {
            let side =
                |side: usize| members[side].find(name).map(|(at, field)| Side { field, array: &columns[side][at] });
            let difference = match [0, 1].map(side) {
                [Some(ours), Some(theirs)] => self.first_difference([ours, theirs])?,
                sides => Some(Difference::at(0, sides.map(|side| side.map_or("absent", |_| "present").into()))),
            };
            found.extend(difference.map(|inner| Difference { member: format!(".{name}{}", inner.member), ..inner }));
        }
        Ok(found.into_iter().filter(|found| found.row < arrays[0].len()).min_by_key(|found| found.row))
    }

    fn in_lists(&self, items: [&Field; 2], sides: [Side; 2], row: usize) -> Result<Option<Difference>> {
        let [Some(ours), Some(theirs)] = sides.map(|side| list_row(side.array, row)) else { return Ok(None) };
        if ours.len() != theirs.len() {
            return Ok(Some(Difference::at(row, [ours, theirs].map(|list| format!("length {}", list.len())))));
        }
        let found =
            self.first_difference([Side { field: items[0], array: &ours }, Side { field: items[1], array: &theirs }])?;
        Ok(found.map(|inner| {
            let item = inner.row;
            Difference { row, ..inner.in_item(item) }
        }))
    }

    fn in_tensors(&self, [a, b]: [&TensorArray; 2]) -> Result<Option<Difference>> {
        if a.tensor_type() == b.tensor_type() && a.to_arrow()? == b.to_arrow()? {
            return Ok(None);
        }
        let dtypes = [a.dtype(), b.dtype()];
        let read_as = [0, 1].map(|side| match dtypes[1 - side] {
            narrow @ (DType::Float16 | DType::Float32) if self.from_text[side] => narrow,
            _ => dtypes[side],
        });
        let (elements, rows) = (Elements { comparison: self, read_as }, [Rows::new(a)?, Rows::new(b)?]);
        let in_row = |row| Some(Difference { row, ..elements.in_nodes([&rows[0].row(row), &rows[1].row(row)])? });
        Ok((0..a.len()).find_map(in_row))
    }
}

fn first_in(
    mut rows: impl Iterator<Item = usize>,
    look: impl Fn(usize) -> Result<Option<Difference>>,
) -> Result<Option<Difference>> {
    rows.find_map(|row| look(row).transpose()).transpose()
}

struct Elements<'a> {
    comparison: &'a Comparison,
    /// The type that each side's elements count as.
    read_as: [DType; 2],
}

impl Elements<'_> {
    fn in_nodes(&self, nodes: [&Node; 2]) -> Option<Difference> {
        match nodes {
            _ if nodes.iter().all(|node| is_null(node)) => None,
            [Node::Block(a), Node::Block(b)] if a.shape == b.shape => self.in_blocks([a, b]),
            [a @ Node::List(..), b] | [b, a @ Node::List(..)] if a.length() == b.length() => (0..a.length()?)
                .find_map(|at| Some(self.in_nodes([&nodes[0].item(at), &nodes[1].item(at)])?.in_item(at))),
            _ => Some(Difference::at(0, [0, 1].map(|side| self.describe(nodes[side], side)))),
        }
    }

    /// Merges the stored entries, so that what neither side stores costs nothing.
    fn in_blocks(&self, [a, b]: [&Block; 2]) -> Option<Difference> {
        let differ = |flat, values: [Scalar; 2]| {
            let values = [self.narrow(values[0], 0), self.narrow(values[1], 1)];
            let describe = || [0, 1].map(|side| self.show(values[side], side));
            (!self.are_close(values))
                .then(|| Difference { index: unravel(flat, &a.shape), ..Difference::at(0, describe()) })
        };
        if !a.is_sparse() && !b.is_sparse() {
            let mut unequal = a.entries().zip(b.entries()).filter(|(ours, theirs)| ours.1 != theirs.1);
            return unequal.find_map(|((flat, ours), (_, theirs))| differ(flat, [ours, theirs]));
        }
        let (mut ours, mut theirs) = (a.entries().peekable(), b.entries().peekable());
        loop {
            let flat = ours.peek().into_iter().chain(theirs.peek()).map(|entry| entry.0).min()?;
            let values = [
                ours.next_if(|entry| entry.0 == flat).map_or(a.fill(), |entry| entry.1),
                theirs.next_if(|entry| entry.0 == flat).map_or(b.fill(), |entry| entry.1),
            ];
            if let Some(difference) = differ(flat, values) {
                return Some(difference);
            }
        }
    }

    fn narrow<'v>(&self, value: Scalar<'v>, side: usize) -> Scalar<'v> {
        let narrowed = match (value, self.read_as[side]) {
            (Scalar::Float(float), DType::Float32) => f64::from(float as f32),
            (Scalar::Float(float), DType::Float16) => f16::from_f64(float).to_f64(),
            _ => return value,
        };
        if narrowed.is_finite() { Scalar::Float(narrowed) } else { value }
    }

    fn are_close(&self, [a, b]: [Scalar; 2]) -> bool {
        let (Some(x), Some(y)) = (a.number(), b.number()) else { return a == b };
        if !x.is_finite() || !y.is_finite() {
            return x == y || (x.is_nan() && y.is_nan());
        }
        // Large integers that differ can round to the same float.
        let whole = |value| match value {
            Scalar::Integer(integer) => Some(integer),
            Scalar::Float(float) if float.abs() < 1e30 && float.fract() == 0.0 => Some(float as i128),
            _ => None,
        };
        let gap = whole(a).zip(whole(b)).map_or((x - y).abs(), |(a, b)| a.abs_diff(b) as f64);
        gap == 0.0 || gap <= self.comparison.atol + self.comparison.rtol * y.abs()
    }

    /// Floats of two widths get all their digits, or 0.1 would seem to differ from 0.1.
    fn show(&self, value: Scalar, side: usize) -> String {
        let is_mixed = self.read_as[0] != self.read_as[1] && self.read_as[side].is_float();
        if is_mixed { value.to_string() } else { value.shown_as(self.read_as[side]) }
    }

    fn describe(&self, node: &Node, side: usize) -> String {
        match node {
            Node::Null => "null".into(),
            Node::List(_, items) => format!("length {}", items.len()),
            Node::Block(block) if block.shape.is_empty() => self.show(only_value(block), side),
            Node::Block(block) => format!("shape {:?}", block.shape),
        }
    }
}

fn only_value<'a>(block: &Block<'a>) -> Scalar<'a> {
    block.entries().next().map_or(block.fill(), |entry| entry.1)
}

/// A null element is a null item in a list, and a null value in a block.
fn is_null(node: &Node) -> bool {
    match node {
        Node::Block(block) => block.shape.is_empty() && only_value(block) == Scalar::Null,
        other => matches!(other, Node::Null),
    }
}

fn unravel(mut flat: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (at, size) in index.iter_mut().zip(shape).rev() {
        (flat, *at) = (flat / size, flat % size);
    }
    index
}
