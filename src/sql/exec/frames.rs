//! Runs tensor aggregates over moving frames a batch at a time. DataFusion would ask for each row by itself.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat_batches, partition};
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::window_state::WindowFrameContext;
use datafusion::logical_expr::{AggregateUDF, Expr, LogicalPlan, Window, WindowFrame, WindowFunctionDefinition, when};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, WindowExpr};
use datafusion::physical_plan::InputOrderMode;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use futures::{TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage};
use crate::TensorArray;
use crate::compute::reduce::across_rows::Across;
use crate::compute::shuffle::rows::batch_of;
use crate::error::named;
use crate::io::batches::weight::bytes_of;
use crate::sql::memory::COALESCED_BYTES;
use crate::sql::rewriting::{columns_of, projected};
use crate::sql::udf::aggregate::TensorAggregate;

/// A running total from the start of a partition needs no rows held, so DataFusion keeps those.
fn is_framed(function: &AggregateUDF, frame: &WindowFrame) -> bool {
    function
        .inner()
        .downcast_ref::<TensorAggregate>()
        .is_some_and(|ours| ours.joins() || !frame.start_bound.is_unbounded())
}

/// Gives such calls a window of their own, and a null in place of each row that their FILTER leaves out.
pub(crate) fn with_own_windows(plan: LogicalPlan) -> Result<LogicalPlan> {
    let split = |node: LogicalPlan| {
        let LogicalPlan::Window(window) = &node else { return Ok(Transformed::no(node)) };
        let (mut ours, mut others) = (Vec::new(), Vec::new());
        for expr in &window.window_expr {
            match expr.clone().unalias_nested().data {
                Expr::WindowFunction(mut call)
                    if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                        && is_framed(function, &call.params.window_frame) =>
                {
                    if let Some(filter) = call.params.filter.take() {
                        call.params.args[0] = when(*filter, call.params.args[0].clone()).end()?;
                    }
                    ours.push(Expr::WindowFunction(call).alias(expr.schema_name().to_string()));
                }
                _ => others.push(expr.clone()),
            }
        }
        if ours.is_empty() {
            return Ok(Transformed::no(node));
        }
        let stack = |input: LogicalPlan, calls| Window::try_new(calls, input.into()).map(LogicalPlan::Window);
        let mut parts = [others, ours].into_iter().filter(|calls| !calls.is_empty());
        projected(parts.try_fold(LogicalPlan::clone(&window.input), stack)?, columns_of(&node)).map(Transformed::yes)
    };
    plan.transform_up_with_subqueries(split).data()
}

fn aggregate_of(call: &dyn WindowExpr) -> Option<&AggregateFunctionExpr> {
    let sliding = call.as_any().downcast_ref().map(SlidingAggregateWindowExpr::get_aggregate_expr);
    let found = sliding.or_else(|| call.as_any().downcast_ref().map(PlainAggregateWindowExpr::get_aggregate_expr));
    found.filter(|aggregate| is_framed(aggregate.fun(), call.get_window_frame()))
}

/// The calls of a window over sorted rows, if all are framed.
fn framed_calls(plan: &Plan) -> Option<&[Arc<dyn WindowExpr>]> {
    let bounded = plan.downcast_ref::<BoundedWindowAggExec>();
    let calls = bounded.filter(|window| window.input_order_mode == InputOrderMode::Sorted).map(|it| it.window_expr());
    let calls = calls.or_else(|| plan.downcast_ref().map(WindowAggExec::window_expr))?;
    calls.iter().all(|call| aggregate_of(&**call).is_some()).then_some(calls)
}

pub(crate) fn by_frames(node: Plan) -> Result<Transformed<Plan>> {
    Ok(match framed_calls(&node) {
        Some(_) => Transformed::yes(Operator::plan(Frames, node.schema(), vec![node])),
        None => Transformed::no(node),
    })
}

/// Stands above the window, and does its work from the window's own input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Frames;

impl Stage for Frames {
    const NAME: &'static str = "FramesExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        "many frames at a time".into()
    }

    fn execute(operator: &Operator<Self>, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let window = &operator.inputs[0];
        let Some(calls) = framed_calls(window) else { return window.execute(part, context) };
        let input = window.children()[0];
        let bind = |aggregate: &AggregateFunctionExpr| TensorAggregate::across_of(aggregate, &input.schema());
        let slider = Slider {
            aggregates: calls.iter().filter_map(|call| aggregate_of(&**call)).map(bind).collect::<Result<_>>()?,
            calls: calls.to_vec(),
            input: Some(input.execute(part, context.clone())?),
            kept: RecordBatch::new_empty(input.schema()),
            done: 0,
            schema: operator.output_schema(),
            memory: MemoryConsumer::new("a partition of a window function").register(context.memory_pool()),
        };
        let batches = stream::try_unfold(slider, Slider::next).map_ok(stream::iter).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), batches)))
    }
}

struct Slider {
    calls: Vec<Arc<dyn WindowExpr>>,
    /// The name and the aggregate of each call.
    aggregates: Vec<(&'static str, Across)>,
    input: Option<SendableRecordBatchStream>,
    /// The rows that have no result yet, after the `done` earlier ones that their frames reach.
    kept: RecordBatch,
    done: usize,
    schema: SchemaRef,
    memory: MemoryReservation,
}

fn evaluate<'a>(exprs: impl Iterator<Item = &'a PhysicalExprRef>, rows: &RecordBatch) -> Result<Vec<ArrayRef>> {
    exprs.map(|expr| expr.evaluate(rows)?.into_array(rows.num_rows())).collect()
}

