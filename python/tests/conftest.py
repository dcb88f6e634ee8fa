import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

ROOT = Path(__file__).resolve().parents[2]
RECORD_OPERATIONS = ("unravel", "ravel", "get_array_rows", "check_arraylike_equality")


@pytest.fixture
def digits_path():
    return ROOT / "data" / "digits.parquet"


@pytest.fixture
def digits(digits_path):
    """The sample as pyarrow reads it."""
    table = pq.read_table(digits_path)
    images = table["image"].combine_chunks().to_numpy_ndarray()
    return {"id": table["id"].to_numpy(), "label": table["label"].to_numpy(), "image": images}


@pytest.fixture
def write(tmp_path):
    """Writes columns as a Parquet file with pyarrow."""

    def write(columns):
        path = tmp_path / "it's a täble.parquet"
        pq.write_table(pa.table(columns), path)
        return path

    return write


def build_operand(spec):
    """An operand of a conformance case as the value of its own framework."""
    if spec is None:
        return None
    if spec["kind"] == "list":
        return spec["nested"]
    values, shape = np.array(spec["values"], spec["dtype"]), tuple(spec["shape"])
    if spec["kind"] == "scipy":
        arrays = (spec["indices"], spec["indptr"]) if "indptr" in spec else ((spec["row"], spec["col"]),)
        return getattr(scipy.sparse, spec["format"] + "_matrix")((values, *arrays), shape=shape)
    if spec["kind"] == "numpy":
        return values.reshape(shape)
    import tensorflow as tf

    dense = tf.constant(values.reshape(shape))
    return tf.sparse.from_dense(dense) if spec["kind"] == "tensorflow_sparse" else dense


@pytest.fixture
def operand():
    return build_operand


def pytest_generate_tests(metafunc):
    """Shares the cases out: those with a TensorFlow operand run with the frameworks, and the others always."""
    for fixture, wants_tensorflow in ("record_case", False), ("tensorflow_case", True):
        if fixture in metafunc.fixturenames:
            files = (ROOT / "tests" / "data" / "conformance" / f"{name}.jsonl" for name in ("stack", "equality"))
            lines = (line for path in files for line in path.read_text().splitlines())
            cases = [json.loads(line) for line in lines if ('"kind":"tensorflow' in line) == wants_tensorflow]
            cases = [case for case in cases if case["op"] in RECORD_OPERATIONS]
            assert cases
            metafunc.parametrize(fixture, cases, ids=[case["id"] for case in cases])
