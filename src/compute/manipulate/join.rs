//! Stacking and concatenating across columns, row by row.

use smallvec::SmallVec;

use crate::array::layout::sparse::SparseRows;
use crate::array::valid_in_all;
use crate::array::values::gather::Gather;
use crate::compute::convert::to_sparse;
use crate::compute::loops::blocks::{each_block, own_row, paired_rows, promoted, promoted_dtype, types_of};
use crate::error::named;
use crate::types::{Dims, Shape, Shown, shape};
use crate::{Layout, Offsets, Result, TensorArray, TensorType};

/// Joins each row's tensors along a new axis, like `numpy.stack`. On axis 0, lists may differ in length.
/// The elements are copied.
///
/// # Errors
/// If the shapes differ, or the axis is out of range.
pub fn stack(columns: &[&TensorArray], axis: isize) -> Result<TensorArray> {
    named("stack", || join(columns, axis, true))
}

/// Joins each row's tensors along an existing axis, like `numpy.concatenate`.
///
/// Element types are promoted. If any column is sparse, the result is; otherwise if any is ragged, the result is.
/// The elements are copied.
///
/// # Errors
/// If the shapes differ on another axis, or the axis is out of range.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let grids = TensorArray::from_json("[[1, 2], [3, 4]]", None)?;
/// assert_eq!(compute::concat(&[&grids, &grids], 1)?.to_json(0)?, "[[1, 2, 1, 2], [3, 4, 3, 4]]");
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn concat(columns: &[&TensorArray], axis: isize) -> Result<TensorArray> {
    named("concat", || join(columns, axis, false))
}

#[derive(Clone, Copy)]
pub(super) struct Join {
    pub axis: usize,
    pub is_new: bool,
}

impl Join {
    fn new(first: &TensorType, axis: isize, is_new: bool) -> Result<Self> {
        let position = shape::position(axis as i64, first.rank() + usize::from(is_new));
        let axis =
            position.map_err(|_| error!(Axis, "axis {axis} is out of range for shape {}", Shown(first.dims())))?;
        Ok(Self { axis, is_new })
    }

    pub(crate) fn dims(self, parts: &[Dims]) -> Result<Dims> {
        let mut shared = parts[0].clone();
        for part in &parts[1..] {
            let mut other = part.clone();
            if !self.is_new && other.len() == shared.len() {
                other[self.axis] = shared[self.axis];
            }
            let verb = if self.is_new { "stack" } else { "concatenate" };
            shared = shape::unify(&shared, &other).map_err(|_| {
                error!(Shape, "cannot {verb} shapes {} and {} on axis {}", Shown(&parts[0]), Shown(part), self.axis)
            })?;
        }
        if self.is_new {
            shared.insert(self.axis, Some(parts.len()));
        } else {
            shared[self.axis] = parts.iter().try_fold(0usize, |sum, part| Some(sum.saturating_add(part[self.axis]?)));
        }
        Ok(shared)
    }
}

pub(crate) fn join_type(types: &[&TensorType], axis: isize, is_new: bool) -> Result<TensorType> {
    let (dtype, join) = (promoted_dtype(types)?, Join::new(types[0], axis, is_new)?);
    let dims = join.dims(&types.iter().map(|ty| ty.dims().into()).collect::<Vec<_>>())?;
    let in_layout = |layout| types.iter().find(|ty| ty.layout() == layout);
    let result = match (in_layout(Layout::Sparse), in_layout(Layout::Ragged)) {
        (None, Some(ragged)) => {
            let levels = types.iter().try_fold(1, |most, ty| ty.as_ragged(most).map(|lists| lists.levels()))?;
            let lists = types.iter().map(|ty| Ok(ty.as_ragged(levels)?.dims().into()));
            ragged.with_list_dims(&join.dims(&lists.collect::<Result<Vec<_>>>()?)?)?
        }
        (sparse, _) => sparse.unwrap_or(&types[0]).with_dims(&dims)?,
    };
    let source = types.iter().find(|ty| ty.dim_names().is_some()).unwrap_or(&types[0]);
    let origin = |out: usize| {
        if is_new && out >= join.axis { out.checked_sub(1).filter(|_| out > join.axis) } else { Some(out) }
    };
    result.with_dtype(dtype).named_from(source, (0..dims.len()).map(origin))
}

fn join(columns: &[&TensorArray], axis: isize, is_new: bool) -> Result<TensorArray> {
    let (ty, columns) = (join_type(&types_of(columns), axis, is_new)?, promoted(columns)?);
    let columns = columns.iter().map(TensorArray::require_complete).collect::<Result<Vec<_>>>()?;
    let join = Join::new(&columns[0].ty, axis, is_new)?;
    Ok(if ty.is_sparse() { sparse(&columns, join) } else { listed(&columns, join) }?.typed(ty))
}

