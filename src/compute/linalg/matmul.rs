//! Dot and matrix products, dense and sparse.

use std::ops::Range;

use arrow::datatypes::ArrowNativeType;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, LinalgScalar};

use super::distance::sum_terms;
use super::sparse_product::both_sparse;
use crate::array::values::cast::{round_to, to_dtype};
use crate::array::values::element::{Number, dispatch, slice, vectorized, with_float};
use crate::array::values::prefetch;
use crate::array::{Frame, valid_in_all};
use crate::compute::elementwise::arithmetic::{Binary, multiply};
use crate::compute::loops::blocks::{Block, block_type, each_block, own_row, paired_rows};
use crate::compute::manipulate::reindex::reindex_type;
use crate::compute::manipulate::slice::{expand_dims, expand_dims_picks, squeeze, squeeze_picks};
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::{Dims, Shape, Shown, shape};
use crate::{DType, Indices, Result, TensorArray, TensorType};

macro_rules! with_working {
    ($dtype:expr, $T:ident => $body:expr) => {
        dispatch!($dtype, $T => $body, [Int64: i64, UInt64: u64], float => with_float!(float, $T => $body))
    };
}

/// Like `numpy.dot`: the inner product of vectors, and in general a sum over the last axis of `a` and the last but one of `b`.
/// Integers widen to 64 bits. The elements are new.
///
/// # Errors
/// If the summed axes differ in size, or the elements are not numbers.
pub fn dot(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("dot", || match (a.ty.rank(), b.ty.rank()) {
        (0, _) | (_, 0) => {
            let dtype = product_dtype(&a.ty, &b.ty)?;
            multiply(&*a.astype(dtype)?, &*b.astype(dtype)?)
        }
        (2.., 3..) => squeeze(&matmul(&expand_dims(&*a.as_dense()?, &batch_axes(&a.ty, &b.ty))?, b)?, &[-2]),
        _ => matmul(a, b),
    })
}

/// The new axes of `a` that make `numpy.dot` a matrix product.
fn batch_axes(a: &TensorType, b: &TensorType) -> Vec<isize> {
    (a.rank() - 1..a.rank() + b.rank() - 2).map(|axis| axis as isize).collect()
}

pub(crate) fn dot_type(a: &TensorType, b: &TensorType) -> Result<TensorType> {
    match (a.rank(), b.rank()) {
        (0, _) | (_, 0) => Ok(Binary::Multiply.result_type(a, b)?.with_dtype(product_dtype(a, b)?)),
        (2.., 3..) => {
            let expanded = reindex_type(&a.as_dense()?, &expand_dims_picks(a.dims(), &batch_axes(a, b))?)?;
            let product = matmul_type(&expanded, b)?;
            reindex_type(&product, &squeeze_picks(product.dims(), &[-2])?)
        }
        _ => matmul_type(a, b),
    }
}

pub(crate) fn matmul_type(a: &TensorType, b: &TensorType) -> Result<TensorType> {
    let (dtype, dims) = (product_dtype(a, b)?, product_dims(a.dims(), b.dims())?);
    let product = match (a.is_sparse(), b.is_sparse()) {
        (false, false) => block_type(&[&a.as_dense()?, &b.as_dense()?], &|_| Ok(dims.clone())),
        _ if b.rank() > 2 => bail!(Layout, "with a sparse operand, the second can have at most 2 axes"),
        (true, true) => a.with_dims(&dims),
        _ => TensorType::dense(dtype, &dims),
    };
    Ok(product?.with_dtype(dtype))
}

/// Integers widen to 64 bits, as in a sum, where NumPy would wrap around.
pub(super) fn product_dtype(a: &TensorType, b: &TensorType) -> Result<DType> {
    let dtype = a.dtype().require_number()?.promote(b.dtype().require_number()?)?;
    Ok(if dtype.is_integer() { dtype.sum_type() } else { dtype })
}

/// The most terms that are added up one after another in `float32`. Rounding errors grow with their number.
const RUN: usize = 1024;

