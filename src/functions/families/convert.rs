//! Functions that change the element type or the layout.

use super::inspect::text_per_row;
use super::shared::{T, filler_type, unary};
use crate::compute::convert::{cast_type, fill_null_type, to_dense_type, to_sparse_type};
use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ShapeUse};
use crate::{Result, TensorArray, compute};

pub(super) const CONVERT: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_cast", &[T, Param::dtype("dtype", "The new element type.")], cast)
        .with_summary("Changes the element type. Fractions are cut off; a value out of range is an error.")
        .with_example("tensor_cast(tensor('[1.9, -1.9]'), 'int8')", "[1, -1]")
        .using_shapes(ShapeUse::OnlyToBroadcast),
    FunctionSpec::scalar("tensor_to_dense", &[T], |args| unary(args, to_dense_type, compute::to_dense))
        .with_summary("Fills unstored entries with zero, or pads a ragged tensor to its bounding shape.")
        .with_example("tensor_to_dense(tensor_ragged('[[1, 2], [3]]'))", "[[1, 2], [3, 0]]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_to_sparse", &[T], |args| unary(args, to_sparse_type, compute::to_sparse))
        .with_summary("Stores the non-zero elements of a dense tensor, or all elements of a ragged one.")
        .with_example("tensor_to_sparse(tensor('[0, 5, 0]'))", r#"{"shape": [3], "indices": [1], "values": [5]}"#),
    FunctionSpec::scalar("tensor_to_list", &[T], |args| {
        Bound::lists(args.tensor_type("t")?.clone(), |t| Ok(t.clone()))
    })
    .with_summary("Ordinary nested lists, for SQL's list functions and operators.")
    .with_example("tensor_to_list(tensor('[[1, 2], [3, 4]]'))[2]", "[3, 4]"),
    FunctionSpec::scalar("tensor_to_json", &[T], |_| text_per_row(TensorArray::to_json))
        .with_summary("JSON text, as `--format jsonl` prints it.")
        .with_example("tensor_to_json(tensor('[1, 2]'))", r#""[1, 2]""#),
    FunctionSpec::scalar("tensor_fill_null", &[T, Param::filler("value", "A plain value.")], fill_null)
        .with_summary("Replaces null elements with a value, and null lists with empty ones. A null row stays null.")
        .with_example("tensor_fill_null([1, NULL], 0)", "[1, 0]")
        .using_shapes(ShapeUse::OnlyToBroadcast),
];

fn cast(args: &Args) -> Result<Bound> {
    let dtype = args.word("dtype")?;
    Bound::by(cast_type(args.tensor_type("t")?, dtype)?, move |given| compute::cast(&given[0], dtype))
}

fn fill_null(args: &Args) -> Result<Bound> {
    filler_type(args, "value")?;
    let ty = fill_null_type(args.tensor_type("t")?, args.tensor_type("value")?)?;
    Bound::by(ty, |given| compute::fill_null(&given[0], &given[1]))
}
