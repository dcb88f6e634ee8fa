"""The function table, with Python's signatures. Axis 0 is the first axis inside a row.

Several names hide builtins here, as they do in NumPy.
"""

import builtins
import json
import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from . import _native
from ._column import Column
from ._importing import import_arrow, is_arrow
from ._nested import is_list, leaves
from ._operands import (
    Argument,
    aligned,
    axes_and_options,
    call,
    constant,
    index_text,
    literal,
    literals,
    named_dtype,
    option_text,
    rank_of,
    rows,
)
from ._unstacked import Unstacked

Axes: TypeAlias = int | Sequence[int] | None
Sizes: TypeAlias = int | Sequence[int] | str
_Function = TypeVar("_Function", bound=Callable[..., Any])

_TABLE = {name.removeprefix("tensor_"): (name, summary, sql) for name, summary, sql in _native.describe_functions()}


def documented(function: _Function, name: str = "") -> _Function:
    """Gives a function its name, and the table's words as its docstring, before any of its own."""
    function.__name__ = function.__qualname__ = name = name or function.__name__
    _, summary, signature = _TABLE[name]
    function.__doc__ = "\n\n".join(filter(None, [summary, function.__doc__, f"In SQL: `{signature}`."]))
    return function


def run(name: str, *arguments: Argument) -> Column:
    """Calls a function of the table by its name in Python."""
    return Column(call(_TABLE[name][0], arguments))


class _Unary(Protocol):
    def __call__(self, t: Any) -> Column: ...


class _Binary(Protocol):
    def __call__(self, a: Any, b: Any) -> Column: ...


class _AlongAxes(Protocol):
    def __call__(self, t: Any, *axes: Axes, axis: Axes = None) -> Column: ...


class _Reduction(Protocol):
    def __call__(self, t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column: ...


class _Join(Protocol):
    def __call__(self, *tensors: Any, axis: int | None = None) -> Column: ...


def _unary(name: str) -> _Unary:
    def function(t: Any) -> Column:
        return run(name, rows(t))

    return documented(function, name)


def _binary(name: str) -> _Binary:
    def function(a: Any, b: Any) -> Column:
        return run(name, *aligned(a, b))

    return documented(function, name)


def _between_tensors(name: str, operands: Callable[[Any, Any], Sequence[Argument]]) -> _Binary:
    def function(a: Any, b: Any) -> Column:
        """A vector that is no column is one row."""
        return run(name, *operands(a, b))

    return documented(function, name)


def _factors(a: Any, b: Any) -> list[Argument]:
    left = constant(a) if is_arrow(b) else rows(a)
    return [left if rank_of(left) else constant(a), constant(b)]


def _points(a: Any, b: Any) -> list[Argument]:
    whole = [constant(a), constant(b)]
    return aligned(a, b) if is_arrow(a) or is_arrow(b) or builtins.max(map(rank_of, whole)) > 1 else whole


def _along_axes(name: str) -> _AlongAxes:
    def function(t: Any, *axes: Axes, axis: Axes = None) -> Column:
        return run(name, rows(t), *axes_and_options(axes, axis))

    return documented(function, name)


def _reduction(name: str) -> _Reduction:
    def function(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None) -> Column:
        return run(name, rows(t), *axes_and_options(axes, axis, keepdims=keepdims))

    return documented(function, name)


def _join(name: str) -> _Join:
    def function(*tensors: Any, axis: int | None = None) -> Column:
        """The tensors come one by one or as one list."""
        if axis is None and len(tensors) > 1 and isinstance(tensors[-1], int | np.integer):
            if name == "concat" and len(tensors) == 2 and not isinstance(tensors[0], list | tuple):
                raise ValueError("concat: one tensor and an axis is ambiguous; put a number to append in a list")
            tensors, axis = tensors[:-1], int(tensors[-1])
        if len(tensors) == 1 and isinstance(tensors[0], list | tuple):
            tensors = tuple(tensors[0])
        if not tensors:
            raise ValueError(f"{name}: expected at least one tensor")
        operands = aligned(*tensors)
        if name == "concat" and len(operands) == 1:
            # SQL takes no axis after one tensor. An axis that the tensor has changes nothing.
            run(name, *operands, *operands, literal(axis or 0))
            return run(name, *operands)
        return run(name, *operands, literal(axis or 0))

    return documented(function, name)


shape, rank, size, dtype = _unary("shape"), _unary("rank"), _unary("size"), _unary("dtype")
type, nnz, indices, values = _unary("type"), _unary("nnz"), _unary("indices"), _unary("values")
to_dense, to_sparse, to_list, to_json = _unary("to_dense"), _unary("to_sparse"), _unary("to_list"), _unary("to_json")
bounding_shape, to_text = _unary("bounding_shape"), _unary("to_text")
abs, sqrt, exp, log, isnan = _unary("abs"), _unary("sqrt"), _unary("exp"), _unary("log"), _unary("isnan")
stack_agg, concat_agg, sum_agg = _unary("stack_agg"), _unary("concat_agg"), _unary("sum_agg")
mean_agg, min_agg, max_agg = _unary("mean_agg"), _unary("min_agg"), _unary("max_agg")

add, subtract, multiply, divide = _binary("add"), _binary("subtract"), _binary("multiply"), _binary("divide")
maximum, minimum, power = _binary("maximum"), _binary("minimum"), _binary("power")
greater, less, identical = _binary("greater"), _binary("less"), _binary("identical")
eq, ne = _binary("eq"), _binary("ne")
cosine_similarity, l2_distance = (
    _between_tensors("cosine_similarity", _points),
    _between_tensors("l2_distance", _points),
)
dot, matmul = _between_tensors("dot", _factors), _between_tensors("matmul", _factors)

transpose, flip, squeeze = _along_axes("transpose"), _along_axes("flip"), _along_axes("squeeze")
expand_dims, softmax, normalize = _along_axes("expand_dims"), _along_axes("softmax"), _along_axes("normalize")

sum, prod, mean = _reduction("sum"), _reduction("prod"), _reduction("mean")
min, max, argmin, argmax = _reduction("min"), _reduction("max"), _reduction("argmin"), _reduction("argmax")
any, all = _reduction("any"), _reduction("all")

stack, concat = _join("stack"), _join("concat")


def _json_value(value: Any) -> Any:
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, range):
        return list(value)
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"expected nested lists of booleans, numbers, text or bytes, but found {value!r}")
    return value.tolist()


