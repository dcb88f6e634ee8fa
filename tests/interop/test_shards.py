"""Which files of a folder are read, and how their columns meet."""

import gzip
import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def put(files: dict):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table) and name.endswith(".arrow"):
            with pa.ipc.new_stream(name, content.schema) as writer:
                writer.write_table(content)
        elif isinstance(content, pa.Table):
            pq.write_table(content, name)
        else:
            Path(name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())


def one(number: int) -> pa.Table:
    return pa.table({"id": [number]})


def test_no_data_file_is_left_out_in_silence(cli):
    put({"t/a.jsonl.gz": '{"id": 1}', "t/b.jsonl": '{"id": 2}', "t/README.md": "", "t/dataset_info.json": "{}"})
    assert cli.rows("FROM 't'") == cli.rows("FROM 't/*'") == [(1,), (2,)]
    for name, content, words in [
        ("c.json", '{"id": 3}', ["c.json", "glob"]),
        ("c.csv", "id\n3\n", ["c.csv", "glob"]),
        ("c.orc", "", ["c.orc"]),
        ("c.npy.gz", "", ["c.npy.gz"]),
    ]:
        put({f"t/{name}": content})
        cli.refused("sql", "FROM 't'", saying=words)
        if "glob" in words:
            assert cli.rows("FROM 't/[abc].*'") == [(1,), (2,), (3,)]
        Path("t", name).unlink()
    cli.refused("sql", "FROM 't/*.*'", saying=["README.md"])


def test_braces_stand_for_paths_in_their_order(cli):
    put({f"{part}/{name}.parquet": one(int(name)) for part in ("a", "{b,c}") for name in ("9", "10", "009", "010")})
    assert cli.rows("FROM 'a/{9..10}.parquet'") == cli.rows("FROM 'a/{009..10}.parquet'") == [(9,), (10,)]
    assert cli.rows("FROM '{a,a}/{1*,9}.parquet'") == [(10,), (9,), (10,), (9,)]
    assert cli.rows("FROM '{b,c}/{00,}9.parquet'") == [(9,), (9,)]
    cli.refused("sql", "FROM 'a/{9..11}.parquet'", saying=["a/11.parquet"])
    for form in "{9,{10,009}}", "{10..9}", "{9..10..1}", "{a..b}":
        cli.refused("sql", f"FROM 'a/{form}.parquet'", saying=[form, "rising numbers", "do not nest"])
    cli.refused("sql", "FROM 'a/{0..99999999999}.parquet'", saying=["at most 100000"])
    put({"x/0.parquet": one(1), "y/0.parquet": one(2)})
    table = "CREATE EXTERNAL TABLE t (id BIGINT) STORED AS PARQUET LOCATION '{y,x}/'"
    assert cli.rows(f"{table}; FROM t") == cli.rows("FROM '{y,x}'") == [(2,), (1,)]
    cli.refused("sql", f"{table}; INSERT INTO t VALUES (3)", saying=["one folder"])
    assert sorted(cli.rows("FROM shuffled('{y,x}', 1)")) == [(1,), (2,)]
    assert cli.rows('CREATE TABLE "a{b}" AS VALUES (7); FROM "a{b}"') == [(7,)]


def test_folders_that_braces_choose_give_their_columns(cli):
    put({f"run=7/k={k}/j={j}/a.parquet": one(10 * k + j) for k in (1, 2, 3) for j in (4, 5)})
    for path in "k={1,2}/j=4/a.parquet", "{k=1,k=2}/j=4", "k={1..2}/*4/*.parquet", "k=[12]/j={4..4}/a.parquet":
        for start in "run=7", "./run=7", Path("run=7").absolute():
            assert cli.rows(f"FROM '{start}/{path}'") == [(14, 1, 4), (24, 2, 4)]
    assert cli.rows("FROM 'run=7/k=1/j={5,4}'") == [(15, 5), (14, 4)]
    assert cli.rows("FROM 'run=7/k=1/j=4/{a,a}.parquet'") == [(14,), (14,)]


