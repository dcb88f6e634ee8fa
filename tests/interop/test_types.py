"""What passes through keeps its values, its logical type and its producer's metadata."""

import datetime as dt
import decimal
import json
import random
import uuid
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import comparable

PLAIN = {
    pa.null(): lambda draw: None,
    pa.bool_(): lambda draw: draw.random() < 0.5,
    **{
        pa.from_numpy_dtype(kind): lambda draw, info=np.iinfo(kind): draw.choice([int(info.min), int(info.max), 0, 7])  # noqa: B008
        for kind in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
    },
    **dict.fromkeys([pa.float16(), pa.float32(), pa.float64()], lambda draw: draw.choice([0.5, -3.0, np.nan, np.inf])),
    **dict.fromkeys(
        [pa.string(), pa.large_string(), pa.string_view()], lambda draw: draw.choice(["", "é\n", "x" * 20])
    ),
    **dict.fromkeys(
        [pa.binary(), pa.large_binary(), pa.binary_view()], lambda draw: draw.randbytes(draw.randrange(15))
    ),
    pa.binary(3): lambda draw: draw.randbytes(3),
    **dict.fromkeys(
        [pa.decimal32(7, 2), pa.decimal64(15, 2), pa.decimal128(30, 2), pa.decimal256(50, 2)],
        lambda draw: decimal.Decimal(draw.randrange(-99999, 99999)) / 100,
    ),
    **dict.fromkeys([pa.date32(), pa.date64()], lambda draw: dt.date(draw.randrange(1700, 2200), 2, 28)),
    **dict.fromkeys(
        [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")], lambda draw: dt.time(draw.randrange(24), 5)
    ),
    **dict.fromkeys(
        [pa.timestamp(unit, zone) for unit in ("s", "ms", "us", "ns") for zone in (None, "Asia/Tokyo")],
        lambda draw: dt.datetime(draw.randrange(1960, 2200), 3, 4, 5, tzinfo=dt.UTC),
    ),
    **dict.fromkeys([pa.duration("s"), pa.duration("ns")], lambda draw: dt.timedelta(seconds=draw.randrange(-99, 99))),
}
IN_JSON = [kind for kind in PLAIN if pa.types.is_integer(kind) or kind in (pa.bool_(), pa.float64(), pa.string())]


def random_array(draw: random.Random, kinds: list, rows: int, depth: int, is_binary: bool = True) -> pa.Array:
    nulls = pa.array([draw.random() < 0.2 for _ in range(rows)], pa.bool_())
    nestings = ["list", "large", "fixed", "struct", *(["map", "dictionary"] if is_binary else [])]
    nesting = draw.choice(nestings) if depth else "plain"

    def inner(count):
        return random_array(draw, kinds, count, draw.randrange(depth), is_binary)

    offsets = np.cumsum([0, *(0 if null else draw.randrange(4) for null in nulls.to_pylist())])
    match nesting:
        case "list":
            return pa.ListArray.from_arrays(offsets.astype("int32"), inner(offsets[-1]), mask=nulls)
        case "large":
            return pa.LargeListArray.from_arrays(offsets, inner(offsets[-1]), mask=nulls)
        case "fixed":
            return pa.FixedSizeListArray.from_arrays(inner(2 * rows), 2, mask=nulls)
        case "struct":
            return pa.StructArray.from_arrays([inner(rows), inner(rows)], ["b", "a"], mask=nulls)
        case "map":
            keys = pa.array(range(offsets[-1]), pa.int32())
            return pa.MapArray.from_arrays(offsets.astype("int32"), keys, inner(offsets[-1]), mask=nulls)
    kind = draw.choice(kinds)
    if nesting == "dictionary" and kind != pa.null():
        indices = pa.array([None if null else draw.randrange(3) for null in nulls.to_pylist()], pa.int8())
        return pa.DictionaryArray.from_arrays(indices, pa.array([PLAIN[kind](draw) for _ in range(3)], kind))
    return pa.array([None if null else PLAIN[kind](draw) for null in nulls.to_pylist()], kind)


def meaning(kind: pa.DataType):
    """A type without what only says how it is stored. Parquet has no seconds, and one kind of date."""
    if pa.types.is_dictionary(kind):
        return meaning(kind.value_type)
    if kind.num_fields:
        return [kind.id, *(meaning(kind.field(nth).type) for nth in range(kind.num_fields))]
    return (
        str(kind).replace("[s", "[ms").replace("date64[ms]", "date32[day]").replace("large_", "").replace("_view", "")
    )


def write_stream(table: pa.Table):
    with pa.ipc.new_stream("in.arrows", table.schema) as writer:
        writer.write_table(table, max_chunksize=7)


READERS = {
    "parquet": pq.read_table,
    "arrow": lambda name: pa.ipc.open_file(name).read_all(),
    "arrows": lambda name: pa.ipc.open_stream(name).read_all(),
}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("seed", range(6))
def test_random_tables_of_all_ordinary_types(cli, seed, suffix):
    draw = random.Random(seed)
    columns = [random_array(draw, [kind], 20, depth) for kind in PLAIN for depth in (0, 1, 3)]
    table = pa.table({"id": range(20)} | {f"c{nth}": column for nth, column in enumerate(columns)})
    write_stream(table)
    out = f"out.{suffix}"
    cli.ok(*[("convert", "in.arrows", "-o", out), ("shuffle", "in.arrows", "--seed", "1", "-o", out)][seed % 2])
    for found in (READERS[suffix](out), cli.table(out)):
        order = np.argsort(found["id"].to_numpy())
        for name in table.column_names:
            values = found[name].to_pylist()
            assert comparable([values[row] for row in order]) == comparable(table[name].to_pylist()), table[name].type
            assert meaning(found[name].type) == meaning(table[name].type)


@pytest.mark.parametrize("seed", range(3))
def test_random_tables_keep_their_values_in_json_lines(cli, seed):
    draw = random.Random(seed)
    columns = [random_array(draw, [kind], 20, depth, is_binary=False) for kind in IN_JSON for depth in (0, 1, 3)]
    table = pa.table({f"c{nth}": column for nth, column in enumerate(columns)})
    write_stream(table)
    cli.ok("convert", "in.arrows", "-o", "out.jsonl.gz")
    assert comparable(cli.table("out.jsonl.gz").to_pylist()) == comparable(table.to_pylist())


def test_times_are_times_to_duckdb(cli):
    rows = "from_unixtime(1600000000) a, arrow_cast(TIME '01:02:03', 'Time32(Second)') b, arrow_cast(DATE '2024-01-31', 'Date64') c"  # noqa: E501
    cli.ok("sql", f"COPY (SELECT {rows}) TO 'a.parquet'")
    wanted = (dt.datetime(2020, 9, 13, 12, 26, 40), dt.time(1, 2, 3), dt.date(2024, 1, 31))
    assert duckdb.sql("FROM 'a.parquet'").fetchall() == [wanted]


def logical_types(name: str) -> list[str]:
    return [str(column.logical_type) for column in pq.ParquetFile(name).schema]


def test_duckdbs_logical_types_are_kept_or_refused(cli):
    key = uuid.UUID(int=5)
    duckdb.sql(f"""COPY (SELECT '{key}'::UUID u, '{{}}'::JSON j, ['{key}'::UUID] l, {{j: '1'::JSON}} s) TO 'a.parquet';
        COPY (SELECT 1 id, 5::VARIANT v, 'POINT(1 2)'::GEOMETRY g) TO 'b.parquet' (GEOPARQUET_VERSION 'V2');
        COPY (SELECT 'POINT(1 2)'::GEOMETRY g) TO 'c.parquet' (GEOPARQUET_VERSION 'V1')""")
    cli.ok("shuffle", "a.parquet", "--seed", "1", "-o", "out.parquet")
    assert logical_types("out.parquet") == logical_types("a.parquet") == ["UUID", "JSON", "UUID", "JSON"]
    assert duckdb.sql("FROM 'out.parquet'").fetchall() == duckdb.sql("FROM 'a.parquet'").fetchall()
    cli.ok("sql", "COPY (SELECT CAST(u AS BYTEA) AS u, upper(j) AS j FROM 'a.parquet') TO 'cast.parquet'")
    assert pq.read_table("cast.parquet").schema.types == [pa.binary(), pa.string()]
    for column, name in (("v", "VARIANT"), ("g", "GEOMETRY")):
        for out in ("out.parquet", "out.arrow"):
            cli.refused("convert", "b.parquet", "--columns", column, "-o", out, saying=[f'"{column}"', name])
    assert cli.rows("SELECT id FROM 'b.parquet'") == [(1,)]
    cli.ok("shuffle", "c.parquet", "--seed", "1", "-o", "out.parquet")
    assert duckdb.sql("SELECT g::VARCHAR FROM 'out.parquet'").fetchall() == [("POINT (1 2)",)]


def test_intervals_and_old_timestamps_are_read_whole(cli):
    duckdb.sql("COPY (SELECT INTERVAL '14 months 3 days 5 seconds' i, [i, NULL] l) TO 'a.parquet'")
    interval = pa.MonthDayNano([14, 3, 5 * 10**9])
    assert cli.table("a.parquet").to_pylist() == [{"i": interval, "l": [interval, None]}]
    for year in (2020, 9999):
        table = pa.table({"t": pa.array([dt.datetime(year, 12, 31, 1, 2, 3, 4), None], pa.timestamp("us"))})
        pq.write_table(table, f"{year}.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
        assert cli.table(f"{year}.parquet", "coerce_int96=us").equals(table)
    assert cli.rows("FROM '2020.parquet'") == [("2020-12-31T01:02:03.000004",), (None,)]
    cli.refused("sql", "FROM '9999.parquet'", saying=['"t"', "coerce_int96"])
    pq.write_table(pa.table({"t": pa.array([0], pa.timestamp("s", "Asia/Tokyo"))}), "a.parquet")
    assert cli.rows("FROM 'a.parquet'") == [("1970-01-01T09:00:00+09:00",)]


def test_intervals_are_written_whole_or_refused(cli):
    duckdb.sql("COPY (SELECT INTERVAL '14 months 3 days 5 seconds' i, [i, NULL] l) TO 'a.parquet'")
    cli.ok("convert", "a.parquet", "-o", "out.parquet")
    as_text = "SELECT i::VARCHAR, l::VARCHAR FROM '{}'"
    assert duckdb.sql(as_text.format("out.parquet")).fetchall() == duckdb.sql(as_text.format("a.parquet")).fetchall()
    assert cli.table("out.parquet")["i"].to_pylist() == [pa.MonthDayNano([14, 3, 5 * 10**9])]
    for unfit in ("-1 day", "1 microsecond"):
        cli.refused("sql", f"COPY (SELECT INTERVAL '{unfit}' i) TO 'out.parquet'", saying=['"i"', "row 0", "Arrow IPC"])


def test_a_categorical_of_booleans_is_read(cli):
    pd.DataFrame({"c": pd.Categorical([True, False, None])}).to_parquet("a.parquet")
    assert cli.rows("FROM 'a.parquet'") == [(True,), (False,), (None,)]


FEATURES = {"image": {"_type": "Image"}, "label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_the_features_of_untouched_columns_survive(cli, suffix):
    def metadata(name):
        found = READERS[suffix](f"{name}.{suffix}").schema.metadata or {}
        return json.loads(found.get(b"huggingface", "{}")).get("info", {}).get("features"), found.get(b"Licence")

    footer = {"huggingface": json.dumps({"info": {"features": FEATURES}, "fingerprint": "5f"}), "Licence": "MIT"}
    table = pa.table({"image": [{"bytes": b"x", "path": "a.png"}] * 4, "label": [0, 1, 0, 1]}, metadata=footer)
    Path("in").mkdir(), pq.write_table(table, "in/a.parquet"), pq.write_table(table, "in/b.parquet")
    cli.ok("convert", "in", "-o", f"converted.{suffix}")
    cli.ok("shuffle", "in", "--seed", "1", "-o", f"shuffled.{suffix}")
    cli.ok("split", "in", "--seed", "1", "--parts", "a=0.5,b=0.5", "-o", ".", "--write-options", f"format={suffix}")
    cli.ok("sql", f"COPY (SELECT * FROM 'in' WHERE label = 1 ORDER BY label) TO 'selected.{suffix}'")
    for name in ("converted", "shuffled", "a", "b", "selected"):
        assert metadata(name) == (FEATURES, b"MIT"), name
    cli.ok("sql", f"COPY (SELECT image AS photo, 1 - label AS label FROM 'in') TO 'changed.{suffix}'")
    assert metadata("changed") == ({"photo": FEATURES["image"]}, None)


def test_pandas_sees_its_frame_again(cli):
    frame = pd.DataFrame({"n": pd.array([1, None, 3], "Int32"), "x": [0.5, 1.5, 2.5]})
    for given in (frame.set_axis([5, 9, 2]), frame.set_axis(pd.RangeIndex(10, 13))):
        given.to_parquet("in.parquet")
        cli.ok("convert", "in.parquet", "-o", "out.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), given)
    cli.ok("shuffle", "in.parquet", "--seed", "1", "-o", "out.parquet")
    shuffled = pd.read_parquet("out.parquet")
    assert list(shuffled.index) == [0, 1, 2] and shuffled["n"].dtype == "Int32"
