//! Changing what a row is: picking and appending rows, splitting one into many, and joining many into one.

use std::ops::Range;

use super::join::Join;
use super::reindex::{Pick, reindex, reindex_type};
use crate::array::Frame;
use crate::array::layout::sparse::SparseRows;
use crate::compute::convert::convert;
use crate::compute::loops::blocks::promoted;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::{Dims, Shape, Shown, shape};
use crate::{Layout, Offsets, Result, TensorArray, TensorList, TensorType};

/// The rows at `positions`, in that order. Null elements move with their rows. The elements are copied.
///
/// # Errors
/// If a position is out of range.
pub fn take_rows(tensors: &TensorArray, positions: &[usize]) -> Result<TensorArray> {
    named("take_rows", || {
        if let Some(position) = positions.iter().find(|&&position| position >= tensors.len) {
            bail!(Index, "row {position} is out of range for a column of {} rows", tensors.len);
        }
        tensors.pick(positions.iter().copied())
    })
}

/// The rows of several columns end to end, with element types promoted. For sparse vectors this is `vstack`.
/// The elements are copied.
///
/// # Errors
/// If the ranks or known sizes differ, or only some columns are sparse.
pub fn append_rows(columns: &[&TensorArray]) -> Result<TensorArray> {
    named("append_rows", || {
        let columns = promoted(columns)?;
        let common = common_type(&columns.iter().map(|column| &column.ty).collect::<Vec<_>>())?;
        let columns = columns.iter().map(|column| convert(column, &common)).collect::<Result<Vec<_>>>()?;
        TensorArray::chain(&columns.iter().collect::<Vec<_>>())
    })
}

/// The type that holds the rows of all `types`: an axis varies if it does in any, and lists stay lists.
fn common_type(types: &[&TensorType]) -> Result<TensorType> {
    let (first, mut dims) = (types[0], Dims::from(types[0].dims()));
    let (is_sparse, mut promised) = (first.layout() == Layout::Sparse, dims.clone());
    for other in types {
        promised = shape::unify(&promised, other.dims())?;
        ensure!(is_sparse == (other.layout() == Layout::Sparse), Layout, "cannot mix {first} with {other}");
        dims.iter_mut().zip(other.dims()).for_each(|(size, other)| *size = size.and(*other));
    }
    let common = match dims.iter().rposition(Option::is_none) {
        Some(last) if types.iter().any(|ty| ty.layout() == Layout::Ragged) => {
            TensorType::ragged(first.dtype(), last, &dims[last + 1..].iter().flatten().copied().collect::<Shape>())
        }
        _ => first.with_dims(&dims),
    };
    Ok(common?.named_like(types.iter().copied()).with_large_offsets(types.iter().any(|ty| ty.has_large_offsets())))
}

/// Splits each row along `axis` into a list of tensors without that axis, like `numpy.unstack`.
///
/// On axis 0 of dense or ragged tensors nothing is copied. For a later axis, nested lists must be rectangular.
///
/// # Errors
/// If the axis is out of range, or the tensors are sparse vectors.
pub fn unstack(tensors: &TensorArray, axis: isize) -> Result<TensorList> {
    named("unstack", || {
        let (item, picks) = (unstack_type(&tensors.require_complete()?.ty, axis)?, axis_first(&tensors.ty, axis)?);
        let front = picks.map_or_else(|| Ok(tensors.clone()), |picks| reindex(tensors, &picks))?;
        let (ty, nulls) = (&front.ty, front.nulls.clone());
        if ty.layout() == Layout::Ragged || ty.layout() == Layout::Fixed || ty.rank() == 1 {
            let (offsets, items) = front.split_first_axis()?;
            return Ok(TensorList { offsets, nulls, items: items.typed(item) });
        }
        let count = |row| if front.is_null(row) { 0 } else { front.row_shape(row)[0] };
        check_expansion((0..front.len).map(count).fold(0, usize::saturating_add), 8 * ty.rank())?;
        let (mut frame, mut sparse) = (Frame::default(), SparseRows::new(item.clone()));
        for row in front.valid_rows() {
            let (shape, mut entries) = (front.row_shape(row), front.entries(row).peekable());
            let size: usize = shape[1..].iter().product();
            for nth in 0..shape[0] {
                if front.is_sparse() {
                    while let Some((index, entry)) = entries.next_if(|(index, _)| index / size == nth) {
                        sparse.push(index % size, entry);
                    }
                    sparse.end_row(&shape[1..]);
                } else {
                    frame.push(&shape[1..]);
                }
            }
        }
        let items = if front.is_sparse() {
            sparse.finish(front.flat_values(), None)
        } else {
            frame.finish(item, front.flat_values().clone())
        }?;
        Ok(TensorList { offsets: Offsets::from_lengths((0..front.len).map(count)), nulls, items })
    })
}

/// What brings `axis` to the front, unless it is there.
fn axis_first(ty: &TensorType, axis: isize) -> Result<Option<Vec<Pick>>> {
    let axis = shape::axis(axis, ty.dims())?;
    let order = std::iter::once(axis).chain((0..ty.rank()).filter(|&other| other != axis));
    Ok((axis > 0).then(|| order.map(Pick::whole).collect()))
}

