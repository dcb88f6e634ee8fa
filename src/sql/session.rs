//! Making a session, and equipping a user's own.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{FunctionRegistry, SessionState, SessionStateBuilder};
use datafusion::logical_expr::planner::{ExprPlanner, RelationPlanner};
use datafusion::optimizer::{AnalyzerRule, OptimizerRule};
use datafusion::prelude::{SessionConfig, SessionContext};

use super::catalog::external::ExternalTables;
use super::catalog::layer::Layer;
use super::catalog::read_tensors::{ReadFiles, ReadTensors};
use super::catalog::sources::{SOURCE_BY_NAME, SourceByName};
use super::catalog::type_names::TensorTypes;
use super::guard::Guard;
use super::guard::boundary::{Enter, Leave};
use super::guard::inherited::{
    After, Before, Fallback, Fenced, ForgetConstants, KeepSorts, PlainKeys, SparingDml, TextFunction,
};
use super::guard::parameters::ParameterTypes;
use super::memory::{SharedMemory, bound_calls, spill_files};
use super::optimizer::keep_order::KeepOrder;
use super::optimizer::sort_keys::SortKeys;
use super::optimizer::wide_rows::WideRowPlanner;
use super::progress::{Progress, progress};
use super::stores::stores_of;
use super::syntax::TensorSyntax;
use super::udf::aggregate::TensorAggregate;
use super::udf::scalar::TensorFunction;
use super::write::copy::Extension;
use crate::functions;
use crate::functions::{Binder, FunctionSpec};
use crate::io::Format;
use crate::limits::default_memory_limit;

/// How much of the machine a session may use.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    threads: Option<usize>,
    memory_limit: Option<usize>,
}

impl SessionOptions {
    /// How many partitions run at once. By default there is one for each core.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The bytes that shuffles, sorts, joins and aggregates may hold before they spill or fail.
    ///
    /// By default it is three quarters of what the machine or the container has.
    pub fn with_memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = Some(bytes);
        self
    }
}

/// A context with tensorcol installed.
pub fn session() -> SessionContext {
    session_with(&SessionOptions::default()).expect("the default options are valid")
}

/// A context with tensorcol installed, within the given bounds.
pub fn session_with(options: &SessionOptions) -> Result<SessionContext> {
    let mut config =
        SessionConfig::new().with_information_schema(true).with_target_partitions(options.threads.unwrap_or(0));
    config.options_mut().sql_parser.default_null_ordering = "nulls_last".into();
    let bytes = options.memory_limit.unwrap_or_else(default_memory_limit);
    let disk = spill_files(bytes / config.target_partitions());
    let runtime =
        RuntimeEnvBuilder::new().with_memory_pool(Arc::new(SharedMemory::new(bytes))).with_disk_manager_builder(disk);
    let context = SessionContext::new_with_config_rt(config, runtime.build_arc()?);
    install(&context).map(|()| context)
}

/// Adds the functions, types, operators, file tables, COPY and shape guards to a context. Doing it twice changes nothing.
///
/// What the context had stays, and its own planners are still asked. From then on SQL can read any local path by name,
/// and with the feature `s3` any URL, and whatever the variables of AWS and of the Hugging Face hub give access to.
pub fn install(context: &SessionContext) -> Result<()> {
    if progress(context).is_some() {
        return Ok(());
    }
    let before = context.state();
    let mut state = with_planners(&before)
        .with_catalog_list(Arc::new(Layer {
            inner: before.catalog_list().clone(),
            stores: stores_of(before.runtime_env()),
            guests: None,
        }))
        .build();
    state.config_mut().set_extension(Arc::new(Progress::default()));
    state.config_mut().set_extension(Arc::new(ParameterTypes::default()));
    // Without these, `register_parquet` and `read_parquet` drop the shape.
    state.config_mut().options_mut().execution.parquet.skip_metadata = false;
    state.table_options_mut().parquet.global.skip_metadata = false;
    state.config_mut().options_mut().sql_parser.enable_subquery_sort_elimination = false;
    // Its table of groups panics when it drops a NaN.
    state.config_mut().options_mut().optimizer.enable_topk_aggregation = false;
    if let MemoryLimit::Finite(bytes) = before.runtime_env().memory_pool.memory_limit() {
        bound_calls(state.config_mut(), bytes);
    }
    register_functions(&mut state)?;
    register_formats(&mut state)?;
    *context.state_ref().write() = state;
    Ok(())
}

