"""A batch of a table as a dict of arrays, or as one record for each row."""

from typing import Any

import numpy as np
import pyarrow as pa

from . import _exporting
from ._column import Column
from ._native import Array


def members_of(batch: Array) -> dict[str, Array]:
    """The columns of a batch or the members of a struct, by name."""
    members = batch.members() or []
    named = {member.name(): member for member in members}
    if len(named) < len(members):
        names = [member.name() for member in members]
        raise ValueError(f"a dict cannot hold columns of the same name: {names}; rename one with AS")
    return named


def as_column(array: Array) -> Column | None:
    """The tensors or plain values of an array. Decimals do not count, since they would be rounded."""
    is_exact = array.tensor_type() is not None and not pa.types.is_decimal(pa.field(array).type)
    return Column(array.standard()) if is_exact else None


def describe(batch: Array) -> list[tuple[str, str]]:
    """The name and type of each column."""
    described = []
    for member in batch.members() or []:
        tensors = as_column(member)
        described.append((member.name(), str(pa.field(member).type) if tensors is None else tensors._type_text()))
    return described


def _owned(value: Any) -> Any:
    """Training code writes into its batches, and torch warns of read-only arrays."""
    if isinstance(value, list):
        return [_owned(item) for item in value]
    return value.copy() if hasattr(value, "copy") else value


def batch_value(array: Array, is_fresh: bool = False) -> Any:
    """Writable arrays: NumPy's, masked if anything is null, SciPy's for sparse rows, and pyarrow's for other types.

    If the memory of `array` `is_fresh`, so that nothing else looks into it, numbers are not copied.
    """
    if (shared := _exporting.shared_numbers(array, is_fresh)) is not None:
        return shared if is_fresh else shared.copy()
    tensors = as_column(array)
    if tensors is None:
        if array.members() is None:
            return pa.array(array)
        return {name: batch_value(member, is_fresh) for name, member in members_of(array).items()}
    if tensors.layout == "fixed":
        return _exporting.fixed_values(tensors._array).copy()
    if tensors.layout == "sparse" and None not in tensors.shape and not tensors.null_count:
        return tensors.to_scipy().copy()
    return np.fromiter(row_records(array), object, len(array))


def row_records(array: Array) -> list[Any]:
    """The value of each row. Structs, and names with a `/` in them, become nested dicts."""
    if (tensors := as_column(array)) is not None:
        return [_owned(row) for row in _exporting.row_values(tensors._array)]
    if array.members() is None:
        return list(pa.array(array).to_pylist())
    present = pa.array(array.storage()).is_valid().to_pylist()
    records: list[Any] = [{} if valid else None for valid in present]
    for name, member in members_of(array).items():
        for record, value in zip(records, row_records(member), strict=True):
            if record is not None:
                _insert(record, [step for step in name.split("/") if step] or [name], value)
    return records


def _insert(record: Any, path: list[str], value: Any) -> None:
    for step in path[:-1]:
        record = record.setdefault(step, {}) if isinstance(record, dict) else None
    if not isinstance(record, dict) or path[-1] in record:
        raise ValueError(f"one record cannot hold both {'/'.join(path)!r} and another column on that path")
    record[path[-1]] = value
