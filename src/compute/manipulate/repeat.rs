//! Moves along one axis that repeat or rotate its items.

use super::reindex::reindex_type;
use super::reshape::{flatten, flatten_type};
use super::slice::{expand_dims, expand_dims_picks};
use crate::array::Body;
use crate::array::layout::sparse::SparseRows;
use crate::array::values::gather::Gather;
use crate::array::values::strided::Stride;
use crate::compute::loops::blocks::each_block;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::{Dims, Shape, shape};
use crate::{Offsets, Result, TensorArray, TensorType};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Move<'a> {
    Roll(i64),
    /// One count for all items, or one for each.
    Repeat(&'a [usize]),
    Tile(usize),
    Windows {
        size: usize,
        step: usize,
    },
}

impl Move<'_> {
    /// The items on the axis afterwards, each of which may be a window.
    fn count(self, len: usize) -> Result<usize> {
        Ok(match self {
            Self::Roll(_) => len,
            Self::Repeat(&[times]) | Self::Tile(times) => len.saturating_mul(times),
            Self::Repeat(each) => {
                ensure!(each.len() == len, Shape, "there are {} counts for an axis of size {len}", each.len());
                each.iter().copied().fold(0, usize::saturating_add)
            }
            Self::Windows { size, step } => len.checked_sub(size).map_or(0, |room| room / step + 1),
        })
    }

    fn window(self) -> Option<usize> {
        if let Self::Windows { size, .. } = self { Some(size) } else { None }
    }

    fn dims(self, dims: &[Option<usize>], axis: usize) -> Result<Dims> {
        let count = dims[axis].map(|len| self.count(len)).transpose()?;
        let moved: Dims = std::iter::once(count).chain(self.window().map(Some)).collect();
        Ok(shape::joined(&[&dims[..axis], &moved, &dims[axis + 1..]]))
    }

    /// The places that the item at `at` goes to, counted through the windows.
    fn targets(self, at: usize, len: usize, visit: &mut dyn FnMut(usize)) {
        match self {
            Self::Roll(shift) => visit((at + shift.rem_euclid(len as i64) as usize) % len),
            Self::Repeat(&[times]) => (at * times..(at + 1) * times).for_each(visit),
            Self::Repeat(each) => (each[..at].iter().sum()..).take(each[at]).for_each(visit),
            Self::Tile(times) => (0..times).for_each(|nth| visit(nth * len + at)),
            Self::Windows { size, step } => {
                let starts = (at + 1).saturating_sub(size).div_ceil(step)..=at / step;
                starts.filter(|nth| nth * step + size <= len).for_each(|nth| visit(nth * size + at - nth * step));
            }
        }
    }

    /// Appends where each place takes its item from.
    fn sources(self, start: usize, len: usize, out: &mut Vec<usize>) -> Result<()> {
        let (first, count) = (out.len(), self.count(len)?.saturating_mul(self.window().unwrap_or(1)));
        check_expansion(first.saturating_add(count), 8)?;
        if let Self::Repeat(each @ [_, _, ..]) = self {
            out.extend(each.iter().zip(start..).flat_map(|(&times, at)| std::iter::repeat_n(at, times)));
            return Ok(());
        }
        out.resize(first + count, 0);
        (0..len).for_each(|at| self.targets(at, len, &mut |target| out[first + target] = start + at));
        Ok(())
    }

    pub(crate) fn result_type(self, ty: &TensorType, axis: isize) -> Result<TensorType> {
        let axis = shape::axis(axis, ty.dims())?;
        if let Self::Windows { size, step } = self {
            ensure!(size > 0 && step > 0, Value, "the size and the step must be 1 or more");
            let len = ty.dims()[axis].unwrap_or(size);
            ensure!(size <= len, Shape, "a window of {size} does not fit an axis of size {len}");
        }
        let origins = (0..=axis).map(Some).chain(self.window().map(|_| None)).chain((axis + 1..ty.rank()).map(Some));
        ty.with_list_dims(&self.dims(ty.dims(), axis)?)?.named_from(ty, origins)
    }

    pub(crate) fn apply(self, tensors: &TensorArray, axis: isize) -> Result<TensorArray> {
        let (ty, axis) =
            (self.result_type(&tensors.require_complete()?.ty, axis)?, shape::axis(axis, tensors.ty.dims())?);
        Ok(if tensors.is_sparse() { self.sparse(tensors, axis, &ty) } else { self.listed(tensors, axis) }?.typed(ty))
    }

    fn listed(self, tensors: &TensorArray, axis: usize) -> Result<TensorArray> {
        let Some((offsets, items)) = tensors.lists().filter(|_| tensors.ty.levels() > 1) else {
            return self.dense(tensors, axis);
        };
        if axis > 0 {
            return tensors.map_inside(1, &mut |items| self.listed(items, axis - 1));
        }
        let (mut chosen, mut counts) = (Vec::new(), vec![0; tensors.len]);
        for row in tensors.valid_rows() {
            let list = offsets.range(row);
            self.sources(list.start, list.len(), &mut chosen).map_err(|error| error.at_row(row))?;
            counts[row] = self.count(list.len())?;
        }
        let (offsets, mut moved) = (Offsets::from_lengths(counts), items.pick(chosen)?);
        if let Some(size) = self.window() {
            moved = TensorArray::ragged(Offsets::uniform(offsets.end(), size), moved, None)?;
        }
        tensors.relisted(offsets, moved)
    }

    fn dense(self, tensors: &TensorArray, axis: usize) -> Result<TensorArray> {
        /// Pieces with fewer elements are quicker to move by a table of their places.
        const SHORT: usize = 32;
        let (mut out, mut places) = (Gather::new(tensors.dtype(), &[tensors.flat_values()])?, Vec::new());
        let outline = each_block(&[tensors], &|dims| self.dims(&dims[0], axis), &mut |block| {
            let (part, size) = (&block.parts[0], |sizes: &[usize]| sizes.iter().product::<usize>());
            let (outer, len, inner) =
                (block.count * size(&part.shape[..axis]), part.shape[axis], size(&part.shape[axis + 1..]));
            out.expect(block.total())?;
            let slab = len * inner;
            let (count, step, run) = match self {
                _ if block.total() == 0 => return Ok(()),
                Self::Tile(times) => (times, 0, slab),
                Self::Windows { size, step } => (self.count(len)?, step.min(len) * inner, size * inner),
                Self::Roll(shift) if slab >= SHORT => {
                    let cut = slab - shift.rem_euclid(len as i64) as usize * inner;
                    for start in (0..outer).map(|nth| part.start + nth * slab) {
                        out.range(0, start + cut..start + slab);
                        out.range(0, start..start + cut);
                    }
                    return Ok(());
                }
                _ => (0, 0, 0),
            };
            if run >= SHORT {
                let axes = [(outer, slab), (count, step), (run, 1)];
                out.strided(0, part.start, &axes.map(|(count, step)| Stride { count, step: step as isize }));
                return Ok(());
            }
            let (at_once, each) = ((1024 / len).clamp(1, outer), block.total() / outer / inner);
            places.clear();
            (0..at_once).try_for_each(|nth| self.sources(nth * len, len, &mut places))?;
            for first in (0..outer).step_by(at_once) {
                out.blocks(0, part.start + first * slab, &places[..at_once.min(outer - first) * each], inner);
            }
            Ok(())
        })?;
        outline.fill(out.finish()?)
    }

    fn sparse(self, tensors: &TensorArray, axis: usize, ty: &TensorType) -> Result<TensorArray> {
        let (mut out, mut made) = (SparseRows::new(ty.clone()), 0usize);
        for row in 0..tensors.len {
            if tensors.is_null(row) {
                out.end_null_row();
                continue;
            }
            let given = tensors.row_shape(row);
            let moved =
                self.dims(&shape::dims_of(&given), axis).map(|dims| Shape::from_iter(dims.into_iter().flatten()));
            let moved =
                moved.and_then(|moved| shape::size(&moved).map(|_| moved)).map_err(|error| error.at_row(row))?;
            let (len, inner) = (given[axis], given[axis + 1..].iter().product::<usize>());
            let places = moved[axis] * self.window().unwrap_or(1);
            made = made.saturating_add(tensors.span(row).len().saturating_mul(places.div_ceil(len.max(1))));
            check_expansion(made, 24)?;
            for (index, entry) in tensors.entries(row) {
                let outer = index / inner / len;
                self.targets(index / inner % len, len, &mut |at| {
                    out.push((outer * places + at) * inner + index % inner, entry)
                });
            }
            out.end_row(&moved);
        }
        out.finish(tensors.flat_values(), tensors.nulls.clone())
    }
}

