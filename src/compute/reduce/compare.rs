//! Whole-tensor comparison and hashing, across layouts.

use std::hash::Hasher;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Decimal128Type};
use num_traits::Float;
use twox_hash::XxHash64;

use super::along_axes::reduce;
use crate::array::valid_in_all;
use crate::array::values::cast::{bits_of, pack, to_dtype};
use crate::array::values::element::{Element, slice, vectorized, with_float, with_integer};
use crate::compute::convert::{to_dense, to_dense_type, to_sparse};
use crate::compute::elementwise::pairs::{needs_wide_integers, wide_integers};
use crate::compute::loops::blocks::{own_row, paired_rows};
use crate::compute::loops::broadcast::{elementwise, elementwise_type, zip};
use crate::compute::loops::extremes::is_nan;
use crate::compute::loops::segments::Reduction;
use crate::compute::loops::sparse_entries::{at_stored_entries, stored_entries_type, without_zeros};
use crate::error::named;
use crate::{DType, Layout, Result, TensorArray, TensorType};

/// Whether two equally long ranges of flat values are equal.
type SameValues = Box<dyn Fn(Range<usize>, Range<usize>) -> bool>;

fn same_values(a: &TensorArray, b: &TensorArray, equal_nan: bool) -> Result<SameValues> {
    if needs_wide_integers(a.dtype(), b.dtype()) {
        let [a, b] = [wide_integers(a.flat_values())?, wide_integers(b.flat_values())?]
            .map(|wide| wide.as_primitive::<Decimal128Type>().values().clone());
        return Ok(Box::new(move |left, right| a[left] == b[right]));
    }
    let Ok(dtype) = a.dtype().promote(b.dtype()).map(DType::working_type) else { return Ok(Box::new(|_, _| false)) };
    let dtype = if dtype.is_text() { DType::Bytes } else { dtype };
    let (a, b) = (to_dtype(a.flat_values(), dtype)?, to_dtype(b.flat_values(), dtype)?);
    if dtype.is_text() {
        let (a, b) = (a.as_binary::<i32>().clone(), b.as_binary::<i32>().clone());
        return Ok(Box::new(move |left, right| left.zip(right).all(|(left, right)| a.value(left) == b.value(right))));
    }
    Ok(with_integer!(dtype, T => Box::new(move |left, right| slice::<T>(&a)[left] == slice::<T>(&b)[right]),
    float => with_float!(float, T => {
        let (a, b) = (bits_of::<T>(&a), bits_of::<T>(&b));
        Box::new(move |left, right| same_floats(&a[left], &b[right], equal_nan))
    })))
}

fn same_floats<T: PartialOrd + Copy>(a: &[T], b: &[T], equal_nan: bool) -> bool {
    vectorized(
        #[inline(always)]
        || {
            // No early exit inside a chunk, so that it compiles to vector comparisons.
            a.chunks(256).zip(b.chunks(256)).all(|(a, b)| {
                a.iter().zip(b).fold(true, |same, (&a, &b)| same & ((a == b) | (equal_nan & is_nan(a) & is_nan(b))))
            })
        },
    )
}

/// Whether two rows have the same shape, the same lists and the same stored positions.
fn same_structure(a: &TensorArray, left: usize, b: &TensorArray, right: usize) -> bool {
    match (a.lists(), b.lists()) {
        (Some((offsets_a, items_a)), Some((offsets_b, items_b))) => {
            let (left, right) = (offsets_a.range(left), offsets_b.range(right));
            let leaves = items_a.lists().is_none();
            left.len() == right.len()
                && if leaves {
                    items_a.ty.dims() == items_b.ty.dims()
                } else {
                    left.zip(right).all(|(l, r)| same_structure(items_a, l, items_b, r))
                }
        }
        _ if a.ty.layout() == Layout::Fixed && b.ty.layout() == Layout::Fixed => a.ty.dims() == b.ty.dims(),
        _ => {
            a.row_shape(left) == b.row_shape(right)
                && (!a.is_sparse() || a.entries(left).map(|entry| entry.0).eq(b.entries(right).map(|entry| entry.0)))
        }
    }
}

