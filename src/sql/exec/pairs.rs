//! Scores the pairs of a join without keys. DataFusion would first copy both tensors into each pair.
//!
//! Here a row of the held side is a constant, beside a whole batch of the other.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{AsArray, BooleanArray, NullArray, RecordBatch};
use arrow::compute::FilterBuilder;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinSide, JoinType, ScalarValue};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_plan::coop::{CooperativeExec, make_cooperative};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{CrossJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt, TryStreamExt, future, stream};
use serde::{Deserialize, Serialize};

use super::name_rows::calls_a_kernel;
use super::operator::{Operator, Plan, Stage, with_inputs};
use crate::compute::shuffle::rows::batch_of;
use crate::io::batches::weight::bytes_of;

fn is_step(plan: &Plan) -> bool {
    plan.is::<ProjectionExec>() || plan.is::<CooperativeExec>() || plan.is::<FilterExec>() && plan.fetch().is_none()
}

/// The join beneath the projections and filters that `plan` starts with, and then those, from the lowest.
fn chain_of(plan: &Plan) -> Option<Vec<Plan>> {
    if is_step(plan) {
        return Some([chain_of(plan.children()[0])?, vec![plan.clone()]].concat());
    }
    let is_inner = plan.downcast_ref::<NestedLoopJoinExec>().is_some_and(|join| *join.join_type() == JoinType::Inner);
    (is_inner || plan.is::<CrossJoinExec>()).then(|| vec![plan.clone()])
}

/// Puts [`Pairs`] above each such chain that calls a kernel, where the held side has tensors.
pub(crate) fn scoring_pairs(plan: Plan, is_in_chain: bool) -> Result<Plan> {
    let starts_chain = !is_in_chain
        && chain_of(&plan).is_some_and(|chain| {
            chain[0].children()[0].schema().fields().iter().any(|field| field.data_type().is_nested())
                && chain.iter().any(|step| calls_a_kernel(step).unwrap_or(false))
        });
    let goes_on = (starts_chain || is_in_chain) && is_step(&plan);
    let inputs = plan.children().into_iter().map(|input| scoring_pairs(input.clone(), goes_on));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let is_same = inputs.iter().zip(plan.children()).all(|(new, old)| Arc::ptr_eq(new, old));
    let plan = if is_same { plan } else { with_inputs(plan, inputs)? };
    Ok(if starts_chain { Operator::plan(Pairs::default(), plan.schema(), vec![plan]) } else { plan })
}

type Held = Arc<(Vec<RecordBatch>, MemoryReservation)>;
type Holding = BoxFuture<'static, Result<Held, Arc<DataFusionError>>>;

/// Stands above the chain, and does its work from the inputs of the join.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Pairs {
    /// All partitions share it.
    #[serde(skip)]
    held: OnceLock<Shared<Holding>>,
}

/// A copy is for other inputs, or another run.
impl Clone for Pairs {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Pairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }
}

async fn hold(side: Plan, context: Arc<TaskContext>) -> Result<Held> {
    let memory = MemoryConsumer::new("PairsJoin").register(context.memory_pool());
    let (mut input, mut batches) = (side.execute(0, context)?, Vec::new());
    while let Some(batch) = input.try_next().await? {
        memory.try_grow(bytes_of(&batch, 0..batch.num_rows()))?;
        batches.push(batch);
    }
    Ok(Arc::new((batches, memory)))
}

impl Stage for Pairs {
    const NAME: &'static str = "PairsExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        "a held row at a time".into()
    }

    fn execute(operator: &Operator<Self>, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some(chain) = chain_of(&operator.inputs[0]) else { return operator.inputs[0].execute(part, context) };
        let (sides, schema) = (chain[0].children(), operator.output_schema());
        let start = || hold(sides[0].clone(), context.clone()).map_err(Arc::new).boxed().shared();
        let held = operator.stage.held.get_or_init(start).clone().map_err(DataFusionError::Shared);
        let (passing, chain, output) = (sides[1].execute(part, context)?, Arc::new(chain), schema.clone());
        let pairs = held.map_ok(move |held| {
            let with_each_held_row = move |batch: RecordBatch| {
                let (held, chain, schema) = (held.clone(), chain.clone(), output.clone());
                let lengths: Vec<_> = held.0.iter().map(RecordBatch::num_rows).collect();
                let places =
                    lengths.into_iter().enumerate().flat_map(|(nth, rows)| (0..rows).map(move |row| (nth, row)));
                stream::iter(
                    places.map(move |(nth, row)| Rows::paired(&held.0[nth], row, &batch)?.through(&chain, &schema)),
                )
            };
            passing.map_ok(with_each_held_row).try_flatten()
        });
        // It yields to the runtime even while a filter rejects every pair.
        let batches =
            make_cooperative(Box::pin(RecordBatchStreamAdapter::new(schema.clone(), pairs.try_flatten_stream())));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            schema,
            batches.try_filter(|batch| future::ready(batch.num_rows() > 0)),
        )))
    }
}

