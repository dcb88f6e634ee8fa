//! Functions that move, join and split elements.

use super::shared::{PerAxis, T, filler_type, with_constant};
use crate::compute::manipulate::crop::{crop_each_type, crop_type};
use crate::compute::manipulate::groups::unstack_type;
use crate::compute::manipulate::join::join_type;
use crate::compute::manipulate::pad::pad_type;
use crate::compute::manipulate::reindex::{Pick, reindex, reindex_type};
use crate::compute::manipulate::reshape::reshape_type;
use crate::compute::manipulate::slice::{
    expand_dims_picks, flip_picks, moveaxis_picks, slice_picks, squeeze_picks, transpose_picks,
};
use crate::compute::manipulate::take::take_type;
use crate::compute::shuffle::axes::{inner_keys, permute_inside};
use crate::functions::{Args, Arity, Bound, FunctionSpec, Growth, Param, ParamKind, ShapeUse};
use crate::{Result, compute};

const DIMS: Param = Param::integers("dim", "The new sizes, of which one may be -1.").times(Arity::PerAxis);
const NEW_AXES: Param = Param::axes("Their positions in the result.").times(Arity::AtLeastOne);
const MOVEAXIS: &[Param] =
    &[T, Param::axis("source", "The axis."), Param::axis("destination", "Its place in the result.")];
const TAKE: &[Param] = &[
    T,
    Param::positions("indices", "The positions, which may come from a column."),
    Param::axis("axis", "Without it, the tensor is flattened first.").optional(),
];
const CROP: &[Param] = &[
    T,
    Param::positions("corner", "Where the window starts on each axis. It may come from columns.")
        .times(Arity::AtLeastOne),
    Param::positions("size", "The size of the window on each axis. From columns, it makes the shape vary.")
        .times(Arity::AtLeastOne),
];
const PAD: &[Param] = &[
    T,
    Param::new("widths", "One width, a pair for before and after, or a pair for each axis.", ParamKind::Json),
    Param::text("mode", "`constant`, `edge`, `reflect`, `symmetric` or `wrap`.").or("constant"),
    Param::filler("value", "The constant, which may also stand in place of the mode.").or("0"),
];
const SHUFFLE: &[Param] = &[
    T,
    Param::integer("seed", "An integer of 0 or more."),
    Param::axes("The axes to permute.").times(Arity::PerAxis),
    Param::options(&[Param::text("order", "`keyed`, `numpy` or `mars`.").or("keyed")]),
];

pub(super) const MOVE: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_slice", &[T, Param::text("index", "What NumPy has between the brackets.")], slice)
        .with_summary("NumPy's basic indexing, given as text. `t['...']` is the same.")
        .with_example("tensor_slice(tensor('[[1, 2, 3], [4, 5, 6]]'), '::-1, 1:')", "[[5, 6], [2, 3]]"),
    FunctionSpec::scalar("tensor_reshape", &[T, DIMS], |args| {
        with_constant(args, args.integers("dim")?, reshape_type, compute::reshape)
    })
    .with_summary("Another shape for the same elements. Nothing is copied.")
    .with_example("tensor_reshape([1, 2, 3, 4, 5, 6], 2, -1)", "[[1, 2, 3], [4, 5, 6]]")
    .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_transpose", &[T, Param::axes("By default all, in reverse.")], |args| {
        along_axes(args, transpose_picks)
    })
    .with_summary("Puts the axes in the given order.")
    .with_example("tensor_transpose(tensor('[[1, 2], [3, 4]]'))", "[[1, 3], [2, 4]]"),
    FunctionSpec::scalar("tensor_moveaxis", MOVEAXIS, |args| {
        picking(args, moveaxis_picks(args.tensor_type("t")?.dims(), args.axis("source")?, args.axis("destination")?)?)
    })
    .with_summary("Moves one axis, and leaves the others in order.")
    .with_example("tensor_moveaxis([[[1, 2]]], -1, 0)", "[[[1]], [[2]]]"),
    FunctionSpec::scalar("tensor_flip", &[T, Param::axes("By default all.")], |args| along_axes(args, flip_picks))
        .with_summary("Reverses the given axes.")
        .with_example("tensor_flip(tensor('[[1, 2], [3, 4]]'), 1)", "[[2, 1], [4, 3]]"),
    FunctionSpec::scalar("tensor_squeeze", &[T, Param::axes("By default all of size 1.")], |args| {
        along_axes(args, squeeze_picks)
    })
    .with_summary("Drops axes of size 1. Where sizes vary by row, the axes must be named.")
    .with_example("tensor_squeeze(tensor('[[1], [2]]'))", "[1, 2]"),
    FunctionSpec::scalar("tensor_expand_dims", &[T, NEW_AXES], |args| along_axes(args, expand_dims_picks))
        .with_summary("Adds axes of size 1.")
        .with_example("tensor_expand_dims(tensor('[1, 2]'), -1)", "[[1], [2]]"),
    FunctionSpec::scalar("tensor_take", TAKE, take)
        .with_summary("The given positions along an axis, like `numpy.take`.")
        .with_example("tensor_take(tensor('[[1, 2, 3], [4, 5, 6]]'), [2, 0], 1)", "[[3, 1], [6, 4]]"),
    FunctionSpec::scalar("tensor_crop", CROP, crop)
        .with_usage("t, corner, size [, ...]")
        .with_summary(
            "A window on the leading axes. Write `(t, y, x, height, width)` or `(t, [y, x], \
             [height, width])`.",
        )
        .with_example("tensor_crop(tensor('[[1, 2, 3], [4, 5, 6]]'), 1, 1, 1, 2)", "[[5, 6]]"),
    FunctionSpec::scalar("tensor_pad", PAD, pad)
        .with_summary("Adds a border, like `numpy.pad`.")
        .with_example("tensor_pad(tensor('[1, 2, 3]'), [1, 2], 'reflect')", "[2, 1, 2, 3, 2, 1]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_shuffle", SHUFFLE, shuffle)
        .with_summary("Permutes axes inside each row, the same way in every row.")
        .with_example("tensor_shuffle(tensor('[0, 1, 2, 3, 4]'), 0, 0, 'order=numpy')", "[2, 0, 1, 3, 4]"),
];