/// Like `numpy.matmul`, but integers widen to 64 bits.
///
/// With a sparse operand `b` has at most two axes; the product is sparse only if both are. The elements are new.
///
/// # Errors
/// If an operand has no axes, the summed axes differ in size, or the others cannot be broadcast.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// assert_eq!(compute::matmul(&grids, &grids)?.to_json(0)?, "[[7, 10], [15, 22]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn matmul(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("matmul", || {
        let has_long_rows = |column: &TensorArray| {
            column.is_sparse() && column.offsets().is_some_and(|rows| rows.lengths().any(|entries| entries > RUN))
        };
        let ty = matmul_type(&a.ty, &b.ty)?;
        let (dtype, dims) = (ty.dtype(), ty.dims());
        let working = match dtype {
            DType::Bool => DType::Int64,
            _ if dtype.is_float() && (has_long_rows(a) || has_long_rows(b)) => DType::Float64,
            _ => dtype.working_type(),
        };
        let prepare = |column: &TensorArray| {
            let column =
                if column.require_complete()?.is_sparse() { column.clone() } else { column.as_dense()?.into_owned() };
            column.with_values(to_dtype(column.flat_values(), working)?)
        };
        let (a, b) = (prepare(a)?, prepare(b)?);
        let product = match (a.is_sparse(), b.is_sparse()) {
            (false, false) => {
                dispatch!(working, T => dense::<T>(&a, &b, by_loops), [Int64: i64, UInt64: u64],
                float => with_float!(float, T => dense::<T>(&a, &b, by_blocks)))
            }
            (true, true) => with_working!(working, T => both_sparse::<T>(&a, &b, dims)),
            _ => with_working!(working, T => one_sparse::<T>(&a, &b, dims)),
        }?;
        product.with_values(round_to(product.flat_values().clone(), dtype)?)
    })
}

/// The axes of an operand as batch, outer and summed. A vector has no outer axis.
fn factors<T: Copy>(sizes: &[T], is_second: bool) -> (&[T], Option<T>, T) {
    match *sizes {
        [ref batch @ .., summed, outer] if is_second => (batch, Some(outer), summed),
        [ref batch @ .., outer, summed] => (batch, Some(outer), summed),
        _ => (&[], None, sizes[0]),
    }
}

fn product_dims(a: &[Option<usize>], b: &[Option<usize>]) -> Result<Dims> {
    let unfit = || error!(Shape, "shapes {} and {} cannot be multiplied as matrices", Shown(a), Shown(b));
    if a.is_empty() || b.is_empty() {
        return Err(unfit());
    }
    let ((batch_a, rows, left), (batch_b, columns, right)) = (factors(a, false), factors(b, true));
    let batch =
        shape::unify(&[left], &[right]).and_then(|_| shape::broadcast(batch_a, batch_b)).map_err(|_| unfit())?;
    Ok(batch.into_iter().chain(rows).chain(columns).collect())
}

/// Adds the product of an `m` by `k` and a `k` by `n` matrix to `out`.
type Product<T> = fn(&[T], &[T], &mut [T], [usize; 3]);

fn by_loops<T: Number>(a: &[T], b: &[T], out: &mut [T], [_, k, n]: [usize; 3]) {
    vectorized(
        #[inline(always)]
        || {
            for (line, out) in a.chunks_exact(k).zip(out.chunks_exact_mut(n)) {
                if n == 1 {
                    out[0] = sum_terms(line, b, T::mul_wrapping);
                    continue;
                }
                for (&factor, b) in line.iter().zip(b.chunks_exact(n)) {
                    out.iter_mut().zip(b).for_each(|(sum, &b)| *sum = sum.add_wrapping(factor.mul_wrapping(b)));
                }
            }
        },
    );
}

