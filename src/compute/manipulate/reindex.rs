//! One description of slicing, flipping, transposing and adding or dropping axes, carried out for each layout.

use crate::array::layout::sparse::SparseRows;
use crate::array::values::gather::Gather;
use crate::array::values::strided::{Stride, Strides};
use crate::compute::convert::to_dense;
use crate::compute::loops::blocks::each_block;
use crate::types::{Dims, Shape, Shown, shape};
use crate::{Layout, Offsets, Result, Slice, TensorArray, TensorType};

/// What becomes of an axis of the source. The result has an axis for each `Range` and `New`, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pick {
    Range(usize, Slice),
    At(usize, i64),
    /// Drops an axis whose size must be 1.
    Only(usize),
    New,
}

impl Pick {
    pub(crate) fn whole(axis: usize) -> Self {
        Self::Range(axis, Slice::ALL)
    }

    fn axis(self) -> Option<usize> {
        match self {
            Self::Range(axis, _) | Self::At(axis, _) | Self::Only(axis) => Some(axis),
            Self::New => None,
        }
    }

    fn without_first_axis(self) -> Self {
        match self {
            Self::Range(axis, slice) => Self::Range(axis - 1, slice),
            Self::At(axis, index) => Self::At(axis - 1, index),
            Self::Only(axis) => Self::Only(axis - 1),
            Self::New => Self::New,
        }
    }
}

fn picked_dims(picks: &[Pick], dims: &[Option<usize>]) -> Result<Dims> {
    let mut picked = Dims::new();
    for &pick in picks {
        match pick {
            Pick::Range(axis, slice) => picked.push(dims[axis].map(|size| slice.steps(size).count)),
            Pick::New => picked.push(Some(1)),
            Pick::At(axis, index) => {
                let inside = dims[axis].is_none_or(|size| shape::position(index, size).is_ok());
                ensure!(inside, Index, "index {index} is out of range for axis {axis} of shape {}", Shown(dims));
            }
            Pick::Only(axis) => {
                ensure!(
                    dims[axis].is_none_or(|size| size == 1),
                    Shape,
                    "axis {axis} of shape {} does not have size 1",
                    Shown(dims)
                );
            }
        }
    }
    Ok(picked)
}

fn is_in_order(picks: &[Pick]) -> bool {
    picks.iter().filter_map(|pick| pick.axis()).is_sorted()
}

pub(crate) fn reindex_type(ty: &TensorType, picks: &[Pick]) -> Result<TensorType> {
    let dims = picked_dims(picks, ty.dims())?;
    let result = if ty.layout() == Layout::Ragged && is_in_order(picks) {
        let mut after_a_slice = picks.iter().skip_while(|pick| !matches!(pick, Pick::Range(..)));
        let crosses_lists = after_a_slice.any(|pick| matches!(*pick, Pick::At(axis, _) if axis < ty.levels()));
        ensure!(!crosses_lists, Index, "an integer cannot index across the lists of a ragged axis; use a slice");
        ty.with_list_dims(&dims)
    } else if ty.is_sparse() {
        ty.with_dims(&dims)
    } else {
        ty.as_dense()?.with_dims(&dims)
    };
    result?
        .named_from(ty, picks.iter().filter(|pick| matches!(pick, Pick::Range(..) | Pick::New)).map(|pick| pick.axis()))
}

/// `picks` must name each axis of `tensors` once.
pub(crate) fn reindex(tensors: &TensorArray, picks: &[Pick]) -> Result<TensorArray> {
    let ty = reindex_type(&tensors.require_complete()?.ty, picks)?;
    let result = match tensors.ty.layout() {
        Layout::Sparse => sparse(tensors, picks)?,
        Layout::Ragged if is_in_order(picks) => {
            TensorArray::on_valid_rows(&[tensors], |valid| ragged(&valid[0], picks))?
        }
        _ => dense(&*tensors.as_dense()?, picks)?,
    };
    Ok(result.typed(ty))
}

