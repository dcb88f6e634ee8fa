use std::collections::BTreeSet;

use super::Folder;

fn all_ids() -> Vec<i64> {
    (0..1797).collect()
}

fn sorted(mut ids: Vec<i64>) -> Vec<i64> {
    ids.sort_unstable();
    ids
}

#[test]
fn convert_keeps_rows_and_order_through_a_chain_of_formats() {
    let folder = Folder::new();
    let chain = ["digits.parquet", "a.arrow", "b.NPZ", "c.safetensors", "d.jsonl", "e.arrows", "f.parquet"];
    for step in chain.windows(2) {
        assert_eq!(folder.run(&format!("convert {} --output {}", step[0], step[1])).success(), "");
    }
    let everything = |name| folder.rows(&format!("SELECT id, label, image FROM '{name}'"));
    assert_eq!(everything("f.parquet"), everything("digits.parquet"));
}

#[test]
fn paths_and_column_names_are_never_read_as_sql() {
    let folder = Folder::new();
    folder.write("it's; é.jsonl", "{\"A.b\": [1, 2], \"x\\\"y\": 3, \"a\": 4}\n");
    let arguments = ["convert", "it's; é.jsonl", "--columns", "x\"y,A.b", "--output", "'); out.csv"];
    folder.run_with_input(&arguments, "").success();
    assert_eq!(std::fs::read_to_string(folder.path("'); out.csv")).unwrap(), "\"x\"\"y\",A.b\n3,\"[1, 2]\"\n");
}

#[test]
fn convert_takes_members_and_options() {
    let folder = Folder::new().with_sample("numpy_stored.npz");
    folder.run("convert numpy_stored.npz --member labels --output labels.txt --write-options format=jsonl").success();
    folder.run("convert labels.txt --read-options format=jsonl --output labels.csv").success();
    assert!(std::fs::read_to_string(folder.path("labels.csv")).unwrap().ends_with("\n16\n17\n-15\n14\n"));

    folder.run("convert digits.parquet --compression none --output plain.parquet").success();
    folder.run("convert digits.parquet --compression zstd --output small.parquet").success();
    let size = |name| folder.path(name).metadata().unwrap().len();
    assert!(size("small.parquet") < size("plain.parquet"));
}

#[test]
fn convert_refuses_what_it_cannot_do_and_writes_nothing() {
    let folder = Folder::new();
    folder.run("convert digits.parquet --output out.xyz").fails(1, &["out.xyz", "parquet"]);
    folder.run("convert digits.parquet --output out.npy").fails(1, &["out.npy", "column"]);
    folder.run("convert digits.parquet --columns Image --output out.npy").fails(1, &["\"Image\"", "\"image\""]);
    folder.run("convert digits.parquet --write-options colour=red --output out.arrow").fails(1, &["colour"]);
    folder.run("convert absent.npy --output out.parquet").fails(1, &["absent.npy"]);
    assert_eq!(folder.names(), ["digits.parquet"]);
}

#[test]
fn the_output_may_be_an_input() {
    let folder = Folder::new().with_copy("data/digits.parquet", "original.parquet");
    folder.run("convert digits.parquet --output digits.parquet").success();
    folder.run("shuffle digits.parquet --seed 1 --output digits.parquet").success();
    assert_ne!(folder.ids("digits.parquet"), all_ids());
    folder.copy("SELECT * FROM 'digits.parquet' ORDER BY id", "digits.parquet");
    assert_eq!(folder.rows("SELECT * FROM 'digits.parquet'"), folder.rows("SELECT * FROM 'original.parquet'"));
    assert_eq!(folder.names(), ["digits.parquet", "original.parquet"]);
}

#[test]
fn a_shuffle_depends_on_the_seed_alone() {
    let folder = Folder::new();
    folder.run("convert digits.parquet --part-size 20KB --output parts").success();
    assert!(std::fs::read_dir(folder.path("parts")).unwrap().count() > 3);
    folder.run("shuffle digits.parquet --seed 7 --output a.parquet").success();
    folder.run("shuffle parts --seed 7 --threads 1 --memory-limit 16MB --output b.parquet").success();
    folder.run("shuffle digits.parquet --seed 8 --output c.parquet").success();
    assert_eq!(folder.rows("SELECT * FROM 'a.parquet'"), folder.rows("SELECT * FROM 'b.parquet'"));
    assert_eq!(folder.rows("SELECT * FROM 'a.parquet'"), folder.rows("SELECT * FROM shuffled('digits.parquet', 7)"));
    assert_ne!(folder.ids("a.parquet"), folder.ids("c.parquet"));
    assert_eq!(sorted(folder.ids("a.parquet")), all_ids());
}

