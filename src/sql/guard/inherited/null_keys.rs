//! One flag says for all keys of a join whether nulls match. IS NOT DISTINCT FROM sets it, and rules that later add keys
//! to that join, or merge it with others, give them that meaning too or lose it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Join, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerContext, OptimizerRule};

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

/// Finds the keys of joins, but leaves those that match nulls in the condition, until [`with_null_keys`].
#[derive(Debug)]
pub(crate) struct PlainKeys(Rule);

impl PlainKeys {
    pub(crate) fn if_needed(rule: Rule) -> Rule {
        if rule.name() == ExtractEquijoinPredicate.name() { Arc::new(Self(rule)) } else { rule }
    }
}

fn matches_nulls(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull)
}

impl OptimizerRule for PlainKeys {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        match plan {
            // A DataFrame can ask for such a join.
            LogicalPlan::Join(ref join) if join.join_type == JoinType::Inner && matches_nulls(&plan) => {
                let keys = join.on.iter().cloned().map(|(a, b)| binary_expr(a, Operator::IsNotDistinctFrom, b));
                let (filter, null_equality) =
                    (conjunction(keys.chain(join.filter.clone())), NullEquality::NullEqualsNothing);
                Ok(Transformed::yes(LogicalPlan::Join(Join { on: Vec::new(), filter, null_equality, ..join.clone() })))
            }
            LogicalPlan::Join(_) => {
                let keyed = self.0.rewrite(plan.clone(), config)?;
                Ok(if matches_nulls(&keyed.data) == matches_nulls(&plan) { keyed } else { Transformed::no(plan) })
            }
            _ => Ok(Transformed::no(plan)),
        }
    }
}

/// For a plan that no rule will change any more.
pub(crate) fn with_null_keys(plan: LogicalPlan) -> Result<LogicalPlan> {
    let keyed = |node| match node {
        LogicalPlan::Join(ref join) if join.on.is_empty() && !join.null_aware => {
            ExtractEquijoinPredicate.rewrite(node, &OptimizerContext::new())
        }
        _ => Ok(Transformed::no(node)),
    };
    plan.transform_up_with_subqueries(keyed).data()
}