def _dtype_lost_in_json(nested: Any) -> Any:
    """The type of text, of bytes, or of NumPy's values, to which Python's numbers adapt. Those alone have none."""
    found = list(leaves(nested))
    typed = {leaf.dtype for leaf in found if isinstance(leaf, np.ndarray | np.generic)}
    kinds = set(map(builtins.type, found))
    names = {named_dtype(kind) for kind in (*typed, *kinds & {str, bytes})}
    if text := next((name for name in ("bytes", "string") if name in names), None):
        return text
    numbers = [kind() for kind in kinds & {int, float}]
    return np.result_type(*typed, *numbers) if typed else None


@documented
def tensor(value: Any, dtype: Any = None) -> Column:
    """Anything but a column becomes one row, which stands for every row of another column."""
    return run("tensor", constant(value), *literals(named_dtype(dtype)))


@documented
def ragged(
    value: Any, dtype: Any = None, ragged_rank: int | None = None, inner_shape: Sequence[int] | None = None
) -> Column:
    """Nested lists become one row. For a row of each item, use `column`."""
    is_scalar = isinstance(value, int | float | bytes | np.generic) or (
        isinstance(value, np.ndarray) and not value.ndim
    )
    if is_scalar or is_list(value):
        dtype = _dtype_lost_in_json(value) if dtype is None else dtype
        value = json.dumps(value, default=_json_value)
    return run("ragged", constant(value), *literals(named_dtype(dtype), ragged_rank, inner_shape))


def _sizes(given: Sequence[Sizes], shape: Sizes | None) -> list[Argument]:
    if given and shape is not None:
        raise TypeError("expected the sizes by position or as shape=, but got both")
    return literals(*given, shape)


