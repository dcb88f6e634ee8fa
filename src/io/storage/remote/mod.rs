//! Object stores, behind calls that block.

mod bucket;
mod download;
mod runtime;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "s3")]
pub(crate) mod upload;
#[cfg(feature = "s3")]
mod web;

use std::io::{self, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use super::location::{Stores, is_s3, split_url};
use crate::Result;
pub(crate) use bucket::Bucket;
#[cfg(feature = "s3")]
pub(crate) use bucket::UPLOAD_PART_BYTES;
use bucket::parse_key;
pub(crate) use download::Download;

/// A bucket, and a key or a folder in it. The key is plain text, without a slash at either end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    scheme: String,
    bucket: String,
    pub key: String,
    #[serde(skip)]
    registered: Option<Arc<Bucket>>,
}

impl Address {
    /// Where `path` lies, if that is a registered store or else S3, the web or the hub.
    pub(crate) fn of(path: &Path, stores: &Stores) -> Result<Option<Self>> {
        let registered = stores.holding(path).map(Bucket::registered).transpose()?;
        #[cfg(feature = "s3")]
        if let Some((scheme, rest)) = split_url(path).filter(|_| registered.is_none() && super::location::is_web(path))
        {
            let scheme = scheme.to_ascii_lowercase();
            let (store, bucket, key) = web::locate(&scheme, rest)?;
            let registered = Some(Bucket::registered(store)?);
            return Ok(Some(Self { scheme, bucket, key: parse_key(key)?.into(), registered }));
        }
        if registered.is_none() && !(cfg!(feature = "s3") && is_s3(path)) {
            return Ok(None);
        }
        let Some((scheme, rest)) = split_url(path) else { bail!(Value, "expected s3://bucket/key in UTF-8") };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = bucket.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && bucket.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        ensure!(
            is_name || registered.is_some(),
            Value,
            "expected s3://bucket/key, with letters, digits, dots and hyphens in the bucket's name"
        );
        Ok(Some(Self {
            scheme: scheme.to_ascii_lowercase(),
            bucket: bucket.into(),
            key: parse_key(key)?.into(),
            registered,
        }))
    }

    /// Whether it is one file on a web server, which has no folders.
    pub(crate) fn is_url(&self) -> bool {
        self.bucket.is_empty()
    }

    pub(crate) fn path(&self) -> PathBuf {
        format!("{}://{}/{}", self.scheme, self.bucket, self.key).into()
    }

    pub(super) fn bucket(&self) -> Result<Arc<Bucket>> {
        match &self.registered {
            Some(bucket) => Ok(bucket.clone()),
            #[cfg(feature = "s3")]
            None => Bucket::in_s3(&self.bucket),
            #[cfg(not(feature = "s3"))]
            None => bail!(Io, "the store is not registered here"),
        }
    }

    pub(super) fn with_key(&self, key: String) -> Self {
        Self { key, ..self.clone() }
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        self.with_key(self.prefix() + name)
    }

    pub(crate) fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn parent(&self) -> Self {
        self.with_key(self.key.rsplit_once('/').map_or("", |halves| halves.0).into())
    }

    /// What the keys inside start with, if this is a folder.
    pub(crate) fn prefix(&self) -> String {
        if self.key.is_empty() { String::new() } else { format!("{}/", self.key) }
    }

    /// The object with exactly this key. Without the right to list, S3 says that a missing one is forbidden.
    pub(crate) fn find(&self) -> Result<Option<Object>> {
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
        Ok(found.map(|found| self.object(found)))
    }

    /// The objects in this folder, at any depth, whose keys go on with `start`.
    pub(crate) fn list(&self, start: &str) -> Result<Vec<Object>> {
        Ok(self.bucket()?.list(self.prefix() + start, None)?.into_iter().map(|found| self.object(found)).collect())
    }

    pub(crate) fn is_folder(&self) -> Result<bool> {
        Ok(self.key.is_empty() || !self.bucket()?.list(self.prefix(), Some(1))?.is_empty())
    }

    fn object(&self, found: ObjectMeta) -> Object {
        let address = self.with_key(found.location.into());
        Object { address, len: found.size, tag: found.e_tag, modified: found.last_modified.into() }
    }
}

/// One version of an object.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub address: Address,
    pub len: u64,
    pub tag: Option<String>,
    pub modified: SystemTime,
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
