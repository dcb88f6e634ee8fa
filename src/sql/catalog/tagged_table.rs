//! A user's own table, with its tensors tagged on the way out and untagged on the way in.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Constraints, Statistics, not_impl_err};
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableSource, TableType};

use super::external::insert_into_listing;
use crate::array::interop::forms::holds_tensors;
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::forward::forward;
use crate::sql::tags::schema_in_form;
use crate::types::field::{Declaration, Form, is_declared};

#[derive(Debug)]
struct TaggedTable {
    inner: Arc<dyn TableProvider>,
    schema: SchemaRef,
}

/// The table itself if it needs no tags.
pub(crate) fn tagged_table(inner: Arc<dyn TableProvider>) -> Result<Arc<dyn TableProvider>> {
    let schema = schema_in_form(&inner.schema(), Form::Tagged)?;
    Ok(if schema == *inner.schema() { inner } else { Arc::new(TaggedTable { inner, schema: schema.into() }) })
}

/// The target of a statement, in which DataFusion's table of files does not get to write them itself.
pub(crate) fn inserting_safely(target: Arc<dyn TableSource>) -> Arc<dyn TableSource> {
    match source_as_provider(&target) {
        Ok(inner) if inner.is::<ListingTable>() => {
            provider_as_source(Arc::new(TaggedTable { schema: inner.schema(), inner }))
        }
        _ => target,
    }
}

impl TaggedTable {
    fn is_tensor(&self, name: &str) -> bool {
        self.schema.field_with_name(name).is_ok_and(holds_tensors)
    }

    fn reads_tensors(&self, expr: &Expr) -> bool {
        expr.column_refs().iter().any(|column| self.is_tensor(&column.name))
    }

    fn refuse_tensors<'a>(&self, mut exprs: impl Iterator<Item = &'a Expr>) -> Result<()> {
        if exprs.any(|expr| self.reads_tensors(expr)) {
            return not_impl_err!(
                "UPDATE and DELETE cannot use tensor columns; write CREATE OR REPLACE TABLE ... AS SELECT"
            );
        }
        Ok(())
    }

    async fn plan_scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Plan> {
        PerBatch::entering(self.inner.scan(session, projection, filters, limit).await?)
    }

    async fn plan_delete(&self, session: &dyn Session, filters: Vec<Expr>) -> Result<Plan> {
        self.refuse_tensors(filters.iter())?;
        self.inner.delete_from(session, filters).await
    }

    async fn plan_update(
        &self,
        session: &dyn Session,
        assignments: Vec<(String, Expr)>,
        filters: Vec<Expr>,
    ) -> Result<Plan> {
        let targets: Vec<Expr> = assignments.iter().map(|(name, _)| datafusion::prelude::ident(name)).collect();
        self.refuse_tensors(assignments.iter().map(|(_, value)| value).chain(&filters).chain(&targets))?;
        self.inner.update(session, assignments, filters).await
    }
}

#[async_trait]
impl TableProvider for TaggedTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        self.inner.table_type()
    }

    fn constraints(&self) -> Option<&Constraints> {
        self.inner.constraints()
    }

    fn get_table_definition(&self) -> Option<&str> {
        self.inner.get_table_definition()
    }

    fn get_column_default(&self, column: &str) -> Option<&Expr> {
        self.inner.get_column_default(column)
    }

    fn statistics(&self) -> Option<Statistics> {
        self.inner.statistics()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| {
            if self.reads_tensors(filter) {
                Ok(vec![TableProviderFilterPushDown::Unsupported])
            } else {
                self.inner.supports_filters_pushdown(&[filter])
            }
        };
        Ok(filters.iter().map(support).collect::<Result<Vec<_>>>()?.concat())
    }

    forward!(TaggedTable, scan = plan_scan);

    async fn insert_into(&self, session: &dyn Session, input: Plan, operation: InsertOp) -> Result<Plan> {
        let in_file = self.inner.schema();
        for field in in_file.fields().iter().filter(|field| is_declared(field)) {
            if Declaration::read(field)?.permutation.is_some() {
                return not_impl_err!(
                    "INSERT cannot write column {:?}, which is stored with a permutation",
                    field.name()
                );
            }
        }
        if let Some(listing) = self.inner.downcast_ref::<ListingTable>()
            && let Some(plan) = insert_into_listing(listing, session, input.clone(), operation)?
        {
            return Ok(plan);
        }
        let fields = in_file
            .fields()
            .iter()
            .zip(input.schema().fields())
            .map(|(field, given)| field.as_ref().clone().with_nullable(given.is_nullable()))
            .collect::<Vec<_>>();
        let untagged = Operator::plan(PerBatch::Leave, arrow::datatypes::Schema::new(fields).into(), vec![input]);
        self.inner.insert_into(session, untagged, operation).await
    }

    forward!(TaggedTable, delete_from<'a>(session: &'a dyn Session, filters: Vec<Expr>) -> Result<Plan> = plan_delete);

    forward!(TaggedTable, update<'a>(session: &'a dyn Session, assignments: Vec<(String, Expr)>, filters: Vec<Expr>) -> Result<Plan> = plan_update);

    async fn truncate(&self, session: &dyn Session) -> Result<Plan> {
        self.inner.truncate(session).await
    }
}
