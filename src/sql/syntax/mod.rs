//! Operators, subscripts and list literals in SQL text.

pub(super) mod binding;
mod chains;
pub(crate) mod depth;
mod named_arguments;
mod overloads;
mod relations;
mod rewording;
mod table_calls;

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::functions_nested::expr_fn::make_array;
use datafusion::logical_expr::expr::{AggregateFunction, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawAggregateExpr, RawBinaryExpr, RawFieldAccessExpr, RawWindowExpr,
};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, GetFieldAccess, WindowFunctionDefinition, lit, not};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::guard::branches::branches;
use super::guard::inherited::{resolve_marked, with_merged_keys};
use super::guard::promotion::fold_bare_numbers;
use super::udf::call;
use crate::TensorType;
use crate::types::field::is_declared;
use crate::types::tag::list_child;
pub(crate) use rewording::reword;

const ARITHMETIC: [(BinaryOperator, &str); 10] = [
    (BinaryOperator::Plus, "tensor_add"),
    (BinaryOperator::Minus, "tensor_subtract"),
    (BinaryOperator::Multiply, "tensor_multiply"),
    (BinaryOperator::Divide, "tensor_divide"),
    (BinaryOperator::Modulo, "tensor_remainder"),
    (BinaryOperator::BitwiseAnd, "tensor_bitwise_and"),
    (BinaryOperator::BitwiseOr, "tensor_bitwise_or"),
    (BinaryOperator::BitwiseXor, "tensor_bitwise_xor"),
    (BinaryOperator::PGBitwiseShiftLeft, "tensor_left_shift"),
    (BinaryOperator::PGBitwiseShiftRight, "tensor_right_shift"),
];

#[derive(Debug)]
pub(crate) struct TensorSyntax;

/// An expression that cannot be typed yet is left for DataFusion to plan or to refuse.
fn is_tensor(expr: &Expr, schema: &DFSchema) -> bool {
    // Typing each link of a long chain of plain arithmetic would take quadratic time.
    let is_typed_so =
        !matches!(expr, Expr::BinaryExpr(_)) && expr.to_field(schema).is_ok_and(|(_, field)| is_declared(&field));
    is_typed_so || branches(expr).into_iter().any(|branch| is_tensor(branch, schema))
}

/// `None` for NULL, and for what no function would take for a tensor.
fn rank(expr: &Expr, schema: &DFSchema) -> Option<usize> {
    let field = expr.to_field(schema).ok().map(|(_, field)| field).filter(|field| !field.data_type().is_null())?;
    TensorType::from_field(&field).ok().map(|ty| ty.rank())
}

/// Like [`is_tensor`], but a fault in one of our own calls is reported as it is.
fn checked_tensor(expr: &Expr, schema: &DFSchema) -> Result<bool> {
    if matches!(expr, Expr::ScalarFunction(function) if function.func.inner().is::<super::udf::scalar::TensorFunction>())
        && let Err(error @ datafusion::error::DataFusionError::External(_)) = expr.to_field(schema)
    {
        return Err(error);
    }
    Ok(is_tensor(expr, schema))
}

/// A tensor, or plain lists of numbers or booleans.
fn is_operand(expr: &Expr, schema: &DFSchema) -> Result<bool> {
    fn holds_numbers(data_type: &DataType) -> bool {
        let items = list_child(data_type).map(|item| item.data_type());
        items.is_some_and(|items| items.is_numeric() || *items == DataType::Boolean || holds_numbers(items))
    }
    let is_lists =
        || !matches!(expr, Expr::BinaryExpr(_)) && expr.get_type(schema).is_ok_and(|found| holds_numbers(&found));
    Ok(checked_tensor(expr, schema)? || is_lists())
}

impl ExprPlanner for TensorSyntax {
    fn plan_aggregate(&self, mut call: RawAggregateExpr) -> Result<PlannerResult<RawAggregateExpr>> {
        if !overloads::settle_aggregate(&mut call.func, &mut call.args) {
            return Ok(PlannerResult::Original(call));
        }
        let RawAggregateExpr { func, args, distinct, filter, order_by, null_treatment } = call;
        let planned = AggregateFunction::new_udf(func, args, distinct, filter, order_by, null_treatment);
        Ok(PlannerResult::Planned(Expr::AggregateFunction(planned)))
    }

