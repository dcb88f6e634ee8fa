//! SQL as a user meets it. Most behaviour is pinned in `tests/slt`; what needs Rust to set up or to check is here.

mod aggregates;
mod embedding;
mod function_table;
mod inherited;
mod scans;
pub(crate) mod scripts;
mod writers;

use std::path::Path;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use tensorcol::TensorArray;
use tensorcol::arrow::array::{Int64Array, RecordBatch};
use tensorcol::arrow::compute::concat_batches;
use tensorcol::arrow::datatypes::{DataType, Field, Schema};
use tensorcol::datafusion::error::Result;
use tensorcol::datafusion::physical_plan::common::collect;
use tensorcol::datafusion::physical_plan::{ExecutionPlan, execute_stream};
use tensorcol::datafusion::prelude::{DataFrame, SessionContext};
use tensorcol::io::{Format, TextWriter};
use tensorcol::sql::{self, SessionOptions};
use tokio::runtime::Runtime;

/// A context and the threads that run it.
pub(crate) struct Session {
    pub context: SessionContext,
    runtime: Runtime,
}

impl Session {
    pub(crate) fn new(threads: usize) -> Self {
        Self::around(sql::session_with(&SessionOptions::default().with_threads(threads)).unwrap())
    }

    fn around(context: SessionContext) -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(4).thread_stack_size(8 << 20).enable_all().build().unwrap();
        Self { context, runtime }
    }

    pub(crate) fn plan(&self, statement: &str) -> Result<DataFrame> {
        self.runtime.block_on(sql::run(&self.context, sql::statements(&self.context, statement)?.remove(0)))
    }

    /// The whole result as one batch, after checking that no tag has leaked into it.
    fn execute(&self, plan: Arc<dyn ExecutionPlan>) -> Result<RecordBatch> {
        self.runtime.block_on(async {
            let stream = execute_stream(plan, self.context.task_ctx())?;
            let schema = stream.schema();
            let batches = collect(stream).await?;
            batches.iter().for_each(|batch| assert_eq!(batch.schema().fields(), schema.fields()));
            schema.fields().iter().for_each(|field| assert_untagged(&field.data_type().to_string()));
            Ok(concat_batches(&schema, &batches)?)
        })
    }

    fn collect(&self, frame: DataFrame) -> Result<RecordBatch> {
        self.execute(self.runtime.block_on(frame.create_physical_plan())?)
    }

    fn try_query(&self, statement: &str) -> Result<RecordBatch> {
        self.collect(self.plan(statement)?)
    }

    fn query(&self, statement: &str) -> RecordBatch {
        self.try_query(statement).unwrap_or_else(|error| panic!("{statement}: {error}"))
    }

    /// The first column of a result, as JSON.
    pub(crate) fn column(&self, query: &str) -> Vec<String> {
        cells(&self.query(query), 0)
    }

    fn refusal(&self, statement: &str) -> String {
        sql::describe_error(&self.try_query(statement).expect_err(statement))
    }
}

/// The tensors as a column `t`, beside an `id` that counts from `first_id`.
fn table(first_id: usize, tensors: &TensorArray) -> RecordBatch {
    let ids = Int64Array::from_iter_values((first_id as i64..).take(tensors.len()));
    let schema = Schema::new(vec![Field::new("id", DataType::Int64, true), tensors.to_field("t")]);
    RecordBatch::try_new(schema.into(), vec![Arc::new(ids), tensors.to_arrow().unwrap()]).unwrap()
}

/// Writes with the parquet crate, in pages of 50 rows.
fn write_stock(path: &Path, batch: &RecordBatch, group_rows: usize) {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows));
    let properties = properties.set_write_batch_size(50).set_data_page_row_count_limit(50).build();
    let mut writer =
        ArrowWriter::try_new(std::fs::File::create(path).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();
}

fn assert_untagged(text: &str) {
    assert!(!["'t[", "'s[", "\"t[", "\"s["].iter().any(|tag| text.contains(tag)), "a tag shows in {text}");
}

/// Each value of a column as JSON.
fn cells(batch: &RecordBatch, column: usize) -> Vec<String> {
    let schema = Arc::new(Schema::new(vec![batch.schema().field(column).clone().with_name("v")]));
    let mut text = Vec::new();
    let mut writer = TextWriter::try_new(&mut text, schema.clone(), Format::JsonLines).unwrap();
    writer.write(&RecordBatch::try_new(schema, vec![batch.column(column).clone()]).unwrap()).unwrap();
    writer.finish().unwrap();
    String::from_utf8(text).unwrap().lines().map(|line| line[r#"{"v": "#.len()..line.len() - 1].into()).collect()
}
