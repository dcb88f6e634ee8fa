//! Reductions along axes inside each row: each layout is arranged into segments.

use std::borrow::Cow;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use crate::array::layout::sparse::SparseRows;
use crate::array::values::cast::{has_nan, nonzero, zeros};
use crate::array::values::element::{Element, slice};
use crate::array::values::gather::take_values;
use crate::compute::elementwise::unary::isnan;
use crate::compute::loops::blocks::each_block;
use crate::compute::loops::segments::{Cuts, Fold, Reduction, Segments};
use crate::compute::manipulate::reindex::{Pick, reindex, reindex_type};
use crate::error::named;
use crate::types::{Dims, Shape, Shown, shape};
use crate::{DType, Offsets, Result, TensorArray, TensorType};

/// Reduces the given axes, or all if none is given. With `keepdims` they stay, with size 1.
///
/// Sparse tensors stay sparse unless every axis goes. Across lists of unequal length, each position is reduced over
/// the lists that have it, as in TensorFlow. The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or an extreme is asked of an empty axis.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// assert_eq!(compute::reduce(&grids, compute::Reduction::Max, &[1], true)?.to_json(0)?, "[[2], [4]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn reduce(tensors: &TensorArray, reduction: Reduction, axes: &[isize], keepdims: bool) -> Result<TensorArray> {
    named("reduce", || reduce_by(tensors, Fold::Plain(reduction), axes, keepdims))
}

/// Like [`reduce`], but as if no NaN were there, like `numpy.nansum` and its kin. An extreme of nothing else is NaN.
///
/// # Errors
/// As [`reduce`], and if a position is asked among nothing but NaN.
pub fn reduce_skipping_nan(
    tensors: &TensorArray,
    reduction: Reduction,
    axes: &[isize],
    keepdims: bool,
) -> Result<TensorArray> {
    named("reduce", || reduce_by(tensors, Fold::SkippingNan(reduction), axes, keepdims))
}

pub(crate) fn reduce_by(tensors: &TensorArray, fold: Fold, axes: &[isize], keepdims: bool) -> Result<TensorArray> {
    let result = fold_axes(tensors, fold, axes, keepdims)?;
    if fold != fold.plain() && fold.finds_position() && has_nan(tensors.flat_values()) {
        let hopeless = fold_axes(&isnan(tensors)?, Fold::Plain(Reduction::All), axes, keepdims)?;
        let marks = hopeless.flat_values().as_boolean();
        hopeless.check_values(|at| marks.value(at), |_| error!(Value, "there is nothing but NaN to choose from"))?;
    }
    if !matches!(fold.plain(), Fold::Plain(Reduction::Min | Reduction::Max)) || !has_empty_list(tensors) {
        return Ok(result);
    }
    let falses = tensors.with_values(zeros(DType::Bool, tensors.flat_values().len())?)?;
    without_extremes(result, &fold_axes(&falses, Fold::Plain(Reduction::All), axes, keepdims)?)
}

fn has_empty_list(tensors: &TensorArray) -> bool {
    tensors.lists().is_some_and(|(offsets, items)| {
        offsets.lengths().enumerate().any(|(row, length)| length == 0 && !tensors.is_null(row)) || has_empty_list(items)
    })
}

/// Makes null what `empty` marks: elements of lists, and otherwise whole rows, whose elements all come from one list.
pub(super) fn without_extremes(mut extremes: TensorArray, empty: &TensorArray) -> Result<TensorArray> {
    let marks = empty.flat_values().as_boolean();
    if extremes.lists().is_some() {
        let is_shown = |row| std::iter::repeat_n(!empty.is_null(row), empty.span(row).len());
        let shown = marks.values() & &(0..empty.len).flat_map(is_shown).collect::<BooleanBuffer>();
        return extremes.with_values(arrow::compute::nullif(extremes.flat_values(), &shown.into())?);
    }
    let is_valid = |row| !extremes.is_null(row) && empty.span(row).take(1).all(|first| !marks.value(first));
    extremes.nulls =
        Some((0..extremes.len).map(is_valid).collect::<NullBuffer>()).filter(|nulls| nulls.null_count() > 0);
    Ok(extremes)
}