pub(crate) fn roll_type(ty: &TensorType, axis: Option<isize>) -> Result<TensorType> {
    axis.map_or(Ok(ty.clone()), |axis| Move::Roll(0).result_type(ty, axis))
}

/// Rotates the items along `axis` by `shift`, or without one the flat elements, like `numpy.roll`.
/// The elements are copied.
///
/// # Errors
/// If the axis is out of range.
pub fn roll(tensors: &TensorArray, shift: i64, axis: Option<isize>) -> Result<TensorArray> {
    named("roll", || {
        if let Some(axis) = axis {
            return Move::Roll(shift).apply(tensors, axis);
        }
        let rolled = Move::Roll(shift).apply(&flatten(tensors)?, 0)?;
        let mut result = tensors.with_values(rolled.flat_values().clone())?;
        if let (Body::Sparse { indices, .. }, Some(moved)) = (&mut result.body, rolled.indices()) {
            *indices = moved.clone();
        }
        Ok(result)
    })
}

pub(crate) fn repeat_type(ty: &TensorType, repeats: &[usize], axis: Option<isize>) -> Result<TensorType> {
    Move::Repeat(repeats).result_type(&if axis.is_some() { ty.clone() } else { flatten_type(ty)? }, axis.unwrap_or(0))
}

/// Repeats each item along `axis`, or without one each flat element, like `numpy.repeat`.
/// `repeats` has one count for all, or one for each. The elements are copied.
///
/// # Errors
/// If the axis is out of range, or its size is not the number of counts.
pub fn repeat(tensors: &TensorArray, repeats: &[usize], axis: Option<isize>) -> Result<TensorArray> {
    named("repeat", || {
        Move::Repeat(repeats)
            .apply(&if axis.is_some() { tensors.clone() } else { flatten(tensors)? }, axis.unwrap_or(0))
    })
}

