//! NumPy's basic indexing, as values and as text.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};
use std::str::FromStr;

use crate::{Error, Result};

/// Python's `start:stop:step`. Negative bounds count from the end, and bounds outside the axis are clamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    start: Option<i64>,
    stop: Option<i64>,
    step: i64,
}

/// The positions that a [`Slice`] picks from an axis of known size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Steps {
    pub start: usize,
    pub step: isize,
    pub count: usize,
}

impl Steps {
    pub(crate) fn at(&self, nth: usize) -> usize {
        self.start.wrapping_add_signed(self.step * nth as isize)
    }

    /// Which of the steps lands on `position`.
    pub(crate) fn find(&self, position: usize) -> Option<usize> {
        let distance = position as isize - self.start as isize;
        let nth = usize::try_from(distance / self.step).ok()?;
        (distance % self.step == 0 && nth < self.count).then_some(nth)
    }
}

impl Slice {
    /// The whole axis, `:`.
    pub const ALL: Self = Self { start: None, stop: None, step: 1 };
    /// The whole axis backwards, `::-1`.
    pub const REVERSED: Self = Self { start: None, stop: None, step: -1 };

    /// A slice with any of its parts left out. A step of 0 is an error.
    pub fn try_new(start: Option<i64>, stop: Option<i64>, step: Option<i64>) -> Result<Self> {
        ensure!(step != Some(0), Index, "the step of a slice cannot be 0");
        Ok(Self { start, stop, step: step.unwrap_or(1).max(-i64::MAX) })
    }

    /// The first bound, if given.
    pub fn start(&self) -> Option<i64> {
        self.start
    }

    /// The excluded last bound, if given.
    pub fn stop(&self) -> Option<i64> {
        self.stop
    }

    /// The step, never 0.
    pub fn step(&self) -> i64 {
        self.step
    }

    #[inline]
    pub(crate) fn steps(&self, len: usize) -> Steps {
        let len = len as i64;
        let (low, high) = if self.step > 0 { (0, len) } else { (-1, len - 1) };
        let clamp = |bound: i64| (if bound < 0 { bound + len } else { bound }).clamp(low, high);
        let (from, to) = if self.step > 0 { (low, high) } else { (high, low) };
        let (start, stop) = (self.start.map_or(from, clamp), self.stop.map_or(to, clamp));
        let span = ((stop - start) * self.step.signum()).max(0) as usize;
        let count = if self.step == 1 { span } else { span.div_ceil(self.step.unsigned_abs() as usize) };
        // A step that is never taken may be huge, and must not reach stride arithmetic.
        let step = if count > 1 { self.step as isize } else { 1 };
        Steps { start: if count > 0 { start as usize } else { 0 }, step, count }
    }
}

/// One part of an [`Index`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IndexItem {
    /// One position, which removes the axis. Negatives count from the end.
    At(i64),
    /// A range of positions.
    Slice(Slice),
    /// A new axis of size 1, `None`.
    NewAxis,
    /// As many whole axes as are left over, `...`.
    Ellipsis,
}

macro_rules! item_from {
    ($($from:ty => |$value:pat_param| $item:expr;)+) => {$(
        impl From<$from> for IndexItem {
            fn from($value: $from) -> Self {
                $item
            }
        }
    )+};
}

item_from! {
    i64 => |at| Self::At(at);
    Slice => |slice| Self::Slice(slice);
    RangeFull => |_| Self::Slice(Slice::ALL);
    Range<i64> => |range| Self::Slice(Slice { start: Some(range.start), stop: Some(range.end), step: 1 });
    RangeFrom<i64> => |range| Self::Slice(Slice { start: Some(range.start), ..Slice::ALL });
    RangeTo<i64> => |range| Self::Slice(Slice { stop: Some(range.end), ..Slice::ALL });
}

impl FromStr for IndexItem {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unreadable = || error!(Index, "cannot read {text:?}; expected an integer, start:stop:step, ... or None");
        let bound = |part: &str| match part.trim() {
            "" => Ok(None),
            word if word.eq_ignore_ascii_case("none") => Ok(None),
            number => number.parse().map(Some).map_err(|_| unreadable()),
        };
        match *text.split(':').collect::<Vec<_>>() {
            [word] => match word.trim().to_ascii_lowercase().as_str() {
                "..." | "…" | "ellipsis" => Ok(Self::Ellipsis),
                "none" | "newaxis" | "np.newaxis" => Ok(Self::NewAxis),
                number => number.parse().map(Self::At).map_err(|_| unreadable()),
            },
            [start, stop] => Slice::try_new(bound(start)?, bound(stop)?, None).map(Self::Slice),
            [start, stop, step] => Slice::try_new(bound(start)?, bound(stop)?, bound(step)?).map(Self::Slice),
            _ => Err(unreadable()),
        }
    }
}

/// What stands between the brackets of a NumPy subscript.
///
/// ```
/// use tensorcol::{Index, IndexItem};
///
/// let index: Index = "1:3, ..., -1".parse()?;
/// assert_eq!(index, Index::new([(1..3).into(), IndexItem::Ellipsis, (-1).into()]));
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Index(Vec<IndexItem>);

impl Index {
    /// An index of these parts, one per axis from the first.
    pub fn new(items: impl IntoIterator<Item = IndexItem>) -> Self {
        Self(items.into_iter().collect())
    }

    /// The parts.
    pub fn items(&self) -> &[IndexItem] {
        &self.0
    }
}

impl FromStr for Index {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text == "()" {
            return Ok(Self::default());
        }
        text.strip_suffix(',')
            .unwrap_or(text)
            .split(',')
            .map(|item| item.trim().parse())
            .collect::<Result<_>>()
            .map(Self)
    }
}
