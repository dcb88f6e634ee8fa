"""Writes a new folder of golden files: `make.py BINARY FOLDER`. It needs tests/interop/requirements.txt."""

import csv
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.io
import scipy.sparse
import sklearn.datasets

NAN, INF = float("nan"), float("inf")


@dataclass
class Column:
    """`rows` are as JSON shows them, and `stored` as a reader of plain Arrow storage sees them."""

    type: str
    rows: list
    storage: pa.DataType
    stored: list
    metadata: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)


def element(dtype):
    return {"string": pa.string(), "bytes": pa.binary()}.get(dtype) or pa.from_numpy_dtype(dtype)


def described(layout, dtype, dims):
    return f"{layout} {dtype} [{', '.join('?' if size is None else str(size) for size in dims)}]"


def extension(name, **metadata):
    given = {key: value for key, value in metadata.items() if value is not None}
    return {"ARROW:extension:name": name, "ARROW:extension:metadata": json.dumps(given)}


def each(rows, convert):
    return [None if row is None else convert(row) for row in rows]


def flat(row):
    return np.array(row, object).ravel().tolist()


def plain(dtype, rows, labels=None):
    metadata = {"tensorcol.labels": json.dumps(labels)} if labels else {}
    return Column(described("fixed", dtype, []), rows, element(dtype), rows, metadata, {"labels": labels})


def fixed(dtype, shape, rows, dim_names=None):
    storage = pa.list_(element(dtype), int(np.prod(shape)))
    metadata = extension("arrow.fixed_shape_tensor", shape=shape, dim_names=dim_names)
    return Column(described("fixed", dtype, shape), rows, storage, each(rows, flat), metadata, {"dim_names": dim_names})


def variable(dtype, dims, arrays, dim_names=None):
    storage = pa.struct({"data": pa.list_(element(dtype)), "shape": pa.list_(pa.int32(), len(dims))})
    stored = each(arrays, lambda array: {"data": flat(array), "shape": list(array.shape)})
    metadata = extension("arrow.variable_shape_tensor", dim_names=dim_names, uniform_shape=dims if any(dims) else None)
    facts = {"dim_names": dim_names, "shapes": each(arrays, np.shape)}
    return Column(described("variable", dtype, dims), each(arrays, np.ndarray.tolist), storage, stored, metadata, facts)


def ragged(dtype, dims, rows, lists=pa.list_):
    storage = element(dtype)
    for size in reversed(dims):
        storage = lists(storage) if size is None else pa.list_(storage, size)
    return Column(described("ragged", dtype, dims), rows, storage, rows, {"tensorcol.ragged": "true"})


def sparse(dtype, dims, entries, index="int32", dim_names=None):
    rows = each(entries, lambda entry: dict(zip(["shape", "indices", "values"], entry, strict=True)))
    members = {"indices": pa.list_(element(index)), "values": pa.list_(element(dtype))}
    if None in dims:
        members["shape"] = pa.list_(pa.int64(), len(dims))
    stored = each(rows, lambda row: {name: row[name] for name in members})
    metadata = extension("tensorcol.sparse_tensor", version=1, shape=dims, dim_names=dim_names)
    facts = {"dim_names": dim_names}
    return Column(described("sparse", dtype, dims), rows, pa.struct(members), stored, metadata, facts)


def extremes(dtype):
    limits = np.iinfo(dtype)
    return fixed(dtype, [2], [[int(limits.min), int(limits.max)], [1, 2], [100, 0]])