macro_rules! shorthands {
    ($($name:ident => $reduction:ident),+) => {$(
        #[doc = concat!("[`reduce`] with [`Reduction::", stringify!($reduction), "`], dropping the axes.")]
        pub fn $name(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
            named(stringify!($name), || reduce(tensors, Reduction::$reduction, axes, false))
        }
    )+};
}

shorthands!(sum => Sum, mean => Mean, min => Min, max => Max);

/// The value below which the share `q` of the elements lies, by linear interpolation, like `numpy.quantile`.
/// It is NaN where there are no elements, or unless it `skips_nan` where one is NaN. The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or `q` is not from 0 to 1.
pub fn quantile(tensors: &TensorArray, q: f64, axes: &[isize], keepdims: bool, skips_nan: bool) -> Result<TensorArray> {
    named("quantile", || fold_axes(tensors, Fold::Quantile { share: q, skips_nan }, axes, keepdims))
}

/// How many elements are true or non-zero over the given axes, or all if none is given. The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or the elements are not numbers.
pub fn count_nonzero(tensors: &TensorArray, axes: &[isize], keepdims: bool) -> Result<TensorArray> {
    named("count_nonzero", || {
        tensors.require_complete()?.dtype().require_number()?;
        let marks = tensors.with_values(std::sync::Arc::new(BooleanArray::from(nonzero(tensors.flat_values())?)))?;
        fold_axes(&marks, Fold::Plain(Reduction::Sum), axes, keepdims)
    })
}

/// The [`quantile`] of one half, dropping the axes.
pub fn median(tensors: &TensorArray, axes: &[isize]) -> Result<TensorArray> {
    named("median", || quantile(tensors, 0.5, axes, false, false))
}

/// `log(sum(exp(x)))` over the given axes, or all if none is given, without overflow. The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or the tensors are sparse.
pub fn logsumexp(tensors: &TensorArray, axes: &[isize], keepdims: bool) -> Result<TensorArray> {
    named("logsumexp", || fold_axes(tensors, Fold::LogSumExp, axes, keepdims))
}

/// Like `numpy.linalg.norm`. With no `order` it is the Euclidean norm over any axes. That of nothing is 0.
///
/// With one, it is a vector norm over one axis, or over two the matrix norm of order 1, -1 or either infinity.
/// The elements are new.
///
/// # Errors
/// If an axis is out of range or repeated, or that order is not offered over so many axes.
pub fn norm(tensors: &TensorArray, order: Option<f64>, axes: &[isize], keepdims: bool) -> Result<TensorArray> {
    named("norm", || {
        let (first, last) = norm_steps(&tensors.ty, order, axes)?;
        let sums = first.map(|axis| fold_axes(tensors, Fold::Norm(1.0), &[axis], true)).transpose()?;
        fold_axes(sums.as_ref().unwrap_or(tensors), last, axes, keepdims)
    })
}

pub(crate) fn norm_type(ty: &TensorType, order: Option<f64>, axes: &[isize], keepdims: bool) -> Result<TensorType> {
    let (first, last) = norm_steps(ty, order, axes)?;
    let sums = first.map(|axis| fold_type(ty, Fold::Norm(1.0), &[axis], true)).transpose()?;
    fold_type(sums.as_ref().unwrap_or(ty), last, axes, keepdims)
}

/// The axis that a matrix norm first sums over, and the fold that follows.
fn norm_steps(ty: &TensorType, order: Option<f64>, axes: &[isize]) -> Result<(Option<isize>, Fold)> {
    match (order, &shape::axes_or_all(axes, ty.dims())?[..]) {
        (None, _) | (Some(_), [_]) => Ok((None, Fold::Norm(order.unwrap_or(2.0)))),
        (Some(order), &[rows, columns]) if order.abs() == 1.0 || order.is_infinite() => Ok((
            Some(if order.is_infinite() { columns } else { rows } as isize),
            Fold::Norm(f64::INFINITY.copysign(order)),
        )),
        (Some(order), found) => bail!(
            Value,
            "no norm of order {order} is offered over {} axes; name one axis, or leave the order out",
            found.len()
        ),
    }
}

