//! Lines up the elements of several columns by NumPy's broadcasting, for any element-wise operation.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, BooleanBufferBuilder};

use super::blocks::{Block, block_type, each_block, types_of};
use crate::array::values::element::{vectorized, widely};
use crate::array::values::gather::{Gather, take_values};
use crate::array::values::prefetch;
use crate::array::values::strided::{Stride, Strides};
use crate::limits::check_expansion;
use crate::types::{Dims, shape};
use crate::{Layout, Offsets, Result, TensorArray, TensorType};

/// Makes `total` results from operands that each are that long or repeat in a cycle.
pub(crate) type Operation<'a> = &'a dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef>;

/// A cycle of about this many elements keeps vector loops long and stays in cache.
pub(crate) const CYCLE: usize = 2048;

/// The loop behind every binary operation.
#[inline(always)]
pub(crate) fn zip<A: Copy, B: Copy, O>(a: &[A], b: &[B], total: usize, apply: impl Fn(A, B) -> O) -> Vec<O> {
    let mut out = Vec::with_capacity(total);
    vectorized(
        #[inline(always)]
        || {
            while out.len() < total {
                let (a, b) = (&a[out.len() % a.len()..], &b[out.len() % b.len()..]);
                let count = a.len().min(b.len()).min(total - out.len());
                out.extend(a[..count].iter().zip(&b[..count]).map(|(&a, &b)| apply(a, b)));
            }
        },
    );
    out
}

/// Cuts `total` results into stretches of at most a cycle, in which no operand starts over. Each has the operands' starts.
pub(crate) fn stretches<const N: usize>(
    lengths: [usize; N],
    total: usize,
) -> impl Iterator<Item = ([usize; N], usize)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let starts = (done < total).then(|| lengths.map(|length| done % length))?;
        let count = (0..N).map(|nth| lengths[nth] - starts[nth]).fold(CYCLE.min(total - done), usize::min);
        done += count;
        Some((starts, count))
    })
}

/// [`zip`] for three operands.
#[inline(always)]
pub(crate) fn zip3<A: Copy, T: Copy>(a: &[A], b: &[T], c: &[T], total: usize, apply: impl Fn(A, T, T) -> T) -> Vec<T> {
    let mut out = Vec::with_capacity(total);
    vectorized(
        #[inline(always)]
        || {
            for ([i, j, k], count) in stretches([a.len(), b.len(), c.len()], total) {
                let operands = a[i..][..count].iter().zip(&b[j..][..count]).zip(&c[k..][..count]);
                out.extend(operands.map(|((&a, &b), &c)| apply(a, b, c)));
            }
        },
    );
    out
}

/// [`zip`] for a test, whose results are packed as they come.
#[inline(always)]
pub(crate) fn zip_flags<T: Copy>(a: &[T], b: &[T], total: usize, test: impl Fn(T, T) -> bool) -> ArrayRef {
    let (mut flags, mut words, test) = (BooleanBufferBuilder::new(total), [0u64; CYCLE / 64], &test);
    for ([i, j], count) in stretches([a.len(), b.len()], total) {
        let (a, b, filled) = (&a[i..][..count], &b[j..][..count], &mut words);
        widely(
            #[inline(always)]
            move || {
                let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<64>(), b.as_chunks::<64>());
                for ((word, a), b) in filled.iter_mut().zip(a).zip(b) {
                    prefetch::beyond(a);
                    prefetch::beyond(b);
                    *word = flag_word(a, b, test);
                }
                if !a_tail.is_empty() {
                    filled[a.len()] = flag_word(a_tail, b_tail, test);
                }
            },
        );
        flags.append_packed_range(0..count, bytemuck::cast_slice(&words));
    }
    Arc::new(BooleanArray::new(flags.finish(), None))
}

#[inline(always)]
fn flag_word<T: Copy>(a: &[T], b: &[T], test: &impl Fn(T, T) -> bool) -> u64 {
    let mut word = 0;
    for (bit, (&a, &b)) in a.iter().zip(b).enumerate() {
        word |= u64::from(test(a, b)) << bit;
    }
    word.to_le()
}

pub(super) fn stretch(from: &[usize], to: &[usize]) -> Strides {
    let strides = shape::strides(from);
    let step = |axis: usize| {
        (axis + from.len()).checked_sub(to.len()).filter(|&own| from[own] != 1).map_or(0, |own| strides[own])
    };
    to.iter().enumerate().map(|(axis, &count)| Stride { count, step: step(axis) as isize }).collect()
}

