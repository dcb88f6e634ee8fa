//! CREATE EXTERNAL TABLE, and INSERT into a table of files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::catalog::{Session, TableProvider, TableProviderFactory};
use datafusion::datasource::file_format::csv::CsvFormat;
use datafusion::datasource::listing::ListingTable;
use datafusion::error::Result;
use datafusion::execution::cache::TableScopedPath;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{CreateExternalTable, Expr};

use super::file_table::FileTable;
use super::settings::{Settings, unquoted};
use crate::io::producers::Declared;
use crate::io::{Format, ReadOptions, Table, WriteOptions, braces, names_folder};
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::exec::write::Write;
use crate::sql::forward::forward;
use crate::sql::stores::{path_of, stores_of};

/// It holds DataFusion's own factory, for an unbounded table, which is a stream and no set of files.
#[derive(Debug)]
pub(crate) struct ExternalTables(pub Option<Arc<dyn TableProviderFactory>>);

/// What an external table has beyond its files.
#[derive(Debug)]
pub(crate) struct External {
    /// For INSERT.
    pub write: WriteOptions,
    pub keys: Vec<String>,
    pub definition: Option<String>,
    pub defaults: HashMap<String, Expr>,
}

impl ExternalTables {
    async fn open(&self, session: &dyn Session, command: &CreateExternalTable) -> Result<Arc<dyn TableProvider>> {
        if let Some(stock) = self.0.as_ref().filter(|_| command.unbounded) {
            return stock.create(session, command).await;
        }
        let (format, stores) = (command.file_type.parse::<Format>()?, stores_of(session.runtime_env()));
        let mut settings = Settings::given(&command.options);
        if matches!(format, Format::Csv | Format::Tsv) && !session.config_options().catalog.has_header {
            settings.suggest("has_header", "false");
        }
        if format == Format::JsonLines {
            settings.suggest("missing", "null");
        }
        let write = settings.for_inserting(format, WriteOptions::default().with_stores(stores.clone()));
        if matches!(format, Format::Csv | Format::Tsv) {
            // What INSERT was given must come back.
            settings.suggest("escape_formulas", "parts");
        }
        let mut options = settings.for_reading(format, ReadOptions::default().with_stores(stores));
        let paths: Vec<PathBuf> = command.locations.iter().map(|location| path_of(location).into()).collect();
        let (columns, mut keys) = (command.schema.fields(), unquoted(&command.table_partition_cols));
        options.declared = (!columns.is_empty()).then(|| Declared::new(columns, keys.clone(), true)).transpose()?;
        let mut table = Table::open(&paths, &options)?;
        if keys.is_empty() {
            keys.clone_from(&table.keys);
        }
        if columns.is_empty() {
            // Later files may have nulls where these have none.
            table = table.with_nullable_columns();
            options.declared = Some(Declared::new(table.schema().fields(), keys.clone(), false)?);
        }
        let external =
            External { write, keys, definition: command.definition.clone(), defaults: command.column_defaults.clone() };
        Ok(Arc::new(FileTable::new(table, paths, options, Some(external))))
    }
}

impl TableProviderFactory for ExternalTables {
    forward!(ExternalTables, create<'a, 'b>(session: &'a dyn Session, command: &'b CreateExternalTable) -> Result<Arc<dyn TableProvider>> = open);
}

/// Adds parts to the one folder among `paths`, or replaces its parts. `columns` are the table's.
pub(crate) fn insert(
    input: Plan,
    operation: InsertOp,
    columns: &Schema,
    paths: &[PathBuf],
    keys: &[String],
    options: WriteOptions,
) -> Result<Plan> {
    let mode = match operation {
        InsertOp::Append => "append",
        InsertOp::Overwrite => "replace",
        InsertOp::Replace => {
            return Err(error!(Value, "files have no key by which to replace rows; use INSERT OVERWRITE").into());
        }
    };
    let path = match paths {
        [path] if names_folder(path, &options.stores)? && braces::paths_of(path)?.is_none() => path.clone(),
        _ => {
            return Err(error!(
                Value,
                "INSERT needs a table whose LOCATION is one folder, such as 'rows/', but it is {paths:?}"
            )
            .into());
        }
    };
    let options = options.with("mode", mode).with("partition_by", serde_json::json!(keys));
    let checked = Operator::plan(PerBatch::Leave, Schema::new(columns.fields().clone()).into(), vec![input]);
    Ok(Write { path, options }.plan(checked))
}

/// The same for a table that DataFusion reads, such as one from `register_parquet`.
pub(crate) fn insert_into_listing(
    table: &ListingTable,
    session: &dyn Session,
    input: Plan,
    operation: InsertOp,
) -> Result<Option<Plan>> {
    let listing = table.options();
    let Ok(format) = listing.format.get_ext().parse::<Format>() else { return Ok(None) };
    let mut settings =
        listing.format.downcast_ref::<CsvFormat>().map(|csv| Settings::changed(csv.options())).unwrap_or_default();
    let codec = listing.format.compression_type().filter(|codec| codec.is_compressed());
    codec.iter().for_each(|codec| settings.suggest("compression", &codec.get_variant().to_string()));
    let mut options =
        settings.for_inserting(format, WriteOptions::default().with_stores(stores_of(session.runtime_env())));
    options.extension =
        Some(listing.file_extension.trim_start_matches('.').to_owned()).filter(|extension| !extension.is_empty());
    let mut paths = Vec::new();
    for url in table.table_paths() {
        let root = if url.scheme() == "file" { Path::new("/").to_owned() } else { url.object_store().as_str().into() };
        let folder = if url.is_collection() { "/" } else { "" };
        paths.push(PathBuf::from(format!("{}{}{folder}", root.display(), url.prefix())));
        if let Some(listed) = session.runtime_env().cache_manager.get_list_files_cache() {
            listed.remove(&TableScopedPath { table: url.get_table_ref().clone(), path: url.prefix().clone() });
        }
    }
    let keys: Vec<_> = listing.table_partition_cols.iter().map(|key| key.0.clone()).collect();
    insert(input, operation, &table.schema(), &paths, &keys, options).map(Some)
}