/// For each axis, whether it is reduced.
fn reduced_axes(ty: &TensorType, axes: &[isize]) -> Result<Vec<bool>> {
    let axes = shape::axes_or_all(axes, ty.dims())?;
    Ok((0..ty.rank()).map(|axis| axes.contains(&axis)).collect())
}

/// What puts the reduced axes back, with size 1.
fn restoring(gone: &[bool]) -> Vec<Pick> {
    let kept_before = |axis: usize| gone[..axis].iter().filter(|&&gone| !gone).count();
    (0..gone.len()).map(|axis| if gone[axis] { Pick::New } else { Pick::whole(kept_before(axis)) }).collect()
}

pub(crate) fn fold_type(ty: &TensorType, fold: Fold, axes: &[isize], keepdims: bool) -> Result<TensorType> {
    match fold {
        Fold::LogSumExp => ty.refuse_sparse()?,
        Fold::Quantile { share, .. } => {
            ensure!((0.0..=1.0).contains(&share), Value, "q must be from 0 to 1, but it is {share}")
        }
        _ => {}
    }
    let gone = reduced_axes(ty, axes)?;
    let (dtype, dims) = (fold.dtype(ty.dtype())?, kept_dims(ty.dims(), &gone, fold)?);
    let needs_rectangle = ty.levels() > 1 && fold.finds_position() && gone[0];
    let mut result = if needs_rectangle { TensorType::dense(dtype, &dims) } else { ty.with_list_dims(&dims) }?;
    if keepdims {
        result = reindex_type(&result, &restoring(&gone))?;
    }
    result.with_dtype(dtype).named_from(ty, (0..ty.rank()).filter(|&axis| keepdims || !gone[axis]).map(Some))
}

/// An empty list has a placeholder for its minimum or maximum here.
pub(super) fn fold_axes(tensors: &TensorArray, fold: Fold, axes: &[isize], keepdims: bool) -> Result<TensorArray> {
    let (ty, gone) =
        (fold_type(&tensors.require_complete()?.ty, fold, axes, keepdims)?, reduced_axes(&tensors.ty, axes)?);
    let result = if tensors.is_sparse() { sparse(tensors, fold, &gone) } else { listed(tensors, fold, &gone) }?;
    Ok(if keepdims && gone.contains(&true) { reindex(&result, &restoring(&gone))? } else { result }.typed(ty))
}

fn part<T: Copy>(sizes: &[T], gone: &[bool], wanted: bool) -> smallvec::SmallVec<[T; 6]> {
    sizes.iter().zip(gone).filter(|(_, gone)| **gone == wanted).map(|(&size, _)| size).collect()
}

fn kept_dims(dims: &[Option<usize>], gone: &[bool], fold: Fold) -> Result<Dims> {
    let empty = fold.needs_elements() && part(dims, gone, true).contains(&Some(0));
    ensure!(!empty, Shape, "shape {} has no elements to choose from on the reduced axes", Shown(dims));
    Ok(part(dims, gone, false))
}

/// The tensors with the reduced axes moved to the front or the back.
fn regrouped(tensors: &TensorArray, gone: &[bool], to_front: bool) -> Result<TensorArray> {
    let axes: Shape = (0..gone.len()).collect();
    let order = part(&axes, gone, to_front).into_iter().chain(part(&axes, gone, !to_front));
    reindex(tensors, &order.map(Pick::whole).collect::<Vec<_>>())
}

fn dense(tensors: &TensorArray, fold: Fold, gone: &[bool]) -> Result<TensorArray> {
    let count = gone.iter().filter(|&&gone| gone).count();
    let first = gone.iter().position(|&gone| gone).unwrap_or(gone.len());
    let adjacent = gone[first..][..count].iter().all(|&gone| gone);
    let (tensors, first) = if adjacent {
        (Cow::Borrowed(tensors), first)
    } else {
        (Cow::Owned(regrouped(tensors, gone, false)?), gone.len() - count)
    };
    let gone: Vec<bool> = (0..gone.len()).map(|axis| (first..first + count).contains(&axis)).collect();
    let mut segments = Vec::new();
    let outline = each_block(&[&tensors], &|dims| kept_dims(&dims[0], &gone, fold), &mut |block| {
        let sizes = |axes: std::ops::Range<usize>| block.parts[0].shape[axes].iter().product::<usize>();
        segments.push(Segments::new(
            block.count * sizes(0..first),
            sizes(first..first + count),
            sizes(first + count..gone.len()),
        ));
        Ok(())
    })?;
    outline.fill(fold.run(tensors.flat_values(), Cuts::Listed(&segments))?)
}

