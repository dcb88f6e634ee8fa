//! Processes that die, that are not there, or that run another version.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{ExecutorRegistration, RegisterExecutorParams};

use super::{Cluster, Process, assert_same, wait_for, write_wide};
use crate::cli::{Folder, assert_has};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A shuffle of `wide` into `mixed`, at the moment when the first executor begins a task of `stage`.
pub(super) fn shuffle_under_way(cluster: &Cluster, stage: usize) -> (Folder, Process) {
    let folder = Folder::new();
    write_wide(&folder, "wide/", 100_000, 50);
    let job = Process::job(&folder, &format!("shuffle wide --seed 9 --output mixed/ {}", cluster.flag()));
    wait_for("a task", || (cluster.executors[0].tasks(stage) > 0).then_some(()));
    (folder, job)
}

fn a_shuffle_outlives_an_executor(stage: usize) {
    let mut cluster = Cluster::new();
    let (folder, mut job) = shuffle_under_way(&cluster, stage);
    cluster.executors[0].kill();
    job.outcome().success();
    assert!(cluster.executors[1].tasks(1) > 2, "no task was run again");
    folder.run("shuffle wide --seed 9 --output local.parquet").success();
    assert_same(&folder, "local.parquet", "mixed");
    assert_eq!(folder.names(), ["digits.parquet", "local.parquet", "mixed", "wide"]);
    assert_eq!(super::files_in(&folder, "mixed").len(), 4);
}

#[test]
fn a_shuffle_outlives_an_executor_that_is_killed_while_mapping() {
    a_shuffle_outlives_an_executor(1);
}

#[test]
fn a_shuffle_outlives_an_executor_that_is_killed_while_reducing() {
    a_shuffle_outlives_an_executor(2);
}

/// Its third stage both reads an exchange and feeds one.
#[test]
fn a_stratified_split_outlives_an_executor() {
    let (mut cluster, folder) = (Cluster::new(), Folder::new());
    let query = "SELECT value AS id, value % 3 AS label, tensor_full([50], 1, 'int32') AS t FROM range(100000)";
    folder.sql("", &format!("COPY ({query}) TO 'rows/' OPTIONS (part_size '4MB')")).success();
    let line = "split rows --seed 9 --parts a=0.5,b=0.5 --stratify label --output";
    let mut job = Process::job(&folder, &format!("{line} shared {}", cluster.flag()));
    wait_for("a map task", || (cluster.executors[0].tasks(3) > 0).then_some(()));
    cluster.executors[0].kill();
    job.outcome().success();
    folder.run(&format!("{line} local")).success();
    assert_same(&folder, "local/a.parquet", "shared/a.parquet");
    assert_same(&folder, "local/b.parquet", "shared/b.parquet");
}

#[test]
fn a_shuffle_without_its_last_executor_leaves_nothing() {
    let mut cluster = Cluster::with(1, "--threads 1", &[]);
    let (folder, mut job) = shuffle_under_way(&cluster, 2);
    cluster.executors[0].kill();
    job.outcome().fails(1, &["no executors"]);
    assert_eq!(folder.names(), ["digits.parquet", "wide"]);
}

#[test]
fn a_scheduler_that_dies_ends_the_job_and_its_executors() {
    let mut cluster = Cluster::new();
    let (folder, mut job) = shuffle_under_way(&cluster, 1);
    cluster.scheduler.kill();
    let lost = format!("error: lost the scheduler at {}", cluster.address);
    job.outcome().fails(1, &[&lost]);
    assert_eq!(folder.names(), ["digits.parquet", "wide"]);
    for executor in &mut cluster.executors {
        assert_eq!(executor.end().code(), Some(1));
        assert_has(&executor.log(), &[&lost]);
    }
}

#[test]
fn a_scheduler_without_executors_says_so() {
    let (cluster, folder) = (Cluster::with(0, "", &[]), Folder::new());
    cluster.run(&folder, "convert digits.parquet --output a.arrow").fails(1, &["no executors", "tensorcol executor"]);
    assert_eq!(folder.names(), ["digits.parquet"]);
}

/// What a client and an executor both say when they are sent to `address`.
fn both_fail(address: &str, words: &[&str]) {
    let folder = Folder::new();
    folder.run(&format!("shuffle digits.parquet --seed 1 --output mixed/ --cluster {address}")).fails(1, words);
    folder.run(&format!("executor --scheduler {address}")).fails(1, words);
    assert_eq!(folder.names(), ["digits.parquet"]);
}

#[test]
fn an_address_without_a_scheduler_is_named() {
    // This socket keeps its port from other tests, and does not listen.
    let (bound, silent) = (tokio::net::TcpSocket::new_v4().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    bound.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = bound.local_addr().unwrap().to_string();
    both_fail(&closed, &["cannot reach the scheduler at", &closed]);
    both_fail(&silent.local_addr().unwrap().to_string(), &["does not answer"]);
    for address in ["127.0.0.1", "127.0.0.1:port", "http://127.0.0.1:1", ":1"] {
        both_fail(address, &["HOST:PORT", address]);
    }
}

/// Passes connections on to a scheduler, and changes the version in what that answers.
fn disguised(scheduler: SocketAddr, version: String) -> SocketAddr {
    fn pump(mut from: TcpStream, mut to: TcpStream, version: &str) {
        let mut buffer = [0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if let Some(at) = buffer[..count].windows(VERSION.len()).position(|text| text == VERSION.as_bytes()) {
                buffer[at..][..VERSION.len()].copy_from_slice(version.as_bytes());
            }
            let _ = to.write_all(&buffer[..count]);
        }
        let _ = to.shutdown(Shutdown::Both);
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let (far, version) = (TcpStream::connect(scheduler).unwrap(), version.clone());
            let (near_again, far_again) = (near.try_clone().unwrap(), far.try_clone().unwrap());
            thread::spawn(move || pump(near, far, VERSION));
            thread::spawn(move || pump(far_again, near_again, &version));
        }
    });
    address
}

#[test]
fn another_version_is_refused() {
    let (cluster, other) = (Cluster::with(0, "", &[]), VERSION.replace(char::is_numeric, "9"));
    both_fail(&disguised(cluster.address, other.clone()).to_string(), &[VERSION, &other, "same version"]);

    // An executor that does not look at the scheduler's version is turned away.
    let executor = ExecutorRegistration { id: format!("tensorcol {other} 1"), ..Default::default() };
    let refusal = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut scheduler = SchedulerGrpcClient::connect(format!("http://{}", cluster.address)).await.unwrap();
        scheduler.register_executor(RegisterExecutorParams { metadata: Some(executor) }).await.unwrap_err()
    });
    assert_has(refusal.message(), &["only executors of tensorcol", VERSION]);
}
