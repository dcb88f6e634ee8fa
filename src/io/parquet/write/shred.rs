//! Takes the rows of one leaf apart into runs of levels and stretches of values, and cuts them into pages.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{DataType, Int16Type, UInt16Type};
use bytes::Bytes;

use super::level_encoder::LevelEncoder;
use crate::Result;
use crate::io::parquet::leaf::{Leaf, Shape};
use crate::io::parquet::thrift::push_varint;

const PAGE_BYTES: usize = 512 << 10;

/// Taking one row decodes the levels of its whole page.
const PAGE_ROWS: usize = 1 << 16;

/// Fewer values are copied, so that they neither keep a large batch alive nor make a small write.
const BORROWED_BYTES: usize = 16 << 10;

/// The body of a V1 page, in pieces.
pub(super) struct RawPage {
    pub(super) segments: Vec<Bytes>,
    pub(super) rows: usize,
    pub(super) entries: usize,
    /// Entries that have no value.
    pub(super) nulls: usize,
}

/// How one node of a batch finds the items of its slots.
enum Items<'a> {
    Member,
    Fixed(usize),
    Small(&'a [i32]),
    Large(&'a [i64]),
    None,
}

/// The arrays of a batch along a leaf.
struct Path<'a> {
    nodes: Vec<(Items<'a>, Option<&'a NullBuffer>)>,
    values: &'a dyn Array,
    /// The bytes of `values`, unless they are booleans.
    buffer: Buffer,
}

impl<'a> Path<'a> {
    fn new(leaf: &Leaf, column: &'a ArrayRef) -> Self {
        let (mut nodes, mut array) = (Vec::new(), column);
        for node in &leaf.nodes {
            let (items, inner) = match (node.shape, array.as_list_opt::<i32>()) {
                (Shape::Struct(member), _) => (Items::Member, array.as_struct().column(member)),
                (Shape::Fixed(size), _) => (Items::Fixed(size), array.as_fixed_size_list().values()),
                (Shape::List, Some(list)) => (Items::Small(list.value_offsets()), list.values()),
                (Shape::List, None) => (Items::Large(array.as_list().value_offsets()), array.as_list::<i64>().values()),
                (Shape::Values, _) => (Items::None, array),
            };
            nodes.push((items, array.nulls().filter(|nulls| nulls.null_count() > 0)));
            array = inner;
        }
        Self { nodes, values: array.as_ref(), buffer: array.to_data().buffers()[0].clone() }
    }

    /// The size of each row, if all are one fixed list of values and nothing is null.
    fn even_rows(&self) -> Option<usize> {
        match &self.nodes[..] {
            [structs @ .., (Items::Fixed(size @ 1..), None), (Items::None, None)] => {
                structs.iter().all(|node| matches!(node, (Items::Member, None))).then_some(*size)
            }
            _ => None,
        }
    }
}

pub(super) struct Shredder {
    pub(super) leaf: Leaf,
    pages: Vec<RawPage>,
    repetitions: LevelEncoder,
    definitions: LevelEncoder,
    rows: usize,
    entries: usize,
    values: usize,
    /// The values of the page are `segments`, then `copied` or `booleans`, then `pending` of the current batch.
    segments: Vec<Bytes>,
    copied: Vec<u8>,
    booleans: BooleanBufferBuilder,
    pending: Range<usize>,
}

impl Shredder {
    pub(super) fn new(leaf: Leaf) -> Self {
        Self {
            pages: Vec::new(),
            repetitions: LevelEncoder::new(leaf.max_repetition),
            definitions: LevelEncoder::new(leaf.max_definition),
            rows: 0,
            entries: 0,
            values: 0,
            segments: Vec::new(),
            copied: Vec::new(),
            booleans: BooleanBufferBuilder::new(0),
            pending: 0..0,
            leaf,
        }
    }

    /// PLAIN would widen bytes fourfold, but as indices into 0, 1, ..., 255 they are stored as they are.
    pub(super) fn uses_dictionary(&self) -> bool {
        self.leaf.width == 1 && !self.leaf.is_boolean()
    }

    pub(super) fn write(&mut self, column: &ArrayRef) -> Result<()> {
        let path = Path::new(&self.leaf, column);
        let width = if self.leaf.width == 1 { 1 } else { self.leaf.stored_width };
        let (even_rows, mut row) = (path.even_rows(), 0);
        while row < column.len() {
            let mut count = 1;
            if let Some(size) = even_rows {
                let to_full_page = (PAGE_BYTES - self.entries * width).div_ceil(size * width);
                count = to_full_page.min(PAGE_ROWS - self.rows).min(column.len() - row);
                self.push_even_rows(&path, size, row..row + count);
            } else {
                self.push(&path, 0, row..row + 1, 0).map_err(|error| error.at_row(row))?;
            }
            self.rows += count;
            row += count;
            if self.entries * width >= PAGE_BYTES || self.rows == PAGE_ROWS {
                self.store_pending(&path);
                self.end_page().map_err(|error| error.at_row(row - 1))?;
            }
        }
        self.store_pending(&path);
        Ok(())
    }

