//! Functions that make each element from those at the same position.

use super::shared::{COMPARANDS, OPERANDS, T, binary, unary, with_constant};
use crate::compute::elementwise::arithmetic::{Binary, clip_type, select_type};
use crate::compute::elementwise::unary::{FloatFunction, number_type, one_hot_type};
use crate::compute::reduce::scaling::softmax_type;
use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ShapeUse};
use crate::{DType, Result, compute};

const DECIMALS: Param =
    Param::integer("decimals", "The places after the point. Negatives round to tens and so on.").or("0");
const CLIP: &[Param] = &[
    Param::operand("t", "The tensors."),
    Param::operand("low", "The least value."),
    Param::operand("high", "The greatest."),
];
const WHERE: &[Param] =
    &[Param::tensor("condition", "Booleans, or numbers that count if they are not 0."), OPERANDS[0], OPERANDS[1]];
const ONE_HOT: &[Param] = &[
    Param::positions("t", "Class numbers."),
    Param::integer("depth", "The number of classes."),
    Param::dtype("dtype", "The element type.").or("float32"),
];

const fn elementwise(name: &'static str, params: &'static [Param], bind: fn(&Args) -> Result<Bound>) -> FunctionSpec {
    FunctionSpec::scalar(name, params, bind).using_shapes(ShapeUse::OnlyToBroadcast)
}

