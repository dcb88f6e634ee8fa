//! The screen's product in 8-bit integers, of which AVX-512 VNNI multiplies four times as many as of `float32`.

use std::arch::x86_64::*;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::screen::{BLOCK, Centred, Gate, LENGTHS, ROUNDING};
use crate::array::values::element::widely;
use crate::compute::linalg::distance::sum_terms;

/// The queries and the corpus rows whose products are held in registers together.
const PANEL: usize = 32;
const ROWS: usize = 8;

/// A longer sum of products of bytes could overflow.
const MAX_SIZE: usize = 1 << 16;

/// Where more than one pair in so many passes in vain, as in tight clusters, `float32` is the quicker screen.
const WASTE: usize = 6;

/// The tiles for which a block then takes that screen, before this one is tried again.
const RESTING_TILES: usize = 32;

/// What a vector's codes stand for.
#[derive(Clone, Copy, Default)]
struct Terms {
    scale: f32,
    /// A bound on the length of what rounding took.
    lost: f32,
    /// A bound on the length of the vector, rounded or not.
    length: f32,
}

/// Rounds each vector to codes from -127 to 127, four in a word, which `flip` is then xored with.
fn encode(vectors: &Centred, padded_rows: usize, flip: u8) -> (Vec<i32>, Vec<Terms>) {
    /// Adding it leaves the nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let size = vectors.floats.ncols();
    let (mut words, mut terms) = (vec![0i32; padded_rows * size.div_ceil(4)], vec![Terms::default(); padded_rows]);
    let (floats, mut errors) = (vectors.floats.as_slice().unwrap_or_default(), vec![0f32; size]);
    widely(
        #[inline(always)]
        || {
            for (row, (values, words)) in floats.chunks(size).zip(words.chunks_mut(size.div_ceil(4))).enumerate() {
                let mut largest = (LENGTHS.start as f32).to_bits();
                for value in values {
                    largest = largest.max(value.abs().to_bits());
                }
                let (scale, factor) = (f32::from_bits(largest) / 127.0, 127.0 / f32::from_bits(largest));
                let codes = bytemuck::cast_slice_mut::<i32, u8>(words);
                for ((code, error), value) in codes.iter_mut().zip(&mut errors).zip(values) {
                    let rounded = value * factor + ROUNDER;
                    (*code, *error) = (rounded.to_bits() as u8 ^ flip, value * factor - (rounded - ROUNDER));
                }
                let (rounded_off, length) = (sum_terms(&errors, &errors, |x, _| x * x).sqrt(), vectors.lengths[row]);
                let lost = 1.001 * rounded_off * scale + ROUNDING * length;
                terms[row] = Terms { scale, lost, length: length + lost };
            }
        },
    );
    (words, terms)
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Lanes<T>([T; PANEL]);

/// Queries side by side.
#[derive(Default)]
struct Panel {
    words: Vec<Lanes<i32>>,
    /// Undoes the 128 by which the corpus's codes are raised, since one operand must be unsigned.
    start: Lanes<i32>,
    scale: Lanes<f32>,
    lost: Lanes<f32>,
    length: Lanes<f32>,
}

pub(super) struct ByteScreen {
    panels: Vec<Panel>,
    /// For each block.
    resting: Vec<AtomicUsize>,
}

impl ByteScreen {
    /// `None` where the processor or the vectors do not allow it.
    pub(super) fn new(queries: &Centred) -> Option<Self> {
        let (count, size) = queries.floats.dim();
        if size > MAX_SIZE || !is_x86_feature_detected!("avx512f") || !is_x86_feature_detected!("avx512vnni") {
            return None;
        }
        let ((words, terms), width) = (encode(queries, count, 0), size.div_ceil(4));
        let panel = |(words, terms): (&[i32], &[Terms])| {
            let mut panel = Panel { words: vec![Lanes::default(); width], ..Panel::default() };
            for (lane, (words, terms)) in words.chunks(width).zip(terms).enumerate() {
                panel.words.iter_mut().zip(words).for_each(|(lanes, &word)| lanes.0[lane] = word);
                let codes = bytemuck::cast_slice::<i32, i8>(words);
                panel.start.0[lane] = -128 * codes.iter().map(|&code| i32::from(code)).sum::<i32>();
                (panel.scale.0[lane], panel.lost.0[lane], panel.length.0[lane]) =
                    (terms.scale, terms.lost, terms.length);
            }
            panel
        };
        let panels = words.chunks(PANEL * width).zip(terms.chunks(PANEL)).map(panel).collect();
        Some(Self { panels, resting: (0..count.div_ceil(BLOCK)).map(|_| AtomicUsize::new(0)).collect() })
    }

    pub(super) fn against<'a>(&'a self, tile: &'a Centred, offsets: &[f32]) -> ByteTile<'a> {
        let mut offsets = offsets.to_vec();
        offsets.resize(offsets.len().next_multiple_of(ROWS), 0.0);
        ByteTile { screen: self, tile, offsets, encoded: None }
    }
}

/// A tile of the corpus, which is encoded once a block needs it.
pub(super) struct ByteTile<'a> {
    screen: &'a ByteScreen,
    tile: &'a Centred,
    offsets: Vec<f32>,
    encoded: Option<(Vec<i32>, Vec<Terms>)>,
}

