"""Races the work across rows that everyday.py leaves out, and checks every answer.

Usage: python across_rows.py DIR [GROUP...] [--runs 5]

`sentences` downloads Xenova/all-MiniLM-L6-v2 and embeds lines of the installed packages' docstrings, once, which takes
some minutes. `large` writes 3 GB.
"""

import argparse
import itertools
import re
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import everyday
import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import tensorcol
from everyday import Job, made, nearest_job
from huggingface_hub import hf_hub_download
from make_inputs import tensor_column

MODEL = "Xenova/all-MiniLM-L6-v2"
Jobs = Iterator[tuple[str, Job]]


def docstring_lines() -> Iterator[str]:
    """Each distinct line of five to twelve words."""
    seen, is_prose = set(), re.compile(r"[A-Za-z][\w,.'()`-]*( [\w,.'()`-]+){4,11}").fullmatch
    for path in sorted(
        path for place in ("stdlib", "purelib") for path in Path(sysconfig.get_path(place)).rglob("*.py")
    ):
        for text in re.findall(r'"""(.*?)"""', path.read_text(errors="replace"), re.DOTALL):
            for line in map(str.strip, text.splitlines()):
                if line not in seen and is_prose(line):
                    seen.add(line)
                    yield line


def embed(lines: list[str]) -> np.ndarray:
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokens = tensorcol.tokenize(pa.array(lines), MODEL, special_tokens=True).to_list()
    vectors = np.empty((len(lines), 384), np.float32)
    by_length = sorted(range(len(lines)), key=lambda row: len(tokens[row]))
    for _, alike in itertools.groupby(by_length, lambda row: len(tokens[row])):
        while rows := list(itertools.islice(alike, 64)):
            ids = np.array([tokens[row] for row in rows], np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[rows] = model.run(None, given)[0].mean(1)
    return vectors


def numbered(name: str, vectors: np.ndarray) -> pa.Table:
    return pa.table({"id": np.arange(len(vectors)), name: tensor_column(vectors)})


def sentences(folder: Path) -> Jobs:
    if not (cached := folder / "sentences.npy").exists():
        lines = list(docstring_lines())
        if len(lines) < 101_000:
            raise SystemExit(f"expected 101,000 lines of docstrings, but found {len(lines)}")
        np.save(cached, embed([lines[row] for row in np.random.default_rng(0).permutation(len(lines))[:101_000]]))
    vectors = np.load(cached)
    for rows, count in itertools.product((10_000, 100_000), (1, 30, 1000)):
        corpus, queries = folder / f"sentences-{rows}.parquet", folder / f"questions-{count}.parquet"
        pq.write_table(numbered("embedding", vectors[:rows]), corpus, row_group_size=20_000)
        pq.write_table(numbered("q", vectors[-count:]), queries)
        yield f"{count} of {rows}", nearest_job(queries, corpus)


def large(folder: Path) -> Jobs:
    corpus = made(
        folder / "embeddings-10x.parquet",
        lambda rng: numbered("embedding", rng.standard_normal((2_000_000, 384), np.float32)),
        row_group_size=20_000,
    )
    everyday.nearest(folder, folder)
    yield "1000 of 2000000", nearest_job(folder / "queries.parquet", corpus)


def against_duckdb(ours: str, theirs: str | None = None) -> Job:
    """Both queries give a column `n`, in any order."""
    peers: dict[str, Callable[[], Any]] = {"duckdb": lambda: duckdb.execute(theirs or ours).fetchnumpy()["n"]}
    return Job(peers, ours, lambda table: table["n"], lambda n: np.sort(np.asarray(n, np.float64)), everyday.close)


def joins(folder: Path) -> Jobs:
    everyday.nearest(folder, folder)
    corpus, queries = (f"'{folder / name}.parquet'" for name in ("embeddings", "queries"))
    for name, condition in ("join using", "USING (embedding)"), ("join on =", "ON a.embedding = b.embedding"):
        yield name, against_duckdb(f"SELECT b.id AS n FROM {corpus} AS a JOIN {corpus} AS b {condition}")
    query = f"""SELECT n FROM (
        SELECT c.id AS n,
            row_number() OVER (PARTITION BY q.id ORDER BY {{}}_cosine_similarity(q, embedding) DESC) AS place
        FROM (SELECT * FROM {queries} LIMIT 50) AS q, {corpus} AS c) WHERE place <= 10"""
    yield "ranked pairs", against_duckdb(query.format("tensor"), query.format("list"))


def windows(folder: Path) -> Jobs:
    everyday.histories(folder, folder)
    events, vectors = (f"'{folder / name}.parquet'" for name in ("events", "embeddings"))
    frame = "OVER (PARTITION BY who ORDER BY t ROWS 19 PRECEDING)"
    ours = f"SELECT tensor_sum(tensor_stack_agg(item) {frame}) AS n FROM {events}"
    yield "sliding stack", against_duckdb(ours, f"SELECT list_sum(list(item) {frame}) AS n FROM {events}")
    for rows in 10, 10_000:

        def with_numpy(rows: int = rows) -> np.ndarray:
            totals = np.cumsum(
                np.concatenate(everyday.blocks(pq.read_table(vectors.strip("'"))["embedding"])), 0, np.float64
            )
            totals[rows:] -= totals[:-rows].copy()
            return totals.max(1)

        query = f"SELECT tensor_max(sum(embedding) OVER (ORDER BY id ROWS {rows - 1} PRECEDING)) AS n FROM {vectors}"
        yield (
            f"sum of {rows}",
            Job({"numpy, cumsum": with_numpy}, query, lambda table: table["n"], agrees=everyday.close),
        )


GROUPS = {group.__name__: group for group in (sentences, large, joins, windows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    for group in args.groups or GROUPS:
        for name, job in GROUPS[group](args.folder):
            print(f"{name}: {everyday.race(name, job, args.folder / 'out.parquet', args.runs):.2f}x")


if __name__ == "__main__":
    main()
