"""Batches as the data frames of pandas and Polars, which know nothing of shapes themselves."""

from importlib import import_module
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from . import _exporting
from ._batches import as_column, members_of, row_records
from ._native import Array
from ._operands import call, literals


def _holds_tensors(array: Array) -> bool:
    found = array.tensor_type()
    return bool(found[2]) if found else any(map(_holds_tensors, array.members() or []))


def pandas_frame(batch: Array) -> Any:
    """Tensors become a column of arrays."""
    pandas = import_module("pandas")

    def series(array: Array) -> Any:
        if _holds_tensors(array):
            return pandas.Series(np.fromiter(row_records(array), object, len(array)), dtype=object)
        values = pa.array(array)
        # With NaN for null, a large integer would be rounded.
        is_inexact = pa.types.is_integer(values.type) and values.null_count
        return values.to_pandas(types_mapper=pandas.ArrowDtype if is_inexact else None)

    return pandas.DataFrame({name: series(member) for name, member in members_of(batch).items()})


def _with_shape_in_type(array: Array) -> Any:
    if not _holds_tensors(array):
        return pa.array(array)
    absent = _exporting.storage_of(array).is_null()
    if (tensors := as_column(array)) is None:
        members = {name: _with_shape_in_type(member) for name, member in members_of(array).items()}
        return pa.StructArray.from_arrays(list(members.values()), list(members), mask=absent)
    array, dims = tensors._array, tensors.shape[1:]
    if tensors.layout == "sparse":
        parts = {"shape": "tensor_shape", "indices": "tensor_indices", "values": "tensor_values"}
        columns = [_exporting.storage_of(call(name, [(array, False)])) for name in parts.values()]
        return pa.StructArray.from_arrays(columns, list(parts), mask=absent)
    if tensors.layout == "variable":
        ragged_rank = max(axis for axis, size in enumerate(dims) if size is None)
        array = call("tensor_ragged", [(array, False), *literals(None, ragged_rank)])
    if tensors.layout != "fixed":
        return _exporting.storage_of(array)
    nested, shape = pa.array(array.flat_values()), [size or 0 for size in tensors.shape]
    for axis in range(len(dims), 0, -1):
        validity = pa.array(~tensors.is_null()).buffers()[1] if axis == 1 else None
        nested = pa.Array.from_buffers(
            pa.list_(nested.type, shape[axis]), prod(shape[:axis]), [validity], children=[nested]
        )
    return nested


def polars_frame(batch: Array) -> Any:
    """Fixed tensors become arrays of their shape, other dense ones nested lists, and sparse ones structs."""
    columns = {name: _with_shape_in_type(member) for name, member in members_of(batch).items()}
    return import_module("polars").DataFrame(pa.table(columns))
