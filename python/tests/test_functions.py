import json
import operator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import scipy.special
import tensorcol as tc
from tensorcol import _native

X = np.random.default_rng(0).uniform(0.5, 4, (4, 2, 3)).astype(np.float32)
WEIGHTS = np.arange(6, dtype=np.float32).reshape(3, 2)
LISTS = [[1, 2, 3], [], None, [4]]

# Each is called with a column of all rows, and its twin with each row.
PER_ROW = {
    **{name: (getattr(tc, name), getattr(np, name)) for name in "abs sqrt exp log isnan size flip transpose".split()},
    **{
        name: (lambda t, name=name: getattr(tc, name)(t, axis=-1), lambda x, name=name: getattr(np, name)(x, axis=-1))
        for name in "sum prod mean min max std argmin argmax any all flip expand_dims".split()
    },
    **{
        name: (lambda t, name=name: getattr(tc, name)(t, X[0, 0]), lambda x, name=name: getattr(np, name)(x, X[0, 0]))
        for name in "add subtract multiply divide maximum minimum power greater less dot matmul allclose".split()
    },
    "rank": (tc.rank, np.ndim),
    "nnz": (tc.nnz, np.count_nonzero),
    "reshape": (lambda t: tc.reshape(t, 3, -1), lambda x: x.reshape(3, -1)),
    "reshape to a tuple": (lambda t: tc.reshape(t, (np.int64(6), 1)), lambda x: x.reshape(6, 1)),
    "squeeze": (lambda t: tc.squeeze(t[:, :1]), lambda x: x[0]),
    "slice": (lambda t: tc.slice(t, "::-1, 1:"), lambda x: x[::-1, 1:]),
    "slice by s_": (lambda t: tc.slice(t, np.s_[..., None, 0]), lambda x: x[..., None, 0]),
    "get": (lambda t: tc.get(t, -1, 2), lambda x: x[-1, 2]),
    "take": (lambda t: tc.take(t, [2, 0], axis=1), lambda x: x.take([2, 0], 1)),
    "crop": (lambda t: tc.crop(t, [0, 1], [2, 2]), lambda x: x[:, 1:]),
    "pad": (lambda t: tc.pad(t, [(1, 0), (0, 2)], "wrap"), lambda x: np.pad(x, [(1, 0), (0, 2)], "wrap")),
    "pad with a value": (lambda t: tc.pad(t, 1, value=7), lambda x: np.pad(x, 1, constant_values=7)),
    "stack": (lambda t: tc.stack(t, X, -1), lambda x: np.stack([x, x], -1)),
    "concat": (lambda t: tc.concat([t, X[0]], axis=1), lambda x: np.concatenate([x, X[0]], 1)),
    "cast": (lambda t: tc.cast(t, np.uint8), lambda x: x.astype(np.uint8)),
    "round": (lambda t: tc.round(t, 1), lambda x: x.round(1)),
    "clip": (lambda t: tc.clip(t, 1, 2), lambda x: x.clip(1, 2)),
    "clip above": (lambda t: tc.clip(t, None, 2), lambda x: x.clip(None, 2)),
    "where": (lambda t: tc.where(t > 2, t, 0), lambda x: np.where(x > 2, x, 0)),
    "std options": (lambda t: tc.std(t, 1, ddof=1, keepdims=True), lambda x: x.std(1, ddof=1, keepdims=True)),
    "std as in SQL": (lambda t: tc.std(t, 1, "keepdims, ddof=1"), lambda x: x.std(1, ddof=1, keepdims=True)),
    "norm": (lambda t: tc.norm(t, 1, ord=np.inf), lambda x: np.linalg.norm(x, np.inf, 1)),
    "normalize": (tc.normalize, lambda x: x / np.linalg.norm(x)),
    "softmax": (tc.softmax, lambda x: scipy.special.softmax(x, -1)),
    "l2_distance": (lambda t: tc.l2_distance(t, X[0]), lambda x: np.linalg.norm(x - X[0])),
    "matmul": (lambda t: WEIGHTS @ t @ WEIGHTS, lambda x: WEIGHTS @ x @ WEIGHTS),
    "sparse and back": (lambda t: tc.to_dense(tc.to_sparse(t)), lambda x: x),
}


