"""Takes 256 random rows of the race's embeddings: from Parquet that tensorcol wrote, and from Lance's own format.

Usage: python random_access.py DIR BINARY

Each entrant opens its file once. Every take asks for other rows, and the files are in the page cache.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import tensorcol
from race import blocks


def main() -> None:
    folder, binary = Path(sys.argv[1]), sys.argv[2]
    source, ours = folder / "embeddings.parquet", folder / "rewritten.parquet"
    subprocess.run([binary, "convert", source, "--output", ours], check=True)
    table = pq.read_table(source)
    right = np.concatenate(blocks(table["embedding"]))
    entrants: dict[str, Callable[[list[int]], Any]] = {
        "pyarrow": pyarrow.dataset.dataset(ours).take,
        "lance": lance.write_dataset(table, folder / "embeddings.lance", mode="overwrite").take,
        "tensorcol": tensorcol.Dataset(ours).__getitem__,
    }
    for name, take in entrants.items():
        rng, times = np.random.default_rng(0), []
        for _ in range(21):
            rows = rng.integers(0, len(right), 256).tolist()
            start = time.perf_counter()
            taken = take(rows)
            times.append(1e3 * (time.perf_counter() - start))
            found = np.concatenate(blocks(taken["embedding"])) if isinstance(taken, pa.Table) else taken["embedding"]
            if not np.array_equal(found, right[rows]):
                raise SystemExit(f"{name} gives different rows")
        print(f"{name:10} first {times[0]:8.2f} ms, then {statistics.median(times[1:]):8.2f} ms")


if __name__ == "__main__":
    main()
