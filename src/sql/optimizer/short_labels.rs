//! Keeps constant tensors out of the labels of a projection.
//!
//! DataFusion prints each expression whenever a partition starts, constants and the results of subqueries included.
//! For a model of 50,000 weights that takes longer than scanning the partition.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_expr_common::physical_expr::proto_encode::PhysicalExprEncodeCtx;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};
use datafusion_proto::protobuf::PhysicalExprNode;

use crate::sql::exec::operator::Plan;
use crate::sql::udf::scalar::TensorFunction;

/// Smaller constants stay readable in EXPLAIN.
const LABELLED_BYTES: usize = 1024;

type Expr = Arc<dyn PhysicalExpr>;

/// Hides the large constants that a projection passes to kernels.
pub(super) fn shorten_labels(node: Plan) -> Result<Transformed<Plan>> {
    let Some(projection) = node.downcast_ref::<ProjectionExec>() else { return Ok(Transformed::no(node)) };
    let (mut columns, mut changed) = (Vec::new(), false);
    for ProjectionExpr { expr, alias } in projection.expr() {
        let hidden = expr.clone().transform_up(hide_arguments)?;
        changed |= hidden.transformed;
        columns.push(ProjectionExpr { expr: hidden.data, alias: alias.clone() });
    }
    if !changed {
        return Ok(Transformed::no(node));
    }
    let shortened = ProjectionExec::try_new_with_schema_metadata(columns, projection.input().clone(), &node.schema())?;
    let shortened: Plan = Arc::new(shortened);
    Ok(if promises(&shortened) == promises(&node) { Transformed::yes(shortened) } else { Transformed::no(node) })
}

/// What the operators above may count on. It is less if the input was sorted, dealt out or filtered by the same call.
fn promises(plan: &Plan) -> impl PartialEq + use<> {
    let known = plan.equivalence_properties();
    (known.oeq_class().clone(), known.eq_group().len(), plan.output_partitioning().to_string())
}

fn hide_arguments(expr: Expr) -> Result<Transformed<Expr>> {
    if !expr.downcast_ref::<ScalarFunctionExpr>().is_some_and(|call| call.fun().inner().is::<TensorFunction>()) {
        return Ok(Transformed::no(expr));
    }
    expr.map_children(|argument| {
        let may_be_large = match argument.downcast_ref::<Literal>() {
            Some(literal) => literal.value().size() > LABELLED_BYTES,
            None => argument.is::<ScalarSubqueryExpr>(),
        };
        Ok(if may_be_large {
            Transformed::yes(Arc::new(ShortLabel(argument)) as Expr)
        } else {
            Transformed::no(argument)
        })
    })
}

/// The expression inside, in all but its text.
#[derive(Debug, Eq)]
struct ShortLabel(Expr);

impl PartialEq for ShortLabel {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq(&other.0)
    }
}

impl Hash for ShortLabel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Display for ShortLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is::<Literal>() { "<constant>" } else { "<subquery>" })
    }
}

impl PhysicalExpr for ShortLabel {
    fn return_field(&self, input: &Schema) -> Result<FieldRef> {
        self.0.return_field(input)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        self.0.evaluate(batch)
    }

    fn children(&self) -> Vec<&Expr> {
        vec![&self.0]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Expr>) -> Result<Expr> {
        Ok(children.into_iter().next().map_or(self, |inner| Arc::new(Self(inner))))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }

    fn try_to_proto(&self, context: &PhysicalExprEncodeCtx<'_>) -> Result<Option<PhysicalExprNode>> {
        context.encode_child(&self.0).map(Some)
    }
}