impl ByteTile<'_> {
    /// Sifts the pairs of a block of queries, or says that another screen should.
    pub(super) fn sift(&mut self, block: Range<usize>, gate: &mut Gate) -> bool {
        let resting = &self.screen.resting[block.start / BLOCK];
        if resting.fetch_update(Relaxed, Relaxed, |tiles| tiles.checked_sub(1)).is_ok() {
            return false;
        }
        let (words, terms) = &*self.encoded.get_or_insert_with(|| encode(self.tile, self.offsets.len(), 0x80));
        let (rows, mut wasted) = (self.tile.lengths.len(), 0);
        for first in block.clone().step_by(PANEL) {
            let (panel, lanes) = (&self.screen.panels[first / PANEL], PANEL.min(block.end - first));
            let mut needed = Lanes([0.0; PANEL]);
            (0..lanes).for_each(|lane| needed.0[lane] = gate.needed(first + lane));
            let groups =
                words.chunks(ROWS * panel.words.len()).zip(terms.as_chunks().0).zip(self.offsets.as_chunks().0);
            for (nth, ((words, terms), offsets)) in groups.enumerate() {
                // SAFETY: a `ByteScreen` is made only where the processor has both features.
                let masks = unsafe { passing(panel, &needed, words, terms, offsets) };
                for (row, mask) in (nth * ROWS..rows).zip(masks) {
                    let mut mask = mask & (u32::MAX >> (PANEL - lanes));
                    while mask != 0 {
                        let lane = mask.trailing_zeros() as usize;
                        mask &= mask - 1;
                        match gate.pass(first + lane, row) {
                            true => needed.0[lane] = gate.needed(first + lane),
                            false => wasted += 1,
                        }
                    }
                }
            }
        }
        if wasted * WASTE > block.len() * rows {
            resting.store(RESTING_TILES, Relaxed);
        }
        true
    }
}

impl Lanes<i32> {
    #[inline(always)]
    fn halves(&self) -> [__m512i; 2] {
        // SAFETY: both are 128 bytes in which any bits are valid.
        unsafe { std::mem::transmute(self.0) }
    }
}

impl Lanes<f32> {
    #[inline(always)]
    fn halves(&self) -> [__m512; 2] {
        // SAFETY: both are 128 bytes in which any bits are valid.
        unsafe { std::mem::transmute(self.0) }
    }
}

/// For each row, a bit for each query whose bound is not short of what it needs.
#[target_feature(enable = "avx512f,avx512vnni")]
fn passing(
    panel: &Panel,
    needed: &Lanes<f32>,
    words: &[i32],
    terms: &[Terms; ROWS],
    offsets: &[f32; ROWS],
) -> [u32; ROWS] {
    let width = panel.words.len();
    let rows: [&[i32]; ROWS] = std::array::from_fn(|row| &words[row * width..][..width]);
    let mut sums = [panel.start.halves(); ROWS];
    for (at, queries) in panel.words.iter().enumerate() {
        let [low, high] = queries.halves();
        for (sums, row) in sums.iter_mut().zip(rows) {
            let codes = _mm512_set1_epi32(row[at]);
            *sums = [_mm512_dpbusd_epi32(sums[0], codes, low), _mm512_dpbusd_epi32(sums[1], codes, high)];
        }
    }
    let [scale, lost, length, needed] = [&panel.scale, &panel.lost, &panel.length, needed].map(Lanes::<f32>::halves);
    let mut masks = [0; ROWS];
    for row in 0..ROWS {
        for half in 0..2 {
            let scale = _mm512_mul_ps(scale[half], _mm512_set1_ps(terms[row].scale));
            let bound = _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums[row][half]), scale, _mm512_set1_ps(offsets[row]));
            let bound = _mm512_fmadd_ps(lost[half], _mm512_set1_ps(terms[row].length), bound);
            let bound = _mm512_fmadd_ps(length[half], _mm512_set1_ps(terms[row].lost), bound);
            masks[row] |= u32::from(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(bound, needed[half])) << (16 * half);
        }
    }
    masks
}
