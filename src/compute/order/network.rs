//! Sorts lines of one length sixteen at a time, one in each lane of the vectors, by a fixed list of comparisons.

use num_traits::PrimInt;

use crate::Offsets;
use crate::array::values::element::widely;

const LANES: usize = 16;

/// Beyond this the lanes outgrow the cache, and the comparisons those of a quicksort.
const LONGEST: usize = 1024;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes<K>([K; LANES]);

#[derive(Default)]
pub(super) struct Sorter<K> {
    lanes: Vec<Lanes<K>>,
    /// For as many values as there are lanes.
    pairs: Vec<[u16; 2]>,
}

impl<K: PrimInt + Default> Sorter<K> {
    pub(super) fn sort(&mut self, keys: &mut [K], lines: &Offsets) {
        let mut line = 0;
        while line < lines.rows() {
            let (start, len) = (lines.start(line), lines.range(line).len());
            let is_even =
                line + LANES <= lines.rows() && (line..line + LANES).all(|other| lines.range(other).len() == len);
            if is_even && (2..=LONGEST).contains(&len) && size_of::<K>() <= 8 {
                self.sort_side_by_side(&mut keys[start..][..len * LANES], len);
                line += LANES;
            } else {
                keys[start..][..len].sort_unstable();
                line += 1;
            }
        }
    }

    fn sort_side_by_side(&mut self, keys: &mut [K], len: usize) {
        if self.lanes.len() != len {
            (self.lanes, self.pairs) = (vec![Lanes::default(); len], merge_exchanges(len));
        }
        let (lanes, pairs) = (&mut self.lanes[..], &self.pairs[..]);
        for (lane, line) in keys.chunks_exact(len).take(LANES).enumerate() {
            lanes.iter_mut().zip(line).for_each(|(slot, &key)| slot.0[lane % LANES] = key);
        }
        widely(
            #[inline(always)]
            move || {
                for &[first, second] in pairs {
                    let (mut low, mut high) = (lanes[usize::from(first)], lanes[usize::from(second)]);
                    for lane in 0..LANES {
                        // With `max` for the greater, LLVM leaves 64-bit lanes scalar.
                        let lesser = low.0[lane].min(high.0[lane]);
                        (low.0[lane], high.0[lane]) = (lesser, low.0[lane] ^ high.0[lane] ^ lesser);
                    }
                    (lanes[usize::from(first)], lanes[usize::from(second)]) = (low, high);
                }
            },
        );
        let lanes = &self.lanes;
        for (lane, line) in keys.chunks_exact_mut(len).take(LANES).enumerate() {
            line.iter_mut().zip(lanes).for_each(|(key, slot)| *key = slot.0[lane % LANES]);
        }
    }
}

/// The comparisons of Batcher's merge exchange sort, for at least two values.
fn merge_exchanges(len: usize) -> Vec<[u16; 2]> {
    let (top, mut pairs) = (len.next_power_of_two() / 2, Vec::new());
    for bit in (0..=top.ilog2()).rev().map(|power| 1usize << power) {
        let later = (bit.ilog2() + 1..=top.ilog2()).rev().map(|power| ((1 << power) - bit, bit));
        for (distance, wanted) in std::iter::once((bit, 0)).chain(later) {
            let firsts = (0..len - distance).filter(|first| first & bit == wanted);
            pairs.extend(firsts.map(|first| [first as u16, (first + distance) as u16]));
        }
    }
    pairs
}
