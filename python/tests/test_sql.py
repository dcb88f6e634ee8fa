import contextlib
import itertools
import multiprocessing
import signal
import subprocess
import sys
import threading

import datafusion
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import tensorcol as tc

GRIDS = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
TABLE = pa.table({"id": range(4), "t": pa.FixedShapeTensorArray.from_numpy_ndarray(GRIDS)})
ENDLESS = "SELECT sum(value % 7) FROM generate_series(1, 1000000000000000)"


def test_files(digits_path, digits):
    table = pa.table(tc.sql(f"SELECT label, image['::-1'] AS t FROM '{digits_path}'"))
    np.testing.assert_array_equal(table["t"].combine_chunks().to_numpy_ndarray(), digits["image"][:, ::-1])
    assert pl.DataFrame(tc.sql("SELECT label FROM d", d=digits_path))["label"].to_list() == digits["label"].tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda: TABLE,
        lambda: TABLE.to_batches()[0],
        lambda: TABLE.to_reader(1),
        lambda: pl.DataFrame({"id": range(4), "t": GRIDS}),
        lambda: pl.LazyFrame({"id": range(4), "t": GRIDS}),
        lambda: pd.DataFrame({"t": list(GRIDS)}).rename_axis("id"),
        lambda: {"id": range(4), "t": GRIDS},
        lambda: tc.sql("SELECT * FROM x", x=TABLE),
    ],
)
def test_every_kind_of_table(make):
    columns = tc.sql("SELECT tensor_transpose(t) AS t FROM Grids WHERE id > 0", Grids=make()).to_columns()
    np.testing.assert_array_equal(columns["t"].to_numpy(), GRIDS[1:].transpose(0, 2, 1), strict=True)


def test_sliced_sparse_and_ragged_columns_keep_their_types():
    columns = {"s": scipy.sparse.eye(3), "r": [[1], [], [2, 3]], "v": [np.ones(1), None, np.ones(2)]}
    table = tc.sql("SELECT s * 2 AS s, r + 1 AS r, v FROM x", x=columns).to_arrow()
    back = tc.sql("SELECT * FROM x", x=table[1:]).to_columns()
    assert back["s"].to_scipy().toarray().tolist() == [[0, 2, 0], [0, 0, 2]]
    assert (back["r"].to_list(), back["v"].to_list()) == ([[], [3, 4]], [None, [1, 1]])


def test_an_endless_stream_flows_through():
    batch = pa.record_batch({"t": tc.column(np.ones((10_000, 2))).to_arrow()})
    endless = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
    assert set(next(iter(tc.sql("SELECT tensor_sum(t) AS total FROM x", x=endless)))["total"]) == {2}


