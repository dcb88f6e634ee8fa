//! Starting and stopping.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::faults::shuffle_under_way;
use super::{Cluster, Process, assert_same, wait_for, with_parts};
use crate::cli::Folder;

fn signal(process: &Process, name: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {}", process.child.id())]).status().unwrap().success()
    );
}

fn count_files(folder: &Path) -> usize {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.map(|path| if path.is_dir() { count_files(&path) } else { 1 }).sum()
}

#[test]
fn servers_stop_on_a_signal_and_leave_no_files() {
    let (mut cluster, folder) = (Cluster::new(), with_parts());
    for (mut executor, name) in std::mem::take(&mut cluster.executors).into_iter().zip(["INT", "TERM"]) {
        cluster.agrees(&folder, "SELECT id FROM shuffled('parts/', 1)");
        wait_for("the job's files to go", || (count_files(executor.home.path()) == 1).then_some(()));
        signal(&executor, name);
        assert_eq!(executor.end().code(), Some(0));
        assert_eq!(fs::read_dir(executor.home.path()).unwrap().count(), 1, "only the log stays");
    }
    signal(&cluster.scheduler, "TERM");
    assert_eq!(cluster.scheduler.end().code(), Some(0));
}

#[test]
fn an_interrupted_client_leaves_nothing_and_frees_the_cluster() {
    let cluster = Cluster::new();
    let (folder, mut job) = shuffle_under_way(&cluster, 1);
    signal(&job, "TERM");
    assert_eq!(job.end().code(), Some(143));
    cluster.run(&folder, "convert digits.parquet --output next.parquet").success();
    assert_same(&folder, "digits.parquet", "next.parquet");
    assert_eq!(folder.names(), ["digits.parquet", "next.parquet", "wide"]);
    for executor in &cluster.executors {
        wait_for("the job's files to go", || (count_files(executor.home.path()) == 1).then_some(()));
        assert_eq!(executor.tasks(2), 0);
    }
}

/// So does a machine that loses its power. The other executor's only thread is waiting for it at that moment.
#[test]
fn a_shuffle_outlives_an_executor_that_falls_silent() {
    let cluster = Cluster::with(2, "--threads 1", &[]);
    let (folder, mut job) = shuffle_under_way(&cluster, 2);
    signal(&cluster.executors[0], "STOP");
    job.outcome().success();
    folder.run("shuffle wide --seed 9 --output local.parquet").success();
    assert_same(&folder, "local.parquet", "mixed");
}

#[test]
fn a_scheduler_that_falls_silent_is_named() {
    let cluster = Cluster::with(1, "--threads 1", &[]);
    let (folder, mut job) = shuffle_under_way(&cluster, 1);
    signal(&cluster.scheduler, "STOP");
    job.outcome().fails(1, &["lost the scheduler"]);
    assert_eq!(folder.names(), ["digits.parquet", "wide"]);
}

#[test]
fn a_port_that_is_taken_is_named() {
    let (cluster, folder) = (Cluster::with(0, "", &[]), Folder::new());
    let (address, port) = (cluster.address, cluster.address.port());
    let words = format!("cannot listen on {address}");
    folder.run(&format!("scheduler --port {port}")).fails(1, &[&words]);
    folder.run(&format!("executor --scheduler {address} --port {port}")).fails(1, &[&words]);
    assert_eq!(folder.names(), ["digits.parquet"]);
}

#[cfg(target_os = "linux")]
#[test]
fn every_port_is_on_the_loopback_address() {
    let cluster = Cluster::with(1, "", &[]);
    for (process, ports) in [(&cluster.scheduler, 1), (&cluster.executors[0], 2)] {
        let own = format!("/proc/{}", process.child.id());
        let open = fs::read_dir(format!("{own}/fd")).unwrap().flatten();
        let open: Vec<_> = open.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
        let sockets =
            ["tcp", "tcp6"].map(|kind| fs::read_to_string(format!("{own}/net/{kind}")).unwrap_or_default()).concat();
        // The columns are the local address, the state and the inode.
        let listening = sockets.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).filter(|socket| {
            socket[3] == "0A" && open.iter().any(|link| link.to_str() == Some(&format!("socket:[{}]", socket[9])))
        });
        let hosts: Vec<_> = listening.map(|socket| socket[1].split(':').next().unwrap()).collect();
        assert_eq!(hosts, vec![format!("{:08X}", u32::from_ne_bytes([127, 0, 0, 1])); ports]);
    }
}
