//! Numbers the matches of each query, and puts the members of each side together.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch, StructArray};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::{DataType, SchemaRef, UInt64Type};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::MATCH_COLUMNS;
use crate::compute::shuffle::rows::batch_of;
use crate::sql::exec::operator::{Operator, Stage};

/// Makes the columns that its schema names from the rows of a [`Search`](super::Search), or those of several, merged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Rank {
    pub k: Option<usize>,
    pub query_members: usize,
}

impl Rank {
    /// `last` is the query of the row before, and that row's rank.
    fn ranked(&self, matches: &RecordBatch, last: &mut (u64, i64), schema: &SchemaRef) -> Result<RecordBatch> {
        let (members, own) = matches.columns().split_at(matches.num_columns() - MATCH_COLUMNS.len());
        let ranks = Int64Array::from_iter_values(own[0].as_primitive::<UInt64Type>().values().iter().map(|&query| {
            *last = (query, if query == last.0 { last.1 + 1 } else { 1 });
            last.1
        }));
        let (of_query, of_neighbor) = members.split_at(self.query_members);
        let columns = schema.fields().iter().map(|field| -> Result<ArrayRef> {
            Ok(match (field.name().as_str(), field.data_type()) {
                (name, DataType::Struct(fields)) => {
                    let columns = if name == "query" { of_query } else { of_neighbor }.to_vec();
                    Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, ranks.len())?)
                }
                ("score", data_type) => cast(&own[1], data_type)?,
                _ => Arc::new(ranks.clone()),
            })
        });
        let batch = batch_of(schema.clone(), columns.collect::<Result<_>>()?, ranks.len())?;
        let is_kept = BooleanArray::from_unary(&ranks, |rank| self.k.is_none_or(|k| rank as usize <= k));
        Ok(filter_record_batch(&batch, &is_kept)?)
    }
}

impl Stage for Rank {
    const NAME: &'static str = "NearestRankExec";

    fn describe(&self) -> String {
        "best first".into()
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (stage, schema, mut last) = (operator.stage.clone(), operator.output_schema(), (0, 0));
        let batches =
            operator.inputs[0].execute(0, context)?.map(move |batch| stage.ranked(&batch?, &mut last, &schema));
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), batches)))
    }
}