fn dense(tensors: &TensorArray, picks: &[Pick]) -> Result<TensorArray> {
    let rule = |dims: &[Dims]| picked_dims(picks, &dims[0]);
    let moves_nothing = is_in_order(picks)
        && picks.iter().all(|pick| matches!(pick, Pick::Range(_, Slice::ALL) | Pick::Only(_) | Pick::New));
    if moves_nothing {
        return each_block(&[tensors], &rule, &mut |_| Ok(()))?.fill(tensors.flat_values().clone());
    }
    let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
    let outline = each_block(&[tensors], &rule, &mut |block| {
        let part = &block.parts[0];
        let strides = shape::strides(&part.shape);
        let (mut start, mut axes) = (part.start, Strides::from_elem(block.rows_of(0), 1));
        for &pick in picks {
            match pick {
                Pick::Range(axis, slice) => {
                    let steps = slice.steps(part.shape[axis]);
                    start += steps.start * strides[axis];
                    axes.push(Stride { count: steps.count, step: steps.step * strides[axis] as isize });
                }
                Pick::At(axis, index) => start += shape::position(index, part.shape[axis])? * strides[axis],
                Pick::Only(_) | Pick::New => {}
            }
        }
        out.expect(block.total())?;
        out.strided(0, start, &axes);
        Ok(())
    })?;
    outline.fill(out.finish()?)
}

fn ragged(tensors: &TensorArray, picks: &[Pick]) -> Result<TensorArray> {
    let (Some((offsets, items)), Some((&first, rest))) = (tensors.lists(), picks.split_first()) else {
        return dense(tensors, picks);
    };
    if first == Pick::New {
        let inner = ragged(tensors, rest)?;
        return match inner.ty.layout() {
            Layout::Fixed => crate::compute::expand_dims(&inner, &[0]),
            _ => tensors.relisted(Offsets::uniform(tensors.len, 1), inner),
        };
    }
    let rest: Vec<Pick> = rest.iter().map(|pick| pick.without_first_axis()).collect();
    let one_each = |position: &dyn Fn(usize) -> Result<usize>| {
        let rows = offsets.ranges().enumerate();
        let chosen = rows.map(|(row, list)| Ok(list.start + position(list.len()).map_err(|error| error.at_row(row))?));
        ragged(&items.pick(chosen.collect::<Result<Vec<_>>>()?)?, &rest)
    };
    match first {
        Pick::At(_, index) => one_each(&|length| shape::position(index, length)),
        Pick::Range(_, slice) if slice.step() != 1 && items.lists().is_none() => dense(tensors, picks),
        Pick::Range(_, slice) => {
            let steps = offsets.ranges().map(|list| (list.start, slice.steps(list.len())));
            let (kept, chosen) = if slice.step() == 1 {
                let runs: Vec<_> =
                    steps.map(|(start, steps)| (0, start + steps.start..start + steps.start + steps.count)).collect();
                let kept = Offsets::from_lengths(runs.iter().map(|(_, run)| run.len()));
                let chosen =
                    if kept.end() == items.len { items.clone() } else { TensorArray::gather(&[items], &runs)? };
                (kept, chosen)
            } else {
                let kept = Offsets::from_lengths(steps.clone().map(|(_, steps)| steps.count));
                let each = steps.flat_map(|(start, steps)| (0..steps.count).map(move |nth| start + steps.at(nth)));
                (kept, items.pick(each)?)
            };
            let inner = ragged(&chosen, &rest).map_err(|error| error.map_row(|item| kept.row_of(item)))?;
            tensors.relisted(kept, inner)
        }
        Pick::Only(_) | Pick::New => one_each(&|length| {
            ensure!(length == 1, Shape, "a list to be squeezed has {length} items, not 1");
            Ok(0)
        }),
    }
}

fn sparse(tensors: &TensorArray, picks: &[Pick]) -> Result<TensorArray> {
    let dims = picked_dims(picks, tensors.ty.dims())?;
    if dims.is_empty() {
        return dense(&to_dense(&sparse(tensors, &[picks, &[Pick::New]].concat())?)?, &[Pick::Only(0)]);
    }
    let mut out = SparseRows::new(tensors.ty.with_dims(&dims)?);
    for row in 0..tensors.len {
        if tensors.is_null(row) {
            out.end_null_row();
            continue;
        }
        let source = tensors.row_shape(row);
        let picked = picked_dims(picks, &shape::dims_of(&source)).map_err(|error| error.at_row(row))?;
        for (index, entry) in tensors.entries(row) {
            let at = shape::coordinates(index, &source);
            let moved = picks.iter().try_fold(0, |flat, &pick| match pick {
                Pick::Range(axis, slice) => {
                    let steps = slice.steps(source[axis]);
                    Some(flat * steps.count + steps.find(at[axis])?)
                }
                Pick::At(axis, index) => (shape::position(index, source[axis]).ok()? == at[axis]).then_some(flat),
                Pick::Only(_) | Pick::New => Some(flat),
            });
            moved.into_iter().for_each(|index| out.push(index, entry));
        }
        out.end_row(&picked.into_iter().flatten().collect::<Shape>());
    }
    out.finish(tensors.flat_values(), tensors.nulls.clone())
}
