//! A split as a shuffle whose reducers each write to one of the parts.
//!
//! Where a row of a stratified or grouped split goes depends on all rows before it. So one task reads just the classes,
//! and sends each map task the destinations of its rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::client::Cluster;
use super::deliver::blocking;
use super::job::Job;
use super::piece::{Piece, ranges};
use super::shuffle::divided;
use super::step::Step;
use super::task::note_schema;
use crate::io::{Delivery, Prepared, SharedFolder};
use crate::sql::catalog::sources::plan_columns;
use crate::sql::exec::operator::{Operator, Plan};
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::exec::scan::Scan;
use crate::sql::exec::shuffle::dealer::{Dealer, Dealing};
use crate::sql::exec::shuffle::lost_or_doubled;
use crate::sql::exec::shuffle::scatter::{address, changed_between_passes, destinations, with_destinations};
use crate::sql::memory::COALESCED_BYTES;
use crate::sql::write::split::SplitJob;

pub(super) async fn split(mut state: SessionState, split: SplitJob) -> Result<Vec<Prepared>> {
    let SplitJob { source, classes, dealing, paths, write } = split;
    let cluster = Cluster::meet(&mut state).await?;
    let plan = scan(&state, &source, &(0..source.schema().fields().len()).collect::<Vec<_>>()).await?;
    let (job, schema) = (Job::new(cluster, &plan, &state.task_ctx())?, plan.schema());
    let columns = schema.clone();
    let folders: Vec<_> =
        blocking(move || paths.iter().map(|path| SharedFolder::create(path, columns.clone(), &write)).collect())
            .await?;

    let (piece, rows) = job.numbered(job.cut(&plan).await?).await?;
    let row_bytes = piece.bytes / rows.max(1);
    let (sizes, addressed) = match classes {
        Some(at) => job.dealt(piece, &scan(&state, &source, &[at]).await?, dealing).await?,
        None => (dealing.sizes(rows)?, piece.addressed(dealing.key, rows, None)),
    };
    if sizes.iter().sum::<usize>() != rows {
        return Err(changed_between_passes().into());
    }
    let (parts, tasks): (Vec<_>, _) = (ranges(sizes).collect(), job.tasks_for(row_bytes * rows, rows));
    let tasks_of = |part: &Range<usize>| part.len().div_ceil(rows.div_ceil(tasks).max(1)).max(1);
    let mut reduced =
        addressed.reduced(parts.iter().flat_map(|part| divided(part.clone(), tasks_of(part))).collect(), schema)?;
    let outputs = parts.iter().enumerate().flat_map(|(output, part)| std::iter::repeat_n(output, tasks_of(part)));
    reduced.tickets.iter_mut().zip(outputs).for_each(|(ticket, output)| ticket.output = output);

    let inboxes = folders.iter().zip(&parts).map(|(folder, part)| (folder.inbox(), part.start)).collect();
    let mut deliveries = job.notes::<Delivery>(reduced.then(Step::Deliver(inboxes), note_schema())).await?.into_iter();
    let mut prepared = Vec::new();
    for (folder, part) in folders.into_iter().zip(&parts) {
        let delivered = deliveries.by_ref().take(tasks_of(part)).collect();
        prepared.push(blocking(move || folder.prepare(delivered)).await?);
    }
    Ok(prepared)
}

/// Some columns of a table in order, with their tensors tagged, and in batches of a few megabytes.
async fn scan(state: &SessionState, table: &Arc<dyn TableProvider>, columns: &[usize]) -> Result<Plan> {
    let mut plan = plan_columns(state, table, columns).await?;
    for rule in state.physical_optimizers() {
        plan = rule.optimize(plan, state.config_options())?;
    }
    let mut row_bytes = 1;
    plan.apply(|node| {
        row_bytes = Scan::of(node).map_or(0, |scan| scan.row_bytes).max(row_bytes);
        Ok(TreeNodeRecursion::Continue)
    })?;
    let batch_rows = (COALESCED_BYTES / row_bytes).clamp(1, state.config().batch_size());
    Ok(Operator::plan(PerBatch::BatchRows(batch_rows), plan.schema(), vec![plan]))
}

impl Job {
    /// The size of each part, and the rows of `piece` with their destinations.
    async fn dealt(&self, piece: Piece, classes: &Plan, dealing: Dealing) -> Result<(Vec<usize>, Piece)> {
        // Stored, the classes can be read twice.
        let classes = self.cut(classes).await?.stored_for(1)?.in_order();
        let sizes: Vec<Vec<usize>> =
            self.notes(classes.clone().then(Step::Sizes(dealing.clone()), note_schema())).await?;
        let labels = classes.then(Step::Deal(dealing), label_schema()).routed(piece.rows().unwrap_or_default())?;
        let schema = with_destinations(&piece.plan.schema());
        let plan = Operator::plan(Step::Label, schema, vec![piece.plan.clone(), labels.plan]);
        let sources = [piece.sources.clone(), labels.sources].concat();
        Ok((sizes.concat(), Piece { plan, sources, ..piece }))
    }
}

/// A row's destination, and its number.
fn label_schema() -> SchemaRef {
    Schema::new(["destination", "row"].map(|name| Field::new(name, DataType::UInt64, false)).to_vec()).into()
}

/// Both streams have the classes.
pub(super) fn deal(
    to_count: SendableRecordBatchStream,
    to_deal: SendableRecordBatchStream,
    dealing: Dealing,
    context: Arc<TaskContext>,
) -> SendableRecordBatchStream {
    let labels = async move {
        let (mut dealer, mut seen) = (Dealer::after_counting(to_count, &dealing, &context).await?, 0);
        Result::<_>::Ok(to_deal.map(move |batch| -> Result<RecordBatch> {
            let (batch, first) = (batch?, seen);
            seen += batch.num_rows();
            let destinations = UInt64Array::from(dealer.deal(&batch, 0, first)?);
            let numbers = UInt64Array::from_iter_values(first as u64..seen as u64);
            Ok(RecordBatch::try_new(label_schema(), vec![Arc::new(destinations), Arc::new(numbers)])?)
        }))
    };
    Box::pin(RecordBatchStreamAdapter::new(label_schema(), stream::once(labels).try_flatten()))
}

/// Appends its destination to each of the rows `own`. They all come from one task, and so in order.
pub(super) fn label(
    input: SendableRecordBatchStream,
    mut labels: SendableRecordBatchStream,
    own: Range<usize>,
) -> SendableRecordBatchStream {
    let schema = with_destinations(&input.schema());
    let labelled = async move {
        let mut places: Vec<u64> = Vec::with_capacity(own.len());
        while let Some(batch) = labels.try_next().await? {
            let next = (own.start + places.len()) as u64;
            if !destinations(&batch).iter().zip(next..).all(|(&number, expected)| number == expected) {
                return Err(lost_or_doubled().into());
            }
            places.extend_from_slice(batch.column(0).as_primitive::<UInt64Type>().values());
        }
        if places.len() != own.len() {
            return Err(lost_or_doubled().into());
        }
        Result::<_>::Ok(address(input, own.len(), move |batch, first| Ok(places[first..][..batch.num_rows()].to_vec())))
    };
    Box::pin(RecordBatchStreamAdapter::new(schema, stream::once(labelled).try_flatten()))
}
