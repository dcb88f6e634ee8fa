//! The faults that `src/sql/guard/inherited` cures. Once DataFusion has mended one, its test fails, and its cure can go.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tensorcol::arrow::array::{ArrayRef, Int64Array, RecordBatch, StructArray};
use tensorcol::datafusion::prelude::{SessionConfig, SessionContext};

use super::{Session, cells};

const TABLES: &str = "CREATE TABLE a(k BIGINT, v BIGINT) AS VALUES (1, 30), (2, 10), (2, 20); \
    CREATE TABLE b(k BIGINT, v BIGINT) AS VALUES (2, 5), (3, 5), (NULL, 99)";

/// The first column of the last statement, or the error.
fn answer(context: SessionContext, script: &str) -> Result<String, String> {
    let labels: ArrayRef = Arc::new(Int64Array::from(vec![7, 8]));
    let members = StructArray::try_from(vec![("label", labels)]).unwrap().into_parts();
    let masked: ArrayRef = Arc::new(StructArray::new(members.0, members.1, Some(vec![true, false].into())));
    let empty: ArrayRef = Arc::new(StructArray::new_empty_fields(2, None));
    context.register_batch("nested", RecordBatch::try_from_iter([("s", masked), ("o", empty)]).unwrap()).unwrap();
    let (is_ours, session) = (tensorcol::sql::progress(&context).is_some(), Session::around(context));
    let run = |statement: &str| {
        let frame =
            if is_ours { session.plan(statement) } else { session.runtime.block_on(session.context.sql(statement)) };
        frame.and_then(|frame| session.collect(frame)).map_err(|error| error.to_string())
    };
    let last = || TABLES.split(';').chain(script.split(';')).try_fold(None, |_, statement| run(statement).map(Some));
    let batch = catch_unwind(AssertUnwindSafe(last)).map_err(|_| "a panic")??.unwrap();
    Ok(cells(&batch, 0).join(" "))
}

fn stock() -> SessionContext {
    SessionContext::new_with_config(SessionConfig::new().with_target_partitions(2))
}

#[track_caller]
fn assert_cured(script: &str, right: &str) {
    assert_eq!(answer(Session::new(2).context, script).as_deref(), Ok(right));
    assert_ne!(answer(stock(), script).as_deref(), Ok(right), "DataFusion needs this cure no more");
}

#[track_caller]
fn assert_refused(script: &str, advice: &str, right: &str) {
    let refusal = answer(Session::new(2).context, script).unwrap_err();
    assert!(refusal.contains(advice), "{refusal}");
    assert_ne!(answer(stock(), script).as_deref(), Ok(right), "DataFusion needs this refusal no more");
}

#[test]
fn a_key_is_not_unique_after_unnest() {
    let repeated = "(SELECT k, unnest(array_agg(v)) AS v FROM a GROUP BY k)";
    assert_cured(&format!("SELECT DISTINCT k FROM {repeated} ORDER BY k"), "1 2");
    assert_cured(
        &format!(
            "SELECT count(*) FROM b WHERE k = 2 AND 2 = (SELECT count(*) FROM (SELECT DISTINCT k FROM {repeated}))"
        ),
        "1",
    );
}

#[test]
fn nothing_shows_beneath_a_null() {
    assert_cured("SELECT s.label FROM nested", "7 null");
    assert_cured("SELECT unnest(s) FROM nested", "7 null");
    assert_cured("SELECT array_append(nullif(l, [2]), 9) FROM (SELECT [k] AS l FROM a)", "[1, 9] [9] [9]");
}

#[test]
fn the_length_of_bytes_counts_bytes() {
    assert_cured("SELECT length(x'c3a9') * 10 + length('é')", "21");
    assert_cured("SELECT octet_length(x'ffd8ff') * 10 + octet_length('é')", "32");
    for kind in ["LargeBinary", "BinaryView", "FixedSizeBinary(2)", "Dictionary(Int32, Binary)"] {
        assert_cured(&format!("SELECT length(arrow_cast(column1, '{kind}')) FROM VALUES (x'ffd8'), (NULL)"), "2 null");
    }
}

#[test]
fn a_list_is_not_taken_for_its_printed_form() {
    assert_refused("SELECT length([10, 20, 30])", "array_length", "3");
    assert_refused("SELECT octet_length(s) FROM nested", "member of a struct", "8 null");
    assert_refused("SELECT reverse([1, 2])", "array_reverse", "[2, 1]");
}

