"""Arrow tensor columns as NumPy's and Python's values."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from . import _native
from ._buffers import nulls_of, numpy_values
from ._frameworks import SCIPY
from ._native import Array
from ._parts import Memory, NDArray, Parts, RaggedParts, SparseParts

_NULL_ROW_ADVICE = "is null; drop such rows, or call to_numpy with masked=True or a fill"


def type_of(array: Array) -> tuple[str, str, list[int | None]]:
    """The layout, element type and sizes of a column that must hold tensors."""
    found = array.tensor_type()
    if found is None:
        raise TypeError(f"expected tensors, but column {array.name()!r} is {pa.field(array).type}")
    return found


def storage_of(array: Array) -> Any:
    """The pyarrow array beneath any extension type."""
    return pa.array(array.storage())


def refuse_null_rows(storage: Any) -> None:
    """Raises if a row is null, since no number may stand for one."""
    if (absent := nulls_of(storage)) is not None:
        raise ValueError(f"row {absent.argmax()} {_NULL_ROW_ADVICE}")


def _complete(values: Any) -> Any:
    if values.null_count:
        raise ValueError("a tensor holds a null; replace it with fill_null")
    return values


@cache
def _typestr(dtype: str) -> str:
    return np.dtype(dtype).str


def shared_numbers(array: Array, is_writable: bool = False) -> NDArray | None:
    """A view of a fixed column of numbers without nulls, which is the common case and needs no pyarrow."""
    if (memory := array.memory()) is None:
        return None
    address, dtype, shape = memory
    interface = {
        "version": 3,
        "data": (address, not is_writable),
        "typestr": _typestr(dtype),
        "shape": tuple(shape),
    }
    return np.asarray(Memory(array, interface))


def fixed_values(array: Array) -> NDArray:
    """A fixed column as one array, which is a masked one if anything is null."""
    if (shared := shared_numbers(array)) is not None:
        return shared
    values = pa.array(array.flat_values())
    shape = (len(array), *(size or 0 for size in type_of(array)[2]))
    dense = numpy_values(values).reshape(shape)
    rows, elements = nulls_of(storage_of(array)), nulls_of(values)
    if rows is None and elements is None:
        return dense
    mask = np.zeros(shape, bool) if elements is None else elements.reshape(shape).copy()
    if rows is not None:
        mask[rows] = True
    return np.ma.MaskedArray(dense, mask)


def complete_values(array: Array) -> NDArray:
    """A fixed column without nulls as one array."""
    values = fixed_values(array)
    if isinstance(values, np.ma.MaskedArray):
        refuse_null_rows(storage_of(array))
        _complete(pa.array(array.flat_values()))
    return values


def _is_list(values: Any) -> bool:
    return bool(pa.types.is_list(values.type) or pa.types.is_large_list(values.type))


def _split(items: Any, lists: Any) -> list[Any]:
    """The items of each list, or `None` for a null one."""
    spans = pairwise(numpy_values(lists.offsets).tolist())
    present = numpy_values(lists.is_valid()).tolist()
    return [items[start:stop] if valid else None for (start, stop), valid in zip(spans, present, strict=True)]


def _nested(storage: Any) -> Any:
    """A dense array where no lists are left, and otherwise a Python list for each level above that."""
    return _split(_nested(storage.values), storage) if _is_list(storage) else fixed_values(Array.from_array(storage))


def _shapes(array: Array, storage: Any) -> list[Any]:
    dims = type_of(array)[2]
    shapes = storage.field("shape").to_pylist() if None in dims else [dims] * len(array)
    return [shape if valid else None for shape, valid in zip(shapes, storage.is_valid().to_pylist(), strict=True)]


def _sparse_rows(array: Array) -> Iterator[tuple[Any, Any, Any]]:
    storage = storage_of(array)
    return zip(
        _shapes(array, storage), _nested(storage.field("indices")), _nested(storage.field("values")), strict=True
    )


def sparse_row_parts(array: Array) -> list[SparseParts | None]:
    """Each row of a sparse column as a COO array."""
    return [
        shape and SparseParts(tuple(shape), np.unravel_index(indices, shape), _unmasked(values))
        for shape, indices, values in _sparse_rows(array)
    ]


def row_values(array: Array) -> list[Any]:
    """Each row as a NumPy array, a list of them for nested lists, a SciPy array, or `None`."""
    layout, storage = type_of(array)[0], storage_of(array)
    if layout == "ragged":
        return list(_nested(storage))
    if layout == "sparse":
        return [row and SCIPY.from_parts(row) for row in sparse_row_parts(array)]
    if layout == "variable":
        rows = zip(_nested(storage.field("data")), _shapes(array, storage), strict=True)
        return [None if shape is None else _plain(data.reshape(shape)) for data, shape in rows]
    present = storage.is_valid().to_pylist()
    return [_plain(row) if valid else None for row, valid in zip(fixed_values(array), present, strict=True)]


def _plain(row: Any) -> Any:
    return row.data if isinstance(row, np.ma.MaskedArray) and not np.ma.is_masked(row) else row


def _unmasked(values: NDArray) -> NDArray:
    if np.ma.is_masked(values):
        raise ValueError("a sparse tensor holds a null; replace it with fill_null")
    return np.asarray(values)


def object_rows(array: Array) -> NDArray:
    """The rows as a vector of objects, which is how NumPy holds arrays of differing shapes."""
    return np.fromiter(row_values(array), object, len(array))


def python_rows(array: Array) -> list[Any]:
    """Each row as nested lists, or as a dict if it is sparse."""
    layout = type_of(array)[0]
    if layout == "ragged":
        return list(storage_of(array).to_pylist())
    if layout == "sparse":
        return [
            shape and {"shape": list(shape), "indices": indices.tolist(), "values": values.tolist()}
            for shape, indices, values in _sparse_rows(array)
        ]
    return [row.tolist() if isinstance(row, np.ndarray | np.generic) else row for row in row_values(array)]


def parts_of(array: Array) -> Parts:
    """The whole column as one tensor whose axis 0 is the rows."""
    layout, _, dims = type_of(array)
    if layout == "fixed":
        return complete_values(array)
    refuse_null_rows(storage_of(array))
    if layout == "sparse":
        coordinates, values = _native.to_coo(array)
        shape = (len(array), *(size or 0 for size in dims))
        return SparseParts(shape, [numpy_values(along) for along in coordinates], numpy_values(values))
    if layout == "variable":
        ragged_rank = max(axis for axis, size in enumerate(dims) if size is None)
        literals = [(Array.from_array(pa.array([value])), True) for value in (None, ragged_rank)]
        array = _native.call("tensor_ragged", [(array, False), *literals])
    splits, level = [], storage_of(array)
    while _is_list(level):
        splits.append(numpy_values(level.offsets))
        level = _complete(level.values)
    return RaggedParts(splits, complete_values(Array.from_array(level)))


def csr_array(array: Array) -> Any:
    """A column of sparse vectors as SciPy's CSR array, sharing its memory."""
    parts = tuple(numpy_values(part) for part in _native.to_csr(array))
    matrix = SCIPY.module.csr_array(parts, shape=(len(array), *type_of(array)[2]))
    # SciPy would otherwise try to sort the read-only indices in place.
    matrix.has_canonical_format = True
    return matrix
