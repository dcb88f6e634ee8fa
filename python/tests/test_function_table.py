"""Every function against NumPy or SciPy, row by row, across layouts, element types, nulls, empty rows and extremes."""

import json
from functools import cache
from itertools import product

import numpy as np
import pytest
import scipy.special
import tensorcol as tc
from tensorcol import _native

DTYPES = ["bool", "int8", "uint8", "int64", "uint64", "float16", "float32", "float64"]
LAYOUTS = ["fixed", "variable", "ragged", "sparse"]
PAIR = np.array([3, 0], np.int8)


def wide(x):
    """Products and sums gather integers in 64 bits, and floats more exactly than NumPy does."""
    return x.astype({"i": np.int64, "u": np.uint64, "f": np.longdouble, "b": bool}[x.dtype.kind])


def as_float(x):
    return x.astype(np.longdouble)


def rounded(value, like):
    return np.asarray(value).astype(like.dtype if like.dtype.kind == "f" else np.float64)


def exactly(model):
    """A model that works in the widest type, and rounds to the type that NumPy gives."""
    return lambda x: rounded(model(wide(x)), x) if x.dtype.kind == "f" else model(x)


def unit(x):
    return as_float(x) / (np.linalg.norm(as_float(x).ravel()) or 1)


def multiplied(x):
    """Integers widen, while each term of a float product overflows as in NumPy, where `float16` goes by `float32`."""
    factors = x.astype(np.promote_types(x.dtype, np.float32)) if x.dtype.kind == "f" else wide(x)
    return (factors[:, None] * factors[::-1]).sum(-1).astype(x.dtype if x.dtype.kind == "f" else factors.dtype)


def in_sql(expression, t):
    return tc.sql(f"SELECT {expression} AS t FROM v", v={"t": t}).to_columns()["t"]


def mirrored(t):
    return tc.flip(t, 1)


def padded(x, length):
    return np.pad(x[:length], [(0, max(0, length - len(x))), (0, 0)])


def signs(t):
    return tc.cast(t > 0, "int8")


def descending(x):
    """The positions of a stable sort from the largest, above which is NaN."""
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]


def smooth(model):
    """A model that works in the widest type, and rounds to the smallest float that holds the elements."""

    def apply(*xs):
        dtype = np.promote_types(xs[0].dtype, np.float16)
        return model(*(as_float(x.astype(dtype)) for x in xs)).astype(dtype)

    return apply


def windows(x):
    return np.array([x[at : at + 2] for at in range(len(x) - 1)], x.dtype).reshape(-1, 2, 2)


def between(x, q):
    """The quantile of two values. NumPy's has NaN for an infinity, and overflows in `float16`."""
    low, high = as_float(np.sort(x, 1)).T
    return rounded(np.where(low == high, low, low * (1 - q) + high * q), x)


def drawn(key, count):
    """The halves of the first numbers of Xoshiro256++, seeded by SplitMix64."""
    state, mask, halves = [], 2**64 - 1, []
    for _ in range(4):
        key = mixed = (key + 0x9E3779B97F4A7C15) & mask
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
            mixed = (mixed ^ mixed >> shift) * factor & mask
        state.append(mixed ^ mixed >> 31)
    for _ in range(count):
        a, b, c, d = state
        total = (a + d) & mask
        number = (((total << 23 | total >> 41) & mask) + a) & mask
        halves.append((number & 0xFFFFFFFF, number >> 32))
        state = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17 & mask), ((d ^ b) << 45 | (d ^ b) >> 19) & mask]
    return np.array(halves)


def normal(key):
    first, second = drawn(key, 2).T
    point = np.sqrt(-2 * np.log((first + 0.5) / 2**32)) * np.exp(2j * np.pi * second / 2**32)
    return np.stack([point.real, point.imag], 1).ravel()[:3].astype(np.float32)


EXACT = "negative sign square floor ceil trunc isinf isfinite signbit logical_not bitwise_invert bitwise_count"
SMOOTH = "expm1 log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
PAIRED = """greater_equal less_equal logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor left_shift
    right_shift remainder floor_divide copysign nextafter isclose"""

