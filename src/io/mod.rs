//! Reading and writing tensor files.
//!
//! A [`Table`] reads files, folders and globs of any [`Format`] as record batches with standard tensor fields.
//! A [`Writer`] makes an output that appears whole or not at all.
//! With the cargo feature `s3`, any path may be `s3://bucket/key`. Calls block, inside an async runtime too.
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
mod columns;
mod compression;
mod encoder;
mod format;
mod formats;
mod guard;
mod layout;
mod listing;
mod location;
mod manifests;
mod options;
mod output_file;
pub(crate) mod parquet;
mod partitioner;
mod partitions;
pub(crate) mod producers;
mod read_plan;
mod rearranged;
#[cfg(feature = "_remote")]
mod remote;
mod retype;
#[cfg(feature = "cluster")]
mod shared;
pub(crate) mod source;
mod staging;
mod stored;
mod table;
mod unfinished;
pub(crate) mod weight;
mod writer;

pub use format::Format;
#[cfg(feature = "sql")]
pub(crate) use format::has_known_extension;
pub use formats::text_writer::TextWriter;
#[cfg(fuzzing)]
pub use guard::is_decoding;
#[cfg(feature = "cluster")]
pub(crate) use location::absolute;
#[cfg(feature = "sql")]
pub(crate) use location::{Stores, names_folder};
pub use options::{ReadOptions, WriteOptions, parse_size};
#[cfg(feature = "cluster")]
pub(crate) use shared::{Delivery, Inbox, InboxWriter, SharedFolder};
pub use source::Batches;
pub use staging::write_file;
pub use table::{Table, list_files, list_members};
pub use unfinished::discard_unfinished;
pub use writer::{Prepared, Writer};
