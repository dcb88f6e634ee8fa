//! The `tensorcol` command, run as users run it.

mod diff;
#[cfg(unix)]
mod endings;
mod inspect;
mod rewrite;
mod show;
mod sql;

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_tensorcol");

/// A working folder that starts with `digits.parquet` in it.
pub(crate) struct Folder(TempDir);

pub(crate) struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap()).with_copy("data/digits.parquet", "digits.parquet")
    }

    pub(crate) fn with_copy(self, in_project: &str, name: &str) -> Self {
        fs::copy(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(in_project), self.path(name)).unwrap();
        self
    }

    /// Adds a file that another tool wrote.
    pub(crate) fn with_sample(self, name: &str) -> Self {
        self.with_copy(&format!("tests/data/interop/files/{name}"), name)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// Everything in the folder, hidden files too.
    pub(crate) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Spill files land in the folder too, so that [`names`](Self::names) shows any that stay behind.
    pub(crate) fn command(&self, program: &str, arguments: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        command.args(arguments).current_dir(self.0.path()).env("TMPDIR", self.0.path());
        command
    }

    pub(crate) fn run_with_input(&self, arguments: &[&str], input: &str) -> Outcome {
        Command::from_std(self.command(BINARY, arguments)).write_stdin(input).output().unwrap().into()
    }

    /// Runs arguments that are separated by spaces.
    pub(crate) fn run(&self, line: &str) -> Outcome {
        self.run_with_input(&line.split(' ').collect::<Vec<_>>(), "")
    }

    pub(crate) fn sql(&self, flags: &str, query: &str) -> Outcome {
        self.run_with_input(&["sql", query].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>(), "")
    }

    pub(crate) fn copy(&self, query: &str, name: &str) {
        assert_eq!(self.sql("", &format!("COPY ({query}) TO '{name}'")).success(), "");
    }

    pub(crate) fn rows(&self, query: &str) -> Vec<Value> {
        self.sql("--format jsonl", query).success().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn ids(&self, name: &str) -> Vec<i64> {
        self.rows(&format!("SELECT id FROM '{name}'")).iter().map(|row| row["id"].as_i64().unwrap()).collect()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    /// The standard output of a run that ended with `status` and said nothing on standard error.
    #[track_caller]
    pub(crate) fn quiet(self, status: i32) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (Some(status), ""), "{}", self.stdout);
        self.stdout
    }

    #[track_caller]
    pub(crate) fn success(self) -> String {
        self.quiet(0)
    }

    #[track_caller]
    pub(crate) fn fails(self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (Some(status), ""), "{}", self.stderr);
        assert!(self.stderr.starts_with("error: ") && !self.stderr.contains("fault in"), "{}", self.stderr);
        assert_has(&self.stderr, words);
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from:\n{text}");
    }
}

#[cfg(not(feature = "cluster"))]
#[test]
fn a_build_without_the_cluster_says_so() {
    let jobs =
        ["convert digits.parquet -o a.arrow --cluster 127.0.0.1:1", "inspect digits.parquet --cluster 127.0.0.1:1"];
    for line in ["scheduler --port 0", "executor --scheduler 127.0.0.1:1"].iter().chain(&jobs) {
        Folder::new().run(line).fails(1, &["--features cluster"]);
    }
}
