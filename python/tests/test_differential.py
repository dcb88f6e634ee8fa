"""Random queries against DuckDB. `TENSORCOL_QUERIES=0:5000` runs those seeds in place of the usual ones."""

import math
import os
import random
from collections import Counter

import duckdb
import pyarrow as pa
import tensorcol
from queries import TABLES, Generator, table

SEEDS = range(*map(int, os.environ.get("TENSORCOL_QUERIES", "0:120").split(":")))
SETTINGS = {
    "one thread": (1, ""),
    "many threads": (3, "SET datafusion.execution.batch_size = 2;"),
    "no optimizer": (1, "SET datafusion.optimizer.max_passes = 0;"),
}


def with_tensors(plain):
    """Each number `n` becomes `[[0], [n]]`, which cannot be indexed once its shape is lost."""
    kind = pa.fixed_shape_tensor(pa.int64(), [2, 1])
    storage = pa.array([None if n is None else [0, n] for n in plain["e"].to_pylist()], kind.storage_type)
    whole = plain.set_column(4, "e", pa.ExtensionArray.from_storage(kind, storage))
    return pa.Table.from_batches(whole.to_batches(max_chunksize=2), whole.schema)


def comparable(rows, is_ordered):
    rows = [tuple("NaN" if isinstance(value, float) and math.isnan(value) else value for value in row) for row in rows]
    return rows if is_ordered else Counter(rows)


def duckdb_answer(tables, query):
    with duckdb.connect(config={"threads": 1}) as reference:
        # Its own optimizer has faults too.
        reference.execute("PRAGMA disable_optimizer")
        reference.execute("CREATE MACRO tensor_get(e, i, j) AS e; CREATE MACRO tensor_max_agg(e) AS max(e)")
        for name, rows in tables.items():
            reference.from_arrow(rows).create(name)
        return comparable(reference.execute("; ".join(query.statements)).fetchall(), query.is_ordered)


def test_each_query_gives_duckdbs_answer_or_is_refused():
    outcomes, wrong = Counter(), []
    for seed in SEEDS:
        rng = random.Random(seed)
        plain, query = {name: table(rng) for name in TABLES}, Generator(rng).query()
        try:
            expected = duckdb_answer(plain, query)
        except (duckdb.NotImplementedException, duckdb.BinderException):
            outcomes["not for DuckDB"] += 1
            continue
        tables, script = {name: with_tensors(rows) for name, rows in plain.items()}, "; ".join(query.statements)
        for setting, (threads, prelude) in SETTINGS.items():
            try:
                result = tensorcol.Engine(threads=threads).sql(prelude + script, **tables).to_arrow()
            except ValueError:
                outcomes[f"{setting}: refused"] += 1
                continue
            found = comparable(zip(*(column.to_pylist() for column in result.columns), strict=True), query.is_ordered)
            outcomes[f"{setting}: {'right' if found == expected else 'wrong'}"] += 1
            if found != expected:
                wrong.append(f"seed {seed}, {setting}: {script}\n  expected {expected}\n  found {found}")
    print(sorted(outcomes.items()))
    assert not wrong, "\n".join(wrong)
    assert min(outcomes["one thread: right"], outcomes["many threads: right"]) > 0.75 * len(SEEDS)
