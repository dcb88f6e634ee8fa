"""NumPy arrays to Arrow arrays and back, sharing the memory of numbers."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from ._native import Array
from ._parts import NDArray

TEXT_DTYPES = ("string", "bytes")


class SparseTensorType(pa.ExtensionType):  # type: ignore[misc]
    """Keeps the shape of a sparse column in pyarrow, whose arrays forget extension types that it does not know."""

    def __init__(self, storage: Any, metadata: bytes) -> None:
        self._metadata = metadata
        super().__init__(storage, "tensorcol.sparse_tensor")

    def __arrow_ext_serialize__(self) -> bytes:
        return self._metadata

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: Any, metadata: bytes) -> "SparseTensorType":
        return cls(storage, metadata)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SparseTensorType):
            return False
        same_shape = json.loads(self._metadata) == json.loads(other._metadata)
        return bool(same_shape and self.storage_type == other.storage_type)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.storage_type)


pa.register_extension_type(SparseTensorType(pa.struct([]), b"{}"))


def dtype_name(dtype: Any) -> str:
    """The engine's name for an element type given as text or as anything that `numpy.dtype` takes."""
    try:
        found = np.dtype(dtype)
    except TypeError:
        # The engine knows `string`, and lists its names if this is none of them.
        return str(dtype)
    return {"U": "string", "T": "string", "S": "bytes"}.get(found.kind, found.name)


def is_element_dtype(dtype: np.dtype[Any]) -> bool:
    """Whether Arrow holds these booleans or numbers as they are."""
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def arrow_values(array: NDArray) -> Any:
    """The elements in row-major order as a pyarrow array. Masked ones are null."""
    mask = np.ma.getmaskarray(array).reshape(-1) if np.ma.is_masked(array) else None
    array = np.asarray(array)
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind in "OUST":
        text_type = {"O": None, "S": pa.binary()}.get(array.dtype.kind, pa.string())
        return pa.array(array.reshape(-1).tolist(), text_type, mask=mask)
    if not is_element_dtype(array.dtype):
        raise TypeError(f"expected booleans, integers, floats of up to 64 bits, text or bytes, but got {array.dtype}")
    flat = np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).reshape(-1)
    if mask is not None or flat.dtype == bool:
        return pa.array(flat, mask=mask)
    return pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), flat.size, [None, pa.py_buffer(flat)])


def native_values(array: NDArray) -> Array:
    """Like `arrow_values`, for the engine."""
    return Array.from_array(arrow_values(array))


def numpy_values(values: Any) -> NDArray:
    """Plain Arrow values as a vector. What stands in the place of a null means nothing."""
    if isinstance(values, Array):
        values = pa.array(values)
    if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        values = values.fill_null(False) if pa.types.is_boolean(values.type) else values
        return np.asarray(values.to_numpy(zero_copy_only=False))
    dtype = np.dtype(values.type.to_pandas_dtype())
    memory = memoryview(values.buffers()[1] or b"").toreadonly()
    return np.frombuffer(memory, dtype, len(values), values.offset * dtype.itemsize if len(values) else 0)


def nulls_of(values: Any) -> NDArray | None:
    """Which rows of a pyarrow array are null, if any is."""
    return numpy_values(values.is_null()) if values.null_count else None
