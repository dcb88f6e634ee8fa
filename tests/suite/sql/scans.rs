//! Row order, pruning, batch sizes, row numbers in errors, and what COPY leaves behind.

use std::path::Path;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use tensorcol::arrow::array::{AsArray, RecordBatch};
use tensorcol::arrow::datatypes::Int64Type;
use tensorcol::{TensorArray, sql};

use super::{Session, assert_untagged, table, write_stock};

const ROWS: usize = 6000;

/// Rows whose tensor is `[id, -id]`.
fn numbered(rows: std::ops::Range<usize>) -> RecordBatch {
    let values = rows.clone().flat_map(|id| [id as i64, -(id as i64)]).collect();
    table(rows.start, &TensorArray::from_values(rows.len(), &[2], values).unwrap())
}

/// A folder of files of uneven lengths, with row groups of 250.
fn numbered_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (part, bounds) in [0, 2000, 2001, 2001, 2500, 4000, 4100, 4200, 5500, ROWS].windows(2).enumerate() {
        write_stock(&folder.path().join(format!("{part}.parquet")), &numbered(bounds[0]..bounds[1]), 250);
    }
    folder
}

fn with_view(threads: usize, path: &Path) -> Session {
    let session = Session::new(threads);
    session.query(&format!("CREATE VIEW v AS SELECT * FROM '{}'", path.display()));
    session
}

fn integers(session: &Session, query: &str) -> Vec<usize> {
    session.query(query).column(0).as_primitive::<Int64Type>().values().iter().map(|&id| id as usize).collect()
}

#[test]
fn rows_keep_their_order_at_any_thread_count() {
    let (folder, outputs) = (numbered_files(), tempfile::tempdir().unwrap());
    let (all, thirds) = (Vec::from_iter(0..ROWS), Vec::from_iter((0..ROWS).step_by(3)));
    for threads in [1, 2, 4] {
        let session = with_view(threads, folder.path());
        session.query("SET datafusion.execution.batch_size = 100");
        session.query("CREATE TABLE copied AS SELECT * FROM v");
        for table in ["v", "copied"] {
            let ids = |query: &str| integers(&session, &query.replace("TABLE", table));
            assert_eq!(ids("SELECT id FROM TABLE"), all);
            assert_eq!(ids("SELECT tensor_flip(t)['1'] FROM TABLE WHERE id % 3 = 0"), thirds);
            assert_eq!(ids("SELECT id FROM TABLE WHERE t['0'] % 3 = 0 LIMIT 900 OFFSET 500"), thirds[500..1400]);
            assert_eq!(ids("SELECT t['0'] FROM TABLE LIMIT 2600 OFFSET 1900"), all[1900..4500]);
            assert_eq!(ids("SELECT unnest(tensor_unstack(t[':1'])) FROM TABLE"), all);
            assert_eq!(ids("SELECT id FROM TABLE WHERE id < 10 UNION ALL SELECT id FROM TABLE WHERE id >= 10"), all);
            assert_eq!(ids("SELECT id FROM (SELECT id, row_number() OVER () AS n FROM TABLE) WHERE n = id + 1"), all);
            assert_eq!(ids("SELECT unnest(tensor_to_list(tensor_stack_agg(id))) FROM TABLE WHERE id % 3 = 0"), thirds);
        }
        for (name, column) in [("out.parquet", "t"), ("out.npy", "tensor"), ("parts/", "t")] {
            let path = outputs.path().join(name).display().to_string();
            session.query(&format!("COPY (SELECT t * 1 AS t FROM v WHERE id % 3 = 0) TO '{path}'"));
            assert_eq!(integers(&session, &format!("SELECT {column}['0'] FROM '{path}'")), thirds);
            session.query(&format!("COPY (SELECT t FROM v ORDER BY -id) TO '{path}'"));
            let falling = integers(&session, &format!("SELECT {column}['0'] FROM '{path}'"));
            assert!(falling.into_iter().eq((0..ROWS).rev()));
        }
    }
}

#[test]
fn a_sort_key_is_computed_once_and_stays_out_of_the_result() {
    let folder = numbered_files();
    let session = with_view(2, folder.path());
    let query = "SELECT id FROM v ORDER BY tensor_min(t) % 7, tensor_max(t) DESC LIMIT 3";
    assert_eq!(integers(&session, query), [5998, 5991, 5984]);
    assert_eq!(session.query(query).num_columns(), 1);
    let plans = session.query(&format!("EXPLAIN {query}"));
    let physical = plans.column(1).as_string::<i32>().value(plans.num_rows() - 1);
    assert_eq!(physical.matches("tensor_max(").count(), 1, "{physical}");
}

#[test]
fn wide_rows_come_in_small_batches_and_in_order() {
    let (session, folder) = (Session::new(4), tempfile::tempdir().unwrap());
    let path = folder.path().join("wide.parquet").display().to_string();
    let made = "SELECT value AS id, tensor_full([256, 256], value, 'int32') AS t FROM range(100)";
    session.query(&format!("COPY ({made}) TO '{path}' OPTIONS (row_group_size '3MB')"));
    assert_eq!(integers(&session, &format!("SELECT CAST(t['9, 9'] AS BIGINT) FROM '{path}'")), Vec::from_iter(0..100));
    for query in [made.into(), format!("SELECT * FROM '{path}' WHERE id % 50 <> 7")] {
        let batches = session.runtime.block_on(session.plan(&query).unwrap().collect()).unwrap();
        // 32 rows are 8 MB.
        assert!(batches.iter().all(|batch| batch.num_rows() <= 32), "{query}");
    }
}

