//! Sparse columns: their indices, and making entries canonical.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeTypeOp, DataType, Int32Type, Int64Type};

use crate::array::values::cast::{round_to, show, to_dtype};
use crate::array::values::element::{Element, slice, vectorized, with_number};
use crate::array::values::gather::take_values;
use crate::array::{Body, Offsets, TensorArray};
use crate::types::{Shown, shape};
use crate::{DType, Layout, Result, TensorType};

/// Flat positions of stored entries, of either width.
#[derive(Clone, Debug, PartialEq)]
pub enum Indices {
    /// 32-bit positions.
    Small(ScalarBuffer<i32>),
    /// 64-bit positions.
    Large(ScalarBuffer<i64>),
}

impl Indices {
    /// Positions in the width that `ty` stores.
    pub(crate) fn from_positions(ty: &TensorType, positions: impl IntoIterator<Item = usize>) -> Self {
        if ty.has_large_indices() {
            Self::Large(positions.into_iter().map(|position| position as i64).collect())
        } else {
            Self::Small(positions.into_iter().map(|position| position as i32).collect())
        }
    }

    /// Shares an `int32` or `int64` array, and widens any other integers.
    pub fn from_arrow(indices: &ArrayRef) -> Result<Self> {
        if !indices.is_empty() {
            DType::from_arrow(indices.data_type())?.require_integer("indices")?;
        }
        let wide =
            if *indices.data_type() == DataType::Int32 { indices.clone() } else { to_dtype(indices, DType::Int64)? };
        if let Some(at) = wide.nulls().and_then(|nulls| nulls.iter().position(|valid| !valid)) {
            let found = if indices.is_null(at) { "null".into() } else { show(indices, at) };
            return Err(error!(Index, "expected an index, but found {found}").at_row(at));
        }
        Ok(match wide.as_primitive_opt::<Int32Type>() {
            Some(small) => Self::Small(small.values().clone()),
            None => Self::Large(wide.as_primitive::<Int64Type>().values().clone()),
        })
    }

    /// The positions as an Arrow array that shares them.
    pub fn to_arrow(&self) -> ArrayRef {
        match self {
            Self::Small(indices) => Arc::new(Int32Array::new(indices.clone(), None)),
            Self::Large(indices) => Arc::new(Int64Array::new(indices.clone(), None)),
        }
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        match self {
            Self::Small(indices) => indices.len(),
            Self::Large(indices) => indices.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each position in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = i64> + '_ {
        (0..self.len()).map(|entry| self.get(entry) as i64)
    }

    /// A negative index, which only unchecked input has, comes out larger than any size.
    #[inline]
    pub(crate) fn get(&self, entry: usize) -> usize {
        match self {
            Self::Small(indices) => indices[entry] as usize,
            Self::Large(indices) => indices[entry] as usize,
        }
    }

    pub(crate) fn slice(&self, entries: Range<usize>) -> Self {
        match self {
            Self::Small(indices) => Self::Small(indices.slice(entries.start, entries.len())),
            Self::Large(indices) => Self::Large(indices.slice(entries.start, entries.len())),
        }
    }

    pub(crate) fn search(&self, entries: Range<usize>, position: usize) -> Option<usize> {
        let found = match self {
            Self::Small(indices) => indices[entries.clone()].binary_search(&position.try_into().ok()?),
            Self::Large(indices) => indices[entries.clone()].binary_search(&(position as i64)),
        };
        found.ok().map(|nth| entries.start + nth)
    }

    pub(crate) fn in_width_of(self, ty: &TensorType) -> Self {
        let suits = matches!(self, Self::Large(_)) == ty.has_large_indices();
        if suits { self } else { Self::from_positions(ty, (0..self.len()).map(|entry| self.get(entry))) }
    }

    /// How many entries are no greater than the one before them, across rows too.
    fn descents(&self) -> usize {
        fn count<T: PartialOrd>(indices: &[T]) -> usize {
            vectorized(
                #[inline(always)]
                || {
                    let mut total = 0;
                    for (before, after) in
                        indices.chunks(1 << 20).zip(indices.get(1..).unwrap_or_default().chunks(1 << 20))
                    {
                        let mut block = 0u32;
                        for (a, b) in before.iter().zip(after) {
                            block += u32::from(a >= b);
                        }
                        total += block as usize;
                    }
                    total
                },
            )
        }
        match self {
            Self::Small(indices) => count(indices),
            Self::Large(indices) => count(indices),
        }
    }
}

impl TensorArray {
    /// A sparse column from each row's flat indices and values, such as the parts of a CSR matrix.
    ///
    /// Entries that are already sorted and unique are shared. Others are sorted, and duplicates added up.
    pub fn from_sparse_rows(shape: &[usize], splits: Offsets, indices: Indices, values: &ArrayRef) -> Result<Self> {
        let dtype = DType::from_arrow(values.data_type())?;
        let ty =
            TensorType::sparse(dtype, &shape::dims_of(shape))?.with_large_offsets(matches!(splits, Offsets::Large(_)));
        Self::sparse(ty, None, splits, ScalarBuffer::from(Vec::new()), indices, to_dtype(values, dtype)?)
    }

