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

mod aggregate;
mod boundary;
mod branches;
mod casts;
mod catalog;
pub(crate) mod codec;
pub(crate) mod copy;
mod depth;
mod describe;
pub(crate) mod errors;
pub mod expr_fn;
mod file_table;
mod foreign;
pub(crate) mod forward;
mod guard;
pub(crate) mod in_order;
mod inherited;
mod memory;
pub(crate) mod operator;
mod packed;
mod parameters;
mod progress;
mod promotion;
mod pruning;
pub(crate) mod relay;
mod scalar;
pub(crate) mod scan;
mod sealed;
pub(crate) mod session;
pub(crate) mod shuffle;
mod sort_keys;
mod statements;
mod stopping;
mod syntax;
pub(crate) mod tables;
mod tagged_table;
mod unlabelled;
pub(crate) mod wide_rows;
mod windows;

pub use codec::codec;
pub use copy::write;
pub use errors::describe_error;
pub use file_table::file_table;
pub use foreign::{foreign_aggregates, foreign_scalars};
#[doc(hidden)]
pub use progress::{Progress, progress};
pub use session::{SessionOptions, install, session, session_with};
pub use shuffle::{ShuffleOptions, SplitOptions, shuffled, split};
pub use statements::{run, statements};