fn picking(args: &Args, picks: Vec<Pick>) -> Result<Bound> {
    with_constant(args, picks, reindex_type, reindex)
}

fn along_axes(args: &Args, picks: impl Fn(&[Option<usize>], &[isize]) -> Result<Vec<Pick>>) -> Result<Bound> {
    picking(args, picks(args.tensor_type("t")?.dims(), &args.axes()?)?)
}

fn slice(args: &Args) -> Result<Bound> {
    picking(args, slice_picks(args.tensor_type("t")?.dims(), &args.word("index")?)?)
}

fn take(args: &Args) -> Result<Bound> {
    let axis = args.given("axis", Args::axis)?;
    let ty = take_type(args.tensor_type("t")?, args.tensor_type("indices")?, axis)?;
    Bound::by(ty, move |given| compute::take(&given[0], &given[1], axis))
}

fn crop(args: &Args) -> Result<Bound> {
    let Some(size) = args.written_shape("size")? else {
        let given = args.tensor_types("size");
        let axes = match given[..] {
            [list] if list.rank() == 1 => {
                list.dims()[0].ok_or_else(|| error!(Shape, "give each size from a column by itself"))?
            }
            _ => given.len(),
        };
        let ((size, sizes), (corner, corners)) =
            (PerAxis::new(&given, axes)?, PerAxis::new(&args.tensor_types("corner"), axes)?);
        let ty = crop_each_type(args.tensor_type("t")?, &Vec::from_iter(&corners), &Vec::from_iter(&sizes))?;
        return Bound::by(ty, move |given| {
            let (corners, sizes) = given[1..].split_at(given.len() / 2);
            compute::crop_each(
                &given[0],
                &Vec::from_iter(&corner.split(corners)?),
                &Vec::from_iter(&size.split(sizes)?),
            )
        });
    };
    let (corner, types) = PerAxis::new(&args.tensor_types("corner"), size.len())?;
    Bound::by(crop_type(args.tensor_type("t")?, &Vec::from_iter(&types), &size)?, move |given| {
        compute::crop(&given[0], &Vec::from_iter(&corner.split(&given[1..=given.len() / 2])?), &size)
    })
}

fn pad(args: &Args) -> Result<Bound> {
    #[derive(serde::Deserialize)]
    #[serde(untagged)]
    enum Widths {
        All(usize),
        Both([usize; 1]),
        Pair((usize, usize)),
        PerAxis(Vec<(usize, usize)>),
    }
    let widths = match args.json("widths", "a width of 0 or more, a pair of them, or a pair per axis")? {
        Widths::All(width) | Widths::Both([width]) => vec![(width, width)],
        Widths::Pair(pair) => vec![pair],
        Widths::PerAxis(pairs) => pairs,
    };
    let mode = args.word("mode")?;
    let ty = pad_type(args.tensor_type("t")?, &widths, mode, filler_type(args, "value")?)?;
    Bound::by(ty, move |given| compute::pad(&given[0], &widths, mode, given.get(1)))
}

fn shuffle(args: &Args) -> Result<Bound> {
    let (ty, order) = (args.tensor_type("t")?, args.word("order")?);
    let keys = inner_keys(ty.dims(), args.integer("seed")?, &args.axes()?, order)?;
    Bound::by(ty.clone(), move |given| permute_inside(&given[0], &keys))
}

const JOINED: &[Param] = &[
    Param::operand("a", "The tensors to join.").times(Arity::AtLeastOne),
    Param::axis("axis", "A last integer literal.").optional(),
];

pub(super) const JOIN: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_stack", JOINED, |args| join(args, true))
        .with_usage("a, ... [, axis]")
        .with_summary("Joins tensors along a new axis, by default 0.")
        .with_example("tensor_stack([1, 2], [3, 4], 1)", "[[1, 3], [2, 4]]"),
    FunctionSpec::scalar("tensor_concat", JOINED, |args| join(args, false))
        .with_usage("a, ... [, axis]")
        .with_summary("Joins tensors along an existing axis, by default 0. An axis needs two or more tensors.")
        .with_example("tensor_concat([1, 2], [3])", "[1, 2, 3]"),
    FunctionSpec::scalar("tensor_unstack", &[T, Param::axis("axis", "The axis that goes.").or("0")], unstack)
        .with_summary("A list of the tensors along an axis. `unnest` makes rows of them.")
        .with_example("tensor_unstack(tensor('[[1, 2], [3, 4]]'), 1)", "[[1, 3], [2, 4]]"),
];

fn join(args: &Args, is_new: bool) -> Result<Bound> {
    let (types, axis) = (args.tensor_types("a"), args.given("axis", Args::axis)?);
    let advice = "to append the number, write it in a list, such as [0]";
    ensure!(is_new || types.len() != 1 || axis.is_none(), Value, "one tensor and an axis is ambiguous; {advice}");
    let (axis, kernel) = (axis.unwrap_or(0), if is_new { compute::stack } else { compute::concat });
    Bound::by(join_type(&types, axis, is_new)?, move |given| kernel(&Vec::from_iter(given), axis))
}

fn unstack(args: &Args) -> Result<Bound> {
    let axis = args.axis("axis")?;
    Bound::groups(unstack_type(args.tensor_type("t")?, axis)?, move |given| compute::unstack(&given[0], axis))
}
