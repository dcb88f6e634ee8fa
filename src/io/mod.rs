//! Reading and writing tensor files.
//!
//! A [`Table`] reads files, folders and globs of any [`Format`] as record batches with standard tensor fields.
//! A [`Writer`] makes an output that appears whole or not at all.
//! With the cargo feature `s3`, any path may be `s3://bucket/key`, and one to read `https://` or `hf://`. Calls block,
//! inside an async runtime too.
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

pub(crate) mod batches;
mod codec;
mod format;
mod formats;
mod guard;
mod opening;
mod options;
mod parquet;
pub(crate) mod producers;
mod storage;
mod table;
mod table_file;
mod writer;

pub use batches::source::Batches;
pub use format::Format;
#[cfg(feature = "sql")]
pub(crate) use format::has_known_extension;
pub use formats::text_writer::TextWriter;
#[cfg(fuzzing)]
pub use guard::is_decoding;
pub use options::{ReadOptions, WriteOptions, parse_size};
#[cfg(feature = "sql")]
pub(crate) use storage::location::Stores;
#[cfg(feature = "cluster")]
pub(crate) use storage::location::absolute;
pub use storage::staging::write_file;
pub use storage::unfinished::discard_unfinished;
#[cfg(feature = "sql")]
pub(crate) use storage::{braces, listing::names_folder};
pub use table::{Table, list_files, list_members};
#[cfg(feature = "cluster")]
pub(crate) use writer::shared::{Delivery, Inbox, InboxWriter, SharedFolder};
pub use writer::{Prepared, Writer};
