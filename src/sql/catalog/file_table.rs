//! Files as a table.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::not_impl_err;
use datafusion::error::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};

use super::external::{External, insert};
use crate::io::{ReadOptions, Table};
use crate::sql::exec::operator::Plan;
use crate::sql::exec::scan::{Part, Scan, choose_parts, column_statistics};
use crate::sql::forward::forward;
use crate::sql::progress::Progress;
use crate::types::field::Form;

/// A table over files, folders or globs of any supported format, to register or to read as a DataFrame.
///
/// # Errors
/// As for [`Table::open`].
pub fn file_table(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &ReadOptions,
) -> Result<Arc<dyn TableProvider>> {
    let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
    let (table, mut names) = (Table::open(&paths, options)?, HashSet::new());
    if let Some(repeated) = table.schema().fields().iter().find(|field| !names.insert(field.name().clone())) {
        return Err(error!(Value, "two columns are named {:?}", repeated.name()).in_place(paths[0].display()).into());
    }
    Ok(Arc::new(FileTable::new(table, paths, options.clone(), None)))
}

#[derive(Debug)]
pub(crate) struct FileTable {
    /// As the last scan found it.
    table: Mutex<Arc<Table>>,
    schema: SchemaRef,
    paths: Arc<Vec<PathBuf>>,
    options: ReadOptions,
    external: Option<External>,
}

impl FileTable {
    pub(crate) fn new(table: Table, paths: Vec<PathBuf>, options: ReadOptions, external: Option<External>) -> Self {
        Self {
            schema: table.schema_in(Form::Tagged),
            table: Mutex::new(table.into()),
            paths: paths.into(),
            options,
            external,
        }
    }

    pub(crate) fn table(&self) -> Arc<Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// An external table follows its files, while any other keeps to those that it was opened with.
    fn current(&self) -> crate::Result<Arc<Table>> {
        if self.external.is_some() && !self.table().is_current(&self.paths, &self.options)? {
            let reopened = Table::open(self.paths.iter(), &self.options)?;
            *self.table.lock().unwrap_or_else(PoisonError::into_inner) = reopened.into();
        }
        Ok(self.table())
    }

    fn columns(&self, projection: Option<&[usize]>) -> Vec<usize> {
        projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[_]>::to_vec)
    }

    /// Those of an external table are not known before its scan.
    pub(crate) fn rows(&self) -> Option<usize> {
        self.table().rows().filter(|_| self.external.is_none())
    }

    pub(crate) fn row_bytes(&self, projection: Option<&[usize]>) -> usize {
        let columns = self.columns(projection);
        self.table().files().iter().map(|file| file.source.row_bytes(&columns)).max().unwrap_or(0)
    }

    async fn plan_scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Plan> {
        let (table, columns) = (self.current()?, self.columns(projection.map(Vec::as_slice)));
        table.check_columns(&columns)?;
        let limit = limit.filter(|_| filters.is_empty()).unwrap_or(usize::MAX);
        let (parts, pruning) = choose_parts(
            &table,
            session,
            &columns,
            &Vec::from_iter(filters.iter().cloned().map(unnormalize_col)),
            limit,
        )?;
        let rows_of =
            |part: &Part| part.rows.as_ref().map(Range::len).or_else(|| table.files()[part.file].source.rows());
        let rows = parts.iter().map(rows_of).sum();
        session.config().get_extension::<Progress>().iter().for_each(|progress| progress.expect(rows));
        let schema = self.schema().project(&columns)?;
        let scan = Scan {
            paths: self.paths.clone(),
            options: self.options.clone(),
            partitions: parts.len().clamp(1, session.config().target_partitions()),
            parts: parts.into(),
            rows,
            row_bytes: self.row_bytes(Some(&columns)),
            pruning,
            statistics: Vec::from_iter(columns.iter().map(|&column| column_statistics(&table, column))).into(),
            columns,
            table: table.into(),
        };
        Ok(scan.plan(schema.into()))
    }

    async fn plan_insert(&self, _: &dyn Session, input: Plan, operation: InsertOp) -> Result<Plan> {
        let Some(External { write, keys, .. }) = &self.external else {
            return not_impl_err!(
                "INSERT needs a table from CREATE EXTERNAL TABLE; for a path use COPY with the option mode"
            );
        };
        insert(input, operation, &self.table().schema(), &self.paths, keys, write.clone())
    }
}

impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn get_table_definition(&self) -> Option<&str> {
        self.external.as_ref()?.definition.as_deref()
    }

    fn get_column_default(&self, column: &str) -> Option<&Expr> {
        self.external.as_ref()?.defaults.get(column)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let schema = &self.schema;
        let is_flat = |name: &str| schema.field_with_name(name).is_ok_and(|field| !field.data_type().is_nested());
        let prunes = |filter: &&Expr| filter.column_refs().iter().all(|column| is_flat(&column.name));
        Ok(filters
            .iter()
            .map(|filter| {
                if prunes(filter) {
                    TableProviderFilterPushDown::Inexact
                } else {
                    TableProviderFilterPushDown::Unsupported
                }
            })
            .collect())
    }

    forward!(FileTable, scan = plan_scan);

    forward!(FileTable, insert_into<'a>(session: &'a dyn Session, input: Plan, operation: InsertOp) -> Result<Plan> = plan_insert);
}
