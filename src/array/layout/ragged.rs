//! Ragged columns: lists of rows of another column.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;

use crate::array::{Body, Frame, Offsets, TensorArray};
use crate::limits::check_expansion;
use crate::types::{Shape, Shown, shape};
use crate::{Layout, Result, TensorType};

impl TensorArray {
    /// Null rows must be empty in `offsets`.
    pub(crate) fn ragged(offsets: Offsets, items: Self, nulls: Option<NullBuffer>) -> Result<Self> {
        debug_assert_eq!(offsets.end(), items.len);
        Ok(Self::assemble(items.ty.listed()?, offsets.rows(), nulls, Body::Ragged { offsets, items: Arc::new(items) }))
    }

    /// Groups the rows of `items`, a fixed or ragged column, into lists. Nothing is copied.
    ///
    /// ```
    /// use tensorcol::{Offsets, TensorArray};
    ///
    /// let ids = TensorArray::from_values(3, &[], vec![7, 8, 9])?;
    /// let tokens = TensorArray::from_row_splits(Offsets::try_small(vec![0, 2, 2, 3])?, ids)?;
    /// assert_eq!(tokens.to_json(0)?, "[7, 8]");
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn from_row_splits(splits: Offsets, items: Self) -> Result<Self> {
        let listable = matches!(items.ty.layout(), Layout::Fixed | Layout::Ragged);
        ensure!(listable, Layout, "expected fixed or ragged items, but they are {}", items.ty);
        splits.check_covers(items.len)?;
        let large = matches!(splits, Offsets::Large(_));
        Ok(Self::ragged(splits, items, None)?.with_large_offsets(large))
    }

    /// Like [`from_row_splits`](Self::from_row_splits), given the length of each list.
    pub fn from_row_lengths(lengths: &[usize], items: Self) -> Result<Self> {
        let total: u128 = lengths.iter().map(|&length| length as u128).sum();
        ensure!(
            total == items.len as u128,
            Shape,
            "the row lengths add up to {total}, but there are {} items",
            items.len
        );
        let large = items.len > i32::MAX as usize;
        Ok(Self::from_row_splits(Offsets::from_lengths(lengths.iter().copied()), items)?.with_large_offsets(large))
    }

    /// Like [`from_row_splits`](Self::from_row_splits), given the row of each item in ascending order.
    pub fn from_row_ids(row_ids: &[usize], rows: usize, items: Self) -> Result<Self> {
        let sound = row_ids.is_sorted() && row_ids.last().is_none_or(|&last| last < rows);
        ensure!(sound, Value, "expected ascending row ids below {rows}");
        check_expansion(rows, size_of::<usize>())?;
        let mut lengths = vec![0; rows];
        row_ids.iter().for_each(|&row| lengths[row] += 1);
        Self::from_row_lengths(&lengths, items)
    }

    /// Where each row's list starts among [`items`](Self::items), for a ragged column.
    pub fn row_splits(&self) -> Option<&Offsets> {
        self.lists().map(|lists| lists.0)
    }

    /// The items of all rows' lists as a column of their own, for a ragged column.
    pub fn items(&self) -> Option<&Self> {
        self.lists().map(|lists| lists.1)
    }

    pub(crate) fn lists(&self) -> Option<(&Offsets, &Self)> {
        match &self.body {
            Body::Ragged { offsets, items } => Some((offsets, items)),
            _ => None,
        }
    }

    /// The first axis as lists, whatever the layout but sparse.
    pub(crate) fn split_first_axis(&self) -> Result<(Offsets, Self)> {
        match &self.as_ragged(1)?.body {
            Body::Ragged { offsets, items } => Ok((offsets.clone(), Self::clone(items))),
            _ => bail!(Axis, "expected at least one axis, but the tensors are {}", self.ty),
        }
    }

    /// Lists like this column's, with other contents. Dense contents of varying shape become ragged.
    pub(crate) fn relisted(&self, offsets: Offsets, items: Self) -> Result<Self> {
        let items = items.as_ragged(0)?.into_owned();
        Ok(Self::ragged(offsets, items, self.nulls.clone())?.with_large_offsets(self.ty.has_large_offsets()))
    }

    /// Applies `kernel` to the subtensors that lie `depth` axes inside each row.
    pub(crate) fn map_inside(&self, depth: usize, kernel: &mut dyn FnMut(&Self) -> Result<Self>) -> Result<Self> {
        if depth == 0 {
            return kernel(self);
        }
        let (offsets, items) = self.split_first_axis()?;
        let items = items.map_inside(depth - 1, kernel).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
        self.relisted(offsets, items)
    }

