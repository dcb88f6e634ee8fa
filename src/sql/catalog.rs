//! A layer over a context's catalogs that tags the tensors of its tables and finds files by path.

mod stores;

use std::sync::Arc;

use arrow::datatypes::{FieldRef, Schema};
use async_trait::async_trait;
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, SchemaProvider, Session, TableProvider, TableProviderFactory, UrlTableFactory,
};
use datafusion::datasource::dynamic_file::DynamicListTableFactory;
use datafusion::datasource::file_format::csv::CsvFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{CreateExternalTable, LogicalPlanBuilder, TableType, cast, ident};

use self::stores::{is_own_s3, stock_inputs};
pub(crate) use self::stores::{own_path, stock_location, with_s3};
use super::file_table::file_table;
use super::guard::guarded;
use super::tagged_table::tagged_table;
use crate::array::respell::holds_tensors;
use crate::io::{Format, ReadOptions, list_files};
use crate::types::metadata::LABELS;

pub(crate) const FOREIGN_STORE: &str =
    "only DataFusion's own readers can use this store; ours take local paths, and s3:// without a registered store";

/// Wraps a catalog list, a catalog or a schema.
#[derive(Debug)]
pub(crate) struct Layer<T: ?Sized> {
    pub inner: Arc<T>,
    /// DataFusion's own lookup, for CSV files and for other stores.
    pub stock_files: Arc<DynamicListTableFactory>,
}

impl<T: ?Sized> Layer<T> {
    fn around<U: ?Sized>(&self, inner: Arc<U>) -> Arc<Layer<U>> {
        Arc::new(Layer { inner, stock_files: self.stock_files.clone() })
    }

    fn state(&self) -> Result<SessionState> {
        let session = self.stock_files.session_store().get_session().upgrade();
        let state = session.and_then(|session| session.read().as_any().downcast_ref::<SessionState>().cloned());
        Ok(state.ok_or_else(|| error!(Value, "files cannot be found after their session has been dropped"))?)
    }

    /// The table that a name stands for if it is a path or a URL.
    async fn files(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let format = Format::from_path(name);
        if format.is_none() && !name.contains(['/', '*']) {
            return Ok(None);
        }
        let state = self.state()?;
        match own_path(name, state.runtime_env()) {
            Some(path) if format != Some(Format::Csv) => file_table([path], &ReadOptions::default()).map(Some),
            _ if is_own_s3(name, state.runtime_env()) => csv_in_s3(name, &state).await.map(Some),
            _ => self.stock_files.try_new(name).await,
        }
    }
}

impl CatalogProviderList for Layer<dyn CatalogProviderList> {
    fn register_catalog(&self, name: String, catalog: Arc<dyn CatalogProvider>) -> Option<Arc<dyn CatalogProvider>> {
        self.inner.register_catalog(name, catalog)
    }

    fn catalog_names(&self) -> Vec<String> {
        self.inner.catalog_names()
    }

    fn catalog(&self, name: &str) -> Option<Arc<dyn CatalogProvider>> {
        Some(self.around(self.inner.catalog(name)?))
    }
}

impl CatalogProvider for Layer<dyn CatalogProvider> {
    fn schema_names(&self) -> Vec<String> {
        self.inner.schema_names()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        Some(self.around(self.inner.schema(name)?))
    }

    fn register_schema(&self, name: &str, schema: Arc<dyn SchemaProvider>) -> Result<Option<Arc<dyn SchemaProvider>>> {
        self.inner.register_schema(name, schema)
    }

    fn deregister_schema(&self, name: &str, cascade: bool) -> Result<Option<Arc<dyn SchemaProvider>>> {
        self.inner.deregister_schema(name, cascade)
    }
}

#[async_trait]
impl SchemaProvider for Layer<dyn SchemaProvider> {
    fn owner_name(&self) -> Option<&str> {
        self.inner.owner_name()
    }

    fn table_names(&self) -> Vec<String> {
        self.inner.table_names()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let table = match self.inner.table(name).await? {
            None => self.files(name).await?,
            registered => registered,
        };
        table.map(tagged_table).transpose()
    }

