"""The three kinds of value that every framework's tensors come down to, and that they are rebuilt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

NDArray: TypeAlias = npt.NDArray[Any]


@dataclass(frozen=True)
class SparseParts:
    """A COO array: one array of coordinates for each axis, and the values."""

    shape: tuple[int, ...]
    coordinates: Sequence[NDArray]
    values: NDArray

    @classmethod
    def of_blocks(cls, shape: tuple[int, ...], coordinates: NDArray, blocks: NDArray) -> "SparseParts":
        """From a row of coordinates for each leading axis, and a value or a dense block for each entry."""
        if blocks.ndim > 1:
            entry, *inside = np.indices(blocks.shape).reshape(blocks.ndim, -1)
            coordinates = np.vstack([coordinates[:, entry], *inside])
        return cls(shape, list(coordinates), blocks.reshape(-1))

    def stacked(self) -> NDArray:
        """The coordinates as one `int64` array with a row for each axis."""
        return np.stack(self.coordinates).astype(np.int64, copy=False)


@dataclass(frozen=True)
class RaggedParts:
    """Nested lists: the row splits of each level, outermost first, over dense values."""

    splits: Sequence[NDArray]
    values: NDArray


Parts: TypeAlias = NDArray | SparseParts | RaggedParts


class Memory:
    """An address for `numpy.asarray`, which keeps this object, and so the owner, alive."""

    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self._owner, self.__array_interface__ = owner, interface


def for_dlpack(array: NDArray) -> NDArray:
    """The same memory without the read-only flag, which DLPack before 1.0 cannot express and NumPy will not drop."""
    if array.dtype == object:
        raise TypeError("DLPack carries booleans and numbers, but not text or bytes")
    return np.asarray(Memory(array, {**array.__array_interface__, "data": (array.ctypes.data, False)}))
