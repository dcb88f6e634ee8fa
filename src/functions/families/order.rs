//! Functions that sort, select and count.

use super::shared::{AXIS_BEFORE_OPTIONS, LAST_AXIS, T, unary};
use crate::compute::manipulate::along::take_along_axis_type;
use crate::compute::manipulate::compress::{compress_type, flatnonzero_type, nonzero_type};
use crate::compute::order::search::{isin_type, searchsorted_type};
use crate::compute::order::sort::{argsort_type, sort_type};
use crate::compute::order::top::top_k_type;
use crate::compute::order::unique::Distinct;
use crate::compute::reduce::count::{bincount_type, histogram_type};
use crate::functions::{Args, Bound, FunctionSpec, Param, ParamKind, ShapeUse};
use crate::{DType, Result, compute};

const SORT: &[Param] =
    &[T, AXIS_BEFORE_OPTIONS, Param::options(&[Param::flag("descending", "Puts the largest first.").or("false")])];
const TOP: &[Param] = &[T, Param::integer("k", "How many to keep. A shorter axis gives all it has."), LAST_AXIS];
const ALONG: &[Param] = &[T, Param::positions("indices", "Positions, with as many axes as `t`."), LAST_AXIS];
const SEARCH: &[Param] = &[
    Param::new("a", "A vector in ascending order.", ParamKind::Comparand),
    Param::new("v", "What to find places for.", ParamKind::Comparand),
    Param::text("side", "`left` or `right` of equal elements.").or("left"),
];
const ISIN: &[Param] = &[
    Param::new("t", "The tensors.", ParamKind::Comparand),
    Param::new("test_elements", "The set, of any shape.", ParamKind::Comparand),
];
const COMPRESS: &[Param] = &[
    Param::tensor("condition", "A vector as long as the axis, or a mask of the shape of `t`."),
    T,
    Param::axis("axis", "By default the last.").optional(),
];
const HISTOGRAM: &[Param] = &[
    T,
    Param::integer("bins", "The number of bins, of equal width."),
    Param::number("low", "Where the first starts."),
    Param::number("high", "Where the last ends, which it includes."),
];

const fn of_flat(name: &'static str, params: &'static [Param], bind: fn(&Args) -> Result<Bound>) -> FunctionSpec {
    FunctionSpec::scalar(name, params, bind).using_shapes(ShapeUse::None)
}

pub(super) const ORDER: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_sort", SORT, |args| sort(args, false))
        .with_summary("The elements in order along an axis. NaN is above every number, and text goes by its bytes.")
        .with_example("tensor_sort([2, 3, 1], 'descending')", "[3, 2, 1]"),
    FunctionSpec::scalar("tensor_argsort", SORT, |args| sort(args, true))
        .with_summary("The positions that would sort. Equal elements keep their order.")
        .with_example("tensor_argsort([2, 1, 2])", "[1, 0, 2]"),
    FunctionSpec::scalar("tensor_top_k", TOP, |args| top(args, false))
        .with_summary("The largest elements, largest first. Of a sparse vector, a list of its largest stored entries.")
        .with_example("tensor_top_k([2, 9, 5], 2)", "[9, 5]"),
    FunctionSpec::scalar("tensor_arg_top_k", TOP, |args| top(args, true))
        .with_summary("The positions of `tensor_top_k`. Among equals the first comes first.")
        .with_example("tensor_arg_top_k([2, 9, 5], 2)", "[1, 2]"),
    FunctionSpec::scalar("tensor_take_along_axis", ALONG, take_along_axis)
        .with_summary("From each line, the elements at that line's positions.")
        .with_example("tensor_take_along_axis([[1, 2], [3, 4]], [[1], [0]])", "[[2], [3]]"),
    FunctionSpec::scalar("tensor_searchsorted", SEARCH, searchsorted)
        .with_summary("Where each element of `v` would go in `a`.")
        .with_example("tensor_searchsorted([10, 20], [5, 20, 25])", "[0, 1, 2]"),
    FunctionSpec::scalar("tensor_isin", ISIN, isin)
        .with_summary("Whether each element is in the set.")
        .with_example("tensor_isin([1, 2, 3], [3, 1])", "[true, false, true]"),
    of_flat("tensor_unique", &[T], |args| distinct(args, Distinct::Values))
        .with_summary("The distinct elements in order, as a list.")
        .with_example("tensor_unique([5, 3, 5])", "[3, 5]"),
    of_flat("tensor_unique_counts", &[T], |args| distinct(args, Distinct::Counts))
        .with_summary("How often each of `tensor_unique` occurs.")
        .with_example("tensor_unique_counts([5, 3, 5])", "[1, 2]"),
    of_flat("tensor_unique_indices", &[T], |args| distinct(args, Distinct::Firsts))
        .with_summary("The flat position at which each of `tensor_unique` first occurs.")
        .with_example("tensor_unique_indices([5, 3, 5])", "[1, 0]"),
    FunctionSpec::scalar("tensor_unique_inverse", &[T], |args| distinct(args, Distinct::Inverse))
        .with_summary("For each element, its position in `tensor_unique`.")
        .with_example("tensor_unique_inverse([5, 3, 5])", "[1, 0, 1]"),
];

