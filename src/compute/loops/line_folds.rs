//! The reductions that go through each line more than once.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use num_traits::{AsPrimitive, Float};
use rten_simd::SimdUnaryOp;

use super::extremes::is_nan;
use super::lines::{pieces, swapped};
use super::segments::{Cuts, Fold, Reduction, Segments, merge_lanes};
use crate::array::values::cast::{count_marks, round_to, to_dtype};
use crate::array::values::element::{Element, Number, slice, widely, with_float};
use crate::array::values::prefetch;
use crate::{DType, Offsets, Result};

/// The values behind each output, end to end.
pub(super) struct Lines {
    pub values: ArrayRef,
    pub offsets: Offsets,
    /// The unstored zeros of each line, if any has them.
    unstored: Vec<usize>,
}

impl Lines {
    pub(super) fn new(values: &ArrayRef, cuts: Cuts) -> Result<Self> {
        if let Cuts::Lists { offsets, along: 1, inner: 1 } = cuts {
            return Ok(Self { values: values.clone(), offsets: offsets.clone(), unstored: Vec::new() });
        }
        let slabs: Vec<_> = cuts.iter().map(|cut| [cut.repeat, cut.len, cut.inner]).collect();
        let each = |of: fn(Segments) -> usize| {
            cuts.iter().flat_map(move |cut| std::iter::repeat_n(of(cut), cut.repeat * cut.inner))
        };
        let offsets = match slabs[..] {
            [[repeat, len, inner]] => Offsets::uniform(repeat * inner, len),
            _ => Offsets::from_lengths(each(|cut| cut.len)),
        };
        let is_sparse = cuts.iter().any(|cut| cut.count > cut.len);
        let unstored = if is_sparse { each(|cut| cut.count - cut.len).collect() } else { Vec::new() };
        Ok(Self { values: swapped(values, &slabs)?, offsets, unstored })
    }

    #[inline(always)]
    fn unstored(&self, line: usize) -> usize {
        self.unstored.get(line).copied().unwrap_or(0)
    }

    pub(super) fn variances<T: Number + AsPrimitive<f64>>(&self, ddof: usize) -> Vec<f64> {
        let (values, mut out) = (slice::<T>(&self.values), vec![0.0; self.offsets.rows()]);
        widely(
            #[inline(always)]
            || {
                for (nth, variance) in out.iter_mut().enumerate() {
                    let (line, unstored) = (&values[self.offsets.range(nth)], self.unstored(nth));
                    prefetch::beyond(line);
                    let mean = total(line, |x| x) / (line.len() + unstored) as f64;
                    let of_zeros = if unstored > 0 { unstored as f64 * mean * mean } else { 0.0 };
                    let squares = total(line, |x| (x - mean) * (x - mean)) + of_zeros;
                    *variance = squares / (line.len() + unstored).saturating_sub(ddof) as f64;
                }
            },
        );
        out
    }

    /// The first position of each extreme, where NaN beats everything.
    pub(super) fn positions<T: Number>(&self, is_largest: bool) -> Vec<i64> {
        let (values, mut out) = (slice::<T>(&self.values), vec![0; self.offsets.rows()]);
        widely(
            #[inline(always)]
            || {
                for (nth, position) in out.iter_mut().enumerate() {
                    let line = &values[self.offsets.range(nth)];
                    prefetch::beyond(line);
                    let best = if is_largest { extreme(line, |a, b| a > b) } else { extreme(line, |a, b| a < b) };
                    *position = first_place(line, best) as i64;
                }
            },
        );
        out
    }