# Ours is called with a column, and the model with each row, a matrix of two columns.
ROW_BY_ROW = {
    **{name: (getattr(tc, name), getattr(np, name)) for name in "abs sqrt exp log isnan flip transpose".split()},
    **{
        name: (lambda t, name=name: getattr(tc, name)(t, axis=1), lambda x, name=name: getattr(np, name)(x, axis=1))
        for name in "min max argmin argmax any all expand_dims".split()
    },
    **{
        name: (lambda t, name=name: getattr(tc, name)(t, axis=1), exactly(lambda x, name=name: getattr(np, name)(x, 1)))
        for name in "sum prod mean std".split()
    },
    **{
        name: (
            lambda t, name=name: getattr(tc, name)(t, mirrored(t)),
            lambda x, twin=twin: getattr(np, twin)(x, x[:, ::-1]),
        )
        for name, twin in [
            *((name, name) for name in "add subtract multiply maximum minimum greater less allclose".split()),
            ("eq", "equal"),
            ("ne", "not_equal"),
            ("equal", "array_equal"),
            ("identical", "array_equal"),
        ]
    },
    **{name: (getattr(tc, name), getattr(np, name)) for name in f"{EXACT} nan_to_num flatnonzero tril triu".split()},
    **{name: (getattr(tc, name), smooth(getattr(np, name))) for name in SMOOTH.split()},
    **{
        name: (lambda t, name=name: getattr(tc, name)(t, mirrored(t)), lambda x, model=model: model(x, x[:, ::-1]))
        for name, model in [
            *((name, getattr(np, name)) for name in PAIRED.split()),
            *((name, smooth(getattr(np, name))) for name in ["hypot", "atan2", "logaddexp"]),
        ]
    },
    "sigmoid": (tc.sigmoid, smooth(scipy.special.expit)),
    "reciprocal": (tc.reciprocal, lambda x: 1 / x),
    "log_softmax": (
        tc.log_softmax,
        lambda x: rounded((y := as_float(x) - x.max(1)[:, None]) - np.log(np.exp(y).sum(1))[:, None], x),
    ),
    "logsumexp": (lambda t: tc.logsumexp(t, 1), lambda x: rounded(np.logaddexp.reduce(as_float(x), 1), x)),
    "var": (lambda t: tc.var(t, 1), exactly(lambda x: np.var(x, 1))),
    "median": (lambda t: tc.median(t, 1), lambda x: between(x, 0.5)),
    "quantile": (lambda t: tc.quantile(t, [0.25, 0.75], 1), lambda x: np.stack([between(x, 0.25), between(x, 0.75)])),
    "count_nonzero": (lambda t: tc.count_nonzero(t, 1), lambda x: np.count_nonzero(x, 1)),
    "cumsum": (tc.cumsum, exactly(lambda x: np.cumsum(x, 1))),
    "cumprod": (tc.cumprod, exactly(lambda x: np.cumprod(x, 1))),
    "diff": (lambda t: tc.diff(t, axis=0), lambda x: np.diff(x, axis=0)),
    "sort": (lambda t: tc.sort(t, 0), lambda x: np.sort(x, 0)),
    "argsort": (lambda t: tc.argsort(t, 0), lambda x: np.argsort(x, 0, kind="stable")),
    "top_k": (lambda t: tc.top_k(t, 2, 0), lambda x: np.sort(x, 0)[::-1][:2]),
    "arg_top_k": (lambda t: tc.arg_top_k(t, 2, 0), lambda x: descending(x.T).T[:2]),
    "take_along_axis": (
        lambda t: tc.take_along_axis(t, signs(t), 1),
        lambda x: np.take_along_axis(x, (x > 0) * 1, 1),
    ),
    "searchsorted": (
        lambda t: tc.searchsorted(tc.unique(t), t, "right"),
        lambda x: np.searchsorted(np.unique(x), x, "right"),
    ),
    "isin": (lambda t: tc.isin(t, t[:, :, 0]), lambda x: np.isin(x, x[:, 0])),
    "unique": (tc.unique, np.unique),
    "unique_counts": (tc.unique_counts, lambda x: np.unique(x, return_counts=True)[1]),
    "unique_indices": (tc.unique_indices, lambda x: np.unique(x, return_index=True)[1]),
    "unique_inverse": (tc.unique_inverse, lambda x: np.unique(x, return_inverse=True)[1]),
    "compress": (lambda t: tc.compress(t, mirrored(t)), lambda x: x[:, ::-1][x != 0]),
    "nonzero": (tc.nonzero, np.nonzero),
    "bincount": (lambda t: tc.bincount(signs(t), 3), lambda x: np.bincount((x > 0).ravel(), minlength=3)),
    "histogram": (lambda t: tc.histogram(t, 2, 0, 4), lambda x: np.histogram(x.astype(float), 2, (0, 4))[0]),
    "packbits": (tc.packbits, lambda x: np.packbits(x, 1)),
    "unpackbits": (lambda t: tc.unpackbits(tc.packbits(t)), lambda x: np.unpackbits(np.packbits(x, 1), 1)),
    "to_bytes": (lambda t: tc.from_bytes(tc.to_bytes(t), "uint8"), lambda x: np.frombuffer(x.tobytes(), np.uint8)),
    "from_bytes": (lambda t: tc.from_bytes(tc.to_bytes(t), t.dtype), np.ravel),
    "arange": (lambda t: tc.arange(tc.size(t), 1, -2), lambda x: np.arange(x.size, 1, -2)),
    "linspace": (lambda t: tc.linspace(1, tc.size(t), 4), lambda x: np.linspace(1, x.size, 4)),
    "meshgrid": (lambda t: tc.meshgrid(t[:, :, 0], tc.reshape(t, -1)), lambda x: np.meshgrid(x[:, 0], x.ravel())),
    "full_like": (lambda t: tc.full_like(t, 1), np.ones_like),
    "broadcast_to": (
        lambda t: tc.broadcast_to(tc.take(t, [0], 0), 2, 3, 2),
        lambda x: np.broadcast_to(x[0], (2, 3, 2)),
    ),
    "repeat": (lambda t: tc.repeat(t, [2, 1], 1), lambda x: np.repeat(x, [2, 1], 1)),
    "tile": (lambda t: tc.tile(t, 2, 3), lambda x: np.tile(x, (2, 3))),
    "roll": (lambda t: tc.roll(t, -3), lambda x: np.roll(x, -3)),
    "windows": (lambda t: tc.windows(t, 2), windows),
    "moveaxis": (lambda t: tc.moveaxis(t, 1, 0), np.transpose),
    "random_uniform": (
        lambda t: tc.random_uniform(tc.size(t), 3),
        lambda x: ((drawn(x.size, 2).ravel()[:3] >> 8) / 2**24).astype(np.float32),
    ),
    "random_normal": (lambda t: tc.random_normal(tc.size(t), 3), lambda x: normal(x.size)),
    "einsum": (lambda t: tc.einsum("ik,jk", t, tc.flip(t, 0)), multiplied),
    "tensordot": (lambda t: tc.tensordot(t, tc.transpose(tc.flip(t, 0)), 1), multiplied),
    "vecdot": (lambda t: tc.vecdot(t, tc.flip(t, 0)), lambda x: multiplied(x).diagonal()),
    "hamming_distance": (
        lambda t: tc.hamming_distance(t, mirrored(t)),
        lambda x: np.unpackbits(np.frombuffer((x ^ x[:, ::-1]).tobytes(), np.uint8)).sum(dtype=np.int64),
    ),
    "divide": (lambda t: tc.divide(t, PAIR + 1), lambda x: x / (PAIR + 1)),
    "power": (lambda t: tc.power(t, PAIR + 1), lambda x: np.power(x, PAIR + 1)),
    "round": (tc.round, lambda x: x if x.dtype == bool else np.round(x)),
    "clip": (lambda t: tc.clip(t, np.int8(0), np.int8(1)), lambda x: np.clip(x, np.int8(0), np.int8(1))),
    "where": (lambda t: tc.where(PAIR, t, mirrored(t)), lambda x: np.where(PAIR, x, x[:, ::-1])),
    "one_hot": (lambda t: tc.one_hot(tc.cast(t > 0, "int8"), 2), lambda x: np.eye(2, dtype="float32")[(x > 0) * 1]),
    "softmax": (tc.softmax, lambda x: rounded(scipy.special.softmax(as_float(x), -1), x)),
    "norm": (lambda t: tc.norm(t, 1, ord=1), lambda x: rounded(np.abs(as_float(x)).sum(1), x)),
    "normalize": (tc.normalize, lambda x: rounded(unit(x), x)),
    "dot": (lambda t: tc.dot(t, tc.transpose(tc.flip(t, 0))), multiplied),
    "matmul": (lambda t: tc.matmul(t, tc.transpose(tc.flip(t, 0))), multiplied),
    "cosine_similarity": (
        lambda t: tc.cosine_similarity(t, mirrored(t)),
        lambda x: rounded(np.sum(unit(x) * unit(x)[:, ::-1]), x),
    ),
    "l2_distance": (
        lambda t: tc.l2_distance(t, mirrored(t)),
        lambda x: rounded(np.linalg.norm((as_float(x) - as_float(x)[:, ::-1]).ravel()), x),
    ),
    "tensor": (lambda t: in_sql("tensor(t)", t), lambda x: x),
    "ragged": (lambda t: in_sql("tensor_ragged(t)", t), lambda x: x),
    "shape": (tc.shape, lambda x: np.array(x.shape)),
    "bounding_shape": (tc.bounding_shape, lambda x: np.array(x.shape)),
    "rank": (tc.rank, np.ndim),
    "size": (tc.size, np.size),
    "nnz": (tc.nnz, np.count_nonzero),
    "dtype": (tc.dtype, lambda x: x.dtype.name),
    "get": (lambda t: tc.get(t, -1, 0), lambda x: x[-1, 0]),
    "indices": (lambda t: tc.cast(tc.indices(tc.to_sparse(tc.to_dense(t))), "int64"), np.flatnonzero),
    "values": (lambda t: tc.values(tc.to_dense(t)), np.ravel),
    "cast": (lambda t: tc.cast(t, "float64"), lambda x: x.astype("float64")),
    **{name: (getattr(tc, name), lambda x: x) for name in "to_dense to_sparse to_list".split()},
    "fill_null": (lambda t: tc.fill_null(t, False), lambda x: x),
    "slice": (lambda t: tc.slice(t, "::-2, 1:"), lambda x: x[::-2, 1:]),
    "reshape": (lambda t: tc.reshape(t, -1), np.ravel),
    "merge_dims": (lambda t: tc.merge_dims(t, 0, 1), np.ravel),
    "squeeze": (lambda t: tc.squeeze(tc.slice(t, ":, :1"), 1), lambda x: x[:, 0]),
    "take": (lambda t: tc.take(t, [1, 1, 0], axis=1), lambda x: x[:, [1, 1, 0]]),
    "crop": (lambda t: tc.crop(t, [0, 1], [1, 1]), lambda x: x[[0], 1:]),
    "pad": (lambda t: tc.pad(t, [(1, 0), (0, 2)]), lambda x: np.pad(x, [(1, 0), (0, 2)])),
    "shuffle": (
        lambda t: tc.shuffle(t, 1, 1, order="numpy"),
        lambda x: x[:, np.random.RandomState(1).permutation(2)],
    ),
    "stack": (lambda t: tc.stack(t, mirrored(t), axis=1), lambda x: np.stack([x, x[:, ::-1]], 1)),
    "concat": (lambda t: tc.concat(t, mirrored(t)), lambda x: np.concatenate([x, x[:, ::-1]])),
    "pad_to": (lambda t: tc.pad_to(t, 2), lambda x: padded(x, 2)),
    "pad_mask": (lambda t: tc.pad_mask(t, 2), lambda x: np.arange(2) < len(x)),
    "trim": (lambda t: tc.trim(tc.slice(t, ":, 0")), lambda x: np.trim_zeros(x[:, 0], "b")),
    "row_lengths": (tc.row_lengths, lambda x: np.full(len(x), 2)),
}

