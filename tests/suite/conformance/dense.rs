//! NumPy's operations on dense tensors.

use serde_json::Value;
use tensorcol::compute::{self, PadMode, Reduction};
use tensorcol::{DType, TensorArray};

use super::Outcome;
use super::forms::{axes, dense, dense_form, list, literal, outputs_form, read, text, value_form};
use crate::arrays::support::float;

pub fn reduction(args: &Value) -> Outcome<Reduction> {
    Ok(match text(&args["reduction"]) {
        "sum" => Reduction::Sum,
        "prod" => Reduction::Prod,
        "mean" => Reduction::Mean,
        "min" => Reduction::Min,
        "max" => Reduction::Max,
        "argmax" => Reduction::ArgMax,
        "std" => Reduction::Std { ddof: read::<Option<usize>>(&args["ddof"])?.unwrap_or(0) },
        other => panic!("unknown reduction {other}"),
    })
}

fn pad_mode(name: &str) -> PadMode {
    match name {
        "constant" => PadMode::Constant,
        "edge" => PadMode::Edge,
        "reflect" => PadMode::Reflect,
        "symmetric" => PadMode::Symmetric,
        "wrap" => PadMode::Wrap,
        other => panic!("unknown mode {other}"),
    }
}

/// To NumPy an empty list means no axes, and here it means all. A new axis of size 1 has the effect of none.
fn input_and_axes(args: &Value) -> Outcome<(TensorArray, Vec<isize>, bool)> {
    let (input, keepdims) = (dense(&args["input"])?, args["keepdims"] == true);
    if args["axis"].as_array().is_some_and(Vec::is_empty) {
        return Ok((compute::expand_dims(&input, &[0])?, vec![0], false));
    }
    Ok((input, axes(&args["axis"])?, keepdims))
}

pub fn run(op: &str, args: &Value) -> Outcome {
    let (input, a, b) = (|| dense(&args["input"]), || dense(&args["a"]), || dense(&args["b"]));
    let result = match op {
        "slice" => compute::slice(&input()?, &text(&args["index"]).parse()?),
        "reshape" => compute::reshape(&input()?, &read::<Vec<i64>>(&args["shape"])?),
        "transpose" => compute::transpose(&input()?, &axes(&args["axes"])?),
        "take" => compute::take(&input()?, &literal(&args["indices"], DType::Int64)?, read(&args["axis"])?),
        "pad" => {
            let (input, widths) = (input()?, read::<Vec<(usize, usize)>>(&args["widths"])?);
            let value = (!args["value"].is_null()).then(|| literal(&args["value"], input.dtype())).transpose()?;
            compute::pad(&input, &widths, pad_mode(text(&args["mode"])), value.as_ref())
        }
        "squeeze" | "reduce" | "norm" => {
            let (input, axes, keepdims) = input_and_axes(args)?;
            match op {
                "squeeze" => compute::squeeze(&input, &axes),
                "reduce" => compute::reduce(&input, reduction(args)?, &axes, keepdims),
                _ => compute::norm(&input, float(&args["ord"]), &axes, keepdims),
            }
        }
        "stack" | "concatenate" => {
            let inputs = list(&args["inputs"]).iter().map(dense).collect::<Outcome<Vec<_>>>()?;
            let (inputs, axis) = (inputs.iter().collect::<Vec<_>>(), read(&args["axis"])?);
            if op == "stack" { compute::stack(&inputs, axis) } else { compute::concat(&inputs, axis) }
        }
        "unstack" => return outputs_form(&compute::unstack(&input()?, read(&args["axis"])?)?),
        "add" => compute::add(&a()?, &b()?),
        "subtract" => compute::subtract(&a()?, &b()?),
        "multiply" => compute::multiply(&a()?, &b()?),
        "divide" => compute::divide(&a()?, &b()?),
        "maximum" => compute::maximum(&a()?, &b()?),
        "minimum" => compute::minimum(&a()?, &b()?),
        "matmul" => compute::matmul(&a()?, &b()?),
        "array_equal" => return value_form(&compute::equal(&a()?, &b()?, read(&args["equal_nan"])?)?),
        "allclose" => {
            let (rtol, atol) = (read(&args["rtol"])?, read(&args["atol"])?);
            return value_form(&compute::allclose(&a()?, &b()?, rtol, atol, read(&args["equal_nan"])?)?);
        }
        other => panic!("unknown op {other}"),
    };
    dense_form(&result?)
}
