//! Rules out pairs of dense vectors by an upper bound on their merit.
//!
//! Each metric is put in the form `q · c + offset(q) + offset(c)`. For `l2` that is minus half the squared distance,
//! and for `cosine` the same of unit vectors, both after taking away the queries' centre, so that what a cluster has
//! in common costs no precision. For `dot` only the queries are centred. The product is taken in bytes or in `float32`,
//! and by Cauchy-Schwarz its error is at most what rounding took from each vector times the length of the other.
//!
//! A vector that `float32` cannot serve has an infinite offset. A pair is ruled out only by `<`, so NaN passes too.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, s};

use super::Metric;
#[cfg(target_arch = "x86_64")]
use super::byte_screen::ByteScreen;
use super::dense::{Real, Vectors, is_ordinary, wide_sum};
use crate::array::values::element::widely;

/// Queries that take the same screen.
pub(super) const BLOCK: usize = 256;

/// Covers the few roundings to `float32` of one quantity, each of at most 6e-8.
pub(super) const ROUNDING: f32 = 2e-6;

/// Products of such lengths are normal `float32` numbers, even times [`ROUNDING`].
pub(super) const LENGTHS: Range<f64> = 1e-15..1e15;

const CENTRE_SAMPLE: usize = 63;

/// Scores the pairs that pass.
pub(super) trait Judge {
    /// The merit that a match must reach.
    fn bar(&self, query: usize) -> f64;

    /// Whether the pair is among the best so far.
    fn judge(&mut self, query: usize, row: usize) -> bool;
}

/// Vectors in the screen's form. Lengths and offsets err upwards.
pub(super) struct Centred {
    pub floats: Array2<f32>,
    pub lengths: Vec<f32>,
    pub offsets: Vec<f64>,
}

pub(super) struct Screen {
    metric: Metric,
    centre: Vec<f64>,
    /// A bound on the relative error of a sum over a vector in `float64`.
    wide_error: f64,
    queries: Centred,
    #[cfg(target_arch = "x86_64")]
    in_bytes: Option<ByteScreen>,
}

fn factor_of<T>(vectors: Vectors<T>, row: usize, metric: Metric) -> f64 {
    match vectors.squares[row] {
        _ if metric != Metric::Cosine => 1.0,
        squares if is_ordinary(squares) => squares.sqrt().recip(),
        _ => f64::NAN,
    }
}

/// Medians, which a stray query does not move.
fn centre_of<T: Real>(queries: Vectors<T>, metric: Metric) -> Vec<f64> {
    let rows = (0..queries.len()).step_by(queries.len().div_ceil(CENTRE_SAMPLE));
    let sample: Vec<_> = rows.map(|row| (queries.row(row), factor_of(queries, row, metric))).collect();
    let mut column = Vec::with_capacity(sample.len());
    let median = |at: usize| {
        column.clear();
        column.extend(sample.iter().map(|(row, factor)| row[at].as_() * factor).filter(|value| value.is_finite()));
        let middle = column.len() / 2;
        if column.is_empty() { 0.0 } else { *column.select_nth_unstable_by(middle, f64::total_cmp).1 }
    };
    (0..queries.size).map(median).collect()
}

impl Screen {
    pub(super) fn new<T: Real>(queries: Vectors<T>, metric: Metric) -> Self {
        let mut screen = Self {
            metric,
            centre: centre_of(queries, metric),
            wide_error: (queries.size + 16) as f64 * f64::EPSILON,
            queries: Centred { floats: Array2::zeros((0, 0)), lengths: Vec::new(), offsets: Vec::new() },
            #[cfg(target_arch = "x86_64")]
            in_bytes: None,
        };
        screen.queries = screen.centred(queries, false);
        #[cfg(target_arch = "x86_64")]
        {
            screen.in_bytes = ByteScreen::new(&screen.queries);
        }
        screen
    }

    pub(super) fn bytes(&self) -> usize {
        self.queries.floats.len() * (size_of::<f32>() + 1) + self.queries.lengths.len() * 32
    }

