"""npy, npz, SciPy's npz and safetensors, read back by NumPy, SciPy and safetensors."""

import numpy as np
import pytest
import safetensors.numpy
import scipy.sparse
from samples import DTYPES, NUMBERS, assert_identical, dense, plain, sparse, table, thinned, values, variable

SHAPES = [(7,), (7, 2, 3), (0, 4), (3, 0, 2)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_of_every_dtype(tensorcol, dtype):
    array = values(dtype, 7, 2, 3)
    assert_identical(np.load(tensorcol.write(table(t=dense(dtype, array)), "npy")), array)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_npy_can_be_mapped_at_any_shape(tensorcol, shape):
    array = values("float32", *shape)
    assert_identical(np.load(tensorcol.write(table(t=dense("float32", array)), "npy"), mmap_mode="r"), array)


@pytest.mark.parametrize("compression", ["none", "deflate"])
@pytest.mark.parametrize("shape", SHAPES[:2], ids=str)
def test_npz_of_every_dtype(tensorcol, shape, compression):
    columns = {dtype: dense(dtype, values(dtype, *shape)) for dtype in DTYPES}
    with np.load(tensorcol.write(table(**columns), "npz", compression=compression)) as read:
        assert read.files == DTYPES
        for dtype in DTYPES:
            assert_identical(read[dtype], values(dtype, *shape))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_safetensors_of_every_dtype(tensorcol, shape):
    columns = {dtype: dense(dtype, values(dtype, *shape)) for dtype in NUMBERS}
    read = safetensors.numpy.load_file(tensorcol.write(table(**columns), "safetensors"))
    assert sorted(read) == sorted(NUMBERS)
    for dtype in NUMBERS:
        assert_identical(read[dtype], values(dtype, *shape))


@pytest.mark.parametrize(("suffix", "load"), [("npz", np.load), ("safetensors", safetensors.numpy.load_file)])
def test_variable_and_ragged_rows_of_one_shape_make_an_array(tensorcol, suffix, load):
    array = values("int16", 5, 2, 3)
    columns = {"Größe 1": variable("int16", list(array)), "a/b.c": plain("int16", array.tolist(), levels=2)}
    read = load(tensorcol.write(table(**columns), suffix))
    for name in columns:
        assert_identical(read[name], array)


@pytest.mark.parametrize("dtype", [dtype for dtype in NUMBERS if dtype != "float16"])
@pytest.mark.parametrize(("shape", "form"), [((7, 5), "csr"), ((7, 2, 3), "coo")], ids=["vectors", "matrices"])
def test_scipy_npz_of_every_dtype(tensorcol, shape, form, dtype):
    array = thinned(dtype, *shape)
    read = scipy.sparse.load_npz(tensorcol.write(table(t=sparse(dtype, list(array))), "npz"))
    assert (read.format, read.nnz) == (form, np.count_nonzero(array))
    assert_identical(read.toarray(), array)
