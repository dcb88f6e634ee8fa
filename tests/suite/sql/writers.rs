//! The ways to write that only a Rust program has: its own stores, DataFusion's tables, and DataFrame methods.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use tensorcol::datafusion::common::config::CsvOptions;
use tensorcol::datafusion::dataframe::DataFrameWriteOptions;
use tensorcol::datafusion::object_store::memory::InMemory;
use tensorcol::datafusion::object_store::{ObjectStore, ObjectStoreExt};
use tensorcol::datafusion::prelude::{CsvReadOptions, ParquetReadOptions};
use tensorcol::io::WriteOptions;
use tensorcol::sql::{ShuffleOptions, SplitOptions};

use super::*;

const ROWS: &str = "SELECT value AS id, value % 3 AS k FROM range(20000)";

/// Several batches come before the failure.
const FAILING: &str = "SELECT 1 / (value - 19000) AS id, value % 3 AS k FROM range(20000)";

fn with_store(root: &str, registers_first: bool) -> (Session, Arc<InMemory>) {
    let (context, store) = (SessionContext::new(), Arc::new(InMemory::new()));
    let register = || context.register_object_store(&root.parse().unwrap(), store.clone());
    registers_first.then(register);
    sql::install(&context).unwrap();
    (!registers_first).then(register);
    (Session::around(context), store)
}

fn objects(session: &Session, store: &InMemory) -> BTreeMap<String, Vec<u8>> {
    let object = async |found: tensorcol::datafusion::object_store::ObjectMeta| {
        let bytes = store.get(&found.location).await?.bytes().await?;
        Ok((found.location.to_string(), bytes.to_vec()))
    };
    session.runtime.block_on(store.list(None).and_then(object).try_collect()).unwrap()
}

#[test]
fn a_failure_leaves_what_a_registered_store_had() {
    for (root, registers_first) in [("s3://mine", true), ("gs://mine", false)] {
        let (session, store) = with_store(root, registers_first);
        let outputs = [
            ("a b%.parquet", "OPTIONS (dictionary_enabled false)"),
            ("a.npz", ""),
            ("a.csv.zst", ""),
            ("parts/", "STORED AS ARROW OPTIONS (part_size '64KB')"),
            ("keys/", "STORED AS CSV PARTITIONED BY (k) OPTIONS (mode 'replace')"),
        ];
        for (target, options) in outputs {
            for _ in 0..2 {
                session.query(&format!("COPY ({ROWS}) TO '{root}/{target}' {options}"));
            }
            let before = objects(&session, &store);
            assert!(session.refusal(&format!("COPY ({FAILING}) TO '{root}/{target}' {options}")).contains("zero"));
            assert!(
                objects(&session, &store) == before && before.keys().any(|key| key.starts_with(target)),
                "{target}"
            );
            let sums = format!("SELECT [count(*), sum(id), sum(k)] FROM read_tensors('{root}/{target}')");
            assert_eq!(session.column(&sums), ["[20000, 199990000, 19999]"], "{target}");
        }
        session.query(&format!("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{root}/keys/'"));
        let before = objects(&session, &store);
        assert!(session.refusal(&format!("INSERT INTO t {FAILING}")).contains("zero"));
        assert!(objects(&session, &store) == before);
        session.query("INSERT INTO t VALUES (-1, NULL)");
        assert_eq!(session.column("SELECT id FROM t WHERE k IS NULL"), ["-1"]);
        assert!(objects(&session, &store).keys().all(|key| !key.contains("tensorcol")));
    }
}

#[test]
fn a_large_file_and_a_split_reach_a_registered_store() {
    let (session, store) = with_store("memory://mine", true);
    let frame = session.plan("SELECT value AS id, tensor_full([1000], 1) AS t FROM range(2500)").unwrap();
    let options = WriteOptions::default();
    session.runtime.block_on(sql::write(frame, "memory://mine/all.arrow", &options)).unwrap();
    let halves = SplitOptions::new(ShuffleOptions::new(1), vec![("a".into(), 0.5), ("b".into(), 0.5)]);
    session.runtime.block_on(async {
        let source = session.context.table_provider("\"memory://mine/all.arrow\"").await.unwrap();
        sql::split(&session.context, source, &halves, Path::new("memory://mine/halves"), &options).await.unwrap();
    });
    assert_eq!(
        Vec::from_iter(objects(&session, &store).into_keys()),
        ["all.arrow", "halves/a.parquet", "halves/b.parquet"]
    );
    let sums = "SELECT [count(DISTINCT id), sum(tensor_sum(t))] FROM 'memory://mine/halves'";
    assert_eq!(session.column(sums), ["[2500, 2500000]"]);
}

#[test]
fn an_insert_into_datafusions_table_of_files_is_whole_or_nothing() {
    let (session, folder) = (Session::new(2), tempfile::tempdir().unwrap());
    let path = |name: &str| format!("{}/{name} é/", folder.path().display());
    session.query(&format!("COPY ({ROWS}) TO '{}'", path("p")));
    session.query(&format!("COPY ({ROWS}) TO '{}' STORED AS CSV OPTIONS (delimiter ';')", path("c")));
    session.runtime.block_on(async {
        session.context.register_parquet("p", path("p"), ParquetReadOptions::default()).await.unwrap();
        session.context.register_csv("c", path("c"), CsvReadOptions::new().delimiter(b';')).await.unwrap();
    });
    for table in ["p", "c"] {
        let sums = format!("SELECT [count(*), sum(id)] FROM {table}");
        assert!(session.refusal(&format!("INSERT INTO {table} {FAILING}")).contains("zero"));
        assert_eq!(session.column(&sums), ["[20000, 199990000]"]);
        session.query(&format!("INSERT INTO {table} VALUES (5, 1)"));
        assert_eq!(session.column(&sums), ["[20001, 199990005]"]);
        assert_eq!(std::fs::read_dir(path(table)).unwrap().count(), 2);
    }
}

#[test]
fn a_dataframe_is_written_with_the_options_that_it_was_given() {
    let (session, folder) = (Session::new(2), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.csv");
    let write = |query: &str, options: CsvOptions| {
        let frame = session.plan(query).unwrap();
        session.runtime.block_on(frame.write_csv(path.to_str().unwrap(), DataFrameWriteOptions::new(), Some(options)))
    };
    let options = CsvOptions::default().with_delimiter(b';').with_has_header(false);
    write("SELECT 1 AS a, 'x' AS b", options.clone()).unwrap();
    assert!(write(FAILING, options.clone()).is_err());
    assert!(write(ROWS, options.with_terminator(Some(b'!'))).unwrap_err().to_string().contains("\"terminator\""));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "1;x\n");
}
