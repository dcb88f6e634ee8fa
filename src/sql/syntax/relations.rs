//! What stands in FROM: quoted folders, and our table functions.

use std::cell::Cell;

use datafusion::common::plan_err;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{FunctionArg, Ident, ObjectName, TableFactor, TableFunctionArgs};

use super::TensorSyntax;
use super::table_calls::plan_call;
use crate::functions;
use crate::io::ReadOptions;
use crate::sql::catalog::file_table::file_table;
use crate::sql::catalog::sources::may_be_bare_path;
use crate::sql::guard::inherited::cure_relation;

thread_local! {
    /// Set for the call by which this planner lets the others plan a relation. That call comes to this one first.
    static IS_HANDED_ON: Cell<bool> = const { Cell::new(false) };
}

impl RelationPlanner for TensorSyntax {
    fn plan_relation(
        &self,
        mut relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if IS_HANDED_ON.take() {
            return Ok(RelationPlanning::Original(Box::new(relation)));
        }
        let is_last = context.context_provider().get_relation_planners().len() == 1;
        match &mut relation {
            // DataFusion would give every row. A planner of the user's may know better.
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } if is_last => {
                return plan_err!("TABLESAMPLE is not supported; take a sample with shuffled(source, seed) and LIMIT");
            }
            TableFactor::Table { name, alias, args: None, .. } => {
                if let Some(plan) = quoted_path(name, context)? {
                    return Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias.clone()))));
                }
                if let Some(path) = quoted(name).filter(|_| is_last)
                    && context.plan(table_named(&[path])).is_err()
                {
                    return plan_err!("there is no table, view or path named {path:?}");
                }
            }
            TableFactor::Table { name, alias, args: Some(TableFunctionArgs { args, .. }), .. }
            | TableFactor::Function { name, alias, args, .. } => {
                if let Some(plan) = settle_call(name, args, context)? {
                    return Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias.clone()))));
                }
            }
            _ => {}
        }
        let is_bracketed_join = matches!(relation, TableFactor::NestedJoin { .. });
        let alias = if let TableFactor::NestedJoin { alias, .. } = &mut relation { alias.take() } else { None };
        IS_HANDED_ON.set(true);
        let planned = context.plan(relation);
        IS_HANDED_ON.set(false);
        let cured = cure_relation(planned?, is_bracketed_join, alias.is_some())?;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(cured, alias))))
    }
}

fn only_part(name: &ObjectName) -> Option<&Ident> {
    if let [part] = &name.0[..] { part.as_ident() } else { None }
}

fn quoted(name: &ObjectName) -> Option<&str> {
    only_part(name).filter(|ident| ident.quote_style == Some('\'')).map(|ident| ident.value.as_str())
}

/// Only its quotes tell `FROM 'images'` from a table's name, and the catalog never sees them.
fn quoted_path(name: &ObjectName, context: &dyn RelationPlannerContext) -> Result<Option<LogicalPlan>> {
    let Some(path) = quoted(name).filter(|path| may_be_bare_path(path)) else { return Ok(None) };
    let reference = context.object_name_to_table_reference(name.clone())?;
    if context.context_provider().get_table_source(reference.clone()).is_ok() {
        return Ok(None);
    }
    let table = file_table([path], &ReadOptions::default())?;
    LogicalPlanBuilder::scan(reference, provider_as_source(table), None)?.build().map(Some)
}

/// Lets our table functions be named in any letter case, and plans those that take sources.
fn settle_call(
    name: &mut ObjectName,
    args: &[FunctionArg],
    context: &mut dyn RelationPlannerContext,
) -> Result<Option<LogicalPlan>> {
    let spec = only_part(name).and_then(|ident| functions::find(&context.normalize_ident(ident.clone())));
    let Some(function) = spec.filter(|spec| spec.gives_a_table()).map(|spec| spec.name()) else { return Ok(None) };
    *name = vec![Ident::new(function)].into();
    plan_call(function, args, context)
}

pub(super) fn table_named(parts: &[&str]) -> TableFactor {
    TableFactor::Table {
        name: parts.iter().map(|&part| Ident::with_quote('"', part)).collect::<Vec<_>>().into(),
        alias: None,
        args: None,
        with_hints: Vec::new(),
        version: None,
        with_ordinality: false,
        partitions: Vec::new(),
        json_path: None,
        sample: None,
        index_hints: Vec::new(),
    }
}
