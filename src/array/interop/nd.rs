//! Views and arrays of the ndarray crate, in and out.

use ndarray::{Array, ArrayViewD, Dimension};

use crate::array::{Element, Number, TensorArray};
use crate::{Result, TensorType};

impl TensorArray {
    /// A row for each slice along axis 0 of `array`. An array in standard order is not copied.
    pub fn from_ndarray_rows<T: Element, D: Dimension>(array: Array<T, D>) -> Result<Self> {
        let Some((&rows, shape)) = array.shape().split_first() else {
            bail!(Axis, "an array of rank 0 has no axis to take rows from");
        };
        let (ty, count) = (TensorType::fixed(T::DTYPE, shape)?, array.len());
        let (values, start) = if array.is_standard_layout() {
            array.into_raw_vec_and_offset()
        } else {
            (array.iter().cloned().collect(), None)
        };
        Ok(Self::fixed(ty, rows, None, T::into_array(values).slice(start.unwrap_or(0), count)))
    }

    /// A whole fixed column as one array whose axis 0 is the rows, without a copy. Nulls are an error.
    pub fn rows_view<T: Number>(&self) -> Result<ArrayViewD<'_, T>> {
        let shape = self.ty.shape().filter(|_| !self.is_sparse());
        let shape = shape.ok_or_else(|| error!(Layout, "expected fixed tensors, but they are {}", self.ty))?;
        if let Some(row) = (0..self.len).find(|&row| self.is_null(row)) {
            return Err(error!(Null, "an array cannot hold a null row").at_row(row));
        }
        view([vec![self.len], shape].concat(), self.values()?)
    }

    /// One dense or rectangular row without a copy, or `None` if it is null.
    pub fn row_view<T: Number>(&self, row: usize) -> Result<Option<ArrayViewD<'_, T>>> {
        let Some(shape) = self.require_dtype::<T>()?.shape(row)? else { return Ok(None) };
        self.window(row..row + 1).as_dense().map_err(|error| error.map_row(|_| row))?;
        view(shape, &crate::array::values::element::slice(self.flat_values())[self.span(row)]).map(Some)
    }
}

fn view<T>(shape: Vec<usize>, values: &[T]) -> Result<ArrayViewD<'_, T>> {
    ArrayViewD::from_shape(shape, values).map_err(|reason| error!(Limit, "ndarray refuses the shape: {reason}"))
}