ACROSS_ROWS = {
    **{f"{name}_agg": lambda x, name=name: getattr(np, name)(x, 0) for name in ["min", "max"]},
    **{f"{name}_agg": exactly(lambda x, name=name: getattr(np, name)(x, 0)) for name in ["sum", "mean", "std", "var"]},
    "stack_agg": lambda x: x,
    "concat_agg": np.concatenate,
}

# NumPy has nothing like these, so they have tests of their own, in `test_functions.py` and `test_sql.py`.
UNLIKE_NUMPY = "type from_text to_text tokenize detokenize label_name label_id shuffle_key".split()
UNLIKE_NUMPY += "read_tensors shuffled packed nearest read_files".split()
# These are compared with Pillow, in `test_images.py`.
UNLIKE_NUMPY += "decode_image encode_image image_shape resize resize_shorter center_crop".split()
# As in SciPy, an unstored zero times NaN or infinity stays zero.
SKIP_UNSTORED = ["multiply", "dot", "matmul", "normalize", "cosine_similarity"]
BELOW = ["cov_agg", "eye", "full", "sparse", "to_json", "unstack"]


def random_row(rng, dtype, length, kind):
    pool = [0, 0, 1, 1] if dtype == "bool" else [0, 0, 1, 2, 3, 5]
    if kind != "small" and np.dtype(dtype).kind == "f":
        # Beyond this, sums of `float64` overflow in NumPy too, by the order of their terms.
        largest = min(float(np.finfo(dtype).max), 1e150)
        pool += [largest, -largest, np.finfo(dtype).tiny, *([np.nan, np.inf] if kind == "special" else [])]
    elif kind != "small" and dtype != "bool":
        pool += [np.iinfo(dtype).max, np.iinfo(dtype).min]
    return rng.choice(np.array(pool, dtype), (length, 2))


