//! Functions that make one value of many inside each row.

use super::shared::{COMPARANDS, T, binary};
use crate::compute::loops::segments::Fold;
use crate::compute::reduce::along_axes::{fold_type, norm_type};
use crate::compute::reduce::compare::allclose_type;
use crate::compute::{self, Reduction};
use crate::functions::{Args, Bound, FunctionSpec, Param, ShapeUse};
use crate::{DType, Result, TensorType};

const EQUAL_NAN: Param = Param::flag("equal_nan", "Makes NaN equal to NaN.").or("false");
const PAIR: &[Param] = &[Param::tensor("a", "The first operand."), Param::tensor("b", "The second operand.")];
const EQUAL: &[Param] = &[COMPARANDS[0], COMPARANDS[1], EQUAL_NAN];
const ALLCLOSE: &[Param] = &[
    COMPARANDS[0],
    COMPARANDS[1],
    Param::number("rtol", "The tolerance relative to `b`.").or("1e-5"),
    Param::number("atol", "The absolute tolerance.").or("1e-8"),
    EQUAL_NAN,
];

pub(super) const COMPARE: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_equal", EQUAL, equal)
        .with_summary(
            "Whether shapes and values are the same, across layouts and element types. SQL's `=` is the same.",
        )
        .with_example("tensor_equal(tensor('[0, 5]'), tensor_sparse([1], [5.0], 2))", "true"),
    FunctionSpec::scalar("tensor_identical", PAIR, |args| binary(args, verdict, compute::identical))
        .with_summary("Like `tensor_equal`, but element type, layout and stored entries must be the same too.")
        .with_example("tensor_identical(tensor('[1]'), tensor('[1.0]'))", "false"),
    FunctionSpec::scalar("tensor_allclose", ALLCLOSE, allclose)
        .with_summary("Like `numpy.allclose`.")
        .with_example("tensor_allclose([1.0, 2.0], [1.001, 2.0], 0.01)", "true"),
];

fn verdict(_: &TensorType, _: &TensorType) -> Result<TensorType> {
    Ok(TensorType::scalar(DType::Bool))
}

fn equal(args: &Args) -> Result<Bound> {
    let equal_nan = args.flag("equal_nan")?;
    binary(args, verdict, move |a, b| compute::equal(a, b, equal_nan))
}

fn allclose(args: &Args) -> Result<Bound> {
    let (rtol, atol, equal_nan) = (args.number("rtol")?, args.number("atol")?, args.flag("equal_nan")?);
    binary(args, |a, b| allclose_type(a, b, rtol, atol), move |a, b| compute::allclose(a, b, rtol, atol, equal_nan))
}

const AXES: Param = Param::axes("By default all.");
const KEEPDIMS: Param = Param::flag("keepdims", "Keeps the axes, with size 1.").or("false");
pub(super) const DDOF: Param = Param::integer("ddof", "What is taken from the count.").or("0");
const ORD: Param = Param::text("ord", "A number, `inf` or `fro`, as for `numpy.linalg.norm`.").optional();
const ALONG_AXES: &[Param] = &[T, AXES, Param::options(&[KEEPDIMS])];

const fn reduction(name: &'static str, params: &'static [Param], bind: fn(&Args) -> Result<Bound>) -> FunctionSpec {
    FunctionSpec::scalar(name, params, bind).using_shapes(ShapeUse::OnlyForAxes)
}

pub(super) const REDUCE: &[FunctionSpec] = &[
    reduction("tensor_sum", ALONG_AXES, |args| reduce(args, Reduction::Sum))
        .with_summary(
            "The sum. Integers widen to 64 bits. In every reduction a sparse tensor stays sparse unless every \
             axis goes, so divide by `tensor_to_dense(tensor_sum(t, 1, 'keepdims'))`.",
        )
        .with_example("tensor_sum(tensor('[[1, 2], [3, 4]]'), 1, 'keepdims')", "[[3], [7]]"),
    reduction("tensor_mean", ALONG_AXES, |args| reduce(args, Reduction::Mean))
        .with_summary("The mean.")
        .with_example("tensor_mean(tensor('[[1, 2], [3, 4]]'), 0)", "[2.0, 3.0]"),
    reduction("tensor_min", ALONG_AXES, |args| reduce(args, Reduction::Min))
        .with_summary("The minimum. An empty list gives null.")
        .with_example("tensor_min([3, 1, 2])", "1"),
    reduction("tensor_max", ALONG_AXES, |args| reduce(args, Reduction::Max))
        .with_summary("The maximum. An empty list gives null.")
        .with_example("tensor_max([3, 1, 2])", "3"),
    reduction("tensor_prod", ALONG_AXES, |args| reduce(args, Reduction::Prod))
        .with_summary("The product.")
        .with_example("tensor_prod([2, 3, 4])", "24"),
    reduction("tensor_std", &[T, AXES, Param::options(&[KEEPDIMS, DDOF])], std)
        .with_summary("The standard deviation.")
        .with_example("tensor_std([1, 2, 3], 0, 'ddof=1')", "1.0"),
    reduction("tensor_argmax", ALONG_AXES, |args| reduce(args, Reduction::ArgMax))
        .with_summary("The first position of the maximum.")
        .with_example("tensor_argmax([1, 9, 9])", "1"),
    reduction("tensor_argmin", ALONG_AXES, |args| reduce(args, Reduction::ArgMin))
        .with_summary("The first position of the minimum.")
        .with_example("tensor_argmin([5, 9, 1])", "2"),
    reduction("tensor_any", ALONG_AXES, |args| reduce(args, Reduction::Any))
        .with_summary("Whether any element is true or non-zero.")
        .with_example("tensor_any([0, 2])", "true"),
    reduction("tensor_all", ALONG_AXES, |args| reduce(args, Reduction::All))
        .with_summary("Whether every element is true or non-zero.")
        .with_example("tensor_all([0, 2])", "false"),
    reduction("tensor_norm", &[T, AXES, Param::options(&[KEEPDIMS, ORD])], norm)
        .with_summary("The Euclidean norm, or that of `ord`. An empty list gives 0. Spectral norms are not offered.")
        .with_example("tensor_norm([3, -4], 'ord=1')", "7.0"),
];

fn reduce(args: &Args, reduction: Reduction) -> Result<Bound> {
    let (axes, keepdims) = (args.axes()?, args.flag("keepdims")?);
    let ty = fold_type(args.tensor_type("t")?, Fold::Plain(reduction), &axes, keepdims)?;
    Bound::by(ty, move |given| compute::reduce(&given[0], reduction, &axes, keepdims))
}

fn std(args: &Args) -> Result<Bound> {
    reduce(args, Reduction::Std { ddof: args.integer("ddof")? })
}

fn norm(args: &Args) -> Result<Bound> {
    let parse = |text: &str| {
        let order = text.parse().ok().filter(|order: &f64| !order.is_nan());
        order.ok_or_else(|| error!(Value, "expected a number, inf or fro as ord, but got {text}"))
    };
    let order =
        args.given("ord", Args::text)?.filter(|order| !order.eq_ignore_ascii_case("fro")).map(parse).transpose()?;
    let (axes, keepdims) = (args.axes()?, args.flag("keepdims")?);
    let ty = norm_type(args.tensor_type("t")?, order, &axes, keepdims)?;
    Bound::by(ty, move |given| compute::norm(&given[0], order, &axes, keepdims))
}
