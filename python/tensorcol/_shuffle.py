"""Shuffles several values in memory by the same permutations."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._column import Column, column
from ._frameworks import NUMPY, is_instance
from ._importing import import_arrow
from ._operands import axes_and_options, literal, rows
from ._parts import NDArray
from ._records import rebuild_like, shape_of
from ._table import Axes, run


def _is_pandas(value: object) -> bool:
    return is_instance(value, "pandas.DataFrame", "pandas.Series")


def _is_sequence(value: Any) -> bool:
    """Whether a value has only the axis of its rows."""
    if is_instance(value, "pyarrow.Array", "pyarrow.ChunkedArray", "polars.Series"):
        found = import_arrow(value[:0]).tensor_type()
        return found is None or not found[2]
    return isinstance(value, list | tuple | range)


def _picks_itself(value: object) -> bool:
    """These can hold labels, or elements that no tensor can, so they are given positions to pick."""
    tables = "pyarrow.Table", "pyarrow.RecordBatch", "polars.DataFrame"
    return _is_sequence(value) or _is_pandas(value) or is_instance(value, *tables, *NUMPY.dense_classes)


def _sizes(value: Any) -> tuple[int | None, ...]:
    return (len(value),) if _is_sequence(value) else shape_of(value)


def _pick(value: Any, positions: NDArray, axis: int) -> Any:
    if isinstance(value, list | tuple | range):
        return [value[position] for position in positions.tolist()]
    if _is_pandas(value) or isinstance(value, np.ndarray):
        return value.take(positions, axis=axis)
    if is_instance(value, "polars.DataFrame", "polars.Series"):
        return value[:, positions] if axis else value[positions]
    return value.select(positions.tolist()) if axis else value.take(positions)


def _sources(length: int, axis: int, seed: int, axes: list[int], order: str) -> NDArray:
    """The permutation of one axis, read off a stand-in whose other axes have one item."""
    shape = [length if each == axis else 1 for each in range(axes[-1] + 1)]
    [moved] = _native.shuffle([column(np.arange(length).reshape(shape))._array], seed, axes, order)
    return Column(moved).to_numpy().reshape(-1)


def _together(values: Sequence[Any], seed: int, given_axes: Sequence[int], order: str) -> list[Any]:
    sizes = [_sizes(value) for value in values]
    rank = max(map(len, sizes))
    axes = sorted({np.lib.array_utils.normalize_axis_index(axis, rank) for axis in given_axes})
    results = list(values)
    for axis in axes:
        lengths = {shape[axis] for shape in sizes if axis < len(shape)}
        pickers = [place for place, value in enumerate(values) if _picks_itself(value) and axis < len(sizes[place])]
        if len(lengths - {None}) > 1 or (pickers and None in lengths):
            raise ValueError(
                f"shuffle: expected one length on axis {axis}, but the shapes are {list(map(list, sizes))}"
            )
        if pickers:
            positions = _sources(lengths.pop() or 0, axis, seed, axes, order)
            for place in pickers:
                results[place] = _pick(results[place], positions, axis)
    if columns := {place: column(value) for place, value in enumerate(values) if not _picks_itself(value)}:
        reached = [axis for axis in axes if axis < max(each.ndim for each in columns.values())]
        moved = _native.shuffle([each._array for each in columns.values()], seed, reached, order)
        for place, array in zip(columns, moved, strict=True):
            results[place] = rebuild_like(Column(array), values[place])
    return results


def shuffle(
    *values: Any, seed: int | None = None, axes: int | Sequence[int] = 0, axis: Axes = None, order: str | None = None
) -> Any:
    """Moves all `values` by the same permutation for each of `axes`, where axis 0 is the rows.

    Each comes back as its own kind, in a list if there are several, and pandas keeps its labels. One that lacks an
    axis skips it, and a Python list has only axis 0. The `order` is `keyed`, `numpy` (which equals
    `sklearn.utils.shuffle`) or `mars`.

    With the seed by position, `shuffle(t, seed, axis...)` is SQL's `tensor_shuffle`, which counts axes inside a row.
    Only that form takes them as `axis`.
    """
    if seed is None:
        if len(values) < 2 or not isinstance(values[1], int | np.integer) or axes != 0:
            raise TypeError("shuffle: expected shuffle(a, b, ..., seed=N, axes=...) or shuffle(t, seed, axis, ...)")
        if axis is None and all(each is None or (isinstance(each, str) and "=" in each) for each in values[2:]):
            # This is easily meant for the rows, and would scramble every tensor instead.
            raise TypeError("shuffle: write seed= to shuffle the rows, or name the axes inside a row after the seed")
        return run("shuffle", rows(values[0]), literal(values[1]), *axes_and_options(values[2:], axis, order=order))
    if axis is not None:
        raise TypeError(
            "shuffle: with seed=, write axes=, where 0 is the rows; axis= is for shuffle(t, seed, axis=...)"
        )
    if not values:
        raise ValueError("shuffle: expected at least one value")
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"shuffle: expected a seed from 0 to 2**64 - 1, but got {seed}")
    results = _together(values, seed, np.atleast_1d(axes).tolist(), order or "keyed")
    return results[0] if len(results) == 1 else results