    async fn table_type(&self, name: &str) -> Result<Option<TableType>> {
        self.inner.table_type(name).await
    }

    fn register_table(&self, name: String, table: Arc<dyn TableProvider>) -> Result<Option<Arc<dyn TableProvider>>> {
        self.inner.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        self.inner.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.inner.table_exist(name)
    }
}

/// DataFusion's lookup would take any failure for a table that does not exist.
async fn csv_in_s3(location: &str, state: &SessionState) -> Result<Arc<dyn TableProvider>> {
    list_files(location, &ReadOptions::default().with("format", Format::Csv))?;
    let inputs = stock_inputs(location, "csv", state.runtime_env())?;
    let urls = inputs.iter().map(ListingTableUrl::parse).collect::<Result<_>>()?;
    let format = CsvFormat::default().with_options(state.default_table_options().csv);
    let config = ListingTableConfig::new_with_multi_paths(urls)
        .with_listing_options(ListingOptions::new(Arc::new(format)).with_file_extension(""));
    Ok(Arc::new(ListingTable::try_new(config.infer_schema(state).await?)?))
}

/// CREATE EXTERNAL TABLE over files that hold tensors. DataFusion's own would not compare each file's shapes.
#[derive(Debug)]
pub(crate) struct ExternalTables(pub Option<Arc<dyn TableProviderFactory>>);

#[async_trait]
impl TableProviderFactory for ExternalTables {
    async fn create(&self, session: &dyn Session, command: &CreateExternalTable) -> Result<Arc<dyn TableProvider>> {
        let runtime = session.runtime_env();
        let for_stock = || {
            let inputs = command.locations.iter().map(|location| stock_inputs(location, &command.file_type, runtime));
            inputs
                .collect::<Result<Vec<_>>>()
                .map(|inputs| CreateExternalTable { locations: inputs.concat(), ..command.clone() })
        };
        let is_stock_text = ["csv", "json"].iter().any(|name| command.file_type.eq_ignore_ascii_case(name));
        if let Some(stock) = self.0.as_ref().filter(|_| is_stock_text) {
            return stock.create(session, &for_stock()?).await;
        }
        let paths: Option<Vec<_>> = command.locations.iter().map(|location| own_path(location, runtime)).collect();
        let options = command
            .options
            .iter()
            .fold(ReadOptions::default().with("format", &command.file_type), |options, (name, value)| {
                options.with(name.trim_start_matches("format."), value)
            });
        let is_own = paths.is_some();
        let ours = paths.map_or_else(|| Err(error!(Io, "{FOREIGN_STORE}").into()), |paths| file_table(paths, &options));
        let concerns_us = |schema: &Schema| {
            schema.fields().iter().any(|field| holds_tensors(field) || field.metadata().contains_key(LABELS))
        };
        let is_ours =
            concerns_us(command.schema.as_arrow()) || ours.as_ref().is_ok_and(|table| concerns_us(&table.schema()));
        if let Some(stock) = self.0.as_ref().filter(|_| !is_ours) {
            let mut command = for_stock()?;
            if ours.is_ok() && command.file_type.eq_ignore_ascii_case("parquet") {
                // DataFusion's default, without which files whose footers differ cannot be read together.
                command.options.entry("format.skip_metadata".into()).or_insert("true".into());
            }
            return match (stock.create(session, &command).await, ours) {
                (Err(_), Err(clearer)) if is_own => Err(clearer),
                (created, _) => created,
            };
        }
        if command.schema.fields().is_empty() { ours } else { as_declared(ours?, command) }
    }
}

/// A view of the columns that the statement lists, in the types that it gives them.
fn as_declared(files: Arc<dyn TableProvider>, command: &CreateExternalTable) -> Result<Arc<dyn TableProvider>> {
    let scan = LogicalPlanBuilder::scan(command.name.clone(), provider_as_source(files), None)?;
    let column = |field: &FieldRef| {
        guarded(cast(ident(field.name()), field.data_type().clone()).alias(field.name()), scan.schema())
    };
    let columns = command.schema.fields().iter().map(column).collect::<Result<Vec<_>>>()?;
    Ok(Arc::new(ViewTable::new(scan.project(columns)?.build()?, command.definition.clone())))
}
