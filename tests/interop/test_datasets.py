"""Folders of files, WebDataset's tar shards, and a round trip with Hugging Face datasets."""

import gzip
import io
import os
import tarfile
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image


def picture(shade, size=(6, 4), format="PNG"):
    Image.new("RGB", size, (shade, 0, 9)).save(file := io.BytesIO(), format)
    return file.getvalue()


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_a_folder_of_classes_becomes_a_labelled_file(cli):
    names = ["train/cat/_DSC1.JPG", "train/cat/b b.png", "train/dog/x=1/state.json", "train/dog/é.jpeg"]
    write({name: picture(shade) for shade, name in enumerate(names)} | {"train/cat/._b.png": b"", "train/.a/b": b""})
    assert cli.rows("SELECT path, size FROM read_files('train')") == [(name, os.path.getsize(name)) for name in names]
    assert cli.rows("SELECT path FROM read_files('train/*/*.[jJ]*')") == [(names[0],), (names[3],)]
    label = "label_id(split_part(path, '/', 2), ['cat', 'dog'])"
    cli.ok("sql", f"COPY (SELECT {label} AS label, bytes FROM shuffled(read_files('train/'), 1)) TO 'out.parquet'")
    rows = [(row["label"], row["bytes"]) for row in pq.read_table("out.parquet").to_pylist()]
    assert sorted(rows) == sorted((shade // 2, picture(shade)) for shade in range(4))
    assert "images: 4 PNG" in cli.ok("inspect", "train", "--read-options", "whole_files")
    assert "a contact sheet of 4 rows" in cli.ok("show", "out.parquet", "--output", "sheet.png")
    cli.refused("inspect", "train/cat", saying=["read_files"])
    assert cli.rows("SELECT path FROM read_files(['train/dog/*.jpeg', 'train/cat/b*'])") == [(names[3],), (names[1],)]
    Path(os.fsdecode(b"train/dog/caf\xe9.png")).touch()
    for glob in "train/*/*.png", "train/dog/**/*.png":
        cli.refused("sql", f"FROM read_files('{glob}')", saying=["not UTF-8"])
    os.mkfifo("train/pipe")
    cli.refused("sql", "FROM read_files('train')", saying=["train/pipe is a pipe"])


def test_the_name_of_each_file_as_a_column(cli):
    write({"a.csv": b"n\n1\n2\n", "b.csv": b"n\n3\n"})
    assert cli.table("*.csv", "filename").to_pydict() == {"n": [1, 2, 3], "filename": ["a.csv", "a.csv", "b.csv"]}
    assert cli.rows("SELECT n FROM read_tensors('*.csv', NULL, 'filename=source') WHERE source = 'b.csv'") == [(3,)]
    cli.refused("sql", "FROM read_tensors('a.csv', NULL, 'filename=n')", saying=["a.csv", '"n" already'])


def shard(members, format=tarfile.PAX_FORMAT):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=format) as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            if isinstance(data, str):
                info.type, info.linkname, data = tarfile.SYMTYPE, data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


LONG = "v1.0/" + "long" * 40
MEMBERS = [
    ("../up.JPG", b"1"), ("../up.cls", b"7"), ("README", b"x"), ("link.jpg", "../up.JPG"), ("dir/._a.jpg", b"x"),
    (f"{LONG}.seg.png", b"2" * 1000), (f"{LONG}.jpg", b""), ("__meta__/a.txt", b"x"), ("/é.cls", b"3"),
]  # fmt: skip
SAMPLES = {
    "key": ["../up", LONG, "/é"],
    "cls": [b"7", None, b"3"],
    "jpg": [b"1", b"", None],
    "seg.png": [None, b"2" * 1000, None],
}


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_shard_has_a_row_for_each_key(cli, format):
    whole, joined = shard(MEMBERS, format), shard(MEMBERS[:2], format) + shard(MEMBERS[2:], format)
    files = {"a.tar": whole, "b.tar.gz": gzip.compress(whole), "c.tgz": gzip.compress(joined), "d.TAR": joined}
    write(files | {"parts/0.tar": shard(MEMBERS[:2]), "parts/1.tar": shard(MEMBERS[2:]), "parts/2.tar": shard([])})
    for source in *files, "parts":
        assert cli.table(source).to_pydict() == SAMPLES
    assert cli.rows("SELECT count(*) AS n FROM 'a.tar' UNION ALL SELECT count(*) FROM 'c.tgz'") == [(3,), (3,)]


def test_shards_split_among_threads_in_order(cli):
    members = [(f"{key}.{extension}", str(key).encode() * 9000) for extension in "ab" for key in range(400)]
    write({"apart.tar": shard(members), "apart.tar.gz": gzip.compress(shard(members), 1)})
    rows = cli.rows("SELECT key, a = b AND CAST(a AS TEXT) = repeat(key, 9000) AS same FROM 'apart.tar'")
    assert rows == [(str(key), True) for key in range(400)]
    cli.refused("sql", "SELECT max(key) FROM 'apart.tar.gz'", saying=['"0" lie apart', "--sort=name"])


def test_faulty_shards_are_refused(cli):
    whole = shard([("a.jpg", b"1" * 600), ("b.jpg", b"2")], tarfile.USTAR_FORMAT)
    for end in 100, 512, 900, 1536, 1700:
        write({"cut.tar": whole[:end], "cut.tgz": gzip.compress(whole[:end])})
        for name in "cut.tar", "cut.tgz":
            cli.refused("convert", name, "--output", "out.parquet", saying=[name])
    write({"twice.tar": shard([("a.jpg", b"1"), ("a.JPG", b"2")]), "text.tar": b"not a tar" * 99})
    cli.refused("sql", "FROM 'twice.tar'", saying=['"a" has two files'])
    os.link("twice.tar", "again.tar")
    with tarfile.open("linked.tar", "w") as archive:
        archive.add("twice.tar"), archive.add("again.tar")
    cli.refused("sql", "FROM 'linked.tar'", saying=["again.tar", "--hard-dereference"])
    cli.refused("sql", "FROM 'text.tar'", saying=["expected a tar's header"])
    cli.refused("sql", "COPY (SELECT 1 AS a) TO 'out.tar'", saying=["only read"])


def loaded(path):
    return datasets.Dataset.from_parquet(path, cache_dir="cache", keep_in_memory=True)


def test_a_dataset_comes_back_with_its_features(cli):
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=["cat", "dog"]),
        "tags": datasets.List(datasets.ClassLabel(names=["x", "y"])),
        "grid": datasets.Array2D((2, 3), "float32"),
        "steps": datasets.Array3D((None, 1, 2), "uint8"),
        "vector": datasets.List(datasets.Value("float32"), length=2),
        "about": {"name": datasets.Value("string"), "box": datasets.Array2D((1, 2), "int64")},
    }
    row = {"image": {"bytes": picture(5), "path": "a.png"}, "label": 1, "tags": [1, 0], "grid": [[1, 2, 3], [4, 5, 6]]}
    row |= {"steps": [[[1, 2]], [[3, 4]]], "vector": [0.5, 1], "about": {"name": "a", "box": [[7, 8]]}}
    given = datasets.Dataset.from_list([row, row | {"steps": [[[9, 9]]], "image": None}], datasets.Features(features))
    given.to_parquet("given.parquet")
    seen = "tensor_decode_image(image)['0, 0'] AS a, label_name(label) AS b, tensor_type(steps) AS c"
    assert cli.rows(f"SELECT {seen} FROM 'given.parquet' LIMIT 1") == [([5, 0, 9], "dog", "variable uint8 [?, 1, 2]")]
    assert "images: 1 PNG" in cli.ok("inspect", "given.parquet")
    cli.ok("convert", "given.parquet", "--output", "back.parquet", "--write-options", "dialect=huggingface")
    back = loaded("back.parquet")
    assert back.features == given.features and back.to_list() == given.to_list()
    cli.ok("diff", "given.parquet", "back.parquet")


