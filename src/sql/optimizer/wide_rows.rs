//! Sizes batches by bytes, and keeps wide rows away from the one Arrow kernel that mishandles them.

use std::sync::Arc;

use arrow::datatypes::{DataType, Schema};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan};
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};

use super::short_labels::shorten_labels;
use super::tensor_keys::with_tensor_keys;
use super::used_members::with_used_members;
use super::whole_groups::in_one_step;
use crate::Layout;
use crate::array::interop::forms::holds_tensors;
use crate::functions::Growth;
use crate::sql::catalog::file_table::FileTable;
use crate::sql::exec::contenders::keeping_contenders;
use crate::sql::exec::frames::{by_frames, with_own_windows};
use crate::sql::exec::name_rows::naming_rows;
use crate::sql::exec::operator::{Operator, Plan, with_input};
use crate::sql::exec::pairs::scoring_pairs;
use crate::sql::exec::per_batch::PerBatch;
use crate::sql::exec::portions::in_portions;
use crate::sql::exec::stopping::stoppable;
use crate::sql::exec::windows::by_partitions;
use crate::sql::forward::forward;
use crate::sql::guard::inherited::{settle_dml, with_null_keys};
use crate::sql::memory::COALESCED_BYTES;
use crate::sql::tags::declared;
use crate::sql::udf::aggregate::joins_in_row_order;
use crate::sql::udf::scalar::TensorFunction;

/// The rows of a batch, where a function can make a large row of a small one and its size varies.
const GROWING_ROWS: usize = 32;

/// The items that a list is taken to have, at the least.
const USUAL_ITEMS: usize = 64;

/// The most elements that one row has in a fixed-size list of this type, and the bytes of each.
fn fixed_extent(data_type: &DataType) -> (usize, usize) {
    match data_type {
        DataType::FixedSizeList(item, size) => {
            let (count, width) = fixed_extent(item.data_type());
            (count.saturating_mul(*size as usize), width)
        }
        DataType::List(item) | DataType::LargeList(item) => fixed_extent(item.data_type()),
        DataType::Struct(members) => {
            members.iter().map(|member| fixed_extent(member.data_type())).max().unwrap_or((1, 1))
        }
        other => (1, other.primitive_width().unwrap_or(1)),
    }
}

fn fixed_bytes(data_type: &DataType) -> usize {
    let (count, width) = fixed_extent(data_type);
    count.saturating_mul(width)
}

fn scanned_files(node: &LogicalPlan) -> Option<Arc<dyn TableProvider>> {
    let LogicalPlan::TableScan(scan) = node else { return None };
    source_as_provider(&scan.source).ok().filter(|table| table.is::<FileTable>())
}

/// The bytes of a row that one step of a plan gives, as far as they are known.
fn row_bytes(node: &LogicalPlan) -> usize {
    let by_types =
        node.schema().fields().iter().map(|field| fixed_bytes(field.data_type())).fold(1, usize::saturating_add);
    let (LogicalPlan::TableScan(scan), Some(table)) = (node, scanned_files(node)) else { return by_types };
    by_types.max(table.downcast_ref::<FileTable>().map_or(0, |files| files.row_bytes(scan.projection.as_deref())))
}