#[test]
fn statistics_and_limits_reduce_the_rows_scanned() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("numbered.parquet");
    write_stock(&path, &numbered(0..ROWS), 1000);
    let session = with_view(2, &path);
    let progress = sql::progress(&session.context).unwrap();
    let scanned = |clause: &str| {
        progress.reset();
        let ids = integers(&session, &format!("SELECT t['0'] FROM v {clause}"));
        assert_eq!(progress.rows_expected().unwrap_or(0), progress.rows_read(), "{clause}");
        (ids, progress.rows_read())
    };
    // A page has 50 rows.
    assert_eq!(scanned("WHERE id = 1234"), (vec![1234], 50));
    assert_eq!(scanned("WHERE id BETWEEN 999 AND 1000"), (vec![999, 1000], 100));
    assert_eq!(scanned("WHERE id IN (5, 5999) AND tensor_sum(t) = 0"), (vec![5, 5999], 100));
    assert_eq!(scanned("WHERE id > 6000"), (vec![], 0));
    assert_eq!(scanned("WHERE id IS NULL"), (vec![], 0));
    assert_eq!(scanned("WHERE id = 3 OR t['0'] = 4000"), (vec![3, 4000], ROWS));
    assert_eq!(scanned("LIMIT 2 OFFSET 5"), (vec![5, 6], 7));
    progress.reset();
    assert_eq!((integers(&session, "SELECT count(*) FROM v"), progress.rows_read()), (vec![ROWS], 0));
}

#[test]
fn errors_name_the_row_of_the_table_or_say_that_they_cannot() {
    let folder = numbered_files();
    let faulty = "tensor_cast(tensor_maximum(t - 4000, 0), 'uint8')";
    let named = "tensor_cast: row 4256: uint8 cannot hold the value 256";
    for threads in [1, 4] {
        let session = with_view(threads, folder.path());
        session.query("SET datafusion.execution.batch_size = 50");
        assert_eq!(session.refusal(&format!("SELECT {faulty} FROM v")), named);
        assert_eq!(session.refusal(&format!("SELECT tensor_sum_agg({faulty}) FROM v")), named);
        // A filter gathers batches as long as those of the scan, with other rows in them.
        let filtered = session.refusal(&format!("SELECT {faulty} FROM v WHERE id % 2 = 0"));
        assert!(filtered.contains("256 (rows count from 0 in a batch of"), "{filtered}");
    }
}

