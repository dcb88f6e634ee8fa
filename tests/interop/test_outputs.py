"""Every way to write gives all of its output or none, in order, and harms nothing else."""

import csv
import gzip
import os
import shutil
import stat
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

ROWS = 30_000
COLUMNS = {
    "parquet": "*",
    "arrow": "*",
    "arrows": "*",
    "npz": "*",
    "safetensors": "*",
    "jsonl": "*",
    "jsonl.gz": "*",
    "csv": "*",
    "tsv.zst": "*",
    "npy": "t, k",
    "mtx": "t, k",
    "mtx.gz": "t, k",
    "svm": "t, label, k",
}
TARGETS = {
    "file": "TO 'out.{suffix}'",
    "parts": "TO 'out/' STORED AS {format} OPTIONS (part_size '100KB'{codec})",
    "more parts": "TO 'out/' STORED AS {format} OPTIONS (part_size '100KB', mode 'append'{codec})",
    "partitions": "TO 'out/' STORED AS {format} PARTITIONED BY (k) OPTIONS (mode 'replace'{codec})",
    "more partitions": "TO 'out/' STORED AS {format} PARTITIONED BY (k) OPTIONS (mode 'append'{codec})",
}


def source(rows: int, fails: bool = False) -> str:
    label = f"1 / (value - {rows - 100})" if fails else "value"
    return f"(SELECT {label} AS label, value % 2 AS k, tensor_stack(value, value) AS t FROM range({rows}))"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("suffix", COLUMNS)
def test_a_copy_that_fails_midway_leaves_the_earlier_output(cli, suffix, target):
    kind, _, codec = suffix.partition(".")
    clause = TARGETS[target].format(suffix=suffix, format=kind, codec=f", compression '{codec}'" if codec else "")
    columns = COLUMNS[suffix] if "partitions" in target else COLUMNS[suffix].removesuffix(", k")
    failing = f"(SELECT label, k, t * label AS t FROM {source(ROWS, fails=True)})"
    cli.ok("sql", f"COPY (SELECT {columns} FROM {source(10)}) {clause}")
    before = cli.tree()
    cli.refused("sql", f"COPY (SELECT {columns} FROM {failing}) {clause}", saying=["zero"])
    assert cli.tree() == before
    again = f"COPY (SELECT {columns} FROM {source(6)}) {clause}; SELECT count(*) FROM {clause.split()[1]}"
    assert cli.rows(again) == [(16 if "more" in target else 6,)]


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.parquet", "dictionary_enabled false"), ("a.csv", "has_header true"), ("a.csv", "delimiter ';'")],
)
def test_a_copy_with_datafusions_options_keeps_its_input(cli, name, options):
    cli.ok("sql", f"COPY (SELECT value AS id, 1 AS b FROM range(100000)) TO '{name}' OPTIONS ({options})")
    before = cli.tree()
    failing = f"COPY (SELECT 1 / (id - 90000) AS id, b FROM '{name}') TO '{name}' OPTIONS ({options})"
    cli.refused("sql", failing, saying=["zero"])
    assert cli.tree() == before


@pytest.mark.parametrize("partitions", ["", "PARTITIONED BY (k)"])
@pytest.mark.parametrize("kind", ["PARQUET", "ARROW", "CSV", "JSON"])
def test_an_insert_is_whole_and_in_order(cli, kind, partitions):
    columns = "(label BIGINT, k INT, t TENSOR(int64, 2))"
    create = f"CREATE EXTERNAL TABLE t {columns} STORED AS {kind} {partitions} LOCATION 'out/';"
    view = "CREATE VIEW v AS SELECT * FROM t; SELECT count(*) FROM v;"
    assert cli.rows(f"{create} {view} INSERT INTO t {source(3)}; SELECT count(*) FROM v") == [(0,), (3,)]
    before = cli.tree()
    for verb in ("INSERT INTO", "INSERT OVERWRITE", "EXPLAIN ANALYZE INSERT INTO"):
        cli.refused("sql", f"{create} {verb} t {source(ROWS, fails=True)}", saying=["zero"])
    assert cli.tree() == before
    found = cli.rows(f"{create} INSERT INTO t (k, t) VALUES (0, [7, 8]); SELECT * FROM t WHERE k = 0")
    assert found == [(0, 0, [0, 0]), (2, 0, [2, 2]), (None, 0, [7, 8])]
    assert cli.rows(f"{create} INSERT OVERWRITE t VALUES (9, NULL, NULL); SELECT * FROM t") == [(9, None, None)]


