"""The column of tensors that Python users hold."""

import html
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np
import pyarrow as pa

from . import _exporting, _indexing
from ._buffers import TEXT_DTYPES, dtype_name, numpy_values
from ._frameworks import JAX, PADDLE, SCIPY, TENSORFLOW, TORCH, is_instance
from ._frameworks.base import Framework
from ._importing import import_column
from ._native import Array
from ._operands import Argument, aligned, call, constant, matrix_operands
from ._parts import NDArray, for_dlpack

_SHOWN_ROWS = 3
_ROWS_AT_ONCE = 1024


def _operator(name: str, *, reflected: bool = False) -> Callable[["Column", Any], "Column"]:
    def method(self: "Column", other: Any) -> "Column":
        return Column(call(name, aligned(other, self) if reflected else aligned(self, other)))

    return method


def _unary(name: str) -> Callable[["Column"], "Column"]:
    return lambda self: Column(call(name, [constant(self)]))


def _both_ways(name: str) -> tuple[Callable[["Column", Any], "Column"], Callable[["Column", Any], "Column"]]:
    return _operator(name), _operator(name, reflected=True)


class Column:
    """Rows that each hold a tensor or are null. Make one with `tensorcol.column`.

    It is indexed like the NumPy array whose axis 0 is its rows. In functions, axis 0 is the first inside a row.
    """

    __slots__ = ("_array",)
    # Makes NumPy leave `array + column` to the reflected operators.
    __array_priority__ = 100.0

    def __init__(self, array: Array) -> None:
        if not isinstance(array, Array):
            raise TypeError("make a column with tensorcol.column")
        self._array = array

    @property
    def layout(self) -> str:
        """`fixed`, `variable`, `ragged` or `sparse`."""
        return _exporting.type_of(self._array)[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type, which is `object` for text and bytes."""
        name = _exporting.type_of(self._array)[1]
        return np.dtype(object if name in TEXT_DTYPES else name)

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The number of rows, and then each size inside a row, or `None` where it varies."""
        return (len(self), *_exporting.type_of(self._array)[2])

    @property
    def ndim(self) -> int:
        """The number of axes, with the rows."""
        return len(self.shape)

    @property
    def label_names(self) -> list[str] | None:
        """The names of the classes, if the column carries any."""
        return self._array.label_names()

    @property
    def null_count(self) -> int:
        """The number of null rows."""
        return int(_exporting.storage_of(self._array).null_count)

    def is_null(self) -> NDArray:
        """Which rows are null, as a mask: `column[~column.is_null()]` drops them."""
        return numpy_values(_exporting.storage_of(self._array).is_null())

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, key: Any) -> Any:
        picked = _indexing.index(self._array, key)
        return picked[0] if isinstance(picked, list) else Column(picked)

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            yield from _exporting.row_values(self[start : start + _ROWS_AT_ONCE]._array)

    def to_numpy(self, *, masked: bool = False, fill: Any = None) -> NDArray:
        """A fixed column as one read-only array that shares its memory, and any other as a vector of such arrays.

        A null in a fixed column is an error, unless the result is `masked` or `fill` takes its place. In a vector
        of arrays, a null row is `None`.
        """
        if self.layout == "sparse":
            raise TypeError("a sparse column is not made dense unasked; use to_scipy(), or tensorcol.to_dense first")
        if self.layout != "fixed":
            return _exporting.object_rows(self._array)
        if masked:
            return np.ma.asarray(_exporting.fixed_values(self._array))
        if fill is None:
            return _exporting.complete_values(self._array)
        exact = column([fill], _exporting.type_of(self._array)[1])[0]
        return np.asarray(np.ma.filled(_exporting.fixed_values(self._array), exact))

    def to_list(self) -> list[Any]:
        """Nested lists with `None` for nulls. A sparse row is a dict of `shape`, flat `indices` and `values`."""
        return _exporting.python_rows(self._array)

    def to_scipy(self, format: str | None = None, *, blocksize: tuple[int, int] | None = None) -> Any:
        """A sparse column as one SciPy array of any `format`: by default CSR for vectors, which is shared, or COO."""
        if self.layout != "sparse":
            raise TypeError(f"expected a sparse column, but it is {self.layout}; use tensorcol.to_sparse first")
        matrix = _exporting.csr_array(self._array) if self.ndim == 2 else self._to(SCIPY)
        if blocksize is not None and format != "bsr":
            raise ValueError("only the format bsr takes a blocksize")
        return matrix.asformat(format) if blocksize is None else matrix.tobsr(blocksize)

    def to_arrow(self) -> Any:
        """A `pyarrow.Array` that shares this column's memory."""
        return pa.array(self._array)

    def _to(self, framework: Framework) -> Any:
        return framework.from_parts(_exporting.parts_of(self._array))

    def to_torch(self) -> Any:
        """A dense, sparse COO or jagged tensor. It shares memory and cannot be read-only: clone it before writing."""
        return self._to(TORCH)

    def to_tensorflow(self) -> Any:
        """A `Tensor`, `SparseTensor` or `RaggedTensor`."""
        return self._to(TENSORFLOW)

    def to_jax(self) -> Any:
        """An array or a `BCOO`. 64-bit elements need `jax_enable_x64`, since they are never narrowed."""
        return self._to(JAX)

    def to_paddle(self) -> Any:
        """A dense or sparse COO tensor. It shares memory and cannot be read-only: clone it before writing."""
        return self._to(PADDLE)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        if self.layout == "sparse" and _is_scipy_operator(sys._getframe(1)):
            return np.array(None)
        return np.array(self.to_numpy(), dtype, copy=copy)

    def __dlpack__(self, *, stream: Any = None, max_version: tuple[int, int] | None = None, **options: Any) -> Any:
        if self.layout != "fixed":
            raise BufferError(f"DLPack carries one dense array, but the column is {self.layout}")
        array = self.to_numpy()
        has_flags = max_version is not None and max_version >= (1, 0)
        return (array if has_flags else for_dlpack(array)).__dlpack__(stream=stream, max_version=max_version, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __arrow_c_schema__(self) -> object:
        return self._array.__arrow_c_schema__()

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._array.__arrow_c_array__(requested_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling a pyarrow array would store the whole of the buffers that a slice looks into.
        batch, sink = record_batch({"": self._array}), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return _unpickle, (sink.getvalue(),)

    __add__, __radd__ = _both_ways("tensor_add")
    __sub__, __rsub__ = _both_ways("tensor_subtract")
    __mul__ = _operator("tensor_multiply")
    __truediv__, __rtruediv__ = _both_ways("tensor_divide")
    __floordiv__, __rfloordiv__ = _both_ways("tensor_floor_divide")
    __mod__, __rmod__ = _both_ways("tensor_remainder")
    __pow__, __rpow__ = _both_ways("tensor_power")
    __and__, __rand__ = _both_ways("tensor_bitwise_and")
    __or__, __ror__ = _both_ways("tensor_bitwise_or")
    __xor__, __rxor__ = _both_ways("tensor_bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("tensor_left_shift")
    __rshift__, __rrshift__ = _both_ways("tensor_right_shift")
    __gt__, __lt__ = _operator("tensor_greater"), _operator("tensor_less")
    __ge__, __le__ = _operator("tensor_greater_equal"), _operator("tensor_less_equal")
    __neg__, __abs__, __invert__ = _unary("tensor_negative"), _unary("tensor_abs"), _unary("tensor_bitwise_invert")

    def __pos__(self) -> "Column":
        return self

    def __rmul__(self, other: Any) -> "Column":
        if is_instance(other, "scipy.spmatrix"):
            raise TypeError("* is a matrix product for a SciPy matrix, but not for a column; use a SciPy array")
        return Column(call("tensor_multiply", aligned(other, self)))

    def __matmul__(self, other: Any) -> "Column":
        return Column(call("tensor_matmul", matrix_operands(self, other)))

    def __rmatmul__(self, other: Any) -> "Column":
        return Column(call("tensor_matmul", matrix_operands(other, self)))

    def __eq__(self, other: Any) -> "Column":  # type: ignore[override]
        """Element by element, as in NumPy. `tensorcol.equal` compares whole rows."""
        return Column(call("tensor_eq", aligned(self, other)))

    def __ne__(self, other: Any) -> "Column":  # type: ignore[override]
        return Column(call("tensor_ne", aligned(self, other)))

    def __bool__(self) -> bool:
        raise ValueError("a column has no truth value; use len(), or to_numpy().all() or .any()")

    def _type_text(self) -> str:
        layout, dtype, dims = _exporting.type_of(self._array)
        sizes = ", ".join("?" if size is None else str(size) for size in dims)
        return f"{layout} {dtype} [{sizes}]" if dims else dtype

    def _heading(self) -> str:
        return f"{len(self)} {'row' if len(self) == 1 else 'rows'} of {self._type_text()}"

    def _shown_rows(self) -> list[tuple[str, str]]:
        rows = range(len(self))
        shown = rows if len(rows) <= 2 * _SHOWN_ROWS else [*rows[:_SHOWN_ROWS], None, *rows[-_SHOWN_ROWS:]]
        return [("...", "") if row is None else (str(row), self._array.display(row)) for row in shown]

    def __repr__(self) -> str:
        width = max(3, len(str(len(self))))
        lines = [f"{row:>{width}} " + text.replace("\n", "\n" + " " * (width + 1)) for row, text in self._shown_rows()]
        return "\n".join([f"Column: {self._heading()}", *map(str.rstrip, lines)])

    def _repr_html_(self) -> str:
        return html_table(self._heading(), self._shown_rows())


def _is_scipy_operator(frame: FrameType | None) -> bool:
    """Whether SciPy is converting the operand of one of its operators.

    Those ignore `__array_priority__`, and give way to ours only for an object array without axes. Every other
    caller must get the refusal instead of such an array.
    """
    while frame and frame.f_globals.get("__name__", "").startswith("scipy.sparse."):
        if frame.f_code.co_name.strip("_") in ("mul", "truediv", "matmul", "eq", "ne", "lt", "le", "gt", "ge"):
            return True
        frame = frame.f_back
    return False


def _strict_bound(sparse: Argument, bound: Argument, sign: int) -> Argument | None:
    """The next value from `bound` towards zero, if it is on the side of `sign` and is compared with a sparse column."""
    tensors, limits = Column(sparse[0]), Column(bound[0])
    if tensors.layout != "sparse" or limits.layout != "fixed" or object in (tensors.dtype, limits.dtype):
        return None
    values, is_bare = limits.to_numpy(masked=True), bound[1]
    common = np.result_type(tensors.dtype, values.item() if is_bare else values.dtype)
    is_float = "f" in (tensors.dtype.kind, values.dtype.kind)
    values = values.astype(common) if is_float else values
    if np.any(values <= 0 if sign > 0 else values >= 0):
        return None
    if is_float:
        return import_column(np.nextafter(values, common.type(0))), False
    return import_column(values - sign), is_bare


def html_table(caption: str, rows: list[tuple[str, str]]) -> str:
    """A table of names and preformatted text for a notebook."""
    cell = '<tr><th>{}</th><td style="text-align: left"><pre>{}</pre></td></tr>'
    body = "".join(cell.format(html.escape(name), html.escape(text)) for name, text in rows)
    return f"<table><caption>{html.escape(caption)}</caption>{body}</table>"


def record_batch(columns: dict[str, Array]) -> Any:
    """A pyarrow batch whose fields keep their metadata."""
    fields = [pa.field(array).with_name(name) for name, array in columns.items()]
    return pa.record_batch([pa.array(array) for array in columns.values()], schema=pa.schema(fields))


def _unpickle(stream: Any) -> Column:
    return column(pa.ipc.open_stream(stream))


def column(value: Any, dtype: Any = None) -> Column:
    """A column with a row for each item along the first axis of `value`.

    It takes NumPy arrays, SciPy's sparse formats, Arrow data, the tensors of torch, TensorFlow, JAX and Paddle,
    anything else that speaks DLPack, nested lists, and lists of tensors in which `None` is a null row.

    Contiguous numbers are shared rather than copied, so a later write to `value` shows in the column.
    With `dtype` the elements are converted, and a value that it cannot hold is an error.
    """
    array = value._array if isinstance(value, Column) else import_column(value)
    return Column(array if dtype is None else array.as_dtype(dtype_name(dtype)))
