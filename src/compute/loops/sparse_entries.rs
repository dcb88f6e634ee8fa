//! Element-wise operations and sums at the stored entries of sparse columns.

use arrow::array::ArrayRef;
use arrow::datatypes::ArrowNativeType;

use arrow::array::{Array, BooleanArray};
use arrow::buffer::ScalarBuffer;

use super::blocks::own_row;
use super::broadcast::{Operation, is_plain_constant, stretch, with_constants};
use super::union::union;
use crate::array::Body;
use crate::array::values::cast::nonzero;
use crate::array::values::element::{Number, dispatch, slice};
use crate::array::values::gather::take_values;
use crate::array::values::prefetch;
use crate::array::values::strided::{Stride, simplify};
use crate::types::{Dims, Shown, shape};
use crate::{DType, Indices, Offsets, Result, TensorArray, TensorList, TensorType};

/// The sizes of the result, where `others` are those of a second sparse operand if `is_union`, or else of a dense one.
fn check_operands(own: &[Option<usize>], others: &[Option<usize>], is_union: bool) -> Result<Dims> {
    if is_union {
        return shape::unify(own, others);
    }
    let both = shape::broadcast(own, others)?;
    let fits = both.len() == own.len()
        && both.iter().zip(own).all(|(both, own)| both.is_none() || own.is_none() || both == own);
    ensure!(fits, Shape, "shape {} cannot be broadcast to the sparse shape {}", Shown(others), Shown(own));
    Ok(own.into())
}

/// The layout and sizes that [`at_stored_entries`] gives.
pub(crate) fn stored_entries_type([a, b]: [&TensorType; 2]) -> Result<TensorType> {
    let (sparse, other) = if a.is_sparse() { (a, b) } else { (b, a) };
    Ok(sparse.with_dims(&check_operands(sparse.dims(), other.dims(), other.is_sparse())?)?.named_like([a, b]))
}

/// Applies `operation` at the entries that either of two sparse columns stores, or that the one sparse column does.
///
/// Sparse columns must have one shape, and a dense one must broadcast to it.
pub(crate) fn at_stored_entries(inputs: [&TensorArray; 2], operation: Operation) -> Result<TensorArray> {
    let (own, theirs) = if inputs[0].is_sparse() { (0, 1) } else { (1, 0) };
    let (sparse, other) = (inputs[own].require_complete()?, inputs[theirs].require_complete()?);
    let (ty, is_union) = (stored_entries_type(inputs.map(|input| &input.ty))?, other.is_sparse());
    if is_plain_constant(other) {
        return with_constants(sparse, &inputs, operation);
    }
    let other = if other.is_sparse() { other.clone() } else { other.as_dense()?.into_owned() };
    // A dense constant may be large, so it is indexed where it lies and not repeated.
    let is_shared = other.len == 1 && !other.is_sparse() && !other.is_null(0);
    TensorArray::on_valid_rows(&[sparse, &other][..if is_shared { 1 } else { 2 }], |valid| {
        let (sparse, other) = (&valid[0], valid.get(1).unwrap_or(&other));
        for row in (0..sparse.len).take_while(|_| sparse.ty.size().is_none() || other.ty.size().is_none()) {
            let [own, others] = [sparse, other].map(|column| shape::dims_of(&column.row_shape(own_row(column, row))));
            check_operands(&own, &others, is_union).map_err(|error| error.at_row(row))?;
        }
        let (offsets, indices, mut operands) = match (&sparse.body, other.indices()) {
            (_, Some(_)) => union(sparse, other)?,
            (Body::Sparse { offsets, indices, values, .. }, None) => {
                (offsets.clone(), indices.clone(), [values.clone(), sample(sparse, other)?])
            }
            _ => bail!(Layout, "expected a sparse operand"),
        };
        operands.swap(0, own);
        let values = operation(&operands, indices.len())?;
        let ty = ty.with_dtype(DType::from_arrow(values.data_type())?);
        let shapes = shapes_for(&ty, sparse);
        let body = Body::Sparse { offsets, shapes, indices: indices.in_width_of(&ty), values };
        Ok(TensorArray::assemble(ty, sparse.len, None, body))
    })
}

/// The elements of `dense` that broadcast to the stored entries of `sparse`.
fn sample(sparse: &TensorArray, dense: &TensorArray) -> Result<ArrayRef> {
    let mut positions = Vec::with_capacity(sparse.flat_values().len());
    for row in 0..sparse.len {
        let theirs = own_row(dense, row);
        let (axes, start) =
            (simplify(&stretch(&dense.row_shape(theirs), &sparse.row_shape(row))), dense.first_value(theirs));
        let walk = |(rest, at), axis: &Stride| (rest / axis.count, at + rest % axis.count * axis.step as usize);
        match *axes {
            [only] => positions.extend(sparse.entries(row).map(|(index, _)| start + index * only.step as usize)),
            _ => positions.extend(sparse.entries(row).map(|(index, _)| axes.iter().rev().fold((index, start), walk).1)),
        }
    }
    take_values(dense.flat_values(), &positions)
}

