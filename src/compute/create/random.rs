//! Random tensors that a key for each row decides. The same key gives the same bits on every machine.

use std::f64::consts::TAU;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::array::values::cast::{bits_of, to_dtype};
use crate::array::values::element::{Element, widely};
use crate::compute::elementwise::single::{cos, ln, sin};
use crate::error::named;
use crate::limits::check_expansion;
use crate::{DType, Result, TensorArray, TensorType};

pub(crate) fn random_type(keys: &TensorType, shape: &[usize]) -> Result<TensorType> {
    ensure!(
        keys.rank() == 0 && keys.dtype().is_integer(),
        Type,
        "expected an integer as the key, such as shuffle_key(seed, id), but found {keys}"
    );
    TensorType::fixed(DType::Float32, shape)
}

/// `float32` tensors of `shape`, uniform from 0 to below 1. The elements are new.
///
/// A row's key seeds Xoshiro256++, and each of its numbers gives two elements.
///
/// # Errors
/// If the keys are not plain integers.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let noise = compute::random_uniform(&TensorArray::from_values(2, &[], vec![7, 7])?, &[3])?;
/// assert_eq!(noise.to_json(0)?, noise.to_json(1)?);
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn random_uniform(keys: &TensorArray, shape: &[usize]) -> Result<TensorArray> {
    named("random_uniform", || drawn(keys, shape, uniform_pairs))
}

/// Like [`random_uniform`], from the standard normal distribution, by the Box-Muller transform.
pub fn random_normal(keys: &TensorArray, shape: &[usize]) -> Result<TensorArray> {
    named("random_normal", || drawn(keys, shape, normal_pairs))
}

fn uniform_pairs(words: &[u64], pairs: &mut [[f32; 2]]) {
    for (pair, &word) in pairs.iter_mut().zip(words) {
        *pair = [word as u32, (word >> 32) as u32].map(|half| (half >> 8) as i32 as f32 / (1 << 24) as f32);
    }
}

fn normal_pairs(words: &[u64], pairs: &mut [[f32; 2]]) {
    const SCALE: f64 = 1.0 / (1u64 << 32) as f64;
    widely(
        #[inline(always)]
        || {
            for (pair, &word) in pairs.iter_mut().zip(words) {
                let radius = (-2.0 * ln((f64::from(word as u32) + 0.5) * SCALE)).sqrt();
                let angle = f64::from((word >> 32) as u32) * (SCALE * TAU);
                *pair = [(radius * cos(angle)) as f32, (radius * sin(angle)) as f32];
            }
        },
    );
}

fn drawn(keys: &TensorArray, shape: &[usize], convert: fn(&[u64], &mut [[f32; 2]])) -> Result<TensorArray> {
    const WORDS_AT_ONCE: usize = 2048;
    let (ty, size) = (random_type(&keys.ty, shape)?, shape.iter().product::<usize>());
    check_expansion(keys.len.saturating_mul(size), 4)?;
    let (seeds, per_row) = (bits_of::<u64>(&to_dtype(keys.flat_values(), keys.dtype().sum_type())?), size.div_ceil(2));
    let (mut out, mut words, mut pairs) = (Vec::with_capacity(keys.len * size), Vec::new(), Vec::new());
    for seeds in seeds.chunks(WORDS_AT_ONCE.div_ceil(per_row.max(1))).filter(|_| size > 0) {
        words.clear();
        for &seed in seeds {
            let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
            words.extend((0..per_row).map(|_| generator.next_u64()));
        }
        pairs.resize(words.len(), [0.0; 2]);
        convert(&words, &mut pairs);
        pairs.chunks(per_row).for_each(|row| out.extend_from_slice(&row.as_flattened()[..size]));
    }
    Ok(TensorArray::fixed(ty, keys.len, keys.nulls.clone(), f32::into_array(out)))
}
