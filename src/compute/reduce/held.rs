//! Aggregates that hold their rows, by group.

use arrow::array::{ArrayRef, AsArray, BinaryArray};
use arrow::datatypes::DataType;

use super::across_rows::Across;
use super::along_axes::reduce;
use super::running::wide_type;
use crate::array::runs_of;
use crate::array::values::cast::round_to;
use crate::array::values::element::Element;
use crate::array::values::gather::take_values;
use crate::compute::elementwise::arithmetic::divide;
use crate::compute::loops::segments::{Fold, Reduction};
use crate::compute::loops::sparse_entries::sum_in_scratch;
use crate::compute::manipulate::groups::{concat_groups, stack_groups};
use crate::types::field::Form;
use crate::{DType, Offsets, Result, TensorArray, TensorList, TensorType};

/// A row is sorted as one integer: the first bytes of its key, and then its number.
const PREFIX_BYTES: usize = 11;
const NUMBER_MASK: u128 = u128::MAX >> (8 * PREFIX_BYTES);

fn sortable(key: &[u8], number: usize) -> u128 {
    let prefix = key.iter().take(PREFIX_BYTES).fold(0, |word, &byte| word << 8 | u128::from(byte));
    prefix.unbounded_shl(8 * (16 - key.len().min(PREFIX_BYTES)) as u32) | number as u128
}

fn reduce_groups(lists: &TensorList, reduction: Reduction) -> Result<TensorArray> {
    let summed = if reduction == Reduction::Sum { sum_in_scratch(lists) } else { None };
    summed.map_or_else(|| reduce(&stack_groups(lists)?, reduction, &[0], false), Ok)
}

/// Holds rows until the end. Sums and extremes are settled to one row a group whenever they have doubled.
#[derive(Clone, Debug)]
pub(super) struct Held {
    across: Across,
    input: TensorType,
    ordered: bool,
    /// The group of each held row.
    groups: Vec<usize>,
    /// Each piece has the same channels: the tensors, then their sort keys or, for a mean, their weights.
    pieces: Vec<Vec<TensorArray>>,
    bytes: usize,
    settled_bytes: usize,
}

impl Held {
    pub(super) fn new(across: Across, input: &TensorType, ordered: bool) -> Result<Self> {
        let (groups, pieces) = (Vec::new(), Vec::new());
        let mut held = Self { across, input: input.clone(), ordered, groups, pieces, bytes: 0, settled_bytes: 0 };
        let (none, no_keys) =
            (TensorArray::new_null(input, 0)?, TensorArray::new_null(&TensorType::scalar(DType::Bytes), 0)?);
        held.pieces.push(held.channels(none, no_keys)?);
        Ok(held)
    }

    pub(super) fn update(
        &mut self,
        tensors: &TensorArray,
        keys: Option<&TensorArray>,
        members: &[(usize, usize)],
    ) -> Result<()> {
        let rows = || members.iter().map(|member| member.0);
        let is_all = rows().eq(0..tensors.len);
        let pick = |column: &TensorArray| if is_all { Ok(column.clone()) } else { column.pick(rows()) };
        let channels = self.channels(pick(tensors)?, keys.map_or_else(|| Ok(tensors.window(0..0)), pick)?)?;
        self.push(channels, members.iter().map(|member| member.1))
    }

    pub(super) fn merge(&mut self, state: &[ArrayRef], groups: &[usize]) -> Result<()> {
        let lists = state.iter().map(|column| TensorList::from_arrow(column)).collect::<Result<Vec<_>>>()?;
        let members = lists[0].offsets.row_ids().into_iter().map(|row| groups[row]);
        self.push(lists.iter().map(|list| list.items.clone()).collect(), members)
    }

    pub(super) fn state_types(&self) -> Vec<DataType> {
        self.pieces[0].iter().map(|channel| TensorList::storage(&channel.ty, Form::Tagged)).collect()
    }

    pub(super) fn state(&mut self, groups: usize) -> Result<Vec<ArrayRef>> {
        self.settle()?;
        self.take_first(groups, true)?.iter().map(|list| list.encode(Form::Tagged)).collect()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes + 8 * self.groups.capacity()
    }

