//! What a path names: something on this machine, or something in S3.

use std::path::{Path, PathBuf, is_separator};

use crate::Result;

const S3_SCHEME: &str = "s3://";

/// Whether `path` starts with `s3://`, in any letter case.
pub(crate) fn is_s3(path: &Path) -> bool {
    let start = path.as_os_str().as_encoded_bytes().get(..S3_SCHEME.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(S3_SCHEME.as_bytes()))
}

/// A path that means the same from any working folder.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(if is_s3(path) { path.into() } else { require_local(path).and_then(|()| Ok(std::path::absolute(path)?))? })
}

/// Whether `path` ends in a slash, or is a folder already. In S3 a folder is a prefix of some key.
pub(crate) fn names_folder(path: &Path) -> Result<bool> {
    let has_slash = path.to_string_lossy().ends_with(is_separator);
    #[cfg(feature = "s3")]
    if is_s3(path) {
        return Ok(has_slash || super::s3::Address::parse(path)?.is_folder()?);
    }
    require_local(path).map(|()| has_slash || path.is_dir())
}

/// Refuses a URL, which the operating system would take for a folder with a colon in its name.
pub(super) fn require_local(path: &Path) -> Result<()> {
    ensure!(!is_s3(path), Io, "this build cannot use object storage; it needs the cargo feature `s3`");
    let text = path.to_string_lossy();
    let is_scheme = |scheme: &&str| scheme.len() > 1 && scheme.bytes().all(|letter| letter.is_ascii_alphanumeric());
    if let Some(scheme) = text.split_once("://").map(|halves| halves.0).filter(is_scheme) {
        bail!(Io, "expected a local path or {S3_SCHEME}bucket/key, but this starts with {scheme}://");
    }
    let has_lost_a_slash = path.starts_with("s3:") && !Path::new("s3:").exists();
    ensure!(!has_lost_a_slash, Io, "expected two slashes, as in {S3_SCHEME}bucket/key; Python's pathlib drops one");
    Ok(())
}
