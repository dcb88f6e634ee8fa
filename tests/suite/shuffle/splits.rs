//! Splits are disjoint, complete, exact and shuffled, and appear whole or not at all.

use std::collections::HashSet;
use std::path::Path;

use tensorcol::arrow::array::RecordBatch;
use tensorcol::compute::{Order, Permutation};
use tensorcol::datafusion::error::Result;
use tensorcol::io::{ReadOptions, Table, WriteOptions};
use tensorcol::sql::{ShuffleOptions, SplitOptions, file_table, split};
use tensorcol::{DType, TensorType};

use super::tables::*;
use super::{assert_mentions, column};

const NAMES: [&str; 4] = ["train", "it's a tést", "v1.2", "rest"];

fn parts(amounts: &[f64]) -> SplitOptions {
    SplitOptions::new(ShuffleOptions::new(7), NAMES.iter().map(|name| name.to_string()).zip(amounts.to_vec()).collect())
}

fn ids(path: &Path) -> Vec<usize> {
    let file = Table::open([path], &ReadOptions::default()).unwrap();
    file.read().flat_map(|batch| integers(batch.unwrap().column(0))).collect()
}

/// The ids in each part, which are checked to be all the rows, each once.
async fn run(rows: &RecordBatch, options: &SplitOptions, step: usize, limit: usize) -> Result<Vec<Vec<usize>>> {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().join("new");
    let sizes = split(&session(2, limit), table(rows, step), options, &folder, &WriteOptions::default()).await?;
    let found: Vec<_> = sizes.iter().map(|(name, _)| ids(&folder.join(format!("{name}.parquet")))).collect();
    assert!(sizes.iter().map(|size| size.1).eq(found.iter().map(Vec::len)));
    let mut all = found.concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..rows.num_rows()));
    Ok(found)
}

fn sizes(parts: &[Vec<usize>]) -> Vec<usize> {
    parts.iter().map(Vec::len).collect()
}

/// Rows sorted by class, with `counts` of each.
fn classed(counts: &[usize]) -> (RecordBatch, Vec<usize>) {
    let classes: Vec<_> = counts.iter().enumerate().flat_map(|(class, &count)| vec![class; count]).collect();
    (batch(&[("id", &scalars(0..classes.len())), ("The.Class", &scalars(classes.clone()))]), classes)
}

#[tokio::test]
async fn a_plain_split_cuts_the_shuffled_order_by_the_largest_remainder() {
    for (rows, amounts, expected) in [
        (1797, &[0.8, 0.2][..], &[1438, 359][..]),
        (10, &[0.7, 0.15, 0.15], &[7, 2, 1]),
        (100, &[0.29, 0.71], &[29, 71]),
        (11, &[0.3333, 0.3333, 0.3333], &[4, 4, 3]),
        (10, &[3.0, 7.0], &[3, 7]),
        (5, &[1.0], &[5]),
        (1, &[0.8, 0.2], &[1, 0]),
        (0, &[0.5, 0.5], &[0, 0]),
    ] {
        let found = run(&numbered(rows, 32), &parts(amounts), 100, 100 << 10).await.unwrap();
        assert_eq!(sizes(&found), expected);
        assert!(Permutation::try_new(Order::Keyed, 7, rows).unwrap().sources().eq(found.concat()));
    }
}