fn by_blocks<T: Number + LinalgScalar>(a: &[T], b: &[T], out: &mut [T], sizes @ [m, k, n]: [usize; 3]) {
    const TINY: usize = 512;
    if m > 1
        && n > 1
        && m * k * n > TINY
        && let (Ok(a), Ok(b), Ok(mut out)) = (
            ArrayView2::from_shape((m, k), a),
            ArrayView2::from_shape((k, n), b),
            ArrayViewMut2::from_shape((m, n), &mut *out),
        )
    {
        return general_mat_mul(T::ONE, &a, &b, T::ZERO, &mut out);
    }
    if k <= RUN || n == 1 {
        return by_loops(a, b, out, sizes);
    }
    // With as many runs as terms in each, neither sum is long.
    let (run, mut part) = (k.isqrt().max(RUN / 4), vec![T::ZERO; n]);
    for (line, out) in a.chunks_exact(k).zip(out.chunks_exact_mut(n)) {
        for (line, b) in line.chunks(run).zip(b.chunks(run * n)) {
            part.fill(T::ZERO);
            by_loops(line, b, &mut part, [1, line.len(), n]);
            out.iter_mut().zip(&part).for_each(|(sum, &part)| *sum = sum.add_wrapping(part));
        }
    }
}

fn dense<T: Number>(a: &TensorArray, b: &TensorArray, product: Product<T>) -> Result<TensorArray> {
    let (left, right, mut out) = (slice::<T>(a.flat_values()), slice::<T>(b.flat_values()), Vec::new());
    let outline = each_block(&[a, b], &|dims| product_dims(&dims[0], &dims[1]), &mut |block| {
        check_expansion(out.len().saturating_add(block.total()), size_of::<T>())?;
        let start = out.len();
        out.resize(start + block.total(), T::ZERO);
        if block.total() > 0 && block.parts[0].size() > 0 {
            multiply_block(block, left, right, &mut out[start..], product);
        }
        Ok(())
    })?;
    outline.fill(T::into_array(out))
}

fn multiply_block<T: Number>(block: &Block, left: &[T], right: &[T], out: &mut [T], product: Product<T>) {
    let (a, b) = (&block.parts[0], &block.parts[1]);
    let ((batch_a, m, k), (batch_b, n, _)) = (factors(&a.shape, false), factors(&b.shape, true));
    let (m, n) = (m.unwrap_or(1), n.unwrap_or(1));
    if batch_b.is_empty() && (b.step == 0 || block.count == 1) {
        // One matrix serves every row, so all of them make one large product.
        let lines = out.len() / n;
        return product(&left[a.start..][..lines * k], &right[b.start..][..k * n], out, [lines, k, n]);
    }
    if (m, n) == (1, 1) && batch_a == batch_b && a.step == b.step {
        let lines = left[a.start..].chunks_exact(k).zip(right[b.start..].chunks_exact(k));
        return vectorized(
            #[inline(always)]
            move || {
                for (out, (a, b)) in out.iter_mut().zip(lines) {
                    prefetch::beyond(a);
                    prefetch::beyond(b);
                    *out = sum_terms(a, b, T::mul_wrapping);
                }
            },
        );
    }
    let batch = &block.shape[..batch_a.len().max(batch_b.len())];
    let matrices: usize = batch.iter().product();
    for (nth, out) in out.chunks_exact_mut(m * n).enumerate() {
        let at = shape::coordinates(nth % matrices, batch);
        let own = |sizes: &[usize]| {
            sizes.iter().zip(&at[at.len() - sizes.len()..]).fold(0, |flat, (&size, &at)| flat * size + at % size)
        };
        let (first, second) =
            (a.start_of(nth / matrices) + own(batch_a) * m * k, b.start_of(nth / matrices) + own(batch_b) * k * n);
        product(&left[first..][..m * k], &right[second..][..k * n], out, [m, k, n]);
    }
}

/// The shape of one row's product, and the sizes `k` and `n`.
pub(super) fn row_product(a: &TensorArray, b: &TensorArray, row: usize) -> Result<(Shape, usize, usize)> {
    let (left, right) = (a.row_shape(own_row(a, row)), b.row_shape(own_row(b, row)));
    let dims = product_dims(&shape::dims_of(&left), &shape::dims_of(&right)).map_err(|error| error.at_row(row))?;
    let (_, n, k) = factors(&right, true);
    Ok((dims.into_iter().flatten().collect(), k, n.unwrap_or(1)))
}

