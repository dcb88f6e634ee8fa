"""Nested lists, whose elements take the type that NumPy would give them together."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from ._buffers import arrow_values
from ._parts import NDArray

PLAIN_TYPES = (bool, int, float, str, bytes, np.generic)
_LIST_TYPES = (list, tuple, range)


def is_list(value: object) -> bool:
    """Whether a value is a Python sequence, or NumPy's array of objects, which has no element type either."""
    return isinstance(value, _LIST_TYPES) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim > 0
    )


def leaves(value: Any) -> Iterator[Any]:
    """The plain values and the tensors inside nested lists, without `None`."""
    if is_list(value):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield value


def _uneven(reason: object) -> ValueError:
    return ValueError(f"expected evenly nested lists of booleans, numbers, text or bytes: {reason}")


def _family(kind: type) -> type:
    return next((text for text in (str, bytes) if issubclass(kind, text)), float)


def _elements(items: Sequence[Any]) -> NDArray:
    """Plain values as a vector in which `None` is masked. Without any it is boolean, which gives way to any type."""
    kinds = set(map(type, items))
    if any(issubclass(kind, np.ndarray) for kind in kinds):
        items = [_unboxed(item) for item in items]
        kinds = set(map(type, items))
    if NoneType in kinds:
        absent = np.array([item is None for item in items])
        present = _elements([item for item in items if item is not None])
        values = np.full(len(items), None if present.dtype == object else 0, present.dtype)
        values[~absent] = present
        return np.ma.MaskedArray(values, absent)
    families = set(map(_family, kinds))
    if len(families) > 1 or not all(issubclass(kind, PLAIN_TYPES) for kind in kinds):
        raise _uneven(f"found {' and '.join(sorted(kind.__name__ for kind in kinds))} at one depth")
    if families != {float}:
        # NumPy's own text types drop trailing zero bytes.
        return np.array(items, object if items else bool)
    numbers = np.array(items)
    if numbers.dtype == object or (numbers.dtype.kind == "f" and kinds <= {bool, int}):
        if not kinds <= {bool, int} or min(items) < 0 or max(items) >= 2**64:
            raise _uneven("no 64-bit type holds all of the integers")
        return np.array(items, np.uint64)
    return numbers


def _unboxed(item: Any) -> Any:
    if not isinstance(item, np.ndarray) or item.ndim:
        return item
    return None if np.ma.is_masked(item) else item[()]


def _family_of(array: NDArray) -> type | None:
    if array.dtype != object:
        return _family(array.dtype.type) if np.ma.count(array) else None
    return next((_family(type(item)) for item in np.ma.compressed(array)), None)


def joined(arrays: Sequence[NDArray]) -> NDArray:
    """The elements of all arrays end to end, promoted, and with their masks."""
    is_numeric = all(array.dtype.kind in "biuf" for array in arrays)
    if not is_numeric and len(set(map(_family_of, arrays)) - {None}) > 1:
        raise TypeError("expected rows of numbers, of text or of bytes, but they are mixed")
    module: Any = np.ma if any(np.ma.is_masked(array) for array in arrays) else np
    result: NDArray = module.concatenate([np.ravel(array) for array in arrays])
    return result


def rectangular(value: Any) -> NDArray:
    """Like `numpy.asanyarray`, but masks inside lists are kept, and numbers never become text."""
    if not is_list(value):
        array: NDArray = np.asanyarray(value)
        return array
    items = list(value)
    if all(issubclass(kind, (NoneType, *PLAIN_TYPES)) for kind in set(map(type, items))):
        return _elements(items)
    arrays = [_elements([None]).reshape(()) if item is None else rectangular(item) for item in items]
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise _uneven(f"one row holds the shapes {sorted(map(list, shapes))}")
    return joined(arrays).reshape(len(arrays), *arrays[0].shape)


def list_array(lengths: Sequence[int], items: Any, absent: Any = None) -> Any:
    """pyarrow's lists of the given lengths."""
    splits = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return (pa.ListArray if splits[-1] < 2**31 else pa.LargeListArray).from_arrays(splits, items, mask=absent)


def _has_items(value: object) -> bool:
    return isinstance(value, _LIST_TYPES) or (isinstance(value, np.ndarray) and value.ndim > 0)


def nested_lists(items: Iterable[Any]) -> Any:
    """A pyarrow array with a level of lists for each one that `items` has, and with null for `None`."""
    level = list(items)
    if not _has_items(first := next((item for item in level if item is not None), None)):
        return pa.nulls(len(level)) if first is None else arrow_values(_elements(level))
    present = [item for item in level if item is not None]
    if not all(map(_has_items, present)):
        raise _uneven("found lists and other values at one depth")
    if any(not is_list(item) and item.ndim == 1 for item in present):
        vectors = [rectangular(item) for item in present]
        if any(vector.ndim > 1 for vector in vectors):
            raise _uneven("found vectors and deeper lists at one depth")
        inner = arrow_values(joined(vectors))
    else:
        inner = nested_lists(chain.from_iterable(present))
    absent = pa.array([item is None for item in level]) if len(present) < len(level) else None
    return list_array([0 if item is None else len(item) for item in level], inner, absent)