fn listed(tensors: &TensorArray, fold: Fold, gone: &[bool]) -> Result<TensorArray> {
    let Some((offsets, items)) = tensors.lists() else { return dense(tensors, fold, gone) };
    if !gone[0] {
        return tensors.map_inside(1, &mut |items| listed(items, fold, &gone[1..]));
    }
    match items.lists() {
        Some((inner, leaves)) if gone[1] => {
            listed(&tensors.relisted(offsets.through(inner), leaves.clone())?, fold, &gone[1..])
        }
        // A position means nothing across lists of unequal length.
        Some(_) if fold.finds_position() => dense(&*tensors.as_dense()?, fold, gone),
        Some((inner, leaves)) => {
            listed(&swap_list_levels(tensors, offsets, inner, leaves)?, fold, &[&[false, true], &gone[2..]].concat())
        }
        None => {
            let (sizes, gone) = (items.row_shape(0), &gone[1..]);
            let (along, kept): (usize, Shape) = (part(&sizes, gone, true).iter().product(), part(&sizes, gone, false));
            if let Some(row) = tensors.valid_rows().find(|&row| fold.finds_position() && offsets.range(row).is_empty())
            {
                return Err(error!(Shape, "an empty list has no elements to choose from").at_row(row));
            }
            let segments = Cuts::Lists { offsets, along, inner: kept.iter().product() };
            let values = fold.run(regrouped(items, gone, true)?.flat_values(), segments)?;
            Ok(TensorArray::fixed(
                TensorType::fixed(fold.dtype(items.dtype())?, &kept)?,
                tensors.len,
                tensors.nulls.clone(),
                values,
            ))
        }
    }
}

/// Item `[j][i]` of the result is item `[i][j]`, for the lists `i` that are long enough.
fn swap_list_levels(
    tensors: &TensorArray,
    outer: &Offsets,
    inner: &Offsets,
    leaves: &TensorArray,
) -> Result<TensorArray> {
    let longest =
        Offsets::from_lengths(outer.ranges().map(|lists| lists.map(|list| inner.range(list).len()).max().unwrap_or(0)));
    let slots = || {
        outer.ranges().enumerate().flat_map(|(row, lists)| {
            let first = longest.start(row);
            lists.flat_map(move |list| first..first + inner.range(list).len())
        })
    };
    let mut counts = vec![0; longest.end()];
    slots().for_each(|slot| counts[slot] += 1);
    let columns = Offsets::from_lengths(counts);
    let (mut next, mut order): (Vec<usize>, _) =
        (columns.ranges().map(|range| range.start).collect(), vec![0; leaves.len]);
    for (leaf, slot) in slots().enumerate() {
        order[next[slot]] = leaf;
        next[slot] += 1;
    }
    let moved = if leaves.ty.rank() == 0 {
        TensorArray::scalars(take_values(leaves.flat_values(), &order)?, None)?
    } else {
        leaves.pick(order)?
    };
    tensors.relisted(longest, TensorArray::ragged(columns, moved, None)?)
}

