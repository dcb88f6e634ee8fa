//! tensorcol inside a user's own context, and through the DataFrame API.

use std::sync::Arc;

use tensorcol::arrow::array::{Array, ArrayRef, BooleanArray, Int64Array, RecordBatch};
use tensorcol::arrow::buffer::BooleanBuffer;
use tensorcol::arrow::datatypes::{DataType, Field, Schema};
use tensorcol::datafusion::datasource::MemTable;
use tensorcol::datafusion::logical_expr::{ColumnarValue, ExprFunctionExt, Volatility, create_udf};
use tensorcol::datafusion::prelude::{DataFrame, ParquetReadOptions, SessionConfig, SessionContext, col, lit};
use tensorcol::io::{ReadOptions, WriteOptions};
use tensorcol::sql::expr_fn::{tensor_flip, tensor_multiply, tensor_stack_agg, tensor_sum, tensor_type};
use tensorcol::{TensorArray, sql};

use super::{Session, cells, table, write_stock};

/// Two rows that count from 0 to 11.
fn grids(shape: [i64; 2]) -> RecordBatch {
    table(0, &TensorArray::from_values(2, &shape, (0..12).collect::<Vec<i32>>()).unwrap())
}

const FLIPPED: [&str; 2] = ["[[2, 1, 0], [5, 4, 3]]", "[[8, 7, 6], [11, 10, 9]]"];

fn installed() -> Session {
    let context = SessionContext::new();
    sql::install(&context).unwrap();
    Session::around(context)
}

#[test]
fn installing_keeps_what_the_context_had() {
    let context = SessionContext::new_with_config(SessionConfig::new().with_batch_size(77));
    let same = Arc::new(|arguments: &[ColumnarValue]| Ok(arguments[0].clone()));
    context.register_udf(create_udf("same", vec![DataType::Int64], DataType::Int64, Volatility::Immutable, same));
    context.register_batch("before", grids([2, 3])).unwrap();
    sql::install(&context).unwrap();
    let rules = context.state().analyzer().rules.len();
    sql::install(&context).unwrap();
    assert_eq!((context.state().analyzer().rules.len(), context.copied_config().batch_size()), (rules, 77));
    context.register_batch("after", grids([3, 2])).unwrap();

    let session = Session::around(context);
    assert_eq!(session.column("SELECT tensor_flip(t, 1) FROM before WHERE same(id) >= 0"), FLIPPED);
    assert_eq!(session.column("SELECT t['0'] * 2 FROM after"), ["[0, 2]", "[12, 14]"]);
    assert_mixing(&session.refusal("SELECT t FROM before UNION ALL SELECT t FROM after"));
}

fn assert_mixing(message: &str) {
    assert!(message.contains("[2, 3]") && message.contains("[3, 2]"), "{message}");
}

#[test]
fn the_contexts_own_sql_method_keeps_and_guards_shapes() {
    let session = installed();
    session.context.register_batch("wide", grids([2, 3])).unwrap();
    session.context.register_batch("tall", grids([3, 2])).unwrap();
    let run = |query: &str| session.runtime.block_on(async { session.context.sql(query).await?.collect().await });
    let refusal = |query: &str| sql::describe_error(&run(query).unwrap_err());

    assert_eq!(run("SELECT * FROM wide").unwrap(), [grids([2, 3])]);
    assert_mixing(&refusal("INSERT INTO wide SELECT id, t FROM tall"));
    run("INSERT INTO wide SELECT id, tensor_flip(t, 1) FROM wide").unwrap();
    assert_eq!(session.column("SELECT t FROM wide")[2..], FLIPPED);
    run("PREPARE total(TENSOR(int64, 2, 3)) AS SELECT tensor_sum($1, 0)").unwrap();
    assert_eq!(cells(&run("EXECUTE total(tensor('[[1, 2, 3], [4, 5, 6]]'))").unwrap()[0], 0), ["[5, 7, 9]"]);
    assert_mixing(&refusal("EXECUTE total(tensor('[[1, 2], [3, 4], [5, 6]]'))"));
    let flat = refusal("EXECUTE total([1, 2, 3, 4, 5, 6])");
    assert!(flat.contains("tensor("), "{flat}");
}

