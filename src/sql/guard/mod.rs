//! The rule that settles each call before constants are folded, and refuses to mix shapes or label names.

pub(crate) mod boundary;
pub(crate) mod branches;
mod casts;
pub(crate) mod inherited;
mod labels;
mod ordering;
pub(crate) mod parameters;
pub(crate) mod promotion;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, LogicalPlan, TryCast, cast, lit};
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerRule};

use super::rewriting::{is_prepare, rewrite_exprs};
use super::tags::declared;
use super::udf::scalar::TensorFunction;
use super::udf::witness::check_witness;
use crate::types::tag;
use crate::{Layout, label_names};
use casts::{check_cast, replace_cast};
use labels::{check_inside, check_labels, check_member_labels};
use parameters::{check_parameter, mark_parameter};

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

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !is_prepare(config) {
            // Type coercion hides the label names of a union's inputs, until the optimizer renews their schemas.
            plan.apply_with_subqueries(|node| check_labels(node).map(|()| TreeNodeRecursion::Continue))?;
            return Ok(Transformed::no(plan));
        }
        plan.transform_up_with_subqueries(|node| {
            guard_node(node)?.transform_data(|node| rewrite_exprs(node, mark_parameter))
        })
    }
}

fn guard_node(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    check_labels(&node)?;
    if matches!(node, LogicalPlan::TableScan(_)) { Ok(Transformed::no(node)) } else { rewrite_exprs(node, guard_expr) }
}

/// An expression with its calls settled and its casts checked.
pub(crate) fn guarded(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    expr.transform_up(|expr| guard_expr(expr, schema)).data()
}

fn has_tag(data_type: &DataType) -> bool {
    tag::find(data_type).is_some()
}

fn has_tag_inside(lists: &DataType) -> bool {
    has_tag(lists) || tag::list_child(lists).is_some_and(|item| has_tag_inside(item.data_type()))
}

fn has_fixed_inside(lists: &DataType) -> bool {
    let items = tag::list_child(lists).map(|item| item.data_type());
    items.is_some_and(|items| declared(items).is_some_and(|ty| ty.layout() == Layout::Fixed) || has_fixed_inside(items))
}

fn guard_expr(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    ordering::refuse(&expr, schema)?;
    let replacement = match &expr {
        Expr::Cast(Cast { expr: source, field }) | Expr::TryCast(TryCast { expr: source, field }) => {
            source.get_type(schema).map_or(Ok(()), |from| check_inside(&[&from, field.data_type()]))?;
            match source.get_type(schema) {
                Ok(from) => replace_cast(source, &from, field.data_type(), matches!(expr, Expr::TryCast(_)))?
                    // Typing it now reports a mismatch even if the optimizer goes on to drop the cast.
                    .map(|new| new.to_field(schema).and_then(|_| guarded(new, schema)))
                    .transpose()?,
                Err(error) if has_tag(field.data_type()) => return Err(error),
                Err(_) => None,
            }
        }
        Expr::ScalarFunction(function) if function.name() == "array_concat" => unify_lists(function, &expr, schema)?,
        Expr::ScalarFunction(function) if function.name() == "make_array" => unify_items(function, schema)?,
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

/// What can be seen only before type coercion, which takes the axes of tensors in a list for more levels of that list.
pub(super) fn before_coercion(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    ordering::refuse(&expr, schema)?;
    check_member_labels(&expr, schema)?;
    let holds_fixed = |list: &Expr| list.get_type(schema).is_ok_and(|lists| has_fixed_inside(&lists));
    if let Expr::ScalarFunction(call) = &expr
        && call.name() == "array_concat"
        && call.args.iter().any(holds_fixed)
    {
        return plan_err!(
            "lists of fixed tensors cannot be joined; join the tensors with tensor_stack and tensor_concat"
        );
    }
    check_parameter(expr, schema)
}

/// DataFusion concatenates lists that differ only in their tags without a cast, and Arrow then panics.
fn unify_lists(function: &ScalarFunction, call: &Expr, schema: &DFSchema) -> Result<Option<Expr>> {
    let types = function.args.iter().chain([call]).map(|expr| expr.get_type(schema)).collect::<Result<Vec<_>>>();
    let Ok([given @ .., wanted]) = types.as_deref() else { return Ok(None) };
    let clashes = |own: &DataType| own != wanted && own.equals_datatype(wanted);
    if !given.iter().any(has_tag_inside) || !given.iter().any(clashes) {
        return Ok(None);
    }
    let unified = function.args.iter().zip(given).map(|(list, own)| match clashes(own) {
        true => guarded(cast(list.clone(), wanted.clone()), schema),
        false => Ok(list.clone()),
    });
    Ok(Some(function.func.call(unified.collect::<Result<_>>()?)))
}

/// It does the same with items that differ only in the metadata or the nullability of their members.
fn unify_items(function: &ScalarFunction, schema: &DFSchema) -> Result<Option<Expr>> {
    let Ok(types) = function.args.iter().map(|item| item.get_type(schema)).collect::<Result<Vec<_>>>() else {
        return Ok(None);
    };
    let mut common = Field::new("", DataType::Null, true);
    let merges =
        types.iter().all(|own| own.is_nested() && common.try_merge(&Field::new("", own.clone(), true)).is_ok());
    if !merges || types.iter().all(|own| *own == types[0]) {
        return Ok(None);
    }
    let unified = function.args.iter().map(|item| guarded(cast(item.clone(), common.data_type().clone()), schema));
    Ok(Some(function.func.call(unified.collect::<Result<_>>()?)))
}

/// Fixes which arguments are bare literals, and copies label names out of metadata that later steps may drop.
fn settle(function: &ScalarFunction, schema: &DFSchema) -> Result<Option<Expr>> {
    let Some(ours) = function.func.inner().downcast_ref::<TensorFunction>().filter(|ours| ours.bare.is_none()) else {
        return Ok(None);
    };
    let mut arguments = function.args.clone();
    if let ("label_name", [ids]) = (ours.spec().name(), &arguments[..]) {
        let names = label_names(&ids.to_field(schema)?.1)?;
        arguments.extend(names.map(|names| lit(serde_json::json!(names).to_string())));
    }
    let bare = arguments.iter().map(|argument| matches!(argument, Expr::Literal(..))).collect();
    Ok(Some(Expr::ScalarFunction(ScalarFunction::new_udf(Arc::new(ours.settled(bare).into()), arguments))))
}
