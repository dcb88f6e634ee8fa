//! Plain text files with one promise on each line.

use std::collections::BTreeSet;
use std::fs;

pub(super) fn assert_current(name: &str, lines: impl IntoIterator<Item = String>) {
    let path = format!("{}/tests/suite/promises/{name}", env!("CARGO_MANIFEST_DIR"));
    let current: BTreeSet<String> = lines.into_iter().collect();
    if std::env::var("TENSORCOL_BLESS").is_ok_and(|value| value == "1") {
        fs::write(&path, current.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let stored: BTreeSet<String> = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
    assert!(
        stored == current,
        "{path} is stale.\nRemoved: {:#?}\nAdded: {:#?}\n\
         Additions are fine: record them by running this test with TENSORCOL_BLESS=1. A removal breaks a promise \
         of docs/releasing.md, unless an added line allows all that the removed one did.",
        Vec::from_iter(stored.difference(&current)),
        Vec::from_iter(current.difference(&stored)),
    );
}
