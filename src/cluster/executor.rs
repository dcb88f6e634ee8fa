//! Ballista's executor, with our functions and operators.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::extension::SessionConfigExt;
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::utils::GrpcServerConfig;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::metrics::ExecutorMetricCollectionPolicy;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::codec::ClusterCodec;
use super::link::{Link, MESSAGE_BYTES, PATIENCE, stop_signal, watchful};
use super::scheduler::{base_config, executor_prefix};
use super::task::Workshop;
use crate::limits::default_memory_limit;
use crate::sql::memory::spill_files;
use crate::{ErrorKind, Result};

const HEARTBEAT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(20);
const DAY_SECONDS: u64 = 24 * 60 * 60;

/// As much as a main thread has, since evaluation recurses as deep as an expression nests.
const STACK_BYTES: usize = 8 << 20;

/// Where an executor listens, and how much of its machine it uses.
#[derive(Clone, Debug)]
pub struct ExecutorOptions {
    address: SocketAddr,
    control_port: u16,
    threads: Option<usize>,
    memory_limit: Option<usize>,
    work_dir: Option<PathBuf>,
}

impl Default for ExecutorOptions {
    fn default() -> Self {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        Self { address, control_port: 0, threads: None, memory_limit: None, work_dir: None }
    }
}

impl ExecutorOptions {
    /// Where clients and other executors fetch rows. By default it is a free port of 127.0.0.1.
    pub fn with_address(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// The port, on the same host, at which the scheduler hands out tasks. By default it is a free one.
    pub fn with_control_port(self, port: u16) -> Self {
        Self { control_port: port, ..self }
    }

    /// How many tasks run at once. By default there is one for each core.
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The bytes that tasks may hold before they spill or fail, of which each thread gets an equal share. By default
    /// it is three quarters of what the machine or the container has.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// The folder in which the executor makes its own, for exchanged and spilled rows. By default it is the system's
    /// temporary folder.
    pub fn with_work_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { work_dir: Some(folder.into()), ..self }
    }
}

/// Runs the tasks of the scheduler at `HOST:PORT` until the process gets Ctrl-C or SIGTERM. A process can do so once.
/// It reports through the `log` crate.
///
/// # Errors
/// If it cannot listen, if the scheduler runs another version, or if that cannot be reached or is lost.
pub async fn run_executor(scheduler: &str, options: &ExecutorOptions) -> Result<()> {
    let link: Link = scheduler.parse()?;
    let mut stop = pin!(stop_signal());
    let own_host = tokio::select! {
        biased;
        stopped = &mut stop => return stopped,
        host = first_contact(&link) => host?,
    };
    let parent = options.work_dir.clone().unwrap_or_else(std::env::temp_dir);
    let folder = tempfile::Builder::new().prefix("tensorcol-executor-").tempdir_in(&parent);
    let folder = folder.map_err(|reason| error!(Io, "cannot work in {}: {}", parent.display(), reason.kind()))?;
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = options.threads.filter(|&threads| threads > 0).unwrap_or(cores);
    let memory = options.memory_limit.unwrap_or_else(default_memory_limit);
    let workshop = Arc::new(Workshop::start(threads, STACK_BYTES, memory, folder.path().into())?);
    let spills = spill_files(workshop.task_bytes).with_mode(DiskManagerMode::Directories(vec![folder.path().into()]));
    let settings = base_config()
        .with_extension(workshop)
        .with_ballista_override_create_grpc_client_endpoint(Arc::new(|endpoint| Ok(watchful(endpoint))));
    let config = ExecutorProcessConfig {
        vcores: threads,
        memory_pool_size: Some(memory as u64),
        override_config_producer: Some(Arc::new(move || settings.clone())),
        ..configure(&link, options, own_host, folder.path(), spills)?
    };
    let (health, address) = (config.health.clone(), SocketAddr::new(options.address.ip(), config.port));
    let announce = async {
        while !health.is_ready() {
            sleep(PAUSE).await;
        }
        log::info!("the executor listens on {address}, and works for {link}");
        std::future::pending().await
    };
    let mut process = pin!(start_executor_process(config.into()));
    tokio::select! {
        biased;
        stopped = stop => {
            // Ballista has seen the signal too, and takes its leave. Others will redo the tasks that this cuts short.
            let _ = timeout(HEARTBEAT, &mut process).await;
            stopped
        }
        ended = &mut process => match ended {
            Ok(()) => bail!(Io, "lost {link}"),
            Err(reason) => bail!(Io, "cannot work for {link}: {reason}"),
        },
        never = announce => never,
    }
}