    /// Interpolates linearly between the two nearest values. NaN where a line has one, or is empty.
    pub(super) fn quantiles<T: Number + AsPrimitive<f64>>(&self, share: f64) -> Vec<f64> {
        // As integers in this form, floats compare in order.
        let flipped = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let (values, mut keys) = (slice::<T>(&self.values), Vec::new());
        let quantile = |(nth, range): (usize, Range<usize>)| {
            let (line, unstored) = (&values[range], self.unstored(nth));
            if line.len() + unstored == 0 || line.iter().fold(false, |found, &x| found | is_nan(x)) {
                return f64::NAN;
            }
            keys.clear();
            keys.extend(line.iter().map(|x| flipped(x.as_().to_bits() as i64)));
            let last = line.len() + unstored - 1;
            let (rank, weight) = (((share * last as f64) as usize).min(last), (share * last as f64).fract());
            let negatives = if unstored > 0 { keys.iter().filter(|&&key| key < 0).count() } else { 0 };
            let (low, high) = if unstored == 0 {
                let (_, low, above) = keys.select_nth_unstable(rank);
                (*low, above.iter().copied().min().unwrap_or(*low))
            } else {
                let mut at = |rank: usize| match rank.checked_sub(negatives) {
                    Some(beyond) if beyond < unstored => 0,
                    beyond => *keys.select_nth_unstable(beyond.map_or(rank, |_| rank - unstored)).1,
                };
                (at(rank), at(last.min(rank + 1)))
            };
            let [low, high] = [low, high].map(|key| f64::from_bits(flipped(key) as u64));
            match high - low {
                _ if weight == 0.0 || low == high => low,
                gap if gap.is_finite() && weight < 0.5 => low + gap * weight,
                gap if gap.is_finite() => high - gap * (1.0 - weight),
                _ => low * (1.0 - weight) + high * weight,
            }
        };
        self.offsets.ranges().enumerate().map(quantile).collect()
    }

    pub(super) fn log_sums<T: Raised>(&self) -> Vec<f64> {
        let mut out = Vec::with_capacity(self.offsets.rows());
        exponentials::<T>(slice(&self.values), &self.offsets, |piece| {
            let log_sum = |(largest, sum): (&T, &f64)| largest.as_() + if largest.is_finite() { sum.ln() } else { 0.0 };
            out.extend(piece.largest.iter().zip(piece.sums).map(log_sum));
        });
        out
    }

    /// Runs `fold` on what is not NaN. An extreme of nothing else is NaN.
    pub(super) fn skipping_nan(&self, fold: Fold) -> Result<ArrayRef> {
        let dtype = DType::from_arrow(self.values.data_type())?;
        let kept = with_float!(dtype, T => numbers::<T>(slice(&self.values)));
        let segment = |(nth, line): (usize, Range<usize>)| {
            let len = count_marks(&kept, line);
            Segments { repeat: 1, len, inner: 1, count: len + self.unstored(nth) }
        };
        let segments: Vec<_> = self.offsets.ranges().enumerate().map(segment).collect();
        let numbers = arrow::compute::filter(&self.values, &BooleanArray::from(kept.clone()))?;
        let folded = fold.run(&numbers, Cuts::Listed(&segments))?;
        if fold.finds_position() {
            let place =
                |(line, &nth): (Range<usize>, &i64)| kept.slice(line.start, line.len()).set_indices().nth(nth as usize);
            let places = self.offsets.ranges().zip(slice::<i64>(&folded)).map(place);
            return Ok(i64::into_array(places.map(|place| place.unwrap_or(0) as i64).collect()));
        }
        if !matches!(fold, Fold::Plain(Reduction::Min | Reduction::Max)) {
            return Ok(folded);
        }
        let extremes = to_dtype(&folded, DType::Float64)?;
        let each = slice::<f64>(&extremes).iter().zip(&segments);
        round_to(
            f64::into_array(each.map(|(&found, cut)| if cut.len == 0 { f64::NAN } else { found }).collect()),
            dtype,
        )
    }
}

fn numbers<T: Float>(values: &[T]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(values.len(), |at| !values[at].is_nan())
}

const LANES: usize = 16;

#[inline(always)]
fn total<T: AsPrimitive<f64>>(line: &[T], term: impl Fn(f64) -> f64) -> f64 {
    let ((groups, tail), mut sum) = (line.as_chunks::<LANES>(), 0.0);
    for run in groups.chunks(256) {
        let mut lanes = [0.0; LANES];
        for group in run {
            for lane in 0..LANES {
                lanes[lane] += term(group[lane].as_());
            }
        }
        sum += merge_lanes(std::hint::black_box(lanes), |a, b| a + b);
    }
    for x in tail {
        sum += term(x.as_());
    }
    sum
}

