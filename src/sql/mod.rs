//! Tensors in DataFusion: functions, operators, types, fast scans and writes, and guards for the shape.
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> tensorcol::datafusion::error::Result<()> {
//! let context = tensorcol::sql::session();
//! let query = "SELECT tensor_sum(tensor('[[1, 2], [3, 4]]')['::-1, 0'] * 10)";
//! let batches = context.sql(query).await?.collect().await?;
//! assert_eq!(tensorcol::TensorArray::from_arrow(batches[0].column(0))?.values::<i64>()?, [40]);
//! # Ok(())
//! # }
//! ```

pub(crate) mod catalog;
pub(crate) mod codec;
pub(crate) mod errors;
pub(crate) mod exec;
pub(crate) mod forward;
mod guard;
pub(crate) mod memory;
pub(crate) mod optimizer;
mod progress;
mod rewriting;
mod select;
pub(crate) mod session;
mod statements;
mod stores;
mod syntax;
mod tags;
mod udf;
mod visit;
pub(crate) mod write;

pub use catalog::file_table::file_table;
pub use catalog::shuffled::{ShuffleOptions, shuffled};
pub use codec::{codec, codec_with};
pub use errors::describe_error;
pub use memory::on_memory_limit;
#[doc(hidden)]
pub use progress::{Progress, progress};
pub use select::select_batches;
pub use session::{SessionOptions, install, register, session, session_with};
pub use statements::{run, run_with, statements};
pub use syntax::binding::Parameters;
pub use udf::closure::{ClosureOptions, register_closure};
pub use udf::expr_fn;
pub use udf::foreign::{foreign_aggregates, foreign_scalars};
#[doc(hidden)]
pub use visit::Visit;
pub use write::copy::write;
pub use write::split::SplitOptions;
pub use write::split::split;