@pytest.mark.parametrize(("ours", "theirs"), PER_ROW.values(), ids=PER_ROW)
def test_functions_agree_with_numpy(ours, theirs):
    found, expected = ours(tc.column(X)).to_numpy(), np.array([theirs(row) for row in X])
    np.testing.assert_allclose(found.astype(float), expected.astype(float), rtol=1e-5, strict=True)
    assert found.dtype == expected.dtype


def test_every_function_of_the_table_is_there_and_documented():
    for name, summary, _ in _native.describe_functions():
        short = name.removeprefix("tensor_")
        assert short in tc.__all__
        assert summary in " ".join(getattr(tc, short).__doc__.split()) or short == "shuffle"


@pytest.mark.parametrize(
    "apply", [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.lt, operator.ge]
)
@pytest.mark.parametrize("other", [2, 0.5, np.int16(2), np.float64(2), [1, 2, 3], X[0], X, X[:, :1, :1]], ids=np.shape)
def test_operators_promote_and_broadcast_as_numpy_does(apply, other):
    small = X.astype(np.uint8) + 1
    for found, expected in (
        (apply(tc.column(small), other), apply(small, other)),
        (apply(other, tc.column(small)), apply(other, small)),
    ):
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(found.to_numpy().astype(float), expected.astype(float), rtol=1e-6, strict=True)


def test_negation_and_equality():
    for array in X, np.array([[0, 1]], np.uint8):
        np.testing.assert_array_equal((-tc.column(array)).to_numpy(), -array, strict=True)
    assert (tc.column([[np.nan, 1, 2]]) <= 1).to_list() == [[False, True, False]]
    column = tc.column([[1, 2], None, [3, 4]])
    assert (column == [1.0, 4.0]).to_list() == [[True, False], None, [False, True]]
    assert (column != 2).to_list() == [[True, False], None, [True, True]]
    assert tc.equal(column, [1, 2]).to_list() == [True, None, False]
    with pytest.raises(ValueError, match="truth value"):
        bool(column == column)


def test_constructors_make_one_row():
    assert tc.tensor([[1, 2]], "uint8").shape == tc.tensor("[[1, 2]]").shape == (1, 1, 2)
    assert tc.full([2], 7, np.uint8).to_list() == [[7, 7]]
    assert tc.sparse([4, 1, 4], [1, 2, 3], 6).to_list() == [{"shape": [6], "indices": [1, 4], "values": [2, 4]}]
    lists = tc.ragged([[1, 2], [], np.array([3])])
    assert (lists.layout, lists.dtype, lists.to_list()) == ("ragged", np.int64, [[[1, 2], [], [3]]])
    assert (tc.ragged([[1], []]).dtype, tc.ragged([np.ones(1), []]).dtype) == (np.int32, np.float64)
    assert tc.ragged([[[1, 2]], []], ragged_rank=1).shape == (1, None, None, 2)
    assert tc.ragged([[float("inf")], []]).to_list() == [[[np.inf], []]]
    assert tc.row_lengths(lists).to_list() == [[2, 0, 1]]
    assert tc.merge_dims(lists, 0, 1).to_list() == [[1, 2, 3]]
    assert tc.add(tc.column([1, 2]), tc.tensor([[10, 20]])).to_list() == [[[11, 21]], [[12, 22]]]


