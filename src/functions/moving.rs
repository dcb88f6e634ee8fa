//! Functions that move, join and pad elements.

use std::ops::Range;

use super::constants::required;
use super::{Call, Value, specs};
use crate::compute::PadMode;
use crate::types::shape;
use crate::{Index, IndexItem, Result, TensorArray, compute};

specs! { MOVE, Scalar:
    tensor_slice("t, index"), "NumPy's basic indexing, given as text. `t['...']` is the same.",
    "tensor_slice(tensor('[[1, 2, 3], [4, 5, 6]]'), '::-1, 1:')" => "[[5, 6], [2, 3]]",
    |call| compute::slice(&call.tensor(0)?, &required(call.word(1)?)?);

    tensor_reshape("t, dim..."), "Another shape for the same elements, with at most one size of -1. Nothing is copied.",
    "tensor_reshape([1, 2, 3, 4, 5, 6], 2, -1)" => "[[1, 2, 3], [4, 5, 6]]",
    |call| compute::reshape(&call.tensor(0)?, &call.integers(1..call.len())?);

    tensor_transpose("t [, axis...]"), "Puts the axes in the given order, by default in reverse.",
    "tensor_transpose(tensor('[[1, 2], [3, 4]]'))" => "[[1, 3], [2, 4]]", |call| along_axes(call, compute::transpose);

    tensor_flip("t [, axis...]"), "Reverses the given axes, by default all.",
    "tensor_flip(tensor('[[1, 2], [3, 4]]'), 1)" => "[[2, 1], [4, 3]]", |call| along_axes(call, compute::flip);

    tensor_squeeze("t [, axis...]"), "Drops axes of size 1, by default all of them. Where sizes vary by row, the axes must be named.",
    "tensor_squeeze(tensor('[[1], [2]]'))" => "[1, 2]", |call| along_axes(call, compute::squeeze);

    tensor_expand_dims("t, axis [, axis...]"), "Adds axes of size 1 at the given positions of the result.",
    "tensor_expand_dims(tensor('[1, 2]'), -1)" => "[[1], [2]]", |call| along_axes(call, compute::expand_dims);

    tensor_take("t, indices [, axis]"), "The given positions along an axis, or of the flattened tensor. The indices may come from a column.",
    "tensor_take(tensor('[[1, 2, 3], [4, 5, 6]]'), [2, 0], 1)" => "[[3, 1], [6, 4]]",
    |call| compute::take(&call.tensor(0)?, &integers_or_json(call, 1)?, call.axis(2)?);

    tensor_crop("t, corner, size [, ...]"),
    "A window of a fixed size on the leading axes, whose corner may come from columns. Write `(t, y, x, height, width)` or `(t, [y, x], [height, width])`.",
    "tensor_crop(tensor('[[1, 2, 3], [4, 5, 6]]'), 1, 1, 1, 2)" => "[[5, 6]]", crop;

    tensor_pad("t, widths [, mode [, value]]"),
    "Adds a border, like `numpy.pad`. The mode is `constant`, `edge`, `reflect`, `symmetric` or `wrap`; a number in its place is the constant.",
    "tensor_pad(tensor('[1, 2, 3]'), [1, 2], 'reflect')" => "[2, 1, 2, 3, 2, 1]", pad;

    tensor_shuffle("t, seed, axis... [, options]"),
    "Permutes axes inside each row, the same way in every row. The option is `order=keyed`, `numpy` or `mars`.",
    "tensor_shuffle(tensor('[0, 1, 2, 3, 4]'), 0, 0, 'order=numpy')" => "[2, 0, 1, 3, 4]", shuffle;
}

fn along_axes(call: &Call, kernel: fn(&TensorArray, &[isize]) -> Result<TensorArray>) -> Result<TensorArray> {
    kernel(&call.tensor(0)?, &call.axes(1..call.len())?)
}

