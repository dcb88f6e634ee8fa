"""Statistics never change a result, checksums are heeded, and unusual footers are read."""

import datetime as dt
import decimal
import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAN, SPECIAL = float("nan"), ["CAST('NaN' AS DOUBLE)", "-0.0", "0.0"]
COLUMNS = {
    "i": (pa.int32(), [-(2**31), -3, 0, 1, 5, 300], ["-3", "0", "1", "2.5", "300"]),
    "u": (pa.uint64(), [0, 1, 2**63, 2**64 - 1], ["0", "1", "9223372036854775808"]),
    "f": (pa.float64(), [-NAN, -1.0, -0.0, 0.0, 1.0, 2.0, NAN], ["-1", "1", "1.5", *SPECIAL]),
    "g": (pa.float32(), [-NAN, -1.0, -0.0, 0.0, 1.0, 2.0, NAN], ["-1", "1", *SPECIAL]),
    "h": (pa.float16(), [-1.0, 1.0, NAN], ["-1", "1"]),
    "s": (pa.string(), ["", "10", "9", "a", "ab", "é", "é" * 80], ["''", "'9'", "'ab'", "'é'"]),
    "d": (pa.decimal128(25, 1), [decimal.Decimal(n) for n in (-300, -1, 0, 13, 300)], ["-1", "0", "13"]),
    "b": (pa.bool_(), [False, True], ["false", "true"]),
    "t": (pa.timestamp("us"), [dt.datetime(2020, 1, day, 20 - 5 * day) for day in (1, 2, 3)], ["'2020-01-02'"]),
}
ODD = [
    "CAST(i AS BOOLEAN) = false",
    "CAST(i AS VARCHAR) > '4'",
    "TRY_CAST(s AS INT) > 9",
    "TRY_CAST(i AS TINYINT) = 5",
    "CAST(t AS TIME) < '06:00:00'",
    "CAST(t AS DATE) = '2020-01-02'",
    "-i < 0",
    "s LIKE 'a%'",
    "s NOT LIKE 'a%'",
    "b",
    "NOT b",
]


def random_filter(draw: random.Random, depth: int) -> str:
    if depth:
        return f"{draw.choice(['', 'NOT '])}({random_filter(draw, depth - 1)} {draw.choice(['AND', 'OR'])} {random_filter(draw, 0)})"  # noqa: E501
    name = draw.choice(list(COLUMNS))
    one, other = (draw.choice(COLUMNS[name][2]) for _ in range(2))
    tests = [f"{sign} {one}" for sign in ("=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")]
    tests += [
        "IS NULL",
        "IS NOT NULL",
        f"IN ({one}, {other})",
        f"NOT IN ({one}, {other})",
        f"BETWEEN {one} AND {other}",
    ]
    return f"({name} {draw.choice(tests)})"