/// The sum of each list of sparse tensors without a sort, if their shape is small enough for a scratch array, and their
/// elements have 64 bits or are `float32`, which is added up in `float64`.
pub(crate) fn sum_in_scratch(lists: &TensorList) -> Option<TensorArray> {
    const ALWAYS_AFFORDABLE: usize = 1 << 16;
    let items = &lists.items;
    let affordable = |size: &usize| *size <= ALWAYS_AFFORDABLE + 4 * items.flat_values().len();
    let (indices, size) = (items.indices()?, items.ty.size().filter(affordable)?);
    dispatch!(items.dtype(), T => Some(sum_groups::<T, T>(lists, indices, size)), [Int64: i64, UInt64: u64, Float64: f64],
        other => (other == DType::Float32).then(|| sum_groups::<f32, f64>(lists, indices, size)))
}

fn sum_groups<T: Number, W: Number + From<T>>(lists: &TensorList, indices: &Indices, size: usize) -> TensorArray {
    let (items, values) = (&lists.items, slice::<T>(lists.items.flat_values()));
    // A float that is still -0.0 has had nothing added, which spares the loop a second array. Integers need flags.
    let (untouched, needs_flags) = (W::ZERO.neg_wrapping(), !W::DTYPE.is_float());
    let (mut scratch, mut flags) = (vec![untouched; size], vec![false; if needs_flags { size } else { 0 }]);
    let (mut positions, mut sums, mut lengths, mut touched) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for rows in lists.offsets.ranges() {
        let (start, entries) = (positions.len(), items.first_value(rows.start)..items.first_value(rows.end));
        let (totals, flags) = (&mut scratch[..], &mut flags[..]);
        let values = &values[entries.clone()];
        match indices.slice(entries.clone()) {
            Indices::Small(indices) => add_entries(&indices, values, totals, flags),
            Indices::Large(indices) => add_entries(&indices, values, totals, flags),
        }
        let most = entries.len().min(size);
        positions.reserve(most);
        sums.reserve(most);
        let take = |index: usize| {
            let total = std::mem::replace(&mut totals[index], untouched);
            let is_stored = if needs_flags { std::mem::take(&mut flags[index]) } else { !total.is_eq(untouched) };
            if is_stored {
                positions.push(index);
                sums.push(total);
            }
        };
        if entries.len() * 16 > size {
            (0..size).for_each(take);
        } else {
            touched.extend(entries.map(|entry| indices.get(entry)));
            touched.sort_unstable();
            touched.drain(..).for_each(take);
        }
        lengths.push(positions.len() - start);
    }
    let (offsets, indices) = (Offsets::from_lengths(lengths), Indices::from_positions(&items.ty, positions));
    let body = Body::Sparse { offsets, shapes: Vec::new().into(), indices, values: W::into_array(sums) };
    TensorArray::assemble(items.ty.clone().with_dtype(W::DTYPE), lists.offsets.rows(), lists.nulls.clone(), body)
}

/// Kept apart from its caller, so that the slices stay in registers.
#[inline(never)]
fn add_entries<I: ArrowNativeType, T: Number, W: Number + From<T>>(
    indices: &[I],
    values: &[T],
    totals: &mut [W],
    flags: &mut [bool],
) {
    const GROUP: usize = 32;
    let mut add = |index: I, value: T| {
        let index = index.as_usize();
        // Adding zero first turns a stored -0.0 into 0.0.
        totals[index] = totals[index].add_wrapping(W::from(value).add_wrapping(W::ZERO));
        if !W::DTYPE.is_float() {
            flags[index] = true;
        }
    };
    let ((indices, last_indices), (values, last_values)) = (indices.as_chunks::<GROUP>(), values.as_chunks::<GROUP>());
    for (indices, values) in indices.iter().zip(values) {
        prefetch::beyond(indices);
        prefetch::beyond(values);
        indices.iter().zip(values).for_each(|(&index, &value)| add(index, value));
    }
    last_indices.iter().zip(last_values).for_each(|(&index, &value)| add(index, value));
}

pub(crate) fn shapes_for(ty: &TensorType, tensors: &TensorArray) -> ScalarBuffer<i64> {
    let rows = 0..if ty.size().is_none() { tensors.len } else { 0 };
    rows.flat_map(|row| tensors.row_shape(row)).map(|size| size as i64).collect()
}

/// Sparse tensors without their stored zeros.
pub(crate) fn without_zeros(tensors: &TensorArray) -> Result<TensorArray> {
    let (mut result, kept) = (tensors.clone(), nonzero(tensors.flat_values())?);
    if let Body::Sparse { offsets, indices, values, .. } = &mut result.body
        && kept.count_set_bits() < kept.len()
    {
        *offsets = Offsets::from_lengths(offsets.ranges().map(|row| kept.slice(row.start, row.len()).count_set_bits()));
        let kept = BooleanArray::new(kept, None);
        *indices = Indices::from_arrow(&arrow::compute::filter(&indices.to_arrow(), &kept)?)?;
        *values = arrow::compute::filter(values, &kept)?;
    }
    Ok(result)
}
