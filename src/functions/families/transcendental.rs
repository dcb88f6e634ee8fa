//! Roots, exponentials, logarithms and angles.

use super::elementwise::{elementwise, operation};
use super::shared::{COMPARANDS, T, with_constant};
use crate::compute::elementwise::arithmetic::Binary;
use crate::compute::elementwise::transcendental::{self, FloatFunction};
use crate::compute::reduce::scaling::softmax_type;
use crate::functions::{Args, Bound, FunctionSpec, Param};
use crate::{Result, compute};

const SHARES: &[Param] = &[T, Param::axes("By default the last.")];

pub(super) const TRANSCENDENTAL: &[FunctionSpec] = &[
    elementwise("tensor_sqrt", &[T], |args| floats(args, transcendental::SQRT))
        .with_summary("The square root.")
        .with_example("tensor_sqrt([4, 9])", "[2.0, 3.0]"),
    elementwise("tensor_exp", &[T], |args| floats(args, transcendental::EXP))
        .with_summary("The exponential.")
        .with_example("tensor_exp([0])", "[1.0]"),
    elementwise("tensor_expm1", &[T], |args| floats(args, transcendental::EXPM1))
        .with_summary("`exp(t) - 1`, exact near 0.")
        .with_example("tensor_expm1([1e-20])", "[1e-20]"),
    elementwise("tensor_log", &[T], |args| floats(args, transcendental::LOG))
        .with_summary("The natural logarithm.")
        .with_example("tensor_log([1, 0])", r#"[0.0, "-inf"]"#),
    elementwise("tensor_log1p", &[T], |args| floats(args, transcendental::LOG1P))
        .with_summary("`log(1 + t)`, exact near 0.")
        .with_example("tensor_log1p([1e-20])", "[1e-20]"),
    elementwise("tensor_log2", &[T], |args| floats(args, transcendental::LOG2))
        .with_summary("The logarithm to the base 2.")
        .with_example("tensor_log2([8])", "[3.0]"),
    elementwise("tensor_log10", &[T], |args| floats(args, transcendental::LOG10))
        .with_summary("The logarithm to the base 10.")
        .with_example("tensor_log10([100])", "[2.0]"),
    elementwise("tensor_logaddexp", COMPARANDS, |args| operation(args, Binary::LogAddExp))
        .with_summary("`log(exp(a) + exp(b))`, without overflow.")
        .with_example("tensor_logaddexp([1000], 0)", "[1000.0]"),
    elementwise("tensor_sigmoid", &[T], |args| floats(args, transcendental::SIGMOID))
        .with_summary("`1 / (1 + exp(-t))`.")
        .with_example("tensor_sigmoid([0])", "[0.5]"),
    FunctionSpec::scalar("tensor_softmax", SHARES, |args| {
        with_constant(args, args.axes()?, softmax_type, compute::softmax)
    })
    .with_summary("The softmax over axes.")
    .with_example("tensor_softmax([1000.0, 1000.0])", "[0.5, 0.5]"),
    FunctionSpec::scalar("tensor_log_softmax", SHARES, |args| {
        with_constant(args, args.axes()?, softmax_type, compute::log_softmax)
    })
    .with_summary("The logarithm of the softmax, which stays finite where that is 0.")
    .with_example("tensor_log_softmax([1000.0, 0.0])", "[0.0, -1000.0]"),
    elementwise("tensor_sin", &[T], |args| floats(args, transcendental::SIN))
        .with_summary("The sine, of radians.")
        .with_example("tensor_sin([0])", "[0.0]"),
    elementwise("tensor_cos", &[T], |args| floats(args, transcendental::COS))
        .with_summary("The cosine, of radians.")
        .with_example("tensor_cos([0])", "[1.0]"),
    elementwise("tensor_tan", &[T], |args| floats(args, transcendental::TAN))
        .with_summary("The tangent, of radians.")
        .with_example("tensor_tan([0])", "[0.0]"),
    elementwise("tensor_asin", &[T], |args| floats(args, transcendental::ASIN))
        .with_summary("The inverse sine.")
        .with_example("tensor_asin([1])", "[1.5707963267948966]"),
    elementwise("tensor_acos", &[T], |args| floats(args, transcendental::ACOS))
        .with_summary("The inverse cosine.")
        .with_example("tensor_acos([1])", "[0.0]"),
    elementwise("tensor_atan", &[T], |args| floats(args, transcendental::ATAN))
        .with_summary("The inverse tangent.")
        .with_example("tensor_atan([1])", "[0.7853981633974483]"),
    elementwise("tensor_atan2", COMPARANDS, |args| operation(args, Binary::Atan2))
        .with_summary("The angle of the point whose y is `a` and whose x is `b`.")
        .with_example("tensor_atan2([0], -1)", "[3.141592653589793]"),
    elementwise("tensor_sinh", &[T], |args| floats(args, transcendental::SINH))
        .with_summary("The hyperbolic sine.")
        .with_example("tensor_sinh([0])", "[0.0]"),
    elementwise("tensor_cosh", &[T], |args| floats(args, transcendental::COSH))
        .with_summary("The hyperbolic cosine.")
        .with_example("tensor_cosh([0])", "[1.0]"),
    elementwise("tensor_tanh", &[T], |args| floats(args, transcendental::TANH))
        .with_summary("The hyperbolic tangent.")
        .with_example("tensor_tanh([100])", "[1.0]"),
    elementwise("tensor_asinh", &[T], |args| floats(args, transcendental::ASINH))
        .with_summary("The inverse hyperbolic sine.")
        .with_example("tensor_asinh([0])", "[0.0]"),
    elementwise("tensor_acosh", &[T], |args| floats(args, transcendental::ACOSH))
        .with_summary("The inverse hyperbolic cosine.")
        .with_example("tensor_acosh([1])", "[0.0]"),
    elementwise("tensor_atanh", &[T], |args| floats(args, transcendental::ATANH))
        .with_summary("The inverse hyperbolic tangent.")
        .with_example("tensor_atanh([1])", r#"["inf"]"#),
];

fn floats(args: &Args, function: FloatFunction) -> Result<Bound> {
    Bound::by(function.result_type(args.tensor_type("t")?)?, move |given| function.apply(&given[0]))
}
