//! Keeping the elements that a condition marks, and finding where they are.

use arrow::array::{Array, BooleanArray};
use arrow::buffer::BooleanBuffer;

use super::reshape::flatten;
use super::take::{take, take_type};
use crate::array::Frame;
use crate::array::values::cast::{count_marks, nonzero as marks_of};
use crate::array::values::element::Element;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::{Shown, shape};
use crate::{DType, Offsets, Result, TensorArray, TensorType};

/// How many of each row's values are marked.
fn marked(tensors: &TensorArray, marks: &BooleanBuffer) -> Offsets {
    Offsets::from_lengths((0..tensors.len).map(|row| count_marks(marks, tensors.span(row))))
}

pub(crate) fn flatnonzero_type(ty: &TensorType) -> Result<TensorType> {
    ty.one_list(DType::Int64)
}

/// The flat positions of the elements that are not zero, false or empty, as a list. The elements are new.
///
/// # Errors
/// If a tensor holds a null.
pub fn flatnonzero(tensors: &TensorArray) -> Result<TensorArray> {
    named("flatnonzero", || {
        TensorArray::on_valid_rows(&[tensors.require_complete()?], |valid| {
            let (tensors, marks) = (&valid[0], marks_of(valid[0].flat_values())?);
            let (offsets, mut found) = (marked(tensors, &marks), marks.set_indices());
            check_expansion(offsets.end(), 8)?;
            let mut positions = Vec::with_capacity(offsets.end());
            for (row, count) in offsets.lengths().enumerate() {
                let (start, own) = (tensors.first_value(row), found.by_ref().take(count));
                match tensors.indices() {
                    Some(indices) => positions.extend(own.map(|entry| indices.get(entry) as i64)),
                    None => positions.extend(own.map(|at| (at - start) as i64)),
                }
            }
            tensors.relisted(offsets, TensorArray::scalars(i64::into_array(positions), None)?)
        })
    })
}

pub(crate) fn nonzero_type(ty: &TensorType) -> Result<TensorType> {
    ensure!(ty.rank() > 0, Shape, "expected at least one axis, but found {ty}");
    TensorType::dense(DType::Int64, &[Some(ty.rank()), None])
}

/// The coordinates of the elements that are not zero, with a line for each axis, like `numpy.nonzero`.
/// The elements are new.
///
/// # Errors
/// If the tensors have no axes, or nested lists are not rectangular.
pub fn nonzero(tensors: &TensorArray) -> Result<TensorArray> {
    named("nonzero", || {
        let (ty, rank) = (nonzero_type(&tensors.ty)?, tensors.ty.rank());
        let flat = if tensors.is_sparse() { flatnonzero(tensors) } else { flatnonzero(&*tensors.as_dense()?) }?;
        let (positions, mut frame, mut out) = (flat.values::<i64>()?, Frame::default(), Vec::new());
        for row in 0..tensors.len {
            let own = &positions[flat.span(row)];
            if tensors.is_null(row) {
                frame.push_null(&ty)
            } else {
                frame.push(&[rank, own.len()])
            }
            if rank > 1 {
                let sizes = tensors.row_shape(row);
                for (&size, step) in sizes.iter().zip(shape::strides(&sizes)) {
                    out.extend(own.iter().map(|&at| (at as usize / step % size) as i64));
                }
            }
        }
        frame.finish(ty, if rank > 1 { i64::into_array(out) } else { flat.flat_values().clone() })
    })
}

/// Whether the condition has a mark for each element, and not for each item on an axis.
fn is_mask(condition: &TensorType, ty: &TensorType, axis: Option<isize>) -> bool {
    condition.rank() == ty.rank() && (axis.is_none() || ty.rank() == 1) && !ty.is_sparse()
}

pub(crate) fn compress_type(condition: &TensorType, ty: &TensorType, axis: Option<isize>) -> Result<TensorType> {
    condition.dtype().require_number()?;
    condition.refuse_sparse()?;
    let along = shape::axis(axis.unwrap_or(-1), ty.dims())?;
    if is_mask(condition, ty, axis) {
        return shape::unify(condition.dims(), ty.dims()).and_then(|_| ty.one_list(ty.dtype()));
    }
    ensure!(
        condition.rank() == 1,
        Shape,
        "expected a vector as the condition, or without an axis a mask of a dense tensor's shape, but found {condition}"
    );
    shape::unify(condition.dims(), &ty.dims()[along..=along])?;
    let source = if along > 0 && ty.levels() > 1 { ty.as_dense()? } else { ty.clone() };
    take_type(&source, &flatnonzero_type(condition)?, Some(along as isize))
}

/// The items along `axis`, by default the last, at which the vector `condition` is true or non-zero.
///
/// Without an axis, a condition of the tensors' own shape gives a list of the marked elements, like `t[mask]` in NumPy.
/// The elements are copied.
///
/// # Errors
/// If the condition is not as long as the axis, or is sparse.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let scores = TensorArray::from_json("[5, -1, 7]", None)?;
/// let positive = compute::greater(&scores, &TensorArray::scalar(0))?;
/// assert_eq!(compute::compress(&positive, &scores, None)?.to_json(0)?, "[5, 7]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn compress(condition: &TensorArray, tensors: &TensorArray, axis: Option<isize>) -> Result<TensorArray> {
    named("compress", || {
        let ty = compress_type(&condition.require_complete()?.ty, &tensors.require_complete()?.ty, axis)?;
        let along = shape::axis(axis.unwrap_or(-1), tensors.ty.dims())?;
        let kept = TensorArray::on_valid_rows(&[condition, tensors], |valid| {
            if is_mask(&condition.ty, &tensors.ty, axis) {
                return masked(&valid[0], &valid[1]);
            }
            let source =
                if along > 0 && tensors.ty.levels() > 1 { valid[1].as_dense()?.into_owned() } else { valid[1].clone() };
            check_rows(&valid[0], &source, |condition, own| condition[0] == own[along])?;
            take(&source, &flatnonzero(&valid[0])?, Some(along as isize))
        });
        Ok(kept?.typed(ty))
    })
}

fn check_rows(condition: &TensorArray, tensors: &TensorArray, fits: impl Fn(&[usize], &[usize]) -> bool) -> Result<()> {
    let is_settled = condition.ty.size().is_some() && tensors.ty.size().is_some();
    for row in (0..tensors.len).take_while(|_| !is_settled) {
        let (marks, own) = (condition.row_shape(row), tensors.row_shape(row));
        if !fits(&marks, &own) {
            return Err(
                error!(Shape, "a condition of shape {} does not fit shape {}", Shown(&marks), Shown(&own)).at_row(row)
            );
        }
    }
    Ok(())
}

fn masked(condition: &TensorArray, tensors: &TensorArray) -> Result<TensorArray> {
    check_rows(condition, tensors, |condition, own| condition == own)?;
    if condition.ty.levels().max(tensors.ty.levels()) > 1 {
        let ((offsets, items), (_, marks)) = (tensors.split_first_axis()?, condition.split_first_axis()?);
        let inner = masked(&marks, &items).map_err(|error| error.map_row(|item| offsets.row_of(item)))?;
        return flatten(&tensors.relisted(offsets, inner)?);
    }
    let marks = marks_of(condition.flat_values())?;
    let offsets = marked(condition, &marks);
    let kept = arrow::compute::filter(tensors.flat_values(), &BooleanArray::from(marks))?;
    debug_assert_eq!(kept.len(), offsets.end());
    tensors.relisted(offsets, TensorArray::scalars(kept, None)?)
}