fn dense(columns: &[&TensorArray], join: Join) -> Result<TensorArray> {
    let mut out =
        Gather::new(columns[0].dtype(), &columns.iter().map(|column| column.flat_values()).collect::<Vec<_>>())?;
    out.expect(columns.iter().map(|column| column.flat_values().len()).sum())?;
    let outline = each_block(columns, &|dims| join.dims(dims), &mut |block| {
        out.expect(block.total())?;
        let outer: usize = block.shape[..join.axis].iter().product();
        let in_step = block.parts.iter().all(|part| part.step == part.size());
        let (calls, rounds) = if in_step { (1, outer * block.count) } else { (block.count, outer) };
        for nth in (0..calls).filter(|_| block.total() > 0) {
            let blocks = block.parts.iter().map(|part| (part.start_of(nth), part.size() / outer, part.size() / outer));
            out.rounds(&blocks.collect::<SmallVec<[_; 4]>>(), rounds);
        }
        Ok(())
    })?;
    outline.fill(out.finish()?)
}

/// Walks down the list levels to the axis, and leaves whatever is rectangular to [`dense`].
fn listed(columns: &[&TensorArray], join: Join) -> Result<TensorArray> {
    let Some(like) = columns.iter().position(|column| column.ty.layout() == Layout::Ragged) else {
        return dense(columns, join);
    };
    TensorArray::on_valid_rows(columns, |columns| {
        let (like, rows) = (&columns[like], columns[0].len);
        let levels = columns.iter().map(|column| Ok(column.as_ragged(0)?.ty.levels())).collect::<Result<Vec<_>>>()?;
        let levels = levels.into_iter().max().unwrap_or(1);
        let columns =
            columns.iter().map(|column| Ok(column.as_ragged(levels)?.into_owned())).collect::<Result<Vec<_>>>()?;
        let (offsets, items): (Vec<&Offsets>, Vec<&TensorArray>) =
            columns.iter().filter_map(TensorArray::lists).unzip();
        let each = (0..rows).flat_map(|row| (0..columns.len()).map(move |column| (column, row)));
        if join.axis > 0 {
            if let Some((other, row)) =
                offsets.iter().find_map(|other| Some((other, offsets[0].first_difference(other)?)))
            {
                let (first, other) = (offsets[0].range(row).len(), other.range(row).len());
                return Err(
                    error!(Shape, "cannot join lists of {first} and {other} items on an inner axis").at_row(row)
                );
            }
            let inner = listed(&items, Join { axis: join.axis - 1, ..join });
            like.relisted(offsets[0].clone(), inner.map_err(|error| error.map_row(|item| offsets[0].row_of(item)))?)
        } else if join.is_new {
            let runs: Vec<_> = each.map(|(column, row)| (column, row..row + 1)).collect();
            like.relisted(
                Offsets::uniform(rows, columns.len()),
                TensorArray::gather(&columns.iter().collect::<Vec<_>>(), &runs)?,
            )
        } else {
            let runs: Vec<_> = each.map(|(column, row)| (column, offsets[column].range(row))).collect();
            let lengths = runs.chunks(columns.len()).map(|row| row.iter().map(|run| run.1.len()).sum());
            like.relisted(Offsets::from_lengths(lengths), TensorArray::gather(&items, &runs)?)
        }
    })
}

fn sparse(columns: &[&TensorArray], join: Join) -> Result<TensorArray> {
    let like = columns.iter().find(|column| column.is_sparse()).unwrap_or(&columns[0]);
    let columns = columns.iter().map(|column| to_sparse(column)).collect::<Result<Vec<_>>>()?;
    let (len, nulls) = valid_in_all(&columns.iter().collect::<Vec<_>>())?;
    let mut dims: Vec<Dims> = columns.iter().map(|column| column.ty.dims().into()).collect();
    let mut out = SparseRows::new(like.ty.with_dims(&join.dims(&dims)?)?);
    for row in paired_rows(len, nulls.as_ref()) {
        let Some(row) = row else {
            out.end_null_row();
            continue;
        };
        dims.iter_mut()
            .zip(&columns)
            .for_each(|(dims, column)| *dims = shape::dims_of(&column.row_shape(own_row(column, row))));
        let joined: Shape = join.dims(&dims).map_err(|error| error.at_row(row))?.into_iter().flatten().collect();
        shape::size(&joined).map_err(|error| error.at_row(row))?;
        let (line, mut before, mut pooled): (usize, _, _) = (joined[join.axis..].iter().product(), 0, 0);
        for (column, dims) in columns.iter().zip(&dims) {
            let width: usize = dims[join.axis..].iter().flatten().product();
            for (index, entry) in column.entries(own_row(column, row)) {
                out.push(index / width * line + before + index % width, pooled + entry);
            }
            (before, pooled) = (before + width, pooled + column.flat_values().len());
        }
        out.end_row(&joined);
    }
    out.finish(
        &arrow::compute::concat(&columns.iter().map(|column| column.flat_values().as_ref()).collect::<Vec<_>>())?,
        nulls,
    )
}
