"""Tensors as keys, ordered stacks and moving frames, against DuckDB and slow obvious Python."""

from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import tensorcol as tc


def rows_of(query, **tables):
    return [tuple(row.values()) for row in tc.Engine(threads=3).sql(query, **tables).to_arrow().to_pylist()]


KEYS = {
    "fixed": (pa.list_(pa.float32(), 2), [[1, 2], [2, 1], [0, 0], [1, None], [None, 1], None]),
    "lists": (pa.list_(pa.int8()), [[], [0], [0, 0], [None], [1, 0, 0], None]),
    "nested": (pa.list_(pa.list_(pa.bool_())), [[[True], []], [[], [True]], [[True]], [None, [True]], [[]], [], None]),
    "text": (pa.large_list(pa.string()), [["ab", "c"], ["a", "bc"], ["abc", ""], ["abc", None], ["é" * 20], None]),
    "struct": (
        pa.struct({"a": pa.list_(pa.int64(), 1), "b": pa.binary()}),
        [{"a": [1], "b": b""}, {"a": None, "b": b""}, {"a": [1], "b": None}, {"a": [0], "b": b"x"}, None],
    ),
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_go_by_what_is_stored(kind):
    (data_type, values), rng = KEYS[kind], np.random.default_rng(0)
    keys = pa.array(values, data_type)
    picks = rng.integers(0, len(values), 60), rng.integers(1, len(values), 25)
    tables = {name: pa.table({"k": keys.take(at), "n": at}).slice(3) for name, at in zip("ab", picks, strict=True)}
    (a, b), shown = (Counter(at[3:].tolist()) for at in picks), [repr(key) for key in keys.to_pylist()]
    null = len(values) - 1

    def counted(query):
        return Counter(shown.index(repr(row[0])) for row in rows_of(query, **tables))

    grouped = rows_of("SELECT k, count(*), min(n), max(n) FROM a GROUP BY k", **tables)
    assert sorted((repr(k), *rest) for k, *rest in grouped) == sorted((shown[n], a[n], n, n) for n in a)
    assert rows_of("SELECT count(DISTINCT k), count(k) FROM a", **tables) == [(len(a) - 1, a.total() - a[null])]
    assert counted("SELECT k FROM a GROUP BY ROLLUP (k)") == Counter([*a, null])
    assert counted("SELECT k FROM a UNION SELECT k FROM b") == Counter(set(a | b))
    assert counted("SELECT k FROM a EXCEPT SELECT k FROM b") == Counter(set(a) - set(b))
    assert counted("SELECT k FROM a INTERSECT ALL SELECT k FROM b") == a & b
    assert counted("SELECT k FROM a WHERE k IN (SELECT k FROM b)") == Counter({n: a[n] for n in b if n != null})
    assert counted("SELECT k FROM a JOIN b USING (k)") == Counter({n: a[n] * b[n] for n in b if n != null})
    unmatched = rows_of("SELECT a.n FROM a LEFT JOIN b USING (k) WHERE b.k IS NULL", **tables)
    assert Counter(n for (n,) in unmatched) == Counter({n: a[n] for n in a if n not in b or n == null})
    assert set(rows_of("SELECT n, count(*) OVER (PARTITION BY k) FROM a", **tables)) == set(a.items())


def test_a_join_on_equal_goes_by_values():
    floats = np.array([[0.0, 1], [-0.0, 1], [np.nan, 1], [1, 0], [2, 2]], np.float32)
    tables = {"a": {"i": np.arange(5), "v": floats}, "b": {"j": np.arange(3), "v": np.array([[1, 0], [0, 1], [3, 3]])}}
    for other in "b.v", "tensor_to_sparse(b.v)", "tensor_ragged(b.v)":
        query = f"SELECT i, j FROM a LEFT JOIN b ON a.v = {other} ORDER BY i"
        assert "HashJoinExec" in str(rows_of(f"EXPLAIN {query}", **tables))
        assert rows_of(query, **tables) == [(0, 1), (1, 1), (2, None), (3, 0), (4, None)]
    assert rows_of("SELECT count(*) FROM a, a AS b WHERE a.v = b.v", a=tables["a"]) == [(6,)]
    assert rows_of("SELECT count(*) FROM a JOIN a AS b USING (v)", a=tables["a"]) == [(5,)]


@pytest.fixture(scope="module")
def events():
    rng, count = np.random.default_rng(1), 600
    item = pa.array(rng.integers(-99, 99, count), mask=rng.random(count) < 0.2)
    names = [f"a long shared prefix {number}" for number in rng.integers(0, 50, count)]
    columns = {
        "id": rng.permutation(count),
        "who": rng.integers(0, 7, count) ** 2 // 9,
        "t": rng.integers(0, 80, count),
    }
    return pa.Table.from_batches(pa.table({**columns, "name": names, "item": item}).to_batches(37))


@pytest.mark.parametrize("order", ["id", "t DESC, id", "name, id DESC"])
def test_stacks_follow_their_order(events, order):
    ours = rows_of(f"SELECT who, tensor_to_list(tensor_stack_agg(item ORDER BY {order})) FROM e GROUP BY who", e=events)
    theirs = f"SELECT who, list(item ORDER BY {order}) FILTER (item IS NOT NULL) FROM events GROUP BY who"
    assert sorted(ours) == sorted(duckdb.sql(theirs).fetchall())


FRAMES = [
    "PARTITION BY who ORDER BY id ROWS 5 PRECEDING",
    "ORDER BY id ROWS BETWEEN 90 PRECEDING AND 40 FOLLOWING",
    "PARTITION BY who ORDER BY id ROWS BETWEEN 9 PRECEDING AND 3 PRECEDING",
    "PARTITION BY who ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 4 FOLLOWING",
    "PARTITION BY who ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "PARTITION BY who ORDER BY id",
    "PARTITION BY who ORDER BY id DESC RANGE BETWEEN 30 PRECEDING AND 10 FOLLOWING",
    "PARTITION BY who ORDER BY t RANGE BETWEEN 6 PRECEDING AND 2 PRECEDING",
    "ORDER BY t GROUPS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "PARTITION BY who ORDER BY t GROUPS BETWEEN 1 FOLLOWING AND 3 FOLLOWING",
]


@pytest.mark.parametrize("frame", FRAMES)
def test_moving_frames(events, frame):
    def results(run, calls):
        return run(f"SELECT {', '.join(calls)}, count(item) OVER w FROM events WINDOW w AS ({frame}) ORDER BY id")

    names = {"sum": "sum", "mean": "avg", "min": "min", "max": "max", "var": "var_pop"}
    theirs = [f"{name}(item) OVER w" for name in names.values()]
    right = results(
        lambda query: duckdb.from_arrow(events).query("events", query).fetchall(),
        [*theirs, "list(item) FILTER (id % 3 > 0) OVER w"],
    )
    pair = "CASE WHEN item IS NOT NULL THEN [item, item] END"
    for tensors in f"CAST({pair} AS TENSOR(int64, 2))", pair:
        calls = [f"tensor_get(tensor_{name}_agg({tensors}) OVER w, 1)" for name in names]
        calls.append("tensor_to_list(tensor_stack_agg(item) FILTER (WHERE id % 3 > 0) OVER w)")
        found = results(
            lambda query: rows_of(f"SET datafusion.execution.batch_size = 16; {query}", events=events), calls
        )
        order = list if "ORDER BY id" in frame else sorted
        for ours, (*numbers, stack, count) in zip(found, right, strict=True):
            assert ours[:5] == pytest.approx(numbers) and ours[6] == count
            assert order(ours[5] or []) == order(item for item in stack or [] if item is not None)
            assert ours[5] != []


def test_a_moving_sum_forgets_what_has_left_its_frame():
    values = np.array([[1e30], [np.nan], [1], [np.inf], [2], [3], [4]])
    query = "SELECT tensor_get(sum(v) OVER (ORDER BY i ROWS 1 PRECEDING), 0) FROM t ORDER BY i"
    found = rows_of(query, t={"i": np.arange(7), "v": values})
    np.testing.assert_array_equal(np.ravel(found), [1e30, np.nan, np.nan, np.inf, np.inf, 5, 7])


def test_distinct_on_nested_lists():
    table = {"k": pa.array([[[1], []], [[2]], [[1], []]]), "id": [5, 6, 4]}
    found = tc.sql("SELECT DISTINCT ON (k) id FROM t ORDER BY k, id", t=table)
    assert found.to_arrow()["id"].to_pylist() == [4, 6]


@pytest.mark.parametrize(
    "mixed", ["[a, b]", "coalesce(a, b)", "CASE WHEN n > 0 THEN a ELSE b END", "a FROM s UNION ALL SELECT b"]
)
def test_members_with_other_label_names_are_not_mixed(mixed):
    def source(names):
        return "(SELECT 1.0 AS v, " + (f"label_id('x', {names})" if names else "CAST(0 AS BIGINT)") + " AS label)"

    def run(names):
        search = f"nearest({source(['x', 'y'])}, 'v', {source(names)}, 'v', 1)"
        matches = f"SELECT query AS a, neighbor AS b, rank AS n FROM {search}"
        return tc.sql(f"WITH s AS ({matches}) SELECT {mixed} FROM s").to_arrow()

    assert run(["x", "y"]).to_pylist() == run(None).to_pylist()
    with pytest.raises(ValueError, match="label names"):
        run(["y", "x"])
