//! Scripts of several statements, and what INSERT, EXECUTE and COPY need before DataFusion sees them.

use std::path::Path;

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{self as logical, DdlStatement, LogicalPlan};
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::parser::{CopyToStatement, Statement};
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{self, CastKind, Expr, Insert, SelectItem, SetExpr, TableObject};
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};

use super::catalog::settings::unquoted;
use super::catalog::type_names::type_name;
use super::guard::parameters::ParameterTypes;
use super::stores::{path_of, stores_of};
use super::syntax::binding::Parameters;
use crate::TensorType;
use crate::io::{Format, names_folder};
use crate::types::field::is_declared;

/// Parses statements separated by `;`, and refuses any that is too long or too deep to plan.
pub fn statements(context: &SessionContext, sql: &str) -> Result<Vec<Statement>> {
    let dialect = dialect_from_str(context.copied_config().options().sql_parser.dialect)
        .unwrap_or_else(|| Box::new(GenericDialect));
    super::syntax::depth::parse(sql, &*dialect)
}

/// Plans a statement, and carries it out if it only changes the session.
///
/// Unlike `SessionContext::sql`, it lets INSERT and EXECUTE give a tensor as nested lists, as JSON text or in another
/// layout, lets COPY name a folder without STORED AS, and runs RIGHT and FULL joins with USING.
pub async fn run(context: &SessionContext, statement: Statement) -> Result<DataFrame> {
    run_with(context, statement, &Parameters::default()).await
}

/// Like [`run`], with values for the statement's `$name`s.
pub async fn run_with(
    context: &SessionContext,
    mut statement: Statement,
    parameters: &Parameters,
) -> Result<DataFrame> {
    let mut state = context.state();
    parameters.bind(&mut statement, &mut state)?;
    super::syntax::reword(&mut statement, &state)?;
    match &mut statement {
        Statement::Statement(inner) => {
            if let ast::Statement::Insert(insert) = &mut **inner {
                cast_inserted_tensors(context, insert).await?;
            }
        }
        Statement::CopyTo(copy) => {
            copy.partitioned_by = unquoted(&copy.partitioned_by);
            settle_format(copy, &state)?;
        }
        _ => {}
    }
    let types = state.config().get_extension::<ParameterTypes>().unwrap_or_default();
    let (mut plan, mut declared) = (state.statement_to_plan(statement).await?, None);
    match &mut plan {
        LogicalPlan::Statement(logical::Statement::Prepare(prepare)) => {
            declared = Some((prepare.name.clone(), prepare.fields.clone()));
        }
        LogicalPlan::Statement(logical::Statement::Execute(execute)) => types.cast_parameters(execute, &state)?,
        _ => {}
    }
    // DataFusion drops a table before it has the rows that replace it.
    let replaced = match &plan {
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(create)) if create.or_replace => {
            context.table_provider(create.name.clone()).await.ok().map(|table| (create.name.clone(), table))
        }
        _ => None,
    };
    let frame = context.execute_logical_plan(plan).await.inspect_err(|_| {
        if let Some((name, table)) = replaced {
            // This fails if the table is still there.
            context.register_table(name, table).ok();
        }
    })?;
    types.lock().extend(declared);
    Ok(frame)
}

/// Where the extension names no format, a folder holds Parquet, and a file is refused with a list of the formats.
fn settle_format(copy: &mut CopyToStatement, state: &SessionState) -> Result<()> {
    let path = Path::new(path_of(&copy.target));
    let named = copy.stored_as.clone().unwrap_or_else(|| path.extension().unwrap_or_default().to_string_lossy().into());
    if state.get_file_format_factory(&named).is_some() {
        return Ok(());
    }
    let is_given = |option: &str| copy.options.iter().any(|(name, _)| name.eq_ignore_ascii_case(option));
    let has_parts = !copy.partitioned_by.is_empty() || is_given("part_size");
    let settle = || match &copy.stored_as {
        // DataFusion would pass over a name that it does not know.
        Some(name) => name.parse(),
        None if has_parts || names_folder(path, &stores_of(state.runtime_env()))? => Ok(Format::Parquet),
        None => Format::from_path(path).map_or_else(|| named.parse(), Ok),
    };
    let format: Format = settle().map_err(|error: crate::Error| error.in_place(path.display()))?;
    copy.stored_as = Some(format.to_string());
    Ok(())
}

/// DataFusion refuses, before any rule of ours runs, an INSERT that Arrow's cast could not carry out.
async fn cast_inserted_tensors(context: &SessionContext, insert: &mut Insert) -> Result<()> {
    let (TableObject::TableName(name), Some(source)) = (&insert.table, &mut insert.source) else { return Ok(()) };
    let normalize = context.copied_config().options().sql_parser.enable_ident_normalization;
    let Ok(table) = context.table_provider(object_name_to_table_reference(name.clone(), normalize)?).await else {
        return Ok(());
    };
    let schema = table.schema();
    let named = insert.columns.iter().map(|column| {
        let name = IdentNormalizer::new(normalize).normalize(column.0.last()?.as_ident()?.clone());
        schema.field_with_name(&name).ok()
    });
    let fields: Vec<_> = if insert.columns.is_empty() {
        schema.fields().iter().map(|field| Some(&**field)).collect()
    } else {
        named.collect()
    };
    let sql_type = |position: usize| {
        Some(type_name(&TensorType::from_field(fields.get(position)?.filter(|field| is_declared(field))?).ok()?))
    };
    let cast = |position: usize, value: &mut Expr| {
        if let Some(data_type) = sql_type(position) {
            *value = Expr::Cast {
                kind: CastKind::Cast,
                expr: Box::new(value.clone()),
                data_type,
                array: false,
                format: None,
            };
        }
    };
    match &mut *source.body {
        SetExpr::Values(values) => {
            values
                .rows
                .iter_mut()
                .for_each(|row| row.iter_mut().enumerate().for_each(|(position, value)| cast(position, value)));
        }
        SetExpr::Select(select) => {
            // Positions are unknown after a wildcard.
            let values = select.projection.iter_mut().map_while(|item| match item {
                SelectItem::UnnamedExpr(value) | SelectItem::ExprWithAlias { expr: value, .. } => Some(value),
                _ => None,
            });
            values.enumerate().for_each(|(position, value)| cast(position, value));
        }
        _ => {}
    }
    Ok(())
}
