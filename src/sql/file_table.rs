//! Files as a table.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};

use super::operator::{Operator, Plan};
use super::progress::Progress;
use super::pruning::surviving_rows;
use super::scan::{Part, Scan};
use crate::io::{ReadOptions, Table};
use crate::types::field::Form;

/// The decoded size of the pieces that threads take turns on.
const PART_BYTES: usize = 4 << 20;

/// The requests for a piece run at once, and it takes several to hide their latency.
const REMOTE_PART_BYTES: usize = 16 << 20;

/// A table over files, folders or globs of any supported format, to register or to read as a DataFrame.
///
/// # Errors
/// As for [`Table::open`].
pub fn file_table(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &ReadOptions,
) -> Result<Arc<dyn TableProvider>> {
    let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
    Ok(Arc::new(FileTable {
        table: Table::open(&paths, options)?.into(),
        paths: paths.into(),
        options: options.clone(),
    }))
}

#[derive(Debug)]
pub(crate) struct FileTable {
    table: Arc<Table>,
    paths: Arc<Vec<PathBuf>>,
    options: ReadOptions,
}

impl FileTable {
    fn columns(&self, projection: Option<&[usize]>) -> Vec<usize> {
        projection.map_or_else(|| (0..self.table.schema().fields().len()).collect(), <[_]>::to_vec)
    }

    pub(crate) fn rows(&self) -> Option<usize> {
        self.table.rows()
    }

    pub(crate) fn row_bytes(&self, projection: Option<&[usize]>) -> usize {
        let columns = self.columns(projection);
        self.table.files().iter().map(|file| file.source.row_bytes(&columns)).max().unwrap_or(0)
    }

    /// The parts that can hold wanted rows, as far as the first `limit` of them.
    fn parts(
        &self,
        session: &dyn Session,
        columns: &[usize],
        filter: Option<Expr>,
        mut limit: usize,
    ) -> Result<Vec<Part>> {
        let (mut parts, mut rows_before) = (Vec::new(), Some(0));
        for (position, file) in self.table.files().iter().enumerate() {
            if limit == 0 {
                break;
            }
            let part = |rows: Option<Range<usize>>| Part {
                file: position,
                first_row: rows_before.map(|before| before + rows.as_ref().map_or(0, |rows| rows.start)),
                rows,
            };
            let bytes = if file.stored.is_remote() { REMOTE_PART_BYTES } else { PART_BYTES };
            let mut ranges = file.attempt(|| file.source.split(columns, bytes))?;
            if let (Some(whole), Some(parquet), Some(filter)) = (&mut ranges, file.source.as_parquet(), &filter)
                && let Ok(predicate) =
                    session.create_physical_expr(filter.clone(), &DFSchema::try_from(parquet.arrow_schema().clone())?)
            {
                *whole = overlaps(whole, &file.attempt(|| Ok(surviving_rows(parquet, &predicate)))?);
            }
            parts.extend(ranges.is_none().then(|| part(None)));
            for range in ranges.into_iter().flatten() {
                let wanted = range.len().min(limit);
                parts.extend((wanted > 0).then(|| part(Some(range.start..range.start + wanted))));
                limit -= wanted;
            }
            rows_before = rows_before.zip(file.source.rows()).map(|(before, rows)| before + rows);
        }
        Ok(parts)
    }
}

/// The intersections of two ascending lists of ranges.
fn overlaps(ranges: &[Range<usize>], kept: &[Range<usize>]) -> Vec<Range<usize>> {
    let within = |range: &Range<usize>| {
        let (start, end) = (range.start, range.end);
        let reaching = kept[kept.partition_point(|kept| kept.end <= start)..].iter();
        reaching.take_while(move |kept| kept.start < end).map(move |kept| kept.start.max(start)..kept.end.min(end))
    };
    ranges.iter().flat_map(within).collect()
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        self.table.schema_in(Form::Tagged)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let schema = self.table.schema();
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

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Plan> {
        let columns = self.columns(projection.map(Vec::as_slice));
        let limit = limit.filter(|_| filters.is_empty()).unwrap_or(usize::MAX);
        let parts = self.parts(session, &columns, conjunction(filters.iter().cloned().map(unnormalize_col)), limit)?;
        let rows_of =
            |part: &Part| part.rows.as_ref().map(Range::len).or_else(|| self.table.files()[part.file].source.rows());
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
            columns,
            table: self.table.clone().into(),
        };
        Ok(Operator::plan(scan, schema.into(), Vec::new()))
    }
}
