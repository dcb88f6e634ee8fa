//! Functions that make tensors from a few numbers, or by repeating others.

use super::shared::T;
use crate::compute::convert::full_type;
use crate::compute::create::grids::{full_like_type, meshgrid_type};
use crate::compute::create::random::random_type;
use crate::compute::create::ranges::{arange_type, linspace_type};
use crate::compute::manipulate::repeat::{Move, repeat_type, roll_type, tile_type};
use crate::compute::manipulate::triangle::triangle_type;
use crate::functions::{Args, Arity, Bound, FunctionSpec, Growth, Param};
use crate::{Result, TensorArray, TensorType, compute};

const ARANGE: &[Param] = &[
    Param::filler("start", "The first number. Alone, it is the stop, and the start is 0."),
    Param::filler("stop", "Where to end, which is left out.").optional(),
    Param::filler("step", "The distance between numbers, by default 1.").optional(),
];
const LINSPACE: &[Param] = &[
    Param::operand("start", "The first number."),
    Param::operand("stop", "The last."),
    Param::integer("num", "How many numbers.").or("50"),
    Param::flag("endpoint", "Whether `stop` is among them.").or("true"),
];
const DIAGONAL: Param = Param::integer("k", "The diagonal, of which those above the main one are positive.").or("0");
const EYE: &[Param] = &[
    Param::integer("n", "The number of rows."),
    Param::integer("m", "The number of columns, by default `n`.").or_null(),
    DIAGONAL,
    Param::dtype("dtype", "The element type.").or("float64"),
];
const MESHGRID: &[Param] = &[
    Param::tensor("a", "The vectors.").times(Arity::AtLeastOne),
    Param::options(&[Param::text(
        "indexing",
        "With `ij` the first vector runs along the first axis, and with `xy` along the second.",
    )
    .or("xy")]),
];
const FULL_LIKE: &[Param] =
    &[T, Param::filler("value", "A plain value."), Param::dtype("dtype", "By default that of `t`.").optional()];
const DIMS: Param = Param::integers("dim", "The size of each axis.").times(Arity::PerAxis);
const FLAT_AXIS: Param = Param::axis("axis", "Without it, the flat elements.").optional();
const REPEAT: &[Param] = &[T, Param::integers("repeats", "One count, or a list with one for each item."), FLAT_AXIS];
const ROLL: &[Param] = &[T, Param::integer("shift", "How far each item moves towards the end."), FLAT_AXIS];
const TILE: &[Param] = &[T, Param::integers("reps", "The copies on each of the last axes.").times(Arity::PerAxis)];
const WINDOWS: &[Param] = &[
    T,
    Param::integer("size", "The items in a window."),
    Param::integer("step", "The distance between windows.").or("1"),
    Param::axis("axis", "The axis that becomes two.").or("0"),
];
const RANDOM: &[Param] =
    &[Param::positions("key", "An integer that decides the row, such as `shuffle_key(seed, id)`."), DIMS];

pub(super) const BUILD: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_arange", ARANGE, arange)
        .with_summary("A list of evenly spaced `int64` or `float64`. The bounds may come from columns.")
        .with_example("tensor_arange(1, 7, 2)", "[1, 3, 5]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_linspace", LINSPACE, linspace)
        .with_summary("So many evenly spaced floats. The bounds may come from columns.")
        .with_example("tensor_linspace(0, 1, 3)", "[0.0, 0.5, 1.0]"),
    FunctionSpec::scalar("tensor_eye", EYE, eye)
        .with_summary("A matrix with ones on a diagonal.")
        .with_example("tensor_eye(2)", "[[1.0, 0.0], [0.0, 1.0]]"),
    FunctionSpec::scalar("tensor_meshgrid", MESHGRID, meshgrid)
        .with_summary("A grid of coordinates for each vector, stacked on a new first axis.")
        .with_example("tensor_meshgrid([1, 2], [3])", "[[[1, 2]], [[3, 3]]]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_full_like", FULL_LIKE, full_like)
        .with_summary("Tensors of the same shapes, filled with a value.")
        .with_example("tensor_full_like([[1, 2], [3]], 0)", "[[0, 0], [0]]"),
    FunctionSpec::scalar("tensor_broadcast_to", &[T, DIMS], broadcast_to)
        .with_summary("Stretches to a shape.")
        .with_example("tensor_broadcast_to([1, 2], 2, 2)", "[[1, 2], [1, 2]]"),
    FunctionSpec::scalar("tensor_tril", &[T, DIAGONAL], |args| triangle(args, compute::tril))
        .with_summary("Zeroes what lies above a diagonal of the last two axes.")
        .with_example("tensor_tril([[1, 2], [3, 4]])", "[[1, 0], [3, 4]]"),
    FunctionSpec::scalar("tensor_triu", &[T, DIAGONAL], |args| triangle(args, compute::triu))
        .with_summary("Zeroes what lies below it.")
        .with_example("tensor_triu([[1, 2], [3, 4]], 1)", "[[0, 2], [0, 0]]"),
    FunctionSpec::scalar("tensor_repeat", REPEAT, repeat)
        .with_summary("Repeats each item.")
        .with_example("tensor_repeat([1, 2], 2)", "[1, 1, 2, 2]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_tile", TILE, tile)
        .with_summary("Repeats the whole.")
        .with_example("tensor_tile([1, 2], 2)", "[1, 2, 1, 2]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_roll", ROLL, roll)
        .with_summary("Rotates the items.")
        .with_example("tensor_roll([1, 2, 3], 1)", "[3, 1, 2]"),
    FunctionSpec::scalar("tensor_windows", WINDOWS, windows)
        .with_summary("Sliding windows, and then their items. Where sizes vary, a row that is too short has none.")
        .with_example("tensor_windows([1, 2, 3], 2)", "[[1, 2], [2, 3]]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_random_uniform", RANDOM, |args| random(args, compute::random_uniform))
        .with_summary("`float32` from 0 to below 1. A key gives the same tensor on every machine.")
        .with_example("tensor_random_uniform(7, 2)", "[0.16672617, 0.055360436]"),
    FunctionSpec::scalar("tensor_random_normal", RANDOM, |args| random(args, compute::random_normal))
        .with_summary("The same from the standard normal distribution.")
        .with_example("tensor_random_normal(7, 2)", "[1.7794706, 0.64520484]"),
];