#[test]
fn the_numpy_order_is_that_of_scikit_learn() {
    let folder = Folder::new();
    folder.run("shuffle digits.parquet --seed 7 --order numpy --output out.parquet").success();
    assert_eq!(folder.ids("out.parquet")[..8], [58, 1039, 1550, 813, 372, 1152, 1642, 410]);
}

#[test]
fn axes_count_from_the_rows() {
    let folder = Folder::new();
    folder.run("shuffle digits.parquet --seed 7 --axes 2 --output out.parquet").success();
    let expected = folder.rows("SELECT id, tensor_shuffle(image, 7, 1) AS image FROM 'digits.parquet'");
    assert_eq!(folder.rows("SELECT id, image FROM 'out.parquet'"), expected);
}

#[test]
fn a_drawn_seed_is_reported_and_repeats_the_order() {
    let folder = Folder::new();
    let report = folder.run("shuffle digits.parquet --order numpy --output a.parquet").stderr;
    let seed: u64 = report.split_whitespace().last().unwrap().parse().unwrap();
    folder.run(&format!("shuffle digits.parquet --order numpy --seed {seed} --output b.parquet")).success();
    assert_eq!(folder.ids("a.parquet"), folder.ids("b.parquet"));
}

#[test]
fn split_gives_disjoint_and_complete_parts() {
    let folder = Folder::new();
    folder.run("split digits.parquet --seed 3 --parts train=0.8,test=0.2 --output out").success();
    let (train, test) = (folder.ids("out/train.parquet"), folder.ids("out/test.parquet"));
    assert_eq!((train.len(), test.len()), (1438, 359));
    assert_eq!(sorted([train, test].concat()), all_ids());
    folder.run("split digits.parquet --seed 3 --parts train --output out").fails(2, &["train=0.8"]);
}

#[test]
fn split_stratifies_or_keeps_groups_together() {
    let folder = Folder::new();
    let labels = |name: &str| -> Vec<i64> {
        folder.rows(&format!("SELECT label FROM '{name}'")).iter().map(|row| row["label"].as_i64().unwrap()).collect()
    };
    folder.run("split digits.parquet --seed 3 --parts a=0.5,b=0.5 --stratify label --output even").success();
    let half = labels("even/a.parquet");
    for (label, total) in (0..).zip([178usize, 182, 177, 183, 181, 182, 181, 179, 174, 180]) {
        assert!(total.abs_diff(2 * half.iter().filter(|&&found| found == label).count()) <= 2);
    }
    folder.run("split digits.parquet --seed 3 --parts a=0.5,b=0.5 --groups label --output apart").success();
    let [a, b] = ["apart/a.parquet", "apart/b.parquet"].map(|name| BTreeSet::from_iter(labels(name)));
    assert!(a.is_disjoint(&b) && !a.is_empty() && !b.is_empty() && a.len() + b.len() == 10);
}

#[test]
fn split_warns_of_the_parts_of_an_earlier_split() {
    let folder = Folder::new();
    folder.write("notes.txt", "");
    folder.run("split digits.parquet --seed 1 --parts train=0.8,val=0.1,test=0.1 --output .").success();
    let again = folder.run("split digits.parquet --seed 2 --parts train=0.8,test=0.2 --output .");
    assert_eq!(again.status, Some(0));
    assert!(again.stderr.starts_with(r#"warning: . also holds ["val.parquet"]"#), "{}", again.stderr);
}

#[test]
fn text_files_are_read_by_every_command() {
    let folder = Folder::new();
    folder.run("convert digits.parquet --output digits.json").success();
    folder.run("diff digits.parquet digits.json").success();
    assert_eq!(folder.ids("digits.json"), all_ids());
    folder.write("list.json", r#"[{"id": 1}]"#);
    assert_eq!(folder.ids("list.json"), [1]);
    for name in ["a.tsv", "a.csv"] {
        folder.write(name, "id\n1\n");
        folder.run(&format!("diff list.json {name}")).success();
    }
}
