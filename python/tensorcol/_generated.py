"""Generated from the function table by `TENSORCOL_BLESS=1 cargo test generated`.

Axis 0 is the first axis inside a row. Several names hide builtins here, as they do in NumPy.
"""

from typing import Any

from ._column import Column
from ._operands import aligned, any_rows, axes_and_options, constant, literal, literals, named_dtype, one_axis, rows
from ._table import Axes, Sizes, run, sizes_of


def full(shape: Sizes, value: Any, dtype: Any = None) -> Column:
    """A tensor of one shape filled with a value.

    In SQL: `tensor_full(shape, value [, dtype])`, with:

    - `shape`: The sizes.
    - `value`: What is broadcast to them.
    - `dtype`: The element type.
    """
    return run("full", literal(shape), constant(value), *literals(named_dtype(dtype)))


def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Column:
    """So many evenly spaced floats. The bounds may come from columns.

    In SQL: `tensor_linspace(start, stop [, num [, endpoint]])`, with:

    - `start`: The first number.
    - `stop`: The last.
    - `num`: How many numbers. By default `50`.
    - `endpoint`: Whether `stop` is among them.
    """
    return run("linspace", *aligned(start, stop), *literals(num, endpoint))


def eye(n: int, m: int | None = None, k: int = 0, dtype: Any = None) -> Column:
    """A matrix with ones on a diagonal.

    In SQL: `tensor_eye(n [, m [, k [, dtype]]])`, with:

    - `n`: The number of rows.
    - `m`: The number of columns, by default `n`.
    - `k`: The diagonal, of which those above the main one are positive. By default `0`.
    - `dtype`: The element type. By default `float64`.
    """
    return run("eye", literal(n), *literals(m, k, named_dtype(dtype)))


def full_like(t: Any, value: Any, dtype: Any = None) -> Column:
    """Tensors of the same shapes, filled with a value.

    In SQL: `tensor_full_like(t, value [, dtype])`, with:

    - `t`: The tensors.
    - `value`: A plain value.
    - `dtype`: By default that of `t`.
    """
    return run("full_like", rows(t), constant(value), *literals(named_dtype(dtype)))


