//! Random access to files: lazy views by column path and index, and shuffled batches for training.
//!
//! ```no_run
//! use tensorcol::dataset::{Dataset, Key};
//! use tensorcol::io::ReadOptions;
//!
//! let dataset = Dataset::open(["train/"], &ReadOptions::default())?;
//! let corners = dataset.view(Key::from("image").and(3..5).and(0..2))?.read()?;
//! assert_eq!(corners.num_rows(), 2);
//! for batch in dataset.batches(256, 7, 0)? {
//!     println!("{} rows", batch?.num_rows());
//! }
//! # Ok::<(), tensorcol::Error>(())
//! ```

mod ahead;
mod batches;
mod blocks;
mod bounds;
mod files;
mod joining;
mod key;
mod plan;
mod record;
mod selection;
mod view;

pub use batches::ShuffledBatches;
pub use bounds::{Bounds, Extent};
pub use key::Key;
pub use record::{Record, Value};
pub use view::Dataset;