def test_datasets_opens_every_layout(cli):
    pq.write_table(pa.table({"n": [0, 1]}), "two.parquet")
    grid = "tensor('[[1, 0], [0, 4]]', 'uint8')"
    columns = {
        "fixed": grid,
        "variable": f"CAST({grid} AS TENSOR(uint8, NULL, NULL))",
        "ragged": "tensor_ragged('[[1], []]')",
        "vector": "tensor('[1.5, 2]', 'float16')",
        "flags": "tensor('[[true, false]]')",
        "sparse": f"tensor_to_sparse({grid})",
        "deep": f"tensor_reshape({grid}, 1, 1, 1, 1, 1, 4)",
        "listed": f"make_array({grid})",
        "image": f"named_struct('path', 'a', 'bytes', tensor_encode_image({grid}, 'png'))",
        "day": "DATE '2020-01-02'",
    }
    selected = ", ".join(f"CASE WHEN n = 0 THEN {value} END AS {name}" for name, value in columns.items())
    query = f"SELECT {selected}, label_id('b', ['a', 'b']) AS label FROM 'two.parquet'"
    cli.ok("sql", f"COPY ({query}) TO 'out.parquet' OPTIONS (dialect 'huggingface')")
    found = loaded("out.parquet")
    assert found.features["fixed"] == datasets.Array2D((2, 2), "uint8")
    assert found.features["listed"] == datasets.List(datasets.Array2D((2, 2), "uint8"))
    assert found.features["vector"] == datasets.List(datasets.Value("float16"), length=2)
    assert found.features["label"] == datasets.ClassLabel(names=["a", "b"])
    first, values = found[0], [[1, 0], [0, 4]]
    assert first["fixed"] == first["variable"] == first["listed"][0] == np.asarray(first["image"]).tolist() == values
    assert (first["ragged"], first["vector"], first["flags"]) == ([[1], []], [1.5, 2], [[True, False]])
    assert first["sparse"] == {"shape": [2, 2], "indices": [0, 3], "values": [1, 4]}
    blank = "SELECT named_struct('bytes', CAST(NULL AS BYTEA), 'path', CAST(NULL AS TEXT)) AS image"
    cli.ok("sql", f"COPY ({blank}) TO 'blank.parquet' OPTIONS (dialect 'huggingface')")
    assert loaded("blank.parquet")[0] == {"image": None}
    assert first["deep"] == [[[[[[1, 0, 0, 4]]]]]]
    assert all(found.data.table[name][1].is_valid is False for name in columns)
