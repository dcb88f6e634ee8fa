//! Fills blocks of one length from rows of any lengths.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};

use crate::array::values::gather::Gather;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::Shown;
use crate::{DType, Element, Offsets, Result, TensorArray, TensorType};

words! {
    /// What happens to a row that is longer than a block.
    pub enum Overlong {
        /// It goes on in the next blocks.
        Split = "split",
        /// Only as much of its start as fills a block is kept.
        Truncate = "truncate",
        /// It is left out.
        Drop = "drop",
        /// It is an error.
        Error = "error",
    }
}

words! {
    /// What happens to a last block that is not full.
    pub enum Remainder {
        /// It is padded.
        Pad = "pad",
        /// It is left out.
        Drop = "drop",
        /// It is an error.
        Error = "error",
    }
}

/// How a [`Packer`] fills its blocks. By default nothing is lost, and only the last block has padding.
#[derive(Clone, Debug)]
pub struct PackOptions {
    length: usize,
    overlong: Overlong,
    remainder: Remainder,
    whole: bool,
    padding: Vec<TensorArray>,
}

impl PackOptions {
    /// Blocks of `length` items.
    pub fn new(length: usize) -> Self {
        Self { length, overlong: Overlong::Split, remainder: Remainder::Pad, whole: false, padding: Vec::new() }
    }

    /// Chooses what happens to a row that is longer than a block.
    pub fn with_overlong(self, overlong: Overlong) -> Self {
        Self { overlong, ..self }
    }

    /// Chooses what happens to a last block that is not full.
    pub fn with_remainder(self, remainder: Remainder) -> Self {
        Self { remainder, ..self }
    }

    /// Never splits a row that fits a block: where it does not fit the rest of one, that rest is padded.
    pub fn with_whole(self, whole: bool) -> Self {
        Self { whole, ..self }
    }

    /// Pads with these plain values instead of zero: one for all columns, or one for each.
    pub fn with_padding(self, values: impl IntoIterator<Item = TensorArray>) -> Self {
        Self { padding: values.into_iter().collect(), ..self }
    }
}

/// Full blocks, one to a row, as fixed tensors.
#[derive(Clone, Debug)]
pub struct Blocks {
    columns: Vec<TensorArray>,
    document_ids: TensorArray,
    positions: TensorArray,
}

impl Blocks {
    /// The items of each packed column.
    pub fn columns(&self) -> &[TensorArray] {
        &self.columns
    }

    /// Which of the block's rows each item came from, as int32 counted from 1, and 0 for padding.
    pub fn document_ids(&self) -> &TensorArray {
        &self.document_ids
    }

    /// How many items of the same row come before each item in the block, as int32, and 0 for padding.
    pub fn positions(&self) -> &TensorArray {
        &self.positions
    }
}

/// Packs the lists of aligned columns end to end into blocks. The blocks do not depend on how rows are batched.
///
/// ```
/// use tensorcol::TensorArray;
/// use tensorcol::compute::{PackOptions, Packer};
///
/// let tokens = TensorArray::from_row_lengths(&[3, 2], TensorArray::from_values(5, &[], vec![1, 2, 3, 4, 5])?)?;
/// let mut packer = Packer::try_new(&[tokens.tensor_type()], &PackOptions::new(4))?;
/// let full = packer.push(&[&tokens])?;
/// assert_eq!(full.columns()[0].values::<i32>()?, [1, 2, 3, 4]);
/// assert_eq!(full.document_ids().values::<i32>()?, [1, 1, 1, 2]);
/// assert_eq!(packer.finish()?.columns()[0].values::<i32>()?, [5, 0, 0, 0]);
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Debug)]
pub struct Packer {
    options: PackOptions,
    lanes: Vec<Lane>,
    /// One for each item that has been placed but not handed out, as are `positions` and the lanes' `waiting`.
    document_ids: Vec<i32>,
    positions: Vec<i32>,
    rows_seen: usize,
}

#[derive(Debug)]
struct Lane {
    input: TensorType,
    block: TensorType,
    /// Elements per item.
    width: usize,
    padding: ArrayRef,
    waiting: Vec<ArrayRef>,
}

enum Piece {
    Items(Range<usize>),
    Padding(usize),
}

