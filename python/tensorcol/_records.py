"""One field of many records as a single array, and questions that any framework's array can be asked."""

from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any

import numpy as np
import pyarrow as pa

from ._buffers import is_element_dtype
from ._column import Column, column
from ._exporting import sparse_row_parts
from ._frameworks import NUMPY, SCIPY, framework_of, is_instance
from ._generated import equal
from ._importing import is_arrow
from ._nested import PLAIN_TYPES
from ._operands import constant
from ._table import run


def get_array_type(value: Any) -> tuple[str, bool]:
    """The framework of a value and whether it is sparse, found without importing any framework.

    The framework is `python`, `numpy`, `scipy`, `torch`, `tensorflow`, `jax`, `paddle`, `arrow` or `tensorcol`.
    """
    if framework := framework_of(value):
        return framework.name, framework.is_sparse(value)
    if isinstance(value, list | tuple):
        return "python", False
    if is_arrow(value):
        return "tensorcol" if isinstance(value, Column) else "arrow", column(value).layout == "sparse"
    raise TypeError(f"expected an array, a tensor or a list, but got {type(value).__qualname__}")


def shape_of(value: Any) -> tuple[int | None, ...]:
    """The sizes of any array. Those of nested lists are taken from the first item of each level."""
    if framework := framework_of(value):
        return framework.shape(value)
    if isinstance(value, list | tuple):
        first = next((item for item in value if item is not None), None)
        return (len(value), *(() if first is None or isinstance(first, PLAIN_TYPES) else shape_of(first)))
    is_table = is_instance(value, "pandas.DataFrame", "polars.DataFrame", "pyarrow.Table", "pyarrow.RecordBatch")
    return tuple(value.shape) if is_table or is_instance(value, "pandas.Series") else column(value).shape


def rebuild_like(result: Column, original: Any) -> Any:
    """A column as the kind of value that `original` is."""
    framework = framework_of(original)
    if framework is None:
        return result.to_arrow() if isinstance(original, pa.Array | pa.ChunkedArray) else result
    if framework.is_sparse(original) and len(original.shape) == 1:
        raise TypeError("a sparse vector has no rows; reshape it to a matrix first")
    if framework is SCIPY:
        return type(original)(result.to_scipy().copy())
    return result._to(framework)


def get_array_rows(value: Any) -> tuple[int, int]:
    """The number of rows and of dimensions. A vector is one row."""
    shape = shape_of(value)
    if not shape:
        raise ValueError("a single value has no rows")
    return (1 if len(shape) == 1 else shape[0] or 0), len(shape)


def check_arraylike_equality(a: Any, b: Any) -> bool:
    """Whether two values have the same framework, sparsity, shape and contents. Element types may differ.

    NaN differs from everything, and the format of a sparse matrix does not count.
    """
    kind = get_array_type(a)
    if kind != get_array_type(b):
        return False
    if kind[0] == "python":
        return len(a) == len(b) and all(map(_equal_items, a, b))
    if is_arrow(a):
        left, right = column(a), column(b)
        sizes = zip(left.shape, right.shape, strict=False)
        if left.ndim != right.ndim or any(None not in pair and pair[0] != pair[1] for pair in sizes):
            return False
        return np.array_equal(left.is_null(), right.is_null()) and False not in equal(left, right).to_list()
    if kind[0] == "numpy" and object in (a.dtype, b.dtype):
        return a.shape == b.shape and all(map(_equal_items, a.flat, b.flat))
    if kind[0] == "numpy" and not (is_element_dtype(a.dtype) and is_element_dtype(b.dtype)):
        return np.array_equal(a, b)
    return bool(run("equal", constant(a), constant(b)).to_list()[0])


def _is_array(item: Any) -> bool:
    return not isinstance(item, PLAIN_TYPES) and bool(
        isinstance(item, list | tuple) or framework_of(item) or is_arrow(item)
    )


def _equal_items(a: Any, b: Any) -> bool:
    plain = [not _is_array(item) for item in (a, b)]
    return all(plain) and bool(a == b) if any(plain) else check_arraylike_equality(a, b)


def unravel(records: Iterable[Any], field: str) -> Any:
    """Stacks one field of dicts or objects into a single array of the rows' own framework.

    SciPy's matrices join along their rows, and lists and plain values give a list. If every field is `None`, so is
    the result, and if the first is, the result is the list of them, unstacked. Any other `None` is an error.
    """
    rows = [record[field] if isinstance(record, Mapping) else getattr(record, field) for record in records]
    if not rows:
        raise ValueError("unravel: expected at least one record")
    if rows[0] is None:
        return None if all(row is None for row in rows) else rows
    framework = framework_of(rows[0])
    for number, row in enumerate(rows):
        if row is None:
            raise ValueError(f"unravel: record {number} has no {field}, but record 0 has")
        if framework_of(row) is not framework or (framework and get_array_type(row) != get_array_type(rows[0])):
            raise TypeError(f"unravel: the {field} of record {number} is not the kind of value that record 0 has")
        if framework and _fixed_sizes(row) != _fixed_sizes(rows[0]):
            shapes = f"{list(shape_of(rows[0]))}, but record {number} has {list(shape_of(row))}"
            raise ValueError(f"unravel: record 0 has shape {shapes}")
    if framework is None:
        return rows
    if framework.name == "paddle" and framework.is_sparse(rows[0]):
        # Paddle cannot stack its sparse tensors.
        return column(rows).to_paddle()
    return framework.stack(rows)


def _fixed_sizes(row: Any) -> tuple[int | None, ...]:
    """The sizes on which rows must agree."""
    shape = shape_of(row)
    if framework_of(row) is SCIPY:
        return shape[-1:]
    return shape[1:] if None in shape else shape


def _rows_of(value: Any) -> list[Any]:
    framework = framework_of(value)
    if framework is SCIPY:
        matrix = (value.reshape(1, -1) if value.ndim == 1 else value).tocsr(copy=True)
        matrix.sum_duplicates()
        return [matrix[row : row + 1].asformat(value.format) for row in range(matrix.shape[0])]
    if framework and framework.is_sparse(value):
        return [row and framework.from_parts(row) for row in sparse_row_parts(column(value)._array)]
    if framework is NUMPY or framework is None:
        return list(column(value) if is_arrow(value) else value)
    return [value[row] for row in range(framework.shape(value)[0] or 0)]


def ravel(value: Any, records: Iterable[Any], field: str) -> None:
    """Gives each record its row of `value` as `field`. Nothing is changed unless there is a row for each.

    The rows of a SciPy matrix are matrices of one row, in its format.
    """
    get_array_type(value)
    if not shape_of(value):
        raise ValueError("ravel: a single value has no rows")
    rows, targets = _rows_of(value), list(records)
    if len(rows) != len(targets):
        raise ValueError(f"ravel: there are {len(rows)} rows for {len(targets)} records")
    for record, row in zip(targets, rows, strict=True):
        if isinstance(record, MutableMapping):
            record[field] = row
        else:
            setattr(record, field, row)