    /// The pages of the row group that ends here.
    pub(super) fn finish(&mut self) -> Result<Vec<RawPage>> {
        if self.rows > 0 {
            self.end_page()?;
        }
        Ok(std::mem::take(&mut self.pages))
    }

    /// Adds some slots of node `at`, at least one. `repetition` is the level of the first.
    fn push(&mut self, path: &Path, at: usize, slots: Range<usize>, mut repetition: u8) -> Result<()> {
        let (items, nulls) = &path.nodes[at];
        let (present, later_repetition) = (self.leaf.nodes[at].present, self.leaf.nodes[at].repetition);
        if let (Items::None, None) = (items, nulls) {
            self.push_values(path, slots, repetition);
            return Ok(());
        }
        for slot in slots {
            if nulls.is_some_and(|nulls| nulls.is_null(slot)) {
                ensure!(self.leaf.nodes[at].field.is_nullable(), Null, "found a null where the schema allows none");
                self.push_levels(repetition, present - 1, 1);
            } else {
                let inner = match items {
                    Items::Member | Items::None => slot..slot + 1,
                    Items::Fixed(size) => slot * size..(slot + 1) * size,
                    Items::Small(offsets) => offsets[slot] as usize..offsets[slot + 1] as usize,
                    Items::Large(offsets) => offsets[slot] as usize..offsets[slot + 1] as usize,
                };
                match items {
                    Items::None => self.push_values(path, inner, repetition),
                    _ if inner.is_empty() => self.push_levels(repetition, present, 1),
                    _ => self.push(path, at + 1, inner, repetition)?,
                }
            }
            repetition = later_repetition;
        }
        Ok(())
    }

    fn push_even_rows(&mut self, path: &Path, size: usize, rows: Range<usize>) {
        self.repetitions.push_lists(size, rows.len());
        self.definitions.push(self.leaf.max_definition, size * rows.len());
        self.entries += size * rows.len();
        self.extend_pending(path, rows.start * size..rows.end * size);
    }

    #[inline]
    fn push_levels(&mut self, first_repetition: u8, definition: u8, count: usize) {
        self.repetitions.push(first_repetition, 1);
        self.repetitions.push(self.leaf.max_repetition, count - 1);
        self.definitions.push(definition, count);
        self.entries += count;
    }

    #[inline]
    fn push_values(&mut self, path: &Path, values: Range<usize>, repetition: u8) {
        self.push_levels(repetition, self.leaf.max_definition, values.len());
        self.extend_pending(path, values);
    }

    #[inline]
    fn extend_pending(&mut self, path: &Path, values: Range<usize>) {
        if self.pending.end != values.start {
            self.store_pending(path);
            self.pending.start = values.start;
        }
        self.pending.end = values.end;
    }

    fn store_pending(&mut self, path: &Path) {
        let (range, width) = (std::mem::take(&mut self.pending), self.leaf.width);
        self.values += range.len();
        match path.values.data_type() {
            DataType::Boolean => {
                self.booleans.append_buffer(&path.values.as_boolean().values().slice(range.start, range.len()));
            }
            DataType::Int16 => widen(&path.values.as_primitive::<Int16Type>().values()[range], &mut self.copied),
            DataType::UInt16 => widen(&path.values.as_primitive::<UInt16Type>().values()[range], &mut self.copied),
            _ if range.len() * width < BORROWED_BYTES => {
                self.copied.extend_from_slice(&path.buffer[range.start * width..range.end * width]);
            }
            _ => {
                let borrowed = Borrowed(path.buffer.slice_with_length(range.start * width, range.len() * width));
                self.segments.extend([std::mem::take(&mut self.copied).into(), Bytes::from_owner(borrowed)]);
            }
        }
    }

    fn end_page(&mut self) -> Result<()> {
        let [rows, entries, values] = [&mut self.rows, &mut self.entries, &mut self.values].map(std::mem::take);
        let mut front = Vec::new();
        self.repetitions.finish(&mut front);
        self.definitions.finish(&mut front);
        if self.leaf.is_boolean() {
            self.copied.extend_from_slice(self.booleans.finish().values());
        } else if self.uses_dictionary() {
            front.push(8);
            push_varint(&mut front, values.div_ceil(8) << 1 | 1);
            self.copied.resize(self.copied.len() + values.wrapping_neg() % 8, 0);
        }
        self.copied.shrink_to_fit();
        let mut segments = vec![front.into()];
        segments.append(&mut self.segments);
        segments.push(std::mem::take(&mut self.copied).into());
        let size = segments.iter().map(Bytes::len).sum::<usize>().max(entries);
        ensure!(
            i32::try_from(size).is_ok(),
            Limit,
            "a row of {entries} elements is too large for a Parquet page of 2 GB"
        );
        self.pages.push(RawPage { segments, rows, entries, nulls: entries - values });
        Ok(())
    }
}

fn widen<T: Copy + Into<i32>>(values: &[T], out: &mut Vec<u8>) {
    out.extend(values.iter().flat_map(|&value| value.into().to_le_bytes()));
}

/// Lets [`Bytes`] keep an Arrow buffer alive.
struct Borrowed(Buffer);

impl AsRef<[u8]> for Borrowed {
    fn as_ref(&self) -> &[u8] {
        self.0.as_slice()
    }
}
