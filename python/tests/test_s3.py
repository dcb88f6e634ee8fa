"""s3:// paths from Python, with pyarrow's own S3 client as the other side."""

import json
import multiprocessing
import os
import pathlib
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
import tensorcol as tc
from conftest import ROOT

ODD = "é a+b%41#c?d"


@pytest.fixture(scope="module")
def store():
    """pyarrow's client of a server that lives as long as these tests, while the AWS variables lead to it."""
    script = [sys.executable, ROOT / "tests" / "s3_server.py"]
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        answer = json.loads(server.stdout.readline())
        assert "error" not in answer, answer["error"]
        variables = answer["env"] | {"AWS_EC2_METADATA_DISABLED": "true"}
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                patch.delenv(name)
            for name, value in variables.items():
                patch.setenv(name, value)
            yield pyarrow.fs.S3FileSystem(
                access_key=variables["AWS_ACCESS_KEY_ID"],
                secret_key=variables["AWS_SECRET_ACCESS_KEY"],
                region=variables["AWS_REGION"],
                endpoint_override=variables["AWS_ENDPOINT_URL"],
            )


@pytest.fixture(scope="module")
def vectors():
    return np.random.default_rng(0).standard_normal((3000, 32, 8), np.float32)


@pytest.fixture(scope="module")
def uploaded(store, vectors):
    """A folder as pyarrow writes it: with an empty object for each folder, and no page index."""
    table = pa.table({"id": np.arange(len(vectors)), "v": pa.FixedShapeTensorArray.from_numpy_ndarray(vectors)})
    for half in (0, 1):
        folder = f"tests/{ODD}.parquet/half={half}"
        store.create_dir(folder)
        pq.write_table(table.slice(1500 * half, 1500), f"{folder}/rows.parquet", filesystem=store)
    return f"s3://tests/{ODD}.parquet"


def test_what_pyarrow_wrote_is_read(uploaded, vectors):
    dataset = tc.Dataset(uploaded)
    assert dataset.schema.names == ["id", "v", "half"]
    np.testing.assert_array_equal(dataset["v", [2999, 3, 1500]], vectors[[2999, 3, 1500]])
    batches = list(pickle.loads(pickle.dumps(dataset)).batches(700, seed=1))
    ids = np.concatenate([batch["id"] for batch in batches])
    assert sorted(ids) == list(range(3000))
    np.testing.assert_array_equal(np.concatenate([batch["v"] for batch in batches]), vectors[ids])
    for result in tc.sql("SELECT v FROM t", t=uploaded), tc.read_tensors(uploaded):
        np.testing.assert_array_equal(pa.table(result)["v"].combine_chunks().to_numpy_ndarray(), vectors)


def test_pyarrow_and_numpy_read_what_was_written(store, uploaded, vectors):
    out = f"tests/out {ODD}"
    tc.sql(f"COPY (SELECT id, v FROM '{uploaded}') TO 's3://{out}/parts' OPTIONS (part_size '1MB')")
    tc.sql(f"COPY (SELECT v FROM '{uploaded}') TO 's3://{out}/v.npy'")
    names = [entry.base_name for entry in store.get_file_info(pyarrow.fs.FileSelector(f"{out}/parts"))]
    assert sorted(names) == [f"part-0000{number}.parquet" for number in range(3)]
    table = pq.read_table(f"{out}/parts", filesystem=store)
    np.testing.assert_array_equal(table["v"].combine_chunks().to_numpy_ndarray(), vectors)
    with store.open_input_file(f"{out}/v.npy") as file:
        np.testing.assert_array_equal(np.load(file), vectors)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_reads_too(uploaded, vectors):
    dataset, context = tc.Dataset(uploaded), multiprocessing.get_context("fork")
    under_way = iter(dataset.batches(10, prefetch_bytes=1 << 16))
    next(under_way)

    def work():
        np.testing.assert_array_equal(dataset["v", 1499:1502], vectors[1499:1502])
        assert pa.table(tc.sql(f"SELECT max(id) AS id FROM '{uploaded}'"))["id"].to_pylist() == [2999]

    workers = [context.Process(target=work, daemon=True) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(120)
    assert [worker.exitcode for worker in workers] == [0, 0]
    np.testing.assert_array_equal(dataset["v", 5], vectors[5])


def test_errors_name_the_path_and_follow_the_environment(uploaded, monkeypatch):
    with pytest.raises(OSError, match="s3://tests/absent.npy: there is no such object"):
        tc.Dataset("s3://tests/absent.npy")
    with pytest.raises(OSError, match="pathlib"):
        tc.Dataset(pathlib.Path(uploaded))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
    with pytest.raises(OSError, match="refused access") as refusal:
        tc.Dataset(uploaded)
    assert "another-secret" not in str(refusal.value)
