//! Functions that compare and compute.

use super::constants::required;
use super::{Call, specs};
use crate::compute::Reduction;
use crate::{DType, Result, TensorArray, compute};

specs! { COMPARE, Scalar:
    tensor_equal("a, b [, equal_nan]"), "Whether shapes and values are the same, across layouts and element types. `=` is the same.",
    "tensor_equal(tensor('[0, 5]'), tensor_sparse([1], [5.0], 2))" => "true",
    |call| call.binary(false, |a, b| compute::equal(a, b, call.flag(2)?));

    tensor_identical("a, b"), "Like `tensor_equal`, but element type, layout and stored entries must be the same too.",
    "tensor_identical(tensor('[1]'), tensor('[1.0]'))" => "false", |call| compute::identical(&call.tensor(0)?, &call.tensor(1)?);

    tensor_allclose("a, b [, rtol [, atol [, equal_nan]]]"), "Like `numpy.allclose`: by default `rtol` is 1e-5 and `atol` 1e-8.",
    "tensor_allclose([1.0, 2.0], [1.001, 2.0], 0.01)" => "true",
    |call| call.binary(false, |a, b| compute::allclose(a, b, call.float(2)?.unwrap_or(1e-5), call.float(3)?.unwrap_or(1e-8), call.flag(4)?));
}

specs! { ELEMENTWISE, Scalar:
    tensor_add("a, b"), "`a + b`, with broadcasting. Integers wrap around.",
    "tensor_add(tensor('[[1], [2]]'), [10, 20])" => "[[11, 21], [12, 22]]", |call| call.binary(true, compute::add);

    tensor_subtract("a, b"), "`a - b`.", "tensor_subtract([5, 6], 1)" => "[4, 5]", |call| call.binary(true, compute::subtract);

    tensor_multiply("a, b"), "`a * b`. The product is sparse if either is.",
    "tensor_multiply([1, 2], 0.5)" => "[0.5, 1.0]", |call| call.binary(true, compute::multiply);

    tensor_divide("a, b"), "`a / b`, in floating point. The unstored entries of a sparse `a` stay 0 whatever `b` is, as in SciPy.", "tensor_divide([1, 0], 0)" => r#"["inf", "NaN"]"#, |call| call.binary(false, compute::divide);

    tensor_maximum("a, b"), "The larger element, or NaN if either is.", "tensor_maximum([-1, 2], 0)" => "[0, 2]", |call| call.binary(true, compute::maximum);

    tensor_minimum("a, b"), "The smaller element, or NaN if either is.", "tensor_minimum([-1, 2], 0)" => "[-1, 0]", |call| call.binary(true, compute::minimum);

    tensor_power("a, b"), "`a` to the power `b`.", "tensor_power([2, 3], 2)" => "[4, 9]", |call| call.binary(true, compute::power);

    tensor_abs("t"), "The absolute value.", "tensor_abs([-1, 2])" => "[1, 2]", |call| compute::abs(&call.tensor(0)?);

    tensor_sqrt("t"), "The square root.", "tensor_sqrt([4, 9])" => "[2.0, 3.0]", |call| compute::sqrt(&call.tensor(0)?);

    tensor_exp("t"), "The exponential.", "tensor_exp([0])" => "[1.0]", |call| compute::exp(&call.tensor(0)?);

    tensor_log("t"), "The natural logarithm.", "tensor_log([1, 0])" => r#"[0.0, "-inf"]"#, |call| compute::log(&call.tensor(0)?);

    tensor_round("t [, decimals]"), "Rounds, halves to the even neighbour.", "tensor_round([0.5, 1.5, 2.6])" => "[0.0, 2.0, 3.0]",
    |call| compute::round(&call.tensor(0)?, call.integer(1)?.unwrap_or(0).clamp(-400, 400) as i32);

    tensor_clip("t, low, high"), "Limits elements to a range.", "tensor_clip([-5, 5, 500], 0, 255)" => "[0, 5, 255]",
    |call| call.operands(0..3, true).and_then(|given| compute::clip(&given[0], &given[1], &given[2]));

    tensor_greater("a, b"), "`a > b`, as booleans.", "tensor_greater([1, 3], 2)" => "[false, true]", |call| call.binary(false, compute::greater);

    tensor_less("a, b"), "`a < b`, as booleans.", "tensor_less([1, 3], 2)" => "[true, false]", |call| call.binary(false, compute::less);

    tensor_eq("a, b"), "Whether each pair of elements is equal, like NumPy's `==`. It takes text too.",
    "tensor_eq([255, 3], 255)" => "[true, false]", |call| call.binary(false, compute::eq);

    tensor_ne("a, b"), "Whether each pair of elements differs, like NumPy's `!=`.",
    "tensor_ne([255, 3], 255)" => "[false, true]", |call| call.binary(false, compute::ne);

    tensor_isnan("t"), "Whether each element is NaN.", r#"tensor_isnan(tensor('[1, "NaN"]'))"# => "[false, true]", |call| compute::isnan(&call.tensor(0)?);

    tensor_where("condition, a, b"), "Elements of `a` where the condition holds, and of `b` elsewhere.",
    "tensor_where([true, false], [1, 2], 0)" => "[1, 0]",
    |call| call.operands(1..3, true).and_then(|given| compute::select(&call.tensor(0)?, &given[0], &given[1]));

    tensor_one_hot("t, depth [, dtype]"), "A new last axis with 1 at each class number, by default in `float32`.",
    "tensor_one_hot(1, 3, 'uint8')" => "[0, 1, 0]",
    |call| compute::one_hot(&call.integer_tensor(0)?, required(call.count(1)?)?, call.word(2)?.unwrap_or(DType::Float32));

    tensor_softmax("t [, axis...]"), "The softmax over axes, by default the last.", "tensor_softmax([1000.0, 1000.0])" => "[0.5, 0.5]",
    |call| compute::softmax(&call.tensor(0)?, &call.axes(1..call.len())?);
}

