"""The functions that take more in Python than their entry in the table says. The others are generated."""

import json
import os
from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from ._column import Column
from ._generated import maximum, minimum
from ._importing import is_arrow
from ._nested import is_list, leaves
from ._operands import (
    Argument,
    aligned,
    any_rows,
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
from ._table import Sizes, documented, run, sizes_of
from ._unstacked import Unstacked


def _factors(a: Any, b: Any) -> list[Argument]:
    left = constant(a) if is_arrow(b) else rows(a)
    return [left if rank_of(left) else constant(a), constant(b)]


def _points(a: Any, b: Any) -> list[Argument]:
    whole = [constant(a), constant(b)]
    return aligned(a, b) if is_arrow(a) or is_arrow(b) or max(map(rank_of, whole)) > 1 else whole


@documented
def dot(a: Any, b: Any) -> Column:
    """A vector that is no column is one row."""
    return run("dot", *_factors(a, b))


@documented
def matmul(a: Any, b: Any) -> Column:
    """A vector that is no column is one row."""
    return run("matmul", *_factors(a, b))


@documented
def cosine_similarity(a: Any, b: Any) -> Column:
    """A vector that is no column is one row."""
    return run("cosine_similarity", *_points(a, b))


@documented
def l2_distance(a: Any, b: Any) -> Column:
    """A vector that is no column is one row."""
    return run("l2_distance", *_points(a, b))


@documented
def hamming_distance(a: Any, b: Any) -> Column:
    """A vector that is no column is one row."""
    return run("hamming_distance", *_points(a, b))


@documented
def vecdot(a: Any, b: Any) -> Column:
    """A vector that is no column is one row."""
    return run("vecdot", *_points(a, b))


@documented
def tensordot(a: Any, b: Any, axes: int = 2) -> Column:
    """A vector that is no column is one row."""
    return run("tensordot", *_factors(a, b), literal(axes))


@documented
def einsum(subscripts: str, a: Any, b: Any = None) -> Column:
    """The subscripts name the axes inside a row. An operand that is no column serves every row."""
    return run("einsum", literal(subscripts), *map(constant, [a] if b is None else [a, b]))


def _join(name: str, tensors: Sequence[Any], axis: int | None) -> Column:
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


@documented
def stack(*tensors: Any, axis: int | None = None) -> Column:
    """The tensors come one by one or as one list."""
    return _join("stack", tensors, axis)


@documented
def concat(*tensors: Any, axis: int | None = None) -> Column:
    """The tensors come one by one or as one list."""
    return _join("concat", tensors, axis)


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
    kinds = set(map(type, found))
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


@documented
def sparse(indices: Any, values: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    return run("sparse", constant(indices), constant(values), *sizes_of(sizes, shape))


@documented
def slice(t: Any, index: Any) -> Column:
    """The index may also be a slice or a tuple, as `numpy.s_` makes them."""
    text = index if isinstance(index, str) else index_text(index if isinstance(index, tuple) else [index])
    return run("slice", rows(t), literal(text))


@documented
def crop(t: Any, *corner_and_size: Any) -> Column:
    middle = len(corner_and_size) // 2
    sizes = (constant(size) if is_arrow(size) else literal(size) for size in corner_and_size[middle:])
    return run("crop", rows(t), *map(constant, corner_and_size[:middle]), *sizes)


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
def merge_dims(t: Any, outer_axis: int, inner_axis: int) -> Column:
    return run("merge_dims", rows(t), *literals(outer_axis, inner_axis))


@documented
def tokenize(
    text: Any, tokenizer: str | os.PathLike[str], *, special_tokens: bool = False, max_length: int | None = None
) -> Column:
    options = option_text({"special_tokens": special_tokens, "max_length": max_length})
    return run("tokenize", rows(text), *literals(os.fspath(tokenizer), options))


@documented
def detokenize(t: Any, tokenizer: str | os.PathLike[str], *, special_tokens: bool = False) -> Column:
    return run("detokenize", rows(t), *literals(os.fspath(tokenizer), option_text({"special_tokens": special_tokens})))


@documented
def clip(t: Any, low: Any, high: Any) -> Column:
    """A bound of `None` is left out."""
    if low is None or high is None:
        return minimum(t, high) if low is None and high is not None else maximum(t, t if low is None else low)
    return run("clip", *aligned(t, low, high))


@documented
def isin(t: Any, test_elements: Any) -> Column:
    """A set that is no column serves every row."""
    return run("isin", rows(t), constant(list(test_elements) if isinstance(test_elements, Set) else test_elements))


@documented
def searchsorted(a: Any, v: Any, side: str = "left") -> Column:
    """A vector that is no column serves every row."""
    return run("searchsorted", constant(a), constant(v) if is_arrow(a) else rows(v), literal(side))


@documented
def take_along_axis(t: Any, indices: Any, axis: int = -1) -> Column:
    return run("take_along_axis", *aligned(t, indices), literal(axis))


@documented
def arange(start: Any, stop: Any = None, step: Any = None) -> Column:
    bounds = [start] if stop is None and step is None else [0, start] if stop is None else [start, stop]
    return run("arange", *map(rows, bounds if step is None else [*bounds, step]))


@documented
def meshgrid(*a: Any, indexing: str = "xy") -> Column:
    return run("meshgrid", *map(constant, a), literal(option_text({"indexing": indexing})))


@documented
def shuffle_key(seed: int, *columns: Any) -> Column:
    return run("shuffle_key", literal(seed), *map(any_rows, columns))
