//! The arguments of one call, read as tensors, and its result.

use std::any::Any;
use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef};

use super::{Body, FunctionSpec};
use crate::array::values::cast::with_one_nan;
use crate::types::field::{Form, is_declared};
use crate::{DType, Layout, Result, TensorArray, TensorList};

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub field: FieldRef,
    /// One row for a constant, and none for a column while planning.
    pub array: ArrayRef,
    pub is_constant: bool,
    /// Whether it stood in the query's text as it is. Only such a number adapts its type or counts as an axis.
    pub is_bare: bool,
}

impl Argument {
    /// Whether it is a number or a plain list of numbers that stood in the query's text.
    fn is_bare_numbers(&self) -> bool {
        fn holds_numbers(data_type: &DataType) -> bool {
            matches!(data_type, DataType::List(item) if holds_numbers(item.data_type())) || data_type.is_numeric()
        }
        self.is_bare && holds_numbers(self.field.data_type()) && !is_declared(&self.field)
    }

    /// A rectangular list written in the query is a fixed tensor.
    pub(crate) fn tensors(&self) -> Result<TensorArray> {
        if self.field.data_type().is_null() {
            return TensorArray::new_null(&crate::TensorType::scalar(DType::Bool), self.array.len());
        }
        let tensors = TensorArray::try_new(&self.field, &self.array)?;
        let is_list = tensors.ty.layout() == Layout::Ragged && !is_declared(&self.field);
        if self.is_bare && is_list && tensors.len == 1 && !tensors.is_null(0) {
            let shape = tensors.row_shape(0);
            if tensors.is_rectangular(0, &shape) {
                return tensors.as_rectangular(&crate::types::shape::dims_of(&shape));
            }
        }
        Ok(tensors)
    }
}

/// The type with `int64` in place of whole decimals, if it has them.
fn as_integers(data_type: &DataType) -> Option<DataType> {
    match data_type {
        DataType::Decimal128(_, 0) => Some(DataType::Int64),
        DataType::List(item) => Some(DataType::new_list(as_integers(item.data_type())?, true)),
        _ => None,
    }
}

/// Something costly that a call makes from a constant, kept with that constant from batch to batch.
pub(crate) type Prepared = Mutex<Option<(String, Arc<dyn Any + Send + Sync>)>>;

pub(crate) struct Call<'a> {
    pub arguments: Vec<Argument>,
    /// `None` while planning.
    pub rows: Option<usize>,
    #[cfg_attr(not(feature = "tokenizers"), allow(dead_code))]
    pub prepared: &'a Prepared,
}

pub(crate) enum Value {
    Tensors(TensorArray),
    /// Fixed or ragged tensors that leave as ordinary lists.
    Lists(TensorArray),
    Groups(TensorList),
    Labels(TensorArray, Vec<String>),
    Plain(ArrayRef),
}

impl From<TensorArray> for Value {
    fn from(tensors: TensorArray) -> Self {
        Self::Tensors(tensors)
    }
}

pub(super) fn evaluate<V: Into<Value>>(call: &Call, body: impl FnOnce(&Call) -> Result<V>) -> Result<Value> {
    body(call).map(Into::into)
}

impl Value {
    /// The column as a query plan carries it.
    fn encode(self, name: &str) -> Result<(Field, ArrayRef)> {
        let tagged = |tensors: &TensorArray| tensors.encode((tensors.ty.rank() > 0).then_some(Form::Tagged));
        let array = match &self {
            Self::Tensors(tensors) | Self::Labels(tensors, _) => with_one_nan(tagged(tensors)?),
            Self::Lists(tensors) => tensors.as_ragged(tensors.ty.rank())?.encode(None)?,
            Self::Groups(lists) => lists.encode(Form::Tagged)?,
            Self::Plain(array) => array.clone(),
        };
        let field = Field::new(name, array.data_type().clone(), true);
        Ok((if let Self::Labels(_, names) = &self { crate::with_label_names(field, names) } else { field }, array))
    }
}

impl FunctionSpec {
    /// Runs a scalar function. The result has one row if all arguments are constants.
    pub(crate) fn call(&self, call: &Call) -> Result<(Field, ArrayRef)> {
        crate::error::named(self.name, || {
            self.check_count(call.len())?;
            let Body::Scalar(body) = self.body else { bail!(Value, "this is no scalar function") };
            // NULL means "not given" to tensor_ragged alone.
            let checked = if self.name == "tensor_ragged" { 1 } else { call.len() };
            let has_null = (0..checked).any(|position| call.is_untyped_null(position));
            if !has_null || self.name == "shuffle_key" {
                return body(call)?.encode(self.name);
            }
            // An untyped NULL has no shape, so it may leave the result without a type too. The rows must not decide.
            let as_planned = |argument: &Argument| Argument {
                array: argument.array.slice(0, usize::from(argument.is_constant)),
                ..argument.clone()
            };
            let planned = Call { arguments: call.arguments.iter().map(as_planned).collect(), rows: None, ..*call };
            let result = body(&planned).and_then(|value| value.encode(self.name));
            let field = result.map_or_else(|_| Field::new(self.name, DataType::Null, true), |typed| typed.0);
            let nulls = new_null_array(field.data_type(), call.rows.unwrap_or(0));
            Ok((field, nulls))
        })
    }
}