GRIDS = [[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]], [[0, 0, 0], [253, 254, 255]]]
MATRIX = [[0.0, 1.5, 0.0, -2.0], [0.0, 0.0, 0.0, 0.0], [0.25, 0.0, 0.0, 0.0]]
VECTORS = sparse("float64", [4], [([4], [1, 3], [1.5, -2.0]), ([4], [], []), ([4], [0], [0.25])])
CUBES = sparse("int16", [2, 3], [([2, 3], [2, 4], [7, 5]), ([2, 3], [], []), ([2, 3], [0], [-1])])
NUMBERS = {
    "bool": fixed("bool", [2], [[True, False], [False, False], [False, True]]),
    **{f"{sign}int{bits}": extremes(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": fixed(f"float{bits}", [2], [[0.5, -3.0], [NAN, INF], [-INF, 0.0]]) for bits in (16, 32, 64)},
}
LAYOUTS = {
    "id": plain("int64", [10, 20, 30]),
    "label": plain("int32", [1, None, 0], labels=["cat", "größe"]),
    "fixed": fixed("uint8", [2, 3], GRIDS),
    "fixed_named": fixed("float32", [1, 2], [[[0.5, 1.5]], None, [[-2.0, 4.0]]], ["height", "width"]),
    "fixed_null_element": fixed("int16", [2], [[1, None], None, [None, 4]]),
    "fixed_text": fixed("string", [2], [["a", ""], None, ['行列 "b"', "c\n"]]),
    "fixed_bytes": fixed("bytes", [1], [[b"\xff\x00"], [b"plain"], None]),
    "compressible": fixed("int64", [32], [[7] * 32, [8] * 32, [9] * 32]),
    "variable": variable("int32", [None, None], [np.array([[1], [2]]), None, np.array([[3, 4, 5]])]),
    "variable_named": variable("float64", [None, 2], [np.array([[0.1, 2]]), np.zeros((0, 2)), None], ["time", "xy"]),
    "ragged": ragged("int64", [None], [[101, 7, 102], [], None]),
    "ragged_nested": ragged("float32", [None, None], [[[1.0], [], [2.0, 3.0]], [None, [None]], None]),
    "ragged_inner_shape": ragged("int8", [None, 2], [[[1, 2], [3, 4]], [], [[-5, 6]]]),
    "ragged_large": ragged("bool", [None], [[True], None, [False, True]], pa.large_list),
    "ragged_text": ragged("string", [None], [["to", "be"], [], ["é"]]),
    "sparse": VECTORS,
    "sparse_named": sparse("int8", [2, 3], [([2, 3], [2, 4], [7, 0]), None, ([2, 3], [], [])], dim_names=["y", "x"]),
    "sparse_varying": sparse("float32", [None, 2], [([3, 2], [5], [1.5]), ([0, 2], [], []), None], "int64"),
    "sparse_huge": sparse("uint8", [2**40], [([2**40], [3, 2**40 - 1], [1, 255]), None, ([2**40], [], [])], "int64"),
    "sparse_text": sparse("string", [3], [([3], [2], ["x"]), ([3], [], []), None]),
}
ZERO_SIZE = {"id": plain("int64", [10, 20, 30]), "empty": fixed("float32", [2, 0], [[[], []], [[], []], [[], []]])}


def as_json(value):
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, bytes):
        return value.decode() if value.isascii() else {"$bytes": value.hex()}
    if isinstance(value, float) and not np.isfinite(value):
        return "NaN" if np.isnan(value) else str(value)
    return value


def to_table(columns):
    schema = pa.schema(pa.field(name, column.storage, metadata=column.metadata) for name, column in columns.items())
    return pa.table([pa.array(column.stored, column.storage) for column in columns.values()], schema)


def check_arrow(path, columns):
    """Compares storage, metadata and values with those of the same table after a trip through pyarrow alone."""
    if path.suffix == ".arrows":
        found = pa.ipc.open_stream(path).read_all()
    else:
        found = pa.ipc.open_file(path).read_all() if path.suffix == ".arrow" else pq.read_table(path)
    wanted = pa.ipc.read_schema(to_table(columns).schema.serialize())
    assert found.schema.names == wanted.names, path
    for name, column in columns.items():
        fields = found.schema.field(name), wanted.field(name)
        metadata = [{key: parsed(value) for key, value in (one.metadata or {}).items()} for one in fields]
        assert fields[0].type == fields[1].type and metadata[0] == metadata[1], (path, name)
        assert as_json(found[name].to_pylist()) == as_json(column.stored), (path, name)


def parsed(text):
    return json.loads(text) if text[:1] in b"{[" else text


def check_arrays(load):
    def check(path, columns):
        arrays = load(path)
        assert set(arrays) == set(columns), path
        for name, column in columns.items():
            dtype = arrays[name].dtype
            assert described("fixed", "string" if dtype.kind == "U" else dtype, arrays[name].shape[1:]) == column.type
            assert as_json(arrays[name].tolist()) == as_json(column.rows), (path, name)

    return check


def check_sparse(load):
    def check(path, columns):
        rows = columns["tensor"].rows
        wanted = np.zeros((len(rows), *rows[0]["shape"]))
        for tensor, row in zip(wanted, rows, strict=True):
            tensor.flat[row["indices"]] = row["values"]
        np.testing.assert_array_equal(load(path).toarray(), wanted)

    return check


def check_svmlight(path, columns):
    features, labels, queries = sklearn.datasets.load_svmlight_file(path, query_id=True)
    assert features.toarray().tolist() == MATRIX
    assert (labels.tolist(), queries.tolist()) == (columns["label"].rows, columns["qid"].rows)


def check_lines(load):
    def check(path, columns):
        with path.open(newline="", encoding="utf-8") as lines:
            records = load(lines)
        for name, column in columns.items():
            assert [record[name] for record in records] == as_json(column.rows), (path, name)

    return check


def load_csv(lines):
    return [{name: json.loads(cell or "null") for name, cell in record.items()} for record in csv.DictReader(lines)]


def tables():
    """Columns, their independent check, and the write options of each file."""
    codecs = "none", "snappy", "zstd", "gzip", "brotli", "lz4"
    yield LAYOUTS, check_arrow, {
        "layouts.parquet": "",
        **{f"layouts-{codec}.parquet": f"compression={codec}" for codec in codecs},
        "layouts-parts": "part_size=1",
        "layouts.arrow": "",
        **{f"layouts-{codec}.arrow": f"compression={codec}" for codec in ("lz4", "zstd")},
        "layouts.arrows": "",
    }  # fmt: skip
    yield ZERO_SIZE, check_arrow, {"zero-size.parquet": "", "zero-size.arrow": ""}
    yield NUMBERS, check_arrow, {"numbers.parquet": "", "numbers.arrow": ""}
    yield NUMBERS, check_arrays(np.load), {"numbers.npz": "", "numbers-deflate.npz": "compression=deflate"}
    yield dict(sorted(NUMBERS.items())), check_arrays(safetensors.numpy.load_file), {"numbers.safetensors": ""}
    check_npy = check_arrays(lambda path: {"tensor": np.load(path)})
    yield {"tensor": LAYOUTS["fixed"]}, check_npy, {"fixed.npy": ""}
    yield {"tensor": fixed("string", [2], [["a", ""], ["行列", "b c"]])}, check_npy, {"text.npy": ""}
    yield {"tensor": VECTORS}, check_sparse(scipy.sparse.load_npz), {"csr.npz": ""}
    yield {"tensor": CUBES}, check_sparse(scipy.sparse.load_npz), {"coo.npz": ""}
    yield {"tensor": VECTORS}, check_sparse(lambda path: scipy.io.mmread(path, spmatrix=False)), {"sparse.mtx": ""}
    check_matrix = check_arrays(lambda path: {"tensor": scipy.io.mmread(path, spmatrix=False)})
    yield {"tensor": fixed("float64", [4], MATRIX)}, check_matrix, {"dense.mtx": ""}
    ranked = {"features": VECTORS, "label": plain("float64", [1.0, -1.0, 0.5]), "qid": plain("int64", [1, 1, 2])}
    yield ranked, check_svmlight, {"sparse.svm": ""}
    textual = {name: LAYOUTS[name] for name in ("id", "ragged", "ragged_text", "sparse")}
    yield textual, check_lines(lambda lines: [json.loads(line) for line in lines]), {"values.jsonl": ""}
    yield textual, check_lines(load_csv), {"values.csv": ""}


def expectation(name, column):
    facts = {key: value for key, value in column.facts.items() if value}
    return json.dumps({"name": name, "type": column.type, **facts, "rows": as_json(column.rows)}, ensure_ascii=False)


def main(binary, folder):
    folder.mkdir()
    entries = []
    for columns, check, files in tables():
        with tempfile.TemporaryDirectory() as scratch:
            source, table = Path(scratch) / "source.arrow", to_table(columns)
            with pa.ipc.new_file(source, table.schema) as writer:
                writer.write_table(table)
            for name, options in files.items():
                arguments = ["convert", source, "--output", folder / name, "--write-options", options]
                subprocess.run([binary, *arguments], check=True)
                check(folder / name, columns)
        lines = ",\n".join(f"    {expectation(name, column)}" for name, column in columns.items())
        entries.append(f'  {{"files": {json.dumps(list(files))}, "columns": [\n{lines}\n  ]}}')
    (folder / "expected.json").write_text("[\n" + ",\n".join(entries) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