    fn plan_window(&self, mut call: RawWindowExpr) -> Result<PlannerResult<RawWindowExpr>> {
        let WindowFunctionDefinition::AggregateUDF(function) = &mut call.func_def else {
            return Ok(PlannerResult::Original(call));
        };
        if !overloads::settle_aggregate(function, &mut call.args) {
            return Ok(PlannerResult::Original(call));
        }
        let RawWindowExpr { func_def, args, partition_by, order_by, window_frame, filter, null_treatment, distinct } =
            call;
        let params =
            WindowFunctionParams { args, partition_by, order_by, window_frame, filter, null_treatment, distinct };
        Ok(PlannerResult::Planned(WindowFunction { fun: func_def, params }.into()))
    }

    fn plan_binary_op(&self, expr: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        if let Some(column) = resolve_marked(&expr, schema).or_else(|| overloads::plan_marked(&expr, schema)) {
            return column.map(PlannerResult::Planned);
        }
        let (left, right) = (with_merged_keys(expr.left, schema)?, with_merged_keys(expr.right, schema)?);
        let expr = RawBinaryExpr { left, right, ..expr };
        let arithmetic = ARITHMETIC.iter().find(|known| known.0 == expr.op).map(|known| known.1);
        let name = match expr.op {
            _ if let Some(name) = arithmetic => name,
            BinaryOperator::Eq | BinaryOperator::NotEq => "tensor_equal",
            BinaryOperator::Gt | BinaryOperator::GtEq | BinaryOperator::Lt | BinaryOperator::LtEq => "",
            BinaryOperator::Spaceship if [&expr.left, &expr.right].iter().any(|side| rank(side, schema) > Some(0)) => {
                return plan_err!(
                    "<=> is no distance here; use 1 - tensor_cosine_similarity(a, b) or tensor_l2_distance(a, b), \
                     or IS NOT DISTINCT FROM to compare"
                );
            }
            _ => return Ok(PlannerResult::Original(expr)),
        };
        // SQL can compare plain lists itself.
        let is_ours = if matches!(name, "" | "tensor_equal") { checked_tensor } else { is_operand };
        if !chains::is_chain(&expr.left) && !is_ours(&expr.left, schema)? && !is_ours(&expr.right, schema)? {
            return Ok(PlannerResult::Original(expr));
        }
        if name.is_empty() {
            return plan_err!(
                "tensors have no order for {}; use tensor_greater, tensor_less_equal or their kin, with tensor_all or tensor_any",
                expr.op
            );
        }
        let is_text = |side: &Expr| side.as_literal().is_some_and(|value| value.try_as_str().flatten().is_some());
        if name == "tensor_equal" && (is_text(&expr.left) || is_text(&expr.right)) {
            return plan_err!(
                "a tensor never equals one text; write tensor('[1, 2]') to read JSON, or use tensor_eq for each element"
            );
        }
        if name == "tensor_equal"
            && let (Some(0), Some(1..)) | (Some(1..), Some(0)) = (rank(&expr.left, schema), rank(&expr.right, schema))
        {
            return plan_err!(
                "{} compares whole tensors, and one with axes never equals a plain value; use tensor_eq or tensor_ne \
                 for each element",
                expr.op
            );
        }
        let planned = fold_bare_numbers(call(name, [expr.left, expr.right]), schema)?.data;
        Ok(PlannerResult::Planned(match expr.op {
            BinaryOperator::NotEq => not(planned),
            _ => chains::flatten(planned, schema),
        }))
    }

    fn plan_field_access(
        &self,
        access: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        match access.field_access {
            GetFieldAccess::NamedStructField { name } if is_operand(&access.expr, schema)? => {
                Ok(PlannerResult::Planned(call("tensor_slice", [access.expr, lit(name)])))
            }
            _ if !checked_tensor(&access.expr, schema)? => Ok(PlannerResult::Original(access)),
            _ => plan_err!(
                "SQL subscripts count from 1 and tensors from 0, so a tensor takes its index as text: write t['0'] or t['1:3']"
            ),
        }
    }

    /// Folds a list of literals at once, so that functions can read it as a shape while they are typed.
    fn plan_array_literal(&self, items: Vec<Expr>, schema: &DFSchema) -> Result<PlannerResult<Vec<Expr>>> {
        if !items.iter().all(|item| matches!(item, Expr::Literal(..))) {
            return Ok(PlannerResult::Original(items));
        }
        let simplifier = ExprSimplifier::new(SimplifyContext::builder().build());
        Ok(match simplifier.coerce(make_array(items.clone()), schema).and_then(|list| simplifier.simplify(list)) {
            Ok(folded @ Expr::Literal(ScalarValue::List(_), _)) => PlannerResult::Planned(folded),
            _ => PlannerResult::Original(items),
        })
    }
}
