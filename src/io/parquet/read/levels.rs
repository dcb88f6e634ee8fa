//! The levels of a page, kept only where they are not the maximum: a few numbers per row, and none per element.

use std::ops::Range;

use crate::Result;
use crate::io::parquet::faults::require;
use crate::io::parquet::hybrid::{Run, bit_width, word_at};
use crate::io::parquet::leaf::Leaf;

/// A few bytes of runs can declare billions of lists.
const MAX_PAGE_LISTS: usize = 1 << 27;

/// Consecutive entries with no value, all of one definition level.
pub(super) struct Gap {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) level: u8,
    /// The entries in earlier gaps.
    before: u32,
}

#[derive(Default)]
pub(super) struct Levels {
    pub(super) entries: usize,
    /// The entries that begin a list of any depth.
    pub(super) starts: Vec<u32>,
    /// Their repetition levels. Empty unless lists nest.
    pub(super) repetitions: Vec<u8>,
    /// The entries that begin a row. Empty unless lists nest.
    nested_rows: Vec<u32>,
    pub(super) gaps: Vec<Gap>,
    max_repetition: u8,
}

impl Levels {
    pub(super) fn decode(leaf: &Leaf, entries: usize, repetition: &[u8], definition: &[u8]) -> Result<Self> {
        let mut levels = Self { entries, max_repetition: leaf.max_repetition, ..Self::default() };
        let Self { starts, repetitions, nested_rows, gaps, .. } = &mut levels;
        scan(
            repetition,
            leaf.max_repetition,
            entries,
            #[inline(always)]
            |run, level| {
                if run.len() == 1 {
                    starts.push(run.start);
                } else {
                    let lists = starts.len() + run.len();
                    ensure!(lists <= MAX_PAGE_LISTS, Limit, "a page has more than {MAX_PAGE_LISTS} lists");
                    starts.extend(run.clone());
                }
                if leaf.max_repetition > 1 {
                    repetitions.resize(starts.len(), level);
                    nested_rows.extend(if level == 0 { run } else { 0..0 });
                }
                Ok(())
            },
        )?;
        scan(definition, leaf.max_definition, entries, |run, level| {
            match gaps.last_mut() {
                Some(last) if (last.end, last.level) == (run.start, level) => last.end = run.end,
                last => {
                    let before = last.map_or(0, |last| last.before + (last.end - last.start));
                    gaps.push(Gap { start: run.start, end: run.end, level, before });
                }
            }
            Ok(())
        })?;
        Ok(levels)
    }

    fn row_starts(&self) -> Option<&[u32]> {
        match self.max_repetition {
            0 => None,
            1 => Some(&self.starts),
            _ => Some(&self.nested_rows),
        }
    }

    /// The rows that begin in this page.
    pub(super) fn rows(&self) -> usize {
        self.row_starts().map_or(self.entries, <[u32]>::len)
    }

    /// The first entry of a row, or the end of the page after the last.
    pub(super) fn row_start(&self, row: usize) -> usize {
        self.row_starts().map_or(row, |starts| starts.get(row).map_or(self.entries, |&start| start as usize))
    }

    /// The rows that begin before an entry.
    pub(super) fn rows_before(&self, entry: usize) -> usize {
        self.row_starts().map_or(entry, |starts| starts.partition_point(|&start| (start as usize) < entry))
    }

    pub(super) fn values_before(&self, entry: usize) -> usize {
        let earlier = &self.gaps[..self.gaps.partition_point(|gap| (gap.start as usize) < entry)];
        entry - earlier.last().map_or(0, |gap| gap.before + (gap.end.min(entry as u32) - gap.start)) as usize
    }

    pub(super) fn memory(&self) -> usize {
        4 * (self.starts.capacity() + self.nested_rows.capacity())
            + self.repetitions.capacity()
            + self.gaps.capacity() * size_of::<Gap>()
    }
}

/// Reports, in order, the entries whose level is below `max`.
fn scan(data: &[u8], max: u8, entries: usize, mut report: impl FnMut(Range<u32>, u8) -> Result<()>) -> Result<()> {
    if max == 0 {
        return Ok(());
    }
    let width = bit_width(max);
    let (per_word, mask) = (64 / width / 8 * 8, (1u64 << width) - 1);
    let all_max = (0..per_word).fold(0, |word, _| word << width | u64::from(max));
    let mut run = Run::default();
    while run.end() < entries {
        run.advance(data, width)?;
        let (mut first, end) = (run.first, run.end().min(entries));
        if let Some(level) = run.repeated {
            if level != usize::from(max) && first < end {
                require(level < usize::from(max), "a level is too high")?;
                report(first as u32..end as u32, level as u8)?;
            }
            continue;
        }
        let mut at = run.start;
        while first < end {
            let (word, count) = (word_at(data, at), (end - first).min(per_word));
            let mut unusual = (word ^ all_max) & (u64::MAX >> (64 - count * width));
            while unusual != 0 {
                let bit = unusual.trailing_zeros() as usize;
                let lane = if width == 1 { bit } else { bit / width };
                let (entry, level) = ((first + lane) as u32, (word >> (lane * width) & mask) as u8);
                require(level < max, "a level is too high")?;
                report(entry..entry + 1, level)?;
                unusual &= !(mask << (lane * width));
            }
            first += count;
            at += per_word / 8 * width;
        }
    }
    Ok(())
}
