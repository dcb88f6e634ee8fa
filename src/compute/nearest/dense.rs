//! The exact scores of dense vectors, for the pairs that a screen lets through.

use arrow::buffer::ScalarBuffer;
use num_traits::AsPrimitive;

use super::best::Offers;
use super::screen::{Judge, Screen};
use super::{Metric, Scorer};
use crate::array::values::cast::bits_of;
use crate::array::values::element::{Number, slice, widely};
use crate::array::values::prefetch;
use crate::compute::linalg::distance::{Measure, with_care};
use crate::{Result, TensorArray};

/// For fewer queries, scoring a row costs less than readying it for a screen.
const SCREENED_QUERIES: usize = 6;

/// A tile of the corpus stays in cache while all queries pass by.
const TILE_ELEMENTS: usize = 1 << 17;
const TILE_ROWS: usize = 256;

pub(super) trait Real: Number + AsPrimitive<f64> {}

impl Real for f32 {}
impl Real for f64 {}

/// Adds up a term for each pair in `float64`, in an order that no processor changes.
#[inline(always)]
pub(super) fn wide_sum<T: Real>(a: &[T], b: &[T], term: impl Fn(f64, f64) -> f64) -> f64 {
    const LANES: usize = 16;
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane].as_(), b[lane].as_());
        }
    }
    // Seeing the last steps, the compiler narrows the vectors of the loop above.
    let (lanes, mut quarters, mut tail) = (std::hint::black_box(lanes), [0.0; 4], 0.0);
    for lane in 0..4 {
        quarters[lane] = (lanes[lane] + lanes[lane + 4]) + (lanes[lane + 8] + lanes[lane + 12]);
    }
    for (a, b) in a_tail.iter().zip(b_tail) {
        tail += term(a.as_(), b.as_());
    }
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]) + tail
}

/// Whether a sum of squares, and the product of two, is clear of overflow and underflow.
pub(super) fn is_ordinary(squares: f64) -> bool {
    (1e-150..1e150).contains(&squares)
}

/// Rows of one size. For a cosine each comes with the sum of its squares, which is 0 only for a row of zeros.
#[derive(Clone, Copy)]
pub(super) struct Vectors<'a, T> {
    pub values: &'a [T],
    pub size: usize,
    pub squares: &'a [f64],
}

impl<'a, T> Vectors<'a, T> {
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> &'a [T] {
        &self.values[row * self.size..][..self.size]
    }

    pub(super) fn len(&self) -> usize {
        self.squares.len()
    }
}

fn squares_of<T: Real>(values: &[T], size: usize, rows: usize, metric: Metric) -> Vec<f64> {
    let mut all = vec![0.0; rows];
    widely(
        #[inline(always)]
        || {
            for (row, squares) in all.iter_mut().enumerate().take(if metric == Metric::Cosine { rows } else { 0 }) {
                let row = &values[row * size..][..size];
                prefetch::beyond(row);
                *squares = wide_sum(row, row, |x, _| x * x);
                if *squares == 0.0 && row.iter().any(|value| value.as_() != 0.0) {
                    *squares = f64::MIN_POSITIVE;
                }
            }
        },
    );
    all
}

pub(super) struct Dense<T: Real> {
    metric: Metric,
    values: ScalarBuffer<T>,
    size: usize,
    squares: Vec<f64>,
    screen: Option<Screen>,
}

impl<T: Real> Dense<T> {
    pub(super) fn new(queries: &TensorArray, metric: Metric) -> Self {
        let values = bits_of::<T>(queries.flat_values());
        let size = values.len() / queries.len;
        let squares = squares_of(&values, size, queries.len, metric);
        let is_screened = queries.len >= SCREENED_QUERIES && size > 0;
        let screen = is_screened.then(|| Screen::new(Vectors { values: &values, size, squares: &squares }, metric));
        Self { metric, values, size, squares, screen }
    }
}

impl<T: Real> Scorer for Dense<T> {
    fn score(&self, corpus: &TensorArray, offers: &mut Offers) -> Result<()> {
        let (metric, size, all) = (self.metric, self.size, slice::<T>(corpus.flat_values()));
        let queries = Vectors { values: &self.values, size, squares: &self.squares };
        let tile_rows = (TILE_ELEMENTS / size.max(1)).clamp(8, TILE_ROWS) / 8 * 8;
        for first in (0..corpus.len).step_by(tile_rows) {
            let rows = tile_rows.min(corpus.len - first);
            let values = &all[first * size..][..rows * size];
            let tile = Vectors { values, size, squares: &squares_of(values, size, rows, metric) };
            let mut exact = Exact { metric, queries, tile, first, offers };
            match &self.screen {
                Some(screen) => screen.sift(tile, &mut exact),
                None => (0..rows).for_each(|row| (0..queries.len()).for_each(|query| _ = exact.judge(query, row))),
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        8 * self.squares.len() + self.screen.as_ref().map_or(0, Screen::bytes)
    }
}

struct Exact<'a, 'b, T> {
    metric: Metric,
    queries: Vectors<'a, T>,
    tile: Vectors<'a, T>,
    first: usize,
    offers: &'a mut Offers<'b>,
}

impl<T: Real> Judge for Exact<'_, '_, T> {
    fn bar(&self, query: usize) -> f64 {
        self.offers.bar(query)
    }

    fn judge(&mut self, query: usize, row: usize) -> bool {
        let (metric, x, y) = (self.metric, self.queries.row(query), self.tile.row(row));
        let (squares_x, squares_y) = (self.queries.squares[query], self.tile.squares[row]);
        let score = widely(
            #[inline(always)]
            move || match metric {
                Metric::Cosine if is_ordinary(squares_x) && is_ordinary(squares_y) => {
                    (wide_sum(x, y, |x, y| x * y) / (squares_x * squares_y).sqrt()).clamp(-1.0, 1.0)
                }
                Metric::Cosine if (squares_x + squares_y).is_nan() => f64::NAN,
                Metric::Cosine if squares_x == 0.0 || squares_y == 0.0 => 0.0,
                Metric::Cosine => with_care(x, y, Measure::Cosine),
                Metric::L2 => match wide_sum(x, y, |x, y| (x - y) * (x - y)) {
                    // Squares of `float32` neither overflow nor underflow.
                    squares if is_ordinary(squares) || squares.is_nan() || T::DTYPE.width() < 8 => squares.sqrt(),
                    _ => with_care(x, y, Measure::Distance),
                },
                _ => wide_sum(x, y, |x, y| x * y),
            },
        );
        self.offers.offer(query, self.first + row, score)
    }
}
