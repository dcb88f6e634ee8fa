"""Parameters, lasting sessions, registered functions, and what can be done with a result."""

import datetime
import os
import pty
import subprocess
import sys
import textwrap
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import tensorcol as tc

X = np.random.default_rng(0).standard_normal((20_000, 2, 3)).astype("float32")
TABLE = {"id": np.arange(len(X)), "x": X}


def values(result):
    return result.to_arrow().column(0).to_pylist()


def only(result):
    [column] = result.to_columns().values()
    return column.to_numpy()


@pytest.mark.parametrize(
    "value", [2, -3, 0.5, -1e-7, float("inf"), np.float64(2), np.array(2.0), X[0], X[0, 0].astype("float64")]
)
def test_a_parameter_is_typed_as_in_numpy(value):
    bare = value.item() if isinstance(value, np.generic) else value
    found = only(tc.sql("SELECT x * -$v FROM t", {"v": value}, t=TABLE))
    np.testing.assert_array_equal(found, X * -bare, strict=True)


@pytest.mark.parametrize(
    "value", ["it's'; DROP TABLE t --", "$v", "", b"\0\xff", True, None, 2**64 - 1, -(2**63), [1, 2], datetime.date.max]
)
def test_a_parameter_stays_a_value(value):
    assert values(tc.sql("SELECT $v", params={"v": value})) == [value]


def test_parameters_reach_wherever_literals_do(tmp_path):
    given = {"q": X[7].ravel(), "k": 3, "shape": [3, 2], "ids": [4, 9], "down": True, "path": str(tmp_path / "t.npy")}
    np.save(given["path"], X)
    search = "nearest((SELECT $q AS v), 'v', (SELECT id, tensor_reshape(x, -1) AS v FROM t), 'v', $k, metric => 'l2')"
    right = np.argsort(np.linalg.norm(X - X[7], axis=(1, 2)))[:3]
    for query, wanted in {
        f"SELECT neighbor.id FROM {search}": right,
        "SELECT tensor_reshape(x, $shape) FROM t LIMIT $k": X[:3].reshape(3, 3, 2),
        "SELECT id FROM t WHERE id = ANY($ids) ORDER BY id": [4, 9],
        "SELECT tensor_sort($q, descending => $down)": [np.sort(X[7].ravel())[::-1]],
        "SELECT count(*) OVER (ORDER BY id ROWS $k PRECEDING) FROM t ORDER BY id LIMIT 5": [1, 2, 3, 4, 4],
        "FROM read_tensors($path)": X,
        "CREATE VIEW v AS SELECT $k + 1; FROM v": [4],
    }.items():
        np.testing.assert_array_equal(only(tc.sql(query, given, t=TABLE)), wanted)
    assert tc.sql("SELECT tensor_sum($q)", given).schema.names == ["tensor_sum($q)"]
    assert only(tc.sql("SELECT $q * (1.0 / 255)", given)).dtype == "float32"
    assert values(tc.sql("SELECT $2 - $1", [1, 5])) == [4]
    sparse = scipy.sparse.coo_array(np.array([0, 2.0]))
    assert values(tc.sql("SELECT tensor_dot($s, $c)", {"s": sparse, "c": tc.column([[3.0, 4.0]])})) == [8]


def test_a_timestamp_keeps_its_nanoseconds():
    table = {"at": pa.array([1, 0], pa.timestamp("ns")), "n": [1, 0]}
    for moment in pd.Timestamp(1), np.datetime64(1, "ns"):
        assert values(tc.sql("SELECT n FROM t WHERE t.at = $at", {"at": moment}, t=table)) == [1]


def test_what_is_kept_or_streamed_does_not_follow_the_callers_arrays():
    engine, array = tc.Engine(), np.zeros(2)
    engine.sql("CREATE TABLE a AS FROM t; CREATE VIEW b AS SELECT tensor_sum($x)", {"x": array}, t={"x": array})

    def refilled():
        for value in range(1, 4):
            array[:] = value
            yield {"x": array}

    assert values(engine.sql("FROM t", t=refilled())) == [1, 1, 2, 2, 3, 3]
    assert values(engine.sql("FROM a")) + values(engine.sql("FROM b")) == [0, 0, 0]