    fn centred<T: Real>(&self, vectors: Vectors<T>, is_corpus: bool) -> Centred {
        let (rows, centre, is_dot) = (vectors.len(), &self.centre[..], self.metric == Metric::Dot);
        let (mut lengths, mut offsets) = (vec![0.0; rows], vec![f64::INFINITY; rows]);
        let (mut floats, mut wide) = (Vec::with_capacity(rows * vectors.size), vec![0.0; vectors.size]);
        let shift = if is_dot && is_corpus { 0.0 } else { 1.0 };
        widely(
            #[inline(always)]
            || {
                let centre_length = wide_sum(centre, centre, |x, _| x * x).sqrt().max(LENGTHS.start);
                for row in 0..rows {
                    let factor = factor_of(vectors, row, self.metric);
                    for ((wide, value), centre) in wide.iter_mut().zip(vectors.row(row)).zip(centre) {
                        *wide = value.as_() * factor - centre * shift;
                    }
                    let squares = wide_sum(&wide, &wide, |x, _| x * x);
                    let length = squares.sqrt() + LENGTHS.start;
                    let offset = match (is_dot, is_corpus) {
                        (false, _) => -0.5 * squares * (1.0 - self.wide_error),
                        (true, false) => 0.0,
                        _ => wide_sum(&wide, centre, |x, y| x * y) + 2.0 * self.wide_error * centre_length * length,
                    };
                    if LENGTHS.contains(&length) && offset.abs() < LENGTHS.end * LENGTHS.end {
                        (lengths[row], offsets[row]) = (length as f32 * (1.0 + ROUNDING), offset);
                    } else {
                        wide.fill(0.0);
                    }
                    floats.extend(wide.iter().map(|&value| value as f32));
                }
            },
        );
        let floats = Array2::from_shape_vec((rows, vectors.size), floats).expect("each row has been added");
        Centred { floats, lengths, offsets }
    }

    /// What the product and the corpus row's offset must add up to, rounded down.
    fn needed(&self, query: usize, bar: f64) -> f32 {
        let target = match self.metric {
            Metric::Cosine => bar - 1.0 - 8.0 * self.wide_error,
            Metric::L2 => -0.5 * bar * bar * (1.0 + 2.0 * self.wide_error),
            _ => bar,
        };
        -rounded_up(self.queries.offsets[query] - target)
    }

    /// Has `judge` score each pair of a query and a row of `tile` that may reach the query's bar.
    pub(super) fn sift<T: Real>(&self, tile: Vectors<T>, judge: &mut dyn Judge) {
        let tile = self.centred(tile, true);
        let offsets: Vec<_> = tile.offsets.iter().map(|&offset| rounded_up(offset)).collect();
        #[cfg(target_arch = "x86_64")]
        let mut in_bytes = self.in_bytes.as_ref().map(|screen| screen.against(&tile, &offsets));
        let count = self.queries.lengths.len();
        for block in (0..count).step_by(BLOCK).map(|first| first..count.min(first + BLOCK)) {
            let mut gate = Gate { screen: self, judge };
            #[cfg(target_arch = "x86_64")]
            if in_bytes.as_mut().is_some_and(|bytes| bytes.sift(block.clone(), &mut gate)) {
                continue;
            }
            self.sift_floats(block, &tile, &offsets, &mut gate);
        }
    }

    fn sift_floats(&self, block: Range<usize>, tile: &Centred, offsets: &[f32], gate: &mut Gate) {
        const LANES: usize = 32;
        let mut products = Array2::zeros((block.len(), offsets.len()));
        general_mat_mul(1.0, &self.queries.floats.slice(s![block.clone(), ..]), &tile.floats.t(), 0.0, &mut products);
        // That of a sum of so many terms, in whatever order.
        let error = (tile.floats.ncols() as f32 * f32::EPSILON / 2.0).exp_m1() + ROUNDING;
        let products = products.into_raw_vec_and_offset().0;
        widely(
            #[inline(always)]
            || {
                for (query, products) in block.zip(products.chunks(offsets.len())) {
                    let (doubt, mut needed) = (error * self.queries.lengths[query], gate.needed(query));
                    let lanes = products.chunks(LANES).zip(offsets.chunks(LANES)).zip(tile.lengths.chunks(LANES));
                    for (nth, ((products, offsets), lengths)) in lanes.enumerate() {
                        let bounds = || products.iter().zip(offsets).zip(lengths).map(|((p, o), l)| p + o + doubt * l);
                        if bounds().fold(true, |all, bound| all & (bound < needed)) {
                            continue;
                        }
                        for (lane, bound) in bounds().enumerate() {
                            let falls_short = bound < needed;
                            if !falls_short && gate.pass(query, nth * LANES + lane) {
                                needed = gate.needed(query);
                            }
                        }
                    }
                }
            },
        );
    }
}

/// Leaves room for the additions that follow.
fn rounded_up(value: f64) -> f32 {
    let near = value as f32;
    if near.is_finite() { near + near.abs() * ROUNDING } else { near }
}

/// What a screen asks about a query, and hands its pairs to.
pub(super) struct Gate<'a> {
    screen: &'a Screen,
    judge: &'a mut dyn Judge,
}

impl Gate<'_> {
    pub(super) fn needed(&self, query: usize) -> f32 {
        self.screen.needed(query, self.judge.bar(query))
    }

    /// Whether the pair is among the best so far.
    pub(super) fn pass(&mut self, query: usize, row: usize) -> bool {
        self.judge.judge(query, row)
    }
}