#[test]
fn data_frames_over_batches() {
    let session = installed();
    let frame = |shape| session.context.read_batch(grids(shape)).unwrap();
    let first = |frame: DataFrame| cells(&session.collect(frame).unwrap(), 0);

    assert_eq!(session.collect(frame([2, 3])).unwrap(), grids([2, 3]));
    assert_eq!(first(frame([2, 3]).select([tensor_flip([col("t"), lit(1)])]).unwrap()), FLIPPED);
    let doubled = tensor_type([tensor_multiply([col("t"), lit(2i64)])]);
    assert_eq!(first(frame([2, 3]).select([doubled]).unwrap()), [r#""fixed int32 [2, 3]""#; 2]);
    let large = frame([2, 3]).filter(tensor_sum([col("t")]).gt(lit(15))).unwrap();
    assert_eq!(first(large), ["1"]);

    let stacked = tensor_stack_agg([tensor_sum([col("t"), lit(1)])]).order_by(vec![col("id").sort(false, true)]);
    let stacked = frame([2, 3]).aggregate(vec![], vec![stacked.build().unwrap()]).unwrap();
    assert_eq!(first(stacked), ["[[21, 30], [3, 12]]"]);

    let twice = frame([2, 3]).union(frame([2, 3])).unwrap().select([tensor_flip([col("t"), lit(1)])]).unwrap();
    assert_eq!(first(twice), [FLIPPED, FLIPPED].concat());
    let mixed = frame([2, 3]).union(frame([3, 2])).and_then(|mixed| session.collect(mixed));
    assert_mixing(&sql::describe_error(&mixed.unwrap_err()));
}

#[test]
fn datafusions_own_parquet_scan_keeps_the_shape() {
    let (session, folder) = (installed(), tempfile::tempdir().unwrap());
    let path = folder.path().join("grids.parquet");
    write_stock(&path, &grids([2, 3]), 1);
    let (path, options) = (path.to_str().unwrap(), ParquetReadOptions::default);
    session.runtime.block_on(session.context.register_parquet("grids", path, options())).unwrap();
    assert_eq!(session.column("SELECT coalesce(t, t)[':, ::-1'] FROM grids"), FLIPPED);
    assert_eq!(session.column("SELECT id FROM grids WHERE id = 1 AND tensor_sum(t) = 51"), ["1"]);

    let frame = session.runtime.block_on(session.context.read_parquet(path, options())).unwrap();
    assert_eq!(cells(&session.collect(frame.select([tensor_flip([col("t"), lit(1)])]).unwrap()).unwrap(), 0), FLIPPED);
}

#[test]
fn files_as_data_frames() {
    let (session, folder) = (installed(), tempfile::tempdir().unwrap());
    let path = folder.path().join("grids.arrow");
    let frame = session.context.read_batch(grids([2, 3])).unwrap();
    assert_eq!(session.runtime.block_on(sql::write(frame, &path, &WriteOptions::default())).unwrap(), 2);
    let files = sql::file_table([path], &ReadOptions::default()).unwrap();
    assert_eq!(session.collect(session.context.read_table(files).unwrap()).unwrap(), grids([2, 3]));
}

/// The stored shape is [2, 3], so the logical tensor is its transpose.
#[test]
fn a_stored_permutation_is_applied_and_axis_names_follow() {
    let (session, plain) = (installed(), grids([2, 3]));
    let metadata = r#"{"shape": [2, 3], "dim_names": ["a", "b"], "permutation": [1, 0]}"#;
    let mut field = plain.schema().field(1).clone();
    field.metadata_mut().insert("ARROW:extension:metadata".into(), metadata.into());
    let batch = RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![plain.column(1).slice(1, 1)]).unwrap();
    session.context.register_batch("turned", batch).unwrap();

    let result = session.query("SELECT coalesce(t, t) AS t FROM turned");
    assert_eq!(cells(&result, 0), ["[[6, 9], [7, 10], [8, 11]]"]);
    let tensors = TensorArray::try_new(result.schema().field(0), result.column(0)).unwrap();
    assert_eq!(tensors.tensor_type().dim_names().unwrap(), ["b", "a"]);
    assert!(session.refusal("INSERT INTO turned SELECT * FROM turned").contains("permutation"));
}

#[test]
fn a_sliced_batch_gives_its_own_rows() {
    let session = installed();
    let lists = session.query("SELECT * FROM (VALUES ([1, 2]), ([3, 4]), ([5, 6])) AS v(l)");
    session.context.register_batch("lists", lists.slice(1, 2)).unwrap();
    assert_eq!(session.column("SELECT CAST(l AS TENSOR(int64, 2)) FROM lists"), ["[3, 4]", "[5, 6]"]);
    session.context.register_batch("grids", grids([2, 3]).slice(1, 1)).unwrap();
    assert_eq!(session.column("SELECT tensor_flip(t, 1) FROM grids"), FLIPPED[1..]);
}

/// Past 2^32 elements Arrow's `take` would give the wrong rows. The batches here share one buffer.
#[test]
fn a_join_refuses_to_hold_more_than_arrow_can_address() {
    let session = Session::new(1);
    let flags: ArrayRef = Arc::new(BooleanArray::from(BooleanBuffer::new_unset(1 << 27)));
    let batch = table(0, &TensorArray::from_flat(1, &[-1], &flags).unwrap());
    let huge = MemTable::try_new(batch.schema(), vec![vec![batch; 33]]).unwrap();
    session.context.register_table("huge", Arc::new(huge)).unwrap();
    session.query("SET datafusion.optimizer.join_reordering = false");
    let message = session.refusal("SELECT t FROM huge JOIN (VALUES (1), (2)) AS v(id) USING (id)");
    assert!(message.contains("2^32 elements") && message.contains("31 rows"), "{message}");
}

#[test]
fn queries_without_tensors_give_what_datafusion_gives() {
    let (stock, ours) = (Session::around(SessionContext::new()), installed());
    let values = "(1, 'a', [1, 2], 1.5), (2, NULL, [], -2.0), (3, 'b', NULL, NULL), (4, 'a', [3, NULL], 0.0)";
    let queries = [
        "SELECT id + 1, x / 2, id / 2, -id, s || 'x', l, l[1], l[1:1] FROM v ORDER BY id",
        "SELECT l = [1, 2] AS a, l < [2] AS b, l || [9] AS c, array_reverse(l) AS d FROM v ORDER BY id",
        "SELECT [1, 2.5] AS a, [[1], [2, 3]] AS b, ['a', NULL] AS c, [] AS d, [id, 1] AS e FROM v ORDER BY id",
        "SELECT coalesce(l, [0]) AS a, CASE WHEN id > 2 THEN l ELSE [7.5] END AS b FROM v ORDER BY id",
        "SELECT nvl(s, 'none'), ifnull(x, 0), nvl(x, 'none'), ifnull(NULL, id) FROM v ORDER BY id",
        "SELECT s, count(*), sum(x), array_agg(id ORDER BY id DESC) FROM v GROUP BY s ORDER BY s",
        "SELECT a.id, b.l FROM v AS a LEFT JOIN v AS b ON a.id = b.id + 1 ORDER BY 1",
        "SELECT id, lag(x, 1, 0) OVER (ORDER BY id), sum(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM v ORDER BY id",
        "SELECT id FROM v WHERE x > (SELECT min(x) FROM v) AND s IN (SELECT s FROM v WHERE id = 1) ORDER BY id",
        "SELECT unnest(l) AS n FROM v UNION SELECT id FROM v ORDER BY n",
        "SELECT named_struct('data', l)['data'] AS a, CAST(l AS DOUBLE[]) AS b, TRY_CAST(s AS INT) AS c FROM v ORDER BY id",
        "SELECT arrow_cast(l, 'FixedSizeList(2, Int64)')[2] AS a FROM v WHERE id = 1",
        "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 4) SELECT * FROM r ORDER BY n",
        "DESCRIBE v",
    ];
    for session in [&stock, &ours] {
        session.query(&format!("CREATE TABLE v AS SELECT * FROM (VALUES {values}) AS v(id, s, l, x)"));
    }
    for query in queries {
        assert_eq!(ours.query(query), stock.query(query), "{query}");
    }
}

#[test]
fn external_tables_without_tensors_ignore_differing_footers() {
    let (session, folder) = (installed(), tempfile::tempdir().unwrap());
    for part in 0..2 {
        let schema = Schema::new(vec![Field::new("id", DataType::Int64, false)]);
        let schema = schema.with_metadata([("written".into(), part.to_string())].into());
        let ids: ArrayRef = Arc::new(Int64Array::from(vec![part + 1]));
        let batch = RecordBatch::try_new(schema.into(), vec![ids]).unwrap();
        write_stock(&folder.path().join(format!("{part}.parquet")), &batch, 1);
    }
    session.query(&format!("CREATE EXTERNAL TABLE e STORED AS PARQUET LOCATION '{}/'", folder.path().display()));
    assert_eq!(session.column("SELECT sum(id) FROM e"), ["3"]);
}
