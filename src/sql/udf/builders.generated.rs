// Generated from the function table by `TENSORCOL_BLESS=1 cargo test generated`.
builders! {
    /// `tensor(json_or_list [, dtype])`: A dense tensor from JSON text (64-bit elements by default) or from a
    /// rectangular list. A column of lists gives variable-shape tensors.
    tensor;
    /// `tensor_ragged(json_or_list [, dtype [, ragged_rank [, inner_shape]]])`: A ragged tensor, by the rules and
    /// default types of TensorFlow's `ragged.constant`. NULL means that an argument is not given.
    tensor_ragged;
    /// `tensor_sparse(indices, values, dim...)`: A sparse tensor. Entries are sorted and duplicates added up.
    tensor_sparse;
    /// `tensor_full(shape, value [, dtype])`: A tensor of one shape filled with a value.
    tensor_full;
    /// `tensor_arange(start [, stop [, step]])`: A list of evenly spaced `int64` or `float64`. The bounds may come from
    /// columns.
    tensor_arange;
    /// `tensor_linspace(start, stop [, num [, endpoint]])`: So many evenly spaced floats. The bounds may come from
    /// columns.
    tensor_linspace;
    /// `tensor_eye(n [, m [, k [, dtype]]])`: A matrix with ones on a diagonal.
    tensor_eye;
    /// `tensor_meshgrid(a [, a... [, options]])`: A grid of coordinates for each vector, stacked on a new first axis.
    tensor_meshgrid;
    /// `tensor_full_like(t, value [, dtype])`: Tensors of the same shapes, filled with a value.
    tensor_full_like;
    /// `tensor_broadcast_to(t, dim...)`: Stretches to a shape.
    tensor_broadcast_to;
    /// `tensor_tril(t [, k])`: Zeroes what lies above a diagonal of the last two axes.
    tensor_tril;
    /// `tensor_triu(t [, k])`: Zeroes what lies below it.
    tensor_triu;
    /// `tensor_repeat(t, repeats [, axis])`: Repeats each item.
    tensor_repeat;
    /// `tensor_tile(t, reps...)`: Repeats the whole.
    tensor_tile;
    /// `tensor_roll(t, shift [, axis])`: Rotates the items.
    tensor_roll;
    /// `tensor_windows(t, size [, step [, axis]])`: Sliding windows, and then their items. Where sizes vary, a row that
    /// is too short has none.
    tensor_windows;
    /// `tensor_random_uniform(key, dim...)`: `float32` from 0 to below 1. A key gives the same tensor on every machine.
    tensor_random_uniform;
    /// `tensor_random_normal(key, dim...)`: The same from the standard normal distribution.
    tensor_random_normal;
    /// `tensor_shape(t)`: The shape as a list. For a ragged tensor it is the bounding shape.
    tensor_shape;
    /// `tensor_rank(t)`: The number of axes.
    tensor_rank;
    /// `tensor_size(t)`: The number of elements, unstored ones included.
    tensor_size;
    /// `tensor_dtype(t)`: The element type, under NumPy's name.
    tensor_dtype;
    /// `tensor_type(t)`: The layout, element type and sizes of the column, with `?` for a size that varies.
    tensor_type;
    /// `tensor_nnz(t)`: The stored entries of a sparse tensor, or the non-zero elements of any other.
    tensor_nnz;
    /// `tensor_get(t, index...)`: One element. Indices may come from columns, and an unstored entry is 0.
    tensor_get;
    /// `tensor_indices(t)`: The flat indices of a sparse tensor's stored entries, as a list.
    tensor_indices;
    /// `tensor_values(t)`: The stored elements in row-major order, as a flat list.
    tensor_values;
    /// `tensor_cast(t, dtype)`: Changes the element type. Fractions are cut off; a value out of range is an error.
    tensor_cast;
    /// `tensor_to_dense(t)`: Fills unstored entries with zero, or pads a ragged tensor to its bounding shape.
    tensor_to_dense;
    /// `tensor_to_sparse(t)`: Stores the non-zero elements of a dense tensor, or all elements of a ragged one.
    tensor_to_sparse;
    /// `tensor_to_list(t)`: Ordinary nested lists, for SQL's list functions and operators.
    tensor_to_list;
    /// `tensor_to_json(t)`: JSON text, as `--format jsonl` prints it.
    tensor_to_json;
    /// `tensor_fill_null(t, value)`: Replaces null elements with a value, and null lists with empty ones. A null row
    /// stays null.
    tensor_fill_null;
    /// `tensor_slice(t, index)`: NumPy's basic indexing, given as text. `t['...']` is the same.
    tensor_slice;
    /// `tensor_reshape(t, dim...)`: Another shape for the same elements. Nothing is copied.
    tensor_reshape;
    /// `tensor_transpose(t [, axis...])`: Puts the axes in the given order.
    tensor_transpose;
    /// `tensor_moveaxis(t, source, destination)`: Moves one axis, and leaves the others in order.
    tensor_moveaxis;
    /// `tensor_flip(t [, axis...])`: Reverses the given axes.
    tensor_flip;
    /// `tensor_squeeze(t [, axis...])`: Drops axes of size 1. Where sizes vary by row, the axes must be named.
    tensor_squeeze;
    /// `tensor_expand_dims(t, axis [, axis...])`: Adds axes of size 1.
    tensor_expand_dims;
    /// `tensor_take(t, indices [, axis])`: The given positions along an axis, like `numpy.take`.
    tensor_take;
    /// `tensor_crop(t, corner, size [, ...])`: A window on the leading axes. Write `(t, y, x, height, width)` or `(t,
    /// [y, x], [height, width])`.
    tensor_crop;
    /// `tensor_pad(t, widths [, mode [, value]])`: Adds a border, like `numpy.pad`.
    tensor_pad;
    /// `tensor_shuffle(t, seed, axis... [, options])`: Permutes axes inside each row, the same way in every row.
    tensor_shuffle;
    /// `tensor_stack(a, ... [, axis])`: Joins tensors along a new axis, by default 0.
    tensor_stack;
    /// `tensor_concat(a, ... [, axis])`: Joins tensors along an existing axis, by default 0. An axis needs two or more
    /// tensors.
    tensor_concat;
    /// `tensor_unstack(t [, axis])`: A list of the tensors along an axis. `unnest` makes rows of them.
    tensor_unstack;
    /// `tensor_pad_to(t, length [, value [, pad_side [, cut_side]]])`: Pads or cuts to a length. The result is fixed
    /// once every ragged axis has one.
    tensor_pad_to;
    /// `tensor_pad_mask(t, length [, pad_side [, cut_side]])`: True where `tensor_pad_to` keeps an item, and false
    /// where it pads.
    tensor_pad_mask;
    /// `tensor_trim(t [, padding [, options]])`: Strips trailing padding, into a ragged tensor.
    tensor_trim;
    /// `tensor_row_lengths(t [, axis])`: The length of each list on an axis.
    tensor_row_lengths;
    /// `tensor_bounding_shape(t)`: The smallest dense shape that holds the tensor, as a list.
    tensor_bounding_shape;
    /// `tensor_merge_dims(t, axis...)`: Joins a run of axes into one.
    tensor_merge_dims;
    /// `tensor_decode_image(bytes [, mode [, options]])`: A JPEG, PNG, WebP or GIF as `uint8` [height, width,
    /// channels], turned as its EXIF says.
    tensor_decode_image;
    /// `tensor_encode_image(t, format [, options])`: The bytes of a file that holds a `uint8` image.
    tensor_encode_image;
    /// `tensor_image_shape(bytes [, options])`: The height and width that decoding would give, and the stored channels,
    /// from the header alone.
    tensor_image_shape;
    /// `tensor_resize(t, height, width [, method])`: Resizes the first two axes of `uint8` or floats as Pillow does.
    /// `nearest` takes any masks.
    tensor_resize;
    /// `tensor_resize_shorter(t, size [, method])`: Resizes the shorter side, and the longer in proportion, rounded
    /// down.
    tensor_resize_shorter;
    /// `tensor_center_crop(t, height, width)`: The window in the middle, placed as torchvision places it. A smaller
    /// image is an error.
    tensor_center_crop;
    /// `tensor_from_text(text)`: The code points of each text.
    tensor_from_text;
    /// `tensor_to_text(t)`: The text that the code points on the last axis spell.
    tensor_to_text;
    /// `tensor_tokenize(text, tokenizer [, options])`: Token numbers. The tokenizer is loaded once per query, without
    /// its padding and truncation.
    tensor_tokenize;
    /// `tensor_detokenize(t, tokenizer [, options])`: The text that token numbers spell.
    tensor_detokenize;
    /// `label_name(id [, names])`: The name of a class number. By default the names come from the column's metadata.
    label_name;
    /// `label_id(name, names)`: The number of a class name. The result carries the names in its metadata.
    label_id;
    /// `tensor_equal(a, b [, equal_nan])`: Whether shapes and values are the same, across layouts and element types.
    /// SQL's `=` is the same.
    tensor_equal;
    /// `tensor_identical(a, b)`: Like `tensor_equal`, but element type, layout and stored entries must be the same too.
    tensor_identical;
    /// `tensor_allclose(a, b [, rtol [, atol [, equal_nan]]])`: Like `numpy.allclose`.
    tensor_allclose;
    /// `tensor_greater(a, b)`: `a > b`, as booleans.
    tensor_greater;
    /// `tensor_less(a, b)`: `a < b`, as booleans.
    tensor_less;
    /// `tensor_eq(a, b)`: Whether each pair of elements is equal, like NumPy's `==`. It takes text too.
    tensor_eq;
    /// `tensor_ne(a, b)`: Whether each pair of elements differs, like NumPy's `!=`.
    tensor_ne;
    /// `tensor_greater_equal(a, b)`: `a >= b`, as booleans.
    tensor_greater_equal;
    /// `tensor_less_equal(a, b)`: `a <= b`, as booleans.
    tensor_less_equal;
    /// `tensor_isclose(a, b [, rtol [, atol [, equal_nan]]])`: Whether `abs(a - b) <= atol + rtol * abs(b)`.
    tensor_isclose;
    /// `tensor_isnan(t)`: Whether each element is NaN.
    tensor_isnan;
    /// `tensor_isinf(t)`: Whether each element is an infinity.
    tensor_isinf;
    /// `tensor_isfinite(t)`: Whether each element is neither NaN nor an infinity.
    tensor_isfinite;
    /// `tensor_signbit(t)`: Whether the sign bit is set.
    tensor_signbit;
    /// `tensor_logical_and(a, b)`: Whether both are true or non-zero.
    tensor_logical_and;
    /// `tensor_logical_or(a, b)`: Whether either is true or non-zero.
    tensor_logical_or;
    /// `tensor_logical_xor(a, b)`: Whether exactly one is true or non-zero.
    tensor_logical_xor;
    /// `tensor_logical_not(t)`: Whether each element is false or 0.
    tensor_logical_not;
    /// `tensor_bitwise_and(a, b)`: `a & b`, of integers or booleans.
    tensor_bitwise_and;
    /// `tensor_bitwise_or(a, b)`: The bits that either has, of integers or booleans. SQL writes it with a bar.
    tensor_bitwise_or;
    /// `tensor_bitwise_xor(a, b)`: `a ^ b`, of integers or booleans.
    tensor_bitwise_xor;
    /// `tensor_bitwise_invert(t)`: Inverts each bit of integers or booleans.
    tensor_bitwise_invert;
    /// `tensor_bitwise_count(t)`: The 1 bits of each absolute value, as `uint8`.
    tensor_bitwise_count;
    /// `tensor_left_shift(a, b)`: `a << b`.
    tensor_left_shift;
    /// `tensor_right_shift(a, b)`: `a >> b`.
    tensor_right_shift;
    /// `tensor_packbits(t)`: Packs the last axis into `uint8`, the first element in the highest bit.
    tensor_packbits;
    /// `tensor_unpackbits(t)`: The bits of `uint8` elements, on the last axis.
    tensor_unpackbits;
    /// `tensor_from_bytes(bytes, dtype)`: Reads bytes as a list of little-endian elements. `tensor_reshape` gives it a
    /// shape.
    tensor_from_bytes;
    /// `tensor_to_bytes(t)`: The flat elements as little-endian bytes.
    tensor_to_bytes;
    /// `tensor_add(a, b)`: `a + b`, with broadcasting. Integers wrap around.
    tensor_add;
    /// `tensor_subtract(a, b)`: `a - b`.
    tensor_subtract;
    /// `tensor_multiply(a, b)`: `a * b`. The product is sparse if either is.
    tensor_multiply;
    /// `tensor_divide(a, b)`: `a / b`, in floats. The unstored entries of a sparse `a` stay 0 whatever `b` is, as in
    /// SciPy.
    tensor_divide;
    /// `tensor_maximum(a, b)`: The larger element, or NaN if either is.
    tensor_maximum;
    /// `tensor_minimum(a, b)`: The smaller element, or NaN if either is.
    tensor_minimum;
    /// `tensor_power(a, b)`: `a` to the power `b`.
    tensor_power;
    /// `tensor_abs(t)`: The absolute value.
    tensor_abs;
    /// `tensor_negative(t)`: `-t`. Integers wrap around.
    tensor_negative;
    /// `tensor_sign(t)`: -1, 0 or 1.
    tensor_sign;
    /// `tensor_square(t)`: `t * t`.
    tensor_square;
    /// `tensor_reciprocal(t)`: `1 / t`, in floats.
    tensor_reciprocal;
    /// `tensor_floor_divide(a, b)`: `a / b`, rounded down. An integer divided by 0 is 0, as in NumPy.
    tensor_floor_divide;
    /// `tensor_remainder(a, b)`: `a % b`, which has the sign of `b`, unlike SQL's for plain numbers.
    tensor_remainder;
    /// `tensor_copysign(a, b)`: The size of `a` with the sign of `b`.
    tensor_copysign;
    /// `tensor_hypot(a, b)`: `sqrt(a * a + b * b)`, without overflow.
    tensor_hypot;
    /// `tensor_nextafter(a, b)`: The float next to `a` in the direction of `b`.
    tensor_nextafter;
    /// `tensor_nan_to_num(t [, nan [, posinf [, neginf]]])`: Replaces NaN and the infinities.
    tensor_nan_to_num;
    /// `tensor_floor(t)`: Rounds down.
    tensor_floor;
    /// `tensor_ceil(t)`: Rounds up.
    tensor_ceil;
    /// `tensor_trunc(t)`: Rounds towards 0.
    tensor_trunc;
    /// `tensor_round(t [, decimals])`: Rounds, halves to the even neighbour.
    tensor_round;
    /// `tensor_clip(t, low, high)`: Limits elements to a range.
    tensor_clip;
    /// `tensor_where(condition, a, b)`: Elements of `a` where the condition holds, and of `b` elsewhere.
    tensor_where;
    /// `tensor_one_hot(t, depth [, dtype])`: A new last axis with 1 at each class number.
    tensor_one_hot;
    /// `tensor_sqrt(t)`: The square root.
    tensor_sqrt;
    /// `tensor_exp(t)`: The exponential.
    tensor_exp;
    /// `tensor_expm1(t)`: `exp(t) - 1`, exact near 0.
    tensor_expm1;
    /// `tensor_log(t)`: The natural logarithm.
    tensor_log;
    /// `tensor_log1p(t)`: `log(1 + t)`, exact near 0.
    tensor_log1p;
    /// `tensor_log2(t)`: The logarithm to the base 2.
    tensor_log2;
    /// `tensor_log10(t)`: The logarithm to the base 10.
    tensor_log10;
    /// `tensor_logaddexp(a, b)`: `log(exp(a) + exp(b))`, without overflow.
    tensor_logaddexp;
    /// `tensor_sigmoid(t)`: `1 / (1 + exp(-t))`.
    tensor_sigmoid;
    /// `tensor_softmax(t [, axis...])`: The softmax over axes.
    tensor_softmax;
    /// `tensor_log_softmax(t [, axis...])`: The logarithm of the softmax, which stays finite where that is 0.
    tensor_log_softmax;
    /// `tensor_sin(t)`: The sine, of radians.
    tensor_sin;
    /// `tensor_cos(t)`: The cosine, of radians.
    tensor_cos;
    /// `tensor_tan(t)`: The tangent, of radians.
    tensor_tan;
    /// `tensor_asin(t)`: The inverse sine.
    tensor_asin;
    /// `tensor_acos(t)`: The inverse cosine.
    tensor_acos;
    /// `tensor_atan(t)`: The inverse tangent.
    tensor_atan;
    /// `tensor_atan2(a, b)`: The angle of the point whose y is `a` and whose x is `b`.
    tensor_atan2;
    /// `tensor_sinh(t)`: The hyperbolic sine.
    tensor_sinh;
    /// `tensor_cosh(t)`: The hyperbolic cosine.
    tensor_cosh;
    /// `tensor_tanh(t)`: The hyperbolic tangent.
    tensor_tanh;
    /// `tensor_asinh(t)`: The inverse hyperbolic sine.
    tensor_asinh;
    /// `tensor_acosh(t)`: The inverse hyperbolic cosine.
    tensor_acosh;
    /// `tensor_atanh(t)`: The inverse hyperbolic tangent.
    tensor_atanh;
    /// `tensor_sort(t [, axis... [, options]])`: The elements in order along an axis. NaN is above every number, and
    /// text goes by its bytes.
    tensor_sort;
    /// `tensor_argsort(t [, axis... [, options]])`: The positions that would sort. Equal elements keep their order.
    tensor_argsort;
    /// `tensor_top_k(t, k [, axis])`: The largest elements, largest first. Of a sparse vector, a list of its largest
    /// stored entries.
    tensor_top_k;
    /// `tensor_arg_top_k(t, k [, axis])`: The positions of `tensor_top_k`. Among equals the first comes first.
    tensor_arg_top_k;
    /// `tensor_take_along_axis(t, indices [, axis])`: From each line, the elements at that line's positions.
    tensor_take_along_axis;
    /// `tensor_searchsorted(a, v [, side])`: Where each element of `v` would go in `a`.
    tensor_searchsorted;
    /// `tensor_isin(t, test_elements)`: Whether each element is in the set.
    tensor_isin;
    /// `tensor_unique(t)`: The distinct elements in order, as a list.
    tensor_unique;
    /// `tensor_unique_counts(t)`: How often each of `tensor_unique` occurs.
    tensor_unique_counts;
    /// `tensor_unique_indices(t)`: The flat position at which each of `tensor_unique` first occurs.
    tensor_unique_indices;
    /// `tensor_unique_inverse(t)`: For each element, its position in `tensor_unique`.
    tensor_unique_inverse;
    /// `tensor_compress(condition, t [, axis])`: The items at which the condition holds. A mask without an axis gives a
    /// list of elements, as NumPy's `t[mask]` does.
    tensor_compress;
    /// `tensor_nonzero(t)`: The coordinates of what is not zero, with a line for each axis.
    tensor_nonzero;
    /// `tensor_flatnonzero(t)`: The flat positions of what is not zero, as a list.
    tensor_flatnonzero;
    /// `tensor_bincount(t, length)`: How often each integer occurs.
    tensor_bincount;
    /// `tensor_histogram(t, bins, low, high)`: The counts in equal bins. NaN and what lies outside are left out.
    tensor_histogram;
    /// `tensor_cumsum(t [, axis... [, options]])`: The running sum along an axis.
    tensor_cumsum;
    /// `tensor_cumprod(t [, axis... [, options]])`: The running product.
    tensor_cumprod;
    /// `tensor_diff(t [, n [, axis]])`: Each element less the one before it.
    tensor_diff;
    /// `tensor_sum(t [, axis... [, options]])`: The sum. Integers widen to 64 bits. In every reduction a sparse tensor
    /// stays sparse unless every axis goes, so divide by `tensor_to_dense(tensor_sum(t, 1, 'keepdims'))`.
    tensor_sum;
    /// `tensor_mean(t [, axis... [, options]])`: The mean.
    tensor_mean;
    /// `tensor_min(t [, axis... [, options]])`: The minimum. An empty list gives null.
    tensor_min;
    /// `tensor_max(t [, axis... [, options]])`: The maximum. An empty list gives null.
    tensor_max;
    /// `tensor_prod(t [, axis... [, options]])`: The product.
    tensor_prod;
    /// `tensor_std(t [, axis... [, options]])`: The standard deviation.
    tensor_std;
    /// `tensor_var(t [, axis... [, options]])`: The variance.
    tensor_var;
    /// `tensor_median(t [, axis... [, options]])`: The median. An empty list gives NaN.
    tensor_median;
    /// `tensor_quantile(t, q [, axis... [, options]])`: The quantile, by linear interpolation.
    tensor_quantile;
    /// `tensor_logsumexp(t [, axis... [, options]])`: `log(sum(exp(t)))`, without overflow.
    tensor_logsumexp;
    /// `tensor_argmax(t [, axis... [, options]])`: The first position of the maximum.
    tensor_argmax;
    /// `tensor_argmin(t [, axis... [, options]])`: The first position of the minimum.
    tensor_argmin;
    /// `tensor_any(t [, axis... [, options]])`: Whether any element is true or non-zero.
    tensor_any;
    /// `tensor_all(t [, axis... [, options]])`: Whether every element is true or non-zero.
    tensor_all;
    /// `tensor_count_nonzero(t [, axis... [, options]])`: How many elements are true or non-zero.
    tensor_count_nonzero;
    /// `tensor_norm(t [, axis... [, options]])`: The Euclidean norm, or that of `ord`. An empty list gives 0. Spectral
    /// norms are not offered.
    tensor_norm;
    /// `tensor_dot(a, b)`: Like `numpy.dot`, but integers widen to 64 bits. Either side may be sparse.
    tensor_dot;
    /// `tensor_matmul(a, b)`: Like `numpy.matmul`, but integers widen to 64 bits. The product is sparse only if both
    /// are.
    tensor_matmul;
    /// `tensor_vecdot(a, b)`: The dot products along the last axis, with the others broadcast.
    tensor_vecdot;
    /// `tensor_tensordot(a, b [, axes])`: Sums products over the last axes of `a` and the first of `b`.
    tensor_tensordot;
    /// `tensor_einsum(subscripts, a [, b])`: Like `numpy.einsum`, but sums of integers widen to 64 bits.
    tensor_einsum;
    /// `tensor_hamming_distance(a, b)`: The bits that differ between integers or booleans of one shape.
    tensor_hamming_distance;
    /// `tensor_cosine_similarity(a, b)`: The cosine between two tensors of one shape, taken flat; 0 if either is zero.
    tensor_cosine_similarity;
    /// `tensor_l2_distance(a, b)`: The Euclidean distance between two tensors of one shape.
    tensor_l2_distance;
    /// `tensor_normalize(t [, axis...])`: Scales to a Euclidean length of 1 over axes. A zero tensor stays zero.
    tensor_normalize;
    /// `tensor_stack_agg(t)`: Stacks a group's tensors along a new first axis, in the order of an ORDER BY inside the
    /// call. Every aggregate skips null rows.
    tensor_stack_agg;
    /// `tensor_concat_agg(t)`: Concatenates a group's tensors along their first axis, in the order of an ORDER BY
    /// inside the call.
    tensor_concat_agg;
    /// `tensor_sum_agg(t [, axis... [, options]])`: The sum at each position. Floats are added up in `float64`, and
    /// fixed `float64` ones with compensation.
    tensor_sum_agg;
    /// `tensor_mean_agg(t [, axis... [, options]])`: The mean at each position, or with `(image, 0, 1)` of each
    /// channel. Over ragged rows, a position counts only the rows that have it.
    tensor_mean_agg;
    /// `tensor_min_agg(t [, axis... [, options]])`: The minimum at each position.
    tensor_min_agg;
    /// `tensor_max_agg(t [, axis... [, options]])`: The maximum at each position.
    tensor_max_agg;
    /// `tensor_std_agg(t [, axis... [, options]])`: The standard deviation at each position. Unless the layout is
    /// fixed, it holds a group's rows in memory.
    tensor_std_agg;
    /// `tensor_var_agg(t [, axis... [, options]])`: The variance at each position, held as `tensor_std_agg` is.
    tensor_var_agg;
    /// `tensor_cov_agg(t [, options])`: The covariance matrix of vectors, in `float64`.
    tensor_cov_agg;
    /// `shuffle_key(seed, column [, column...])`: A stable 64-bit hash of the columns, for ORDER BY and for splits that
    /// stay put as data grows.
    shuffle_key;
}
