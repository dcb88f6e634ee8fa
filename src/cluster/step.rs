//! The operators that only the tasks of a cluster have.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, future, stream};
use serde::{Deserialize, Serialize};

use super::exchange::planned;
use super::piece::{Piece, partitions};
use super::task::{Assignment, note, note_schema, setting};
use super::{deliver, shuffle, split};
use crate::compute::shuffle::axes::AxisKey;
use crate::io::Inbox;
use crate::sql::exec::nearest::{Corpus, Search, search};
use crate::sql::exec::operator::{Operator, Plan, Stage};
use crate::sql::exec::shuffle::dealer::{Dealer, Dealing};
use crate::sql::exec::shuffle::scatter::{address_by, within};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Step {
    /// Gives the same partition of each input, one after another.
    Chain,
    /// Gives a note with the number of its rows.
    Count,
    /// Appends each row's destination among `rows`, and drops those at or past `limit`.
    Address { key: AxisKey, rows: usize, limit: Option<usize> },
    /// Appends a key that sends each row to the last task whose start is not past the row's last column.
    Route { starts: Vec<usize> },
    /// Puts rows in the order of their destinations.
    Reduce,
    /// Gives a note with the size of each part of a split, from the class of each row.
    Sizes(Dealing),
    /// Gives each row's destination in a split and its number, from its class.
    Deal(Dealing),
    /// Appends the destinations that its second input has.
    Label,
    /// Searches its share of the corpus for the queries of its second input.
    Search(Search),
    /// Writes to one of these, and gives a note of what it delivered. Each comes with its first row.
    Deliver(Vec<(Inbox, usize)>),
}

impl Piece {
    pub(super) fn then(self, step: Step, schema: SchemaRef) -> Self {
        Self { plan: Operator::plan(step, schema, vec![self.plan.clone()]), ..self }
    }
}

impl Stage for Step {
    const NAME: &'static str = "TensorStepExec";
    const WHOLE_INPUTS: bool = false;

    fn partitions(&self, inputs: &[Plan]) -> usize {
        partitions(&inputs[0])
    }

    fn describe(&self) -> String {
        format!("{self:?}")
    }

    fn execute(
        operator: &Operator<Self>,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (assignment, schema) = (setting::<Assignment>(&context)?, operator.output_schema());
        let read = |input: usize| operator.inputs[input].execute(partition, context.clone());
        let own_rows = || -> Result<Range<usize>> {
            assignment.ticket.rows.clone().ok_or_else(|| internal_datafusion_err!("a task does not know its rows"))
        };
        let context = context.clone();
        Ok(match operator.stage.clone() {
            Self::Chain => {
                let others = (1..operator.inputs.len()).map(read).collect::<Result<Vec<_>>>()?;
                planned(read(0)?.chain(stream::iter(others).flatten()).boxed(), schema)
            }
            Self::Count => noted(read(0)?.try_fold(0, |rows, batch| future::ok(rows + batch.num_rows()))),
            Self::Address { key, rows, limit } => {
                let addressed = address_by(key, read(0)?, own_rows()?, rows, &context)?;
                let kept = addressed.and_then(move |batch| future::ready(within(batch, limit)));
                Box::pin(RecordBatchStreamAdapter::new(schema, kept))
            }
            Self::Route { starts } => shuffle::route(read(0)?, starts, schema)?,
            Self::Reduce => shuffle::reduce(read(0)?, assignment.ticket.destinations.clone(), schema, context),
            Self::Sizes(dealing) => {
                let input = read(0)?;
                noted(async move { Ok(Dealer::after_counting(input, &dealing, &context).await?.sizes) })
            }
            Self::Deal(dealing) => split::deal(read(0)?, read(0)?, dealing, context),
            Self::Label => split::label(read(0)?, read(1)?, own_rows()?),
            Self::Search(stage) => {
                let corpus = Corpus { plan: operator.inputs[0].clone(), partition, first_row: own_rows()?.start };
                search(&stage, &operator.inputs[1], corpus, context.clone())?
            }
            Self::Deliver(mut outputs) => {
                let (inbox, first) = outputs.swap_remove(assignment.ticket.output);
                noted(deliver::deliver(read(0)?, inbox, first, context))
            }
        })
    }
}

fn noted<T: Serialize>(value: impl Future<Output = Result<T>> + Send + 'static) -> SendableRecordBatchStream {
    Box::pin(RecordBatchStreamAdapter::new(note_schema(), stream::once(async move { note(&value.await?) })))
}