fn integers_or_json(call: &Call, position: usize) -> Result<TensorArray> {
    if call.is_text(position) {
        TensorArray::from_json(&required(call.text(position)?)?, None)
    } else {
        call.integer_tensor(position)
    }
}

/// A column of integers for each axis, given one by one or as one list.
pub(super) fn per_axis(call: &Call, positions: Range<usize>) -> Result<Vec<TensorArray>> {
    let given = positions.map(|position| integers_or_json(call, position)).collect::<Result<Vec<_>>>()?;
    match &given[..] {
        [list] if list.ty.rank() == 1 => split_list(list, list.ty.size().unwrap_or(call.tensor(0)?.ty.rank())),
        _ => Ok(given),
    }
}

fn split_list(list: &TensorArray, count: usize) -> Result<Vec<TensorArray>> {
    let list = list.as_rectangular(&[Some(count)])?;
    (0..count as i64).map(|nth| compute::slice(&list, &Index::new([IndexItem::At(nth)]))).collect()
}

fn crop(call: &Call) -> Result<TensorArray> {
    ensure!(call.len() % 2 == 1, Value, "expected as many sizes as corner positions");
    let middle = call.len().div_ceil(2);
    let size = call.sizes(middle..call.len())?;
    let first = integers_or_json(call, 1)?;
    let corner =
        if middle == 2 && first.ty.rank() == 1 { split_list(&first, size.len())? } else { per_axis(call, 1..middle)? };
    compute::crop(&call.tensor(0)?, &corner.iter().collect::<Vec<_>>(), &size)
}

fn pad(call: &Call) -> Result<TensorArray> {
    #[derive(serde::Deserialize)]
    #[serde(untagged)]
    enum Widths {
        All(usize),
        Both([usize; 1]),
        Pair((usize, usize)),
        PerAxis(Vec<(usize, usize)>),
    }
    let widths = match call.json(1, "a width of 0 or more, a pair of them, or a pair per axis")? {
        Widths::All(width) | Widths::Both([width]) => vec![(width, width)],
        Widths::Pair(pair) => vec![pair],
        Widths::PerAxis(pairs) => pairs,
    };
    let (mode, value) =
        if call.is_text(2) || call.len() > 3 { (required(call.word(2)?)?, 3) } else { (PadMode::Constant, 2) };
    compute::pad(&call.tensor(0)?, &widths, mode, call.optional_tensor(value)?.as_ref())
}

fn shuffle(call: &Call) -> Result<TensorArray> {
    let (axes, mut options) = call.axes_and_options(2)?;
    let order = options.value("order")?.unwrap_or_default();
    options.finish()?;
    compute::shuffle_axes(&call.tensor(0)?, call.seed(1)?, &axes, order)
}

specs! { JOIN, Scalar:
    tensor_stack("a, ... [, axis]"), "Joins tensors along a new axis, by default 0. A last integer literal is the axis.",
    "tensor_stack([1, 2], [3, 4], 1)" => "[[1, 3], [2, 4]]", |call| join(call, compute::stack);

    tensor_concat("a, ... [, axis]"), "Joins tensors along an existing axis, by default 0. After two or more, a last integer literal is the axis.",
    "tensor_concat([1, 2], [3])" => "[1, 2, 3]", concat;

    tensor_unstack("t [, axis]"), "A list of the tensors along an axis, by default 0. `unnest` makes rows of them.",
    "tensor_unstack(tensor('[[1, 2], [3, 4]]'), 1)" => "[[1, 3], [2, 4]]",
    |call| compute::unstack(&call.tensor(0)?, call.axis(1)?.unwrap_or(0)).map(Value::Groups);
}

fn ends_with_axis(call: &Call) -> bool {
    call.arguments.last().is_some_and(|last| last.is_bare && last.field.data_type().is_integer())
}

fn concat(call: &Call) -> Result<TensorArray> {
    let advice = "to append the number, write it in a list, such as [0]";
    ensure!(call.len() != 2 || !ends_with_axis(call), Value, "one tensor and an axis is ambiguous; {advice}");
    join(call, compute::concat)
}

