//! Queries give on a cluster what they give on one machine.

use tensorcol::functions;

use super::{Cluster, assert_same, with_parts, write_wide};
use crate::cli::Folder;
use crate::sql::Session;
use crate::sql::scripts::{Route, run_scripts};

#[test]
fn the_sql_files_give_the_same_results() {
    let cluster = Cluster::new();
    run_scripts(Route::Cluster(cluster.address));
    cluster.assert_all_worked(1);
}

#[test]
fn every_function_runs_on_executors() {
    let (cluster, session) = (Cluster::new(), Session::new(1));
    tensorcol::cluster::install(&session.context, &cluster.address.to_string()).unwrap();
    // The client would work out the examples while planning, since their arguments are constants.
    assert!(session.context.remove_optimizer_rule("simplify_expressions"));
    for spec in functions::all().filter(|spec| spec.name() != "tensor_tokenize") {
        let (example, call) = (spec.example(), format!("{}(", spec.name()));
        let plan = session.plan(&example).unwrap().into_optimized_plan().unwrap().to_string();
        assert!(plan.contains(&call) || example.contains(&format!("FROM {call}")), "{plan}");
        assert_eq!(session.column(&example), [spec.example_result()], "{example}");
    }
}

#[test]
fn a_tokenizer_is_found_from_the_clients_folder() {
    let folder = with_parts();
    let model = r#"{"type": "WordLevel", "vocab": {"?": 0, "1": 5, "2": 6}, "unk_token": "?"}"#;
    folder.write("words.json", &format!(r#"{{"version": "1.0", "model": {model}}}"#));
    let query = "SELECT tensor_tokenize(CAST(label AS TEXT), 'words.json') AS t FROM 'parts/' WHERE id % 1000 < 3";
    assert!(Cluster::new().agrees(&folder, query).starts_with("{\"t\": [0]}\n{\"t\": [5]}\n{\"t\": [6]}\n"));
}

#[test]
fn rows_keep_their_order_across_tasks() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    assert_eq!(cluster.agrees(&folder, "SELECT * FROM 'parts/'").lines().count(), 1797);
    assert_eq!(cluster.executors.iter().map(|executor| executor.tasks(1)).collect::<Vec<_>>(), [2, 2]);
    let queries = [
        "SELECT id, tensor_sum(image['::2']) AS ink FROM 'parts/*.parquet' WHERE label <> 3",
        "SELECT id FROM 'parts/' WHERE label = 3 LIMIT 70 OFFSET 50",
        "SELECT id FROM 'parts/' WHERE id > 1500 UNION ALL SELECT label FROM 'digits.parquet' UNION ALL SELECT 7",
        "SELECT id, unnest(tensor_unstack(image)) AS line FROM 'parts/' WHERE id % 100 = 0",
        "SELECT id, row_number() OVER () AS number FROM 'parts/'",
        "SELECT tensor_stack_agg(image['3, 3:5']) AS stacked FROM 'parts/'",
        "SELECT id, tensor_sum(image * (SELECT tensor_max_agg(image) FROM 'parts/')) AS score FROM 'parts/'",
        "SELECT id FROM 'parts/' WHERE id > (SELECT max(id) FROM 'parts/' WHERE label < (SELECT avg(label) FROM 'parts/'))",
        "SELECT * FROM shuffled('parts/', 7)",
        "SELECT id FROM shuffled('parts/', 7, 'order=numpy') LIMIT 5",
        "SELECT id FROM shuffled('parts/', 7) WHERE label = 1",
        "CREATE VIEW few AS SELECT * FROM shuffled('parts/', 7, 'axes=[0, 2]') WHERE label = 1",
        "SELECT * FROM shuffled('few', 8)",
        "CREATE VIEW odd AS SELECT * FROM 'parts/' WHERE label % 2 = 1; SELECT * FROM shuffled('odd', 3)",
        "CREATE VIEW once AS SELECT * FROM shuffled('parts/', 1); SELECT id FROM shuffled('once', 2)",
        "CREATE VIEW best AS SELECT id FROM 'parts/' ORDER BY label, id; SELECT id FROM shuffled('best', 2)",
        "CREATE VIEW lines AS SELECT tensor_to_list(image['2']) AS line FROM 'parts/'; SELECT * FROM packed('lines', 'line', 50)",
    ];
    cluster.agrees(&folder, &queries.join(";\n"));
}

#[test]
fn each_task_searches_its_part_of_the_corpus() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    let search = |corpus: &str, rest: &str| {
        let found = format!("nearest((SELECT * FROM 'parts/' WHERE id < 700), 'image', {corpus}, 'image', {rest})");
        format!("SELECT query.id, neighbor.id, neighbor.image['0'], score, rank FROM {found}")
    };
    assert_eq!(cluster.agrees(&folder, &search("'parts/'", "3, 'metric=l2, exclude_self'")).lines().count(), 2100);
    assert_eq!(cluster.executors.iter().map(|executor| executor.tasks(2)).sum::<usize>(), 4);
    let scored = "SELECT q.id AS a, c.id AS b, row_number() OVER (PARTITION BY q.id ORDER BY \
        tensor_l2_distance(q.image, c.image), c.id) AS n FROM (FROM 'parts/' LIMIT 4) AS q, 'parts/' AS c";
    let queries = [
        search("(SELECT * FROM 'parts/' WHERE id < 20 OR label > 2)", "NULL, 'threshold=0.97, exclude_self'"),
        format!("SELECT * FROM ({scored}) WHERE n <= 3 ORDER BY a, n"),
        "SELECT min(id) AS first, count(*), image['0'] FROM 'parts/' GROUP BY image['0'] ORDER BY first".into(),
        "SELECT id, sum(image['3']) OVER (PARTITION BY label ORDER BY id ROWS 3 PRECEDING) FROM 'parts/' ORDER BY id"
            .into(),
    ];
    cluster.agrees(&folder, &queries.join(";\n"));
}

