//! Arithmetic, and other functions that make each element from those at the same position.

use super::shared::{COMPARANDS, OPERANDS, T, binary};
use crate::compute::elementwise::arithmetic::Binary;
use crate::compute::elementwise::choose::{clip_type, select_type};
use crate::compute::elementwise::one_hot::one_hot_type;
use crate::compute::elementwise::unary::{Unary, number_type};
use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ShapeUse};
use crate::{Result, compute};

const NAN_TO_NUM: &[Param] = &[
    T,
    Param::number("nan", "What replaces NaN.").or("0"),
    Param::number("posinf", "What replaces infinity. By default the type's largest number.").or_null(),
    Param::number("neginf", "The same for minus infinity.").or_null(),
];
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

pub(super) const fn elementwise(
    name: &'static str,
    params: &'static [Param],
    bind: fn(&Args) -> Result<Bound>,
) -> FunctionSpec {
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
    elementwise("tensor_abs", &[T], |args| exact(args, Unary::Abs))
        .with_summary("The absolute value.")
        .with_example("tensor_abs([-1, 2])", "[1, 2]"),
    elementwise("tensor_negative", &[T], |args| exact(args, Unary::Negative))
        .with_summary("`-t`. Integers wrap around.")
        .with_example("tensor_negative([1, -2])", "[-1, 2]"),
    elementwise("tensor_sign", &[T], |args| exact(args, Unary::Sign))
        .with_summary("-1, 0 or 1.")
        .with_example("tensor_sign([-5, 0, 7])", "[-1, 0, 1]"),
    elementwise("tensor_square", &[T], |args| exact(args, Unary::Square))
        .with_summary("`t * t`.")
        .with_example("tensor_square([2, -3])", "[4, 9]"),
    elementwise("tensor_reciprocal", &[T], |args| exact(args, Unary::Reciprocal))
        .with_summary("`1 / t`, in floats.")
        .with_example("tensor_reciprocal([2, 4])", "[0.5, 0.25]"),
    elementwise("tensor_floor_divide", OPERANDS, |args| operation(args, Binary::FloorDivide))
        .with_summary("`a / b`, rounded down. An integer divided by 0 is 0, as in NumPy.")
        .with_example("tensor_floor_divide([7, -7], 2)", "[3, -4]"),
    elementwise("tensor_remainder", OPERANDS, |args| operation(args, Binary::Remainder))
        .with_summary("`a % b`, which has the sign of `b`, unlike SQL's for plain numbers.")
        .with_example("tensor_remainder([7, -7], 3)", "[1, 2]"),
    elementwise("tensor_copysign", COMPARANDS, |args| operation(args, Binary::CopySign))
        .with_summary("The size of `a` with the sign of `b`.")
        .with_example("tensor_copysign([1, 2], -1)", "[-1.0, -2.0]"),
    elementwise("tensor_hypot", COMPARANDS, |args| operation(args, Binary::Hypot))
        .with_summary("`sqrt(a * a + b * b)`, without overflow.")
        .with_example("tensor_hypot([3], 4)", "[5.0]"),
    elementwise("tensor_nextafter", COMPARANDS, |args| operation(args, Binary::NextAfter))
        .with_summary("The float next to `a` in the direction of `b`.")
        .with_example("tensor_nextafter([1.0], 2)", "[1.0000000000000002]"),
    elementwise("tensor_nan_to_num", NAN_TO_NUM, nan_to_num)
        .with_summary("Replaces NaN and the infinities.")
        .with_example(r#"tensor_nan_to_num(tensor('[1, "NaN", "inf"]'), 0, 9)"#, "[1.0, 0.0, 9.0]"),
    elementwise("tensor_floor", &[T], |args| exact(args, Unary::Floor))
        .with_summary("Rounds down.")
        .with_example("tensor_floor([1.5, -1.5])", "[1.0, -2.0]"),
    elementwise("tensor_ceil", &[T], |args| exact(args, Unary::Ceil))
        .with_summary("Rounds up.")
        .with_example("tensor_ceil([1.5, -1.5])", "[2.0, -1.0]"),
    elementwise("tensor_trunc", &[T], |args| exact(args, Unary::Trunc))
        .with_summary("Rounds towards 0.")
        .with_example("tensor_trunc([1.5, -1.5])", "[1.0, -1.0]"),
    elementwise("tensor_round", &[T, DECIMALS], round)
        .with_summary("Rounds, halves to the even neighbour.")
        .with_example("tensor_round([0.5, 1.5, 2.6])", "[0.0, 2.0, 3.0]"),
    elementwise("tensor_clip", CLIP, clip)
        .with_summary("Limits elements to a range.")
        .with_example("tensor_clip([-5, 5, 500], 0, 255)", "[0, 5, 255]"),
    elementwise("tensor_where", WHERE, select)
        .with_summary("Elements of `a` where the condition holds, and of `b` elsewhere.")
        .with_example("tensor_where([true, false], [1, 2], 0)", "[1, 0]"),
    FunctionSpec::scalar("tensor_one_hot", ONE_HOT, one_hot)
        .with_summary("A new last axis with 1 at each class number.")
        .with_example("tensor_one_hot(1, 3, 'uint8')", "[0, 1, 0]")
        .growing(Growth::ByLastAxis),
];

/// Refuses a constant operand that would fail for every row.
fn check_constants(args: &Args, operation: Binary, names: [&str; 2]) -> Result<()> {
    for side in 0..2 {
        let other = args.tensor_type(names[1 - side])?;
        args.constant(names[side]).map_or(Ok(()), |constant| operation.check_operand(side, constant, other))?;
    }
    Ok(())
}

pub(super) fn exact(args: &Args, operation: Unary) -> Result<Bound> {
    Bound::by(operation.result_type(args.tensor_type("t")?)?, move |given| operation.apply(&given[0]))
}

fn nan_to_num(args: &Args) -> Result<Bound> {
    let (nan, above, below) =
        (args.number("nan")?, args.given("posinf", Args::number)?, args.given("neginf", Args::number)?);
    Bound::by(number_type(args.tensor_type("t")?, |same| same)?, move |given| {
        compute::nan_to_num(&given[0], nan, above, below)
    })
}

pub(super) fn operation(args: &Args, operation: Binary) -> Result<Bound> {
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
