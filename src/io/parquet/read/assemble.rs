//! Turns levels into the offsets and nulls of Arrow's lists and structs.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBufferBuilder, FixedSizeListArray, LargeListArray, ListArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;

use super::levels::Levels;
use super::values::ValueBuilder;
use crate::Result;
use crate::io::parquet::faults::require;
use crate::io::parquet::leaf::{Leaf, Shape};
use crate::limits::check_expansion;

/// The slots of one node of a leaf.
#[derive(Default)]
struct Slots {
    len: usize,
    nulls: Vec<Range<usize>>,
    /// Where each list starts, unless their size is fixed.
    offsets: Vec<i64>,
}

/// Builds the rows of one leaf.
pub(super) struct Assembler<'a> {
    leaf: &'a Leaf,
    slots: Vec<Slots>,
    /// The node of the outermost list, or of the values if there is none.
    first_list: usize,
    /// How many lists the next entry may continue.
    open_lists: u8,
    /// The elements for which the file has no value: null ones, and those beneath a null list of fixed size.
    holes: Vec<Range<usize>>,
    pub(super) values: ValueBuilder,
}

/// The lists or values of a leaf, and the nulls of the structs around them from the outside in.
pub(super) struct Assembled {
    array: ArrayRef,
    struct_nulls: Vec<Option<NullBuffer>>,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(leaf: &'a Leaf) -> Self {
        let slots = leaf.nodes.iter().map(|_| Slots::default()).collect();
        let first_list = leaf.nodes.len() - 1 - usize::from(leaf.max_repetition);
        Self { leaf, slots, first_list, open_lists: 0, holes: Vec::new(), values: ValueBuilder::new(leaf.width) }
    }

    /// The rows begun so far.
    pub(super) fn rows(&self) -> usize {
        self.slots[0].len
    }

    /// Adds the structure of some entries of a page.
    pub(super) fn push(&mut self, levels: &Levels, entries: Range<usize>) -> Result<()> {
        let (mut at, end) = (entries.start as u32, entries.end as u32);
        let mut start = levels.starts.partition_point(|&start| start < at);
        let mut gap = levels.gaps.partition_point(|gap| gap.end <= at);
        let one_level = self.leaf.max_repetition == 1;
        while at < end {
            let next_start = levels.starts.get(start).map_or(end, |&start| start.min(end));
            let (definition, alike_until) = match levels.gaps.get(gap) {
                Some(gap) if gap.start <= at => (gap.level, gap.end.min(end)),
                later => (self.leaf.max_definition, later.map_or(end, |gap| gap.start.min(end))),
            };
            if next_start > at {
                let count = next_start.min(alike_until) - at;
                self.push_entries(self.leaf.max_repetition, definition, count as usize)?;
                at += count;
            } else {
                let mut whole_rows = 0;
                if one_level && definition == self.leaf.max_definition {
                    whole_rows = self.push_full_rows(&levels.starts[start..], alike_until)?;
                }
                start += whole_rows;
                self.push_entries(levels.repetitions.get(start).copied().unwrap_or(0), definition, 1)?;
                at = levels.starts[start] + 1;
                start += 1;
            }
            gap += usize::from(levels.gaps.get(gap).is_some_and(|gap| gap.end <= at));
        }
        Ok(())
    }

    /// The usual case in one loop: adds the rows of one list level that are followed by another before `end`.
    fn push_full_rows(&mut self, starts: &[u32], end: u32) -> Result<usize> {
        self.close_lists(0)?;
        let starts = &starts[..starts.partition_point(|&start| start < end)];
        let (outer, values) = self.slots.split_at_mut(self.first_list + 1);
        let rows = match self.leaf.nodes[self.first_list].shape {
            Shape::Fixed(size) => starts.windows(2).take_while(|row| (row[1] - row[0]) as usize == size).count(),
            _ => {
                let (rows, shift) = (starts.len() - 1, values[0].len as i64 - i64::from(starts[0]));
                outer[self.first_list].offsets.extend(starts[..rows].iter().map(|&start| i64::from(start) + shift));
                rows
            }
        };
        outer.iter_mut().for_each(|slots| slots.len += rows);
        values[0].len += (starts[rows] - starts[0]) as usize;
        Ok(rows)
    }

    /// Adds equal entries. There may be several only if they begin no list.
    fn push_entries(&mut self, repetition: u8, definition: u8, count: usize) -> Result<()> {
        let nodes = &self.leaf.nodes;
        let first = if repetition == 0 { 0 } else { self.first_list + usize::from(repetition) };
        let (is_open, is_item) = (repetition <= self.open_lists, first == 0 || definition > nodes[first - 1].present);
        require(is_open == is_item, "the levels disagree on whether a list has items")?;
        if !is_item {
            // DuckDB writes an entry for each element that a null array would have had.
            return Ok(());
        }
        self.close_lists(first)?;
        for (at, node) in nodes.iter().enumerate().skip(first) {
            self.open_lists = node.repetition;
            if definition < node.present {
                return self.push_absent(at, count, true);
            }
            self.slots[at].len += count;
            if node.shape == Shape::List {
                let offset = self.slots[at + 1].len as i64;
                self.slots[at].offsets.push(offset);
            }
            if matches!(node.shape, Shape::List | Shape::Fixed(_)) && definition == node.present {
                break;
            }
        }
        Ok(())
    }

