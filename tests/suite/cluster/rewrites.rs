//! `shuffle`, `split` and `convert` write on a cluster the rows that they write on one machine, in the same order.

use super::{Cluster, assert_same, files_in, with_parts, write_wide};
use crate::cli::Folder;

#[test]
fn a_shuffle_has_the_order_of_one_machine() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    for flags in ["--order keyed", "--order numpy", "--order mars --axes 0,1,2", "--axes 2"] {
        folder.run(&format!("shuffle digits.parquet --seed 7 {flags} --output local.parquet")).success();
        cluster.run(&folder, &format!("shuffle parts --seed 7 {flags} --output mixed")).success();
        assert_same(&folder, "local.parquet", "mixed");
        assert_eq!(files_in(&folder, "mixed"), [0, 1, 2, 3].map(|part| format!("part-0000{part}.parquet")));
    }
    cluster.assert_all_worked(1);
    cluster.assert_all_worked(2);
    assert_eq!(folder.names(), ["digits.parquet", "local.parquet", "mixed", "parts"]);
}

#[test]
fn reducers_get_even_ranges_of_a_source_that_must_be_counted() {
    let (cluster, folder) = (Cluster::new(), Folder::new());
    folder.run("convert digits.parquet --write-options format=jsonl --part-size 32KB --output lines/").success();
    folder.run("shuffle digits.parquet --seed 7 --output local.parquet").success();
    cluster.run(&folder, "shuffle lines --seed 7 --output mixed/").success();
    let parts: Vec<_> = files_in(&folder, "mixed").iter().map(|name| folder.ids(&format!("mixed/{name}"))).collect();
    assert_eq!(parts.iter().map(Vec::len).collect::<Vec<_>>(), [449, 449, 449, 450]);
    assert_eq!(parts.concat(), folder.ids("local.parquet"));
}

#[test]
fn every_layout_is_shuffled() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    let columns = "id, arrow_cast(CAST(label AS TEXT), 'Dictionary(Int8, Utf8)') AS name, image['0:0'] AS nothing, \
        CAST(image AS TENSOR(uint8, NULL, 8)) AS variable, tensor_from_text(CAST(id AS TEXT)) AS ragged, \
        CASE WHEN label > 0 THEN tensor_to_sparse(image) END AS sparse";
    folder.sql("", &format!("COPY (SELECT {columns} FROM 'parts/') TO 'all/' OPTIONS (part_size '64KB')")).success();
    folder.run("shuffle all --seed 1 --output local.parquet").success();
    cluster.run(&folder, "shuffle all --seed 1 --output mixed/").success();
    assert_same(&folder, "local.parquet", "mixed");
    cluster.run(&folder, "split all --seed 1 --parts whole=1 --output split").success();
    assert_same(&folder, "local.parquet", "split/whole.parquet");
}

#[test]
fn tasks_spill_under_the_executors_memory_limit() {
    let (cluster, folder) = (Cluster::with(2, "--threads 1 --memory-limit 4MB", &[]), Folder::new());
    write_wide(&folder, "wide/", 600, 10_000);
    folder.run("shuffle wide --seed 5 --output local.parquet").success();
    cluster.run(&folder, "shuffle wide --seed 5 --output mixed/").success();
    assert_same(&folder, "local.parquet", "mixed");
    write_wide(&folder, "huge/", 2, 2_000_000);
    cluster.run(&folder, "shuffle huge --seed 5 --output refused/").fails(1, &["cannot shuffle a row", "memory"]);
    assert!(!folder.path("refused").exists());
    let means = "SELECT sum(tensor_size(m)) FROM (SELECT tensor_mean_agg(tensor_random_uniform(id, 2000)) m \
        FROM 'wide/' GROUP BY id)";
    cluster.sql(&folder, means).fails(1, &["GROUP BY", "--memory-limit"]);
    let full = "SELECT tensor_sum(tensor_full([5000, 5000], id)) FROM 'huge/'";
    cluster.sql(&folder, full).fails(1, &["tensor_full", "--memory-limit"]);
}

#[test]
fn a_split_has_the_parts_of_one_machine() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    for flags in ["--order numpy", "--stratify label", "--groups label"] {
        let flags = format!("--seed 7 --parts train=0.7,test=0.2999,none=0.0001 {flags}");
        folder.run(&format!("split digits.parquet {flags} --output local")).success();
        cluster.run(&folder, &format!("split parts {flags} --output shared")).success();
        for part in ["train", "test", "none"] {
            assert_same(&folder, &format!("local/{part}.parquet"), &format!("shared/{part}.parquet"));
        }
        assert_eq!(files_in(&folder, "shared"), ["none.parquet", "test.parquet", "train.parquet"]);
        assert!(files_in(&folder, "shared/train.parquet").len() > 1);
    }
    cluster.assert_all_worked(2);
    cluster.run(&folder, "split parts --seed 7 --parts a=5,b=6 --output wrong").fails(1, &["add up to 1797"]);
    assert!(!folder.path("wrong").exists());
}

#[test]
fn conversions_keep_the_order_in_a_file_or_a_folder() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    cluster.run(&folder, "convert parts --output one.arrow").success();
    cluster.run(&folder, "convert parts --part-size 8KB --compression zstd --output é").success();
    assert!(folder.path("one.arrow").is_file() && files_in(&folder, "é").len() > 16);
    assert_same(&folder, "digits.parquet", "one.arrow");
    assert_same(&folder, "digits.parquet", "é");

    cluster.sql(&folder, "COPY (SELECT * FROM 'parts/' WHERE id % 2000 > 1790) TO 'last/'").success();
    assert_eq!((files_in(&folder, "last").len(), folder.ids("last")), (1, (1791..1797).collect()));
    folder.copy("SELECT * FROM 'parts/' WHERE id < 0", "empty.parquet");
    cluster.run(&folder, "shuffle empty.parquet --seed 1 --output empty/").success();
    assert_same(&folder, "empty.parquet", "empty");
}

#[test]
fn partitioned_folders_and_inserts_are_whole_and_in_order() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    let copy = |id, target, options| {
        format!(
            "COPY (SELECT {id} AS id, nullif(label, 3) AS k, image FROM 'parts/') TO '{target}' PARTITIONED BY (k) {options}"
        )
    };
    cluster.sql(&folder, &copy("id", "shared/", "")).success();
    folder.sql("", &copy("id", "local/", "")).success();
    cluster.sql(&folder, &copy("id", "shared/", "")).fails(1, &["mode"]);
    cluster.sql(&folder, &copy("1 / (id - 1700)", "shared/", "OPTIONS (mode 'replace')")).fails(1, &["zero"]);
    let insert = |id, target| {
        format!(
            "CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{target}'; INSERT INTO t SELECT {id}, image, label FROM 'parts/'"
        )
    };
    cluster.sql(&folder, &insert("1 / (id - 1700)", "shared/")).fails(1, &["zero"]);
    cluster.sql(&folder, &insert("id", "shared/")).success();
    folder.sql("", &insert("id", "local/")).success();
    assert_same(&folder, "local", "shared");
    assert_eq!(folder.ids("shared/").len(), 2 * 1797);
}
