//! The rows of a Parquet file that its statistics cannot rule out.

use std::ops::Range;
use std::sync::Arc;

use datafusion::datasource::physical_plan::parquet::{
    PagePruningAccessPlanFilter, ParquetAccessPlan, ParquetFileMetrics, RowGroupAccess, RowGroupAccessPlanFilter,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;

use crate::io::parquet::ParquetFile;

/// Ascending ranges that hold every row for which `predicate`, over the file's own schema, can be true.
pub(crate) fn surviving_rows(file: &ParquetFile, predicate: &Arc<dyn PhysicalExpr>) -> Vec<Range<usize>> {
    let (metadata, schema) = (file.metadata(), file.arrow_schema().clone());
    let (columns, metrics) =
        (metadata.file_metadata().schema_descr(), ParquetFileMetrics::new(0, "", &ExecutionPlanMetricsSet::new()));
    let mut groups = RowGroupAccessPlanFilter::new(ParquetAccessPlan::new_all(metadata.num_row_groups()));
    if let Some(pruning) = PruningPredicateBuilder::new().with_file_schema(schema.clone()).build(predicate.clone()) {
        groups.prune_by_statistics(&schema, columns, metadata.row_groups(), &pruning, &metrics);
    }
    let pages = PagePruningAccessPlanFilter::new(predicate, schema.clone());
    let access = pages.prune_plan_with_page_index(groups.build(), &schema, columns, metadata, &metrics);
    let (mut kept, mut row) = (Vec::new(), 0);
    for (access, group) in access.inner().iter().zip(metadata.row_groups()) {
        let end = row + group.num_rows() as usize;
        match access {
            RowGroupAccess::Skip => {}
            RowGroupAccess::Scan => kept.push(row..end),
            RowGroupAccess::Selection(selection) => {
                for run in selection.iter() {
                    kept.extend((!run.skip).then(|| row..end.min(row + run.row_count)));
                    row += run.row_count;
                }
            }
        }
        row = end;
    }
    kept
}
