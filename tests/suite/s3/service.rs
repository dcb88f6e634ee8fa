//! A store that is busy or slow, and settings that come from a profile.

use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::commands::Place;
use super::proxy::{Proxy, endpoint_of, listener};
use crate::cli::Outcome;

const COPY: [&str; 2] = ["sql", "COPY (SELECT 7 AS id) TO '@/x.parquet'"];

fn run(place: &Place, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
    place.command(arguments).envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn a_request_that_times_out_is_tried_again() {
    let (place, proxy, attempts) = (Place::new("slow"), Proxy::start(listener()), Arc::new(AtomicUsize::new(0)));
    place.sql(COPY[1]).success();
    let counted = attempts.clone();
    proxy.set_gate(move |head| {
        if head.contains("range: bytes") && counted.fetch_add(1, Ordering::Relaxed) == 0 {
            std::thread::sleep(Duration::from_secs(30));
        }
        true
    });
    let variables = [("AWS_ENDPOINT_URL", &*proxy.endpoint), ("AWS_TIMEOUT", "21s")];
    assert_eq!(run(&place, &["sql", "--format", "csv", "FROM '@/x.parquet'"], &variables).success(), "id\n7\n");
    assert!(attempts.load(Ordering::Relaxed) > 1);
}

#[test]
fn completing_an_upload_may_take_longer_than_a_request() {
    let (place, proxy, attempts) = (Place::new("completion"), Proxy::start(listener()), Arc::new(AtomicUsize::new(0)));
    let counted = attempts.clone();
    proxy.set_gate(move |head| {
        if head.starts_with("post") && head.contains("?uploadid") {
            counted.fetch_add(1, Ordering::Relaxed);
            std::thread::sleep(Duration::from_secs(5));
        }
        true
    });
    run(&place, &COPY, &[("AWS_ENDPOINT_URL", &proxy.endpoint), ("AWS_TIMEOUT", "3s")]).success();
    assert_eq!((place.keys(), attempts.load(Ordering::Relaxed)), (vec!["x.parquet".into()], 1));
}

#[test]
fn a_store_that_says_slow_down_is_asked_again_and_again() {
    const REFUSALS: usize = 7;
    let (place, listener) = (Place::new("busy"), listener());
    let endpoint = endpoint_of(&listener);
    std::thread::spawn(move || {
        for (nth, mut client) in listener.incoming().flatten().enumerate() {
            BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            let (status, code) =
                if nth < REFUSALS { ("503 Slow Down", "SlowDown") } else { ("404 Not Found", "NoSuchBucket") };
            let body = format!("<Error><Code>{code}</Code></Error>");
            let _ = write!(
                client,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    run(&place, &["inspect", "@/"], &[("AWS_ENDPOINT_URL", &endpoint)]).fails(1, &["no such bucket"]);
    let closed = endpoint_of(&super::proxy::listener());
    run(&place, &["inspect", "@/"], &[("AWS_ENDPOINT_URL", &closed)]).fails(1, &[&closed, "refused"]);
}

#[test]
fn all_parts_of_an_upload_but_the_last_are_equal() {
    let (place, proxy, sizes) = (Place::new("equal"), Proxy::start(listener()), Arc::new(Mutex::new(Vec::new())));
    let seen = sizes.clone();
    proxy.set_gate(move |head| {
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
        seen.lock().unwrap().extend(length.filter(|_| head.contains("partnumber=")));
        true
    });
    let copy =
        "COPY (SELECT tensor_full([1000], 1) AS t FROM range(2000)) TO '@/x.npy' OPTIONS (upload_part_size '5MB')";
    run(&place, &["sql", copy], &[("AWS_ENDPOINT_URL", &proxy.endpoint)]).success();
    sizes.lock().unwrap().sort();
    assert_eq!(sizes.lock().unwrap()[1..], [5 << 20; 3]);
}

#[test]
fn a_profile_gives_what_the_variables_do_not() {
    let place = Place::new("profile");
    let (known, home) = (place.server.env(), place.local.path("home"));
    let keys = format!(
        "aws_access_key_id = {}\naws_secret_access_key = {}",
        known["AWS_ACCESS_KEY_ID"], known["AWS_SECRET_ACCESS_KEY"]
    );
    let endpoint = format!("endpoint_url = {}\ns3 =\n  addressing_style = path", known["AWS_ENDPOINT_URL"]);
    std::fs::create_dir_all(home.join(".aws")).unwrap();
    let wrong = "aws_access_key_id = other\naws_secret_access_key = unprinted";
    place.local.write("home/.aws/credentials", &format!("[default]\n{wrong}\n\n# Work\n[work]\n{keys}\n"));
    let config =
        format!("[default]\n{endpoint}\n[profile work]\n{endpoint}\n[profile role]\n{endpoint}\nrole_arn = arn:x\n");
    place.local.write("home/.aws/config", &config);
    let with = |profile, cleared: &[&'static str]| {
        let cleared = cleared.iter().map(|&name| (name, ""));
        run(&place, &COPY, &Vec::from_iter(cleared.chain([("HOME", home.to_str().unwrap()), ("AWS_PROFILE", profile)])))
    };
    let all = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"];
    with("", &all).fails(1, &["refused access"]);
    with("role", &all).fails(1, &["role_arn", "export-credentials"]);
    with("absent", &all).fails(1, &["\"absent\"", "no such profile"]);
    assert!(place.keys().is_empty());
    with("work", &all).success();
    with("role", &[]).success();
    assert_eq!(place.keys(), ["x.parquet"]);
}
