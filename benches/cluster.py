"""What a cluster costs: the race's jobs in one process, and on a scheduler and two executors with as many threads.

Usage: python cluster.py DIR BINARY [JOB...]

DIR comes from make_inputs.py, and BINARY needs the feature `cluster`. All processes run on this machine.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import race

EXECUTORS = 2


@contextmanager
def server(binary: str, arguments: list[str]) -> Iterator[str]:
    """Runs a scheduler or an executor on a free port, and gives its address."""
    variables = os.environ | {"RUST_LOG": "tensorcol=info"}
    command = [binary, *arguments, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=variables) as process:
        try:
            line = process.stderr.readline() if process.stderr else ""
            listening = re.search(r"listens on ([\d.:]+)", line)
            if not listening:
                raise SystemExit(f"{arguments[0]}: {line}")
            yield listening[1]
        finally:
            process.terminate()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def measure(command: list[str], out: Path, runs: int, as_parts: bool = False) -> tuple[float, list[dict[str, object]]]:
    """The median seconds after a warm-up run, and the rows printed."""
    times, printed = [], b""
    for _ in range(runs + 1):
        remove(out)
        if as_parts:
            out.mkdir()
        start = time.perf_counter()
        printed = subprocess.check_output(command)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), [json.loads(line) for line in printed.splitlines()]


def compare(name: str, folder: Path, binary: str, threads: int, scheduler: str, runs: int) -> str:
    """A row of the table, once the cluster has given the answer of one process. Outputs are folders of parts."""
    outs = [folder / "out-local.parquet", folder / "out-cluster.parquet"]
    flags = [["--threads", str(threads)], ["--cluster", scheduler]]
    jobs = [
        race.JOBS[name](folder, out) if name in race.JOBS else race.Job({}, "SELECT 1 AS id", [], race.ids)
        for out in outs
    ]
    writes = jobs[0].query.startswith("COPY")
    try:
        (local, expected), (shared, found) = (
            measure([binary, *race.sql(job.query), *flag], out, runs, writes)
            for job, flag, out in zip(jobs, flags, outs, strict=True)
        )
        if writes:
            is_same = subprocess.run([binary, "diff", *outs], check=False).returncode == 0
        else:
            first, second = (np.asarray(jobs[0].parse(rows)) for rows in (expected, found))
            is_same = first.shape == second.shape and np.allclose(first, second, rtol=1e-9, atol=1e-6)
    finally:
        for out in outs:
            remove(out)
    if not is_same:
        raise SystemExit(f"{name}: the cluster gives a different answer")
    return f"| `{name}` | {local:.3f} s | {shared:.3f} s | {shared - local:+.3f} s | {shared / local:.1f}x |"


def main() -> None:
    names = ["select_1", *race.JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("binary")
    parser.add_argument("jobs", nargs="*", help=", ".join(names))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(names):
        parser.error(f"there is no job {unknown.pop()}")
    each = max(1, pa.cpu_count() // EXECUTORS)
    with ExitStack() as servers:
        scheduler = servers.enter_context(server(args.binary, ["scheduler"]))
        for _ in range(EXECUTORS):
            servers.enter_context(server(args.binary, ["executor", "--scheduler", scheduler, "--threads", str(each)]))
        print(f"| Job | One process, {EXECUTORS * each} threads | {EXECUTORS} executors of {each} | Overhead | Ratio |")
        print("|---|---|---|---|---|")
        for name in args.jobs or names:
            print(compare(name, args.folder, args.binary, EXECUTORS * each, scheduler, args.runs), flush=True)


if __name__ == "__main__":
    main()
