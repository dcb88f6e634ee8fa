"""Runs the code blocks of docs/cookbook.md and of the README, with the binary that the variable TENSORCOL names.

Some download a tokenizer or a model, one needs cargo, and those in Python need the package.
"""

import gzip
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from huggingface_hub import hf_hub_download
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.utils import shuffle
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[2]
DIGITS = load_digits()
# The command that takes a block of each language from its standard input.
RUNNERS = {"python": f"{shlex.quote(sys.executable)} -", "rust": "cat > src/main.rs"}


def blocks(page: str, heading: str) -> list[tuple[str, str]]:
    """The language and text of each block under a heading."""
    _, section = (ROOT / page).read_text(encoding="utf-8").split(f"# {heading}\n")
    return re.findall(r"^```(\w+)\n(.*?)^```$", section.split("\n## ")[0], re.DOTALL | re.MULTILINE)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a script in a scratch folder that has the sample data, and gives what it prints."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "tensorcol").symlink_to(Path(os.environ["TENSORCOL"]).resolve(strict=True))
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("CHECKOUT", str(ROOT))
    monkeypatch.chdir(tmp_path)

    def shell(script: str) -> str:
        command = ["bash", "-euo", "pipefail", "-c", script]
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True).stdout

    return shell


def script(found: list[tuple[str, str]]) -> str:
    code = [(language, text) for language, text in found if language != "text"]
    return "".join(text if kind == "sh" else f"{RUNNERS[kind]} <<'BLOCK'\n{text}BLOCK\n" for kind, text in code)


@pytest.fixture
def cook(shell):
    """Runs a recipe, which must print just what the page shows."""

    def cook(heading: str) -> str:
        found = blocks("docs/cookbook.md", heading)
        printed = shell(script(found))
        assert printed == "".join(text for language, text in found if language == "text")
        return printed

    return cook


def as_numpy(array):
    values = array.storage.values.to_numpy(zero_copy_only=False) if hasattr(array, "storage") else None
    return array.to_numpy() if values is None else values.reshape(len(array), *array.type.shape)


def read(path: str) -> dict[str, np.ndarray]:
    table = pq.read_table(path)
    arrays = {name: table[name].combine_chunks() for name in table.column_names}
    return {name: as_numpy(array) for name, array in arrays.items()}


def test_photographs(cook):
    heading = "A folder of JPEGs to augmented batches"
    cook(heading)
    exec(blocks("docs/cookbook.md", heading)[1][1], recipe := {})
    select = "{x} AS x, label_name(label) AS name, {top} AS top, {left} AS l, {coin} AS c".format(**recipe)
    [batch] = recipe["dataset"].batches(10, shuffle=False, select=select, params=recipe["statistics"])
    paths = sorted(Path("photos").glob("*/*"))
    for path, (x, name, top, left, coin) in zip(paths, zip(*batch.values(), strict=True), strict=True):
        resized = np.asarray(Image.open(path).resize((256, 256), Image.Resampling.BILINEAR))
        right = resized[top % 33 :, left % 33 :][:224, :224][:, :: -1 if coin % 2 else 1].transpose(2, 0, 1)
        assert np.abs(x * recipe["statistics"]["std"] + recipe["statistics"]["mean"] - right).mean() < 1
        assert name == path.parent.name
    assert set(batch["c"] % 2) == {0, 1}


def test_embeddings(cook):
    cook("Texts to embeddings, recall and near-duplicates")
    name, passages = "Xenova/all-MiniLM-L6-v2", pq.read_table("passages.parquet")
    model = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_pretrained(name).compile()
    for text, found in zip(passages["text"].to_pylist(), passages["embedding"].to_pylist(), strict=True):
        ids = np.trim_zeros(np.array(tokenizer.encode(text).ids, "int64"))[None]
        mean = model.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0][0].mean(
            0
        )
        np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=1e-5)


def test_chats(cook):
    cook("Chats to packed blocks with a loss mask")
    tokenizer, right = Tokenizer.from_pretrained("google-bert/bert-base-cased").compile(), []
    for line in gzip.decompress(Path("chats.jsonl.gz").read_bytes()).splitlines():
        turns = [(f"{turn['role']}: {turn['content']}", turn["role"]) for turn in json.loads(line)["messages"]]
        right.append([(id, role == "assistant") for text, role in turns for id in tokenizer.encode(text).ids[1:-1]])
    found = read("chats.parquet")
    documents = [
        list(zip(ids[owners == owner], mask[owners == owner], strict=True))
        for ids, mask, owners in zip(found["input_ids"], found["loss_mask"], found["document_ids"], strict=True)
        for owner in range(1, owners.max() + 1)
    ]
    assert sorted(documents) == sorted(right)


