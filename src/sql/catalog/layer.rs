//! A layer over a context's catalogs that tags the tensors of its tables and finds files by path.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{CatalogProvider, CatalogProviderList, MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::error::Result;
use datafusion::logical_expr::TableType;

use super::file_table::file_table;
use super::tagged_table::tagged_table;
use crate::io::{ReadOptions, Stores, has_known_extension};
use crate::sql::stores::path_of;

/// Wraps a catalog list, a catalog or a schema.
#[derive(Debug)]
pub(crate) struct Layer<T: ?Sized> {
    pub inner: Arc<T>,
    pub stores: Stores,
    pub guests: Option<Arc<Guests>>,
}

/// Tables that lie over those of one schema, without being part of it.
#[derive(Debug)]
pub(crate) struct Guests {
    pub catalog: String,
    pub schema: String,
    pub tables: MemorySchemaProvider,
}

impl<T: ?Sized> Layer<T> {
    fn around<U: ?Sized>(&self, inner: Arc<U>, has_guests: impl Fn(&Guests) -> bool) -> Arc<Layer<U>> {
        let guests = self.guests.clone().filter(|guests| has_guests(guests));
        Arc::new(Layer { inner, stores: self.stores.clone(), guests })
    }

    /// The table that a name stands for if it is a path or a URL.
    fn files(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let is_path = has_known_extension(name.as_ref()) || name.contains(['/', '*']);
        is_path
            .then(|| file_table([path_of(name)], &ReadOptions::default().with_stores(self.stores.clone())))
            .transpose()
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
        Some(self.around(self.inner.catalog(name)?, |guests| guests.catalog == name))
    }
}

impl CatalogProvider for Layer<dyn CatalogProvider> {
    fn schema_names(&self) -> Vec<String> {
        self.inner.schema_names()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        Some(self.around(self.inner.schema(name)?, |guests| guests.schema == name))
    }

    fn register_schema(&self, name: &str, schema: Arc<dyn SchemaProvider>) -> Result<Option<Arc<dyn SchemaProvider>>> {
        self.inner.register_schema(name, schema)
    }

    fn deregister_schema(&self, name: &str, cascade: bool) -> Result<Option<Arc<dyn SchemaProvider>>> {
        self.inner.deregister_schema(name, cascade)
    }
}

impl Layer<dyn SchemaProvider> {
    fn holder_of(&self, name: &str) -> &dyn SchemaProvider {
        match &self.guests {
            Some(guests) if guests.tables.table_exist(name) => &guests.tables,
            _ => &*self.inner,
        }
    }
}

#[async_trait]
impl SchemaProvider for Layer<dyn SchemaProvider> {
    fn owner_name(&self) -> Option<&str> {
        self.inner.owner_name()
    }

    fn table_names(&self) -> Vec<String> {
        let mut names = self.inner.table_names();
        let guests = self.guests.iter().flat_map(|guests| guests.tables.table_names());
        names.extend(guests.filter(|name| !self.inner.table_exist(name)));
        names
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let table = match self.holder_of(name).table(name).await? {
            None => self.files(name)?,
            registered => registered,
        };
        table.map(tagged_table).transpose()
    }

    async fn table_type(&self, name: &str) -> Result<Option<TableType>> {
        self.holder_of(name).table_type(name).await
    }

    fn register_table(&self, name: String, table: Arc<dyn TableProvider>) -> Result<Option<Arc<dyn TableProvider>>> {
        self.holder_of(&name).register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        self.holder_of(name).deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.holder_of(name).table_exist(name)
    }
}
