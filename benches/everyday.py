"""Races tensorcol against its peers on seven everyday jobs, and checks every answer.

Usage: python everyday.py DIR [JOB[=MIN_SPEEDUP]...] [--runs 5]

DIR comes from make_inputs.py; the further inputs are added to it on first use. Every entrant, tensorcol
too, is timed in this process after a warm-up, and may use every core. A job's first entrant supplies the
right answer. Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE, which slow NumPy down.
"""

import argparse
import io
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import daft
import duckdb
import faiss
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.special
import tensorcol
import torch
from make_inputs import tensor_column
from PIL import Image
from race import blocks, measure, write_plain, written
from sklearn.datasets import load_sample_images
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms.v2.functional import resize


def close(got: np.ndarray, right: np.ndarray) -> bool:
    return bool(np.allclose(got, right, rtol=1e-4, atol=1e-4))


@dataclass
class Job:
    peers: dict[str, Callable[[], Any]]
    query: str
    parse: Callable[[pa.Table], Any]  # our result, as an answer
    answer: Callable[[Any], np.ndarray] = np.asarray  # what is compared, untimed
    agrees: Callable[[np.ndarray, np.ndarray], bool] = np.array_equal


def made(path: Path, make: Callable[[np.random.Generator], pa.Table], **options: Any) -> Path:
    if not path.exists():
        seed = (path.parent / "embeddings.parquet").stat().st_size
        pq.write_table(make(np.random.default_rng(seed)), path, **options)
    return path


def threaded(work: Callable[[Any], Any], items: Any) -> list[Any]:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, items))


def by_row_group(path: Path, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    def one(group: int) -> np.ndarray:
        table = pq.ParquetFile(path).read_row_group(group, columns=["embedding"], use_threads=False)
        return np.concatenate([work(x) for x in blocks(table["embedding"])])

    return np.concatenate(threaded(one, range(pq.ParquetFile(path).num_row_groups)))


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]


def nearest(folder: Path, out: Path) -> Job:
    """The ten nearest embeddings, by cosine, for each of 1,000 queries."""
    queries = made(
        folder / "queries.parquet",
        lambda rng: pa.table({"id": np.arange(1000), "q": tensor_column(rng.standard_normal((1000, 384), np.float32))}),
    )
    return nearest_job(queries, folder / "embeddings.parquet")


def nearest_job(queries: Path, path: Path) -> Job:
    def inputs() -> tuple[np.ndarray, list[np.ndarray]]:
        rows = blocks(pq.read_table(path, columns=["embedding"])["embedding"])
        return unit(blocks(pq.read_table(queries)["q"])[0]), rows

    def with_numpy() -> np.ndarray:
        q, rows = inputs()
        best = np.full((len(q), 10), -np.inf, np.float32)
        for tile in (x[at : at + 4096] for x in rows for at in range(0, len(x), 4096)):
            scores = q @ unit(tile).T
            for row in np.flatnonzero(scores.max(1) > best[:, 0]):
                better = scores[row][scores[row] > best[row, 0]]
                best[row] = np.sort(np.concatenate([best[row], better]))[-10:]
        return best[:, ::-1]

    def with_faiss() -> np.ndarray:
        q, rows = inputs()
        index = faiss.IndexFlatIP(384)
        for x in rows:
            index.add(unit(x))
        return index.search(q, 10)[0]

    found = f"nearest('{queries}', 'q', '{path}', 'embedding', 10, 'metric=cosine')"
    query = f"SELECT query.id AS a, neighbor.id AS b, score FROM {found}"
    peers = {"pyarrow+numpy": with_numpy, "faiss, flat": with_faiss}
    return Job(peers, query, lambda table: table["score"].to_numpy().reshape(-1, 10), agrees=close)


def photographs(rng: np.random.Generator) -> pa.Table:
    """JPEGs of about ImageNet's size, stored as Hugging Face datasets stores images."""
    photos, rows = load_sample_images().images, []
    for _ in range(1500):
        height, width, y, x = rng.integers([300, 400, 0, 0], [400, 600, 27, 40])
        Image.fromarray(photos[rng.integers(2)][y : y + height, x : x + width]).save(
            data := io.BytesIO(), "JPEG", quality=90
        )
        rows.append({"bytes": data.getvalue(), "path": "photo.jpg"})
    return pa.table({"id": np.arange(len(rows)), "image": rows})


