//! Similarity and distance between whole tensors, and the dot-product loop.

use std::collections::BTreeMap;

use num_traits::{AsPrimitive, Float};

use super::matmul::matmul;
use crate::array::valid_in_all;
use crate::array::values::cast::{round_to, to_dtype};
use crate::array::values::element::{Element, Number, slice, vectorized, with_float};
use crate::array::values::prefetch;
use crate::compute::elementwise::arithmetic::{divide, multiply, subtract};
use crate::compute::loops::blocks::{Block, each_block, own_row, paired_rows};
use crate::compute::loops::segments::merge_lanes;
use crate::compute::manipulate::reshape::flatten;
use crate::compute::reduce::along_axes::norm;
use crate::error::named;
use crate::types::{Dims, shape};
use crate::{DType, Result, TensorArray, TensorType};

const LANES: usize = 32;

/// Adds up a term for each pair, in enough lanes to keep the vector units busy.
#[inline(always)]
pub(crate) fn sum_terms<T: Number>(a: &[T], b: &[T], term: impl Fn(T, T) -> T) -> T {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut total = T::ZERO;
    for (&a, &b) in a_tail.iter().zip(b_tail) {
        total = total.add_wrapping(term(a, b));
    }
    // Short runs keep the rounding error of a long sum small.
    for (a, b) in a.chunks(128).zip(b.chunks(128)) {
        let mut lanes = [T::ZERO; LANES];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                lanes[lane] = lanes[lane].add_wrapping(term(a[lane], b[lane]));
            }
        }
        let mut vector = [T::ZERO; LANES / 4];
        for (lane, sum) in vector.iter_mut().enumerate() {
            *sum =
                lanes[lane].add_wrapping(lanes[lane + 8]).add_wrapping(lanes[lane + 16].add_wrapping(lanes[lane + 24]));
        }
        // Seeing the last steps, the compiler narrows the vectors of the loop above, which halves its speed.
        total = total.add_wrapping(merge_lanes(std::hint::black_box(vector), T::add_wrapping));
    }
    total
}

/// The cosine of the angle between each pair of tensors of one shape, taken flat. It is 0 if either is zero.
/// The elements are new.
///
/// # Errors
/// If the shapes differ, or the elements are not numbers.
pub fn cosine_similarity(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("cosine_similarity", || measure(a, b, Measure::Cosine))
}

/// The Euclidean distance between each pair of tensors of one shape, taken flat. The elements are new.
///
/// # Errors
/// If the shapes differ, or the elements are not numbers.
pub fn l2_distance(a: &TensorArray, b: &TensorArray) -> Result<TensorArray> {
    named("l2_distance", || measure(a, b, Measure::Distance))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Cosine,
    Distance,
}

pub(crate) fn measure_type(a: &TensorType, b: &TensorType) -> Result<TensorType> {
    let dtype = a.dtype().require_number()?.promote(b.dtype().require_number()?)?.mean_type();
    shape::unify(a.dims(), b.dims()).map(|_| TensorType::scalar(dtype))
}

fn measure(a: &TensorArray, b: &TensorArray, measure: Measure) -> Result<TensorArray> {
    let dtype = measure_type(&a.ty, &b.ty)?.dtype();
    let result = if a.is_sparse() || b.is_sparse() {
        sparse(a, b, measure)?
    } else {
        dense(&*a.as_dense()?, &*b.as_dense()?, measure, dtype.working_type())?
    };
    result.with_values(round_to(result.flat_values().clone(), dtype)?)
}

fn dense(a: &TensorArray, b: &TensorArray, measure: Measure, dtype: DType) -> Result<TensorArray> {
    let (left, right) = (to_dtype(a.flat_values(), dtype)?, to_dtype(b.flat_values(), dtype)?);
    let mut out = Vec::with_capacity(a.len.max(b.len));
    let rule = |dims: &[Dims]| shape::unify(&dims[0], &dims[1]).map(|_| Dims::new());
    let outline = each_block(&[a, b], &rule, &mut |block| {
        with_float!(dtype, T => measure_block::<T>(block, [slice(&left), slice(&right)], measure, &mut out));
        Ok(())
    })?;
    outline.fill(f64::into_array(out))
}

