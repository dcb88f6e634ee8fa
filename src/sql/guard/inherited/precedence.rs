//! The parser takes all that follows IS DISTINCT FROM for its operand, and so reads `a IS DISTINCT FROM b AND c` as
//! `a IS DISTINCT FROM (b AND c)`.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator, Value};

/// Gives back to the conditions around `expr` what its last operand has taken from them. Inner expressions come first.
pub(crate) fn reassociate(expr: &mut Expr) {
    let (operand, binds_as_and) = match expr {
        Expr::IsDistinctFrom(_, operand) | Expr::IsNotDistinctFrom(_, operand) => (operand, false),
        Expr::UnaryOp { op: UnaryOperator::Not, expr: operand } => (operand, false),
        Expr::BinaryOp { op: BinaryOperator::And, right, .. } => (right, true),
        _ => return,
    };
    // Brackets are nodes of their own, so nothing that was written puts a looser operator here.
    let is_looser = |op: &BinaryOperator| *op == BinaryOperator::Or || (*op == BinaryOperator::And && !binds_as_and);
    let take = |expr: &mut Expr| std::mem::replace(expr, Expr::value(Value::Null));
    let mut rest = Vec::new();
    while let Expr::BinaryOp { left, op, right } = &mut **operand
        && is_looser(op)
    {
        rest.push((op.clone(), take(right)));
        **operand = take(left);
    }
    for (op, right) in rest.into_iter().rev() {
        *expr = Expr::BinaryOp { left: take(expr).into(), op, right: right.into() };
    }
}
