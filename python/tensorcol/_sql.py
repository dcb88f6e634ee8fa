"""SQL over files and tables, and the functions for a stock DataFusion."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from . import _native
from ._batches import as_column, batch_value, describe, members_of
from ._buffers import is_element_dtype
from ._column import column, html_table, record_batch
from ._frameworks import framework_of, is_instance
from ._importing import import_arrow, is_arrow, is_nested
from ._nested import PLAIN_TYPES, is_list, leaves, nested_lists


class Result:
    """The rows of a query, computed as they are read, and readable once.

    It is an Arrow stream, so `pyarrow.table(result)` and `polars.DataFrame(result)` take it. Iterating gives dicts
    of arrays, like `Dataset.batches`.
    """

    def __init__(self, stream: _native.Stream) -> None:
        self._stream = stream

    @property
    def schema(self) -> Any:
        """The columns as a `pyarrow.Schema`."""
        return pa.record_batch(self._stream.empty()).schema

    def _batches(self) -> Iterator[_native.Array]:
        self._stream.check_unread()
        while (batch := self._stream.next()) is not None:
            yield batch

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(batch_value, self._batches())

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


def _is_element_or_tensor(leaf: Any) -> bool:
    if isinstance(leaf, np.ndarray | np.generic):
        return is_element_dtype(leaf.dtype) or leaf.dtype.kind in "UST" or leaf.dtype.name == "bfloat16"
    return isinstance(leaf, PLAIN_TYPES) or framework_of(leaf) is not None


def _pandas_tensors(series: Any) -> _native.Array | None:
    """The tensors or lists in a series of objects, where pandas marks a missing row with NaN or NA as well as None."""
    rows: list[Any] = [None if absent else row for row, absent in zip(series, series.isna(), strict=True)]
    first, leaf = next((row for row in rows if row is not None), None), next(leaves(rows), None)
    is_tensor = framework_of(first) is not None and not isinstance(first, np.generic)
    if not (is_tensor or is_list(first)) or not (leaf is None or _is_element_or_tensor(leaf)):
        return None
    # Lists stay lists for SQL, even if they are equally long.
    rows = [list(row) if is_list(row) else row for row in rows]
    return import_arrow(nested_lists(rows)) if all(map(is_nested, rows)) else column(rows)._array


def _table_column(value: Any) -> _native.Array:
    if is_instance(value, "pandas.Series") and value.dtype == object and (found := _pandas_tensors(value)) is not None:
        return found
    return import_arrow(value) if is_arrow(value) else column(value)._array


def _source(name: str, table: Any) -> Any:
    if isinstance(table, str | os.PathLike):
        return os.fspath(table)
    if is_instance(table, "polars.LazyFrame"):
        return table.collect()
    if is_instance(table, "pandas.DataFrame"):
        frame = table.reset_index() if any(level is not None for level in table.index.names) else table
        if not frame.columns.is_unique:
            raise ValueError(f"table {name}: the names of the columns repeat")
        table = dict(frame.items())
    if isinstance(table, Mapping):
        columns = {str(key): _table_column(value) for key, value in table.items()}
        lengths = {key: len(array) for key, array in columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"table {name}: expected columns of one length, but their rows are {lengths}")
        return record_batch(columns)
    if hasattr(table, "__arrow_c_stream__"):
        return table
    raise TypeError(f"table {name}: expected a path, a table or a dict of columns, but got {type(table).__qualname__}")


@dataclass(frozen=True, kw_only=True)
class Engine:
    """Bounds for queries: `Engine(threads=2, memory_limit="512MB").sql(...)`. Each query has a session of its own."""

    threads: int | None = None
    memory_limit: int | str | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise ValueError(f"expected 1 or more threads, but got {self.threads}")

    def sql(self, query: str, /, **tables: Any) -> Result:
        """Like `tensorcol.sql`, within these bounds."""
        # SQL folds a name without quotes to lower case.
        sources = [
            ([name] if name.lower() in tables else [name, name.lower()], _source(name, table))
            for name, table in tables.items()
        ]
        limit = None if self.memory_limit is None else str(self.memory_limit)
        return Result(_native.sql(query, sources, self.threads, limit))


def sql(query: str, /, **tables: Any) -> Result:
    """Runs statements separated by `;`, and gives the rows of the last as an Arrow stream. COPY runs at once.

    `FROM 'path'` reads files. Each keyword names a table: a path, a pyarrow, Polars or pandas table, a dict of
    whatever `column` takes, or any Arrow stream, which is read as the query goes.
    """
    return Engine().sql(query, **tables)


def register(context: Any) -> None:
    """Adds the scalar and aggregate functions to a stock `datafusion.SessionContext`.

    Operators, SQL types, table functions, file formats and the guards on shapes cannot cross that boundary. They
    are only in `tensorcol.sql`.
    """
    datafusion = import_module("datafusion")
    if not isinstance(context, datafusion.SessionContext):
        raise TypeError(f"expected a datafusion.SessionContext, but got {type(context).__qualname__}")
    wanted = _native.DATAFUSION_MAJOR
    if datafusion.__version__.partition(".")[0] != str(wanted):
        raise RuntimeError(
            f"tensorcol can join datafusion {wanted} only, but {datafusion.__version__} is installed; "
            f"install 'datafusion=={wanted}.*', or use tensorcol.sql"
        )
    scalars, aggregates = _native.foreign_capsules()
    for capsule in scalars:
        context.register_udf(datafusion.udf(capsule))
    for capsule in aggregates:
        context.register_udaf(datafusion.udaf(capsule))
