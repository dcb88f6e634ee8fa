from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
import tensorcol as tc


def described(value):
    """All that must match, in a form that `==` compares."""
    if scipy.sparse.issparse(value):
        entries = value.tocoo()
        stored = sorted(zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True))
        return value.format, value.dtype, value.shape, stored
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tolist()
    return [described(item) for item in value] if isinstance(value, list) else value


def outcome(case, operand):
    arguments = case["args"]
    if case["op"] == "unravel":
        return tc.unravel([{"x": operand(row)} for row in arguments["rows"]], "x")
    if case["op"] == "ravel":
        records = [SimpleNamespace() for _ in range(arguments["count"])]
        tc.ravel(operand(arguments["input"]), records, "x")
        return [record.x for record in records]
    if case["op"] == "get_array_rows":
        return tc.get_array_rows(operand(arguments["input"]))
    return tc.check_arraylike_equality(operand(arguments["a"]), operand(arguments["b"]))


REFUSALS = {
    "no_inputs": (ValueError, "at least one"),
    "null_row": (ValueError, "has no x"),
    "shape_mismatch": (ValueError, "has shape"),
    "row_count_mismatch": (ValueError, "rows for"),
    "rank_zero": (ValueError, "no rows"),
    "null_input": (TypeError, "NoneType"),
}


def test_conformance(record_case, operand):
    if "error" in record_case:
        error, words = REFUSALS[record_case["error"]]
        with pytest.raises(error, match=words):
            outcome(record_case, operand)
        return
    found, expect = outcome(record_case, operand), record_case["expect"]
    if record_case["op"] == "get_array_rows":
        assert found == (expect["rows"], expect["ndim"])
    elif record_case["op"] == "check_arraylike_equality":
        assert found is expect["value"]
    else:
        expected = [operand(row) for row in expect["rows"]] if "rows" in expect else operand(expect["value"])
        assert described(found) == described(expected)


def test_kinds():
    values = [1], np.ones(1), scipy.sparse.eye(1), pa.array([1]), tc.column(scipy.sparse.eye(1))
    expected = [("python", False), ("numpy", False), ("scipy", True), ("arrow", False), ("tensorcol", True)]
    assert [tc.get_array_type(value) for value in values] == expected
    with pytest.raises(TypeError, match="record 1"):
        tc.unravel([{"x": np.ones(1)}, {"x": [1.0]}], "x")


def test_columns_compare_whole():
    column = tc.column([[1, 2], None])
    assert tc.check_arraylike_equality(column, tc.cast(column, "float32"))
    assert not tc.check_arraylike_equality(column, column[::-1])
    assert not tc.check_arraylike_equality(column[:1], column[[0, 0]])


def test_a_refused_ravel_changes_nothing():
    records = [{"x": 1}, {"x": 2}]
    with pytest.raises(ValueError, match="3 rows for 2 records"):
        tc.ravel(np.eye(3), records, "x")
    assert records == [{"x": 1}, {"x": 2}]
    tc.ravel(tc.column([[5], None]), records, "x")
    assert (records[0]["x"].tolist(), records[1]["x"]) == ([5], None)


def test_shapes_count_without_rows_and_object_arrays_compare_by_item():
    empty = [tc.column(np.zeros(shape)) for shape in [(0, 2), (0, 3), (0, 2, 1)]]
    assert [tc.check_arraylike_equality(empty[0], other) for other in empty] == [True, False, False]
    for rows, other in ([[1, 2], None, [3]], [[1, 2], None, [4]]), ([[[1, 2], []], []], [[[1], [2]], []]):
        array = tc.column(rows).to_numpy()
        assert tc.check_arraylike_equality(array, tc.column(rows).to_numpy())
        assert not tc.check_arraylike_equality(array, tc.column(other).to_numpy())
        assert not tc.check_arraylike_equality(array, array[:1])
