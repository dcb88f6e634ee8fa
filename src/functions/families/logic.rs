//! Comparisons by element, logic, bits and bytes.

use super::elementwise::{elementwise, exact, operation};
use super::reduce::TOLERANCES;
use super::shared::{COMPARANDS, OPERANDS, PAIR, T, binary, unary};
use crate::compute::elementwise::arithmetic::Binary;
use crate::compute::elementwise::choose::isclose_type;
use crate::compute::elementwise::unary::Unary;
use crate::compute::manipulate::bytes::{from_bytes_type, packbits_type, to_bytes_type, unpackbits_type};
use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ShapeUse};
use crate::{Result, compute};

const FROM_BYTES: &[Param] =
    &[Param::tensor("bytes", "A value of bytes for each row."), Param::dtype("dtype", "The element type.")];

pub(super) const COMPARE_BY_ELEMENT: &[FunctionSpec] = &[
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
    elementwise("tensor_greater_equal", COMPARANDS, |args| operation(args, Binary::GreaterEqual))
        .with_summary("`a >= b`, as booleans.")
        .with_example("tensor_greater_equal([1, 2], 2)", "[false, true]"),
    elementwise("tensor_less_equal", COMPARANDS, |args| operation(args, Binary::LessEqual))
        .with_summary("`a <= b`, as booleans.")
        .with_example("tensor_less_equal([2, 3], 2)", "[true, false]"),
    elementwise("tensor_isclose", TOLERANCES, isclose)
        .with_summary("Whether `abs(a - b) <= atol + rtol * abs(b)`.")
        .with_example("tensor_isclose([1.0, 2.0], 1.001, 0.01)", "[true, false]"),
    elementwise("tensor_isnan", &[T], |args| exact(args, Unary::IsNan))
        .with_summary("Whether each element is NaN.")
        .with_example(r#"tensor_isnan(tensor('[1, "NaN"]'))"#, "[false, true]"),
    elementwise("tensor_isinf", &[T], |args| exact(args, Unary::IsInf))
        .with_summary("Whether each element is an infinity.")
        .with_example(r#"tensor_isinf(tensor('[1, "-inf"]'))"#, "[false, true]"),
    elementwise("tensor_isfinite", &[T], |args| exact(args, Unary::IsFinite))
        .with_summary("Whether each element is neither NaN nor an infinity.")
        .with_example(r#"tensor_isfinite(tensor('[1, "NaN"]'))"#, "[true, false]"),
    elementwise("tensor_signbit", &[T], |args| exact(args, Unary::SignBit))
        .with_summary("Whether the sign bit is set.")
        .with_example("tensor_signbit(tensor('[0.0, -0.0]'))", "[false, true]"),
];

pub(super) const BITS: &[FunctionSpec] = &[
    elementwise("tensor_logical_and", PAIR, |args| operation(args, Binary::And))
        .with_summary("Whether both are true or non-zero.")
        .with_example("tensor_logical_and([0, 2], [1, 3])", "[false, true]"),
    elementwise("tensor_logical_or", PAIR, |args| operation(args, Binary::Or))
        .with_summary("Whether either is true or non-zero.")
        .with_example("tensor_logical_or([0, 2], [0, 0])", "[false, true]"),
    elementwise("tensor_logical_xor", PAIR, |args| operation(args, Binary::Xor))
        .with_summary("Whether exactly one is true or non-zero.")
        .with_example("tensor_logical_xor([0, 2], [1, 3])", "[true, false]"),
    elementwise("tensor_logical_not", &[T], |args| exact(args, Unary::Not))
        .with_summary("Whether each element is false or 0.")
        .with_example("tensor_logical_not([0, 2])", "[true, false]"),
    elementwise("tensor_bitwise_and", OPERANDS, |args| operation(args, Binary::BitAnd))
        .with_summary("`a & b`, of integers or booleans.")
        .with_example("tensor_bitwise_and([6, 5], 3)", "[2, 1]"),
    elementwise("tensor_bitwise_or", OPERANDS, |args| operation(args, Binary::BitOr))
        .with_summary("The bits that either has, of integers or booleans. SQL writes it with a bar.")
        .with_example("tensor_bitwise_or([4, 5], 3)", "[7, 7]"),
    elementwise("tensor_bitwise_xor", OPERANDS, |args| operation(args, Binary::BitXor))
        .with_summary("`a ^ b`, of integers or booleans.")
        .with_example("tensor_bitwise_xor([6, 5], 3)", "[5, 6]"),
    elementwise("tensor_bitwise_invert", &[T], |args| exact(args, Unary::Invert))
        .with_summary("Inverts each bit of integers or booleans.")
        .with_example("tensor_bitwise_invert([0, 5])", "[-1, -6]"),
    elementwise("tensor_bitwise_count", &[T], |args| exact(args, Unary::CountBits))
        .with_summary("The 1 bits of each absolute value, as `uint8`.")
        .with_example("tensor_bitwise_count([7, -8])", "[3, 1]"),
    elementwise("tensor_left_shift", OPERANDS, |args| operation(args, Binary::LeftShift))
        .with_summary("`a << b`.")
        .with_example("tensor_left_shift([1, 3], 2)", "[4, 12]"),
    elementwise("tensor_right_shift", OPERANDS, |args| operation(args, Binary::RightShift))
        .with_summary("`a >> b`.")
        .with_example("tensor_right_shift([4, -13], 2)", "[1, -4]"),
    FunctionSpec::scalar("tensor_packbits", &[T], |args| unary(args, packbits_type, compute::packbits))
        .with_summary("Packs the last axis into `uint8`, the first element in the highest bit.")
        .with_example("tensor_packbits([true, false, true])", "[160]"),
    FunctionSpec::scalar("tensor_unpackbits", &[T], |args| unary(args, unpackbits_type, compute::unpackbits))
        .with_summary("The bits of `uint8` elements, on the last axis.")
        .with_example("tensor_unpackbits(tensor('[160]', 'uint8'))", "[1, 0, 1, 0, 0, 0, 0, 0]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_from_bytes", FROM_BYTES, from_bytes)
        .with_summary("Reads bytes as a list of little-endian elements. `tensor_reshape` gives it a shape.")
        .with_example("tensor_from_bytes(X'01000002', 'int16')", "[1, 512]"),
    FunctionSpec::scalar("tensor_to_bytes", &[T], |args| unary(args, to_bytes_type, compute::to_bytes))
        .with_summary("The flat elements as little-endian bytes.")
        .with_example("tensor_to_bytes(tensor('[1, 512]', 'int16')) = X'01000002'", "true")
        .using_shapes(ShapeUse::None),
];

fn isclose(args: &Args) -> Result<Bound> {
    let (rtol, atol, equal_nan) = (args.number("rtol")?, args.number("atol")?, args.flag("equal_nan")?);
    binary(args, isclose_type, move |a, b| compute::isclose(a, b, rtol, atol, equal_nan))
}

fn from_bytes(args: &Args) -> Result<Bound> {
    let dtype = args.word("dtype")?;
    Bound::by(from_bytes_type(args.tensor_type("bytes")?, dtype)?, move |given| compute::from_bytes(&given[0], dtype))
}
