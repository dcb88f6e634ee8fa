"""Against the real torch, TensorFlow, JAX and Paddle, which are too large for the default run."""

import gc

import jax
import jax.numpy as jnp
import numpy as np
import paddle
import pytest
import tensorcol as tc
import tensorflow as tf
import torch
from jax.experimental import sparse as jax_sparse

GRIDS = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
MATRIX = np.array([[0, 1.5, 0, 0], [0, 0, 0, 0], [2, 0, 0, -3], [0, 0, 4, 0]], np.float32)
DENSE = {"torch": torch.tensor, "tensorflow": tf.constant, "jax": jnp.asarray, "paddle": paddle.to_tensor}
SPARSE = {
    "torch coo": lambda x: torch.tensor(x).to_sparse_coo(),
    "torch hybrid": lambda x: torch.tensor(x).to_sparse(1),
    "torch csr": lambda x: torch.tensor(x).to_sparse_csr(),
    "torch csc": lambda x: torch.tensor(x).to_sparse_csc(),
    "torch bsr": lambda x: torch.tensor(x).to_sparse_bsr((2, 2)),
    "tensorflow": tf.sparse.from_dense,
    "jax padded": lambda x: jax_sparse.BCOO.fromdense(x, nse=9),
    "jax csr": jax_sparse.BCSR.fromdense,
    "paddle coo": lambda x: paddle.to_tensor(x).to_sparse_coo(2),
    "paddle csr": lambda x: paddle.to_tensor(x).to_sparse_csr(),
}


def densified(tensor):
    if isinstance(tensor, tf.SparseTensor):
        return tf.sparse.to_dense(tensor).numpy()
    return np.asarray(tensor.todense() if hasattr(tensor, "todense") else tensor.to_dense())


def address(tensor):
    return np.from_dlpack(tensor).ctypes.data


@pytest.mark.parametrize("name", DENSE)
@pytest.mark.parametrize("dtype", "bool int8 uint8 int16 int32 int64 float16 float32 float64".split())
def test_dense_tensors_keep_types_and_values(name, dtype):
    array = GRIDS.astype(dtype)
    with jax.enable_x64(True):
        tensor = DENSE[name](array)
        column = tc.column(tensor)
        back = getattr(column[1:], f"to_{name}")()
    assert tc.get_array_type(tensor) == tc.get_array_type(back) == (name, False)
    np.testing.assert_array_equal(column.to_numpy(), array, strict=True)
    np.testing.assert_array_equal(np.asarray(back), array[1:], strict=True)


@pytest.mark.parametrize("name", DENSE)
def test_memory_is_shared_both_ways_and_outlives_its_owner(name):
    # TensorFlow and JAX share only what is aligned as their own memory is.
    source = tf.constant(GRIDS)
    back = getattr(tc.column(source), f"to_{name}")()
    assert tc.column(back).to_numpy().ctypes.data == address(source)
    del source
    gc.collect()
    np.testing.assert_array_equal(np.asarray(back + 1), GRIDS + 1)


@pytest.mark.parametrize("name", DENSE)
def test_unaligned_empty_and_null_rows(name):
    def convert(column):
        return getattr(column, f"to_{name}")()

    np.testing.assert_array_equal(np.asarray(convert(tc.column(GRIDS)[1:]) * 2), GRIDS[1:] * 2)
    assert tuple(convert(tc.column(GRIDS[:0])).shape) == tc.column(DENSE[name](GRIDS[:0])).shape == (0, 2, 3)
    rows = tc.column([DENSE[name](GRIDS[0]), None])
    assert rows.to_list() == [GRIDS[0].tolist(), None]
    with pytest.raises(ValueError, match="row 1 is null"):
        convert(rows)


@pytest.mark.parametrize("consume", [torch.from_dlpack, jax.dlpack.from_dlpack, paddle.from_dlpack])
def test_their_own_dlpack_readers(consume):
    np.testing.assert_array_equal(np.asarray(consume(tc.column(GRIDS))), GRIDS, strict=True)


def test_gradients_strides_variables_and_bfloat16():
    tensors = [
        torch.tensor(GRIDS, requires_grad=True) * 1,
        torch.nn.Parameter(torch.tensor(GRIDS)),
        torch.tensor(GRIDS.T.copy()).permute(2, 1, 0),
        torch.tensor(GRIDS).bfloat16(),
        tf.Variable(GRIDS),
        tf.cast(GRIDS, tf.bfloat16),
        jnp.asarray(GRIDS, jnp.bfloat16),
        paddle.to_tensor(GRIDS, stop_gradient=False),
        paddle.to_tensor(GRIDS.T.copy()).transpose([2, 1, 0]),
        paddle.to_tensor(GRIDS).astype("bfloat16"),
    ]
    for tensor in tensors:
        np.testing.assert_array_equal(tc.column(tensor).to_numpy(), GRIDS, strict=True)


