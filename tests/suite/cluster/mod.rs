//! A scheduler and executors as processes of their own, on free ports of the loopback address.

mod faults;
mod queries;
mod rewrites;
#[cfg(unix)]
mod servers;
mod storage;

use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::cli::{BINARY, Folder, Outcome};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(120);

#[track_caller]
fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A running command, which is killed when this is dropped.
struct Process {
    child: Child,
    /// It has the standard error of the process, and is the working and the temporary folder of a server.
    home: TempDir,
}

impl Process {
    fn spawn(mut command: Command, home: TempDir) -> Self {
        let log = File::create(home.path().join("log")).unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn().unwrap(), home }
    }

    fn server(line: &str, variables: &[(String, String)]) -> Self {
        let (mut command, home) = (Command::new(BINARY), TempDir::new().unwrap());
        command.args(line.split_whitespace()).current_dir(home.path()).env("TMPDIR", home.path());
        command.env("RUST_LOG", "tensorcol=debug").envs(variables.iter().cloned());
        Self::spawn(command, home)
    }

    fn job(folder: &Folder, line: &str) -> Self {
        Self::spawn(folder.command(BINARY, &line.split(' ').collect::<Vec<_>>()), TempDir::new().unwrap())
    }

    fn log(&self) -> String {
        fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    /// Where a server listens, once it does.
    fn address(&mut self) -> SocketAddr {
        wait_for("a server to listen", || {
            assert!(self.is_running(), "{}", self.log());
            self.log().split_once("listens on ")?.1.split_once([',', '\n'])?.0.parse().ok()
        })
    }

    /// How many tasks of a job's first, second or later stage an executor has begun.
    fn tasks(&self, stage: usize) -> usize {
        let of_stage = |line: &&str| line.split('/').nth(1).is_some_and(|name| name.starts_with(&format!("{stage}.")));
        self.log().lines().filter(|line| line.contains("running TID")).filter(of_stage).count()
    }

    fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    fn end(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.child.try_wait().unwrap())
    }

    fn outcome(&mut self) -> Outcome {
        Outcome { status: self.end().code(), stdout: String::new(), stderr: self.log() }
    }

    fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

struct Cluster {
    executors: Vec<Process>,
    scheduler: Process,
    address: SocketAddr,
}

impl Cluster {
    fn new() -> Self {
        Self::with(2, "--threads 2", &[])
    }

    fn with(executors: usize, flags: &str, variables: &[(String, String)]) -> Self {
        let mut scheduler = Process::server("scheduler --port 0", &[]);
        let address = scheduler.address();
        let start = |_| Process::server(&format!("executor --scheduler {address} --port 0 {flags}"), variables);
        let mut executors: Vec<_> = (0..executors).map(start).collect();
        executors.iter_mut().for_each(|executor| assert!(executor.address().ip().is_loopback()));
        Self { executors, scheduler, address }
    }

    fn flag(&self) -> String {
        format!("--cluster {}", self.address)
    }

    fn run(&self, folder: &Folder, line: &str) -> Outcome {
        folder.run(&format!("{line} {}", self.flag()))
    }

    fn sql(&self, folder: &Folder, query: &str) -> Outcome {
        folder.sql(&format!("--format jsonl {}", self.flag()), query)
    }

    /// Gives the rows, after checking that they are those of a local run, in the same order.
    #[track_caller]
    fn agrees(&self, folder: &Folder, query: &str) -> String {
        let (found, expected) = (self.sql(folder, query).success(), folder.sql("--format jsonl", query).success());
        assert!(found == expected, "{query}\ngave\n{found:.1000}\nand not\n{expected:.1000}");
        found
    }

    #[track_caller]
    fn assert_all_worked(&self, stage: usize) {
        self.executors.iter().for_each(|executor| assert!(executor.tasks(stage) > 0, "{}", executor.log()));
    }
}

/// A folder with the digits also as `parts/`, whose files tasks can share.
fn with_parts() -> Folder {
    let folder = Folder::new();
    folder.run("convert digits.parquet --part-size 16KB --output parts/").success();
    folder
}

/// Writes `rows` rows to `name`, with an id and a tensor of `size` 32-bit numbers that differ from row to row.
fn write_wide(folder: &Folder, name: &str, rows: usize, size: usize) {
    let tensor = format!("tensor_add(tensor_full([{size}], 0, 'int32'), CAST(value AS INT))");
    let query = format!("SELECT value AS id, {tensor} AS t FROM range({rows})");
    folder.sql("", &format!("COPY ({query}) TO '{name}' OPTIONS (part_size '4MB')")).success();
}

fn files_in(folder: &Folder, name: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(name)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_same(folder: &Folder, first: &str, second: &str) {
    assert_eq!(folder.run(&format!("diff {first} {second}")).success(), "");
}
