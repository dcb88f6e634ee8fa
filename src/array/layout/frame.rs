//! The shapes and null rows of a dense column that is being made.

use arrow::array::ArrayRef;
use arrow::buffer::NullBuffer;

use crate::array::{Body, Offsets, TensorArray};
use crate::{Layout, Result, TensorType};

/// Collects the shapes of dense rows while a kernel writes their values elsewhere.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    shapes: Vec<i64>,
    sizes: Vec<usize>,
    valid: Vec<bool>,
}

impl Frame {
    pub(crate) fn push(&mut self, shape: &[usize]) {
        self.shapes.extend(shape.iter().map(|&size| size as i64));
        self.sizes.push(shape.iter().product());
        self.valid.push(true);
    }

    pub(crate) fn push_null(&mut self, ty: &TensorType) {
        self.shapes.extend(ty.dims().iter().map(|size| size.unwrap_or(0) as i64));
        self.sizes.push(0);
        self.valid.push(false);
    }

    pub(crate) fn len(&self) -> usize {
        self.valid.len()
    }

    /// `values` holds the valid rows only. `ty` is fixed, variable, or ragged with one level.
    pub(crate) fn finish(self, ty: TensorType, values: ArrayRef) -> Result<TensorArray> {
        let (len, nulls) = (self.len(), Some(NullBuffer::from(self.valid)));
        match ty.layout() {
            Layout::Fixed => {
                let valid = len - nulls.as_ref().map_or(0, NullBuffer::null_count);
                TensorArray::fixed(ty, valid, None, values).spread(nulls.as_ref())
            }
            Layout::Ragged => {
                let lengths = self.shapes.iter().step_by(ty.rank()).map(|&length| length as usize);
                let offsets = Offsets::from_lengths(lengths);
                let items = TensorArray::fixed(ty.with_dims(&ty.dims()[1..])?, offsets.end(), None, values);
                Ok(TensorArray::ragged(offsets, items, nulls)?.with_large_offsets(ty.has_large_offsets()))
            }
            _ => {
                let body =
                    Body::Variable { offsets: Offsets::from_lengths(self.sizes), shapes: self.shapes.into(), values };
                Ok(TensorArray::assemble(ty, len, nulls, body))
            }
        }
    }
}
