//! The key of a RIGHT or FULL JOIN with USING or NATURAL is taken from the left side, where it may be null.
//!
//! Only an item of FROM can be changed before names are resolved, so such a join is first put in brackets.
//!
//! <https://github.com/apache/datafusion/issues/22881>

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema, JoinConstraint, JoinType, NullEquality, TableReference, plan_err};
use datafusion::error::Result;
use datafusion::functions::expr_fn::coalesce;
use datafusion::logical_expr::utils::expand_wildcard;
use datafusion::logical_expr::{EmptyRelation, Expr, Join, LogicalPlan};
use datafusion::sql::sqlparser::ast::{self, JoinOperator, TableFactor, TableWithJoins};

use crate::sql::rewriting::projected;

/// Starts the qualifier of a merged key. Of the columns that USING equates, `*` keeps the one that sorts first.
const MERGED: char = ' ';

/// The USING or NATURAL of a join, and whether rows of its right side stay without a partner.
pub(super) fn by_name(join: &ast::Join) -> Option<(&ast::JoinConstraint, bool)> {
    use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    let (constraint, keeps_right) = match &join.join_operator {
        Right(constraint) | RightOuter(constraint) | FullOuter(constraint) => (constraint, true),
        Join(constraint) | Inner(constraint) | Left(constraint) | LeftOuter(constraint) => (constraint, false),
        _ => return None,
    };
    matches!(constraint, ast::JoinConstraint::Using(_) | ast::JoinConstraint::Natural)
        .then_some((constraint, keeps_right))
}

/// In a chain that has such a join, closes a bracket after each join by name.
pub(crate) fn bracket_using_joins(chain: &mut TableWithJoins) {
    if !chain.joins.iter().any(|join| matches!(by_name(join), Some((_, true)))) {
        return;
    }
    for join in std::mem::take(&mut chain.joins) {
        let closes = by_name(&join).is_some();
        chain.joins.push(join);
        if closes {
            let inner = TableWithJoins { relation: chain.relation.clone(), joins: std::mem::take(&mut chain.joins) };
            chain.relation = TableFactor::NestedJoin { table_with_joins: inner.into(), alias: None };
        }
    }
}

/// Points the bare names of merged keys at them. In WHERE and ON, DataFusion would find them ambiguous.
pub(crate) fn with_merged_keys(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    if !schema.iter().any(|(qualifier, _)| qualifier.is_some_and(|name| name.table().starts_with(MERGED))) {
        return Ok(expr);
    }
    let resolve = |part: Expr| {
        let bare = part.try_as_col().filter(|column| column.relation.is_none());
        let named = bare.map(|column| schema.columns_with_unqualified_name(&column.name)).unwrap_or_default();
        Ok(merged_key(&named).map_or(Transformed::no(part), |key| Transformed::yes(key.clone().into())))
    };
    expr.transform_up(resolve).data()
}

/// The one that stands for all these columns of one name. Its qualifier lists its sides.
pub(super) fn merged_key(named: &[Column]) -> Option<&Column> {
    let (first, sides) = named.split_first()?;
    (is_merged(first) && sides.iter().all(|side| first.flat_name().contains(&side.flat_name()))).then_some(first)
}

/// An alias for a join in brackets would show each key twice.
pub(super) fn with_keys_once(plan: LogicalPlan) -> Result<LogicalPlan> {
    let columns = expand_wildcard(plan.schema(), &plan, None)?;
    projected(plan, columns)
}

fn loses_keys(join: &Join) -> bool {
    join.join_constraint == JoinConstraint::Using && matches!(join.join_type, JoinType::Right | JoinType::Full)
}

pub(super) fn is_merged(column: &Column) -> bool {
    column.relation.as_ref().is_some_and(|qualifier| qualifier.table().starts_with(MERGED))
}

/// Adds a column for each key, ahead of those of the sides, so that its bare name finds it.
pub(super) fn merge_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    let given = plan.schema().columns();
    let join = match plan {
        LogicalPlan::Join(join)
            if loses_keys(&join) || (join.join_constraint == JoinConstraint::Using && given.iter().any(is_merged)) =>
        {
            join
        }
        other => return Ok(other),
    };
    let (mut exprs, mut equated) = (Vec::new(), Vec::new());
    for column in &given {
        let pair = join.on.iter().find(|(left, _)| left.try_as_col().is_some_and(|key| key.name == column.name));
        let Some((left, right)) = pair else {
            exprs.push(Expr::Column(column.clone()));
            continue;
        };
        let sides = given.iter().filter(|side| side.name == column.name && !is_merged(side)).map(Column::flat_name);
        let sides = sides.collect::<Vec<_>>().join(", ");
        let merged = Column::new(Some(TableReference::bare(format!("{MERGED}({sides})"))), &column.name);
        if !equated.iter().any(|(known, _)| *known == merged) {
            let value = match join.join_type {
                JoinType::Full => coalesce(vec![left.clone(), right.clone()]),
                JoinType::Right => right.clone(),
                _ => left.clone(),
            };
            exprs.push(value.alias_qualified(merged.relation.clone(), &column.name));
        }
        equated.push((merged, column.clone()));
        exprs.extend((!is_merged(column)).then(|| Expr::Column(column.clone())));
    }
    let join = LogicalPlan::Join(Join { join_constraint: JoinConstraint::On, ..join });
    joined(projected(join, exprs)?, declaration(equated)?, Vec::new(), JoinType::LeftAnti, JoinConstraint::On)
}

fn joined(
    left: LogicalPlan,
    right: LogicalPlan,
    on: Vec<(Expr, Expr)>,
    kind: JoinType,
    constraint: JoinConstraint,
) -> Result<LogicalPlan> {
    let join =
        Join::try_new(left.into(), right.into(), on, None, kind, constraint, NullEquality::NullEqualsNothing, false);
    join.map(LogicalPlan::Join)
}

/// A plan without rows or columns. DataFusion learns which columns share a name from any USING in a plan.
fn declaration(equated: Vec<(Column, Column)>) -> Result<LogicalPlan> {
    let side = |columns: BTreeSet<&Column>| {
        let field = |key: &Column| (key.relation.clone(), Arc::new(Field::new(&key.name, DataType::Boolean, true)));
        let schema = DFSchema::new_with_metadata(columns.into_iter().map(field).collect(), Default::default())?;
        Result::<_>::Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema: schema.into() }))
    };
    let (merged, own) = equated.iter().map(|(merged, own)| (merged, own)).unzip();
    let (left, right) = (side(merged)?, side(own)?);
    let on = equated.into_iter().map(|(merged, own)| (merged.into(), own.into())).collect();
    projected(joined(left, right, on, JoinType::Inner, JoinConstraint::Using)?, Vec::new())
}

/// Such a join is left only where a statement did not come through [`run`](crate::sql::run).
pub(super) fn refuse_unmerged(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &node {
        LogicalPlan::Join(join) if loses_keys(join) => plan_err!(
            "a RIGHT or FULL JOIN with USING or NATURAL would lose its keys here; put the join in brackets, write ON, \
             or run the statement with tensorcol::sql::run"
        ),
        _ => Ok(Transformed::no(node)),
    }
}