def decode_images(folder: Path, out: Path) -> Job:
    """JPEGs to 224x224 uint8, antialiased."""
    path = made(folder / "photographs.parquet", photographs, row_group_size=100)
    cv2.setNumThreads(1)
    torch.set_num_threads(1)

    def with_decoder(decode: Callable[[bytes], np.ndarray]) -> None:
        table = pq.read_table(path)
        pixels = np.stack(threaded(decode, table["image"].combine_chunks().field("bytes").to_pylist()))
        write_plain(pa.table({"id": table["id"], "x": tensor_column(pixels)}), out)

    def pillow(data: bytes) -> np.ndarray:
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR))

    def opencv(data: bytes) -> np.ndarray:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
        return cv2.resize(pixels, (224, 224), interpolation=cv2.INTER_AREA)

    def opencv_to_npy() -> np.ndarray:
        """Spared the cost of writing Parquet."""
        data = pq.read_table(path)["image"].combine_chunks().field("bytes").to_pylist()
        pixels = np.stack(threaded(opencv, data))
        with out.open("wb") as file:
            np.save(file, pixels)
        return pixels.reshape(len(pixels), -1)

    def torchvision(data: bytes) -> np.ndarray:
        pixels = decode_jpeg(torch.frombuffer(bytearray(data), dtype=torch.uint8), ImageReadMode.RGB)
        return resize(pixels, [224, 224], antialias=True).permute(1, 2, 0).numpy()

    def with_daft() -> None:
        pixels = daft.functions.resize(daft.functions.decode_image(daft.col("image")["bytes"], mode="RGB"), 224, 224)
        table = daft.read_parquet(str(path)).select("id", pixels.alias("x")).sort("id").to_arrow()
        flat = table["x"].combine_chunks().storage.values.to_numpy()
        write_plain(pa.table({"id": table["id"], "x": tensor_column(flat.reshape(-1, 224, 224, 3))}), out)

    x = "tensor_resize(tensor_decode_image(image, 'RGB'), 224, 224)"
    peers = {"pillow, threads": lambda: with_decoder(pillow), "opencv, threads": lambda: with_decoder(opencv)}
    return Job(
        peers
        | {
            "opencv, threads, npy": opencv_to_npy,
            "torchvision, threads": lambda: with_decoder(torchvision),
            "daft": with_daft,
        },
        f"COPY (SELECT id, {x} AS x FROM '{path}') TO '{out}'",
        lambda _: None,
        lambda pixels: (written(out, "x") if pixels is None else pixels)[::25].astype(np.int16),
        lambda got, right: np.abs(got - right).mean() < 2,
    )


def entropy(folder: Path, out: Path) -> Job:
    """The entropy of each row's softmax: a chain of element-wise functions."""
    path = folder / "embeddings.parquet"

    def work(x: np.ndarray) -> np.ndarray:
        p = scipy.special.softmax(x, 1)
        return -np.einsum("ij,ij->i", p, np.log(p))

    query = f"SELECT 0 - tensor_sum(p * tensor_log(p)) AS h FROM (SELECT tensor_softmax(embedding) AS p FROM '{path}')"
    return Job(
        {"pyarrow+scipy, threads": lambda: by_row_group(path, work)}, query, lambda table: table["h"], agrees=close
    )


def top_five(folder: Path, out: Path) -> Job:
    """The five largest elements of each row."""
    path = folder / "embeddings.parquet"

    def work(x: np.ndarray) -> np.ndarray:
        return np.sort(np.partition(x, -5, axis=1)[:, -5:])[:, ::-1]

    query = f"SELECT tensor_top_k(embedding, 5) AS t FROM '{path}'"
    peers = {"pyarrow+numpy, threads": lambda: by_row_group(path, work)}
    return Job(peers, query, lambda table: np.concatenate(blocks(table["t"])))


