//! The segmented reduce behind every reduction inside a row.

use arrow::array::ArrayRef;
use num_traits::AsPrimitive;

use super::extremes::{larger, smaller};
use super::line_folds::Lines;
use crate::array::values::cast::{has_nan, pack, round_to, to_dtype, truths};
use crate::array::values::element::{Element, Number, slice, vectorized, with_float, with_integer, with_number};
use crate::array::values::prefetch;
use crate::{DType, Offsets, Result};

/// `repeat` consecutive segments, each `len` lines of `inner` values that reduce to one line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segments {
    pub repeat: usize,
    pub len: usize,
    pub inner: usize,
    /// What `len` would be with the unstored zeros of a sparse tensor.
    pub count: usize,
}

impl Segments {
    pub(crate) fn new(repeat: usize, len: usize, inner: usize) -> Self {
        Self { repeat, len, inner, count: len }
    }
}

/// All the segments of a column, in order.
#[derive(Clone, Copy)]
pub(crate) enum Cuts<'a> {
    Listed(&'a [Segments]),
    /// A segment for each list, with `along` lines to an item. Written out, they could outweigh the values.
    Lists {
        offsets: &'a Offsets,
        along: usize,
        inner: usize,
    },
}

impl Cuts<'_> {
    #[inline(always)]
    pub(super) fn iter(self) -> impl Iterator<Item = Segments> {
        let count = match self {
            Self::Listed(segments) => segments.len(),
            Self::Lists { offsets, .. } => offsets.rows(),
        };
        (0..count).map(
            #[inline(always)]
            move |nth| match self {
                Self::Listed(segments) => segments[nth],
                Self::Lists { offsets, along, inner } => Segments::new(1, offsets.range(nth).len() * along, inner),
            },
        )
    }

    fn outputs(self) -> usize {
        match self {
            Self::Listed(segments) => segments.iter().map(|segment| segment.repeat * segment.inner).sum(),
            Self::Lists { offsets, inner, .. } => offsets.rows() * inner,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fold {
    Plain(Reduction),
    /// The vector norm of an order.
    Norm(f64),
    SkippingNan(Reduction),
    Quantile {
        share: f64,
        skips_nan: bool,
    },
    LogSumExp,
}

impl Fold {
    pub(crate) fn new(reduction: Reduction, skips_nan: bool) -> Self {
        if skips_nan { Self::SkippingNan(reduction) } else { Self::Plain(reduction) }
    }

    /// The same for values among which there is no NaN.
    pub(crate) fn plain(self) -> Self {
        match self {
            Self::SkippingNan(reduction) => Self::Plain(reduction),
            Self::Quantile { share, .. } => Self::Quantile { share, skips_nan: false },
            other => other,
        }
    }

    pub(crate) fn dtype(self, input: DType) -> Result<DType> {
        input.require_number()?;
        Ok(match self.plain() {
            Self::Plain(Reduction::Sum | Reduction::Prod) => input.sum_type(),
            Self::Plain(Reduction::Min | Reduction::Max) => input,
            Self::Plain(Reduction::ArgMax | Reduction::ArgMin) => DType::Int64,
            Self::Plain(Reduction::Any | Reduction::All) => DType::Bool,
            _ => input.mean_type(),
        })
    }

    pub(crate) fn finds_position(self) -> bool {
        matches!(self.plain(), Self::Plain(Reduction::ArgMax | Reduction::ArgMin))
    }

    pub(crate) fn needs_elements(self) -> bool {
        self.finds_position() || matches!(self.plain(), Self::Plain(Reduction::Min | Reduction::Max))
    }

    /// Whether the count of a segment says all that matters about its unstored zeros.
    pub(crate) fn can_skip_zeros(self) -> bool {
        match self {
            Self::Plain(reduction) | Self::SkippingNan(reduction) => {
                use Reduction::{Any, Mean, Std, Sum, Var};
                matches!(reduction, Sum | Mean | Std { .. } | Var { .. } | Any)
            }
            Self::Quantile { .. } | Self::LogSumExp => true,
            Self::Norm(order) => order >= 0.0,
        }
    }

    /// One value for each output of `segments`, which cover `values` in order.
    pub(crate) fn run(self, values: &ArrayRef, segments: Cuts) -> Result<ArrayRef> {
        let input = DType::from_arrow(values.data_type())?;
        let (output, working) = (self.dtype(input)?, input.working_type());
        crate::limits::check_expansion(segments.outputs().saturating_sub(values.len()), 8)?;
        let values = to_dtype(values, working)?;
        let floats = || to_dtype(&values, DType::Float64);
        let lines = || Lines::new(&values, segments);
        let float_lines = || if working.is_float() { lines() } else { Lines::new(&floats()?, segments) };
        let float = working.mean_type();
        let result = match self {
            Self::SkippingNan(_) | Self::Quantile { skips_nan: true, .. } => match has_nan(&values) {
                true => lines()?.skipping_nan(self.plain())?,
                false => self.plain().run(&values, segments)?,
            },
            Self::Quantile { share, .. } => {
                f64::into_array(with_float!(float, T => float_lines()?.quantiles::<T>(share)))
            }
            Self::LogSumExp => f64::into_array(with_float!(float, T => float_lines()?.log_sums::<T>())),
            Self::Plain(Reduction::Sum) if output.is_integer() => {
                with_integer!(working, T => integers(output, integer_sums::<T>(slice(&values), segments)),
                other => bail!(Type, "expected integers, but found {other}"))
            }
            Self::Plain(Reduction::Prod) if output.is_integer() => {
                with_integer!(working, T => integers(output, integer_products::<T>(slice(&values), segments)),
                other => bail!(Type, "expected integers, but found {other}"))
            }
            Self::Plain(Reduction::Sum) => with_float!(working, T => float_sums::<T>(slice(&values), segments)),
            Self::Plain(Reduction::Prod) => with_float!(working, T => float_products::<T>(slice(&values), segments)),
            Self::Plain(Reduction::Mean) => {
                with_number!(working, T => f64::into_array(means(slice::<T>(&values), segments)))
            }
            Self::Plain(reduction @ (Reduction::Std { ddof } | Reduction::Var { ddof })) => {
                let mut spreads = with_float!(float, T => float_lines()?.variances::<T>(ddof));
                if matches!(reduction, Reduction::Std { .. }) {
                    spreads.iter_mut().for_each(|spread| *spread = spread.sqrt());
                }
                f64::into_array(spreads)
            }
            Self::Plain(Reduction::Min) => with_number!(working, T => minima::<T>(slice(&values), segments)),
            Self::Plain(Reduction::Max) => with_number!(working, T => maxima::<T>(slice(&values), segments)),
            Self::Plain(reduction @ (Reduction::ArgMax | Reduction::ArgMin)) => {
                i64::into_array(with_number!(working, T => lines()?.positions::<T>(reduction == Reduction::ArgMax)))
            }
            Self::Plain(reduction @ (Reduction::Any | Reduction::All)) => {
                let truths = if input == DType::Bool { values.clone() } else { truths(&values)? };
                let invert = u8::from(reduction == Reduction::All);
                pack(&fold(slice::<u8>(&truths), segments, 0, |x| x ^ invert, |a, b| a | b, |found, _| found ^ invert))
            }
            Self::Norm(2.0) => with_number!(working, T => f64::into_array(euclidean(slice::<T>(&values), segments))),
            Self::Norm(order) => f64::into_array(norms(slice(&floats()?), segments, order)),
        };
        round_to(result, output)
    }
}

/// Wrapping arithmetic gives the same bits for signed and unsigned integers.
fn integers(dtype: DType, bits: Vec<i64>) -> ArrayRef {
    if dtype == DType::UInt64 { u64::into_array(bytemuck::cast_vec(bits)) } else { i64::into_array(bits) }
}

const LANES: usize = 16;

/// Merges a power of two of lanes by halves.
#[inline(always)]
pub(crate) fn merge_lanes<A: Copy, const N: usize>(mut lanes: [A; N], merge: impl Fn(A, A) -> A) -> A {
    let mut half = N / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] = merge(lanes[lane], lanes[lane + half]);
        }
        half /= 2;
    }
    lanes[0]
}