def test_text_beside_binary_data_is_a_sidecar(cli):
    put({"t/a.parquet": one(1), "t/labels.csv": "id\n2\n", "t/about.json": '{"id": 3}'})
    assert cli.rows("FROM 't'") == cli.rows("FROM 't/*'") == [(1,)]


@pytest.mark.parametrize(
    "manifest", ["_delta_log/0.json", ".hoodie/x", "_spark_metadata/0", "metadata/v1.metadata.json"]
)
def test_a_folder_with_a_manifest_is_refused(cli, manifest):
    put({"t/inner/a.parquet": one(1), f"t/inner/{manifest}": "{}"})
    for path in ("t", "t/inner"):
        cli.refused("sql", f"FROM '{path}'", saying=["which files are current"])
    assert cli.rows("FROM 't/inner/*.parquet'") == [(1,)]


def test_a_saved_dataset_is_read_without_its_caches(cli):
    state = json.dumps({"_data_files": [{"filename": "data-0.arrow"}]})
    put({"t/data-0.arrow": one(1), "t/cache-5f.arrow": one(2), "t/state.json": state})
    assert cli.rows("FROM 't'") == [(1,)]


def test_columns_and_members_are_matched_by_name(cli):
    first = {"x": 1, "y": 2, "s": {"a": 3, "b": 4}, "l": [{"a": 5, "b": 6}]}
    second = {"l": [{"b": 60, "a": 50}], "s": {"b": 40, "a": 30}, "y": 20, "x": 10}
    put({"t/a.parquet": pa.Table.from_pylist([first]), "t/b.arrow": pa.Table.from_pylist([second])})
    assert cli.table("t").to_pylist() == [first, second]
    Path("n").mkdir(), np.savez("n/a.npz", x=[1], y=[2]), np.savez("n/b.npz", y=[20], x=[10])
    assert cli.rows("FROM 'n'") == [(1, 2), (10, 20)]


def test_a_column_that_some_file_lacks_is_an_error_only_when_read(cli):
    grid = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 1, 2), np.int8))
    full = pa.table({"id": [2], "s": [{"a": 1, "b": 2}], "extra": grid})
    put({"t/a.parquet": pa.table({"id": [1], "s": [{"a": 0}]}), "t/b.parquet": full})
    assert cli.rows("SELECT id FROM 't'") == [(1,), (2,)]
    cli.refused("sql", "SELECT extra FROM 't'", saying=["a.parquet", '"extra"', "missing=null"])
    cli.refused("sql", "SELECT s FROM 't'", saying=['"b"', "missing=null"])
    filled = "SELECT s, extra FROM read_tensors('t', NULL, 'missing=null')"
    assert cli.rows(filled) == [({"a": 0, "b": None}, None), ({"a": 1, "b": 2}, [[1, 1]])]
    assert cli.rows(f"{filled} WHERE id = 2") == [({"a": 1, "b": 2}, [[1, 1]])]


def test_a_declaration_casts_each_shard_alone(cli):
    for size, kind in ((2, pa.int32()), (3, pa.int64())):
        grids = pa.FixedShapeTensorArray.from_numpy_ndarray(np.full((1, size, size), size, np.int8))
        put({f"t/{size}.parquet": pa.table({"id": pa.array([size], kind), "t": grids})})
    cli.refused("sql", "FROM 't'", saying=["2.parquet", "3.parquet"])
    create = "CREATE EXTERNAL TABLE t (t TENSOR(int8, NULL, NULL), id BIGINT) STORED AS PARQUET LOCATION 't'"
    assert cli.rows(f"{create}; FROM t") == [([[2] * 2] * 2, 2), ([[3] * 3] * 3, 3)]


@pytest.mark.parametrize(("name", "dtype"), [("F8_E4M3", ml_dtypes.float8_e4m3fn), ("F8_E5M2", ml_dtypes.float8_e5m2)])
def test_floats_of_eight_bits_are_widened(cli, name, dtype):
    header = json.dumps({"t": {"dtype": name, "shape": [256], "data_offsets": [0, 256]}}).encode()
    Path("a.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(range(256)))
    wanted = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
    np.testing.assert_array_equal(cli.table("a.safetensors")["t"].to_numpy(), wanted, strict=True)
