//! Scores by the number of differing bits.

use arrow::array::AsArray;

use super::Scorer;
use super::best::Offers;
use crate::array::values::cast::bits_of;
use crate::array::values::element::{vectorized, with_width};
use crate::{Result, TensorArray};

/// Rows that are compared with a query together. Their words lie side by side.
const LANES: usize = 64;

/// The rows, each padded with zeros to whole words.
pub(super) struct Bits {
    words: Vec<u64>,
    width: usize,
}

impl Bits {
    pub(super) fn new(vectors: &TensorArray) -> Result<Self> {
        let (values, dtype) = (vectors.flat_values(), vectors.dtype());
        let size = values.len() / vectors.len.max(1);
        let width = if values.as_boolean_opt().is_some() { size } else { size * dtype.width() * 8 }.div_ceil(64).max(1);
        let mut words = vec![0u64; vectors.len * width];
        let rows = words.chunks_mut(width).enumerate();
        if let Some(flags) = values.as_boolean_opt() {
            for (row, words) in rows {
                let flags = flags.values().slice(row * size, size);
                words.iter_mut().zip(flags.bit_chunks().iter_padded()).for_each(|(word, bits)| *word = bits);
            }
        } else {
            let (bytes, length) = (with_width!(dtype, B => bits_of::<B>(values).into_inner()), size * dtype.width());
            for (row, words) in rows {
                bytemuck::cast_slice_mut(words)[..length].copy_from_slice(&bytes[row * length..][..length]);
            }
        }
        Ok(Self { words, width })
    }
}

impl Scorer for Bits {
    fn score(&self, corpus: &TensorArray, offers: &mut Offers) -> Result<()> {
        let (corpus, width) = (Self::new(corpus)?, self.width);
        let mut tile = vec![[0u64; LANES]; width];
        for (nth, rows) in corpus.words.chunks(LANES * width).enumerate() {
            for (lane, row) in rows.chunks(width).enumerate() {
                tile.iter_mut().zip(row).for_each(|(lanes, &word)| lanes[lane] = word);
            }
            vectorized(
                #[inline(always)]
                || {
                    for (query, words) in self.words.chunks(width).enumerate() {
                        let mut distances = [0u64; LANES];
                        for (&word, lanes) in words.iter().zip(&tile) {
                            for lane in 0..LANES {
                                distances[lane] += u64::from((word ^ lanes[lane]).count_ones());
                            }
                        }
                        let most = -offers.bar(query) as i64;
                        if distances.iter().fold(false, |found, &distance| found | (distance as i64 <= most)) {
                            for (lane, &distance) in distances.iter().enumerate().take(rows.len() / width) {
                                offers.offer(query, nth * LANES + lane, distance as f64);
                            }
                        }
                    }
                },
            );
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }
}
