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
    /// `tensor_flip(t [, axis...])`: Reverses the given axes.
    tensor_flip;
    /// `tensor_squeeze(t [, axis...])`: Drops axes of size 1. Where sizes vary by row, the axes must be named.
    tensor_squeeze;
    /// `tensor_expand_dims(t, axis [, axis...])`: Adds axes of size 1.
    tensor_expand_dims;
    /// `tensor_take(t, indices [, axis])`: The given positions along an axis, like `numpy.take`.
    tensor_take;
    /// `tensor_crop(t, corner, size [, ...])`: A window of a fixed size on the leading axes. Write `(t, y, x, height,
    /// width)` or `(t, [y, x], [height, width])`.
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
    /// `tensor_from_text(text)`: The code points of each text.
    tensor_from_text;
    /// `tensor_to_text(t)`: The text that the code points on the last axis spell.
    tensor_to_text;
    /// `tensor_tokenize(text, tokenizer [, options])`: Token numbers. The tokenizer is loaded once per query.
    tensor_tokenize;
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
    /// `tensor_sqrt(t)`: The square root.
    tensor_sqrt;
    /// `tensor_exp(t)`: The exponential.
    tensor_exp;
    /// `tensor_log(t)`: The natural logarithm.
    tensor_log;
    /// `tensor_round(t [, decimals])`: Rounds, halves to the even neighbour.
    tensor_round;
    /// `tensor_clip(t, low, high)`: Limits elements to a range.
    tensor_clip;
    /// `tensor_greater(a, b)`: `a > b`, as booleans.
    tensor_greater;
    /// `tensor_less(a, b)`: `a < b`, as booleans.
    tensor_less;
    /// `tensor_eq(a, b)`: Whether each pair of elements is equal, like NumPy's `==`. It takes text too.
    tensor_eq;
    /// `tensor_ne(a, b)`: Whether each pair of elements differs, like NumPy's `!=`.
    tensor_ne;
    /// `tensor_isnan(t)`: Whether each element is NaN.
    tensor_isnan;
    /// `tensor_where(condition, a, b)`: Elements of `a` where the condition holds, and of `b` elsewhere.
    tensor_where;
    /// `tensor_one_hot(t, depth [, dtype])`: A new last axis with 1 at each class number.
    tensor_one_hot;
    /// `tensor_softmax(t [, axis...])`: The softmax over axes.
    tensor_softmax;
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
    /// `tensor_argmax(t [, axis... [, options]])`: The first position of the maximum.
    tensor_argmax;
    /// `tensor_argmin(t [, axis... [, options]])`: The first position of the minimum.
    tensor_argmin;
    /// `tensor_any(t [, axis... [, options]])`: Whether any element is true or non-zero.
    tensor_any;
    /// `tensor_all(t [, axis... [, options]])`: Whether every element is true or non-zero.
    tensor_all;
    /// `tensor_norm(t [, axis... [, options]])`: The Euclidean norm, or that of `ord`. An empty list gives 0. Spectral
    /// norms are not offered.
    tensor_norm;
    /// `tensor_dot(a, b)`: Like `numpy.dot`, but integers widen to 64 bits. Either side may be sparse.
    tensor_dot;
    /// `tensor_matmul(a, b)`: Like `numpy.matmul`, but integers widen to 64 bits. The product is sparse only if both
    /// are.
    tensor_matmul;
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
    /// `tensor_sum_agg(t)`: The sum at each position. Floats are added up in `float64`, and fixed `float64` ones with
    /// compensation.
    tensor_sum_agg;
    /// `tensor_mean_agg(t)`: The mean at each position. Over ragged rows, a position counts only the rows that have it.
    tensor_mean_agg;
    /// `tensor_min_agg(t)`: The minimum at each position.
    tensor_min_agg;
    /// `tensor_max_agg(t)`: The maximum at each position.
    tensor_max_agg;
    /// `tensor_std_agg(t [, options])`: The standard deviation at each position. Unless the layout is fixed, it holds a
    /// group's rows in memory.
    tensor_std_agg;
    /// `shuffle_key(seed, column [, column...])`: A stable 64-bit hash of the columns, for ORDER BY and for splits that
    /// stay put as data grows.
    shuffle_key;
}
