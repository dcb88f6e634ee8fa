//! Aggregates across rows, by group, in steps that can be merged.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::along_axes::{fold_type, reduce};
use super::covariance::{Covariances, covariance_type};
use super::held::Held;
use super::pooled::Pooled;
use super::running::Running;
use crate::array::values::cast::round_to;
use crate::compute::loops::segments::{Fold, Reduction};
use crate::compute::loops::sparse_entries::sum_in_scratch;
use crate::compute::manipulate::groups::{join_groups_type, stack_rows};
use crate::error::named;
use crate::{Layout, Offsets, Result, TensorArray, TensorList, TensorType};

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
        Ok(Self(Method::Held(Held::new(across, input, ordered)?)))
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
            Method::Held(held) => held.update(tensors, keys, members),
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
            Method::Held(held) => held.merge(state, groups),
        }
    }

    /// Those of the columns of [`state`](Self::state).
    pub(crate) fn state_types(&self) -> Result<Vec<DataType>> {
        match &self.0 {
            Method::Running(running) => running.state_types(),
            Method::Covariances(_) => Ok(vec![Covariances::state_type()?.storage(None)]),
            Method::Held(held) => Ok(held.state_types()),
        }
    }

    /// Takes the first `groups` groups as columns that another aggregator can merge.
    pub(crate) fn state(&mut self, groups: usize) -> Result<Vec<ArrayRef>> {
        match &mut self.0 {
            Method::Running(running) => running.grow(groups).and_then(|()| running.state(groups)),
            Method::Covariances(covariances) => Ok(vec![covariances.state(groups)?]),
            Method::Held(held) => held.state(groups),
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

    /// Reduces what it can of the rows that it holds.
    #[cfg(feature = "sql")]
    pub(crate) fn settle(&mut self) -> Result<()> {
        if let Method::Held(held) = &mut self.0 { held.settle() } else { Ok(()) }
    }

    pub(crate) fn bytes(&self) -> usize {
        match &self.0 {
            Method::Running(running) => running.bytes(),
            Method::Covariances(covariances) => covariances.bytes(),
            Method::Held(held) => held.bytes(),
        }
    }
}
