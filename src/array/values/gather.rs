//! Moves elements of any type from some arrays into a new one.

use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, UInt64Array, make_array};
use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;
use bytemuck::Pod;

use super::cast::{pack, to_dtype};
use super::strided::Stride;
use super::{prefetch, strided};
use crate::limits::check_expansion;
use crate::{DType, Result};

/// The moves, each of which appends to the output. `source` counts among the arrays given to [`Gather::new`].
pub(crate) trait Moves {
    fn range(&mut self, source: usize, range: Range<usize>);
    fn ranges(&mut self, ranges: &[(usize, Range<usize>)]);
    /// `lines` lines of `width` from source 0, each between `(before, after)` copies of element `value` of source 1.
    fn bordered(&mut self, start: usize, lines: usize, width: usize, value: usize, border: (usize, usize));
    /// Lines of `width`, each a range of source 0 after so many copies of the one element of source 1, and then more.
    fn padded(&mut self, lines: &[(Range<usize>, usize)], width: usize);
    fn strided(&mut self, source: usize, start: usize, axes: &[Stride]);
    /// A block of `width` elements at `start + position * width` for each position.
    fn blocks(&mut self, source: usize, start: usize, positions: &[usize], width: usize);
    /// `times` rounds in which each source in turn gives its next `(start, width, step)` block.
    fn rounds(&mut self, blocks: &[(usize, usize, usize)], times: usize);
    /// `count` elements of `pattern`, repeated as needed.
    fn cycle(&mut self, source: usize, pattern: Range<usize>, count: usize);
    fn reserve(&mut self, count: usize);
    fn len(&self) -> usize;
    fn into_buffer(self: Box<Self>) -> Buffer;
}

struct Lanes<T: ArrowNativeType> {
    sources: Vec<ScalarBuffer<T>>,
    out: Vec<T>,
}

/// Appends pieces that lie far apart.
pub(crate) fn append_scattered<'a, T: Pod>(out: &mut Vec<T>, pieces: impl Iterator<Item = &'a [T]> + Clone) {
    let mut ahead = pieces.clone().skip(8);
    for piece in pieces {
        if let Some(later) = ahead.next() {
            prefetch::start_of(later);
        }
        prefetch::room_after(out, piece.len());
        out.extend_from_slice(piece);
    }
}

/// How many lines of `width` to fill at once and then copy over. That beats a fill for each, but a fill of 2 KB
/// outruns the prefetching.
fn lines_per_fill<T>(width: usize) -> usize {
    (1024 / (width * size_of::<T>()).max(1)).max(1)
}

impl<T: ArrowNativeType + Pod> Moves for Lanes<T> {
    fn range(&mut self, source: usize, range: Range<usize>) {
        self.out.extend_from_slice(&self.sources[source][range]);
    }

    fn ranges(&mut self, ranges: &[(usize, Range<usize>)]) {
        append_scattered(&mut self.out, ranges.iter().map(|(source, range)| &self.sources[*source][range.clone()]));
    }

    fn padded(&mut self, lines: &[(Range<usize>, usize)], width: usize) {
        let (source, value) = (&self.sources[0], self.sources[1][0]);
        for lines in lines.chunks(lines_per_fill::<T>(width)) {
            let first = self.out.len();
            prefetch::room_after(&self.out, lines.len() * width);
            self.out.resize(first + lines.len() * width, value);
            for (nth, (kept, before)) in lines.iter().enumerate() {
                let kept = &source[kept.clone()];
                prefetch::beyond(kept);
                self.out[first + nth * width + before..][..kept.len()].copy_from_slice(kept);
            }
        }
    }

    fn bordered(&mut self, start: usize, lines: usize, width: usize, value: usize, (before, after): (usize, usize)) {
        let (source, value, padded) = (&self.sources[0][start..], self.sources[1][value], before + width + after);
        let (first, step) = (self.out.len(), lines_per_fill::<T>(padded));
        for from in (0..lines).step_by(step) {
            let to = lines.min(from + step);
            prefetch::room_after(&self.out, (to - from) * padded);
            self.out.resize(first + to * padded, value);
            for line in from..to {
                let kept = &source[line * width..][..width];
                prefetch::beyond(kept);
                self.out[first + line * padded + before..][..width].copy_from_slice(kept);
            }
        }
    }

    fn strided(&mut self, source: usize, start: usize, axes: &[Stride]) {
        strided::copy(&self.sources[source], start, axes, &mut self.out);
    }

    fn blocks(&mut self, source: usize, start: usize, positions: &[usize], width: usize) {
        let source = &self.sources[source][start..];
        if width == 1 {
            self.out.extend(positions.iter().map(|&at| source[at]));
        } else {
            positions.iter().for_each(|&at| self.out.extend_from_slice(&source[at * width..][..width]));
        }
    }

