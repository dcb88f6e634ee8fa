//! What table functions share: their constants, and their sources.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::catalog::{Session, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{ScalarValue, TableReference, plan_err};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};

use super::file_table::file_table;
use crate::io::ReadOptions;
use crate::sql::exec::operator::Plan;
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::exec::sealed::Sealed;

/// A constant argument, or `None` if it is left out or NULL.
fn argument<T>(
    function: &str,
    args: &[Expr],
    position: usize,
    expected: &str,
    read: impl Fn(&ScalarValue) -> Option<T>,
) -> Result<Option<T>> {
    match args.get(position) {
        None => Ok(None),
        Some(Expr::Literal(value, _)) if value.is_null() => Ok(None),
        Some(Expr::Literal(value, _)) if let Some(value) = read(value) => Ok(Some(value)),
        Some(other) => plan_err!("{function}: argument {} must be {expected}, but it is {other}", position + 1),
    }
}

pub(crate) fn text_argument(function: &str, args: &[Expr], position: usize) -> Result<Option<String>> {
    argument(function, args, position, "quoted text", |value| value.try_as_str().flatten().map(Into::into))
}

/// One text, or a list of them.
pub(super) fn texts_argument(function: &str, args: &[Expr], position: usize) -> Result<Option<Vec<String>>> {
    let text = |value: &ScalarValue| value.try_as_str().flatten().map(String::from);
    argument(function, args, position, "quoted text or a list of it", |value| match value {
        ScalarValue::List(list) => {
            let items = list.value(0);
            (0..items.len()).map(|at| text(&ScalarValue::try_from_array(&items, at).ok()?)).collect()
        }
        single => Some(vec![text(single)?]),
    })
}

pub(crate) fn integer_argument(function: &str, args: &[Expr], position: usize) -> Result<Option<i64>> {
    let read = |value: &ScalarValue| {
        value
            .cast_to(&arrow::datatypes::DataType::Int64)
            .ok()
            .filter(|_| value.data_type().is_integer())?
            .try_into()
            .ok()
    };
    argument(function, args, position, "an integer that fits in 64 bits with a sign", read)
}

/// The column called `name`. SQL lowers the names that were not quoted, so that is tried too.
pub(super) fn find_column(schema: &Schema, name: &str) -> crate::Result<usize> {
    schema.index_of(name).or_else(|_| schema.index_of(&name.to_lowercase())).map_err(|_| {
        let known: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        error!(Value, "there is no column {name:?}; expected one of {known:?}")
    })
}

pub(crate) const SOURCE_BY_NAME: &str = "tensorcol_source";

/// Finds a source for the planner of SQL, which by itself knows only the tables that stand in a FROM.
#[derive(Debug)]
pub(crate) struct SourceByName;

impl TableFunctionImpl for SourceByName {
    fn call_with_args(&self, call: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        source_table(call.session(), &text_argument(SOURCE_BY_NAME, call.exprs(), 0)?.unwrap_or_default())
    }
}

/// The table, view, file, folder or glob that `name` means, in that order of preference.
fn source_table(session: &dyn Session, name: &str) -> Result<Arc<dyn TableProvider>> {
    let defaults = &session.config_options().catalog;
    for reference in [TableReference::bare(name), TableReference::parse_str(name)] {
        let resolved = reference.resolve(&defaults.default_catalog, &defaults.default_schema);
        let Some(schema) =
            session.catalog_list().catalog(&resolved.catalog).and_then(|catalog| catalog.schema(&resolved.schema))
        else {
            continue;
        };
        if let Some(table) = wait_for(schema.table(&resolved.table))? {
            return Ok(table);
        }
    }
    if !may_be_bare_path(name) {
        return plan_err!("there is no table, view or path named {name:?}");
    }
    file_table([name], &ReadOptions::default())
}

/// Whether text with no slash or extension to show it is a path all the same, as `train` and `{train,test}` may be.
pub(crate) fn may_be_bare_path(text: &str) -> bool {
    text.contains('{') || Path::new(text).exists()
}

/// DataFusion calls table functions outside of async code, on a thread that some executor is using already.
fn wait_for<T: Send>(future: impl Future<Output = T> + Send) -> T {
    let runtime = tokio::runtime::Handle::try_current().ok();
    let wait = || {
        let _inside = runtime.as_ref().map(tokio::runtime::Handle::enter);
        futures::executor::block_on(future)
    };
    std::thread::scope(|scope| scope.spawn(wait).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A plan for some columns of a table or view, tagged and in that table's own order.
pub(crate) async fn plan_columns(
    session: &dyn Session,
    table: &Arc<dyn TableProvider>,
    columns: &[usize],
) -> Result<Plan> {
    let Some(view) = table.get_logical_plan() else {
        return PerBatch::entering(table.scan(session, Some(&columns.to_vec()), &[], None).await?);
    };
    let state = session.as_any().downcast_ref::<SessionState>();
    let Some(state) = state.filter(|_| view.exists(|node| Ok(reorders(node))).unwrap_or(true)) else {
        return Ok(Sealed::around(PerBatch::entering(table.scan(session, Some(&columns.to_vec()), &[], None).await?)?));
    };
    // Such a view has one order only on one thread, and only while its plan is the same whichever columns are wanted.
    let mut state = state.clone();
    state.config_mut().options_mut().execution.target_partitions = 1;
    // It may be run again, and such a filter would remember the first run.
    state.config_mut().options_mut().set("datafusion.optimizer.enable_dynamic_filter_pushdown", "false")?;
    let whole = PerBatch::entering(table.scan(&state, None, &[], None).await?)?;
    let schema = whole.schema();
    let wanted = columns.iter().map(|&at| {
        let name = schema.field(at).name();
        ProjectionExpr::new(Arc::new(Column::new(name, at)), name)
    });
    Ok(Sealed::around(Arc::new(ProjectionExec::try_new(wanted, whole)?)))
}

fn reorders(node: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    matches!(node, Aggregate(_) | Distinct(_) | Join(_) | Sort(_) | Window(_) | RecursiveQuery(_) | Repartition(_))
        || node.expressions().iter().any(|expr| expr.exists(|expr| Ok(is_subquery(expr))).unwrap_or(true))
}

/// These become joins.
fn is_subquery(expr: &Expr) -> bool {
    matches!(expr, Expr::InSubquery(_) | Expr::Exists(_) | Expr::ScalarSubquery(_) | Expr::SetComparison(_))
}
