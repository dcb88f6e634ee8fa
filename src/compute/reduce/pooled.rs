//! Aggregates that also reduce axes of each row, or skip NaN. Each row becomes partial results, which can be merged.

use super::along_axes::{fold_axes, fold_type, reduce_by, without_extremes};
use super::running::wide_type;
use crate::array::values::cast::round_to;
use crate::array::values::element::Element;
use crate::compute::elementwise::arithmetic::{add, divide, maximum, multiply, subtract};
use crate::compute::elementwise::choose::select;
use crate::compute::elementwise::transcendental::sqrt;
use crate::compute::elementwise::unary::{isnan, logical_not, square};
use crate::compute::loops::segments::{Fold, Reduction};
use crate::compute::manipulate::groups::{join_groups_type, stack_groups};
use crate::compute::manipulate::slice::expand_dims;
use crate::types::shape;
use crate::{DType, Result, TensorArray, TensorList, TensorType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pooled {
    reduction: Reduction,
    /// A bit for each axis that is reduced together with the rows.
    axes: u64,
    skips_nan: bool,
}

impl Pooled {
    pub(crate) fn new(reduction: Reduction, input: &TensorType, axes: &[isize], skips_nan: bool) -> Result<Self> {
        use Reduction::{Max, Mean, Min, Std, Sum, Var};
        ensure!(
            matches!(reduction, Sum | Mean | Min | Max | Std { .. } | Var { .. }),
            Value,
            "{reduction:?} cannot be pooled"
        );
        input.refuse_sparse()?;
        Ok(Self { reduction, axes: shape::axes(axes, input.dims())?.iter().map(|axis| 1 << axis).sum(), skips_nan })
    }

    /// The axes of rows that have been stacked.
    fn axes(self) -> Vec<isize> {
        (0..64).filter(|axis| (self.axes << 1 | 1) >> axis & 1 == 1).collect()
    }

    pub(super) fn result_type(self, input: &TensorType) -> Result<TensorType> {
        let partial = &self.partials(&TensorArray::new_null(input, 0)?)?[0].ty;
        let merged = fold_type(&join_groups_type(partial, true)?, Fold::Plain(Reduction::Sum), &[0], false)?;
        Ok(merged.with_dtype(Fold::Plain(self.reduction).dtype(input.dtype())?))
    }

    /// The sum, or the extreme. Then the count, and then the sum of squared distances from the mean, where needed.
    pub(super) fn partials(self, tensors: &TensorArray) -> Result<Vec<TensorArray>> {
        let wide = expand_dims(&*tensors.astype(wide_type(self.reduction, tensors.dtype()))?, &[0])?;
        let (axes, total) = (self.axes(), Fold::new(Reduction::Sum, self.skips_nan));
        let counted = || {
            let ones = || wide.with_values(bool::into_array(vec![true; wide.flat_values().len()]));
            let present = if self.skips_nan { logical_not(&isnan(&wide)?) } else { ones() }?;
            fold_axes(&present, total, &axes, false)
        };
        let sums = || fold_axes(&wide, total, &axes, false);
        Ok(match self.reduction {
            Reduction::Sum => vec![sums()?],
            Reduction::Mean => vec![sums()?, counted()?],
            Reduction::Min | Reduction::Max => {
                vec![fold_axes(&wide, Fold::new(self.reduction, self.skips_nan), &axes, false)?, counted()?]
            }
            _ => {
                let spread = fold_axes(&wide, Fold::new(Reduction::Var { ddof: 0 }, self.skips_nan), &axes, false)?;
                let counts = counted()?;
                vec![sums()?, counts.clone(), unless_empty(&multiply(&spread, &counts)?, &counts)?]
            }
        })
    }

    /// One row of partial results for each group of them.
    pub(super) fn merged(self, groups: &[TensorList]) -> Result<Vec<TensorArray>> {
        let stacked = groups.iter().map(stack_groups).collect::<Result<Vec<_>>>()?;
        let total = |tensors: &TensorArray, keepdims| fold_axes(tensors, Fold::Plain(Reduction::Sum), &[0], keepdims);
        let mut merged = stacked.iter().map(|partial| total(partial, false)).collect::<Result<Vec<_>>>()?;
        if matches!(self.reduction, Reduction::Min | Reduction::Max) {
            merged[0] = reduce_by(&stacked[0], Fold::new(self.reduction, self.skips_nan), &[0], false)?;
        }
        if let [sums, counts, _] = &stacked[..] {
            let distances = subtract(&divide(sums, counts)?, &divide(&total(sums, true)?, &total(counts, true)?)?)?;
            let between = unless_empty(&multiply(&square(&distances)?, counts)?, counts)?;
            merged[2] = add(&merged[2], &total(&between, false)?)?;
        }
        Ok(merged)
    }

    pub(super) fn finished(self, merged: &[TensorArray], input: DType) -> Result<TensorArray> {
        let variance = |ddof: usize| {
            let freedom = subtract(&merged[1], &TensorArray::scalar(ddof as f64))?;
            divide(&merged[2], &maximum(&freedom, &TensorArray::scalar(0.0))?)
        };
        let result = match self.reduction {
            Reduction::Mean => divide(&merged[0], &merged[1])?,
            Reduction::Var { ddof } => variance(ddof)?,
            Reduction::Std { ddof } => sqrt(&variance(ddof)?)?,
            _ => merged[0].clone(),
        };
        let dtype = Fold::Plain(self.reduction).dtype(input)?;
        if !matches!(self.reduction, Reduction::Min | Reduction::Max) || self.skips_nan && input.is_float() {
            return result.with_values(round_to(result.flat_values().clone(), dtype)?);
        }
        // The placeholder for an extreme of nothing may not fit the narrower type.
        let extremes = select(&merged[1], &result, &TensorArray::zero(result.dtype())?)?;
        let extremes = extremes.with_values(round_to(extremes.flat_values().clone(), dtype)?)?;
        without_extremes(extremes, &logical_not(&merged[1])?)
    }
}

fn unless_empty(values: &TensorArray, counts: &TensorArray) -> Result<TensorArray> {
    select(counts, values, &TensorArray::scalar(0.0))
}
