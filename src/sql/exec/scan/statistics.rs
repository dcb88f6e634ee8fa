//! What Parquet's footers tell the optimizer of a column.

use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue};
use parquet::file::statistics::Statistics;

use super::pruning::trusted_leaf;
use crate::io::Table;

/// The count of nulls, and the bounds of signed integers. They are estimates, so no result is ever read off them.
pub(crate) fn column_statistics(table: &Table, column: usize) -> ColumnStatistics {
    let (schema, unknown) = (table.schema(), ColumnStatistics::new_unknown());
    let (field, mut nulls, mut bounds) = (schema.field(column), 0usize, Vec::new());
    for file in table.files() {
        let Some((footer, leaf)) =
            file.source.footer().and_then(|footer| Some((footer, trusted_leaf(footer, &schema, field.name())?)))
        else {
            return unknown;
        };
        for statistics in footer.metadata.row_groups().iter().filter_map(|group| group.column(leaf).statistics()) {
            nulls = nulls.saturating_add(statistics.null_count_opt().unwrap_or(0) as usize);
            match statistics {
                Statistics::Int32(found) => {
                    bounds.extend(found.min_opt().into_iter().chain(found.max_opt()).map(|&bound| i64::from(bound)))
                }
                Statistics::Int64(found) => bounds.extend(found.min_opt().into_iter().chain(found.max_opt())),
                _ => {}
            }
        }
    }
    let estimate = |bound: Option<&i64>| {
        let bound = bound.filter(|_| field.data_type().is_signed_integer());
        bound
            .and_then(|&bound| ScalarValue::from(bound).cast_to(field.data_type()).ok())
            .map_or(Precision::Absent, Precision::Inexact)
    };
    unknown
        .with_null_count(Precision::Inexact(nulls))
        .with_min_value(estimate(bounds.iter().min()))
        .with_max_value(estimate(bounds.iter().max()))
}
