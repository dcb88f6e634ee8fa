//! Aggregates across rows, by group, in steps that can be merged.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;

use super::along_axes::{fold_type, reduce};
use super::covariance::{Covariances, covariance_type};
use super::pooled::Pooled;
use super::running::{Running, wide_type};
use crate::array::runs_of;
use crate::array::values::cast::round_to;
use crate::array::values::element::Element;
use crate::compute::elementwise::arithmetic::divide;
use crate::compute::loops::segments::{Fold, Reduction};
use crate::compute::loops::sparse_entries::sum_in_scratch;
use crate::compute::manipulate::groups::{concat_groups, join_groups_type, stack_groups, stack_rows};
use crate::error::named;
use crate::types::field::Form;
use crate::{DType, Layout, Offsets, Result, TensorArray, TensorList, TensorType};

/// Reduces across the valid rows, position by position, into one row. With no valid row that row is null.
/// The elements are new.
///
/// # Errors
/// If dense or sparse rows differ in shape, or the elements are not numbers.
pub fn reduce_rows(tensors: &TensorArray, reduction: Reduction) -> Result<TensorArray> {
    named("reduce_rows", || match reduction {
        Reduction::Sum if let Some(total) = sum_of_sparse_rows(tensors)? => Ok(total),
        Reduction::Sum
        | Reduction::Mean
        | Reduction::Min
        | Reduction::Max
        | Reduction::Std { .. }
        | Reduction::Var { .. } => Across::Reduce(reduction).of_all(tensors),
        _ if tensors.valid_rows().next().is_none() => {
            TensorArray::new_null(&Across::Reduce(reduction).result_type(&tensors.ty)?, 1)
        }
        _ => reduce(&stack_rows(tensors)?, reduction, &[0], false),
    })
}

/// Reduces the valid rows together with `axes` of each, so that rows may differ in size there, into one row.
/// With `skips_nan`, as if no NaN were there. The elements are new.
///
/// # Errors
/// If the rows differ on another axis or are sparse, or the reduction is no sum, mean, extreme, variance or deviation.
pub fn pool_rows(tensors: &TensorArray, reduction: Reduction, axes: &[isize], skips_nan: bool) -> Result<TensorArray> {
    named("pool_rows", || Across::Pooled(Pooled::new(reduction, &tensors.ty, axes, skips_nan)?).of_all(tensors))
}

/// The covariance matrix of the valid rows, which are vectors, in `float64`, like `numpy.cov` with `rowvar=False`.
/// The elements are new.
///
/// # Errors
/// If the rows are not dense vectors of one length.
pub fn covariance(tensors: &TensorArray, ddof: usize) -> Result<TensorArray> {
    named("covariance", || Across::Covariance { ddof }.of_all(tensors))
}

