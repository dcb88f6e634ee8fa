//! Running totals along an axis, and the differences that undo them.

use arrow::array::ArrayRef;
use num_traits::AsPrimitive;

use crate::array::values::cast::{narrow, one_nan, to_dtype};
use crate::array::values::element::{Number, dispatch, slice, vectorized, with_float, with_number};
use crate::compute::elementwise::arithmetic::Binary;
use crate::compute::elementwise::unary::number_type;
use crate::compute::loops::lines::{along_lines, lines_type};
use crate::compute::manipulate::reindex::{Pick, reindex, reindex_type};
use crate::error::named;
use crate::types::shape;
use crate::{DType, Offsets, Result, Slice, TensorArray, TensorType};

pub(crate) fn scan_type(ty: &TensorType, axis: isize, include_initial: bool) -> Result<TensorType> {
    number_type(&lines_type(ty, axis, &|len| len + usize::from(include_initial))?, DType::sum_type)
}

/// The running sum along `axis`, which with `include_initial` starts with 0. Types are those of a sum.
/// The elements are new.
///
/// # Errors
/// If the axis is out of range, or the tensors are sparse.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let lengths = TensorArray::from_json("[2, 0, 3]", None)?;
/// assert_eq!(compute::cumsum(&lengths, -1, true)?.to_json(0)?, "[0, 2, 2, 5]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn cumsum(tensors: &TensorArray, axis: isize, include_initial: bool) -> Result<TensorArray> {
    named("cumsum", || scan(tensors, axis, include_initial, false))
}

/// Like [`cumsum`], with products, which start with 1.
pub fn cumprod(tensors: &TensorArray, axis: isize, include_initial: bool) -> Result<TensorArray> {
    named("cumprod", || scan(tensors, axis, include_initial, true))
}

fn scan(tensors: &TensorArray, axis: isize, include_initial: bool, multiplies: bool) -> Result<TensorArray> {
    let dtype = scan_type(&tensors.ty, axis, include_initial)?.dtype();
    along_lines(tensors, axis, &|len| len + usize::from(include_initial), &|values, lines| {
        let values = to_dtype(values, dtype.working_type())?;
        let totals = dispatch!(dtype.working_type(), T => running::<T, T>(slice(&values), lines, include_initial, multiplies, |x| x),
            [Int64: i64, UInt64: u64],
            float => with_float!(float, T => running::<T, f64>(slice(&values), lines, include_initial, multiplies, one_nan)));
        narrow(totals, dtype)
    })
}

fn running<T: Number + AsPrimitive<W>, W: Number + AsPrimitive<T>>(
    values: &[T],
    lines: &Offsets,
    include_initial: bool,
    multiplies: bool,
    settle: impl Fn(T) -> T,
) -> ArrayRef {
    let mut out = Vec::with_capacity(values.len() + lines.rows());
    for line in lines.ranges() {
        let mut total = if multiplies { W::ONE } else { W::ZERO };
        if include_initial {
            out.push(total.as_());
        }
        out.extend(values[line].iter().map(|value| {
            total = if multiplies { total.mul_wrapping(value.as_()) } else { total.add_wrapping(value.as_()) };
            settle(total.as_())
        }));
    }
    T::into_array(out)
}

fn differing(dtype: DType) -> Binary {
    if dtype == DType::Bool { Binary::Xor } else { Binary::Subtract }
}

/// What leaves out the first item on `axis`, and what leaves out the last.
fn neighbours(ty: &TensorType, axis: isize) -> Result<[Vec<Pick>; 2]> {
    let axis = shape::axis(axis, ty.dims())?;
    let picks =
        |slice| (0..ty.rank()).map(|nth| Pick::Range(nth, if nth == axis { slice } else { Slice::ALL })).collect();
    Ok([picks(Slice::try_new(Some(1), None, None)?), picks(Slice::try_new(None, Some(-1), None)?)])
}

pub(crate) fn diff_type(ty: &TensorType, times: usize, axis: isize) -> Result<TensorType> {
    ensure!(times <= 1024, Limit, "n is {times}, and the limit is 1024");
    ty.dtype().require_number()?;
    if !ty.is_sparse() {
        return lines_type(ty, axis, &|len| len.saturating_sub(times));
    }
    let [later, _] = neighbours(ty, axis)?;
    (0..times).try_fold(ty.clone(), |ty, _| reindex_type(&ty, &later))
}

/// Each element less the one before it along `axis`, taken so many `times`, like `numpy.diff`. The elements are new.
///
/// # Errors
/// If the axis is out of range, or the elements are not numbers.
pub fn diff(tensors: &TensorArray, times: usize, axis: isize) -> Result<TensorArray> {
    named("diff", || {
        let (dtype, working) = (diff_type(&tensors.ty, times, axis)?.dtype(), tensors.dtype().working_type());
        if tensors.is_sparse() {
            let [later, earlier] = neighbours(&tensors.ty, axis)?;
            let step = |tensors: TensorArray, _| {
                differing(dtype).apply(&reindex(&tensors, &later)?, &reindex(&tensors, &earlier)?)
            };
            return (0..times).try_fold(tensors.clone(), step);
        }
        along_lines(tensors, axis, &|len| len.saturating_sub(times), &|values, lines| {
            (0..times).try_fold(values.clone(), |values, done| {
                let (values, lengths) =
                    (to_dtype(&values, working)?, lines.lengths().map(|len| len.saturating_sub(done)));
                narrow(with_number!(working, T => steps::<T>(slice(&values), lengths)), dtype)
            })
        })
    })
}

fn steps<T: Number>(mut values: &[T], lengths: impl Iterator<Item = usize>) -> ArrayRef {
    let mut out = Vec::with_capacity(values.len());
    vectorized(
        #[inline(always)]
        || {
            for len in lengths.filter(|&len| len > 0) {
                let line;
                (line, values) = values.split_at(len);
                out.extend(line[1..].iter().zip(line).map(|(later, &earlier)| later.sub_wrapping(earlier)));
            }
        },
    );
    T::into_array(out)
}
