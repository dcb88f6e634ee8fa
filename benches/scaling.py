"""How time and memory grow with the data, the threads and the width of a row.

Usage: python scaling.py DIR BINARY [PART...]

DIR comes from make_inputs.py. Larger inputs, about 11 GB, are made inside it on the first run.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import race
from make_inputs import tensor_column

FOLDER, BINARY = Path(sys.argv[1]), sys.argv[2]
OUT = FOLDER / "out.parquet"


def run(arguments: list[str], runs: int = 5) -> tuple[float, float]:
    """The median seconds after a warm-up run, and the peak resident megabytes."""
    times = []
    with tempfile.NamedTemporaryFile("r") as peaks:
        for _ in range(runs + 1):
            OUT.unlink(missing_ok=True)
            start = time.perf_counter()
            # GNU time stands between, because a child of this process would inherit its peak.
            measured = ["/usr/bin/time", "-a", "-o", peaks.name, "-f", "%M", BINARY, *arguments]
            subprocess.run(measured, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
        OUT.unlink(missing_ok=True)
        return statistics.median(times[1:]), max(map(int, peaks)) / 1024


def made(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        make(path)
    return path


def tenfold() -> Path:
    """Each input's row groups ten times over."""
    for name in ("embeddings", "images", "tokens", "features"):

        def repeat(path: Path) -> None:
            source = pq.ParquetFile(FOLDER / path.name)
            groups = [source.read_row_group(group) for group in range(source.num_row_groups)]
            with pq.ParquetWriter(path, source.schema_arrow) as writer:
                for group in groups * 10:
                    writer.write_table(group)

        made(FOLDER / "tenfold" / f"{name}.parquet", repeat)
    return FOLDER / "tenfold"


def growth() -> None:
    for name, job in race.JOBS.items():
        small, small_peak = run(race.sql(job(FOLDER, OUT).query))
        large, large_peak = run(race.sql(job(tenfold(), OUT).query), 3)
        print(f"{name}: {small:.3f} s, {small_peak:.0f} MB; tenfold {large:.3f} s, {large_peak:.0f} MB")


def threads() -> None:
    def one_group(path: Path) -> None:
        table = pq.read_table(path.parent.parent / path.name)
        pq.write_table(table, path, row_group_size=table.num_rows)

    for name, file in (("top_k", "embeddings"), ("group_mean", "embeddings"), ("sparse_score", "features")):
        single = [made(folder / "one_group" / f"{file}.parquet", one_group).parent for folder in (FOLDER, tenfold())]
        for folder in (FOLDER, tenfold(), *single):
            one, two = ([BINARY, *race.sql(race.JOBS[name](folder, OUT).query), "--threads", count] for count in "12")
            # Taking turns gives all three the same share of the host's moods.
            turns = [(side_by_side(one), side_by_side(two), side_by_side(one, one)) for _ in range(12)]
            alone, threaded, both = map(statistics.median, zip(*turns[1:], strict=True))
            print(
                f"{name} in {folder.relative_to(FOLDER.parent)}: {alone:.3f} s on 1 thread, {threaded:.3f} s on 2,",
                f"{alone / threaded:.2f}x; two processes of 1 thread get {2 * alone / both:.2f}x",
            )


def side_by_side(*commands: list[str]) -> float:
    start = time.perf_counter()
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    if any([process.wait() for process in running]):
        raise SystemExit(f"{commands} failed")
    return time.perf_counter() - start


def shuffle() -> None:
    def through_temporary_file(path: Path) -> None:
        with path.open("rb") as source, tempfile.TemporaryFile() as spill, OUT.open("wb") as out:
            shutil.copyfileobj(source, spill, 1 << 20)
            spill.seek(0)
            shutil.copyfileobj(spill, out, 1 << 20)

    for folder, limit in ((FOLDER, "64MB"), (FOLDER, "256MB"), (tenfold(), "256MB")):
        seconds, peak = run([*race.sql(race.shuffle(folder, OUT).query), "--memory-limit", limit])
        copying, _ = race.measure(partial(through_temporary_file, folder / "embeddings.parquet"), OUT, 5)
        print(f"shuffle in {folder.name} under {limit}: {seconds:.2f} s, {peak:.0f} MB; plain copies {copying:.2f} s")
    OUT.unlink()


def random_rows(name: str, rows: int, shape: tuple[int, ...], dtype: type) -> Path:
    def make(path: Path) -> None:
        values: np.ndarray = (np.random.default_rng(0).random((rows, *shape), np.float32) * 255).astype(dtype)
        pq.write_table(
            pa.table({"x": tensor_column(values)}), path, row_group_size=max(1, 32_000_000 // values[0].nbytes)
        )

    return made(FOLDER / "widths" / f"{name}.parquet", make)


def memory() -> None:
    path = random_rows("large_images", 4000, (3, 224, 224), np.uint8)
    seconds, peak = run(["sql", f"COPY (SELECT tensor_flip(x, -1) AS x FROM '{path}') TO '{OUT}'"], 3)
    print(f"flipping 4,000 images of 3x224x224: {seconds:.2f} s, {peak:.0f} MB")
    array = made(FOLDER / "widths" / "large.npy", lambda path: np.save(path, np.ones((2_000_000, 384), np.float32)))
    seconds, peak = run(["convert", str(array), "--output", str(OUT)], 1)
    print(f"converting a 3 GB .npy: {seconds:.2f} s, {peak:.0f} MB")


def widths() -> None:
    for name, rows, size in (("narrow", 8_000_000, 8), ("wide", 30, 2_500_000)):
        path = random_rows(name, rows, (size,), np.float32)
        query = f"SELECT max(tensor_sum(x)) AS best FROM '{path}'"

        def largest(table: pa.Table) -> float:
            return max(float(block.sum(axis=1).max()) for block in race.blocks(table["x"]))

        peers: dict[str, Callable[[Path], object]] = {
            "pyarrow+numpy, threads": lambda path: max(race.by_row_group(path, ["x"], largest)),
            "polars": lambda path: (
                pl.scan_parquet(path).select(pl.col("x").ext.storage().arr.sum().max()).collect().item()
            ),
            "duckdb": lambda path: duckdb.execute(f"SELECT max(list_sum(x)) FROM '{path}'").fetchall()[0][0],
        }
        answer = json.loads(subprocess.check_output([BINARY, *race.sql(query)]))["best"]
        print(f"{rows} rows of {size}: tensorcol {run(race.sql(query))[0]:.3f} s", end="")
        for peer, work in peers.items():
            seconds, found = race.measure(partial(work, path), OUT, 3)
            if not np.isclose(answer, np.asarray(found), rtol=1e-4):
                raise SystemExit(f"{peer} gives a different answer")
            print(f"; {peer} {seconds:.3f} s", end="")
        print()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, threads, shuffle, memory, widths)}
    for part in sys.argv[3:] or parts:
        parts[part]()
