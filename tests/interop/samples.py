"""Columns of every layout and element type, made with NumPy and pyarrow alone."""

import json
import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["bool", *INTEGERS, "float16", "float32", "float64"]
DTYPES = [*NUMBERS, "string", "bytes"]
LAYOUTS = ["scalar", "fixed", "variable", "ragged", "sparse"]
ROWS = 7


def values(dtype: str, *shape: int) -> np.ndarray:
    """An array that holds the extremes of its type among random values."""
    random, size = np.random.default_rng(0), math.prod(shape)
    if dtype == "string":
        return np.resize(np.array(["größe", "", 'a "b", c', "行列\n🧮", "12", "x"]), shape)
    if dtype == "bytes":
        return np.resize(np.array([b"\xff\x00\x01", b"", b"plain", b"\x80"]), shape)
    if dtype == "bool":
        return random.random(shape) < 0.5
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        usual, special = random.integers(limits.min, limits.max, size, dtype), [limits.max, limits.min, 0]
    else:
        limits = np.finfo(dtype)
        usual, special = random.standard_normal(size), [0.1, limits.max, limits.smallest_subnormal, np.nan, -np.inf]
    return np.concatenate([np.array(special, dtype), usual.astype(dtype)])[:size].reshape(shape)


def element_type(dtype: str) -> pa.DataType:
    return {"string": pa.string(), "bytes": pa.binary()}.get(dtype) or pa.from_numpy_dtype(dtype)


@dataclass
class Column:
    field: pa.Field
    array: pa.Array
    stored: list  # each row as a reader of plain Arrow storage sees it
    logical: list  # each row as JSON shows it


def make_column(storage: pa.DataType, stored: list, logical: list, extension=None, metadata=None) -> Column:
    declared = {"ARROW:extension:name": extension, "ARROW:extension:metadata": json.dumps(metadata)}
    field = pa.field("t", storage, metadata=declared if extension else None)
    return Column(field, pa.array(stored, storage), stored, logical)


def each(rows: list, convert) -> list:
    return [None if row is None else convert(row) for row in rows]


def plain(dtype: str, rows: list, levels: int = 0) -> Column:
    storage = element_type(dtype)
    for _ in range(levels):
        storage = pa.list_(storage)
    return make_column(storage, rows, rows)


def fixed(dtype: str, shape: tuple, rows: list) -> Column:
    stored, logical = each(rows, lambda row: row.ravel().tolist()), each(rows, np.ndarray.tolist)
    storage = pa.list_(element_type(dtype), math.prod(shape))
    return make_column(storage, stored, logical, "arrow.fixed_shape_tensor", {"shape": shape})


def dense(dtype: str, array: np.ndarray) -> Column:
    """A row for each slice along axis 0."""
    return fixed(dtype, array.shape[1:], list(array)) if array.ndim > 1 else plain(dtype, array.tolist())


def variable(dtype: str, rows: list) -> Column:
    stored = each(rows, lambda row: {"data": row.ravel().tolist(), "shape": list(row.shape)})
    storage = pa.struct({"data": pa.list_(element_type(dtype)), "shape": pa.list_(pa.int32(), rows[0].ndim)})
    return make_column(storage, stored, each(rows, np.ndarray.tolist), "arrow.variable_shape_tensor", {})


def sparse(dtype: str, rows: list) -> Column:
    def entries(row: np.ndarray) -> dict:
        indices = np.flatnonzero(row)
        return {"indices": indices.tolist(), "values": row.ravel()[indices].tolist()}

    shape = list(rows[0].shape)
    storage = pa.struct({"indices": pa.list_(pa.int32()), "values": pa.list_(element_type(dtype))})
    logical = each(rows, lambda row: {"shape": shape, **entries(row)})
    return make_column(storage, each(rows, entries), logical, "tensorcol.sparse_tensor", {"version": 1, "shape": shape})


def thinned(dtype: str, *shape: int) -> np.ndarray:
    """Mostly zeros, with nothing in one row in the middle, in the last row and in the last column."""
    array = values(dtype, *shape)
    array[2] = array[-1] = array[..., -1] = array[1::2, ::2] = np.zeros((), array.dtype)
    return array


def sample(layout: str, dtype: str, with_nulls: bool) -> Column:
    def holes(rows) -> list:
        return [None if with_nulls and number in (1, ROWS - 1) else row for number, row in enumerate(rows)]

    grids = values(dtype, ROWS, 2, 3)
    match layout:
        case "scalar":
            return plain(dtype, holes(values(dtype, ROWS).tolist()))
        case "fixed":
            return fixed(dtype, (2, 3), holes(grids))
        case "variable":
            return variable(dtype, holes(grid[: 2 - n % 2, : 3 - n % 4] for n, grid in enumerate(grids)))
        case "ragged":
            lists = ([grid[0].tolist(), grid[1, : n % 4].tolist()][: 2 - n % 3] for n, grid in enumerate(grids))
            return plain(dtype, holes(lists), levels=2)
        case _:
            return sparse(dtype, holes(thinned(dtype, ROWS, 2, 3)))


def table(**columns: Column) -> pa.Table:
    schema = pa.schema(column.field.with_name(name) for name, column in columns.items())
    return pa.Table.from_arrays([column.array for column in columns.values()], schema=schema)


def comparable(value):
    """Nested Python values in which NaN equals NaN."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def assert_identical(found: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_array_equal(found, expected, strict=True)
