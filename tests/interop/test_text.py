"""Matrix Market, svmlight, JSON Lines and CSV, read back by SciPy, scikit-learn and Python's own modules."""

import csv
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from samples import DTYPES, LAYOUTS, NUMBERS, assert_identical, comparable, dense, plain, sample, sparse, table, thinned
from sklearn.datasets import load_svmlight_file


def vectors(layout: str, dtype: str, array: np.ndarray):
    return sparse(dtype, list(array)) if layout == "sparse" else dense(dtype, array)


def decoded(value, dtype: str):
    """Parsed JSON with the special floats and bytes as Python values."""
    if isinstance(value, list):
        return [decoded(item, dtype) for item in value]
    if isinstance(value, dict):
        return (
            bytes.fromhex(value["$bytes"]) if "$bytes" in value else value | {"values": decoded(value["values"], dtype)}
        )
    if value is None or not dtype.startswith(("float", "bytes")):
        return value
    return value.encode() if dtype == "bytes" else np.dtype(dtype).type(value).item()


def strict_json(text: str):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("layout", ["fixed", "sparse"])
def test_matrix_market_of_every_dtype(tensorcol, layout, dtype):
    array = thinned(dtype, 7, 6)
    read = scipy.io.mmread(tensorcol.write(table(t=vectors(layout, dtype, array)), "mtx"), spmatrix=False)
    assert scipy.sparse.issparse(read) == (layout == "sparse")
    wide = {"uint64": "uint64"}.get(dtype, "float64" if array.dtype.kind == "f" else "int64")
    assert_identical(read.toarray() if layout == "sparse" else read, array.astype(wide))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("layout", ["fixed", "sparse"])
def test_svmlight_of_every_dtype(tensorcol, layout, dtype):
    array, labels = thinned(dtype, 7, 6), [1.0, -1.0, 0.25, 3.0, 0.0, 1e-9, 2.0]
    if dtype.endswith("int64"):
        array >>= 12  # svmlight's numbers are float64
    path = tensorcol.write(table(x=vectors(layout, dtype, array), label=plain("float64", labels)), "svm")
    features, found = load_svmlight_file(path, n_features=6, zero_based=False)
    assert_identical(features.toarray(), array.astype("float64"))
    assert found.tolist() == labels


def test_svmlight_with_query_ids_several_labels_and_base_0(tensorcol):
    array, labels, queries = thinned("float64", 4, 6), [[1, 3], [2], [0, 1, 2], [4]], [7, 7, 8, 9]
    columns = {"label": plain("int64", labels, 1), "qid": plain("int64", queries), "x": sparse("float64", list(array))}
    path = tensorcol.write(table(**columns), "svm", base=0)
    features, found, ids = load_svmlight_file(path, n_features=6, zero_based=True, multilabel=True, query_id=True)
    assert_identical(features.toarray(), array)
    assert (comparable(found), ids.tolist()) == (labels, queries)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_lines_of_every_dtype(tensorcol, layout):
    columns = {dtype: sample(layout, dtype, with_nulls=True) for dtype in DTYPES}
    with tensorcol.write(table(**columns), "jsonl").open(encoding="utf-8") as file:
        lines = [strict_json(line) for line in file]
    assert all(list(line) == DTYPES for line in lines)
    for dtype, column in columns.items():
        assert comparable([decoded(line[dtype], dtype) for line in lines]) == comparable(column.logical), dtype


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_csv_holds_tensors_of_every_dtype_as_json(tensorcol, layout):
    columns = {dtype: sample(layout, dtype, with_nulls=True) for dtype in DTYPES}
    with tensorcol.write(table(**columns), "csv").open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file, strict=True))
    for dtype, column in columns.items():
        found = [decoded(strict_json(line[dtype] or "null"), dtype) for line in lines]
        assert comparable(found) == comparable(column.logical), dtype


def test_csv_keeps_text_and_names_as_they_are(tensorcol):
    texts, numbers = (
        ["a,b", 'say "x"', "two\r\nlines", " 007", "=1+1", "größe"],
        [0.1, -2.0, 1e300, 5e-324, np.inf, 7.0],
    )
    path = tensorcol.write(
        table(**{'My "Text", é': plain("string", texts), "N": plain("float64", numbers)}),
        "csv",
        escape_formulas="false",
    )
    with path.open(encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file, strict=True)
    assert header == ['My "Text", é', "N"]
    assert [(text, float(number)) for text, number in lines] == list(zip(texts, numbers, strict=True))