@cache
def cases(*lengths):
    """Columns with a null row, and their rows."""
    rng, made = np.random.default_rng(0), []
    for dtype, layout, kind in product(DTYPES, LAYOUTS, ["small", "extreme", "special"]):
        if kind == "special" and "float" not in dtype:
            continue
        sizes = [3] * len(lengths) if layout == "fixed" else lengths if kind == "small" else lengths[:-1]
        rows = [random_row(rng, dtype, length, kind) for length in sizes]
        rows.insert(1, None)
        column = tc.column(rows)
        if layout == "ragged":
            column = in_sql(f"CAST(t AS RAGGED_TENSOR({dtype}, 0, 2))", column)
        made.append((f"{layout} {kind} {rows}", layout, tc.to_sparse(column) if layout == "sparse" else column, rows))
    return made


def assert_rows(found, expected, case, lost=0):
    if found.layout == "sparse":
        found = tc.to_dense(found)
    for ours, theirs in zip(found.to_list(), expected, strict=True):
        if theirs is None or isinstance(theirs, str):
            assert ours == theirs, case
            continue
        ours, theirs = np.array(ours, found.dtype), np.asarray(theirs)
        assert ours.shape == theirs.shape or ours.size == theirs.size == 0, case
        assert ours.dtype == theirs.dtype, case
        if theirs.dtype.kind == "f":
            slack = 8 * np.finfo(theirs.dtype).eps
            assert np.allclose(ours.ravel(), theirs.ravel(), slack, slack + np.ravel(lost), equal_nan=True), case
        else:
            assert ours.ravel().tolist() == theirs.ravel().tolist(), case


