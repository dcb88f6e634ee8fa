//! Subqueries become joins, and DataFusion loses four things on the way.
//!
//! - ANY and ALL take a column outside for the subquery's own if both have one name.
//! - IN gives false where SQL gives null, except in an uncorrelated NOT IN that stands alone.
//! - A condition on the outer row is lifted over windows, limits and aggregates as if they were not there.
//! - An aggregate of no rows gives a row, but that is restored only in expressions of the aggregate itself, and
//!   whatever its HAVING says.
//!
//! <https://github.com/apache/datafusion/issues/25336>

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, ExprSchema, JoinType, ScalarValue, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{
    BinaryExpr, Distinct, Expr, ExprSchemable, Filter, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, lit, not,
};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::prelude::ident;

use crate::sql::rewriting::{columns_of, projected, rewrite_exprs};

const COMPARED: &str = "__compared";

#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// DataFusion remembers that an aggregate of no rows gives one.
    Values,
    Membership,
}

pub(super) fn cure(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match node {
        LogicalPlan::Filter(Filter { predicate, input, .. }) if predicate.exists(|part| Ok(is_subquery(part)))? => {
            let predicate = cure_condition(predicate, input.schema(), true)?;
            predicate.map_data(|predicate| Filter::try_new(predicate, input).map(LogicalPlan::Filter))
        }
        LogicalPlan::Subquery(ref lateral_or_any) => {
            check_correlation(under_limit(&lateral_or_any.subquery), Use::Values).map(|()| Transformed::no(node))
        }
        LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) if node.expressions().iter().any(has_any_or_all) => {
            plan_err!(
                "ANY and ALL with a subquery can stand only in WHERE or HAVING; compare with its min or max instead"
            )
        }
        LogicalPlan::Projection(_) | LogicalPlan::Join(_) => rewrite_exprs(node, cure_expr),
        _ => Ok(Transformed::no(node)),
    }
}

fn is_subquery(expr: &Expr) -> bool {
    matches!(expr, Expr::InSubquery(_) | Expr::Exists(_) | Expr::SetComparison(_))
}

fn has_any_or_all(expr: &Expr) -> bool {
    expr.exists(|part| Ok(matches!(part, Expr::SetComparison(_)))).unwrap_or(false)
}

/// Beneath nothing but AND and OR, a filter treats false and null alike.
fn cure_condition(condition: Expr, schema: &DFSchema, stands_alone: bool) -> Result<Transformed<Expr>> {
    match &condition {
        Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
            let stands_alone = stands_alone && *op == Operator::And;
            condition.map_children(|side| cure_condition(side, schema, stands_alone))
        }
        Expr::InSubquery(InSubquery { expr, subquery, negated })
            if !negated
                || (stands_alone && matches!(**expr, Expr::Column(_)) && !is_correlated(&subquery.subquery)) =>
        {
            check_correlation(&subquery.subquery, Use::Membership).map(|()| Transformed::no(condition))
        }
        _ => condition.transform_up(|expr| cure_expr(expr, schema)),
    }
}

fn cure_expr(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    match &expr {
        Expr::Exists(Exists { subquery, .. }) => check_correlation(under_limit(&subquery.subquery), Use::Membership)?,
        Expr::SetComparison(comparison) => {
            check_correlation(&comparison.subquery.subquery, Use::Membership)?;
            let subquery = comparison.subquery.with_plan(Arc::new(renamed(&comparison.subquery.subquery)?));
            return Ok(Transformed::yes(Expr::SetComparison(SetComparison { subquery, ..comparison.clone() })));
        }
        Expr::InSubquery(InSubquery { expr: value, subquery, negated }) => {
            check_correlation(&subquery.subquery, Use::Membership)?;
            if value.nullable(schema)? || subquery.subquery.schema().field(0).is_nullable() {
                let found = is_among(value, subquery, schema)?;
                return Ok(Transformed::yes(if *negated { not(found) } else { found }));
            }
        }
        _ => {}
    }
    Ok(Transformed::no(expr))
}

fn renamed(values: &LogicalPlan) -> Result<LogicalPlan> {
    projected(values.clone(), columns_of(values).into_iter().take(1).map(|column| column.alias(COMPARED)).collect())
}

