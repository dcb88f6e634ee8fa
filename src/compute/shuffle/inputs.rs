//! Shuffles several things in memory by the same permutations.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::Field;

use super::axes::{AxisKey, axis_keys, check_aligned, common_length, permute_inside};
use super::permutation::{Order, Permutation};
use super::rows::{gather_batch, gather_rows};
use crate::error::named;
use crate::types::field::{Form, is_declared};
use crate::{Result, TensorArray, TensorType};

/// Something with rows, on its way into or out of [`shuffle`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a call has only a few")]
pub enum ShuffleInput {
    /// Axis 0 is the rows, and the higher axes lie inside the tensors.
    Tensors(TensorArray),
    /// Axis 0 is the rows, which may have any type. Lists that can be read as tensors have higher axes too.
    Array(ArrayRef),
    /// Axis 0 is the rows, and axis 1 is the columns.
    Batch(RecordBatch),
}

impl From<TensorArray> for ShuffleInput {
    fn from(tensors: TensorArray) -> Self {
        Self::Tensors(tensors)
    }
}

impl From<ArrayRef> for ShuffleInput {
    fn from(array: ArrayRef) -> Self {
        Self::Array(array)
    }
}

impl From<RecordBatch> for ShuffleInput {
    fn from(batch: RecordBatch) -> Self {
        Self::Batch(batch)
    }
}

fn field_of(array: &ArrayRef) -> Field {
    Field::new("", array.data_type().clone(), true)
}

impl ShuffleInput {
    /// The tensors, if that is what this is.
    pub fn as_tensors(&self) -> Option<&TensorArray> {
        if let Self::Tensors(tensors) = self { Some(tensors) } else { None }
    }

    /// The array, if that is what this is.
    pub fn as_array(&self) -> Option<&ArrayRef> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// The record batch, if that is what this is.
    pub fn as_batch(&self) -> Option<&RecordBatch> {
        if let Self::Batch(batch) = self { Some(batch) } else { None }
    }

    fn rows(&self) -> usize {
        match self {
            Self::Tensors(tensors) => tensors.len,
            Self::Array(array) => array.len(),
            Self::Batch(batch) => batch.num_rows(),
        }
    }

    /// The number of axes, with the rows.
    fn rank(&self) -> usize {
        match self {
            Self::Tensors(tensors) => 1 + tensors.ty.rank(),
            Self::Array(array) => 1 + TensorType::from_field(&field_of(array)).map_or(0, |ty| ty.rank()),
            Self::Batch(_) => 2,
        }
    }

    /// The input as tensors, if one of `keys` reaches inside them.
    fn reached_by(&self, keys: &[AxisKey]) -> Result<Option<TensorArray>> {
        match self {
            _ if !keys.iter().any(|key| (1..self.rank()).contains(&key.axis)) => Ok(None),
            Self::Tensors(tensors) => Ok(Some(tensors.clone())),
            Self::Array(array) => TensorArray::from_arrow(array).map(Some),
            Self::Batch(_) => Ok(None),
        }
    }

    fn with_higher_axes_moved(&self, tensors: Option<&TensorArray>, keys: &[AxisKey]) -> Result<Self> {
        let moved = tensors.map(|tensors| permute_inside(tensors, keys)).transpose()?;
        Ok(match (self, moved, keys.iter().find(|key| key.axis == 1)) {
            (Self::Tensors(_), Some(moved), _) => moved.into(),
            (Self::Array(array), Some(moved), _) => {
                moved.encode(is_declared(&field_of(array)).then_some(Form::Tagged))?.into()
            }
            (Self::Batch(batch), _, Some(key)) => {
                batch.project(&key.permutation(batch.num_columns())?.sources().collect::<Vec<_>>())?.into()
            }
            _ => self.clone(),
        })
    }

    fn with_rows(&self, picks: &[(usize, usize)]) -> Result<Self> {
        Ok(match self {
            Self::Tensors(tensors) => tensors.pick(picks.iter().map(|pick| pick.1))?.into(),
            Self::Array(array) => gather_rows(&[array.as_ref()], picks)?.into(),
            Self::Batch(batch) => gather_batch(batch.schema(), &[batch], picks)?.into(),
        })
    }
}

/// Moves all `inputs` by the same permutation for each of `axes`, where axis 0 is the rows.
///
/// Negative axes count from the last axis of the input that has the most. A repeated axis counts once, an input
/// without an axis skips it, and with no axes nothing moves. Each result is of the same kind as its input.
///
/// # Errors
/// If there are no inputs, if none has one of the axes, or if they differ in length on one. Where a length varies,
/// they must agree row by row.
///
/// # Examples
/// ```
/// use tensorcol::TensorArray;
/// use tensorcol::compute::{Order, shuffle};
///
/// let features = TensorArray::from_values(3, &[2], vec![0, 1, 10, 11, 20, 21])?;
/// let labels = TensorArray::from_values(3, &[], vec![0, 1, 2])?;
/// let shuffled = shuffle(&[features.into(), labels.into()], 0, &[0], Order::Numpy)?;
/// assert_eq!(shuffled[0], TensorArray::from_values(3, &[2], vec![20, 21, 10, 11, 0, 1])?.into());
/// assert_eq!(shuffled[1], TensorArray::from_values(3, &[], vec![2, 1, 0])?.into());
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn shuffle(inputs: &[ShuffleInput], seed: u64, axes: &[isize], order: Order) -> Result<Vec<ShuffleInput>> {
    named("shuffle", || {
        let Some(rank) = inputs.iter().map(ShuffleInput::rank).max() else {
            bail!(Value, "expected at least one input")
        };
        let keys = axis_keys(order, seed, axes, rank)?;
        let names: Vec<_> = (0..inputs.len()).map(|at| format!("input {at}")).collect();
        let each = || names.iter().map(String::as_str).zip(inputs);
        let tensors = inputs.iter().map(|input| input.reached_by(&keys)).collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = each().zip(&tensors).filter_map(|((name, _), t)| Some((name, t.as_ref()?))).collect();

        let mut row_order: Option<Permutation> = None;
        for key in &keys {
            if key.axis == 0 {
                common_length(0, each().map(|(name, input)| (name, input.rows())))?;
                row_order = Some(key.permutation(inputs[0].rows())?);
                continue;
            }
            let widths = each().filter_map(|(name, input)| Some((name, input.as_batch()?.num_columns())));
            check_aligned(key.axis, &columns, common_length(1, widths.filter(|_| key.axis == 1))?)?;
        }

        let picks: Option<Vec<_>> = row_order.map(|order| order.sources().map(|row| (0, row)).collect());
        let moved = inputs.iter().zip(&tensors).map(|(input, tensors)| {
            let input = input.with_higher_axes_moved(tensors.as_ref(), &keys)?;
            match &picks {
                Some(picks) => input.with_rows(picks),
                None => Ok(input),
            }
        });
        moved.collect()
    })
}