fn join(call: &Call, kernel: fn(&[&TensorArray], isize) -> Result<TensorArray>) -> Result<TensorArray> {
    let count = call.len() - usize::from(ends_with_axis(call));
    kernel(&call.operands(0..count, true)?.iter().collect::<Vec<_>>(), call.axis(count)?.unwrap_or(0))
}

specs! { RAGGED, Scalar:
    tensor_pad_to("t, length [, value [, pad_side [, cut_side]]]"),
    "Pads or cuts to a length, by default with 0 and on the `right`. The result is fixed once every ragged axis has a length: give nested lists a list of lengths. An axis without one, or with -1, is padded to the row's longest list.",
    "tensor_pad_to([5], 3, 0, 'left')" => "[0, 0, 5]",
    |call| {
        let (pad, cut) = (call.word(3)?.unwrap_or_default(), call.word(4)?.unwrap_or_default());
        compute::pad_to(&call.tensor(0)?, &lengths(call)?, call.optional_tensor(2)?.as_ref(), pad, cut)
    };

    tensor_pad_mask("t, length [, pad_side [, cut_side]]"), "True where `tensor_pad_to` keeps an item, and false where it pads.",
    "tensor_pad_mask([5], 3, 'left')" => "[false, false, true]",
    |call| compute::pad_mask(&call.tensor(0)?, &lengths(call)?, call.word(2)?.unwrap_or_default(), call.word(3)?.unwrap_or_default());

    tensor_trim("t [, padding [, options]]"),
    "Strips trailing padding, by default 0, into a ragged tensor. With the option `by=length` the second argument holds the lengths to keep.",
    "tensor_trim(tensor('[[5, 0, 7, 0], [0, 0, 0, 0]]'))" => "[[5, 0, 7], []]", trim;

    tensor_row_lengths("t [, axis]"), "The length of each list on an axis: by default axis 1, or axis 0 of a vector.",
    "tensor_row_lengths(tensor_ragged('[[1, 2], [], [3]]'))" => "[2, 0, 1]",
    |call| {
        let tensors = call.tensor(0)?;
        compute::row_lengths(&tensors, call.axis(1)?.unwrap_or((tensors.ty.rank() > 1).into()))
    };

    tensor_bounding_shape("t"), "The smallest dense shape that holds the tensor, as a list.",
    "tensor_bounding_shape(tensor_ragged('[[1, 2], [], [3]]'))" => "[3, 2]",
    |call| compute::bounding_shape(&call.tensor(0)?).map(Value::Lists);

    tensor_merge_dims("t, axis..."), "Joins the axes from an outer to an inner one, both included, into one.",
    "tensor_merge_dims(tensor_ragged('[[1, 2], [], [3]]'), 0, 1)" => "[1, 2, 3]",
    |call| match call.axes(1..call.len())?[..] {
        [outer, inner] => compute::merge_dims(&call.tensor(0)?, outer, inner),
        ref other => bail!(Axis, "expected an outer and an inner axis, but got {other:?}"),
    };
}

fn lengths(call: &Call) -> Result<Vec<Option<usize>>> {
    let length =
        |given: i64| if given == -1 { Ok(None) } else { shape::from_signed(&[given]).map(|sizes| Some(sizes[0])) };
    call.integers(1..2)?.into_iter().map(length).collect()
}

words! {
    enum TrimBy {
        Padding = "padding",
        Length = "length",
    }
}

fn trim(call: &Call) -> Result<TensorArray> {
    let (tensors, mut options) = (call.tensor(0)?, call.options(2)?);
    let by = options.value("by")?.unwrap_or_default();
    options.finish()?;
    match by {
        TrimBy::Padding => {
            compute::trim(&tensors, &call.optional_tensor(1)?.map_or_else(|| TensorArray::zero(tensors.dtype()), Ok)?)
        }
        TrimBy::Length => compute::truncate(&tensors, &call.integer_tensor(1)?),
    }
}
