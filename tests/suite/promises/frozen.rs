//! Choices that no outside reference makes, pinned as the first release made them.

use super::printed;

/// The values of a query's result, row by row.
fn numbers(query: &str) -> Vec<u64> {
    let csv = printed(&["sql", "--format", "csv", query]);
    csv.lines().skip(1).flat_map(|line| line.split(',')).map(|cell| cell.parse().expect(&csv)).collect()
}

#[test]
fn tensors_keep_their_hashes() {
    let keys = ["fixed", "variable", "ragged", "sparse", "ragged_text"].map(|name| format!("shuffle_key(7, {name})"));
    assert_eq!(
        numbers(&format!("SELECT {} FROM 'layouts.parquet' LIMIT 1", keys.join(", "))),
        [4343823323809200371, 10257077451122917523, 11986552224057672492, 4094029446818286600, 17819235946237532571]
    );
}

#[test]
fn stratified_and_grouped_splits_keep_their_rows() {
    let folder = tempfile::tempdir().unwrap();
    let (source, parts) = (folder.path().join("rows.jsonl"), folder.path().join("parts"));
    let rows: String = (0..16).map(|id| format!("{{\"id\": {id}, \"kind\": {}}}\n", id % 4)).collect();
    std::fs::write(&source, rows).unwrap();
    let (source, parts) = (source.to_str().unwrap(), parts.to_str().unwrap());
    for (flag, wanted) in [
        ("--stratify", [10, 7, 15, 3, 0, 2, 8, 14, 12, 5, 1, 13, 4, 9, 11, 6]),
        ("--groups", [10, 7, 15, 4, 0, 3, 8, 14, 11, 6, 2, 12, 1, 9, 13, 5]),
    ] {
        assert_eq!(printed(&["split", source, "--seed=7", "--parts=a=0.75,b=0.25", flag, "kind", "-o", parts]), "");
        assert_eq!(numbers(&format!("SELECT id FROM '{}'", parts.replace('\'', "''"))), wanted, "{flag}");
    }
}