/// Appends one argument's rows of a block, stretched to the block's shape.
pub(crate) fn stretched(out: &mut Gather, block: &Block, argument: usize) -> Result<()> {
    let mut axes = stretch(&block.parts[argument].shape, block.shape);
    axes.insert(0, block.rows_of(argument));
    out.expect(block.total())?;
    out.strided(0, block.parts[argument].start, &axes);
    Ok(())
}

/// A constant as a cycle, if the sizes that it spans are the same in every row of the result.
fn as_cycle(constant: &TensorArray, dims: &[Option<usize>], total: usize) -> Result<Option<ArrayRef>> {
    let Some(own) = shape::known(constant.ty.dims()).filter(|_| constant.len == 1) else { return Ok(None) };
    let own = &own[own.iter().take_while(|&&size| size == 1).count()..];
    let Some(period) = shape::known(&dims[dims.len() - own.len()..]) else { return Ok(None) };
    let mut axes = stretch(own, &period);
    axes.insert(0, Stride { count: (CYCLE.min(total) / period.iter().product::<usize>().max(1)).max(1), step: 0 });
    let mut out = Gather::new(constant.dtype(), &[constant.flat_values()])?;
    out.strided(0, 0, &axes);
    out.finish().map(Some)
}

fn broadcast_all(dims: &[Dims]) -> Result<Dims> {
    dims[1..].iter().try_fold(dims[0].clone(), |so_far, next| shape::broadcast(&so_far, next))
}

pub(super) fn is_plain_constant(input: &TensorArray) -> bool {
    input.len == 1 && input.ty.rank() == 0 && !input.is_null(0)
}

/// Applies `operation` to the stored values of `column`, when all other `inputs` are plain constants.
pub(super) fn with_constants(
    column: &TensorArray,
    inputs: &[&TensorArray],
    operation: Operation,
) -> Result<TensorArray> {
    let total = column.flat_values().len();
    let operand = |input: &&TensorArray| {
        let cycle = if is_plain_constant(input) { as_cycle(input, &[], total)? } else { None };
        Ok(cycle.unwrap_or_else(|| input.flat_values().clone()))
    };
    column.with_values(operation(&inputs.iter().map(operand).collect::<Result<Vec<_>>>()?, total)?)
}

/// Whether operands whose result has `rank` axes are lined up list by list, and not as blocks.
fn goes_by_lists(inputs: &[&TensorType], rank: usize) -> bool {
    let all_lists = inputs.iter().all(|input| input.rank() < rank || input.layout() == Layout::Ragged);
    (all_lists && rank > 0) || inputs.iter().any(|input| input.levels() > 1)
}

fn broadcast_rank(inputs: &[&TensorType]) -> Result<usize> {
    inputs.iter().try_for_each(|input| input.refuse_sparse())?;
    Ok(broadcast_all(&inputs.iter().map(|input| input.dims().into()).collect::<Vec<_>>())?.len())
}

/// The layout and sizes that [`elementwise`] gives.
pub(crate) fn elementwise_type(inputs: &[&TensorType]) -> Result<TensorType> {
    match broadcast_rank(inputs)? {
        rank if goes_by_lists(inputs, rank) => list_by_list_type(inputs, rank),
        _ => Ok(block_type(inputs, &broadcast_all)?.named_like(inputs.iter().copied())),
    }
}

fn list_by_list_type(inputs: &[&TensorType], rank: usize) -> Result<TensorType> {
    let items = inputs.iter().map(|&input| if input.rank() == rank { input.items() } else { Ok(input.clone()) });
    let items = items.collect::<Result<Vec<_>>>()?;
    let (items, is_ragged) = (Vec::from_iter(&items), |ty: &&&TensorType| ty.layout() == Layout::Ragged);
    let inner = match items.iter().find(is_ragged) {
        Some(_) => list_by_list_type(&items, rank - 1)?,
        None => elementwise_type(&items)?,
    };
    inputs.iter().find(is_ragged).unwrap_or(&inputs[0]).around(1, inner)
}

