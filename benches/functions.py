"""Races every function of the table against NumPy or SciPy, on one thread, and checks that the answers agree.

Usage: python functions.py [FUNCTION...]

The inputs are 30,000 rows of 384 `float32`, and as many elements in rows of 8. Where NumPy would give a view, it makes
a contiguous copy. A function that is neither raced nor listed as left out is an error.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special
import tensorcol as tc
from numpy.lib.stride_tricks import sliding_window_view
from tensorcol import _native

ELEMENTS = 30_000 * 384
Race = tuple[Callable[[], Any], Callable[[], Any]]

NO_WORK_FOR_EACH_ELEMENT = """tensor ragged shape bounding_shape row_lengths rank size dtype type get reshape squeeze
    expand_dims merge_dims to_list indices values to_bytes from_bytes eye full stack_agg concat_agg fill_null"""
NO_PEER = """to_json from_text to_text tokenize label_name label_id read_tensors shuffled packed shuffle_key trim
    pad_mask unstack sparse unique_counts unique_indices unique_inverse"""

UNARY = """abs negative sign square reciprocal floor ceil trunc round nan_to_num isnan isinf isfinite signbit exp
    expm1 sin cos tan atan sinh cosh tanh asinh sort"""
OF_FRACTIONS = "sqrt log log1p log2 log10 asin acos atanh"
BINARY = """add subtract multiply divide maximum minimum floor_divide remainder copysign hypot nextafter logaddexp atan2
    greater less greater_equal less_equal isclose vecdot"""
OF_INTEGERS = "bitwise_and bitwise_or bitwise_xor left_shift right_shift"
REDUCTIONS = "sum mean min max prod std var median argmax argmin cumsum cumprod"


def races(width: int) -> dict[str, Race]:
    rng, rows = np.random.default_rng(0), ELEMENTS // width
    x, y = rng.standard_normal((2, rows, width), np.float32)
    fractions = rng.uniform(0.01, 0.99, (rows, width)).astype(np.float32)
    integers, small = (rng.integers(0, most, (rows, width), np.int32) for most in (1 << 20, 8))
    mask, other_mask, octets = x > 0, y > 0, integers.astype(np.uint8)
    grid = x.reshape(rows, *((16, 24) if width == 384 else (2, 4)))
    weights, query = rng.standard_normal((width, min(width, 128)), np.float32), y[0].copy()
    scattered, keys = np.where(fractions < 0.1, x, 0), np.arange(rows)
    sparse, order, edges = scipy.sparse.csr_array(scattered), np.argsort(x), np.linspace(-3, 3, 32, dtype=np.float32)
    half, starts = width // 2, fractions[:, 0].copy()

    def race(name: str, peer: Callable[..., Any], *operands: Any, rest: tuple[Any, ...] = ()) -> dict[str, Race]:
        return {name: (partial(getattr(tc, name), *map(tc.column, operands), *rest), partial(peer, *operands))}

    def counts(bins: np.ndarray, length: int) -> np.ndarray:
        return np.bincount((bins + keys[:, None] * length).ravel(), minlength=rows * length).reshape(rows, length)

    def distinct(a: np.ndarray) -> np.ndarray:
        a = np.sort(a)
        return a[np.diff(a, prepend=-1) != 0]

    def largest(a: np.ndarray) -> np.ndarray:
        places = np.argpartition(a, -5)[:, -5:]
        return np.take_along_axis(places, np.argsort(-np.take_along_axis(a, places, 1)), 1)

    def lengths(a: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", a, a))

    copy = np.ascontiguousarray
    groups: list[dict[str, Race]] = [
        *(race(name, getattr(np, name), x) for name in UNARY.split()),
        *(race(name, getattr(np, name), fractions) for name in OF_FRACTIONS.split()),
        *(race(name, getattr(np, name), x, y) for name in BINARY.split()),
        *(race(name, getattr(np, name), integers, small) for name in OF_INTEGERS.split()),
        *(race(name, getattr(np, name), integers) for name in ["bitwise_invert", "bitwise_count"]),
        *(race(f"logical_{n}", getattr(np, f"logical_{n}"), mask, other_mask) for n in ["and", "or", "xor"]),
        *(race(name, partial(getattr(np, name), axis=1), x) for name in REDUCTIONS.split()),
        *(race(name, partial(getattr(np, name), axis=1), mask) for name in "any all count_nonzero packbits".split()),
        *(race(f"{n}_agg", partial(getattr(np, n), axis=0), x) for n in "sum mean min max std var".split()),
        *(race(n, partial(getattr(scipy.special, n), axis=1), x) for n in "softmax log_softmax logsumexp".split()),
        *(race(name, getattr(np, name), grid) for name in ["tril", "triu"]),
        *(race(name, lambda a, b: (a == b).all(1), x, x.copy()) for name in ["equal", "identical"]),
        race("allclose", lambda a, b: np.all(np.isclose(a, b), 1), x, x.copy()),
        race("eq", np.equal, x, y),
        race("ne", np.not_equal, x, y),
        race("logical_not", np.logical_not, mask),
        race("acosh", np.acosh, fractions + 1),
        race("sigmoid", scipy.special.expit, x),
        race("power", np.power, fractions, y),
        {"power 2": race("power", lambda a: a**2, x, rest=(2,))["power"]},
        race("clip", lambda a: np.clip(a, -1, 1), x, rest=(-1, 1)),
        race("where", np.where, mask, x, y),
        race("one_hot", lambda a: np.eye(width, dtype=np.float32)[a], integers[:, 0] % width, rest=(width,)),
        race("cast", lambda a: a.astype(np.float64), x, rest=("float64",)),
        race("unpackbits", partial(np.unpackbits, axis=1), copy(octets[:, : width // 8])),
        race("nnz", partial(np.count_nonzero, axis=1), scattered),
        race("to_sparse", scipy.sparse.csr_array, scattered),
        race("to_dense", lambda a: a.toarray(), sparse),
        race("slice", lambda a: copy(a[:, 1:-1]), x, rest=("1:-1",)),
        race("crop", lambda a: copy(a[:, 1 : 1 + half]), x, rest=(1, half)),
        race("flip", lambda a: copy(a[:, ::-1]), x),
        race("transpose", lambda a: copy(a.mT), grid),
        race("moveaxis", lambda a: copy(a.mT), grid, rest=(0, 1)),
        race("take", lambda a: a.take(order[0], 1), x, rest=(order[0], 0)),
        race(
            "shuffle", lambda a: a.take(np.random.RandomState(1).permutation(width), 1), x, rest=(1, 0, "order=numpy")
        ),
        race("pad", lambda a: np.pad(a, [(0, 0), (2, 2)]), x, rest=(2,)),
        race("pad_to", lambda a: np.pad(a, [(0, 0), (0, 4)]), x, rest=(width + 4,)),
        race("stack", lambda a, b: np.stack([a, b], 1), x, y),
        race("concat", lambda a, b: np.concatenate([a, b], 1), x, y),
        race("argsort", partial(np.argsort, kind="stable"), x),
        race("top_k", lambda a: copy(np.sort(np.partition(a, -5)[:, -5:])[:, ::-1]), x, rest=(5,)),
        race("arg_top_k", largest, x, rest=(5,)),
        race("take_along_axis", partial(np.take_along_axis, axis=1), x, order),
        {"searchsorted": (partial(tc.searchsorted, edges, tc.column(x)), partial(np.searchsorted, edges, x))},
        race("isin", lambda a: np.isin(a, query[:8]), y, rest=(query[:8],)),
        race("unique", distinct, small.astype(np.float32)),
        race("compress", lambda marks, a: a[marks], mask, x),
        race("nonzero", lambda a: np.nonzero(a)[1], mask),
        race("flatnonzero", lambda a: np.nonzero(a)[1], mask),
        race("bincount", lambda a: counts(a, 8), small, rest=(8,)),
        race("histogram", lambda a: counts((a * 8).astype(np.int64), 8), fractions, rest=(8, 0, 1)),
        race("diff", np.diff, x),
        race("quantile", lambda a: np.quantile(a, 0.9, 1), x, rest=(0.9,)),
        race("norm", lengths, x),
        race("normalize", lambda a: a / lengths(a)[:, None], x),
        race("dot", lambda a: a @ query, x, rest=(query,)),
        race("matmul", lambda a: a @ weights, x, rest=(weights,)),
        race("tensordot", lambda a: np.tensordot(a, weights, 1), x, rest=(weights, 1)),
        {
            "einsum": (
                partial(tc.einsum, "ij,kj", *[tc.column(grid)] * 2),
                partial(np.einsum, "nij,nkj->nik", grid, grid),
            )
        },
        race("cosine_similarity", lambda a: a @ query / lengths(a) / np.linalg.norm(query), x, rest=(query,)),
        race("l2_distance", lambda a: lengths(a - query), x, rest=(query,)),
        race("hamming_distance", lambda a: np.bitwise_count(a ^ octets[0]).sum(1), octets, rest=(octets[0],)),
        race("cov_agg", partial(np.cov, rowvar=False), x),
        race("arange", lambda a: a[:, None] * 0 + np.arange(width), np.full(rows, width)),
        race("linspace", lambda a: copy(np.linspace(a, 2, width, axis=1)), starts, rest=(2, width)),
        race("meshgrid", lambda a: np.stack(np.broadcast_arrays(a[:, None], query[:2, None]), 1), x, rest=(query[:2],)),
        race("full_like", np.ones_like, x, rest=(1,)),
        race("broadcast_to", lambda a: copy(np.broadcast_to(a[:, None], (rows, 2, width))), x, rest=(2, width)),
        race("repeat", lambda a: np.repeat(a, 2, 1), x, rest=(2,)),
        race("tile", lambda a: np.tile(a, 2), x, rest=(2,)),
        race("roll", lambda a: np.roll(a, 3, 1), x, rest=(3,)),
        race("windows", lambda a: copy(sliding_window_view(a, 4, 1)[:, ::2]), x, rest=(4, 2)),
        race("random_uniform", lambda _: rng.random((rows, width), np.float32), keys, rest=(width,)),
        race("random_normal", lambda _: rng.standard_normal((rows, width), np.float32), keys, rest=(width,)),
    ]
    factor = scipy.sparse.csr_array(scattered[:width])
    product = partial(tc.matmul, tc.column(sparse), tc.to_sparse(tc.tensor(scattered[:width])))
    return {name: pair for group in groups for name, pair in group.items()} | {
        "matmul sparse": (product, lambda: sparse @ factor)
    }


def agree(ours: tc.Column, theirs: Any) -> bool:
    ours = tc.to_dense(ours) if ours.layout == "sparse" else ours
    if ours.layout != "fixed":
        ours = tc.reshape(tc.concat_agg(tc.reshape(ours, -1)), theirs.size)
    found = ours.to_numpy()
    theirs = theirs.toarray() if scipy.sparse.issparse(theirs) else theirs
    # Ties may be broken otherwise, and NumPy's sums across rows in `float32` drift.
    return bool(np.isclose(found.ravel(), theirs.ravel(), 0.02, 1e-3, equal_nan=True).mean() > 0.9999)


def medians(pair: Race) -> list[float]:
    times: list[list[float]] = [[], []]
    while len(times[0]) < 3 or (len(times[0]) < 11 and sum(map(sum, times)) < 0.5):
        for side, work in zip(times, pair, strict=True):
            start = time.perf_counter()
            work()
            side.append(time.perf_counter() - start)
    return [statistics.median(side) for side in times]


def main() -> None:
    results = []
    print("| Function | Row | tensorcol, ms | Peer, ms | Speed-up |")
    for width in (384, 8):
        entries = races(width)
        table = {name.removeprefix("tensor_") for name, _, _ in _native.describe_functions()}
        if missing := table - {*entries, *NO_WORK_FOR_EACH_ELEMENT.split(), *NO_PEER.split()}:
            raise SystemExit(f"no race for {sorted(missing)}")
        for name in sys.argv[1:] or entries:
            if not agree(*(work() for work in entries[name])) and not name.startswith("random"):
                raise SystemExit(f"{name}: the answers differ")
            ours, theirs = medians(entries[name])
            line = f"| `{name}` | {width} | {ours * 1000:.1f} | {theirs * 1000:.1f} | {theirs / ours:.2f}x |"
            results.append((theirs / ours, line))
            print(line, flush=True)
    ratios = [ratio for ratio, _ in results]
    print(f"\nGeometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.2f}x.", end=" ")
    print(f"Below 0.9x: {sum(ratio < 0.9 for ratio in ratios)}. The ten worst:")
    print(*(line for _, line in sorted(results)[:10]), sep="\n")
    for reason, names in [("No work for each element", NO_WORK_FOR_EACH_ELEMENT), ("No peer", NO_PEER)]:
        print(f"{reason}: {', '.join(names.split())}")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