/// Reduces `groups` position by position.
#[inline(always)]
fn in_lanes<T: Copy, A: Copy, const N: usize>(
    groups: &[[T; N]],
    neutral: A,
    lift: &impl Fn(T) -> A,
    merge: &impl Fn(A, A) -> A,
) -> [A; N] {
    let mut lanes = [neutral; N];
    for group in groups {
        for lane in 0..N {
            lanes[lane] = merge(lanes[lane], lift(group[lane]));
        }
    }
    lanes
}

/// Reduces each segment: `merge` joins the `lift`ed values in any order, and `finish` gets the count too.
#[inline(always)]
fn fold<T: Copy, A: Number>(
    mut values: &[T],
    segments: Cuts,
    neutral: A,
    lift: impl Fn(T) -> A,
    merge: impl Fn(A, A) -> A,
    finish: impl Fn(A, usize) -> A,
) -> Vec<A> {
    let mut out = Vec::with_capacity(segments.outputs());
    vectorized(
        #[inline(always)]
        || {
            if let Cuts::Lists { offsets, along, inner: 1 } = segments
                && !A::DTYPE.is_float()
            {
                // Lists are short, so even choosing a loop for each would show.
                for list in offsets.ranges() {
                    let list = &values[list.start * along..list.end * along];
                    prefetch::beyond(list);
                    out.push(finish(list.iter().fold(neutral, |so_far, &x| merge(so_far, lift(x))), list.len()));
                }
                return;
            }
            for Segments { repeat, len, inner, count } in segments.iter() {
                let part;
                (part, values) = values.split_at(repeat * len * inner);
                if inner == 1 {
                    prefetch::beyond(part);
                }
                macro_rules! short {
                    ($len:literal) => {
                        out.extend(part.as_chunks::<$len>().0.iter().map(|group| {
                            finish(group.iter().fold(neutral, |so_far, &x| merge(so_far, lift(x))), count)
                        }))
                    };
                }
                match (len, inner) {
                    (0, _) | (_, 0) => out.resize(out.len() + repeat * inner, finish(neutral, count)),
                    (3, 1) => short!(3),
                    (4, 1) => short!(4),
                    // Any order gives the same integer, so the compiler may choose its own lanes.
                    (_, 1) if !A::DTYPE.is_float() => {
                        for nth in 0..repeat {
                            let mut total = neutral;
                            for &x in &part[nth * len..][..len] {
                                total = merge(total, lift(x));
                            }
                            out.push(finish(total, count));
                        }
                    }
                    (..LANES, 1) => {
                        let start = out.len();
                        out.resize(start + repeat, neutral);
                        for (total, segment) in out[start..].iter_mut().zip(part.chunks_exact(len)) {
                            let (groups, tail) = segment.as_chunks::<4>();
                            let most = merge_lanes(in_lanes(groups, neutral, &lift, &merge), &merge);
                            *total = finish(tail.iter().fold(most, |so_far, &x| merge(so_far, lift(x))), count);
                        }
                    }
                    (_, 1) => {
                        for segment in part.chunks_exact(len) {
                            let (groups, tail) = segment.as_chunks::<LANES>();
                            let mut total = tail.iter().fold(neutral, |so_far, &x| merge(so_far, lift(x)));
                            // Short runs keep the rounding error of a long sum close to that of pairwise summation.
                            for run in groups.chunks(256) {
                                let lanes = in_lanes(run, neutral, &lift, &merge);
                                // As in `sum_terms`, hiding the last steps keeps the vectors of the loop wide.
                                total = merge(total, merge_lanes(std::hint::black_box(lanes), &merge));
                            }
                            out.push(finish(total, count));
                        }
                    }
                    _ => {
                        // Short lines, such as the channels of pixels, are merged many at a time to fill the vectors.
                        let width = if inner < LANES && len >= 4 * LANES { inner * 2 * LANES } else { inner };
                        for segment in part.chunks_exact(len * inner) {
                            let start = out.len();
                            out.resize(start + width, neutral);
                            for line in segment.chunks(width) {
                                out[start..]
                                    .iter_mut()
                                    .zip(line)
                                    .for_each(|(so_far, &x)| *so_far = merge(*so_far, lift(x)));
                            }
                            let (totals, others) = out[start..].split_at_mut(inner);
                            for line in others.chunks_exact(inner) {
                                totals.iter_mut().zip(line).for_each(|(total, &other)| *total = merge(*total, other));
                            }
                            totals.iter_mut().for_each(|total| *total = finish(*total, count));
                            out.truncate(start + inner);
                        }
                    }
                }
            }
        },
    );
    out
}

