//! Moving whole rows, which keeps null elements and null lists as they are.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullBufferBuilder};
use arrow::buffer::{NullBuffer, ScalarBuffer};

use crate::Result;
use crate::array::values::cast::zeros;
use crate::array::values::gather::Gather;
use crate::array::{Body, Indices, Offsets, TensorArray};

/// Consecutive rows of one of several columns.
pub(crate) type Run = (usize, Range<usize>);

/// Joins `(column, row)` pairs that follow one another.
pub(crate) fn runs_of(places: impl Iterator<Item = (usize, usize)>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::with_capacity(places.size_hint().0);
    for (source, row) in places {
        match runs.last_mut() {
            Some((last, rows)) if (*last, rows.end) == (source, row) => rows.end += 1,
            _ => runs.push((source, row..row + 1)),
        }
    }
    runs
}

/// The row count of columns that go together, and the rows that are valid in all. One row stands for any number.
pub(crate) fn valid_in_all(columns: &[&TensorArray]) -> Result<(usize, Option<NullBuffer>)> {
    let len = columns.iter().map(|column| column.len).find(|&len| len != 1).unwrap_or(1);
    let mut nulls = None;
    for column in columns {
        ensure!(column.len == len || column.len == 1, Shape, "the columns have {len} and {} rows", column.len);
        let own =
            if column.len == len { column.nulls.clone() } else { column.is_null(0).then(|| NullBuffer::new_null(len)) };
        nulls = NullBuffer::union(nulls.as_ref(), own.as_ref());
    }
    Ok((len, nulls))
}

impl TensorArray {
    /// Some consecutive rows, sharing this column's elements.
    pub fn slice_rows(&self, rows: Range<usize>) -> Result<Self> {
        ensure!(
            rows.start <= rows.end && rows.end <= self.len,
            Index,
            "rows {rows:?} are out of range for {} rows",
            self.len
        );
        Ok(self.window(rows))
    }

    pub(crate) fn window(&self, rows: Range<usize>) -> Self {
        let span = self.first_value(rows.start)..self.first_value(rows.end);
        let part = |values: &ArrayRef| values.slice(span.start, span.len());
        let rank = self.ty.rank();
        let sizes = |shapes: &ScalarBuffer<i64>| {
            if shapes.is_empty() { shapes.clone() } else { shapes.slice(rows.start * rank, rows.len() * rank) }
        };
        let body = match &self.body {
            Body::Fixed { values } => Body::Fixed { values: part(values) },
            Body::Variable { offsets, shapes, values } => {
                Body::Variable { offsets: offsets.window(rows.clone()).0, shapes: sizes(shapes), values: part(values) }
            }
            Body::Ragged { offsets, items } => {
                let (offsets, inside) = offsets.window(rows.clone());
                Body::Ragged { offsets, items: Arc::new(items.window(inside)) }
            }
            Body::Sparse { offsets, shapes, indices, values } => Body::Sparse {
                offsets: offsets.window(rows.clone()).0,
                shapes: sizes(shapes),
                indices: indices.slice(span.clone()),
                values: part(values),
            },
        };
        let nulls = self.nulls.as_ref().map(|nulls| nulls.slice(rows.start, rows.len()));
        Self::assemble(self.ty.clone(), rows.len(), nulls, body)
    }

    pub(crate) fn offsets(&self) -> Option<&Offsets> {
        match &self.body {
            Body::Fixed { .. } => None,
            Body::Variable { offsets, .. } | Body::Ragged { offsets, .. } | Body::Sparse { offsets, .. } => {
                Some(offsets)
            }
        }
    }