#[tokio::test]
async fn each_class_gets_its_share_rounded_and_the_sizes_stay_exact() {
    let many_small: Vec<_> = (0..150).map(|class| 1 + class * class % 5).chain([200]).collect();
    for counts in [&[50, 30, 20][..], &[3; 7], &[1; 40], &[5, 5, 10, 1, 9, 2], &many_small] {
        for amounts in [&[0.8, 0.2][..], &[0.5, 0.25, 0.25], &[0.1, 0.45, 0.3, 0.15]] {
            let (rows, classes) = classed(counts);
            let found = run(&rows, &parts(amounts).with_stratify("The.Class"), 64, 1 << 30).await.unwrap();
            assert_eq!(sizes(&found), sizes(&run(&rows, &parts(amounts), 64, 1 << 30).await.unwrap()));
            for (part, (class, count)) in
                found.iter().flat_map(|part| counts.iter().enumerate().map(move |class| (part, class)))
            {
                let got = part.iter().filter(|&&id| classes[id] == class).count();
                assert!(
                    (got * classes.len()).abs_diff(count * part.len()) < classes.len(),
                    "{counts:?} by {amounts:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn groups_stay_together_and_small_ones_make_the_sizes_exact() {
    let counts: Vec<_> = (0..120).map(|group| if group % 3 == 0 { 1 } else { group % 17 }).collect();
    let ((rows, groups), amounts) = (classed(&counts), [0.7, 0.2, 0.1]);
    let found = run(&rows, &parts(&amounts).with_groups("The.Class"), 64, 1 << 30).await.unwrap();
    let seen: Vec<HashSet<_>> = found.iter().map(|part| part.iter().map(|&id| groups[id]).collect()).collect();
    assert_eq!(seen.iter().map(HashSet::len).sum::<usize>(), counts.iter().filter(|&&count| count > 0).count());
    assert_eq!(sizes(&found), sizes(&run(&rows, &parts(&amounts), 64, 1 << 30).await.unwrap()));
}

#[tokio::test]
async fn dealt_parts_are_shuffled_and_do_not_depend_on_batches_or_memory() {
    let (rows, _) = classed(&[20; 200]);
    for options in [parts(&[0.5, 0.5]).with_stratify("The.Class"), parts(&[0.5, 0.5]).with_groups("The.Class")] {
        let found = run(&rows, &options, 4000, 1 << 30).await.unwrap();
        assert!(found == run(&rows, &options, 333, 60 << 10).await.unwrap());
        for part in found {
            let rises = part.windows(2).filter(|pair| pair[0] < pair[1]).count();
            let early = part.iter().filter(|&&id| id % 20 < 10).count();
            assert!(rises.abs_diff(1000) < 60 && early.abs_diff(1000) < 80, "{rises} rises, {early} early in class");
        }
    }
}

#[tokio::test]
async fn a_failed_split_leaves_earlier_parts_and_a_part_may_be_the_input() {
    let (folder, ctx, write) = (tempfile::tempdir().unwrap(), session(2, 1 << 30), WriteOptions::default());
    let (folder, halves) = (folder.path(), parts(&[0.5, 0.5]));
    let listing = || {
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (std::fs::read(&path).unwrap(), path)).collect::<HashSet<_>>()
    };
    let (as_arrays, vectors) = (write.clone().with("format", "npy"), TensorType::fixed(DType::Int8, &[1]).unwrap());
    let rows = |texts: &[&str]| table(&batch(&[("tensor", &column(&vectors, texts))]), 10);
    split(&ctx, rows(&["[1]", "[2]"]), &halves, folder, &as_arrays).await.unwrap();
    let before = listing();
    assert_eq!(before.len(), 2);
    // An .npy file cannot hold a null row, so the first part fails once, and once the second.
    for texts in [["null", "[3]"], ["[3]", "null"]] {
        assert_mentions(split(&ctx, rows(&texts), &halves, folder, &as_arrays).await.unwrap_err(), "null");
        assert_eq!(listing(), before);
    }

    split(&ctx, table(&numbered(40, 2), 10), &halves, folder, &write).await.unwrap();
    let train = folder.join("train.parquet");
    let earlier: HashSet<_> = ids(&train).into_iter().collect();
    let source = file_table(std::slice::from_ref(&train), &ReadOptions::default()).unwrap();
    split(&ctx, source, &halves, folder, &write).await.unwrap();
    let now = [ids(&train), ids(&folder.join(format!("{}.parquet", NAMES[1])))];
    assert_eq!((sizes(&now), now.concat().into_iter().collect::<HashSet<_>>()), (vec![10, 10], earlier));
}

#[tokio::test]
async fn wrong_splits_are_refused() {
    let named =
        |names: [&str; 2]| SplitOptions::new(ShuffleOptions::new(7), names.map(|name| (name.into(), 0.5)).into());
    for (options, message) in [
        (parts(&[]), "at least one part"),
        (parts(&[0.8, 0.1]), "split: expected shares that add up to 1, but they add up to 0.9"),
        (parts(&[80.0, 20.0]), "row counts that add up to 10, but they add up to 100"),
        (parts(&[1.5, -0.5]), "above 0, but got -0.5"),
        (parts(&[f64::NAN]), "above 0, but got NaN"),
        (parts(&[1.0]).with_stratify("label"), "there is no column \"label\""),
        (parts(&[1.0]).with_stratify("id").with_groups("id"), "cannot both"),
        (named(["a", "../b"]), "plain file name"),
        (named(["a", "/b"]), "plain file name"),
        (named(["a", ""]), "plain file name"),
        (named(["a", "A"]), "named twice"),
    ] {
        assert_mentions(run(&numbered(10, 2), &options, 10, 1 << 30).await.unwrap_err(), message);
    }
}
