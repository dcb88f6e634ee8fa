//! Between element types and between layouts.

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;

use super::loops::blocks::each_block;
use super::loops::broadcast::stretched;
use super::loops::padding::{Side, check_filler, filler, padded};
use super::loops::sparse_entries::shapes_for;
use crate::array::interop::decode::check_pairs;
use crate::array::layout::sparse::SparseRows;
use crate::array::values::cast::{bits_of, from_bits};
use crate::array::values::cast::{nonzero, zeros};
use crate::array::values::element::{Number, with_width};
use crate::array::values::gather::Gather;
use crate::array::{Body, Frame};
use crate::error::named;
use crate::types::{Dims, Shape, Shown, flat_index, shape};
use crate::{DType, Indices, Layout, Offsets, Result, TensorArray, TensorType};

/// Changes the element type, like `numpy.astype`: fractions are cut off, but a value out of range is an error.
/// Offsets and nulls are shared, and so are the elements if their type stays.
///
/// # Errors
/// If `dtype` cannot hold a value, or sparse tensors would change between text and numbers.
pub fn cast(tensors: &TensorArray, dtype: DType) -> Result<TensorArray> {
    named("cast", || {
        cast_type(&tensors.ty, dtype)?;
        Ok(tensors.require_complete()?.astype(dtype)?.into_owned())
    })
}

pub(crate) fn cast_type(ty: &TensorType, dtype: DType) -> Result<TensorType> {
    let keeps_fill = !ty.is_sparse() || ty.dtype().is_text() == dtype.is_text();
    ensure!(keeps_fill, Layout, "casting sparse {} to {dtype} would change the unstored entries", ty.dtype());
    Ok(ty.clone().with_dtype(ty.dtype().require_castable(dtype)?))
}

/// Refuses what [`convert`] would refuse for any rows.
pub(crate) fn check_conversion(from: &TensorType, to: &TensorType) -> Result<()> {
    let differ = || error!(Shape, "expected shape {}, but found {}", Shown(to.dims()), Shown(from.dims()));
    shape::unify(from.dims(), to.dims()).map_err(|_| differ())?;
    if let (Some(found), Some(wanted)) = (from.dim_names(), to.dim_names()) {
        ensure!(found == wanted, Shape, "expected axes named {wanted:?}, but found {found:?}");
    }
    cast_type(&if to.is_sparse() { from.clone() } else { to_dense_type(from)? }, to.dtype()).map(drop)
}

/// The same tensors in exactly the type `to`. A row whose shape does not fit is an error: nothing is reshaped or padded.
/// The elements are shared, unless their type changes or they become or cease to be sparse.
///
/// # Errors
/// If a shape, the names of the axes or a value do not fit `to`.
pub fn convert(tensors: &TensorArray, to: &TensorType) -> Result<TensorArray> {
    named("convert", || {
        check_conversion(&tensors.ty, to)?;
        let source =
            if tensors.is_sparse() && to.layout() != Layout::Sparse { to_dense(tensors)? } else { tensors.clone() };
        let source =
            if source.is_sparse() { cast(&source, to.dtype())? } else { source.astype(to.dtype())?.into_owned() };
        let mut result = match to.layout() {
            Layout::Sparse => {
                let dense = |source: &TensorArray| source.require_complete()?.as_rectangular(source.ty.dims());
                let source = if source.is_sparse() { source } else { to_sparse(&dense(&source)?)? };
                with_sparse_type(&source, to)?
            }
            Layout::Ragged => {
                source.map_inside(to.levels(), &mut |items| items.as_rectangular(&to.dims()[to.levels()..]))?
            }
            Layout::Fixed | Layout::Variable => source.as_rectangular(to.dims())?,
        };
        result.ty = to.clone();
        Ok(result)
    })
}

fn with_sparse_type(tensors: &TensorArray, to: &TensorType) -> Result<TensorArray> {
    for row in tensors.valid_rows() {
        shape::unify(to.dims(), &shape::dims_of(&tensors.row_shape(row))).map_err(|error| error.at_row(row))?;
    }
    let mut result = tensors.clone();
    if let Body::Sparse { shapes, indices, .. } = &mut result.body {
        *shapes = shapes_for(to, tensors);
        *indices = indices.clone().in_width_of(to);
    }
    Ok(result)
}

