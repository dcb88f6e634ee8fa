"""TensorFlow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._parts import NDArray, Parts, RaggedParts, SparseParts, for_dlpack
from .base import Framework, from_dlpack, off_cpu

# TensorFlow's kernels abort the process on memory that is not aligned to this.
_ALIGNMENT = 64


class TensorFlow(Framework):
    name = "tensorflow"
    dense_classes = ("tensorflow.Tensor", "tensorflow.Variable", "tensorflow.RaggedTensor")
    sparse_classes = ("tensorflow.SparseTensor",)

    def to_parts(self, tensor: Any) -> Parts:
        if self.is_sparse(tensor):
            shape = tuple(self._dense(tensor.dense_shape).tolist())
            return SparseParts(shape, list(self._dense(tensor.indices).T), self._dense(tensor.values))
        if isinstance(tensor, self.module.RaggedTensor):
            splits = [self._dense(level) for level in tensor.nested_row_splits]
            return RaggedParts(splits, self._dense(tensor.flat_values))
        return self._dense(tensor)

    def _dense(self, tensor: Any) -> NDArray:
        tf = self.module
        tensor = tf.convert_to_tensor(tensor)
        if not hasattr(tensor, "numpy"):
            raise TypeError("a tensor inside tf.function has no values yet; use an eager one")
        if tf.DeviceSpec.from_string(tensor.backing_device).device_type != "CPU":
            raise off_cpu(tensor.backing_device)
        if tensor.dtype in (tf.string, tf.bfloat16):
            return np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else np.float32)
        return from_dlpack(tensor)

    def from_parts(self, parts: Parts) -> Any:
        tf = self.module
        if isinstance(parts, SparseParts):
            return tf.SparseTensor(parts.stacked().T, self.from_parts(parts.values), parts.shape)
        if isinstance(parts, RaggedParts):
            width = np.result_type(*parts.splits)
            splits = [level.astype(width) for level in parts.splits]
            return tf.RaggedTensor.from_nested_row_splits(self.from_parts(parts.values), splits)
        if parts.dtype == object or parts.size == 0 or parts.ctypes.data % _ALIGNMENT:
            return tf.convert_to_tensor(parts, tf.string if parts.dtype == object else None)
        return tf.experimental.dlpack.from_dlpack(for_dlpack(parts).__dlpack__())

    def stack(self, rows: Sequence[Any]) -> Any:
        tf = self.module
        if self.is_sparse(rows[0]):
            return tf.sparse.concat(0, [tf.sparse.expand_dims(row, 0) for row in rows])
        return tf.stack(list(rows))
