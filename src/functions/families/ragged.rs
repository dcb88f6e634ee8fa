//! Functions between lists and tensors of one length.

use super::inspect::shape;
use super::shared::{T, filler_type};
use crate::compute::inspect::row_lengths_type;
use crate::compute::loops::padding::{pad_mask_type, pad_to_type};
use crate::compute::manipulate::reshape::merge_dims_type;
use crate::compute::ragged::trim::{trim_type, truncate_type};
use crate::functions::{Args, Arity, Bound, FunctionSpec, Growth, Param};
use crate::types::shape::from_signed;
use crate::{Result, TensorArray, compute};

const LENGTH: Param = Param::integers(
    "length",
    "One length, or a list with one for each leading axis. An axis without one, or with -1, is padded \
             to the row's longest list.",
);
const PAD_SIDE: Param = Param::text("pad_side", "Where to pad: `left` or `right`.").or("right");
const CUT_SIDE: Param = Param::text("cut_side", "Where to cut.").or("right");
const PAD_TO: &[Param] = &[T, LENGTH, Param::filler("value", "What to pad with.").or("0"), PAD_SIDE, CUT_SIDE];
const TRIM: &[Param] = &[
    T,
    Param::filler("padding", "What to strip.").or("0"),
    Param::options(&[Param::text("by", "With `length`, the second argument holds the lengths to keep.").or("padding")]),
];
const LIST_AXIS: Param = Param::axis("axis", "By default axis 1, or axis 0 of a vector.").optional();
const MERGED: Param = Param::axes("An outer and an inner axis, both included.").times(Arity::PerAxis);

pub(super) const RAGGED: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_pad_to", PAD_TO, pad_to)
        .with_summary("Pads or cuts to a length. The result is fixed once every ragged axis has one.")
        .with_example("tensor_pad_to([5], 3, 0, 'left')", "[0, 0, 5]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_pad_mask", &[T, LENGTH, PAD_SIDE, CUT_SIDE], pad_mask)
        .with_summary("True where `tensor_pad_to` keeps an item, and false where it pads.")
        .with_example("tensor_pad_mask([5], 3, 'left')", "[false, false, true]"),
    FunctionSpec::scalar("tensor_trim", TRIM, trim)
        .with_summary("Strips trailing padding, into a ragged tensor.")
        .with_example("tensor_trim(tensor('[[5, 0, 7, 0], [0, 0, 0, 0]]'))", "[[5, 0, 7], []]"),
    FunctionSpec::scalar("tensor_row_lengths", &[T, LIST_AXIS], row_lengths)
        .with_summary("The length of each list on an axis.")
        .with_example("tensor_row_lengths(tensor_ragged('[[1, 2], [], [3]]'))", "[2, 0, 1]"),
    FunctionSpec::scalar("tensor_bounding_shape", &[T], shape)
        .with_summary("The smallest dense shape that holds the tensor, as a list.")
        .with_example("tensor_bounding_shape(tensor_ragged('[[1, 2], [], [3]]'))", "[3, 2]"),
    FunctionSpec::scalar("tensor_merge_dims", &[T, MERGED], merge_dims)
        .with_summary("Joins a run of axes into one.")
        .with_example("tensor_merge_dims(tensor_ragged('[[1, 2], [], [3]]'), 0, 1)", "[1, 2, 3]"),
];

fn lengths(args: &Args) -> Result<Vec<Option<usize>>> {
    let length = |given: i64| if given == -1 { Ok(None) } else { from_signed(&[given]).map(|sizes| Some(sizes[0])) };
    args.integers("length")?.into_iter().map(length).collect()
}

fn pad_to(args: &Args) -> Result<Bound> {
    let (pad, cut, lengths) = (args.word("pad_side")?, args.word("cut_side")?, lengths(args)?);
    let ty = pad_to_type(args.tensor_type("t")?, &lengths, filler_type(args, "value")?)?;
    Bound::by(ty, move |given| compute::pad_to(&given[0], &lengths, given.get(1), pad, cut))
}

fn pad_mask(args: &Args) -> Result<Bound> {
    let (pad, cut, lengths) = (args.word("pad_side")?, args.word("cut_side")?, lengths(args)?);
    Bound::by(pad_mask_type(args.tensor_type("t")?, &lengths)?, move |given| {
        compute::pad_mask(&given[0], &lengths, pad, cut)
    })
}

words! {
    enum TrimBy {
        Padding = "padding",
        Length = "length",
    }
}

fn trim(args: &Args) -> Result<Bound> {
    let ty = args.tensor_type("t")?;
    if args.word::<TrimBy>("by")? == TrimBy::Length {
        return Bound::by(truncate_type(ty, args.tensor_type("padding")?)?, |given| {
            compute::truncate(&given[0], &given[1])
        });
    }
    let zero = TensorArray::zero(ty.dtype())?;
    let ty = trim_type(ty, filler_type(args, "padding")?.unwrap_or(&zero.ty))?;
    Bound::by(ty, move |given| compute::trim(&given[0], given.get(1).unwrap_or(&zero)))
}

fn row_lengths(args: &Args) -> Result<Bound> {
    let ty = args.tensor_type("t")?;
    let axis = args.given("axis", Args::axis)?.unwrap_or((ty.rank() > 1).into());
    Bound::by(row_lengths_type(ty, axis)?, move |given| compute::row_lengths(&given[0], axis))
}

fn merge_dims(args: &Args) -> Result<Bound> {
    let axes = args.axes()?;
    let [outer, inner] = axes[..] else { bail!(Axis, "expected an outer and an inner axis, but got {axes:?}") };
    Bound::by(merge_dims_type(args.tensor_type("t")?, outer, inner)?, move |given| {
        compute::merge_dims(&given[0], outer, inner)
    })
}
