//! A hash that is the same for tensors that `=` finds equal, whatever their layouts and element types.

use arrow::array::{AsArray, UInt64Array};
use twox_hash::XxHash64;

use crate::array::values::cast::{one_nan, to_dtype};
use crate::array::values::element::{slice, widely};
use crate::{DType, Result, TensorArray};

/// Zeros count for nothing, as sparse rows leave them out.
#[inline(always)]
fn term(position: usize, word: u64) -> u64 {
    let mixed = (word ^ (word >> 32) ^ (position as u64) << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    if word == 0 { 0 } else { mixed ^ (mixed >> 32) }
}

pub(super) fn value_hashes(tensors: &TensorArray) -> Result<UInt64Array> {
    let values = tensors.require_complete()?.flat_values();
    Ok(if tensors.dtype().is_text() {
        let texts = to_dtype(values, DType::Bytes)?;
        let word = |text: &[u8]| if text.is_empty() { 0 } else { XxHash64::oneshot(0, text) };
        hashes(tensors, &Vec::from_iter(texts.as_binary::<i32>().iter().map(|text| text.map_or(0, word))), |word| word)
    } else {
        // Adding zero turns -0.0 into 0.0.
        hashes(tensors, slice::<f64>(&to_dtype(values, DType::Float64)?), |value| one_nan(value + 0.0).to_bits())
    })
}

fn hashes<T: Copy>(tensors: &TensorArray, values: &[T], word: impl Fn(T) -> u64) -> UInt64Array {
    let mut sums = vec![0u64; tensors.len];
    widely(
        #[inline(always)]
        || {
            for (row, sum) in sums.iter_mut().enumerate() {
                if tensors.is_sparse() {
                    for (position, entry) in tensors.entries(row) {
                        *sum = sum.wrapping_add(term(position, word(values[entry])));
                    }
                    continue;
                }
                let mut total = 0u64;
                for (position, &value) in values[tensors.span(row)].iter().enumerate() {
                    total = total.wrapping_add(term(position, word(value)));
                }
                *sum = total;
            }
        },
    );
    UInt64Array::new(sums.into(), tensors.nulls().cloned())
}
