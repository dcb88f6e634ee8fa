"""What tensorcol needs to know about a framework."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from .._parts import NDArray, Parts

# DLPack's numbers for main memory, and for main memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)


def off_cpu(device: object) -> ValueError:
    """The error for a tensor in memory that this process cannot read."""
    return ValueError(f"expected a tensor in main memory, but it is on {device}; move it to the CPU first")


def from_dlpack(tensor: Any) -> NDArray:
    """The memory of any tensor that speaks DLPack."""
    kind, number = tensor.__dlpack_device__()
    if int(kind) not in _HOST_DEVICES:
        raise off_cpu(f"device {number} of DLPack type {int(kind)}")
    return np.from_dlpack(tensor)


class Framework(ABC):
    """A library of tensors. It is imported only once a value of its own is given or asked for."""

    name: ClassVar[str]
    #: The qualified names of its dense and ragged classes, and of its sparse ones, as top package and class.
    dense_classes: ClassVar[tuple[str, ...]] = ()
    sparse_classes: ClassVar[tuple[str, ...]] = ()

    @property
    def module(self) -> Any:
        return import_module(self.name)

    def is_sparse(self, tensor: Any) -> bool:
        return not class_names(type(tensor)).isdisjoint(self.sparse_classes)

    def shape(self, tensor: Any) -> tuple[int | None, ...]:
        return tuple(tensor.shape)

    @abstractmethod
    def to_parts(self, tensor: Any) -> Parts | list[Any]:
        """The tensor in NumPy's terms, or its rows one by one."""

    @abstractmethod
    def from_parts(self, parts: Parts) -> Any:
        """The framework's own dense, sparse or ragged tensor."""

    def stack(self, rows: Sequence[Any]) -> Any:
        """Joins tensors along a new first axis, keeping their gradients."""
        return self.module.stack(list(rows))

    def refuse_ragged(self) -> TypeError:
        return TypeError(f"{self.name} has no tensor for rows of differing shapes; pad them with pad_to first")


def class_names(kind: type) -> set[str]:
    """Names such as `torch.Tensor` for a class and its bases, which tell a framework without importing it."""
    return {f"{str(base.__module__).partition('.')[0]}.{base.__name__.rpartition('.')[2]}" for base in kind.__mro__}