pub(super) const ELEMENTWISE: &[FunctionSpec] = &[
    elementwise("tensor_add", OPERANDS, |args| operation(args, Binary::Add))
        .with_summary("`a + b`, with broadcasting. Integers wrap around.")
        .with_example("tensor_add(tensor('[[1], [2]]'), [10, 20])", "[[11, 21], [12, 22]]"),
    elementwise("tensor_subtract", OPERANDS, |args| operation(args, Binary::Subtract))
        .with_summary("`a - b`.")
        .with_example("tensor_subtract([5, 6], 1)", "[4, 5]"),
    elementwise("tensor_multiply", OPERANDS, |args| operation(args, Binary::Multiply))
        .with_summary("`a * b`. The product is sparse if either is.")
        .with_example("tensor_multiply([1, 2], 0.5)", "[0.5, 1.0]"),
    elementwise("tensor_divide", COMPARANDS, |args| operation(args, Binary::Divide))
        .with_summary("`a / b`, in floats. The unstored entries of a sparse `a` stay 0 whatever `b` is, as in SciPy.")
        .with_example("tensor_divide([1, 0], 0)", r#"["inf", "NaN"]"#),
    elementwise("tensor_maximum", OPERANDS, |args| operation(args, Binary::Maximum))
        .with_summary("The larger element, or NaN if either is.")
        .with_example("tensor_maximum([-1, 2], 0)", "[0, 2]"),
    elementwise("tensor_minimum", OPERANDS, |args| operation(args, Binary::Minimum))
        .with_summary("The smaller element, or NaN if either is.")
        .with_example("tensor_minimum([-1, 2], 0)", "[-1, 0]"),
    elementwise("tensor_power", OPERANDS, |args| operation(args, Binary::Power))
        .with_summary("`a` to the power `b`.")
        .with_example("tensor_power([2, 3], 2)", "[4, 9]"),
    elementwise("tensor_abs", &[T], |args| unary(args, |ty| number_type(ty, |same| same), compute::abs))
        .with_summary("The absolute value.")
        .with_example("tensor_abs([-1, 2])", "[1, 2]"),
    elementwise("tensor_sqrt", &[T], |args| floats(args, f32::sqrt, f64::sqrt))
        .with_summary("The square root.")
        .with_example("tensor_sqrt([4, 9])", "[2.0, 3.0]"),
    elementwise("tensor_exp", &[T], |args| floats(args, f32::exp, f64::exp))
        .with_summary("The exponential.")
        .with_example("tensor_exp([0])", "[1.0]"),
    elementwise("tensor_log", &[T], |args| floats(args, f32::ln, f64::ln))
        .with_summary("The natural logarithm.")
        .with_example("tensor_log([1, 0])", r#"[0.0, "-inf"]"#),
    elementwise("tensor_round", &[T, DECIMALS], round)
        .with_summary("Rounds, halves to the even neighbour.")
        .with_example("tensor_round([0.5, 1.5, 2.6])", "[0.0, 2.0, 3.0]"),
    elementwise("tensor_clip", CLIP, clip)
        .with_summary("Limits elements to a range.")
        .with_example("tensor_clip([-5, 5, 500], 0, 255)", "[0, 5, 255]"),
    elementwise("tensor_greater", COMPARANDS, |args| operation(args, Binary::Greater))
        .with_summary("`a > b`, as booleans.")
        .with_example("tensor_greater([1, 3], 2)", "[false, true]"),
    elementwise("tensor_less", COMPARANDS, |args| operation(args, Binary::Less))
        .with_summary("`a < b`, as booleans.")
        .with_example("tensor_less([1, 3], 2)", "[true, false]"),
    elementwise("tensor_eq", COMPARANDS, |args| operation(args, Binary::Equal))
        .with_summary("Whether each pair of elements is equal, like NumPy's `==`. It takes text too.")
        .with_example("tensor_eq([255, 3], 255)", "[true, false]"),
    elementwise("tensor_ne", COMPARANDS, |args| operation(args, Binary::NotEqual))
        .with_summary("Whether each pair of elements differs, like NumPy's `!=`.")
        .with_example("tensor_ne([255, 3], 255)", "[false, true]"),
    elementwise("tensor_isnan", &[T], |args| unary(args, |ty| number_type(ty, |_| DType::Bool), compute::isnan))
        .with_summary("Whether each element is NaN.")
        .with_example(r#"tensor_isnan(tensor('[1, "NaN"]'))"#, "[false, true]"),
    elementwise("tensor_where", WHERE, select)
        .with_summary("Elements of `a` where the condition holds, and of `b` elsewhere.")
        .with_example("tensor_where([true, false], [1, 2], 0)", "[1, 0]"),
    FunctionSpec::scalar("tensor_one_hot", ONE_HOT, one_hot)
        .with_summary("A new last axis with 1 at each class number.")
        .with_example("tensor_one_hot(1, 3, 'uint8')", "[0, 1, 0]")
        .growing(Growth::ByLastAxis),
    FunctionSpec::scalar("tensor_softmax", &[T, Param::axes("By default the last.")], softmax)
        .with_summary("The softmax over axes.")
        .with_example("tensor_softmax([1000.0, 1000.0])", "[0.5, 0.5]"),
];

fn floats(
    args: &Args,
    single: impl Fn(f32) -> f32 + Send + Sync + 'static,
    double: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Result<Bound> {
    let function = FloatFunction::new(single, double);
    Bound::by(function.result_type(args.tensor_type("t")?)?, move |given| function.apply(&given[0]))
}

/// Refuses a constant operand that would fail for every row.
fn check_constants(args: &Args, operation: Binary, names: [&str; 2]) -> Result<()> {
    for side in 0..2 {
        let other = args.tensor_type(names[1 - side])?;
        args.constant(names[side]).map_or(Ok(()), |constant| operation.check_operand(side, constant, other))?;
    }
    Ok(())
}

fn operation(args: &Args, operation: Binary) -> Result<Bound> {
    let bound = binary(args, |a, b| operation.result_type(a, b), move |a, b| operation.apply(a, b))?;
    check_constants(args, operation, ["a", "b"]).map(|()| bound)
}

fn round(args: &Args) -> Result<Bound> {
    let decimals = args.integer::<i64>("decimals")?.clamp(-400, 400) as i32;
    Bound::by(number_type(args.tensor_type("t")?, |same| same)?, move |given| compute::round(&given[0], decimals))
}

fn clip(args: &Args) -> Result<Bound> {
    let ty = clip_type(args.tensor_type("t")?, args.tensor_type("low")?, args.tensor_type("high")?)?;
    check_constants(args, Binary::Maximum, ["t", "low"]).and(check_constants(args, Binary::Minimum, ["t", "high"]))?;
    Bound::by(ty, |given| compute::clip(&given[0], &given[1], &given[2]))
}

fn select(args: &Args) -> Result<Bound> {
    let ty = select_type(args.tensor_type("condition")?, args.tensor_type("a")?, args.tensor_type("b")?)?;
    Bound::by(ty, |given| compute::select(&given[0], &given[1], &given[2]))
}

fn one_hot(args: &Args) -> Result<Bound> {
    let (depth, dtype) = (args.integer("depth")?, args.word("dtype")?);
    Bound::by(one_hot_type(args.tensor_type("t")?, depth, dtype)?, move |given| {
        compute::one_hot(&given[0], depth, dtype)
    })
}

fn softmax(args: &Args) -> Result<Bound> {
    with_constant(args, args.axes()?, softmax_type, compute::softmax)
}
