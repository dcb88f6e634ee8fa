//! Scores sparse rows through an index from each position to the queries that store it.

use super::best::Offers;
use super::{Metric, Scorer};
use crate::array::values::element::vectorized;
use crate::{Result, TensorArray};

const LANES: usize = 16;

/// Far more than the quick form of a cosine can differ from the exact one.
const COSINE_MARGIN: f64 = 1e-12;

pub(super) struct Postings {
    metric: Metric,
    /// Positions with their queries and values, in order.
    entries: Vec<(usize, usize, f64)>,
    /// The first entry for each value of `position >> shift`.
    starts: Vec<usize>,
    shift: u32,
    squares: Vec<f64>,
}

/// The entries of a row, and the sum of their squares. For a cosine they are scaled, exactly, so that none overflows.
fn read_row(vectors: &TensorArray, values: &[f64], row: usize, metric: Metric, entries: &mut Vec<(usize, f64)>) -> f64 {
    let mut exponent = 0;
    if metric == Metric::Cosine {
        exponent = libm::frexp(values[vectors.span(row)].iter().fold(0.0, |most, value| value.abs().max(most))).1;
    }
    entries.clear();
    entries.extend(vectors.entries(row).map(|(position, entry)| (position, libm::scalbn(values[entry], -exponent))));
    entries.iter().fold(0.0, |sum, (_, value)| sum + value * value)
}

impl Postings {
    pub(super) fn new(queries: &TensorArray, metric: Metric) -> Result<Self> {
        let (values, mut row) = (queries.values::<f64>()?, Vec::new());
        let (mut entries, mut squares) = (Vec::with_capacity(values.len()), Vec::with_capacity(queries.len));
        for query in 0..queries.len {
            squares.push(read_row(queries, values, query, metric, &mut row));
            entries.extend(row.iter().map(|&(position, value)| (position, query, value)));
        }
        entries.sort_unstable_by_key(|&(position, query, _)| (position, query));
        let last = entries.last().map_or(0, |entry| entry.0);
        let shift = (last / (2 * entries.len() + 1) + 1).next_power_of_two().ilog2();
        let mut starts = vec![0; (last >> shift) + 2];
        entries.iter().for_each(|entry| starts[(entry.0 >> shift) + 1] += 1);
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        Ok(Self { metric, entries, starts, shift, squares })
    }

    #[inline(always)]
    fn at(&self, position: usize) -> impl Iterator<Item = &(usize, usize, f64)> {
        let bounds = self.starts.get(position >> self.shift..).and_then(|rest| rest.first_chunk());
        let bucket = bounds.map_or(&[][..], |&[start, end]| &self.entries[start..end]);
        bucket[bucket.partition_point(|entry| entry.0 < position)..].iter().take_while(move |entry| entry.0 == position)
    }

    /// What a product is multiplied by for the vector with these squares.
    fn factor(&self, squares: f64) -> f64 {
        if self.metric == Metric::Cosine && squares != 0.0 { squares.sqrt().recip() } else { 1.0 }
    }

    fn exact(&self, product: f64, squares: [f64; 2]) -> f64 {
        match self.metric {
            Metric::Cosine if squares.contains(&0.0) && !(squares[0] + squares[1]).is_nan() => 0.0,
            Metric::Cosine if !(squares[0] + squares[1]).is_finite() => f64::NAN,
            Metric::Cosine => (product / (squares[0] * squares[1]).sqrt()).clamp(-1.0, 1.0),
            _ => product,
        }
    }
}

impl Scorer for Postings {
    fn score(&self, corpus: &TensorArray, offers: &mut Offers) -> Result<()> {
        let (values, count) = (corpus.values::<f64>()?, self.squares.len());
        let margin = if self.metric == Metric::Cosine { COSINE_MARGIN } else { 0.0 };
        let in_lanes = |value: &dyn Fn(usize) -> f64, padding: f64| -> Vec<f64> {
            (0..count.next_multiple_of(LANES)).map(|query| if query < count { value(query) } else { padding }).collect()
        };
        let factors = in_lanes(&|query| self.factor(self.squares[query]), 0.0);
        let mut bars = in_lanes(&|query| offers.bar(query) - margin, f64::INFINITY);
        let (mut products, mut entries) = (vec![0.0; bars.len()], Vec::new());
        for row in 0..corpus.len {
            let squares = read_row(corpus, values, row, self.metric, &mut entries);
            for &(position, value) in &entries {
                self.at(position).for_each(|&(_, query, theirs)| products[query] += value * theirs);
            }
            let factor = self.factor(squares);
            vectorized(
                #[inline(always)]
                || {
                    let lanes = products.as_chunks_mut::<LANES>().0.iter_mut().zip(bars.as_chunks_mut::<LANES>().0);
                    for (nth, ((products, bars), factors)) in lanes.zip(factors.as_chunks::<LANES>().0).enumerate() {
                        let falls_short = |lane: usize| products[lane] * factors[lane] * factor < bars[lane];
                        if !(0..LANES).fold(true, |all, lane| all & falls_short(lane)) {
                            for (lane, query) in (nth * LANES..count).take(LANES).enumerate() {
                                offers.offer(query, row, self.exact(products[lane], [self.squares[query], squares]));
                                bars[lane] = offers.bar(query) - margin;
                            }
                        }
                        *products = [0.0; LANES];
                    }
                },
            );
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + 8 * (self.starts.len() + self.squares.len())
    }
}