#[test]
fn exchanges_serve_groups_joins_and_sorts() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    let joins = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"].into_iter().flat_map(|join| {
        ["a.id = b.id + 1", "a.id < b.id - 1790"].map(|on| {
            format!(
                "SELECT a.id, b.id AS other, tensor_sum(b.image) AS ink FROM (SELECT id FROM 'parts/' WHERE id < 90) a \
                 {join} (SELECT * FROM 'parts/' WHERE label > 2) b ON {on} ORDER BY 1, 2"
            )
        })
    });
    let others = [
        "SELECT label, count(*) AS n, tensor_sum_agg(image) AS total FROM 'parts/' GROUP BY label ORDER BY label",
        "SELECT label, tensor_stack_agg(image['4, 4'] ORDER BY id DESC) AS t FROM 'parts/' GROUP BY label ORDER BY label",
        "SELECT count(DISTINCT tensor_sum(image)) AS n, tensor_min_agg(image) AS least FROM 'parts/'",
        "SELECT id, image FROM 'parts/' ORDER BY tensor_sum(image) DESC, id",
        "SELECT id FROM 'parts/' ORDER BY tensor_sum(image), id LIMIT 9",
        "SELECT id, rank() OVER (PARTITION BY tensor_max(image) ORDER BY id) AS place FROM 'parts/' ORDER BY id",
        "SELECT id FROM 'parts/' WHERE id NOT IN (SELECT id * 2 FROM 'parts/' WHERE label < 5) ORDER BY id",
        "SELECT id FROM 'parts/' WHERE id IN (SELECT label * 100 FROM 'parts/') ORDER BY id",
        "SELECT id, k FROM 'parts/', (VALUES (1), (2)) AS v(k) ORDER BY id, k",
        "SELECT label FROM 'parts/' GROUP BY label UNION ALL SELECT id FROM 'parts/' WHERE id < 4 ORDER BY 1",
        "SELECT label, sum(n) AS n FROM (SELECT label, sum(id) AS n FROM 'parts/' GROUP BY 1 \
         UNION ALL SELECT label, max(id) FROM 'parts/' GROUP BY 1) GROUP BY 1 ORDER BY 1",
        "CREATE EXTERNAL TABLE plain STORED AS CSV LOCATION 'plain/'; SELECT count(*) AS n, sum(id) AS s FROM plain",
    ];
    folder.run("convert digits.parquet --columns id --write-options format=csv --part-size 4KB -o plain/").success();
    let script = joins.chain(others.map(String::from)).collect::<Vec<_>>().join(";\n");
    cluster.agrees(&folder, &script);
    cluster.agrees(&folder, &format!("SET datafusion.optimizer.hash_join_single_partition_threshold = 0; {script}"));
    cluster.assert_all_worked(2);
}