specs! { REDUCE, Scalar:
    tensor_sum("t [, axis... [, options]]"), "The sum. Integers widen to 64 bits. Every reduction takes the option `keepdims`, and by default all axes. A sparse tensor stays sparse unless every axis goes, so divide by `tensor_to_dense(tensor_sum(t, 1, 'keepdims'))`.",
    "tensor_sum(tensor('[[1, 2], [3, 4]]'), 1, 'keepdims')" => "[[3], [7]]", |call| reduce(call, Reduction::Sum);

    tensor_mean("t [, axis... [, options]]"), "The mean.", "tensor_mean(tensor('[[1, 2], [3, 4]]'), 0)" => "[2.0, 3.0]", |call| reduce(call, Reduction::Mean);

    tensor_min("t [, axis... [, options]]"), "The minimum. An empty list gives null.", "tensor_min([3, 1, 2])" => "1", |call| reduce(call, Reduction::Min);

    tensor_max("t [, axis... [, options]]"), "The maximum. An empty list gives null.", "tensor_max([3, 1, 2])" => "3", |call| reduce(call, Reduction::Max);

    tensor_prod("t [, axis... [, options]]"), "The product.", "tensor_prod([2, 3, 4])" => "24", |call| reduce(call, Reduction::Prod);

    tensor_std("t [, axis... [, options]]"), "The standard deviation. The option `ddof` is taken from the count.",
    "tensor_std([1, 2, 3], 0, 'ddof=1')" => "1.0", |call| reduce(call, Reduction::Std { ddof: 0 });

    tensor_argmax("t [, axis... [, options]]"), "The first position of the maximum.", "tensor_argmax([1, 9, 9])" => "1", |call| reduce(call, Reduction::ArgMax);

    tensor_argmin("t [, axis... [, options]]"), "The first position of the minimum.", "tensor_argmin([5, 9, 1])" => "2", |call| reduce(call, Reduction::ArgMin);

    tensor_any("t [, axis... [, options]]"), "Whether any element is true or non-zero.", "tensor_any([0, 2])" => "true", |call| reduce(call, Reduction::Any);

    tensor_all("t [, axis... [, options]]"), "Whether every element is true or non-zero.", "tensor_all([0, 2])" => "false", |call| reduce(call, Reduction::All);

    tensor_norm("t [, axis... [, options]]"),
    "The Euclidean norm, or with the option `ord` (a number, `inf` or `fro`) the one that `numpy.linalg.norm` gives. An empty list gives 0. Spectral norms are not offered.",
    "tensor_norm([3, -4], 'ord=1')" => "7.0", norm;
}

fn reduce(call: &Call, mut reduction: Reduction) -> Result<TensorArray> {
    let (axes, mut options) = call.axes_and_options(1)?;
    let keepdims = options.flag("keepdims")?;
    if let Reduction::Std { ddof } = &mut reduction {
        *ddof = options.value("ddof")?.unwrap_or(0);
    }
    options.finish()?;
    compute::reduce(&call.tensor(0)?, reduction, &axes, keepdims)
}

fn norm(call: &Call) -> Result<TensorArray> {
    let (axes, mut options) = call.axes_and_options(1)?;
    let (keepdims, order) = (options.flag("keepdims")?, options.value::<String>("ord")?);
    options.finish()?;
    let parse = |text: String| {
        text.parse()
            .ok()
            .filter(|order: &f64| !order.is_nan())
            .ok_or_else(|| error!(Value, "expected a number, inf or fro as ord, but got {text}"))
    };
    compute::norm(&call.tensor(0)?, order.filter(|order| order != "fro").map(parse).transpose()?, &axes, keepdims)
}

specs! { PRODUCTS, Scalar:
    tensor_dot("a, b"), "Like `numpy.dot`, but integers widen to 64 bits. Either side may be sparse.", "tensor_dot([1, 2], [3, 4])" => "11", |call| call.binary(true, compute::dot);

    tensor_matmul("a, b"), "Like `numpy.matmul`, but integers widen to 64 bits. The product is sparse only if both are.",
    "tensor_matmul([[1, 2], [3, 4]], [1, 1])" => "[3, 7]", |call| call.binary(true, compute::matmul);

    tensor_cosine_similarity("a, b"), "The cosine between two tensors of one shape, taken flat; 0 if either is zero.",
    "tensor_cosine_similarity([1, 0], [3, 4])" => "0.6", |call| call.binary(false, compute::cosine_similarity);

    tensor_l2_distance("a, b"), "The Euclidean distance between two tensors of one shape.",
    "tensor_l2_distance([0, 0], [3, 4])" => "5.0", |call| call.binary(false, compute::l2_distance);

    tensor_normalize("t [, axis...]"), "Scales to a Euclidean length of 1 over axes, by default all. A zero tensor stays zero.",
    "tensor_normalize([3, 4])" => "[0.6, 0.8]", |call| compute::normalize(&call.tensor(0)?, &call.axes(1..call.len())?);
}