/// Tensors of `shape` filled with each row of `value`, which is broadcast, like `numpy.full`. The elements are new.
///
/// # Errors
/// If `value` is sparse or cannot be broadcast to `shape`.
pub fn full(shape: &[usize], value: &TensorArray) -> Result<TensorArray> {
    named("full", || {
        let (value, rule) = (value.as_dense()?, |dims: &[Dims]| full_dims(shape, &dims[0]));
        let mut out = Gather::new(value.dtype(), &[value.flat_values()])?;
        each_block(&[&value], &rule, &mut |block| stretched(&mut out, block, 0))?.fill(out.finish()?)
    })
}

fn full_dims(shape: &[usize], value: &[Option<usize>]) -> Result<Dims> {
    let wanted = shape::dims_of(shape);
    let fits = shape::broadcast(value, &wanted)? == wanted || value.contains(&None);
    ensure!(fits, Shape, "a value of shape {} cannot fill shape {}", Shown(value), Shown(shape));
    Ok(wanted)
}

pub(crate) fn full_type(shape: &[usize], value: &TensorType) -> Result<TensorType> {
    value.as_dense()?.with_dims(&full_dims(shape, value.dims())?)
}

pub(crate) fn to_dense_type(ty: &TensorType) -> Result<TensorType> {
    Ok(TensorType::dense(ty.dtype(), ty.dims())?.named_like([ty]))
}

pub(crate) fn to_sparse_type(ty: &TensorType) -> Result<TensorType> {
    Ok(TensorType::sparse(ty.dtype(), ty.dims())?.named_like([ty]).with_large_offsets(ty.has_large_offsets()))
}

/// Dense tensors: unstored entries become zero, and lists are padded with zero to their row's bounding shape.
///
/// A result that is too large is refused before anything is allocated. Dense tensors are shared, and others copied.
///
/// # Errors
/// If a row has 2^31 elements or more, or the batch would pass the memory limit.
pub fn to_dense(tensors: &TensorArray) -> Result<TensorArray> {
    named("to_dense", || match tensors.require_complete()?.ty.layout() {
        Layout::Fixed | Layout::Variable => Ok(tensors.clone()),
        Layout::Ragged => padded(tensors, &[], None, Side::Right, Side::Right),
        Layout::Sparse => {
            let ty = to_dense_type(&tensors.ty)?;
            if let Some(size) = ty.size().filter(|_| !ty.dtype().is_text()) {
                crate::limits::check_expansion(size.saturating_mul(tensors.len), ty.dtype().width())?;
                let values = from_bits(with_width!(ty.dtype(), B => scattered::<B>(tensors, size)), ty.dtype())?;
                return Ok(TensorArray::fixed(ty, tensors.len, tensors.nulls.clone(), values));
            }
            let size = |row| shape::dense_size(&tensors.row_shape(row)).map_err(|error| error.at_row(row));
            let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values(), &zeros(tensors.dtype(), 1)?])?;
            out.expect(tensors.valid_rows().map(size).sum::<Result<usize>>()?)?;
            let mut frame = Frame::default();
            for row in 0..tensors.len {
                if tensors.is_null(row) {
                    frame.push_null(&ty);
                    continue;
                }
                let mut next = 0;
                for (index, entry) in tensors.entries(row) {
                    out.cycle(1, 0..1, index - next);
                    out.range(0, entry..entry + 1);
                    next = index + 1;
                }
                out.cycle(1, 0..1, size(row)? - next);
                frame.push(&tensors.row_shape(row));
            }
            frame.finish(ty, out.finish()?)
        }
    })
}

fn scattered<B: Number>(sparse: &TensorArray, size: usize) -> arrow::buffer::Buffer {
    let (stored, mut out) = (bits_of::<B>(sparse.flat_values()), Vec::with_capacity(sparse.len * size));
    let at_once = (1024 / size.max(1)).max(1);
    for first in (0..sparse.len).step_by(at_once) {
        let rows = first..sparse.len.min(first + at_once);
        out.resize(rows.end * size, B::ZERO);
        rows.for_each(|row| sparse.entries(row).for_each(|(index, entry)| out[row * size + index] = stored[entry]));
    }
    out.into()
}

