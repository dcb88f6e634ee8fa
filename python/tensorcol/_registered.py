"""Between the engine's batches and a registered function's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from . import _exporting
from ._column import Column
from ._frameworks import NUMPY, SCIPY, framework_of
from ._importing import import_column
from ._native import Array

# `dtype.name` takes longer than all else in a call.
_NUMBERS = {np.dtype(kind): np.dtype(kind).name for kind in "bBhHiIlLqQefd"}


def _argument(array: Array) -> Any:
    if (shared := _exporting.shared_numbers(array)) is not None:
        return shared
    if array.tensor_type() is None or pa.types.is_decimal(pa.field(array).type):
        return pa.array(array).to_numpy(zero_copy_only=False)
    tensors = Column(array.standard())
    if tensors.layout == "fixed":
        return _exporting.fixed_values(tensors._array)
    if tensors.layout == "sparse" and None not in tensors.shape:
        return tensors.to_scipy()
    return _exporting.object_rows(tensors._array)


def _result(value: Any) -> object:
    """Plain numbers for the engine to copy, or else a column. A model may fill `value` again in its next call."""
    if type(value) is not np.ndarray or value.dtype not in _NUMBERS or value.ndim == 0:
        if isinstance(value, Column):
            return value._array
        array = import_column(value.copy() if framework_of(value) in (NUMPY, SCIPY) else value)
        if (value := _exporting.shared_numbers(array)) is None:
            return array
    return value.ravel().view(np.uint8), _NUMBERS[value.dtype], value.shape


def adapted(name: str, function: Callable[..., Any]) -> Callable[[list[Array]], object]:
    """The function as the engine calls it."""

    def call(arguments: list[Array]) -> object:
        try:
            value = function(*map(_argument, arguments))
        except Exception as error:
            error.add_note(f"in the registered function {name}, on a batch of {len(arguments[0])} rows")
            raise
        try:
            return _result(value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name}: expected it to return an array with a row for each row given: {error}") from error

    return call
