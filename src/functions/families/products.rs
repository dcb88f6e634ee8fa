//! Products, distances and lengths.

use super::shared::{COMPARANDS, OPERANDS, T, binary, with_constant};
use crate::compute::linalg::distance::measure_type;
use crate::compute::linalg::matmul::{dot_type, matmul_type};
use crate::compute::reduce::scaling::scaled_type;
use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ShapeUse};
use crate::{Result, compute};

pub(super) const PRODUCTS: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_dot", OPERANDS, |args| binary(args, dot_type, compute::dot))
        .with_summary("Like `numpy.dot`, but integers widen to 64 bits. Either side may be sparse.")
        .with_example("tensor_dot([1, 2], [3, 4])", "11"),
    FunctionSpec::scalar("tensor_matmul", OPERANDS, |args| binary(args, matmul_type, compute::matmul))
        .with_summary("Like `numpy.matmul`, but integers widen to 64 bits. The product is sparse only if both are.")
        .with_example("tensor_matmul([[1, 2], [3, 4]], [1, 1])", "[3, 7]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_cosine_similarity", COMPARANDS, |args| {
        binary(args, measure_type, compute::cosine_similarity)
    })
    .with_summary("The cosine between two tensors of one shape, taken flat; 0 if either is zero.")
    .with_example("tensor_cosine_similarity([1, 0], [3, 4])", "0.6")
    .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_l2_distance", COMPARANDS, |args| binary(args, measure_type, compute::l2_distance))
        .with_summary("The Euclidean distance between two tensors of one shape.")
        .with_example("tensor_l2_distance([0, 0], [3, 4])", "5.0")
        .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_normalize", &[T, Param::axes("By default all.")], normalize)
        .with_summary("Scales to a Euclidean length of 1 over axes. A zero tensor stays zero.")
        .with_example("tensor_normalize([3, 4])", "[0.6, 0.8]")
        .using_shapes(ShapeUse::OnlyForAxes),
];

fn normalize(args: &Args) -> Result<Bound> {
    with_constant(args, args.axes()?, scaled_type, compute::normalize)
}