    /// The rows that `runs` pick from `sources`, which must have the element type, layout and sizes of the first.
    pub(crate) fn gather(sources: &[&Self], runs: &[Run]) -> Result<Self> {
        if let [(source, rows)] = runs {
            return Ok(Self { ty: sources[0].ty.clone(), ..sources[*source].window(rows.clone()) });
        }
        let ty = sources[0].ty.clone();
        let len = runs.iter().map(|run| run.1.len()).sum();
        let mut nulls = NullBufferBuilder::new(len);
        for (source, rows) in runs.iter().filter(|_| sources.iter().any(|source| source.nulls.is_some())) {
            match &sources[*source].nulls {
                Some(valid) => rows.clone().for_each(|row| nulls.append(valid.is_valid(row))),
                None => nulls.append_n_non_nulls(rows.len()),
            }
        }
        let splits: Vec<&Offsets> = sources.iter().filter_map(|source| source.offsets()).collect();
        let size = ty.size().unwrap_or(0);
        let inside = |(source, rows): &Run| match splits.get(*source) {
            Some(offsets) => (*source, offsets.start(rows.start)..offsets.start(rows.end)),
            None => (*source, rows.start * size..rows.end * size),
        };
        let is_plain = splits.is_empty() && size == 1;
        let inside: Cow<[Run]> = if is_plain { runs.into() } else { runs.iter().map(inside).collect() };
        let move_spans = |arrays: &[&ArrayRef]| {
            let mut gather = Gather::new(crate::DType::from_arrow(arrays[0].data_type())?, arrays)?;
            gather.expect(inside.iter().map(|run| run.1.len()).sum())?;
            gather.ranges(&inside);
            gather.finish()
        };
        let values = || move_spans(&sources.iter().map(|source| source.flat_values()).collect::<Vec<_>>());
        let each_row = || runs.iter().flat_map(|(source, rows)| rows.clone().map(|row| (*source, row)));
        let offsets = || {
            let mut lengths = Vec::with_capacity(len);
            for ((source, rows), (_, items)) in runs.iter().zip(inside.iter()) {
                match rows.len() {
                    1 => lengths.push(items.len()),
                    _ => lengths.extend(rows.clone().map(|row| splits[*source].range(row).len())),
                }
            }
            Offsets::from_lengths(lengths)
        };
        let shapes = || {
            let varying = each_row().take(if ty.size().is_none() { len } else { 0 });
            varying.flat_map(|(source, row)| sources[source].row_shape(row)).map(|size| size as i64).collect()
        };
        let body = match &sources[0].body {
            Body::Fixed { .. } => Body::Fixed { values: values()? },
            Body::Variable { .. } => Body::Variable { offsets: offsets(), shapes: shapes(), values: values()? },
            Body::Ragged { .. } => {
                let items: Vec<&Self> = sources.iter().filter_map(|source| source.items()).collect();
                let items = Self::gather(&items, &inside)?;
                Body::Ragged { offsets: offsets(), items: Arc::new(items) }
            }
            Body::Sparse { .. } => {
                let indices: Vec<ArrayRef> =
                    sources.iter().filter_map(|source| source.indices()).map(Indices::to_arrow).collect();
                let indices = Indices::from_arrow(&move_spans(&indices.iter().collect::<Vec<_>>())?)?;
                Body::Sparse { offsets: offsets(), shapes: shapes(), indices, values: values()? }
            }
        };
        Ok(Self::assemble(ty, len, nulls.finish(), body))
    }

    /// The rows at `positions`, which must exist.
    pub(crate) fn pick(&self, positions: impl IntoIterator<Item = usize>) -> Result<Self> {
        Self::gather(&[self], &runs_of(positions.into_iter().map(|row| (0, row))))
    }

    /// Columns of one type, end to end.
    pub(crate) fn chain(columns: &[&Self]) -> Result<Self> {
        Self::gather(columns, &columns.iter().map(|column| 0..column.len).enumerate().collect::<Vec<_>>())
    }

    /// The rows that are valid in `nulls`, out of `len`. A column of one row gives that row each time.
    pub(crate) fn only(&self, len: usize, nulls: Option<&NullBuffer>) -> Result<Self> {
        match nulls {
            None if self.len == len => Ok(self.clone()),
            Some(valid) if self.len == len => {
                Self::gather(&[self], &valid.valid_slices().map(|(start, end)| (0, start..end)).collect::<Vec<_>>())
            }
            _ => self.pick(std::iter::repeat_n(0, len - nulls.map_or(0, NullBuffer::null_count))),
        }
    }

    /// The reverse of [`only`](Self::only): puts null rows back between these.
    pub(crate) fn spread(self, nulls: Option<&NullBuffer>) -> Result<Self> {
        let Some(valid) = nulls.filter(|nulls| nulls.null_count() > 0) else { return Ok(self) };
        let (mut runs, mut next, mut row) = (Vec::new(), 0, 0);
        for (start, end) in valid.valid_slices().chain([(valid.len(), valid.len())]) {
            runs.extend(std::iter::repeat_n((1, 0..1), start - row));
            runs.push((0, next..next + end - start));
            (next, row) = (next + end - start, end);
        }
        Self::gather(&[&self, &Self::new_null(&self.ty, 1)?], &runs)
    }

    /// Runs `kernel` on columns of equal length without null rows, and puts the null rows back into its result.
    pub(crate) fn on_valid_rows(columns: &[&Self], kernel: impl FnOnce(&[Self]) -> Result<Self>) -> Result<Self> {
        let (len, nulls) = valid_in_all(columns)?;
        let kept = columns.iter().map(|column| column.only(len, nulls.as_ref())).collect::<Result<Vec<_>>>()?;
        let original = |row| nulls.as_ref().and_then(|valid| valid.valid_indices().nth(row)).unwrap_or(row);
        kernel(&kept).map_err(|error| error.map_row(original))?.spread(nulls.as_ref())
    }

    /// One row of zeros, as the default for padding.
    pub(crate) fn zero(dtype: crate::DType) -> Result<Self> {
        Self::scalars(zeros(dtype, 1)?, None)
    }
}
