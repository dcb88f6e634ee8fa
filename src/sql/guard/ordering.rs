//! SQL's functions that rank values. They would compare tensors as words, where NumPy goes element by element.

use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, Operator};

use crate::sql::tags::declared;

/// Refuses such a function of tensors, and names the one to use.
pub(super) fn refuse(expr: &Expr, schema: &DFSchema) -> Result<()> {
    let (name, first) = match expr {
        Expr::ScalarFunction(call) => (call.name(), call.args.first()),
        Expr::AggregateFunction(call) => (call.func.name(), call.params.args.first()),
        Expr::WindowFunction(call) => (call.fun.name(), call.params.args.first()),
        Expr::Between(between) => ("BETWEEN", Some(&*between.expr)),
        Expr::SetComparison(set) if !matches!(set.op, Operator::Eq | Operator::NotEq) => {
            ("ANY or ALL", Some(&*set.expr))
        }
        _ => return Ok(()),
    };
    let instead = match name {
        "max" => "tensor_max_agg, or first_value for any one row",
        "min" => "tensor_min_agg, or first_value for any one row",
        "greatest" => "tensor_maximum",
        "least" => "tensor_minimum",
        "BETWEEN" | "ANY or ALL" => "tensor_greater and tensor_less, with tensor_all",
        _ => return Ok(()),
    };
    match first.and_then(|first| declared(&first.get_type(schema).ok()?)) {
        Some(_) => plan_err!("tensors have no order for {name}; use {instead}"),
        None => Ok(()),
    }
}
