//! Who may read an output on this machine: never more people than could read what it replaces.

use std::fs::{self, DirBuilder, Metadata};
use std::io;
use std::path::Path;

/// A folder that only its owner can enter, and with `for_group` its group.
#[cfg_attr(not(unix), allow(unused_mut, unused_variables))]
pub(crate) fn create_private(folder: &Path, for_group: bool) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, if for_group { 0o770 } else { 0o700 });
    builder.create(folder)
}

/// Gives `path` the owner and group of the first of `earlier`, and only the rights that all of them give.
#[cfg(unix)]
pub(crate) fn inherit(path: &Path, earlier: &[Metadata]) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let Some(first) = earlier.first() else { return Ok(()) };
    // Only the superuser can give a file away.
    let owned = chown(path, Some(first.uid()), Some(first.gid())).or_else(|_| chown(path, None, Some(first.gid())));
    let mut mode = earlier.iter().fold(0o7777, |mode, status| mode & status.mode());
    if owned.is_err() || earlier.iter().any(|status| status.gid() != first.gid()) {
        // Another group gets no more than everyone had.
        mode &= !0o070 | (mode & 0o007) << 3;
    }
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub(crate) fn inherit(path: &Path, earlier: &[Metadata]) -> io::Result<()> {
    earlier.first().map_or(Ok(()), |first| fs::set_permissions(path, first.permissions()))
}

/// One status for each combination of rights among `paths`, so that many parts cost little.
pub(crate) fn rights_of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Metadata> {
    let mut found: Vec<Metadata> = Vec::new();
    for status in paths.into_iter().filter_map(|path| fs::metadata(path).ok()) {
        #[cfg(unix)]
        let group = std::os::unix::fs::MetadataExt::gid;
        #[cfg(not(unix))]
        let group = |_: &Metadata| 0;
        if !found.iter().any(|known| known.permissions() == status.permissions() && group(known) == group(&status)) {
            found.push(status);
        }
    }
    found
}
