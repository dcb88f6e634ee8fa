//! The loop that pads and cuts lists to given lengths.

use std::ops::Range;

use super::blocks::{own_row, paired_rows};
use crate::array::values::cast::zeros;
use crate::array::values::gather::Gather;
use crate::array::{Element, Frame, valid_in_all};
use crate::types::{Dims, Shape, Shown, shape};
use crate::{DType, Result, TensorArray, TensorType};

words! {
    /// An end of a list.
    pub enum Side {
        /// After the last item.
        Right = "right",
        /// Before the first item.
        Left = "left",
    }
}

pub(crate) fn pad_to_type(
    ty: &TensorType,
    lengths: &[Option<usize>],
    value: Option<&TensorType>,
) -> Result<TensorType> {
    let dims = padded_dims(ty, lengths)?;
    if let Some(value) = value {
        check_filler(value, ty.dtype())?;
        let fits = value.size().is_some() && dims.ends_with(value.dims());
        ensure!(fits, Shape, "a value of shape {} cannot fill shape {}", Shown(value.dims()), Shown(&dims));
    }
    Ok(TensorType::dense(ty.dtype(), &dims)?.named_like([ty]))
}

pub(crate) fn padded(
    tensors: &TensorArray,
    lengths: &[Option<usize>],
    value: Option<&TensorArray>,
    pad: Side,
    cut: Side,
) -> Result<TensorArray> {
    let ty = pad_to_type(&tensors.require_complete()?.ty, lengths, value.map(|value| &value.ty))?;
    let (lists, value) = (tensors.as_ragged(padded_axes(lengths))?, filler(value, tensors.dtype())?);
    let out = Gather::new(tensors.dtype(), &[lists.flat_values(), value.flat_values()])?;
    Padder { out, pad, cut, mask: false, value: 0..0, row_start: 0 }.run(tensors, &lists, &value, ty)
}

pub(crate) fn pad_mask_type(ty: &TensorType, lengths: &[Option<usize>]) -> Result<TensorType> {
    let dims = padded_dims(ty, lengths)?;
    Ok(TensorType::dense(DType::Bool, &dims[..ty.as_ragged(padded_axes(lengths))?.levels()])?.named_like([ty]))
}

pub(crate) fn mask(tensors: &TensorArray, lengths: &[Option<usize>], pad: Side, cut: Side) -> Result<TensorArray> {
    let ty = pad_mask_type(&tensors.require_complete()?.ty, lengths)?;
    let out = Gather::new(DType::Bool, &[&bool::into_array(vec![true]), &zeros(DType::Bool, 1)?])?;
    let padder = Padder { out, pad, cut, mask: true, value: 0..0, row_start: 0 };
    padder.run(tensors, &*tensors.as_ragged(padded_axes(lengths))?, &TensorArray::scalar(false), ty)
}

fn padded_axes(lengths: &[Option<usize>]) -> usize {
    lengths.iter().rposition(Option::is_some).map_or(1, |axis| axis + 1)
}

fn padded_dims(ty: &TensorType, lengths: &[Option<usize>]) -> Result<Dims> {
    let (dims, levels) = (ty.dims(), ty.levels());
    let has_axes = lengths.len().max(1) <= dims.len();
    ensure!(has_axes, Shape, "shape {} has too few axes for lengths {}", Shown(dims), Shown(lengths));
    let padded: Dims =
        dims.iter().enumerate().map(|(axis, &size)| lengths.get(axis).copied().flatten().or(size)).collect();
    ensure!(
        levels == 0 || padded[levels..] == dims[levels..],
        Shape,
        "lengths {} would change the inner shape of {ty} tensors; convert with tensor_to_dense first",
        Shown(lengths)
    );
    ty.refuse_sparse().map(|()| padded)
}

struct Padder {
    out: Gather,
    pad: Side,
    cut: Side,
    mask: bool,
    /// The current row's value among the flat values to pad with.
    value: Range<usize>,
    row_start: usize,
}

