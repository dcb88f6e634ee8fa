//! Rewrites the tensors in an array, at any depth, for another spelling of its field.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeListArray, MapArray, StructArray};
use arrow::datatypes::{DataType, Field};

use super::decode::split_list;
use super::encode::list;
use crate::Result;
use crate::array::TensorArray;
use crate::types::field::{Form, is_declared};
use crate::types::tag::list_child;

/// `array`, which has field `from`, as the field `to` that [`field_in_form`](crate::types::field::field_in_form) made of it.
///
/// Declared tensors are checked and made canonical on the way, even when the two fields are the same.
pub(crate) fn array_in_form(array: &ArrayRef, from: &Field, to: &DataType, form: Form) -> Result<ArrayRef> {
    if is_declared(from) {
        return TensorArray::try_new(from, array)?.encode(Some(form));
    }
    if array.data_type() == to && !holds_tensors(from) {
        return Ok(array.clone());
    }
    let nulls = array.nulls().cloned();
    Ok(match (from.data_type(), to) {
        (DataType::Struct(before), DataType::Struct(after)) => {
            // Flattening hides whatever lies beneath a null struct from the checks.
            let members = array.as_struct().flatten().1;
            let members = members.iter().zip(before).zip(after).map(|((member, from), to)| {
                array_in_form(member, from, to.data_type(), form).map_err(|error| error.in_place(from.name()))
            });
            Arc::new(StructArray::try_new_with_length(
                after.clone(),
                members.collect::<Result<_>>()?,
                nulls,
                array.len(),
            )?)
        }
        (DataType::FixedSizeList(before, size), DataType::FixedSizeList(after, _)) => {
            let items = array_in_form(array.as_fixed_size_list().values(), before, after.data_type(), form)?;
            Arc::new(FixedSizeListArray::try_new_with_length(after.clone(), *size, items, nulls, array.len())?)
        }
        (DataType::List(before), DataType::List(after)) | (DataType::LargeList(before), DataType::LargeList(after)) => {
            let (offsets, items) = split_list(array, nulls.as_ref())?;
            let items = array_in_form(&items, before, after.data_type(), form);
            list(to, &offsets, items.map_err(|error| error.map_row(|item| offsets.row_of(item)))?, nulls)?
        }
        (DataType::Map(before, _), DataType::Map(after, sorted)) => {
            let map = array.as_map();
            let entries =
                array_in_form(&(Arc::new(map.entries().clone()) as ArrayRef), before, after.data_type(), form)?;
            Arc::new(MapArray::try_new(
                after.clone(),
                map.offsets().clone(),
                entries.as_struct().clone(),
                nulls,
                *sorted,
            )?)
        }
        _ => array.clone(),
    })
}

/// Whether a field is a declared tensor or has one inside.
pub(crate) fn holds_tensors(field: &Field) -> bool {
    is_declared(field)
        || match field.data_type() {
            DataType::Struct(members) => members.iter().any(|member| holds_tensors(member)),
            DataType::Map(entries, _) => holds_tensors(entries),
            other => list_child(other).is_some_and(|item| holds_tensors(item)),
        }
}
