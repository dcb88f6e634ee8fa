//! Lets joins end when their query is abandoned. They can work for hours on rows that they already hold.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::exec_err;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_expr_common::physical_expr::proto_encode::PhysicalExprEncodeCtx;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder};
use datafusion_proto::protobuf::PhysicalExprNode;

use super::operator::Plan;
use crate::sql::progress::Progress;

/// A join that gives rows yields to the runtime now and then. One that rejects them all asks `progress`.
pub(crate) fn stoppable(node: Plan, progress: &Arc<Progress>) -> Result<Transformed<Plan>> {
    let watched = |filter: &JoinFilter| {
        let condition = Arc::new(Watched { inner: filter.expression().clone(), progress: progress.clone() });
        JoinFilter::new(condition, filter.column_indices().to_vec(), filter.schema().clone())
    };
    let join = if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        Arc::new(NestedLoopJoinExecBuilder::from(join).with_filter(join.filter().map(watched)).build()?)
    } else if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        join.builder().with_filter(join.filter().map(watched)).build_exec()?
    } else if node.is::<CrossJoinExec>() {
        node
    } else {
        return Ok(Transformed::no(node));
    };
    Ok(Transformed::yes(Arc::new(CooperativeExec::new(join))))
}

#[derive(Debug)]
struct Watched {
    inner: PhysicalExprRef,
    progress: Arc<Progress>,
}

impl PartialEq for Watched {
    fn eq(&self, other: &Self) -> bool {
        self.inner.eq(&other.inner)
    }
}

impl Eq for Watched {}

impl Hash for Watched {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.inner.hash(state);
    }
}

impl fmt::Display for Watched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.inner, f)
    }
}

impl PhysicalExpr for Watched {
    fn return_field(&self, input: &Schema) -> Result<FieldRef> {
        self.inner.return_field(input)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        if self.progress.is_stopped() { exec_err!("the query was stopped") } else { self.inner.evaluate(batch) }
    }

    fn children(&self) -> Vec<&PhysicalExprRef> {
        vec![&self.inner]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<PhysicalExprRef>) -> Result<PhysicalExprRef> {
        let progress = self.progress.clone();
        Ok(children.into_iter().next().map_or(self, |inner| Arc::new(Self { inner, progress })))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt_sql(f)
    }

    fn try_to_proto(&self, context: &PhysicalExprEncodeCtx<'_>) -> Result<Option<PhysicalExprNode>> {
        context.encode_child(&self.inner).map(Some)
    }
}