    /// Checks entries and makes them canonical. Null rows must be empty, and `shapes` already checked.
    pub(crate) fn sparse(
        ty: TensorType,
        nulls: Option<NullBuffer>,
        offsets: Offsets,
        shapes: ScalarBuffer<i64>,
        indices: Indices,
        values: ArrayRef,
    ) -> Result<Self> {
        ensure!(
            indices.len() == values.len(),
            Shape,
            "there are {} indices for {} values",
            indices.len(),
            values.len()
        );
        offsets.check_covers(values.len())?;
        let body = Body::Sparse { offsets: offsets.clone(), shapes, indices: indices.clone(), values };
        let mut column = Self::assemble(ty, offsets.rows(), nulls, body);
        let fixed_size = column.ty.size();
        let size_of = |row| fixed_size.unwrap_or_else(|| column.row_shape(row).iter().product());
        let (mut descents_between_rows, mut ends_in_range) = (0, true);
        for (row, entries) in offsets.ranges().enumerate().filter(|(_, entries)| !entries.is_empty()) {
            let first = indices.get(entries.start);
            descents_between_rows +=
                usize::from(entries.start > 0 && indices.get(entries.start - 1) as i64 >= first as i64);
            ends_in_range &= first.max(indices.get(entries.end - 1)) < size_of(row);
        }
        if ends_in_range && indices.descents() == descents_between_rows {
            if let Body::Sparse { indices: kept, .. } = &mut column.body {
                *kept = indices.in_width_of(&column.ty);
            }
            return Ok(column);
        }
        let mut rebuilt = SparseRows::new(column.ty.clone());
        for (row, entries) in offsets.ranges().enumerate() {
            for entry in entries {
                let index = indices.get(entry);
                if index >= size_of(row) {
                    let shape = column.row_shape(row);
                    return Err(
                        error!(Index, "index {} is out of range for shape {}", index as i64, Shown(&shape)).at_row(row)
                    );
                }
                rebuilt.push(index, entry);
            }
            rebuilt.end_row(&column.row_shape(row));
        }
        rebuilt.finish(column.flat_values(), column.nulls.clone())
    }

    /// The flat positions of all rows' stored entries, end to end, for a sparse column.
    pub fn indices(&self) -> Option<&Indices> {
        match &self.body {
            Body::Sparse { indices, .. } => Some(indices),
            _ => None,
        }
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.ty.layout() == Layout::Sparse
    }

    /// Each stored element of a sparse or rectangular row: its flat index, and its place among the flat values.
    pub(crate) fn entries(&self, row: usize) -> impl Iterator<Item = (usize, usize)> + '_ {
        let (span, indices) = (self.span(row), self.indices());
        let start = span.start;
        span.map(move |entry| (indices.map_or(entry - start, |indices| indices.get(entry)), entry))
    }
}