    /// Adds slots with nothing in them. Those beneath a null list are not marked, so that a column whose only
    /// nulls are rows has no null elements.
    fn push_absent(&mut self, at: usize, count: usize, is_null: bool) -> Result<()> {
        let node = &self.leaf.nodes[at];
        let inner_len = self.slots.get(at + 1).map_or(0, |inner| inner.len);
        let slots = &mut self.slots[at];
        let added = slots.len..slots.len.saturating_add(count);
        check_expansion(added.end, if node.shape == Shape::List { 8 } else { self.leaf.width })?;
        slots.len = added.end;
        if is_null && node.field.is_nullable() {
            push_range(&mut slots.nulls, added.clone());
        }
        match node.shape {
            Shape::Struct(_) => return self.push_absent(at + 1, count, is_null),
            Shape::Fixed(size) => return self.push_absent(at + 1, count.saturating_mul(size), false),
            Shape::List => slots.offsets.resize(added.end, inner_len as i64),
            Shape::Values => push_range(&mut self.holes, added),
        }
        Ok(())
    }

    /// Checks the size of the last fixed list of each node from `first` inward.
    pub(super) fn close_lists(&self, first: usize) -> Result<()> {
        for (node, slots) in self.leaf.nodes[first..].iter().zip(self.slots[first..].windows(2)) {
            if let Shape::Fixed(size) = node.shape
                && slots[0].len.checked_mul(size) != Some(slots[1].len)
            {
                let found = slots[1].len - (slots[0].len - 1) * size;
                bail!(Format, "expected a list of {size} elements, as the schema declares, but found {found}");
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Assembled> {
        let (nodes, mut slots) = (&self.leaf.nodes, self.slots);
        let last = slots.len() - 1;
        let (len, nulls) = (slots[last].len, slots[last].null_buffer());
        let mut array = self.values.finish(nodes[last].field.data_type(), len, &self.holes, nulls)?;
        for (node, slots) in nodes.iter().zip(&mut slots).take(last).skip(self.first_list).rev() {
            let (nulls, mut offsets) = (slots.null_buffer(), std::mem::take(&mut slots.offsets));
            offsets.push(array.len() as i64);
            array = match node.field.data_type() {
                DataType::FixedSizeList(item, size) => {
                    Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), *size, array, nulls, slots.len)?)
                }
                DataType::List(item) => {
                    let len = array.len();
                    ensure!(i32::try_from(len).is_ok(), Limit, "{len} elements are too many for a batch of lists");
                    let offsets = OffsetBuffer::new(offsets.iter().map(|&offset| offset as i32).collect());
                    Arc::new(ListArray::try_new(item.clone(), offsets, array, nulls)?)
                }
                DataType::LargeList(item) => {
                    Arc::new(LargeListArray::try_new(item.clone(), OffsetBuffer::new(offsets.into()), array, nulls)?)
                }
                other => bail!(Type, "expected a list, but found {other}"),
            };
        }
        Ok(Assembled { array, struct_nulls: slots[..self.first_list].iter().map(Slots::null_buffer).collect() })
    }
}

impl Slots {
    fn null_buffer(&self) -> Option<NullBuffer> {
        self.nulls.first()?;
        let mut valid = BooleanBufferBuilder::new(self.len);
        for nulls in self.nulls.iter().chain([&(self.len..self.len)]) {
            valid.append_n(nulls.start - valid.len(), true);
            valid.append_n(nulls.len(), false);
        }
        Some(valid.finish().into())
    }
}

fn push_range(ranges: &mut Vec<Range<usize>>, range: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}

/// Joins the leaves of a column, consuming them from the front. `depth` counts the structs around `data_type`.
pub(super) fn join(data_type: &DataType, leaves: &mut &[Assembled], depth: usize) -> Result<ArrayRef> {
    let (first, rest) = (&leaves[0], &leaves[1..]);
    let DataType::Struct(members) = data_type else {
        *leaves = rest;
        return Ok(first.array.clone());
    };
    let all = *leaves;
    let arrays = members.iter().map(|member| join(member.data_type(), leaves, depth + 1)).collect::<Result<_>>()?;
    let nulls = &first.struct_nulls[depth];
    let agree = all[..all.len() - leaves.len()].iter().all(|leaf| leaf.struct_nulls[depth] == *nulls);
    require(agree, "the members of a struct disagree on which rows are null")?;
    Ok(Arc::new(StructArray::try_new(members.clone(), arrays, nulls.clone())?))
}
