//! The way from a column down to one of its Parquet leaves, and what the levels mean along it.

use arrow::datatypes::{DataType, FieldRef};
use parquet::basic::Type;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};

use crate::Result;
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// With the member that leads to the leaf.
    Struct(usize),
    Fixed(usize),
    List,
    Values,
}

#[derive(Clone)]
pub(super) struct Node {
    pub(crate) shape: Shape,
    pub(crate) field: FieldRef,
    /// The least definition level at which this is not null. A list with just this level is empty.
    pub(crate) present: u8,
    /// The lists around this, which is the repetition level of an item that is not the first of its list.
    pub(super) repetition: u8,
}

/// Any structs, then any lists, then numbers or booleans.
pub(super) struct Leaf {
    /// Its position among the leaves of the file.
    pub(crate) index: usize,
    pub(crate) nodes: Vec<Node>,
    pub(super) max_definition: u8,
    pub(super) max_repetition: u8,
    /// The bytes of a decoded element. Booleans take one until they are packed.
    pub(crate) width: usize,
    /// The bytes of a PLAIN element, or 0 for booleans.
    pub(super) stored_width: usize,
}

impl Leaf {
    /// The leaves of a column, given their positions, or `None` unless the fast path can serve them all.
    pub(super) fn all_of(field: &FieldRef, indices: &[usize], schema: &SchemaDescriptor) -> Option<Vec<Self>> {
        let mut paths = Vec::new();
        find_paths(field, Vec::new(), 0, 0, &mut paths)?;
        (paths.len() == indices.len()).then_some(())?;
        paths.into_iter().zip(indices).map(|(nodes, &index)| Self::new(nodes, index, &schema.column(index))).collect()
    }

    fn new(nodes: Vec<Node>, index: usize, in_file: &ColumnDescPtr) -> Option<Self> {
        use DataType::*;
        let last = nodes.last()?;
        let (max_definition, max_repetition) = (last.present, last.repetition);
        let stored_width = match (last.field.data_type(), in_file.physical_type()) {
            (Boolean, Type::BOOLEAN) => 0,
            (Float16, Type::FIXED_LEN_BYTE_ARRAY) if in_file.type_length() == 2 => 2,
            (Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32, Type::INT32) | (Float32, Type::FLOAT) => 4,
            (Int64 | UInt64, Type::INT64) | (Float64, Type::DOUBLE) => 8,
            _ => return None,
        };
        let width = last.field.data_type().primitive_width().unwrap_or(1);
        let agrees =
            (in_file.max_def_level(), in_file.max_rep_level()) == (max_definition.into(), max_repetition.into());
        agrees.then_some(Self { index, nodes, max_definition, max_repetition, width, stored_width })
    }

    pub(super) fn is_boolean(&self) -> bool {
        self.stored_width == 0
    }

    /// The elements of each row, if all rows have the same number.
    pub(crate) fn row_size(&self) -> Option<usize> {
        self.nodes.iter().try_fold(1usize, |size, node| match node.shape {
            Shape::Fixed(items) => size.checked_mul(items),
            Shape::List => None,
            Shape::Struct(_) | Shape::Values => Some(size),
        })
    }
}

fn find_paths(
    field: &FieldRef,
    mut path: Vec<Node>,
    definition: u8,
    repetition: u8,
    paths: &mut Vec<Vec<Node>>,
) -> Option<()> {
    let present = definition.checked_add(field.is_nullable().into())?;
    let node = |shape| Node { shape, field: field.clone(), present, repetition };
    let (shape, item) = match field.data_type() {
        DataType::Struct(members) if repetition == 0 && !members.is_empty() => {
            return members.iter().enumerate().try_for_each(|(at, member)| {
                find_paths(member, [&path[..], &[node(Shape::Struct(at))]].concat(), present, 0, paths)
            });
        }
        DataType::FixedSizeList(item, size) => (Shape::Fixed(usize::try_from(*size).ok()?), item),
        DataType::List(item) | DataType::LargeList(item) => (Shape::List, item),
        _ => {
            path.push(node(Shape::Values));
            paths.push(path);
            return Some(());
        }
    };
    path.push(node(shape));
    find_paths(item, path, present.checked_add(1)?, repetition + 1, paths)
}

/// The positions of the leaves of each column. A group with no leaves is no column.
pub(super) fn by_column(schema: &SchemaDescriptor) -> Vec<Vec<usize>> {
    let all: Vec<usize> = (0..schema.num_columns()).collect();
    all.chunk_by(|&a, &b| schema.get_column_root_idx(a) == schema.get_column_root_idx(b)).map(Vec::from).collect()
}

/// The fast path shares bytes between pages and arrays, so it needs Parquet's byte order.
pub(super) fn wants_fast_path(options: &mut Options) -> Result<bool> {
    Ok(options.value("fast")?.unwrap_or(true) && cfg!(target_endian = "little"))
}
