//! Fills blocks of one length from rows of any lengths.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};

use super::best_fit::best_fit;
use crate::array::values::gather::Gather;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::Shown;
use crate::{DType, Element, Offsets, Result, TensorArray, TensorType};

/// The elements of the first column among which best fit chooses, and the fewest and most blocks that this may mean.
const WINDOW_ELEMENTS: usize = 2 << 20;
const WINDOW_BLOCKS: (usize, usize) = (64, 4096);

words! {
    /// Which rows share a block.
    pub enum PackStrategy {
        /// Those that follow each other.
        InOrder = "in_order",
        /// Those of a window of rows that fill it best. No row that fits a block is split.
        BestFit = "best_fit",
    }
}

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
    strategy: PackStrategy,
    padding: Vec<TensorArray>,
}

impl PackOptions {
    /// Blocks of `length` items.
    pub fn new(length: usize) -> Self {
        let (overlong, remainder, strategy) = Default::default();
        Self { length, overlong, remainder, whole: false, strategy, padding: Vec::new() }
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

    /// Chooses which rows share a block.
    pub fn with_strategy(self, strategy: PackStrategy) -> Self {
        Self { strategy, ..self }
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
    /// The lengths of the documents that wait for their window to fill. The lanes have their items in `held`.
    held: Vec<usize>,
    held_items: usize,
}

#[derive(Debug)]
struct Lane {
    input: TensorType,
    block: TensorType,
    /// Elements per item.
    width: usize,
    padding: ArrayRef,
    waiting: Vec<ArrayRef>,
    held: Vec<ArrayRef>,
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
        let (waiting, held) = Default::default();
        Ok(Self { input: input.clone(), block, width: item.iter().product(), padding, waiting, held })
    }

    fn gathered(&self, values: &ArrayRef, pieces: &[Piece], items: usize) -> Result<Option<ArrayRef>> {
        let mut gather = Gather::new(self.block.dtype(), &[values, &self.padding])?;
        gather.expect(items.saturating_mul(self.width))?;
        for piece in pieces {
            match piece {
                Piece::Items(range) => gather.range(0, range.start * self.width..range.end * self.width),
                Piece::Padding(count) => gather.cycle(1, 0..1, count * self.width),
            }
        }
        Ok(Some(gather.finish()?).filter(|values| !values.is_empty()))
    }

    fn append(&mut self, values: &ArrayRef, pieces: &[Piece], items: usize) -> Result<()> {
        self.waiting.extend(self.gathered(values, pieces, items)?);
        Ok(())
    }

    fn take(&mut self, blocks: usize) -> Result<TensorArray> {
        let values = take_front(&mut self.waiting, blocks * self.block.size().unwrap_or(0))?;
        Ok(TensorArray::fixed(self.block.clone(), blocks, None, values.unwrap_or_else(|| self.padding.slice(0, 0))))
    }
}

/// Takes `count` elements off the start of `parts`, unless that is none.
fn take_front(parts: &mut Vec<ArrayRef>, count: usize) -> Result<Option<ArrayRef>> {
    if count == 0 {
        return Ok(None);
    }
    let all = arrow::compute::concat(&parts.iter().map(|part| part.as_ref()).collect::<Vec<_>>())?;
    *parts = vec![all.slice(count, all.len() - count)];
    Ok(Some(all.slice(0, count)))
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
            let (document_ids, positions, held) = Default::default();
            Ok(Self { options: options.clone(), lanes, document_ids, positions, rows_seen: 0, held, held_items: 0 })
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
            self.rows_seen += offsets.rows();
            let documents = Vec::from_iter(offsets.ranges().filter_map(|items| self.kept(items)));
            match self.options.strategy {
                PackStrategy::InOrder => self.place_all(&values, [documents])?,
                PackStrategy::BestFit => self.hold(&values, documents)?,
            }
            self.full_blocks()
        })
    }

    /// Gives the blocks of the rows that are still held. The last may be open, and the options say what becomes of it.
    pub fn finish(mut self) -> Result<Blocks> {
        named("packed", || {
            self.place_held(self.held_items)?;
            let (open, length) = (self.positions.len() % self.options.length, self.options.length);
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

    fn kept(&self, items: Range<usize>) -> Option<Range<usize>> {
        match self.options.overlong {
            Overlong::Drop if items.len() > self.options.length => None,
            Overlong::Truncate => Some(items.start..items.end.min(items.start + self.options.length)),
            _ => Some(items),
        }
    }

    /// Each stretch of a block's length counts as a document. A window ends with the document that fills it.
    fn hold(&mut self, values: &[ArrayRef], rows: Vec<Range<usize>>) -> Result<()> {
        let (length, items) = (self.options.length, rows.iter().map(Range::len).sum());
        let stretches =
            rows.iter().flat_map(|row| row.clone().step_by(length).map(|start| length.min(row.end - start)));
        self.held.extend(stretches);
        self.held_items += items;
        let pieces = Vec::from_iter(rows.into_iter().map(Piece::Items));
        for (lane, values) in self.lanes.iter_mut().zip(values) {
            lane.held.extend(lane.gathered(values, &pieces, items)?);
        }
        let blocks = WINDOW_ELEMENTS / length / self.lanes[0].width.max(1);
        let window = length * blocks.clamp(WINDOW_BLOCKS.0, WINDOW_BLOCKS.1);
        while self.held_items >= window {
            self.place_held(window)?;
        }
        Ok(())
    }

    fn place_held(&mut self, least_items: usize) -> Result<()> {
        let (mut spans, mut end) = (Vec::new(), 0);
        while end < least_items {
            spans.push(end..end + self.held[spans.len()]);
            end += self.held[spans.len() - 1];
        }
        let blocks = best_fit(self.held.drain(..spans.len()).as_slice(), self.options.length);
        self.held_items -= end;
        let take = |lane: &mut Lane| Ok(take_front(&mut lane.held, end * lane.width)?.unwrap_or(lane.padding.clone()));
        let values = self.lanes.iter_mut().map(take).collect::<Result<Vec<_>>>()?;
        self.place_all(&values, blocks.iter().map(|block| block.iter().map(|&at| spans[at].clone()).collect()))
    }

    /// Places groups of documents. Under best fit, each group starts a block.
    fn place_all(&mut self, values: &[ArrayRef], groups: impl IntoIterator<Item = Vec<Range<usize>>>) -> Result<()> {
        let (before, mut pieces) = (self.positions.len(), Vec::new());
        for documents in groups {
            if self.options.strategy == PackStrategy::BestFit && self.room() < self.options.length {
                pieces.push(self.close_block());
            }
            documents.into_iter().for_each(|items| self.place(items, &mut pieces));
        }
        let placed = self.positions.len() - before;
        self.lanes.iter_mut().zip(values).try_for_each(|(lane, values)| lane.append(values, &pieces, placed))
    }

    fn place(&mut self, items: Range<usize>, pieces: &mut Vec<Piece>) {
        let length = self.options.length;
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