@documented
def sparse(indices: Any, values: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    return run("sparse", constant(indices), constant(values), *_sizes(sizes, shape))


@documented
def full(shape: Sizes, value: Any, dtype: Any = None) -> Column:
    return run("full", literal(shape), constant(value), *literals(named_dtype(dtype)))


@documented
def get(t: Any, *index: Any) -> Column:
    return run("get", rows(t), *map(constant, index))


@documented
def cast(t: Any, dtype: Any) -> Column:
    return run("cast", rows(t), literal(named_dtype(dtype)))


@documented
def fill_null(t: Any, value: Any) -> Column:
    return run("fill_null", rows(t), constant(value))


@documented
def slice(t: Any, index: Any) -> Column:
    """The index may also be a slice or a tuple, as `numpy.s_` makes them."""
    text = index if isinstance(index, str) else index_text(index if isinstance(index, tuple) else [index])
    return run("slice", rows(t), literal(text))


@documented
def reshape(t: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    return run("reshape", rows(t), *_sizes(sizes, shape))


@documented
def take(t: Any, indices: Any, axis: int | None = None) -> Column:
    return run("take", rows(t), constant(indices), *literals(axis))


@documented
def crop(t: Any, *corner_and_size: Any) -> Column:
    middle = len(corner_and_size) // 2
    return run("crop", rows(t), *map(constant, corner_and_size[:middle]), *literals(*corner_and_size[middle:]))


@documented
def pad(t: Any, widths: Any, mode: Any = "constant", value: Any = None) -> Column:
    if not isinstance(mode, str):
        if value is not None:
            raise TypeError(f"pad: expected a mode before the value, but got {mode!r}")
        mode, value = "constant", mode
    return run("pad", rows(t), literal(widths), literal(mode), *([] if value is None else [constant(value)]))


@documented
def unstack(t: Any, axis: int = 0) -> Unstacked:
    return Unstacked(call("tensor_unstack", [rows(t), literal(axis)]))


@documented
def pad_to(t: Any, length: Sizes, value: Any = None, pad_side: str = "right", cut_side: str = "right") -> Column:
    tensors = rows(t)
    if value is None:
        found = tensors[0].tensor_type()
        value = {"string": "", "bytes": b"", "bool": False}.get(found[1] if found else "", 0)
    return run("pad_to", tensors, literal(length), constant(value), *literals(pad_side, cut_side))


@documented
def pad_mask(t: Any, length: Sizes, pad_side: str = "right", cut_side: str = "right") -> Column:
    return run("pad_mask", rows(t), *literals(length, pad_side, cut_side))


@documented
def trim(t: Any, padding: Any = None, options: str | None = None, *, lengths: Any = None) -> Column:
    """`lengths=` is that option: a length, a column of them, or an array with the column's axes but the last."""
    if lengths is not None:
        if padding is not None or options is not None:
            raise TypeError("trim: expected lengths alone, but got padding or options too")
        padding, options = lengths, "by=length"
    tensors = rows(t)
    if padding is None:
        if options is not None:
            raise TypeError("trim: options need the second argument too")
        return run("trim", tensors)
    given = constant(padding)
    if "length" in (options or "") and rank_of(given) == rank_of(tensors):
        given = rows(padding)
    return run("trim", tensors, given, *literals(options))


@documented
def row_lengths(t: Any, axis: int | None = None) -> Column:
    return run("row_lengths", rows(t), *literals(axis))


@documented
def merge_dims(t: Any, outer_axis: int, inner_axis: int) -> Column:
    return run("merge_dims", rows(t), *literals(outer_axis, inner_axis))


@documented
def from_text(text: Any) -> Column:
    return run("from_text", rows(text))


@documented
def tokenize(text: Any, tokenizer: str | os.PathLike[str], *, special_tokens: bool = False) -> Column:
    return run("tokenize", rows(text), *literals(os.fspath(tokenizer), option_text({"special_tokens": special_tokens})))


@documented
def label_name(id: Any, names: Sequence[str] | None = None) -> Column:
    return run("label_name", rows(id), *literals(names))


@documented
def label_id(name: Any, names: Sequence[str]) -> Column:
    return run("label_id", rows(name), literal(names))


@documented
def equal(a: Any, b: Any, equal_nan: bool = False) -> Column:
    return run("equal", *aligned(a, b), literal(equal_nan))


@documented
def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Column:
    return run("allclose", *aligned(a, b), *literals(rtol, atol, equal_nan))


@documented
def round(t: Any, decimals: int = 0) -> Column:
    return run("round", rows(t), literal(decimals))


@documented
def clip(t: Any, low: Any, high: Any) -> Column:
    """A bound of `None` is left out."""
    if low is None or high is None:
        return minimum(t, high) if low is None and high is not None else maximum(t, t if low is None else low)
    return run("clip", *aligned(t, low, high))


@documented
def where(condition: Any, a: Any, b: Any) -> Column:
    return run("where", *aligned(condition, a, b))


@documented
def one_hot(t: Any, depth: int, dtype: Any = None) -> Column:
    return run("one_hot", rows(t), *literals(depth, named_dtype(dtype)))


@documented
def std(t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None, ddof: int | None = None) -> Column:
    return run("std", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ddof=ddof))


@documented
def norm(
    t: Any, *axes: Axes | str, axis: Axes = None, keepdims: bool | None = None, ord: float | str | None = None
) -> Column:
    return run("norm", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ord=ord))


@documented
def std_agg(t: Any, options: str | None = None, *, ddof: int | None = None) -> Column:
    return run("std_agg", rows(t), *axes_and_options([options], None, ddof=ddof))


@documented
def shuffle_key(seed: int, *columns: Any) -> Column:
    keys = ((import_arrow(each), False) if is_arrow(each) else rows(each) for each in columns)
    return run("shuffle_key", literal(seed), *keys)