def distinct(folder: Path, out: Path) -> Job:
    """The first id of each distinct embedding."""
    path = folder / "embeddings.parquet"
    query = f"SELECT min(id) AS id FROM '{path}' GROUP BY embedding"

    def with_polars() -> Any:
        return pl.scan_parquet(path).group_by(pl.col("embedding").ext.storage()).agg(pl.col("id").min()).collect()["id"]

    peers = {"duckdb": lambda: duckdb.execute(query).fetchnumpy()["id"], "polars": with_polars}
    return Job(peers, query, lambda table: table["id"], lambda ids: np.sort(np.asarray(ids)))


def histories(folder: Path, out: Path) -> Job:
    """Two million events to each user's items, in order of time."""
    n = 2_000_000
    path = made(
        folder / "events.parquet",
        lambda rng: pa.table(
            {"who": rng.integers(0, 50_000, n), "t": rng.permutation(n), "item": rng.integers(0, 10**5, n)}
        ),
        row_group_size=250_000,
    )

    def with_polars() -> pa.Table:
        return pl.scan_parquet(path).group_by("who").agg(pl.col("item").sort_by("t").alias("h")).collect().to_arrow()

    def with_duckdb() -> pa.Table:
        return duckdb.execute(f"SELECT who, list(item ORDER BY t) AS h FROM '{path}' GROUP BY who").to_arrow_table()

    def items(table: pa.Table) -> np.ndarray:
        lists = table.sort_by("who")["h"].combine_chunks()
        lists = getattr(lists, "storage", lists)
        return (lists.field("data") if pa.types.is_struct(lists.type) else lists).flatten().to_numpy()

    query = f"SELECT who, tensor_stack_agg(item ORDER BY t) AS h FROM '{path}' GROUP BY who"
    return Job({"polars": with_polars, "duckdb": with_duckdb}, query, lambda table: table, items)


def split_bytes(folder: Path, out: Path) -> Job:
    """The norms of embeddings stored with BYTE_STREAM_SPLIT and zstd, the usual advice for floats."""
    options = {"use_dictionary": False, "use_byte_stream_split": True, "compression": "zstd", "row_group_size": 20_000}
    path = made(folder / "split.parquet", lambda _: pq.read_table(folder / "embeddings.parquet"), **options)

    def norms(x: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", x, x))

    def with_numpy() -> np.ndarray:
        return np.concatenate([norms(x) for x in blocks(pq.read_table(path, columns=["embedding"])["embedding"])])

    peers = {"pyarrow+numpy": with_numpy, "pyarrow+numpy, threads": lambda: by_row_group(path, norms)}
    return Job(peers, f"SELECT tensor_norm(embedding) AS n FROM '{path}'", lambda table: table["n"], agrees=close)


JOBS = {job.__name__: job for job in (nearest, decode_images, entropy, top_five, distinct, histories, split_bytes)}


def race(name: str, job: Job, out: Path, runs: int) -> float:
    """Prints one line per entrant; returns the fastest peer's time over ours."""
    entrants = job.peers | {"tensorcol": lambda: job.parse(tensorcol.sql(job.query).to_arrow())}
    seconds, right = {}, None
    for entrant, run in entrants.items():
        seconds[entrant], result = measure(run, out, runs)
        got = job.answer(result)
        right = got if right is None else right
        if got.shape != right.shape or not job.agrees(got, right):
            raise SystemExit(f"{name}: {entrant} gives a different answer")
        print(f"{name:15} {entrant:24} {seconds[entrant]:7.3f} s", flush=True)
    out.unlink(missing_ok=True)
    return min(seconds[peer] for peer in job.peers) / seconds["tensorcol"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    goals = {name: float(goal or 0) for name, _, goal in (job.partition("=") for job in args.jobs or JOBS)}
    out = args.folder / "out.parquet"
    speedups = {name: race(name, JOBS[name](args.folder, out), out, args.runs) for name in goals}
    print("speed-up over the fastest peer:", ", ".join(f"{name} {x:.2f}x" for name, x in speedups.items()))
    sys.exit(any(speedups[name] < goal for name, goal in goals.items()))


if __name__ == "__main__":
    main()
