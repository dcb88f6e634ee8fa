//! The operator that writes rows, in order, to an output that appears whole or not at all.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage};
use crate::io::{WriteOptions, Writer};
use crate::sql::stores::stores_of;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Write {
    pub path: PathBuf,
    pub options: WriteOptions,
}

impl Write {
    pub(crate) fn plan(self, input: Plan) -> Plan {
        Operator::plan(self, Schema::new(vec![Field::new("count", DataType::UInt64, false)]).into(), vec![input])
    }
}

impl Stage for Write {
    const NAME: &'static str = "TensorWriteExec";
    const KEEPS_SORT: bool = true;

    fn describe(&self) -> String {
        format!("path={:?}", self.path)
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (Write { path, options }, input, schema) =
            (operator.stage.clone(), operator.inputs[0].clone(), operator.output_schema());
        let written = async move {
            let writer = Writer::create(path, input.schema(), &options.with_stores(stores_of(&context.runtime_env())))?;
            count_batch(schema, feed(writer, Writer::write, input.execute(0, context)?).await?.finish()?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), futures::stream::once(written))))
    }
}

/// The result of a COPY.
pub(crate) fn count_batch(schema: SchemaRef, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new(schema, vec![Arc::new(UInt64Array::from(vec![rows as u64]))])?)
}

/// Writes all batches on another thread. Finishing is left to the caller, so a failed or dropped query commits nothing.
pub(crate) async fn feed<W: Send + 'static>(
    mut writer: W,
    write: impl Fn(&mut W, &RecordBatch) -> crate::Result<()> + Send + 'static,
    mut batches: SendableRecordBatchStream,
) -> Result<W> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<RecordBatch>(4);
    let writing = tokio::task::spawn_blocking(move || {
        while let Some(batch) = receiver.blocking_recv() {
            write(&mut writer, &batch)?;
        }
        Ok::<_, crate::Error>(writer)
    });
    let fed = async move {
        while let Some(batch) = batches.try_next().await?
            && sender.send(batch).await.is_ok()
        {}
        Ok::<_, DataFusionError>(())
    };
    let (fed, writer) = (fed.await, writing.await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?);
    fed.and(writer.map_err(Into::into))
}
