//! Picking by lists of positions: one element, several along an axis, or a whole permutation.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::reshape::{flatten, flatten_type};
use crate::array::layout::sparse::SparseRows;
use crate::array::valid_in_all;
use crate::array::values::cast::zeros;
use crate::array::values::element;
use crate::array::values::gather::Gather;
use crate::compute::loops::blocks::{block_type, each_block, each_row_unless_constant, own_row, paired_rows, types_of};
use crate::error::named;
use crate::types::{Dims, shape};
use crate::{DType, Layout, Offsets, Result, TensorArray, TensorType};

/// An empty list of unknown type passes for integers.
pub(crate) fn positions_type(ty: &TensorType) -> Result<TensorType> {
    if ty.size() != Some(0) {
        ty.dtype().require_integer("positions")?;
    }
    ty.as_dense()
}

pub(super) fn check_position(ty: &TensorType) -> Result<()> {
    ensure!(ty.rank() == 0, Shape, "expected a plain integer, but found {ty}");
    positions_type(ty).map(drop)
}

/// Integers of any width as `int64`.
pub(crate) fn as_positions(column: &TensorArray) -> Result<TensorArray> {
    Ok(column.as_dense()?.astype(DType::Int64)?.into_owned())
}

pub(crate) fn get_type(ty: &TensorType, index: &[&TensorType]) -> Result<TensorType> {
    shape::check_index_count(index.len(), ty.dims())?;
    index.iter().try_for_each(|position| check_position(position))?;
    Ok(TensorType::scalar(ty.dtype()))
}

/// One element of each row, given a column of integers per axis. Negatives count from the end; unstored entries are 0.
/// The elements are copied.
///
/// # Errors
/// If there is not an integer for each axis, or one is out of range.
pub fn get(tensors: &TensorArray, index: &[&TensorArray]) -> Result<TensorArray> {
    named("get", || {
        get_type(&tensors.require_complete()?.ty, &types_of(index))?;
        let index = index.iter().map(|column| as_positions(column)).collect::<Result<Vec<_>>>()?;
        let (len, nulls) = valid_in_all(&std::iter::once(tensors).chain(&index).collect::<Vec<_>>())?;
        let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values(), &zeros(tensors.dtype(), 1)?])?;
        let mut at = Vec::new();
        for row in paired_rows(len, nulls.as_ref()) {
            let found = row.map(|row| {
                at.clear();
                at.extend(index.iter().map(|column| element::slice::<i64>(column.flat_values())[own_row(column, row)]));
                tensors.locate(own_row(tensors, row), &at).map_err(|error| error.at_row(row))
            });
            match found.transpose()?.flatten() {
                Some(position) => out.range(0, position..position + 1),
                None => out.range(1, 0..1),
            }
        }
        TensorArray::scalars(out.finish()?, nulls)
    })
}

/// The given positions along `axis`, or of the flattened tensor if there is none, like `numpy.take`.
/// The elements are copied.
///
/// # Errors
/// If an index or the axis is out of range.
pub fn take(tensors: &TensorArray, indices: &TensorArray, axis: Option<isize>) -> Result<TensorArray> {
    named("take", || {
        let ty = take_type(&tensors.require_complete()?.ty, &indices.ty, axis)?;
        let taken = match axis {
            Some(axis) => take_along(tensors, &as_positions(indices)?, shape::axis(axis, tensors.ty.dims())?),
            None => take_along(&flatten(tensors)?, &as_positions(indices)?, 0),
        };
        Ok(taken?.typed(ty))
    })
}

pub(crate) fn take_type(ty: &TensorType, indices: &TensorType, axis: Option<isize>) -> Result<TensorType> {
    let indices = positions_type(indices)?;
    let Some(axis) = axis else { return take_type(&flatten_type(ty)?, &indices, Some(0)) };
    let axis = shape::axis(axis, ty.dims())?;
    if ty.is_sparse() || ty.levels() > 1 {
        // Items that are lists are picked into lists.
        let picked: Dims = indices.dims().iter().map(|size| size.filter(|_| axis + 1 >= ty.levels())).collect();
        return ty.with_list_dims(&taken_dims(ty.dims(), &picked, axis));
    }
    let result = block_type(&[ty, &indices], &|dims| Ok(taken_dims(&dims[0], &dims[1], axis)))?.with_dtype(ty.dtype());
    let middle = std::iter::repeat_n((indices.rank() == 1).then_some(axis), indices.rank());
    result.named_from(ty, (0..axis).map(Some).chain(middle).chain((axis + 1..ty.rank()).map(Some)))
}