def test_misused_parameters():
    for query, cause in [
        ("SELECT $q", r"no parameter \$q; expected one of \$k"),
        ("SELECT 1 GROUP BY $k", "no column"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tc.sql(query, {"k": 1})
    with pytest.raises(TypeError, match=r"\$k cannot be bound"):
        tc.sql("SELECT $k", {"k": object()})
    with pytest.raises(TypeError, match="another name"):
        tc.sql("FROM params", params=pa.table({"a": [1]}))


def test_a_session_lasts_and_the_tables_of_a_call_do_not():
    engine = tc.Engine()
    engine.sql("CREATE TABLE t (a INT) AS VALUES (1); CREATE VIEW v AS FROM t; PREPARE p(INT) AS SELECT $1 + 1")
    engine.sql("SET datafusion.sql_parser.default_null_ordering = 'nulls_first'; INSERT INTO t VALUES (NULL)")
    unread = engine.sql("FROM t", t={"a": [7]}, u={"a": [8]})
    assert values(engine.sql("FROM v ORDER BY 1")) == [None, 1]
    assert values(engine.sql("EXECUTE p(4)")) == [5]
    assert values(unread) == [7]
    assert values(engine.sql("CREATE OR REPLACE TABLE u AS SELECT a + 1 FROM u; FROM u", u={"a": [1]})) == [2]
    with pytest.raises(ValueError, match="not found"):
        engine.sql("SELECT nothing FROM w, missing", w={"a": [1]})
    for gone in lambda: engine.sql("FROM w"), lambda: tc.sql("FROM v"):
        with pytest.raises(ValueError, match="not found"):
            gone()
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda n: values(engine.sql("SELECT sum(b) FROM w, t", w={"b": [n]})), range(16))
        assert list(sums) == [[2 * n] for n in range(16)]


def test_a_function_gets_batches_without_a_copy():
    engine, seen = tc.Engine(), []

    def project(x, scale):
        seen.append((np.shares_memory(x, X), x.flags.writeable, len(x)))
        return x.sum(axis=2) * scale[:, None].astype("float32")

    engine.register_function("Project", project, "TENSOR(float32, 2)", batch_size=3000)
    found = only(
        engine.sql("SELECT y FROM (SELECT id, project(x, id) AS y FROM t) WHERE y['0'] > 0 ORDER BY id", t=TABLE)
    )
    right = X.sum(axis=2) * TABLE["id"][:, None].astype("float32")
    np.testing.assert_array_equal(found, right[right[:, 0] > 0], strict=True)
    assert {(shares, writeable) for shares, writeable, _ in seen} == {(True, False)}
    assert sum(rows for *_, rows in seen) == len(X) and max(rows for *_, rows in seen) == 3000


def test_a_function_may_use_its_result_again():
    engine, buffers = tc.Engine(), threading.local()

    def doubled(x):
        return np.multiply(x, 2, out=vars(buffers).setdefault("out", np.empty((10, 2, 3), "float32")))

    engine.register_function("doubled", doubled, "TENSOR(float32, 2, 3)", batch_size=10)
    engine.register_function("flat", lambda x: x.reshape(len(x), -1), "TENSOR(float32, 6)")
    found = only(engine.sql("SELECT flat(doubled(x)) FROM t", t={"x": X[:100]}))
    np.testing.assert_array_equal(found, 2 * X[:100].reshape(-1, 6))


@pytest.mark.parametrize(
    ("rows", "function", "returns", "right"),
    [
        (["a", None, "bc"], lambda texts: [text * 2 for text in texts], "TEXT", ["aa", None, "bcbc"]),
        ([[1], None, [2, 3]], lambda rows: [row[::-1] for row in rows], "RAGGED_TENSOR(int64, 0)", [[1], None, [3, 2]]),
        ([2, 1], lambda n: [np.ones((each, 1)) for each in n], "TENSOR(double, NULL, 1)", [[[1], [1]], [[1]]]),
        ([1, 2], lambda n: np.ma.masked_equal(n, 1), "BIGINT", [None, 2]),
        ([1, 2], lambda n: [None, None], "TENSOR(int8, 3)", [None, None]),
        ([1, 2], lambda n: n > 1, "BOOLEAN", [False, True]),
        (pa.nulls(2, pa.int8()), lambda n: 1 / 0, "float32", [None, None]),
        (scipy.sparse.csr_array([[0, 2.0]]), lambda rows: rows @ np.ones(2), "DOUBLE", [2]),
        (pa.array([datetime.date(1970, 1, 3)]), lambda days: days.astype("int64"), "BIGINT", [2]),
    ],
)
def test_a_function_of_any_layout(rows, function, returns, right):
    engine = tc.Engine()
    engine.register_function("f", function, returns)
    assert engine.sql("SELECT f(a) AS y FROM t", t={"a": rows}).to_columns()["y"].to_list() == right


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x[1:, 0], "given 5 rows, but returned 4"),
        (lambda x: x[:, :, 0], r"float32 \[3\], but returned fixed float32 \[2\]"),
        (lambda x: x, r"returned fixed float32 \[2, 3\]"),
        (lambda x: x[:, 0].astype("float64"), "returned fixed float64"),
        (lambda x: None, "return an array"),
    ],
)
def test_a_wrong_result_names_its_function(function, cause):
    engine = tc.Engine()
    engine.register_function("model", function, "TENSOR(float32, 3)")
    with pytest.raises((TypeError, ValueError), match=f"model: .*{cause}"):
        engine.sql("SELECT model(x) FROM t", t={"x": X[:5]}).to_arrow()


