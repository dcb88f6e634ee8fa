//! A column that is constant on one side of an outer join is still taken for constant once the join has added nulls.
//! Sorts by it are then dropped.

use datafusion::common::JoinType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};

use crate::sql::exec::operator::{Operator, Plan, likely_rows};
use crate::sql::exec::per_batch::PerBatch;

/// Hides from the operators above such a join what DataFusion believes of its rows.
#[derive(Debug)]
pub(crate) struct ForgetConstants;

impl PhysicalOptimizerRule for ForgetConstants {
    fn name(&self) -> &str {
        "tensorcol_forget_constants"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let forget = |node: Plan| match pads_a_constant(&node) {
            true => Transformed::yes(Operator::plan(PerBatch::Opaque(likely_rows(&node)), node.schema(), vec![node])),
            false => Transformed::no(node),
        };
        plan.transform_up(|node| Ok(forget(node))).data()
    }
}

fn pads_a_constant(node: &Plan) -> bool {
    let kind = (node.downcast_ref::<HashJoinExec>().map(|join| *join.join_type()))
        .or_else(|| node.downcast_ref::<NestedLoopJoinExec>().map(|join| *join.join_type()))
        .or_else(|| node.downcast_ref::<SortMergeJoinExec>().map(SortMergeJoinExec::join_type));
    let padded = match kind {
        Some(JoinType::Left) => 1..2,
        Some(JoinType::Right) => 0..1,
        Some(JoinType::Full) => 0..2,
        _ => return false,
    };
    node.children()[padded].iter().any(|side| !side.equivalence_properties().constants().is_empty())
}