fn taken_dims(dims: &[Option<usize>], indices: &[Option<usize>], axis: usize) -> Dims {
    shape::joined(&[&dims[..axis], indices, &dims[axis + 1..]])
}

fn resolve(indices: &[i64], size: usize, positions: &mut Vec<usize>) -> Result<()> {
    positions.clear();
    indices.iter().try_for_each(|&index| shape::position(index, size).map(|position| positions.push(position)))
}

/// Appends the given positions along `axis` of consecutive rows.
fn move_along(out: &mut Gather, start: usize, rows: usize, shape: &[usize], axis: usize, positions: &[usize]) {
    let (outer, inner): (usize, usize) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
    let (outer, len) = (outer * rows, shape[axis]);
    if outer * inner * positions.len() == 0 {
        return;
    }
    // A call for each short line would cost more than its elements.
    let at_once = if outer > 64 { (256 / positions.len()).max(1) } else { 1 };
    let several: Vec<_> =
        (0..at_once).filter(|_| at_once > 1).flat_map(|nth| positions.iter().map(move |at| nth * len + at)).collect();
    for first in (0..outer).step_by(at_once) {
        let places = if at_once > 1 { &several[..at_once.min(outer - first) * positions.len()] } else { positions };
        out.blocks(0, start + first * len * inner, places, inner);
    }
}

fn take_along(tensors: &TensorArray, indices: &TensorArray, axis: usize) -> Result<TensorArray> {
    if tensors.is_sparse() {
        return take_sparse(tensors, indices, axis);
    }
    if tensors.ty.levels() > 1 {
        return TensorArray::on_valid_rows(&[tensors, indices], |valid| take_ragged(&valid[0], &valid[1], axis));
    }
    let (wanted, mut positions) = (element::slice::<i64>(indices.flat_values()), Vec::new());
    let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
    let rule = |dims: &[Dims]| Ok(taken_dims(&dims[0], &dims[1], axis));
    let outline = each_row_unless_constant(&[tensors, indices], &rule, &mut |block| {
        let [source, given] = block.parts else { return Ok(()) };
        resolve(&wanted[given.start..][..given.size()], source.shape[axis], &mut positions)?;
        out.expect(block.total())?;
        move_along(&mut out, source.start, block.count, &source.shape, axis, &positions);
        Ok(())
    })?;
    outline.fill(out.finish()?)
}

fn take_ragged(tensors: &TensorArray, indices: &TensorArray, axis: usize) -> Result<TensorArray> {
    let (offsets, items) = tensors.split_first_axis()?;
    if axis > 0 {
        let inner = take_along(&items, &indices.pick(offsets.row_ids())?, axis - 1);
        return tensors.relisted(offsets.clone(), inner.map_err(|error| error.map_row(|item| offsets.row_of(item)))?);
    }
    let (wanted, mut positions, mut chosen) = (element::slice::<i64>(indices.flat_values()), Vec::new(), Vec::new());
    for (row, list) in offsets.ranges().enumerate() {
        resolve(&wanted[indices.span(row)], list.len(), &mut positions).map_err(|error| error.at_row(row))?;
        chosen.extend(positions.iter().map(|position| list.start + position));
    }
    let chosen = items.pick(chosen)?;
    indices.map_inside(indices.ty.rank(), &mut |_| Ok(chosen.clone()))
}

