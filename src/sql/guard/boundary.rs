//! Where tensors enter a logical plan and get their tags, and where they leave it and lose them.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::dml::{CopyTo, DmlStatement};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use datafusion::optimizer::AnalyzerRule;

use super::before_coercion;
use super::promotion::promote;
use crate::sql::catalog::describe::{describe, lists_columns, with_plain_types};
use crate::sql::catalog::tagged_table::inserting_safely;
use crate::sql::rewriting::{rebuilding, rewrite_exprs};
use crate::sql::tags::schema_in_form;
use crate::sql::udf::to_form::ToForm;
use crate::types::field::Form;

fn in_form(plan: LogicalPlan, form: Form) -> Result<Transformed<LogicalPlan>> {
    let wanted = schema_in_form(plan.schema().as_arrow(), form)?;
    if wanted.fields() == plan.schema().fields() {
        return Ok(Transformed::no(plan));
    }
    let columns = plan.schema().iter().zip(wanted.fields()).map(|((qualifier, field), wanted)| {
        let column = Expr::Column(Column::new(qualifier.cloned(), field.name()));
        if field == wanted {
            column
        } else {
            ToForm::udf(form).call(vec![column]).alias_qualified(qualifier.cloned(), field.name())
        }
    });
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns.collect(), Arc::new(plan))?)))
}

/// Readies a plan for type coercion. It tags the scans that did not come through the catalog, as `read_batch`'s do not.
#[derive(Debug)]
pub(crate) struct Enter;

impl AnalyzerRule for Enter {
    fn name(&self) -> &str {
        "tensorcol_enter"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let enter = |node: LogicalPlan| match node {
            LogicalPlan::TableScan(ref scan) if lists_columns(scan) => with_plain_types(node).map(Transformed::yes),
            LogicalPlan::TableScan(_) => in_form(node, Form::Tagged),
            _ => rewrite_exprs(node, before_coercion)?.transform_data(promote),
        };
        rebuilding(plan, enter).data()
    }
}

/// Gives results the standard extension types.
#[derive(Debug)]
pub(crate) struct Leave(pub Arc<RuntimeEnv>);

impl AnalyzerRule for Leave {
    fn name(&self) -> &str {
        "tensorcol_leave"
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        match plan {
            LogicalPlan::Copy(copy) => {
                crate::sql::write::copy::take_over(&copy, config, &self.0)?.map(Ok).unwrap_or_else(|| {
                    let input = Arc::new(in_form(LogicalPlan::clone(&copy.input), Form::Standard)?.data);
                    Ok(LogicalPlan::Copy(CopyTo { input, ..copy }))
                })
            }
            LogicalPlan::Dml(dml) => Ok(LogicalPlan::Dml(DmlStatement { target: inserting_safely(dml.target), ..dml })),
            LogicalPlan::DescribeTable(table) => describe(table),
            LogicalPlan::Analyze(mut analyze)
                if matches!(*analyze.input, LogicalPlan::Copy(_) | LogicalPlan::Dml(_)) =>
            {
                analyze.input = self.analyze(LogicalPlan::clone(&analyze.input), config)?.into();
                Ok(LogicalPlan::Analyze(analyze))
            }
            LogicalPlan::Ddl(_) | LogicalPlan::Statement(_) => Ok(plan),
            query => in_form(query, Form::Standard).data(),
        }
    }
}
