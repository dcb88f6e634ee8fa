//! Where tensors enter a logical plan and get their tags, and where they leave it and lose them.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{Column, internal_err};
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::dml::{CopyTo, DmlStatement};
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, Projection, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};
use datafusion::optimizer::AnalyzerRule;

use super::describe::{describe, lists_columns, with_plain_types};
use super::guard::{before_coercion, rewrite_exprs};
use super::inherited::rebuilding;
use super::promotion::promote;
use super::tagged_table::inserting_safely;
use crate::array::interop::forms::respell_array;
use crate::types::field::{Form, respell};

/// A function that rewrites its argument in another form.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Respell {
    entering: bool,
    signature: Signature,
}

impl Respell {
    pub(crate) fn udf(form: Form) -> ScalarUDF {
        ScalarUDF::new_from_impl(Self {
            entering: form == Form::Tagged,
            signature: Signature::any(1, Volatility::Immutable),
        })
    }

    fn form(&self) -> Form {
        if self.entering { Form::Tagged } else { Form::Standard }
    }
}

impl ScalarUDFImpl for Respell {
    fn name(&self) -> &str {
        if self.entering { "tensorcol_enter" } else { "tensorcol_leave" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on field metadata", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(respell(&args.arg_fields[0], self.form())?.into())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let array = args.args[0].to_array(args.number_rows)?;
        Ok(ColumnarValue::Array(respell_array(
            &array,
            &args.arg_fields[0],
            args.return_field.data_type(),
            self.form(),
        )?))
    }
}

pub(crate) fn respell_schema(schema: &Schema, form: Form) -> Result<Schema> {
    let fields =
        schema.fields().iter().map(|field| respell(field, form).map_err(|error| error.in_column(field.name())));
    Ok(Schema::new_with_metadata(fields.collect::<crate::Result<Vec<_>>>()?, schema.metadata().clone()))
}

fn in_form(plan: LogicalPlan, form: Form) -> Result<Transformed<LogicalPlan>> {
    let wanted = respell_schema(plan.schema().as_arrow(), form)?;
    if wanted.fields() == plan.schema().fields() {
        return Ok(Transformed::no(plan));
    }
    let columns = plan.schema().iter().zip(wanted.fields()).map(|((qualifier, field), wanted)| {
        let column = Expr::Column(Column::new(qualifier.cloned(), field.name()));
        if field == wanted {
            column
        } else {
            Respell::udf(form).call(vec![column]).alias_qualified(qualifier.cloned(), field.name())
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
            LogicalPlan::Copy(copy) => super::copy::take_over(&copy, config, &self.0)?.map(Ok).unwrap_or_else(|| {
                let input = Arc::new(in_form(LogicalPlan::clone(&copy.input), Form::Standard)?.data);
                Ok(LogicalPlan::Copy(CopyTo { input, ..copy }))
            }),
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
