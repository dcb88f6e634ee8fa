//! Running sums, means, extremes and deviations of fixed tensors, one slot per group.

use arrow::array::ArrayRef;
use arrow::datatypes::ArrowNativeTypeOp;
use arrow::datatypes::DataType;
use bytemuck::{cast, cast_slice, cast_slice_mut, cast_vec};
use num_traits::AsPrimitive;

use crate::array::values::cast::{bits_of, round_to, to_dtype};
use crate::array::values::element::{Element, Number, dispatch, slice, vectorized, widely, with_number};
use crate::array::values::prefetch;
use crate::compute::loops::extremes::{larger, smaller};
use crate::compute::loops::segments::{Fold, Reduction};
use crate::limits::check_expansion;
use crate::types::field::Form;
use crate::{DType, Result, TensorArray, TensorType};

/// Every total has 64 bits, of the type `wide`, and is kept here as bits.
#[derive(Clone, Debug)]
pub(super) struct Running {
    reduction: Reduction,
    input: TensorType,
    wide: DType,
    size: usize,
    counts: Vec<i64>,
    /// The sum, the extreme, or for a deviation the mean.
    totals: Vec<u64>,
    /// What rounding took from a sum, or for a deviation the sum of squared distances. Empty if not needed.
    extras: Vec<f64>,
}

macro_rules! with_wide {
    ($dtype:expr, $W:ident => $body:expr) => {
        dispatch!($dtype, $W => $body, [Int64: i64, UInt64: u64, Float64: f64], other => bail!(Type, "cannot add up {other}"))
    };
}

/// The 64-bit type in which `reduction` gathers elements of `dtype`.
pub(super) fn wide_type(reduction: Reduction, dtype: DType) -> DType {
    let exact = matches!(reduction, Reduction::Sum | Reduction::Min | Reduction::Max) && !dtype.is_float();
    if exact { dtype.sum_type() } else { DType::Float64 }
}

/// Neumaier's compensated addition.
#[inline(always)]
fn add_with_care(sum: &mut f64, lost: &mut f64, value: f64) {
    let total = *sum + value;
    let (large, small) = if sum.abs() >= value.abs() { (*sum, value) } else { (value, *sum) };
    *lost += if total.is_finite() { (large - total) + small } else { 0.0 };
    *sum = total;
}

impl Running {
    pub(crate) fn new(reduction: Reduction, input: &TensorType) -> Self {
        let (wide, size) = (wide_type(reduction, input.dtype()), input.size().unwrap_or(0));
        Self { reduction, input: input.clone(), wide, size, counts: Vec::new(), totals: Vec::new(), extras: Vec::new() }
    }

