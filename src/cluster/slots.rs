//! Which threads of the executors are free.
//!
//! Ballista keeps a count, and forgets to give back the threads of a stage that it starts again after losing an
//! executor. A cluster would come to a halt, so they are counted afresh from the tasks that are running.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ballista_core::JobId;
use ballista_core::error::Result;
use ballista_core::serde::protobuf::ExecutorHeartbeat;
use ballista_core::serde::scheduler::{ExecutorData, ExecutorMetadata};
use ballista_scheduler::cluster::memory::InMemoryClusterState;
use ballista_scheduler::cluster::{BoundTask, ClusterState, ClusterStateEventStream, ExecutorSlot};
use ballista_scheduler::config::TaskDistributionPolicy;
use ballista_scheduler::state::task_manager::JobInfoCache;

#[derive(Default)]
pub(super) struct Recounted(InMemoryClusterState);

#[async_trait::async_trait]
impl ClusterState for Recounted {
    async fn bind_schedulable_tasks(
        &self,
        policy: TaskDistributionPolicy,
        jobs: Arc<HashMap<JobId, JobInfoCache>>,
        alive: Option<HashSet<String>>,
    ) -> Result<Vec<BoundTask>> {
        let mut busy: HashMap<String, u32> = HashMap::new();
        for job in jobs.values() {
            let tasks = job.execution_graph.read().await.running_tasks();
            tasks.into_iter().for_each(|task| *busy.entry(task.executor_id).or_default() += 1);
        }
        let fresh = InMemoryClusterState::default();
        for executor in self.0.registered_executor_metadata().await {
            let (executor_id, total_vcores) = (executor.id.clone(), executor.specification.vcores);
            let available_vcores = total_vcores.saturating_sub(busy.get(&executor_id).copied().unwrap_or(0));
            fresh.register_executor(executor, ExecutorData { executor_id, total_vcores, available_vcores }).await?;
        }
        fresh.bind_schedulable_tasks(policy, jobs, alive).await
    }

    async fn unbind_tasks(&self, _: Vec<ExecutorSlot>) -> Result<()> {
        Ok(())
    }

    async fn register_executor(&self, executor: ExecutorMetadata, threads: ExecutorData) -> Result<()> {
        self.0.register_executor(executor, threads).await
    }

    async fn save_executor_metadata(&self, executor: ExecutorMetadata) -> Result<()> {
        self.0.save_executor_metadata(executor).await
    }

    async fn get_executor_metadata(&self, executor: &str) -> Result<ExecutorMetadata> {
        self.0.get_executor_metadata(executor).await
    }

    async fn registered_executor_metadata(&self) -> Vec<ExecutorMetadata> {
        self.0.registered_executor_metadata().await
    }

    async fn save_executor_heartbeat(&self, heartbeat: ExecutorHeartbeat) -> Result<()> {
        self.0.save_executor_heartbeat(heartbeat).await
    }

    async fn remove_executor(&self, executor: &str) -> Result<()> {
        self.0.remove_executor(executor).await
    }

    fn executor_heartbeats(&self) -> HashMap<String, ExecutorHeartbeat> {
        self.0.executor_heartbeats()
    }

    fn get_executor_heartbeat(&self, executor: &str) -> Option<ExecutorHeartbeat> {
        self.0.get_executor_heartbeat(executor)
    }

    async fn cluster_state_events(&self) -> Result<ClusterStateEventStream> {
        self.0.cluster_state_events().await
    }
}