def test_refusals():
    with pytest.raises(ValueError, match="on meta; move it to the CPU"):
        tc.column(torch.empty(2, device="meta"))
    with pytest.raises(TypeError, match="complex64"):
        tc.column(torch.ones(2, dtype=torch.complex64))
    with pytest.raises(TypeError, match="narrow int64"):
        tc.column([2**40]).to_jax()
    with pytest.raises(TypeError, match="pad_to"):
        tc.column([[1.0], []]).to_paddle()
    with pytest.raises(TypeError, match="text"):
        tc.column(["a"]).to_torch()


@pytest.mark.parametrize("kind", SPARSE)
def test_sparse_tensors(kind):
    name, tensor = kind.split()[0], SPARSE[kind](MATRIX)
    column = tc.column(tensor)
    back = getattr(column, f"to_{name}")()
    assert tc.get_array_type(tensor) == tc.get_array_type(back) == (name, True)
    np.testing.assert_array_equal(column.to_scipy().toarray(), MATRIX, strict=True)
    np.testing.assert_array_equal(densified(back), MATRIX, strict=True)
    assert tc.check_arraylike_equality(tensor, back) and not tc.check_arraylike_equality(tensor, DENSE[name](MATRIX))
    records = [{} for _ in MATRIX]
    tc.ravel(tensor, records, "x")
    np.testing.assert_array_equal(densified(records[2]["x"]), MATRIX[2])
    np.testing.assert_array_equal(densified(tc.unravel(records, "x")), MATRIX)
    np.testing.assert_array_equal(densified(tc.unravel([{"x": tensor}] * 2, "x")), [MATRIX] * 2)


def test_uncoalesced_entries_add_up():
    tensor = torch.sparse_coo_tensor([[0, 0], [1, 1]], [1.0, 2.0], (1, 2), requires_grad=True, check_invariants=True)
    assert tc.column(tensor).to_scipy().toarray().tolist() == [[0, 3]]


@pytest.mark.parametrize(
    "tensor",
    [
        tf.ragged.constant([[1, 2], [], [3]]),
        tf.ragged.constant([[[1.5], []], [], [[2, 3]]], row_splits_dtype=tf.int32),
        tf.ragged.constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1),
        tf.ragged.constant([[b"a"], [], [b"\xff", b""]]),
    ],
)
def test_tensorflows_ragged_tensors(tensor):
    column = tc.column(tensor)
    back = column[1:].to_tensorflow()
    assert (column.layout, column.to_list(), back.to_list()) == ("ragged", tensor.to_list(), tensor[1:].to_list())
    assert (back.dtype, back.ragged_rank) == (tensor.dtype, tensor.ragged_rank)
    assert back.row_splits.dtype == tensor.row_splits.dtype
    assert tc.column([tensor, None]).to_list() == [tensor.to_list(), None]
    assert tc.unravel([{"x": tensor}, {"x": tensor[:1]}], "x").to_list() == [tensor.to_list(), tensor[:1].to_list()]
    assert tc.check_arraylike_equality(tensor[1:], back) and not tc.check_arraylike_equality(tensor, back)


def test_tensorflows_strings_and_variable_rows():
    assert tc.column(tf.constant([["a", "b"]])).to_tensorflow().numpy().tolist() == [[b"a", b"b"]]
    rows = [GRIDS[0], GRIDS[1, :1, :2]]
    assert tc.column(rows).to_tensorflow().to_list() == [row.tolist() for row in rows]


def test_torchs_nested_tensors():
    rows = [GRIDS[0], GRIDS[1, :1]]
    nested = tc.column(rows).to_torch()
    assert [row.tolist() for row in nested.unbind()] == tc.column(nested).to_list() == [row.tolist() for row in rows]


@pytest.mark.parametrize("name", DENSE)
def test_records_and_shuffles_stay_in_their_framework(name):
    tensor, records = DENSE[name](GRIDS), [{} for _ in GRIDS]
    tc.ravel(tensor, records, "x")
    assert tc.check_arraylike_equality(records[1]["x"], DENSE[name](GRIDS[1]))
    assert tc.check_arraylike_equality(tc.unravel(records, "x"), tensor)
    assert tc.get_array_rows(tensor) == (4, 3)
    expected = DENSE[name](GRIDS[np.random.RandomState(1).permutation(4)])
    assert tc.check_arraylike_equality(tc.shuffle(tensor, seed=1, order="numpy"), expected)
    assert not tc.check_arraylike_equality(tensor, expected)


def test_conformance(tensorflow_case, operand):
    a, b = (operand(tensorflow_case["args"][side]) for side in "ab")
    assert tc.check_arraylike_equality(a, b) is tensorflow_case["expect"]["value"]
