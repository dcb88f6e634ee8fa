//! Overflow-checked arithmetic on shapes, whole or partly known.

use std::fmt;

use smallvec::SmallVec;

use crate::Result;
use crate::limits::{MAX_DENSE_ELEMENTS, MAX_RANK, MAX_SPARSE_ELEMENTS};

/// The sizes of one tensor.
pub(crate) type Shape = SmallVec<[usize; 6]>;

/// The sizes that a type promises; `None` varies by row.
pub(crate) type Dims = SmallVec<[Option<usize>; 6]>;

/// Prints sizes as `[4, 16]`, with `?` for one that varies.
pub(crate) struct Shown<'a, T>(pub &'a [T]);

impl<T: Copy + Into<Option<usize>>> fmt::Display for Shown<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<_> = self.0.iter().map(|&size| size.into().map_or("?".into(), |n| n.to_string())).collect();
        write!(f, "[{}]", sizes.join(", "))
    }
}

pub(crate) fn dims_of(shape: &[usize]) -> Dims {
    shape.iter().copied().map(Some).collect()
}

/// Sizes end to end. Unlike `concat`, it allocates nothing at usual ranks, so it can run for each row.
pub(crate) fn joined<T: Copy>(parts: &[&[T]]) -> SmallVec<[T; 6]> {
    parts.iter().copied().flatten().copied().collect()
}

pub(crate) fn known(dims: &[Option<usize>]) -> Option<Shape> {
    dims.iter().copied().collect()
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    ensure!(rank <= MAX_RANK, Limit, "a tensor has {rank} axes, and the limit is {MAX_RANK}");
    Ok(())
}

/// The number of elements. Zero axes do not excuse the rest, so no partial product can overflow later.
pub(crate) fn size(shape: &[usize]) -> Result<usize> {
    let product = shape.iter().try_fold(1usize, |product, &n| product.checked_mul(n.max(1)));
    match product.filter(|&product| product <= MAX_SPARSE_ELEMENTS) {
        Some(product) => Ok(if shape.contains(&0) { 0 } else { product }),
        None => bail!(Limit, "shape {} has more elements than the limit of {MAX_SPARSE_ELEMENTS}", Shown(shape)),
    }
}

pub(crate) fn dense_size(shape: &[usize]) -> Result<usize> {
    let size = size(shape)?;
    ensure!(
        size <= MAX_DENSE_ELEMENTS && shape.iter().all(|&n| n <= MAX_DENSE_ELEMENTS),
        Limit,
        "a dense tensor of shape {} has {size} elements, and the limit is {MAX_DENSE_ELEMENTS}, also for each axis",
        Shown(shape)
    );
    Ok(size)
}

/// Sizes given by a user or a file.
pub(crate) fn from_signed(sizes: &[i64]) -> Result<Shape> {
    check_rank(sizes.len())?;
    let shape: Option<Shape> = sizes.iter().map(|&n| usize::try_from(n).ok()).collect();
    shape.ok_or_else(|| error!(Shape, "expected sizes of 0 or more, but the shape is {sizes:?}"))
}

/// The shape that `wanted` means for a tensor of `from`, with its one `-1` filled in where that is known.
pub(crate) fn infer(from: &[Option<usize>], wanted: &[i64]) -> Result<Dims> {
    let free = wanted.iter().filter(|&&n| n == -1).count();
    ensure!(free <= 1, Shape, "only one size can be -1, but the shape is {wanted:?}");
    ensure!(wanted.iter().all(|&n| n >= -1), Shape, "expected sizes of 0 or more, or -1, but the shape is {wanted:?}");
    let given: Shape = wanted.iter().filter_map(|&n| usize::try_from(n).ok()).collect();
    let given = size(&given)?;
    let total = known(from).map(|shape| size(&shape)).transpose()?;
    let fits = match total {
        Some(total) if free == 0 => total == given,
        Some(total) => given > 0 && total % given == 0,
        None => free == 0 || given > 0,
    };
    ensure!(fits, Shape, "cannot arrange the elements of shape {} as {wanted:?}", Shown(from));
    Ok(wanted.iter().map(|&n| usize::try_from(n).ok().or_else(|| total.map(|total| total / given))).collect())
}