def broadcast_to(t: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    """Stretches to a shape.

    In SQL: `tensor_broadcast_to(t, dim...)`, with:

    - `t`: The tensors.
    - `dim`: The size of each axis.
    """
    return run("broadcast_to", rows(t), *sizes_of(sizes, shape))


def tril(t: Any, k: int = 0) -> Column:
    """Zeroes what lies above a diagonal of the last two axes.

    In SQL: `tensor_tril(t [, k])`, with:

    - `t`: The tensors.
    - `k`: The diagonal, of which those above the main one are positive. By default `0`.
    """
    return run("tril", rows(t), *literals(k))


def triu(t: Any, k: int = 0) -> Column:
    """Zeroes what lies below it.

    In SQL: `tensor_triu(t [, k])`, with:

    - `t`: The tensors.
    - `k`: The diagonal, of which those above the main one are positive. By default `0`.
    """
    return run("triu", rows(t), *literals(k))


def repeat(t: Any, repeats: Sizes, axis: int | None = None) -> Column:
    """Repeats each item.

    In SQL: `tensor_repeat(t, repeats [, axis])`, with:

    - `t`: The tensors.
    - `repeats`: One count, or a list with one for each item.
    - `axis`: Without it, the flat elements.
    """
    return run("repeat", rows(t), literal(repeats), *literals(axis))


def tile(t: Any, *sizes: Sizes, reps: Sizes | None = None) -> Column:
    """Repeats the whole.

    In SQL: `tensor_tile(t, reps...)`, with:

    - `t`: The tensors.
    - `reps`: The copies on each of the last axes.
    """
    return run("tile", rows(t), *sizes_of(sizes, reps))


def roll(t: Any, shift: int, axis: int | None = None) -> Column:
    """Rotates the items.

    In SQL: `tensor_roll(t, shift [, axis])`, with:

    - `t`: The tensors.
    - `shift`: How far each item moves towards the end.
    - `axis`: Without it, the flat elements.
    """
    return run("roll", rows(t), literal(shift), *literals(axis))


def windows(t: Any, size: int, step: int = 1, axis: int = 0) -> Column:
    """Sliding windows, and then their items. Where sizes vary, a row that is too short has none.

    In SQL: `tensor_windows(t, size [, step [, axis]])`, with:

    - `t`: The tensors.
    - `size`: The items in a window.
    - `step`: The distance between windows. By default `1`.
    - `axis`: The axis that becomes two. By default `0`.
    """
    return run("windows", rows(t), literal(size), *literals(step, axis))


def random_uniform(key: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    """`float32` from 0 to below 1. A key gives the same tensor on every machine.

    In SQL: `tensor_random_uniform(key, dim...)`, with:

    - `key`: An integer that decides the row, such as `shuffle_key(seed, id)`.
    - `dim`: The size of each axis.
    """
    return run("random_uniform", rows(key), *sizes_of(sizes, shape))


def random_normal(key: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    """The same from the standard normal distribution.

    In SQL: `tensor_random_normal(key, dim...)`, with:

    - `key`: An integer that decides the row, such as `shuffle_key(seed, id)`.
    - `dim`: The size of each axis.
    """
    return run("random_normal", rows(key), *sizes_of(sizes, shape))


def shape(t: Any) -> Column:
    """The shape as a list. For a ragged tensor it is the bounding shape.

    In SQL: `tensor_shape(t)`, with:

    - `t`: The tensors.
    """
    return run("shape", rows(t))


def rank(t: Any) -> Column:
    """The number of axes.

    In SQL: `tensor_rank(t)`, with:

    - `t`: The tensors.
    """
    return run("rank", rows(t))


def size(t: Any) -> Column:
    """The number of elements, unstored ones included.

    In SQL: `tensor_size(t)`, with:

    - `t`: The tensors.
    """
    return run("size", rows(t))


def dtype(t: Any) -> Column:
    """The element type, under NumPy's name.

    In SQL: `tensor_dtype(t)`, with:

    - `t`: The tensors.
    """
    return run("dtype", rows(t))


def type(t: Any) -> Column:
    """The layout, element type and sizes of the column, with `?` for a size that varies.

    In SQL: `tensor_type(t)`, with:

    - `t`: The tensors.
    """
    return run("type", rows(t))


def nnz(t: Any) -> Column:
    """The stored entries of a sparse tensor, or the non-zero elements of any other.

    In SQL: `tensor_nnz(t)`, with:

    - `t`: The tensors.
    """
    return run("nnz", rows(t))


def get(t: Any, *index: Any) -> Column:
    """One element. Indices may come from columns, and an unstored entry is 0.

    In SQL: `tensor_get(t, index...)`, with:

    - `t`: The tensors.
    - `index`: The position on each axis. Negatives count from the end.
    """
    return run("get", rows(t), *map(constant, index))


def indices(t: Any) -> Column:
    """The flat indices of a sparse tensor's stored entries, as a list.

    In SQL: `tensor_indices(t)`, with:

    - `t`: The tensors.
    """
    return run("indices", rows(t))


def values(t: Any) -> Column:
    """The stored elements in row-major order, as a flat list.

    In SQL: `tensor_values(t)`, with:

    - `t`: The tensors.
    """
    return run("values", rows(t))


def cast(t: Any, dtype: Any) -> Column:
    """Changes the element type. Fractions are cut off; a value out of range is an error.

    In SQL: `tensor_cast(t, dtype)`, with:

    - `t`: The tensors.
    - `dtype`: The new element type.
    """
    return run("cast", rows(t), literal(named_dtype(dtype)))


def to_dense(t: Any) -> Column:
    """Fills unstored entries with zero, or pads a ragged tensor to its bounding shape.

    In SQL: `tensor_to_dense(t)`, with:

    - `t`: The tensors.
    """
    return run("to_dense", rows(t))


def to_sparse(t: Any) -> Column:
    """Stores the non-zero elements of a dense tensor, or all elements of a ragged one.

    In SQL: `tensor_to_sparse(t)`, with:

    - `t`: The tensors.
    """
    return run("to_sparse", rows(t))


def to_list(t: Any) -> Column:
    """Ordinary nested lists, for SQL's list functions and operators.

    In SQL: `tensor_to_list(t)`, with:

    - `t`: The tensors.
    """
    return run("to_list", rows(t))


def to_json(t: Any) -> Column:
    """JSON text, as `--format jsonl` prints it.

    In SQL: `tensor_to_json(t)`, with:

    - `t`: The tensors.
    """
    return run("to_json", rows(t))


def fill_null(t: Any, value: Any) -> Column:
    """Replaces null elements with a value, and null lists with empty ones. A null row stays null.

    In SQL: `tensor_fill_null(t, value)`, with:

    - `t`: The tensors.
    - `value`: A plain value.
    """
    return run("fill_null", rows(t), constant(value))


def reshape(t: Any, *sizes: Sizes, shape: Sizes | None = None) -> Column:
    """Another shape for the same elements. Nothing is copied.

    In SQL: `tensor_reshape(t, dim...)`, with:

    - `t`: The tensors.
    - `dim`: The new sizes, of which one may be -1.
    """
    return run("reshape", rows(t), *sizes_of(sizes, shape))


def transpose(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Puts the axes in the given order.

    In SQL: `tensor_transpose(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all, in reverse.
    """
    return run("transpose", rows(t), *axes_and_options(axes, axis))


def moveaxis(t: Any, source: int, destination: int) -> Column:
    """Moves one axis, and leaves the others in order.

    In SQL: `tensor_moveaxis(t, source, destination)`, with:

    - `t`: The tensors.
    - `source`: The axis.
    - `destination`: Its place in the result.
    """
    return run("moveaxis", rows(t), literal(source), literal(destination))


def flip(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Reverses the given axes.

    In SQL: `tensor_flip(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    """
    return run("flip", rows(t), *axes_and_options(axes, axis))


def squeeze(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Drops axes of size 1. Where sizes vary by row, the axes must be named.

    In SQL: `tensor_squeeze(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all of size 1.
    """
    return run("squeeze", rows(t), *axes_and_options(axes, axis))


def expand_dims(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Adds axes of size 1.

    In SQL: `tensor_expand_dims(t, axis [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: Their positions in the result.
    """
    return run("expand_dims", rows(t), *axes_and_options(axes, axis))


def take(t: Any, indices: Any, axis: int | None = None) -> Column:
    """The given positions along an axis, like `numpy.take`.

    In SQL: `tensor_take(t, indices [, axis])`, with:

    - `t`: The tensors.
    - `indices`: The positions, which may come from a column.
    - `axis`: Without it, the tensor is flattened first.
    """
    return run("take", rows(t), constant(indices), *literals(axis))


def pad_mask(t: Any, length: Sizes, pad_side: str = "right", cut_side: str = "right") -> Column:
    """True where `tensor_pad_to` keeps an item, and false where it pads.

    In SQL: `tensor_pad_mask(t, length [, pad_side [, cut_side]])`, with:

    - `t`: The tensors.
    - `length`: One length, or a list with one for each leading axis. An axis without one, or with -1, is padded to the
    row's longest list.
    - `pad_side`: Where to pad: `left` or `right`. By default `right`.
    - `cut_side`: Where to cut. By default `right`.
    """
    return run("pad_mask", rows(t), literal(length), *literals(pad_side, cut_side))


def row_lengths(t: Any, axis: int | None = None) -> Column:
    """The length of each list on an axis.

    In SQL: `tensor_row_lengths(t [, axis])`, with:

    - `t`: The tensors.
    - `axis`: By default axis 1, or axis 0 of a vector.
    """
    return run("row_lengths", rows(t), *literals(axis))


def bounding_shape(t: Any) -> Column:
    """The smallest dense shape that holds the tensor, as a list.

    In SQL: `tensor_bounding_shape(t)`, with:

    - `t`: The tensors.
    """
    return run("bounding_shape", rows(t))


def decode_image(bytes: Any, mode: str = "RGB", *options: str, on_error: float | str | None = None) -> Column:
    """A JPEG, PNG, WebP or GIF as `uint8` [height, width, channels], turned as its EXIF says.

    In SQL: `tensor_decode_image(bytes [, mode [, options]])`, with:

    - `bytes`: Encoded images, or Hugging Face's structs of `bytes` and `path`.
    - `mode`: `RGB`, `RGBA` or `L`, which have 3, 4 and 1 channels; or `P` or `I;16` for the numbers in a PNG mask. By
    default `RGB`.
    - `on_error`: An option. `null` gives null for a broken image, and `error` names its row. By default `error`.
    """
    return run("decode_image", any_rows(bytes), literal(mode), *axes_and_options(options, None, on_error=on_error))


def encode_image(t: Any, format: str, *options: str, quality: int | None = None) -> Column:
    """The bytes of a file that holds a `uint8` image.

    In SQL: `tensor_encode_image(t, format [, options])`, with:

    - `t`: Images of [height, width] or [height, width, channels].
    - `format`: `jpeg`, `png`, or `webp`, which is lossless.
    - `quality`: An option. That of a JPEG, from 1 to 100. By default 90.
    """
    return run("encode_image", rows(t), literal(format), *axes_and_options(options, None, quality=quality))


def image_shape(bytes: Any, *options: str, on_error: float | str | None = None) -> Column:
    """The height and width that decoding would give, and the stored channels, from the header alone.

    In SQL: `tensor_image_shape(bytes [, options])`, with:

    - `bytes`: Encoded images, or Hugging Face's structs of `bytes` and `path`.
    - `on_error`: An option. `null` gives null for a broken image, and `error` names its row. By default `error`.
    """
    return run("image_shape", any_rows(bytes), *axes_and_options(options, None, on_error=on_error))


def resize(t: Any, height: int, width: int, method: str = "bilinear") -> Column:
    """Resizes the first two axes of `uint8` or floats as Pillow does. `nearest` takes any masks.

    In SQL: `tensor_resize(t, height, width [, method])`, with:

    - `t`: Images of [height, width] or [height, width, channels].
    - `height`: The new height.
    - `width`: The new width.
    - `method`: `bilinear`, `nearest`, `bicubic` or `lanczos`. By default `bilinear`.
    """
    return run("resize", rows(t), literal(height), literal(width), *literals(method))


def resize_shorter(t: Any, size: int, method: str = "bilinear") -> Column:
    """Resizes the shorter side, and the longer in proportion, rounded down.

    In SQL: `tensor_resize_shorter(t, size [, method])`, with:

    - `t`: Images of [height, width] or [height, width, channels].
    - `size`: The new length of the shorter side.
    - `method`: `bilinear`, `nearest`, `bicubic` or `lanczos`. By default `bilinear`.
    """
    return run("resize_shorter", rows(t), literal(size), *literals(method))


def center_crop(t: Any, height: int, width: int) -> Column:
    """The window in the middle, placed as torchvision places it. A smaller image is an error.

    In SQL: `tensor_center_crop(t, height, width)`, with:

    - `t`: Images of [height, width] or [height, width, channels].
    - `height`: The new height.
    - `width`: The new width.
    """
    return run("center_crop", rows(t), literal(height), literal(width))


def from_text(text: Any) -> Column:
    """The code points of each text.

    In SQL: `tensor_from_text(text)`, with:

    - `text`: Text or UTF-8 bytes, or lists of them.
    """
    return run("from_text", rows(text))


def to_text(t: Any) -> Column:
    """The text that the code points on the last axis spell.

    In SQL: `tensor_to_text(t)`, with:

    - `t`: The tensors.
    """
    return run("to_text", rows(t))


def label_name(id: Any, names: Any = None) -> Column:
    """The name of a class number. By default the names come from the column's metadata.

    In SQL: `label_name(id [, names])`, with:

    - `id`: Class numbers.
    - `names`: The name of each class, as a list literal or JSON text.
    """
    return run("label_name", rows(id), *literals(names))


def label_id(name: Any, names: Any) -> Column:
    """The number of a class name. The result carries the names in its metadata.

    In SQL: `label_id(name, names)`, with:

    - `name`: Class names.
    - `names`: The name of each class, as a list literal or JSON text.
    """
    return run("label_id", rows(name), literal(names))


def equal(a: Any, b: Any, equal_nan: bool = False) -> Column:
    """Whether shapes and values are the same, across layouts and element types. SQL's `=` is the same.

    In SQL: `tensor_equal(a, b [, equal_nan])`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    - `equal_nan`: Makes NaN equal to NaN.
    """
    return run("equal", *aligned(a, b), *literals(equal_nan))


def identical(a: Any, b: Any) -> Column:
    """Like `tensor_equal`, but element type, layout and stored entries must be the same too.

    In SQL: `tensor_identical(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("identical", *aligned(a, b))


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Column:
    """Like `numpy.allclose`.

    In SQL: `tensor_allclose(a, b [, rtol [, atol [, equal_nan]]])`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    - `rtol`: The tolerance relative to `b`. By default `1e-5`.
    - `atol`: The absolute tolerance. By default `1e-8`.
    - `equal_nan`: Makes NaN equal to NaN.
    """
    return run("allclose", *aligned(a, b), *literals(rtol, atol, equal_nan))


def greater(a: Any, b: Any) -> Column:
    """`a > b`, as booleans.

    In SQL: `tensor_greater(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("greater", *aligned(a, b))


def less(a: Any, b: Any) -> Column:
    """`a < b`, as booleans.

    In SQL: `tensor_less(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("less", *aligned(a, b))


def eq(a: Any, b: Any) -> Column:
    """Whether each pair of elements is equal, like NumPy's `==`. It takes text too.

    In SQL: `tensor_eq(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("eq", *aligned(a, b))


def ne(a: Any, b: Any) -> Column:
    """Whether each pair of elements differs, like NumPy's `!=`.

    In SQL: `tensor_ne(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("ne", *aligned(a, b))


def greater_equal(a: Any, b: Any) -> Column:
    """`a >= b`, as booleans.

    In SQL: `tensor_greater_equal(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("greater_equal", *aligned(a, b))


def less_equal(a: Any, b: Any) -> Column:
    """`a <= b`, as booleans.

    In SQL: `tensor_less_equal(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("less_equal", *aligned(a, b))


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Column:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`.

    In SQL: `tensor_isclose(a, b [, rtol [, atol [, equal_nan]]])`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    - `rtol`: The tolerance relative to `b`. By default `1e-5`.
    - `atol`: The absolute tolerance. By default `1e-8`.
    - `equal_nan`: Makes NaN equal to NaN.
    """
    return run("isclose", *aligned(a, b), *literals(rtol, atol, equal_nan))


def isnan(t: Any) -> Column:
    """Whether each element is NaN.

    In SQL: `tensor_isnan(t)`, with:

    - `t`: The tensors.
    """
    return run("isnan", rows(t))


def isinf(t: Any) -> Column:
    """Whether each element is an infinity.

    In SQL: `tensor_isinf(t)`, with:

    - `t`: The tensors.
    """
    return run("isinf", rows(t))


def isfinite(t: Any) -> Column:
    """Whether each element is neither NaN nor an infinity.

    In SQL: `tensor_isfinite(t)`, with:

    - `t`: The tensors.
    """
    return run("isfinite", rows(t))


def signbit(t: Any) -> Column:
    """Whether the sign bit is set.

    In SQL: `tensor_signbit(t)`, with:

    - `t`: The tensors.
    """
    return run("signbit", rows(t))


def logical_and(a: Any, b: Any) -> Column:
    """Whether both are true or non-zero.

    In SQL: `tensor_logical_and(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("logical_and", *aligned(a, b))


def logical_or(a: Any, b: Any) -> Column:
    """Whether either is true or non-zero.

    In SQL: `tensor_logical_or(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("logical_or", *aligned(a, b))


def logical_xor(a: Any, b: Any) -> Column:
    """Whether exactly one is true or non-zero.

    In SQL: `tensor_logical_xor(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("logical_xor", *aligned(a, b))


def logical_not(t: Any) -> Column:
    """Whether each element is false or 0.

    In SQL: `tensor_logical_not(t)`, with:

    - `t`: The tensors.
    """
    return run("logical_not", rows(t))


def bitwise_and(a: Any, b: Any) -> Column:
    """`a & b`, of integers or booleans.

    In SQL: `tensor_bitwise_and(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("bitwise_and", *aligned(a, b))


def bitwise_or(a: Any, b: Any) -> Column:
    """The bits that either has, of integers or booleans. SQL writes it with a bar.

    In SQL: `tensor_bitwise_or(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("bitwise_or", *aligned(a, b))


def bitwise_xor(a: Any, b: Any) -> Column:
    """`a ^ b`, of integers or booleans.

    In SQL: `tensor_bitwise_xor(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("bitwise_xor", *aligned(a, b))


def bitwise_invert(t: Any) -> Column:
    """Inverts each bit of integers or booleans.

    In SQL: `tensor_bitwise_invert(t)`, with:

    - `t`: The tensors.
    """
    return run("bitwise_invert", rows(t))


def bitwise_count(t: Any) -> Column:
    """The 1 bits of each absolute value, as `uint8`.

    In SQL: `tensor_bitwise_count(t)`, with:

    - `t`: The tensors.
    """
    return run("bitwise_count", rows(t))


def left_shift(a: Any, b: Any) -> Column:
    """`a << b`.

    In SQL: `tensor_left_shift(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("left_shift", *aligned(a, b))


def right_shift(a: Any, b: Any) -> Column:
    """`a >> b`.

    In SQL: `tensor_right_shift(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("right_shift", *aligned(a, b))


def packbits(t: Any) -> Column:
    """Packs the last axis into `uint8`, the first element in the highest bit.

    In SQL: `tensor_packbits(t)`, with:

    - `t`: The tensors.
    """
    return run("packbits", rows(t))


def unpackbits(t: Any) -> Column:
    """The bits of `uint8` elements, on the last axis.

    In SQL: `tensor_unpackbits(t)`, with:

    - `t`: The tensors.
    """
    return run("unpackbits", rows(t))


def from_bytes(bytes: Any, dtype: Any) -> Column:
    """Reads bytes as a list of little-endian elements. `tensor_reshape` gives it a shape.

    In SQL: `tensor_from_bytes(bytes, dtype)`, with:

    - `bytes`: A value of bytes for each row.
    - `dtype`: The element type.
    """
    return run("from_bytes", rows(bytes), literal(named_dtype(dtype)))


def to_bytes(t: Any) -> Column:
    """The flat elements as little-endian bytes.

    In SQL: `tensor_to_bytes(t)`, with:

    - `t`: The tensors.
    """
    return run("to_bytes", rows(t))


def add(a: Any, b: Any) -> Column:
    """`a + b`, with broadcasting. Integers wrap around.

    In SQL: `tensor_add(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("add", *aligned(a, b))


def subtract(a: Any, b: Any) -> Column:
    """`a - b`.

    In SQL: `tensor_subtract(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("subtract", *aligned(a, b))


def multiply(a: Any, b: Any) -> Column:
    """`a * b`. The product is sparse if either is.

    In SQL: `tensor_multiply(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("multiply", *aligned(a, b))


def divide(a: Any, b: Any) -> Column:
    """`a / b`, in floats. The unstored entries of a sparse `a` stay 0 whatever `b` is, as in SciPy.

    In SQL: `tensor_divide(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("divide", *aligned(a, b))


def maximum(a: Any, b: Any) -> Column:
    """The larger element, or NaN if either is.

    In SQL: `tensor_maximum(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("maximum", *aligned(a, b))


def minimum(a: Any, b: Any) -> Column:
    """The smaller element, or NaN if either is.

    In SQL: `tensor_minimum(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("minimum", *aligned(a, b))


def power(a: Any, b: Any) -> Column:
    """`a` to the power `b`.

    In SQL: `tensor_power(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("power", *aligned(a, b))


def abs(t: Any) -> Column:
    """The absolute value.

    In SQL: `tensor_abs(t)`, with:

    - `t`: The tensors.
    """
    return run("abs", rows(t))


def negative(t: Any) -> Column:
    """`-t`. Integers wrap around.

    In SQL: `tensor_negative(t)`, with:

    - `t`: The tensors.
    """
    return run("negative", rows(t))


def sign(t: Any) -> Column:
    """-1, 0 or 1.

    In SQL: `tensor_sign(t)`, with:

    - `t`: The tensors.
    """
    return run("sign", rows(t))


def square(t: Any) -> Column:
    """`t * t`.

    In SQL: `tensor_square(t)`, with:

    - `t`: The tensors.
    """
    return run("square", rows(t))


def reciprocal(t: Any) -> Column:
    """`1 / t`, in floats.

    In SQL: `tensor_reciprocal(t)`, with:

    - `t`: The tensors.
    """
    return run("reciprocal", rows(t))


def floor_divide(a: Any, b: Any) -> Column:
    """`a / b`, rounded down. An integer divided by 0 is 0, as in NumPy.

    In SQL: `tensor_floor_divide(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("floor_divide", *aligned(a, b))


def remainder(a: Any, b: Any) -> Column:
    """`a % b`, which has the sign of `b`, unlike SQL's for plain numbers.

    In SQL: `tensor_remainder(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("remainder", *aligned(a, b))


def copysign(a: Any, b: Any) -> Column:
    """The size of `a` with the sign of `b`.

    In SQL: `tensor_copysign(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("copysign", *aligned(a, b))


def hypot(a: Any, b: Any) -> Column:
    """`sqrt(a * a + b * b)`, without overflow.

    In SQL: `tensor_hypot(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("hypot", *aligned(a, b))


def nextafter(a: Any, b: Any) -> Column:
    """The float next to `a` in the direction of `b`.

    In SQL: `tensor_nextafter(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("nextafter", *aligned(a, b))


def nan_to_num(t: Any, nan: float = 0, posinf: float | None = None, neginf: float | None = None) -> Column:
    """Replaces NaN and the infinities.

    In SQL: `tensor_nan_to_num(t [, nan [, posinf [, neginf]]])`, with:

    - `t`: The tensors.
    - `nan`: What replaces NaN. By default `0`.
    - `posinf`: What replaces infinity. By default the type's largest number.
    - `neginf`: The same for minus infinity.
    """
    return run("nan_to_num", rows(t), *literals(nan, posinf, neginf))


def floor(t: Any) -> Column:
    """Rounds down.

    In SQL: `tensor_floor(t)`, with:

    - `t`: The tensors.
    """
    return run("floor", rows(t))


def ceil(t: Any) -> Column:
    """Rounds up.

    In SQL: `tensor_ceil(t)`, with:

    - `t`: The tensors.
    """
    return run("ceil", rows(t))


def trunc(t: Any) -> Column:
    """Rounds towards 0.

    In SQL: `tensor_trunc(t)`, with:

    - `t`: The tensors.
    """
    return run("trunc", rows(t))


def round(t: Any, decimals: int = 0) -> Column:
    """Rounds, halves to the even neighbour.

    In SQL: `tensor_round(t [, decimals])`, with:

    - `t`: The tensors.
    - `decimals`: The places after the point. Negatives round to tens and so on. By default `0`.
    """
    return run("round", rows(t), *literals(decimals))


def where(condition: Any, a: Any, b: Any) -> Column:
    """Elements of `a` where the condition holds, and of `b` elsewhere.

    In SQL: `tensor_where(condition, a, b)`, with:

    - `condition`: Booleans, or numbers that count if they are not 0.
    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("where", *aligned(condition, a, b))


def one_hot(t: Any, depth: int, dtype: Any = None) -> Column:
    """A new last axis with 1 at each class number.

    In SQL: `tensor_one_hot(t, depth [, dtype])`, with:

    - `t`: Class numbers.
    - `depth`: The number of classes.
    - `dtype`: The element type. By default `float32`.
    """
    return run("one_hot", rows(t), literal(depth), *literals(named_dtype(dtype)))


def sqrt(t: Any) -> Column:
    """The square root.

    In SQL: `tensor_sqrt(t)`, with:

    - `t`: The tensors.
    """
    return run("sqrt", rows(t))


def exp(t: Any) -> Column:
    """The exponential.

    In SQL: `tensor_exp(t)`, with:

    - `t`: The tensors.
    """
    return run("exp", rows(t))


def expm1(t: Any) -> Column:
    """`exp(t) - 1`, exact near 0.

    In SQL: `tensor_expm1(t)`, with:

    - `t`: The tensors.
    """
    return run("expm1", rows(t))


def log(t: Any) -> Column:
    """The natural logarithm.

    In SQL: `tensor_log(t)`, with:

    - `t`: The tensors.
    """
    return run("log", rows(t))


def log1p(t: Any) -> Column:
    """`log(1 + t)`, exact near 0.

    In SQL: `tensor_log1p(t)`, with:

    - `t`: The tensors.
    """
    return run("log1p", rows(t))


def log2(t: Any) -> Column:
    """The logarithm to the base 2.

    In SQL: `tensor_log2(t)`, with:

    - `t`: The tensors.
    """
    return run("log2", rows(t))


def log10(t: Any) -> Column:
    """The logarithm to the base 10.

    In SQL: `tensor_log10(t)`, with:

    - `t`: The tensors.
    """
    return run("log10", rows(t))


def logaddexp(a: Any, b: Any) -> Column:
    """`log(exp(a) + exp(b))`, without overflow.

    In SQL: `tensor_logaddexp(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("logaddexp", *aligned(a, b))


def sigmoid(t: Any) -> Column:
    """`1 / (1 + exp(-t))`.

    In SQL: `tensor_sigmoid(t)`, with:

    - `t`: The tensors.
    """
    return run("sigmoid", rows(t))


def softmax(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """The softmax over axes.

    In SQL: `tensor_softmax(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default the last.
    """
    return run("softmax", rows(t), *axes_and_options(axes, axis))


def log_softmax(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """The logarithm of the softmax, which stays finite where that is 0.

    In SQL: `tensor_log_softmax(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default the last.
    """
    return run("log_softmax", rows(t), *axes_and_options(axes, axis))


def sin(t: Any) -> Column:
    """The sine, of radians.

    In SQL: `tensor_sin(t)`, with:

    - `t`: The tensors.
    """
    return run("sin", rows(t))


def cos(t: Any) -> Column:
    """The cosine, of radians.

    In SQL: `tensor_cos(t)`, with:

    - `t`: The tensors.
    """
    return run("cos", rows(t))


def tan(t: Any) -> Column:
    """The tangent, of radians.

    In SQL: `tensor_tan(t)`, with:

    - `t`: The tensors.
    """
    return run("tan", rows(t))


def asin(t: Any) -> Column:
    """The inverse sine.

    In SQL: `tensor_asin(t)`, with:

    - `t`: The tensors.
    """
    return run("asin", rows(t))


def acos(t: Any) -> Column:
    """The inverse cosine.

    In SQL: `tensor_acos(t)`, with:

    - `t`: The tensors.
    """
    return run("acos", rows(t))


def atan(t: Any) -> Column:
    """The inverse tangent.

    In SQL: `tensor_atan(t)`, with:

    - `t`: The tensors.
    """
    return run("atan", rows(t))


def atan2(a: Any, b: Any) -> Column:
    """The angle of the point whose y is `a` and whose x is `b`.

    In SQL: `tensor_atan2(a, b)`, with:

    - `a`: The first operand.
    - `b`: The second operand.
    """
    return run("atan2", *aligned(a, b))


def sinh(t: Any) -> Column:
    """The hyperbolic sine.

    In SQL: `tensor_sinh(t)`, with:

    - `t`: The tensors.
    """
    return run("sinh", rows(t))


def cosh(t: Any) -> Column:
    """The hyperbolic cosine.

    In SQL: `tensor_cosh(t)`, with:

    - `t`: The tensors.
    """
    return run("cosh", rows(t))


def tanh(t: Any) -> Column:
    """The hyperbolic tangent.

    In SQL: `tensor_tanh(t)`, with:

    - `t`: The tensors.
    """
    return run("tanh", rows(t))


def asinh(t: Any) -> Column:
    """The inverse hyperbolic sine.

    In SQL: `tensor_asinh(t)`, with:

    - `t`: The tensors.
    """
    return run("asinh", rows(t))


def acosh(t: Any) -> Column:
    """The inverse hyperbolic cosine.

    In SQL: `tensor_acosh(t)`, with:

    - `t`: The tensors.
    """
    return run("acosh", rows(t))


def atanh(t: Any) -> Column:
    """The inverse hyperbolic tangent.

    In SQL: `tensor_atanh(t)`, with:

    - `t`: The tensors.
    """
    return run("atanh", rows(t))


def sort(t: Any, *axes: int | str, axis: int = -1, descending: bool | None = None) -> Column:
    """The elements in order along an axis. NaN is above every number, and text goes by its bytes.

    In SQL: `tensor_sort(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: The one axis to work along. By default `-1`.
    - `descending`: An option. Puts the largest first.
    """
    return run("sort", rows(t), *axes_and_options(axes, one_axis(axes, axis), descending=descending))


def argsort(t: Any, *axes: int | str, axis: int = -1, descending: bool | None = None) -> Column:
    """The positions that would sort. Equal elements keep their order.

    In SQL: `tensor_argsort(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: The one axis to work along. By default `-1`.
    - `descending`: An option. Puts the largest first.
    """
    return run("argsort", rows(t), *axes_and_options(axes, one_axis(axes, axis), descending=descending))


def top_k(t: Any, k: int, axis: int = -1) -> Column:
    """The largest elements, largest first. Of a sparse vector, a list of its largest stored entries.

    In SQL: `tensor_top_k(t, k [, axis])`, with:

    - `t`: The tensors.
    - `k`: How many to keep. A shorter axis gives all it has.
    - `axis`: The axis to work along. By default `-1`.
    """
    return run("top_k", rows(t), literal(k), *literals(axis))


def arg_top_k(t: Any, k: int, axis: int = -1) -> Column:
    """The positions of `tensor_top_k`. Among equals the first comes first.

    In SQL: `tensor_arg_top_k(t, k [, axis])`, with:

    - `t`: The tensors.
    - `k`: How many to keep. A shorter axis gives all it has.
    - `axis`: The axis to work along. By default `-1`.
    """
    return run("arg_top_k", rows(t), literal(k), *literals(axis))


def unique(t: Any) -> Column:
    """The distinct elements in order, as a list.

    In SQL: `tensor_unique(t)`, with:

    - `t`: The tensors.
    """
    return run("unique", rows(t))


def unique_counts(t: Any) -> Column:
    """How often each of `tensor_unique` occurs.

    In SQL: `tensor_unique_counts(t)`, with:

    - `t`: The tensors.
    """
    return run("unique_counts", rows(t))


def unique_indices(t: Any) -> Column:
    """The flat position at which each of `tensor_unique` first occurs.

    In SQL: `tensor_unique_indices(t)`, with:

    - `t`: The tensors.
    """
    return run("unique_indices", rows(t))


def unique_inverse(t: Any) -> Column:
    """For each element, its position in `tensor_unique`.

    In SQL: `tensor_unique_inverse(t)`, with:

    - `t`: The tensors.
    """
    return run("unique_inverse", rows(t))


def compress(condition: Any, t: Any, axis: int | None = None) -> Column:
    """The items at which the condition holds. A mask without an axis gives a list of elements, as NumPy's `t[mask]`
    does.

    In SQL: `tensor_compress(condition, t [, axis])`, with:

    - `condition`: A vector as long as the axis, or a mask of the shape of `t`.
    - `t`: The tensors.
    - `axis`: By default the last.
    """
    return run("compress", *aligned(condition, t), *literals(axis))


def nonzero(t: Any) -> Column:
    """The coordinates of what is not zero, with a line for each axis.

    In SQL: `tensor_nonzero(t)`, with:

    - `t`: The tensors.
    """
    return run("nonzero", rows(t))


def flatnonzero(t: Any) -> Column:
    """The flat positions of what is not zero, as a list.

    In SQL: `tensor_flatnonzero(t)`, with:

    - `t`: The tensors.
    """
    return run("flatnonzero", rows(t))


def bincount(t: Any, length: int) -> Column:
    """How often each integer occurs.

    In SQL: `tensor_bincount(t, length)`, with:

    - `t`: The tensors.
    - `length`: One more than the largest integer allowed.
    """
    return run("bincount", rows(t), literal(length))


def histogram(t: Any, bins: int, low: float, high: float) -> Column:
    """The counts in equal bins. NaN and what lies outside are left out.

    In SQL: `tensor_histogram(t, bins, low, high)`, with:

    - `t`: The tensors.
    - `bins`: The number of bins, of equal width.
    - `low`: Where the first starts.
    - `high`: Where the last ends, which it includes.
    """
    return run("histogram", rows(t), literal(bins), literal(low), literal(high))


def cumsum(
    t: Any,
    *axes: int | str,
    axis: int = -1,
    include_initial: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The running sum along an axis.

    In SQL: `tensor_cumsum(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: The one axis to work along. By default `-1`.
    - `include_initial`: An option. Starts with the total of nothing.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run(
        "cumsum",
        rows(t),
        *axes_and_options(axes, one_axis(axes, axis), include_initial=include_initial, skipnan=skipnan),
    )


def cumprod(
    t: Any,
    *axes: int | str,
    axis: int = -1,
    include_initial: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The running product.

    In SQL: `tensor_cumprod(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: The one axis to work along. By default `-1`.
    - `include_initial`: An option. Starts with the total of nothing.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run(
        "cumprod",
        rows(t),
        *axes_and_options(axes, one_axis(axes, axis), include_initial=include_initial, skipnan=skipnan),
    )


def diff(t: Any, n: int = 1, axis: int = -1) -> Column:
    """Each element less the one before it.

    In SQL: `tensor_diff(t [, n [, axis]])`, with:

    - `t`: The tensors.
    - `n`: How many times to take it. By default `1`.
    - `axis`: The axis to work along. By default `-1`.
    """
    return run("diff", rows(t), *literals(n, axis))


def sum(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The sum. Integers widen to 64 bits. In every reduction a sparse tensor stays sparse unless every axis goes, so
    divide by `tensor_to_dense(tensor_sum(t, 1, 'keepdims'))`.

    In SQL: `tensor_sum(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("sum", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def mean(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The mean.

    In SQL: `tensor_mean(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("mean", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def min(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The minimum. An empty list gives null.

    In SQL: `tensor_min(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("min", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def max(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The maximum. An empty list gives null.

    In SQL: `tensor_max(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("max", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def prod(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The product.

    In SQL: `tensor_prod(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("prod", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def std(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    ddof: int | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The standard deviation.

    In SQL: `tensor_std(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `ddof`: An option. What is taken from the count. By default `0`.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("std", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ddof=ddof, skipnan=skipnan))


def var(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    ddof: int | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The variance.

    In SQL: `tensor_var(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `ddof`: An option. What is taken from the count. By default `0`.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("var", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ddof=ddof, skipnan=skipnan))


def median(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The median. An empty list gives NaN.

    In SQL: `tensor_median(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("median", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def quantile(
    t: Any,
    q: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The quantile, by linear interpolation.

    In SQL: `tensor_quantile(t, q [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `q`: A share from 0 to 1, or a list of them, which gives a new first axis.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("quantile", rows(t), literal(q), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def logsumexp(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """`log(sum(exp(t)))`, without overflow.

    In SQL: `tensor_logsumexp(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("logsumexp", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def argmax(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The first position of the maximum.

    In SQL: `tensor_argmax(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("argmax", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def argmin(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The first position of the minimum.

    In SQL: `tensor_argmin(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("argmin", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def any(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """Whether any element is true or non-zero.

    In SQL: `tensor_any(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("any", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def all(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """Whether every element is true or non-zero.

    In SQL: `tensor_all(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("all", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def count_nonzero(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    skipnan: bool | None = None,
) -> Column:
    """How many elements are true or non-zero.

    In SQL: `tensor_count_nonzero(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("count_nonzero", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, skipnan=skipnan))


def norm(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    keepdims: bool | None = None,
    ord: float | str | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The Euclidean norm, or that of `ord`. An empty list gives 0. Spectral norms are not offered.

    In SQL: `tensor_norm(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    - `keepdims`: An option. Keeps the axes, with size 1.
    - `ord`: An option. A number, `inf` or `fro`, as for `numpy.linalg.norm`.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("norm", rows(t), *axes_and_options(axes, axis, keepdims=keepdims, ord=ord, skipnan=skipnan))


def normalize(t: Any, *axes: Axes, axis: Axes = None) -> Column:
    """Scales to a Euclidean length of 1 over axes. A zero tensor stays zero.

    In SQL: `tensor_normalize(t [, axis...])`, with:

    - `t`: The tensors.
    - `axis`: By default all.
    """
    return run("normalize", rows(t), *axes_and_options(axes, axis))


def stack_agg(t: Any) -> Column:
    """Stacks a group's tensors along a new first axis, in the order of an ORDER BY inside the call. Every aggregate
    skips null rows.

    In SQL: `tensor_stack_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("stack_agg", rows(t))


def concat_agg(t: Any) -> Column:
    """Concatenates a group's tensors along their first axis, in the order of an ORDER BY inside the call.

    In SQL: `tensor_concat_agg(t)`, with:

    - `t`: The tensors.
    """
    return run("concat_agg", rows(t))


def sum_agg(t: Any, *axes: Axes | str, axis: Axes = None, skipnan: bool | None = None) -> Column:
    """The sum at each position. Floats are added up in `float64`, and fixed `float64` ones with compensation.

    In SQL: `tensor_sum_agg(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: Axes to reduce together with the rows, which may then differ in size there.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("sum_agg", rows(t), *axes_and_options(axes, axis, skipnan=skipnan))


def mean_agg(t: Any, *axes: Axes | str, axis: Axes = None, skipnan: bool | None = None) -> Column:
    """The mean at each position, or with `(image, 0, 1)` of each channel. Over ragged rows, a position counts only the
    rows that have it.

    In SQL: `tensor_mean_agg(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: Axes to reduce together with the rows, which may then differ in size there.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("mean_agg", rows(t), *axes_and_options(axes, axis, skipnan=skipnan))


def min_agg(t: Any, *axes: Axes | str, axis: Axes = None, skipnan: bool | None = None) -> Column:
    """The minimum at each position.

    In SQL: `tensor_min_agg(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: Axes to reduce together with the rows, which may then differ in size there.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("min_agg", rows(t), *axes_and_options(axes, axis, skipnan=skipnan))


def max_agg(t: Any, *axes: Axes | str, axis: Axes = None, skipnan: bool | None = None) -> Column:
    """The maximum at each position.

    In SQL: `tensor_max_agg(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: Axes to reduce together with the rows, which may then differ in size there.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("max_agg", rows(t), *axes_and_options(axes, axis, skipnan=skipnan))


def std_agg(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    ddof: int | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The standard deviation at each position. Unless the layout is fixed, it holds a group's rows in memory.

    In SQL: `tensor_std_agg(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: Axes to reduce together with the rows, which may then differ in size there.
    - `ddof`: An option. What is taken from the count. By default `0`.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("std_agg", rows(t), *axes_and_options(axes, axis, ddof=ddof, skipnan=skipnan))


def var_agg(
    t: Any,
    *axes: Axes | str,
    axis: Axes = None,
    ddof: int | None = None,
    skipnan: bool | None = None,
) -> Column:
    """The variance at each position, held as `tensor_std_agg` is.

    In SQL: `tensor_var_agg(t [, axis... [, options]])`, with:

    - `t`: The tensors.
    - `axis`: Axes to reduce together with the rows, which may then differ in size there.
    - `ddof`: An option. What is taken from the count. By default `0`.
    - `skipnan`: An option. Leaves NaN out.
    """
    return run("var_agg", rows(t), *axes_and_options(axes, axis, ddof=ddof, skipnan=skipnan))


def cov_agg(t: Any, *options: str, ddof: int | None = None) -> Column:
    """The covariance matrix of vectors, in `float64`.

    In SQL: `tensor_cov_agg(t [, options])`, with:

    - `t`: The tensors.
    - `ddof`: An option. What is taken from the count. By default `1`.
    """
    return run("cov_agg", rows(t), *axes_and_options(options, None, ddof=ddof))
