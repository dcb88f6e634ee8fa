"""Python's tables and values, as the engine takes them for a query."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from . import _native
from ._batches import describe, members_of
from ._buffers import is_element_dtype
from ._column import Column, column, record_batch
from ._frameworks import framework_of, is_instance
from ._importing import import_arrow, is_arrow, is_nested
from ._nested import PLAIN_TYPES, is_list, leaves, nested_lists
from ._operands import constant, literal

Params = Mapping[str, Any] | Sequence[Any]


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


def _as_arrow(name: str, table: Any) -> Any | None:
    """A data frame, a dict of columns or Arrow data as the last of these."""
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
    return table if hasattr(table, "__arrow_c_stream__") else None


def _conformed(member: _native.Array, like: _native.Array) -> Any | None:
    """A column with the type that it had in the first batch, if its values allow that."""
    values, wanted, found = pa.array(member), like.tensor_type(), member.tensor_type()
    if values.type == pa.field(like).type and member.label_names() == like.label_names():
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.field(like).type)
    if not (wanted and found) or wanted[1] != found[1] or member.label_names() or "sparse" in (wanted[0], found[0]):
        return None
    try:
        return pa.array(member.like(like))
    except ValueError:
        return None


def _batch_column(value: Any) -> _native.Array:
    """Lists stay lists, since those of a later batch may differ in length."""
    is_lists = isinstance(value, list) and any(isinstance(row, list) for row in value) and all(map(is_nested, value))
    return import_arrow(nested_lists(value)).standard() if is_lists else _table_column(value)


def _batch(name: str, given: Any) -> _native.Array:
    if isinstance(given, Mapping):
        if any(isinstance(value, PLAIN_TYPES) for value in given.values()):
            raise TypeError(f"table {name}: expected a dict of columns, but got one record")
        given = {key: _batch_column(value) for key, value in given.items()}
    if (table := _as_arrow(name, given)) is None or (batch := import_arrow(table)).members() is None:
        raise TypeError(f"table {name}: expected a table or a dict of columns, but got {type(given).__qualname__}")
    return batch


def _like_the_first(name: str, batches: Iterable[Any]) -> Iterator[_native.Array]:
    first: _native.Array | None = None
    for number, given in enumerate(batches):
        batch = _batch(f"{name}, batch {number}", given)
        first = batch if first is None else first
        members, wanted = members_of(batch), members_of(first)
        arrays = [_conformed(members[key], like) if key in members else None for key, like in wanted.items()]
        if len(members) != len(wanted) or any(array is None for array in arrays):
            expected, found = dict(describe(first)), dict(describe(batch))
            raise TypeError(f"table {name}, batch {number}: expected {expected} as in the first, but got {found}")
        schema = pa.schema([pa.field(like).with_nullable(True) for like in wanted.values()])
        yield import_arrow(pa.record_batch(arrays, schema=schema))


def source(name: str, table: Any) -> Any:
    """Paths, Arrow data, or a batch with an iterator of batches like it."""
    if isinstance(table, str | os.PathLike):
        return [os.fspath(table)]
    if hasattr(table, "_as_source"):
        return table._as_source()
    if (arrow := _as_arrow(name, table)) is not None:
        return arrow
    if not isinstance(table, Iterable) or isinstance(table, bytes) or framework_of(table) is not None:
        expected = "paths, a table, a dict of columns or an iterable of batches"
        raise TypeError(f"table {name}: expected {expected}, but got {type(table).__qualname__}")
    items = iter(table)
    if (first := next(items, None)) is None:
        raise ValueError(f"table {name}: expected a path or a batch to learn the columns from, but got none")
    if isinstance(first, str | os.PathLike):
        return [os.fspath(path) for path in (first, *items)]
    batches = _like_the_first(name, chain([first], items))
    like = next(batches)
    if isinstance(table, Sequence):
        return pa.Table.from_batches([pa.record_batch(batch) for batch in (like, *batches)])
    # A generator may fill the same arrays again.
    return like, (batch.copied() for batch in chain([like], batches))


def _parameter(value: Any) -> tuple[_native.Array, bool]:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if is_instance(value, "pandas.Timestamp", "pandas.Timedelta"):
        # As a `datetime` it would lose its nanoseconds.
        value = pa.array(sys.modules["pandas"].Series([value]))[0]
    if isinstance(value, np.generic):
        value = pa.array(np.array([value]))[0] if value.dtype.kind in "mM" else value.item()
    if isinstance(value, pa.Scalar):
        array = import_arrow(pa.repeat(value, 1))
        return array, not isinstance(value.type, pa.BaseExtensionType)
    if isinstance(value, Column):
        return value._array, False
    if is_arrow(value):
        value = column(value).to_numpy()
    if isinstance(value, range | tuple | list):
        value = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    if framework_of(value) is not None:
        return constant(value)
    if isinstance(value, list) and any(framework_of(item) and not isinstance(item, np.generic) for item in value):
        return constant(value)
    return literal(value) if isinstance(value, int) else (import_arrow(pa.array([value])), True)


def parameters(params: Params | None) -> list[tuple[str, _native.Array, bool]]:
    """The name of each, its value as one row, and whether it counts as a literal."""
    if params is not None and not isinstance(params, Mapping | list | tuple):
        raise TypeError(
            f"params: expected a dict of values, but got {type(params).__qualname__}; a table needs another name"
        )
    bound = []
    for name, value in params.items() if isinstance(params, Mapping) else enumerate(params or (), 1):
        try:
            bound.append((str(name).removeprefix("$"), *_parameter(value)))
        except (TypeError, ValueError, OverflowError) as error:
            raise TypeError(f"the parameter ${name} cannot be bound: {error}") from error
    return bound
