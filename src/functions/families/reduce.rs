//! Functions that make one value of many inside each row.

use super::shared::{AXIS_BEFORE_OPTIONS, COMPARANDS, LAST_AXIS, PAIR, T, binary};
use crate::compute::loops::segments::Fold;
use crate::compute::manipulate::join::join_type;
use crate::compute::reduce::along_axes::{fold_type, norm_type, reduce_by};
use crate::compute::reduce::compare::allclose_type;
use crate::compute::reduce::scan::{diff_type, scan_type};
use crate::compute::{self, Reduction};
use crate::functions::{Args, Bound, FunctionSpec, Param, ParamKind, ShapeUse};
use crate::{DType, Result, TensorArray, TensorType};

const EQUAL_NAN: Param = Param::flag("equal_nan", "Makes NaN equal to NaN.").or("false");
const EQUAL: &[Param] = &[COMPARANDS[0], COMPARANDS[1], EQUAL_NAN];
pub(super) const TOLERANCES: &[Param] = &[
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
    FunctionSpec::scalar("tensor_allclose", TOLERANCES, allclose)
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
pub(super) const SKIPNAN: Param = Param::flag("skipnan", "Leaves NaN out.").or("false");
const ALONG_AXES: &[Param] = &[T, AXES, Param::options(&[KEEPDIMS, SKIPNAN])];
const SPREAD: &[Param] = &[T, AXES, Param::options(&[KEEPDIMS, DDOF, SKIPNAN])];
const QUANTILE: &[Param] = &[
    T,
    Param::new("q", "A share from 0 to 1, or a list of them, which gives a new first axis.", ParamKind::Json),
    AXES,
    ALONG_AXES[2],
];
const INITIAL: Param = Param::flag("include_initial", "Starts with the total of nothing.").or("false");
const SCAN: &[Param] = &[T, AXIS_BEFORE_OPTIONS, Param::options(&[INITIAL, SKIPNAN])];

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
    reduction("tensor_std", SPREAD, |args| reduce(args, Reduction::Std { ddof: args.integer("ddof")? }))
        .with_summary("The standard deviation.")
        .with_example("tensor_std([1, 2, 3], 0, 'ddof=1')", "1.0"),
    reduction("tensor_var", SPREAD, |args| reduce(args, Reduction::Var { ddof: args.integer("ddof")? }))
        .with_summary("The variance.")
        .with_example("tensor_var([1, 5])", "4.0"),
    reduction("tensor_median", ALONG_AXES, |args| {
        fold(args, Fold::Quantile { share: 0.5, skips_nan: args.flag("skipnan")? })
    })
    .with_summary("The median. An empty list gives NaN.")
    .with_example("tensor_median([9, 1, 2, 4])", "3.0"),
    reduction("tensor_quantile", QUANTILE, quantile)
        .with_summary("The quantile, by linear interpolation.")
        .with_example("tensor_quantile([0, 10], [0.25, 1])", "[2.5, 10.0]"),
    reduction("tensor_logsumexp", ALONG_AXES, logsumexp)
        .with_summary("`log(sum(exp(t)))`, without overflow.")
        .with_example("tensor_logsumexp([1000, 0])", "1000.0"),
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
    reduction("tensor_count_nonzero", ALONG_AXES, count_nonzero)
        .with_summary("How many elements are true or non-zero.")
        .with_example("tensor_count_nonzero([[0, 2], [3, 4]], 1)", "[1, 2]"),
    reduction("tensor_norm", &[T, AXES, Param::options(&[KEEPDIMS, ORD, SKIPNAN])], norm)
        .with_summary("The Euclidean norm, or that of `ord`. An empty list gives 0. Spectral norms are not offered.")
        .with_example("tensor_norm([3, -4], 'ord=1')", "7.0"),
];

pub(super) const SCANS: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_cumsum", SCAN, |args| scan(args, compute::cumsum, 0.0))
        .with_summary("The running sum along an axis.")
        .with_example("tensor_cumsum([1, 2, 3])", "[1, 3, 6]"),
    FunctionSpec::scalar("tensor_cumprod", SCAN, |args| scan(args, compute::cumprod, 1.0))
        .with_summary("The running product.")
        .with_example("tensor_cumprod([2, 3], 'include_initial')", "[1, 2, 6]"),
    FunctionSpec::scalar(
        "tensor_diff",
        &[T, Param::integer("n", "How many times to take it.").or("1"), LAST_AXIS],
        diff,
    )
    .with_summary("Each element less the one before it.")
    .with_example("tensor_diff([1, 4, 9])", "[3, 5]"),
];

