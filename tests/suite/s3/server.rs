//! One server for all tests, and a look into its bucket that does not go through tensorcol.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// Hands the server to a test that runs again in a child process.
pub(super) const RUNNING: &str = "TENSORCOL_TEST_S3";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Server {
    bucket: String,
    env: BTreeMap<String, String>,
}

impl Server {
    /// Starts it unless it runs already. It ends with this process, whose exit closes the script's input.
    pub(crate) fn start() -> &'static Self {
        static STARTED: OnceLock<(Result<Server, String>, Option<Child>)> = OnceLock::new();
        let (server, _) = STARTED.get_or_init(|| {
            let (mut line, mut script) = (std::env::var(RUNNING).unwrap_or_default(), None);
            if line.is_empty() {
                let mut command = Command::new("python3");
                command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/s3_server.py"));
                let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
                let output = script.insert(started.expect("the S3 tests need python3")).stdout.take().unwrap();
                BufReader::new(output).read_line(&mut line).unwrap();
            }
            (serde_json::from_str(&line).map_err(|_| line.replace("\\n", "\n")), script)
        });
        server.as_ref().unwrap_or_else(|reason| panic!("{reason}"))
    }

    /// For a child process. The AWS variables that it would inherit are emptied.
    pub(crate) fn env(&self) -> BTreeMap<String, String> {
        let inherited = std::env::vars().filter(|(name, _)| name.starts_with("AWS_"));
        inherited.map(|(name, _)| (name, String::new())).chain(self.env.clone()).collect()
    }

    /// Tests share the bucket, so each keeps to a folder of its own.
    pub(crate) fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.bucket)
    }

    pub(super) fn address(&self) -> &str {
        self.env["AWS_ENDPOINT_URL"].trim_start_matches("http://")
    }

    fn get(&self, rest: &str) -> Vec<u8> {
        let (mut stream, mut answer) = (TcpStream::connect(self.address()).unwrap(), Vec::new());
        write!(stream, "GET /{}{rest} HTTP/1.0\r\nHost: {}\r\n\r\n", self.bucket, self.address()).unwrap();
        stream.read_to_end(&mut answer).unwrap();
        assert!(answer.starts_with(b"HTTP/1.0 200"), "{}", String::from_utf8_lossy(&answer));
        answer.split_off(answer.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4)
    }

    fn listed(&self, query: &str, folder: &str) -> Vec<String> {
        let (listing, prefix) = (String::from_utf8(self.get(query)).unwrap(), format!("{folder}/"));
        let keys = listing.split("<Key>").skip(1).map(|rest| rest.split_once('<').unwrap().0);
        keys.filter_map(|key| key.trim_start_matches('/').strip_prefix(&prefix)).map(String::from).collect()
    }

    /// The keys inside a folder, hidden ones too.
    pub(crate) fn keys(&self, folder: &str) -> Vec<String> {
        self.listed(&format!("?list-type=2&prefix={}", escape(folder)), folder)
    }

    /// The keys inside a folder that have an upload which is neither completed nor aborted.
    pub(crate) fn uploads(&self, folder: &str) -> Vec<String> {
        self.listed("?uploads", folder)
    }

    pub(super) fn bytes(&self, key: &str) -> Vec<u8> {
        self.get(&format!("/{}", escape(key)))
    }
}

fn escape(key: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte);
    key.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