@pytest.mark.parametrize("seed", range(2))
def test_pruning_changes_no_result(cli, seed):
    """Arrow IPC has no statistics, so it gives the result without pruning."""
    draw, columns = random.Random(seed), {"id": range(240)}
    for name, (kind, values, _) in COLUMNS.items():
        pools = [draw.sample([*values, None], draw.randint(1, 2)) for _ in range(30)]
        columns[name] = pa.array([draw.choice(pool) for pool in pools for _ in range(8)], kind)
    table = pa.table(columns)
    pq.write_table(table, "a.parquet", row_group_size=8 << seed, write_page_index=True, max_rows_per_page=4)
    with pa.ipc.new_file("a.arrow", table.schema) as writer:
        writer.write_table(table)
    cli.ok("convert", "a.arrow", "-o", "b.parquet", "--write-options", "max_row_group_size=8")
    filters = ODD + [random_filter(draw, nth % 3 // 2) for nth in range(60)]

    def results(name):
        Path("q.sql").write_text("".join(f"SELECT array_agg(id ORDER BY id) FROM '{name}' WHERE {f};" for f in filters))
        return dict(zip(filters, cli.ok("sql", "--format", "jsonl", "--file", "q.sql").splitlines(), strict=True))

    def ids(lines):
        return {test: next(iter(json.loads(line).values())) for test, line in lines.items()}

    assert ids(results("a.parquet")) == ids(results("b.parquet")) == ids(results("a.arrow"))


def test_filters_still_skip_row_groups(cli):
    pq.write_table(pa.table({"i": range(1000), "f": np.arange(1000.0)}), "a.parquet", row_group_size=100)
    for test in ("i > 950", "f = 5", "f BETWEEN 110 AND 120"):
        assert "rows=100," in cli.ok("sql", "--format", "csv", f"EXPLAIN SELECT * FROM 'a.parquet' WHERE {test}")


def with_footer(name: str, change) -> None:
    data = Path(name).read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = change(data[start:-8])
    assert footer != data[start:-8]
    Path(name).write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def test_statistics_without_a_null_count_skip_no_nulls(cli):
    pq.write_table(pa.table({"x": pa.array([1, None, 1], pa.int32())}), "a.parquet")
    # Thrift: the null count, field 3, becomes the distinct count, field 4, and the next field moves up one step less.
    with_footer("a.parquet", lambda footer: footer.replace(b"\x16\x02\x28\x04", b"\x26\x02\x18\x04"))
    assert not pq.read_metadata("a.parquet").row_group(0).column(0).statistics.has_null_count
    assert cli.rows("SELECT count(*) FROM 'a.parquet' WHERE x IS NULL") == [(1,)]


def test_the_deprecated_signed_bounds_of_a_decimal_are_not_trusted(cli):
    pq.write_table(pa.table({"x": pa.array([1, 200], pa.decimal128(4, 0))}), "a.parquet")
    low, high = b"\x02\x00\x01", b"\x02\x00\xc8"

    def as_old_writers_did(footer):
        start, end = footer.index(b"\x1c\x18" + high) + 1, footer.rindex(low) + len(low) + 2
        return footer[:start] + b"\x18" + low + b"\x18" + high + b"\x16\x00" + footer[end:]

    with_footer("a.parquet", as_old_writers_did)
    assert cli.rows("SELECT count(*) FROM 'a.parquet' WHERE x = 200") == [(1,)]


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip"])
@pytest.mark.parametrize("values", [[123456789], [[123456789]], ["123456789"]])
def test_a_page_that_does_not_match_its_checksum_is_refused(cli, codec, values):
    table = pa.table({"x": values})
    pq.write_table(table, "a.parquet", compression=codec, use_dictionary=False, write_page_checksum=True)
    assert cli.table("a.parquet")["x"].to_pylist() == values
    chunk, data = pq.read_metadata("a.parquet").row_group(0).column(0), bytearray(Path("a.parquet").read_bytes())
    data[chunk.data_page_offset + chunk.total_compressed_size - 1] ^= 1
    Path("a.parquet").write_bytes(data)
    cli.refused("sql", "FROM 'a.parquet'", saying=['"x"', "checksum"])


def test_the_checksums_that_we_write_satisfy_pyarrow(cli):
    rows = "SELECT tensor_full([9], 3, 'uint8') AS a, tensor_stack(value, value) AS b FROM range(50)"
    cli.ok("sql", f"COPY ({rows}) TO 'a.parquet' OPTIONS (checksums true)")
    assert pq.read_table("a.parquet", page_checksum_verification=True).num_rows == 50
    data = Path("a.parquet").read_bytes()
    Path("a.parquet").write_bytes(data.replace(b"\x31" + bytes(7) + b"\x31", b"\x30" + bytes(7) + b"\x31"))
    with pytest.raises(OSError, match="CRC"):
        pq.read_table("a.parquet", page_checksum_verification=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda footer: footer.replace(b"\x16\x06\x19\x1c", b"\x16\x00\x19\x1c", 1),
        lambda footer: footer[:-1] + b"\x08\xff\xff\x01\x03abc\x00",
        lambda footer: footer.replace(b"\x00\x3c\x16\x06\x19\x06\x19\x26\x00\x06\x00", b"\x00\x29\x1c\x15\x02\x00"),
    ],
    ids=["a total of no rows", "an extension", "Dremio's list"],
)
def test_an_unusual_footer_is_read(cli, change):
    pq.write_table(pa.table({"s": ["a", "b", "c"]}), "a.parquet")
    with_footer("a.parquet", change)
    assert cli.rows("FROM 'a.parquet'") == [("a",), ("b",), ("c",)]


def test_more_row_groups_than_16_bits_count(cli):
    pq.write_table(pa.table({"x": range(33_000)}), "a.parquet", row_group_size=1)
    assert cli.rows("SELECT count(*), sum(x) FROM 'a.parquet'") == [(33_000, sum(range(33_000)))]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ["BYTE_STREAM_SPLIT", "DELTA_BINARY_PACKED"])
def test_split_bytes_and_deltas(cli, encoding, version):
    draw, columns = random.Random(0), {}
    for kind in [pa.int8(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64()]:
        low = -(2 ** (kind.bit_width - 1)) * pa.types.is_signed_integer(kind)
        rows = [[low + draw.getrandbits(row % (kind.bit_width + 1)) for _ in range(row % 90)] for row in range(300)]
        columns[str(kind)] = pa.array([*rows, None, [None, 1]], pa.list_(kind))
    if encoding == "BYTE_STREAM_SPLIT":
        for kind in [pa.float16(), pa.float32(), pa.float64()]:
            columns[str(kind)] = columns["int8"].cast(pa.list_(pa.float32())).cast(pa.list_(kind))
    options = {"use_dictionary": False, "column_encoding": encoding, "data_page_version": version}
    pq.write_table(pa.table(columns), "a.parquet", data_page_size=4000, **options)
    assert cli.table("a.parquet").to_pydict() == pa.table(columns).to_pydict()
