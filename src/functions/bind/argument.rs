//! The arguments of a call as its caller has them, and which parameter each belongs to.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, FieldRef};

use crate::functions::{Arity, Param, ParamKind};
use crate::types::field::is_declared;
use crate::types::shape::dims_of;
use crate::{DType, Layout, Result, TensorArray, TensorType};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Argument {
    pub field: FieldRef,
    /// Its one row, if it is the same for all.
    pub constant: Option<ArrayRef>,
    /// Whether it stood in the query's text as it is. Only such a number adapts its type or counts as an axis.
    pub is_bare: bool,
}

impl Argument {
    pub(crate) fn new(field: FieldRef, constant: Option<ArrayRef>, is_bare: bool) -> Self {
        Self { field, is_bare: is_bare && constant.is_some(), constant }
    }

    /// Whether it is a number or a plain list of numbers that stood in the query's text.
    pub(super) fn is_bare_numbers(&self) -> bool {
        fn holds_numbers(data_type: &DataType) -> bool {
            matches!(data_type, DataType::List(item) if holds_numbers(item.data_type())) || data_type.is_numeric()
        }
        self.is_bare && holds_numbers(self.field.data_type()) && !is_declared(&self.field)
    }

    /// Empty bytes, which are the zero of their own type, stand for a filler that named arguments have skipped.
    pub(super) fn leaves_out(&self, param: &Param) -> bool {
        let bytes = self.constant.as_ref().and_then(|constant| constant.as_binary_opt::<i32>());
        let is_empty = bytes.is_some_and(|bytes| bytes.is_valid(0) && bytes.value(0).is_empty());
        param.kind == ParamKind::Filler && param.default.is_some() && is_empty
    }

    pub(super) fn is_text(&self) -> bool {
        DType::from_arrow(self.field.data_type()).is_ok_and(|dtype| dtype == DType::String)
    }

    /// A constant as tensors. A rectangular list written in the query is a fixed tensor.
    pub(super) fn tensors(&self) -> Result<Option<TensorArray>> {
        let Some(array) = &self.constant else { return Ok(None) };
        if array.data_type().is_null() {
            return TensorArray::new_null(&self.tensor_type()?, 1).map(Some);
        }
        let tensors = TensorArray::try_new(&self.field, array)?;
        if self.is_bare && tensors.ty.layout() == Layout::Ragged && !is_declared(&self.field) && !tensors.is_null(0) {
            let shape = tensors.row_shape(0);
            if tensors.is_rectangular(0, &shape) {
                return tensors.as_rectangular(&dims_of(&shape)).map(Some);
            }
        }
        Ok(Some(tensors))
    }

    pub(crate) fn tensor_type(&self) -> Result<TensorType> {
        if self.field.data_type().is_null() {
            return Ok(TensorType::scalar(DType::Bool));
        }
        self.tensors()?.map_or_else(|| TensorType::from_field(&self.field), |constant| Ok(constant.ty))
    }

    /// Whether, coming last, it is meant for `param` and not for the repeated parameter before that.
    fn is_meant_for(&self, param: &Param) -> bool {
        let text = || self.tensors().ok()??.get::<String>(0, &[]).ok()?;
        let is_json =
            |text: String| text.trim_start().starts_with(|first: char| "[-".contains(first) || first.is_ascii_digit());
        match param.kind {
            ParamKind::Options(_) => self.is_text() && !text().is_some_and(is_json),
            _ => self.is_bare && self.field.data_type().is_integer(),
        }
    }
}

/// The arguments of each parameter.
pub(crate) fn place(params: &[Param], arguments: &[Argument]) -> Result<Vec<Range<usize>>> {
    let (mut places, mut next) = (Vec::new(), 0);
    for (nth, param) in params.iter().enumerate() {
        let (rest, following) = (&arguments[next..], params.get(nth + 1));
        let count = match (rest, following) {
            (_, Some(after)) if param.arity.repeats() && after.arity.repeats() => {
                let (first, second) = (param.name, after.name);
                ensure!(rest.len() % 2 == 0, Value, "expected as many of {second} as of {first}");
                rest.len() / 2
            }
            ([.., last], Some(after)) if param.arity.repeats() => rest.len() - usize::from(last.is_meant_for(after)),
            _ if param.arity.repeats() => rest.len(),
            // An optional word may be left out before a last value.
            ([last], Some(after)) if (param.kind, param.arity, after.kind) == SKIPPABLE => last.is_text().into(),
            _ => rest.len().min(1),
        };
        places.push(next..next + count);
        next += count;
    }
    Ok(places)
}

const SKIPPABLE: (ParamKind, Arity, ParamKind) = (ParamKind::Text, Arity::Optional, ParamKind::Filler);
