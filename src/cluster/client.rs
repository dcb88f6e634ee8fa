//! The planner of a session that sends its work to a cluster.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::internal_err;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::analyze::AnalyzeExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::SessionContext;
use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use serde::{Deserialize, Serialize};

use super::exchange::planned;
use super::job::Job;
use super::link::Link;
use crate::sql::exec::operator::{Operator, Plan, Stage, with_inputs};
use crate::sql::exec::scan::Scan;
use crate::sql::exec::write::{Write, count_batch};
use crate::sql::forward::forward;
use crate::sql::optimizer::keep_order::is_whole;
use crate::sql::write::split::Splitter;

/// Makes a context run its queries, [`write`](crate::sql::write)s and [`split`](crate::sql::split)s on the cluster
/// whose scheduler is at `HOST:PORT`. It also does what [`sql::install`](crate::sql::install) does.
///
/// Nothing is sent until a statement is planned, which needs a tokio runtime with I/O and time enabled. Executors
/// must see the same files at the same paths, and they know only the functions of DataFusion and tensorcol.
///
/// # Errors
/// If the address is not `HOST:PORT`.
pub fn install(context: &SessionContext, scheduler: &str) -> Result<()> {
    let link: Link = scheduler.parse()?;
    crate::sql::install(context)?;
    let mut state = context.state();
    if state.config().get_extension::<Link>().is_none() {
        let (planner, id) = (ClusterPlanner(state.query_planner().clone()), state.session_id().to_string());
        state = SessionStateBuilder::new_from_existing(state)
            .with_session_id(id)
            .with_query_planner(Arc::new(planner))
            .build();
    }
    state.config_mut().set_extension(Arc::new(link));
    state.config_mut().set_extension(Arc::new(Splitter(|state, job| super::split::split(state, job).boxed())));
    *context.state_ref().write() = state;
    Ok(())
}

/// A cluster as it was when a statement was planned.
#[derive(Clone, Debug)]
pub(super) struct Cluster {
    pub link: Arc<Link>,
    /// The tasks that it runs at once.
    pub slots: usize,
}

impl Cluster {
    /// Greets the scheduler, and sets `state` to make ordinary plans of the size that the cluster needs.
    pub(super) async fn meet(state: &mut SessionState) -> Result<Self> {
        let Some(link) = state.config().get_extension::<Link>() else {
            return internal_err!("no cluster is installed");
        };
        // Planned for one partition, a query would have no place at which to cut it.
        let cluster = Self { slots: link.greet().await?.max(2), link };
        *state.config_mut() = state
            .config()
            .clone()
            .with_extension(Arc::new(cluster.clone()))
            .with_target_partitions(cluster.slots)
            .with_round_robin_repartition(false)
            .set_bool("datafusion.optimizer.enable_dynamic_filter_pushdown", false);
        Ok(cluster)
    }

    /// An operator of one partition that has `plan` run on the cluster.
    pub(super) fn remote(&self, plan: &Plan) -> Plan {
        let plan = if is_whole(plan) { plan.clone() } else { Arc::new(CoalescePartitionsExec::new(plan.clone())) };
        Operator::standing_for(Remote { work: Some((self.clone(), plan.clone())) }, &plan)
    }

    /// Sends away the largest parts of `plan` that can go.
    fn place(&self, plan: Plan, is_root: bool) -> Result<Plan> {
        let is_within_reach =
            |write: &&Operator<Write>| write.stage.options.stores.holding(&write.stage.path).is_none();
        let sent =
            plan.downcast_ref::<Operator<Write>>().filter(is_within_reach).map_or(&plan, |write| &write.inputs[0]);
        if (is_root || is_whole(&plan)) && !sent.exists(|node| Ok(needs_client(node)))? {
            return Ok(self.remote(&plan));
        }
        if plan.children().is_empty() || plan.is::<RecursiveQueryExec>() {
            return Ok(plan);
        }
        let inputs =
            plan.children().into_iter().map(|input| self.place(input.clone(), false)).collect::<Result<_>>()?;
        with_inputs(plan, inputs)
    }
}

/// Whether an operator changes or reads what only the client has, or commits an output.
fn needs_client(plan: &Plan) -> bool {
    let is_in_memory =
        plan.downcast_ref::<DataSourceExec>().is_some_and(|leaf| leaf.data_source().is::<MemorySourceConfig>());
    let reads_own_store = |scan: &Scan| scan.paths.iter().any(|path| scan.options.stores.holding(path).is_some());
    plan.is::<Operator<Write>>()
        || Scan::of(plan).is_some_and(reads_own_store)
        || plan.is::<DataSinkExec>()
        || plan.is::<AnalyzeExec>()
        || plan.is::<RecursiveQueryExec>()
        || (plan.children().is_empty()
            && !is_in_memory
            && Scan::of(plan).is_none()
            && super::codec::encode(plan).is_err())
}

/// Plans with the context's earlier planner, and then sends the plan away.
#[derive(Debug)]
struct ClusterPlanner(Arc<dyn QueryPlanner + Send + Sync>);

impl ClusterPlanner {
    async fn plan(&self, plan: &LogicalPlan, session: &dyn Session) -> Result<Plan> {
        // A view is planned while the query around it is, and leaves with that.
        let is_inner = session.config().get_extension::<Cluster>().is_some();
        let is_nothing = matches!(plan, LogicalPlan::EmptyRelation(_)) && plan.schema().fields().is_empty();
        let state = session.as_any().downcast_ref::<SessionState>().filter(|_| !is_inner && !is_nothing);
        let Some(mut state) = state.cloned() else { return self.0.create_physical_plan(plan, session).await };
        let cluster = Cluster::meet(&mut state).await?;
        let physical = self.0.create_physical_plan(plan, &state).await?;
        if matches!(plan, LogicalPlan::Explain(_)) { Ok(physical) } else { cluster.place(physical, true) }
    }
}

impl QueryPlanner for ClusterPlanner {
    forward!(ClusterPlanner, create_physical_plan = plan);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Remote {
    #[serde(skip)]
    work: Option<(Cluster, Plan)>,
}

impl Stage for Remote {
    const NAME: &'static str = "ClusterExec";

    fn describe(&self) -> String {
        self.work.iter().map(|(cluster, plan)| format!("{} on {}", plan.name(), cluster.link)).collect()
    }

    fn execute(operator: &Operator<Self>, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let Some((cluster, plan)) = operator.stage.work.clone() else { return internal_err!("a job cannot travel") };
        let batches = async move {
            let job = Job::new(cluster, &plan, &context)?;
            let Some(write) = plan.downcast_ref::<Operator<Write>>() else {
                return Result::<_>::Ok(planned(job.run(job.cut(&plan).await?).await?.boxed(), plan.schema()).boxed());
            };
            let rows = job.write(&write.stage, &write.inputs[0]).await?;
            Ok(stream::once(future::ready(count_batch(plan.schema(), rows))).boxed())
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), stream::once(batches).try_flatten())))
    }
}
