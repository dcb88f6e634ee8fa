//! Amazon S3 and the stores that speak its protocol, behind calls that block.

mod bucket;
mod download;
mod runtime;
mod search;
mod settings;
#[cfg(feature = "sql")]
mod store;
mod upload;

use std::io::{self, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use bucket::Bucket;
pub(super) use download::Download;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
pub(super) use search::search;
use serde::{Deserialize, Serialize};
#[cfg(feature = "sql")]
pub(crate) use store::Store;
pub(super) use upload::Pending;
pub(crate) use upload::Upload;

use crate::{Error, Result};

/// The name of an object that lies in a folder while its parts are being put in place.
pub(super) const MARKER: &str = "_tensorcol_incomplete";

/// A bucket, and a key or a folder in it. The key is plain text, without a slash at either end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    pub bucket: String,
    pub key: String,
}

impl Address {
    /// `path` must start with `s3://`.
    pub(crate) fn parse(path: &Path) -> Result<Self> {
        let Some((_, rest)) = path.to_str().and_then(|text| text.split_once("://")) else {
            bail!(Value, "expected s3://bucket/key in UTF-8")
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = bucket.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && bucket.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        ensure!(
            is_name,
            Value,
            "expected s3://bucket/key, with letters, digits, dots and hyphens in the bucket's name"
        );
        Ok(Self { bucket: bucket.into(), key: parse_key(key)?.into() })
    }

    pub(super) fn path(&self) -> PathBuf {
        format!("s3://{}/{}", self.bucket, self.key).into()
    }

    pub(super) fn bucket(&self) -> Result<Arc<Bucket>> {
        Bucket::named(&self.bucket)
    }

    pub(super) fn with_key(&self, key: String) -> Self {
        Self { bucket: self.bucket.clone(), key }
    }

    pub(super) fn parent(&self) -> Self {
        self.with_key(self.key.rsplit_once('/').map_or("", |halves| halves.0).into())
    }

    /// What the keys inside start with, if this is a folder.
    pub(super) fn prefix(&self) -> String {
        if self.key.is_empty() { String::new() } else { format!("{}/", self.key) }
    }

    /// The object with exactly this key. Without the right to list, S3 says that a missing one is forbidden.
    pub(super) fn find(&self) -> Result<Option<Object>> {
        use object_store::Error::{NotFound, PermissionDenied};
        if self.key.is_empty() {
            return Ok(None);
        }
        let key = parse_key(&self.key)?;
        let found = self.bucket()?.run(|store| async move {
            match store.head(&key).await {
                Err(NotFound { .. } | PermissionDenied { .. }) => Ok(None),
                other => other.map(Some),
            }
        })?;
        Ok(found.map(|found| Object::new(&self.bucket, found)))
    }

    pub(super) fn is_folder(&self) -> Result<bool> {
        Ok(self.key.is_empty() || self.bucket()?.has_keys(self.prefix())?)
    }
}

fn incomplete(folder: &Address) -> Error {
    let folder = folder.path();
    error!(Io, "{} holds {MARKER}: its parts are being put in place, or that was cut short", folder.display())
}

/// Nothing is escaped or unescaped.
fn parse_key(key: &str) -> Result<Key> {
    Key::parse(key).map_err(|_| error!(Value, "a key cannot hold //, a control character, or a folder named . or .."))
}

/// One version of an object.
#[derive(Clone, Debug)]
pub(super) struct Object {
    pub address: Address,
    pub len: u64,
    pub tag: Option<String>,
}

impl Object {
    fn new(bucket: &str, found: ObjectMeta) -> Self {
        let address = Address { bucket: bucket.into(), key: found.location.into() };
        Self { address, len: found.size, tag: found.e_tag }
    }
}

/// Where a seek leads in a file of `len` bytes.
fn seek_target(to: SeekFrom, position: u64, len: u64) -> io::Result<u64> {
    let target = match to {
        SeekFrom::Start(target) => Some(target),
        SeekFrom::Current(offset) => position.checked_add_signed(offset),
        SeekFrom::End(offset) => len.checked_add_signed(offset),
    };
    target.ok_or_else(|| io::ErrorKind::InvalidInput.into())
}