fn integer_sums<T: AsPrimitive<i64>>(values: &[T], segments: Cuts) -> Vec<i64> {
    fold(values, segments, 0, T::as_, i64::wrapping_add, |sum, _| sum)
}

fn integer_products<T: AsPrimitive<i64>>(values: &[T], segments: Cuts) -> Vec<i64> {
    fold(values, segments, 1, T::as_, i64::wrapping_mul, |product, _| product)
}

fn float_sums<T: AsPrimitive<f64>>(values: &[T], segments: Cuts) -> ArrayRef {
    f64::into_array(fold(values, segments, 0.0, T::as_, |a, b| a + b, |sum, _| sum))
}

fn float_products<T: AsPrimitive<f64>>(values: &[T], segments: Cuts) -> ArrayRef {
    f64::into_array(fold(values, segments, 1.0, T::as_, |a, b| a * b, |product, _| product))
}

fn minima<T: Number>(values: &[T], segments: Cuts) -> ArrayRef
where
    f64: AsPrimitive<T>,
{
    T::into_array(fold(values, segments, f64::INFINITY.as_(), |x| x, smaller, |found, _| found))
}

fn maxima<T: Number>(values: &[T], segments: Cuts) -> ArrayRef
where
    f64: AsPrimitive<T>,
{
    T::into_array(fold(values, segments, f64::NEG_INFINITY.as_(), |x| x, larger, |found, _| found))
}

