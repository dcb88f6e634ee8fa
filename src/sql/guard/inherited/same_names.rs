//! Physical filters are pushed down by the names of their columns, which after a join need not be unique.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::HashJoinExec;
use serde::{Deserialize, Serialize};

use crate::sql::exec::operator::{Operator, Plan, Stage};

type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

/// Runs such a rule with a fence above each operator in which a name may mean another column.
#[derive(Debug)]
pub(crate) struct Fenced(Rule);

impl Fenced {
    pub(crate) fn if_needed(rule: Rule) -> Rule {
        if rule.name().starts_with("FilterPushdown") { Arc::new(Self(rule)) } else { rule }
    }
}

impl PhysicalOptimizerRule for Fenced {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let fence = |node: Plan| match confuses_names(&node) {
            true => Ok(Transformed::yes(Operator::plan(Fence, node.schema(), vec![node]))),
            false => Ok(Transformed::no(node)),
        };
        let remove = |node: Plan| match node.is::<Operator<Fence>>() {
            true => Ok(Transformed::yes(node.children()[0].clone())),
            false => Ok(Transformed::no(node)),
        };
        self.0.optimize(plan.transform_up(fence)?.data, config)?.transform_up(remove).data()
    }
}

/// A semi join also hands a filter on one side's key to whatever has its name on the other.
fn confuses_names(node: &Plan) -> bool {
    let repeats_a_name = |plan: &Plan| {
        let schema = plan.schema();
        schema.fields().iter().map(|field| field.name()).collect::<HashSet<_>>().len() < schema.fields().len()
    };
    let kind = node.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
    matches!(kind, Some(JoinType::LeftSemi | JoinType::RightSemi))
        || node.children().into_iter().chain([node]).any(repeats_a_name)
}

/// Like any operator of ours, it takes no filters.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fence;

impl Stage for Fence {
    const NAME: &'static str = "FenceExec";
    const WHOLE_INPUTS: bool = false;
    const IS_TRANSPARENT: bool = true;

    fn describe(&self) -> String {
        String::new()
    }

    fn execute(operator: &Operator<Self>, part: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        operator.inputs[0].execute(part, context)
    }
}
