//! Lines up two sparse columns on the entries that either stores.

use std::hint::select_unpredictable;

use arrow::array::{Array, ArrayData, ArrayRef, make_array};
use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;

use crate::array::values::cast::{to_dtype, zeros};
use crate::array::values::prefetch;
use crate::array::values::strided::ROOM_BYTES;
use crate::{DType, Indices, Offsets, Result, TensorArray};

/// The entries that either column stores, and each column's values there.
pub(super) fn union(a: &TensorArray, b: &TensorArray) -> Result<(Offsets, Indices, [ArrayRef; 2])> {
    let (Some((rows_a, left)), Some((rows_b, right))) = (a.offsets().zip(a.indices()), b.offsets().zip(b.indices()))
    else {
        bail!(Layout, "expected sparse operands");
    };
    let merged = |values: [&ArrayRef; 2]| match (left, right) {
        (Indices::Small(left), Indices::Small(right)) => {
            merge_arrays([rows_a, rows_b], [left, right], values, Indices::Small)
        }
        _ => {
            let [left, right] = [left, right].map(|indices| indices.iter().collect::<Vec<_>>());
            merge_arrays([rows_a, rows_b], [&left, &right], values, Indices::Large)
        }
    };
    let (type_a, type_b) = (a.dtype().working_type(), b.dtype().working_type());
    let (values_a, values_b) = (to_dtype(a.flat_values(), type_a)?, to_dtype(b.flat_values(), type_b)?);
    let (offsets, indices, [spread_a, spread_b]) = if type_a.width() == type_b.width() {
        merged([&values_a, &values_b])?
    } else {
        // A pass moves values of one width.
        let (offsets, indices, [spread_a, _]) = merged([&values_a, &zeros(type_a, values_b.len())?])?;
        let (_, _, [_, spread_b]) = merged([&zeros(type_b, values_a.len())?, &values_b])?;
        (offsets, indices, [spread_a, spread_b])
    };
    Ok((offsets, indices, [to_dtype(&spread_a, a.dtype())?, to_dtype(&spread_b, b.dtype())?]))
}

/// `values` are numbers of one width, and move as bits.
fn merge_arrays<I: ArrowNativeType + Ord>(
    rows: [&Offsets; 2],
    indices: [&[I]; 2],
    values: [&ArrayRef; 2],
    wrap: fn(ScalarBuffer<I>) -> Indices,
) -> Result<(Offsets, Indices, [ArrayRef; 2])> {
    let merge = match DType::from_arrow(values[0].data_type())?.width() {
        1 => merge::<I, u8>,
        2 => merge::<I, u16>,
        4 => merge::<I, u32>,
        _ => merge::<I, u64>,
    };
    let (offsets, all, [a, b]) = merge(rows, indices, values.map(|values| values.to_data()));
    let array = |like: &ArrayRef, bits| {
        ArrayData::builder(like.data_type().clone()).len(all.len()).add_buffer(bits).build().map(make_array)
    };
    let values = [array(values[0], a)?, array(values[1], b)?];
    Ok((offsets, wrap(all.into()), values))
}

fn merge<I: ArrowNativeType + Ord, V: ArrowNativeType>(
    rows: [&Offsets; 2],
    [left, right]: [&[I]; 2],
    values: [ArrayData; 2],
) -> (Offsets, Vec<I>, [Buffer; 2]) {
    let (most, [values_a, values_b]) = (left.len() + right.len(), values.each_ref().map(|data| data.buffer::<V>(0)));
    let (mut all, mut out_a, mut out_b) =
        (Vec::with_capacity(most), Vec::with_capacity(most), Vec::with_capacity(most));
    let (mut lengths, mut end) = (Vec::with_capacity(rows[0].rows()), 0);
    for (a, b) in rows[0].ranges().zip(rows[1].ranges()) {
        let room = end + a.len() + b.len();
        if all.len() < room {
            let room = most.min(room + ROOM_BYTES / size_of::<I>());
            prefetch::room_after(&all, room - all.len());
            [&out_a, &out_b].into_iter().for_each(|out| prefetch::room_after(out, room - out.len()));
            all.resize(room, I::default());
            out_a.resize(room, V::default());
            out_b.resize(room, V::default());
        }
        let (a, b) = ((&left[a.clone()], &values_a[a]), (&right[b.clone()], &values_b[b]));
        for (indices, values) in [a, b] {
            prefetch::beyond(indices);
            prefetch::beyond(values);
        }
        let length = merge_row(a, b, &mut all[end..room], &mut out_a[end..room], &mut out_b[end..room]);
        lengths.push(length);
        end += length;
    }
    all.truncate(end);
    (
        Offsets::from_lengths(lengths),
        all,
        [out_a, out_b].map(|out| Buffer::from_vec(out).slice_with_length(0, end * size_of::<V>())),
    )
}

/// Merges two sorted rows without a branch on which side is next, into values that are zero so far. Gives the count.
#[inline(never)]
fn merge_row<I: Copy + Ord, V: Copy + Default>(
    (left, values_a): (&[I], &[V]),
    (right, values_b): (&[I], &[V]),
    all: &mut [I],
    out_a: &mut [V],
    out_b: &mut [V],
) -> usize {
    let (values_a, values_b) = (&values_a[..left.len()], &values_b[..right.len()]);
    let (out_a, out_b) = (&mut out_a[..all.len()], &mut out_b[..all.len()]);
    let (mut a, mut b, mut count) = (0, 0, 0);
    if let (Some(mut first), Some(mut second)) = (left.first().copied(), right.first().copied()) {
        while a < left.len() && b < right.len() {
            // Both successors are loaded before it is known which is needed, so that no step waits for a load.
            let (next_first, next_second) = (left[(a + 1).min(left.len() - 1)], right[(b + 1).min(right.len() - 1)]);
            let (in_a, in_b) = (first <= second, second <= first);
            all[count] = first.min(second);
            out_a[count] = select_unpredictable(in_a, values_a[a], V::default());
            out_b[count] = select_unpredictable(in_b, values_b[b], V::default());
            first = select_unpredictable(in_a, next_first, first);
            second = select_unpredictable(in_b, next_second, second);
            (a, b, count) = (a + usize::from(in_a), b + usize::from(in_b), count + 1);
        }
    }
    for (indices, values, out) in [(&left[a..], &values_a[a..], out_a), (&right[b..], &values_b[b..], out_b)] {
        for (&index, &value) in indices.iter().zip(values) {
            (all[count], out[count]) = (index, value);
            count += 1;
        }
    }
    count
}