pub(super) const SELECT: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_compress", COMPRESS, compress)
        .with_summary("The items at which the condition holds. A mask without an axis gives a list of elements, as NumPy's `t[mask]` does.")
        .with_example("tensor_compress([true, false, true], [5, 6, 7])", "[5, 7]"),
    FunctionSpec::scalar("tensor_nonzero", &[T], |args| unary(args, nonzero_type, compute::nonzero))
        .with_summary("The coordinates of what is not zero, with a line for each axis.")
        .with_example("tensor_nonzero([[0, 5], [7, 8]])", "[[0, 1, 1], [1, 0, 1]]"),
    of_flat("tensor_flatnonzero", &[T], |args| unary(args, flatnonzero_type, compute::flatnonzero))
        .with_summary("The flat positions of what is not zero, as a list.")
        .with_example("tensor_flatnonzero([0, 5, 7])", "[1, 2]"),
    of_flat("tensor_bincount", &[T, Param::integer("length", "One more than the largest integer allowed.")], bincount)
        .with_summary("How often each integer occurs.")
        .with_example("tensor_bincount([2, 0, 2], 4)", "[1, 0, 2, 0]"),
    of_flat("tensor_histogram", HISTOGRAM, histogram)
        .with_summary("The counts in equal bins. NaN and what lies outside are left out.")
        .with_example("tensor_histogram([0.1, 0.6, 1.0, 7.0], 2, 0, 1)", "[1, 2]"),
];

fn sort(args: &Args, as_positions: bool) -> Result<Bound> {
    let (ty, axis, descending) = (args.tensor_type("t")?, args.axis("axis")?, args.flag("descending")?);
    let kernel = if as_positions { compute::argsort } else { compute::sort };
    let ty = if as_positions { argsort_type(ty, axis) } else { sort_type(ty, axis) }?;
    Bound::by(ty, move |given| kernel(&given[0], axis, descending))
}

fn top(args: &Args, as_positions: bool) -> Result<Bound> {
    let (k, axis) = (args.integer("k")?, args.axis("axis")?);
    let (ty, kernel) =
        (top_k_type(args.tensor_type("t")?, k, axis)?, if as_positions { compute::arg_top_k } else { compute::top_k });
    Bound::by(if as_positions { ty.with_dtype(DType::Int64) } else { ty }, move |given| kernel(&given[0], k, axis))
}

fn take_along_axis(args: &Args) -> Result<Bound> {
    let axis = args.axis("axis")?;
    let ty = take_along_axis_type(args.tensor_type("t")?, args.tensor_type("indices")?, axis)?;
    Bound::by(ty, move |given| compute::take_along_axis(&given[0], &given[1], axis))
}

fn searchsorted(args: &Args) -> Result<Bound> {
    let (ty, side) = (searchsorted_type(args.tensor_type("a")?, args.tensor_type("v")?)?, args.word("side")?);
    Bound::by(ty, move |given| compute::searchsorted(&given[0], &given[1], side))
}

fn isin(args: &Args) -> Result<Bound> {
    Bound::by(isin_type(args.tensor_type("t")?, args.tensor_type("test_elements")?)?, |given| {
        compute::isin(&given[0], &given[1])
    })
}

fn distinct(args: &Args, wanted: Distinct) -> Result<Bound> {
    Bound::by(wanted.result_type(args.tensor_type("t")?)?, move |given| wanted.apply(&given[0]))
}

fn compress(args: &Args) -> Result<Bound> {
    let axis = args.given("axis", Args::axis)?;
    let ty = compress_type(args.tensor_type("condition")?, args.tensor_type("t")?, axis)?;
    Bound::by(ty, move |given| compute::compress(&given[0], &given[1], axis))
}

fn bincount(args: &Args) -> Result<Bound> {
    let length = args.integer("length")?;
    Bound::by(bincount_type(args.tensor_type("t")?, length)?, move |given| compute::bincount(&given[0], length))
}

fn histogram(args: &Args) -> Result<Bound> {
    let (bins, low, high) = (args.integer("bins")?, args.number("low")?, args.number("high")?);
    Bound::by(histogram_type(args.tensor_type("t")?, bins, low, high)?, move |given| {
        compute::histogram(&given[0], bins, low, high)
    })
}
