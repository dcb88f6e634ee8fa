//! Sorts that one part of a query needs change the order that another part sees, and sorts in subqueries are dropped.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, LogicalPlan, Window, WindowFrameBound, WindowFrameUnits,
};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::output_requirements::OutputRequirementExec;
use datafusion::physical_plan::Distribution;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::prelude::ident;

use crate::sql::exec::operator::{Plan, with_inputs};
use crate::sql::rewriting::{columns_of, projected};

/// The aggregates whose result shows the order of their rows.
const COLLECTORS: [&str; 6] =
    ["tensor_stack_agg", "tensor_concat_agg", "array_agg", "string_agg", "first_value", "last_value"];

const ROW_NUMBER: &str = "__row_number";

fn goes_by_row_order(window: &Window) -> bool {
    window.window_expr.iter().all(|expr| {
        matches!(expr.clone().unalias(), Expr::WindowFunction(call)
            if call.params.partition_by.is_empty() && call.params.order_by.is_empty())
    })
}

/// Moves `OVER ()` beneath the other windows of its SELECT.
pub(super) fn number_before_sorting(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    fn sorting_input(window: &Window) -> Option<&Window> {
        let LogicalPlan::Window(below) = &*window.input else { return None };
        let mut used = window.window_expr.iter().flat_map(Expr::column_refs);
        (!goes_by_row_order(below) && used.all(|column| below.input.schema().has_column(column))).then_some(below)
    }
    fn sunk(window: Window) -> Result<LogicalPlan> {
        let Some(below) = sorting_input(&window) else { return Ok(LogicalPlan::Window(window)) };
        let lower = sunk(Window::try_new(window.window_expr.clone(), below.input.clone())?)?;
        Window::try_new(below.window_expr.clone(), lower.into()).map(LogicalPlan::Window)
    }
    match &node {
        LogicalPlan::Window(window) if sorting_input(window).is_some() && goes_by_row_order(window) => {
            projected(sunk(window.clone())?, columns_of(&node)).map(Transformed::yes)
        }
        _ => Ok(Transformed::no(node)),
    }
}

/// Beside an aggregate with an ORDER BY, one without gets the order of the rows as its own.
pub(super) fn stack_in_row_order(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Aggregate(aggregate) = &node else { return Ok(Transformed::no(node)) };
    let is_ordered =
        |expr: &Expr| Ok(matches!(expr, Expr::AggregateFunction(call) if !call.params.order_by.is_empty()));
    if !aggregate.group_expr.is_empty()
        || !aggregate.aggr_expr.iter().any(|expr| expr.exists(is_ordered).unwrap_or(false))
    {
        return Ok(Transformed::no(node));
    }
    let order = |expr: Expr| match expr {
        Expr::AggregateFunction(mut call)
            if COLLECTORS.contains(&call.func.name()) && call.params.order_by.is_empty() && !call.params.distinct =>
        {
            call.params.order_by.push(ident(ROW_NUMBER).sort(true, false));
            Ok(Transformed::yes(Expr::AggregateFunction(call)))
        }
        other => Ok(Transformed::no(other)),
    };
    let named = |expr: &Expr| expr.clone().transform_up(order).data()?.alias_if_changed(expr.schema_name().to_string());
    let calls = aggregate.aggr_expr.iter().map(named).collect::<Result<Vec<_>>>()?;
    if calls == aggregate.aggr_expr {
        return Ok(Transformed::no(node));
    }
    let numbered = Window::try_new(vec![row_number().alias(ROW_NUMBER)], aggregate.input.clone())?;
    let cured = Aggregate::try_new(LogicalPlan::Window(numbered).into(), Vec::new(), calls)?;
    Ok(Transformed::yes(LogicalPlan::Aggregate(cured)))
}

/// RANGE cannot be planned over a struct. Without offsets it means the same as GROUPS.
pub(super) fn frame_by_groups(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::WindowFunction(mut call) = expr else { return Ok(Transformed::no(expr)) };
    let (frame, key) = (&mut call.params.window_frame, call.params.order_by.first());
    let has_no_offset = |bound: &WindowFrameBound| bound.is_unbounded() || *bound == WindowFrameBound::CurrentRow;
    let applies = frame.units == WindowFrameUnits::Range
        && has_no_offset(&frame.start_bound)
        && has_no_offset(&frame.end_bound)
        && key.is_some_and(|key| key.expr.get_type(schema).is_ok_and(|data_type| data_type.is_nested()));
    if applies {
        frame.units = WindowFrameUnits::Groups;
    }
    Ok(Transformed::new_transformed(Expr::WindowFunction(call), applies))
}

/// The first physical rule. It demands each sort whose order can show, as DataFusion does for the outermost alone.
#[derive(Debug)]
pub(crate) struct KeepSorts;

impl PhysicalOptimizerRule for KeepSorts {
    fn name(&self) -> &str {
        "tensorcol_keep_sorts"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        keep_sorts(plan, true)
    }
}

fn keep_sorts(plan: Plan, order_shows: bool) -> Result<Plan> {
    let shows_beneath = match plan.downcast_ref::<AggregateExec>() {
        Some(aggregate) => {
            let mut calls = aggregate.aggr_expr().iter();
            aggregate.group_expr().is_empty() && calls.any(|call| COLLECTORS.contains(&call.fun().name()))
        }
        None if plan.is::<SortExec>() || plan.is::<OutputRequirementExec>() => false,
        None if plan.required_input_ordering().iter().any(Option::is_some) => false,
        // Limits, windows and writers want their rows in one partition because they go by their order.
        None if plan.children().len() == 1 => {
            let needs = plan.input_distribution_requirements().into_per_child();
            order_shows || matches!(needs[..], [Distribution::SinglePartition])
        }
        None => order_shows && plan.is::<UnionExec>(),
    };
    let before = plan.children();
    let inputs = before.iter().map(|&input| keep_sorts(input.clone(), shows_beneath)).collect::<Result<Vec<_>>>()?;
    let is_same = inputs.iter().zip(before).all(|(new, old)| Arc::ptr_eq(new, old));
    let plan = if is_same { plan } else { with_inputs(plan, inputs)? };
    Ok(match plan.downcast_ref::<SortExec>().filter(|sort| order_shows && !sort.preserve_partitioning()) {
        Some(sort) => {
            let (ordering, fetch) = (Some(sort.expr().clone().into()), sort.fetch());
            Arc::new(OutputRequirementExec::new(plan, ordering, Distribution::SinglePartition, fetch))
        }
        None => plan,
    })
}
