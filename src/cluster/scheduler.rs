//! Ballista's scheduler, behind a front that checks versions and ties each job to its client.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::JobId;
use ballista_core::config::BallistaConfig;
use ballista_core::serde::protobuf::job_status::Status as State;
use ballista_core::serde::protobuf::scheduler_grpc_server::{SchedulerGrpc, SchedulerGrpcServer};
use ballista_core::serde::protobuf::{self as wire, ExecutorRegistration, JobStatus, execute_query_result};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::cluster::memory::InMemoryJobState;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::create_scheduler;
use ballista_scheduler::scheduler_server::SchedulerServer;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio::sync::mpsc::{self, Sender};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use super::codec::ClusterCodec;
use super::link::{Greeting, MESSAGE_BYTES, PATIENCE, SILENCE, stop_signal};
use super::slots::Recounted;
use crate::Result;
use crate::sql::codec::RELEASE;
use crate::sql::forward::forward;

/// A job is looked at after a tenth of the time that it has taken, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(100));

/// Runs a scheduler at `address` until the process gets Ctrl-C or SIGTERM. It reports through the `log` crate.
///
/// Anyone who can reach the address can run jobs, so keep to a loopback address or a private network.
///
/// # Errors
/// If it cannot listen at the address.
pub async fn run_scheduler(address: SocketAddr) -> Result<()> {
    let incoming = TcpIncoming::bind(address).map_err(|reason| error!(Io, "cannot listen on {address}: {reason}"))?;
    let address = incoming.local_addr()?;
    let config = SchedulerConfig {
        bind_port: address.port(),
        task_distribution: TaskDistributionPolicy::RoundRobin,
        // Results stay until their client has gone.
        finished_job_data_clean_up_interval_seconds: 0,
        finished_job_state_clean_up_interval_seconds: 60,
        grpc_client_max_message_size: u32::MAX,
        executor_timeout_seconds: SILENCE.as_secs(),
        expire_dead_executor_interval_seconds: 1,
        override_physical_codec: Some(Arc::new(ClusterCodec::default())),
        ..SchedulerConfig::default()
    };
    // The scheduler never looks inside a task, so its sessions need no functions.
    let session = Arc::new(|config: SessionConfig| Ok(SessionStateBuilder::new().with_config(config).build()));
    let jobs = InMemoryJobState::new(config.scheduler_id.clone(), session, Arc::new(base_config));
    let cluster = BallistaCluster::new(Arc::new(Recounted::default()), Arc::new(jobs));
    let failed = |reason: &dyn std::fmt::Display| error!(Io, "the scheduler failed: {reason}");
    let front = Front(create_scheduler(cluster, config.into()).await.map_err(|reason| failed(&reason))?);
    let service = SchedulerGrpcServer::new(front).max_decoding_message_size(MESSAGE_BYTES);
    let incoming = incoming.with_nodelay(Some(true)).with_keepalive(Some(SILENCE));
    let serving = async {
        log::info!("the scheduler listens on {address}");
        Server::builder().serve_with_incoming(service, incoming).await.map_err(|reason| failed(&reason))
    };
    tokio::select! {
        biased;
        stopped = stop_signal() => stopped,
        served = serving => served,
    }
}

/// The settings to which those of a job are added.
pub(super) fn base_config() -> SessionConfig {
    SessionConfig::new().with_option_extension(BallistaConfig::default())
}

/// How the name of an executor of this release begins.
pub(super) fn executor_prefix() -> String {
    format!("tensorcol {RELEASE} ")
}

#[derive(Clone)]
struct Front(SchedulerServer<LogicalPlanNode, PhysicalPlanNode>);

type Answer<T> = Result<Response<T>, Status>;

impl Front {
    async fn slots(&self) -> usize {
        let executors = self.0.state.executor_manager.get_executors_state().await.unwrap_or_default();
        executors.iter().map(|(executor, ..)| executor.specification.vcores as usize).sum()
    }

    /// Tells the client how its job ended, and removes the job's files once the client has gone.
    async fn accompany(self, job: JobId, client: Sender<Result<wire::GetJobStatusResult, Status>>) {
        let status = self.outcome(&job, || client.is_closed()).await;
        let has_succeeded = matches!(status, Ok(JobStatus { status: Some(State::Successful(_)), .. }));
        let _ = client
            .send(status.map(|status| wire::GetJobStatusResult { status: Some(status), flight_proxy: None }))
            .await;
        client.closed().await;
        self.0.state.executor_manager.clean_up_job_data(job.clone());
        if !has_succeeded {
            // Tasks that were on their way may have written more.
            tokio::time::sleep(PATIENCE).await;
            self.0.state.executor_manager.clean_up_job_data(job);
        }
    }

