//! The largest few elements along an axis.

use super::keys::Key;
use super::sort::{at_places, sorting_places};
use crate::array::values::cast::to_dtype;
use crate::array::values::element::{Element, widely};
use crate::compute::loops::lines::{along_lines, lines_type};
use crate::error::named;
use crate::types::shape;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

pub(crate) fn top_k_type(ty: &TensorType, k: usize, axis: isize) -> Result<TensorType> {
    if ty.is_sparse() && ty.rank() == 1 {
        return shape::axis(axis, ty.dims()).and_then(|_| ty.one_list(ty.dtype()));
    }
    lines_type(ty, axis, &|len| len.min(k))
}

/// The `k` largest elements along `axis`, largest first, or all if there are fewer. NaN is above every number.
/// Of a sparse vector it takes the stored entries, as a list. The elements are new.
///
/// # Errors
/// If the axis is out of range, or sparse tensors have several axes.
pub fn top_k(tensors: &TensorArray, k: usize, axis: isize) -> Result<TensorArray> {
    named("top_k", || largest(tensors, k, axis, false))
}

/// The positions of [`top_k`]. Among equal elements the first comes first.
pub fn arg_top_k(tensors: &TensorArray, k: usize, axis: isize) -> Result<TensorArray> {
    named("arg_top_k", || largest(tensors, k, axis, true))
}

fn largest(tensors: &TensorArray, k: usize, axis: isize, as_positions: bool) -> Result<TensorArray> {
    let (ty, kept) = (top_k_type(&tensors.require_complete()?.ty, k, axis)?, &|len: usize| len.min(k));
    let Some((rows, indices)) = tensors.offsets().zip(tensors.indices()) else {
        return along_lines(tensors, axis, kept, &|values, lines| {
            let places = sorting_places(values, lines, true, k)?;
            if as_positions { Ok(i64::into_array(places)) } else { at_places(values, lines, kept, &places) }
        });
    };
    let source =
        if as_positions { to_dtype(&indices.to_arrow(), DType::Int64)? } else { tensors.flat_values().clone() };
    let chosen = at_places(&source, rows, kept, &sorting_places(tensors.flat_values(), rows, true, k)?)?;
    let lists =
        tensors.relisted(Offsets::from_lengths(rows.lengths().map(kept)), TensorArray::scalars(chosen, None)?)?;
    Ok(lists.with_large_offsets(ty.has_large_offsets()))
}

/// Leaves in `placed` the `k` smallest of `keys`, in order.
pub(super) fn smallest<K: Key>(keys: &[K], k: usize, placed: &mut Vec<K::Placed>) {
    const LANES: usize = 32;
    placed.clear();
    let (groups, tail) = keys.as_chunks::<LANES>();
    let mut skipped = 0;
    if (1..=LANES * 3 / 4).contains(&k) && !groups.is_empty() {
        skipped = keys.len() - tail.len();
        let placed = &mut *placed;
        widely(
            #[inline(always)]
            move || {
                let mut least = groups[0];
                for group in groups {
                    for lane in 0..LANES {
                        least[lane] = least[lane].min(group[lane]);
                    }
                }
                // At least `k` keys are within the `k`th smallest of the lanes' own, and seldom many more.
                let (least, mut below) = (std::hint::black_box(least), [K::zero(); LANES]);
                for &other in &least {
                    for lane in 0..LANES {
                        below[lane] = below[lane] + if other < least[lane] { K::one() } else { K::zero() };
                    }
                }
                let mut bound = K::zero();
                for lane in 0..LANES {
                    bound = bound.max(if below[lane].as_usize() < k { least[lane] } else { K::zero() });
                }
                for (nth, pair) in groups.chunks(2).enumerate() {
                    let mut hits = 0u64;
                    for (half, group) in pair.iter().enumerate() {
                        let mut own = 0u32;
                        for (lane, &key) in group.iter().enumerate() {
                            own |= u32::from(key <= bound) << lane;
                        }
                        hits |= u64::from(own) << (half * LANES);
                    }
                    while hits != 0 {
                        let at = nth * 2 * LANES + hits.trailing_zeros() as usize;
                        placed.push(keys[at].placed(at));
                        hits &= hits - 1;
                    }
                }
                placed.extend((skipped..keys.len()).filter(|&at| keys[at] <= bound).map(|at| keys[at].placed(at)));
            },
        );
    }
    if skipped == 0 {
        placed.extend(keys.iter().enumerate().map(|(at, key)| key.placed(at)));
    }
    if placed.len() > k.saturating_mul(2).max(16) {
        placed.select_nth_unstable(k);
        placed.truncate(k);
    }
    placed.sort_unstable();
    placed.truncate(k);
}
