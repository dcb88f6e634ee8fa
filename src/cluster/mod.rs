//! Runs queries, shuffles and splits on several machines, with Apache DataFusion Ballista.
//!
//! One process calls [`run_scheduler`], and one on each machine calls [`run_executor`]. After [`install`], a session
//! plans as before, and sends its work to them.
//!
//! **A cluster has no authentication and no encryption.** Whoever can reach one of its ports can read and write
//! every file that an executor can.
//!
//! ```no_run
//! # #[tokio::main]
//! # async fn main() -> tensorcol::datafusion::error::Result<()> {
//! let context = tensorcol::sql::session();
//! tensorcol::cluster::install(&context, "127.0.0.1:50050")?;
//! context.sql("COPY (SELECT * FROM shuffled('images/', 7)) TO 'mixed/' STORED AS PARQUET").await?.collect().await?;
//! # Ok(())
//! # }
//! ```

mod client;
mod codec;
mod cut;
mod deliver;
mod exchange;
mod executor;
mod failure;
mod job;
mod link;
mod piece;
mod scheduler;
mod share;
mod shuffle;
mod slots;
mod split;
mod step;
mod task;

pub use client::install;
pub use executor::{ExecutorOptions, run_executor};
pub use scheduler::run_scheduler;
