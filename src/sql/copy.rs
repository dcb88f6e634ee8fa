//! COPY and its Rust equivalent: rows in order, to an output that appears whole or not at all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{GetExt, not_impl_err};
use datafusion::datasource::file_format::arrow::ArrowFormat;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory};
use datafusion::datasource::provider_as_source;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::dml::{CopyTo, InsertOp};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::catalog::own_path;
use super::operator::{Operator, Plan, Stage};
use crate::array::respell::holds_tensors;
use crate::io::{WriteOptions, Writer};

/// Writes a DataFrame's rows, in order, to a file or a folder of parts, and gives their number.
pub async fn write(frame: DataFrame, path: impl AsRef<Path>, options: &WriteOptions) -> Result<usize> {
    let (state, input) = frame.into_parts();
    let plan = writing(input, Write { path: path.as_ref().into(), options: options.clone() })?;
    let counts = DataFrame::new(state, plan).collect().await?;
    Ok(counts.iter().flat_map(|batch| batch.column(0).as_primitive::<UInt64Type>().values()).sum::<u64>() as usize)
}

fn writing(input: LogicalPlan, write: Write) -> Result<LogicalPlan> {
    let output = Output { write, schema: input.schema().inner().clone() };
    LogicalPlanBuilder::insert_into(input, "output", provider_as_source(Arc::new(output)), InsertOp::Overwrite)?.build()
}

/// Our own plan for a COPY, unless it needs what only DataFusion's writers have.
pub(crate) fn take_over(copy: &CopyTo, runtime: &RuntimeEnv) -> Result<Option<LogicalPlan>> {
    let format = match copy.file_type.get_ext().as_str() {
        "json" => "jsonl".into(),
        other => other.to_string(),
    };
    let settings = || copy.options.iter().map(|(name, value)| (name.trim_start_matches("format."), value));
    let has_tensors = copy.input.schema().fields().iter().any(|field| holds_tensors(field));
    let is_shared =
        |name: &str| ["part_size", "row_group_size"].contains(&name) || (name == "compression" && format == "parquet");
    let needs_stock = !has_tensors
        && ["parquet", "csv", "jsonl", "arrow"].contains(&format.as_str())
        && !settings().all(|(name, _)| is_shared(name));
    let ours = !needs_stock && copy.partition_by.is_empty() && format.parse::<crate::io::Format>().is_ok();
    let Some(path) = own_path(&copy.output_url, runtime).filter(|_| ours) else { return Ok(None) };
    let options = settings()
        .fold(WriteOptions::default().with("format", &format), |options, (name, value)| options.with(name, value));
    writing(LogicalPlan::clone(&copy.input), Write { path: path.into(), options }).map(Some)
}

/// Makes an extension known to COPY, which refuses any other before [`take_over`] sees it.
#[derive(Debug)]
pub(crate) struct Extension(pub &'static str);

impl GetExt for Extension {
    fn get_ext(&self) -> String {
        self.0.into()
    }
}

impl FileFormatFactory for Extension {
    fn create(&self, _: &dyn Session, _: &HashMap<String, String>) -> Result<Arc<dyn FileFormat>> {
        not_impl_err!(
            "{} files cannot be written with PARTITIONED BY, nor to a store that only DataFusion knows",
            self.0
        )
    }

    /// The trait demands a format that cannot fail, and only listing tables, which never get here, would use it.
    fn default(&self) -> Arc<dyn FileFormat> {
        Arc::new(ArrowFormat)
    }
}

/// A table that can only be inserted into, which is how a logical plan reaches [`Write`].
#[derive(Debug)]
struct Output {
    write: Write,
    schema: SchemaRef,
}

#[async_trait]
impl TableProvider for Output {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(&self, _: &dyn Session, _: Option<&Vec<usize>>, _: &[Expr], _: Option<usize>) -> Result<Plan> {
        not_impl_err!("an output cannot be read")
    }

    async fn insert_into(&self, _: &dyn Session, input: Plan, _: InsertOp) -> Result<Plan> {
        Ok(Operator::plan(
            self.write.clone(),
            Schema::new(vec![Field::new("count", DataType::UInt64, false)]).into(),
            vec![input],
        ))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Write {
    pub path: PathBuf,
    pub options: WriteOptions,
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
            let writer = Writer::create(path, input.schema(), &options)?;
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
