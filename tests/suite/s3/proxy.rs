//! Stands between tensorcol and the server, to count requests and to hold or refuse some.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use super::Server;
use super::server::RUNNING;

/// Sees the head of a request, in lower case, and says whether it may pass.
type Gate = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone)]
pub(super) struct Proxy {
    #[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only commands are told of it"))]
    pub endpoint: String,
    heads: Arc<Mutex<Vec<String>>>,
    gate: Arc<Mutex<Gate>>,
}

#[derive(Debug)]
pub(super) struct Traffic {
    pub requests: usize,
    /// What the range requests asked for.
    pub bytes: usize,
    pub largest: usize,
}

pub(super) fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

pub(super) fn endpoint_of(listener: &TcpListener) -> String {
    format!("http://{}", listener.local_addr().unwrap())
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

impl Proxy {
    pub(super) fn start(listener: TcpListener) -> Self {
        let gate: Gate = Arc::new(|_| true);
        let proxy = Self { endpoint: endpoint_of(&listener), heads: Arc::default(), gate: Arc::new(Mutex::new(gate)) };
        let shared = proxy.clone();
        thread::spawn(move || {
            for (client, proxy) in listener.incoming().flatten().zip(std::iter::repeat(shared)) {
                thread::spawn(move || proxy.serve(client));
            }
        });
        proxy
    }

    pub(super) fn set_gate(&self, gate: impl Fn(&str) -> bool + Send + Sync + 'static) {
        *self.gate.lock().unwrap() = Arc::new(gate);
    }

    /// The requests that `work` causes.
    pub(super) fn watch<T>(&self, work: impl FnOnce() -> T) -> (T, Traffic) {
        self.heads.lock().unwrap().clear();
        let (outcome, heads) = (work(), self.heads.lock().unwrap());
        let size = |head: &String| {
            let (first, last) = header(head, "range")?.strip_prefix("bytes=")?.split_once('-')?;
            Some(last.parse::<usize>().ok()? + 1 - first.parse::<usize>().ok()?)
        };
        let sizes = || heads.iter().filter_map(size);
        (outcome, Traffic { requests: heads.len(), bytes: sizes().sum(), largest: sizes().max().unwrap_or(0) })
    }

    fn serve(&self, client: TcpStream) -> io::Result<()> {
        let mut server = TcpStream::connect(Server::start().address())?;
        [&client, &server].iter().try_for_each(|stream| stream.set_nodelay(true))?;
        let (mut answers, mut back) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut answers, &mut back).and_then(|_| back.shutdown(Shutdown::Both)));
        let mut requests = BufReader::new(&client);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if requests.read_line(&mut head)? == 0 {
                    return server.shutdown(Shutdown::Both);
                }
            }
            let lower = head.to_ascii_lowercase();
            let mut body = vec![0; header(&lower, "content-length").map_or(0, |length| length.parse().unwrap())];
            requests.read_exact(&mut body)?;
            self.heads.lock().unwrap().push(lower.clone());
            let gate = self.gate.lock().unwrap().clone();
            if gate(&lower) {
                server.write_all(head.as_bytes()).and_then(|()| server.write_all(&body))?;
            } else {
                // Like Amazon's, the refusal quotes the request.
                let text = format!("<Error><Code>Refused</Code><Message>{head}</Message></Error>");
                write!(&client, "HTTP/1.1 400 Bad Request\r\nContent-Length: {}\r\n\r\n{text}", text.len())?;
            }
        }
    }
}

/// Runs the test named `test` again in a child process whose AWS variables lead to a proxy, and `body` only there.
///
/// A process cannot safely change its own environment. The child gets the proxy's socket as its standard input.
pub(super) fn behind_proxy(test: &str, body: impl FnOnce(&Server, &Proxy)) {
    let server = Server::start();
    if std::env::var_os(RUNNING).is_some() {
        return body(server, &Proxy::start(io::stdin().as_fd().try_clone_to_owned().unwrap().into()));
    }
    let (listener, mut child) = (listener(), Command::new(std::env::current_exe().unwrap()));
    child.args([test, "--exact"]).envs(server.env()).env(RUNNING, serde_json::to_string(server).unwrap());
    let outcome =
        child.env("AWS_ENDPOINT_URL", endpoint_of(&listener)).stdin(OwnedFd::from(listener)).output().unwrap();
    let report = String::from_utf8_lossy(&outcome.stdout);
    assert!(report.contains(" 1 passed"), "{report}{}", String::from_utf8_lossy(&outcome.stderr));
}

/// Defines a test that calls the library itself, by way of [`behind_proxy`].
macro_rules! library_test {
    (fn $name:ident($server:pat, $proxy:pat) $body:block) => {
        #[test]
        fn $name() {
            let test = concat!(module_path!(), "::", stringify!($name)).split_once("::").unwrap().1;
            $crate::s3::proxy::behind_proxy(test, |$server, $proxy| $body);
        }
    };
}
pub(super) use library_test;
