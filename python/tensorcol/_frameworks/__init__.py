"""Tells which framework a value belongs to."""

from functools import lru_cache

from .base import Framework, class_names
from .jax import Jax
from .numpy import NumPy, SciPy
from .paddle import Paddle
from .tensorflow import TensorFlow
from .torch import Torch

NUMPY, SCIPY, TORCH, TENSORFLOW, JAX, PADDLE = NumPy(), SciPy(), Torch(), TensorFlow(), Jax(), Paddle()


@lru_cache(maxsize=256)
def _framework_of_class(kind: type) -> Framework | None:
    names = class_names(kind)
    for framework in (NUMPY, SCIPY, TORCH, TENSORFLOW, JAX, PADDLE):
        if not names.isdisjoint(framework.dense_classes + framework.sparse_classes):
            return framework
    return None


def framework_of(value: object) -> Framework | None:
    """The framework whose tensor this is, if it is one."""
    kind: type = type(value)
    return _framework_of_class(kind)


def is_instance(value: object, *names: str) -> bool:
    """`isinstance` for classes such as `pandas.Series`, whose package need not be installed."""
    return not class_names(type(value)).isdisjoint(names)
