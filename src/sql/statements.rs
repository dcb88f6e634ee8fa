//! Scripts of several statements, and what INSERT, EXECUTE and COPY need before DataFusion sees them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{self as logical, LogicalPlan};
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::parser::{CopyToStatement, DFParserBuilder, Statement};
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{self, CastKind, Expr, Insert, SelectItem, SetExpr, TableObject};
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};

use super::catalog::{path_of, stores_of};
use super::guard::guarded;
use super::syntax::type_name;
use crate::TensorType;
use crate::array::respell::holds_tensors;
use crate::io::{Format, names_folder};
use crate::types::field::is_declared;

/// Parses statements separated by `;`, and refuses any that is too deep to plan.
pub fn statements(context: &SessionContext, sql: &str) -> Result<Vec<Statement>> {
    let dialect = dialect_from_str(context.copied_config().options().sql_parser.dialect)
        .unwrap_or_else(|| Box::new(GenericDialect));
    Ok(super::depth::checked(DFParserBuilder::new(sql).with_dialect(&*dialect).build()?.parse_statements()?.into())?)
}

/// Plans a statement, and carries it out if it only changes the session.
///
/// Unlike `SessionContext::sql`, it lets INSERT and EXECUTE give a tensor as nested lists, as JSON text or in another
/// layout, and lets COPY name a folder without STORED AS.
pub async fn run(context: &SessionContext, mut statement: Statement) -> Result<DataFrame> {
    super::syntax::select_all_by_default(&mut statement);
    let state = context.state();
    match &mut statement {
        Statement::Statement(inner) => {
            if let ast::Statement::Insert(insert) = &mut **inner {
                cast_inserted_tensors(context, insert).await?;
            }
        }
        Statement::CopyTo(copy) => settle_format(copy, &state)?,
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
    let frame = context.execute_logical_plan(plan).await?;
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

/// The declared parameters of each prepared statement, which DataFusion keeps to itself.
#[derive(Debug, Default)]
pub(crate) struct ParameterTypes(Mutex<HashMap<String, Vec<FieldRef>>>);

impl ParameterTypes {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<FieldRef>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// DataFusion would apply Arrow's cast, which takes any list of the right length for a tensor.
    fn cast_parameters(&self, execute: &mut logical::Execute, state: &SessionState) -> Result<()> {
        let fields = self.lock().get(&execute.name).cloned().unwrap_or_default();
        for (position, value) in execute.parameters.iter_mut().enumerate() {
            let typed = match fields.get(position).filter(|field| holds_tensors(field)) {
                Some(field) => logical::cast(value.clone(), field.data_type().clone()),
                None => value.clone(),
            };
            let checked = guarded(typed, &DFSchema::empty())?;
            // Left to fold it, DataFusion would hide the reason for a failure.
            if checked != *value {
                *value = logical::lit(evaluate(checked, state)?);
            }
        }
        Ok(())
    }
}

fn evaluate(constant: logical::Expr, state: &SessionState) -> Result<ScalarValue> {
    let options = RecordBatchOptions::new().with_row_count(Some(1));
    let one_row = RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &options)?;
    let value = state.create_physical_expr(constant, &DFSchema::empty())?.evaluate(&one_row)?;
    ScalarValue::try_from_array(&value.into_array(1)?, 0)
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
