import gc
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import tensorcol as tc

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
GRIDS = np.arange(24, dtype=np.int32).reshape(4, 2, 3)


def one_of_each_layout():
    return [
        tc.column([GRIDS[0], None, GRIDS[1], GRIDS[2]]),
        tc.column([np.ones((1, 2)), None, np.zeros((3, 2)), np.full((2, 2), 7.0)]),
        tc.column([[[1], [2, 3]], None, [], [[4]]]),
        tc.column([scipy.sparse.eye(2), None, scipy.sparse.eye(2) * 2, scipy.sparse.coo_array((2, 2))]),
        tc.column([scipy.sparse.eye(2), None, scipy.sparse.eye(3), scipy.sparse.eye(1)]),
        tc.column([[True, False, True], None, [False, False, True], [True, True, False]]),
        tc.column([["a", "é"], None, ["b"], []]),
        tc.column([1, None, 3, 4]),
        tc.column(np.zeros((4, 0))),
    ]


@pytest.mark.parametrize("dtype", DTYPES)
def test_types_and_bits_are_exact(dtype):
    bits = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, 5 * 24, np.uint8)
    array = bits.view(dtype).reshape(5, -1)
    for back in tc.column(array).to_numpy(), np.from_dlpack(tc.column(array)), np.asarray(tc.column(list(array))):
        assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.mark.parametrize(
    "array",
    [
        GRIDS[::-1, :, ::2],
        np.asfortranarray(GRIDS),
        GRIDS.astype(">f8"),
        np.broadcast_to(GRIDS[0], (5, 2, 3)),
        np.frombuffer(bytes(range(25)), np.int32, offset=1).reshape(3, 2),
        np.zeros((0, 3), np.float32),
        np.zeros((3, 0, 2), np.uint8),
        np.array([["a", "bé"], ["", "c"]]),
        np.array([b"a", b"\xff"]),
    ],
)
def test_any_strides_byte_order_and_size(array):
    column = tc.column(array)
    assert column.shape == array.shape
    assert column.to_list() == column.to_numpy().tolist() == array.tolist()


def test_memory_is_shared_read_only_and_held_by_either_side():
    array = GRIDS.copy()
    alive, column = weakref.ref(array), tc.column(array)
    views = [column.to_numpy(), column[1:].to_numpy(), np.from_dlpack(column), tc.reshape(column, 6).to_numpy()]
    assert all(np.shares_memory(view, array) and not view.flags.writeable for view in views)
    with pytest.raises(ValueError, match="WRITEABLE"):
        views[0].flags.writeable = True
    del array, column
    gc.collect()
    assert alive() is not None
    np.testing.assert_array_equal(views[1], GRIDS[1:])
    del views
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("rows", "layout", "shape", "dtype"),
    [
        ([[1, 2], [3, 4]], "fixed", (2, 2), "int64"),
        ([[1, 2.5], None], "fixed", (2, 2), "float64"),
        ([[1, None], [3, 4]], "fixed", (2, 2), "int64"),
        ([[1], [], None, [2, 3]], "ragged", (4, None), "int64"),
        ([[[1], None], [[2], [3]]], "ragged", (2, None, None), "int64"),
        ([[2**64 - 1], [0]], "fixed", (2, 1), "uint64"),
        ([True, None], "fixed", (2,), "bool"),
        ([None, None], "fixed", (2,), "float64"),
        ([[], []], "fixed", (2, 0), "float64"),
        ([], "fixed", (0,), "float64"),
    ],
)
def test_nested_lists(rows, layout, shape, dtype):
    column = tc.column(rows)
    assert (column.layout, column.shape, column.dtype, column.to_list()) == (layout, shape, dtype, rows)


def test_arrays_of_differing_shapes():
    rows = [np.ones((1, 2), np.uint8), None, np.zeros((0, 2), np.uint8), np.full((3, 2), 255, np.uint8)]
    column = tc.column(rows)
    assert (column.layout, column.shape, column.dtype) == ("variable", (4, None, 2), np.uint8)
    for back in column.to_numpy(), list(column), tc.column(column.to_numpy()).to_numpy():
        assert [None if row is None else (row.dtype, row.shape, row.tolist()) for row in back] == [
            None if row is None else (row.dtype, row.shape, row.tolist()) for row in rows
        ]


def test_lists_among_arrays():
    assert tc.column([np.ones(2, np.uint8), []]).dtype == np.uint8
    clips = tc.column([[GRIDS[0]], [GRIDS[1], GRIDS[2]]])
    assert (clips.shape, clips.to_list()) == ((2, None, 2, 3), [GRIDS[:1].tolist(), GRIDS[1:3].tolist()])