/// With all rows at hand, none need be held in a wider type first.
fn sum_of_sparse_rows(tensors: &TensorArray) -> Result<Option<TensorArray>> {
    let (offsets, items) = (Offsets::uniform(1, tensors.len), tensors.require_complete()?.clone());
    let total = tensors.valid_rows().next().and_then(|_| sum_in_scratch(&TensorList { offsets, nulls: None, items }));
    total.map(|total| total.with_values(round_to(total.flat_values().clone(), tensors.dtype())?)).transpose()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Across {
    Stack,
    Concat,
    Reduce(Reduction),
    Pooled(Pooled),
    Covariance { ddof: usize },
}

impl Across {
    /// With all valid rows as one group.
    pub(crate) fn of_all(self, tensors: &TensorArray) -> Result<TensorArray> {
        const VALUES_AT_ONCE: usize = 1 << 17;
        let mut aggregator = Aggregator::new(self, &tensors.ty, false)?;
        let members: Vec<_> = tensors.valid_rows().map(|row| (row, 0)).collect();
        let rows = (VALUES_AT_ONCE * tensors.len / tensors.flat_values().len().max(1)).max(1);
        let rows = if matches!(self, Self::Pooled(_)) { rows } else { usize::MAX };
        members.chunks(rows).try_for_each(|members| aggregator.update(tensors, None, members))?;
        aggregator.finish(1)
    }

    pub(crate) fn result_type(self, input: &TensorType) -> Result<TensorType> {
        let joined = join_groups_type(input, self != Self::Concat)?;
        match self {
            Self::Stack | Self::Concat => Ok(joined),
            Self::Reduce(reduction) => fold_type(&joined, Fold::Plain(reduction), &[0], false),
            Self::Pooled(pooled) => pooled.result_type(input),
            Self::Covariance { .. } => covariance_type(input),
        }
    }
}

/// One aggregate over any number of groups, numbered from 0. Taking the first groups renumbers the rest.
#[derive(Clone, Debug)]
pub(crate) struct Aggregator(Method);

#[derive(Clone, Debug)]
enum Method {
    Running(Running),
    Held(Held),
    Covariances(Covariances),
}

impl Aggregator {
    /// With `ordered`, each update brings a key of bytes per row, by which joined tensors are sorted.
    pub(crate) fn new(across: Across, input: &TensorType, ordered: bool) -> Result<Self> {
        if let Across::Covariance { ddof } = across {
            return Ok(Self(Method::Covariances(Covariances::new(input, ddof)?)));
        }
        if let Across::Reduce(reduction) = across {
            Fold::Plain(reduction).dtype(input.dtype())?;
            if input.layout() == Layout::Fixed {
                return Ok(Self(Method::Running(Running::new(reduction, input))));
            }
        }
        let mut held = Held {
            across,
            input: input.clone(),
            ordered,
            groups: Vec::new(),
            pieces: Vec::new(),
            bytes: 0,
            settled_bytes: 0,
        };
        let none = TensorArray::new_null(input, 0)?;
        held.pieces.push(held.channels(none, TensorArray::new_null(&TensorType::scalar(DType::Bytes), 0)?)?);
        Ok(Self(Method::Held(held)))
    }

    /// Adds each `(row, group)`, none of which may be a null row.
    pub(crate) fn update(
        &mut self,
        tensors: &TensorArray,
        keys: Option<&TensorArray>,
        members: &[(usize, usize)],
    ) -> Result<()> {
        tensors.require_complete()?;
        match &mut self.0 {
            Method::Running(running) => {
                running.grow(members.iter().map(|member| member.1 + 1).max().unwrap_or(0))?;
                running.update(tensors, members)
            }
            Method::Covariances(covariances) => covariances.update(tensors, members),
            Method::Held(held) => {
                let rows = || members.iter().map(|member| member.0);
                let channels = held.channels(
                    tensors.pick(rows())?,
                    keys.unwrap_or(tensors).pick(rows().filter(|_| keys.is_some()))?,
                )?;
                held.push(channels, members.iter().map(|member| member.1))
            }
        }
    }

    /// Takes in a row of [`state`](Self::state) for each of `groups`.
    pub(crate) fn merge(&mut self, state: &[ArrayRef], groups: &[usize]) -> Result<()> {
        match &mut self.0 {
            Method::Running(running) => {
                running.grow(groups.iter().max().map_or(0, |last| last + 1))?;
                running.merge(state, groups)
            }
            Method::Covariances(covariances) => covariances.merge(&state[0], groups),
            Method::Held(held) => {
                let lists = state.iter().map(|column| TensorList::from_arrow(column)).collect::<Result<Vec<_>>>()?;
                let members = lists[0].offsets.row_ids().into_iter().map(|row| groups[row]);
                held.push(lists.iter().map(|list| list.items.clone()).collect(), members)
            }
        }
    }

    /// Those of the columns of [`state`](Self::state).
    pub(crate) fn state_types(&self) -> Result<Vec<DataType>> {
        match &self.0 {
            Method::Running(running) => running.state_types(),
            Method::Covariances(_) => Ok(vec![Covariances::state_type()?.storage(None)]),
            Method::Held(held) => {
                Ok(held.pieces[0].iter().map(|channel| TensorList::storage(&channel.ty, Form::Tagged)).collect())
            }
        }
    }

    /// Takes the first `groups` groups as columns that another aggregator can merge.
    pub(crate) fn state(&mut self, groups: usize) -> Result<Vec<ArrayRef>> {
        match &mut self.0 {
            Method::Running(running) => running.grow(groups).and_then(|()| running.state(groups)),
            Method::Covariances(covariances) => Ok(vec![covariances.state(groups)?]),
            Method::Held(held) => {
                held.settle()?;
                held.take_first(groups)?.iter().map(|list| list.encode(Form::Tagged)).collect()
            }
        }
    }

    /// Takes the first `groups` groups as results. A group without rows is null.
    pub(crate) fn finish(&mut self, groups: usize) -> Result<TensorArray> {
        match &mut self.0 {
            Method::Running(running) => running.grow(groups).and_then(|()| running.finish(groups)),
            Method::Covariances(covariances) => covariances.finish(groups),
            Method::Held(held) => held.finish(groups).map_err(crate::Error::without_row),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match &self.0 {
            Method::Running(running) => running.bytes(),
            Method::Covariances(covariances) => covariances.bytes(),
            Method::Held(held) => held.bytes + 8 * held.groups.capacity(),
        }
    }
}

fn reduce_groups(lists: &TensorList, reduction: Reduction) -> Result<TensorArray> {
    let summed = if reduction == Reduction::Sum { sum_in_scratch(lists) } else { None };
    summed.map_or_else(|| reduce(&stack_groups(lists)?, reduction, &[0], false), Ok)
}

/// Holds rows until the end. Sums and extremes are settled to one row a group whenever they have doubled.
#[derive(Clone, Debug)]
struct Held {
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

    fn settle(&mut self) -> Result<()> {
        let merge: &dyn Fn(&[TensorList]) -> Result<Vec<TensorArray>> = match (self.across, self.partial()) {
            (Across::Pooled(pooled), _) => &move |lists| pooled.merged(lists),
            (_, Some(reduction)) => &move |lists| lists.iter().map(|list| reduce_groups(list, reduction)).collect(),
            _ => return Ok(()),
        };
        let lists = self.take_first(self.groups.iter().max().map_or(0, |last| last + 1))?;
        let occupied: Vec<usize> =
            (0..lists[0].offsets.rows()).filter(|&group| lists[0].row(group).is_some()).collect();
        let merged = merge(&lists).map_err(crate::Error::without_row)?;
        let settled = merged.iter().map(|channel| channel.pick(occupied.iter().copied())).collect::<Result<_>>()?;
        self.hold(settled, occupied.into_iter());
        self.settled_bytes = self.bytes;
        Ok(())
    }

    /// A list for each channel, whose rows are the first `count` groups.
    fn take_first(&mut self, count: usize) -> Result<Vec<TensorList>> {
        let (pieces, groups) = (std::mem::take(&mut self.pieces), std::mem::take(&mut self.groups));
        let places: Vec<(usize, usize)> = pieces
            .iter()
            .enumerate()
            .flat_map(|(piece, channels)| (0..channels[0].len).map(move |row| (piece, row)))
            .collect();
        let key = |held: usize| {
            pieces[places[held].0]
                .get(1)
                .filter(|_| self.ordered)
                .and_then(|keys| Some(keys.flat_values().as_binary_opt::<i32>()?.value(places[held].1)))
        };
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_by(|&a, &b| groups[a].cmp(&groups[b]).then_with(|| key(a).cmp(&key(b))));
        let (taken, left) = order.split_at(order.partition_point(|&held| groups[held] < count));
        let gather = |chosen: &[usize]| {
            let runs = runs_of(chosen.iter().map(|&held| places[held]));
            let channel = |nth| {
                TensorArray::gather(&pieces.iter().map(|channels| &channels[nth]).collect::<Vec<&TensorArray>>(), &runs)
            };
            (0..pieces[0].len()).map(channel).collect::<Result<Vec<_>>>()
        };
        let mut lengths = vec![0; count];
        taken.iter().for_each(|&held| lengths[groups[held]] += 1);
        let (nulls, offsets) =
            (Some(lengths.iter().map(|&length| length > 0).collect()), Offsets::from_lengths(lengths));
        let lists = gather(taken)?
            .into_iter()
            .map(|items| TensorList { offsets: offsets.clone(), nulls: Option::clone(&nulls), items })
            .collect();
        (self.bytes, self.settled_bytes) = (0, 0);
        self.hold(gather(left)?, left.iter().map(|&held| groups[held] - count));
        Ok(lists)
    }

    fn finish(&mut self, count: usize) -> Result<TensorArray> {
        let lists = self.take_first(count)?;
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
