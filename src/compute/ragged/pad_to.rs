//! Padding and cutting lists to given lengths.

use crate::compute::loops::padding::{Side, mask, padded};
use crate::error::named;
use crate::{Result, TensorArray};

/// Pads or cuts the leading axes to `lengths`. A ragged axis without a length is padded to its longest list in the row.
///
/// `value` is a plain value, by default zero, or a tensor of the result's last axes. With every size known the
/// result is fixed. As in TensorFlow, the fixed inner shape of ragged tensors cannot change. The elements are copied.
///
/// # Errors
/// If there are more lengths than axes, the value does not fit, or the tensors are sparse.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let tokens = TensorArray::from_row_lengths(&[1, 3], TensorArray::from_values(4, &[], vec![5, 6, 7, 8])?)?;
/// let padded = compute::pad_to(&tokens, &[Some(2)], None, compute::Side::Right, compute::Side::Right)?;
/// assert_eq!(padded.values::<i32>()?, [5, 0, 6, 7]);
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn pad_to(
    tensors: &TensorArray,
    lengths: &[Option<usize>],
    value: Option<&TensorArray>,
    pad: Side,
    cut: Side,
) -> Result<TensorArray> {
    named("pad_to", || padded(tensors, lengths, value, pad, cut))
}

/// True where [`pad_to`] keeps an item, and false where it pads. The mask spans the list axes only.
/// The elements are new.
///
/// # Errors
/// If there are more lengths than axes, or the tensors are sparse.
pub fn pad_mask(tensors: &TensorArray, lengths: &[Option<usize>], pad: Side, cut: Side) -> Result<TensorArray> {
    named("pad_mask", || mask(tensors, lengths, pad, cut))
}
