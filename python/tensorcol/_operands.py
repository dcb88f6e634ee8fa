"""Python's arguments as those of the function table."""

import json
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from . import _native
from ._buffers import dtype_name
from ._exporting import type_of
from ._importing import import_arrow, import_column, is_arrow
from ._native import Array

Argument = tuple[Array, bool]


def literal(value: Any) -> Argument:
    """A value as if it stood in a query's text. Lists of integers or names go as JSON."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        value = json.dumps(list(value), default=lambda item: item.tolist())
    return Array.from_array(pa.array([value], pa.uint64() if isinstance(value, int) and value >= 2**63 else None)), True


def literals(*values: Any) -> list[Argument]:
    """Literals for trailing arguments, of which the last ones may be left out as `None`."""
    given = list(values)
    while given and given[-1] is None:
        given.pop()
    return [literal(value) for value in given]


def named_dtype(dtype: Any) -> str | None:
    """The name of an element type that may be left out."""
    return None if dtype is None else dtype_name(dtype)


def option_text(options: dict[str, Any]) -> str:
    """Keyword arguments as the engine's option text, without those that are `None`."""
    pairs = []
    for name, value in options.items():
        text = json.dumps(value) if isinstance(value, bool | list | tuple) else str(value)
        if '"' in text and isinstance(value, str):
            raise ValueError(f"the option {name} cannot hold a double quote")
        if value is not None:
            pairs.append(f'{name}="{text}"' if isinstance(value, str) else f"{name}={text}")
    return ", ".join(pairs)


def axes_and_options(given: Sequence[Any], axis: Any, **options: Any) -> list[Argument]:
    """Axes one by one, as one sequence or by keyword, and then options as text or by keyword."""
    axes, texts = [item for item in given if item is not None], []
    if axes and isinstance(axes[-1], str) and not axes[-1].lstrip().startswith("["):
        texts.append(axes.pop())
    if axis is not None and axes:
        raise TypeError("expected the axes by position or as axis=, but got both")
    texts.append(option_text(options))
    text = ", ".join(filter(None, texts)) or None
    return literals(*(axes if axis is None else [axis]), text)


def one_axis(given: Sequence[Any], axis: int | None) -> int | None:
    """The keyword of a function whose axis is the last by default, unless it has that default."""
    if axis is None or any(item is None for item in given):
        raise ValueError("expected an axis, but got None; for the flat elements, use reshape(t, -1) first")
    return None if axis == -1 else axis


def _is_bare(value: object) -> bool:
    return value is None or (isinstance(value, bool | int | float | str | bytes) and not isinstance(value, np.generic))


def _own(value: Any) -> Array:
    """A column of ours has been checked already."""
    array = getattr(value, "_array", None)
    return array if isinstance(array, Array) else import_column(value)


def constant(value: Any) -> Argument:
    """A column stays one. Anything else is one tensor for every row."""
    if _is_bare(value):
        return literal(value)
    if is_arrow(value):
        return _own(value), False
    return import_column(np.asanyarray(value)[None] if isinstance(value, np.ndarray | np.generic) else [value]), False


def rows(value: Any) -> Argument:
    """The first argument of a function, whose axis 0 is the rows if it has one."""
    return constant(value) if _is_bare(value) or getattr(value, "ndim", None) == 0 else (_own(value), False)


def any_rows(value: Any) -> Argument:
    """Like `rows`, for a parameter that also takes columns that are no tensors, such as structs."""
    if isinstance(value, list | tuple) and any(isinstance(row, dict) for row in value):
        value = pa.array(value)
    return (import_arrow(value), False) if is_arrow(value) else rows(value)


def rank_of(argument: Argument) -> int:
    """The number of axes inside a row."""
    return len(type_of(argument[0])[2])


def aligned(*values: Any) -> list[Argument]:
    """Operands that NumPy would broadcast together: one with an axis more than the columns' tensors has rows too."""
    arguments = [constant(value) for value in values]
    columns = [rank_of(argument) for argument, value in zip(arguments, values, strict=True) if is_arrow(value)]
    most = max(columns) + 1 if columns else max(1, *map(rank_of, arguments))
    for position, value in enumerate(values):
        rank = 0 if is_arrow(value) else rank_of(arguments[position])
        if rank > most:
            raise ValueError(
                f"an operand of {rank} axes has more than the column's {most}; "
                "wrap it in tensorcol.tensor to use it whole in each row"
            )
        if rank == most:
            arguments[position] = rows(value)
    return arguments


def matrix_operands(a: Any, b: Any) -> list[Argument]:
    """The operands of `a @ b`, of which one is a column. It is refused where NumPy would move or mix the rows."""
    arguments = [constant(a), constant(b)]
    left, right = map(rank_of, arguments)
    if is_arrow(a) and is_arrow(b):
        return arguments
    if (left if is_arrow(a) else right) > 1:
        return aligned(a, b)
    if is_arrow(b) or right > 2:
        raise ValueError(
            "this @ would not keep the rows of the column as axis 0 in NumPy; use tensorcol.matmul for a product "
            "with each row, or to_numpy() for one with the whole column"
        )
    return arguments


def call(name: str, arguments: Iterable[Argument]) -> Array:
    """Runs the function that SQL knows as `name`."""
    return _native.call(name, list(arguments))


def integer(value: Any, expected: str) -> int:
    """An index, which a boolean or a float is not."""
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise IndexError(f"expected {expected}, but got {value!r}")
    return operator.index(value)


def slice_bounds(item: slice) -> tuple[int | None, int | None, int | None]:
    """The start, stop and step, brought within 64 bits."""
    limit = 2**63 - 1
    start, stop, step = (
        None if bound is None else max(-limit, min(limit, operator.index(bound)))
        for bound in (item.start, item.stop, item.step)
    )
    return start, stop, step


def index_text(items: Iterable[Any]) -> str:
    """NumPy's basic indices as the text of `tensor_slice`."""

    def text(item: Any) -> str:
        if isinstance(item, slice):
            return ":".join(map(str, slice_bounds(item)))
        return str(item if item is None or item is ... else integer(item, "an integer, a slice, ... or None"))

    return ", ".join(map(text, items)) or "()"