def test_a_function_that_cannot_be_registered():
    for name, returns in [("f", "DATE"), ("f", "INT), (1"), ("f", "DECIMAL(5, 2)"), ("tensor_sum", "INT")]:
        with pytest.raises((TypeError, ValueError), match=name):
            tc.Engine().register_function(name, abs, returns)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT fails(x) FROM t",
        "SELECT max(id) FROM t GROUP BY fails(x)",
        "FROM shuffled((SELECT fails(x) FROM t), 1)",
        "FROM nearest((SELECT fails(x) AS v FROM t), 'v', (SELECT fails(x) AS v FROM t), 'v', 1)",
        "COPY (SELECT fails(x) FROM t) TO '{folder}/out.parquet'",
    ],
)
def test_an_exception_reaches_the_caller(query, tmp_path):
    def fails(x):
        raise LookupError("no weights")

    engine = tc.Engine()
    engine.register_function("fails", fails, "TENSOR(float32, 2)")
    with pytest.raises(LookupError, match="no weights") as caught:
        engine.sql(query.format(folder=tmp_path), t=TABLE).to_arrow()
    assert traceback.extract_tb(caught.tb)[-1].name == "fails"
    assert not list(tmp_path.iterdir())


def test_a_function_may_query_its_own_engine():
    engine = tc.Engine(threads=1)
    engine.register_function("f", lambda n: only(engine.sql("SELECT a + 1 FROM t", t={"a": n})), "BIGINT")
    assert pl.DataFrame(engine.sql("SELECT f(a) AS y FROM t", t={"a": [1, 2]}))["y"].to_list() == [2, 3]


def run_python(script, **options):
    return subprocess.run([sys.executable, "-c", textwrap.dedent(script)], timeout=120, text=True, **options)


def test_ctrl_c_ends_a_function_and_leaves_the_engine():
    script = """
        import os, signal, time, tensorcol as tc
        engine = tc.Engine(threads=1)
        engine.register_function("slow", lambda n: (os.kill(os.getpid(), signal.SIGINT), time.sleep(600)), "BIGINT")
        try:
            engine.sql("SELECT slow(1)").to_arrow()
        except KeyboardInterrupt:
            print(engine.sql("SELECT 5 AS a").to_arrow()["a"][0])
    """
    assert run_python(script, stdout=subprocess.PIPE, check=True).stdout == "5\n"


def test_the_process_exits_cleanly_while_a_function_runs():
    script = """
        import threading, time, tensorcol as tc
        engine, started = tc.Engine(), threading.Event()
        engine.register_function("slow", lambda n: started.set() or time.sleep(0.05) or n, "BIGINT", batch_size=1)
        threading.Thread(target=engine.sql("SELECT slow(value) FROM range(100000)").to_arrow, daemon=True).start()
        started.wait()
    """
    assert run_python(script).returncode == 0


LONG_JOB = """
    import time, tensorcol as tc
    engine = tc.Engine()
    engine.register_function("slow", lambda n: time.sleep(1.5) or n, "BIGINT")
    engine.sql("SELECT slow(CAST(id AS BIGINT)) FROM t", t={path!r}).to_arrow()
"""


def test_progress_shows_only_where_someone_sees_it(digits_path):
    script, (terminal, inside) = LONG_JOB.format(path=str(digits_path)), pty.openpty()
    run_python(script, stderr=inside, check=True)
    assert "1,797 of 1,797 rows read" in os.read(terminal, 4096).decode()
    assert run_python(script, stderr=subprocess.PIPE, check=True).stderr == ""