/// Sparse tensors. Dense ones store their non-zero elements; ragged ones store all, in their bounding shape.
/// Sparse tensors are shared, and others copied.
///
/// # Errors
/// If the tensors have no axes.
///
/// ```
/// # use tensorcol::{TensorArray, compute};
/// let sparse = compute::to_sparse(&TensorArray::from_json("[0, 5, 0]", None)?)?;
/// assert_eq!(sparse.values::<i64>()?, [5]);
/// # Ok::<(), tensorcol::Error>(())
/// ```
pub fn to_sparse(tensors: &TensorArray) -> Result<TensorArray> {
    named("to_sparse", || {
        if tensors.require_complete()?.is_sparse() {
            return Ok(tensors.clone());
        }
        let ty = to_sparse_type(&tensors.ty)?;
        if let (Some(size), None) = (ty.size(), tensors.nulls()) {
            let stored = nonzero(tensors.flat_values())?;
            let (mut lengths, mut row, mut positions) =
                (vec![0; tensors.len], 0, Vec::with_capacity(stored.count_set_bits()));
            for at in stored.set_indices() {
                row += if at < (row + 1) * size { 0 } else { at / size - row };
                lengths[row] += 1;
                positions.push(at - row * size);
            }
            let (offsets, indices) = (Offsets::from_lengths(lengths), Indices::from_positions(&ty, positions));
            let values = arrow::compute::filter(tensors.flat_values(), &stored.into())?;
            return Ok(TensorArray::assemble(
                ty,
                tensors.len,
                None,
                Body::Sparse { offsets, shapes: Vec::new().into(), indices, values },
            ));
        }
        let mut out = SparseRows::new(ty);
        let stored = if tensors.lists().is_none() { Some(nonzero(tensors.flat_values())?) } else { None };
        for row in 0..tensors.len {
            let (shape, span) = (tensors.row_shape(row), tensors.span(row));
            shape::size(&shape).map_err(|error| error.at_row(row))?;
            match &stored {
                _ if tensors.is_null(row) => {}
                Some(stored) => stored
                    .slice(span.start, span.len())
                    .set_indices()
                    .for_each(|index| out.push(index, span.start + index)),
                None => push_lists(&mut out, tensors, row, &shape::strides(&shape), 0),
            }
            out.end_row(&shape);
        }
        out.finish(tensors.flat_values(), tensors.nulls.clone())
    })
}

fn push_lists(out: &mut SparseRows, tensors: &TensorArray, row: usize, strides: &[usize], base: usize) {
    match tensors.lists() {
        Some((offsets, items)) => {
            offsets
                .range(row)
                .enumerate()
                .for_each(|(nth, item)| push_lists(out, items, item, &strides[1..], base + nth * strides[0]));
        }
        None => tensors.entries(row).for_each(|(index, entry)| out.push(base + index, entry)),
    }
}

/// The same dense or ragged tensors as `ragged_rank + 1` list levels. The elements are shared.
///
/// # Errors
/// If the tensors are sparse, or an axis after the list levels varies.
pub fn to_ragged(tensors: &TensorArray, ragged_rank: usize) -> Result<TensorArray> {
    named("to_ragged", || convert(tensors, &to_ragged_type(&tensors.ty, ragged_rank)?))
}

pub(crate) fn to_ragged_type(ty: &TensorType, ragged_rank: usize) -> Result<TensorType> {
    ty.refuse_sparse()?;
    let inner = ty.dims().get(ragged_rank.saturating_add(1)..).and_then(shape::known);
    let inner =
        inner.ok_or_else(|| error!(Shape, "shape {} cannot have ragged rank {ragged_rank}", Shown(ty.dims())))?;
    Ok(TensorType::ragged(ty.dtype(), ragged_rank, &inner)?.with_large_offsets(ty.has_large_offsets()))
}

pub(crate) fn fill_null_type(ty: &TensorType, value: &TensorType) -> Result<TensorType> {
    check_filler(value, ty.dtype())?;
    ensure!(value.rank() == 0, Shape, "expected a plain value to fill with, but found {value}");
    Ok(ty.clone())
}

