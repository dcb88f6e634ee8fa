//! Plain text files with one promise on each line.

use std::collections::BTreeSet;
use std::fs;

pub(super) fn assert_current(name: &str, lines: impl IntoIterator<Item = String>) {
    let path = format!("{}/tests/suite/promises/{name}", env!("CARGO_MANIFEST_DIR"));
    let current: BTreeSet<String> = lines.into_iter().collect();
    let stored: BTreeSet<String> = fs::read_to_string(&path).unwrap().lines().map(String::from).collect();
    let unexplained = unexplained_removals(&stored, &current, include_str!("../../../CHANGELOG.md"));
    assert!(
        unexplained.is_empty(),
        "These promises of {path} are gone: {unexplained:#?}\n\
         Keep them, or quote each between backticks in the newest section of CHANGELOG.md, with its upgrade step."
    );
    if std::env::var("TENSORCOL_BLESS").is_ok_and(|value| value == "1") {
        return fs::write(&path, current.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    assert!(
        stored == current,
        "{path} is stale; run this test with TENSORCOL_BLESS=1.\nRemoved: {:#?}\nAdded: {:#?}",
        Vec::from_iter(stored.difference(&current)),
        Vec::from_iter(current.difference(&stored)),
    );
}

fn unexplained_removals<'a>(stored: &'a BTreeSet<String>, current: &BTreeSet<String>, changelog: &str) -> Vec<&'a str> {
    let newest = changelog.split("\n## ").nth(1).unwrap_or_default();
    let is_unexplained = |line: &&String| !current.contains(*line) && !newest.contains(&format!("`{line}`"));
    stored.iter().filter(is_unexplained).map(String::as_str).collect()
}

#[test]
fn a_promise_goes_only_with_an_upgrade_step_in_the_newest_release() {
    let (stored, current) = (["a", "b", "c", "d"].map(String::from).into(), ["a".into()].into());
    let changelog = "# Changelog\n## Unreleased\nWrite `e` for `b`, and d.\n## 0.1.0\n`c` is new.";
    assert_eq!(unexplained_removals(&stored, &current, changelog), ["c", "d"]);
}