fn arange(args: &Args) -> Result<Bound> {
    let types = ["start", "stop", "step"].map(|name| args.tensor_types(name)).concat();
    let (zero, one) = (TensorArray::scalar(0i64), TensorArray::scalar(1i64));
    Bound::by(arange_type(&types)?, move |given| match given {
        [stop] => compute::arange(&zero, stop, &one),
        _ => compute::arange(&given[0], &given[1], given.get(2).unwrap_or(&one)),
    })
}

fn linspace(args: &Args) -> Result<Bound> {
    let (count, endpoint) = (args.integer("num")?, args.flag("endpoint")?);
    let ty = linspace_type(args.tensor_type("start")?, args.tensor_type("stop")?, count)?;
    Bound::by(ty, move |given| compute::linspace(&given[0], &given[1], count, endpoint))
}

fn eye(args: &Args) -> Result<Bound> {
    let (rows, k, dtype) = (args.integer("n")?, args.integer("k")?, args.word::<crate::DType>("dtype")?);
    let columns = args.given("m", Args::integer)?.unwrap_or(rows);
    Bound::by(TensorType::fixed(dtype.require_number()?, &[rows, columns])?, move |_| {
        compute::eye(rows, columns, k, dtype)
    })
}

words! {
    enum Indexing {
        Cartesian = "xy",
        Matrix = "ij",
    }
}

fn meshgrid(args: &Args) -> Result<Bound> {
    let is_cartesian = args.word::<Indexing>("indexing")? == Indexing::Cartesian;
    Bound::by(meshgrid_type(&args.tensor_types("a"), is_cartesian)?, move |given| {
        compute::meshgrid(&Vec::from_iter(given), is_cartesian)
    })
}

fn full_like(args: &Args) -> Result<Bound> {
    let ty = args.tensor_type("t")?;
    let dtype = args.given("dtype", Args::word)?.unwrap_or(ty.dtype());
    Bound::by(full_like_type(ty, args.tensor_type("value")?, dtype)?, move |given| {
        compute::full_like(&given[0], &given[1], dtype)
    })
}

fn broadcast_to(args: &Args) -> Result<Bound> {
    let shape = args.shape("dim")?;
    Bound::by(full_type(&shape, args.tensor_type("t")?)?, move |given| compute::full(&shape, &given[0]))
}

fn triangle(args: &Args, kernel: fn(&TensorArray, i64) -> Result<TensorArray>) -> Result<Bound> {
    let k = args.integer("k")?;
    Bound::by(triangle_type(args.tensor_type("t")?)?, move |given| kernel(&given[0], k))
}

fn counts(args: &Args, name: &str) -> Result<Vec<usize>> {
    let count =
        |given: i64| usize::try_from(given).map_err(|_| error!(Value, "{name} must be 0 or more, but one is {given}"));
    args.integers(name)?.into_iter().map(count).collect()
}

fn repeat(args: &Args) -> Result<Bound> {
    let (repeats, axis) = (counts(args, "repeats")?, args.given("axis", Args::axis)?);
    Bound::by(repeat_type(args.tensor_type("t")?, &repeats, axis)?, move |given| {
        compute::repeat(&given[0], &repeats, axis)
    })
}

fn tile(args: &Args) -> Result<Bound> {
    let reps = counts(args, "reps")?;
    Bound::by(tile_type(args.tensor_type("t")?, &reps)?, move |given| compute::tile(&given[0], &reps))
}

fn roll(args: &Args) -> Result<Bound> {
    let (shift, axis) = (args.integer("shift")?, args.given("axis", Args::axis)?);
    Bound::by(roll_type(args.tensor_type("t")?, axis)?, move |given| compute::roll(&given[0], shift, axis))
}

fn windows(args: &Args) -> Result<Bound> {
    let (windows, axis) =
        (Move::Windows { size: args.integer("size")?, step: args.integer("step")? }, args.axis("axis")?);
    Bound::by(windows.result_type(args.tensor_type("t")?, axis)?, move |given| windows.apply(&given[0], axis))
}

fn random(args: &Args, kernel: fn(&TensorArray, &[usize]) -> Result<TensorArray>) -> Result<Bound> {
    let shape = args.shape("dim")?;
    Bound::by(random_type(args.tensor_type("key")?, &shape)?, move |given| kernel(&given[0], &shape))
}
