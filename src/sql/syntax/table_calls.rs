//! Calls of the table functions that take sources. DataFusion would hand them only constants.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DFSchema, ScalarValue, TableReference, plan_err};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::{ViewTable, provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::logical_expr::planner::RelationPlannerContext;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

use datafusion::sql::sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments, TableFactor};

use super::relations::table_named;
use crate::functions::{self, FunctionSpec};
use crate::sql::catalog::sources::SOURCE_BY_NAME;
use crate::sql::catalog::{nearest, packed, shuffled};

type Table = Arc<dyn TableProvider>;

/// It gets the sources, and all arguments with NULL in their places.
type Call = fn(&[Table], &[Expr]) -> Result<Table>;

/// Each with the positions of its sources.
const FUNCTIONS: [(&str, &[usize], Call); 3] =
    [("shuffled", &[0], shuffled::call), ("packed", &[0], packed::call), ("nearest", &[0, 2], nearest::call)];

/// `None` if `function` takes no source.
pub(super) fn plan_call(
    function: &str,
    args: &[FunctionArg],
    context: &mut dyn RelationPlannerContext,
) -> Result<Option<LogicalPlan>> {
    let Some((_, positions, call)) = FUNCTIONS.iter().find(|known| known.0 == function) else { return Ok(None) };
    let (mut sources, mut constants) = (Vec::new(), Vec::new());
    let (simplifier, no_columns) = (ExprSimplifier::new(SimplifyContext::builder().build()), DFSchema::empty());
    for (position, argument) in args.iter().enumerate() {
        let FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) = argument else {
            return plan_err!("{function}: expected a plain argument, but got {argument}");
        };
        let constant = |context: &mut dyn RelationPlannerContext| {
            simplifier.simplify(simplifier.coerce(context.sql_to_expr(argument.clone(), &no_columns)?, &no_columns)?)
        };
        if !positions.contains(&position) {
            constants.push(constant(context)?);
            continue;
        }
        sources.push(match argument {
            ast::Expr::Subquery(query) => {
                let derived =
                    TableFactor::Derived { lateral: false, subquery: query.clone(), alias: None, sample: None };
                as_table(function, context.plan(derived)?)?
            }
            ast::Expr::Function(ast::Function { name, args: FunctionArguments::List(list), .. })
                if functions::find(&name.to_string().to_ascii_lowercase()).is_some_and(FunctionSpec::gives_a_table) =>
            {
                let (name, args) = (name.clone(), list.args.clone());
                as_table(
                    function,
                    context.plan(TableFactor::Function {
                        lateral: false,
                        name,
                        args,
                        with_ordinality: false,
                        alias: None,
                    })?,
                )?
            }
            ast::Expr::Identifier(name) => by_name(function, &context.normalize_ident(name.clone()), context)?,
            ast::Expr::CompoundIdentifier(_) => by_name(function, &argument.to_string(), context)?,
            _ => match constant(context)?.as_literal().and_then(|name| name.try_as_str().flatten()) {
                Some(name) => by_name(function, name, context)?,
                None => {
                    let expected = "a quoted path or name, or a subquery";
                    return plan_err!("{function}: argument {} must be {expected}, but it is {argument}", position + 1);
                }
            },
        });
        constants.push(lit(ScalarValue::Null));
    }
    let (name, table) = (TableReference::bare(format!("{function}()")), call(&sources, &constants)?);
    LogicalPlanBuilder::scan(name, provider_as_source(table), None)?.build().map(Some)
}

fn by_name(function: &str, name: &str, context: &mut dyn RelationPlannerContext) -> Result<Table> {
    match with_query(name, context).or_else(|| with_query(&name.to_ascii_lowercase(), context)) {
        Some(plan) => as_table(function, plan),
        None => {
            source_as_provider(&context.context_provider().get_table_function_source(SOURCE_BY_NAME, vec![lit(name)])?)
        }
    }
}

/// A WITH query answers to its bare name only, while a table answers to its full name too.
fn with_query(name: &str, context: &mut dyn RelationPlannerContext) -> Option<LogicalPlan> {
    let defaults = context.context_provider().options().catalog.clone();
    let bare = context.plan(table_named(&[name])).ok()?;
    let full = context.plan(table_named(&[&defaults.default_catalog, &defaults.default_schema, name])).ok();
    let query_of = |plan: &LogicalPlan| match plan {
        LogicalPlan::SubqueryAlias(named) => Some(named.input.clone()),
        _ => None,
    };
    (full.as_ref().map(query_of) != Some(query_of(&bare)) || is_recursive_step(&bare)).then_some(bare)
}

fn is_recursive_step(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::TableScan(scan) if source_as_provider(&scan.source).is_ok_and(|table| table.is::<CteWorkTable>()))
}

/// The query is planned by itself, so it can lean on nothing around it.
fn as_table(function: &str, plan: LogicalPlan) -> Result<Table> {
    let mut names = HashSet::new();
    if let Some(repeated) = plan.schema().fields().iter().find(|field| !names.insert(field.name())) {
        return plan_err!("{function}: two columns of a source are named {:?}", repeated.name());
    }
    if let Some(outer) = plan.all_out_ref_exprs().first() {
        return plan_err!("{function}: a source cannot refer to an outer row, as {outer} does");
    }
    plan.apply_with_subqueries(|node| match node {
        LogicalPlan::RecursiveQuery(_) => Ok(TreeNodeRecursion::Jump),
        _ if is_recursive_step(node) => plan_err!("{function}: a source cannot be the recursive query that calls it"),
        _ => Ok(TreeNodeRecursion::Continue),
    })?;
    Ok(Arc::new(ViewTable::new(plan, None)))
}
