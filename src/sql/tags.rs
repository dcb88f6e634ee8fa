//! The tensor types that the data types of a plan declare.

use std::fmt::Display;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::error::Result;

use crate::types::field::{Declaration, Form, field_in_form};
use crate::types::{Dims, tag};
use crate::{Error, Layout, TensorType};

pub(crate) fn declared(data_type: &DataType) -> Option<TensorType> {
    Declaration::from_tag(data_type).map(|declared| declared.physical)
}

/// The sizes that a type claims: by its tag, even a stale one, or else by its lists.
pub(super) fn claimed_dims(data_type: &DataType) -> Option<Dims> {
    match tag::find(data_type) {
        Some(tag) if tag.layout != Layout::Ragged => Some(tag.dims),
        _ => TensorType::from_field(&Field::new("", data_type.clone(), true)).ok().map(|ty| ty.dims().into()),
    }
}

pub(super) fn mixed(first: impl Display, second: impl Display) -> Error {
    error!(Shape, "tensors of shapes {first} and {second} cannot be mixed; give them one shape with tensor_reshape")
}

pub(crate) fn schema_in_form(schema: &Schema, form: Form) -> Result<Schema> {
    let fields =
        schema.fields().iter().map(|field| field_in_form(field, form).map_err(|error| error.in_column(field.name())));
    Ok(Schema::new_with_metadata(fields.collect::<crate::Result<Vec<_>>>()?, schema.metadata().clone()))
}
