//! Which columns of a result are those of a file, untouched, so that what its producer said of them still holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Distinct, Expr, JoinType, LogicalPlan};

use crate::io::Table;
use crate::io::producers::Kinship;
use crate::sql::catalog::file_table::FileTable;
use crate::sql::catalog::shuffled::source_of_shuffled;

fn files_of(table: &Arc<dyn TableProvider>) -> Option<Arc<Table>> {
    match source_of_shuffled(table) {
        Some(source) => files_of(source),
        None => table.downcast_ref::<FileTable>().map(FileTable::table),
    }
}

/// The files from which a column of `plan` comes, and its name there.
fn origin(plan: &LogicalPlan, column: usize) -> Option<(Arc<Table>, &str)> {
    let beneath = |input: &'_ LogicalPlan| column < input.schema().fields().len();
    match plan {
        LogicalPlan::TableScan(scan) => {
            Some((files_of(&source_as_provider(&scan.source).ok()?)?, plan.schema().field(column).name()))
        }
        LogicalPlan::Projection(projection) => {
            let Expr::Column(named) = projection.expr[column].clone().unalias_nested().data else { return None };
            origin(&projection.input, projection.input.schema().maybe_index_of_column(&named)?)
        }
        LogicalPlan::Join(join)
            if matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full) =>
        {
            match beneath(&join.left) {
                true => origin(&join.left, column),
                false => origin(&join.right, column - join.left.schema().fields().len()),
            }
        }
        LogicalPlan::Filter(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Repartition(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Distinct(Distinct::All(_)) => {
            origin(plan.inputs().into_iter().find(|input| beneath(input))?, column)
        }
        _ => None,
    }
}

fn keeps_rows(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::TableScan(scan) => {
            scan.filters.is_empty()
                && scan.fetch.is_none()
                && source_as_provider(&scan.source).is_ok_and(|table| table.is::<FileTable>())
        }
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => keeps_rows(plan.inputs()[0]),
        _ => false,
    }
}

/// What is true of the result of `plan`, out of the metadata of the first files that it takes a column from.
pub(crate) fn description_of(plan: &LogicalPlan, may_keep_rows: bool) -> BTreeMap<String, String> {
    let fields = plan.schema().fields();
    let origins: Vec<_> = (0..fields.len()).map(|column| origin(plan, column)).collect();
    let Some((table, _)) = origins.iter().flatten().find(|origin| !origin.0.description.is_empty()) else {
        return BTreeMap::new();
    };
    let from_table = origins.iter().zip(fields).filter_map(|(origin, field)| {
        origin.as_ref().filter(|origin| Arc::ptr_eq(&origin.0, table)).map(|origin| (origin.1, field.name().as_str()))
    });
    let (untouched, in_file): (Vec<_>, _) = (from_table.collect(), table.schema());
    let is_selection = untouched.len() == fields.len();
    let has_same_columns = is_selection
        && untouched.iter().copied().eq(in_file.fields().iter().map(|field| (&**field.name(), &**field.name())));
    let has_same_rows = may_keep_rows && keeps_rows(plan);
    Kinship { untouched, has_same_columns, has_same_rows, is_selection }.still_true(&*table.description)
}
