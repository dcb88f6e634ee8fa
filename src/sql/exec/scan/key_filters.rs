//! Filters on the columns that `key=value` folders give, which are the same in all rows of a file.

use std::ops::Range;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

use crate::io::Table;
use crate::types::field::Form;

/// What is left of `filters` once the keys of a file are put in, or `None` if no row of it can pass.
///
/// The keys are read as the scan would read them, from `first_row`, so that they have had the same casts.
pub(super) fn for_file(
    table: &Table,
    file: usize,
    first_row: Option<Range<usize>>,
    filters: &[Expr],
) -> Result<Option<Vec<Expr>>> {
    let (schema, keys) = (table.schema_in(Form::Tagged), &table.files()[file].keys);
    let is_filtered =
        |key: &&String| filters.iter().any(|filter| filter.column_refs().iter().any(|column| column.name == **key));
    let columns: Vec<_> = keys.iter().filter(is_filtered).filter_map(|key| schema.index_of(key).ok()).collect();
    if columns.is_empty() {
        return Ok(Some(filters.to_vec()));
    }
    let Some(batch) = table
        .read_part(file, &columns, first_row, Form::Tagged)?
        .next()
        .transpose()?
        .filter(|batch| batch.num_rows() > 0)
    else {
        return Ok(Some(filters.to_vec()));
    };
    let put_in = |expr: Expr| match expr.try_as_col().and_then(|column| batch.column_by_name(&column.name)) {
        Some(key) => Ok(Transformed::yes(lit(ScalarValue::try_from_array(key, 0)?))),
        None => Ok(Transformed::no(expr)),
    };
    let simplifier =
        ExprSimplifier::new(SimplifyContext::builder().with_schema(DFSchema::try_from(schema)?.into()).build());
    let mut left = Vec::new();
    for filter in filters {
        // One that fails for these keys is left to fail for a row.
        match simplifier.simplify(filter.clone().transform_up(put_in)?.data) {
            Ok(Expr::Literal(verdict, _)) if verdict != ScalarValue::Boolean(Some(true)) => return Ok(None),
            Ok(Expr::Literal(..)) | Err(_) => {}
            Ok(rest) => left.push(rest),
        }
    }
    Ok(Some(left))
}