/// The elements of a row, if both are fixed tensors of one shape.
fn common_size(a: &TensorArray, b: &TensorArray) -> Option<usize> {
    let are_fixed = a.ty.layout() == Layout::Fixed && b.ty.layout() == Layout::Fixed;
    a.ty.size().filter(|_| are_fixed && a.ty.dims() == b.ty.dims())
}

fn each_pair(a: &TensorArray, b: &TensorArray, holds: impl Fn(usize, usize) -> bool) -> Result<TensorArray> {
    let (len, nulls) = valid_in_all(&[a, b])?;
    let results =
        paired_rows(len, nulls.as_ref()).map(|row| row.is_some_and(|row| holds(own_row(a, row), own_row(b, row))));
    TensorArray::scalars(bool::into_array(results.collect()), nulls)
}

/// Whether each pair of rows has the same shape and values, whatever their layouts and element types.
/// The elements are new.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// assert_eq!(compute::equal(&grids, &compute::to_sparse(&grids)?, false)?.to_json(0)?, "true");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn equal(a: &TensorArray, b: &TensorArray, equal_nan: bool) -> Result<TensorArray> {
    named("equal", || {
        if a.require_complete()?.ty.rank() != b.require_complete()?.ty.rank() {
            return each_pair(a, b, |_, _| false);
        }
        let (mut left, mut right) = (a.clone(), b.clone());
        let as_sparse = a.is_sparse() || b.is_sparse();
        if as_sparse {
            (left, right) = (without_zeros(&to_sparse(a)?)?, without_zeros(&to_sparse(b)?)?);
        } else if a.ty.levels() > 1 || b.ty.levels() > 1 {
            let levels = a.as_ragged(0)?.ty.levels().max(b.as_ragged(0)?.ty.levels());
            (left, right) = (a.as_ragged(levels)?.into_owned(), b.as_ragged(levels)?.into_owned());
        }
        let same = same_values(&left, &right, equal_nan)?;
        if let Some(size) = common_size(a, b) {
            return each_pair(a, b, |l, r| same(l * size..(l + 1) * size, r * size..(r + 1) * size));
        }
        let unpadded = |column: &TensorArray, row| !as_sparse || column.is_rectangular(row, &column.row_shape(row));
        each_pair(a, b, |l, r| {
            same_structure(&left, l, &right, r) && unpadded(a, l) && unpadded(b, r) && same(left.span(l), right.span(r))
        })
    })
}

/// Like [`equal`], but the element type, the layout and the stored entries must also be the same. NaN equals nothing.
/// The elements are new.
pub fn identical(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("identical", || {
        let kind = |column: &TensorArray| (column.dtype(), column.ty.layout(), column.ty.rank(), column.ty.levels());
        if kind(a.require_complete()?) != kind(b.require_complete()?) {
            return each_pair(a, b, |_, _| false);
        }
        let same = same_values(a, b, false)?;
        if let Some(size) = common_size(a, b) {
            return each_pair(a, b, |l, r| same(l * size..(l + 1) * size, r * size..(r + 1) * size));
        }
        each_pair(a, b, |l, r| same_structure(a, l, b, r) && same(a.span(l), b.span(r)))
    })
}

/// Whether `|a - b| <= atol + rtol * |b|` everywhere, after broadcasting, like `numpy.allclose`. The elements are new.
///
/// # Errors
/// If the shapes cannot be broadcast, or a tolerance is negative.
pub fn allclose(a: &TensorArray, b: &TensorArray, rtol: f64, atol: f64, equal_nan: bool) -> Result<TensorArray> {
    named("allclose", || {
        allclose_type(&a.ty, &b.ty, rtol, atol)?;
        let dtype = a.dtype().promote(b.dtype().mean_type())?.working_type();
        let is_far = |operands: &[ArrayRef], total| {
            let (a, b) = (to_dtype(&operands[0], dtype)?, to_dtype(&operands[1], dtype)?);
            Ok(with_float!(dtype, T => far_apart::<T>(slice(&a), slice(&b), total, [rtol as T, atol as T], equal_nan)))
        };
        let whole = |column: &TensorArray| if column.is_sparse() { to_dense(column) } else { Ok(column.clone()) };
        let far = if a.is_sparse() && b.is_sparse() {
            at_stored_entries([a, b], &is_far)
        } else {
            elementwise(&[&whole(a)?, &whole(b)?], &is_far)
        }?;
        let any = reduce(&far, Reduction::Any, &[], false)?;
        any.map_values(|far: bool| !far)
    })
}

