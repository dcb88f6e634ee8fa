"""Parquet and Arrow IPC, read back by pyarrow, DuckDB and Polars."""

import json

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import DTYPES, LAYOUTS, NUMBERS, assert_identical, comparable, dense, plain, sample, table, values

READERS = {
    "parquet": pq.read_table,
    "arrow": lambda path: pa.ipc.open_file(path).read_all(),
    "arrows": lambda path: pa.ipc.open_stream(path).read_all(),
}
EXTENSIONS = {
    "fixed": "arrow.fixed_shape_tensor",
    "variable": "arrow.variable_shape_tensor",
    "sparse": "tensorcol.sparse_tensor",
}


def storage(column: pa.ChunkedArray) -> pa.Array:
    array = column.combine_chunks()
    return getattr(array, "storage", array)


def extension_name(field: pa.Field) -> str | None:
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return getattr(field.type, "extension_name", unregistered or None)


def stored_rows(frame: pl.DataFrame, name: str) -> list:
    column = frame[name]
    return (column.ext.storage() if isinstance(column.dtype, pl.Extension) else column).to_list()


@pytest.mark.parametrize("with_nulls", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", READERS)
def test_every_layout_and_dtype(tensorcol, suffix, layout, with_nulls):
    dtypes = NUMBERS if layout == "variable" else DTYPES
    columns = {dtype: sample(layout, dtype, with_nulls) for dtype in dtypes}
    path = tensorcol.write(table(**columns), suffix)

    read = READERS[suffix](path)
    read.validate(full=True)
    frame = {"parquet": pl.read_parquet, "arrow": pl.read_ipc, "arrows": pl.read_ipc_stream}[suffix](path)
    assert read.column_names == frame.columns == dtypes
    for name, column in columns.items():
        assert extension_name(read.field(name)) == EXTENSIONS.get(layout)
        assert storage(read[name]).type == column.array.type
        assert comparable(storage(read[name]).to_pylist()) == comparable(column.stored), name
        assert comparable(stored_rows(frame, name)) == comparable(column.stored), name
    if layout == "fixed":
        assert {tuple(field.type.shape) for field in read.schema} == {(2, 3)}
    if layout == "sparse":
        declared = [json.loads(field.metadata[b"ARROW:extension:metadata"]) for field in read.schema]
        assert declared == [{"version": 1, "shape": [2, 3]}] * len(DTYPES)
    if suffix == "parquet":
        found = zip(*duckdb.read_parquet(str(path)).fetchall(), strict=True)
        assert comparable(list(found)) == comparable([column.stored for column in columns.values()])


@pytest.mark.parametrize("dtype", ["string", "bytes"])
def test_variable_tensors_of_text(tensorcol, dtype):
    """pyarrow's own variable-shape type takes only elements of a fixed width, so the other readers check these."""
    column = sample("variable", dtype, with_nulls=True)
    path = tensorcol.write(table(t=column), "parquet")
    assert stored_rows(pl.read_parquet(path), "t") == column.stored
    assert comparable([row for (row,) in duckdb.read_parquet(str(path)).fetchall()]) == column.stored


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("parquet", codec) for codec in ("none", "snappy", "zstd", "gzip", "lz4")] + [("arrow", "zstd"), ("arrow", "lz4")],
)
def test_compressed_files_of_many_pages(tensorcol, suffix, codec):
    arrays = {dtype: values(dtype, 40, 100, 150) for dtype in ("uint8", "float32")}
    tensors = {name: pa.FixedShapeTensorArray.from_numpy_ndarray(array) for name, array in arrays.items()}
    path = tensorcol.write(pa.table(tensors), suffix, compression=codec)
    read = READERS[suffix](path)
    for name, array in arrays.items():
        assert_identical(read[name].combine_chunks().to_numpy_ndarray(), array)
        if suffix == "parquet":
            flat = array.reshape(len(array), -1)
            assert_identical(pl.read_parquet(path)[name].ext.storage().to_numpy(), flat)
            assert_identical(np.stack(duckdb.read_parquet(str(path)).fetchnumpy()[name]), flat)
    if suffix == "parquet":
        chunk = pq.read_metadata(path).row_group(0).column(0)
        assert chunk.compression.startswith("UNCOMPRESSED" if codec == "none" else codec.upper())
        assert chunk.has_offset_index


@pytest.mark.parametrize("suffix", READERS)
def test_axis_names_and_tensors_inside_structs(tensorcol, suffix):
    array = values("int16", 5, 2, 3)
    named = pa.fixed_shape_tensor(pa.int16(), [2, 3], dim_names=["y", "x"])
    tensors = pa.ExtensionArray.from_storage(named, dense("int16", array).array)
    read = READERS[suffix](tensorcol.write(pa.table({"s": pa.StructArray.from_arrays([tensors], ["t"])}), suffix))
    found = read["s"].combine_chunks().field("t")
    assert found.type.dim_names == ["y", "x"]
    assert_identical(found.to_numpy_ndarray(), array)


@pytest.mark.parametrize("suffix", READERS)
def test_null_elements_and_null_lists(tensorcol, suffix):
    rows = [[[1, None], None, []], None, [], [[None]]]
    assert READERS[suffix](tensorcol.write(table(t=plain("int32", rows, levels=2)), suffix))["t"].to_pylist() == rows


@pytest.mark.parametrize("suffix", READERS)
def test_no_rows(tensorcol, suffix):
    read = READERS[suffix](tensorcol.write(table(t=dense("float32", values("float32", 0, 2, 3))), suffix))
    assert (read.num_rows, read.field("t").type) == (0, pa.fixed_shape_tensor(pa.float32(), [2, 3]))


def test_a_folder_of_parts_is_a_dataset(tensorcol):
    array = values("float64", 60, 500)
    folder = tensorcol.write(table(t=dense("float64", array)), "parquet", part_size="50KB")
    assert len(list(folder.iterdir())) > 3
    assert_identical(pq.read_table(folder)["t"].combine_chunks().to_numpy_ndarray(), array)