fn take_sparse(tensors: &TensorArray, indices: &TensorArray, axis: usize) -> Result<TensorArray> {
    let dims = taken_dims(tensors.ty.dims(), indices.ty.dims(), axis);
    if dims.is_empty() {
        return get(tensors, &[indices]);
    }
    let (len, nulls) = valid_in_all(&[tensors, indices])?;
    let (wanted, mut positions) = (element::slice::<i64>(indices.flat_values()), Vec::new());
    let (mut out, mut targets, mut resolved_for) = (SparseRows::new(tensors.ty.with_dims(&dims)?), Vec::new(), None);
    for row in paired_rows(len, nulls.as_ref()) {
        let Some(row) = row else {
            out.end_null_row();
            continue;
        };
        let (source, given) = (tensors.row_shape(own_row(tensors, row)), own_row(indices, row));
        let result = shape::joined(&[&source[..axis], &indices.row_shape(given), &source[axis + 1..]]);
        shape::size(&result).map_err(|error| error.at_row(row))?;
        if resolved_for.replace((given, source[axis])) != Some((given, source[axis])) {
            resolve(&wanted[indices.span(given)], source[axis], &mut positions).map_err(|error| error.at_row(row))?;
            targets.clear();
            targets.extend(positions.iter().copied().zip(0usize..));
            targets.sort_unstable();
        }
        let inner: usize = source[axis + 1..].iter().product();
        for (index, entry) in tensors.entries(own_row(tensors, row)) {
            let (outer, along) = (index / inner / source[axis], index / inner % source[axis]);
            let matches = targets[targets.partition_point(|target| target.0 < along)..].iter();
            for (_, nth) in matches.take_while(|target| target.0 == along) {
                out.push((outer * targets.len() + nth) * inner + index % inner, entry);
            }
        }
        out.end_row(&result);
    }
    out.finish(tensors.flat_values(), nulls)
}

/// A permutation of one axis that can be asked in both directions.
pub(crate) trait AxisOrder {
    /// Where the item at `position` of the result comes from.
    fn source(&self, position: usize) -> usize;
    /// Where the item at `source` goes.
    fn position(&self, source: usize) -> usize;
}

/// Reorders `axis` of each row by the permutation that `order` gives for its length.
pub(crate) fn permute_axis(
    tensors: &TensorArray,
    axis: usize,
    order: &mut dyn FnMut(usize) -> Result<Arc<dyn AxisOrder>>,
) -> Result<TensorArray> {
    if tensors.require_complete()?.is_sparse() {
        let mut out = SparseRows::new(tensors.ty.clone());
        let mut orders = HashMap::new();
        for row in 0..tensors.len {
            let shape = tensors.row_shape(row);
            let inner: usize = shape[axis + 1..].iter().product();
            for (index, entry) in tensors.entries(row) {
                let order = match orders.entry(shape[axis]) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(order(shape[axis])?),
                };
                let along = index / inner % shape[axis];
                out.push(index - along * inner + order.position(along) * inner, entry);
            }
            out.end_row(&shape);
        }
        return out.finish(tensors.flat_values(), tensors.nulls.clone());
    }
    if tensors.ty.layout() == Layout::Ragged && axis > 0 {
        return tensors.map_inside(1, &mut |items| permute_axis(items, axis - 1, order));
    }
    let mut tables: HashMap<usize, Arc<[usize]>> = HashMap::new();
    let mut table = |len: usize| -> Result<Arc<[usize]>> {
        Ok(match tables.entry(len) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let order = order(len)?;
                new.insert((0..len).map(|position| order.source(position)).collect()).clone()
            }
        })
    };
    if let Some((offsets, items)) = tensors.lists().filter(|_| tensors.ty.levels() > 1) {
        let mut chosen = Vec::with_capacity(items.len);
        for list in offsets.ranges() {
            chosen.extend(table(list.len())?.iter().map(|source| list.start + source));
        }
        return tensors.relisted(Offsets::clone(offsets), items.pick(chosen)?);
    }
    let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values()])?;
    out.expect(tensors.flat_values().len())?;
    each_block(&[tensors], &|dims| Ok(dims[0].clone()), &mut |block| {
        if block.total() > 0 {
            let (part, table) = (&block.parts[0], table(block.shape[axis])?);
            move_along(&mut out, part.start, block.count, block.shape, axis, &table);
        }
        Ok(())
    })?;
    tensors.with_values(out.finish()?)
}