/// That of the tensors in each list.
pub(crate) fn unstack_type(ty: &TensorType, axis: isize) -> Result<TensorType> {
    let front = axis_first(ty, axis)?.map_or_else(|| Ok(ty.clone()), |picks| reindex_type(ty, &picks))?;
    let advice = "convert with tensor_to_dense first";
    ensure!(!ty.is_sparse() || ty.rank() > 1, Layout, "unstacking a sparse vector would make it dense; {advice}");
    front.with_list_dims(&front.dims()[1..])?.named_from(&front, (1..ty.rank()).map(Some))
}

/// Stacks the tensors of each list along a new first axis, without a copy. Null tensors are left out.
///
/// # Errors
/// If dense or sparse tensors of one list differ in shape.
pub fn stack_groups(lists: &TensorList) -> Result<TensorArray> {
    named("stack_groups", || join_groups(lists, true))
}

/// Concatenates the tensors of each list along their first axis, without a copy. Null tensors are left out.
///
/// # Errors
/// If the tensors of a list differ after their first axis, or have none.
pub fn concat_groups(lists: &TensorList) -> Result<TensorArray> {
    named("concat_groups", || join_groups(lists, false))
}

/// Stacks all valid rows into one row. Dense and ragged elements are shared.
///
/// # Errors
/// If dense or sparse rows differ in shape.
pub fn stack_rows(tensors: &TensorArray) -> Result<TensorArray> {
    named("stack_rows", || {
        join_groups(&TensorList::from_row_splits(Offsets::uniform(1, tensors.len), tensors.clone())?, true)
    })
}

/// Concatenates all valid rows into one row. Dense and ragged elements are shared.
///
/// # Errors
/// If the rows differ after their first axis, or have none.
pub fn concat_rows(tensors: &TensorArray) -> Result<TensorArray> {
    named("concat_rows", || {
        join_groups(&TensorList::from_row_splits(Offsets::uniform(1, tensors.len), tensors.clone())?, false)
    })
}

pub(crate) fn join_groups_type(items: &TensorType, is_new: bool) -> Result<TensorType> {
    ensure!(is_new || items.rank() > 0, Axis, "plain values have no axis to concatenate along; stack them");
    let dims = shape::joined(&[&[None], &items.dims()[usize::from(!is_new)..]]);
    items
        .with_list_dims(&dims)?
        .named_from(items, is_new.then_some(None).into_iter().chain((0..items.rank()).map(Some)))
}

fn join_groups(lists: &TensorList, is_new: bool) -> Result<TensorArray> {
    let all = lists.items.require_complete()?;
    let valid = |rows: Range<usize>| {
        rows.len() - all.nulls().map_or(0, |nulls| nulls.slice(rows.start, rows.len()).null_count())
    };
    let groups = Offsets::from_lengths(lists.offsets.ranges().map(valid));
    let (items, nulls) = (all.only(all.len, all.nulls())?, lists.nulls.clone());
    let (ty, skipped) = (join_groups_type(&items.ty, is_new)?, usize::from(!is_new));
    if let Some((offsets, inner)) = items.lists() {
        let joined = if is_new { (groups, items.clone()) } else { (groups.through(offsets), inner.clone()) };
        return Ok(TensorArray::ragged(joined.0, joined.1, nulls)?.typed(ty));
    }
    let (mut frame, mut sparse) = (Frame::default(), SparseRows::new(ty.clone()));
    for (group, rows) in groups.ranges().enumerate() {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(group)) {
            frame.push_null(&ty);
            sparse.end_null_row();
            continue;
        }
        let mut shape: Shape = ty.dims().iter().map(|size| size.unwrap_or(0)).collect();
        let mut before = 0usize;
        // Fixed tensors are all alike, so the first stands for all.
        let (compared, alike) = if items.ty.layout() == Layout::Fixed { (1, rows.len()) } else { (rows.len(), 1) };
        for row in rows.clone().take(compared) {
            let own = items.row_shape(row);
            if row > rows.start && own[skipped..] != shape[1..] {
                let pair = [items.row_shape(rows.start), own.clone()].map(|shape| shape::dims_of(&shape));
                Join { axis: 0, is_new }.dims(&pair)?;
            }
            shape[1..].copy_from_slice(&own[skipped..]);
            shape[0] = shape[0].saturating_add(alike.saturating_mul(if is_new { 1 } else { own[0] }));
            let size = if items.is_sparse() { shape::size(&shape) } else { shape::dense_size(&shape) };
            let size =
                size.map_err(|error| error.in_place(format_args!("joining tensors of shape {}", Shown(&own))))?;
            if items.is_sparse() {
                items.entries(row).for_each(|(index, entry)| sparse.push(before + index, entry));
            }
            before = size;
        }
        frame.push(&shape);
        sparse.end_row(&shape);
    }
    if items.is_sparse() {
        sparse.finish(items.flat_values(), nulls)
    } else {
        frame.finish(ty, items.flat_values().clone())
    }
}
