//! The aggregates.

use super::reduce::{DDOF, SKIPNAN};
use super::shared::T;
use crate::Result;
use crate::compute::Reduction;
use crate::compute::reduce::across_rows::Across;
use crate::compute::reduce::pooled::Pooled;
use crate::functions::{Args, Binder, FunctionSpec, Param, ShapeUse};

const AXES: Param = Param::axes("Axes to reduce together with the rows, which may then differ in size there.");
const POOLED: &[Param] = &[T, AXES, Param::options(&[SKIPNAN])];
const SPREAD: &[Param] = &[T, AXES, Param::options(&[DDOF, SKIPNAN])];

const fn reducing(name: &'static str, params: &'static [Param], bind: fn(&Args) -> Result<Across>) -> FunctionSpec {
    FunctionSpec::new(name, params, Binder::Aggregate(bind)).using_shapes(ShapeUse::OnlyToBroadcast)
}

pub(super) const ACROSS_ROWS: &[FunctionSpec] = &[
    FunctionSpec::new("tensor_stack_agg", &[T], Binder::Aggregate(|_| Ok(Across::Stack)))
        .with_summary(
            "Stacks a group's tensors along a new first axis, in the order of an ORDER BY inside the call. \
             Every aggregate skips null rows.",
        )
        .with_example(
            "tensor_stack_agg(t ORDER BY id) FROM (VALUES (2, [3, 4]), (1, [1, 2])) AS v(id, t)",
            "[[1, 2], [3, 4]]",
        ),
    FunctionSpec::new("tensor_concat_agg", &[T], Binder::Aggregate(|_| Ok(Across::Concat)))
        .with_summary(
            "Concatenates a group's tensors along their first axis, in the order of an ORDER BY inside the \
             call.",
        )
        .with_example("tensor_concat_agg(t ORDER BY id) FROM (VALUES (2, [3]), (1, [1, 2])) AS v(id, t)", "[1, 2, 3]"),
    reducing("tensor_sum_agg", POOLED, |args| across(args, Reduction::Sum))
        .with_summary(
            "The sum at each position. Floats are added up in `float64`, and fixed `float64` ones with compensation.",
        )
        .with_example("tensor_sum_agg(t) FROM (VALUES (tensor('[1, 2]')), (tensor('[3, 4]'))) AS v(t)", "[4, 6]"),
    reducing("tensor_mean_agg", POOLED, |args| across(args, Reduction::Mean))
        .with_summary("The mean at each position, or with `(image, 0, 1)` of each channel. Over ragged rows, a position counts only the rows that have it.")
        .with_example("tensor_mean_agg(t) FROM (VALUES ([1, 2]), ([3])) AS v(t)", "[2.0, 2.0]"),
    reducing("tensor_min_agg", POOLED, |args| across(args, Reduction::Min))
        .with_summary("The minimum at each position.")
        .with_example("tensor_min_agg(t) FROM (VALUES (tensor('[1, 4]')), (tensor('[3, 2]'))) AS v(t)", "[1, 2]"),
    reducing("tensor_max_agg", POOLED, |args| across(args, Reduction::Max))
        .with_summary("The maximum at each position.")
        .with_example("tensor_max_agg(t) FROM (VALUES (tensor('[1, 4]')), (tensor('[3, 2]'))) AS v(t)", "[3, 4]"),
    reducing("tensor_std_agg", SPREAD, |args| across(args, Reduction::Std { ddof: args.integer("ddof")? }))
        .with_summary(
            "The standard deviation at each position. Unless the layout is fixed, it holds a group's rows in \
             memory.",
        )
        .with_example("tensor_std_agg(t) FROM (VALUES (tensor('[1, 2]')), (tensor('[3, 2]'))) AS v(t)", "[1.0, 0.0]"),
    reducing("tensor_var_agg", SPREAD, |args| across(args, Reduction::Var { ddof: args.integer("ddof")? }))
        .with_summary("The variance at each position, held as `tensor_std_agg` is.")
        .with_example("tensor_var_agg(t) FROM (VALUES (tensor('[1, 2]')), (tensor('[5, 2]'))) AS v(t)", "[4.0, 0.0]"),
    reducing("tensor_cov_agg", &[T, Param::options(&[DDOF.or("1")])], |args| Ok(Across::Covariance { ddof: args.integer("ddof")? }))
        .with_summary("The covariance matrix of vectors, in `float64`.")
        .with_example("tensor_cov_agg(t) FROM (VALUES ([0, 0]), ([2, 4])) AS v(t)", "[[2.0, 4.0], [4.0, 8.0]]"),
];

fn across(args: &Args, reduction: Reduction) -> Result<Across> {
    let (input, axes) = (args.tensor_type("t")?, args.axes()?);
    let skips_nan = args.flag("skipnan")? && input.dtype().is_float();
    if axes.is_empty() && !skips_nan {
        return Ok(Across::Reduce(reduction));
    }
    Pooled::new(reduction, input, &axes, skips_nan).map(Across::Pooled)
}
