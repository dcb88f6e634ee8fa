//! Products, distances and lengths.

use super::shared::{COMPARANDS, OPERANDS, T, binary, with_constant};
use crate::compute::linalg::distance::measure_type;
use crate::compute::linalg::einsum::{Contraction, VECDOT};
use crate::compute::linalg::hamming::hamming_distance_type;
use crate::compute::linalg::matmul::{dot_type, matmul_type};
use crate::compute::reduce::scaling::scaled_type;
use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ShapeUse};
use crate::{Result, TensorType, compute};

const TENSORDOT: &[Param] = &[OPERANDS[0], OPERANDS[1], Param::integer("axes", "How many axes to sum over.").or("2")];
const EINSUM: &[Param] = &[Param::text("subscripts", "Such as `ij,jk->ik`."), OPERANDS[0], OPERANDS[1].optional()];

pub(super) const PRODUCTS: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_dot", OPERANDS, |args| binary(args, dot_type, compute::dot))
        .with_summary("Like `numpy.dot`, but integers widen to 64 bits. Either side may be sparse.")
        .with_example("tensor_dot([1, 2], [3, 4])", "11"),
    FunctionSpec::scalar("tensor_matmul", OPERANDS, |args| binary(args, matmul_type, compute::matmul))
        .with_summary("Like `numpy.matmul`, but integers widen to 64 bits. The product is sparse only if both are.")
        .with_example("tensor_matmul([[1, 2], [3, 4]], [1, 1])", "[3, 7]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_vecdot", OPERANDS, |args| {
        contraction(args, |a, b| Contraction::parse(VECDOT, &[a, b]))
    })
    .with_summary("The dot products along the last axis, with the others broadcast.")
    .with_example("tensor_vecdot([[1, 2], [3, 4]], [1, 1])", "[3, 7]"),
    FunctionSpec::scalar("tensor_tensordot", TENSORDOT, |args| {
        contraction(args, |a, b| Contraction::of_ends(a, b, args.integer("axes")?))
    })
    .with_summary("Sums products over the last axes of `a` and the first of `b`.")
    .with_example("tensor_tensordot([1, 2], [3, 4], 0)", "[[3, 4], [6, 8]]")
    .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_einsum", EINSUM, einsum)
        .with_summary("Like `numpy.einsum`, but sums of integers widen to 64 bits.")
        .with_example("tensor_einsum('ii', [[1, 2], [3, 4]])", "5")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_hamming_distance", OPERANDS, |args| {
        binary(args, hamming_distance_type, compute::hamming_distance)
    })
    .with_summary("The bits that differ between integers or booleans of one shape.")
    .with_example("tensor_hamming_distance([7, 1], [4, 1])", "2")
    .using_shapes(ShapeUse::None),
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

fn contraction(args: &Args, plan: impl Fn(&TensorType, &TensorType) -> Result<Contraction>) -> Result<Bound> {
    let (a, b) = (args.tensor_type("a")?, args.tensor_type("b")?);
    let contraction = plan(a, b)?;
    Bound::by(contraction.result_type(&[a, b])?, move |given| contraction.apply(&[&given[0], &given[1]]))
}

fn einsum(args: &Args) -> Result<Bound> {
    let types = ["a", "b"].map(|name| args.tensor_types(name)).concat();
    let contraction = Contraction::parse(args.text("subscripts")?, &types)?;
    Bound::by(contraction.result_type(&types)?, move |given| contraction.apply(&Vec::from_iter(given)))
}

fn normalize(args: &Args) -> Result<Bound> {
    with_constant(args, args.axes()?, scaled_type, compute::normalize)
}
