"""Runs jobs that outgrow a memory limit of 256 MB, and fails if one ends otherwise than it should or peaks too high.

Usage: python memory.py DIR BINARY [JOB...] [--scales 1 10]

Each input is made in DIR and deleted after its job. At ten times the size, one job needs 25 GB of disk.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LIMIT_MB, BESIDES_MB = 256, 150


@dataclass
class Job:
    rows: int
    # What the input has besides `id`, which counts from 0.
    columns: str
    # It reads `t`, and gives the one value `n`.
    query: str
    # `None` for a refusal.
    answer: int | None


def jobs(scale: int) -> dict[str, Job]:
    def vectors(size: int) -> str:
        return f"tensor_random_uniform(id, {size}) AS x"

    def means(key: str) -> str:
        return f"SELECT count(m) AS n FROM (SELECT tensor_mean_agg(x) AS m FROM t GROUP BY {key})"

    rows, narrow = 200_000 * scale, 10_000_000 * scale
    ranked = """SELECT row_number() OVER (PARTITION BY q.id ORDER BY tensor_dot(q.x, t.x) DESC) AS place
        FROM (SELECT * FROM t LIMIT 50) q CROSS JOIN t"""
    # The queries stay as many at any scale, since the time grows with the pairs.
    duplicates = f"""SELECT count(*) AS n FROM nearest(
        (SELECT x FROM t WHERE id < 100000 OR id >= {rows - 100_000}), 'x', t, 'x', NULL, 'threshold=0.99'
    ) WHERE rank = 2"""
    numbered = "SELECT row_number() OVER (PARTITION BY id % 1000 ORDER BY x) AS place FROM t"
    lagged = "SELECT lag(x) OVER (ORDER BY shuffle_key(1, id)) AS before FROM t"
    ordered = "SELECT tensor_size(x) AS size FROM (SELECT x FROM t ORDER BY shuffle_key(1, id) OFFSET 1)"
    return {
        "top_of_join": Job(rows, vectors(384), f"SELECT count(*) AS n FROM ({ranked}) WHERE place <= 10", 500),
        "near_duplicates": Job(rows, f"tensor_random_normal(id % {rows - 1000}, 384) AS x", duplicates, 2000),
        "distinct": Job(rows, vectors(384), "SELECT count(*) AS n FROM (SELECT DISTINCT x FROM t)", rows),
        "dense_under_sum": Job(
            2000 * scale,
            "tensor_sparse([id], [CAST(1 AS DOUBLE)], 200000) AS x",
            "SELECT sum(tensor_sum(tensor_to_dense(x))) AS n FROM t",
            2000 * scale,
        ),
        "full": Job(1, "1 AS x", f"SELECT tensor_sum(tensor_full([{4000 * scale}, 50000], 1)) AS n", None),
        "window": Job(narrow, "random() AS x", f"SELECT max(place) AS n FROM ({numbered})", narrow // 1000),
        "mean_of_groups": Job(5 * rows, vectors(128), means(f"id % {500_000 * scale}"), 500_000 * scale),
        "mean_of_each": Job(rows, vectors(384), means("id"), rows),
        "order_wide": Job(rows, vectors(1024), f"SELECT sum(size) AS n FROM ({ordered})", (rows - 1) * 1024),
        "lag_wide": Job(rows, vectors(1024), f"SELECT count(before) AS n FROM ({lagged})", rows - 1),
    }


def run(job: Job, binary: str, folder: Path) -> tuple[float, float]:
    """The seconds and the peak resident megabytes."""
    source, peak = folder / "t.parquet", folder / "peak"
    rows = f"SELECT id, {job.columns} FROM (SELECT value AS id FROM range({job.rows}))"
    subprocess.run([binary, "sql", f"COPY ({rows}) TO '{source}'"], check=True, stdout=subprocess.DEVNULL)
    script = f"CREATE VIEW t AS SELECT * FROM '{source}'; {job.query}"
    command = [binary, "sql", script, "--format", "jsonl", "--memory-limit", f"{LIMIT_MB}MB"]
    start = time.perf_counter()
    # GNU time stands between, because a child of this process would inherit its peak.
    done = subprocess.run(["/usr/bin/time", "-qo", peak, "-f", "%M", *command], capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if job.answer is None:
        is_right = done.returncode == 1 and b"--memory-limit" in done.stderr
    else:
        is_right = done.returncode == 0 and json.loads(done.stdout)["n"] == job.answer
    if not is_right:
        raise SystemExit(f"{job.query} gave {done.stdout + done.stderr!r}")
    return seconds, int(peak.read_text()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("binary")
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    args = parser.parse_args()
    too_high = []
    for scale in args.scales:
        for name in args.jobs or jobs(scale):
            with tempfile.TemporaryDirectory(dir=args.folder) as folder:
                seconds, peak = run(jobs(scale)[name], args.binary, Path(folder))
            print(f"{name} x{scale}: {seconds:.1f} s, {peak:.0f} MB", flush=True)
            too_high += [f"{name} x{scale}"] * (peak > LIMIT_MB + BESIDES_MB)
    if too_high:
        raise SystemExit(f"above {LIMIT_MB + BESIDES_MB} MB: {', '.join(too_high)}")


if __name__ == "__main__":
    main()