/// The bytes of the widest row inside the expressions of a step. A dense form of a sparse tensor may be in no schema.
fn made_bytes(node: &LogicalPlan, widest_given: usize) -> Result<usize> {
    let (mut widest, schema) = (0, merge_schema(&node.inputs()));
    node.apply_expressions(|expr| {
        expr.apply(|expr| {
            if let Expr::ScalarFunction(call) = expr
                && expr.any_column_refs()
                && let Ok(made) = expr.get_type(&schema)
            {
                let varies = declared(&made).is_some_and(|ty| ty.layout() != Layout::Fixed);
                let growth = call.func.inner().downcast_ref::<TensorFunction>().map(|ours| ours.spec().growth);
                widest = widest.max(match growth.filter(|_| varies) {
                    Some(Growth::ByLastAxis) => fixed_bytes(&made).saturating_mul(widest_given.max(USUAL_ITEMS)),
                    Some(Growth::Unknown) => widest_given.max(COALESCED_BYTES / GROWING_ROWS),
                    _ => fixed_bytes(&made),
                });
            }
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(widest)
}

fn most_rows(node: &LogicalPlan) -> Option<usize> {
    match node {
        LogicalPlan::TableScan(_) => scanned_files(node)?.downcast_ref::<FileTable>()?.rows(),
        LogicalPlan::Projection(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::SubqueryAlias(_)
        | LogicalPlan::Subquery(_) => most_rows(node.inputs()[0]),
        other => other.max_rows(),
    }
}

/// The rows per batch that suit every step. One with few rows, such as a model in a subquery, asks for nothing.
fn batch_rows(plan: &LogicalPlan, usual: usize) -> Result<usize> {
    let (mut rows, mut widest) = (usual, 1);
    let mut fit = |bytes: usize, steps: &[&LogicalPlan]| {
        let fitting = (COALESCED_BYTES / bytes.max(1)).max(1);
        let most = steps.iter().try_fold(1, |most: usize, step| Some(most.saturating_mul(most_rows(step)?)));
        if most.is_none_or(|most| most > fitting) {
            rows = rows.min(fitting);
        }
    };
    plan.apply_with_subqueries(|node| {
        widest = widest.max(row_bytes(node));
        fit(row_bytes(node), &[node]);
        Ok(TreeNodeRecursion::Continue)
    })?;
    plan.apply_with_subqueries(|node| {
        fit(made_bytes(node, widest)?, &node.inputs());
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(rows)
}

/// Plans with the context's earlier planner, under a batch size that suits the rows.
#[derive(Debug)]
pub(crate) struct WideRowPlanner(pub Arc<dyn QueryPlanner + Send + Sync>);

impl WideRowPlanner {
    async fn plan(&self, plan: &LogicalPlan, session: &dyn Session) -> Result<Plan> {
        if let Some(settled) = settle_dml(plan, session).await? {
            return Ok(settled);
        }
        let plan = &with_null_keys(with_used_members(plan.clone())?)?;
        let Some(state) = session.as_any().downcast_ref::<SessionState>() else {
            return self.0.create_physical_plan(plan, session).await;
        };
        let usual = session.config().batch_size();
        let rows = batch_rows(plan, usual)?;
        let plan = &with_own_windows(with_tensor_keys(plan.clone())?)?;
        let reorders = plan.exists(|node| {
            Ok(matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Join(_) | LogicalPlan::Sort(_)))
        })?;
        let mut state = state.clone();
        *state.config_mut() = session.config().clone().with_batch_size(rows);
        // DataFusion's own sources lose their order when they are split.
        state.config_mut().options_mut().optimizer.repartition_file_scans &= reorders && !joins_in_row_order(plan)?;
        let physical = self.0.create_physical_plan(plan, &state).await?.transform_up(guard_join).data()?;
        let progress = state.config().get_extension().unwrap_or_default();
        let physical = physical.transform_up(|node| in_one_step(node)?.transform_data(in_portions))?.data;
        let physical = physical.transform_down(naming_rows)?.data;
        let physical = physical.transform_up(shorten_labels)?.data;
        let physical = physical.transform_up(|node| by_frames(node)?.transform_data(by_partitions))?.data;
        let physical = physical.transform_up(|node| stoppable(node, &progress)).data()?;
        let physical = scoring_pairs(physical, false)?.transform_up(keeping_contenders).data()?;
        if rows == usual
            && !plan.schema().fields().iter().any(|field| holds_tensors(field) || !field.metadata().is_empty())
        {
            return Ok(physical);
        }
        let schema = physical.schema();
        let fields = schema.fields().iter().zip(plan.schema().fields()).map(|(field, logical)| {
            let mut field = field.as_ref().clone();
            field.metadata_mut().extend(logical.metadata().clone());
            field
        });
        let schema = Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone());
        Ok(Operator::plan(PerBatch::BatchRows(rows), schema.into(), vec![physical]))
    }
}

impl QueryPlanner for WideRowPlanner {
    forward!(WideRowPlanner, create_physical_plan = plan);
}

/// A join gathers its first side into one batch, and Arrow's `take` counts the elements of that in 32 bits.
fn guard_join(node: Plan) -> Result<Transformed<Plan>> {
    if !(node.is::<HashJoinExec>() || node.is::<NestedLoopJoinExec>() || node.is::<CrossJoinExec>()) {
        return Ok(Transformed::no(node));
    }
    let held = node.children()[0].clone();
    match held.schema().fields().iter().map(|field| fixed_extent(field.data_type()).0).max() {
        Some(elements @ 2..) => {
            with_input(node, Operator::plan(PerBatch::AtMost(u32::MAX as usize / elements), held.schema(), vec![held]))
                .map(Transformed::yes)
        }
        _ => Ok(Transformed::no(node)),
    }
}