/// IN with its nulls, from EXISTS, which has none.
fn is_among(value: &Expr, subquery: &Subquery, schema: &DFSchema) -> Result<Expr> {
    let values = renamed(&subquery.subquery)?;
    let exists = |condition: Expr| {
        let mut rows = LogicalPlanBuilder::from(values.clone()).filter(condition)?;
        if !is_correlated(rows.plan()) {
            rows = rows.limit(0, Some(1))?;
        }
        let (outer_ref_columns, plan) = (rows.plan().all_out_ref_exprs(), rows.build()?.into());
        let subquery = Subquery { subquery: plan, outer_ref_columns, spans: subquery.spans.clone() };
        Result::<_>::Ok(Expr::Exists(Exists::new(subquery, false)))
    };
    let from_outside = |part: Expr| match part {
        Expr::Column(column) => {
            Ok(Transformed::yes(Expr::OuterReferenceColumn(schema.field_from_column(&column)?.clone(), column)))
        }
        other => Ok(Transformed::no(other)),
    };
    let is_found = exists(value.clone().transform_up(from_outside).data()?.eq(ident(COMPARED)))?;
    let is_unknown = exists(ident(COMPARED).is_null())?.or(value.clone().is_null().and(exists(lit(true))?));
    Ok(is_found.or(is_unknown.and(lit(ScalarValue::Boolean(None)))))
}

fn is_correlated(plan: &LogicalPlan) -> bool {
    !plan.all_out_ref_exprs().is_empty()
}

/// EXISTS may ignore its own LIMIT. DataFusion refuses that of any other correlated subquery.
fn under_limit(plan: &LogicalPlan) -> &LogicalPlan {
    match plan {
        LogicalPlan::Limit(limit) if limit.skip.is_none() => &limit.input,
        other => other,
    }
}

fn check_correlation(plan: &LogicalPlan, usage: Use) -> Result<()> {
    for (position, input) in plan.inputs().into_iter().enumerate().filter(|(_, input)| is_correlated(input)) {
        let obstacle = match plan {
            LogicalPlan::Projection(outputs)
                if is_total(input) && outputs.expr.iter().any(|output| is_constant(output, input)) =>
            {
                return plan_err!(
                    "a subquery that aggregates for the outer row cannot also give a constant; write that outside it"
                );
            }
            LogicalPlan::Filter(_) if is_total(input) => "HAVING without GROUP BY",
            _ if is_total(input) && !is_total(plan) => "an aggregate of all rows that is grouped or joined again",
            LogicalPlan::Window(_) => "a window function",
            LogicalPlan::Limit(_) => "LIMIT or OFFSET",
            LogicalPlan::Distinct(Distinct::On(_)) => "DISTINCT ON",
            LogicalPlan::Aggregate(aggregate) if matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) => {
                "ROLLUP, CUBE or GROUPING SETS"
            }
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() && usage == Use::Membership => {
                "an aggregate of all rows"
            }
            LogicalPlan::Join(join) if !passes_through(join.join_type, position) && !is_lateral(input) => {
                "an outer join, EXCEPT or INTERSECT"
            }
            _ if is_lateral(input) => continue,
            _ => {
                check_correlation(input, usage)?;
                continue;
            }
        };
        return plan_err!(
            "a subquery cannot refer to the outer row beneath {obstacle}; join the tables, and use GROUP BY or \
             PARTITION BY for that column"
        );
    }
    Ok(())
}

/// Whether it is the one row of an aggregate without GROUP BY.
fn is_total(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Aggregate(aggregate) => {
            aggregate.group_expr.is_empty() && is_correlated(plan) && !is_total(&aggregate.input)
        }
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Sort(_) => {
            plan.inputs().into_iter().any(is_total)
        }
        _ => false,
    }
}

fn is_constant(expr: &Expr, input: &LogicalPlan) -> bool {
    let simplifier = ExprSimplifier::new(SimplifyContext::builder().with_schema(input.schema().clone()).build());
    let simplified = simplifier.coerce(expr.clone(), input.schema()).and_then(|expr| simplifier.simplify(expr));
    !simplified.as_ref().unwrap_or(expr).any_column_refs()
}

/// Its references are to its own neighbours, and it is checked by itself.
fn is_lateral(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::SubqueryAlias(named) => is_lateral(&named.input),
        other => matches!(other, LogicalPlan::Subquery(_)),
    }
}

/// Whether a filter on this side of a join may as well stand above it.
fn passes_through(kind: JoinType, side: usize) -> bool {
    match kind {
        JoinType::Inner => true,
        JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => side == 0,
        JoinType::Right | JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => side == 1,
        JoinType::Full => false,
    }
}