def test_paths_and_batches_as_tables(tmp_path):
    paths = [tmp_path / "b.npy", tmp_path / "a.npy"]
    for path, part in zip(paths, (X[:3], X[3:5]), strict=True):
        np.save(path, part)
    dicts = [{"x": X[:3]}, {"x": X[3:5]}]
    frames = (tc.sql("FROM t", t=batch).to_arrow() for batch in dicts)
    for table in paths, dicts, iter(dicts), frames, tc.Dataset(paths).batches(2, shuffle=False):
        np.testing.assert_array_equal(only(tc.sql("FROM t", t=table)), X[:5])
    assert values(tc.sql("SELECT count(*) FROM t, t AS u", t=dicts)) == [25]
    lists = iter([{"a": [[4, 5]], "b": ["x"]}, {"b": [None, None], "a": [[1], [2, 3]]}])
    assert values(tc.sql("FROM t", t=lists)) == [[4, 5], [1], [2, 3]]
    with pytest.raises(TypeError, match=r"table t, batch 1: .*\[2, 3\].*\[3, 2\]"):
        tc.sql("FROM t", t=iter([{"x": X}, {"x": X.reshape(-1, 3, 2)}])).to_arrow()
    with pytest.raises(ZeroDivisionError):
        tc.sql("FROM t", t=({"a": [1 / n]} for n in (1, 0))).to_arrow()
    with pytest.raises(ValueError, match="got none"):
        tc.sql("FROM t", t=[])


def test_a_result_streams():
    endless = ({"a": np.arange(7) + 7 * n} for n in range(10**12))
    batches = tc.sql("FROM t", t=endless).batches(5)
    assert [next(batches)["a"].tolist() for _ in range(3)] == np.arange(15).reshape(3, 5).tolist()
    found = [batch["x"] for batch in tc.sql("FROM t", t=TABLE).batches(3000)]
    assert [len(batch) for batch in found] == [3000] * 6 + [2000]
    np.testing.assert_array_equal(np.concatenate(found), X)


def test_a_result_is_written_once(tmp_path):
    result, path = tc.sql("FROM t", t=iter([TABLE, TABLE])), tmp_path / "it's.parquet"
    assert result.write(path, compression="zstd") == 2 * len(X)
    np.testing.assert_array_equal(pq.read_table(path)["x"].combine_chunks().to_numpy_ndarray(), np.concatenate([X, X]))
    assert pq.read_metadata(path).row_group(0).column(0).compression == "ZSTD"
    with pytest.raises(ValueError, match="only once"):
        result.write(path)


def test_data_frames_keep_shapes():
    table = {
        "fixed": [X[0], None],
        "variable": [X[0], X[0, :1]],
        "sparse": scipy.sparse.csr_array([[0, 2.0], [0, 0]]),
        "big": [2**60 + 1, None],
    }
    query = "SELECT *, named_struct('x', fixed) AS inside FROM t"
    frame = tc.sql(query, t=table).to_pandas()
    rows = frame["fixed"][0], frame["inside"][0]["x"], *frame["variable"], frame["sparse"][0]
    assert [row.shape for row in rows] == [(2, 3), (2, 3), (2, 3), (1, 3), (2,)]
    assert frame["fixed"][1] is None and frame["big"][0] == 2**60 + 1 and pd.isna(frame["big"][1])
    frame = tc.sql(query, t=table).to_polars()
    assert frame.schema["fixed"] == frame["inside"].struct["x"].dtype == pl.Array(pl.Float32, (2, 3))
    assert frame["fixed"].to_list() == [X[0].tolist(), None]
    assert frame["variable"].to_list() == [X[0].tolist(), X[0, :1].tolist()]
    assert frame["sparse"][0] == {"shape": [2], "indices": [1], "values": [2]}
    assert (
        len(tc.sql(query + " LIMIT 0", t=table).to_polars())
        == len(tc.sql(query + " LIMIT 0", t=table).to_pandas())
        == 0
    )


def test_the_package_runs_the_command(digits_path):
    def command(*words):
        return subprocess.run([sys.executable, "-m", "tensorcol", *words], capture_output=True, text=True)

    assert command("sql", "--format", "csv", f"SELECT count(*) AS n FROM '{digits_path}'").stdout == "n\n1797\n"
    failed = command("inspect", "none.parquet")
    assert failed.returncode == 1 and failed.stderr.startswith("error: none.parquet")
