//! How a client or an executor reaches its scheduler, and makes sure that both run the same release.

use std::error::Error as _;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::Duration;

use ballista_core::serde::protobuf::CreateUpdateSessionParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use serde::{Deserialize, Serialize};
use tonic::transport::{Channel, Endpoint};

use crate::sql::codec::RELEASE;
use crate::{Error, Result};

/// The largest plan. Rows travel as blocks of bytes, whatever their size, so only constants count towards this.
pub(super) const MESSAGE_BYTES: usize = 256 << 20;

/// How long a peer may take to accept a connection, or to answer a greeting.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// How long a peer may stay silent before it counts as lost.
pub(super) const SILENCE: Duration = Duration::from_secs(15);

/// What a scheduler answers to Ballista's call that opens a session.
#[derive(Serialize, Deserialize)]
pub(super) struct Greeting {
    pub release: String,
    /// The threads of all executors.
    #[serde(default)]
    pub slots: usize,
}

/// The address of a scheduler.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub host: String,
    pub port: u16,
    pub endpoint: Endpoint,
}

impl FromStr for Link {
    type Err = Error;

    fn from_str(address: &str) -> Result<Self> {
        let read = || {
            let (host, port) = address.trim().rsplit_once(':')?;
            let endpoint = Endpoint::from_shared(format!("http://{host}:{port}")).ok()?;
            let is_plain = !host.is_empty() && endpoint.uri().host() == Some(host);
            is_plain.then_some(Self { host: host.into(), port: port.parse().ok()?, endpoint: watchful(endpoint) })
        };
        read().ok_or_else(|| {
            error!(Value, "expected a scheduler's HOST:PORT, such as 127.0.0.1:50050, but got {address:?}")
        })
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the scheduler at {}:{}", self.host, self.port)
    }
}

impl Link {
    pub(super) async fn connect(&self) -> Result<SchedulerGrpcClient<Channel>> {
        let channel = self.endpoint.connect().await.map_err(|error| self.unreachable(root_cause(&error)))?;
        Ok(SchedulerGrpcClient::new(channel).max_decoding_message_size(MESSAGE_BYTES))
    }

    pub(super) fn unreachable(&self, reason: impl Display) -> Error {
        error!(Io, "cannot reach {self}: {reason}")
    }

    /// Gives the number of tasks that the cluster can run at once.
    pub(super) async fn greet(&self) -> Result<usize> {
        let mut scheduler = self.connect().await?;
        let answer =
            tokio::time::timeout(PATIENCE, scheduler.create_update_session(CreateUpdateSessionParams::default()));
        let answer = answer.await.map_err(|_| self.unreachable("it does not answer"))?;
        let greeting = answer.ok().and_then(|answer| serde_json::from_str(&answer.get_ref().session_id).ok());
        let Some(Greeting { release, slots }) = greeting else {
            bail!(Format, "what listens at {}:{} is not a tensorcol scheduler", self.host, self.port);
        };
        ensure!(
            release == RELEASE,
            Format,
            "{self} runs tensorcol {release}, but this is {RELEASE}; every member of a cluster needs the same version"
        );
        Ok(slots)
    }
}

/// Makes a connection fail, where it would hang, once the other machine is gone or frozen. One whose client has been
/// dropped counts as idle, though an answer is still awaited on it.
pub(super) fn watchful(endpoint: Endpoint) -> Endpoint {
    endpoint
        .connect_timeout(PATIENCE)
        .http2_keep_alive_interval(PATIENCE)
        .keep_alive_timeout(SILENCE)
        .keep_alive_while_idle(true)
}

fn root_cause(error: &tonic::transport::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

/// Waits for Ctrl-C or SIGTERM.
pub(super) async fn stop_signal() -> Result<()> {
    Ok(tokio::select! {
        outcome = tokio::signal::ctrl_c() => outcome,
        outcome = ballista_executor::terminate::sig_term() => outcome,
    }?)
}