def test_null_rows_never_become_nan():
    column = tc.column([np.array([1.0, np.nan]), None])
    assert column.is_null().tolist() == [False, True]
    for export in column.to_numpy, column.__array__, column.__dlpack__:
        with pytest.raises(ValueError, match="row 1 is null"):
            export()
    masked = column.to_numpy(masked=True)
    assert masked.mask.tolist() == [[False, False], [True, True]]
    assert tc.column(masked).is_null().tolist() == [False, True]
    np.testing.assert_array_equal(column.to_numpy(fill=-1), [[1, np.nan], [-1, -1]])
    with pytest.raises(ValueError, match="cannot hold"):
        tc.column([[1], None], "uint8").to_numpy(fill=-1)
    with pytest.raises(ValueError, match="fill_null"):
        tc.column([[1, None]]).to_numpy()


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (object(), TypeError, "but got object"),
        ({"a": [1]}, TypeError, "but got dict"),
        ([{"a": 1}], TypeError, "but got dict"),
        (3, ValueError, "no axis of rows"),
        ("abc", ValueError, "no axis of rows"),
        (np.ones(2, complex), TypeError, "complex128"),
        (np.zeros(2, "datetime64[s]"), TypeError, "datetime64"),
        ([1, "a"], ValueError, "evenly nested"),
        ([[1], [[2]]], ValueError, "evenly nested"),
        ([2**70], ValueError, "evenly nested"),
        ([np.ones(2), np.ones((2, 2))], ValueError, "row 1: expected 1 axes"),
        ([np.ones(2), np.array(["a", "b"])], TypeError, "mixed"),
        ([scipy.sparse.eye(2), np.eye(2)], TypeError, "row 1: expected a sparse"),
        (pa.table({"a": [1], "b": [2]}), TypeError, "expected a tensor"),
    ],
)
def test_what_is_no_column_is_refused(value, error, words):
    with pytest.raises(error, match=words):
        tc.column(value)


def test_dtype_converts_and_checks():
    assert tc.column([[1, None]], np.uint8).dtype == np.uint8
    with pytest.raises(ValueError, match="row 1: uint8 cannot hold the value 300"):
        tc.column([[1], [300]], "uint8")