/// The value that `beats` all others, or a NaN. Watching for that apart keeps each step one instruction long.
#[inline(always)]
fn extreme<T: Copy + Default + PartialOrd>(line: &[T], beats: impl Fn(T, T) -> bool) -> T {
    let choose = |best: T, x: T| if beats(x, best) { x } else { best };
    let ((groups, tail), mut best) = (line.as_chunks::<LANES>(), line.first().copied().unwrap_or_default());
    if let Some(mut lanes) = groups.first().copied() {
        for group in groups {
            for lane in 0..LANES {
                lanes[lane] = choose(lanes[lane], group[lane]);
            }
        }
        best = merge_lanes(std::hint::black_box(lanes), choose);
    }
    let mut has_nan = false;
    for &x in line {
        has_nan |= is_nan(x);
    }
    for &x in tail {
        best = choose(best, x);
    }
    if has_nan { line.iter().copied().find(|&x| is_nan(x)).unwrap_or(best) } else { best }
}

/// That of `best` or of a NaN. Without a branch for each value, the place need not be guessed.
#[inline(always)]
fn first_place<T: Copy + PartialOrd>(line: &[T], best: T) -> usize {
    const RUN: usize = 1024;
    for (nth, run) in line.chunks(RUN).enumerate() {
        let mut first = u32::MAX;
        for (at, &x) in (0..).zip(run) {
            first = first.min(if (x == best) | is_nan(x) { at } else { u32::MAX });
        }
        if first != u32::MAX {
            return nth * RUN + first as usize;
        }
    }
    0
}

/// Floats whose exponentials are taken many at a time.
pub(crate) trait Raised: Number + Float + AsPrimitive<f64> {
    fn raise(values: &mut [Self]);
    fn from_double(value: f64) -> Self;
}

impl Raised for f32 {
    fn raise(values: &mut [Self]) {
        rten_vecmath::Exp {}.map_mut(values);
    }

    #[inline(always)]
    fn from_double(value: f64) -> Self {
        value as f32
    }
}

impl Raised for f64 {
    fn raise(values: &mut [Self]) {
        values.iter_mut().for_each(|value| *value = value.exp());
    }

    #[inline(always)]
    fn from_double(value: f64) -> Self {
        value
    }
}

/// Some lines, still in cache, with the exponential of each value's distance from its line's largest.
pub(crate) struct Exponentials<'a, T> {
    pub lines: &'a Offsets,
    pub given: &'a [T],
    pub raised: &'a [T],
    pub largest: &'a [T],
    pub sums: &'a [f64],
}

pub(crate) fn exponentials<T: Raised>(values: &[T], lines: &Offsets, mut visit: impl FnMut(Exponentials<T>)) {
    let (mut raised, mut largest, mut sums) = (Vec::new(), Vec::new(), Vec::new());
    for (lines, range) in pieces(lines) {
        let given = &values[range];
        raised.resize(given.len(), T::zero());
        largest.resize(lines.rows(), T::zero());
        sums.resize(lines.rows(), 0.0);
        widely(
            #[inline(always)]
            || {
                for (nth, largest) in largest.iter_mut().enumerate() {
                    let line = &given[lines.range(nth)];
                    prefetch::beyond(line);
                    *largest = if line.is_empty() { T::neg_infinity() } else { extreme(line, |a, b| a > b) };
                    for (shifted, &x) in raised[lines.range(nth)].iter_mut().zip(line) {
                        *shifted = x - *largest;
                    }
                }
                T::raise(&mut raised);
                for (nth, sum) in sums.iter_mut().enumerate() {
                    *sum = total(&raised[lines.range(nth)], |x| x);
                }
            },
        );
        visit(Exponentials { lines: &lines, given, raised: &raised, largest: &largest, sums: &sums });
    }
}
