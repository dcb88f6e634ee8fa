//! Scripts of several statements, and an INSERT that converts to the column's layout.

use datafusion::error::Result;
use datafusion::prelude::{DataFrame, SessionContext};
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::planner::{IdentNormalizer, object_name_to_table_reference};
use datafusion::sql::sqlparser::ast::{self, CastKind, Expr, Insert, SelectItem, SetExpr, TableObject};
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};

use super::syntax::type_name;
use crate::TensorType;
use crate::types::field::is_declared;

/// Parses statements separated by `;`.
pub fn statements(context: &SessionContext, sql: &str) -> Result<Vec<Statement>> {
    let dialect = dialect_from_str(context.copied_config().options().sql_parser.dialect)
        .unwrap_or_else(|| Box::new(GenericDialect));
    Ok(DFParserBuilder::new(sql).with_dialect(&*dialect).build()?.parse_statements()?.into())
}

/// Plans a statement, and carries it out if it only changes the session.
///
/// Unlike `SessionContext::sql`, it lets INSERT give a tensor column lists, JSON text or tensors of another layout.
pub async fn run(context: &SessionContext, mut statement: Statement) -> Result<DataFrame> {
    if let Statement::Statement(inner) = &mut statement
        && let ast::Statement::Insert(insert) = &mut **inner
    {
        cast_inserted_tensors(context, insert).await?;
    }
    let plan = context.state().statement_to_plan(statement).await?;
    context.execute_logical_plan(plan).await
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
