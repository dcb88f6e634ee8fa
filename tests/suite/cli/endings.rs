//! Failed writes, closed pipes and signals.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::{BINARY, Folder, Outcome};

const ENDLESS: &str = "SELECT value AS id, tensor_multiply(tensor('[1, 2]'), value) AS t FROM range(1000000000000)";

/// Only a test that would otherwise hang waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A running command, which is killed if its test fails.
struct Job(Child);

impl Job {
    fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let mut command = folder.command(BINARY, arguments);
        Self(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn read_line(&mut self) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    fn wait_for_file(&mut self, folder: &Folder, files_before: usize) {
        wait_until(|| {
            assert_eq!(self.0.try_wait().unwrap(), None, "the command ended early");
            folder.names().len() > files_before
        });
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// The exit status, or minus the signal that it died of, and the standard error.
    fn end(mut self) -> (Option<i32>, String) {
        wait_until(|| self.0.try_wait().unwrap().is_some());
        let status = self.0.wait().unwrap();
        (
            status.code().or(status.signal().map(|signal| -signal)),
            std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap(),
        )
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "the command never got there");
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn start_endless_copy(folder: &Folder, target: &str) -> Job {
    let before = folder.names().len();
    let mut job = Job::start(folder, &["sql", &format!("COPY ({ENDLESS}) TO '{target}'")]);
    job.wait_for_file(folder, before);
    job
}

#[test]
fn a_failed_write_leaves_no_new_file_and_an_older_one_untouched() {
    let folder = Folder::new();
    let before = fs::read(folder.path("digits.parquet")).unwrap();
    let fails_late =
        "SELECT tensor_cast(tensor_divide(tensor('[1]'), 1) * (value / 200), 'uint8') AS t FROM range(60000)";
    for target in ["digits.parquet", "new.parquet", "new.npy", "new.jsonl", "new/deep/parts/"] {
        folder.sql("", &format!("COPY ({fails_late}) TO '{target}'")).fails(1, &["uint8 cannot hold the value 256"]);
        assert_eq!(folder.names(), ["digits.parquet"]);
    }
    assert_eq!(fs::read(folder.path("digits.parquet")).unwrap(), before);
}

#[test]
fn a_write_that_runs_out_of_memory_leaves_nothing() {
    let folder = Folder::new();
    let greedy = "SELECT array_agg(value) AS t FROM range(100000000)";
    folder.sql("--memory-limit 1MB", &format!("COPY ({greedy}) TO 'out.parquet'")).fails(1, &["emory"]);
    assert_eq!(folder.names(), ["digits.parquet"]);
}

#[test]
fn a_write_that_finds_no_room_harms_no_input() {
    let folder = Folder::new();
    let before = fs::read(folder.path("digits.parquet")).unwrap();
    let jobs = [
        "convert digits.parquet --output out.npz",
        "shuffle digits.parquet --seed 1 --output digits.parquet",
        "split digits.parquet --seed 1 --parts small=0.001,large=0.999 --output parts",
    ];
    for job in jobs {
        let mut limited = folder.command("sh", &["-c", &format!("ulimit -f 16 && exec \"$0\" {job}"), BINARY]);
        Outcome::from(limited.output().unwrap()).fails(1, &["too large"]);
        assert_eq!(folder.names(), ["digits.parquet"]);
    }
    assert_eq!(fs::read(folder.path("digits.parquet")).unwrap(), before);
}

#[test]
fn a_closed_pipe_ends_the_printing_quietly_and_later_statements_still_write() {
    for format in ["jsonl", "csv"] {
        let folder = Folder::new();
        let script = format!("{ENDLESS}; {ENDLESS}; COPY (SELECT 1 AS id) TO 'after.parquet'");
        let mut job = Job::start(&folder, &["sql", "--format", format, &script]);
        assert!(job.read_line().contains("id"));
        drop(job.0.stdout.take());
        assert_eq!(job.end(), (Some(0), String::new()));
        assert_eq!(folder.ids("after.parquet"), [1]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_standard_output_is_an_error() {
    let mut command = Folder::new().command(BINARY, &["sql", "SELECT 1"]);
    let output = command.current_dir("/").stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
    Outcome::from(output).fails(1, &["standard output", "No space"]);
}

#[test]
fn an_interrupt_or_a_termination_leaves_only_what_was_there() {
    for (signal, status, target) in [("INT", -2, "digits.parquet"), ("TERM", 143, "new.arrow"), ("INT", -2, "parts/")] {
        let folder = Folder::new();
        let job = start_endless_copy(&folder, target);
        job.signal(signal);
        assert_eq!(job.end(), (Some(status), String::new()));
        assert_eq!(folder.names(), ["digits.parquet"]);
        assert_eq!(folder.ids("digits.parquet").len(), 1797);
    }
}

#[test]
fn an_interrupt_removes_spill_files() {
    let folder = Folder::new();
    let sort = "SELECT value FROM range(1000000000000) ORDER BY value % 7, value";
    let mut job = Job::start(&folder, &["sql", "--threads=1", "--memory-limit=16MB", sort]);
    job.wait_for_file(&folder, 1);
    job.signal("INT");
    assert_eq!(job.end(), (Some(-2), String::new()));
    assert_eq!(folder.names(), ["digits.parquet"]);
}

#[test]
fn a_signal_ends_a_job_that_never_yields() {
    let folder = Folder::new();
    let matrix = "tensor_full([6000, 6000], 1, 'int8')";
    let long_kernel = format!("SELECT 1 AS ready; SELECT tensor_sum(tensor_matmul({matrix}, {matrix}))");
    let stuck_on_a_full_pipe = ENDLESS;
    for script in [&long_kernel, stuck_on_a_full_pipe] {
        let mut job = Job::start(&folder, &["sql", "--threads=1", "--format=csv", script]);
        job.read_line();
        job.signal("TERM");
        assert_eq!(job.end(), (Some(143), String::new()));
    }
}

#[test]
fn a_kill_leaves_nothing_that_looks_like_output() {
    let folder = Folder::new();
    for target in ["digits.parquet", "new.parquet", "parts/"] {
        drop(start_endless_copy(&folder, target));
    }
    let visible: Vec<_> = folder.names().into_iter().filter(|name| !name.starts_with('.')).collect();
    assert_eq!(visible, ["digits.parquet"]);
    assert_eq!(folder.ids("./").len(), 1797);
}
