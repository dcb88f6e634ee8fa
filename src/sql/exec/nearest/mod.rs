//! The table function `nearest`: a search that streams the corpus past some of the queries at a time, and the ranks.

mod group;
mod passes;
mod rank;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Stage};
use crate::compute::NearestOptions;
pub(crate) use passes::{Corpus, search};
pub(crate) use rank::Rank;

/// The columns of one input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Side {
    pub vectors: usize,
    /// Those that the result has.
    pub carried: Vec<usize>,
}

/// Gives the carried columns of each query and match, and then [`MATCH_COLUMNS`], in the order of those.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Search {
    pub options: NearestOptions,
    pub queries: Side,
    pub corpus: Side,
}

pub(crate) const MATCH_COLUMNS: [(&str, DataType); 3] =
    [("query_row", DataType::UInt64), ("score", DataType::Float64), ("corpus_row", DataType::UInt64)];

impl Search {
    pub(crate) fn schema(&self, queries: &Schema, corpus: &Schema) -> SchemaRef {
        let sides = [("query", &self.queries, queries), ("neighbor", &self.corpus, corpus)];
        let carried = sides.into_iter().flat_map(|(prefix, side, given)| {
            let fields = side.carried.iter().map(|&at| given.field(at));
            fields.map(move |field| field.clone().with_name(format!("{prefix}.{}", field.name())))
        });
        let own = MATCH_COLUMNS.map(|(name, data_type)| Field::new(name, data_type, false));
        Schema::new(carried.chain(own).collect::<Vec<_>>()).into()
    }
}

impl Stage for Search {
    const NAME: &'static str = "NearestExec";

    fn describe(&self) -> String {
        let k = self.options.k.map_or("all".into(), |k| k.to_string());
        let (metric, queries, corpus) = (self.options.metric, self.queries.carried.len(), self.corpus.carried.len());
        format!("k={k}, metric={metric}, query_members={queries}, neighbor_members={corpus}")
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let corpus = Corpus { plan: operator.inputs[1].clone(), partition: 0, first_row: 0 };
        search(&operator.stage, &operator.inputs[0], corpus, context)
    }
}