impl Call<'_> {
    pub(super) fn len(&self) -> usize {
        self.arguments.len()
    }

    pub(super) fn is_untyped_null(&self, position: usize) -> bool {
        self.arguments.get(position).is_some_and(|argument| argument.field.data_type().is_null())
    }

    /// A constant result, which planning needs only the type of.
    pub(super) fn constant_result(&self, tensors: TensorArray) -> TensorArray {
        if self.rows.is_none() { tensors.window(0..0) } else { tensors }
    }

    /// An argument as tensors, with no rows if the call is only being planned.
    pub(crate) fn tensor(&self, position: usize) -> Result<TensorArray> {
        let tensors = self.whole_tensor(position)?;
        let only_constants = self.arguments.iter().all(|argument| argument.is_constant);
        Ok(if only_constants { self.constant_result(tensors) } else { tensors })
    }

    pub(super) fn whole_tensor(&self, position: usize) -> Result<TensorArray> {
        self.arguments.get(position).ok_or_else(|| error!(Value, "argument {} is missing", position + 1))?.tensors()
    }

    /// An argument that must hold integers. SQL makes whole decimals of `shuffle_key(...) % 8` and `row_number() - 1`.
    pub(super) fn integer_tensor(&self, position: usize) -> Result<TensorArray> {
        let Some(wanted) = self.arguments.get(position).and_then(|given| as_integers(given.field.data_type())) else {
            return self.tensor(position);
        };
        let mut arguments = self.arguments.clone();
        let (argument, exact) = (&mut arguments[position], CastOptions { safe: false, ..CastOptions::default() });
        argument.array = cast_with_options(&argument.array, &wanted, &exact)
            .map_err(|_| error!(Value, "argument {} holds a number that int64 cannot", position + 1))?;
        argument.field = Field::new("", wanted, true).into();
        Call { arguments, ..*self }.tensor(position)
    }

    pub(super) fn optional_tensor(&self, position: usize) -> Result<Option<TensorArray>> {
        (position < self.len()).then(|| self.tensor(position)).transpose()
    }

    /// Arguments among which a bare number takes the element type of the others, as a Python number does in NumPy.
    ///
    /// Beside floats, so does a bare list of numbers. With `must_fit` off, a number that the type cannot hold keeps its own.
    pub(super) fn operands(&self, positions: std::ops::Range<usize>, must_fit: bool) -> Result<Vec<TensorArray>> {
        let mut operands = positions.clone().map(|position| self.tensor(position)).collect::<Result<Vec<_>>>()?;
        let given = || self.arguments[positions.clone()].iter().zip(&operands);
        let has_floats = given().any(|(argument, operand)| !argument.is_bare_numbers() && operand.dtype().is_float());
        let adapts =
            |argument: &Argument| argument.is_bare_numbers() && (has_floats || argument.field.data_type().is_numeric());
        let typed = given().filter(|(argument, _)| !adapts(argument)).map(|(_, operand)| operand.dtype());
        let Some(dtype) = typed.reduce(|a, b| a.promote(b).unwrap_or(a)) else { return Ok(operands) };
        for (operand, position) in operands.iter_mut().zip(positions).filter(|(_, at)| adapts(&self.arguments[*at])) {
            if dtype.is_float() || (dtype.is_integer() && operand.dtype().is_integer()) {
                match self.whole_tensor(position)?.astype(dtype) {
                    Ok(adapted) => *operand = adapted.window(0..operand.len),
                    Err(error) if must_fit => return Err(error.without_row()),
                    Err(_) => {}
                }
            }
        }
        Ok(operands)
    }

    /// Runs a kernel of two operands.
    pub(super) fn binary(
        &self,
        must_fit: bool,
        kernel: impl FnOnce(&TensorArray, &TensorArray) -> Result<TensorArray>,
    ) -> Result<TensorArray> {
        let operands = self.operands(0..2, must_fit)?;
        kernel(&operands[0], &operands[1])
    }

    /// The same text for each valid row of an argument.
    pub(super) fn text_per_row(
        &self,
        position: usize,
        text: impl Fn(&TensorArray, usize) -> Result<String>,
    ) -> Result<TensorArray> {
        let tensors = self.tensor(position)?;
        let each =
            (0..tensors.len).map(|row| if tensors.is_null(row) { Ok(String::new()) } else { text(&tensors, row) });
        TensorArray::scalars(crate::Element::into_array(each.collect::<Result<Vec<String>>>()?), tensors.nulls.clone())
    }
}
