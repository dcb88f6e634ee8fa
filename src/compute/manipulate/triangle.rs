//! The lower or upper triangle of the last two axes.

use crate::array::layout::sparse::SparseRows;
use crate::array::values::cast::zeros;
use crate::compute::elementwise::choose::choose;
use crate::compute::loops::broadcast::CYCLE;
use crate::error::named;
use crate::{Result, TensorArray, TensorType};

pub(crate) fn triangle_type(ty: &TensorType) -> Result<TensorType> {
    ensure!(ty.rank() >= 2, Shape, "expected at least two axes, but found {ty}");
    if ty.is_sparse() { Ok(ty.clone()) } else { ty.as_dense() }
}

/// Zeroes what lies above the diagonal `k` of the last two axes, like `numpy.tril`. The elements are copied.
///
/// # Errors
/// If there are fewer than two axes, or nested lists are not rectangular.
pub fn tril(tensors: &TensorArray, k: i64) -> Result<TensorArray> {
    named("tril", || triangle(tensors, &|diagonal| diagonal <= k))
}

/// Like [`tril`], for what lies below it.
pub fn triu(tensors: &TensorArray, k: i64) -> Result<TensorArray> {
    named("triu", || triangle(tensors, &|diagonal| diagonal >= k))
}

fn triangle(tensors: &TensorArray, keeps: &dyn Fn(i64) -> bool) -> Result<TensorArray> {
    let (ty, rank) = (triangle_type(&tensors.require_complete()?.ty)?, tensors.ty.rank());
    let is_kept = |at: usize, shape: &[usize]| {
        keeps((at % shape[rank - 1]) as i64 - (at / shape[rank - 1] % shape[rank - 2]) as i64)
    };
    if tensors.is_sparse() {
        let mut out = SparseRows::new(ty);
        for row in 0..tensors.len {
            let shape = tensors.row_shape(row);
            tensors
                .entries(row)
                .filter(|entry| is_kept(entry.0, &shape))
                .for_each(|(index, entry)| out.push(index, entry));
            out.end_row(&shape);
        }
        return out.finish(tensors.flat_values(), tensors.nulls.clone());
    }
    let (tensors, mut mask) = (tensors.as_dense()?, Vec::new());
    // Fixed rows are all alike, so a few of them make a cycle.
    for row in 0..ty.size().map_or(tensors.len, |size| tensors.len.min(CYCLE.div_ceil(size.max(1)))) {
        let shape = tensors.row_shape(row);
        mask.extend((0..tensors.span(row).len()).map(|at| u8::from(is_kept(at, &shape))));
    }
    let values = tensors.flat_values();
    tensors.with_values(choose(&mask, values, &zeros(ty.dtype(), CYCLE)?, values.len())?)
}
