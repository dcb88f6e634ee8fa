//! The three orders, as permutations that can be asked in both directions.

use std::fmt;
use std::sync::OnceLock;

use rand_mt::Mt;
use serde::{Deserialize, Serialize};

use super::keyed::Keyed;
use crate::Result;
use crate::compute::AxisOrder;

words! {
    /// The way in which a seed becomes a permutation. Each is frozen: no release changes what it gives.
    pub enum Order {
        /// A keyed bijection, which needs no table and takes any 64-bit seed.
        Keyed = "keyed",
        /// `numpy.random.RandomState(seed).permutation(len)`, which `sklearn.utils.shuffle` uses.
        Numpy = "numpy",
        /// NumPy's permutation, with the seed that Mars derives for each axis.
        Mars = "mars",
    }
}

/// All that settles the permutation of one dataset axis, but for its length.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct AxisKey {
    /// Axis 0 is the rows.
    pub axis: usize,
    order: Order,
    seed: u64,
}

impl AxisKey {
    /// The key of `axis`, when `earlier` lower axes are shuffled with it.
    pub(crate) fn new(order: Order, seed: u64, axis: usize, earlier: usize) -> Result<Self> {
        let fits = order == Order::Keyed || u32::try_from(seed).is_ok();
        ensure!(fits, Value, "the {order} order needs a seed from 0 to {}, but got {seed}", u32::MAX);
        if order != Order::Mars {
            return Ok(Self { axis, order, seed });
        }
        let mut twister = Mt::new(seed as u32);
        let seed = (0..=earlier).fold(0, |_, _| twister.next_u32().into());
        Ok(Self { axis, order, seed })
    }

    pub(crate) fn permutation(self, len: usize) -> Result<Permutation> {
        if self.order == Order::Keyed {
            return Ok(Permutation { len, method: Method::Keyed(Keyed::new(self.seed, self.axis as u64, len as u64)) });
        }
        let (order, limit) = (self.order, u32::MAX);
        let fits = u32::try_from(len).is_ok();
        ensure!(fits, Limit, "the {order} order takes at most {limit} positions, but there are {len}; use keyed");
        let method = Method::Legacy { seed: self.seed as u32, sources: OnceLock::new(), positions: OnceLock::new() };
        Ok(Permutation { len, method })
    }

    /// The memory that asking a permutation in one direction takes.
    #[cfg(feature = "sql")]
    pub(crate) fn table_bytes(self, len: usize) -> usize {
        if self.order == Order::Keyed { 0 } else { len.saturating_mul(size_of::<u32>()) }
    }
}

impl fmt::Display for AxisKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "axis={}, order={}, seed={}", self.axis, self.order, self.seed)
    }
}

/// The order of `len` shuffled rows.
///
/// The keyed order takes constant time and memory. The others build a table of four bytes per row when a direction
/// is first asked for.
///
/// ```
/// use tensorcol::compute::{Order, Permutation};
///
/// let order = Permutation::try_new(Order::Numpy, 0, 10)?;
/// assert_eq!(order.sources().collect::<Vec<_>>(), [2, 8, 4, 9, 1, 6, 7, 3, 0, 5]);
/// assert_eq!(order.position(8), 1);
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Permutation {
    len: usize,
    method: Method,
}

#[derive(Clone, Debug)]
enum Method {
    Keyed(Keyed),
    Legacy { seed: u32, sources: OnceLock<Vec<u32>>, positions: OnceLock<Vec<u32>> },
}

impl Permutation {
    /// The permutation that every shuffle with this order and seed applies to `len` rows.
    ///
    /// # Errors
    /// If the order is `numpy` or `mars`, and the seed or the length does not fit in 32 bits.
    pub fn try_new(order: Order, seed: u64, len: usize) -> Result<Self> {
        AxisKey::new(order, seed, 0, 0)?.permutation(len)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The input row that the output has at `position`.
    ///
    /// # Panics
    /// If there is no such position.
    #[inline]
    pub fn source(&self, position: usize) -> usize {
        assert!(position < self.len, "position {position} is out of range for {} rows", self.len);
        match &self.method {
            Method::Keyed(keyed) => keyed.source(position as u64) as usize,
            Method::Legacy { seed, sources, .. } => {
                sources.get_or_init(|| legacy_sources(*seed, self.len))[position] as usize
            }
        }
    }

    /// Where the input row `source` lands in the output.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    pub fn position(&self, source: usize) -> usize {
        assert!(source < self.len, "row {source} is out of range for {} rows", self.len);
        match &self.method {
            Method::Keyed(keyed) => keyed.position(source as u64) as usize,
            Method::Legacy { seed, positions, .. } => {
                positions.get_or_init(|| legacy_positions(*seed, self.len))[source] as usize
            }
        }
    }

    /// The [`position`](Self::position) of each of `sources`, which must exist.
    #[cfg_attr(not(feature = "sql"), allow(dead_code, reason = "only SQL scatters rows"))]
    pub(crate) fn positions(&self, sources: std::ops::Range<usize>) -> Vec<u64> {
        match &self.method {
            Method::Keyed(keyed) => keyed.positions(sources.start as u64..sources.end as u64),
            Method::Legacy { .. } => sources.map(|source| self.position(source) as u64).collect(),
        }
    }

    /// The input rows in the order of the output.
    pub fn sources(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        (0..self.len).map(|position| self.source(position))
    }
}

impl AxisOrder for Permutation {
    fn source(&self, position: usize) -> usize {
        Permutation::source(self, position)
    }

    fn position(&self, source: usize) -> usize {
        Permutation::position(self, source)
    }
}

/// The swaps of NumPy's legacy Fisher-Yates shuffle, from the last position down.
fn legacy_swaps(seed: u32, len: usize) -> impl Iterator<Item = (usize, usize)> {
    let mut twister = Mt::new(seed);
    (1..len as u32).rev().map(move |at| {
        loop {
            let other = twister.next_u32() & (u32::MAX >> at.leading_zeros());
            if other <= at {
                return (at as usize, other as usize);
            }
        }
    })
}

fn legacy_sources(seed: u32, len: usize) -> Vec<u32> {
    let mut table: Vec<u32> = (0..len as u32).collect();
    legacy_swaps(seed, len).for_each(|(at, other)| table.swap(at, other));
    table
}

/// The same swaps in reverse. Each waits in the slot that it is the first to touch, so one table is enough.
fn legacy_positions(seed: u32, len: usize) -> Vec<u32> {
    let mut table = vec![0; len];
    legacy_swaps(seed, len).for_each(|(at, other)| table[at] = other as u32);
    for at in 1..len {
        let other = std::mem::replace(&mut table[at], at as u32);
        table.swap(at, other as usize);
    }
    table
}