/// The axes to add in front, and then the copies on each axis from the last.
fn tiling(rank: usize, reps: &[usize]) -> (Vec<isize>, impl Iterator<Item = (isize, Move<'static>)>) {
    let moves = reps.iter().rev().zip(1..).filter(|each| *each.0 != 1).map(|(&times, nth)| (-nth, Move::Tile(times)));
    ((0..reps.len().saturating_sub(rank) as isize).collect(), moves)
}

pub(crate) fn tile_type(ty: &TensorType, reps: &[usize]) -> Result<TensorType> {
    let (added, mut moves) = tiling(ty.rank(), reps);
    let start = if added.is_empty() { ty.clone() } else { reindex_type(ty, &expand_dims_picks(ty.dims(), &added)?)? };
    moves.try_fold(start, |ty, (axis, step)| step.result_type(&ty, axis))
}

/// Copies of each tensor side by side, `reps` on each of the last axes, like `numpy.tile`. The elements are copied.
///
/// # Errors
/// If the result is past a limit.
pub fn tile(tensors: &TensorArray, reps: &[usize]) -> Result<TensorArray> {
    named("tile", || {
        let (added, mut moves) = tiling(tensors.ty.rank(), reps);
        let start = if added.is_empty() { tensors.clone() } else { expand_dims(tensors, &added)? };
        moves.try_fold(start, |tensors, (axis, step)| step.apply(&tensors, axis))
    })
}

/// Replaces `axis` by two: the windows that start every `step` items, and the `size` items of each.
/// A row that is too short has none. The elements are copied.
///
/// # Errors
/// If the axis is out of range or of a fixed size below `size`, or `size` or `step` is 0.
pub fn windows(tensors: &TensorArray, size: usize, step: usize, axis: isize) -> Result<TensorArray> {
    named("windows", || Move::Windows { size, step }.apply(tensors, axis))
}