/// Greets a scheduler that may still be starting, and gives the address from which this machine reaches it.
async fn first_contact(link: &Link) -> Result<IpAddr> {
    let start = Instant::now();
    while let Err(error) = link.greet().await {
        if error.kind() != ErrorKind::Io || start.elapsed() > PATIENCE {
            return Err(error);
        }
        sleep(PAUSE).await;
    }
    let connection = TcpStream::connect(format!("{}:{}", link.host, link.port)).await;
    Ok(connection.map_err(|reason| link.unreachable(reason))?.local_addr()?.ip())
}

fn configure(
    link: &Link,
    options: &ExecutorOptions,
    own_host: IpAddr,
    folder: &Path,
    spills: DiskManagerBuilder,
) -> Result<ExecutorProcessConfig> {
    let host = options.address.ip();
    ensure!(
        own_host.is_loopback() || !host.is_loopback(),
        Value,
        "{link} could not reach an executor that listens on {host}; listen on {own_host} instead"
    );
    // Ballista listens by itself, but cannot choose a free port, and does not fail if one is taken.
    let listen = |port| {
        let address = SocketAddr::new(host, port);
        TcpListener::bind(address).map_err(|reason| error!(Io, "cannot listen on {address}: {reason}"))
    };
    let (data, control) = (listen(options.address.port())?, listen(options.control_port)?);
    let state = crate::sql::session().state();
    let mut runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(spills);
    runtime = runtime.with_object_store_registry(state.runtime_env().object_store_registry.clone());
    let runtime = runtime.build_arc().map_err(|reason| error!(Io, "cannot work in {}: {reason}", folder.display()))?;
    let endpoint = link.endpoint.clone();
    Ok(ExecutorProcessConfig {
        executor_id: executor_prefix() + &ballista_core::ids::new_instance_id(),
        bind_host: in_address(host),
        external_host: Some(in_address(if host.is_unspecified() { own_host } else { host })),
        port: data.local_addr()?.port(),
        grpc_port: control.local_addr()?.port(),
        scheduler_host: link.host.clone(),
        scheduler_port: link.port,
        // The scheduler need not know the name by which others reach it.
        override_create_grpc_client_endpoint: Some(Arc::new(move |_| Ok(endpoint.clone()))),
        work_dir: Some(folder.to_str().ok_or_else(|| error!(Value, "{} is not UTF-8", folder.display()))?.into()),
        // One message has a task for each free thread.
        grpc_max_decoding_message_size: u32::MAX,
        grpc_max_encoding_message_size: MESSAGE_BYTES as u32,
        // A client that is stuck on a full pipe answers no pings.
        grpc_server_config: GrpcServerConfig { http2_keepalive_interval_seconds: DAY_SECONDS, ..Default::default() },
        executor_heartbeat_interval_seconds: HEARTBEAT.as_secs(),
        metric_collection_policy: ExecutorMetricCollectionPolicy::Off,
        override_runtime_producer: Some(Arc::new(move |_| Ok(runtime.clone()))),
        override_function_registry: Some(Arc::new(BallistaFunctionRegistry::from(&state))),
        override_physical_codec: Some(Arc::new(ClusterCodec::default())),
        ..ExecutorProcessConfig::default()
    })
}

/// A host as it stands before a port.
fn in_address(host: IpAddr) -> String {
    if host.is_ipv6() { format!("[{host}]") } else { host.to_string() }
}
