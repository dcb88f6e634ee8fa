//! What an index picks from an axis, with clamped bounds or strict ones.

use crate::types::shape;
use crate::{IndexItem, Result, Slice, TensorArray};

words! {
    /// What becomes of a slice that reaches outside its axis. An integer outside is always an error.
    pub enum Bounds {
        /// It is clamped, as in NumPy.
        Clamp = "clamp",
        /// It is refused, as in Activeloop Hub; so are a start at the end or after the stop, and a negative step.
        Strict = "strict",
    }
}

/// The positions that an index picks from an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    offset: usize,
    count: Option<usize>,
}

impl Extent {
    /// The first position.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of positions, unless it depends on a length that is unknown.
    pub fn count(&self) -> Option<usize> {
        self.count
    }
}

impl Bounds {
    /// What `index` picks from an axis of `length`. An axis of unknown length is taken to be long enough.
    ///
    /// ```
    /// use tensorcol::dataset::Bounds;
    ///
    /// let extent = Bounds::Clamp.extent((8..20).into(), Some(10))?;
    /// assert_eq!((extent.offset(), extent.count()), (8, Some(2)));
    /// assert!(Bounds::Strict.extent((8..20).into(), Some(10)).is_err());
    /// # Ok::<(), tensorcol::Error>(())
    /// ```
    pub fn extent(self, index: IndexItem, length: Option<usize>) -> Result<Extent> {
        const ENDLESS: usize = i64::MAX as usize;
        let from_the_end = || error!(Index, "cannot count from the end of an axis whose length is unknown");
        let size = length.map_or(ENDLESS, |length| length.min(ENDLESS));
        match index {
            IndexItem::At(at) if at < 0 && length.is_none() => Err(from_the_end()),
            IndexItem::At(at) => Ok(Extent { offset: shape::position(at, size)?, count: Some(1) }),
            IndexItem::Slice(slice) => {
                let is_strict = self == Self::Strict;
                ensure!(!is_strict || slice.step() > 0, Index, "a negative step is not allowed with strict bounds");
                if length.is_none()
                    && [slice.start(), slice.stop(), Some(slice.step())].iter().flatten().any(|&n| n < 0)
                {
                    return Err(from_the_end());
                }
                if is_strict {
                    check_inside(slice, size)?;
                }
                let steps = slice.steps(size);
                // An empty slice still has a place.
                let skipped = Slice::try_new(None, slice.start().or(Some(0)), None)?.steps(size).count;
                let offset = if steps.count > 0 { steps.start } else { skipped };
                Ok(Extent { offset, count: (length.is_some() || slice.stop().is_some()).then_some(steps.count) })
            }
            _ => bail!(Type, "expected an integer or a slice, but found {index:?}"),
        }
    }

    /// Checks `index` against one axis of each tensor, and against each list where that axis is ragged.
    pub(super) fn check_axis(self, tensors: &TensorArray, axis: usize, index: IndexItem) -> Result<()> {
        match (tensors.tensor_type().dims().get(axis), tensors.lists()) {
            (None, _) => Ok(()),
            (Some(&Some(size)), _) => self.extent(index, Some(size)).map(drop),
            (_, Some((splits, items))) if axis > 0 => {
                self.check_axis(items, axis - 1, index).map_err(|error| error.map_row(|item| splits.row_of(item)))
            }
            _ => tensors.valid_rows().try_for_each(|row| {
                self.extent(index, Some(tensors.row_shape(row)[axis])).map(drop).map_err(|error| error.at_row(row))
            }),
        }
    }
}

fn check_inside(slice: Slice, size: usize) -> Result<()> {
    let size = size as i64;
    let resolve = |bound: i64, highest: i64| {
        let at = if bound < 0 { bound + size } else { bound };
        ensure!((0..=highest).contains(&at), Index, "the bound {bound} is out of range for an axis of size {size}");
        Ok(at)
    };
    let start = resolve(slice.start().unwrap_or(0), (size - 1).max(0))?;
    let stop = resolve(slice.stop().unwrap_or(size), size)?;
    ensure!(start <= stop, Index, "the slice starts at {start}, after its stop at {stop}");
    Ok(())
}