    fn channels(&self, tensors: TensorArray, keys: TensorArray) -> Result<Vec<TensorArray>> {
        let reduction = match self.across {
            Across::Reduce(reduction) => reduction,
            Across::Pooled(pooled) => return pooled.partials(&tensors),
            _ => return Ok(std::iter::once(tensors).chain(self.ordered.then_some(keys)).collect()),
        };
        let tensors = tensors.astype(wide_type(reduction, tensors.dtype()))?.into_owned();
        let weights = match tensors.lists() {
            _ if reduction != Reduction::Mean => None,
            Some(_) => Some(tensors.with_values(f64::into_array(vec![1.0; tensors.flat_values().len()]))?),
            None => Some(TensorArray::scalars(f64::into_array(vec![1.0; tensors.len]), None)?),
        };
        Ok(std::iter::once(tensors).chain(weights).collect())
    }

    fn hold(&mut self, channels: Vec<TensorArray>, groups: impl Iterator<Item = usize>) {
        let weigh = |column: &TensorArray| {
            column.flat_values().to_data().get_slice_memory_size().unwrap_or(0)
                + 8 * (column.len + column.indices().map_or(0, |indices| indices.len()))
        };
        self.bytes += channels.iter().map(weigh).sum::<usize>();
        self.groups.extend(groups);
        self.pieces.push(channels);
    }

    fn push(&mut self, channels: Vec<TensorArray>, groups: impl Iterator<Item = usize>) -> Result<()> {
        const WORTH_SETTLING: usize = 8 << 20;
        self.hold(channels, groups);
        if self.bytes > 2 * self.settled_bytes + WORTH_SETTLING { self.settle() } else { Ok(()) }
    }

    /// The reduction that can be applied early, and again to its own results.
    fn partial(&self) -> Option<Reduction> {
        match self.across {
            Across::Reduce(Reduction::Sum | Reduction::Mean) => Some(Reduction::Sum),
            Across::Reduce(extreme @ (Reduction::Min | Reduction::Max)) => Some(extreme),
            _ => None,
        }
    }

    pub(super) fn settle(&mut self) -> Result<()> {
        let merge: &dyn Fn(&[TensorList]) -> Result<Vec<TensorArray>> = match (self.across, self.partial()) {
            (Across::Pooled(pooled), _) => &move |lists| pooled.merged(lists),
            (_, Some(reduction)) => &move |lists| lists.iter().map(|list| reduce_groups(list, reduction)).collect(),
            _ => return Ok(()),
        };
        let lists = self.take_first(self.groups.iter().max().map_or(0, |last| last + 1), true)?;
        let occupied: Vec<usize> =
            (0..lists[0].offsets.rows()).filter(|&group| lists[0].row(group).is_some()).collect();
        let merged = merge(&lists).map_err(crate::Error::without_row)?;
        let settled = merged.iter().map(|channel| channel.pick(occupied.iter().copied())).collect::<Result<_>>()?;
        self.hold(settled, occupied.into_iter());
        self.settled_bytes = self.bytes;
        Ok(())
    }

