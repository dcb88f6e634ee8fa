//! Daft's one extension type, whose metadata names the real one.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::{DataType, Field, UInt64Type};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::converted::Column;
use super::extension_metadata;
use super::shaping::{declare, element_type, member, member_type, shaped_lists, shapes, variable_tensors};
use super::survey::{Place, Survey};
use crate::array::interop::decode::split_list;
use crate::array::interop::encode::list;
use crate::array::values::cast::to_dtype;
use crate::types::field::item;
use crate::types::{Dims, shape};
use crate::{DType, Result, TensorType};

pub(super) const EXTENSION: &str = "daft.super_extension";

/// The element types are left to the storage. The flag of a sparse type says that its indices are gaps.
#[derive(Deserialize)]
enum DaftType {
    Embedding(IgnoredAny, usize),
    FixedShapeTensor(IgnoredAny, Vec<usize>),
    Tensor(IgnoredAny),
    SparseTensor(IgnoredAny, bool),
    FixedShapeSparseTensor(IgnoredAny, Vec<usize>, bool),
}

const TENSOR_TYPES: [&str; 5] = ["Embedding", "FixedShapeTensor", "Tensor", "SparseTensor", "FixedShapeSparseTensor"];

pub(super) fn recognise(field: &Field, place: &Place, survey: &mut Survey) -> Result<Option<Column>> {
    let metadata: Value = extension_metadata(field)?;
    // Early versions have the type alone.
    let declared = metadata.get("datatype").unwrap_or(&metadata);
    if !TENSOR_TYPES.iter().any(|name| declared.get(name).is_some()) {
        return Ok(None);
    }
    let unreadable = |reason| error!(Format, "cannot read the Daft type {declared}: {reason}");
    match DaftType::deserialize(declared).map_err(unreadable)? {
        DaftType::Embedding(_, size) => shaped_lists(field, &[Some(size)]),
        DaftType::FixedShapeTensor(_, sizes) => shaped_lists(field, &shape::dims_of(&sizes)),
        DaftType::Tensor(_) => variable_tensors(field, survey.rank(place)?),
        DaftType::SparseTensor(_, gaps) => sparse(field, &Dims::from_elem(None, survey.rank(place)?), gaps),
        DaftType::FixedShapeSparseTensor(_, sizes, gaps) => sparse(field, &shape::dims_of(&sizes), gaps),
    }
    .map(Some)
}

fn sparse(field: &Field, dims: &[Option<usize>], has_gaps: bool) -> Result<Column> {
    element_type(member_type(field, "indices")?)?.require_integer("indices")?;
    let ty = TensorType::sparse(element_type(member_type(field, "values")?)?, dims)?;
    Ok(Column::of_tensors(field, ty, move |rows, ty| {
        let indices = member(rows, "indices")?;
        let indices = if has_gaps { running_sums(&indices)? } else { indices };
        let mut members = vec![("indices", indices), ("values", member(rows, "values")?)];
        if ty.size().is_none() {
            members.push(("shape", shapes(rows, ty.rank())?));
        }
        declare(rows, members, ty)
    }))
}

/// A sum that overflows, and a gap that is null or negative, end up as indices that are refused.
fn running_sums(lists: &ArrayRef) -> Result<ArrayRef> {
    let (offsets, gaps) = split_list(lists, lists.nulls())?;
    let gaps = to_dtype(&gaps, DType::UInt64)?;
    let mut sums = gaps.as_primitive::<UInt64Type>().values().to_vec();
    for entry in offsets.ranges().flat_map(|entries| entries.skip(1)) {
        sums[entry] = sums[entry].saturating_add(sums[entry - 1]);
    }
    let sums = Arc::new(UInt64Array::new(sums.into(), gaps.nulls().cloned()));
    list(&DataType::LargeList(item(DataType::UInt64)), &offsets, sums, lists.nulls().cloned())
}
