//! Reading and writing tensor files.
//!
//! A [`Table`] reads files, folders and globs of any [`Format`] as record batches with standard tensor fields.
//! A [`Writer`] makes an output that appears whole or not at all.
//!
//! ```
//! use tensorcol::io::{ReadOptions, Table, WriteOptions, Writer};
//!
//! let folder = tempfile::tempdir()?;
//! let digits = Table::open(["data/digits.parquet"], &ReadOptions::default())?;
//! let mut writer = Writer::create(folder.path().join("digits.arrow"), digits.schema(), &WriteOptions::default())?;
//! for batch in digits.read() {
//!     writer.write(&batch?)?;
//! }
//! assert_eq!(Some(writer.finish()?), digits.rows());
//! # Ok::<(), tensorcol::Error>(())
//! ```

pub(crate) mod agreement;
mod format;
pub(crate) mod formats;
pub(crate) mod guard;
mod listing;
mod options;
pub(crate) mod parquet;
mod partitions;
pub(crate) mod producers;
pub(crate) mod source;
mod staging;
mod table;
pub(crate) mod weight;
mod writer;

pub use format::Format;
pub use formats::text_writer::TextWriter;
#[doc(hidden)]
pub use guard::is_decoding;
pub use options::{ReadOptions, WriteOptions, parse_size};
pub use source::Batches;
pub use staging::discard_unfinished;
pub use table::{Table, members};
pub use writer::{Prepared, Writer};
