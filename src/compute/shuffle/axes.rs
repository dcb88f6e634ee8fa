//! Shuffles along the axes inside tensors.

use std::sync::Arc;

pub(crate) use super::permutation::AxisKey;
use super::permutation::Order;
use crate::compute::permute_axis;
use crate::error::named;
use crate::types::shape;
use crate::{Result, TensorArray};

/// Shuffles each tensor along `axes`, which count inside the row. With no axes, all are shuffled.
///
/// All rows share one permutation of an axis; where its size varies, there is one for each size. Axis `k` gets the
/// permutation that [`shuffle`](super::shuffle) gives to axis `k + 1`. The elements are copied.
///
/// # Errors
/// If an axis is out of range.
///
/// ```
/// use tensorcol::TensorArray;
/// use tensorcol::compute::{Order, shuffle_axes};
///
/// let rows = TensorArray::from_values(2, &[4], vec![0, 1, 2, 3, 10, 11, 12, 13])?;
/// let shuffled = shuffle_axes(&rows, 0, &[0], Order::Numpy)?;
/// assert_eq!(shuffled.values::<i32>()?, [2, 3, 1, 0, 12, 13, 11, 10]);
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn shuffle_axes(tensors: &TensorArray, seed: u64, axes: &[isize], order: Order) -> Result<TensorArray> {
    named("shuffle_axes", || permute_inside(tensors, &inner_keys(tensors.ty.dims(), seed, axes, order)?))
}

/// The keys of `axes` that count inside the row.
pub(crate) fn inner_keys(dims: &[Option<usize>], seed: u64, axes: &[isize], order: Order) -> Result<Vec<AxisKey>> {
    let mut inside = axes.iter().map(|&axis| shape::axis(axis, dims)).collect::<Result<Vec<_>>>()?;
    if axes.is_empty() {
        inside.extend(0..dims.len());
    }
    keys_of(order, seed, inside.into_iter().map(|axis| axis + 1).collect())
}

/// The keys of `axes` of a dataset that has `rank` axes with its rows, in ascending order and without repeats.
pub(crate) fn axis_keys(order: Order, seed: u64, axes: &[isize], rank: usize) -> Result<Vec<AxisKey>> {
    let resolve = |&axis: &isize| {
        shape::position(axis as i64, rank)
            .map_err(|_| error!(Axis, "axis {axis} is out of range: the axes are 0 (the rows) to {}", rank - 1))
    };
    keys_of(order, seed, axes.iter().map(resolve).collect::<Result<_>>()?)
}

fn keys_of(order: Order, seed: u64, mut axes: Vec<usize>) -> Result<Vec<AxisKey>> {
    axes.sort_unstable();
    axes.dedup();
    axes.into_iter().enumerate().map(|(earlier, axis)| AxisKey::new(order, seed, axis, earlier)).collect()
}

/// Applies the keys of those axes that lie inside these tensors.
pub(crate) fn permute_inside(tensors: &TensorArray, keys: &[AxisKey]) -> Result<TensorArray> {
    let mut inside = keys.iter().filter(|key| (1..=tensors.ty.rank()).contains(&key.axis));
    inside.try_fold(tensors.clone(), |tensors, key| {
        permute_axis(&tensors, key.axis - 1, &mut |len| Ok(Arc::new(key.permutation(len)?)))
    })
}

/// The length that all of `lengths` have on a dataset axis, if there are any. Each comes with the name of its input.
pub(super) fn common_length<'a>(
    axis: usize,
    lengths: impl IntoIterator<Item = (&'a str, usize)>,
) -> Result<Option<(&'a str, usize)>> {
    let mut lengths = lengths.into_iter();
    let Some((first, expected)) = lengths.next() else { return Ok(None) };
    match lengths.find(|other| other.1 != expected) {
        Some((name, found)) => bail!(Shape, "axis {axis} has length {expected} in {first}, but {found} in {name}"),
        None => Ok(Some((first, expected))),
    }
}

/// Refuses named columns that one permutation of the dataset axis `axis`, which is not 0, would not keep aligned.
/// `other` is the length of that axis in an input that is no column.
pub(crate) fn check_aligned(axis: usize, columns: &[(&str, &TensorArray)], other: Option<(&str, usize)>) -> Result<()> {
    let sized = || columns.iter().filter_map(|&(name, column)| Some((name, column, *column.ty.dims().get(axis - 1)?)));
    let fixed =
        common_length(axis, other.into_iter().chain(sized().filter_map(|(name, _, size)| Some((name, size?)))))?;
    let varying: Vec<_> = sized().filter(|sized| sized.2.is_none()).collect();
    let rows = common_length(0, varying.iter().map(|(name, column, _)| (*name, column.len)))?;
    if varying.len() + usize::from(fixed.is_some()) < 2 {
        return Ok(());
    }
    let (mut expected, mut found) = (Vec::new(), Vec::new());
    for row in 0..rows.map_or(0, |rows| rows.1) {
        let mut first = fixed.map_or("", |fixed| fixed.0);
        expected.clear();
        expected.extend(fixed.map(|fixed| fixed.1));
        for &(name, column, _) in &varying {
            found.clear();
            push_lengths(column, row, axis - 1, &mut found);
            if expected.is_empty() {
                first = name;
                expected.clone_from(&found);
            } else if expected != found && !found.is_empty() {
                // One length may also stand for many lists that all have it.
                let lengths = expected.iter().map(|&len| (first, len)).chain(found.iter().map(|&len| (name, len)));
                let pair = expected.iter().zip(&found).find(|(a, b)| a != b).map(|(&a, &b)| [(first, a), (name, b)]);
                common_length(axis, pair.into_iter().flatten().chain(lengths)).map_err(|error| error.at_row(row))?;
            }
        }
    }
    Ok(())
}

/// The lengths that an axis has in one row: one for each list at that depth, and none in a null row.
fn push_lengths(column: &TensorArray, row: usize, axis: usize, lengths: &mut Vec<usize>) {
    match column.lists() {
        _ if column.is_null(row) => {}
        Some((offsets, _)) if axis == 0 => lengths.push(offsets.range(row).len()),
        Some((offsets, items)) => offsets.range(row).for_each(|item| push_lengths(items, item, axis - 1, lengths)),
        None => lengths.push(column.row_shape(row)[axis]),
    }
}