def test_lists_text_and_labels():
    lists = tc.column(LISTS)
    padded = tc.pad_to(lists, 2, pad_side="left")
    assert padded.to_list() == [[1, 2], [0, 0], None, [0, 4]]
    assert tc.pad_mask(lists, 2).to_list() == [[True, True], [False, False], None, [True, False]]
    assert tc.trim(tc.pad_to(lists, 4, -1), -1).to_list() == LISTS
    assert tc.trim(lists, lengths=1).to_list() == [[1], [], None, [4]]
    assert tc.pad_to([["a"], []], 1).to_list() == [["a"], [""]]
    assert tc.fill_null([[1, None]], 0).to_list() == [[1, 0]]
    assert tc.to_text(tc.from_text(["hé", None])).to_list() == ["hé", None]
    ids = tc.label_id(["dog", "it's"], ["it's", "dog"])
    assert (ids.to_list(), tc.label_name(ids[::-1]).to_list()) == ([1, 0], ["it's", "dog"])
    assert tc.one_hot(ids, 2, "uint8").to_list() == [[0, 1], [1, 0]]
    assert tc.unstack([np.eye(2), None]).to_list() == [[[1, 0], [0, 1]], None]
    assert tc.unstack([np.ones((1, 2)), np.ones((1, 1))]).to_list() == [[[1, 1]], [[1]]]


def test_tokenize(tmp_path):
    model = {"type": "WordLevel", "vocab": {"?": 0, "a": 1, "b": 2}, "unk_token": "?"}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps({"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": model}))
    assert tc.tokenize(["b a c", None], path).to_list() == [[2, 1, 0], None]


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "std"])
def test_aggregates_skip_null_rows(name):
    found = getattr(tc, f"{name}_agg")([*X, None]).to_numpy()
    np.testing.assert_allclose(found, getattr(X, name)(0, keepdims=True), rtol=1e-5, strict=True)


def test_joining_aggregates_and_options():
    np.testing.assert_array_equal(tc.stack_agg(X)[0], X)
    assert tc.concat_agg(LISTS).to_list() == [[1, 2, 3, 4]]
    np.testing.assert_allclose(tc.std_agg(X, ddof=1)[0], X.std(0, ddof=1), rtol=1e-5)


def test_aggregates_of_nothing_and_of_infinity_are_as_in_sql():
    assert tc.stack_agg(tc.column([[1, 2], None])[1:]).to_list() == [None]
    np.testing.assert_array_equal(tc.std_agg([[np.inf, 1.0], [2.0, 3.0]])[0], [np.nan, 1])


@pytest.mark.parametrize(
    ("fail", "error", "words"),
    [
        (lambda t: tc.flip(t, 2), np.exceptions.AxisError, r"tensor_flip: axis 2 is out of range for shape \[2, 3\]"),
        (lambda t: tc.reshape(t, 5), ValueError, "tensor_reshape"),
        (lambda t: tc.get(t, 0, 3), IndexError, "tensor_get"),
        (lambda t: t + t[:3], ValueError, "rows"),
        (lambda t: t + np.ones((1, 1, 1, 1)), ValueError, "tensorcol.tensor"),
        (lambda t: t + "a", TypeError, "tensor_add"),
        (lambda t: tc.cast(t, "uint8") + 300, ValueError, "cannot hold the value 300"),
        (lambda t: tc.sum(t, 0, axis=1), TypeError, "both"),
        (lambda t: tc.full([2**30], tc.cast(t[:, 0, 0], "float64")), MemoryError, "limit"),
    ],
)
def test_errors_are_fitting_exceptions(fail, error, words):
    with pytest.raises(error, match=words):
        fail(tc.column(X))


def test_shuffle_in_numpys_order_keeps_each_kind():
    order = np.random.RandomState(7).permutation(4)
    frame = pd.DataFrame({"a": range(4), "b": list("wxyz")}, index=list("pqrs"))
    matrix, dates = scipy.sparse.csc_matrix(X[:, 0]), np.arange(4).astype("datetime64[D]")
    tables = pa.table({"a": range(4)}), pl.DataFrame({"a": range(4)})
    moved = tc.shuffle(X, tc.column(X), frame, frame["b"], matrix, LISTS, dates, *tables, seed=7, order="numpy")
    np.testing.assert_array_equal(moved[0], X[order], strict=True)
    np.testing.assert_array_equal(moved[1].to_numpy(), X[order])
    pd.testing.assert_frame_equal(moved[2], frame.iloc[order])
    pd.testing.assert_series_equal(moved[3], frame["b"].iloc[order])
    assert type(moved[4]) is scipy.sparse.csc_matrix and (moved[4] != matrix[order]).nnz == 0
    assert moved[5] == [LISTS[row] for row in order]
    np.testing.assert_array_equal(moved[6], dates[order], strict=True)
    assert moved[7]["a"].to_pylist() == moved[8]["a"].to_list() == order.tolist()
    days, numbers = tc.shuffle(pa.array(dates), pl.Series(range(4)), seed=7, order="numpy")
    assert (days.to_pylist(), numbers.to_list()) == (dates[order].tolist(), order.tolist())