fn measure_block<T: Number + Float + AsPrimitive<f64>>(
    block: &Block,
    values: [&[T]; 2],
    measure: Measure,
    out: &mut Vec<f64>,
) {
    // Both measures are symmetric, so a constant can go second, where its squares are added up once.
    let sides = if block.parts[0].step == 0 { [1, 0] } else { [0, 1] };
    let ([x, y], [first, second]) = (sides.map(|side| values[side]), sides.map(|side| &block.parts[side]));
    let size = first.size();
    vectorized(
        #[inline(always)]
        || {
            let mut squares_y = 0.0;
            for nth in 0..block.count {
                let (x, y) = (&x[first.start_of(nth)..][..size], &y[second.start_of(nth)..][..size]);
                prefetch::beyond(x);
                if measure == Measure::Distance {
                    let squares = sum_terms(x, y, |x, y| (x - y) * (x - y)).as_();
                    out.push(if is_safe(squares) { squares.sqrt() } else { with_care(x, y, measure) });
                    continue;
                }
                if nth == 0 || second.step > 0 {
                    squares_y = sum_terms(y, y, |y, _| y * y).as_();
                }
                let (product, squares_x) = (sum_terms(x, y, |x, y| x * y).as_(), sum_terms(x, x, |x, _| x * x).as_());
                out.push(match is_safe(squares_x) && is_safe(squares_y) {
                    true => (product / (squares_x * squares_y).sqrt()).clamp(-1.0, 1.0),
                    false => with_care(x, y, measure),
                });
            }
        },
    );
}

/// Whether a sum of squares is clear of overflow and underflow, even in `float32`.
#[inline(always)]
fn is_safe(squares: f64) -> bool {
    (1e-30..1e38).contains(&squares)
}

/// The same measures for zero, tiny, huge and NaN vectors, which are scaled first.
#[cold]
pub(crate) fn with_care<T: AsPrimitive<f64>>(x: &[T], y: &[T], measure: Measure) -> f64 {
    /// The largest size among the values, and their length in units of that.
    fn length(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
        let scale = values.clone().map(f64::abs).fold(0.0, crate::compute::loops::extremes::larger);
        let is_ordinary = scale != 0.0 && scale.is_finite();
        (scale, if is_ordinary { values.map(|value| (value / scale).powi(2)).sum::<f64>().sqrt() } else { 1.0 })
    }
    let (x, y) = (x.iter().map(|x| x.as_()), y.iter().map(|y| y.as_()));
    if measure == Measure::Distance {
        let (scale, units) = length(x.zip(y).map(|(x, y)| x - y));
        return scale * units;
    }
    let ((scale_x, units_x), (scale_y, units_y)) = (length(x.clone()), length(y.clone()));
    if scale_x * scale_y.signum() == 0.0 || scale_y * scale_x.signum() == 0.0 {
        return 0.0;
    }
    (x.zip(y).map(|(x, y)| (x / scale_x) * (y / scale_y)).sum::<f64>() / (units_x * units_y)).clamp(-1.0, 1.0)
}

