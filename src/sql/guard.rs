//! The rule that settles each call before constants are folded, and refuses to mix shapes or label names.

use arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, LogicalPlan, TryCast, Union, lit};
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};

use super::casts::{check_cast, check_witness, replace_cast};
use super::scalar::TensorFunction;
use crate::label_names;
use crate::types::tag;

/// It runs after type coercion, and again as the first optimizer rule, since PREPARE optimizes without analysing.
#[derive(Debug)]
pub(crate) struct Guard;

impl AnalyzerRule for Guard {
    fn name(&self) -> &str {
        "tensorcol_guard"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(guard_node).data()
    }
}

impl OptimizerRule for Guard {
    fn name(&self) -> &str {
        "tensorcol_guard"
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        plan.transform_up_with_subqueries(guard_node)
    }
}

fn guard_node(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &node {
        LogicalPlan::Union(union) => check_label_names(union)?,
        LogicalPlan::TableScan(_) => return Ok(Transformed::no(node)),
        _ => {}
    }
    let (schema, names) = (merge_schema(&node.inputs()), NamePreserver::new(&node));
    node.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(expr.transform_up(|expr| guard_expr(expr, &schema))?.update_data(|expr| name.restore(expr)))
    })
}

fn has_tag(data_type: &DataType) -> bool {
    tag::find(data_type).is_some()
}

fn guard_expr(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let replacement = match &expr {
        Expr::Cast(Cast { expr: source, field }) | Expr::TryCast(TryCast { expr: source, field }) => {
            match source.get_type(schema) {
                Ok(from) => replace_cast(source, &from, field.data_type())?
                    .map(|new| new.transform_up(|new| guard_expr(new, schema)).data())
                    .transpose()?,
                Err(error) if has_tag(field.data_type()) => return Err(error),
                Err(_) => None,
            }
        }
        Expr::ScalarFunction(function) => settle(function, schema)?,
        Expr::WindowFunction(window) => {
            // DataFusion casts this default itself, out of sight.
            if let ("lag" | "lead", [value, _, default]) = (window.fun.name(), &window.params.args[..]) {
                check_cast(&default.get_type(schema)?, &value.get_type(schema)?)?;
            }
            None
        }
        other => check_witness(other)?,
    };
    Ok(replacement.map_or(Transformed::no(expr), Transformed::yes))
}

/// Fixes which arguments are bare literals, and copies label names out of metadata that later steps may drop.
fn settle(function: &ScalarFunction, schema: &DFSchema) -> Result<Option<Expr>> {
    let Some(ours) = function.func.inner().downcast_ref::<TensorFunction>().filter(|ours| ours.bare.is_none()) else {
        return Ok(None);
    };
    let mut arguments = function.args.clone();
    if let ("label_name", [ids]) = (ours.spec.name(), &arguments[..]) {
        let names = label_names(&ids.to_field(schema)?.1)?;
        arguments.extend(names.map(|names| lit(serde_json::json!(names).to_string())));
    }
    let bare = arguments.iter().map(|argument| matches!(argument, Expr::Literal(..))).collect();
    Ok(Some(Expr::ScalarFunction(ScalarFunction::new_udf(TensorFunction::udf(ours.spec, Some(bare)), arguments))))
}

fn check_label_names(union: &Union) -> Result<()> {
    for (position, column) in union.schema.fields().iter().enumerate() {
        let each = union.inputs.iter().map(|input| label_names(input.schema().field(position)));
        let named: Vec<_> = each.collect::<crate::Result<Vec<_>>>()?.into_iter().flatten().collect();
        if let Some(other) = named.iter().find(|names| **names != named[0]) {
            return plan_err!(
                "the label names of column {:?} differ in a union: {:?} and {other:?}",
                column.name(),
                named[0]
            );
        }
    }
    Ok(())
}
