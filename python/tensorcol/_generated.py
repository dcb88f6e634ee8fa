"""Generated from the function table by `TENSORCOL_BLESS=1 cargo test generated`.

Axis 0 is the first axis inside a row. Several names hide builtins here, as they do in NumPy.
"""

from typing import Any

from ._column import Column
from ._operands import aligned, axes_and_options, constant, literal, literals, named_dtype, rows
from ._table import Axes, Sizes, run, sizes_of


def full(shape: Sizes, value: Any, dtype: Any = None) -> Column:
    """A tensor of one shape filled with a value.

    In SQL: `tensor_full(shape, value [, dtype])`, with:

    - `shape`: The sizes.
    - `value`: What is broadcast to them.
    - `dtype`: The element type.
    """
    return run("full", literal(shape), constant(value), *literals(named_dtype(dtype)))


def shape(t: Any) -> Column:
    """The shape as a list. For a ragged tensor it is the bounding shape.

    In SQL: `tensor_shape(t)`, with:

    - `t`: The tensors.
    """
    return run("shape", rows(t))


def rank(t: Any) -> Column:
    """The number of axes.

    In SQL: `tensor_rank(t)`, with:

    - `t`: The tensors.
    """
    return run("rank", rows(t))


def size(t: Any) -> Column:
    """The number of elements, unstored ones included.

    In SQL: `tensor_size(t)`, with:

    - `t`: The tensors.
    """
    return run("size", rows(t))


def dtype(t: Any) -> Column:
    """The element type, under NumPy's name.

    In SQL: `tensor_dtype(t)`, with:

    - `t`: The tensors.
    """
    return run("dtype", rows(t))


def type(t: Any) -> Column:
    """The layout, element type and sizes of the column, with `?` for a size that varies.

    In SQL: `tensor_type(t)`, with:

    - `t`: The tensors.
    """
    return run("type", rows(t))


def nnz(t: Any) -> Column:
    """The stored entries of a sparse tensor, or the non-zero elements of any other.

    In SQL: `tensor_nnz(t)`, with:

    - `t`: The tensors.
    """
    return run("nnz", rows(t))


def get(t: Any, *index: Any) -> Column:
    """One element. Indices may come from columns, and an unstored entry is 0.

    In SQL: `tensor_get(t, index...)`, with:

    - `t`: The tensors.
    - `index`: The position on each axis. Negatives count from the end.
    """
    return run("get", rows(t), *map(constant, index))


def indices(t: Any) -> Column:
    """The flat indices of a sparse tensor's stored entries, as a list.

    In SQL: `tensor_indices(t)`, with:

    - `t`: The tensors.
    """
    return run("indices", rows(t))


def values(t: Any) -> Column:
    """The stored elements in row-major order, as a flat list.

    In SQL: `tensor_values(t)`, with:

    - `t`: The tensors.
    """
    return run("values", rows(t))


def cast(t: Any, dtype: Any) -> Column:
    """Changes the element type. Fractions are cut off; a value out of range is an error.

    In SQL: `tensor_cast(t, dtype)`, with:

    - `t`: The tensors.
    - `dtype`: The new element type.
    """
    return run("cast", rows(t), literal(named_dtype(dtype)))


def to_dense(t: Any) -> Column:
    """Fills unstored entries with zero, or pads a ragged tensor to its bounding shape.

    In SQL: `tensor_to_dense(t)`, with:

    - `t`: The tensors.
    """
    return run("to_dense", rows(t))


def to_sparse(t: Any) -> Column:
    """Stores the non-zero elements of a dense tensor, or all elements of a ragged one.

    In SQL: `tensor_to_sparse(t)`, with:

    - `t`: The tensors.
    """
    return run("to_sparse", rows(t))


def to_list(t: Any) -> Column:
    """Ordinary nested lists, for SQL's list functions and operators.

    In SQL: `tensor_to_list(t)`, with:

    - `t`: The tensors.
    """
    return run("to_list", rows(t))


def to_json(t: Any) -> Column:
    """JSON text, as `--format jsonl` prints it.

    In SQL: `tensor_to_json(t)`, with:

    - `t`: The tensors.
    """
    return run("to_json", rows(t))


