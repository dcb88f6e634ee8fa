//! A layer over a context's catalogs that tags the tensors of its tables and finds files by path.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, SchemaProvider, Session, TableProvider, TableProviderFactory, UrlTableFactory,
};
use datafusion::error::Result;
use datafusion::logical_expr::{CreateExternalTable, TableType};

use super::casts::check_cast;
use super::file_table::file_table;
use super::tagged_table::tagged_table;
use crate::array::respell::holds_tensors;
use crate::io::{Format, ReadOptions};

/// Wraps a catalog list, a catalog or a schema.
#[derive(Debug)]
pub(crate) struct Layer<T: ?Sized> {
    pub inner: Arc<T>,
    /// DataFusion's own lookup, for CSV and JSON files and for other stores.
    pub stock_files: Arc<dyn UrlTableFactory>,
}

impl<T: ?Sized> Layer<T> {
    fn around<U: ?Sized>(&self, inner: Arc<U>) -> Arc<Layer<U>> {
        Arc::new(Layer { inner, stock_files: self.stock_files.clone() })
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
        let format = Format::from_path(Path::new(name));
        let extension = Path::new(name).extension().map(|extension| extension.to_ascii_lowercase());
        let is_stock_text =
            format == Some(Format::Csv) || (format.is_none() && extension.is_some_and(|extension| extension == "json"));
        let table = match (self.inner.table(name).await?, local_path(name)) {
            (Some(registered), _) => Some(registered),
            (None, Some(path)) if !is_stock_text && (format.is_some() || path.contains(['/', '*'])) => {
                Some(file_table(&[path.into()], &ReadOptions::default())?)
            }
            (None, path) if is_stock_text || path.is_none() => self.stock_files.try_new(name).await?,
            (None, _) => None,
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

/// The path that a location names on this machine, or `None` for another store.
pub(crate) fn local_path(location: &str) -> Option<&str> {
    location.strip_prefix("file://").or((!location.contains("://")).then_some(location))
}

/// CREATE EXTERNAL TABLE over files that hold tensors. DataFusion's own would not compare each file's shapes.
#[derive(Debug)]
pub(crate) struct ExternalTables(pub Option<Arc<dyn TableProviderFactory>>);

#[async_trait]
impl TableProviderFactory for ExternalTables {
    async fn create(&self, session: &dyn Session, command: &CreateExternalTable) -> Result<Arc<dyn TableProvider>> {
        let paths: Option<Vec<_>> =
            command.locations.iter().map(|location| local_path(location).map(Into::into)).collect();
        let options = command
            .options
            .iter()
            .fold(ReadOptions::default().with("format", &command.file_type), |options, (name, value)| {
                options.with(name.trim_start_matches("format."), value)
            });
        let ours = paths.map_or_else(
            || Err(error!(Io, "only local files can be read in this format").into()),
            |paths| file_table(&paths, &options),
        );
        let has_tensors = |schema: &arrow::datatypes::Schema| schema.fields().iter().any(|field| holds_tensors(field));
        let concerns_us =
            has_tensors(command.schema.as_arrow()) || ours.as_ref().is_ok_and(|table| has_tensors(&table.schema()));
        if let Some(stock) = self.0.as_ref().filter(|_| !concerns_us) {
            return match (stock.create(session, command).await, ours) {
                (Err(_), Err(clearer)) => Err(clearer),
                (created, _) => created,
            };
        }
        let table = ours?;
        let found = table.schema();
        for declared in command.schema.fields() {
            let actual = found.field_with_name(declared.name())?.data_type();
            check_cast(actual, declared.data_type()).map_err(|error| error.in_column(declared.name()))?;
            if holds_tensors(declared) && !actual.equals_datatype(declared.data_type()) {
                let advice = "leave the column list out, and CAST in a view";
                return Err(error!(Type, "the files do not hold the declared type; {advice}")
                    .in_column(declared.name())
                    .into());
            }
        }
        Ok(table)
    }
}
