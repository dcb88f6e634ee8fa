"""CSV and TSV as people and programs save them, compressed text, and arrays of JSON records."""

import bz2
import csv
import datetime as dt
import gzip
import json
import lzma
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

CLEAN = {
    "id": [1, 2, 3],
    "name": ["Ann", "Bé, B", 'say "x"'],
    "price": [1.5, None, 1200.25],
    "day": [dt.date(2024, 1, 31), dt.date(2024, 2, 1), dt.date(2023, 12, 25)],
    "ok": [True, False, True],
}
PLAIN = '''id,name,price,day,ok
1,Ann,1.5,2024-01-31,true
2,"Bé, B",,2024-02-01,false
3,"say ""x""",1200.25,2023-12-25,true
'''


def rewritten(delimiter=",", **settings) -> str:
    class Lines(list):
        write = list.append

    csv.writer(lines := Lines(), delimiter=delimiter, **settings).writerows(csv.reader(PLAIN.splitlines()))
    return "".join(lines)


def dated(spelling: str) -> str:
    text = PLAIN
    for day in CLEAN["day"]:
        text = text.replace(day.isoformat(), day.strftime(spelling))
    return text


SAVED = {
    "plain": PLAIN,
    "Excel": "\ufeff" + rewritten().replace("true", "TRUE").replace("false", "FALSE") + ",,,,\r\n,,,,\r\n",
    "old Mac": rewritten(lineterminator="\r"),
    "no last line end": PLAIN.strip(),
    "semicolons": rewritten(";"),
    "German": rewritten(";").replace("1.5", "1,5").replace("1200.25", "1.200,25"),
    "French": rewritten(";").replace("1.5", "1,5").replace("1200.25", "1\u202f200,25"),
    "tabs": rewritten("\t"),
    "bars": rewritten("|"),
    "named delimiter": "sep=;\n" + rewritten(";"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "title": "Sales report\n" + PLAIN,
    "padded title": "Sales;;;;\nMade;2024;;;\n;;;;\n" + rewritten(";"),
    "blank lines": "\n\n" + PLAIN.replace("true\n", "true\n\n  \n"),
    "delimiter at the end": PLAIN.replace("\n", ",\n"),
    "spaces": PLAIN.replace(",", ", ").replace(",  B", ", B"),
    "R": PLAIN.replace(",,", ",NA,"),
    "thousands": PLAIN.replace("1200.25", '"1,200.25"'),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%Y"),
    "dots": dated("%d.%m.%Y"),
    "month names": dated("%d-%b-%Y"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_it_was_saved_reads_as_the_clean_one(cli, form):
    Path("a.CSV").write_text(SAVED[form], encoding="utf-8", newline="")
    assert cli.table("a.CSV").equals(pa.table(CLEAN))


@pytest.mark.parametrize(
    ("text", "words", "options", "rows"),
    [
        ("d,n\n01/02/2024,1\n", ["01/02/2024", "date_format"], "date_format=%d/%m/%Y", [(dt.date(2024, 2, 1), 1)]),
        ("a\tb\n1,5\t2\n", ['"1,5"', "decimal"], 'decimal=","', [(1.5, 2)]),
        ("a\tb\n1,5\t2\n", ['"1,5"', "decimal"], "decimal=.", [("1,5", 2)]),
        ("a;b\n1.250;2\n", ['"1.250"', "decimal"], 'decimal=","', [(1250, 2)]),
        ("1,2.5\n3,4.5\n", ["line 1", "has_header"], "has_header=false", [(1, 2.5), (3, 4.5)]),
        ("People\nname,city\nAnn,Rome\n", ["line 2", "skip=1"], "skip=1", [("Ann", "Rome")]),
        ("Sales,2024,\nid,name,x\n1,a,2\n", ["line 2", "skip=1"], "skip=1", [(1, "a", 2)]),
        ("Sales,,\ncountry,2023,2024\nFR,1,2\n", ["line 2", "skip=1"], "skip=1", [("FR", 1, 2)]),
        ("name,\nAl,none yet\nBo,2\n", ["line 2", "skip=0"], "skip=0", [("Al", "none yet"), ("Bo", "2")]),
        ("tags\na;b\nc;d\n", ["skip=0"], "skip=0", [("a;b",), ("c;d",)]),
        ("a,b\n1,2\n,\n3,4\n", ["line 3", "empty_rows"], "empty_rows=keep", [(1, 2), (None, None), (3, 4)]),
        ("a,b\n1,2\n,\n", ["line 3", "empty_rows"], "empty_rows=skip", [(1, 2)]),
        ("a,b\n1,2\n3\n", ["line 3", "expected 2 cells"], "truncated_rows", [(1, 2), (3, None)]),
        ('a,b\n1,"x\n2,y\n', ["line 2", "never closed"], "quote='", [(1, '"x'), (2, "y")]),
        ('a,b\n1,"x\\"y"\n', ["line 2", "escape"], "escape=\\", [(1, 'x"y')]),
        ("a,b;c\nx,y;3\n", ["delimiter"], "delimiter=;", [("x,y", 3)]),
        ("a,a\nx,y\n", ['named "a"'], "has_header=false, skip=1", [("x", "y")]),
    ],
)
def test_what_is_ambiguous_is_named_and_an_option_settles_it(cli, text, words, options, rows):
    Path("a.csv").write_text(text)
    cli.refused("sql", "FROM 'a.csv'", saying=["a.csv", *words])
    assert [tuple(row.values()) for row in cli.table("a.csv", options).to_pylist()] == rows


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(cli, encoding):
    Path("a.csv").write_text(PLAIN, encoding=encoding)
    cli.refused("sql", "FROM 'a.csv'", saying=["a.csv", "UTF-8"])


@pytest.mark.parametrize(
    ("last", "kind", "value"),
    [
        ("007", pa.string(), "007"),
        ("+4930123456", pa.string(), "+4930123456"),
        ("0.5", pa.float64(), 0.5),
        ("1e3", pa.float64(), 1000.0),
        ("-inf", pa.float64(), -np.inf),
        ("18446744073709551615", pa.uint64(), 2**64 - 1),
        ("18446744073709551616", pa.string(), str(2**64)),
        ("\u221212", pa.int64(), -12),
        ("192.168.100.200", pa.string(), "192.168.100.200"),
        (" 12 ", pa.int64(), 12),
        ("x", pa.string(), "x"),
    ],
)
def test_the_type_comes_from_the_whole_table(cli, last, kind, value):
    Path("t").mkdir()
    Path("t/a.csv").write_text("x,y\n" + "1,0\n" * 3000)
    Path("t/b.tsv").write_text("y\tx\n" + "0\t1\n" * 100_000 + f"0\t{last}\n")
    found = cli.table("t")
    assert (found["x"].type, found["x"][-1].as_py(), set(found["y"].to_pylist())) == (kind, value, {0})


def test_each_dialect_has_its_own_decimal_sign(cli):
    Path("t").mkdir()
    Path("t/a.csv").write_text("x,y,z\n1.250,1.5,3\n")
    Path("t/b.csv").write_text("x;y;z\n2,5;2,5;0,5\n")
    assert cli.table("t").to_pydict() == {"x": [1.25, 2.5], "y": [1.5, 2.5], "z": [3.0, 0.5]}
    Path("a.csv").write_text('x,y\n"1,5",2\n')
    assert cli.table("a.csv", 'decimal=","').to_pydict() == {"x": [1.5], "y": [2]}


def test_text_that_looks_like_numbers_or_formulas_comes_back(cli):
    cli.ok("sql", "COPY (SELECT '1.10' AS a, '' AS b) TO 'a.csv'")
    assert cli.table("a.csv").to_pydict() == {"a": ["1.10"], "b": [""]}
    Path("t").mkdir()
    Path("t/theirs.csv").write_text("a,b\n'=x,0\n")
    create = "CREATE EXTERNAL TABLE t (a VARCHAR, b INT) STORED AS CSV LOCATION 't/'; "
    assert cli.rows(create + "FROM t") == [("'=x", 0)]
    Path("t/theirs.csv").unlink()
    cli.ok("sql", create + "INSERT INTO t VALUES ('=x', 1), (chr(39) || '=y', 2)")
    assert cli.rows(create + "FROM t") == [("=x", 1), ("'=y", 2)]


def test_names_by_position_need_one_header(cli):
    Path("t").mkdir()
    Path("t/a.csv").write_text("x,y\n1,2\n")
    Path("t/b.csv").write_text("y,x\n2,1\n")
    create = "CREATE EXTERNAL TABLE t (p INT, q INT) STORED AS CSV LOCATION 't/'; FROM t"
    cli.refused("sql", create, saying=["a.csv", "b.csv", "header"])


def test_a_partition_key_may_be_quoted(cli):
    cli.ok("sql", """COPY (SELECT 1 AS a, 2024 AS "Year") TO 't/' STORED AS CSV PARTITIONED BY ("Year")""")
    create = """CREATE EXTERNAL TABLE t STORED AS CSV PARTITIONED BY ("Year") LOCATION 't/'; FROM t"""
    assert Path("t/Year=2024").is_dir() and cli.rows(create) == [(1, 2024)]


def test_timestamps_keep_their_instants(cli):
    Path("a.csv").write_text(
        "plain,zoned,typed\n2024-01-31 12:00:00,2024-01-31T12:00:00+09:00,1/31/2024 1:05 PM\n"
        "9999-12-31T00:00:00.25,2024-01-31T12:00:00Z,2/1/2024 0:30\n"
    )
    assert cli.table("a.csv").to_pydict() == {
        "plain": [dt.datetime(2024, 1, 31, 12), dt.datetime(9999, 12, 31, 0, 0, 0, 250000)],
        "zoned": [dt.datetime(2024, 1, 31, hour, tzinfo=dt.UTC) for hour in (3, 12)],
        "typed": [dt.datetime(2024, 1, 31, 13, 5), dt.datetime(2024, 2, 1, 0, 30)],
    }


@pytest.mark.parametrize("seed", range(2))
def test_quotes_and_line_breaks_across_blocks(cli, seed):
    draw = random.Random(seed)
    texts = ["x" + "".join(draw.choices('ab ,;"\n\r\té', k=draw.choice([0, 3, 40]))) for _ in range(60_000)]
    texts[7] += "\n," * 200_000
    with open("a.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "id"), *zip(texts, range(len(texts)), strict=True)])
    assert cli.table("a.csv").to_pydict() == {"text": texts, "id": list(range(len(texts)))}
    for threads in "14":
        sums = cli.ok("sql", "--threads", threads, "--format", "csv", "SELECT count(*), sum(id) FROM 'a.csv'")
        assert sums.split()[-1] == f"{len(texts)},{sum(range(len(texts)))}"


def test_an_error_names_its_line_far_into_the_file(cli):
    Path("a.csv").write_text("a,b\r\n" + '1,"two\r\nlines"\r\n' * 100_000 + "1,2,3\r\n", newline="")
    cli.refused("sql", "FROM 'a.csv'", saying=["line 200002", "found 3"])


def test_every_command_reads_csv(cli):
    Path("a.tsv").write_text(rewritten("\t"), encoding="utf-8")
    cli.ok("shuffle", "a.tsv", "--seed", "1", "-o", "mixed.csv")
    cli.ok("split", "a.tsv", "--seed", "1", "--parts", "a=2,b=1", "-o", "halves")
    cli.ok("convert", "a.tsv", "-o", "a.parquet")
    assert cli.table("mixed.csv").sort_by("id").equals(pa.table(CLEAN))
    assert cli.table("halves").sort_by("id").equals(pa.table(CLEAN))
    assert cli.ok("diff", "a.tsv", "a.parquet") == "" and "3 rows" in cli.ok("inspect", "a.tsv")


def test_a_declaration_gives_the_types_and_may_give_the_names(cli):
    Path("a.csv").write_text("X,y,z\n1.50,12345678901234567890.12,[1 2]\n")
    create = "CREATE EXTERNAL TABLE t ({}) STORED AS CSV LOCATION 'a.csv'; SELECT {} FROM t"
    by_name = create.format("y DECIMAL(30, 2), x VARCHAR", "x, CAST(y AS VARCHAR)")
    assert cli.rows(by_name) == [("1.50", "12345678901234567890.12")]
    assert cli.rows(create.format("a DOUBLE, b VARCHAR, c TENSOR(int8, 2)", "a, c")) == [(1.5, [1, 2])]
    cli.refused("sql", create.format("x INT", "*"), saying=["a.csv", "row 0", "1.50"])


def zstd(data: bytes) -> bytes:
    return pa.compress(data, "zstd", asbytes=True)


TEXTS = {
    "jsonl": "".join(f'{{"a": {n}}}\n' for n in range(20_000)),
    "csv": "a,b\n" + "".join(f"{n},text of some length\n" for n in range(20_000)),
    "svm": "".join(f"{n} 1:2\n" for n in range(20_000)),
    "mtx": "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 6\n",
}


@pytest.mark.parametrize("suffix", TEXTS)
def test_compressed_text_is_read_and_written(cli, suffix):
    data = TEXTS[suffix].encode()
    Path(f"a.{suffix}").write_bytes(data)
    wanted = cli.table(f"a.{suffix}")
    for codec, compress in {"gz": gzip.compress, "zst": zstd, "bz2": bz2.compress}.items():
        packed = compress(data[:30]) + compress(data[30:])
        Path(name := f"a.{suffix}.{codec}").write_bytes(packed)
        assert cli.table(name).equals(wanted)
        Path(name).write_bytes(packed[:-5])
        cli.refused("sql", f"SELECT * FROM '{name}'", saying=[name])
        cli.ok("convert", f"a.{suffix}", "-o", name), cli.ok("convert", f"a.{suffix}", "-o", f"b.{suffix}")
        assert pa.input_stream(name).read() == Path(f"b.{suffix}").read_bytes()
    Path(f"a.{suffix}.xz").write_bytes(lzma.compress(data))
    cli.refused("sql", f"FROM 'a.{suffix}.xz'", saying=["gzip, zstd and bzip2"])


def test_a_decompression_bomb_meets_the_limits(cli):
    Path("a.jsonl.zst").write_bytes(zstd(b"1" * (1 << 24)) * 1000)
    cli.refused("sql", "FROM 'a.jsonl.zst'", saying=["line 1", "limit"])


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_of_records_is_read(cli, indent):
    records = [{"id": n, "s": {"text": '}]\\"{'}, "v": [n, 1]} for n in range(20_000)]
    Path("a.json").write_text(text := json.dumps(records, indent=indent))
    assert cli.table("a.json").to_pylist() == records
    for end in (-1, -30):
        Path("a.json").write_text(text[:end])
        cli.refused("sql", "FROM 'a.json'", saying=["a.json", "array"])


@pytest.mark.parametrize(
    "array",
    [
        np.array([5, 12, 300]),
        np.array([1.0, 2.0]),
        np.array([[1.0, np.nan], [-np.inf, 1e-9]]),
        np.array([[True], [False]]),
        np.arange(60).reshape(2, 30),
        np.array(["a b", "c"]),
    ],
)
def test_text_as_numpy_and_python_print_it_is_cast(cli, array):
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [["t"], [str(array)], [str(array.tolist())], [np.array2string(array, separator=", ")]]
        )
    dtype = "string" if array.dtype.kind == "U" else array.dtype
    cli.ok(
        "sql", f"COPY (SELECT CAST(t AS TENSOR({dtype}, {', '.join(map(str, array.shape))})) t FROM 'a.csv') TO 'a.npy'"
    )
    np.testing.assert_array_equal(np.load("a.npy"), [array] * 3)


@pytest.mark.parametrize(("text", "word"), [(str(np.arange(2000)), "shortened"), ("[1,5 2,5]", "expected ','")])
def test_printed_text_that_lacks_values_is_refused(cli, text, word):
    cli.refused("sql", f"SELECT CAST('{text}' AS TENSOR(float64, NULL))", saying=[word])