    fn rounds(&mut self, blocks: &[(usize, usize, usize)], times: usize) {
        const SHORT: usize = 4;
        let parts = || self.sources.iter().zip(blocks);
        let total: usize = blocks.iter().map(|block| block.1).sum();
        if times < 8 || blocks.iter().any(|block| block.1 > SHORT) {
            for round in 0..times {
                parts().for_each(|(from, &(start, width, step))| {
                    self.out.extend_from_slice(&from[start + round * step..][..width])
                });
            }
            return;
        }
        // A call to memcpy for so few elements costs more than a pass over the output for each.
        let mut column = self.out.len();
        self.out.resize(column + total * times, T::default());
        for (from, &(start, width, step)) in parts() {
            for start in start..start + width {
                let slots = self.out[column..].iter_mut().step_by(total);
                slots.enumerate().for_each(|(round, slot)| *slot = from[start + round * step]);
                column += 1;
            }
        }
    }

    fn cycle(&mut self, source: usize, pattern: Range<usize>, count: usize) {
        match &self.sources[source][pattern] {
            &[one] => self.out.resize(self.out.len() + count, one),
            many => self.out.extend(many.iter().cycle().take(count)),
        }
    }

    fn reserve(&mut self, count: usize) {
        self.out.reserve(count);
    }

    fn len(&self) -> usize {
        self.out.len()
    }

    fn into_buffer(self: Box<Self>) -> Buffer {
        Buffer::from_vec(self.out)
    }
}

/// An output under construction. Numbers move as bits; text and arrays with nulls move as positions.
pub(crate) struct Gather {
    moves: Box<dyn Moves>,
    dtype: DType,
    /// All sources end to end, when positions move in their place.
    pool: Option<ArrayRef>,
    given: usize,
}

impl Gather {
    /// All `sources` must hold `dtype`.
    pub(crate) fn new(dtype: DType, sources: &[&ArrayRef]) -> Result<Self> {
        fn lanes<T: ArrowNativeType + Pod>(sources: &[ArrayRef]) -> Box<dyn Moves> {
            let view = |data: ArrayData| ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len());
            Box::new(Lanes { sources: sources.iter().map(|source| view(source.to_data())).collect(), out: Vec::new() })
        }
        let given = sources.iter().map(|source| source.len()).sum();
        if dtype.is_text() || sources.iter().any(|source| source.null_count() > 0) {
            let mut positions = 0u64..;
            let numbered = sources.iter().map(|source| positions.by_ref().take(source.len()).collect()).collect();
            let pool = arrow::compute::concat(&sources.iter().map(|source| source.as_ref()).collect::<Vec<_>>())?;
            return Ok(Self {
                moves: Box::new(Lanes { sources: numbered, out: Vec::new() }),
                dtype,
                pool: Some(pool),
                given,
            });
        }
        let unpacked = if dtype == DType::Bool { DType::UInt8 } else { dtype };
        let sources = sources.iter().map(|source| to_dtype(source, unpacked)).collect::<Result<Vec<_>>>()?;
        let moves = match dtype.width() {
            1 => lanes::<u8>(&sources),
            2 => lanes::<u16>(&sources),
            4 => lanes::<u32>(&sources),
            _ => lanes::<u64>(&sources),
        };
        Ok(Self { moves, dtype, pool: None, given })
    }

    /// Makes room for `count` more elements, or refuses an output that is far beyond its sources.
    pub(crate) fn expect(&mut self, count: usize) -> Result<()> {
        check_expansion(self.moves.len().saturating_add(count).saturating_sub(self.given), self.dtype.width())?;
        self.moves.reserve(count);
        Ok(())
    }

    /// Like [`expect`](Self::expect) for one row, but the first call makes room for `rows` such rows.
    pub(crate) fn expect_rows(&mut self, count: usize, rows: usize) -> Result<()> {
        self.expect(if self.moves.len() == 0 { count.saturating_mul(rows).min(self.given).max(count) } else { count })
    }

    pub(crate) fn finish(self) -> Result<ArrayRef> {
        let len = self.moves.len();
        let buffer = self.moves.into_buffer();
        Ok(match (self.pool, self.dtype) {
            (Some(pool), _) => {
                arrow::compute::take(&pool, &UInt64Array::new(ScalarBuffer::new(buffer, 0, len), None), None)?
            }
            (None, DType::Bool) => pack(&buffer),
            (None, dtype) => make_array(ArrayData::builder(dtype.to_arrow()).len(len).add_buffer(buffer).build()?),
        })
    }
}

impl std::ops::Deref for Gather {
    type Target = dyn Moves;

    fn deref(&self) -> &Self::Target {
        &*self.moves
    }
}

impl std::ops::DerefMut for Gather {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.moves
    }
}

/// The values at `positions`.
pub(crate) fn take_values(values: &ArrayRef, positions: &[usize]) -> Result<ArrayRef> {
    let mut gather = Gather::new(DType::from_arrow(values.data_type())?, &[values])?;
    gather.blocks(0, 0, positions, 1);
    gather.finish()
}