def lost_in_a_sum(rows):
    """Where terms cancel, a sum in `float64` depends on their order by this much."""
    sizes = np.abs(np.stack([row for row in rows if row is not None]).astype(np.float64))
    return np.finfo(np.float64).eps * np.nan_to_num(sizes, posinf=0).sum(0)


def compare(name, ours, model, lengths):
    """Only what NumPy refuses may be refused, or what would make sparse tensors dense."""
    for case, layout, column, rows in cases(*lengths):
        if case.startswith("sparse special") and name in SKIP_UNSTORED:
            continue
        try:
            with np.errstate(all="ignore"):
                expected = model(rows)
        except (TypeError, IndexError):
            with pytest.raises((TypeError, IndexError, ValueError)):
                ours(column)
            continue
        try:
            found = ours(column)
        except TypeError as error:
            assert layout == "sparse" and "dense" in str(error), case
            continue
        assert_rows(found, expected, case, lost_in_a_sum(rows) if name in ["sum_agg", "mean_agg"] else 0)


def test_no_function_is_left_out():
    names = [name.removeprefix("tensor_") for name, _, _ in _native.describe_functions()]
    assert sorted(names) == sorted([*ROW_BY_ROW, *ACROSS_ROWS, *UNLIKE_NUMPY, *BELOW])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_row_by_row(name):
    ours, model = ROW_BY_ROW[name]
    compare(name, ours, lambda rows: [None if row is None else model(row) for row in rows], [1, 3, 2, 0])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_across_rows(name):
    def model(rows):
        return [ACROSS_ROWS[name](np.stack([row for row in rows if row is not None]))]

    compare(name, getattr(tc, name), model, [2, 2, 2, 2])


def test_functions_that_make_tensors_or_leave_them():
    for case, layout, column, rows in cases(1, 3, 2, 0):
        first, dtype = rows[0], rows[0].dtype
        assert_rows(tc.full(first.shape, first[0, 0].item(), dtype), [np.full(first.shape, first[0, 0])], case)
        stored = np.flatnonzero(first)
        assert_rows(tc.sparse(stored, first.ravel()[stored], *first.shape), [first], case)
        if layout != "sparse":
            for text, parts, row in zip(tc.to_json(column).to_list(), tc.unstack(column).to_list(), rows, strict=True):
                for found in [parts, text and json.loads(text)]:
                    np.testing.assert_equal(None if row is None else np.array(found, dtype).reshape(-1, 2), row, case)


@pytest.mark.parametrize("sizes", [(0,), (3,), (2, 4, 1), (3, 2, -1)])
def test_eye(sizes):
    assert_rows(tc.eye(*sizes), [np.eye(*sizes)], sizes)


def test_covariance():
    rows = np.random.default_rng(0).normal(1e6, 1, (3000, 4))
    assert_rows(tc.cov_agg(rows, ddof=0), [np.cov(rows.T, ddof=0)], "whole", 1e-9)
    table = {"t": tc.column(list(rows)), "g": np.arange(3000) % 3}
    found = tc.sql("SELECT tensor_cov_agg(t) AS c FROM v GROUP BY g ORDER BY g", v=table).to_columns()["c"]
    assert_rows(found, [np.cov(rows[group::3].T) for group in range(3)], "grouped", 1e-9)
