//! The stage that shuffles the axes inside the tensors of a table.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::common::Statistics;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{joined, statistics_of};
use crate::array::interop::forms::holds_tensors;
use crate::compute::shuffle::axes::{AxisKey, check_aligned, permute_inside};
use crate::compute::shuffle::rows::batch_of;
use crate::sql::errors::locate_in_task;
use crate::sql::exec::operator::{Operator, Plan, Stage};
use crate::types::field::{Form, is_declared};
use crate::{TensorArray, TensorType};

/// Batches that are permuted at the same time, at most.
const MAX_PARALLELISM: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShuffleInside {
    /// None of them is for the rows.
    pub(crate) keys: Vec<AxisKey>,
    pub(crate) rows: Option<usize>,
}

impl Stage for ShuffleInside {
    const NAME: &'static str = "ShuffleInsideExec";

    /// One, but for the tasks of a cluster.
    fn partitions(&self, inputs: &[Plan]) -> usize {
        inputs[0].properties().partitioning.partition_count()
    }

    fn statistics(&self, schema: &SchemaRef) -> Statistics {
        statistics_of(schema, self.rows)
    }

    fn describe(&self) -> String {
        self.keys.iter().map(AxisKey::to_string).collect::<Vec<_>>().join("; ")
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (keys, mut seen) = (operator.stage.keys.clone(), 0);
        let schema = schema_after(&operator.inputs[0].schema(), &keys)?;
        let parallelism = context.session_config().target_partitions().clamp(1, MAX_PARALLELISM);
        let output = schema.clone();
        let tasks = operator.inputs[0].execute(partition, context.clone())?.map_ok(move |batch| {
            let (keys, schema, first, context) = (keys.clone(), output.clone(), seen, context.clone());
            seen += batch.num_rows();
            joined(SpawnedTask::spawn(async move {
                let located = |error: crate::Error| locate_in_task(error.map_row(|row| first + row), &context);
                Ok(permute_batch(&batch, &keys, schema).map_err(located)?)
            }))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, tasks.try_buffered(parallelism))))
    }
}

/// The number of axes inside the rows of a column.
pub(crate) fn rank_of(field: &Field) -> usize {
    TensorType::from_field(field).map_or(0, |ty| ty.rank())
}

fn is_reached(field: &Field, keys: &[AxisKey]) -> bool {
    keys.iter().any(|key| key.axis <= rank_of(field))
}

fn form_of(field: &Field) -> Option<Form> {
    is_declared(field).then_some(Form::Tagged)
}

/// The fields after the stage. What their types alone show to be wrong is refused here.
pub(crate) fn schema_after(schema: &SchemaRef, keys: &[AxisKey]) -> crate::Result<SchemaRef> {
    if keys.is_empty() {
        return Ok(schema.clone());
    }
    let after = |field: &FieldRef| {
        if !is_reached(field, keys) {
            let is_nested = holds_tensors(field) && TensorType::from_field(field).is_err();
            ensure!(!is_nested, Type, "cannot shuffle the axes of the tensors nested in column {:?}", field.name());
            return Ok(field.clone());
        }
        let storage = TensorType::from_field(field)?.storage(form_of(field));
        Ok(Arc::new(field.as_ref().clone().with_data_type(storage)))
    };
    let fields = schema.fields().iter().map(after).collect::<crate::Result<Vec<_>>>()?;
    let after = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    permute_batch(&RecordBatch::new_empty(schema.clone()), keys, after.clone())?;
    Ok(after)
}

fn permute_batch(batch: &RecordBatch, keys: &[AxisKey], schema: SchemaRef) -> crate::Result<RecordBatch> {
    let (fields, mut columns) = (batch.schema_ref().fields(), batch.columns().to_vec());
    let mut reached = Vec::new();
    for (at, field) in fields.iter().enumerate().filter(|(_, field)| is_reached(field, keys)) {
        let name = format!("column {:?}", field.name());
        let tensors = TensorArray::try_new(field, &columns[at]).map_err(|error| error.in_place(&name))?;
        reached.push((at, name, tensors));
    }
    let named: Vec<_> = reached.iter().map(|(_, name, tensors)| (name.as_str(), tensors)).collect();
    keys.iter().try_for_each(|key| check_aligned(key.axis, &named, None))?;
    for (at, name, tensors) in &reached {
        let moved = permute_inside(tensors, keys).map_err(|error| error.in_place(name))?;
        columns[*at] = moved.encode(form_of(&fields[*at]))?;
    }
    batch_of(schema, columns, batch.num_rows())
}
