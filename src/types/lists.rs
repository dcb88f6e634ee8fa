//! What becomes of a type when its axes are taken as lists.

use super::{Dims, Layout, Shown, TensorType};
use crate::Result;

/// The list levels that reach the last axis that varies.
fn levels_of(dims: &[Option<usize>]) -> usize {
    dims.iter().rposition(Option::is_none).map_or(0, |axis| axis + 1)
}

impl TensorType {
    /// `levels` of lists, as wide as those of this type, around the rest of `dims`.
    fn lists_around(&self, levels: usize, dims: &[Option<usize>]) -> Result<Self> {
        let inner = Self::dense(self.dtype(), &dims[levels..])?;
        Ok((0..levels).try_fold(inner, |items, _| items.listed())?.with_large_offsets(self.has_large_offsets()))
    }

    /// Like [`with_dims`](Self::with_dims), but nested lists stay lists too.
    pub(crate) fn with_list_dims(&self, dims: &[Option<usize>]) -> Result<Self> {
        if self.layout() == Layout::Ragged { self.lists_around(levels_of(dims), dims) } else { self.with_dims(dims) }
    }

    /// With at least the first `levels` axes, and every varying one, as lists.
    pub(crate) fn as_ragged(&self, levels: usize) -> Result<Self> {
        self.refuse_sparse()?;
        let (dims, levels) = (self.dims(), levels.max(levels_of(self.dims())));
        ensure!(levels <= dims.len(), Axis, "expected at least {levels} axes, but the shape is {}", Shown(dims));
        if levels == self.levels() { Ok(self.clone()) } else { self.lists_around(levels, dims) }
    }

    /// With each row as one block of values.
    pub(crate) fn as_dense(&self) -> Result<Self> {
        self.refuse_sparse()?;
        if self.levels() < 2 { Ok(self.clone()) } else { Self::dense(self.dtype(), self.dims()) }
    }

    /// That of the items on the first axis.
    pub(crate) fn items(&self) -> Result<Self> {
        let lists = self.as_ragged(1)?;
        lists.with_list_dims(&lists.dims()[1..])
    }

    /// With the first `depth` axes as lists, and `inner` in place of the others.
    pub(crate) fn around(&self, depth: usize, inner: Self) -> Result<Self> {
        if depth == 0 {
            return Ok(inner);
        }
        self.refuse_sparse()?;
        let dims: Dims = std::iter::repeat_n(None, depth).chain(inner.dims().iter().copied()).collect();
        Ok(self.lists_around(levels_of(&dims), &dims)?.with_dtype(inner.dtype()))
    }

    /// One flat list of `dtype` for each row.
    pub(crate) fn one_list(&self, dtype: super::DType) -> Result<Self> {
        Ok(self.lists_around(1, &[None])?.with_dtype(dtype))
    }
}