    /// Waits for the end of a job, and cancels one that nobody wants or that nobody can run.
    async fn outcome(&self, job: &JobId, is_abandoned: impl Fn() -> bool) -> Result<JobStatus, Status> {
        let (start, mut last_staffed) = (Instant::now(), Instant::now());
        loop {
            tokio::time::sleep((start.elapsed() / 10).clamp(PAUSES.0, PAUSES.1)).await;
            let status = self.0.state.task_manager.get_job_status(job).await;
            let Some(status) = status.map_err(|reason| Status::internal(reason.to_string()))? else { continue };
            if self.0.is_ready() {
                last_staffed = Instant::now();
            }
            match status.status {
                Some(State::Successful(_) | State::Failed(_)) => return Ok(status),
                Some(State::Running(_)) if is_abandoned() || last_staffed.elapsed() > PATIENCE => {
                    let _ = self.0.cancel_job(job.clone()).await;
                    return Err(Status::failed_precondition(
                        "it has no executors; start one with `tensorcol executor`",
                    ));
                }
                _ => {}
            }
        }
    }
}

fn admit(executor: Option<&ExecutorRegistration>) -> Result<(), Status> {
    match executor {
        Some(executor) if executor.id.starts_with(&executor_prefix()) => Ok(()),
        _ => Err(Status::failed_precondition(format!("this scheduler takes only executors of tensorcol {RELEASE}"))),
    }
}

type Statuses = BoxStream<'static, Result<wire::GetJobStatusResult, Status>>;

impl Front {
    async fn greet(&self, _: Request<wire::CreateUpdateSessionParams>) -> Answer<wire::CreateUpdateSessionResult> {
        let greeting = Greeting { release: RELEASE.into(), slots: self.slots().await };
        let session_id = serde_json::to_string(&greeting).map_err(|error| Status::internal(error.to_string()))?;
        Ok(Response::new(wire::CreateUpdateSessionResult { session_id }))
    }

    async fn register(&self, request: Request<wire::RegisterExecutorParams>) -> Answer<wire::RegisterExecutorResult> {
        admit(request.get_ref().metadata.as_ref())?;
        self.0.register_executor(request).await
    }

    async fn hear(&self, request: Request<wire::HeartBeatParams>) -> Answer<wire::HeartBeatResult> {
        admit(request.get_ref().metadata.as_ref())?;
        self.0.heart_beat_from_executor(request).await
    }

    async fn run(&self, request: Request<wire::ExecuteQueryParams>) -> Answer<Statuses> {
        let job = match self.0.execute_query(request).await?.into_inner().result {
            Some(execute_query_result::Result::Success(accepted)) => accepted.job_id,
            refusal => return Err(Status::invalid_argument(format!("{refusal:?}"))),
        };
        let (client, mut answers) = mpsc::channel(1);
        tokio::spawn(self.clone().accompany(job.into(), client));
        Ok(Response::new(stream::poll_fn(move |context| answers.poll_recv(context)).boxed()))
    }
}

/// Implements the service. The calls that are listed go to Ballista as they are.
macro_rules! serve {
    ($($call:ident($request:ident) -> $answer:ident;)+) => {
        impl Front {
            $(async fn $call(&self, request: Request<wire::$request>) -> Answer<wire::$answer> {
                SchedulerGrpc::$call(&self.0, request).await
            })+
        }

        impl SchedulerGrpc for Front {
            type ExecuteQueryPushStream = Statuses;

            forward!(Front, create_update_session<>(request: Request<wire::CreateUpdateSessionParams>)
                -> Answer<wire::CreateUpdateSessionResult> = greet);
            forward!(Front, register_executor<>(request: Request<wire::RegisterExecutorParams>)
                -> Answer<wire::RegisterExecutorResult> = register);
            forward!(Front, heart_beat_from_executor<>(request: Request<wire::HeartBeatParams>)
                -> Answer<wire::HeartBeatResult> = hear);
            forward!(Front, execute_query_push<>(request: Request<wire::ExecuteQueryParams>) -> Answer<Statuses> = run);
            $(forward!(Front, $call<>(request: Request<wire::$request>) -> Answer<wire::$answer> = $call);)+
        }
    };
}

serve! {
    poll_work(PollWorkParams) -> PollWorkResult;
    update_task_status(UpdateTaskStatusParams) -> UpdateTaskStatusResult;
    remove_session(RemoveSessionParams) -> RemoveSessionResult;
    execute_query(ExecuteQueryParams) -> ExecuteQueryResult;
    get_job_status(GetJobStatusParams) -> GetJobStatusResult;
    get_job_metrics(GetJobMetricsParams) -> GetJobMetricsResult;
    executor_stopped(ExecutorStoppedParams) -> ExecutorStoppedResult;
    cancel_job(CancelJobParams) -> CancelJobResult;
    clean_job_data(CleanJobDataParams) -> CleanJobDataResult;
}
