//! Files and objects as bytes: finding, reading and staging them.

pub(crate) mod braces;
pub(crate) mod compression;
pub(crate) mod input_file;
pub(crate) mod listing;
mod local;
pub(crate) mod location;
mod manifests;
pub(crate) mod output_file;
pub(crate) mod read_plan;
#[cfg(feature = "_remote")]
mod remote;
#[cfg(feature = "_remote")]
mod remote_listing;
pub(crate) mod staging;
pub(crate) mod unfinished;
