//! Columns of numbers on their way into a format that holds one matrix.

use std::io::Write;

use arrow::array::ArrayRef;
use arrow::datatypes::Field;

use crate::array::text::json::push_plain;
use crate::array::values::element::slice;
use crate::{DType, Result, TensorArray, TensorType};

/// A column that becomes bare numbers.
#[derive(Debug)]
pub(crate) struct NumberColumn {
    field: Field,
    format: &'static str,
    pub ty: TensorType,
    /// The 64-bit type that holds the values exactly, so that they read back equal.
    pub dtype: DType,
    /// The length of the vectors, once it is known.
    pub width: Option<usize>,
}

impl NumberColumn {
    /// Refuses a column that is not numbers of one of `ranks`.
    pub(crate) fn new(field: &Field, ranks: &[usize], format: &'static str) -> Result<Self> {
        let ty = TensorType::from_field(field).map_err(|error| error.in_column(field.name()))?;
        if !ranks.contains(&ty.rank()) || ty.dtype().is_text() {
            let wanted = if ranks.contains(&0) { "a number" } else { "a vector of numbers" };
            return Err(error!(Type, "{format} needs {wanted} in each row, but found {ty}").in_column(field.name()));
        }
        let dtype = match ty.dtype() {
            DType::UInt64 => DType::UInt64,
            dtype if dtype.is_float() => DType::Float64,
            _ => DType::Int64,
        };
        Ok(Self { field: field.clone(), format, width: ty.size(), ty, dtype })
    }

    /// The column without nulls, as `dtype`.
    pub(crate) fn read(&self, array: &ArrayRef) -> Result<TensorArray> {
        let read = || {
            let column = TensorArray::try_new(&self.field, array)?;
            if let Some(row) = column.nulls().and_then(|nulls| nulls.iter().position(|valid| !valid)) {
                return Err(error!(Null, "{} cannot hold a null", self.format).at_row(row));
            }
            Ok(column.require_complete()?.astype(self.dtype)?.into_owned())
        };
        read().map_err(|error: crate::Error| error.in_column(self.field.name()))
    }

    /// Like [`read`](Self::read), for vectors that must all be equally long.
    pub(crate) fn read_matrix(&mut self, array: &ArrayRef) -> Result<TensorArray> {
        let column = self.read(array)?;
        for row in 0..column.len() {
            let found = column.row_shape(row)[0];
            let width = *self.width.get_or_insert(found);
            if found != width {
                let error =
                    error!(Shape, "{} needs rows of one shape, but found [{found}] after [{width}]", self.format);
                return Err(error.at_row(row).in_column(self.field.name()));
            }
        }
        Ok(column)
    }
}

/// Appends a flat value of what [`NumberColumn::read`] gave.
pub(crate) fn push_number(column: &TensorArray, position: usize, out: &mut Vec<u8>) -> Result<()> {
    let values = column.flat_values();
    match column.dtype() {
        DType::Int64 => push_plain(&slice::<i64>(values)[position], out),
        DType::UInt64 => push_plain(&slice::<u64>(values)[position], out),
        _ => match slice::<f64>(values)[position] {
            value if value.is_finite() => push_plain(&value, out),
            special => Ok(out.write_all(special.to_string().to_ascii_lowercase().as_bytes())?),
        },
    }
}