/// The dot product of each range of entries with its dense vector.
fn gathered_dots<'a, T: Number, I: ArrowNativeType>(
    indices: &[I],
    values: &[T],
    pairs: impl Iterator<Item = (Range<usize>, &'a [T])>,
) -> Vec<T> {
    pairs.map(|(entries, dense)| gathered_dot(&indices[entries.clone()], &values[entries], dense)).collect()
}

#[inline(always)]
fn gathered_dot<T: Number, I: ArrowNativeType>(indices: &[I], values: &[T], dense: &[T]) -> T {
    const GROUP: usize = 8;
    // Two sums take turns, so that an addition need not wait for the one before.
    let add = |(due, other): (T, T), (index, value): (&I, &T)| {
        (other, due.add_wrapping(value.mul_wrapping(dense[index.as_usize()])))
    };
    let ((indices, last_indices), (values, last_values)) = (indices.as_chunks::<GROUP>(), values.as_chunks::<GROUP>());
    let mut sums = (T::ZERO, T::ZERO);
    for (indices, values) in indices.iter().zip(values) {
        prefetch::line_beyond(indices);
        prefetch::line_beyond(values);
        sums = indices.iter().zip(values).fold(sums, add);
    }
    let (first, second) = last_indices.iter().zip(last_values).fold(sums, add);
    first.add_wrapping(second)
}

fn one_sparse<T: Number>(a: &TensorArray, b: &TensorArray, dims: &[Option<usize>]) -> Result<TensorArray> {
    let ty = TensorType::dense(T::DTYPE, dims)?;
    let (len, nulls) = valid_in_all(&[a, b])?;
    let (left, right) = (slice::<T>(a.flat_values()), slice::<T>(b.flat_values()));
    let (sparse, stored, other, whole) = if a.is_sparse() { (a, left, b, right) } else { (b, right, a, left) };
    if let (Some(size), Some(offsets), Some(indices)) = (a.ty.size(), sparse.offsets(), sparse.indices())
        && dims.is_empty()
        && b.ty.size() == Some(size)
    {
        let pairs =
            (0..len).map(|row| (offsets.range(own_row(sparse, row)), &whole[own_row(other, row) * size..][..size]));
        let scores = match indices {
            Indices::Small(indices) => gathered_dots(indices, stored, pairs),
            Indices::Large(indices) => gathered_dots(indices, stored, pairs),
        };
        return TensorArray::scalars(T::into_array(scores), nulls);
    }
    let (mut frame, mut out) = (Frame::default(), Vec::new());
    for row in paired_rows(len, nulls.as_ref()) {
        let Some(row) = row else {
            frame.push_null(&ty);
            continue;
        };
        let (shape, k, n) = row_product(a, b, row)?;
        let (start, size) = (out.len(), shape::dense_size(&shape).map_err(|error| error.at_row(row))?);
        check_expansion(start + size, size_of::<T>())?;
        out.resize(start + size, T::ZERO);
        frame.push(&shape);
        let (out, row_a, row_b) = (&mut out[start..], own_row(a, row), own_row(b, row));
        if a.is_sparse() {
            for (index, entry) in a.entries(row_a) {
                let line = &right[b.first_value(row_b) + index % k * n..][..n];
                out[index / k * n..][..n]
                    .iter_mut()
                    .zip(line)
                    .for_each(|(sum, &b)| *sum = sum.add_wrapping(left[entry].mul_wrapping(b)));
            }
        } else {
            for (index, entry) in b.entries(row_b) {
                for (out, line) in out.chunks_exact_mut(n).zip(left[a.span(row_a)].chunks_exact(k)) {
                    out[index % n] = out[index % n].add_wrapping(line[index / n].mul_wrapping(right[entry]));
                }
            }
        }
    }
    frame.finish(ty, T::into_array(out))
}
