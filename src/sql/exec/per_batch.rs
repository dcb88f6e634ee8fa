//! Operators that hand each batch on, changed in its form or merely watched.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage, with_config};
use crate::array::interop::forms::array_in_form;
use crate::sql::tags::schema_in_form;
use crate::types::field::Form;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum PerBatch {
    /// Checks tensors and tags them.
    Enter,
    /// Gives tensors the standard types, under the field names of the operator's schema.
    Leave,
    /// Runs the plan beneath with batches of at most this many rows, and restores metadata that serialising it drops.
    BatchRows(usize),
    /// Fails past this many rows.
    AtMost(usize),
    /// Changes nothing, and tells the optimizer only about how many rows there are.
    Opaque(Option<usize>),
}

impl PerBatch {
    pub(crate) fn entering(input: Plan) -> Result<Plan> {
        let schema = schema_in_form(&input.schema(), Form::Tagged)?;
        Ok(if schema == *input.schema() { input } else { Operator::plan(Self::Enter, schema.into(), vec![input]) })
    }

    fn pass(&self, batch: RecordBatch, from: &SchemaRef, to: &SchemaRef, seen: usize) -> Result<RecordBatch> {
        let form = match *self {
            Self::Enter => Form::Tagged,
            Self::Leave => Form::Standard,
            Self::AtMost(limit) if seen + batch.num_rows() > limit => {
                let advice = "put the tensors on the other side of the join, or join on keys first";
                return Err(error!(
                    Limit,
                    "a join can hold 2^32 elements of a fixed tensor column, which is {limit} rows here; {advice}"
                )
                .into());
            }
            Self::AtMost(_) | Self::Opaque(_) => return Ok(batch),
            Self::BatchRows(_) => return rebuilt(to, batch.columns().to_vec(), &batch),
        };
        let columns = batch.columns().iter().zip(from.fields()).zip(to.fields()).map(|((column, from), to)| {
            let standard = crate::types::field::field_in_form(from, form)?;
            let converted = array_in_form(column, from, standard.data_type(), form)
                .map_err(|error| error.map_row(|row| seen + row).in_column(from.name()))?;
            Ok(arrow::compute::cast(&converted, to.data_type())?)
        });
        rebuilt(to, columns.collect::<Result<_>>()?, &batch)
    }
}

fn rebuilt(schema: &SchemaRef, columns: Vec<arrow::array::ArrayRef>, like: &RecordBatch) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(like.num_rows())),
    )?)
}

impl Stage for PerBatch {
    const NAME: &'static str = "PerBatchExec";
    const WHOLE_INPUTS: bool = false;

    fn partitions(&self, inputs: &[Plan]) -> usize {
        inputs[0].properties().partitioning.partition_count()
    }

    fn statistics(&self, schema: &SchemaRef) -> Statistics {
        let rows = if let Self::Opaque(Some(rows)) = *self { Precision::Inexact(rows) } else { Precision::Absent };
        Statistics::new_unknown(schema).with_num_rows(rows)
    }

    fn describe(&self) -> String {
        format!("{self:?}")
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        mut context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        if let Self::BatchRows(rows) = operator.stage {
            context = with_config(&context, |config| config.with_batch_size(rows));
        }
        let (stage, from, to, mut seen) =
            (operator.stage.clone(), operator.inputs[0].schema(), operator.output_schema(), 0);
        let batches = operator.inputs[0].execute(partition, context)?.map(move |batch| {
            let passed = stage.pass(batch?, &from, &to, seen)?;
            seen += passed.num_rows();
            Ok(passed)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), batches)))
    }
}
