//! The keyed bijection. Stored datasets depend on every constant here; docs/shuffling.md specifies it.

use std::ops::Range;

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
const DOUBLE_ROUNDS: usize = 6;

/// A Feistel network on fewer cells than this needs many more rounds to be uniform.
const FEWEST_CELLS: u64 = 256;

/// The finalizer of SplitMix64.
#[inline]
fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ (word >> 31)
}

/// One random word that stands for several.
pub(crate) fn absorb(words: &[u64]) -> u64 {
    words.iter().fold(0, |state: u64, word| mix(state.wrapping_add(GOLDEN_RATIO) ^ word))
}

/// A random word as a number below `bound`.
#[inline]
pub(crate) fn scale(word: u64, bound: u64) -> u64 {
    ((u128::from(word) * u128::from(bound)) >> 64) as u64
}

/// A Feistel network on a grid that just covers `len`. Rounds add rather than xor, which reaches odd permutations too.
#[derive(Clone, Debug)]
pub(super) struct Keyed {
    len: u64,
    low_bits: u32,
    height: u64,
    keys: [[u64; 2]; DOUBLE_ROUNDS],
}

impl Keyed {
    pub(super) fn new(seed: u64, axis: u64, len: u64) -> Self {
        let cells = len.max(FEWEST_CELLS);
        let low_bits = (u64::BITS - (cells - 1).leading_zeros()) / 2;
        let keys = std::array::from_fn(|round| [0, 1].map(|half| absorb(&[seed, axis, len, 2 * round as u64 + half])));
        Self { len, low_bits, height: cells.div_ceil(1 << low_bits), keys }
    }

    #[inline]
    pub(super) fn position(&self, source: u64) -> u64 {
        self.walk(source, |high, low, mask| {
            self.keys.into_iter().fold((high, low), |cell, keys| self.forward(cell, keys, mask))
        })
    }

    /// The position of each of `sources`. A round waits for the one before it, so several rows take each together.
    pub(super) fn positions(&self, sources: Range<u64>) -> Vec<u64> {
        const TOGETHER: usize = 32;
        let (mask, mut positions) = ((1 << self.low_bits) - 1, sources.collect::<Vec<_>>());
        for group in positions.chunks_mut(TOGETHER) {
            let mut cells = [(0, 0); TOGETHER];
            cells.iter_mut().zip(&*group).for_each(|(cell, source)| *cell = (source >> self.low_bits, source & mask));
            for keys in self.keys {
                cells.iter_mut().for_each(|cell| *cell = self.forward(*cell, keys, mask));
            }
            for (position, (high, low)) in group.iter_mut().zip(cells) {
                let cell = (high << self.low_bits) | low;
                *position = if cell < self.len { cell } else { self.position(cell) };
            }
        }
        positions
    }

    #[inline]
    fn forward(&self, (high, low): (u64, u64), [first, second]: [u64; 2], mask: u64) -> (u64, u64) {
        let low = low.wrapping_add(mix(first ^ high)) & mask;
        (self.wrap(high + scale(mix(second ^ low), self.height)), low)
    }

    #[inline]
    pub(super) fn source(&self, position: u64) -> u64 {
        self.walk(position, |mut high, mut low, mask| {
            for [first, second] in self.keys.into_iter().rev() {
                high = self.wrap(high + self.height - scale(mix(second ^ low), self.height));
                low = low.wrapping_sub(mix(first ^ high)) & mask;
            }
            (high, low)
        })
    }

    /// `high` modulo the height, for values below twice the height.
    #[inline]
    fn wrap(&self, high: u64) -> u64 {
        high.min(high.wrapping_sub(self.height))
    }

    /// Steps over the cells past `len`. The cycle comes back to where it began, so the walk ends.
    #[inline]
    fn walk(&self, mut cell: u64, step: impl Fn(u64, u64, u64) -> (u64, u64)) -> u64 {
        let mask = (1 << self.low_bits) - 1;
        loop {
            let (high, low) = step(cell >> self.low_bits, cell & mask, mask);
            cell = (high << self.low_bits) | low;
            if cell < self.len {
                return cell;
            }
        }
    }
}

#[test]
fn rows_land_alike_together_and_alone() {
    for len in (0..70).chain([255, 256, 257, 1797, (1 << 32) + 1, u64::MAX]) {
        let keyed = Keyed::new(7, 0, len);
        for sources in [0..len.min(300), len.saturating_sub(33)..len] {
            let alone: Vec<_> = sources.clone().map(|source| keyed.position(source)).collect();
            assert_eq!(keyed.positions(sources), alone, "{len} rows");
        }
    }
}
