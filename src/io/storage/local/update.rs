//! Adds files to a folder on this machine and removes others, so that nobody sees half of that.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::access::{create_private, inherit};
use crate::Result;
use crate::io::storage::manifests::MARKER;

pub(crate) const HIDDEN_PREFIX: &str = ".tensorcol-";

/// A folder with more entries than this is not worth a second set of links.
const MAX_LINKS: usize = 200_000;

#[derive(Default)]
pub(crate) struct Update {
    /// Where each new file is, and where in the folder it belongs.
    pub added: Vec<(PathBuf, PathBuf)>,
    pub removed: Vec<PathBuf>,
}

impl Update {
    /// `hidden` is a folder of ours on the same file system.
    pub(crate) fn apply(mut self, folder: &Path, hidden: &Path) -> Result<()> {
        if !folder.exists() {
            let whole = hidden.join(".whole");
            fs::create_dir(&whole)?;
            self.change(&whole)?;
            return Ok(fs::rename(whole, folder)?);
        }
        self.removed.extend(folder.join(MARKER).exists().then(|| MARKER.into()));
        if let [(file, place)] = &self.added[..]
            && self.removed.iter().all(|removed| removed == place)
        {
            return Ok(with_folders(file, &folder.join(place), fs::rename)?);
        }
        if hidden.starts_with(folder) || self.behind_stand_in(folder, &hidden.join(".stand-in")).is_err() {
            self.under_marker(folder, &hidden.with_extension("old"))?;
        }
        Ok(())
    }

    /// One exchange shows a folder of links that has the new content. The folder itself then changes unseen, and comes
    /// back, since shells, mounts and watchers hold on to it. An error means that nothing has happened.
    fn behind_stand_in(&self, folder: &Path, away: &Path) -> io::Result<()> {
        let removed: HashSet<&Path> = self.removed.iter().map(PathBuf::as_path).collect();
        link_tree(folder, away, Path::new(""), &removed, &mut MAX_LINKS.clone())?;
        self.remove_emptied(away);
        self.added.iter().try_for_each(|(file, place)| with_folders(file, &away.join(place), fs::hard_link))?;
        exchange(away, folder)?;
        let _either_is_whole = self.change(away).and_then(|()| exchange(away, folder));
        rescue_strays(away, folder, Path::new(""), &removed);
        Ok(())
    }

    fn change(&self, folder: &Path) -> io::Result<()> {
        self.removed.iter().try_for_each(|place| fs::remove_file(folder.join(place)))?;
        self.remove_emptied(folder);
        self.added.iter().try_for_each(|(file, place)| with_folders(file, &folder.join(place), move_to_free_name))
    }

    /// For a folder that cannot be exchanged. All earlier files leave before a new one comes, so the two never mix.
    fn under_marker(&self, folder: &Path, aside: &Path) -> io::Result<()> {
        let marker = folder.join(MARKER);
        let was_marked = marker.exists();
        // Going backwards leaves no gap in the numbers, so a later run still knows the rest for ours.
        let leaving = self.removed.iter().rev().filter(|place| *place != MARKER);
        let leaving = leaving.map(|place| (folder.join(place), aside.join(place)));
        let moves: Vec<_> =
            leaving.chain(self.added.iter().map(|(file, place)| (file.clone(), folder.join(place)))).collect();
        create_private(aside, false)?;
        let mut done = 0;
        let outcome = fs::write(&marker, "").and_then(|()| {
            moves.iter().try_for_each(|(from, to)| with_folders(from, to, move_to_free_name).map(|()| done += 1))
        });
        if outcome.is_err() {
            moves[..done].iter().rev().try_for_each(|(from, to)| fs::rename(to, from))?;
        }
        self.remove_emptied(folder);
        let _ = fs::remove_dir_all(aside);
        if outcome.is_ok() || !was_marked {
            return outcome.and(fs::remove_file(marker));
        }
        outcome
    }

    /// A subfolder that gets new files stays, with its permissions.
    fn remove_emptied(&self, folder: &Path) {
        let needed: HashSet<_> = self.added.iter().flat_map(|added| added.1.ancestors()).collect();
        for inner in self.removed.iter().flat_map(|place| place.ancestors().skip(1)) {
            if !needed.contains(inner) && inner != Path::new("") {
                let _unless_it_holds_more = fs::remove_dir(folder.join(inner));
            }
        }
    }
}

fn with_folders<'a>(from: &'a Path, to: &'a Path, bring: fn(&'a Path, &'a Path) -> io::Result<()>) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    bring(from, to)
}

/// Where letter case does not count, `k=a` and `k=A` are one folder.
fn move_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Err(io::Error::other(format!("two files would both be {}", to.display())));
    }
    fs::rename(from, to)
}

/// Makes `inner` of `copy` like that of `folder`, with links in place of files.
fn link_tree(folder: &Path, copy: &Path, inner: &Path, skipped: &HashSet<&Path>, room: &mut usize) -> io::Result<()> {
    fs::create_dir(copy.join(inner))?;
    for entry in fs::read_dir(folder.join(inner))? {
        let entry = entry?;
        let place = inner.join(entry.file_name());
        *room = room.checked_sub(1).ok_or(io::ErrorKind::TooManyLinks)?;
        if skipped.contains(&*place) || entry.file_name().as_encoded_bytes().starts_with(HIDDEN_PREFIX.as_bytes()) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            link_tree(folder, copy, &place, skipped, room)?;
        } else {
            fs::hard_link(entry.path(), copy.join(place))?;
        }
    }
    inherit(&copy.join(inner), &[fs::metadata(folder.join(inner))?])
}

/// Brings over what another program made in whichever folder is about to be deleted.
fn rescue_strays(away: &Path, folder: &Path, inner: &Path, removed: &HashSet<&Path>) {
    for entry in fs::read_dir(away.join(inner)).into_iter().flatten().flatten() {
        let place = inner.join(entry.file_name());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            rescue_strays(away, folder, &place, removed);
        } else if !removed.contains(&*place) {
            let _unless_it_is_there = with_folders(&entry.path(), &folder.join(place), move_to_free_name);
        }
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_exchanged_gets_all_or_nothing() {
        for is_complete in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let (inside, hidden) = (|name: &str| folder.path().join(name), folder.path().join(".tensorcol-1.tmp"));
            fs::create_dir(&hidden).unwrap();
            ["a", "b", "mine"].iter().for_each(|name| fs::write(inside(name), "old").unwrap());
            ["a", "c"]
                .iter()
                .take(1 + usize::from(is_complete))
                .for_each(|name| fs::write(hidden.join(name), "new").unwrap());
            let added = ["a", "c"].map(|name| (hidden.join(name), name.into())).into();
            let outcome = Update { added, removed: vec!["a".into(), "b".into()] }.apply(folder.path(), &hidden);
            let found =
                ["a", "b", "c", "mine", MARKER].map(|name| fs::read_to_string(inside(name)).unwrap_or("-".into()));
            let wanted = if is_complete { ["new", "-", "new", "old", "-"] } else { ["old", "old", "-", "old", "-"] };
            assert_eq!((outcome.is_ok(), found), (is_complete, wanted.map(String::from)));
        }
    }
}