@pytest.mark.parametrize("order", ["keyed", "numpy", "mars"])
def test_shuffle_moves_several_axes_alike(order):
    grid = np.arange(48).reshape(8, 6)
    frame = pd.DataFrame(grid, index=range(0, 48, 6))
    inputs = grid, tc.column(grid), scipy.sparse.csr_array(grid), frame, grid[:, 0]
    array, column, matrix, frame, first = tc.shuffle(*inputs, seed=3, axes=(-1, 0), order=order)
    for same in column.to_numpy(), matrix.toarray(), frame.to_numpy(), np.add.outer(frame.index, frame.columns):
        np.testing.assert_array_equal(same, array)
    assert first.tolist() == list(frame.index) != sorted(first) and list(frame.columns) != sorted(frame.columns)


def test_shuffle_is_the_same_as_in_sql():
    rows = tc.shuffled({"t": X}, 5).to_arrow()
    np.testing.assert_array_equal(tc.shuffle(X, seed=5), tc.column(rows))
    np.testing.assert_array_equal(tc.shuffle(X, seed=5, axes=2), tc.shuffle(tc.column(X), 5, 1))
    keys = tc.sql("SELECT shuffle_key(5, t) FROM x", x={"t": X})
    assert tc.shuffle_key(5, X).to_list() == tc.column(keys).to_list()
    with pytest.raises(ValueError, match="one length on axis 0"):
        tc.shuffle(X, [1, 2], seed=0)
    with pytest.raises(TypeError, match="seed"):
        tc.shuffle(X, X)


def test_the_matrix_operator_is_numpys_or_is_refused():
    square, cube = np.arange(9).reshape(3, 3), np.arange(27).reshape(3, 3, 3)
    for a, b in (square, square), (square, square[0]), (cube, square), (cube, cube):
        np.testing.assert_array_equal((tc.column(a) @ b).to_numpy(), a @ b, strict=True)
    for a in square[0], square, cube:
        np.testing.assert_array_equal((a @ tc.column(cube)).to_numpy(), a @ cube, strict=True)
        with pytest.raises(ValueError, match="tensorcol.matmul"):
            a @ tc.column(square)
    with pytest.raises(ValueError, match="tensorcol.matmul"):
        tc.column(square) @ cube
    np.testing.assert_array_equal(tc.matmul(square, tc.column(square)), [square @ row for row in square])


def test_a_plain_vector_is_one_row_of_a_product():
    assert tc.dot([1, 2], [3, 4]).to_list() == tc.matmul(np.array([1, 2]), [3, 4]).to_list() == [11]
    assert tc.dot([1, 2], [[1, 2], [3, 4]]).to_list() == [[7, 10]]
    assert tc.dot([[1, 2], [3, 4]], [1, 2]).to_list() == [5, 11]
    assert tc.dot([[1, 2], None], [1, 2]).to_list() == [5, None]
    assert tc.dot([np.ones((1, 2)), np.ones((2, 2))], [1, 2]).to_list() == [[3], [3, 3]]
    assert tc.cosine_similarity([1, 0], [3, 4]).to_list() == [pytest.approx(0.6)]
    assert tc.l2_distance([0, 0], [3, 4]).to_list() == [5]


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        ([["NaN"], ["inf"]], object, [["NaN"], ["inf"]]),
        ([[b"a\xff"], []], object, [[b"a\xff"], []]),
        ([np.array([b"a"]), []], object, [[b"a"], []]),
        ([np.array([1, 2]), [1.5]], np.float64, [[1, 2], [1.5]]),
        ([np.array([True]), range(2, 4)], np.int64, [[1], [2, 3]]),
        ([[np.float64(0.1)], []], np.float64, [[0.1], []]),
        (5, np.int32, 5),
        (np.uint8(5), np.uint8, 5),
    ],
)
def test_ragged_keeps_the_kind_of_its_elements(value, dtype, expected):
    found = tc.ragged(value)
    assert (found.dtype, found.to_list()) == (dtype, [expected])


