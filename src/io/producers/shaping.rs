//! Steps that several producers' layouts share.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, make_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field};

use super::converted::Column;
use crate::array::interop::decode::split_list;
use crate::types::field::Form;
use crate::types::tag::list_child;
use crate::types::{Dims, shape};
use crate::{DType, Result, TensorArray, TensorType};

/// The type of a struct's member.
pub(super) fn member_type<'a>(field: &'a Field, name: &str) -> Result<&'a DataType> {
    match field.data_type() {
        DataType::Struct(members) => members.find(name).map(|(_, member)| member.data_type()),
        _ => None,
    }
    .ok_or_else(|| error!(Format, "its metadata calls for a struct with {name}, but found {}", field.data_type()))
}

/// The type of the elements of a flat list.
pub(super) fn element_type(list: &DataType) -> Result<DType> {
    let item = list_child(list).ok_or_else(|| error!(Format, "its metadata calls for a list, but found {list}"))?;
    DType::from_arrow(item.data_type())
}

/// A struct's member, null wherever the struct is.
pub(super) fn member(rows: &ArrayRef, name: &str) -> Result<ArrayRef> {
    let found = rows.as_struct_opt().and_then(|rows| rows.column_by_name(name));
    let found = found.ok_or_else(|| error!(Format, "expected a struct with {name}, but found {}", rows.data_type()))?;
    if rows.null_count() == 0 || found.data_type().is_null() {
        return Ok(found.clone());
    }
    let nulls = NullBuffer::union(rows.nulls(), found.nulls());
    Ok(make_array(found.to_data().into_builder().nulls(nulls).build()?))
}

/// Dense tensors as the dense type `ty`. Rows of one axis are its elements in row-major order.
pub(super) fn with_shape(tensors: &TensorArray, ty: &TensorType) -> Result<TensorArray> {
    let (1, Some(size)) = (tensors.ty.rank(), ty.size().filter(|_| ty.rank() != 1)) else {
        return tensors.as_rectangular(ty.dims());
    };
    if let Some(row) = tensors.valid_rows().find(|&row| tensors.span(row).len() != size) {
        let (shape, count) = (shape::Shown(ty.dims()), tensors.span(row).len());
        return Err(error!(Shape, "shape {shape} does not fit the row's {count} values").at_row(row));
    }
    let flat = tensors.as_rectangular(&[Some(size)])?;
    Ok(TensorArray::fixed(ty.clone(), flat.len(), flat.nulls().cloned(), flat.flat_values().clone()))
}

/// Flat or nested plain lists that are said to have the sizes `dims`.
pub(super) fn shaped_lists(field: &Field, dims: &[Option<usize>]) -> Result<Column> {
    let in_file = TensorType::from_field(&Field::new("", field.data_type().clone(), true))?;
    let ty = TensorType::dense(in_file.dtype(), dims)?;
    check_fit(&in_file, &ty)?;
    Ok(Column::of_tensors(field, ty, |lists, ty| {
        with_shape(&TensorArray::try_new(&Field::new("", lists.data_type().clone(), true), lists)?, ty)
    }))
}

/// Refuses a shape that the stored type alone rules out.
pub(super) fn check_fit(in_file: &TensorType, wanted: &TensorType) -> Result<()> {
    let as_flat =
        in_file.rank() == 1 && wanted.size().is_some_and(|size| in_file.size().is_none_or(|found| found == size));
    ensure!(
        as_flat || shape::unify(in_file.dims(), wanted.dims()).is_ok(),
        Shape,
        "expected shape {}, but the column holds {in_file}",
        shape::Shown(wanted.dims())
    );
    Ok(())
}

/// A struct of the lists `data` and `shape`, which is the standard storage but for the shape being a list.
pub(super) fn variable_tensors(field: &Field, rank: usize) -> Result<Column> {
    element_type(member_type(field, "shape")?)?.require_integer("shapes")?;
    let dims = Dims::from_elem(None, shape::check_rank(rank).map(|()| rank)?);
    let ty = TensorType::dense(element_type(member_type(field, "data")?)?, &dims)?;
    Ok(Column::of_tensors(field, ty, |rows, ty| {
        let members = vec![("data", member(rows, "data")?), ("shape", shapes(rows, ty.rank())?)];
        // A type of rank 0 is fixed, but its storage here is that of any other rank.
        declare(rows, members, &if ty.rank() == 0 { ty.with_dims(&[None])? } else { ty.clone() })
    }))
}

/// The member `shape`, as a fixed-size list.
pub(super) fn shapes(rows: &ArrayRef, rank: usize) -> Result<ArrayRef> {
    let lists = member(rows, "shape")?;
    let offsets = split_list(&lists, lists.nulls())?.0;
    if let Some((row, found)) = offsets.lengths().enumerate().find(|&(row, found)| found != rank && lists.is_valid(row))
    {
        let reason = "the tensors of a column must have one rank";
        return Err(error!(Shape, "expected a tensor of rank {rank}, but found rank {found}; {reason}").at_row(row));
    }
    TensorArray::try_new(&Field::new("", lists.data_type().clone(), true), &lists)?
        .as_rectangular(&[Some(rank)])?
        .encode(None)
}

/// Checks `members` as the standard storage of `ty`, with the null rows of `rows`.
pub(super) fn declare(rows: &ArrayRef, members: Vec<(&str, ArrayRef)>, ty: &TensorType) -> Result<TensorArray> {
    let field = |(name, array): &(&str, ArrayRef)| Arc::new(Field::new(*name, array.data_type().clone(), true));
    let (fields, arrays) = (members.iter().map(field).collect(), members.into_iter().map(|member| member.1).collect());
    let storage = StructArray::try_new(fields, arrays, rows.nulls().cloned())?;
    let declared = ty.field_in(Some(Form::Standard), "").with_data_type(storage.data_type().clone());
    Ok(TensorArray::try_new(&declared, &storage)?.with_large_offsets(ty.has_large_offsets()))
}
