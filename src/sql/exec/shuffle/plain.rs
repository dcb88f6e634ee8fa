//! Views and dictionaries share their values between rows, so a few rows can keep much memory alive and would be
//! spilled with all of it. They are held as plain values, and get their type back on the way out.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{CastOptions, can_cast_types, cast_with_options};
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};

use crate::Result;
use crate::compute::shuffle::rows::batch_of;

pub(crate) fn plain_schema(schema: &Schema) -> SchemaRef {
    Arc::new(Schema::new(schema.fields().iter().map(plain_field).collect::<Vec<_>>()))
}

fn plain_field(field: &FieldRef) -> FieldRef {
    let (given, plain) = (field.data_type(), plain_type(field.data_type()));
    if plain == *given || !can_cast_types(given, &plain) || !can_cast_types(&plain, given) {
        return field.clone();
    }
    Arc::new(field.as_ref().clone().with_data_type(plain))
}

fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        // Arrow can encode these values as a dictionary again.
        DataType::Dictionary(_, values)
            if values.is_numeric()
                || values.is_string()
                || matches!(**values, DataType::Binary | DataType::LargeBinary) =>
        {
            values.as_ref().clone()
        }
        DataType::List(item) => DataType::List(plain_field(item)),
        DataType::LargeList(item) => DataType::LargeList(plain_field(item)),
        DataType::FixedSizeList(item, size) if *size > 0 => DataType::FixedSizeList(plain_field(item), *size),
        DataType::Map(entries, sorted) => DataType::Map(plain_field(entries), *sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(plain_field).collect()),
        other => other.clone(),
    }
}

/// The same rows in the types of `schema`.
pub(crate) fn recast(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| {
        if column.data_type() == field.data_type() {
            return Ok(column.clone());
        }
        let cast = cast_with_options(column, field.data_type(), &strict);
        cast.map_err(|error| crate::Error::from(error).in_column(field.name()))
    });
    batch_of(schema.clone(), columns.collect::<Result<_>>()?, batch.num_rows())
}
