//! A shuffle as a map stage, which gives each row its destination, and a reduce stage, whose tasks each put a range of
//! destinations in order.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::hash_utils::create_hashes;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::repartition::REPARTITION_RANDOM_STATE;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;

use super::job::Job;
use super::piece::{Piece, ranges};
use super::step::Step;
use super::task::note_schema;
use crate::compute::shuffle::axes::AxisKey;
use crate::sql::exec::shuffle::plain::{plain_schema, recast};
use crate::sql::exec::shuffle::scatter::{destinations, with_destinations};
use crate::sql::exec::shuffle::{Scatter, arrange};

const KEY: &str = "__route";

impl Job {
    pub(super) async fn shuffle(&self, source: Piece, scatter: &Scatter) -> Result<Piece> {
        let (schema, (source, rows)) = (source.plan.schema(), self.numbered(source).await?);
        let kept = scatter.limit.map_or(rows, |limit| limit.min(rows));
        let reducers = divided(0..kept, self.tasks_for(source.bytes / rows.max(1) * kept, kept)).collect();
        source.addressed(scatter.key, rows, scatter.limit).reduced(reducers, schema)
    }

    /// The piece with tasks that know which rows they have, and the number of all. It may have to be run to find out.
    pub(super) async fn numbered(&self, mut piece: Piece) -> Result<(Piece, usize)> {
        if !piece.is_spread() {
            piece = piece.in_order();
        }
        if piece.rows().is_none() {
            let counts: Vec<usize> = self.notes(piece.clone().then(Step::Count, note_schema())).await?;
            piece.tickets.iter_mut().zip(ranges(counts)).for_each(|(ticket, rows)| ticket.rows = Some(rows));
        }
        let rows = piece.rows().into_iter().flatten().map(|rows| rows.len()).sum();
        Ok((piece, rows))
    }
}

/// Consecutive ranges whose lengths differ by one at most.
pub(super) fn divided(whole: Range<usize>, count: usize) -> impl Iterator<Item = Range<usize>> {
    let bound = move |nth: usize| whole.start + (whole.len() as u128 * nth as u128 / count as u128) as usize;
    (0..count).map(move |nth| bound(nth)..bound(nth + 1))
}

impl Piece {
    pub(super) fn addressed(self, key: AxisKey, rows: usize, limit: Option<usize>) -> Self {
        let schema = with_destinations(&self.plan.schema());
        self.then(Step::Address { key, rows, limit }, schema)
    }

    /// Sends each row to the task whose range has the number in the row's last column.
    pub(super) fn routed(self, ranges: Vec<Range<usize>>) -> Result<Self> {
        let plain = plain_schema(&self.plan.schema());
        let fields = plain.fields().iter().cloned().chain([Arc::new(Field::new(KEY, DataType::UInt32, false))]);
        let (keyed, key) = (Schema::new(fields.collect::<Vec<_>>()), Column::new(KEY, plain.fields().len()));
        let route = Step::Route { starts: ranges.iter().map(|range| range.start).collect() };
        let mut piece = self.then(route, keyed.into()).exchanged(vec![Arc::new(key)], ranges.len(), plain)?;
        piece
            .tickets
            .iter_mut()
            .zip(ranges)
            .for_each(|(ticket, own)| (ticket.rows, ticket.destinations) = (Some(own.clone()), own));
        Ok(piece)
    }

    /// Rows with destinations as rows of `schema` in that order, with a task for each of `reducers`.
    pub(super) fn reduced(self, reducers: Vec<Range<usize>>, schema: SchemaRef) -> Result<Self> {
        Ok(self.routed(reducers)?.then(Step::Reduce, schema))
    }
}

/// Ballista exchanges rows only by hash, so each task is given a key that hashes to it.
fn keys_of_tasks(tasks: usize) -> Result<Vec<u32>> {
    let (mut keys, mut first) = (vec![None; tasks], 0);
    while keys.contains(&None) {
        let tried = first..first + tasks as u32;
        let mut hashes = vec![0; tasks];
        let column: ArrayRef = Arc::new(UInt32Array::from_iter_values(tried.clone()));
        create_hashes(&[column], REPARTITION_RANDOM_STATE.random_state(), &mut hashes)?;
        first = tried.end;
        tried.zip(hashes).for_each(|(key, hash)| keys[(hash % tasks as u64) as usize] = Some(key));
    }
    Ok(keys.into_iter().flatten().collect())
}

pub(super) fn route(
    input: SendableRecordBatchStream,
    starts: Vec<usize>,
    schema: SchemaRef,
) -> Result<SendableRecordBatchStream> {
    let (keys, plain, keyed) = (keys_of_tasks(starts.len())?, plain_schema(&input.schema()), schema.clone());
    let routed = input.map(move |batch| -> Result<RecordBatch> {
        let batch = recast(&batch?, &plain)?;
        let key = |&to: &u64| keys[starts.partition_point(|&start| start as u64 <= to) - 1];
        let mut columns = batch.columns().to_vec();
        columns.push(Arc::new(UInt32Array::from_iter_values(destinations(&batch).iter().map(key))));
        Ok(RecordBatch::try_new(keyed.clone(), columns)?)
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, routed)))
}

pub(super) fn reduce(
    input: SendableRecordBatchStream,
    own: Range<usize>,
    schema: SchemaRef,
    context: Arc<TaskContext>,
) -> SendableRecordBatchStream {
    let output = schema.clone();
    let arranged = arrange(input, Some(own), context).map(move |batch| -> Result<_> { Ok(recast(&batch?, &output)?) });
    Box::pin(RecordBatchStreamAdapter::new(schema, arranged))
}
