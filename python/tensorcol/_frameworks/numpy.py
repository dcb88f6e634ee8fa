"""NumPy and SciPy."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from .._parts import Parts, RaggedParts, SparseParts
from .base import Framework


class NumPy(Framework):
    name = "numpy"
    dense_classes = ("numpy.ndarray", "numpy.generic")

    def to_parts(self, tensor: Any) -> Parts | list[Any]:
        array = np.asanyarray(tensor)
        return list(array.tolist()) if array.dtype == object and array.ndim > 0 else array

    def from_parts(self, parts: Parts) -> Any:
        return parts

    def stack(self, rows: Sequence[Any]) -> Any:
        module = self.module.ma if any(np.ma.is_masked(row) for row in rows) else self.module
        return module.stack(rows)


class SciPy(Framework):
    name = "scipy"
    sparse_classes = ("scipy.sparray", "scipy.spmatrix")

    @property
    def module(self) -> Any:
        return import_module("scipy.sparse")

    def to_parts(self, tensor: Any) -> Parts:
        matrix = tensor.tocoo()
        return SparseParts(matrix.shape, matrix.coords, matrix.data)

    def from_parts(self, parts: Parts) -> Any:
        if isinstance(parts, RaggedParts):
            raise self.refuse_ragged()
        if not isinstance(parts, SparseParts):
            raise TypeError("expected a sparse column; convert a dense one with to_sparse first")
        return self.module.coo_array((parts.values, tuple(parts.coordinates)), shape=parts.shape)

    def stack(self, rows: Sequence[Any]) -> Any:
        """Matrices join along their rows, and vectors become rows."""
        matrices = [row.reshape(1, -1) if row.ndim == 1 else row for row in rows]
        return self.module.vstack(matrices, format=rows[0].format)
