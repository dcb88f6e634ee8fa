use super::{Folder, assert_has};

const MAIN_JOB: &str =
    "SELECT label, tensor_mean_agg(image) AS mean FROM 'digits.parquet' GROUP BY label ORDER BY label";

#[test]
fn the_main_job_prints_ten_readable_tensors() {
    let table = Folder::new().sql("", MAIN_JOB).success();
    // NumPy's first line for the zeros, with precision=4 and suppress=True.
    let first_line = "[[ 0.      0.0225  4.1854 13.0955 11.2978  2.927   0.0337  0.    ]";
    assert_has(&table, &["fixed float64 [8, 8]", first_line, "\n10 rows\n"]);
    assert_eq!(table.matches("[[").count(), 10);
    assert_eq!(table.lines().filter(|line| line.contains(" [") && line.contains('.')).count(), 80);
}

#[test]
fn the_main_job_agrees_with_numpy_at_any_thread_count() {
    let centres =
        [0.140449, 13.862637, 12.096045, 14.273224, 7.353591, 8.972527, 3.883978, 12.134078, 13.321839, 13.227778];
    for threads in [1, 3] {
        let lines =
            Folder::new().sql(&format!("--format jsonl --threads {threads} --memory-limit 64MB"), MAIN_JOB).success();
        assert_eq!(lines.lines().count(), 10);
        for (line, centre) in lines.lines().zip(centres) {
            let row: serde_json::Value = serde_json::from_str(line).unwrap();
            assert!((row["mean"][3][4].as_f64().unwrap() - centre).abs() < 1e-6, "{line}");
        }
    }
}

#[test]
fn a_table_has_types_nulls_and_cells_of_several_lines() {
    let query =
        "SELECT n, CASE WHEN n = 1 THEN tensor('[[1, 2], [3, 40]]') END AS t FROM (VALUES (1), (20)) v(n) ORDER BY n";
    let expected = "\
+-------+--------------------+
| n     | t                  |
| int64 | fixed int64 [2, 2] |
+-------+--------------------+
|     1 | [[ 1  2]           |
|       |  [ 3 40]]          |
|       |                    |
|    20 | NULL               |
+-------+--------------------+
2 rows
";
    assert_eq!(Folder::new().sql("", query).success(), expected);
}

#[test]
fn tensors_are_shortened_and_keep_their_shape_in_sight() {
    let folder = Folder::new();
    assert_has(&folder.sql("", "SELECT tensor_full([5000], 7) AS t").success(), &["[5000]", "[7 7 7 ... 7 7 7]"]);
    assert_has(&folder.sql("", "SELECT tensor_full([9, 9, 9], 7) AS t").success(), &["[[[7 7 ... 7 7] "]);
    let variable = "SELECT CAST('[[1, 2, 3]]' AS TENSOR(int8, NULL, 3)) AS t";
    assert_has(&folder.sql("", variable).success(), &["variable int8", "[[1 2 3]]", "shape [1, 3]"]);
    let nested = "SELECT named_struct('grid', tensor('[[1], [2]]'), 'n', 5) AS s";
    assert_has(&folder.sql("", nested).success(), &["| grid: [[1]  |", "|        [2]] |", "| n: 5 "]);
}

#[test]
fn a_long_table_is_cut_and_says_how_to_get_the_rest() {
    let (folder, query) = (Folder::new(), "SELECT id FROM 'digits.parquet'");
    let cut = folder.sql("", query).success();
    assert_has(&cut, &["|    39 |\n+--", "Cut after 40 rows", "--max-rows all"]);
    assert_has(&folder.sql("--max-rows all", query).success(), &["|  1796 |\n+--", "\n1797 rows\n"]);
    assert_has(&folder.sql("--max-rows 1797", query).success(), &["\n1797 rows\n"]);
    assert_has(&folder.sql("", &format!("{query} WHERE id < 0")).success(), &["| id ", "\n0 rows\n"]);
}

#[test]
fn control_characters_in_data_do_not_reach_the_terminal() {
    assert_has(&Folder::new().sql("", "SELECT chr(27) || '[2J' AS text").success(), &[r"| \u{1b}[2J |"]);
}

