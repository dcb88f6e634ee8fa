"""Reads a CSV file of 0.1 GB and one of 1 GB with tensorcol and with DuckDB, and checks that they agree.

Usage: python read_csv.py DIR BINARY

Both find the dialect and the types themselves. DuckDB does so from a sample, and tensorcol from every row, so DuckDB is
timed both ways. Times are taken in this process, and memory is the whole command's.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import race

COLUMNS = """range AS id, (hash(range) % 100)::INT AS label, (hash(range, 1) % 1000000) / 1000 AS score,
    DATE '2020-01-01' + (hash(range, 2) % 2000)::INT AS day, 'item ' || hash(range, 3) % 50000 AS item,
    repeat('some words, ', 1 + (hash(range, 4) % 9)::INT) || 'and an end' AS note"""
ROWS_PER_GIGABYTE = 8_850_000
TOTALS = """SELECT count(*) AS n, sum(id) AS a, sum(label) AS b, sum(score) AS c, count(DISTINCT day) AS d,
    sum(length(item)) AS e, count(note) AS f FROM {}"""


def with_duckdb(source: str) -> list[float]:
    return list(duckdb.execute(TOTALS.format(source)).fetchall()[0])


def with_tensorcol(source: str) -> list[float]:
    return list(race.in_process(TOTALS.format(source))[0].values())


def peak_megabytes(command: list[str]) -> float:
    # GNU time stands between, because a child of this process would inherit its peak.
    measured = subprocess.run(["/usr/bin/time", "-f", "%M", *command], check=True, capture_output=True)
    return int(measured.stderr) / 1024


def main() -> None:
    folder, binary = Path(sys.argv[1]), sys.argv[2]
    for rows in (ROWS_PER_GIGABYTE // 10, ROWS_PER_GIGABYTE):
        path = folder / f"rows_{rows}.csv"
        if not path.exists():
            duckdb.sql(f"COPY (SELECT {COLUMNS} FROM range({rows})) TO '{path}'")
        entrants = {
            "duckdb": partial(with_duckdb, f"'{path}'"),
            "duckdb, types from every row": partial(with_duckdb, f"read_csv('{path}', sample_size = -1)"),
            "tensorcol": partial(with_tensorcol, f"'{path}'"),
        }
        size, right = f"{path.stat().st_size / 1e9:.2f} GB", entrants["duckdb"]()
        for entrant, run in entrants.items():
            seconds, totals = race.measure(run, folder / "out.parquet", 5)
            if not np.allclose(np.asarray(totals, float), np.asarray(right, float), rtol=1e-9):
                raise SystemExit(f"{entrant} gives a different answer")
            print(f"{size} {entrant:30} {seconds:7.3f} s", flush=True)
        peak = peak_megabytes([binary, *race.sql(TOTALS.format(f"'{path}'"))])
        print(f"{size} {'tensorcol, peak memory':30} {peak:7.0f} MB", flush=True)


if __name__ == "__main__":
    main()
