//! What the commands say when the store or the settings are wrong, and what they leave behind.

use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::Duration;

use super::commands::Place;
use super::proxy::{Proxy, endpoint_of, listener};
use crate::cli::Outcome;

const JOBS: [&[&str]; 4] = [
    &["inspect", "@/x.parquet"],
    &["convert", "digits.parquet", "--output", "@/x.parquet"],
    &["sql", "SELECT * FROM '@/x.csv'"],
    &["sql", "COPY (SELECT 1 AS a, 2 AS b) TO '@/x/' PARTITIONED BY (b)"],
];

#[track_caller]
fn assert_jobs_fail(place: &Place, jobs: &[&[&str]], variables: &[(&str, &str)], reason: &str) {
    let secret = &place.server.env()["AWS_SECRET_ACCESS_KEY"];
    for job in jobs {
        let outcome: Outcome = place.command(job).envs(variables.iter().copied()).output().unwrap().into();
        assert!(!outcome.stderr.contains(secret) && !outcome.stderr.contains("unprinted"), "{}", outcome.stderr);
        outcome.fails(1, &["s3://tests", reason]);
    }
}

#[test]
fn wrong_settings_are_named_and_secrets_are_not() {
    let place = Place::new("settings");
    let fail = |variables: &[(&str, &str)], reason| assert_jobs_fail(&place, &JOBS, variables, reason);
    fail(&[("AWS_SECRET_ACCESS_KEY", "wrong-and-unprinted")], "refused access");
    fail(&[("AWS_ACCESS_KEY_ID", "unknown")], "refused access");
    fail(&[("AWS_SESSION_TOKEN", "unprinted\ntoken")], "AWS_SESSION_TOKEN holds");

    let proxy = Proxy::start(listener());
    proxy.set_gate(|_| false);
    fail(&[("AWS_ENDPOINT_URL_S3", &proxy.endpoint), ("AWS_SESSION_TOKEN", "an-unprinted-token")], "");
    let with_password = proxy.endpoint.replace("//", "//user:unprinted@");
    fail(&[("AWS_ENDPOINT_URL", &with_password)], "expected AWS_ENDPOINT_URL to look like");
    assert!(place.keys().is_empty());
}

#[test]
fn a_store_that_hangs_up_is_named() {
    let (place, listener) = (Place::new("unreachable"), listener());
    let endpoint = endpoint_of(&listener);
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let variables = [("AWS_ENDPOINT_URL", ""), ("AWS_ENDPOINT", &*endpoint), ("AWS_MAX_ATTEMPTS", "2")];
    assert_jobs_fail(&place, &JOBS[..2], &variables, &format!("a request to {endpoint} failed"));
}

#[test]
fn what_is_missing_or_misspelled_is_named() {
    let place = Place::new("missing");
    for (path, reason) in [
        ("s3://tests/missing/x.parquet", "there is no such object"),
        ("s3://absent/x.parquet", "there is no such bucket"),
        ("s3://", "expected s3://bucket/key"),
        ("s3://tests/a//b.parquet", "a key cannot hold //"),
        ("s3:/tests/x.parquet", "expected two slashes"),
        ("gs://tests/x.parquet", "starts with gs://"),
    ] {
        place.run(&format!("inspect {path}")).fails(1, &[path, reason]);
        if !path.contains("missing") {
            place.run(&format!("convert digits.parquet --output {path}")).fails(1, &[path, reason]);
        }
    }
    assert_eq!(place.local.names(), ["digits.parquet"]);
}

#[test]
fn a_failed_query_leaves_the_output_that_it_reads() {
    let place = Place::new("failed");
    let outputs = [
        ("x.parquet", ""),
        ("x.csv.gz", "OPTIONS (delimiter ';')"),
        ("parts/", "OPTIONS (part_size '4KB')"),
        ("more/", "STORED AS JSON OPTIONS (part_size '4KB', mode 'append')"),
        ("keys/", "PARTITIONED BY (label) OPTIONS (mode 'replace')"),
    ];
    for (target, options) in outputs {
        place.sql(&format!("COPY (SELECT id, label FROM 'digits.parquet') TO '@/{target}' {options}")).success();
        let before = place.keys();
        let query = format!("COPY (SELECT 1 / (id - 1796) AS id, label FROM '@/{target}') TO '@/{target}' {options}");
        place.sql(&query).fails(1, &["zero"]);
        assert!(place.keys() == before && place.server.uploads("failed").is_empty());
        let found = place.sql(&format!("SELECT max(id) AS id, count(*) AS n FROM '@/{target}'")).success();
        assert_eq!(found, "{\"id\": 1796, \"n\": 1797}\n");
    }
}

#[test]
fn a_split_that_is_cut_short_is_not_read() {
    let (place, proxy) = (Place::new("split"), Proxy::start(listener()));
    let split = |seed| ["split", "digits.parquet", "--parts", "a=0.5,b=0.5", "--output", "@", "--seed", seed];
    assert!(place.command(&split("1")).status().unwrap().success());
    proxy.set_gate(|head| !head.starts_with("post /tests/split/b.parquet?uploadid"));
    let outcome: Outcome = place.command(&split("2")).env("AWS_ENDPOINT_URL", &proxy.endpoint).output().unwrap().into();
    outcome.fails(1, &["incomplete"]);
    ["@", "@/a.parquet", "@/b.parquet"]
        .iter()
        .for_each(|path| place.run(&format!("inspect {path}")).fails(1, &["_tensorcol_incomplete"]));
    assert!(place.command(&split("3")).status().unwrap().success());
    assert_eq!(place.sql("SELECT count(DISTINCT id) AS n FROM '@'").success(), "{\"n\": 1797}\n");
}

#[test]
fn ctrl_c_leaves_no_object_and_no_upload() {
    let (place, proxy) = (Place::new("interrupted"), Proxy::start(listener()));
    let text = "x".repeat(1000);
    let endless = format!("SELECT '{text}' AS text FROM range(1000000000000)");
    for target in ["'@/x.arrow'", "'@/parts' OPTIONS (part_size '1MB')", "'@/x.csv' OPTIONS (delimiter ';')"] {
        let (sender, parts) = channel();
        proxy.set_gate(move |head| {
            head.contains("partnumber=").then(|| sender.send(()));
            true
        });
        let mut job = place.command(&["sql", &format!("COPY ({endless}) TO {target}")]);
        let mut job = job.env("AWS_ENDPOINT_URL", &proxy.endpoint).stderr(Stdio::null()).spawn().unwrap();
        let has_begun = (0..2).all(|_| parts.recv_timeout(Duration::from_secs(120)).is_ok());
        assert!(Command::new("kill").args(["-INT", &job.id().to_string()]).status().unwrap().success());
        assert!(!job.wait().unwrap().success() && has_begun);
        assert_eq!((place.keys(), place.server.uploads("interrupted")), (vec![], vec![]), "{target}");
    }
}
