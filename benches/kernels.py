"""Times each kernel of benches/kernels.rs in its peers, on one thread, and prints both in one table.

Usage: python kernels.py CRITERION_DIR

`benches/run DIR kernels` runs both. CRITERION_DIR is the folder in which benches/kernels.rs left its times.
The inputs have the same sizes and distributions as there, but not the same values.
"""

import json
import os
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import awkward as ak
import numpy as np
import pyarrow as pa
import scipy.sparse

Peers = dict[str, dict[str, Callable[[], object]]]
RNG = np.random.default_rng(0)


def images() -> Peers:
    x = RNG.integers(0, 256, (10_000, 64, 64, 3), dtype=np.uint8)
    same, order, corners = x.copy(), RNG.integers(0, len(x), len(x)), RNG.integers(0, 9, len(x))
    column, halves = pa.FixedSizeListArray.from_arrays(x.ravel(), 64 * 64 * 3), (x[:5000], x[5000:])
    windows = np.lib.stride_tricks.sliding_window_view(x, (56, 56, 3), axis=(1, 2, 3))
    return {
        "row_gather": {"NumPy": lambda: x[order], "pyarrow": lambda: column.take(order)},
        "crop": {"NumPy": lambda: windows[np.arange(len(x)), corners, corners, 0]},
        "stack": {"NumPy": lambda: np.stack(halves, 1)},
        "concat": {"NumPy": lambda: np.concatenate(halves, 2)},
        "pad": {"NumPy": lambda: np.pad(x, [(0, 0), (2, 2), (2, 2), (0, 0)])},
        "equal": {"NumPy": lambda: (x == same).all(axis=(1, 2, 3))},
        "flip": {"NumPy": lambda: np.ascontiguousarray(x[:, :, ::-1])},
        "channel_mean": {"NumPy": lambda: x.mean(axis=(1, 2))},
        "pixel_mean": {"NumPy": lambda: x.mean(axis=3)},
        "hwc_to_chw": {"NumPy": lambda: np.ascontiguousarray(x.transpose(0, 3, 1, 2))},
        "cast_float32": {"NumPy": lambda: x.astype(np.float32)},
    }


def embeddings() -> Peers:
    x = RNG.random((50_000, 384), dtype=np.float32)

    def lengths() -> np.ndarray:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", x, x)))

    return {
        "cosine_similarity": {"NumPy": lambda: x @ x[0] / (lengths() * np.linalg.norm(x[0]))},
        "subtract": {"NumPy": lambda: x - x[0]},
        "normalize": {"NumPy": lambda: x / lengths()[:, None]},
        "mean_of_rows": {"NumPy": lambda: x.mean(axis=0, dtype=np.float64)},
    }


def point_clouds() -> Peers:
    counts = RNG.integers(1, 65, 100_000)
    clouds = ak.unflatten(RNG.random((counts.sum(), 3), dtype=np.float32), counts)
    return {
        "transpose": {"Awkward": lambda: ak.concatenate([clouds[:, None, :, axis] for axis in range(3)], axis=1)},
        "centroid": {"Awkward": lambda: ak.mean(clouds, axis=1)},
    }


def tokens() -> Peers:
    lengths = RNG.integers(0, 200, 100_000)
    lists = ak.unflatten(RNG.integers(0, 30_000, lengths.sum(), dtype=np.int32), lengths)
    column, order = ak.to_arrow(lists, extensionarray=False), RNG.integers(0, len(lengths), len(lengths))
    return {
        "row_gather": {"Awkward": lambda: ak.to_packed(lists[order]), "pyarrow": lambda: column.take(order)},
        "pad_to": {"Awkward": lambda: ak.to_numpy(ak.fill_none(ak.pad_none(lists, 128, clip=True), np.int32(0)))},
        "slice": {"Awkward": lambda: ak.to_packed(lists[:, :64])},
        "sum": {"Awkward": lambda: ak.sum(lists, axis=1)},
    }


def sparse_features() -> Peers:
    rows, stored, width = 100_000, 50, 1 << 18

    def matrix() -> scipy.sparse.csr_array:
        indices, splits = RNG.integers(0, width, rows * stored, np.int32), np.arange(rows + 1, dtype=np.int32) * stored
        made = scipy.sparse.csr_array((RNG.random(rows * stored, np.float32), indices, splits), shape=(rows, width))
        made.sum_duplicates()
        return made

    x, other, weights, order = matrix(), matrix(), RNG.random(width, np.float32), RNG.integers(0, rows, rows)
    return {
        "row_gather": {"SciPy": lambda: x[order]},
        "dot": {"SciPy": lambda: x @ weights},
        "add": {"SciPy": lambda: x + other},
        "scale": {"SciPy": lambda: x * np.float32(2)},
        "sum": {"SciPy": lambda: x.sum(axis=1)},
        "sum_of_rows": {"SciPy": lambda: x.sum(axis=0)},
    }


def criterion_ms(folder: Path) -> float:
    return float(json.loads((folder / "new" / "estimates.json").read_text())["median"]["point_estimate"]) / 1e6


def peer_ms(run: Callable[[], object]) -> float:
    return 1e3 * statistics.median(timeit.repeat(run, number=1, repeat=8)[1:])


def main() -> None:
    print("| Input | Kernel | tensorcol, ms | Copy, ms | Best peer, ms | Speed-up |\n|---|---|--:|--:|--:|--:|")
    for group in (images, embeddings, point_clouds, tokens, sparse_features):
        folder = Path(sys.argv[1]) / group.__name__
        for kernel, peers in group().items():
            own_copy = folder / f"{kernel}_memcpy"
            ours, copy = (
                criterion_ms(folder / kernel),
                criterion_ms(own_copy if own_copy.exists() else folder / "memcpy"),
            )
            best, peer = min((peer_ms(run), name) for name, run in peers.items())
            print(f"| {group.__name__} | {kernel} | {ours:.1f} | {copy:.1f} | {peer} {best:.1f} | {best / ours:.1f}x |")


if __name__ == "__main__":
    main()
