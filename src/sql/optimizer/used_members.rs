//! Leaves out of the structs of `nearest` the members that a statement does not use.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableScanBuilder};

use crate::sql::catalog::nearest::Nearest;
use crate::sql::guard::inherited::Touch;

/// What is used of one column.
#[derive(Clone)]
enum Use {
    Whole,
    Members(BTreeSet<String>),
}

impl Use {
    fn add(&mut self, other: &Self) {
        match (self, other) {
            (Self::Members(own), Self::Members(more)) => own.extend(more.iter().cloned()),
            (own, _) => *own = Self::Whole,
        }
    }
}

fn search_in(node: &LogicalPlan) -> Option<(&TableScan, Arc<dyn TableProvider>)> {
    let LogicalPlan::TableScan(scan) = node else { return None };
    Some((scan, source_as_provider(&scan.source).ok().filter(|table| table.is::<Nearest>())?))
}

/// For a plan that no rule will change any more.
pub(super) fn with_used_members(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut has_search = false;
    plan.apply_with_subqueries(|node| {
        has_search |= search_in(node).is_some();
        Ok(TreeNodeRecursion::Continue)
    })?;
    if has_search { of_whole(plan).data() } else { Ok(plan) }
}

fn of_whole(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let uses = vec![Use::Whole; plan.schema().fields().len()];
    narrowed(plan, &uses)
}

/// The column that `expr` hands on as it is.
fn handed_on(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Column(column) => Some(column),
        Expr::Alias(alias) => handed_on(&alias.expr),
        _ => Touch::Unmasked.inside(expr).and_then(handed_on),
    }
}

fn note_uses(expr: &Expr, noted: &mut Vec<(Column, Use)>) -> Result<TreeNodeRecursion> {
    expr.apply(|expr| {
        match expr {
            Expr::ScalarFunction(call)
                if let ("get_field", [base, Expr::Literal(key, _), ..]) = (call.name(), &call.args[..])
                    && let (Some(column), Some(Some(member))) = (handed_on(base), key.try_as_str()) =>
            {
                noted.push((column.clone(), Use::Members([member.into()].into())));
                return Ok(TreeNodeRecursion::Jump);
            }
            Expr::Column(column) => noted.push((column.clone(), Use::Whole)),
            _ => {}
        }
        Ok(TreeNodeRecursion::Continue)
    })
}

/// What `node` uses of the columns of its inputs, by their names, or `None` if it may use anything.
fn uses_beneath(node: &LogicalPlan, uses: &[Use]) -> Result<Option<Vec<(Column, Use)>>> {
    use LogicalPlan::*;
    let passed = |from: &LogicalPlan| from.schema().columns().into_iter().zip(uses.iter().cloned()).collect();
    let mut noted = match node {
        Projection(projection) => {
            let mut noted = Vec::new();
            for (expr, used) in projection.expr.iter().zip(uses) {
                match handed_on(expr) {
                    Some(column) => noted.push((column.clone(), used.clone())),
                    None => _ = note_uses(expr, &mut noted)?,
                }
            }
            return Ok(Some(noted));
        }
        SubqueryAlias(alias) => passed(&alias.input),
        Filter(_) | Sort(_) | Limit(_) | Window(_) | Join(_) | Repartition(_) => passed(node),
        Aggregate(_) => Vec::new(),
        Unnest(unnest) if unnest.struct_type_columns.is_empty() => passed(node),
        _ => return Ok(None),
    };
    node.apply_expressions(|expr| note_uses(expr, &mut noted))?;
    Ok(Some(noted))
}

fn narrowed(node: LogicalPlan, uses: &[Use]) -> Result<Transformed<LogicalPlan>> {
    if let Some((scan, table)) = search_in(&node)
        && let Some(search) = table.downcast_ref::<Nearest>()
    {
        let is_used = |column: &str, member: &str| {
            let mut found = scan.projected_schema.fields().iter().zip(uses).filter(|(field, _)| field.name() == column);
            found.any(|(_, used)| !matches!(used, Use::Members(names) if !names.is_empty() && !names.contains(member)))
        };
        let source = provider_as_source(search.with_members(is_used));
        let scan = TableScanBuilder::new(scan.table_name.clone(), source).with_projection(scan.projection.clone());
        return Ok(Transformed::yes(LogicalPlan::TableScan(scan.build()?)));
    }
    let noted = uses_beneath(&node, uses)?;
    let narrow = |input: LogicalPlan| {
        let Some(noted) = &noted else { return of_whole(input) };
        let mut uses = vec![Use::Members(BTreeSet::new()); input.schema().fields().len()];
        for (column, used) in noted {
            input.schema().maybe_index_of_column(column).into_iter().for_each(|at| uses[at].add(used));
        }
        narrowed(input, &uses)
    };
    let node = node.map_subqueries(of_whole)?.transform_data(|node| node.map_children(narrow))?;
    match node.transformed && noted.is_some() {
        true => node.map_data(LogicalPlan::recompute_schema),
        false => Ok(node),
    }
}