def test_the_interpreter_can_exit_while_a_stream_is_being_read():
    script = """
import time, numpy as np, pyarrow as pa, tensorcol as tc
def batches():
    while True:
        yield pa.record_batch({"a": np.arange(10_000)})
        time.sleep(0.02)
unfinished = iter(tc.sql("FROM x SELECT a", x=pa.RecordBatchReader.from_batches(pa.schema({"a": "int64"}), batches())))
next(unfinished)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_nothing_is_silently_read_twice():
    result = tc.sql("SELECT * FROM x", x=TABLE)
    assert "t: fixed uint8 [2, 3]" in repr(result) and "<table>" in result._repr_html_()
    assert pa.table(result) == TABLE
    with pytest.raises(ValueError, match="only once"):
        pa.table(result)
    twice = "SELECT id FROM x UNION ALL SELECT id FROM x"
    assert len(tc.sql(twice, x=TABLE).to_arrow()) == 8
    with pytest.raises(ValueError, match="twice"):
        tc.sql(twice, x=TABLE.to_reader()).to_arrow()


def test_scripts_and_copy_run_without_being_read(tmp_path):
    engine = tc.Engine(threads=1, memory_limit="64MB")
    engine.sql(f"CREATE VIEW v AS SELECT t FROM x; COPY v TO '{tmp_path}/t.npy'", x=TABLE)
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), GRIDS)


def test_table_functions(write, tmp_path):
    path = write({"id": range(3), "tokens": [[1, 2, 3], [4], [5, 6]]})
    order = np.random.RandomState(1).permutation(3)
    assert tc.shuffled(path, 1, order="numpy").to_arrow()["id"].to_pylist() == order.tolist()
    assert tc.packed(pq.read_table(path), "tokens", 2).to_columns()["tokens"].to_list() == [[1, 2], [3, 4], [5, 6]]
    assert len(tc.read_tensors(path).to_arrow()) == 3
    np.savez(tmp_path / "a.npz", x=GRIDS, y=[1])
    np.testing.assert_array_equal(tc.column(tc.read_tensors(tmp_path / "a.npz", "x")), GRIDS)


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ("SELECT tensor_flip(t, 2) FROM x", IndexError, "^tensor_flip: axis 2 is out of range"),
        ("SELECT tensor_cast(t * 10, 'int8') FROM x", ValueError, "int8 cannot hold"),
        ("SELEKT", ValueError, "SELEKT"),
        ("", ValueError, "statement"),
        ("SELECT * FROM read_tensors('absent.parquet')", FileNotFoundError, "absent.parquet"),
    ],
)
def test_errors(query, error, words):
    with pytest.raises(error, match=words):
        tc.sql(query, x=TABLE).to_arrow()


def test_an_error_crosses_the_arrow_stream():
    with pytest.raises(pa.ArrowInvalid, match="int8 cannot hold"):
        pa.table(tc.sql("SELECT tensor_cast(t * 10, 'int8') FROM x", x=TABLE))


def read_by_pyarrow(result):
    """pyarrow reports its own error first, which must not hide the interrupt."""
    with contextlib.suppress(pa.ArrowInvalid):
        pa.table(result)


@pytest.mark.parametrize("read", [tc.Result.to_arrow, read_by_pyarrow])
def test_ctrl_c_interrupts(read):
    # The timer is a Python thread, so it also shows that the query does not hold the interpreter's lock.
    earlier, result = signal.signal(signal.SIGINT, signal.default_int_handler), tc.sql(ENDLESS)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
            read(result)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert tc.column(tc.sql("SELECT 1")).to_list() == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_ctrl_c_ends_the_threads_of_a_join():
    script = """
import os, signal, threading, time, tensorcol as tc
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
try:
    tc.sql("SELECT count(*) FROM t a JOIN t b ON a.n + b.n < 0", t={"n": range(1_000_000)}).to_arrow()
except KeyboardInterrupt:
    while "tensorcol-sql" in os.popen(f"cat /proc/{os.getpid()}/task/*/comm").read():
        time.sleep(0.05)
    print("stopped")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == "stopped\n"


def test_a_forked_child_runs_its_own_queries():
    inherited = [tc.sql("SELECT * FROM x", x=TABLE)]

    def child():
        with pytest.raises(RuntimeError, match="fork"):
            inherited.pop().to_arrow()
        assert tc.sql("SELECT * FROM x", x=TABLE).to_arrow() == TABLE

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0 and inherited[0].to_arrow() == TABLE


@pytest.fixture
def stock():
    context = datafusion.SessionContext()
    tc.register(context)
    context.register_record_batches("x", [TABLE.to_batches(3)])
    return context


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("tensor_flip(tensor_reshape(t, 3, -1), 0) FROM x", GRIDS.reshape(4, 3, 2)[:, ::-1]),
        ("tensor_sum(t, '[1]', 'keepdims') FROM x", GRIDS.sum(2, keepdims=True)),
        ("tensor_add(t, 1) FROM x", GRIDS + 1),
        ("tensor_add(t, id) FROM x", GRIDS + np.arange(4).reshape(4, 1, 1)),
        ("tensor_add(t, [1, 2, 3]) FROM x", GRIDS + [1, 2, 3]),
        ("tensor_add(t, tensor('[[1], [2]]')) FROM x", GRIDS + [[1], [2]]),
        ("tensor_stack(t, t, -1) FROM x", np.stack([GRIDS, GRIDS], -1)),
        ("tensor_to_dense(tensor_to_sparse(t)) FROM x", GRIDS),
        ("tensor_transpose(tensor('[[1, 2]]'))", np.array([[[1], [2]]])),
        ("tensor_mean_agg(t) FROM x", GRIDS.mean(0, keepdims=True)),
        ("tensor_std_agg(t, 'ddof=1') FROM x", GRIDS.std(0, ddof=1, keepdims=True)),
        ("tensor_flip(tensor_max_agg(t), 0) FROM x GROUP BY id % 2 ORDER BY id % 2", GRIDS[2:, ::-1]),
        ("tensor_to_dense(tensor_stack_agg(t ORDER BY id DESC))  FROM x", GRIDS[None, ::-1]),
    ],
)
def test_a_stock_context(stock, select, expected):
    table = stock.sql(f"SELECT {select}").to_arrow_table()
    assert "t[" not in str(table.schema.types)
    np.testing.assert_allclose(np.array(list(tc.column(table))), expected, strict=True)