fn listing(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_failed_copy_leaves_nothing_new_and_the_old_file_whole() {
    let (folder, outputs) = (numbered_files(), tempfile::tempdir().unwrap());
    let session = with_view(2, folder.path());
    let copy = |query: &str, name: &str| format!("COPY ({query}) TO '{}'", outputs.path().join(name).display());
    session.query(&copy("SELECT t FROM v LIMIT 3", "old.parquet"));
    let before = listing(outputs.path());
    for name in ["old.parquet", "new.parquet", "new.npy", "new.arrow", "new.jsonl", "new.csv", "parts/"] {
        let message = session.refusal(&copy("SELECT tensor_cast(t * 6, 'int16') AS t FROM v", name));
        assert!(message.contains("row 5462: int16 cannot hold the value 32772"), "{message}");
        assert_eq!(listing(outputs.path()), before, "{name}");
    }
}

#[test]
fn written_files_have_standard_types_and_no_tags() {
    let (session, folder) = (Session::new(1), tempfile::tempdir().unwrap());
    let columns = "t, tensor(l) AS v, tensor_ragged(l) AS r, tensor_to_sparse(t) AS s, t[':0'] AS z, [t] AS nested, \
                   named_struct('t', t) AS member, array_reverse(t) AS stale, 1 AS part";
    let query = format!("SELECT {columns} FROM (SELECT tensor('[[1, 2], [3, 4]]') AS t, [1] AS l)");
    let copy = |query: &str, name: &str, clause: &str| {
        session.query(&format!("COPY ({query}) TO '{}' {clause}", folder.path().join(name).display()));
    };
    copy(&query, "own.parquet", "");
    copy(&format!("SELECT * EXCEPT (z) FROM ({query})"), "stock", "STORED AS PARQUET PARTITIONED BY (part)");
    let stock = std::fs::read_dir(folder.path().join("stock/part=1")).unwrap().next().unwrap().unwrap().path();
    for path in [folder.path().join("own.parquet"), stock] {
        let reader = ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(path).unwrap()).unwrap();
        assert_untagged(&format!("{:?} {:?}", reader.schema(), reader.parquet_schema()));
        assert_eq!(reader.schema().field(0).extension_type_name(), Some("arrow.fixed_shape_tensor"));
        assert_eq!(reader.schema().field(0).extension_type_metadata(), Some(r#"{"shape":[2,2]}"#));
    }
}

#[test]
fn files_of_one_shape_agree_however_their_metadata_is_spelt() {
    let (session, folder) = (Session::new(2), tempfile::tempdir().unwrap());
    for (part, metadata) in
        [r#"{"shape":[2]}"#, r#"{ "dim_names": null, "shape": [2], "permutations": [0] }"#].iter().enumerate()
    {
        let batch = numbered(part..part + 1);
        let mut fields: Vec<_> = batch.schema().fields().iter().map(|field| field.as_ref().clone()).collect();
        fields[1].metadata_mut().insert("ARROW:extension:metadata".into(), metadata.to_string());
        let schema = tensorcol::arrow::datatypes::Schema::new(fields);
        let batch = RecordBatch::try_new(schema.into(), batch.columns().to_vec()).unwrap();
        write_stock(&folder.path().join(format!("{part}.parquet")), &batch, 1);
    }
    assert_eq!(session.column(&format!("SELECT t * 2 FROM '{}'", folder.path().display())), ["[0, 0]", "[2, -2]"]);
}

#[test]
fn a_large_constant_stays_out_of_the_plan_text() {
    let (folder, session) = (numbered_files(), Session::new(2));
    let weights = format!("tensor('{:?}')", vec![[987_654, 1]; 200]);
    let query = format!("SELECT tensor_sum(t * {weights}) AS y FROM '{}' WHERE id % 2000 = 1", folder.path().display());
    assert_eq!(session.column(&query), [1, 2001, 4001].map(|id: i64| (id * 987_653 * 200).to_string()));
    let plan = session.runtime.block_on(session.plan(&query).unwrap().create_physical_plan()).unwrap();
    let text = tensorcol::datafusion::physical_plan::displayable(plan.as_ref()).indent(false).to_string();
    assert!(text.contains("<constant>") && !text.contains("987654"), "{text}");
}

/// The line of the scan in the physical plan.
fn scan_line(session: &Session, query: &str) -> String {
    let explained = session.query(query);
    let plans = explained.column(1).as_string::<i32>();
    plans.iter().flatten().flat_map(str::lines).find(|line| line.contains("DataSourceExec")).unwrap().into()
}

#[test]
fn explain_shows_files_columns_filters_and_what_was_pruned() {
    let folder = tempfile::tempdir().unwrap();
    for key in 0..3 {
        let inside = folder.path().join(format!("key={key}"));
        std::fs::create_dir(&inside).unwrap();
        write_stock(&inside.join("rows.parquet"), &numbered(key * 1000..key * 1000 + 1000), 250);
    }
    let session = with_view(2, folder.path());
    let query = "SELECT t FROM v WHERE key = 1 AND id >= 1750";
    let shown = scan_line(&session, &format!("EXPLAIN {query}"));
    let parts =
        ["key=1/rows.parquet\"]", "filters=[key = Int64(1), id >= Int64(1750)]", "rows=250", "columns=[id, t, key]"];
    assert!(parts.iter().all(|part| shown.contains(part)), "{shown}");
    let measured = scan_line(&session, &format!("EXPLAIN ANALYZE {query}"));
    let parts = [
        "output_rows=250",
        "output_bytes=",
        "elapsed_compute=",
        "files_pruned=3 total → 1 matched",
        "row_groups_pruned=12 total → 1 matched",
    ];
    assert!(parts.iter().all(|part| measured.contains(part)), "{measured}");

    let progress = sql::progress(&session.context).unwrap();
    for (filter, ids, read) in [
        ("key = 2", Vec::from_iter(2000..3000), 1000),
        ("key % 2 = 0 AND id < 10", Vec::from_iter(0..10), 50),
        ("key = 0 OR id >= 2750", Vec::from_iter((0..1000).chain(2750..3000)), 1250),
        ("key IS NULL", Vec::new(), 0),
    ] {
        progress.reset();
        assert_eq!(
            (integers(&session, &format!("SELECT id FROM v WHERE {filter}")), progress.rows_read()),
            (ids, read),
            "{filter}"
        );
    }

    let shuffled = session.query("EXPLAIN ANALYZE SELECT id FROM shuffled('v', 1)");
    let lines = shuffled.column(1).as_string::<i32>().value(0).lines();
    let ours: Vec<_> = lines.filter(|line| line.contains("Arrange") || line.contains("Scatter")).collect();
    assert!(
        ours.len() == 2
            && ours.iter().all(|line| line.contains("output_rows=3.00 K") && line.contains("time_with_inputs=")),
        "{ours:?}"
    );
}

#[test]
fn the_optimizer_learns_the_bounds_of_integers() {
    let folder = numbered_files();
    let session = with_view(2, folder.path());
    session.query("SET datafusion.explain.show_statistics = true");
    let shown = scan_line(&session, "EXPLAIN SELECT id FROM v");
    assert!(
        shown.contains("Rows=Exact(6000)") && shown.contains("Min=Inexact(Int64(0)) Max=Inexact(Int64(5999))"),
        "{shown}"
    );
}
