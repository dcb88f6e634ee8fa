"""What a format cannot hold is refused with the reason, and leaves no file."""

import pytest
from samples import ROWS, dense, fixed, plain, sample, sparse, table, thinned, values

LABEL = plain("int64", list(range(ROWS)))
ARRAYS = ["npy", "npz", "safetensors"]
MATRICES = ["mtx", "svm"]


def vectors(dtype: str = "float32"):
    return dense(dtype, values(dtype, ROWS, 3))


def with_row_4(row) -> list:
    return [row if number == 4 else [1, 2, 3] for number in range(ROWS)]


NULL_ROW = fixed("int8", (3,), [None if number == 4 else row for number, row in enumerate(values("int8", ROWS, 3))])

CASES = {
    "null row": (NULL_ROW, ARRAYS + MATRICES, ["row 4", "null"]),
    "null element": (plain("int8", with_row_4([1, None, 3]), 1), ARRAYS + MATRICES, ["row 4", "null"]),
    "lengths differ": (plain("int8", with_row_4([1, 2]), 1), ARRAYS + MATRICES, ["row 4"]),
    "shapes differ": (sample("variable", "int8", with_nulls=False), ARRAYS, ["row 1", "[1, 2]", "[2, 3]"]),
    "sparse": (sparse("int8", list(thinned("int8", ROWS, 3))), ["npy", "safetensors"], ["tensor_to_dense"]),
    "sparse with a null row": (sample("sparse", "int8", with_nulls=True), ["npz"], ["row 1", "null"]),
    "sparse float16": (sample("sparse", "float16", with_nulls=False), ["npz"], ["float16"]),
    "sparse text": (sample("sparse", "string", with_nulls=False), ["npz"], ["string"]),
    "text": (vectors("string"), ["safetensors", *MATRICES], ["string"]),
    "bytes": (vectors("bytes"), ["safetensors", *MATRICES], ["bytes"]),
    "trailing zero byte": (plain("bytes", [b"a\0"]), ["npy", "npz"], ["row 0", "zero byte"]),
    "matrix in a row": (sample("fixed", "int8", with_nulls=False), MATRICES, ["[2, 3]"]),
}


@pytest.mark.parametrize(("case", "suffix"), [(case, suffix) for case in CASES for suffix in CASES[case][1]])
def test_a_column_that_does_not_fit(tensorcol, case, suffix):
    column, _, words = CASES[case]
    message = tensorcol.refusal(table(t=column, label=LABEL) if suffix == "svm" else table(t=column), suffix)
    assert all(word in message for word in ['"t"', *words]), message


@pytest.mark.parametrize("suffix", ["npy", *MATRICES])
def test_no_column_is_dropped(tensorcol, suffix):
    assert "extra" in tensorcol.refusal(table(t=vectors(), label=LABEL, extra=LABEL), suffix)


def test_svmlight_needs_labels(tensorcol):
    assert "label" in tensorcol.refusal(table(t=vectors()), "svm")


def test_a_sparse_column_needs_an_npz_to_itself(tensorcol):
    assert "alone" in tensorcol.refusal(table(t=sample("sparse", "int8", with_nulls=False), label=LABEL), "npz")