/// Applies `operation` to dense or ragged columns.
pub(crate) fn elementwise(inputs: &[&TensorArray], operation: Operation) -> Result<TensorArray> {
    inputs.iter().try_for_each(|input| input.require_complete().map(drop))?;
    let rank = broadcast_rank(&types_of(inputs))?;
    if let [only] = inputs.iter().filter(|input| !is_plain_constant(input)).collect::<Vec<_>>()[..] {
        return with_constants(only, inputs, operation);
    }
    if goes_by_lists(&types_of(inputs), rank) {
        return TensorArray::on_valid_rows(inputs, |valid| {
            list_by_list(valid, &Offsets::uniform(valid[0].len, 1), rank, operation)
        });
    }
    let (mut total, mut in_place) = (0usize, vec![true; inputs.len()]);
    let mut outline = each_block(inputs, &broadcast_all, &mut |block| {
        total = total.saturating_add(block.total());
        in_place
            .iter_mut()
            .zip(block.parts)
            .for_each(|(kept, part)| *kept &= part.size() * block.count == block.total());
        Ok(())
    })?;
    check_expansion(total.saturating_sub(inputs.iter().map(|input| input.flat_values().len()).sum()), 8)?;
    let mut operands = Vec::new();
    for (argument, input) in inputs.iter().enumerate() {
        operands.push(if in_place[argument] && input.flat_values().len() == total {
            input.flat_values().clone()
        } else if let Some(cycle) = as_cycle(input, outline.ty.dims(), total)? {
            cycle
        } else {
            let mut out = Gather::new(input.dtype(), &[input.flat_values()])?;
            out.expect(total)?;
            each_block(inputs, &broadcast_all, &mut |block| stretched(&mut out, block, argument))?;
            out.finish()?
        });
    }
    outline.ty = outline.ty.named_like(inputs.iter().map(|input| &input.ty));
    outline.fill(operation(&operands, total)?)
}

/// Broadcasts the first axis of each row and goes on inside. `tensors` groups the rows that belong to one tensor.
///
/// Lists of one item stretch as a size of 1 does, but only if the tensor has no other lists on that axis.
fn list_by_list(inputs: &[TensorArray], tensors: &Offsets, rank: usize, operation: Operation) -> Result<TensorArray> {
    let split = |input: &TensorArray| {
        if input.ty.rank() == rank {
            input.split_first_axis()
        } else {
            Ok((Offsets::uniform(input.len, 1), input.clone()))
        }
    };
    let lists = inputs.iter().map(split).collect::<Result<Vec<_>>>()?;
    let mismatch =
        |a: usize, b: usize, row| error!(Shape, "lists of shapes [{a}] and [{b}] cannot be broadcast").at_row(row);
    let length = |row| {
        lists.iter().map(|(offsets, _)| offsets.range(row).len()).try_fold(1, |so_far, length| match (so_far, length) {
            (1, other) | (other, 1) => Ok(other),
            _ if so_far == length => Ok(length),
            _ => Err(mismatch(so_far, length, row)),
        })
    };
    let result = Offsets::from_lengths((0..inputs[0].len).map(length).collect::<Result<Vec<_>>>()?);
    let stretch_lists = |(offsets, items): &(Offsets, TensorArray)| {
        if offsets.first_difference(&result).is_none() {
            return Ok(items.clone());
        }
        let uneven = tensors.ranges().filter(|rows| rows.clone().any(|row| offsets.range(row).len() != 1));
        if let Some(row) = uneven.flatten().find(|&row| offsets.range(row).len() != result.range(row).len()) {
            return Err(mismatch(1, result.range(row).len(), row));
        }
        check_expansion(result.end(), size_of::<usize>())?;
        let pairs = offsets.ranges().zip(result.lengths());
        let positions =
            pairs.flat_map(|(list, length)| (0..length).map(move |nth| list.start + nth.min(list.len() - 1)));
        if items.ty.rank() == 0 {
            TensorArray::scalars(take_values(items.flat_values(), &positions.collect::<Vec<_>>())?, None)
        } else {
            items.pick(positions)
        }
    };
    let items = lists.iter().map(stretch_lists).collect::<Result<Vec<_>>>()?;
    let inner = if items.iter().any(|items| items.lists().is_some()) {
        list_by_list(&items, &tensors.through(&result), rank - 1, operation)
    } else {
        elementwise(&items.iter().collect::<Vec<_>>(), operation)
    };
    let like = inputs.iter().find(|input| input.lists().is_some()).unwrap_or(&inputs[0]);
    like.relisted(result.clone(), inner.map_err(|error| error.map_row(|item| result.row_of(item)))?)
}
