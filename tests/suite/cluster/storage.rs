//! Jobs that read and write S3.

use tempfile::TempDir;

use super::{Cluster, Process, wait_for, write_wide};
use crate::cli::{BINARY, Folder};
use crate::s3::Server;

#[test]
fn jobs_use_object_storage_and_outlive_an_executor_there() {
    let (server, folder) = (Server::start(), Folder::new());
    let mut cluster = Cluster::with(2, "--threads 2", &server.env().into_iter().collect::<Vec<_>>());
    let start = |line: &str| {
        let line = line.replace('@', &server.url("cluster"));
        let mut command = folder.command(BINARY, &line.split(' ').collect::<Vec<_>>());
        command.envs(server.env());
        Process::spawn(command, TempDir::new().unwrap())
    };
    write_wide(&folder, "wide/", 50_000, 100);
    start("convert wide --part-size 4MB --output @/wide/").outcome().success();
    start("shuffle wide --seed 7 --output local.parquet").outcome().success();

    let mut job = start(&format!("shuffle @/wide/ --seed 7 --output @/mixed/ {}", cluster.flag()));
    wait_for("a reduce task", || (cluster.executors[0].tasks(2) > 0).then_some(()));
    cluster.executors[0].kill();
    job.outcome().success();
    start(&format!("convert @/mixed/ --output @/one.parquet {}", cluster.flag())).outcome().success();
    start("diff local.parquet @/mixed/").outcome().success();
    start("diff local.parquet @/one.parquet").outcome().success();

    let written: Vec<_> = server.keys("cluster").into_iter().filter(|key| !key.starts_with("wide/")).collect();
    let parts = (0..4).map(|part| format!("mixed/part-0000{part}.parquet"));
    assert_eq!(written, parts.chain(["one.parquet".into()]).collect::<Vec<_>>());
    assert_eq!(server.uploads("cluster"), Vec::<String>::new());
}