/// A batch of which some columns are constants.
struct Rows {
    columns: Vec<ColumnarValue>,
    len: usize,
}

impl Rows {
    fn paired(held: &RecordBatch, row: usize, batch: &RecordBatch) -> Result<Self> {
        let constants = held.columns().iter().map(|column| ScalarValue::try_from_array(column, row).map(Into::into));
        let columns = constants.chain(batch.columns().iter().map(|column| Ok(column.clone().into())));
        Ok(Self { columns: columns.collect::<Result<_>>()?, len: batch.num_rows() })
    }

    fn select(&self, columns: impl Iterator<Item = usize>) -> Self {
        Self { columns: columns.map(|at| self.columns[at].clone()).collect(), len: self.len }
    }

    fn evaluate(&self, expr: &PhysicalExprRef, schema: &Schema) -> Result<ColumnarValue> {
        if let Some(column) = expr.downcast_ref::<Column>() {
            return Ok(self.columns[column.index()].clone());
        }
        let as_literal = |expr: PhysicalExprRef| {
            let Some(at) = expr.downcast_ref().map(Column::index) else { return Ok(Transformed::no(expr)) };
            let ColumnarValue::Scalar(value) = &self.columns[at] else { return Ok(Transformed::no(expr)) };
            let literal = Literal::new_with_metadata(value.clone(), Some(schema.field(at).into()));
            Ok(Transformed::yes(Arc::new(literal) as PhysicalExprRef))
        };
        let columns = self.columns.iter().zip(schema.fields()).map(|(column, field)| match column {
            ColumnarValue::Array(array) => (field.clone(), array.clone()),
            _ => (Field::new(field.name(), DataType::Null, true).into(), Arc::new(NullArray::new(self.len)) as _),
        });
        let (fields, arrays): (Vec<FieldRef>, _) = columns.unzip();
        expr.clone().transform_up(as_literal).data()?.evaluate(&batch_of(Schema::new(fields).into(), arrays, self.len)?)
    }

    /// Keeps the rows where `condition` holds, and of the columns only `wanted`.
    fn filter(self, condition: ColumnarValue, wanted: Option<&[usize]>) -> Result<Self> {
        let kept = wanted.map(|wanted| self.select(wanted.iter().copied())).unwrap_or(self);
        let mask: BooleanArray = condition.into_array(kept.len)?.as_boolean().clone();
        let mask = FilterBuilder::new(&mask).build();
        let columns = kept.columns.into_iter().map(|column| match column {
            ColumnarValue::Array(array) => Ok(mask.filter(&array)?.into()),
            constant => Ok(constant),
        });
        Ok(Self { columns: columns.collect::<Result<_>>()?, len: mask.count() })
    }

    fn through(mut self, chain: &[Plan], schema: &SchemaRef) -> Result<RecordBatch> {
        for step in chain {
            let given = step.children()[0].schema();
            if let Some(join) = step.downcast_ref::<NestedLoopJoinExec>() {
                let condition = join.filter().map(|filter| {
                    let places = filter.column_indices().iter();
                    let skipped = |side: JoinSide| if side == JoinSide::Left { 0 } else { given.fields().len() };
                    self.select(places.map(|at| skipped(at.side) + at.index))
                        .evaluate(filter.expression(), filter.schema())
                });
                let condition = condition.unwrap_or(Ok(ScalarValue::from(true).into()))?;
                self = self.filter(condition, join.projection().as_deref())?;
            } else if let Some(filter) = step.downcast_ref::<FilterExec>() {
                let condition = self.evaluate(filter.predicate(), &given)?;
                self = self.filter(condition, filter.projection().as_deref())?;
            } else if let Some(projection) = step.downcast_ref::<ProjectionExec>() {
                let columns = projection.expr().iter().map(|column| self.evaluate(&column.expr, &given));
                self.columns = columns.collect::<Result<_>>()?;
            }
            if self.len == 0 {
                return Ok(RecordBatch::new_empty(schema.clone()));
            }
        }
        let arrays = self.columns.into_iter().map(|column| column.into_array(self.len));
        Ok(batch_of(schema.clone(), arrays.collect::<Result<_>>()?, self.len)?)
    }
}
