//! Functions of `float32` without branches, so that their loops become vector code.
//!
//! They work in `float64`, where a short Taylor series is enough for one ULP. Each gives NaN for what it leaves to the
//! exact function. Multiplications are fused explicitly, so every processor gives the same bits.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, LOG10_E, PI, SQRT_2};

use super::unary::STRETCH;
use crate::array::values::element::widely;
use crate::array::values::prefetch;
use crate::compute::loops::broadcast::stretches;

/// Adding it rounds to an integer, which is then in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// What `PI` lacks.
const PI_REST: f64 = 1.224_646_799_147_353_2e-16;
/// Below this, the odd functions equal their argument in `float32`.
const TINY: f64 = 1e-5;

/// Applies `quick` to operands that repeat in cycles, and `exact` wherever that gives NaN.
#[inline(always)]
pub(super) fn quickly(
    [a, b]: [&[f32]; 2],
    total: usize,
    quick: impl Fn(f64, f64) -> f64,
    exact: &dyn Fn(f32, f32) -> f32,
) -> Vec<f32> {
    widely(
        #[inline(always)]
        move || {
            let (mut out, mut made) = (Vec::with_capacity(total), [0.0; STRETCH]);
            for ([i, j], count) in stretches([a.len(), b.len()], total) {
                for (a, b) in a[i..][..count].chunks(STRETCH).zip(b[j..][..count].chunks(STRETCH)) {
                    prefetch::beyond(a);
                    prefetch::beyond(b);
                    prefetch::room_after(&out, a.len());
                    let mut has_nan = false;
                    for ((made, &a), &b) in made.iter_mut().zip(a).zip(b) {
                        *made = quick(a.into(), b.into()) as f32;
                        has_nan |= made.is_nan();
                    }
                    if has_nan {
                        mend(a, b, &mut made[..a.len()], exact);
                    }
                    out.extend_from_slice(&made[..a.len()]);
                }
            }
            out
        },
    )
}

#[inline(never)]
fn mend(a: &[f32], b: &[f32], made: &mut [f32], exact: &dyn Fn(f32, f32) -> f32) {
    for (at, value) in made.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
        *value = crate::array::values::cast::one_nan(exact(a[at], b[at]));
    }
}

#[inline(always)]
fn polynomial<const N: usize>(x: f64, ascending: [f64; N]) -> f64 {
    let mut sum = ascending[N - 1];
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, ascending[power]);
    }
    sum
}

#[inline(always)]
fn provided(is_served: bool, value: f64) -> f64 {
    if is_served { value } else { f64::NAN }
}

/// A power of two, and how far above it `exp(x)` is, as a fraction.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    let x = x.clamp(-200.0, 200.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let rest = (rounded - ROUNDER).mul_add(-LN_2, x);
    let series = [1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0, 1.0 / 40320.0];
    (f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52), rest * polynomial(rest, series))
}

#[inline(always)]
fn exp(x: f64) -> f64 {
    let (scale, fraction) = exp_parts(x);
    scale.mul_add(fraction, scale)
}

#[inline(always)]
pub(super) fn expm1(x: f64) -> f64 {
    let (scale, fraction) = exp_parts(x);
    scale.mul_add(fraction, scale - 1.0).copysign(x)
}

#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    // The fraction is brought between the square roots of 1/2 and 2.
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - (SQRT_2 / 2.0).to_bits()) >> 52;
    let fraction = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let exponent = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let series = [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0];
    let found = ratio.mul_add(polynomial(ratio * ratio, series), exponent * LN_2);
    if x == 0.0 { f64::NEG_INFINITY } else { provided((x > 0.0) & (x < f64::INFINITY), found) }
}

#[inline(always)]
pub(super) fn log2(x: f64) -> f64 {
    ln(x) * LOG2_E
}

#[inline(always)]
pub(super) fn log10(x: f64) -> f64 {
    ln(x) * LOG10_E
}

#[inline(always)]
pub(super) fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}

/// The sine of `x` plus `shift` times pi.
#[inline(always)]
fn shifted_sine(x: f64, shift: f64) -> f64 {
    let rounded = x.mul_add(FRAC_1_PI, shift) + ROUNDER;
    let turns = rounded - ROUNDER - shift;
    let rest = turns.mul_add(-PI_REST, turns.mul_add(-PI, x));
    let series =
        [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0, 1.0 / 6_227_020_800.0];
    let sine = rest * polynomial(rest * rest, series);
    provided(x.abs() < 1e12, f64::from_bits(sine.to_bits() ^ (rounded.to_bits() << 63)))
}

#[inline(always)]
pub(crate) fn sin(x: f64) -> f64 {
    shifted_sine(x, 0.0)
}

