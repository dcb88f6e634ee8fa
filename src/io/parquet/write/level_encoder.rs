//! Encodes levels as repeated and bit-packed runs.

use crate::io::parquet::hybrid::bit_width;
use crate::io::parquet::thrift::push_varint;

/// Shorter runs of levels are bit-packed.
const REPEATED_LEVELS: usize = 24;

#[derive(Default)]
pub(super) struct LevelEncoder {
    width: usize,
    /// As many levels of 1 as fit in 32 bits, and their number.
    ones: (u64, usize),
    out: Vec<u8>,
    /// The last run, which may still grow.
    level: u8,
    count: usize,
    /// The bit-packed run before it: its whole bytes, the bits left over, and its number of levels.
    packed: Vec<u8>,
    bits: u64,
    packed_count: usize,
}

impl LevelEncoder {
    pub(super) fn new(max: u8) -> Self {
        let width = bit_width(max);
        let count = 32 / width.max(1);
        Self { width, ones: ((0..count).fold(0, |ones, _| ones << width | 1), count), ..Self::default() }
    }

    #[inline]
    pub(super) fn push(&mut self, level: u8, count: usize) {
        if level != self.level && count > 0 {
            self.end_run();
            self.level = level;
        }
        self.count += count;
    }

    /// The repetition levels of `rows` lists that do not nest and have `size` items each, at least one.
    pub(super) fn push_lists(&mut self, size: usize, rows: usize) {
        // A long list leaves nothing packed behind, so from the third on each adds the same bytes.
        let encoded = if size > REPEATED_LEVELS { rows.min(3) } else { rows };
        let mut last = 0;
        for _ in 0..encoded {
            last = self.out.len();
            self.push(0, 1);
            self.push(1, size - 1);
        }
        let end = self.out.len() + (self.out.len() - last) * (rows - encoded);
        while self.out.len() < end {
            self.out.extend_from_within(last..self.out.len().min(last + end - self.out.len()));
        }
    }

    fn end_run(&mut self) {
        let count = std::mem::take(&mut self.count);
        if count < REPEATED_LEVELS {
            return self.pack(count);
        }
        let to_whole_group = self.packed_count.wrapping_neg() % 8;
        self.pack(to_whole_group);
        self.end_packed();
        push_varint(&mut self.out, (count - to_whole_group) << 1);
        self.out.push(self.level);
    }

    fn pack(&mut self, mut count: usize) {
        let mut filled = self.packed_count * self.width - self.packed.len() * 8;
        self.packed_count += count;
        while count > 0 {
            let step = count.min(self.ones.1);
            self.bits |= ((self.ones.0 * u64::from(self.level)) & ((1 << (step * self.width)) - 1)) << filled;
            (count, filled) = (count - step, filled + step * self.width);
            if filled >= 32 {
                self.packed.extend((self.bits as u32).to_le_bytes());
                self.bits >>= 32;
                filled -= 32;
            }
        }
    }

    fn end_packed(&mut self) {
        let groups = std::mem::take(&mut self.packed_count).div_ceil(8);
        if groups > 0 {
            self.packed.extend(std::mem::take(&mut self.bits).to_le_bytes());
            self.packed.resize(groups * self.width, 0);
            push_varint(&mut self.out, groups << 1 | 1);
            self.out.append(&mut self.packed);
        }
    }

    /// Appends the section of a V1 page, and starts afresh.
    pub(super) fn finish(&mut self, page: &mut Vec<u8>) {
        self.end_run();
        self.end_packed();
        if self.width > 0 {
            page.extend((self.out.len() as u32).to_le_bytes());
            page.append(&mut self.out);
        }
        self.out.clear();
    }
}
