"""PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._parts import Parts, RaggedParts, SparseParts, for_dlpack
from .base import Framework, from_dlpack, off_cpu


class Torch(Framework):
    name = "torch"
    dense_classes = ("torch.Tensor",)

    def is_sparse(self, tensor: Any) -> bool:
        return str(tensor.layout).startswith("torch.sparse")

    def shape(self, tensor: Any) -> tuple[int | None, ...]:
        return (tensor.size(0), *[None] * (tensor.dim() - 1)) if tensor.is_nested else tuple(tensor.shape)

    def to_parts(self, tensor: Any) -> Parts | list[Any]:
        if tensor.device.type != "cpu":
            raise off_cpu(tensor.device)
        if tensor.is_quantized:
            raise TypeError("a quantized tensor has no plain elements; call dequantize() or int_repr() first")
        tensor = tensor.detach()
        if tensor.is_nested:
            return list(tensor.unbind())
        if tensor.dtype == self.module.bfloat16:
            tensor = tensor.float()
        if not self.is_sparse(tensor):
            return from_dlpack(tensor.resolve_conj().resolve_neg())
        entries = tensor.to_sparse_coo().coalesce()
        coordinates, values = from_dlpack(entries.indices()), from_dlpack(entries.values())
        return SparseParts.of_blocks(tuple(tensor.shape), coordinates, values)

    def stack(self, rows: Sequence[Any]) -> Any:
        # Of the sparse layouts, only COO can be stacked.
        return super().stack([row.to_sparse_coo() for row in rows] if self.is_sparse(rows[0]) else rows)

    def from_parts(self, parts: Parts) -> Any:
        torch = self.module
        if isinstance(parts, SparseParts):
            indices, values = self.from_parts(parts.stacked()), self.from_parts(parts.values)
            return torch.sparse_coo_tensor(indices, values, parts.shape, is_coalesced=True, check_invariants=False)
        if not isinstance(parts, RaggedParts):
            return torch.from_dlpack(for_dlpack(parts))
        if len(parts.splits) > 1:
            raise TypeError("a nested torch tensor has one ragged axis; pad the others with pad_to first")
        splits = self.from_parts(parts.splits[0].astype(np.int64))
        return torch.nested.nested_tensor_from_jagged(self.from_parts(parts.values), splits)
