//! A shuffled table, in Rust and as the table function `shuffled`.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::scalar::ScalarValue;

use super::sources::{integer_argument, plan_columns, text_argument};
use super::tagged_table::tagged_table;
use crate::compute::Order;
use crate::compute::shuffle::axes::{AxisKey, axis_keys};
use crate::error::named;
use crate::options::Options;
use crate::sql::exec::operator::exact_rows;
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::exec::shuffle::inside::{rank_of, schema_after};
use crate::sql::exec::shuffle::scatter::with_destinations;
use crate::sql::exec::shuffle::{Arrange, Scatter, ShuffleInside};
use crate::sql::forward::forward;

const NAME: &str = "shuffled";

/// What settles a shuffle. The result depends on nothing else but the shape of the data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShuffleOptions {
    pub(crate) seed: u64,
    pub(crate) order: Order,
    pub(crate) axes: Vec<isize>,
}

impl ShuffleOptions {
    /// A shuffle of the rows in the keyed order.
    pub fn new(seed: u64) -> Self {
        Self { seed, order: Order::Keyed, axes: vec![0] }
    }

    /// Chooses how the seed becomes a permutation.
    pub fn with_order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Chooses the axes: 0 is the rows, and higher ones lie inside the tensors. None given means the rows.
    pub fn with_axes(self, axes: &[isize]) -> Self {
        Self { axes: if axes.is_empty() { vec![0] } else { axes.to_vec() }, ..self }
    }

    /// Applies settings such as `order=numpy, axes=[0, 1]`.
    fn with_text(self, text: &str) -> crate::Result<Self> {
        let mut options = Options::parse(text)?;
        let order = options.value("order")?.unwrap_or(self.order);
        let given = options.text("axes").unwrap_or("0".into());
        options.finish()?;
        let axes = given.trim_matches(['[', ']']).split(',').map(|axis| axis.trim().parse().ok());
        let axes: Option<Vec<isize>> = axes.collect();
        let axes = axes.ok_or_else(|| error!(Value, "expected axes such as [0, 1], but got {given:?}"))?;
        Ok(self.with_order(order).with_axes(&axes))
    }
}

/// The rows of `source` in a seeded order, at any size: what does not fit the session's memory pool goes to disk.
///
/// The result equals [`compute::shuffle`](crate::compute::shuffle) with each column as an input. A source that does
/// not know its number of rows is read twice.
///
/// # Errors
/// If no column has one of the axes, or columns differ in length on one.
pub fn shuffled(source: Arc<dyn TableProvider>, options: &ShuffleOptions) -> Result<Arc<dyn TableProvider>> {
    let source = tagged_table(source)?;
    Ok(Arc::new(named(NAME, || {
        let given = source.schema();
        let rank = 1 + given.fields().iter().map(|field| rank_of(field)).max().unwrap_or(0);
        let keys = axis_keys(options.order, options.seed, &options.axes, rank)?;
        let (rows, inside): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| key.axis == 0);
        Ok(Shuffled { schema: schema_after(&given, &inside)?, source, rows: rows.first().copied(), inside })
    })?))
}

pub(crate) fn source_of_shuffled(table: &Arc<dyn TableProvider>) -> Option<&Arc<dyn TableProvider>> {
    table.downcast_ref::<Shuffled>().map(|shuffled| &shuffled.source)
}

#[derive(Debug)]
struct Shuffled {
    source: Arc<dyn TableProvider>,
    schema: SchemaRef,
    rows: Option<AxisKey>,
    inside: Vec<AxisKey>,
}

impl Shuffled {
    async fn plan(
        &self,
        session: &dyn Session,
        columns: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Plan> {
        let columns = columns.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let mut plan = plan_columns(session, &self.source, &columns).await?;
        let rows = exact_rows(&plan);
        if !self.inside.is_empty() {
            let schema = schema_after(&plan.schema(), &self.inside)?;
            plan = Operator::plan(ShuffleInside { keys: self.inside.clone(), rows }, schema, vec![plan]);
        }
        let Some(key) = self.rows else { return Ok(plan) };
        let (schema, mut inputs) = (plan.schema(), vec![plan]);
        if rows.is_none() {
            inputs.push(plan_columns(session, &self.source, &[]).await?);
        }
        let scattered = Operator::plan(Scatter { key, rows, limit }, with_destinations(&schema), inputs);
        let destinations = rows.map(|rows| 0..limit.map_or(rows, |limit| limit.min(rows)));
        Ok(Operator::plan(Arrange { destinations }, schema, vec![scattered]))
    }
}

impl TableProvider for Shuffled {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    forward!(Shuffled, scan = plan);
}

pub(crate) fn call(sources: &[Arc<dyn TableProvider>], args: &[Expr]) -> Result<Arc<dyn TableProvider>> {
    let seed = match args.get(1) {
        Some(Expr::Literal(ScalarValue::UInt64(seed), _)) => seed.map(i128::from),
        _ => integer_argument(NAME, args, 1)?.map(i128::from),
    };
    let ([source], Some(seed), ..=3) = (sources, seed, args.len()) else {
        return Err(error!(Value, "expected shuffled(source, seed [, options])").into());
    };
    let text = text_argument(NAME, args, 2)?.unwrap_or_default();
    let options = named(NAME, || {
        ensure!(seed >= 0, Value, "expected a seed of 0 or more, but got {seed}");
        ShuffleOptions::new(seed as u64).with_text(&text)
    })?;
    shuffled(source.clone(), &options)
}