#[inline(always)]
pub(crate) fn cos(x: f64) -> f64 {
    shifted_sine(x, 0.5)
}

#[inline(always)]
pub(super) fn tan(x: f64) -> f64 {
    sin(x) / cos(x)
}

#[inline(always)]
pub(super) fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let (small, large) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let is_near_diagonal = small > large * (SQRT_2 - 1.0);
    let (rise, run, base) =
        if is_near_diagonal { (small - large, small + large, FRAC_PI_4) } else { (small, large, 0.0) };
    let slope = rise / run;
    let series = [1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 15.0, 1.0 / 17.0];
    let angle = slope.mul_add(polynomial(slope * slope, series), base);
    let angle = if is_steep { FRAC_PI_2 - angle } else { angle };
    (if x < 0.0 { PI - angle } else { angle }).copysign(y)
}

#[inline(always)]
pub(super) fn atan(x: f64) -> f64 {
    atan2(x, 1.0)
}

/// The arc sine of `|x|` up to 1/2, and beyond that half the arc cosine.
#[inline(always)]
fn small_arc(x: f64) -> (bool, f64) {
    let is_small = x.abs() <= 0.5;
    let square = if is_small { x * x } else { x.abs().mul_add(-0.5, 0.5) };
    let series = [
        1.0,
        1.0 / 6.0,
        3.0 / 40.0,
        5.0 / 112.0,
        35.0 / 1152.0,
        63.0 / 2816.0,
        231.0 / 13312.0,
        143.0 / 10240.0,
        6435.0 / 557_056.0,
        12155.0 / 1_245_184.0,
    ];
    (is_small, square.sqrt() * polynomial(square, series))
}

#[inline(always)]
pub(super) fn asin(x: f64) -> f64 {
    let (is_small, arc) = small_arc(x);
    (if is_small { arc } else { arc.mul_add(-2.0, FRAC_PI_2) }).copysign(x)
}

#[inline(always)]
pub(super) fn acos(x: f64) -> f64 {
    let (is_small, arc) = small_arc(x);
    let far = if x < 0.0 { arc.mul_add(-2.0, PI) } else { 2.0 * arc };
    if is_small { FRAC_PI_2 - arc.copysign(x) } else { far }
}

#[inline(always)]
fn odd(x: f64, of_size: f64) -> f64 {
    if x.abs() < TINY { x } else { of_size.copysign(x) }
}

#[inline(always)]
pub(super) fn sinh(x: f64) -> f64 {
    let raised = exp(x.abs());
    odd(x, 0.5 * (raised - 1.0 / raised))
}

#[inline(always)]
pub(super) fn cosh(x: f64) -> f64 {
    let raised = exp(x.abs());
    0.5 * (raised + 1.0 / raised)
}

#[inline(always)]
pub(super) fn asinh(x: f64) -> f64 {
    odd(x, ln(x.abs() + x.mul_add(x, 1.0).sqrt()))
}

#[inline(always)]
pub(super) fn acosh(x: f64) -> f64 {
    provided(x >= 1.0, ln(x + x.mul_add(x, -1.0).sqrt()))
}

#[inline(always)]
pub(super) fn atanh(x: f64) -> f64 {
    odd(x, 0.5 * ln((1.0 + x.abs()) / (1.0 - x.abs())))
}

#[inline(always)]
pub(super) fn power(base: f64, exponent: f64) -> f64 {
    let size = exp(exponent * ln(base.abs()));
    let (is_whole, is_even) = (exponent.floor() == exponent, (exponent * 0.5).floor() * 2.0 == exponent);
    let signed = if is_even { size } else { provided(is_whole, -size) };
    if base.is_sign_negative() { signed } else { size }
}

#[inline(always)]
pub(super) fn hypot(a: f64, b: f64) -> f64 {
    a.mul_add(a, b * b).sqrt()
}

#[inline(always)]
pub(super) fn logaddexp(a: f64, b: f64) -> f64 {
    let (larger, share) = (if a > b { a } else { b }, exp(-(a - b).abs()));
    let added = if share < 1e-8 { share } else { ln(1.0 + share) };
    // Where the two terms cancel, the error of the series would show.
    provided((larger + added).abs() > added / 16.0, larger + added)
}

/// The quotient is exact while it is this small.
#[inline(always)]
pub(super) fn floor_divide(a: f64, b: f64) -> f64 {
    let quotient = (a / b).floor();
    provided((quotient.abs() < 2e6) & (b.abs() < f64::INFINITY), quotient)
}

#[inline(always)]
pub(super) fn remainder(a: f64, b: f64) -> f64 {
    floor_divide(a, b).mul_add(-b, a).copysign(b)
}
