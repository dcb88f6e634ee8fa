"""PaddlePaddle."""

from typing import Any

import numpy as np

from .._parts import Parts, RaggedParts, SparseParts, for_dlpack
from .base import Framework, from_dlpack, off_cpu


class Paddle(Framework):
    name = "paddle"
    dense_classes = ("paddle.Tensor",)

    def is_sparse(self, tensor: Any) -> bool:
        return bool(tensor.is_sparse())

    def to_parts(self, tensor: Any) -> Parts:
        if not tensor.place.is_cpu_place():
            raise off_cpu(tensor.place)
        if self.is_sparse(tensor):
            entries = tensor.to_sparse_coo(tensor.ndim) if tensor.is_sparse_csr() else tensor
            coordinates, values = (np.asarray(self.to_parts(part)) for part in (entries.indices(), entries.values()))
            return SparseParts.of_blocks(tuple(tensor.shape), coordinates, values)
        tensor = tensor.detach()
        return from_dlpack(tensor.astype("float32") if tensor.dtype == self.module.bfloat16 else tensor)

    def from_parts(self, parts: Parts) -> Any:
        if isinstance(parts, RaggedParts):
            raise self.refuse_ragged()
        if isinstance(parts, SparseParts):
            if parts.values.size == 0:
                # Paddle cannot make a sparse tensor without entries, so it gets one stored zero.
                origin = [np.zeros(1, np.int64)] * len(parts.shape)
                parts = SparseParts(parts.shape, origin, np.zeros(1, parts.values.dtype))
            indices, values = self.from_parts(parts.stacked()), self.from_parts(parts.values)
            return self.module.sparse.sparse_coo_tensor(indices, values, parts.shape)
        return self.module.from_dlpack(for_dlpack(parts))
