//! Builds a dense column one row at a time.

use crate::array::{Element, Frame, TensorArray};
use crate::types::{Shown, shape};
use crate::{Result, TensorType};

/// Builds fixed or variable-shape tensors from each row's values.
///
/// ```
/// use tensorcol::TensorBuilder;
///
/// let mut points = TensorBuilder::<f32>::try_new(&[None, Some(2)])?;
/// points.append(&[-1, 2], &[0.0, 1.0, 2.0, 3.0])?;
/// points.append_null();
/// assert_eq!(points.finish()?.shape(0)?, Some(vec![2, 2]));
/// # Ok::<(), tensorcol::Error>(())
/// ```
#[derive(Debug)]
pub struct TensorBuilder<T: Element> {
    ty: TensorType,
    frame: Frame,
    values: Vec<T>,
}

impl<T: Element> TensorBuilder<T> {
    /// A builder for rows with these sizes, where `None` varies. With none such the column is fixed.
    pub fn try_new(dims: &[Option<usize>]) -> Result<Self> {
        Ok(Self { ty: TensorType::dense(T::DTYPE, dims)?, frame: Frame::default(), values: Vec::new() })
    }

    /// Adds a row from its row-major values. One size may be -1. A refused row leaves the builder as it was.
    pub fn append(&mut self, shape: &[i64], values: &[T]) -> Result<()> {
        let checked = || {
            let dims = shape::infer(&[Some(values.len())], shape)?;
            let fits = shape::unify(self.ty.dims(), &dims).ok().and_then(|dims| shape::known(&dims));
            let shape = fits
                .ok_or_else(|| error!(Shape, "expected shape {}, but found {}", Shown(self.ty.dims()), Shown(&dims)))?;
            shape::dense_size(&shape).map(|_| shape)
        };
        let shape = checked().map_err(|error| error.at_row(self.frame.len()))?;
        self.frame.push(&shape);
        self.values.extend_from_slice(values);
        Ok(())
    }

    /// Adds a null row.
    pub fn append_null(&mut self) {
        self.frame.push_null(&self.ty);
    }

    /// The column.
    pub fn finish(self) -> Result<TensorArray> {
        self.frame.finish(self.ty, T::into_array(self.values))
    }
}