    /// The same tensors with at least their first `levels` axes, and every varying one, as lists.
    pub(crate) fn as_ragged(&self, levels: usize) -> Result<Cow<'_, Self>> {
        let (dims, levels) = (self.ty.dims(), self.ty.as_ragged(levels)?.levels());
        if levels == self.ty.levels() {
            return Ok(Cow::Borrowed(self));
        }
        if let Some((offsets, items)) = self.lists() {
            return self.relisted(offsets.clone(), items.as_ragged(levels - 1)?.into_owned()).map(Cow::Owned);
        }
        if let (Some(shape), None, 1) = (shape::known(dims), self.nulls(), levels)
            && self.ty.layout() == Layout::Fixed
        {
            let leaf = TensorType::fixed(self.dtype(), &shape[1..])?;
            let items = Self::fixed(leaf, self.len * shape[0], None, self.flat_values().clone());
            return Self::ragged(Offsets::uniform(self.len, shape[0]), items, None).map(Cow::Owned);
        }
        let valid = self.only(self.len, self.nulls())?;
        let shapes: Vec<Shape> = (0..valid.len).map(|row| valid.row_shape(row)).collect();
        let lists_at = |axis: usize| shapes.iter().map(move |shape| shape[..axis].iter().product::<usize>());
        let count = lists_at(levels).fold(0, usize::saturating_add);
        let leaf = TensorType::dense(self.dtype(), &dims[levels..])?;
        let mut column = Self::fixed(leaf, count, None, valid.flat_values().clone());
        for axis in (1..levels).rev() {
            check_expansion(lists_at(axis).fold(0, usize::saturating_add), size_of::<i64>())?;
            let lengths =
                shapes.iter().zip(lists_at(axis)).flat_map(|(shape, lists)| std::iter::repeat_n(shape[axis], lists));
            column = Self::ragged(Offsets::from_lengths(lengths), column, None)?;
        }
        let lengths = (0..self.len).map(|row| if self.is_null(row) { 0 } else { self.row_shape(row)[0] });
        Self::ragged(Offsets::from_lengths(lengths), column, self.nulls.clone()).map(Cow::Owned)
    }

    /// A column whose rows each are one block of flat values. Nested lists must be rectangular.
    pub(crate) fn as_dense(&self) -> Result<Cow<'_, Self>> {
        self.ty.refuse_sparse()?;
        self.require_complete()?;
        if self.ty.levels() < 2 { Ok(Cow::Borrowed(self)) } else { self.as_rectangular(self.ty.dims()).map(Cow::Owned) }
    }

    /// Whether all lists at each level of a row are equally long.
    pub(crate) fn is_rectangular(&self, row: usize, shape: &[usize]) -> bool {
        let (mut level, mut rows) = (self, row..row + 1);
        shape.iter().all(|&size| {
            let Some((offsets, items)) = level.lists() else { return true };
            let even = rows.clone().all(|row| offsets.range(row).len() == size && !level.is_null(row));
            (level, rows) = (items, offsets.start(rows.start)..offsets.start(rows.end));
            even
        })
    }

    /// The same tensors in the dense layout for `dims`, which each row must fit.
    pub(crate) fn as_rectangular(&self, dims: &[Option<usize>]) -> Result<Self> {
        self.ty.refuse_sparse()?;
        shape::unify(self.ty.dims(), dims)?;
        let ty = TensorType::dense(self.dtype(), dims)?.named_like([&self.ty]);
        if self.ty.layout() == ty.layout() && self.ty.dims() == dims {
            return Ok(self.clone());
        }
        let mut frame = Frame::default();
        for row in 0..self.len {
            if self.is_null(row) {
                frame.push_null(&ty);
                continue;
            }
            let mut shape = self.row_shape(row);
            if !self.is_rectangular(row, &shape) {
                let advice = "pad them with tensor_pad_to or tensor_to_dense";
                return Err(error!(Shape, "expected a rectangular tensor, but its lists differ in length; {advice}")
                    .at_row(row));
            }
            // An empty list says nothing about the lists that it might have held.
            let unseen = shape.iter().position(|&size| size == 0).map_or(shape.len(), |axis| axis + 1);
            (unseen..self.ty.levels()).for_each(|axis| shape[axis] = dims[axis].unwrap_or(0));
            if dims.iter().zip(&shape).any(|(wanted, found)| wanted.is_some_and(|wanted| wanted != *found)) {
                return Err(error!(Shape, "expected shape {}, but found {}", Shown(dims), Shown(&shape)).at_row(row));
            }
            frame.push(&shape);
        }
        let kept = if self.ty.layout() == Layout::Fixed { self.only(self.len, self.nulls())? } else { self.clone() };
        frame.finish(ty, kept.values_with_null_items()?)
    }

    /// The flat values, null also beneath the null items of the innermost lists.
    pub(crate) fn values_with_null_items(&self) -> Result<ArrayRef> {
        match self.items() {
            Some(items) if items.lists().is_some() => items.values_with_null_items(),
            Some(items) => items.values_with_null_rows(),
            None => Ok(self.flat_values().clone()),
        }
    }
}