/// Row-major distances between neighbours on each axis.
pub(crate) fn strides(shape: &[usize]) -> Shape {
    let mut strides = Shape::from_elem(1, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

pub(crate) fn coordinates(mut flat: usize, shape: &[usize]) -> Shape {
    let mut at = Shape::from_elem(0, shape.len());
    for (slot, &n) in at.iter_mut().zip(shape).rev() {
        (*slot, flat) = (flat % n, flat / n);
    }
    at
}

/// The row-major position of `index` in a tensor of `shape`, checked on each axis.
pub fn flat_index(index: &[usize], shape: &[usize]) -> Result<usize> {
    check_index_count(index.len(), shape)?;
    size(shape)?;
    let inside = index.iter().zip(shape).all(|(i, n)| i < n);
    ensure!(inside, Index, "index {} is out of range for shape {}", Shown(index), Shown(shape));
    Ok(index.iter().zip(shape).fold(0, |flat, (i, n)| flat * n + i))
}

pub(crate) fn check_index_count<T: Copy + Into<Option<usize>>>(count: usize, dims: &[T]) -> Result<()> {
    ensure!(count == dims.len(), Index, "shape {} needs {} indices, but got {count}", Shown(dims), dims.len());
    Ok(())
}

/// A position on an axis of `len`, where negatives count from the end.
#[inline]
pub(crate) fn position(index: i64, len: usize) -> Result<usize> {
    let at = if index < 0 { index + len as i64 } else { index };
    ensure!((at as u64) < len as u64, Index, "index {index} is out of range for an axis of size {len}");
    Ok(at as usize)
}

pub(crate) fn axis(axis: isize, dims: &[Option<usize>]) -> Result<usize> {
    position(axis as i64, dims.len()).map_err(|_| error!(Axis, "axis {axis} is out of range for shape {}", Shown(dims)))
}

/// Distinct axes, in the order given.
pub(crate) fn axes(given: &[isize], dims: &[Option<usize>]) -> Result<Shape> {
    let mut resolved = Shape::new();
    for &one in given {
        let one = axis(one, dims)?;
        ensure!(!resolved.contains(&one), Axis, "axis {one} is repeated in {given:?}");
        resolved.push(one);
    }
    Ok(resolved)
}

/// Like [`axes`], where none given means all.
pub(crate) fn axes_or_all(given: &[isize], dims: &[Option<usize>]) -> Result<Shape> {
    if given.is_empty() { Ok((0..dims.len()).collect()) } else { axes(given, dims) }
}

/// What is known of a shape that must be both `a` and `b`.
pub(crate) fn unify(a: &[Option<usize>], b: &[Option<usize>]) -> Result<Dims> {
    let agree = a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_none() || b.is_none() || a == b);
    ensure!(agree, Shape, "shapes {} and {} differ", Shown(a), Shown(b));
    Ok(a.iter().zip(b).map(|(a, b)| a.or(*b)).collect())
}

/// NumPy's broadcasting.
pub(crate) fn broadcast(a: &[Option<usize>], b: &[Option<usize>]) -> Result<Dims> {
    let rank = a.len().max(b.len());
    let at = |dims: &[Option<usize>], axis: usize| (axis + dims.len()).checked_sub(rank).map_or(Some(1), |i| dims[i]);
    (0..rank)
        .map(|axis| match (at(a, axis), at(b, axis)) {
            (Some(1), other) | (other, Some(1)) => Ok(other),
            (Some(m), Some(n)) if m != n => bail!(Shape, "shapes {} and {} cannot be broadcast", Shown(a), Shown(b)),
            (m, n) => Ok(m.or(n)),
        })
        .collect()
}
