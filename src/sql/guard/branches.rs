//! List literals that stand beside a tensor in CASE, COALESCE or NULLIF, which DataFusion would widen to a list.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, cast};

use crate::TensorType;
use crate::sql::tags::declared;
use crate::types::field::Form;
use crate::types::tag::list_child;

/// The parts of an expression that must come to one type, which is then its own.
pub(crate) fn branches(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Case(case) => {
            case.when_then_expr.iter().map(|(_, then)| &**then).chain(case.else_expr.as_deref()).collect()
        }
        Expr::ScalarFunction(call) if ["coalesce", "nullif", "nvl"].contains(&call.name()) => {
            call.args.iter().collect()
        }
        Expr::ScalarFunction(call) if call.name() == "nvl2" => call.args.iter().skip(1).collect(),
        _ => Vec::new(),
    }
}

/// Those, or the items of a list.
pub(super) fn alike_parts(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::ScalarFunction(call) if call.name() == "make_array" => call.args.iter().collect(),
        other => branches(other),
    }
}

fn is_list_literal(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(ScalarValue::List(_), _))
}

/// Whether lists have no element that would give them a type, as `[]` has not.
fn is_untyped(lists: &DataType) -> bool {
    list_child(lists).map_or(lists.is_null(), |item| is_untyped(item.data_type()))
}

/// Gives such literals the tensor's layout and sizes. Their element type is left to type coercion.
pub(crate) fn adopt_literals(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let parts = branches(&expr);
    let literals: Vec<Expr> = parts.iter().copied().filter(|part| is_list_literal(part)).cloned().collect();
    let tensor_type = |part: &&Expr| declared(&part.get_type(schema).ok()?);
    let Some(wanted) = parts.iter().filter(|_| !literals.is_empty()).find_map(tensor_type) else {
        return Ok(Transformed::no(expr));
    };
    expr.map_children(|child| {
        if !literals.contains(&child) {
            return Ok(Transformed::no(child));
        }
        let own = child.to_field(schema)?.1;
        let dtype = if is_untyped(own.data_type()) { wanted.dtype() } else { TensorType::from_field(&own)?.dtype() };
        Ok(Transformed::yes(cast(child, wanted.clone().with_dtype(dtype).storage(Some(Form::Tagged)))))
    })
}