#[test]
fn text_functions_still_take_text_nulls_and_parameters() {
    let ours = |script: &str| answer(Session::new(2).context, script);
    for (function, right) in [("length", "2"), ("char_length", "2"), ("octet_length", "3"), ("reverse", r#""bé""#)] {
        for null in ["NULL", "column1", "CAST(NULL AS TEXT)"] {
            assert_eq!(ours(&format!("SELECT {function}({null}) FROM VALUES (NULL)")).as_deref(), Ok("null"));
        }
        for kind in ["Utf8", "LargeUtf8", "Utf8View"] {
            let query = format!("SELECT {function}(arrow_cast(column1, '{kind}')) FROM VALUES ('éb')");
            assert_eq!(ours(&query).as_deref(), Ok(right));
        }
        assert_eq!(ours(&format!("PREPARE p AS SELECT {function}($1); EXECUTE p('éb')")).as_deref(), Ok(right));
        assert!(!ours(&format!("SELECT {function}('a', 'b')")).unwrap_err().contains("bug"));
    }
    assert_eq!(ours("PREPARE p AS SELECT length($1); EXECUTE p(x'c3a9')").as_deref(), Ok("2"));
}

#[test]
fn a_nan_is_above_every_number() {
    assert_cured("SELECT -(k * 0.0 / 0) < 0 OR k * 0.0 / 0 < 0 FROM a", "false false false");
}

#[test]
fn the_extremes_of_a_group_may_be_infinite() {
    assert_cured("SELECT min(v / 0.0) FROM a WHERE k = 2 GROUP BY k", r#""inf""#);
}

#[test]
fn a_join_by_name_keeps_its_key() {
    assert_cured("SELECT k FROM a RIGHT JOIN b USING (k) ORDER BY k", "2 2 3 null");
    assert_cured("SELECT k FROM a FULL JOIN b USING (k) WHERE k IN (1, 3) AND a.k IS NULL", "3");
    assert_cured("SELECT * FROM a NATURAL FULL JOIN b ORDER BY v, k", "2 3 2 2 1 null");
}

#[test]
fn a_bare_key_is_that_of_its_own_join() {
    assert_cured("SELECT a.v FROM a LEFT JOIN b USING (k) WHERE k IN (1, 3)", "30");
    for joined in ["b JOIN b AS c USING (k)", "b NATURAL JOIN b AS c", "b FULL JOIN b AS c USING (k)"] {
        assert_cured(&format!("SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM {joined} WHERE k = 3)"), "3");
    }
    assert_cured("SELECT count(*) FROM a WHERE k IN (SELECT k FROM b JOIN b AS c USING (k))", "2");
    let unclear = "SELECT count(*) FROM a WHERE EXISTS (SELECT 1 FROM b JOIN b AS c ON b.k = c.k WHERE k = 3)";
    assert_refused(unclear, "write b.k or c.k", "3");
    assert_cured("SELECT DISTINCT z FROM (a JOIN b USING (k)) AS s(x, y, z)", "5");
}

#[test]
fn an_aggregate_of_no_rows_gives_a_row() {
    let own = "FROM b WHERE b.k = a.k";
    assert_refused(&format!("SELECT (SELECT count(*) IS NULL {own}) FROM a WHERE k = 1"), "constant", "false");
    assert_refused(&format!("SELECT c FROM a, LATERAL (SELECT 7 c, max(b.v) {own}) l WHERE k = 1"), "constant", "7");
    assert_refused(&format!("SELECT (SELECT sum(n) FROM (SELECT count(*) n {own})) FROM a WHERE k = 1"), "GROUP", "0");
}

#[test]
fn a_change_hits_only_its_rows() {
    assert_cured("DELETE FROM a WHERE 1 = 0; SELECT count(*) FROM a", "3");
    assert_cured("UPDATE a SET v = k + v, k = k + v + 1 WHERE k = 1; SELECT sum(k + v) FROM a", "97");
    assert_refused("DELETE FROM a WHERE k IN (SELECT 1); SELECT count(*) FROM a", "CREATE OR REPLACE", "2");
    assert_refused("DELETE FROM a LIMIT 1; SELECT count(*) FROM a", "CREATE OR REPLACE", "2");
    assert_refused("EXPLAIN DELETE FROM a; SELECT count(*) FROM a", "explain a SELECT", "3");
}

#[test]
fn set_operations_count_copies() {
    assert_cured("SELECT k FROM a EXCEPT ALL SELECT k FROM b ORDER BY k", "1 2");
    assert_cured("SELECT k FROM a INTERSECT ALL SELECT k FROM b", "2");
}

#[test]
fn subqueries_follow_sql() {
    assert_cured("SELECT v FROM a WHERE v >= ALL (SELECT v FROM a)", "30");
    assert_cured("SELECT v FROM a WHERE k NOT IN (SELECT b.k FROM b WHERE b.v < a.v)", "30");
    assert_cured("SELECT count(*) FROM a WHERE v < 0 OR k NOT IN (SELECT k FROM b)", "0");
    assert_refused("SELECT v FROM a WHERE 0 IN (SELECT count(*) FROM b WHERE b.k = a.k)", "GROUP BY", "30");
}

#[test]
fn a_filter_keeps_to_its_own_columns() {
    let joined =
        "a AS x FULL JOIN a AS y ON x.k = y.k JOIN b ON (x.v IS DISTINCT FROM y.v) AND y.k NOT IN (0, 4, 5, 6)";
    assert_cured(&format!("SELECT count(y.v) FROM {joined}"), "6");
}

#[test]
fn nulls_match_only_where_that_was_asked() {
    assert_cured("SELECT count(*) FROM b x JOIN b y ON x.k = y.k JOIN b z ON (x.v IS NOT DISTINCT FROM z.v)", "4");
    assert_cured("SELECT count(*) FROM b x JOIN b y ON (x.k IS NOT DISTINCT FROM y.k) JOIN b z ON x.v = z.v", "5");
}

#[test]
fn is_distinct_from_binds_tighter_than_and() {
    assert_cured("SELECT true IS DISTINCT FROM true AND false", "false");
    assert_cured("SELECT false AND NOT k IS NOT DISTINCT FROM 2 AND true OR v = 10 FROM a", "false true false");
}

#[test]
fn empty_objects_can_be_grouped() {
    assert_cured("SELECT DISTINCT o FROM nested", "{}");
}

#[test]
fn a_constant_without_items_keeps_the_rows() {
    let empty = "arrow_cast(CAST([] AS BIGINT[]), 'FixedSizeList(0, Int64)')";
    assert_cured(&format!("SELECT k, {empty} FROM a"), "1 2 2");
}

#[test]
fn a_recursive_step_is_not_truncated() {
    let halving =
        "WITH RECURSIVE r(n, x) AS (SELECT 0, 1 UNION ALL SELECT n + 1, x * 0.5 FROM r WHERE n < 1) SELECT x FROM r";
    assert_refused(halving, "start with floats", "1.0 0.5");
}

#[test]
fn one_sort_does_not_reorder_its_neighbours() {
    let beside = "SELECT row_number() OVER () AS n, v, count(*) OVER (PARTITION BY v) AS c FROM a";
    assert_cured(&format!("SELECT n * c FROM ({beside}) ORDER BY v"), "2 3 1");
    let both = "SELECT array_agg(v) AS given, array_agg(k ORDER BY v) AS sorted FROM a";
    assert_cured(&format!("SELECT array_concat(given, sorted) FROM ({both})"), "[30, 10, 20, 2, 2, 1]");
    assert_cured("SELECT array_agg(v) FROM (SELECT v FROM a ORDER BY v)", "[10, 20, 30]");
}

#[test]
fn structs_order_a_window_and_pass_nvl2() {
    assert_cured("SELECT count(*) OVER (ORDER BY struct(k)) AS n FROM a ORDER BY n", "1 3 3");
    assert_cured("SELECT nvl2(k, [1], [2]) FROM b", "[1] [1] [2]");
}

#[test]
fn a_constant_is_sorted_once_an_outer_join_has_added_nulls() {
    let joined = "b LEFT JOIN (SELECT * FROM a WHERE v = 10) t ON t.k = b.k";
    assert_cured(&format!("SELECT t.v FROM {joined} ORDER BY t.v NULLS FIRST"), "null null 10");
    let joined = "(SELECT k, 7 AS c FROM a) t RIGHT JOIN b ON t.k = b.k";
    assert_cured(&format!("SELECT c FROM {joined} ORDER BY c NULLS FIRST"), "null null 7 7");
}

#[test]
fn a_constant_is_sorted_once_grouping_sets_have_added_nulls() {
    let sets = "(SELECT value AS k, 7 AS c FROM range(5)) GROUP BY GROUPING SETS ((k), (c, k))";
    assert_cured(&format!("SELECT c, k FROM {sets} ORDER BY c, k"), "7 7 7 7 7 null null null null null");
}

#[test]
fn having_is_not_lost_from_a_correlated_total() {
    let totals = "LATERAL (SELECT sum(a.v) FROM a WHERE a.k = b.k HAVING count(*) > 1) AS side(n)";
    assert_refused(&format!("SELECT n FROM b, {totals}"), "HAVING without GROUP BY", "30");
}

#[test]
fn the_first_groups_may_pass_a_nan() {
    let values = "(VALUES (CAST('NaN' AS DOUBLE)), (2.0), (1.0), (0.0)) AS t(x)";
    assert_cured(&format!("SELECT DISTINCT x FROM {values} ORDER BY x LIMIT 2"), "0.0 1.0");
}
