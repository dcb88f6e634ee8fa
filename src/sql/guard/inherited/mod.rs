//! Cures for what DataFusion answers wrongly. Each file names its fault.
//!
//! `tests/suite/sql/inherited.rs` runs each fault on a stock context too, and fails once an upgrade has mended it.

mod added_nulls;
mod bags;
mod bare_names;
mod dml;
mod empty_constants;
mod empty_objects;
mod extremes;
mod fallbacks;
mod false_keys;
mod masked;
mod not_text;
mod null_keys;
mod precedence;
mod recursion;
mod row_order;
mod same_names;
mod subqueries;
mod touch;
mod using;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};

use crate::sql::rewriting::{is_prepare, rebuilding, rewrite_exprs};
pub(crate) use added_nulls::ForgetConstants;
pub(crate) use bare_names::{Scope, resolve_marked};
pub(crate) use dml::{SparingDml, settle_dml};
pub(crate) use fallbacks::Fallback;
pub(crate) use not_text::TextFunction;
pub(crate) use null_keys::{PlainKeys, with_null_keys};
pub(crate) use precedence::reassociate;
pub(crate) use row_order::KeepSorts;
pub(crate) use same_names::Fenced;
pub(crate) use touch::Touch;
pub(crate) use using::{bracket_using_joins, with_merged_keys};

type Cure = fn(LogicalPlan) -> Result<Transformed<LogicalPlan>>;

/// What must be right in an item of FROM before the query around it is planned.
pub(crate) fn cure_relation(plan: LogicalPlan, is_bracketed_join: bool, gets_alias: bool) -> Result<LogicalPlan> {
    let plan = if is_bracketed_join { using::merge_keys(plan)? } else { plan };
    let plan = if gets_alias { using::with_keys_once(plan)? } else { plan };
    if plan.schema().functional_dependencies().is_empty() {
        return Ok(plan);
    }
    rebuilding(plan, false_keys::cure).data()
}

/// Runs before type coercion, and again before the optimizer's rules, since PREPARE optimizes without analysing.
#[derive(Debug)]
pub(crate) struct Before;

impl Before {
    const CURES: [Cure; 8] = [
        using::refuse_unmerged,
        recursion::refuse_truncation,
        subqueries::cure,
        bags::count_copies,
        false_keys::cure,
        row_order::number_before_sorting,
        row_order::stack_in_row_order,
        |node| match node {
            LogicalPlan::Window(_) => rewrite_exprs(node, row_order::frame_by_groups),
            _ => Ok(Transformed::no(node)),
        },
    ];

    fn cure(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        rebuilding(plan, |node| {
            Self::CURES.iter().try_fold(Transformed::no(node), |node, cure| node.transform_data(cure))
        })
    }
}

impl AnalyzerRule for Before {
    fn name(&self) -> &str {
        "tensorcol_cures"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        Self::cure(plan).data()
    }
}

impl OptimizerRule for Before {
    fn name(&self) -> &str {
        "tensorcol_cures"
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if is_prepare(config) { Self::cure(plan) } else { Ok(Transformed::no(plan)) }
    }
}

/// Runs after type coercion, and again after the optimizer's rules, for what those leave behind.
#[derive(Debug)]
pub(crate) struct After;

impl AnalyzerRule for After {
    fn name(&self) -> &str {
        "tensorcol_late_cures"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|node| rewrite_exprs(node, masked::cure)?.transform_data(extremes::cure))
            .data()
    }
}

impl OptimizerRule for After {
    fn name(&self) -> &str {
        "tensorcol_late_cures"
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        plan.transform_up_with_subqueries(|node| {
            bags::mark(node).transform_data(empty_objects::cure)?.transform_data(|node| Ok(empty_constants::cure(node)))
        })
    }
}