/// Replaces null elements with a plain value, and null lists with empty ones. Null rows stay null.
/// The elements are copied.
///
/// # Errors
/// If `value` has axes, or the element type cannot hold it.
pub fn fill_null(tensors: &TensorArray, value: &TensorArray) -> Result<TensorArray> {
    named("fill_null", || {
        let value = filler(Some(value), fill_null_type(&tensors.ty, &value.ty)?.dtype())?;
        TensorArray::on_valid_rows(&[tensors, &value], |valid| {
            let (tensors, value, elements) = (&valid[0], &valid[1], valid[0].values_with_null_items()?);
            let present =
                elements.nulls().map_or_else(|| BooleanBuffer::new_set(elements.len()), |nulls| nulls.inner().clone());
            let mut out = Gather::new(
                tensors.dtype(),
                &[&crate::array::values::cast::without_nulls(&elements)?, value.flat_values()],
            )?;
            for row in 0..tensors.len {
                let (span, mut next) = (tensors.span(row), 0);
                for (start, end) in present.slice(span.start, span.len()).set_slices().chain([(span.len(), span.len())])
                {
                    out.cycle(1, row..row + 1, start - next);
                    out.range(0, span.start + start..span.start + end);
                    next = end;
                }
            }
            without_null_lists(&tensors.with_values(out.finish()?)?)
        })
    })
}

fn without_null_lists(tensors: &TensorArray) -> Result<TensorArray> {
    let Some((offsets, items)) = tensors.lists() else { return Ok(tensors.clone()) };
    tensors.relisted(offsets.clone(), TensorArray { nulls: None, ..without_null_lists(items)? })
}

/// Sparse tensors of `shape` from each row's list of values and its list of indices, flat or with a list per entry.
///
/// Entries that are already sorted and unique are shared. Others are sorted, and duplicates added up.
///
/// # Errors
/// If an index is out of range, or a row has more indices than values or fewer.
pub fn sparse_from_parts(indices: &TensorArray, values: &TensorArray, shape: &[usize]) -> Result<TensorArray> {
    named("sparse_from_parts", || {
        let ty = sparse_from_parts_type(&indices.ty, &values.ty, shape)?;
        TensorArray::on_valid_rows(&[indices.require_complete()?, values.require_complete()?], |valid| {
            let ((offsets, entries), (value_offsets, values)) =
                (valid[0].split_first_axis()?, valid[1].split_first_axis()?);
            check_pairs(&offsets, &value_offsets)?;
            let flat =
                flat_indices(&entries, &ty, shape).map_err(|error| error.map_row(|entry| offsets.row_of(entry)))?;
            TensorArray::sparse(ty.clone(), None, offsets, Vec::new().into(), flat, values.flat_values().clone())
        })
    })
}

pub(crate) fn sparse_from_parts_type(indices: &TensorType, values: &TensorType, shape: &[usize]) -> Result<TensorType> {
    let ty = TensorType::sparse(values.dtype(), &shape::dims_of(shape))?;
    ensure!(values.rank() == 1, Shape, "expected a list of values, but found {values}");
    ensure!(matches!(indices.rank(), 1 | 2), Shape, "expected flat indices or a list per entry, but found {indices}");
    if indices.size() != Some(0) {
        indices.dtype().require_integer("indices")?;
    }
    indices.refuse_sparse().and(values.refuse_sparse())?;
    Ok(ty.with_large_offsets(values.has_large_offsets()))
}

fn flat_indices(entries: &TensorArray, ty: &TensorType, shape: &[usize]) -> Result<Indices> {
    if entries.ty.rank() == 0 {
        return Indices::from_arrow(entries.flat_values());
    }
    let entries = entries.astype(DType::Int64)?;
    let coordinates = entries.values::<i64>()?;
    let flat = |entry| {
        let given = &coordinates[entries.span(entry)];
        let at: Option<Shape> = given.iter().map(|&at| usize::try_from(at).ok()).collect();
        let at = at.ok_or_else(|| error!(Index, "index {given:?} is out of range for shape {}", Shown(shape)));
        at.and_then(|at| flat_index(&at, shape)).map_err(|error| error.at_row(entry))
    };
    Ok(Indices::from_positions(ty, (0..entries.len).map(flat).collect::<Result<Vec<_>>>()?))
}