#[test]
fn tables_in_the_clients_memory_take_part() {
    let script = "CREATE TABLE means AS SELECT label, tensor_max_agg(image) AS most FROM 'parts/' GROUP BY label;
        INSERT INTO means SELECT id, image FROM 'parts/' WHERE id = 1700;
        SELECT label, tensor_sum(most) AS ink FROM means ORDER BY label;
        SELECT id, tensor_sum(most - image) AS room FROM 'parts/' JOIN means USING (label) ORDER BY id;
        SELECT table_name FROM information_schema.tables WHERE length(table_name) = (SELECT max(label) - 4 FROM 'parts/') ORDER BY 1";
    assert_eq!(Cluster::new().agrees(&with_parts(), script).lines().count(), 11 + 1797 + 2);
}

#[test]
fn errors_read_as_they_do_on_one_machine() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    folder.write("bad.jsonl", &format!("{}{{\"t\": \"é \\\"x\\\"\"}}\n", "{\"t\": [1]}\n".repeat(20_000)));
    let before = folder.names();
    for query in [
        "SELECT sum(tensor_get(image, CASE WHEN id = 1500 THEN 8 ELSE 0 END, 0)) FROM 'parts/'",
        "SELECT sum(100 / (id - 900)) FROM 'parts/'",
        "SELECT (SELECT id FROM 'parts/' WHERE label = 1)",
        "SELECT sum(tensor_sum(t)) FROM 'bad.jsonl'",
        "COPY (SELECT CASE WHEN id <> 1500 THEN image END FROM 'parts/') TO 'nulls.npy'",
        "COPY (SELECT CASE WHEN id <> 1500 THEN image END FROM 'parts/') TO 'nulls/' STORED AS npy",
    ] {
        let (found, expected) = (cluster.sql(&folder, query), folder.sql("--format jsonl", query));
        assert_eq!((found.status, found.stderr), (Some(1), expected.stderr), "{query}");
    }
    assert_eq!(folder.names(), before);
}

#[test]
fn a_query_that_cannot_travel_is_refused() {
    let (cluster, folder) = (Cluster::with(1, "", &[]), Folder::new());
    let summed =
        |term, count| format!("SELECT tensor_sum({}) FROM 'digits.parquet' LIMIT 1", vec![term; count].join(" + "));
    cluster.agrees(&folder, &summed("image", 400));
    let calls = |depth| format!("{}image{}", "tensor_flip(".repeat(depth), ")".repeat(depth));
    let nested = |depth| format!("SELECT {}{} AS s FROM 'digits.parquet' LIMIT 1", calls(depth), " + 1".repeat(12));
    cluster.agrees(&folder, &nested(28));
    cluster.sql(&folder, &nested(43)).fails(1, &["nests too deeply for a cluster"]);
}

#[test]
fn a_scan_notices_that_its_files_have_changed() {
    let (cluster, folder) = (Cluster::new(), with_parts());
    // The new file comes first, so a task would read other rows under the same numbers.
    let script = "CREATE VIEW planned AS SELECT * FROM 'parts/';
        COPY (SELECT * FROM 'digits.parquet') TO 'parts/a.parquet';
        SELECT sum(id) FROM planned";
    cluster.sql(&folder, script).fails(1, &["error: parts/: an executor found other files", "changed"]);
    let script = "COPY (VALUES (1), (2)) TO 'a.jsonl'; CREATE VIEW planned AS SELECT * FROM 'a.jsonl';
        COPY (VALUES (3), (4)) TO 'a.jsonl';
        SELECT sum(column1) FROM planned";
    cluster.sql(&folder, script).fails(1, &["error: a.jsonl: ", "changed"]);
}

#[test]
fn rows_may_be_larger_than_a_message() {
    let (cluster, folder) = (Cluster::new(), Folder::new());
    // Ballista's messages usually have 16 MiB at most, which is less than six rows of 3 MB or one of 17 MB.
    for (rows, size) in [(8, 750_000), (1, 4_250_000)] {
        write_wide(&folder, "wide/", rows, size);
        folder.run("shuffle wide --seed 3 --output local.arrow").success();
        cluster.run(&folder, "shuffle wide --seed 3 --output mixed.arrow").success();
        assert_same(&folder, "local.arrow", "mixed.arrow");
    }
    // The table is fetched by the client, and goes back inside a plan.
    let script = "CREATE TABLE held AS SELECT * FROM 'wide/'; SELECT tensor_sum(t + 1) AS count FROM held";
    assert_eq!(cluster.sql(&folder, script).success(), "{\"count\": 4250000}\n");
}
