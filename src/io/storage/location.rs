//! What a path names: something on this machine, in S3, on the web or the hub, or in a store that a session has.

use std::fmt;
#[cfg(feature = "_remote")]
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
#[cfg(feature = "_remote")]
use std::sync::Arc;

use crate::Result;

const S3_SCHEME: &str = "s3://";

#[cfg(feature = "_remote")]
type Lookup = dyn Fn(&str) -> Option<Arc<dyn object_store::ObjectStore>> + Send + Sync;

/// The object stores that a user registered with a session. They do not travel with a plan.
#[derive(Clone, Default)]
pub(crate) struct Stores {
    #[cfg(feature = "_remote")]
    lookup: Option<Arc<AssertUnwindSafe<Box<Lookup>>>>,
}

#[cfg(feature = "_remote")]
impl Stores {
    /// `lookup` gets the start of a URL, such as `gs://bucket`.
    #[cfg(feature = "sql")]
    pub(crate) fn new(lookup: Box<Lookup>) -> Self {
        Self { lookup: Some(Arc::new(AssertUnwindSafe(lookup))) }
    }

    pub(crate) fn holding(&self, path: &Path) -> Option<Arc<dyn object_store::ObjectStore>> {
        let (scheme, rest) = split_url(path)?;
        (self.lookup.as_ref()?.0)(&format!("{scheme}://{}", rest.split('/').next()?))
    }
}

/// Options that say the same are equal, whichever session they serve.
impl PartialEq for Stores {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Stores {}

impl fmt::Debug for Stores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Stores")
    }
}

/// The scheme, and what follows its `://`.
pub(super) fn split_url(path: &Path) -> Option<(&str, &str)> {
    let is_scheme = |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|letter| letter.is_ascii_alphanumeric());
    path.to_str()?.split_once("://").filter(|halves| is_scheme(halves.0))
}

/// Whether `path` starts with `s3://`, in any letter case.
pub(super) fn is_s3(path: &Path) -> bool {
    let start = path.as_os_str().as_encoded_bytes().get(..S3_SCHEME.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(S3_SCHEME.as_bytes()))
}

fn has_scheme(path: &Path, schemes: &[&str]) -> bool {
    split_url(path).is_some_and(|(found, _)| schemes.iter().any(|scheme| found.eq_ignore_ascii_case(scheme)))
}

/// Whether `path` names one file on a web server.
pub(super) fn is_http(path: &Path) -> bool {
    has_scheme(path, &["http", "https"])
}

/// Whether `path` is on a web server or on the Hugging Face hub.
pub(super) fn is_web(path: &Path) -> bool {
    is_http(path) || has_scheme(path, &["hf"])
}

/// Without the query of a URL, which hides the extension and may hold a signature.
pub(crate) fn shown(path: &Path) -> &Path {
    path.to_str().filter(|_| is_http(path)).and_then(|url| url.split(['?', '#']).next()).map_or(path, Path::new)
}

/// Refuses a place that can only be read, unless a registered store serves it.
#[cfg_attr(not(feature = "_remote"), allow(unused_variables))]
pub(super) fn require_writable(path: &Path, stores: &Stores) -> Result<()> {
    #[cfg(feature = "_remote")]
    if stores.holding(path).is_some() {
        return Ok(());
    }
    ensure!(!is_web(path), Io, "the web and the hub can only be read; write to a disk, and upload that");
    Ok(())
}

/// A path that means the same from any working folder.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(if is_s3(path) || is_web(path) {
        path.into()
    } else {
        require_local(path).and_then(|()| Ok(std::path::absolute(path)?))?
    })
}

/// Refuses a URL, which the operating system would take for a folder with a colon in its name.
pub(super) fn require_local(path: &Path) -> Result<()> {
    ensure!(
        !is_s3(path) && !is_web(path),
        Io,
        "this build cannot use object storage or the web; it needs the cargo feature `s3`"
    );
    if let Some((scheme, _)) = split_url(path) {
        bail!(Io, "expected a local path, {S3_SCHEME}bucket/key, https:// or hf://, but this starts with {scheme}://");
    }
    let has_lost_a_slash = |scheme: &&str| path.starts_with(scheme) && !Path::new(scheme).exists();
    if let Some(scheme) = ["s3:", "hf:", "http:", "https:"].into_iter().find(has_lost_a_slash) {
        bail!(Io, "expected two slashes, as in {scheme}//; Python's pathlib drops one");
    }
    Ok(())
}

pub(crate) const CHANGED: &str = "the file has changed since it was opened";
