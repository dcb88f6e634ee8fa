//! A column of tensors, checked once and then trusted.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::buffer::{NullBuffer, ScalarBuffer};

use crate::array::values::cast::{show, to_dtype, without_nulls, zeros};
use crate::array::values::element::{Element, Number, slice};
use crate::array::{Indices, Offsets};
use crate::types::{Shape, Shown, flat_index, shape};
use crate::{DType, Error, Layout, Result, TensorType};

/// A column in which each row is a tensor or null, in any layout.
///
/// It shares Arrow's buffers, so cloning it, slicing its rows and converting it to and from Arrow are cheap.
///
/// ```
/// use tensorcol::TensorArray;
///
/// let grids = TensorArray::from_values(2, &[2, -1], vec![1, 2, 3, 4, 5, 6, 7, 8])?;
/// assert_eq!(grids.tensor_type().to_string(), "fixed int32 [2, 2]");
/// assert_eq!(grids.get::<i32>(1, &[0, 1])?, Some(6));
///
/// let (field, array) = (grids.to_field("grid"), grids.to_arrow()?);
/// assert_eq!(TensorArray::try_new(&field, &array)?, grids);
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorArray {
    pub(crate) ty: TensorType,
    pub(crate) len: usize,
    /// Absent unless some row is null.
    pub(crate) nulls: Option<NullBuffer>,
    pub(crate) body: Body,
}

/// Offsets start at 0 and end at the length of what they index. A null row is empty, except in the fixed layout,
/// where its values mean nothing. `values` has nulls only where a valid row has null elements.
#[derive(Clone, Debug)]
pub(crate) enum Body {
    Fixed {
        values: ArrayRef,
    },
    /// `shapes` holds `rank` sizes per row.
    Variable {
        offsets: Offsets,
        shapes: ScalarBuffer<i64>,
        values: ArrayRef,
    },
    /// `items` is fixed or ragged, and its null rows are null lists or elements.
    Ragged {
        offsets: Offsets,
        items: Arc<TensorArray>,
    },
    /// `shapes` is empty unless the shape varies.
    Sparse {
        offsets: Offsets,
        shapes: ScalarBuffer<i64>,
        indices: Indices,
        values: ArrayRef,
    },
}

impl TensorArray {
    pub(crate) fn assemble(ty: TensorType, len: usize, nulls: Option<NullBuffer>, body: Body) -> Self {
        Self { ty, len, nulls: nulls.filter(|nulls| nulls.null_count() > 0), body }
    }

    pub(crate) fn fixed(ty: TensorType, len: usize, nulls: Option<NullBuffer>, values: ArrayRef) -> Self {
        debug_assert_eq!(ty.size().map(|size| size * len), Some(values.len()));
        Self::assemble(ty, len, nulls, Body::Fixed { values })
    }

    /// A column of plain values, from an array without nulls.
    pub(crate) fn scalars(values: ArrayRef, nulls: Option<NullBuffer>) -> Result<Self> {
        Ok(Self::fixed(TensorType::scalar(DType::from_arrow(values.data_type())?), values.len(), nulls, values))
    }

