//! The step of a recursive query is cast to the types of its start, even from floats to integers.

use arrow::datatypes::DataType;
use datafusion::common::plan_err;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};

use crate::sql::tags::declared;
use crate::types::tag::list_child;

fn element_type(data_type: &DataType) -> DataType {
    match (declared(data_type), list_child(data_type)) {
        (Some(tensors), _) => tensors.dtype().to_arrow(),
        (None, Some(item)) => element_type(item.data_type()),
        (None, None) => data_type.clone(),
    }
}

/// A plan does not tell that cast from one that the user wrote, so only a rounded value passes.
pub(super) fn refuse_truncation(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if let LogicalPlan::RecursiveQuery(query) = &node
        && let LogicalPlan::Projection(step) = &*query.recursive_term
    {
        for (expr, field) in step.expr.iter().zip(query.schema.fields()) {
            let mut value = expr;
            while let Expr::Alias(named) = value {
                value = &named.expr;
            }
            let Expr::Cast(cast) = value else { continue };
            let from = element_type(&cast.expr.get_type(step.input.schema())?);
            let has_fractions = from.is_floating() || matches!(from, DataType::Decimal128(_, 1..));
            let is_rounded = matches!(&*cast.expr, Expr::ScalarFunction(call)
                if ["round", "trunc", "floor", "ceil", "tensor_round"].contains(&call.name()));
            if has_fractions && !is_rounded && element_type(cast.field.data_type()).is_integer() {
                return plan_err!(
                    "the step of {} gives floats for column {:?}, which starts with integers; start with floats, \
                     or end the step with round, trunc or tensor_cast",
                    query.name,
                    field.name()
                );
            }
        }
    }
    Ok(Transformed::no(node))
}