/// The frame of each row, within its partition.
fn frames_of(call: &dyn WindowExpr, rows: &RecordBatch, partitions: &[Range<usize>]) -> Result<Vec<Range<usize>>> {
    let keys = evaluate(call.order_by().iter().map(|key| &key.expr), rows)?;
    let mut frames = Vec::with_capacity(rows.num_rows());
    for part in partitions {
        let orders = call.order_by().iter().map(|key| key.options).collect();
        let (mut finder, mut last) = (WindowFrameContext::new(call.get_window_frame().clone(), orders), 0..0);
        let keys: Vec<_> = keys.iter().map(|key| key.slice(part.start, part.len())).collect();
        for row in 0..part.len() {
            last = finder.calculate_range(&keys, &last, part.len(), row)?;
            frames.push(part.start + last.start..part.start + last.end);
        }
    }
    Ok(frames)
}

impl Slider {
    /// Reads at least as many rows as are kept, so that none is copied or aggregated often.
    async fn read(&mut self, mut input: SendableRecordBatchStream) -> Result<RecordBatch> {
        let (mut batches, mut fresh) = (vec![self.kept.clone()], 0);
        self.memory.try_resize(2 * bytes_of(&self.kept, 0..self.kept.num_rows()))?;
        while let Some(batch) = input.try_next().await? {
            self.memory.try_grow(2 * bytes_of(&batch, 0..batch.num_rows()))?;
            fresh += batch.num_rows();
            batches.push(batch);
            if fresh > self.kept.num_rows() {
                self.input = Some(input);
                break;
            }
        }
        Ok(concat_batches(self.kept.schema_ref(), &batches)?)
    }

    async fn next(mut self) -> Result<Option<(impl Iterator<Item = Result<RecordBatch>>, Self)>> {
        let Some(input) = self.input.take() else { return Ok(None) };
        let rows = self.read(input).await?;
        let (len, keys) = (rows.num_rows(), evaluate(self.calls[0].partition_by().iter(), &rows)?);
        let partitions = if keys.is_empty() { std::iter::once(0..len).collect() } else { partition(&keys)?.ranges() };
        let mut columns = Vec::new();
        for (call, &(name, across)) in self.calls.iter().zip(&self.aggregates) {
            let argument = &call.expressions()[0];
            let (field, array) =
                (argument.return_field(rows.schema_ref())?, argument.evaluate(&rows)?.into_array(len)?);
            let tensors =
                named(name, || TensorArray::try_new(&field, &array)).map_err(|error| error.in_batch_of(len))?;
            columns.push(Framed { name, across, tensors, frames: frames_of(&**call, &rows, &partitions)? });
        }
        // A frame that reaches the last row may go on in the next batch.
        let is_open = |row: &usize| row + 1 == len || columns.iter().any(|column| column.frames[*row].end == len);
        let ready = (self.done..len).find(is_open).filter(|_| self.input.is_some()).unwrap_or(len);
        let needed =
            columns.iter().filter_map(|column| column.frames.get(ready)).fold(ready, |at, frame| at.min(frame.start));
        let (mut waiting, schema) = (self.done..ready, self.schema.clone());
        (self.kept, self.done) = (rows.slice(needed, len - needed), ready - needed);
        let batches = std::iter::from_fn(move || {
            let count =
                columns.iter().map(|column| column.rows_at_once(waiting.clone())).min().filter(|&count| count > 0)?;
            let taken = waiting.start..waiting.start + count;
            waiting.start = taken.end;
            let given = rows.slice(taken.start, count).columns().to_vec().into_iter().map(Ok);
            let arrays = given.chain(columns.iter().map(|column| column.results(taken.clone())));
            let batch = arrays.collect::<crate::Result<_>>().and_then(|arrays| batch_of(schema.clone(), arrays, count));
            Some(batch.map_err(Into::into))
        });
        Ok(Some((batches, self)))
    }
}

/// One call over the rows at hand.
struct Framed {
    name: &'static str,
    across: Across,
    tensors: TensorArray,
    frames: Vec<Range<usize>>,
}

impl Framed {
    /// How many of `rows` make a batch, where each result is as large as its frame.
    fn rows_at_once(&self, rows: Range<usize>) -> usize {
        if !self.across.holds_rows(&self.tensors.ty) {
            return rows.len();
        }
        let (tensors, mut bytes) = (&self.tensors, 0);
        let has_room = |frame: &&Range<usize>| {
            let elements = tensors.first_value(frame.end).saturating_sub(tensors.first_value(frame.start));
            let before = bytes;
            bytes += elements * tensors.dtype().width() + frame.len();
            before < COALESCED_BYTES
        };
        self.frames[rows].iter().take_while(has_room).count()
    }

    fn results(&self, rows: Range<usize>) -> crate::Result<ArrayRef> {
        let results = named(self.name, || self.across.over_frames(&self.tensors, &self.frames[rows])?.to_tagged());
        results.map_err(|error| error.in_batch_of(self.tensors.len))
    }
}
