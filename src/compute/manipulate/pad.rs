//! Padding by a width on each side of each axis.

use crate::array::values::gather::Gather;
use crate::compute::loops::blocks::each_block;
use crate::compute::loops::padding::{check_filler, filler};
use crate::error::named;
use crate::types::{Dims, Shown, shape};
use crate::{Result, TensorArray, TensorType};

words! {
    /// What fills the border, under NumPy's names.
    pub enum PadMode {
        /// A given value.
        Constant = "constant",
        /// The nearest element.
        Edge = "edge",
        /// A mirror image that does not repeat the edge.
        Reflect = "reflect",
        /// A mirror image that repeats the edge.
        Symmetric = "symmetric",
        /// The other end.
        Wrap = "wrap",
    }
}

impl PadMode {
    /// The position on an axis of `size` that shows at `outside`.
    fn source(self, outside: isize, size: isize) -> usize {
        let mirrored = |period: isize, last: isize| {
            let phase = outside.rem_euclid(period.max(1));
            if phase < size { phase } else { last - phase }
        };
        (match self {
            Self::Constant | Self::Edge => outside.clamp(0, size - 1),
            Self::Reflect => mirrored(2 * size - 2, 2 * size - 2),
            Self::Symmetric => mirrored(2 * size, 2 * size - 1),
            Self::Wrap => outside.rem_euclid(size),
        }) as usize
    }
}

/// Adds `(before, after)` elements around each axis, like `numpy.pad`. One pair serves every axis.
///
/// `value` is a plain value for [`PadMode::Constant`], by default zero. Nested lists must be rectangular.
/// The elements are copied.
///
/// # Errors
/// If there is not a pair for each axis, the value does not fit, or the tensors are sparse.
pub fn pad(
    tensors: &TensorArray,
    widths: &[(usize, usize)],
    mode: PadMode,
    value: Option<&TensorArray>,
) -> Result<TensorArray> {
    named("pad", || {
        let ty = pad_type(&tensors.ty, widths, mode, value.map(|value| &value.ty))?;
        let (widths, value) = (for_each_axis(widths, ty.rank()), filler(value, ty.dtype())?);
        let (tensors, rule) = (tensors.as_dense()?, |dims: &[Dims]| padded_dims(&dims[0], &widths, mode));
        let mut out = Gather::new(tensors.dtype(), &[tensors.flat_values(), value.flat_values()])?;
        let outline = each_block(&[&tensors, &value], &rule, &mut |block| {
            out.expect(block.total())?;
            let (source, strides, padded) =
                (&block.parts[0], shape::strides(&block.parts[0].shape), shape::strides(block.shape));
            let touched = widths.iter().rposition(|&pair| pair != (0, 0)).map_or(0, |axis| axis + 1);
            let axes = (0..touched).map(|axis| Axis {
                size: source.shape[axis],
                stride: strides[axis],
                padded_stride: padded[axis],
                widths: widths[axis],
            });
            let axes: smallvec::SmallVec<[Axis; 6]> = axes.collect();
            for nth in (0..block.count).filter(|_| block.total() > 0) {
                emit(&mut out, &axes, source.start_of(nth), source.size(), mode, block.parts[1].start_of(nth));
            }
            Ok(())
        })?;
        Ok(outline.fill(out.finish()?)?.typed(ty))
    })
}

fn for_each_axis(widths: &[(usize, usize)], rank: usize) -> Vec<(usize, usize)> {
    if let &[all] = widths { vec![all; rank] } else { widths.to_vec() }
}

fn padded_dims(dims: &[Option<usize>], widths: &[(usize, usize)], mode: PadMode) -> Result<Dims> {
    let padded = dims.iter().zip(widths).map(|(&size, &(before, after))| {
        let impossible = size == Some(0) && mode != PadMode::Constant && (before, after) != (0, 0);
        ensure!(!impossible, Shape, "the mode {mode} cannot extend an empty axis of shape {}", Shown(dims));
        Ok(size.map(|size| size.saturating_add(before).saturating_add(after)))
    });
    padded.collect()
}

pub(crate) fn pad_type(
    ty: &TensorType,
    widths: &[(usize, usize)],
    mode: PadMode,
    value: Option<&TensorType>,
) -> Result<TensorType> {
    let (dense, rank, widths) = (ty.as_dense()?, ty.rank(), for_each_axis(widths, ty.rank()));
    let given = widths.len();
    ensure!(given == rank, Shape, "shape {} needs {rank} pairs of widths, but got {given}", Shown(ty.dims()));
    if let Some(value) = value {
        ensure!(mode == PadMode::Constant, Value, "the mode {mode} takes no value");
        check_filler(value, ty.dtype())?;
        ensure!(value.rank() == 0, Shape, "expected a plain value to pad with, but found {value}");
    }
    Ok(dense.with_dims(&padded_dims(ty.dims(), &widths, mode)?)?.named_like([ty]))
}

struct Axis {
    size: usize,
    stride: usize,
    padded_stride: usize,
    widths: (usize, usize),
}

fn emit(out: &mut Gather, axes: &[Axis], start: usize, size: usize, mode: PadMode, value: usize) {
    let Some((axis, inner)) = axes.split_first() else { return out.range(0, start..start + size) };
    let border = |out: &mut Gather, outside: std::ops::Range<isize>| match mode {
        PadMode::Constant => out.cycle(1, value..value + 1, outside.len() * axis.padded_stride),
        _ => outside.for_each(|at| {
            emit(out, inner, start + mode.source(at, axis.size as isize) * axis.stride, axis.stride, mode, value)
        }),
    };
    border(out, -(axis.widths.0 as isize)..0);
    if inner.is_empty() {
        out.range(0, start..start + size);
    } else if let ([last], PadMode::Constant) = (inner, mode) {
        let border = (last.widths.0 * last.padded_stride, last.widths.1 * last.padded_stride);
        out.bordered(start, axis.size, axis.stride, value, border);
    } else {
        (0..axis.size).for_each(|at| emit(out, inner, start + at * axis.stride, axis.stride, mode, value));
    }
    border(out, axis.size as isize..(axis.size + axis.widths.1) as isize);
}