def fill_null(t: Any, value: Any) -> Column:
    """Replaces null elements with a value, and null lists with empty ones. A null row stays null.

    In SQL: `tensor_fill_null(t, value)`, with:

    - `t`: The tensors.
    - `value`: A plain value.
    """
    return run("fill_null", rows(t), constant(value))


def reshape(t: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    """Another shape for the same elements. Nothing is copied.

    In SQL: `tensor_reshape(t, dim...)`, with:

    - `t`: The tensors.
    - `dim`: The new sizes, of which one may be -1.
    """
    return run("reshape", rows(t), *sizes_of(sizes, shape))


def transpose(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Puts the axes in the given order.

    In SQL: `tensor_transpose(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all, in reverse.
    """
    return run("transpose", rows(t), *axes_and_options(axes, axis))


def flip(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Reverses the given axes.

    In SQL: `tensor_flip(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    """
    return run("flip", rows(t), *axes_and_options(axes, axis))


def squeeze(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Drops axes of size 1. Where sizes vary by row, the axes must be named.

    In SQL: `tensor_squeeze(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all of size 1.
    """
    return run("squeeze", rows(t), *axes_and_options(axes, axis))


def expand_dims(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Adds axes of size 1.

    In SQL: `tensor_expand_dims(t, axis [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: Their positions in the result.
    """
    return run("expand_dims", rows(t), *axes_and_options(axes, axis))


def take(t: Any, indices: Any, axis: int | None = None) -> Column:
    """The given positions along an axis, like `numpy.take`.

    In SQL: `tensor_take(t, indices [, axis])`, with:

    - `t`: The tensors.
    - `indices`: The positions, which may come from a column.
    - `axis`: Without it, the tensor is flattened first.
    """
    return run("take", rows(t), constant(indices), *literals(axis))


def pad_mask(t: Any, length: Sizes, pad_side: str = "right", cut_side: str = "right") -> Column:
    """True where `tensor_pad_to` keeps an item, and false where it pads.

    In SQL: `tensor_pad_mask(t, length [, pad_side [, cut_side]])`, with:

    - `t`: The tensors.
    - `length`: One length, or a list with one for each leading axis. An axis without one, or with -1, is padded to the
    row's longest list.
    - `pad_side`: Where to pad: `left` or `right`. By default `right`.
    - `cut_side`: Where to cut. By default `right`.
    """
    return run("pad_mask", rows(t), literal(length), *literals(pad_side, cut_side))


def row_lengths(t: Any, axis: int | None = None) -> Column:
    """The length of each list on an axis.

    In SQL: `tensor_row_lengths(t [, axis])`, with:

    - `t`: The tensors.
    - `axis`: By default axis 1, or axis 0 of a vector.
    """
    return run("row_lengths", rows(t), *literals(axis))


def bounding_shape(t: Any) -> Column:
    """The smallest dense shape that holds the tensor, as a list.

    In SQL: `tensor_bounding_shape(t)`, with:

    - `t`: The tensors.
    """
    return run("bounding_shape", rows(t))


def from_text(text: Any) -> Column:
    """The code points of each text.

    In SQL: `tensor_from_text(text)`, with:

    - `text`: Text or UTF-8 bytes, or lists of them.
    """
    return run("from_text", rows(text))


def to_text(t: Any) -> Column:
    """The text that the code points on the last axis spell.

    In SQL: `tensor_to_text(t)`, with:

    - `t`: The tensors.
    """
    return run("to_text", rows(t))


def label_name(id: Any, names: Any = None) -> Column:
    """The name of a class number. By default the names come from the column's metadata.

    In SQL: `label_name(id [, names])`, with:

    - `id`: Class numbers.
    - `names`: The name of each class, as a list literal or JSON text.
    """
    return run("label_name", rows(id), *literals(names))


def label_id(name: Any, names: Any) -> Column:
    """The number of a class name. The result carries the names in its metadata.

    In SQL: `label_id(name, names)`, with:

    - `name`: Class names.
    - `names`: The name of each class, as a list literal or JSON text.
    """
    return run("label_id", rows(name), literal(names))


def equal(a: Any, b: Any, equal_nan: bool = False) -> Column:
    """Whether shapes and values are the same, across layouts and element types. SQL's `=` is the same.

    In SQL: `tensor_equal(a, b [, equal_nan])`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    - `equal_nan`: Makes NaN equal to NaN.
    """
    return run("equal", *aligned(a, b), *literals(equal_nan))


def identical(a: Any, b: Any) -> Column:
    """Like `tensor_equal`, but element type, layout and stored entries must be the same too.

    In SQL: `tensor_identical(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("identical", *aligned(a, b))


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Column:
    """Like `numpy.allclose`.

    In SQL: `tensor_allclose(a, b [, rtol [, atol [, equal_nan]]])`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    - `rtol`: The tolerance relative to `b`. By default `1e-5`.
    - `atol`: The absolute tolerance. By default `1e-8`.
    - `equal_nan`: Makes NaN equal to NaN.
    """
    return run("allclose", *aligned(a, b), *literals(rtol, atol, equal_nan))


def add(a: Any, b: Any) -> Column:
    """`a + b`, with broadcasting. Integers wrap around.

    In SQL: `tensor_add(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("add", *aligned(a, b))


def subtract(a: Any, b: Any) -> Column:
    """`a - b`.

    In SQL: `tensor_subtract(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("subtract", *aligned(a, b))


def multiply(a: Any, b: Any) -> Column:
    """`a * b`. The product is sparse if either is.

    In SQL: `tensor_multiply(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("multiply", *aligned(a, b))


def divide(a: Any, b: Any) -> Column:
    """`a / b`, in floats. The unstored entries of a sparse `a` stay 0 whatever `b` is, as in SciPy.

    In SQL: `tensor_divide(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("divide", *aligned(a, b))


def maximum(a: Any, b: Any) -> Column:
    """The larger element, or NaN if either is.

    In SQL: `tensor_maximum(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("maximum", *aligned(a, b))


def minimum(a: Any, b: Any) -> Column:
    """The smaller element, or NaN if either is.

    In SQL: `tensor_minimum(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("minimum", *aligned(a, b))


def power(a: Any, b: Any) -> Column:
    """`a` to the power `b`.

    In SQL: `tensor_power(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("power", *aligned(a, b))


def abs(t: Any) -> Column:
    """The absolute value.

    In SQL: `tensor_abs(t)`, with:

    - `t`: The tensors.
    """
    return run("abs", rows(t))


def sqrt(t: Any) -> Column:
    """The square root.

    In SQL: `tensor_sqrt(t)`, with:

    - `t`: The tensors.
    """
    return run("sqrt", rows(t))


def exp(t: Any) -> Column:
    """The exponential.

    In SQL: `tensor_exp(t)`, with:

    - `t`: The tensors.
    """
    return run("exp", rows(t))


def log(t: Any) -> Column:
    """The natural logarithm.

    In SQL: `tensor_log(t)`, with:

    - `t`: The tensors.
    """
    return run("log", rows(t))


def round(t: Any, decimals: int = 0) -> Column:
    """Rounds, halves to the even neighbour.

    In SQL: `tensor_round(t [, decimals])`, with:

    - `t`: The tensors.
    - `decimals`: The places after the point. Negatives round to tens and so on. By default `0`.
    """
    return run("round", rows(t), *literals(decimals))


def greater(a: Any, b: Any) -> Column:
    """`a > b`, as booleans.

    In SQL: `tensor_greater(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("greater", *aligned(a, b))


def less(a: Any, b: Any) -> Column:
    """`a < b`, as booleans.

    In SQL: `tensor_less(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("less", *aligned(a, b))


def eq(a: Any, b: Any) -> Column:
    """Whether each pair of elements is equal, like NumPy's `==`. It takes text too.

    In SQL: `tensor_eq(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("eq", *aligned(a, b))


def ne(a: Any, b: Any) -> Column:
    """Whether each pair of elements differs, like NumPy's `!=`.

    In SQL: `tensor_ne(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("ne", *aligned(a, b))


def isnan(t: Any) -> Column:
    """Whether each element is NaN.

    In SQL: `tensor_isnan(t)`, with:

    - `t`: The tensors.
    """
    return run("isnan", rows(t))


def where(condition: Any, a: Any, b: Any) -> Column:
    """Elements of `a` where the condition holds, and of `b` elsewhere.

    In SQL: `tensor_where(condition, a, b)`, with:

    - `condition`: Booleans, or numbers that count if they are not 0.
    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("where", *aligned(condition, a, b))


def one_hot(t: Any, depth: int, dtype: Any = None) -> Column:
    """A new last axis with 1 at each class number.

    In SQL: `tensor_one_hot(t, depth [, dtype])`, with:

    - `t`: Class numbers.
    - `depth`: The number of classes.
    - `dtype`: The element type. By default `float32`.
    """
    return run("one_hot", rows(t), literal(depth), *literals(named_dtype(dtype)))


def softmax(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """The softmax over axes.

    In SQL: `tensor_softmax(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default the last.
    """
    return run("softmax", rows(t), *axes_and_options(axes, axis))


def sum(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The sum. Integers widen to 64 bits. In every reduction a sparse tensor stays sparse unless every axis goes, so
    divide by `tensor_to_dense(tensor_sum(t, 1, 'keepdims'))`.

    In SQL: `tensor_sum(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("sum", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def mean(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The mean.

    In SQL: `tensor_mean(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("mean", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def min(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The minimum. An empty list gives null.

    In SQL: `tensor_min(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("min", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def max(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The maximum. An empty list gives null.

    In SQL: `tensor_max(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("max", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def prod(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The product.

    In SQL: `tensor_prod(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("prod", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def std(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None, ddof: int | None = None) -> Column:
    """The standard deviation.

    In SQL: `tensor_std(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `ddof`: An option. What is taken from the count. By default `0`.
    """
    return run("std", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ddof=ddof))


def argmax(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The first position of the maximum.

    In SQL: `tensor_argmax(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("argmax", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def argmin(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """The first position of the minimum.

    In SQL: `tensor_argmin(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("argmin", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def any(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """Whether any element is true or non-zero.

    In SQL: `tensor_any(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("any", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def all(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
    """Whether every element is true or non-zero.

    In SQL: `tensor_all(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    """
    return run("all", rows(t), *axes_and_options(axes, axis, keepdims=keepdims))


def norm(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    ord: float | str | None = None,
) -> Column:
    """The Euclidean norm, or that of `ord`. An empty list gives 0. Spectral norms are not offered.

    In SQL: `tensor_norm(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `ord`: An option. A number, `inf` or `fro`, as for `numpy.linalg.norm`.
    """
    return run("norm", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ord=ord))


def normalize(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Scales to a Euclidean length of 1 over axes. A zero tensor stays zero.

    In SQL: `tensor_normalize(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    """
    return run("normalize", rows(t), *axes_and_options(axes, axis))


def stack_agg(t: Any) -> Column:
    """Stacks a group's tensors along a new first axis, in the order of an ORDER BY inside the call. Every aggregate
    skips null rows.

    In SQL: `tensor_stack_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("stack_agg", rows(t))


def concat_agg(t: Any) -> Column:
    """Concatenates a group's tensors along their first axis, in the order of an ORDER BY inside the call.

    In SQL: `tensor_concat_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("concat_agg", rows(t))


def sum_agg(t: Any) -> Column:
    """The sum at each position. Floats are added up in `float64`, and fixed `float64` ones with compensation.

    In SQL: `tensor_sum_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("sum_agg", rows(t))


def mean_agg(t: Any) -> Column:
    """The mean at each position. Over ragged rows, a position counts only the rows that have it.

    In SQL: `tensor_mean_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("mean_agg", rows(t))


def min_agg(t: Any) -> Column:
    """The minimum at each position.

    In SQL: `tensor_min_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("min_agg", rows(t))


def max_agg(t: Any) -> Column:
    """The maximum at each position.

    In SQL: `tensor_max_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("max_agg", rows(t))