fn sparse(a: &TensorArray, b: &TensorArray, measure: Measure) -> Result<TensorArray> {
    let (len, nulls) = valid_in_all(&[a, b])?;
    for row in paired_rows(len, nulls.as_ref()).flatten().take_while(|_| a.ty.size().is_none() || b.ty.size().is_none())
    {
        let [a, b] = [a, b].map(|column| shape::dims_of(&column.row_shape(own_row(column, row))));
        shape::unify(&a, &b).map_err(|error| error.at_row(row))?;
    }
    let vector = |column: &TensorArray| {
        let column = if column.is_sparse() { column.clone() } else { column.as_dense()?.into_owned() };
        Ok::<_, crate::Error>(flatten(&column)?.astype(DType::Float64)?.into_owned())
    };
    let (a, b) = (vector(a)?, vector(b)?);
    let (result, extreme_a, extreme_b) = (sparse_vectors(&a, &b, measure)?, extreme_rows(&a)?, extreme_rows(&b)?);
    let is_extreme = |row: &usize| extreme_a[own_row(&a, *row)] || extreme_b[own_row(&b, *row)];
    let mut measures = result.values::<f64>()?.to_vec();
    for row in result.valid_rows().filter(is_extreme) {
        let mut pairs = BTreeMap::<usize, [f64; 2]>::new();
        for (side, column) in [&a, &b].into_iter().enumerate() {
            let values = column.values::<f64>()?;
            for (index, entry) in column.entries(own_row(column, row)) {
                pairs.entry(index).or_default()[side] = values[entry];
            }
        }
        let (x, y): (Vec<_>, Vec<_>) = pairs.into_values().map(|[x, y]| (x, y)).unzip();
        measures[row] = with_care(&x, &y, measure);
    }
    result.with_values(f64::into_array(measures))
}

/// Which rows have an element whose square may overflow or underflow.
fn extreme_rows(vectors: &TensorArray) -> Result<Vec<bool>> {
    let values = vectors.values::<f64>()?;
    let is_extreme =
        |found: bool, value: &f64| found | (value.abs() > 1e140) | ((value.abs() < 1e-140) & (*value != 0.0));
    Ok((0..vectors.len).map(|row| values[vectors.span(row)].iter().fold(false, is_extreme)).collect())
}

fn sparse_vectors(a: &TensorArray, b: &TensorArray, measure: Measure) -> Result<TensorArray> {
    match (measure, a.is_sparse(), b.is_sparse()) {
        (Measure::Distance, true, true) => return norm(&subtract(a, b)?, None, &[], false),
        (Measure::Distance, true, false) => return distance_to_dense(a, b),
        (Measure::Distance, ..) => return distance_to_dense(b, a),
        (Measure::Cosine, ..) => {}
    }
    let lengths = multiply(&norm(a, None, &[], false)?, &norm(b, None, &[], false)?)?;
    let divisors = lengths.map_values(|length: f64| if length == 0.0 { 1.0 } else { length })?;
    divide(&matmul(a, b)?, &divisors)?.map_values(|cosine: f64| cosine.clamp(-1.0, 1.0))
}

/// Between `float64` vectors. The unstored entries add what is left of the dense vector's squares, which are summed once.
fn distance_to_dense(sparse: &TensorArray, dense: &TensorArray) -> Result<TensorArray> {
    let (len, nulls) = valid_in_all(&[sparse, dense])?;
    let (stored, whole) = (sparse.values::<f64>()?, dense.values::<f64>()?);
    let squares = |values: &[f64]| sum_terms(values, values, |y, _| y * y);
    let totals: Vec<f64> = (0..dense.len).map(|row| squares(&whole[dense.span(row)])).collect();
    let distance = |row| {
        let (vector, total) = (&whole[dense.span(own_row(dense, row))], totals[own_row(dense, row)]);
        let entries = || sparse.entries(own_row(sparse, row));
        let mut rest = total - entries().map(|(index, _)| vector[index].powi(2)).sum::<f64>();
        // Where the subtraction cancels, the gaps are summed one by one.
        if rest < 1e-4 * total || !rest.is_finite() {
            let (ends, mut next) = (entries().map(|entry| entry.0).chain([vector.len()]), 0);
            rest = ends.map(|end| squares(&vector[std::mem::replace(&mut next, end + 1)..end])).sum();
        }
        entries().fold(rest, |sum, (index, entry)| sum + (stored[entry] - vector[index]).powi(2)).sqrt()
    };
    let distances = paired_rows(len, nulls.as_ref()).map(|row| row.map_or(0.0, distance)).collect();
    TensorArray::scalars(f64::into_array(distances), nulls)
}