    /// The held rows by group and then by key, with ties as they came, and the rows of at least `count` groups.
    fn sorted(&self, count: usize) -> (Vec<usize>, Offsets) {
        let mut lengths = vec![0; self.groups.iter().map(|group| group + 1).fold(count, usize::max)];
        self.groups.iter().for_each(|&group| lengths[group] += 1);
        let offsets = Offsets::from_lengths(lengths);
        let mut ends: Vec<_> = offsets.ranges().map(|rows| rows.start).collect();
        let mut place_of = |number: usize| {
            ends[self.groups[number]] += 1;
            ends[self.groups[number]] - 1
        };
        if !self.ordered {
            let mut order = vec![0; self.groups.len()];
            (0..order.len()).for_each(|number| order[place_of(number)] = number);
            return (order, offsets);
        }
        let keys: Vec<&BinaryArray> =
            self.pieces.iter().map(|channels| channels[1].flat_values().as_binary()).collect();
        let (mut entries, mut number, mut longest) = (vec![0; self.groups.len()], 0, 0);
        for key in keys.iter().flat_map(|keys| keys.iter()).map(Option::unwrap_or_default) {
            entries[place_of(number)] = sortable(key, number);
            (number, longest) = (number + 1, longest.max(key.len()));
        }
        let pieces = self.piece_offsets();
        let whole_key = |entry: &u128| {
            let number = (entry & NUMBER_MASK) as usize;
            let piece = pieces.row_of(number);
            keys[piece].value(number - pieces.start(piece))
        };
        for rows in offsets.ranges() {
            entries[rows.clone()].sort_unstable();
            if longest > PREFIX_BYTES {
                entries[rows]
                    .chunk_by_mut(|a, b| a ^ b <= NUMBER_MASK)
                    .for_each(|ties| ties.sort_by_cached_key(whole_key));
            }
        }
        (entries.iter().map(|entry| (entry & NUMBER_MASK) as usize).collect(), offsets)
    }

    fn piece_offsets(&self) -> Offsets {
        Offsets::from_lengths(self.pieces.iter().map(|channels| channels[0].len))
    }

    /// One channel of the held rows with these numbers.
    fn gather(&self, channel: usize, numbers: &[usize]) -> Result<TensorArray> {
        let sources: Vec<_> = self.pieces.iter().map(|channels| &channels[channel]).collect();
        if numbers.is_empty() {
            return TensorArray::new_null(&sources[0].ty, 0);
        }
        if sources[0].ty.rank() == 0 && sources.iter().all(|source| source.nulls.is_none()) {
            return TensorArray::scalars(take_values(TensorArray::chain(&sources)?.flat_values(), numbers)?, None);
        }
        let pieces = self.piece_offsets();
        let place = |&number: &usize| (pieces.row_of(number), number);
        TensorArray::gather(
            &sources,
            &runs_of(numbers.iter().map(place).map(|(piece, at)| (piece, at - pieces.start(piece)))),
        )
    }

    /// A list for each channel, whose rows are the first `count` groups.
    fn take_first(&mut self, count: usize, with_keys: bool) -> Result<Vec<TensorList>> {
        let ((order, offsets), channels) = (self.sorted(count), self.pieces[0].len());
        let ((taken, left), offsets) = (order.split_at(offsets.start(count)), offsets.window(0..count).0);
        let nulls = Some(offsets.lengths().map(|length| length > 0).collect());
        let list = |items| TensorList { offsets: offsets.clone(), nulls: Option::clone(&nulls), items };
        let wanted = if self.ordered && !with_keys { 1 } else { channels };
        let lists = (0..wanted).map(|channel| self.gather(channel, taken).map(list)).collect::<Result<_>>()?;
        let rest = (0..channels).map(|channel| self.gather(channel, left)).collect::<Result<_>>()?;
        let groups = std::mem::take(&mut self.groups);
        (self.pieces, self.bytes, self.settled_bytes) = (Vec::new(), 0, 0);
        self.hold(rest, left.iter().map(|&number| groups[number] - count));
        Ok(lists)
    }

    pub(super) fn finish(&mut self, count: usize) -> Result<TensorArray> {
        let lists = self.take_first(count, false)?;
        let reduction = match self.across {
            Across::Stack => return stack_groups(&lists[0]),
            Across::Reduce(reduction) => reduction,
            Across::Pooled(pooled) => return pooled.finished(&pooled.merged(&lists)?, self.input.dtype()),
            _ => return concat_groups(&lists[0]),
        };
        let settle = |list| reduce_groups(list, self.partial().unwrap_or(reduction));
        let result = if reduction == Reduction::Mean {
            divide(&settle(&lists[0])?, &settle(&lists[1])?)?
        } else {
            settle(&lists[0])?
        };
        result.with_values(round_to(result.flat_values().clone(), Fold::Plain(reduction).dtype(self.input.dtype())?)?)
    }
}
