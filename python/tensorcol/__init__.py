"""Dense, variable-shape, ragged and sparse tensors as Apache Arrow columns, with NumPy's meaning.

`column` makes a column, `sql` queries files and tables, and `Dataset` feeds training. Each SQL function is here
without its `tensor_` prefix.
"""

from . import _native
from ._column import Column, column
from ._dataset import Batches, Dataset
from ._functions import (
    clip,
    concat,
    cosine_similarity,
    crop,
    dot,
    l2_distance,
    matmul,
    merge_dims,
    pad,
    pad_to,
    ragged,
    shuffle_key,
    slice,
    sparse,
    stack,
    std_agg,
    tensor,
    tokenize,
    trim,
    unstack,
)
from ._records import check_arraylike_equality, get_array_rows, get_array_type, ravel, unravel
from ._shuffle import shuffle
from ._sql import Engine, Result, packed, read_tensors, register, shuffled, sql
from ._unstacked import Unstacked

# isort: split
# The rest: Generated from the function table by `TENSORCOL_BLESS=1 cargo test generated`.
from ._generated import (
    abs,
    add,
    all,
    allclose,
    any,
    argmax,
    argmin,
    bounding_shape,
    cast,
    concat_agg,
    divide,
    dtype,
    eq,
    equal,
    exp,
    expand_dims,
    fill_null,
    flip,
    from_text,
    full,
    get,
    greater,
    identical,
    indices,
    isnan,
    label_id,
    label_name,
    less,
    log,
    max,
    max_agg,
    maximum,
    mean,
    mean_agg,
    min,
    min_agg,
    minimum,
    multiply,
    ne,
    nnz,
    norm,
    normalize,
    one_hot,
    pad_mask,
    power,
    prod,
    rank,
    reshape,
    round,
    row_lengths,
    shape,
    size,
    softmax,
    sqrt,
    squeeze,
    stack_agg,
    std,
    subtract,
    sum,
    sum_agg,
    take,
    to_dense,
    to_json,
    to_list,
    to_sparse,
    to_text,
    transpose,
    type,
    values,
    where,
)

__version__ = _native.VERSION

__all__ = [
    "Batches", "Column", "Dataset", "Engine", "Result", "Unstacked", "abs", "add", "all", "allclose", "any", "argmax",
    "argmin", "bounding_shape", "cast", "check_arraylike_equality", "clip", "column", "concat", "concat_agg",
    "cosine_similarity", "crop", "divide", "dot", "dtype", "eq", "equal", "exp", "expand_dims", "fill_null", "flip",
    "from_text", "full", "get", "get_array_rows", "get_array_type", "greater", "identical", "indices", "isnan",
    "l2_distance", "label_id", "label_name", "less", "log", "matmul", "max", "max_agg", "maximum", "mean", "mean_agg",
    "merge_dims", "min", "min_agg", "minimum", "multiply", "ne", "nnz", "norm", "normalize", "one_hot", "packed", "pad",
    "pad_mask", "pad_to", "power", "prod", "ragged", "rank", "ravel", "read_tensors", "register", "reshape", "round",
    "row_lengths", "shape", "shuffle", "shuffle_key", "shuffled", "size", "slice", "softmax", "sparse", "sql", "sqrt",
    "squeeze", "stack", "stack_agg", "std", "std_agg", "subtract", "sum", "sum_agg", "take", "tensor", "to_dense",
    "to_json", "to_list", "to_sparse", "to_text", "tokenize", "transpose", "trim", "type", "unravel", "unstack",
    "values", "where",
]  # fmt: skip
