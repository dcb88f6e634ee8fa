//! Tensor columns to Arrow arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, FixedSizeListArray, Int64Array, LargeListArray, ListArray, StructArray, make_array,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field};

use crate::Result;
use crate::array::{Body, Offsets, TensorArray};
use crate::types::field::Form;
use crate::types::tag::list_child;

impl TensorArray {
    /// The field that goes with [`to_arrow`](Self::to_arrow). It holds the shape, so keep the two together.
    pub fn to_field(&self, name: impl Into<String>) -> Field {
        self.ty.to_field(name)
    }

    /// The standard Arrow storage, sharing this column's elements. Rank 0 gives plain values.
    pub fn to_arrow(&self) -> Result<ArrayRef> {
        self.encode(if self.ty.rank() == 0 { None } else { Some(Form::Standard) })
    }

    pub(crate) fn to_tagged(&self) -> Result<ArrayRef> {
        self.encode_as(&self.ty.tagged_storage())
    }

    /// With no form the result is plain nested lists, which only fixed and ragged columns have.
    pub(crate) fn encode(&self, form: Option<Form>) -> Result<ArrayRef> {
        self.encode_as(&self.ty.storage(form))
    }

    fn encode_as(&self, storage: &DataType) -> Result<ArrayRef> {
        let nulls = self.nulls.clone();
        let (offsets, shapes, lists) = match &self.body {
            Body::Fixed { .. } if list_child(storage).is_none() => return self.values_with_null_rows(),
            Body::Fixed { values } => return nest(storage, self.len, values, nulls),
            Body::Ragged { offsets, items } => {
                let item = list_child(storage).map_or(storage, |item| item.data_type());
                return list(storage, offsets, items.encode_as(item)?, nulls);
            }
            Body::Variable { offsets, shapes, values } => (offsets, shapes, vec![values.clone()]),
            Body::Sparse { offsets, shapes, indices, values } => {
                (offsets, shapes, vec![indices.to_arrow(), values.clone()])
            }
        };
        let DataType::Struct(members) = storage else {
            bail!(Layout, "{} tensors cannot be stored as {storage}", self.ty)
        };
        let mut columns = Vec::new();
        for (member, values) in members.iter().zip(lists) {
            columns.push(list(member.data_type(), offsets, values, nulls.clone())?);
        }
        if let Some((member, size)) =
            members.get(columns.len()).and_then(|member| Some((member, list_child(member.data_type())?)))
        {
            let sizes = arrow::compute::cast(&Int64Array::new(shapes.clone(), None), size.data_type())?;
            columns.push(nest(member.data_type(), self.len, &sizes, nulls.clone())?);
        }
        Ok(Arc::new(StructArray::try_new(members.clone(), columns, nulls)?))
    }

    /// The flat values of a fixed column, null beneath its null rows too.
    pub(crate) fn values_with_null_rows(&self) -> Result<ArrayRef> {
        let values = self.flat_values();
        let Some(rows) = &self.nulls else { return Ok(values.clone()) };
        let nulls = NullBuffer::union(Some(&rows.expand(self.ty.size().unwrap_or(0))), values.nulls());
        Ok(make_array(values.to_data().into_builder().nulls(nulls).build()?))
    }
}

/// Equally long rows in the nested lists of `storage`.
fn nest(storage: &DataType, len: usize, values: &ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    match storage {
        DataType::FixedSizeList(item, size) => {
            let items = nest(item.data_type(), len * *size as usize, values, None)?;
            Ok(Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), *size, items, nulls, len)?))
        }
        DataType::List(_) => list(storage, &Offsets::uniform(len, 0), values.clone(), nulls),
        _ => Ok(values.clone()),
    }
}

/// A `List` or `LargeList`, as `storage` says.
pub(crate) fn list(
    storage: &DataType,
    offsets: &Offsets,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(match storage {
        DataType::List(item) => Arc::new(ListArray::try_new(item.clone(), offsets.to_small()?, items, nulls)?),
        DataType::LargeList(item) => Arc::new(LargeListArray::try_new(item.clone(), offsets.to_large(), items, nulls)?),
        other => bail!(Type, "expected a list, but found {other}"),
    })
}
