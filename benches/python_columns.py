"""Times the Python package: a column to NumPy and back, and a shuffled epoch beside Hugging Face datasets.

    python benches/python_columns.py DIR

DIR holds the embeddings.parquet of make_inputs.py. Only local files are read.
"""

import argparse
import os
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorcol as tc

BATCH_SIZE, WIDTH = 256, 384


def round_trip(column: tc.Column) -> tc.Column:
    return tc.column(column.to_numpy())


def round_trips() -> None:
    for rows in 10, 10_000, 1_000_000:
        array = np.zeros((rows, WIDTH), np.float32)
        column = tc.column(array)
        assert np.shares_memory(round_trip(column).to_numpy(), array)
        seconds = min(timeit.repeat(partial(round_trip, column), number=200, repeat=5)) / 200
        print(f"to NumPy and back, {rows:>9,} x {WIDTH} float32: {seconds * 1e6:.0f} us")


def time_epochs(name: str, batches_of: Callable[[int], Iterable[Any]], table: pa.Table, epochs: int) -> float:
    """The best epoch, each of which must deliver every row once, with its own embedding."""
    firsts = table["embedding"].combine_chunks().storage.values.to_numpy().reshape(len(table), -1)[:, 0]
    expected, times = dict(zip(table["id"].to_pylist(), firsts.tolist(), strict=True)), []
    for epoch in range(epochs):
        started = time.perf_counter()
        seen = [(batch["id"], batch["embedding"][:, 0].copy()) for batch in batches_of(epoch)]
        times.append(time.perf_counter() - started)
        ids, values = (np.concatenate(parts).tolist() for parts in zip(*seen, strict=True))
        assert len(ids) == len(table) and dict(zip(ids, values, strict=True)) == expected
    print(f"shuffled epoch, {name}: {min(times):.3f} s")
    return min(times)


def shuffled_epochs(path: Path, epochs: int) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets

    datasets.disable_progress_bars()
    table = pq.read_table(path)
    ours = time_epochs("tensorcol", lambda epoch: tc.Dataset(path).batches(BATCH_SIZE, 0, epoch), table, epochs)
    with tempfile.TemporaryDirectory() as cache:
        # datasets reads its own memory-mapped copy, made here outside the timing. It does not know the tensor type.
        lists = table.set_column(
            table.schema.get_field_index("embedding"), "embedding", table["embedding"].combine_chunks().storage
        )
        datasets.Dataset(pa.table(lists.columns, lists.column_names)).save_to_disk(cache)
        dataset = datasets.load_from_disk(cache).with_format("numpy")

        def batches_of(epoch: int) -> Iterable[Any]:
            return dataset.shuffle(seed=epoch, keep_in_memory=True).iter(BATCH_SIZE)

        theirs = time_epochs(f"datasets {datasets.__version__}", batches_of, table, epochs)
    print(f"tensorcol is {theirs / ours:.1f}x as fast, on {len(table):,} rows in batches of {BATCH_SIZE}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    round_trips()
    shuffled_epochs(arguments.folder / "embeddings.parquet", arguments.epochs)