    /// One row holding a plain value. Like any column of one row, it broadcasts over the rows of another.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self::fixed(TensorType::scalar(T::DTYPE), 1, None, T::into_array(vec![value]))
    }

    /// `rows` fixed tensors from their row-major values, which are not copied. One size may be -1.
    pub fn from_values<T: Element>(rows: usize, shape: &[i64], values: Vec<T>) -> Result<Self> {
        Self::from_flat(rows, shape, &T::into_array(values))
    }

    /// Like [`from_values`](Self::from_values), for values in an Arrow array.
    pub fn from_flat(rows: usize, shape: &[i64], values: &ArrayRef) -> Result<Self> {
        let (dtype, count) = (DType::from_arrow(values.data_type())?, values.len());
        ensure!(count.is_multiple_of(rows), Shape, "{count} values do not fill {rows} rows of shape {shape:?}");
        let dims = shape::infer(&[count.checked_div(rows)], shape)?;
        ensure!(!dims.contains(&None), Shape, "the -1 in {shape:?} cannot be inferred without rows");
        Ok(Self::fixed(TensorType::dense(dtype, &dims)?, rows, None, to_dtype(values, dtype)?))
    }

    /// `len` null rows of any type.
    pub fn new_null(ty: &TensorType, len: usize) -> Result<Self> {
        let (offsets, values) = (Offsets::uniform(len, 0), new_null_array(&ty.dtype().to_arrow(), 0));
        let shapes = (0..len).flat_map(|_| ty.dims()).map(|size| size.unwrap_or(0) as i64);
        let body = match (ty.layout(), ty.size()) {
            (Layout::Fixed, size) => {
                let count = size.unwrap_or(0).saturating_mul(len);
                crate::limits::check_expansion(count, ty.dtype().width())?;
                Body::Fixed { values: zeros(ty.dtype(), count)? }
            }
            (Layout::Variable, _) => Body::Variable { offsets, shapes: shapes.collect(), values },
            (Layout::Ragged, _) => {
                let inner = &ty.dims()[ty.levels()..];
                let leaf = TensorType::dense(ty.dtype(), inner)?;
                let item = (1..ty.levels()).try_fold(leaf, |item, _| item.listed())?;
                Body::Ragged { offsets, items: Arc::new(Self::new_null(&item, 0)?) }
            }
            (Layout::Sparse, size) => {
                let shapes = shapes.filter(|_| size.is_none()).collect();
                Body::Sparse { offsets, shapes, indices: Indices::from_positions(ty, []), values }
            }
        };
        Ok(Self::assemble(ty.clone(), len, Some(NullBuffer::new_null(len)), body))
    }

    /// What the rows have in common.
    pub fn tensor_type(&self) -> &TensorType {
        &self.ty
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.ty.dtype()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Which rows are valid, if any is null.
    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.nulls.as_ref()
    }

    /// Whether a row is null. A row past the end is not.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| row < nulls.len() && nulls.is_null(row))
    }

    /// The stored elements of all rows, end to end. A null row of a fixed column still takes up its room.
    pub fn flat_values(&self) -> &ArrayRef {
        match &self.body {
            Body::Fixed { values } | Body::Variable { values, .. } | Body::Sparse { values, .. } => values,
            Body::Ragged { items, .. } => items.flat_values(),
        }
    }

    /// [`flat_values`](Self::flat_values) as a slice. Null elements are an error.
    pub fn values<T: Number>(&self) -> Result<&[T]> {
        self.require_dtype::<T>()?.require_complete().map(|_| slice(self.flat_values()))
    }

    /// The same column with a name for each axis.
    pub fn with_dim_names<S: Into<String>>(mut self, names: impl IntoIterator<Item = S>) -> Result<Self> {
        self.ty = self.ty.with_dim_names(names)?;
        Ok(self)
    }

    /// The same column, to be stored with 64-bit row splits or with 32-bit ones.
    pub fn with_large_offsets(mut self, large: bool) -> Self {
        self.ty = self.ty.with_large_offsets(large);
        self
    }

    /// The shape of a row, or `None` if it is null. Ragged rows give their bounding shape.
    pub fn shape(&self, row: usize) -> Result<Option<Vec<usize>>> {
        Ok(self.is_present(row)?.then(|| self.row_shape(row).to_vec()))
    }

    /// One element, or `None` if it or its row is null. Negatives count from the end, and unstored entries are zero.
    pub fn get<T: Element>(&self, row: usize, index: &[i64]) -> Result<Option<T>> {
        if !self.require_dtype::<T>()?.is_present(row)? {
            return Ok(None);
        }
        Ok(match self.locate(row, index).map_err(|error| error.at_row(row))? {
            Some(position) => self.read(position),
            None => (self.ty.layout() == Layout::Sparse).then(T::default),
        })
    }

    /// One stored element, or `None` if it is null, unstored or outside the shape.
    pub fn get_stored<T: Element>(&self, row: usize, index: &[i64]) -> Result<Option<T>> {
        shape::check_index_count(index.len(), self.ty.dims())?;
        let present = self.require_dtype::<T>()?.is_present(row)? && index.iter().all(|&at| at >= 0);
        Ok(present.then(|| self.locate(row, index).ok()).flatten().flatten().and_then(|position| self.read(position)))
    }

    /// Applies `map` to each stored element, keeping shapes, layout and null rows.
    pub fn map_values<T: Element, U: Element>(&self, mut map: impl FnMut(T) -> U) -> Result<Self> {
        let values = self.require_dtype::<T>()?.require_complete()?.flat_values();
        let mut mapped = vec![U::default(); values.len()];
        let positions = self.valid_rows().flat_map(|row| self.span(row));
        positions.for_each(|position| mapped[position] = map(T::read(values, position)));
        self.with_values(U::into_array(mapped))
    }

    fn read<T: Element>(&self, position: usize) -> Option<T> {
        self.flat_values().is_valid(position).then(|| T::read(self.flat_values(), position))
    }

    fn is_present(&self, row: usize) -> Result<bool> {
        ensure!(row < self.len, Index, "row {row} is out of range for a column of {} rows", self.len);
        Ok(!self.is_null(row))
    }

    pub(crate) fn require_dtype<T: Element>(&self) -> Result<&Self> {
        ensure!(self.dtype() == T::DTYPE, Type, "expected {} elements, but they are {}", T::DTYPE, self.dtype());
        Ok(self)
    }

    /// The place of an element among the flat values; `None` if it is unstored or in a null list.
    pub(crate) fn locate(&self, row: usize, index: &[i64]) -> Result<Option<usize>> {
        shape::check_index_count(index.len(), self.ty.dims())?;
        if let Body::Ragged { offsets, items } = &self.body {
            let item = offsets.start(row) + shape::position(index[0], offsets.range(row).len())?;
            return if items.is_null(item) { Ok(None) } else { items.locate(item, &index[1..]) };
        }
        let shape = self.row_shape(row);
        let at: Result<Shape> = index.iter().zip(&shape).map(|(&at, &size)| shape::position(at, size)).collect();
        let at = at.map_err(|_| error!(Index, "index {index:?} is out of range for shape {}", Shown(&shape)))?;
        let flat = flat_index(&at, &shape)?;
        Ok(match &self.body {
            Body::Sparse { indices, .. } => indices.search(self.span(row), flat),
            _ => Some(self.span(row).start + flat),
        })
    }

    pub(crate) fn valid_rows(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.len).filter(|&row| !self.is_null(row))
    }

    /// Where the stored elements of a row start among the flat values. `row` may be the length.
    #[inline]
    pub(crate) fn first_value(&self, row: usize) -> usize {
        match &self.body {
            Body::Fixed { .. } => row * self.ty.size().unwrap_or(0),
            Body::Variable { offsets, .. } | Body::Sparse { offsets, .. } => offsets.start(row),
            Body::Ragged { offsets, items } => items.first_value(offsets.start(row)),
        }
    }

    #[inline]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.first_value(row)..self.first_value(row + 1)
    }

    /// The row that holds a flat value.
    pub(crate) fn row_of_value(&self, position: usize) -> usize {
        match &self.body {
            Body::Fixed { .. } => position / self.ty.size().unwrap_or(1).max(1),
            Body::Variable { offsets, .. } | Body::Sparse { offsets, .. } => offsets.row_of(position),
            Body::Ragged { offsets, items } => offsets.row_of(items.row_of_value(position)),
        }
    }

    /// The shape of a row; for nested lists, the smallest that bounds it.
    pub(crate) fn row_shape(&self, row: usize) -> Shape {
        let rank = self.ty.rank();
        match &self.body {
            Body::Variable { shapes, .. } | Body::Sparse { shapes, .. } if !shapes.is_empty() => {
                shapes[row * rank..][..rank].iter().map(|&size| size as usize).collect()
            }
            _ => {
                let mut shape: Shape = self.ty.dims().iter().map(|size| size.unwrap_or(0)).collect();
                let (mut level, mut rows) = (self, row..row + 1);
                for size in &mut shape {
                    let Body::Ragged { offsets, items } = &level.body else { break };
                    *size = rows.clone().map(|row| offsets.range(row).len()).max().unwrap_or(0);
                    (level, rows) = (items, offsets.start(rows.start)..offsets.start(rows.end));
                }
                shape
            }
        }
    }

    /// With the names of axes and the width of offsets that were settled for this result.
    pub(crate) fn typed(self, ty: TensorType) -> Self {
        debug_assert_eq!((self.dtype(), self.ty.layout(), self.ty.dims()), (ty.dtype(), ty.layout(), ty.dims()));
        Self { ty, ..self }
    }

    /// The same structure around other flat values, of which there are as many.
    pub(crate) fn with_values(&self, replacement: ArrayRef) -> Result<Self> {
        debug_assert_eq!(replacement.len(), self.flat_values().len());
        let mut result = self.clone();
        result.ty = result.ty.with_dtype(DType::from_arrow(replacement.data_type())?);
        match &mut result.body {
            Body::Fixed { values } | Body::Variable { values, .. } | Body::Sparse { values, .. } => {
                *values = replacement
            }
            Body::Ragged { items, .. } => *items = Arc::new(items.with_values(replacement)?),
        }
        Ok(result)
    }

    /// The first row with a null element or a null list in it.
    pub(crate) fn first_incomplete_row(&self) -> Option<usize> {
        let first_null =
            |nulls: Option<&NullBuffer>| nulls.filter(|nulls| nulls.null_count() > 0)?.iter().position(|valid| !valid);
        match &self.body {
            Body::Ragged { offsets, items } => first_null(items.nulls())
                .into_iter()
                .chain(items.first_incomplete_row())
                .min()
                .map(|item| offsets.row_of(item)),
            _ => first_null(self.flat_values().nulls()).map(|position| self.row_of_value(position)),
        }
    }

    pub(crate) fn require_complete(&self) -> Result<&Self> {
        match self.first_incomplete_row() {
            Some(row) => Err(error!(Null, "the tensor holds a null; replace it with tensor_fill_null").at_row(row)),
            None => Ok(self),
        }
    }

    /// The first flat value of a valid row that is `faulty`, as an error that names the row.
    pub(crate) fn check_values(
        &self,
        faulty: impl Fn(usize) -> bool,
        describe: impl FnOnce(usize) -> Error,
    ) -> Result<()> {
        match self.valid_rows().find_map(|row| Some((row, self.span(row).find(|&position| faulty(position))?))) {
            Some((row, position)) => Err(describe(position).at_row(row)),
            None => Ok(()),
        }
    }

    /// The same tensors with other elements. A value that `dtype` cannot hold is an error.
    pub(crate) fn astype(&self, dtype: DType) -> Result<Cow<'_, Self>> {
        if dtype == self.dtype() {
            return Ok(Cow::Borrowed(self));
        }
        let (before, mut after) = (self.flat_values(), to_dtype(self.flat_values(), dtype)?);
        if after.null_count() > before.null_count() {
            let lost = |position| after.is_null(position) && before.is_valid(position);
            self.check_values(lost, |position| {
                error!(Value, "{dtype} cannot hold the value {}", show(before, position))
            })?;
            if before.null_count() == 0 {
                after = without_nulls(&after)?;
            }
        }
        self.with_values(after).map(Cow::Owned)
    }
}