    /// Narrower elements gain enough precision from being added up in `float64`.
    fn has_extras(&self) -> bool {
        match self.reduction {
            Reduction::Sum | Reduction::Mean => self.wide == DType::Float64 && self.input.dtype().width() == 8,
            other => matches!(other, Reduction::Std { .. } | Reduction::Var { .. }),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * (self.counts.capacity() + self.totals.capacity() + self.extras.capacity())
    }

    fn neutral(&self) -> Result<u64> {
        Ok(with_wide!(self.wide, W => cast(match self.reduction {
            Reduction::Min => f64::INFINITY as W,
            Reduction::Max => f64::NEG_INFINITY as W,
            _ => W::ZERO,
        })))
    }

    pub(super) fn grow(&mut self, groups: usize) -> Result<()> {
        let groups = groups.max(self.counts.len());
        check_expansion(groups.saturating_mul(self.size), 8)?;
        let neutral = self.neutral()?;
        self.counts.resize(groups, 0);
        self.totals.resize(groups * self.size, neutral);
        self.extras.resize(if self.has_extras() { groups * self.size } else { 0 }, 0.0);
        Ok(())
    }

    /// Adds each `(row, group)`.
    pub(super) fn update(&mut self, tensors: &TensorArray, members: &[(usize, usize)]) -> Result<()> {
        let working = tensors.dtype().working_type();
        if self.has_extras() {
            let values = to_dtype(tensors.flat_values(), DType::Float64)?;
            self.absorb_floats(slice(&values), members, None);
            return Ok(());
        }
        members.iter().for_each(|&(_, group)| self.counts[group] += 1);
        if self.wide.is_float() && matches!(self.reduction, Reduction::Sum | Reduction::Mean) {
            let values = to_dtype(tensors.flat_values(), working)?;
            with_number!(working, T => self.combine(slice::<T>(&values), members, |sum: f64, value| sum + AsPrimitive::<f64>::as_(value)));
            return Ok(());
        }
        match (tensors.dtype(), self.reduction) {
            (DType::Float32, Reduction::Min) => {
                self.combine(slice::<f32>(tensors.flat_values()), members, |least: f64, x| smaller(least, x.into()))
            }
            (DType::Float32, _) => {
                self.combine(slice::<f32>(tensors.flat_values()), members, |most: f64, x| larger(most, x.into()))
            }
            _ => self.absorb(&bits_of(&to_dtype(tensors.flat_values(), self.wide)?), members)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn combine<T: Copy, W: Number>(&mut self, values: &[T], members: &[(usize, usize)], step: impl Fn(W, T) -> W) {
        let (totals, size) = (cast_slice_mut::<u64, W>(&mut self.totals), self.size);
        widely(
            #[inline(always)]
            move || {
                for &(row, group) in members {
                    let values = &values[row * size..][..size];
                    prefetch::beyond(values);
                    let pairs = totals[group * size..][..size].iter_mut().zip(values);
                    pairs.for_each(|(total, &value)| *total = step(*total, value));
                }
            },
        );
    }

    fn absorb(&mut self, values: &[u64], members: &[(usize, usize)]) -> Result<()> {
        with_wide!(self.wide, W => match self.reduction {
            Reduction::Min => self.combine(cast_slice::<u64, W>(values), members, smaller),
            Reduction::Max => self.combine(cast_slice::<u64, W>(values), members, larger),
            _ => self.combine(cast_slice::<u64, W>(values), members, W::add_wrapping),
        });
        Ok(())
    }

    /// Takes in single rows, or with `partial` the counts and extras of other slots.
    fn absorb_floats(&mut self, values: &[f64], members: &[(usize, usize)], partial: Option<(&[i64], &[f64])>) {
        let (totals, size) = (cast_slice_mut::<u64, f64>(&mut self.totals), self.size);
        vectorized(
            #[inline(always)]
            || {
                for &(row, group) in members {
                    let (before, added) = (self.counts[group] as f64, partial.map_or(1, |partial| partial.0[row]));
                    self.counts[group] += added;
                    let (totals, extras) =
                        (&mut totals[group * size..][..size], &mut self.extras[group * size..][..size]);
                    if let Some((_, theirs)) = partial {
                        extras
                            .iter_mut()
                            .zip(&theirs[row * size..][..size])
                            .for_each(|(extra, theirs)| *extra += theirs);
                    }
                    let slots = totals.iter_mut().zip(extras).zip(&values[row * size..][..size]);
                    if matches!(self.reduction, Reduction::Std { .. } | Reduction::Var { .. }) {
                        // Chan's update of a mean and a sum of squared distances.
                        let share = added as f64 / self.counts[group].max(1) as f64;
                        slots.for_each(|((mean, squares), value)| {
                            let distance = value - *mean;
                            *mean += distance * share;
                            *squares += distance * (before * share) * distance;
                        });
                    } else {
                        slots.for_each(|((sum, lost), &value)| add_with_care(sum, lost, value));
                    }
                }
            },
        );
    }

    pub(crate) fn merge(&mut self, state: &[ArrayRef], groups: &[usize]) -> Result<()> {
        let state = state.iter().map(|column| TensorArray::from_arrow(column)).collect::<Result<Vec<_>>>()?;
        let (counts, members) = (state[0].values::<i64>()?, groups.iter().copied().enumerate().collect::<Vec<_>>());
        if self.has_extras() {
            self.absorb_floats(state[1].values()?, &members, Some((counts, state[2].values()?)));
            return Ok(());
        }
        members.iter().for_each(|&(row, group)| self.counts[group] += counts[row]);
        self.absorb(&bits_of(state[1].flat_values()), &members)
    }

    fn take_first(&mut self, groups: usize) -> (Vec<i64>, Vec<u64>, Vec<f64>) {
        fn head<T>(all: &mut Vec<T>, count: usize) -> Vec<T> {
            let rest = all.split_off(count.min(all.len()));
            std::mem::replace(all, rest)
        }
        (
            head(&mut self.counts, groups),
            head(&mut self.totals, groups * self.size),
            head(&mut self.extras, groups * self.size),
        )
    }

    pub(super) fn state_types(&self) -> Result<Vec<DataType>> {
        let slots = |dtype| Ok(TensorType::fixed(dtype, &[self.size])?.storage(Some(Form::Tagged)));
        let totals = std::iter::once(self.wide).chain(self.has_extras().then_some(DType::Float64));
        std::iter::once(Ok(DataType::Int64)).chain(totals.map(slots)).collect()
    }

    pub(super) fn state(&mut self, groups: usize) -> Result<Vec<ArrayRef>> {
        let (counts, totals, extras) = self.take_first(groups);
        let mut columns = vec![with_wide!(self.wide, W => W::into_array(cast_vec(totals)))];
        columns.extend(self.has_extras().then(|| f64::into_array(extras)));
        let encode = |values| TensorArray::from_flat(groups, &[self.size as i64], values)?.encode(Some(Form::Tagged));
        std::iter::once(Ok(i64::into_array(counts))).chain(columns.iter().map(encode)).collect()
    }

    pub(crate) fn finish(&mut self, groups: usize) -> Result<TensorArray> {
        let (counts, mut totals, extras) = self.take_first(groups);
        let count_of_each = counts.iter().flat_map(|&count| std::iter::repeat_n(count as f64, self.size));
        for (at, (total, count)) in totals.iter_mut().zip(count_of_each).enumerate() {
            let extra = extras.get(at).copied().unwrap_or(0.0);
            let float = cast_slice::<u64, f64>(&[*total])[0];
            *total = match self.reduction {
                _ if count == 0.0 => 0,
                Reduction::Std { .. } | Reduction::Var { .. } if !float.is_finite() => cast(f64::NAN),
                Reduction::Std { ddof } => cast((extra / (count - ddof as f64).max(0.0)).sqrt()),
                Reduction::Var { ddof } => cast(extra / (count - ddof as f64).max(0.0)),
                Reduction::Mean => cast((float + extra) / count),
                Reduction::Sum if self.wide.is_float() => cast(float + extra),
                _ => *total,
            };
        }
        let ty = self.input.clone().with_dtype(Fold::Plain(self.reduction).dtype(self.input.dtype())?);
        let values = round_to(with_wide!(self.wide, W => W::into_array(cast_vec(totals))), ty.dtype())?;
        Ok(TensorArray::fixed(ty, groups, Some(counts.iter().map(|&count| count > 0).collect()), values))
    }
}

/// Single slots, which a sliding frame moves between aggregates of one kind.
#[cfg(feature = "sql")]
impl Running {
    fn span(&self, slot: usize) -> std::ops::Range<usize> {
        slot * self.size..(slot + 1) * self.size
    }

    pub(super) fn empty(&mut self, slot: usize) -> Result<()> {
        let (span, neutral) = (self.span(slot), self.neutral()?);
        self.counts[slot] = 0;
        self.totals[span.clone()].fill(neutral);
        self.extras.get_mut(span).unwrap_or_default().fill(0.0);
        Ok(())
    }

    pub(super) fn copy(&mut self, slot: usize, other: &Self, theirs: usize) {
        let (to, from) = (self.span(slot), other.span(theirs));
        self.counts[slot] = other.counts[theirs];
        self.totals[to.clone()].copy_from_slice(&other.totals[from.clone()]);
        if self.has_extras() {
            self.extras[to].copy_from_slice(&other.extras[from]);
        }
    }

    pub(super) fn add(&mut self, slot: usize, other: &Self, theirs: usize) -> Result<()> {
        if self.has_extras() {
            self.absorb_floats(cast_slice(&other.totals), &[(theirs, slot)], Some((&other.counts, &other.extras)));
            return Ok(());
        }
        self.counts[slot] += other.counts[theirs];
        self.absorb(&other.totals, &[(theirs, slot)])
    }
}
