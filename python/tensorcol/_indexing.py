"""NumPy's indexing on a column, whose axis 0 is the rows."""

from typing import Any

import numpy as np

from ._buffers import native_values
from ._exporting import row_values, type_of
from ._importing import is_arrow
from ._native import Array
from ._operands import call, constant, index_text, integer, literal
from ._parts import NDArray


def is_array(item: object) -> bool:
    """Whether an index lists positions."""
    return isinstance(item, list | range) or is_arrow(item) or getattr(item, "ndim", 0) > 0


def positions(item: Any, length: int | None) -> NDArray:
    """A vector of integers, or a mask for an axis of that length, as `int64`."""
    given = np.asarray(item)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "biu"):
        raise IndexError(f"expected a vector of integers or booleans as an index, but got {given.ndim}-d {given.dtype}")
    if given.dtype != bool:
        return (np.minimum(given, np.uint64(2**63 - 1)) if given.dtype.kind == "u" else given).astype(np.int64)
    if len(given) != length:
        raise IndexError(f"a mask of {len(given)} booleans does not fit an axis of size {length or '?'}")
    return np.flatnonzero(given)


def _expanded(key: Any, axes: int) -> list[Any]:
    """The key with whole slices in the place of `...`, and with an index for the rows."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, item in enumerate(items) if item is ...]
    used = sum(item is not None and item is not ... for item in items)
    if len(ellipses) > 1 or used > axes:
        raise IndexError(f"expected at most {axes} indices and one ellipsis, but got {key!r}")
    for place in ellipses:
        items[place : place + 1] = [slice(None)] * (axes - used)
    if items and items[0] is None:
        raise IndexError("the rows must stay the first axis; put None after their index")
    return items or [slice(None)]


def _pick_rows(array: Array, item: Any) -> Array:
    if is_array(item):
        return array.take_rows(native_values(positions(item, len(array))))
    if isinstance(item, slice):
        start, stop, step = item.indices(len(array))
        if step == 1:
            return array.slice_rows(start, max(start, stop))
        return array.take_rows(native_values(np.arange(start, stop, step)))
    row = integer(item, "an integer, a slice, or a vector of integers or booleans")
    if not -len(array) <= row < len(array):
        raise IndexError(f"row {row} is out of range for {len(array)} rows")
    return array.slice_rows(row % len(array), row % len(array) + 1)


def index(array: Array, key: Any) -> Array | list[Any]:
    """A column, or a list of the one value if an integer picks the row."""
    dims = type_of(array)[2]
    items = _expanded(key, 1 + len(dims))
    first, *inner = items
    picked = _pick_rows(array, first)
    for axis, item in enumerate(inner):
        if is_array(item):
            if sum(not isinstance(other, slice) for other in items) > 1:
                raise IndexError("an array that indexes inside the rows goes with slices only; index in two steps")
            picked = call("tensor_take", [(picked, False), constant(positions(item, dims[axis])), literal(axis)])
            inner[axis] = slice(None)
    if any(item != slice(None) for item in inner):
        picked = call("tensor_slice", [(picked, False), literal(index_text(inner))])
    return picked if is_array(first) or isinstance(first, slice) else row_values(picked)
