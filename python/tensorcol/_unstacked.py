"""A column in which each row is a list of tensors."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from . import _native
from ._column import Column, column


class Unstacked(Sequence[Column | None]):
    """What `unstack` gives: for each row, a column of its parts, or `None`."""

    def __init__(self, lists: _native.Array) -> None:
        self._lists = lists

    def __len__(self) -> int:
        return len(self._lists)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        parts = pa.array(self._lists)[row].values
        return None if parts is None else column(parts)

    def to_list(self) -> list[Any]:
        """For each row, the parts as nested lists."""
        return [None if parts is None else parts.to_list() for parts in self]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._lists.__arrow_c_array__(requested_schema)

    def __repr__(self) -> str:
        return f"Unstacked: {len(self)} {'row' if len(self) == 1 else 'rows'}"