impl Lane {
    fn try_new(input: &TensorType, length: usize, padding: Option<&TensorArray>) -> Result<Self> {
        input.refuse_sparse()?;
        let item = input.dims().split_first().and_then(|(_, item)| item.iter().copied().collect::<Option<Vec<_>>>());
        let Some(item) = item else {
            bail!(Shape, "expected lists of items that have one shape, but the shape is {}", Shown(input.dims()))
        };
        let zero = TensorArray::zero(input.dtype())?;
        let padding = padding.unwrap_or(&zero);
        let is_plain = padding.len == 1 && padding.ty.rank() == 0 && !padding.is_null(0);
        ensure!(is_plain, Value, "expected one plain value to pad with");
        let padding = padding.astype(input.dtype()).map_err(|error| error.without_row())?.flat_values().clone();
        let block = TensorType::fixed(input.dtype(), &[&[length], &item[..]].concat())?;
        Ok(Self { input: input.clone(), block, width: item.iter().product(), padding, waiting: Vec::new() })
    }

    fn append(&mut self, values: &ArrayRef, pieces: &[Piece], items: usize) -> Result<()> {
        let mut gather = Gather::new(self.block.dtype(), &[values, &self.padding])?;
        gather.expect(items.saturating_mul(self.width))?;
        for piece in pieces {
            match piece {
                Piece::Items(range) => gather.range(0, range.start * self.width..range.end * self.width),
                Piece::Padding(count) => gather.cycle(1, 0..1, count * self.width),
            }
        }
        let values = gather.finish()?;
        self.waiting.extend((!values.is_empty()).then_some(values));
        Ok(())
    }

    fn take(&mut self, blocks: usize) -> Result<TensorArray> {
        let count = blocks * self.block.size().unwrap_or(0);
        let mut values = self.padding.slice(0, 0);
        if count > 0 {
            let all = arrow::compute::concat(&self.waiting.iter().map(|part| part.as_ref()).collect::<Vec<_>>())?;
            (values, self.waiting) = (all.slice(0, count), vec![all.slice(count, all.len() - count)]);
        }
        Ok(TensorArray::fixed(self.block.clone(), blocks, None, values))
    }
}

impl Packer {
    /// A packer for columns of these types. The first axis of each is packed, and any others must have fixed sizes.
    pub fn try_new(types: &[&TensorType], options: &PackOptions) -> Result<Self> {
        named("packed", || {
            let (length, padding) = (options.length, &options.padding);
            ensure!(length > 0, Value, "expected a block length of 1 or more");
            ensure!(!types.is_empty(), Value, "expected at least one column");
            let (given, wanted) = (padding.len(), types.len());
            ensure!(given <= 1 || given == wanted, Value, "there are {given} values to pad with for {wanted} columns");
            let lane =
                |(at, input): (usize, &&TensorType)| Lane::try_new(input, length, padding.get(at).or(padding.first()));
            let lanes = types.iter().enumerate().map(lane).collect::<Result<Vec<_>>>()?;
            let item_bytes: usize = lanes.iter().map(|lane| lane.width * lane.block.dtype().width()).sum();
            check_expansion(length, item_bytes + 2 * size_of::<i32>())?;
            let options = options.clone();
            Ok(Self { options, lanes, document_ids: Vec::new(), positions: Vec::new(), rows_seen: 0 })
        })
    }

    /// Takes more rows and gives the blocks that they complete, possibly none. A null row counts as empty.
    ///
    /// # Errors
    /// If the columns differ in a row's length, or hold a null element. Rows are counted from the first call, and a
    /// refused call takes none of them.
    pub fn push(&mut self, columns: &[&TensorArray]) -> Result<Blocks> {
        named("packed", || {
            let seen = self.rows_seen;
            let (offsets, values) = self.check(columns).map_err(|error| error.map_row(|row| seen + row))?;
            let (before, mut pieces) = (self.positions.len(), Vec::new());
            offsets.ranges().for_each(|items| self.place(items, &mut pieces));
            self.rows_seen += offsets.rows();
            let placed = self.positions.len() - before;
            self.lanes.iter_mut().zip(&values).try_for_each(|(lane, values)| lane.append(values, &pieces, placed))?;
            self.full_blocks()
        })
    }