@pytest.mark.parametrize(
    "command",
    [
        "convert bad.arrow -o out.npy",
        "shuffle bad.arrow --seed 1 -o out.npy",
        "convert bad.arrow --part-size 64KB --write-options format=npy -o out",
        "split bad.arrow --seed 1 --parts a=0.5,b=0.5 --write-options format=npy -o out",
        "split bad.arrow --seed 1 --parts a=0.5,b=0.5 --write-options format=npy --part-size 64KB -o out",
    ],
)
def test_a_command_that_fails_midway_leaves_the_earlier_output(cli, command):
    cli.ok("sql", f"COPY (SELECT value FROM range({ROWS})) TO 'good.arrow'")
    cli.ok("sql", f"COPY (SELECT nullif(value, {ROWS - 9}) AS value FROM range({ROWS})) TO 'bad.arrow'")
    cli.ok(*command.replace("bad", "good").split())
    before = cli.tree()
    cli.refused(*command.split(), saying=["null"])
    assert cli.tree() == before


def test_partition_keys_read_back_as_they_were(cli):
    keys = [None, "", "a/b", "../up", "50%", "x=y", "é 行", "__HIVE_DEFAULT_PARTITION__", "007", "end."]
    table = pa.table({"id": range(len(keys)), "k": keys, "n": [0, None] * 5})
    pq.write_table(table, "in.parquet")
    copy = "COPY (SELECT * FROM 'in.parquet') TO 'out' PARTITIONED BY (k, n)"
    cli.ok("sql", copy)
    assert cli.table("out").sort_by("id").equals(table)
    theirs = pyarrow.dataset.dataset("out", partitioning="hive").to_table().sort_by("id").to_pydict()
    assert theirs["n"] == table["n"].to_pylist() and theirs["k"][:7] == keys[:7]
    before = cli.tree()
    cli.refused("sql", copy, saying=["mode", "replace", "append"])
    assert cli.tree() == before


def test_partitions_keep_the_order_of_their_rows_and_replace_whole(cli):
    rows = "SELECT value AS id, value * 7 % {} AS k FROM range(50000)"
    cli.ok("sql", f"COPY ({rows.format(40)}) TO 'out/' PARTITIONED BY (k) OPTIONS (part_size '4KB')")
    found = cli.table("out").to_pydict()
    assert sorted(found["id"], key=lambda id: (str(id * 7 % 40), id)) == found["id"] and len(found["id"]) == 50000
    Path("out/README.md").write_text("mine")
    cli.ok("sql", f"COPY ({rows.format(2)}) TO 'out/' PARTITIONED BY (k) OPTIONS (mode 'replace')")
    assert sorted(os.listdir("out")) == ["README.md", "k=0", "k=1"]
    assert duckdb.sql("SELECT count(*), sum(k) FROM 'out/*/*.parquet'").fetchall() == [(50000, 25000)]
    cli.ok("sql", "COPY (SELECT 1 AS id, 2 AS k WHERE false) TO 'none/' PARTITIONED BY (k)")
    assert cli.table("none").shape == (0, 2)


def test_partitioned_json_keeps_shapes_and_special_floats(cli):
    rows = "SELECT 1 AS k, tensor('[[1, NaN], [Infinity, 4]]') AS t"
    found = cli.rows(f"COPY ({rows}) TO 'out/' STORED AS JSON PARTITIONED BY (k); SELECT t FROM 'out/'")
    assert found == [([[1, "NaN"], ["inf", 4]],)]


