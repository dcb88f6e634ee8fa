//! COPY and its Rust equivalent: rows in order, to an output that appears whole or not at all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{SchemaRef, UInt64Type};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::config::ConfigOptions;
use datafusion::common::{GetExt, not_impl_err};
use datafusion::datasource::file_format::arrow::ArrowFormat;
use datafusion::datasource::file_format::{FileFormat, FileFormatFactory, file_type_to_format};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::dml::{CopyTo, InsertOp};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::prelude::DataFrame;

use super::lineage::description_of;
use crate::io::{Format, WriteOptions};
use crate::sql::catalog::settings::Settings;
use crate::sql::exec::operator::Plan;
use crate::sql::exec::write::Write;
use crate::sql::forward::forward;
use crate::sql::stores::{path_of, stores_of};

/// Writes a DataFrame's rows, in order, to a file or a folder of parts, and gives their number.
pub async fn write(frame: DataFrame, path: impl AsRef<Path>, options: &WriteOptions) -> Result<usize> {
    let (state, input) = frame.into_parts();
    let plan = writing(input, path.as_ref().into(), options.clone().with_stores(stores_of(state.runtime_env())))?;
    let counts = DataFrame::new(state, plan).collect().await?;
    Ok(counts.iter().flat_map(|batch| batch.column(0).as_primitive::<UInt64Type>().values()).sum::<u64>() as usize)
}

fn writing(input: LogicalPlan, path: PathBuf, mut options: WriteOptions) -> Result<LogicalPlan> {
    let mut settings = options.unread()?;
    let is_one_file = ["part_size", "partition_by"].iter().all(|name| settings.text(name).is_none());
    options.metadata = description_of(&input, is_one_file).into_iter().chain(options.metadata).collect();
    let output = Output { write: Write { path, options }, schema: input.schema().inner().clone() };
    LogicalPlanBuilder::insert_into(input, "output", provider_as_source(Arc::new(output)), InsertOp::Overwrite)?.build()
}

/// Our own plan for a COPY, unless it is to a format that the user registered.
pub(crate) fn take_over(copy: &CopyTo, config: &ConfigOptions, runtime: &RuntimeEnv) -> Result<Option<LogicalPlan>> {
    // After a compression's extension, the writer finds the format in the path.
    let format = copy.file_type.get_ext().parse::<Format>().ok();
    if format.is_none() && !file_type_to_format(&copy.file_type)?.is::<Extension>() {
        return Ok(None);
    }
    let (mut settings, mut path) = (Settings::of_copy(copy, format, config)?, path_of(&copy.output_url).to_owned());
    format.iter().for_each(|format| settings.suggest("format", &format.to_string()));
    if !copy.partition_by.is_empty() {
        settings.suggest("partition_by", &serde_json::json!(copy.partition_by).to_string());
    }
    if settings.get("single_file_output") == Some("false") && !path.ends_with('/') {
        path.push('/');
    }
    let options = settings.for_writing(WriteOptions::default().with_stores(stores_of(runtime)));
    writing(LogicalPlan::clone(&copy.input), path.into(), options).map(Some)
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
        not_impl_err!("{} files are written only by a session that has tensorcol's rules", self.0)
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

impl Output {
    async fn refuse_scan(&self, _: &dyn Session, _: Option<&Vec<usize>>, _: &[Expr], _: Option<usize>) -> Result<Plan> {
        not_impl_err!("an output cannot be read")
    }
}

#[async_trait]
impl TableProvider for Output {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    forward!(Output, scan = refuse_scan);

    async fn insert_into(&self, _: &dyn Session, input: Plan, _: InsertOp) -> Result<Plan> {
        Ok(self.write.clone().plan(input))
    }
}
