//! A scan as DataFusion's `DataSource`.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExprRef};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, Partitioning};

use super::reader::Reader;
use super::{Pruning, Scan};
use crate::sql::exec::operator::{Plan, measured};

#[derive(Debug)]
struct ScanSource {
    scan: Scan,
    schema: SchemaRef,
    metrics: ExecutionPlanMetricsSet,
}

impl Scan {
    pub(crate) fn plan(self, schema: SchemaRef) -> Plan {
        let (metrics, Pruning { files, row_groups, rows, .. }) = (ExecutionPlanMetricsSet::new(), &self.pruning);
        for (name, count) in [("files_pruned", files), ("row_groups_pruned", row_groups), ("rows_pruned", rows)] {
            if count.total > 0 {
                let metric = MetricBuilder::new(&metrics).with_type(MetricType::Summary).pruning_metrics(name, 0);
                metric.add_pruned(count.pruned);
                metric.add_matched(count.total - count.pruned);
            }
        }
        DataSourceExec::from_data_source(ScanSource { scan: self, schema, metrics })
    }

    pub(crate) fn of(plan: &Plan) -> Option<&Self> {
        Some(&plan.downcast_ref::<DataSourceExec>()?.data_source().downcast_ref::<ScanSource>()?.scan)
    }
}

impl DataSource for ScanSource {
    fn open(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = futures::stream::iter(Reader::new(&self.scan, partition, &context)?);
        let time = MetricBuilder::new(&self.metrics).with_type(MetricType::Summary).elapsed_compute(partition);
        Ok(measured(
            Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches)),
            &self.metrics,
            partition,
            time,
        ))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let columns: Vec<_> = self.schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, "{}, columns=[{}]", self.scan, columns.join(", "))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.scan.partitions)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let mut statistics = Statistics::new_unknown(&self.schema);
        if let (None, Some(rows)) = (partition, self.scan.rows) {
            statistics.num_rows = Precision::Exact(rows);
            statistics.total_byte_size = Precision::Inexact(rows.saturating_mul(self.scan.row_bytes));
            statistics.column_statistics[..self.scan.statistics.len()].clone_from_slice(&self.scan.statistics);
        }
        Ok(statistics.into())
    }

    fn metrics(&self) -> ExecutionPlanMetricsSet {
        self.metrics.clone()
    }

    /// The table has applied the limit already.
    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(&self, _: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
