"""Python's values as Arrow tensor columns. Axis 0 of a value becomes the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import _native
from ._buffers import arrow_values, native_values
from ._frameworks import SCIPY, framework_of, is_instance
from ._frameworks.base import from_dlpack
from ._native import Array
from ._nested import PLAIN_TYPES, is_list, joined, list_array, nested_lists, rectangular
from ._parts import NDArray, Parts, RaggedParts, SparseParts


def is_arrow(value: object) -> bool:
    """Whether a value speaks Arrow's PyCapsule interface."""
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def import_arrow(value: object) -> Array:
    """Arrow data of any type, in one piece."""
    return Array.from_array(value) if hasattr(value, "__arrow_c_array__") else Array.from_stream(value)


def import_column(value: Any) -> Array:
    """A row for each item along the first axis of `value`."""
    if is_instance(value, "pandas.DataFrame") or (is_instance(value, "pandas.Series") and _is_numpy_backed(value)):
        # By way of Arrow, pandas would turn NaN into null.
        value = value.to_numpy()
    framework = framework_of(value)
    if framework is None and is_arrow(value):
        array = import_arrow(value)
        members = array.members() if array.tensor_type() is None else None
        return (members[0] if members and len(members) == 1 else array).standard()
    if framework is SCIPY and value.format == "csr" and value.ndim == 2:
        stored = slice(value.indptr[-1])
        arrays = value.indptr, value.indices[stored], value.data[stored]
        return _native.from_csr(value.shape, *map(native_values, arrays))
    parts = _parts(value)
    if isinstance(parts, list):
        return _from_rows(parts)
    if isinstance(parts, RaggedParts):
        return _from_ragged(parts)
    if isinstance(parts, SparseParts):
        if len(parts.shape) == 1:
            return _from_sparse_rows([parts])
        coordinates = [native_values(along) for along in parts.coordinates]
        return _native.from_coo(parts.shape, coordinates, native_values(parts.values))
    if parts.ndim == 0:
        raise ValueError("a single value has no axis of rows; put it in a list")
    return _from_dense(parts)


def _is_numpy_backed(series: Any) -> bool:
    return isinstance(series.dtype, np.dtype)


def _parts(value: Any) -> Parts | list[Any]:
    if framework := framework_of(value):
        return framework.to_parts(value)
    if isinstance(value, list | tuple | range):
        return list(value)
    if hasattr(value, "__dlpack__"):
        return from_dlpack(value)
    if isinstance(value, PLAIN_TYPES) or hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return np.asarray(value)
    raise TypeError(
        "expected a NumPy, SciPy, Arrow, DLPack, torch, TensorFlow, JAX or Paddle value, or a list of them, "
        f"but got {type(value).__qualname__}"
    )


def _from_dense(array: NDArray, absent: NDArray | None = None) -> Array:
    values, rows, shape = arrow_values(array), len(array), array.shape[1:]
    if not shape:
        return Array.from_array(values).standard()
    if absent is None and np.ma.is_masked(array):
        absent = np.asarray(np.ma.getmaskarray(array).reshape(rows, -1).all(axis=1))
    fixed = Array.from_array(values).as_fixed(rows, shape)
    if absent is None:
        return fixed
    storage = pa.array(fixed.storage())
    validity = pa.array(~absent).buffers()[1]
    nullable = pa.Array.from_buffers(storage.type, rows, [validity], children=[storage.values])
    return Array.from_array(nullable).declare("fixed", _element_name(values), shape)


def _element_name(values: Any) -> str:
    found = Array.from_array(values).tensor_type()
    if found is None:
        raise TypeError(f"expected booleans, numbers, text or bytes, but got {values.type}")
    return found[1]


def _from_ragged(parts: RaggedParts) -> Array:
    items = arrow_values(parts.values)
    for axis in range(parts.values.ndim - 1, 0, -1):
        count = int(np.prod(parts.values.shape[:axis]))
        items = pa.Array.from_buffers(pa.list_(items.type, parts.values.shape[axis]), count, [None], children=[items])
    for splits in reversed(parts.splits):
        items = (pa.ListArray if splits.dtype == np.int32 else pa.LargeListArray).from_arrays(splits, items)
    items.validate(full=True)
    return Array.from_array(items).standard()


