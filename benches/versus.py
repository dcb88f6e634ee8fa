"""Times two builds of tensorcol in turns, on the race's jobs and on ordinary SQL, and checks that they agree.

Usage: python versus.py DIR BEFORE AFTER [JOB...] [--turns 21]

DIR comes from make_inputs.py. BEFORE and AFTER are copies of the folder `build` that benches/run leaves in DIR.
Taking turns gives both the same share of the host's noise, so the ratio is steadier than either time.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import race

# Two builds of one package cannot share a process.
WORKER = """
import sys, time, tensorcol
for query in sys.stdin:
    start = time.perf_counter()
    tensorcol.sql(query).to_arrow()
    print(time.perf_counter() - start, flush=True)
"""


def ordinary_sql(folder: Path, out: Path) -> dict[str, str]:
    orders, lines = folder / "orders.parquet", folder / "orders.jsonl"
    if not lines.exists():
        columns = """range AS id, (hash(range) % 500000)::BIGINT AS customer, 'item ' || hash(range, 1) % 50000 AS item,
            (hash(range, 2) % 100000) / 100 AS price, DATE '2020-01-01' + (hash(range, 3) % 2000)::INT AS day"""
        duckdb.sql(f"COPY (SELECT {columns} FROM range(3000000)) TO '{orders}'")
        duckdb.sql(f"COPY (SELECT *, [id % 7, id % 11, id % 13] AS tags FROM '{orders}' LIMIT 300000) TO '{lines}'")
    t = f"'{orders}'"
    groups = "SELECT count(*), sum(n), sum(mean), sum(top) FROM (SELECT count(*) n, avg(price) mean, max(id) top"
    return {
        "sort": f"COPY (SELECT id, price FROM {t} ORDER BY price, id) TO '{out}'",
        "sort_text": f"COPY (SELECT id, item FROM {t} ORDER BY item, id) TO '{out}'",
        "join": f"SELECT count(*), sum(a.price * b.price) FROM {t} a JOIN {t} b ON a.customer = b.id",
        "group": f"{groups} FROM {t} GROUP BY customer)",
        "group_text": f"{groups} FROM {t} GROUP BY item)",
        "json_lines": f"SELECT count(DISTINCT item), sum(price), sum(tensor_sum(tags)) FROM '{lines}'",
        "window": f"SELECT sum(n) FROM (SELECT rank() OVER (PARTITION BY day ORDER BY price) n FROM {t})",
        "filter": f"SELECT sum(CASE WHEN id % 3 = 0 THEN price ELSE 1 END) FROM {t} WHERE price * 2 > customer / 1000",
        "text": f"SELECT sum(length(upper(replace(item, '1', 'one')))) FROM {t} WHERE item LIKE '%m 1%'",
        "casts": f"SELECT sum(CAST(CAST(id AS VARCHAR) AS DOUBLE)), sum(date_part('month', day)) FROM {t}",
        "select_1": "SELECT 1",
    }


@contextmanager
def in_process(build: Path) -> Iterator[Callable[[str], float]]:
    variables = os.environ | {"PYTHONPATH": str(build)}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-P", "-c", WORKER], stdin=pipe, stdout=pipe, text=True, env=variables
    ) as worker:

        def seconds(query: str) -> float:
            assert worker.stdin and worker.stdout
            print(query, file=worker.stdin, flush=True)
            return float(worker.stdout.readline())

        yield seconds


def as_command(binary: str, query: str) -> float:
    start = time.perf_counter()
    subprocess.run([binary, *race.sql(query)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def agree(binaries: list[str], query: str, out: Path) -> bool:
    first, kept = race.as_command(binaries[0], query), out.with_name("before.parquet")
    if query.startswith("COPY"):
        out.rename(kept)
        race.as_command(binaries[1], query)
        is_same = subprocess.run([binaries[1], "diff", kept, out], check=False).returncode == 0
        kept.unlink()
        return is_same
    second = race.as_command(binaries[1], query)
    pairs = (zip(a.values(), b.values(), strict=True) for a, b in zip(first, second, strict=True))
    return all(np.allclose(a, b, rtol=1e-9, atol=1e-6) for row in pairs for a, b in row)


def in_turns(timers: list[Callable[[str], float]], query: str, out: Path, turns: int) -> str:
    times: list[list[float]] = [[], []]
    for turn in range(turns + 1):
        for side in (turn % 2, 1 - turn % 2):
            out.unlink(missing_ok=True)
            times[side].append(timers[side](query))
    out.unlink(missing_ok=True)
    before, after = (side[1:] for side in times)
    ratio = statistics.median(new / old for old, new in zip(before, after, strict=True))
    return f"{statistics.median(before):.4f} | {statistics.median(after):.4f} | {ratio - 1:+.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("builds", type=Path, nargs=2)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--turns", type=int, default=21)
    args = parser.parse_args()
    out, binaries = args.folder / "out.parquet", [str(build / "bin" / "tensorcol") for build in args.builds]
    queries = {name: job(args.folder, out).query for name, job in race.JOBS.items()} | ordinary_sql(args.folder, out)
    commands: list[Callable[[str], float]] = [partial(as_command, binary) for binary in binaries]
    print("| Job | In one process, before | After | Change | Whole command, before | After | Change |")
    with in_process(args.builds[0]) as before, in_process(args.builds[1]) as after:
        for name in args.jobs or queries:
            if not agree(binaries, queries[name], out):
                raise SystemExit(f"{name}: the builds give different answers")
            cells = (in_turns(timers, queries[name], out, args.turns) for timers in ([before, after], commands))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
