//! Cuts batches of encoded images by what they will weigh decoded, which only their headers tell.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateInputMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::operator::{Operator, Plan, Stage, with_input};
use super::scan::LastBatch;
use crate::sql::memory::COALESCED_BYTES;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Portions {
    columns: Vec<usize>,
}

/// Puts [`Portions`] beneath an operator that decodes whole images.
pub(crate) fn in_portions(node: Plan) -> Result<Transformed<Plan>> {
    let takes_rows = |aggregate: &AggregateExec| aggregate.mode().input_mode() == AggregateInputMode::Raw;
    if !node.is::<ProjectionExec>() && !node.is::<FilterExec>() && !node.downcast_ref().is_some_and(takes_rows) {
        return Ok(Transformed::no(node));
    }
    let mut columns = Vec::new();
    let mut note = |expr: &PhysicalExprRef| {
        let decode = expr.downcast_ref::<ScalarFunctionExpr>().filter(|call| call.name() == "tensor_decode_image");
        columns
            .extend(decode.into_iter().flat_map(|call| collect_columns(&call.args()[0])).map(|column| column.index()));
        Ok(TreeNodeRecursion::Continue)
    };
    node.apply_expressions(&mut |expr| expr.apply(&mut note))?;
    columns.sort_unstable();
    columns.dedup();
    let input = node.children()[0].clone();
    if columns.is_empty() || input.is::<Operator<Portions>>() {
        return Ok(Transformed::no(node));
    }
    with_input(node, Operator::plan(Portions { columns }, input.schema(), vec![input])).map(Transformed::yes)
}

impl Portions {
    fn cut(&self, batch: &RecordBatch) -> Vec<std::ops::Range<usize>> {
        #[cfg(feature = "images")]
        let claims = Vec::from_iter(
            self.columns.iter().map(|&at| crate::compute::image::decode::claimed_pixels(batch.column(at))),
        );
        #[cfg(not(feature = "images"))]
        let claims: Vec<Vec<usize>> = Vec::new();
        let (mut portions, mut start, mut held) = (Vec::new(), 0, 0usize);
        for row in 0..batch.num_rows() {
            let bytes = claims
                .iter()
                .filter_map(|pixels| pixels.get(row))
                .fold(0, |sum: usize, pixels| sum.saturating_add(pixels.saturating_mul(3)));
            if row > start && held.saturating_add(bytes) > COALESCED_BYTES {
                portions.push(start..row);
                (start, held) = (row, 0);
            }
            held = held.saturating_add(bytes);
        }
        portions.push(start..batch.num_rows());
        portions
    }
}

impl Stage for Portions {
    const NAME: &'static str = "ImagePortionsExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        format!("by the decoded size of columns {:?}", self.columns)
    }

    fn execute(operator: &Operator<Self>, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (stage, last) = (operator.stage.clone(), context.session_config().get_extension::<LastBatch>());
        let portions = operator.inputs[0].execute(part, context)?.map_ok(move |batch| {
            let (last, whole) = (last.clone(), last.as_ref().and_then(|last| last.rows()));
            stream::iter(stage.cut(&batch).into_iter().map(move |rows| {
                let in_table = whole.as_ref().map(|whole| whole.start + rows.start..whole.start + rows.end);
                last.iter().for_each(|last| last.set(in_table.clone()));
                Ok(batch.slice(rows.start, rows.len()))
            }))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(operator.output_schema(), portions.try_flatten())))
    }
}
