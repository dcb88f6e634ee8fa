//! Row splits of either width.

use std::ops::Range;

use arrow::buffer::{OffsetBuffer, ScalarBuffer};

use crate::Result;

/// Where each row starts and ends among its items: Arrow's offsets, TensorFlow's row splits, SciPy's `indptr`.
#[derive(Clone, Debug)]
pub enum Offsets {
    /// 32-bit splits, as in a `List`.
    Small(OffsetBuffer<i32>),
    /// 64-bit splits, as in a `LargeList`.
    Large(OffsetBuffer<i64>),
}

impl Offsets {
    /// Shares 32-bit splits after checking that they start at 0 and never fall.
    pub fn try_small(splits: impl Into<ScalarBuffer<i32>>) -> Result<Self> {
        let splits = splits.into();
        check_splits(&splits).map(|()| Self::Small(OffsetBuffer::new(splits)))
    }

    /// Shares 64-bit splits after checking that they start at 0 and never fall.
    pub fn try_large(splits: impl Into<ScalarBuffer<i64>>) -> Result<Self> {
        let splits = splits.into();
        check_splits(&splits).map(|()| Self::Large(OffsetBuffer::new(splits)))
    }

    /// For lengths of things in memory, whose sum cannot overflow.
    pub(crate) fn from_lengths(lengths: impl IntoIterator<Item = usize>) -> Self {
        Self::Large(OffsetBuffer::from_lengths(lengths))
    }

    pub(crate) fn uniform(rows: usize, length: usize) -> Self {
        Self::from_lengths(std::iter::repeat_n(length, rows))
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Small(splits) => splits.len() - 1,
            Self::Large(splits) => splits.len() - 1,
        }
    }

    #[inline]
    pub(crate) fn start(&self, row: usize) -> usize {
        match self {
            Self::Small(splits) => splits[row] as usize,
            Self::Large(splits) => splits[row] as usize,
        }
    }

    pub(crate) fn end(&self) -> usize {
        self.start(self.rows())
    }

    /// The items of a row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn range(&self, row: usize) -> Range<usize> {
        self.start(row)..self.start(row + 1)
    }

    pub(crate) fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        (0..self.rows()).map(|row| self.range(row))
    }

    /// The length of each row.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = usize> + Clone + '_ {
        self.ranges().map(|range| range.len())
    }

    /// The row of each item, like TensorFlow's `value_rowids`.
    pub fn row_ids(&self) -> Vec<usize> {
        self.lengths().enumerate().flat_map(|(row, length)| std::iter::repeat_n(row, length)).collect()
    }

    pub(crate) fn row_of(&self, item: usize) -> usize {
        match self {
            Self::Small(splits) => splits[1..].partition_point(|&end| end as usize <= item),
            Self::Large(splits) => splits[1..].partition_point(|&end| end as usize <= item),
        }
    }

    /// The splits of some rows, starting at 0 again, and the items that they cover.
    pub(crate) fn window(&self, rows: Range<usize>) -> (Self, Range<usize>) {
        let items = self.start(rows.start)..self.start(rows.end);
        let splits = match self {
            Self::Small(splits) if items.start == 0 => Self::Small(splits.slice(rows.start, rows.len())),
            Self::Large(splits) if items.start == 0 => Self::Large(splits.slice(rows.start, rows.len())),
            Self::Small(_) => Self::Small(OffsetBuffer::from_lengths(rows.map(|row| self.range(row).len()))),
            Self::Large(_) => Self::from_lengths(rows.map(|row| self.range(row).len())),
        };
        (splits, items)
    }

    /// Splits that skip a level: from the rows of `self` straight to the items of `inner`.
    pub(crate) fn through(&self, inner: &Self) -> Self {
        Self::from_lengths(self.ranges().map(|range| inner.start(range.end) - inner.start(range.start)))
    }

    /// The first row whose length differs in `other`.
    pub(crate) fn first_difference(&self, other: &Self) -> Option<usize> {
        match (self, other) {
            (Self::Small(a), Self::Small(b)) if a == b => None,
            (Self::Large(a), Self::Large(b)) if a == b => None,
            _ => self.lengths().zip(other.lengths()).position(|(a, b)| a != b),
        }
    }

    /// The splits in 32 bits, shared if they already are.
    pub fn to_small(&self) -> Result<OffsetBuffer<i32>> {
        match self {
            Self::Small(splits) => Ok(splits.clone()),
            Self::Large(splits) => {
                let (count, limit) = (self.end(), i32::MAX as usize);
                ensure!(
                    count <= limit,
                    Limit,
                    "{count} items overflow 32-bit offsets, which hold {limit} in one batch"
                );
                Ok(OffsetBuffer::new(splits.iter().map(|&split| split as i32).collect()))
            }
        }
    }

    /// The splits in 64 bits, shared if they already are.
    pub fn to_large(&self) -> OffsetBuffer<i64> {
        match self {
            Self::Small(splits) => OffsetBuffer::new(splits.iter().map(|&split| i64::from(split)).collect()),
            Self::Large(splits) => splits.clone(),
        }
    }

    /// Refuses splits that do not cover exactly `items` items.
    pub(crate) fn check_covers(&self, items: usize) -> Result<()> {
        let (start, end) = (self.start(0), self.end());
        ensure!(
            start == 0 && end == items,
            Shape,
            "expected row splits from 0 to {items}, but they span {start} to {end}"
        );
        Ok(())
    }
}

fn check_splits<T: Copy + Into<i64>>(splits: &[T]) -> Result<()> {
    ensure!(splits.first().map(|&first| first.into()) == Some(0), Value, "row splits must start with 0");
    match splits.windows(2).position(|pair| pair[0].into() > pair[1].into()) {
        Some(row) => Err(error!(Value, "row splits must never fall").at_row(row)),
        None => Ok(()),
    }
}
