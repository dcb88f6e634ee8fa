//! Every command and statement with `s3://` paths, against what it does with local ones.

use std::process::Command;

use serde_json::Value;

use super::Server;
use crate::cli::{BINARY, Folder, Outcome, assert_has};

/// All that a URL would take for something else.
const ODD: &str = "é a+b%41#c?d";

/// A working folder, and a folder in the bucket, which `@` stands for in arguments.
pub(super) struct Place {
    pub local: Folder,
    pub server: &'static Server,
    name: String,
}

impl Place {
    pub(super) fn new(name: &str) -> Self {
        Self { local: Folder::new(), server: Server::start(), name: name.into() }
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.local.command(BINARY, &[]);
        let folder = self.server.url(&self.name);
        command.args(arguments.iter().map(|argument| argument.replace('@', &folder))).envs(self.server.env());
        command
    }

    pub(super) fn run(&self, line: &str) -> Outcome {
        self.command(&line.split(' ').collect::<Vec<_>>()).output().unwrap().into()
    }

    pub(super) fn sql(&self, query: &str) -> Outcome {
        self.command(&["sql", "--format", "jsonl", query]).output().unwrap().into()
    }

    pub(super) fn keys(&self) -> Vec<String> {
        self.server.keys(&self.name)
    }

    /// Runs statements in S3 and in a local folder, and gives the rows, which must be the same.
    #[track_caller]
    fn both(&self, query: &str) -> Vec<Value> {
        let rows = self.sql(query).success();
        assert_eq!(rows, self.sql(&query.replace('@', "local")).success(), "{query}");
        rows.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[test]
fn every_format_is_written_and_read() {
    let place = Place::new(&format!("formats {ODD}"));
    let vectors = "tensor_reshape(image, -1)";
    let all =
        ["parquet", "arrow", "arrows", "npz", "safetensors", "jsonl"].map(|extension| (extension, "*".to_owned()));
    let some =
        [("npy", "image".into()), ("mtx", vectors.into()), ("svm", format!("label, tensor_to_sparse({vectors})"))];
    for (extension, columns) in all.into_iter().chain(some) {
        let name = format!("{ODD}.{extension}");
        let copy = format!("COPY (SELECT {columns} FROM 'digits.parquet' LIMIT 40) TO '@/{name}'");
        assert_eq!(place.both(&format!("{copy}; SELECT * FROM '@/{name}'")).len(), 40);
        let local = std::fs::read(place.local.path(&format!("local/{name}"))).unwrap();
        assert!(place.server.bytes(&format!("formats {ODD}/{name}")) == local, "{name}");
    }
    assert_eq!(place.keys().len(), 9);
    assert_eq!(place.both(&format!("SELECT * FROM read_tensors('@/{ODD}.npz', 'label')")).len(), 40);
    assert_eq!(place.local.names(), ["digits.parquet", "local"]);
}

#[test]
fn folders_globs_and_partitions_mean_what_they_do_on_a_disk() {
    let place = Place::new("folders");
    let names = ["y=1/a", "y=1/b", "y=1/_hidden", "y=2/a", "y=2/.work/a", "y=10/c[1]"];
    let copy = |(id, name)| format!("COPY (SELECT {id} AS id) TO '@/t/{name}.parquet';");
    place.both(&names.into_iter().enumerate().map(copy).collect::<String>());
    let cases: [(&str, &[i64]); 8] = [
        ("t", &[0, 1, 5, 3]),
        ("t/", &[0, 1, 5, 3]),
        ("t/y=1", &[0, 1]),
        ("t/y=?", &[0, 1, 3]),
        ("t/*/a.parquet", &[0, 3]),
        ("**/b.*", &[1]),
        ("t/y=1/_h*", &[2]),
        ("t/y=10/c[1].parquet", &[5]),
    ];
    for (path, ids) in cases {
        let rows = place.both(&format!("SELECT * FROM '@/{path}'"));
        assert_eq!(rows.iter().map(|row| row["id"].as_i64().unwrap()).collect::<Vec<_>>(), ids, "{path}");
    }
    assert_eq!(place.both("SELECT id FROM '@/t' WHERE y = 10")[0]["id"], 5);
    place.sql("SELECT * FROM '@/t/z*'").fails(1, &["s3://tests/folders/t/z*", "no files"]);
}

#[test]
fn table_functions_and_external_tables_take_s3_paths() {
    let place = Place::new("tables");
    let tokens = "tensor_to_list(tensor_slice(image, '0')) AS tokens";
    place.both(&format!("COPY (SELECT id, image, {tokens} FROM 'digits.parquet' LIMIT 20) TO '@/t.parquet'"));
    assert_eq!(place.both("SELECT * FROM shuffled('@/t.parquet', 3)").len(), 20);
    assert_eq!(place.both("SELECT * FROM packed('@/t.parquet', 'tokens', 16)").len(), 10);
    let create = "CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '@/t.parquet'";
    assert_eq!(place.both(&format!("{create}; SELECT tensor_type(image) FROM t")).len(), 20);
    let explained = place.sql("EXPLAIN VERBOSE SELECT * FROM '@/t.parquet'").success();
    assert!(explained.contains("t.parquet") && !explained.contains(&place.server.env()["AWS_SECRET_ACCESS_KEY"]));
}

#[test]
fn partitions_and_csv_reach_the_store_too() {
    let place = Place::new(&format!("stock {ODD}"));
    let source = "(SELECT id, label FROM 'digits.parquet' LIMIT 3)";
    place.sql(&format!("COPY {source} TO '@/parts' PARTITIONED BY (label)")).success();
    place.sql(&format!("COPY {source} TO '@/a.csv'; COPY {source} TO '@/b.csv' OPTIONS (quote '''')")).success();
    assert_eq!(place.keys()[..2], ["a.csv", "b.csv"]);
    assert_eq!(place.keys().len(), 5);
    let (once, twice) = ("{\"ids\": 3, \"labels\": 3}\n", "{\"ids\": 6, \"labels\": 6}\n");
    let external = |format, path| format!("CREATE EXTERNAL TABLE t STORED AS {format} LOCATION '@/{path}';");
    for (before, table, sums) in [
        (String::new(), "'@/parts'", once),
        (String::new(), "'@/b.csv'", once),
        (String::new(), "'@/*.csv'", twice),
        (external("CSV", "a.csv"), "t", once),
        (external("PARQUET", "parts"), "t", once),
    ] {
        let query = format!("{before} SELECT sum(id) AS ids, sum(CAST(label AS INT)) AS labels FROM {table}");
        assert_eq!(place.sql(&query).success(), sums, "{query}");
    }
    place.sql("SELECT * FROM '@/missing.csv'").fails(1, &["missing.csv", "no such object"]);
}

#[test]
fn each_command_takes_s3_paths() {
    let place = Place::new("commands");
    for root in ["@", "local"] {
        for line in [
            "convert digits.parquet --output @/d.parquet",
            "shuffle @/d.parquet --seed 5 --output @/d.parquet",
            "shuffle @/d.parquet --seed 6 --output @/parts --write-options part_size=50KB",
            "shuffle @/parts --seed 7 --output @/parts",
            "split @/parts --seed 8 --parts train=0.75,test=0.25 --output @/split",
            "show @/split/test.parquet image --output @/sheet.png",
        ] {
            let outcome = place.run(&line.replace('@', root));
            assert_eq!(outcome.status, Some(0), "{line}: {}", outcome.stderr);
        }
    }
    let keys = ["d.parquet", "parts/part-00000.parquet", "sheet.png", "split/test.parquet", "split/train.parquet"];
    assert_eq!(place.keys(), keys);
    for name in ["d.parquet", "parts", "split"] {
        place.run(&format!("diff @/{name} local/{name}")).success();
    }
    assert_eq!(place.run("diff @/d.parquet digits.parquet").status, Some(1));
    assert!(place.server.bytes("commands/sheet.png") == std::fs::read(place.local.path("local/sheet.png")).unwrap());
    let again = place.run("split @/parts --seed 9 --parts train=0.5,other=0.5 --output @/split/");
    assert_has(&again.stderr, &["also holds [\"test.parquet\"]"]);
    assert_has(&place.run("inspect @/parts/").success(), &["1797 rows", "fixed uint8 [8, 8]"]);
}