impl Padder {
    fn run(
        mut self,
        source: &TensorArray,
        lists: &TensorArray,
        value: &TensorArray,
        ty: TensorType,
    ) -> Result<TensorArray> {
        let dims = ty.dims();
        let (len, nulls) = valid_in_all(&[lists, value])?;
        let (mut frame, fixed) = (Frame::default(), shape::known(dims));
        self.out.expect(ty.size().unwrap_or(0).saturating_mul(len))?;
        if let (Some(&[length, ref inner @ ..]), Some((offsets, _))) = (fixed.as_deref(), lists.lists())
            && (lists.ty.levels(), lists.len, value.flat_values().len(), self.mask) == (1, len, 1, false)
        {
            // One level of lists and one value: the usual case, in a single move.
            let inner: usize = inner.iter().product();
            let line = |list| {
                let kept = self.kept(list, length);
                let before = if self.pad == Side::Left { length - kept.len() } else { 0 };
                (kept.start * inner..kept.end * inner, before * inner)
            };
            let lines: Vec<_> = offsets.ranges().map(line).collect();
            self.out.padded(&lines, length * inner);
            return Ok(TensorArray::fixed(ty, len, nulls, self.out.finish()?));
        }
        for row in paired_rows(len, nulls.as_ref()) {
            (self.value, self.row_start) = (value.span(own_row(value, row.unwrap_or(0))), self.out.len());
            match (row, &fixed) {
                (Some(row), Some(shape)) => self.emit(lists, own_row(lists, row), shape),
                (None, Some(shape)) => self.fill(shape.iter().product()),
                (None, None) => frame.push_null(&ty),
                (Some(row), None) => {
                    let bounds = source.row_shape(own_row(lists, row));
                    let shape: Shape = dims.iter().zip(bounds).map(|(size, bound)| size.unwrap_or(bound)).collect();
                    shape::dense_size(&shape)
                        .and_then(|size| self.out.expect(size))
                        .map_err(|error| error.at_row(row))?;
                    self.emit(lists, own_row(lists, row), &shape);
                    frame.push(&shape);
                }
            }
        }
        let values = self.out.finish()?;
        if fixed.is_some() { Ok(TensorArray::fixed(ty, len, nulls, values)) } else { frame.finish(ty, values) }
    }

    /// The items that are left of a list that may have `length`.
    fn kept(&self, list: Range<usize>, length: usize) -> Range<usize> {
        let count = list.len().min(length);
        if self.cut == Side::Right { list.start..list.start + count } else { list.end - count..list.end }
    }

    fn emit(&mut self, lists: &TensorArray, row: usize, shape: &[usize]) {
        let Some((offsets, items)) = lists.lists() else { return };
        let (kept, inner): (_, usize) = (self.kept(offsets.range(row), shape[0]), shape[1..].iter().product());
        let count = kept.len();
        let missing = (shape[0] - count) * inner;
        self.fill(if self.pad == Side::Left { missing } else { 0 });
        match items.lists() {
            Some(_) => kept.for_each(|item| self.emit(items, item, &shape[1..])),
            None if self.mask => self.out.cycle(0, 0..1, count),
            None => self.out.range(0, kept.start * inner..kept.end * inner),
        }
        self.fill(if self.pad == Side::Right { missing } else { 0 });
    }

    fn fill(&mut self, count: usize) {
        if count == 0 {
            return;
        }
        // A value with axes of its own carries on from where the row has got to.
        let phase = if self.value.len() > 1 { (self.out.len() - self.row_start) % self.value.len() } else { 0 };
        let lead = if phase > 0 { count.min(self.value.len() - phase) } else { 0 };
        if lead > 0 {
            self.out.range(1, self.value.start + phase..self.value.start + phase + lead);
        }
        self.out.cycle(1, self.value.clone(), count - lead);
    }
}

pub(crate) fn check_filler(value: &TensorType, dtype: DType) -> Result<()> {
    // Text is how SQL spells NaN and the infinities.
    let spelt = value.dtype() == DType::String && dtype.is_float();
    let suits = spelt || value.dtype().is_text() == dtype.is_text();
    ensure!(suits, Type, "a {} value cannot fill {dtype} tensors", value.dtype());
    value.refuse_sparse()
}

/// The value to pad with, in the type of the tensors. Unlike a cast, this refuses to drop a fraction.
pub(crate) fn filler(value: Option<&TensorArray>, dtype: DType) -> Result<TensorArray> {
    let Some(value) = value else { return TensorArray::zero(dtype) };
    check_filler(&value.ty, dtype)?;
    let value = value.as_dense()?;
    let cast = value.astype(dtype)?.into_owned();
    if !dtype.is_float() && !dtype.is_text() {
        let (before, after) = (value.astype(DType::Float64)?, cast.astype(DType::Float64)?);
        let (before, after) = (before.values::<f64>()?, after.values::<f64>()?);
        value.check_values(
            |at| before[at] != after[at],
            |at| error!(Value, "{dtype} cannot hold the value {}", before[at]),
        )?;
    }
    Ok(cast)
}