def test_histories(cook):
    assert cook("Events to padded histories").startswith("[[12, 13, 14], [0, 0, 7]]")


def test_images(cook):
    cook("Images to training and test sets")
    train, test = read("train.parquet"), read("test.parquet")
    assert sorted([*train["id"], *test["id"]]) == list(range(1797))
    assert np.abs(np.bincount(test["label"]) - 0.2 * np.bincount(DIGITS.target)).max() < 1
    cropped = DIGITS.images[:, 1:-1, 1:-1]
    normalised = (cropped - cropped[train["id"]].mean(0)) / (cropped[train["id"]].std(0) + 1e-6)
    for name, part in ("train", train), ("test", test):
        np.testing.assert_array_equal(part["id"], read(f"raw/{name}.parquet")["id"])
        assert 0.4 < np.mean(np.diff(part["id"]) > 0) < 0.6
        np.testing.assert_array_equal(part["label"], DIGITS.target[part["id"]])
        np.testing.assert_allclose(part["image"], normalised[part["id"]].astype("float32"), 1e-6, 1e-6, strict=True)


def test_text(cook):
    cook("Text to packed blocks of tokens")
    texts = [json.loads(line)["text"] for line in Path("documents.jsonl").read_text(encoding="utf-8").splitlines()]
    tokenizer = Tokenizer.from_pretrained("google-bert/bert-base-cased").compile()
    documents = [tokenizer.encode(text).ids for text in shuffle(texts, random_state=7)]

    def in_blocks(items):
        return np.pad(items, (0, -len(items) % 16)).reshape(-1, 16)

    found = read("blocks.parquet")
    np.testing.assert_array_equal(found["input_ids"], in_blocks(np.concatenate(documents)))
    owners = in_blocks(np.repeat(np.arange(len(documents)) + 1, [len(document) for document in documents]))
    np.testing.assert_array_equal(found["document_ids"], np.where(owners, owners - owners[:, :1] + 1, 0))
    positions = [[row[:at].count(owner) if owner else 0 for at, owner in enumerate(row)] for row in owners.tolist()]
    np.testing.assert_array_equal(found["positions"], positions)


def test_svmlight(cook):
    printed = cook("svmlight features to scores and centroids")
    model = RidgeClassifier().fit(DIGITS.data, DIGITS.target)
    found = np.load("scores.npz")
    np.testing.assert_array_equal(found["label"], DIGITS.target)
    np.testing.assert_allclose(found["scores"], model.decision_function(DIGITS.data), atol=1e-10)
    assert printed.split()[-1] == f"1797,{np.sum(model.predict(DIGITS.data) == DIGITS.target)}"
    centroids = [DIGITS.data[DIGITS.target == label].mean(0) for label in range(10)]
    np.testing.assert_allclose(scipy.sparse.load_npz("centroids.npz").toarray(), centroids)


def test_rust(cook, shell):
    lines = [line.rsplit(" ", 1) for line in cook("Kernels in a Rust program").splitlines()]
    wanted = cosine_similarity([json.loads(vector) for vector, _ in lines], [[2, 1, 2]])[:, 0]
    np.testing.assert_allclose([float(similarity) for _, similarity in lines], wanted, atol=5e-4)
    crates = {line.split()[0] for line in shell("cd nearest; cargo tree --prefix none").splitlines()}
    assert {"tensorcol", "arrow"} <= crates
    assert not [name for name in crates if name.startswith(("datafusion", "tokio", "parquet"))]


def test_the_first_command_of_the_readme(shell):
    lines = script(blocks("README.md", "tensorcol")).splitlines()
    [arguments] = [line.split(" -- ", 1)[1] for line in lines if line.startswith("cargo run")]
    rows = [list(json.loads(line).values()) for line in shell(f"tensorcol {arguments} --format jsonl").splitlines()]
    assert [label for label, _ in rows] == list(range(10))
    for label, mean in rows:
        np.testing.assert_allclose(mean, DIGITS.images[DIGITS.target == label].mean(0))


def test_the_tour_of_the_readme(shell):
    printed = shell(script(blocks("README.md", "A tour")))
    images = (DIGITS.images[:, 1:7, ::-1] / 16).astype("float32")
    np.testing.assert_array_equal(read("x.parquet")["x"], images, strict=True)

    def pairs(part):
        return [(label, image.tobytes()) for label, image in zip(part["label"], part["x"], strict=True)]

    parts = pairs(np.load("train.npz")) + pairs(read("parts/test.parquet"))
    assert sorted(parts) == sorted(pairs({"label": DIGITS.target, "x": images}))
    assert Path("digits.png").read_bytes().startswith(b"\x89PNG")
    assert printed.endswith("(256, 6, 8) (256,)\n" * 5 + "(158, 6, 8) (158,)\n")