@pytest.mark.parametrize(
    "names",
    [
        ["part-20240101.csv"],
        ["part-00001.parquet"],
        ["part-00000.parquet", "part-00002.parquet"],
        ["part-00000.parquet", "part-00001.csv"],
        ["part-00000.pq"],
        ["part-00000-3f2a.snappy.parquet"],
        ["k=1/theirs.parquet"],
        ["_delta_log/0.json"],
    ],
)
@pytest.mark.parametrize("clause", ["", "OPTIONS (mode 'replace')", "PARTITIONED BY (k) OPTIONS (mode 'replace')"])
def test_files_that_we_did_not_write_are_never_deleted(cli, names, clause):
    for path in (Path("out", name) for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("theirs")
    before = cli.tree()
    cli.refused("sql", f"COPY {source(4)} TO 'out/' {clause}", saying=["out/"])
    assert cli.tree() == before


def test_a_replacement_is_never_more_readable(cli):
    def modes(pattern):
        return {stat.S_IMODE(path.stat().st_mode) for path in Path().glob(pattern)}

    script = f"""COPY {source(99)} TO 'a.csv' OPTIONS (delimiter ';');
        COPY {source(99)} TO 'parts/' OPTIONS (part_size '1KB');
        COPY {source(99)} TO 'keys/' PARTITIONED BY (k) OPTIONS (mode 'replace')"""
    split = "split a.csv --seed 1 --parts a=0.5,b=0.5 -o halves".split()
    cli.ok("sql", script), cli.ok(*split)
    for path in Path().rglob("*.*"):
        path.chmod(0o600)
    cli.ok("sql", script.replace("99", "200").replace("% 2", "% 3")), cli.ok(*split)
    assert modes("**/*.*") == {0o600}

    endless = "COPY (SELECT * FROM range(1000000000000)) TO 'a.csv'"
    with subprocess.Popen([cli.binary, "sql", endless]) as job:
        while not (staged := modes(".tensorcol-*")) and job.poll() is None:
            pass
        job.terminate()
    assert staged == {0o700}


def split_of(cli, folder):
    return [
        set(cli.table(f"{folder}/{name}")["id"].to_pylist()) for name in sorted(os.listdir(folder)) if "part" in name
    ]


SPLIT = "split in.parquet --parts part_a=0.5,part_b=0.3,part_c=0.2 -o {} --seed {}"


@pytest.mark.skipif(not shutil.which("strace"), reason="strace kills the command at a chosen system call")
@pytest.mark.parametrize("flags", [[], ["--part-size", "200"]])
def test_a_split_that_is_killed_at_any_step_leaves_one_run(cli, flags):
    pq.write_table(pa.table({"id": range(100)}), "in.parquet")
    for seed in (1, 2):
        cli.ok(*SPLIT.format(seed, seed).split(), *flags)
    Path("1/notes").mkdir(), Path("1/notes/mine.txt").write_text("mine")
    runs, outcomes = [split_of(cli, seed) for seed in "12"], set()
    for call, nth in ((call, nth) for call in ("renameat2", "rename", "unlink", "linkat") for nth in (1, 2, 3)):
        shutil.rmtree("out", ignore_errors=True), shutil.copytree("1", "out")
        killer = ["strace", "-f", "-o", os.devnull, "-e", f"inject=?{call}:signal=KILL:when={nth}"]
        subprocess.run([*killer, cli.binary, *SPLIT.format("out", 2).split(), *flags], check=False)
        outcomes.add(runs.index(split_of(cli, "out")))
        assert Path("out/notes/mine.txt").read_text() == "mine"
    assert outcomes == {0, 1}


def test_splits_at_once_leave_one_run_in_the_same_folder(cli):
    pq.write_table(pa.table({"id": range(100)}), "in.parquet")
    cli.ok(*SPLIT.format("out", 0).split())
    folder = os.stat("out").st_ino
    jobs = [subprocess.Popen([cli.binary, *SPLIT.format("out", seed).split()]) for seed in range(8)]
    assert [job.wait() for job in jobs] == [0] * 8
    assert sorted(id for part in split_of(cli, "out") for id in part) == list(range(100))
    assert os.stat("out").st_ino == folder and not list(Path().rglob(".*"))


def test_datafusions_options_are_served_or_refused_by_name(cli):
    options = """compression 'zstd(5)', max_row_group_size 40, dictionary_enabled false, 'encoding::label'
        'delta_binary_packed', statistics_enabled 'none', bloom_filter_on_write true, writer_version '2.0',
        created_by 'me', 'metadata::source' 'here', maximum_parallel_row_group_writers 2"""
    cli.ok("sql", f"COPY {source(100)} TO 'a.parquet' OPTIONS ({options})")
    footer = pq.read_metadata("a.parquet")
    chunk = footer.row_group(0).column(0)
    assert (footer.num_row_groups, footer.created_by, footer.metadata[b"source"]) == (3, "me", b"here")
    assert (chunk.compression, chunk.has_dictionary_page, chunk.statistics) == ("ZSTD", False, None)
    assert "DELTA_BINARY_PACKED" in chunk.encodings
    assert pq.read_table("a.parquet")["t"].combine_chunks().to_numpy_ndarray()[99].tolist() == [99, 99]
    for refused in ("skip_arrow_metadata true", "encoding 'rle'", "bloom_filter_on_write true, bloom_filter_fpp 2"):
        cli.refused("sql", f"COPY {source(1)} TO 'b.parquet' OPTIONS ({refused})", saying=[refused.split()[-2]])

    rows = "SELECT 'a|b' AS a, NULL AS b, DATE '2024-01-31' AS c"
    options = "delimiter '|', has_header false, quote '''', null_value 'NA', date_format '%d.%m.%Y', compression gzip"
    cli.ok("sql", f"COPY ({rows}) TO 'a.csv.gz' OPTIONS ({options})")
    assert gzip.decompress(Path("a.csv.gz").read_bytes()) == b"'a|b'|NA|31.01.2024\n"


def test_formulas_are_escaped_and_that_can_be_undone(cli):
    texts = ["=1+1", "+x", "-x", "@a", "\t=1", "-5", "+1.5e3", "'=1", "''-5", "'plain", "a=b"]
    table = pa.table({"=name": texts, "n": [-1] * len(texts)})
    pq.write_table(table, "in.parquet")
    escaped = ["'=1+1", "'+x", "'-x", "'@a", "'\t=1", "-5", "+1.5e3", "''=1", "'''-5", "'plain", "a=b"]
    printed = cli.run("sql", "--format", "csv", "FROM 'in.parquet'")
    written = cli.run("convert", "in.parquet", "--part-size", "40", "-o", "out", "--write-options", "format=csv")
    assert [row[0] for row in csv.reader(printed.stdout.splitlines())] == ["'=name", *escaped]
    assert "8 texts" in printed.stderr and "escape_formulas=false" in printed.stderr
    assert written.stderr.count("escape_formulas=false") == 1
    assert cli.table("out")["'=name"].to_pylist() == escaped
    assert cli.table("out", "escape_formulas").equals(table)
    plain = cli.run("sql", "--format", "csv", "--write-options", "escape_formulas=false", "FROM 'in.parquet'")
    assert [row[0] for row in csv.reader(plain.stdout.splitlines())][1:] == texts and plain.stderr == ""


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, None, 3]},
        {"x": [1.5, None, None]},
        {"x": ["a", None, ""]},
        {"x": ["5", "007", "true"]},
        {"x": ["a", None, ""], "y": [1, None, None]},
        {"x": ["1", "2"], "y": ["2024-01-31", "NA"], "z": [True, False]},
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_rows_of_nulls_and_text_like_numbers_survive_csv(cli, columns, suffix):
    pq.write_table(pa.table(columns), "in.parquet")
    cli.ok("convert", "in.parquet", "-o", f"a.{suffix}")
    assert cli.table(f"a.{suffix}").to_pydict() == columns
    assert len(duckdb.read_csv(f"a.{suffix}", header=True).fetchall()) == len(columns["x"])
