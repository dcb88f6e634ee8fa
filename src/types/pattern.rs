//! A type that leaves more open than any layout can.

use super::{DType, Layout, Shown, TensorType, shape};
use crate::Result;

/// The counterpart of TensorFlow's `ragged.placeholder`: what a row must look like, without data.
///
/// Its inner rank and sizes may be unknown, so it serves for checking. [`TensorType::ragged`] declares a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RaggedPattern {
    dtype: DType,
    ragged_rank: usize,
    value_shape: Option<Vec<Option<usize>>>,
}

impl RaggedPattern {
    /// A pattern whose flat values each have `value_shape`, or any shape if that is `None`.
    ///
    /// As in TensorFlow, a ragged rank of 0 describes a dense tensor of `value_shape` itself.
    pub fn try_new(dtype: DType, ragged_rank: usize, value_shape: Option<&[Option<usize>]>) -> Result<Self> {
        shape::check_rank(ragged_rank.saturating_add(value_shape.map_or(0, <[_]>::len)))?;
        Ok(Self { dtype, ragged_rank, value_shape: value_shape.map(<[_]>::to_vec) })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of ragged axes.
    pub fn ragged_rank(&self) -> usize {
        self.ragged_rank
    }

    /// The sizes of a row, or `None` if its rank is unknown.
    pub fn dims(&self) -> Option<Vec<Option<usize>>> {
        let levels = if self.ragged_rank == 0 { 0 } else { self.ragged_rank + 1 };
        Some([vec![None; levels], self.value_shape.clone()?].concat())
    }

    /// Refuses a type whose rows need not fit the pattern.
    pub fn check(&self, found: &TensorType) -> Result<()> {
        ensure!(found.dtype() == self.dtype, Type, "expected {} elements, but found {found}", self.dtype);
        let same_lists = found.layout() != Layout::Sparse && found.ragged_rank().unwrap_or(0) == self.ragged_rank;
        ensure!(same_lists, Layout, "expected ragged rank {}, but found {found}", self.ragged_rank);
        if let Some(dims) = self.dims() {
            let fits = shape::unify(&dims, found.dims()).is_ok_and(|both| *both == *found.dims());
            ensure!(fits, Shape, "expected shape {}, but found {found}", Shown(&dims));
        }
        Ok(())
    }
}
