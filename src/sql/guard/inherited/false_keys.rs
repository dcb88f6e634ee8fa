//! `unnest` repeats rows, but DataFusion goes on taking a key beneath it for unique.
//!
//! <https://github.com/apache/datafusion/pull/24787>

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Unnest};

use super::Touch;
use crate::sql::rewriting::{columns_of, projected};

/// Hides the keys behind a function. The same projection clears the members of null structs that are unnested.
pub(super) fn cure(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Unnest(unnest) = &node else { return Ok(Transformed::no(node)) };
    let input = &*unnest.input;
    // The optimizer makes a key of a DISTINCT, and may remove a join that hid one.
    let is_keyed = |below: &LogicalPlan| {
        Ok(matches!(below, LogicalPlan::Distinct(_)) || !below.schema().functional_dependencies().is_empty())
    };
    if is_cured(input) || (unnest.struct_type_columns.is_empty() && !input.exists(is_keyed)?) {
        return Ok(Transformed::no(node));
    }
    let hidden = columns_of(input).into_iter().enumerate().map(|(at, column)| {
        let (qualifier, name) = column.qualified_name();
        let value = if unnest.struct_type_columns.contains(&at) { Touch::Unmasked.around(column) } else { column };
        Touch::Same.around(value).alias_qualified(qualifier, name)
    });
    let input = projected(input.clone(), hidden.collect())?;
    let cured = Unnest::try_new(input.into(), unnest.exec_columns.clone(), unnest.options.clone())?;
    Ok(Transformed::yes(LogicalPlan::Unnest(cured)))
}

fn is_cured(input: &LogicalPlan) -> bool {
    let is_hidden = |expr: &Expr| matches!(expr, Expr::Alias(named) if Touch::Same.inside(&named.expr).is_some());
    matches!(input, LogicalPlan::Projection(projection) if projection.expr.iter().all(is_hidden))
}