/// Adds a function of your own to a context, after [`install`]ing tensorcol there if need be.
///
/// It gets what ours have: the guard for shapes, every layout, nulls, named arguments and errors that name the row.
/// See [`functions`] for how to write its spec.
pub fn register(context: &SessionContext, spec: &'static FunctionSpec) -> Result<()> {
    install(context)?;
    register_function(&mut context.state_ref().write(), spec)
}

fn first<T: ?Sized>(ours: Arc<T>, theirs: &[Arc<T>]) -> Vec<Arc<T>> {
    std::iter::once(ours).chain(theirs.iter().cloned()).collect()
}

fn with_planners(state: &SessionState) -> SessionStateBuilder {
    let mut builder = SessionStateBuilder::new_from_existing(state.clone());
    let earlier_types = builder.type_planner().take();
    let early: [Arc<dyn AnalyzerRule + Send + Sync>; 2] = [Arc::new(Enter), Arc::new(Before)];
    builder.analyzer().iter_mut().for_each(|analyzer| drop(analyzer.rules.splice(0..0, early.clone())));
    let early: [Arc<dyn OptimizerRule + Send + Sync>; 2] = [Arc::new(Before), Arc::new(Guard)];
    let stock = state.optimizers().iter().cloned().map(PlainKeys::if_needed).map(SparingDml::if_needed);
    let optimizers = early.into_iter().chain(stock);
    let physical: Vec<_> = state.physical_optimizers().iter().cloned().map(Fenced::if_needed).collect();
    let physical = first(Arc::new(ForgetConstants) as _, &physical);
    builder
        .with_session_id(state.session_id().into())
        // Asked after DataFusion's own, a planner never sees a subscript.
        .with_expr_planners(first::<dyn ExprPlanner>(Arc::new(TensorSyntax), state.expr_planners()))
        .with_relation_planners(first::<dyn RelationPlanner>(Arc::new(TensorSyntax), state.relation_planners()))
        .with_type_planner(Arc::new(TensorTypes(earlier_types)))
        .with_analyzer_rule(Arc::new(Guard))
        .with_analyzer_rule(Arc::new(After))
        .with_analyzer_rule(Arc::new(Leave(state.runtime_env().clone())))
        .with_optimizer_rules(optimizers.collect())
        .with_optimizer_rule(Arc::new(SortKeys))
        .with_optimizer_rule(Arc::new(After))
        .with_physical_optimizer_rules(first(Arc::new(KeepSorts), &physical))
        .with_physical_optimizer_rule(Arc::new(KeepOrder))
        .with_query_planner(Arc::new(WideRowPlanner(state.query_planner().clone())))
}

fn register_function(state: &mut SessionState, spec: &'static FunctionSpec) -> Result<()> {
    match spec.binder {
        Binder::Scalar(_) => state.register_udf(TensorFunction::udf(spec, None)).map(drop),
        Binder::Aggregate(_) => state.register_udaf(TensorAggregate::udaf(spec, Vec::new())).map(drop),
        Binder::Table => Ok(()),
    }
}

fn register_functions(state: &mut SessionState) -> Result<()> {
    functions::all().try_for_each(|spec| register_function(state, spec))?;
    for function in Fallback::udfs().into_iter().chain(TextFunction::udfs()) {
        state.register_udf(function)?;
    }
    state.register_udtf("read_tensors", Arc::new(ReadTensors));
    state.register_udtf("read_files", Arc::new(ReadFiles));
    state.register_udtf(SOURCE_BY_NAME, Arc::new(SourceByName));
    Ok(())
}

fn register_formats(state: &mut SessionState) -> Result<()> {
    for codec in ["gz", "zst", "bz2"] {
        state.register_file_format(Arc::new(Extension(codec)), true)?;
    }
    for extension in Format::EXTENSIONS.iter().map(|known| known.0) {
        if state.get_file_format_factory(extension).is_none() {
            state.register_file_format(Arc::new(Extension(extension)), false)?;
        }
        let name = extension.to_uppercase();
        let stock = state.table_factories_mut().remove(&name);
        state.table_factories_mut().insert(name, Arc::new(ExternalTables(stock)));
    }
    Ok(())
}
