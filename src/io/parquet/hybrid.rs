//! Decodes Parquet's mixture of repeated and bit-packed runs.

use bytemuck::Pod;

use super::faults::{damaged, require};
use super::thrift::Reader;
use crate::Result;

/// The bits that hold a value up to `max`.
pub(super) fn bit_width(max: u8) -> usize {
    (u8::BITS - max.leading_zeros()) as usize
}

/// The eight bytes from `at`, with zeros past the end.
#[inline(always)]
pub(super) fn word_at(data: &[u8], at: usize) -> u64 {
    let rest = &data[at..];
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// One run of a stream, and where the next begins. The default stands before the first.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    /// The position of its first value in the stream.
    pub(super) first: usize,
    pub(super) len: usize,
    /// The value, unless the run is bit-packed.
    pub(super) repeated: Option<usize>,
    /// Where its bytes start.
    pub(super) start: usize,
    next: usize,
}

impl Run {
    /// Single bits with no header, as PLAIN stores booleans.
    pub(super) fn of_bits(bytes: usize) -> Self {
        Self { len: bytes * 8, next: bytes, ..Self::default() }
    }

    pub(super) fn end(&self) -> usize {
        self.first + self.len
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, data: &[u8], width: usize) -> Result<()> {
        let mut reader = Reader(&data[self.next..]);
        let header = reader.varint().filter(|&header| header <= u32::MAX.into());
        let header = header.ok_or_else(|| damaged("a page has fewer values than it declares"))? as usize;
        let (available, count) = (reader.0.len(), header >> 1);
        let start = data.len() - available;
        let (len, repeated, bytes) = match (header & 1, width) {
            (0, _) => {
                let bytes = width.div_ceil(8);
                require(bytes <= available, "a page ends inside a run")?;
                (count, Some((word_at(data, start) & ((1 << (8 * bytes)) - 1)) as usize), bytes)
            }
            (_, 0) => (count * 8, Some(0), 0),
            _ if count * width <= available => (count * 8, None, count * width),
            // Writers may leave out the padding of the last run.
            _ => (available * 8 / width, None, available),
        };
        *self = Self { first: self.end(), len, repeated, start, next: start + bytes };
        Ok(())
    }

    /// Fills `out` with the dictionary's entries for the indices from position `first`, which must not lie behind.
    pub(super) fn gather<T: Pod>(
        &mut self,
        (data, width): (&[u8], usize),
        dictionary: &[T],
        mut first: usize,
        mut out: &mut [T],
    ) -> Result<()> {
        while !out.is_empty() {
            while self.end() <= first {
                self.advance(data, width)?;
            }
            let (part, rest) = out.split_at_mut((self.end() - first).min(out.len()));
            let found = match self.repeated {
                Some(index) => dictionary.get(index).map(|&value| part.fill(value)),
                None => gather_packed(&data[self.start..], width, dictionary, first - self.first, part),
            };
            found.ok_or_else(|| damaged("an index lies outside the dictionary"))?;
            first += part.len();
            out = rest;
        }
        Ok(())
    }
}

fn gather_packed<T: Pod>(data: &[u8], width: usize, dictionary: &[T], first: usize, out: &mut [T]) -> Option<()> {
    if let (8, Some(table)) = (width, dictionary.first_chunk::<256>()) {
        out.iter_mut().zip(&data[first..]).for_each(|(slot, &index)| *slot = table[usize::from(index)]);
        return Some(());
    }
    let one_by_one = |first: usize, out: &mut [T]| {
        out.iter_mut().zip(first..).try_for_each(|(slot, position)| {
            let index = word_at(data, position * width / 8) >> (position * width % 8) & ((1 << width) - 1);
            dictionary.get(index as usize).map(|&value| *slot = value)
        })
    };
    let (head, out) = out.split_at_mut((first.wrapping_neg() % 8).min(out.len()));
    one_by_one(first, head)?;
    let first = first + head.len();
    let (bytes, groups) = (&data[first / 8 * width..], out.as_chunks_mut().0);
    macro_rules! by_width {
        ($($width:literal)+) => {
            match width {
                $($width => gather_groups::<T, $width>(bytes, dictionary, groups)?,)+
                _ => 0,
            }
        };
    }
    let done = 8 * by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
    one_by_one(first + done, &mut out[done..])
}

/// Unpacks and looks up eight indices at a time with constant shifts. Returns how many groups it could do.
fn gather_groups<T: Pod, const WIDTH: usize>(
    mut data: &[u8],
    dictionary: &[T],
    groups: &mut [[T; 8]],
) -> Option<usize> {
    for (done, group) in groups.iter_mut().enumerate() {
        let Some(bytes) = data.get(..WIDTH + 4) else { return Some(done) };
        for (lane, slot) in group.iter_mut().enumerate() {
            let word = u32::from_le_bytes(*bytes[lane * WIDTH / 8..].first_chunk()?);
            *slot = *dictionary.get((word >> (lane * WIDTH % 8) & ((1 << WIDTH) - 1)) as usize)?;
        }
        data = &data[WIDTH..];
    }
    Some(groups.len())
}
