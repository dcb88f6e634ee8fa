//! EXCEPT ALL and INTERSECT ALL are planned as anti and semi joins, which do not count the copies of a row.
//!
//! <https://github.com/apache/datafusion/issues/12956>

use datafusion::common::tree_node::Transformed;
use datafusion::common::{JoinConstraint, JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, ExprFunctionExt, Join, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::ident;

use crate::sql::rewriting::{columns_of, projected};

const COPY_NUMBERS: [&str; 2] = ["__left_copy", "__right_copy"];

fn is_set_operation(join: &Join) -> bool {
    matches!(join.join_type, JoinType::LeftAnti | JoinType::LeftSemi)
        && (join.null_equality, join.join_constraint) == (NullEquality::NullEqualsNull, JoinConstraint::On)
        && join.filter.is_none()
        && join.on.len() == join.left.schema().fields().len()
        && join.on.iter().all(|(left, right)| matches!((left, right), (Expr::Column(_), Expr::Column(_))))
}

/// Numbers the copies on each side, so that one on the right meets only one on the left.
pub(super) fn count_copies(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let join = match &node {
        LogicalPlan::Join(join) if is_set_operation(join) && !matches!(*join.left, LogicalPlan::Distinct(_)) => join,
        _ => return Ok(Transformed::no(node)),
    };
    let numbered = |side: &LogicalPlan, name: &str| {
        let number = row_number().partition_by(columns_of(side)).build()?.alias(name);
        LogicalPlanBuilder::from(side.clone()).window([number])?.build()
    };
    let (left, right) = (numbered(&join.left, COPY_NUMBERS[0])?, numbered(&join.right, COPY_NUMBERS[1])?);
    let on = join.on.iter().cloned().chain([COPY_NUMBERS.map(ident).into()]).collect();
    let counted = Join { left: left.into(), right: right.into(), on, ..join.clone() };
    projected(mark(LogicalPlan::Join(counted).recompute_schema()?).data, columns_of(&node)).map(Transformed::yes)
}

/// An optimized plan can be analysed again, and by then an EXISTS may look like a set operation. Such joins are marked
/// with USING, which means nothing once names are resolved.
pub(super) fn mark(node: LogicalPlan) -> Transformed<LogicalPlan> {
    match node {
        LogicalPlan::Join(join) if is_set_operation(&join) => {
            Transformed::yes(LogicalPlan::Join(Join { join_constraint: JoinConstraint::Using, ..join }))
        }
        other => Transformed::no(other),
    }
}