fn means<T: AsPrimitive<f64>>(values: &[T], segments: Cuts) -> Vec<f64> {
    fold(values, segments, 0.0, |x| x.as_(), |a, b| a + b, |sum, count| sum / count as f64)
}

fn euclidean<T: AsPrimitive<f64>>(values: &[T], segments: Cuts) -> Vec<f64> {
    fold(values, segments, 0.0, |x| x.as_() * x.as_(), |a, b| a + b, |sum: f64, _| sum.sqrt())
}

fn norms(values: &[f64], segments: Cuts, order: f64) -> Vec<f64> {
    let unless_empty = |norm: f64, count: usize| if count == 0 { 0.0 } else { norm };
    match order {
        f64::INFINITY => fold(values, segments, 0.0, f64::abs, larger, |found, _| found),
        f64::NEG_INFINITY => fold(values, segments, f64::INFINITY, f64::abs, smaller, unless_empty),
        0.0 => fold(values, segments, 0.0, |x| f64::from(x != 0.0), |a, b| a + b, |count, _| count),
        1.0 => fold(values, segments, 0.0, f64::abs, |a, b| a + b, |sum, _| sum),
        _ => fold(
            values,
            segments,
            0.0,
            |x| x.abs().powf(order),
            |a, b| a + b,
            |sum: f64, count| unless_empty(sum.powf(order.recip()), count),
        ),
    }
}

/// A way to make one value out of many, with NumPy's result types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Integers widen to 64 bits and wrap around; floats are added up in `float64`.
    Sum,
    /// Integers widen to 64 bits and wrap around.
    Prod,
    /// NaN if there are no elements.
    Mean,
    /// An empty dense axis is an error, and an empty list gives null.
    Min,
    /// An empty dense axis is an error, and an empty list gives null.
    Max,
    /// The standard deviation.
    Std {
        /// What is taken from the count before dividing by it.
        ddof: usize,
    },
    /// The first position of the maximum, flat if there are several axes.
    ArgMax,
    /// The first position of the minimum, flat if there are several axes.
    ArgMin,
    /// Whether any element is true or non-zero.
    Any,
    /// Whether every element is true or non-zero.
    All,
    /// The variance.
    Var {
        /// What is taken from the count before dividing by it.
        ddof: usize,
    },
}
