//! Shuffles and splits of any size.
//!
//! [`Scatter`] gives each row its place in the output, and [`Arrange`] puts rows that arrive in any order in their
//! places. Nothing else passes from one to the other, so an exchange may stand between them.

pub(crate) mod arrange;
mod bucket;
pub(crate) mod dealer;
mod held;
pub(crate) mod inside;
pub(crate) mod plain;
pub(crate) mod scatter;
pub(crate) mod shares;

pub(crate) use arrange::Arrange;
#[cfg(feature = "cluster")]
pub(crate) use arrange::arrange;
#[cfg(feature = "cluster")]
pub(crate) use held::lost_or_doubled;
pub(crate) use inside::ShuffleInside;
pub(crate) use scatter::Scatter;

use arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::stats::Precision;
use datafusion::common::{DataFusionError, Statistics};
use datafusion::error::Result;

/// Waits for work that runs on another thread.
pub(crate) async fn joined<T: 'static>(task: SpawnedTask<Result<T>>) -> Result<T> {
    task.join_unwind().await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}

fn statistics_of(schema: &SchemaRef, rows: Option<usize>) -> Statistics {
    Statistics::new_unknown(schema).with_num_rows(rows.map_or(Precision::Absent, Precision::Exact))
}
