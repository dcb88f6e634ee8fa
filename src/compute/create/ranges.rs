//! Evenly spaced numbers.

use arrow::array::ArrayRef;
use num_traits::AsPrimitive;

use crate::array::values::cast::{narrow, one_nan};
use crate::array::values::element::{Number, vectorized, with_float};
use crate::compute::loops::blocks::{promoted_dtype, types_of};
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::shape;
use crate::{DType, Offsets, Result, TensorArray, TensorType};

fn bounds_dtype(bounds: &[&TensorType]) -> Result<DType> {
    bounds.iter().try_for_each(|ty| {
        ensure!(ty.rank() == 0, Shape, "expected plain numbers, but found {ty}");
        ty.dtype().require_number().map(drop)
    })?;
    promoted_dtype(bounds)
}

pub(crate) fn arange_type(bounds: &[&TensorType]) -> Result<TensorType> {
    bounds_dtype(bounds)?;
    TensorType::ragged(
        if bounds.iter().any(|ty| ty.dtype().is_float()) { DType::Float64 } else { DType::Int64 },
        0,
        &[],
    )
}

/// For each row, a list of `int64` or `float64` from `start` up to but not including `stop`, like `numpy.arange`.
/// The elements are new.
///
/// # Errors
/// If an operand is no plain number, a step is 0, or a list would have no end.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let (start, step) = (TensorArray::scalar(0), TensorArray::scalar(2));
/// let ranges = compute::arange(&start, &TensorArray::from_values(2, &[], vec![3, 6])?, &step)?;
/// assert_eq!(ranges.to_json(1)?, "[0, 2, 4]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn arange(start: &TensorArray, stop: &TensorArray, step: &TensorArray) -> Result<TensorArray> {
    named("arange", || {
        let dtype = arange_type(&types_of(&[start, stop, step]))?.dtype();
        TensorArray::on_valid_rows(&[start, stop, step], |valid| {
            let bounds = valid.iter().map(|bound| Ok(bound.astype(dtype)?.into_owned())).collect::<Result<Vec<_>>>()?;
            if dtype.is_float() {
                return ranges::<f64>(&bounds, |[start, stop, step]| ((stop - start) / step).ceil());
            }
            ranges::<i64>(&bounds, |bounds| {
                let [start, stop, step] = bounds.map(i128::from);
                let distance = ((stop - start) * step.signum()).max(0) as u64;
                if step == 0 { f64::NAN } else { distance.div_ceil(step.unsigned_abs() as u64) as f64 }
            })
        })
    })
}

fn ranges<T: Number + std::fmt::Display>(bounds: &[TensorArray], count: fn([T; 3]) -> f64) -> Result<TensorArray>
where
    i32: AsPrimitive<T>,
{
    let (starts, stops, steps) = (bounds[0].values::<T>()?, bounds[1].values::<T>()?, bounds[2].values::<T>()?);
    let length = |row: usize| {
        let bounds @ [start, stop, step] = [starts[row], stops[row], steps[row]];
        let count = Some(count(bounds)).filter(|count| count.is_finite());
        let count = count.ok_or_else(|| error!(Value, "steps of {step} never lead from {start} to {stop}"))?;
        shape::dense_size(&[count as usize])
    };
    let lengths = (0..starts.len()).map(|row| length(row).map_err(|error| error.at_row(row)));
    let offsets = Offsets::from_lengths(lengths.collect::<Result<Vec<_>>>()?);
    check_expansion(offsets.end(), 8)?;
    let mut out = Vec::with_capacity(offsets.end());
    vectorized(
        #[inline(always)]
        || {
            for (len, (&start, &step)) in offsets.lengths().zip(starts.iter().zip(steps)) {
                out.extend((0..len as i32).map(move |nth| start.add_wrapping(step.mul_wrapping(nth.as_()))));
            }
        },
    );
    TensorArray::ragged(offsets, TensorArray::scalars(T::into_array(out), None)?, None)
}

pub(crate) fn linspace_type(start: &TensorType, stop: &TensorType, count: usize) -> Result<TensorType> {
    TensorType::fixed(bounds_dtype(&[start, stop])?.mean_type(), &[count])
}

/// For each row, `count` floats from `start` to `stop`, which is the last if `endpoint`, like `numpy.linspace`.
/// The elements are new.
///
/// # Errors
/// If an operand is no plain number.
pub fn linspace(start: &TensorArray, stop: &TensorArray, count: usize, endpoint: bool) -> Result<TensorArray> {
    named("linspace", || {
        let ty = linspace_type(&start.ty, &stop.ty, count)?;
        TensorArray::on_valid_rows(&[start, stop], |valid| {
            check_expansion(valid[0].len.saturating_mul(count), ty.dtype().width())?;
            let (starts, stops) = (valid[0].astype(DType::Float64)?, valid[1].astype(DType::Float64)?);
            let made = if ty.dtype() == DType::Float32 { DType::Float32 } else { DType::Float64 };
            let values = with_float!(made, T => spaced::<T>(starts.values()?, stops.values()?, count, endpoint));
            Ok(TensorArray::fixed(ty.clone(), starts.len, None, narrow(values, ty.dtype())?))
        })
    })
}

fn spaced<T: Number>(starts: &[f64], stops: &[f64], count: usize, endpoint: bool) -> ArrayRef
where
    f64: AsPrimitive<T>,
{
    let (mut out, ends) = (Vec::with_capacity(starts.len() * count), endpoint && count > 1);
    let steps = count - usize::from(ends);
    vectorized(
        #[inline(always)]
        || {
            for (&start, &stop) in starts.iter().zip(stops) {
                let step = (stop - start) / steps as f64;
                out.extend((0..steps as i32).map(move |nth| one_nan(f64::from(nth) * step + start).as_()));
                out.extend(ends.then_some(stop.as_()));
            }
        },
    );
    T::into_array(out)
}
