//! How DESCRIBE and the information schema show tensor columns.

use datafusion::common::Column;
use datafusion::error::Result;
use datafusion::functions::regex::expr_fn::regexp_replace;
use datafusion::logical_expr::{DescribeTable, Expr, LogicalPlan, LogicalPlanBuilder, TableScan, col, lit};

use super::type_names::type_name;
use crate::TensorType;
use crate::array::interop::forms::holds_tensors;
use crate::sql::tags::schema_in_form;
use crate::types::field::{Form, is_declared};

/// DESCRIBE with each tensor column under its SQL type, since Arrow's type says nothing of the shape.
pub(crate) fn describe(table: DescribeTable) -> Result<LogicalPlan> {
    let schema = schema_in_form(&table.schema, Form::Standard)?;
    if !schema.fields().iter().any(|field| holds_tensors(field)) {
        return Ok(LogicalPlan::DescribeTable(DescribeTable { schema: schema.into(), ..table }));
    }
    let mut rows = Vec::new();
    for field in schema.fields() {
        let shown = match is_declared(field) {
            true => type_name(&TensorType::from_field(field)?).to_string(),
            false => field.data_type().to_string(),
        };
        rows.push(vec![lit(field.name()), lit(shown), lit(if field.is_nullable() { "YES" } else { "NO" })]);
    }
    let names = table.output_schema.fields().iter().zip(1..);
    let columns = names.map(|(field, nth)| col(format!("column{nth}")).alias(field.name()));
    LogicalPlanBuilder::values(rows)?.project(columns)?.build()
}

pub(crate) fn lists_columns(scan: &TableScan) -> bool {
    scan.table_name.schema() == Some("information_schema") && scan.table_name.table() == "columns"
}

/// A scan of `information_schema.columns` with shapes in place of tags.
pub(crate) fn with_plain_types(scan: LogicalPlan) -> Result<LogicalPlan> {
    let columns = scan.schema().columns().into_iter().map(|column: Column| {
        if column.name != "data_type" {
            return Expr::Column(column);
        }
        let (tag, shape) = (lit(r"field: '[ts](\[[^\]]*\])[^']*'"), lit(r"tensor \1"));
        regexp_replace(column.clone().into(), tag, shape, Some(lit("g"))).alias_qualified(column.relation, column.name)
    });
    LogicalPlanBuilder::from(scan).project(columns)?.build()
}
