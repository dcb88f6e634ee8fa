//! Arguments that may differ by row, read as tensors.

use arrow::array::{Array, ArrayRef};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef};

use super::Argument;
use crate::functions::{Param, ParamKind};
use crate::{DType, Result, TensorArray, TensorType};

#[derive(Debug)]
pub(crate) struct Input {
    pub param: &'static Param,
    /// Among the arguments.
    pub position: usize,
    pub field: FieldRef,
    pub ty: TensorType,
    /// Decoded once, and in the element type that it adapts to.
    pub constant: Option<TensorArray>,
    pub is_bare: bool,
}

/// The type with `int64` in place of whole decimals, which SQL makes of `shuffle_key(...) % 8` and `row_number() - 1`.
fn as_integers(data_type: &DataType) -> Option<DataType> {
    match data_type {
        DataType::Decimal128(_, 0) => Some(DataType::Int64),
        DataType::List(item) => Some(DataType::new_list(as_integers(item.data_type())?, true)),
        _ => None,
    }
}

fn exactly(array: &ArrayRef, wanted: &Field, param: &Param) -> Result<ArrayRef> {
    cast_with_options(array, wanted.data_type(), &CastOptions { safe: false, ..CastOptions::default() })
        .map_err(|_| error!(Value, "{} holds a number that int64 cannot", param.name))
}

impl Input {
    pub(super) fn new(param: &'static Param, position: usize, argument: &Argument) -> Result<Self> {
        let mut argument = argument.clone();
        if param.kind == ParamKind::Column {
            return Ok(Self {
                param,
                position,
                field: argument.field,
                ty: TensorType::scalar(DType::Bool),
                constant: None,
                is_bare: false,
            });
        }
        if matches!(param.kind, ParamKind::Positions | ParamKind::Filler)
            && let Some(integers) = as_integers(argument.field.data_type())
        {
            argument.field = Field::new("", integers, true).into();
            argument.constant = argument.constant.map(|array| exactly(&array, &argument.field, param)).transpose()?;
        }
        let mut constant = argument.tensors()?;
        if let Some(text) =
            constant.as_ref().filter(|_| param.kind == ParamKind::Positions && position > 0 && argument.is_text())
        {
            constant = Some(TensorArray::from_json(&text.get::<String>(0, &[])?.unwrap_or_default(), None)?);
        }
        let ty = constant.as_ref().map_or_else(|| argument.tensor_type(), |constant| Ok(constant.ty.clone()))?;
        Ok(Self { param, position, field: argument.field, ty, constant, is_bare: argument.is_bare })
    }

    pub(super) fn read(&self, arrays: &[ArrayRef]) -> Result<TensorArray> {
        match (&self.constant, &arrays[self.position]) {
            (Some(constant), _) => Ok(constant.clone()),
            (None, array)
                if self.param.kind != ParamKind::Tensor
                    && as_integers(array.data_type()).as_ref() == Some(self.field.data_type()) =>
            {
                TensorArray::try_new(&self.field, &exactly(array, &self.field, self.param)?)
            }
            (None, array) => TensorArray::try_new(&self.field, array),
        }
    }
}

/// Gives each bare number among the operands the element type of the others, as NumPy does for a Python number.
///
/// Beside floats, a bare list of numbers takes their type too.
pub(super) fn adapt_operands(inputs: &mut [Input], arguments: &[Argument]) -> Result<()> {
    let is_operand = |input: &Input| matches!(input.param.kind, ParamKind::Operand | ParamKind::Comparand);
    let operands = || inputs.iter().filter(|input| is_operand(input));
    let has_floats =
        operands().any(|input| !arguments[input.position].is_bare_numbers() && input.ty.dtype().is_float());
    let adapts = |input: &Input| arguments[input.position].is_bare_numbers() && (has_floats || input.ty.rank() == 0);
    let typed = operands().filter(|input| !adapts(input)).map(|input| input.ty.dtype());
    let Some(dtype) = typed.reduce(|a, b| a.promote(b).unwrap_or(a)) else { return Ok(()) };
    for input in inputs.iter_mut().filter(|input| is_operand(input) && adapts(input)) {
        let suits = dtype.is_float() || (dtype.is_integer() && input.ty.dtype().is_integer());
        match input.constant.as_ref().filter(|_| suits).map(|number| Ok(number.astype(dtype)?.into_owned())) {
            Some(Ok(adapted)) => (input.ty, input.constant) = (adapted.ty.clone(), Some(adapted)),
            Some(Err(error)) if input.param.kind == ParamKind::Operand => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