    /// Gives the last block, if one is open and the options keep it.
    pub fn finish(mut self) -> Result<Blocks> {
        named("packed", || {
            let (open, length) = (self.positions.len(), self.options.length);
            if open > 0 && self.options.remainder != Remainder::Drop {
                let padded = self.options.remainder == Remainder::Pad;
                ensure!(padded, Shape, "the last block has {open} of {length} items; use remainder=pad or drop");
                let pieces = [self.close_block()];
                self.lanes
                    .iter_mut()
                    .try_for_each(|lane| lane.append(&lane.padding.clone(), &pieces, length - open))?;
            }
            self.full_blocks()
        })
    }

    /// The row splits that all columns share, and the flat values of each.
    fn check(&self, columns: &[&TensorArray]) -> Result<(Offsets, Vec<ArrayRef>)> {
        let (given, wanted, length) = (columns.len(), self.lanes.len(), self.options.length);
        ensure!(given == wanted, Shape, "expected {wanted} columns, but got {given}");
        let mut lists = Vec::new();
        for (column, Lane { input, .. }) in columns.iter().zip(&self.lanes) {
            let alike = column.dtype() == input.dtype() && column.ty.dims() == input.dims();
            ensure!(alike, Type, "expected {input} tensors, but they are {}", column.ty);
            ensure!(column.len == columns[0].len, Shape, "the columns have {} and {} rows", columns[0].len, column.len);
            lists.push(column.require_complete()?.split_first_axis()?);
        }
        let offsets = lists[0].0.clone();
        let differences = lists.iter().filter_map(|(other, _)| Some((offsets.first_difference(other)?, other)));
        if let Some((row, other)) = differences.min_by_key(|difference| difference.0) {
            let (first, other) = (offsets.range(row).len(), other.range(row).len());
            return Err(error!(Shape, "expected aligned lists, but they have {first} and {other} items").at_row(row));
        }
        let refused = |&(_, items): &(usize, usize)| items > length && self.options.overlong == Overlong::Error;
        if let Some((row, items)) = offsets.lengths().enumerate().find(refused) {
            let advice = "use overlong=split, truncate or drop";
            return Err(error!(Shape, "{items} items do not fit a block of {length}; {advice}").at_row(row));
        }
        Ok((offsets, lists.iter().map(|(_, items)| items.flat_values().clone()).collect()))
    }

    /// The free items of the open block, which is all of them if none is open.
    fn room(&self) -> usize {
        self.options.length - self.positions.len() % self.options.length
    }

    fn place(&mut self, mut items: Range<usize>, pieces: &mut Vec<Piece>) {
        let length = self.options.length;
        match self.options.overlong {
            Overlong::Drop if items.len() > length => return,
            Overlong::Truncate => items.end = items.end.min(items.start + length),
            _ => {}
        }
        if self.options.whole && items.len() <= length && items.len() > self.room() {
            pieces.push(self.close_block());
        }
        let mut left = items.len();
        pieces.push(Piece::Items(items));
        while left > 0 {
            let count = left.min(self.room());
            let previous = self.document_ids.last().filter(|_| self.room() < length);
            let id = previous.map_or(1, |id| id + 1);
            self.document_ids.extend(std::iter::repeat_n(id, count));
            self.positions.extend(0..count as i32);
            left -= count;
        }
    }

    fn close_block(&mut self) -> Piece {
        let count = self.room();
        for marks in [&mut self.document_ids, &mut self.positions] {
            marks.resize(marks.len() + count, 0);
        }
        Piece::Padding(count)
    }

    fn full_blocks(&mut self) -> Result<Blocks> {
        let length = self.options.length;
        let (blocks, ty) = (self.positions.len() / length, TensorType::fixed(DType::Int32, &[length])?);
        let [document_ids, positions] = [&mut self.document_ids, &mut self.positions].map(|marks| {
            TensorArray::fixed(ty.clone(), blocks, None, i32::into_array(marks.drain(..blocks * length).collect()))
        });
        let columns = self.lanes.iter_mut().map(|lane| lane.take(blocks)).collect::<Result<_>>()?;
        Ok(Blocks { columns, document_ids, positions })
    }
}
