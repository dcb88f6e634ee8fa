"""The table functions of SQL, over paths and tables."""

import operator
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ._column import column
from ._dataset import Path
from ._operands import option_text
from ._result import Result
from ._sql import sql
from ._table import documented


def _quoted(text: Path) -> str:
    return "'" + os.fspath(text).replace("'", "''") + "'"


def _paths(paths: Path | Sequence[Path]) -> str:
    return _quoted(paths) if isinstance(paths, str | os.PathLike) else f"[{', '.join(map(_quoted, paths))}]"


class _Sources(dict[str, Any]):
    """The tables of one call, under names that no path is likely to have."""

    def name(self, source: Any) -> str:
        if isinstance(source, str | os.PathLike):
            return _quoted(source)
        name = f"source {len(self) + 1}"
        self[name] = source
        return _quoted(name)

    def call(self, function: str, *arguments: str, options: dict[str, Any], columns: str = "*") -> Result:
        return sql(f"SELECT {columns} FROM {function}({', '.join(arguments)}, {_quoted(option_text(options))})", **self)


def _collected(source: Any) -> Any:
    """A stream, which can be read only once, as a table."""
    if not hasattr(source, "__arrow_c_stream__"):
        return list(source) if isinstance(source, Iterator) else source
    if hasattr(source, "__len__"):
        return source
    return source.to_arrow() if isinstance(source, Result) else pa.table(source)


@documented
def read_tensors(path: Path | Sequence[Path], member: str | None = None, **options: Any) -> Result:
    """The options are keywords."""
    return _Sources().call("read_tensors", _paths(path), "NULL" if member is None else _quoted(member), options=options)


@documented
def read_files(glob: Path | Sequence[Path]) -> Result:
    return sql(f"SELECT * FROM read_files({_paths(glob)})")


@documented
def shuffled(source: Any, seed: int, **options: Any) -> Result:
    """The source is a path, a table or a stream, which is collected first. The options are keywords."""
    sources = _Sources()
    return sources.call("shuffled", sources.name(_collected(source)), f"{seed:d}", options=options)


@documented
def packed(source: Any, column: str | Sequence[str], length: int, **options: Any) -> Result:
    """The source is a path or a table, `column` may list several, and the options are keywords."""
    names, sources = [column] if isinstance(column, str) else list(column), _Sources()
    if len(names) > 1 and any("," in name or name != name.strip() for name in names):
        raise ValueError(f"packed: one of several names cannot hold a comma or have a space at an end: {names}")
    return sources.call("packed", sources.name(source), _quoted(", ".join(names)), f"{length:d}", options=options)


def _search(
    queries: Any,
    query_column: str,
    corpus: Any,
    corpus_column: str,
    k: int | None = None,
    *,
    columns: str,
    options: dict[str, Any],
) -> Result:
    sources, table = _Sources(), _collected(corpus)
    given = sources.name(table if queries is corpus else queries), _quoted(query_column), sources.name(table)
    count = "NULL" if k is None else f"{operator.index(k):d}"
    return sources.call("nearest", *given, _quoted(corpus_column), count, options=options, columns=columns)


def _numbered(vectors: Any) -> dict[str, Any]:
    tensors = column(vectors)
    tensors = column([tensors.to_numpy()]) if tensors.ndim == 1 else tensors
    return {"number": np.arange(len(tensors)), "vectors": tensors}


@documented
def nearest(
    queries: Any, query_column: Any = None, corpus: Any = None, corpus_column: Any = None, k: Any = None, **options: Any
) -> Result:
    """The sources are paths, tables or streams, and the options are keywords. A stream as the corpus is collected.

    `nearest(queries, corpus, k)` takes two of whatever `column` does, and gives row numbers as `query` and `neighbor`.
    """
    if isinstance(query_column, str) and isinstance(corpus_column, str):
        return _search(queries, query_column, corpus, corpus_column, k, columns="*", options=options)
    if query_column is None:
        query_column, corpus = corpus, None
    is_named = query_column is None or isinstance(query_column, str | os.PathLike) or corpus_column is not None
    if is_named or (corpus is not None and k is not None):
        raise TypeError(
            "expected nearest(queries, query_column, corpus, corpus_column, k) or nearest(queries, corpus, k)"
        )
    numbers = "query.number AS query, neighbor.number AS neighbor, score, rank"
    count = corpus if k is None else k
    return _search(
        _numbered(queries), "vectors", _numbered(query_column), "vectors", count, columns=numbers, options=options
    )
