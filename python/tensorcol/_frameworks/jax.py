"""JAX."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from .._parts import Parts, RaggedParts, SparseParts, for_dlpack
from .base import Framework, from_dlpack, off_cpu


class Jax(Framework):
    name = "jax"
    dense_classes = ("jax.Array", "jaxlib.ArrayImpl")
    sparse_classes = ("jax.BCOO", "jax.BCSR")

    @property
    def _sparse(self) -> Any:
        return import_module("jax.experimental.sparse")

    def to_parts(self, tensor: Any) -> Parts:
        if self.is_sparse(tensor):
            entries = tensor.to_bcoo() if isinstance(tensor, self._sparse.BCSR) else tensor
            entries = entries.update_layout(n_batch=0, n_dense=0)
            indices, values = np.asarray(self.to_parts(entries.indices)), np.asarray(self.to_parts(entries.data))
            # An index outside the shape marks padding.
            real = (indices < tensor.shape).all(axis=1)
            return SparseParts(tuple(tensor.shape), list(indices[real].T), values[real])
        devices = tensor.devices()
        for device in devices:
            if device.platform != "cpu":
                raise off_cpu(device)
        return np.asarray(tensor) if len(devices) > 1 or tensor.dtype.name == "bfloat16" else from_dlpack(tensor)

    def _require_exact(self, dtype: np.dtype[Any]) -> None:
        if self.module.dtypes.canonicalize_dtype(dtype) != dtype:
            raise TypeError(f"JAX would narrow {dtype} to 32 bits; cast the column, or turn on jax_enable_x64")

    def from_parts(self, parts: Parts) -> Any:
        if isinstance(parts, RaggedParts):
            raise self.refuse_ragged()
        if isinstance(parts, SparseParts):
            indices = parts.stacked().T.astype(np.int32 if max(parts.shape) < 2**31 else np.int64, order="C")
            entries = self.from_parts(parts.values), self.from_parts(indices)
            return self._sparse.BCOO(entries, shape=parts.shape, indices_sorted=True, unique_indices=True)
        array = for_dlpack(parts)
        self._require_exact(array.dtype)
        return self.module.dlpack.from_dlpack(array)

    def stack(self, rows: Sequence[Any]) -> Any:
        stack = import_module("jax.numpy").stack
        return (self._sparse.sparsify(stack) if self.is_sparse(rows[0]) else stack)(list(rows))
