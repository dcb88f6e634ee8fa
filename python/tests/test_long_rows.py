"""What short rows do not reach: vector loops, other axes, nested lists, NaN skipping and error bounds."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
import tensorcol as tc
from numpy.lib.stride_tricks import sliding_window_view

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def draw(shape, dtype="float32", nan=0.0):
    rng = np.random.default_rng(sum(shape))
    values = rng.integers(-40, 40, shape).astype(dtype)
    if nan:
        values[rng.random(shape) < nan] = np.nan
    return values


def same(found, expected, tolerance=0):
    found = (tc.to_dense(found) if found.layout == "sparse" else found).to_numpy()
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("length", [1, 2, 7, 8, 25, 33, 100, 384, 1500])
def test_order(length, dtype):
    x = draw((37, length), dtype, nan=0.01 * dtype.startswith("float"))
    falling = length - 1 - np.argsort(x[:, ::-1], kind="stable")[:, ::-1]
    same(tc.sort(x), np.sort(x))
    same(tc.sort(x, descending=True), np.sort(x)[:, ::-1])
    same(tc.argsort(x), np.argsort(x, kind="stable"))
    same(tc.argmax(x), x.argmax(1))
    same(tc.argmin(x), x.argmin(1))
    for k in [0, 1, 5, 24, 40]:
        same(tc.arg_top_k(x, k), falling[:, :k])
        same(tc.top_k(x, k), np.take_along_axis(x, falling[:, :k], 1))
    same(tc.isin(x, x[0]), np.isin(x, x[0]))
    same(tc.searchsorted(np.sort(x[0]), x), np.searchsorted(np.sort(x[0]), x))


def test_no_axis_is_not_taken_for_the_last():
    with pytest.raises(ValueError, match="reshape"):
        tc.cumsum(draw((2, 2, 2)), axis=None)


def test_text_has_an_order():
    words = tc.column([["b", "é", "", "b"], None, []])
    assert tc.sort(words).to_list() == [["", "b", "b", "é"], None, []]
    assert tc.unique(words).to_list() == [["", "b", "é"], None, []]
    assert tc.isin(words, {"b", "x"}).to_list() == [[True, False, False, True], None, []]


ALONG = {
    "sort": (tc.sort, np.sort),
    "cumsum": (tc.cumsum, np.cumsum),
    "diff": (lambda t, axis: tc.diff(t, 2, axis), lambda x, axis: np.diff(x, 2, axis)),
    "roll": (lambda t, axis: tc.roll(t, 4, axis), lambda x, axis: np.roll(x, 4, axis)),
    "repeat": (lambda t, axis: tc.repeat(t, 2, axis), lambda x, axis: np.repeat(x, 2, axis)),
    "tile": (lambda t, axis: tc.tile(t, 2, *[1] * (2 - axis)), lambda x, axis: np.concatenate([x, x], axis)),
    "windows": (
        lambda t, axis: tc.windows(t, 3, 2, axis),
        lambda x, axis: np.moveaxis(sliding_window_view(x, 3, axis), -1, axis + 1)[(slice(None),) * axis + np.s_[::2,]],
    ),
    "compress": (
        lambda t, axis: tc.compress(np.arange((5, 3, 40)[axis]) % 3, t, axis),
        lambda x, axis: np.compress(np.arange(x.shape[axis]) % 3, x, axis),
    ),
    "take_along_axis": (lambda t, axis: tc.take_along_axis(t, tc.argsort(t, axis), axis), np.sort),
    "softmax": (tc.softmax, scipy.special.softmax),
    "log_softmax": (tc.log_softmax, scipy.special.log_softmax),
    "logsumexp": (tc.logsumexp, scipy.special.logsumexp),
    "median": (tc.median, np.median),
    "var": (tc.var, np.var),
}
KEEP_SPARSE = ["diff", "roll", "repeat", "tile", "windows", "compress", "median", "var"]


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("name", ALONG)
def test_each_axis_of_each_layout(name, axis):
    (ours, model), x = ALONG[name], np.maximum(draw((20, 5, 3, 40)), -5) + 5
    x[::2] *= -1
    columns = [tc.column(x), tc.ragged(tc.column(x), ragged_rank=0), tc.ragged(tc.column(x), ragged_rank=2)]
    for column in [*columns, *([tc.to_sparse(x)] if name in KEEP_SPARSE else [])]:
        found = ours(column, axis)
        found = tc.to_dense(found) if found.layout == "sparse" else found
        np.testing.assert_allclose(np.array(found.to_list()), model(x, axis + 1), 1e-5, 1e-5)


def test_uneven_lists_keep_their_lengths():
    lists = tc.column([[[3, 1, 2], [], [9, 8]], None, [[4]]])
    assert tc.take_along_axis(lists, tc.argsort(lists)).to_list() == [[[1, 2, 3], [], [8, 9]], None, [[4]]]
    assert tc.top_k(lists, 2).to_list() == [[[3, 2], [], [9, 8]], None, [[4]]]
    assert tc.compress(lists > 2, lists).to_list() == [[3, 9, 8], None, [4]]
    assert tc.roll(lists, 1, 0).to_list() == [[[9, 8], [3, 1, 2], []], None, [[4]]]
    assert tc.arg_top_k(tc.to_sparse(np.array([[0, -1, 0, 5]])), 3).to_list() == [[3, 1]]


@pytest.mark.parametrize("name", "sum prod mean min max std var median argmax argmin cumsum".split())
@pytest.mark.parametrize("axis", range(2))
def test_nan_is_skipped(name, axis):
    x = draw((9, 6, 20), "float64", nan=0.2)
    x[3] = x[3] if name.startswith("arg") else np.nan
    expected = getattr(np, f"nan{name}")(x, axis + 1)
    same(getattr(tc, name)(x, axis, skipnan=True), expected, 1e-12)
    if name.startswith("arg"):
        with pytest.raises(ValueError, match="row 1.*nothing but NaN"):
            getattr(tc, name)(np.array([[1, np.nan], [np.nan, np.nan]]), skipnan=True)


@pytest.mark.parametrize("name", "sum mean min max std var".split())
@pytest.mark.parametrize("skipnan", [False, True])
def test_aggregates_pool_axes_of_any_size(name, skipnan):
    images = [1e6 + draw((1 + nth % 5, 2 + nth % 3, 3), "float64", nan=0.3 * skipnan) for nth in range(40)]
    model, pixels = getattr(np, "nan" * skipnan + name), [image.reshape(-1, 3) for image in images]
    same(getattr(tc, f"{name}_agg")(images, 0, 1, skipnan=skipnan), model(np.concatenate(pixels), 0)[None], 1e-9)
    query = f"SELECT tensor_{name}_agg(t, 0, 1, skipnan => {skipnan}) AS a FROM v GROUP BY g ORDER BY g"
    found = tc.sql(query, v={"t": tc.column(images), "g": np.arange(40) % 2}).to_columns()["a"]
    same(found, np.array([model(np.concatenate(pixels[group::2]), 0) for group in range(2)]), 1e-9)
    x = draw((30, 4), "float64", nan=0.3 * skipnan)
    x[:, 0] = np.nan
    same(getattr(tc, f"{name}_agg")(x, skipnan=skipnan), model(x, 0)[None], 1e-9)


@pytest.mark.parametrize(
    "subscripts",
    "ij ji ii ii->i ij-> ...j->... iij->ji ij,jk ij,kj->ki ij,ij->i i,j ij,j ijk,kjl->li bij,bjk->bik ij,kl->ik "
    "...i,...i ijk,lm->mi ii,ij->j abc,cd->dba ij,ij->ij".split(),
)
def test_einsum(subscripts):
    sizes = dict(zip("ijklmabcd.", [2, 3, 4, 2, 3, 2, 3, 4, 5, 2], strict=True))
    operands = [
        draw((3, *(sizes[letter] for letter in term)), "int64") for term in subscripts.split("->")[0].split(",")
    ]
    expected = np.array([np.einsum(subscripts, *row) for row in zip(*operands, strict=True)])
    same(tc.einsum(subscripts, *map(tc.column, operands)), expected)


@pytest.mark.parametrize("columns", [7, 5000, 10**9])
def test_sparse_times_sparse(columns):
    a = scipy.sparse.random_array((50, 300), density=0.1, format="csr", rng=0)
    b = scipy.sparse.random_array((300, min(columns, 5000)), density=0.2, format="coo", rng=1)
    found = tc.matmul(tc.column(a), tc.sparse(np.stack(b.coords, 1), b.data, 300, columns))
    np.testing.assert_allclose(tc.to_dense(tc.slice(found, ":5000")).to_numpy(), (a @ b).toarray(), 1e-12)


def floats(dtype, count=60_000):
    """Evenly through the bit patterns, which reaches every exponent, and around the places where functions turn."""
    unsigned, rng = f"u{np.dtype(dtype).itemsize}", np.random.default_rng(0)
    spread = rng.integers(0, np.iinfo(unsigned).max, count, unsigned).view(dtype)
    info, steps = np.finfo(dtype), 1 + np.arange(-50, 50) * np.finfo(dtype).eps
    turns = np.outer([0.5, 1, np.pi / 2, np.pi, np.log(info.max), np.log(info.smallest_subnormal), 1e-5], steps).ravel()
    edges = [0, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal]
    near = np.concatenate([turns, edges, rng.uniform(0, 3, count // 3), rng.uniform(0, 110, count // 6)]).astype(dtype)
    return np.concatenate([spread, near, -near])


def assert_within(found, exact, ulps):
    expected = exact.astype(found.dtype)
    is_ordinary = np.isfinite(expected) & np.isfinite(found)
    errors = np.abs(found - exact) / np.abs(np.spacing(expected))
    assert np.nanmax(errors[is_ordinary]) <= ulps
    np.testing.assert_array_equal(found[~is_ordinary], expected[~is_ordinary])
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "name",
    "sqrt exp expm1 log log1p log2 log10 sigmoid sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split(),
)
def test_error_bounds(name, dtype):
    x, model = floats(dtype), scipy.special.expit if name == "sigmoid" else getattr(np, name)
    ulps = 3 if dtype == "float64" or name in ["log1p", "tanh"] else 1.5
    assert_within(getattr(tc, name)(x).to_numpy(), model(x.astype(np.longdouble)), ulps)


@pytest.mark.parametrize("name", "power hypot atan2 logaddexp remainder floor_divide nextafter".split())
def test_error_bounds_of_pairs(name):
    a = floats("float32")
    edges = np.array([0, -0.0, 1, -1, 2, -3, 0.5, np.inf, -np.inf, np.nan], np.float32)
    b = np.concatenate([np.random.default_rng(1).permutation(a), np.resize(edges, len(a)), np.tile(edges, 10)])
    a = np.concatenate([a, a, np.repeat(edges, 10)])
    if name in ["remainder", "floor_divide", "nextafter"]:
        assert_within(getattr(tc, name)(a, b).to_numpy(), getattr(np, name)(a, b), 0)
    else:
        assert_within(getattr(tc, name)(a, b).to_numpy(), getattr(np, name)(a.astype(float), b.astype(float)), 1.5)