fn sparse(tensors: &TensorArray, fold: Fold, gone: &[bool]) -> Result<TensorArray> {
    let dims = part(tensors.ty.dims(), gone, false);
    if let Some(rows) = tensors.offsets().filter(|_| dims.is_empty() && fold.can_skip_zeros()) {
        let size = tensors.ty.size();
        let count = |row| size.unwrap_or_else(|| tensors.row_shape(row).iter().product());
        let whole = |(row, len)| Segments { repeat: 1, len, inner: 1, count: count(row) };
        let segments: Vec<_> = rows.lengths().enumerate().map(whole).collect();
        return TensorArray::scalars(fold.run(tensors.flat_values(), Cuts::Listed(&segments))?, tensors.nulls.clone());
    }
    let mut out = SparseRows::new(
        TensorType::sparse(tensors.dtype(), if dims.is_empty() { &[Some(1)] } else { &dims })?
            .with_large_offsets(tensors.ty.has_large_offsets()),
    );
    // For each entry, its flat position on the reduced axes and their size.
    let (mut along, mut extents) = (Vec::with_capacity(tensors.flat_values().len()), Vec::new());
    for row in 0..tensors.len {
        let shape = tensors.row_shape(row);
        let (kept, reduced) = (part(&shape, gone, false), part(&shape, gone, true));
        let extent: usize = reduced.iter().product();
        extents.push(extent);
        if !tensors.is_null(row) {
            kept_dims(&shape::dims_of(&shape), gone, fold).map_err(|error| error.at_row(row))?;
            let least = match fold.plain() {
                Fold::Plain(Reduction::Std { ddof } | Reduction::Var { ddof }) => ddof.saturating_add(1),
                Fold::Plain(Reduction::Mean | Reduction::Prod | Reduction::All) | Fold::Quantile { .. } => 1,
                _ => 0,
            };
            if extent < least && !dims.is_empty() && !kept.contains(&0) {
                return Err(error!(
                    Layout,
                    "reducing only {extent} elements of shape {} would give a dense result",
                    Shown(&shape)
                )
                .at_row(row));
            }
        }
        for (index, entry) in tensors.entries(row) {
            if dims.is_empty() {
                along.push(index);
                continue;
            }
            let at = shape::coordinates(index, &shape);
            let flat = |wanted, sizes: &[usize]| {
                part(&at, gone, wanted).iter().zip(sizes).fold(0, |flat, (at, size)| flat * size + at)
            };
            along.push(flat(true, &reduced));
            out.push(flat(false, &kept), entry);
        }
        out.end_row(&kept);
    }
    match tensors.offsets() {
        Some(rows) if dims.is_empty() => {
            let entries: Vec<usize> = (0..along.len()).collect();
            TensorArray::scalars(
                fold_with_zeros(tensors, fold, &entries, rows, &along, &|row| extents[row])?,
                tensors.nulls.clone(),
            )
        }
        _ => out.finish_with(tensors.nulls.clone(), |entries, groups| {
            fold_with_zeros(tensors, fold, entries, groups, &along, &|group| {
                extents[tensors.row_of_value(entries[groups.start(group)])]
            })
        }),
    }
}

/// Reduces each group of stored entries, with one zero standing at the first gap for all that are not stored.
fn fold_with_zeros(
    tensors: &TensorArray,
    fold: Fold,
    entries: &[usize],
    groups: &Offsets,
    along: &[usize],
    extent: &dyn Fn(usize) -> usize,
) -> Result<ArrayRef> {
    let (zero, mut positions, mut segments) = (along.len(), Vec::new(), Vec::new());
    let mut gaps = Vec::new();
    for (group, range) in groups.ranges().enumerate() {
        let (members, count) = (&entries[range], extent(group));
        let gap = members.iter().enumerate().take_while(|&(nth, &entry)| along[entry] == nth).count();
        let filler = (members.len() < count).then_some(zero);
        gaps.push((positions.len(), gap));
        positions.extend(members[..gap].iter().copied().chain(filler).chain(members[gap..].iter().copied()));
        segments.push(Segments { repeat: 1, len: members.len() + filler.iter().len(), inner: 1, count });
    }
    let pool = arrow::compute::concat(&[tensors.flat_values().as_ref(), &zeros(tensors.dtype(), 1)?])?;
    let folded = fold.run(&take_values(&pool, &positions)?, Cuts::Listed(&segments))?;
    if !fold.finds_position() {
        return Ok(folded);
    }
    let found = slice::<i64>(&folded).iter().zip(gaps).zip(&segments).map(|((&nth, (start, gap)), segment)| {
        let entry = positions.get(start + nth as usize).filter(|_| segment.len > 0);
        entry.and_then(|&entry| along.get(entry).copied()).unwrap_or(gap) as i64
    });
    Ok(i64::into_array(found.collect()))
}