pub(crate) fn allclose_type(a: &TensorType, b: &TensorType, rtol: f64, atol: f64) -> Result<TensorType> {
    let are_tolerances = rtol >= 0.0 && atol >= 0.0;
    ensure!(are_tolerances, Value, "expected tolerances of 0 or more, but got rtol {rtol} and atol {atol}");
    a.dtype().require_number().and(b.dtype().require_number())?;
    let whole = |ty: &TensorType, other: &TensorType| match ty.is_sparse() && other.rank() >= ty.rank() {
        true => to_dense_type(ty),
        false => Ok(ty.clone()),
    };
    match a.is_sparse() && b.is_sparse() {
        true => stored_entries_type([a, b])?,
        false => elementwise_type(&[&whole(a, b)?, &whole(b, a)?])?,
    };
    Ok(TensorType::scalar(DType::Bool))
}

fn far_apart<T: Float>(a: &[T], b: &[T], total: usize, [rtol, atol]: [T; 2], equal_nan: bool) -> ArrayRef {
    pack(&zip(a, b, total, |a, b| {
        let near = ((a - b).abs() <= atol + rtol * b.abs()) & b.is_finite();
        u8::from(!(near | (a == b) | (equal_nan & a.is_nan() & b.is_nan())))
    }))
}

/// A 64-bit hash of each row that is the same for [`identical`] tensors, on every machine and in every release.
pub fn hash_rows(tensors: &TensorArray, seed: u64) -> Result<Vec<u64>> {
    let values = named("hash_rows", || {
        let values = tensors.require_complete()?.flat_values();
        match tensors.dtype() {
            dtype if dtype.is_text() => to_dtype(values, DType::Bytes),
            dtype if dtype.is_float() => to_dtype(values, DType::Float64),
            DType::UInt64 => Ok(values.clone()),
            _ => to_dtype(values, DType::Int64),
        }
    })?;
    let hash = |row| {
        let mut hasher = XxHash64::with_seed(seed);
        if tensors.is_null(row) {
            return hasher.finish();
        }
        let mut word = |word: u64| hasher.write(&word.to_le_bytes());
        word(tensors.ty.rank() as u64);
        hash_structure(tensors, row, &mut word);
        match values.data_type() {
            // Adding zero turns -0.0 into 0.0, which it equals.
            DataType::Float64 => slice::<f64>(&values)[tensors.span(row)]
                .iter()
                .for_each(|value| word(if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() })),
            DataType::Int64 => slice::<i64>(&values)[tensors.span(row)].iter().for_each(|&value| word(value as u64)),
            DataType::UInt64 => slice::<u64>(&values)[tensors.span(row)].iter().for_each(|&value| word(value)),
            _ => tensors.span(row).for_each(|at| word(XxHash64::oneshot(seed, values.as_binary::<i32>().value(at)))),
        }
        hasher.finish()
    };
    Ok((0..tensors.len).map(hash).collect())
}

fn hash_structure(tensors: &TensorArray, row: usize, word: &mut dyn FnMut(u64)) {
    if let Some((offsets, items)) = tensors.lists() {
        word(offsets.range(row).len() as u64);
        return offsets.range(row).filter(|_| items.ty.rank() > 0).for_each(|item| hash_structure(items, item, word));
    }
    tensors.row_shape(row).iter().for_each(|&size| word(size as u64));
    tensors.entries(row).take_while(|_| tensors.is_sparse()).for_each(|(index, _)| word(index as u64));
}

/// Columns are equal when they have the same type and null rows, and store the same bits in the other rows.
impl PartialEq for TensorArray {
    fn eq(&self, other: &Self) -> bool {
        let rows = |column: &Self| column.only(column.len, column.nulls())?.to_arrow();
        self.ty == other.ty
            && self.len == other.len
            && self.nulls == other.nulls
            && matches!((rows(self), rows(other)), (Ok(a), Ok(b)) if a.to_data() == b.to_data())
    }
}
