//! The keyed bijection. Stored datasets depend on every constant here; docs/shuffling.md specifies it.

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
        self.walk(source, |mut high, mut low, mask| {
            for [first, second] in self.keys {
                low = low.wrapping_add(mix(first ^ high)) & mask;
                high = self.wrap(high + scale(mix(second ^ low), self.height));
            }
            (high, low)
        })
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