@pytest.mark.parametrize("source", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("family", ["array", "matrix"])
def test_every_scipy_format_in_and_out(source, family):
    dense = np.array([[0, 1.5, 0, 0], [0, 0, 0, 0], [2, 0, 0, -3]], np.float32)
    column = tc.column(getattr(scipy.sparse, f"{source}_{family}")(dense))
    assert (column.layout, column.shape) == ("sparse", (3, 4))
    back = column.to_scipy(source)
    assert (back.format, back.dtype, back.toarray().tolist()) == (source, np.float32, dense.tolist())
    assert column[2].toarray().tolist() == dense[2].tolist()


def test_csr_is_shared_and_usable():
    matrix = scipy.sparse.random_array((20, 30), density=0.2, format="csr", rng=0)
    back = tc.column(matrix).to_scipy()
    assert np.shares_memory(back.data, matrix.data) and np.shares_memory(back.indices, matrix.indices)
    np.testing.assert_array_equal(
        (back @ back.T + back[:, :20]).toarray(), (matrix @ matrix.T + matrix[:, :20]).toarray()
    )
    np.testing.assert_array_equal(tc.column(matrix)[5:9].to_scipy().toarray(), matrix[5:9].toarray())
    assert tc.column(matrix).to_scipy("bsr", blocksize=(2, 3)).blocksize == (2, 3)


def test_sparse_entries_are_made_canonical_and_checked():
    matrix = scipy.sparse.csr_array(([1, 2, 3], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert tc.column(matrix).to_list() == [{"shape": [3], "indices": [0, 2], "values": [2, 4]}]
    assert matrix.indices.tolist() == [2, 0, 2]
    matrix.indices[0] = 9
    with pytest.raises(IndexError, match="9"):
        tc.column(matrix)
    cube = scipy.sparse.coo_array(GRIDS)
    np.testing.assert_array_equal(tc.column(cube).to_scipy().toarray(), GRIDS)
    with pytest.raises(TypeError, match="to_dense"):
        tc.column(cube).to_numpy()
    with pytest.raises(ValueError, match="row 1"):
        tc.column([scipy.sparse.coo_array(np.ones(2)), None]).to_scipy()


@pytest.mark.parametrize("column", one_of_each_layout(), ids=lambda column: f"{column.layout}-{column.dtype}")
def test_arrow_and_pickle_keep_types_and_slices(column):
    arrow, expected = pa.array(column), column.to_list()
    arrow.validate(full=True)
    tails = [arrow[1:], column[1:].to_arrow(), pa.chunked_array([arrow[1:2], arrow[2:]])]
    for tail in [*map(tc.column, tails), pickle.loads(pickle.dumps(column[1:]))]:
        assert (tail.layout, tail.shape[1:], tail.dtype) == (column.layout, column.shape[1:], column.dtype)
        assert tail.to_list() == expected[1:]
    assert column[[3, 1, -4]].to_list() == [expected[3], expected[1], expected[0]]
    assert tc.column(pa.chunked_array([], arrow.type)).shape == (0, *column.shape[1:])


def test_pyarrow_polars_and_pandas():
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(GRIDS)
    assert np.shares_memory(tc.column(tensors).to_numpy(), GRIDS)
    np.testing.assert_array_equal(tc.column(GRIDS).to_arrow().to_numpy_ndarray(), GRIDS)
    np.testing.assert_array_equal(tc.column(pl.Series(GRIDS)[1:]), GRIDS[1:])
    assert tc.column(pl.Series([["a"], None, []])).to_list() == [["a"], None, []]
    np.testing.assert_array_equal(tc.column(pd.Series(list(GRIDS))), GRIDS)
    assert tc.column(pd.Series([1.0, np.nan])).null_count == 0
    assert tc.column(pd.Series([1, None], dtype="Int8")).to_list() == [1, None]


@pytest.mark.parametrize(
    "key",
    [
        *(np.s_[1], np.s_[-1, 0], np.s_[2, 1, -1], np.s_[1:3], np.s_[::-1, ::-1], np.s_[3:1], np.s_[..., 0]),
        *(np.s_[:, None, ..., 1:], np.s_[[3, 0, -1]], np.s_[[True, False, True, False], 1], np.s_[:, :, [2, 0]]),
        *(np.s_[[]], np.s_[()], np.s_[:, [False, True]], np.s_[np.array([1, 0]), :, 2], np.s_[:, : 10**30]),
    ],
    ids=str,
)
def test_indexing_is_numpys(key):
    np.testing.assert_array_equal(np.asarray(tc.column(GRIDS)[key]), GRIDS[key], strict=True)


@pytest.mark.parametrize("key", [4, -5, [4], 1.0, True, "a", np.s_[0, 2], np.s_[0, 0, 0, 0], [True], np.s_[[0], [0]]])
def test_bad_indices(key):
    with pytest.raises(IndexError):
        tc.column(GRIDS)[key]


def test_display():
    assert repr(tc.column([[1, 2], None])) == "Column: 2 rows of fixed int64 [2]\n  0 [1 2]\n  1 null"
    assert len(repr(tc.column(np.zeros((1000, 1000))))) < 500
    assert "&lt;b&gt;" in tc.column(["<b>"])._repr_html_()


def test_no_framework_is_imported():
    script = "import sys, tensorcol; tensorcol.get_array_type([1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "tensorcol" in loaded and {"scipy", "torch", "tensorflow", "jax", "paddle", "datafusion"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    "row",
    [
        [np.float16(1.5), 2],
        [np.float32(1.5), np.int64(2)],
        [True, 2],
        [np.int8(1), np.uint8(200)],
        [np.float32(0.1), np.array(2, np.int16)],
        [np.array([1, 2], ">i4"), np.array([3, 4], ">u2")],
        [np.array([1.5, 2], np.float16), [3, 4]],
        [[np.float16(1.5)], (2,)],
    ],
    ids=str,
)
def test_nested_elements_promote_as_in_numpy(row):
    for rows in [row], [row[::-1]], [np.array(row), row]:
        np.testing.assert_array_equal(tc.column(rows).to_numpy(), np.array(rows), strict=True)
    ragged = tc.column([row, None, row[:1]])
    assert (ragged.dtype, ragged.to_list()[:2]) == (np.array(row).dtype, [np.array(row).tolist(), None])


def test_nested_masks_and_text_are_kept():
    masked = np.ma.array([1, 2], mask=[False, True])
    assert tc.column([[masked], [[3, 4], [5]]]).to_list() == [[[1, None]], [[3, 4], [5]]]
    assert tc.column([[masked[None]]]).to_list() == [[[[1, None]]]]
    assert tc.column([list(masked)]).to_list() == [[1, None]]
    assert tc.column([[b"a\0", None], []]).to_list() == [[b"a\0", None], []]
    assert tc.column([["a", None], None, np.array(["b", "c"])]).to_list() == [["a", None], None, ["b", "c"]]
    assert tc.column([np.array(["a"], object), None]).to_list() == [["a"], None]
    with pytest.raises(ValueError, match="int and str"):
        tc.column([np.array(["a", "b"]), [1, "c"]])


@pytest.mark.parametrize("make", [pa.array, lambda items: pa.chunked_array([items]), pl.Series, tc.column])
def test_arrow_vectors_are_indices(make):
    column, mask = tc.column(GRIDS), [True, False, False, True]
    np.testing.assert_array_equal(column[make([0, 2])], GRIDS[[0, 2]])
    np.testing.assert_array_equal(column[make(mask)], GRIDS[mask])
    np.testing.assert_array_equal(column[:, :, make([2, 0])], GRIDS[:, :, [2, 0]])
    with pytest.raises((IndexError, ValueError)):
        column[make([0, None])]
