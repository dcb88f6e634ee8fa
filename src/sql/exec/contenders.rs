//! Drops the scored pairs that cannot be among the first of their window partition, before they reach its sort.

use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::{SortOptions, filter_record_batch};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Operator as Comparison;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, Literal};
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use datafusion::scalar::ScalarValue;
use futures::{StreamExt, TryStreamExt, future};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage, with_input};
use super::pairs::Pairs;

/// Past this, further partitions keep all their rows, which the sort can spill.
const MAX_BYTES: usize = 16 << 20;

/// What a remembered key costs beside its own bytes.
const KEY_BYTES: usize = 48;

/// Passes each row unless it has seen `most` before it in its partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Contenders {
    most: usize,
    partition_by: Vec<usize>,
    /// Columns, with whether they descend and whether their nulls come first.
    order_by: Vec<(usize, bool, bool)>,
}

/// Puts [`Contenders`] above [`Pairs`] that are filtered by their `row_number` or `rank`.
pub(crate) fn keeping_contenders(node: Plan) -> Result<Transformed<Plan>> {
    let Some(filter) = node.downcast_ref::<FilterExec>() else { return Ok(Transformed::no(node)) };
    for (column, most) in split_conjunction(filter.predicate()).into_iter().filter_map(upper_bound) {
        if let Some(input) = beneath_filter(filter.input(), column, most).transpose()? {
            return with_input(node, input).map(Transformed::yes);
        }
    }
    Ok(Transformed::no(node))
}

fn index_of(expr: &PhysicalExprRef) -> Option<usize> {
    expr.downcast_ref().map(Column::index)
}

fn upper_bound(condition: &PhysicalExprRef) -> Option<(usize, usize)> {
    let comparison = condition.downcast_ref::<BinaryExpr>()?;
    let &ScalarValue::UInt64(Some(most)) = comparison.right().downcast_ref::<Literal>()?.value() else { return None };
    let bounds = matches!(comparison.op(), Comparison::Lt | Comparison::LtEq | Comparison::Eq);
    Some((index_of(comparison.left()).filter(|_| bounds)?, usize::try_from(most).ok()?.max(1)))
}

fn only_moves_rows(plan: &Plan) -> bool {
    let is_merge = plan.is::<SortPreservingMergeExec>() || plan.is::<CoalescePartitionsExec>();
    plan.fetch().is_none() && (is_merge || plan.is::<SortExec>() || plan.is::<RepartitionExec>())
}

fn beneath_filter(plan: &Plan, column: usize, most: usize) -> Option<Result<Plan>> {
    let input = *plan.children().first()?;
    let changed = if let Some(window) = plan.downcast_ref::<BoundedWindowAggExec>() {
        // Any other function might look at the rows that are dropped.
        let [call] = window.window_expr() else { return None };
        beneath_window(input, contenders_of(&**call, most).filter(|_| column == input.schema().fields().len())?)
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        beneath_filter(input, index_of(&projection.expr()[column].expr)?, most)
    } else {
        only_moves_rows(plan).then(|| beneath_filter(input, column, most))?
    };
    Some(changed?.and_then(|input| with_input(plan.clone(), input)))
}

fn contenders_of(call: &dyn WindowExpr, most: usize) -> Option<Contenders> {
    let function = call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
    let name = function.as_any().downcast_ref::<WindowUDFExpr>()?.fun().name();
    let keys =
        call.order_by().iter().map(|key| Some((index_of(&key.expr)?, key.options.descending, key.options.nulls_first)));
    let (partition_by, order_by) =
        (call.partition_by().iter().map(index_of).collect::<Option<_>>()?, keys.collect::<Option<Vec<_>>>()?);
    (matches!(name, "row_number" | "rank") && !order_by.is_empty()).then_some(Contenders {
        most,
        partition_by,
        order_by,
    })
}

fn beneath_window(plan: &Plan, stage: Contenders) -> Option<Result<Plan>> {
    if plan.is::<Operator<Pairs>>() {
        return Some(Ok(Operator::plan(stage, plan.schema(), vec![plan.clone()])));
    }
    let input = only_moves_rows(plan).then(|| beneath_window(plan.children()[0], stage))??;
    Some(input.and_then(|input| with_input(plan.clone(), input)))
}

/// Some columns as bytes that compare as they do.
struct Keys(RowConverter, Vec<usize>);

impl Keys {
    fn new(plan: &Plan, keys: impl Iterator<Item = (usize, SortOptions)> + Clone) -> Result<Self> {
        let schema = plan.schema();
        let field =
            |(at, options): (usize, _)| SortField::new_with_options(schema.field(at).data_type().clone(), options);
        Ok(Self(RowConverter::new(keys.clone().map(field).collect())?, keys.map(|key| key.0).collect()))
    }

    fn of(&self, batch: &RecordBatch) -> Result<Rows> {
        Ok(self.0.convert_columns(batch.project(&self.1)?.columns())?)
    }
}

/// The first order keys of each partition so far.
#[derive(Default)]
struct Leaders {
    places: HashMap<Box<[u8]>, usize>,
    heaps: Vec<BinaryHeap<Box<[u8]>>>,
    bytes: usize,
}

impl Leaders {
    fn place(&mut self, partition: &[u8]) -> Option<usize> {
        let known = self.places.get(partition).copied();
        if known.is_some() || self.bytes > MAX_BYTES {
            return known;
        }
        self.bytes += partition.len() + 2 * KEY_BYTES;
        self.places.insert(partition.into(), self.heaps.len());
        self.heaps.push(BinaryHeap::new());
        Some(self.heaps.len() - 1)
    }

    /// Ties pass, since `rank` keeps them.
    fn admits(&mut self, place: usize, key: &[u8], most: usize) -> bool {
        let heap = &mut self.heaps[place];
        if heap.len() < most {
            if self.bytes <= MAX_BYTES {
                self.bytes += key.len() + KEY_BYTES;
                heap.push(key.into());
            }
            return true;
        }
        let Some(mut last) = heap.peek_mut().filter(|last| key <= &***last) else { return false };
        *last = key.into();
        true
    }
}

impl Stage for Contenders {
    const NAME: &'static str = "ContendersExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        format!("for the first {} of each partition", self.most)
    }

    fn execute(operator: &Operator<Self>, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (Self { most, partition_by, order_by }, input) = (operator.stage.clone(), &operator.inputs[0]);
        let partitions = Keys::new(input, partition_by.iter().map(|&at| (at, SortOptions::default())))?;
        let orders = Keys::new(input, order_by.iter().map(|&(at, down, first)| (at, SortOptions::new(down, first))))?;
        let mut leaders = Leaders::default();
        let batches = input.execute(part, context)?.map(move |batch| {
            let batch = batch?;
            let (partitions, orders, mut last) = (partitions.of(&batch)?, orders.of(&batch)?, None);
            let passes = (0..batch.num_rows()).map(|row| {
                let partition = if partition_by.is_empty() { &[] } else { partitions.row(row).data() };
                let known = last.filter(|&(before, _)| before == partition);
                let (_, place) = *last.insert(known.unwrap_or_else(|| (partition, leaders.place(partition))));
                place.is_none_or(|place| leaders.admits(place, orders.row(row).data(), most))
            });
            Ok(filter_record_batch(&batch, &BooleanArray::from(passes.collect::<Vec<_>>()))?)
        });
        let batches = batches.try_filter(|batch: &RecordBatch| future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), batches)))
    }
}