def test_a_stock_context_reports_errors(stock):
    with pytest.raises(Exception, match="tensor_flip: axis 2 is out of range"):
        stock.sql("SELECT tensor_flip(t, 2) FROM x").collect()


def test_a_stock_context_refuses_a_tensor_that_lost_its_shape(stock):
    with pytest.raises(Exception, match="tensor_reshape"):
        stock.sql("SELECT tensor_transpose(coalesce(t, t)) FROM x").collect()
    table = stock.sql("SELECT tensor_transpose(tensor_reshape(coalesce(t, t), 2, 3)) FROM x").to_arrow_table()
    np.testing.assert_array_equal(tc.column(table).to_numpy(), GRIDS.transpose(0, 2, 1), strict=True)


def test_another_major_version_is_refused(monkeypatch):
    monkeypatch.setattr(datafusion, "__version__", "56.0.0")
    with pytest.raises(RuntimeError, match="datafusion 55 only, but 56.0.0"):
        tc.register(datafusion.SessionContext())


def test_tensors_as_pandas_holds_them():
    nested = [[[1, 2], [3]], None, [], [[4]]]
    frame = pa.table({"nested": nested, "structs": [[{"a": 1}]] * 4, "words": [["a"], None, [], ["b"]]}).to_pandas()
    frame["arrays"] = pd.Series([np.nan, GRIDS[1], pd.NA, GRIDS[3]])
    frame["lists"] = [[np.float16(1.5), 2], np.nan, [3, 4], [5, 6]]
    frame["sparse"] = pd.Series([scipy.sparse.coo_array(np.array([0, 7])), np.nan, None, None])
    found = tc.sql("SELECT * FROM x", x=frame).to_columns()
    assert found["nested"].to_list() == nested
    assert found["structs"].to_pylist() == [[{"a": 1}]] * 4
    assert found["words"].to_list() == [["a"], None, [], ["b"]]
    assert found["arrays"].to_list() == [None, GRIDS[1].tolist(), None, GRIDS[3].tolist()]
    assert found["lists"].to_list() == [[1.5, 2], None, [3, 4], [5, 6]]
    assert found["sparse"].to_list() == [{"shape": [2], "indices": [1], "values": [7]}, None, None, None]


def test_table_functions_take_streams_and_several_columns():
    order = np.random.RandomState(1).permutation(4).tolist()
    for stream in tc.sql("SELECT * FROM x", x=TABLE), TABLE.to_reader(1):
        assert tc.shuffled(stream, 1, order="numpy").to_arrow()["id"].to_pylist() == order
    blocks = tc.packed({"a": [[1, 2], [3]], "b": [[4, 5], [6]]}, ["a", "b"], 3).to_columns()
    assert (blocks["a"].to_list(), blocks["b"].to_list()) == ([[1, 2, 3]], [[4, 5, 6]])


def test_columns_of_other_types_come_as_pyarrow_arrays():
    days = pa.array(np.array(["2020-01-02"], "datetime64[D]"))
    assert tc.sql("SELECT DATE '2020-01-02' AS day").to_columns()["day"] == days


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ("tensor_multiply(tensor_cast(t, 'int64'), k + 1)", GRIDS * np.int64(21)),
        ("tensor_multiply(t, tensor('[20]'))", GRIDS * np.int64(20)),
        ("tensor_stack(id, k, 0)", np.stack([np.arange(4), np.full(4, 20)], 1)),
    ],
)
def test_the_remedies_for_folded_constants(stock, select, expected):
    table = stock.sql(f"SELECT {select} FROM (SELECT *, 20 AS k FROM x)").to_arrow_table()
    np.testing.assert_array_equal(tc.column(table).to_numpy(), expected, strict=True)


def test_bad_bounds_and_uneven_tables_are_named():
    with pytest.raises(ValueError, match="1 or more threads, but got 0"):
        tc.Engine(threads=0)
    with pytest.raises(ValueError, match=r"table t: .*'a': 2, 'b': 1"):
        tc.sql("SELECT * FROM t", t={"a": [1, 2], "b": [1]})
