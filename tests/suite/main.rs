//! The integration tests, in one binary so that they link once.

mod arrays;
#[cfg(feature = "cli")]
mod cli;
#[cfg(all(feature = "cli", feature = "cluster"))]
mod cluster;
mod conformance;
#[cfg(feature = "io")]
mod dataset;
#[cfg(feature = "io")]
mod files;
mod functions;
mod generated;
mod json;
mod kernels;
mod layers;
#[cfg(feature = "io")]
mod numpy_files;
#[cfg(feature = "io")]
mod parquet;
mod promises;
// These need an S3 server, so they run with all features and not by default.
#[cfg(feature = "cluster")]
mod s3;
mod shuffle;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "io")]
mod text_files;
