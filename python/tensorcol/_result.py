"""The rows of a query."""

import operator
import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from . import _native
from ._batches import as_column, batch_value, describe, members_of
from ._column import html_table
from ._frames import pandas_frame, polars_frame
from ._importing import import_arrow
from ._operands import option_text
from ._progress import Meter


def _of_size(batches: Iterator[_native.Array], size: int) -> Iterator[_native.Array]:
    held: list[Any] = []
    rows = 0
    for rest in map(pa.record_batch, batches):
        while rows + len(rest) >= size:
            yield import_arrow(pa.Table.from_batches([*held, rest.slice(0, size - rows)]))
            held, rows, rest = [], 0, rest.slice(size - rows)
        if len(rest):
            held.append(rest)
            rows += len(rest)
    if held:
        yield import_arrow(pa.Table.from_batches(held))


class Result:
    """The rows of a query, computed as they are read, and readable once.

    It is an Arrow stream, so `pyarrow.table(result)` and `polars.DataFrame(result)` take it. Iterating gives dicts
    of arrays, like `Dataset.batches`.
    """

    def __init__(self, stream: _native.Stream, meter: Meter | None = None) -> None:
        self._stream, self._meter = stream, meter

    @property
    def schema(self) -> Any:
        """The columns as a `pyarrow.Schema`."""
        return pa.record_batch(self._stream.empty()).schema

    def _batches(self) -> Iterator[_native.Array]:
        self._stream.check_unread()
        while (batch := self._stream.next()) is not None:
            yield batch

    def _as_source(self) -> tuple[_native.Array, Iterator[_native.Array]]:
        self._stream.check_unread()
        if self._meter:
            self._meter.is_silent = True
        return self._stream.empty(), self._batches()

    def _handed_out(self, batch: _native.Array) -> Any:
        # The caller's loop may print.
        if self._meter:
            self._meter.hide()
        return batch_value(batch)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self._handed_out, self._batches())

    def batches(self, size: int) -> Iterator[dict[str, Any]]:
        """Dicts of arrays with exactly `size` rows, but for the last."""
        if operator.index(size) < 1:
            raise ValueError(f"expected a batch size of 1 or more, but got {size}")
        return map(self._handed_out, _of_size(self._batches(), size))

    def write(self, path: str | os.PathLike[str], **options: Any) -> int:
        """Streams all rows to a file or a folder, as COPY does, and gives their number. Keywords are write options."""
        return self._stream.write(os.fspath(path), option_text(options))

    def to_pandas(self) -> Any:
        """All rows as a `pandas.DataFrame`, in which each tensor is an array of its shape."""
        return pandas_frame(import_arrow(self.to_arrow()))

    def to_polars(self) -> Any:
        """All rows as a `polars.DataFrame`, in which a fixed tensor is an `Array` of its shape."""
        return polars_frame(import_arrow(self.to_arrow()))

    def to_arrow(self) -> Any:
        """All rows as a `pyarrow.Table`."""
        return pa.Table.from_batches([pa.record_batch(batch) for batch in self._batches()], self.schema)

    def to_columns(self) -> dict[str, Any]:
        """All rows by name: a `Column` for tensors or plain values, and a pyarrow array for others, such as dates."""
        members = members_of(import_arrow(self.to_arrow()))
        columns = {name: as_column(array) for name, array in members.items()}
        return {name: pa.array(members[name]) if found is None else found for name, found in columns.items()}

    def __arrow_c_schema__(self) -> object:
        return self._stream.empty().__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream.export()

    def __repr__(self) -> str:
        return "\n".join(["Result", *(f"  {name}: {text}" for name, text in describe(self._stream.empty()))])

    def _repr_html_(self) -> str:
        return html_table("Result", describe(self._stream.empty()))
