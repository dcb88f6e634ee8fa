//! Makes one call of a long chain such as `a + b - c + ...`. DataFusion names each level of nested calls whenever it
//! types one, which takes cubic time.

use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, ScalarUDF};

use super::{ARITHMETIC, rank};
use crate::sql::udf::scalar::TensorFunction;

/// Shorter chains stay nested, where the optimizer can find parts that they have in common, and GROUP BY its keys.
const MAX_NESTED: usize = 32;

fn as_operator(expr: &Expr) -> Option<(&TensorFunction, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    let ours = call.func.inner().downcast_ref::<TensorFunction>()?;
    let is_arithmetic = call.args.len() == 2 && ARITHMETIC.iter().any(|known| known.1 == ours.spec().name());
    (ours.is_chain() || is_arithmetic).then_some((ours, &call.args))
}

/// A chain always gives tensors with axes.
pub(super) fn is_chain(expr: &Expr) -> bool {
    as_operator(expr).is_some_and(|(function, _)| function.is_chain())
}

/// Numbers around a parameter are folded once it has its value, by the type of the operand beside them.
fn has_parameters(expr: &Expr) -> bool {
    expr.exists(|part| Ok(matches!(part, Expr::Placeholder(_)))).unwrap_or(true)
}

/// Makes `call` a link of its left operand, if that is a chain or deep enough to start one.
pub(super) fn flatten(call: Expr, schema: &DFSchema) -> Expr {
    let Some((last, [left, right])) = as_operator(&call) else { return call };
    let Some((before, operands)) = as_operator(left) else { return call };
    let depth = std::iter::successors(Some(operands), |operands| Some(as_operator(&operands[0])?.1)).count();
    let starts = || depth >= MAX_NESTED && rank(left, schema) > Some(0) && !operands.iter().any(has_parameters);
    if has_parameters(right) || !(before.is_chain() || starts()) {
        return call;
    }
    ScalarUDF::from(before.then(last.spec())).call(operands.iter().chain([right]).cloned().collect())
}
