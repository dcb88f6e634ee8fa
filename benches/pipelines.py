"""Times what feeds a training loop: augmented JPEGs, shuffled blocks, a registered function, and packing.

Usage: python pipelines.py DIR [GROUP...] [--runs 5]

DIR comes from make_inputs.py. All entrants run in this process, or in its workers, after a warm-up.
"""

import argparse
import io
import os
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import tensorcol
import torch
from everyday import made, photographs
from PIL import Image
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms import v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
Entrants = dict[str, Callable[[], Iterable[Any]]]


def in_turns(entrants: Entrants, rows: int, runs: int) -> None:
    """Prints the median time that each takes to give all its batches, whose column `x` has `rows` in all."""
    times: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(runs + 1):
        for name, batches in entrants.items():
            start = time.perf_counter()
            if sum(len(batch["x"]) for batch in batches()) != rows:
                raise SystemExit(f"{name} gives another number of rows")
            times[name].append(time.perf_counter() - start)
    for name, seconds in times.items():
        print(f"{name:48} {statistics.median(seconds[1:]):7.3f} s", flush=True)


class Photographs(torch.utils.data.Dataset):
    """It holds the files in memory, which tensorcol reads anew in each epoch."""

    def __init__(self, path: Path, decode: Callable[[bytes], Any], crop: Any) -> None:
        self.files, self.decode = pq.read_table(path)["image"].combine_chunks().field("bytes").to_pylist(), decode
        steps = [v2.Resize(256), crop, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
        self.transform = v2.Compose(steps)

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return {"id": row, "x": self.transform(self.decode(self.files[row])).as_subclass(torch.Tensor)}


def by_pillow(data: bytes) -> Any:
    return Image.open(io.BytesIO(data)).convert("RGB")


def by_torchvision(data: bytes) -> Any:
    return decode_jpeg(torch.frombuffer(bytearray(data), dtype=torch.uint8), ImageReadMode.RGB)


def epoch(folder: Path, runs: int) -> None:
    """The shorter side to 256, a random crop of 224, channels first, normalised."""
    path = made(folder / "photographs.parquet", photographs, row_group_size=100)
    dataset, resized = tensorcol.Dataset(path), "tensor_resize_shorter(tensor_decode_image(image), 256)"
    top, left = (f"shuffle_key($epoch, id, {axis}) % (tensor_shape({resized})['{axis}'] - 223)" for axis in (0, 1))
    scales = {"mean": [[[255 * each]] for each in MEAN], "scale": [[[1 / 255 / each]] for each in STD]}

    def ours(crop: str, shuffle: bool = True) -> Any:
        x = f"(tensor_cast(tensor_transpose({crop}, 2, 0, 1), 'float32') - $mean) * $scale"
        return dataset.batches(64, shuffle=shuffle, select=f"id, {x} AS x", params=scales)

    right = Photographs(path, by_pillow, v2.CenterCrop(224))
    for row, found in enumerate(next(ours(f"tensor_center_crop({resized}, 224, 224)", shuffle=False))["x"]):
        if np.abs(found - right[row]["x"].numpy()).mean() > 1.5 / 255 / max(STD):
            raise SystemExit(f"row {row} differs from torchvision's")
    entrants: Entrants = {"tensorcol": lambda: ours(f"tensor_crop({resized}, {top}, {left}, 224, 224)")}
    for name, decode in ("Pillow", by_pillow), ("decode_jpeg", by_torchvision):
        rows, workers = Photographs(path, decode, v2.RandomCrop(224)), len(os.sched_getaffinity(0))
        loader = torch.utils.data.DataLoader(rows, 64, shuffle=True, num_workers=workers, persistent_workers=True)
        entrants[f"DataLoader, torchvision, {name}"] = partial(iter, loader)
    in_turns(entrants, len(dataset), runs)


def blocks(folder: Path, runs: int) -> None:
    """The embeddings, sorted by their 100 labels, as Polars writes them by default."""
    path = folder / "sorted-by-polars.parquet"
    if not path.exists():
        found = tensorcol.sql("SELECT id, label, embedding AS x FROM t ORDER BY label", t=folder / "embeddings.parquet")
        pl.DataFrame(found.to_polars()).write_parquet(path)
    dataset = tensorcol.Dataset(path)
    entrants: Entrants = {
        "a scan in SQL": lambda: tensorcol.sql("FROM t", t=path),
        "batches in file order": lambda: dataset.batches(256, shuffle=False, prefetch_bytes=32 << 20),
        "blocks, 32 MB": lambda: dataset.batches(256, order="blocks", prefetch_bytes=32 << 20),
        "blocks, 256 MB": lambda: dataset.batches(256, order="blocks"),
        "a full shuffle, 32 MB": lambda: dataset.batches(256, prefetch_bytes=32 << 20),
    }
    in_turns(entrants, len(dataset), runs)
    for name, batches in list(entrants.items())[1:]:
        labels = np.mean([len(np.unique(batch["label"])) for batch in batches()])
        print(f"{name:48} {labels:7.1f} labels in a batch")


def function(folder: Path, runs: int) -> None:
    engine, path = tensorcol.Engine(), folder / "embeddings.parquet"
    engine.register_function("identity", lambda x: x, "TENSOR(float32, 384)")
    engine.register_function("negated", np.negative, "TENSOR(float32, 384)")
    query = "SELECT tensor_sum({}) AS x FROM t"
    calls = ["embedding", "identity(embedding)", "-embedding", "negated(embedding)"]
    entrants: Entrants = {call: partial(engine.sql, query.format(call), t=path) for call in calls}
    in_turns(entrants, pq.read_metadata(path).num_rows, 8 * runs)


def packing(_: Path, __: int) -> None:
    """100,000 documents of log-normal lengths, in blocks of 2,048."""
    lengths = np.random.default_rng(0).lognormal(5.8, 0.9, 100_000).clip(1, 2048).astype("int32")
    offsets = np.concatenate([[0], lengths.cumsum()]).astype("int32")
    table = pa.table({"t": pa.ListArray.from_arrays(offsets, np.ones(offsets[-1], "int32"))})
    for options in "whole", "strategy=best_fit":
        start = time.perf_counter()
        query = "SELECT avg(tensor_mean(t)) AS filled FROM packed(documents, 't', 2048, $options)"
        filled = tensorcol.sql(query, {"options": options}, documents=table).to_columns()["filled"][0]
        print(f"{options:48} {time.perf_counter() - start:7.3f} s, {filled:.2%} filled")


GROUPS = {group.__name__: group for group in (epoch, blocks, function, packing)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    for name in args.groups or GROUPS:
        print(f"-- {name}")
        GROUPS[name](args.folder, args.runs)


if __name__ == "__main__":
    main()
