"""What the wrappers of the function table share."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from . import _native
from ._column import Column
from ._operands import Argument, call, literals

Axes: TypeAlias = int | Sequence[int] | None
Sizes: TypeAlias = int | Sequence[int] | str
_Function = TypeVar("_Function", bound=Callable[..., Any])

_TABLE = {name.removeprefix("tensor_"): (name, summary, sql) for name, summary, sql in _native.describe_functions()}


def documented(function: _Function) -> _Function:
    """Puts the table's words in a function's docstring, before any of its own."""
    _, summary, usage = _TABLE[function.__name__]
    function.__doc__ = "\n\n".join(filter(None, [summary, function.__doc__, usage]))
    return function


def run(name: str, *arguments: Argument) -> Column:
    """Calls a function of the table by its name in Python."""
    return Column(call(_TABLE[name][0], arguments))


def sizes_of(given: Sequence[Sizes], shape: Sizes | None) -> list[Argument]:
    if given and shape is not None:
        raise TypeError("expected the sizes by position or by keyword, but got both")
    return literals(*given, shape)