@pytest.mark.parametrize("apply", [operator.and_, operator.or_, operator.xor])
def test_logical_operators(apply):
    a, b = X > 2, X < 3
    for other in b, b[0], True:
        np.testing.assert_array_equal(apply(tc.column(a), other).to_numpy(), apply(a, other), strict=True)
        np.testing.assert_array_equal(apply(other, ~tc.column(a)).to_numpy(), apply(other, ~a), strict=True)
    np.testing.assert_array_equal(apply(tc.column(a), 1).to_numpy(), apply(a, 1), strict=True)
    for refused in lambda: apply(tc.column(X), 1), lambda: ~tc.column(X), lambda: -tc.column(a):
        with pytest.raises(TypeError, match="booleans"):
            refused()


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
@pytest.mark.parametrize("bound", [1, True, 0.1, 2.5, np.float64(0.1), np.int8(3), np.inf, np.nan, np.array([1, 2, 3])])
def test_sparse_columns_compare_with_a_bound(dtype, bound):
    dense = np.array([[0, 1, 0.1], [-1, -0.1, 3], [-3, 0, 2]]).astype(dtype)
    if dtype != "int8":
        dense[2] = -np.inf, np.nan, np.inf
    column = tc.column(scipy.sparse.csr_array(dense))
    for found, expected in (column >= bound, dense >= bound), (column <= -bound, dense <= -bound):
        np.testing.assert_array_equal(found.to_scipy().toarray(), expected, strict=True)
    with pytest.raises(TypeError, match="dense"):
        operator.ge(column, 0)


def test_a_scipy_array_on_the_left_of_a_sparse_column():
    matrix = scipy.sparse.csr_array([[0, 2], [3, 4]])
    column = tc.column(matrix * 2)
    for apply in operator.mul, operator.add, operator.lt:
        np.testing.assert_array_equal(apply(matrix, column).to_scipy().toarray(), apply(matrix, matrix * 2).toarray())
    with pytest.raises(TypeError, match="matrix product"):
        scipy.sparse.csr_matrix(matrix) * column
    for convert in np.asarray, matrix.multiply:
        with pytest.raises(TypeError, match="not made dense"):
            convert(column)


def test_lengths_for_each_row_and_keywords():
    assert tc.trim([[1, 2], [3, 4]], lengths=np.array([1, 2])).to_list() == [[1], [3, 4]]
    assert tc.trim([[[1, 2]], [[3, 4]]], lengths=[[0], [1]]).to_list() == [[[]], [[3]]]
    np.testing.assert_array_equal(tc.reshape(X, shape=(3, 2)), X.reshape(4, 3, 2))
    assert tc.sparse([1], [5], shape=[3]).shape == (1, 3)
    order = np.random.RandomState(7).permutation(6)
    flat = X.reshape(4, 6)
    np.testing.assert_array_equal(tc.shuffle(flat, 7, axis=0, order="numpy"), flat[:, order])
    with pytest.raises(TypeError, match="axes="):
        tc.shuffle(X, seed=7, axis=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda t: tc.pad(t, 1, 5, 7),
        lambda t: tc.trim(t, options="by=length"),
        lambda t: tc.trim(t, options="by=padding", lengths=1),
    ],
)
def test_no_argument_is_dropped_in_silence(call):
    with pytest.raises(TypeError, match=r"^(pad|trim): "):
        call(tc.column([[1, 2, 0]]))


@pytest.mark.parametrize("rest", [(), ("order=numpy",)])
def test_a_seed_by_position_needs_an_axis(rest):
    with pytest.raises(TypeError, match="write seed= to shuffle the rows"):
        tc.shuffle(np.eye(3), 7, *rest)
