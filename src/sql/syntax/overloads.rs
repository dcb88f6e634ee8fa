//! `-t`, `sum(t)` and `avg(t)`. DataFusion shows planners the types of binary operators alone, so the statement gets
//! one with nothing on its left in these places.

use std::sync::Arc;

use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::planner::RawBinaryExpr;
use datafusion::logical_expr::{AggregateUDF, Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator,
};

use super::is_operand;
use crate::functions;
use crate::sql::guard::inherited::Touch;
use crate::sql::udf::aggregate::TensorAggregate;
use crate::sql::udf::call;

const NEGATED: &str = "-";
const TOTALLED: &str = "";

fn twin(name: &str) -> Option<&'static str> {
    match name {
        "sum" => Some("tensor_sum_agg"),
        "avg" | "mean" => Some("tensor_mean_agg"),
        _ => None,
    }
}

fn marked(mark: &str, operand: &mut ast::Expr) -> ast::Expr {
    let (left, right) =
        (ast::Expr::Identifier("".into()), std::mem::replace(operand, ast::Expr::value(ast::Value::Null)));
    ast::Expr::BinaryOp { left: left.into(), op: BinaryOperator::Custom(mark.into()), right: right.into() }
}

pub(super) fn mark_overloads(expr: &mut ast::Expr) {
    match expr {
        ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr: operand }
            if !matches!(**operand, ast::Expr::Value(_) | ast::Expr::Interval(_)) =>
        {
            *expr = marked(NEGATED, operand);
        }
        ast::Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. })
            if twin(&name.to_string().to_ascii_lowercase()).is_some() =>
        {
            if let [FunctionArg::Unnamed(FunctionArgExpr::Expr(operand))] = &mut list.args[..] {
                *operand = marked(TOTALLED, operand);
            }
        }
        _ => {}
    }
}

/// `None` for a true operator.
pub(super) fn plan_marked(marked: &RawBinaryExpr, schema: &DFSchema) -> Option<Result<Expr>> {
    let BinaryOperator::Custom(mark) = &marked.op else { return None };
    let plan = || {
        let operand = marked.right.clone();
        Ok(match (mark.as_str(), is_operand(&operand, schema)?) {
            (NEGATED, true) => call("tensor_negative", [operand]),
            (NEGATED, false) => match operand.get_type(schema) {
                Ok(found)
                    if found.is_unsigned_integer()
                        || !(found.is_numeric() || found.is_temporal() || found.is_null()) =>
                {
                    return plan_err!("- needs a signed number, an interval or a tensor, but got {found}");
                }
                _ => -operand,
            },
            (_, true) => Touch::Same.around(operand),
            (_, false) => operand,
        })
    };
    [NEGATED, TOTALLED].contains(&mark.as_str()).then(plan)
}

/// Puts our aggregate in place of SQL's for a tensor, and shows ours their constants. It says whether the
/// function is now another, which DataFusion would name without its FILTER and OVER.
pub(super) fn settle_aggregate(function: &mut Arc<AggregateUDF>, arguments: &mut [Expr]) -> bool {
    let mut spec = function.inner().downcast_ref().map(TensorAggregate::spec);
    if let [argument] = arguments
        && let Some((name, tensors)) = twin(function.name()).zip(Touch::Same.inside(argument))
    {
        (spec, *argument) = (functions::find(name), tensors.clone());
    }
    spec.is_some_and(|spec| {
        std::mem::replace(function, TensorAggregate::for_call(spec, arguments)).name() != spec.name()
    })
}