#[test]
fn jsonl_and_csv_print_every_row_in_order_and_in_full() {
    let folder = Folder::new();
    assert_eq!(folder.ids("digits.parquet"), (0..1797).collect::<Vec<_>>());
    let query = r#"SELECT NULL AS a, 'x,"y"' AS "B", tensor('[1.5, "NaN"]') AS t, tensor_sparse([1], [2], 5) AS s"#;
    let row = serde_json::json!({
        "a": null, "B": "x,\"y\"", "t": [1.5, "NaN"], "s": {"shape": [5], "indices": [1], "values": [2]},
    });
    assert_eq!(folder.rows(query), [row]);
    let csv = folder.sql("--format CSV", r#"SELECT 'x,"y"' AS "B", tensor('[1, 2]') AS t"#).success();
    assert_eq!(csv, "B,t\n\"x,\"\"y\"\"\",\"[1, 2]\"\n");
}

#[test]
fn statements_come_from_the_argument_a_file_or_a_pipe_and_only_queries_print() {
    let folder = Folder::new();
    let script = "-- a comment; with a semicolon\r\nCREATE TABLE t AS SELECT 1 AS n;\r\nINSERT INTO t VALUES (2);\r\n\r\n\
                  COPY t TO 'é t.parquet';\r\nselect sum(n) AS total FROM 'é t.parquet';\r\nSELECT ';' AS mark;\r\n";
    let expected = "total\n3\nmark\n\";\"\n";
    folder.write("my script.sql", &format!("\u{feff}{script}"));
    assert_eq!(folder.sql("--format csv", script).success(), expected);
    assert_eq!(folder.run_with_input(&["sql", "--format=csv", "--file", "my script.sql"], "").success(), expected);
    assert_eq!(folder.run_with_input(&["sql", "--format=csv"], script).success(), expected);
}

#[test]
fn the_first_error_ends_a_script() {
    let folder = Folder::new();
    let outcome =
        folder.sql("", "SELECT tensor_flip(image, 2) FROM 'digits.parquet'; COPY (SELECT 1 AS n) TO 'later.parquet'");
    outcome.fails(1, &["error: tensor_flip: axis 2 is out of range for shape [8, 8]\n"]);
    assert_eq!(folder.names(), ["digits.parquet"]);
}

#[test]
fn bad_arguments_and_files_are_named() {
    let folder = Folder::new();
    folder.write("cut.parquet", "PAR1 and no more");
    folder.sql("", "SELECT * FROM 'cut.parquet'").fails(1, &["cut.parquet"]);
    folder.sql("", "SELECT * FROM 'absent.parquet'").fails(1, &["absent.parquet"]);
    folder.sql("", "SELEKT 1").fails(1, &["SELEKT"]);
    folder.run("sql --file absent.sql").fails(1, &["absent.sql"]);
    folder.run("sql --formt").fails(2, &["--formt"]);
    folder.sql("--threads 0", "SELECT 1").fails(2, &["--threads"]);
    folder.sql("--memory-limit lots", "SELECT 1").fails(2, &["512MB", "lots"]);
}

#[test]
fn chains_too_long_to_plan_are_refused() {
    let folder = Folder::new();
    let run = |script: String| folder.run_with_input(&["sql", "--format", "csv"], &script);
    let sum = |terms| format!("SELECT {} AS total", vec!["1"; terms].join(" + "));
    assert_eq!(run(sum(100)).success(), "total\n100\n");
    for script in [sum(5000), format!("EXPLAIN {}", sum(1001)), format!("COPY ({}) TO 'sum.parquet'", sum(1001))] {
        run(script).fails(1, &["deeper than the limit of 1000"]);
    }
    run(vec!["SELECT 1"; 2000].join(" UNION ALL ")).fails(1, &["more queries", "the limit of 500"]);
    run(format!("SELECT {}", "1+".repeat(300_000))).fails(1, &["deeper than the limit of 1000"]);
    run(format!("SELECT {}1", "CASE WHEN true THEN 1 END + ".repeat(20_000))).fails(1, &["limit of 1000"]);
    let casts = [format!("INT{}", "[]".repeat(20_000)), "ARRAY<".repeat(20_000), "STRUCT<a INT, b ".repeat(20_000)];
    for script in casts.map(|kind| format!("SELECT CAST(1 AS {kind})")).into_iter().chain(["EXPLAIN ".repeat(3000)]) {
        run(script).fails(1, &["nests deeper than the limit of 100"]);
    }
}
