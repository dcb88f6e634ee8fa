//! The first stage of a shuffle: each row gets its destination, which is its row number in the output.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryStreamExt, future, stream};
use serde::{Deserialize, Serialize};

use super::arrange::limit_for;
use crate::compute::shuffle::axes::AxisKey;
use crate::compute::shuffle::rows::gather_batch;
use crate::sql::exec::operator::{Operator, Plan, Stage};

/// Appends the column of destinations to its first input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scatter {
    pub key: AxisKey,
    /// If this is not known, a second input has the same rows, to be counted.
    pub rows: Option<usize>,
    /// Rows that land at or past this are dropped.
    pub limit: Option<usize>,
}

impl Stage for Scatter {
    const NAME: &'static str = "ScatterExec";

    fn describe(&self) -> String {
        let rows = self.rows.map_or("counted first".into(), |rows| rows.to_string());
        let limit = self.limit.map(|limit| format!(", limit={limit}")).unwrap_or_default();
        format!("{}, rows={rows}{limit}", self.key)
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (Self { key, rows, limit }, inputs) = (operator.stage.clone(), operator.inputs.clone());
        let schema = with_destinations(&inputs[0].schema());
        let start = async move {
            let rows = match rows {
                Some(rows) => rows,
                None => count_rows(&inputs[1], context.clone()).await?,
            };
            address_by(key, inputs[0].execute(0, context.clone())?, 0..rows, rows, &context)
        };
        let kept = stream::once(start).try_flatten().and_then(move |batch| future::ready(within(batch, limit)));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, kept)))
    }
}

async fn count_rows(input: &Plan, context: Arc<TaskContext>) -> Result<usize> {
    input.execute(0, context)?.try_fold(0, |rows, batch| future::ok(rows + batch.num_rows())).await
}

/// Sends `input`, which has the rows `own` of `rows` in all, to where the permutation of `key` puts them.
pub(crate) fn address_by(
    key: AxisKey,
    input: SendableRecordBatchStream,
    own: Range<usize>,
    rows: usize,
    context: &TaskContext,
) -> Result<SendableRecordBatchStream> {
    let (order, table) = (key.permutation(rows)?, reserve_table(key, rows, context)?);
    Ok(address(input, own.len(), move |batch, first| {
        let _kept_with_the_order = &table;
        Ok(order.positions(own.start + first..own.start + first + batch.num_rows()))
    }))
}

/// Accounts for the table that the `numpy` and `mars` orders need.
pub(crate) fn reserve_table(key: AxisKey, rows: usize, context: &TaskContext) -> Result<MemoryReservation> {
    let (memory, bytes) = (MemoryConsumer::new(Scatter::NAME).register(context.memory_pool()), key.table_bytes(rows));
    if bytes > 0 && memory.try_grow(bytes).is_err() {
        let advice = limit_for(bytes);
        return Err(
            error!(Limit, "this order of {rows} rows is a table of {bytes} bytes; {advice}, or use keyed").into()
        );
    }
    Ok(memory)
}

pub(crate) fn with_destinations(schema: &Schema) -> SchemaRef {
    let added = Arc::new(Field::new("__destination", DataType::UInt64, false));
    let fields: Vec<_> = schema.fields().iter().cloned().chain([added]).collect();
    Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()))
}

pub(crate) fn destinations(batch: &RecordBatch) -> &[u64] {
    batch.column(batch.num_columns() - 1).as_primitive::<UInt64Type>().values()
}

/// Appends what `choose` makes of each batch and the number of its first row. There must be exactly `rows` rows.
pub(crate) fn address(
    input: SendableRecordBatchStream,
    rows: usize,
    choose: impl FnMut(&RecordBatch, usize) -> crate::Result<Vec<u64>> + Send + 'static,
) -> SendableRecordBatchStream {
    let schema = with_destinations(&input.schema());
    let state = (input, choose, schema.clone(), 0);
    let batches = stream::try_unfold(state, move |(mut input, mut choose, schema, seen)| async move {
        let Some(batch) = input.try_next().await? else {
            return if seen == rows { Result::<_>::Ok(None) } else { Err(changed_between_passes().into()) };
        };
        if seen + batch.num_rows() > rows {
            return Err(changed_between_passes().into());
        }
        let mut columns = batch.columns().to_vec();
        columns.push(Arc::new(UInt64Array::from(choose(&batch, seen)?)));
        let addressed = RecordBatch::try_new(schema.clone(), columns)?;
        Ok(Some((addressed, (input, choose, schema, seen + batch.num_rows()))))
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}

pub(crate) fn changed_between_passes() -> crate::Error {
    error!(Value, "the source gave other rows when it was read than when it was counted; store it first")
}

pub(crate) fn within(batch: RecordBatch, limit: Option<usize>) -> Result<RecordBatch> {
    let Some(limit) = limit else { return Ok(batch) };
    let kept = destinations(&batch).iter().enumerate().filter(|(_, to)| **to < limit as u64);
    let picks: Vec<_> = kept.map(|(row, _)| (0, row)).collect();
    Ok(gather_batch(batch.schema(), &[&batch], &picks)?)
}
