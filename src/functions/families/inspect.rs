//! Functions that tell facts about each row.

use super::shared::{PerAxis, T, unary};
use crate::compute::inspect::stored_indices_type;
use crate::compute::manipulate::take::get_type;
use crate::functions::{Args, Arity, Bound, FunctionSpec, Param, ShapeUse};
use crate::{DType, Element, Result, TensorArray, TensorType, compute};

const INDEX: Param =
    Param::positions("index", "The position on each axis. Negatives count from the end.").times(Arity::PerAxis);

pub(super) const INSPECT: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_shape", &[T], shape)
        .with_summary("The shape as a list. For a ragged tensor it is the bounding shape.")
        .with_example("tensor_shape(tensor('[[1, 2, 3]]'))", "[1, 3]"),
    FunctionSpec::scalar("tensor_rank", &[T], |args| count(args, |t| compute::size(&compute::shape(t)?)))
        .with_summary("The number of axes.")
        .with_example("tensor_rank(tensor('[[1, 2, 3]]'))", "2"),
    FunctionSpec::scalar("tensor_size", &[T], |args| count(args, compute::size))
        .with_summary("The number of elements, unstored ones included.")
        .with_example("tensor_size(tensor('[[1, 2, 3]]'))", "3")
        .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_dtype", &[T], |_| text_per_row(|t, _| Ok(t.dtype().to_string())))
        .with_summary("The element type, under NumPy's name.")
        .with_example("tensor_dtype(tensor('[0.5]'))", r#""float64""#)
        .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_type", &[T], |_| text_per_row(|t, _| Ok(t.ty.to_string())))
        .with_summary("The layout, element type and sizes of the column, with `?` for a size that varies.")
        .with_example("tensor_type(tensor_ragged('[[1], []]'))", r#""ragged int32 [?, ?]""#),
    FunctionSpec::scalar("tensor_nnz", &[T], |args| count(args, compute::nnz))
        .with_summary("The stored entries of a sparse tensor, or the non-zero elements of any other.")
        .with_example("tensor_nnz(tensor('[0, 5, 6]'))", "2")
        .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_get", &[T, INDEX], get)
        .with_summary("One element. Indices may come from columns, and an unstored entry is 0.")
        .with_example("tensor_get(tensor('[[1, 2], [3, 4]]'), -1, 0)", "3"),
    FunctionSpec::scalar("tensor_indices", &[T], indices)
        .with_summary("The flat indices of a sparse tensor's stored entries, as a list.")
        .with_example("tensor_indices(tensor_sparse([[1, 0]], [9], 2, 3))", "[3]"),
    FunctionSpec::scalar("tensor_values", &[T], values)
        .with_summary("The stored elements in row-major order, as a flat list.")
        .with_example("tensor_values(tensor('[[1, 2], [3, 4]]'))", "[1, 2, 3, 4]")
        .using_shapes(ShapeUse::None),
];

pub(super) fn shape(args: &Args) -> Result<Bound> {
    Bound::lists(TensorType::fixed(DType::Int64, &[args.tensor_type("t")?.rank()])?, compute::shape)
}

fn count(args: &Args, kernel: fn(&TensorArray) -> Result<TensorArray>) -> Result<Bound> {
    unary(args, |_| Ok(TensorType::scalar(DType::Int64)), kernel)
}

pub(super) fn text_per_row(text: fn(&TensorArray, usize) -> Result<String>) -> Result<Bound> {
    Bound::by(TensorType::scalar(DType::String), move |given| {
        let tensors = &given[0];
        let each =
            (0..tensors.len).map(|row| if tensors.is_null(row) { Ok(String::new()) } else { text(tensors, row) });
        TensorArray::scalars(String::into_array(each.collect::<Result<_>>()?), tensors.nulls.clone())
    })
}

fn get(args: &Args) -> Result<Bound> {
    let (ty, given) = (args.tensor_type("t")?, args.tensor_types("index"));
    let (index, types) = PerAxis::new(&given, given.first().and_then(|list| list.size()).unwrap_or(ty.rank()))?;
    Bound::by(get_type(ty, &Vec::from_iter(&types))?, move |given| {
        compute::get(&given[0], &Vec::from_iter(&index.split(&given[1..])?))
    })
}

fn indices(args: &Args) -> Result<Bound> {
    Bound::lists(stored_indices_type(args.tensor_type("t")?)?, compute::stored_indices)
}

fn values(args: &Args) -> Result<Bound> {
    let ty = args.tensor_type("t")?;
    Bound::lists(ty.one_list(ty.dtype())?, compute::stored_values)
}