def is_nested(row: Any) -> bool:
    """Whether a row is plain values and lists, at most of NumPy's vectors."""
    while isinstance(row, list | tuple) and row:
        row = row[0]
        if isinstance(row, np.ndarray):
            return row.ndim == 1
    return row is None or isinstance(row, (list, tuple, *PLAIN_TYPES))


def _holds_lists(row: Any) -> bool:
    """Whether a row is an array of arrays, which is how pandas holds nested lists."""
    return (
        isinstance(row, np.ndarray) and is_list(row) and any(isinstance(item, list | np.ndarray) for item in row.flat)
    )


def _from_rows(rows: list[Any]) -> Array:
    if any(map(_holds_lists, rows)):
        rows = [list(row) if is_list(row) else row for row in rows]
    if all(map(is_nested, rows)):
        return _from_nested(rows)
    parts = [None if row is None else _parts(row) for row in rows]
    if any(isinstance(row, SparseParts) for row in parts):
        return _from_sparse_rows(parts)
    if any(isinstance(row, RaggedParts) for row in parts):
        nested = [None if row is None else pa.array(import_column(row).storage()) for row in rows]
        return _from_lists(nested)
    return _from_dense_rows([None if row is None else rectangular(row) for row in parts])


def _from_nested(rows: list[Any]) -> Array:
    """Nested lists are ragged, unless they turn out to be rectangular."""
    nested = nested_lists(rows)
    shape, level = [], nested.drop_null()
    while pa.types.is_list(level.type):
        lengths = pc.min_max(level.value_lengths()).as_py()
        if level.null_count or lengths["min"] != lengths["max"]:
            return Array.from_array(nested).standard()
        shape.append(lengths["max"] or 0)
        level = level.flatten()
    return Array.from_array(nested).as_dense(shape)


def _from_lists(rows: Sequence[Any]) -> Array:
    items = pa.concat_arrays([row for row in rows if row is not None])
    absent = pa.array([row is None for row in rows])
    return Array.from_array(list_array([0 if row is None else len(row) for row in rows], items, absent)).standard()


def _common_dims(shapes: Sequence[tuple[int, ...] | None]) -> list[int | None]:
    present = [(row, shape) for row, shape in enumerate(shapes) if shape is not None]
    first = present[0][1]
    for row, shape in present:
        if len(shape) != len(first):
            raise ValueError(f"row {row}: expected {len(first)} axes as in shape {list(first)}, but got {list(shape)}")
    return [size if all(shape[axis] == size for _, shape in present) else None for axis, size in enumerate(first)]


def _declared(layout: str, shapes: Sequence[tuple[int, ...] | None], **members: Sequence[NDArray | None]) -> Array:
    """The struct that stores variable-shape or sparse rows, from each member's array for each row."""
    dims, columns = _common_dims(shapes), {}
    for name, rows in members.items():
        values = arrow_values(joined([row for row in rows if row is not None]))
        columns[name] = list_array([0 if row is None else row.size for row in rows], values)
    sizes = np.array([shape or [0] * len(dims) for shape in shapes], np.int64)
    columns["shape"] = pa.FixedSizeListArray.from_arrays(sizes.reshape(-1), len(dims))
    absent = pa.array([shape is None for shape in shapes])
    storage = pa.StructArray.from_arrays(list(columns.values()), list(columns), mask=absent)
    return Array.from_array(storage).declare(layout, _element_name(values), dims)


def _from_dense_rows(rows: Sequence[NDArray | None]) -> Array:
    shapes = [None if row is None else row.shape for row in rows]
    if None in _common_dims(shapes):
        return _declared("variable", shapes, data=rows)
    first = np.asarray(next(row for row in rows if row is not None))
    blank = np.ma.MaskedArray(first, True) if first.dtype == object else np.zeros_like(first)
    stacked = joined([blank if row is None else row for row in rows]).reshape(len(rows), *blank.shape)
    absent = np.array([row is None for row in rows])
    if blank.ndim == 0:
        return _from_dense(np.ma.masked_where(absent, stacked))
    return _from_dense(stacked, absent if absent.any() else None)


def _from_sparse_rows(rows: Sequence[Any]) -> Array:
    for number, row in enumerate(rows):
        if row is not None and not isinstance(row, SparseParts):
            raise TypeError(f"row {number}: expected a sparse tensor like the others, but got a dense one")
    indices = [row and np.ravel_multi_index(tuple(row.coordinates), row.shape) for row in rows]
    values = [row and row.values for row in rows]
    return _declared("sparse", [row and row.shape for row in rows], indices=indices, values=values)