/// Builds sparse rows from entries in any order, each of which points at its value elsewhere.
pub(crate) struct SparseRows {
    ty: TensorType,
    entries: Vec<(usize, usize)>,
    lengths: Vec<usize>,
    shapes: Vec<i64>,
    row_start: usize,
    has_duplicates: bool,
}

impl SparseRows {
    pub(crate) fn new(ty: TensorType) -> Self {
        Self { ty, entries: Vec::new(), lengths: Vec::new(), shapes: Vec::new(), row_start: 0, has_duplicates: false }
    }

    /// `index` must lie inside the shape of the row.
    #[inline]
    pub(crate) fn push(&mut self, index: usize, value_position: usize) {
        self.entries.push((index, value_position));
    }

    pub(crate) fn end_row(&mut self, shape: &[usize]) {
        let row = &mut self.entries[self.row_start..];
        row.sort_unstable();
        let distinct = row.chunk_by(|a, b| a.0 == b.0).count();
        self.has_duplicates |= distinct < row.len();
        self.lengths.push(row.len());
        self.row_start = self.entries.len();
        if self.ty.size().is_none() {
            self.shapes.extend(shape.iter().map(|&size| size as i64));
        }
    }

    pub(crate) fn end_null_row(&mut self) {
        self.end_row(&self.ty.dims().iter().map(|size| size.unwrap_or(0)).collect::<shape::Shape>());
    }

    /// The column, with the values of entries that share an index added up.
    pub(crate) fn finish(self, values: &ArrayRef, nulls: Option<NullBuffer>) -> Result<TensorArray> {
        if !self.has_duplicates {
            return self.finish_with(nulls, |positions, _| take_values(values, positions));
        }
        let dtype = DType::from_arrow(values.data_type())?;
        let splits = Offsets::from_lengths(self.lengths.iter().copied());
        self.finish_with(nulls, |positions, groups| {
            let values = take_values(values, positions)?;
            if dtype.is_text() || values.null_count() > 0 {
                let entry = groups.ranges().find(|group| group.len() > 1).map_or(0, |group| group.start);
                let reason = if dtype.is_text() { format!("{dtype} values") } else { "null values".into() };
                return Err(
                    error!(Value, "an index is repeated, and {reason} cannot be added up").at_row(splits.row_of(entry))
                );
            }
            let working = if dtype == DType::Bool { DType::Int64 } else { dtype.working_type() };
            let values = to_dtype(&values, working)?;
            let sums = with_number!(working, T => {
                let sum = |group| slice::<T>(&values)[group as Range<usize>].iter().copied().reduce(T::add_wrapping);
                T::into_array(groups.ranges().filter_map(sum).collect())
            });
            round_to(sums, dtype)
        })
    }

    /// The column, with one value for each distinct index from `combine(positions, groups of positions)`.
    pub(crate) fn finish_with(
        self,
        nulls: Option<NullBuffer>,
        combine: impl FnOnce(&[usize], &Offsets) -> Result<ArrayRef>,
    ) -> Result<TensorArray> {
        let rows = Offsets::from_lengths(self.lengths);
        let groups_of = |row: Range<usize>| self.entries[row].chunk_by(|a, b| a.0 == b.0);
        let groups = Offsets::from_lengths(rows.ranges().flat_map(groups_of).map(<[_]>::len));
        let values = combine(&self.entries.iter().map(|entry| entry.1).collect::<Vec<_>>(), &groups)?;
        let indices = Indices::from_positions(&self.ty, groups.ranges().map(|group| self.entries[group.start].0));
        let offsets = Offsets::from_lengths(rows.ranges().map(|row| groups_of(row).count()));
        let ty = self.ty.with_dtype(DType::from_arrow(values.data_type())?);
        Ok(TensorArray::assemble(
            ty,
            rows.rows(),
            nulls,
            Body::Sparse { offsets, shapes: self.shapes.into(), indices, values },
        ))
    }
}
