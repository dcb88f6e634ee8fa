//! A column that was constant, or equal to an expression, is still taken for that once an outer join or a grouping set
//! has added nulls to it. Sorts by it are then dropped.

use datafusion::common::JoinType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};

use crate::sql::exec::operator::{Operator, Plan, likely_rows};
use crate::sql::exec::per_batch::PerBatch;

/// Hides from the operators above such a join or grouping what DataFusion believes of its rows.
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
        let forget = |node: Plan| match pads_a_constant(&node) || has_grouping_sets(&node) {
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
    node.children()[padded].iter().map(|side| side.equivalence_properties()).any(|known| {
        // Equal columns stay equal, since both become null.
        let mut equals = known.eq_group().iter().flat_map(|class| class.iter());
        !known.constants().is_empty() || equals.any(|equal| !equal.is::<Column>())
    })
}

fn has_grouping_sets(node: &Plan) -> bool {
    node.downcast_ref::<AggregateExec>().is_some_and(|aggregate| aggregate.group_expr().has_grouping_set())
}