fn reduce(args: &Args, reduction: Reduction) -> Result<Bound> {
    fold(args, Fold::new(reduction, args.flag("skipnan")?))
}

fn fold(args: &Args, fold: Fold) -> Result<Bound> {
    let (axes, keepdims) = (args.axes()?, args.flag("keepdims")?);
    let ty = fold_type(args.tensor_type("t")?, fold, &axes, keepdims)?;
    Bound::by(ty, move |given| reduce_by(&given[0], fold, &axes, keepdims))
}

fn quantile(args: &Args) -> Result<Bound> {
    let skips_nan = args.flag("skipnan")?;
    if let Ok(share) = args.json("q", "") {
        return fold(args, Fold::Quantile { share, skips_nan });
    }
    let shares: Vec<f64> = args.json("q", "a number or a list of numbers")?;
    ensure!(!shares.is_empty(), Value, "q must have at least one number");
    let folds: Vec<_> = shares.into_iter().map(|share| Fold::Quantile { share, skips_nan }).collect();
    let (axes, keepdims) = (args.axes()?, args.flag("keepdims")?);
    let types = folds
        .iter()
        .map(|&fold| fold_type(args.tensor_type("t")?, fold, &axes, keepdims))
        .collect::<Result<Vec<_>>>()?;
    Bound::by(join_type(&Vec::from_iter(&types), 0, true)?, move |given| {
        let each = folds.iter().map(|&fold| reduce_by(&given[0], fold, &axes, keepdims)).collect::<Result<Vec<_>>>()?;
        compute::stack(&Vec::from_iter(&each), 0)
    })
}

/// With `skipnan`, what puts a value that changes nothing in place of each NaN.
fn without_nan(args: &Args, neutral: f64) -> Result<impl Fn(&TensorArray) -> Result<TensorArray> + use<>> {
    let skips_nan = args.flag("skipnan")?;
    Ok(move |tensors: &TensorArray| match skips_nan {
        true => compute::nan_to_num(tensors, neutral, Some(f64::INFINITY), Some(f64::NEG_INFINITY)),
        false => Ok(tensors.clone()),
    })
}

fn logsumexp(args: &Args) -> Result<Bound> {
    let (axes, keepdims, cleaned) = (args.axes()?, args.flag("keepdims")?, without_nan(args, f64::NEG_INFINITY)?);
    let ty = fold_type(args.tensor_type("t")?, Fold::LogSumExp, &axes, keepdims)?;
    Bound::by(ty, move |given| compute::logsumexp(&cleaned(&given[0])?, &axes, keepdims))
}

fn count_nonzero(args: &Args) -> Result<Bound> {
    let (axes, keepdims, cleaned) = (args.axes()?, args.flag("keepdims")?, without_nan(args, 0.0)?);
    let ty = fold_type(args.tensor_type("t")?, Fold::Plain(Reduction::Sum), &axes, keepdims)?.with_dtype(DType::Int64);
    Bound::by(ty, move |given| compute::count_nonzero(&cleaned(&given[0])?, &axes, keepdims))
}

fn scan(args: &Args, kernel: fn(&TensorArray, isize, bool) -> Result<TensorArray>, neutral: f64) -> Result<Bound> {
    let (axis, initial, cleaned) = (args.axis("axis")?, args.flag("include_initial")?, without_nan(args, neutral)?);
    Bound::by(scan_type(args.tensor_type("t")?, axis, initial)?, move |given| {
        kernel(&cleaned(&given[0])?, axis, initial)
    })
}

fn diff(args: &Args) -> Result<Bound> {
    let (times, axis) = (args.integer("n")?, args.axis("axis")?);
    Bound::by(diff_type(args.tensor_type("t")?, times, axis)?, move |given| compute::diff(&given[0], times, axis))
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
    let is_negative = order.is_some_and(|order| order < 0.0) && (axes.len() == 1 || args.tensor_type("t")?.rank() == 1);
    let cleaned = without_nan(args, if is_negative { f64::INFINITY } else { 0.0 })?;
    Bound::by(ty, move |given| compute::norm(&cleaned(&given[0])?, order, &axes, keepdims))
}
