//! The functions for a stock DataFusion that is reached through its foreign function interface.
//!
//! No planner or analyzer of ours runs there, so each result leaves with standard metadata instead of a tag.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::{ScalarValue, exec_err, internal_err, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;

use super::aggregate::TensorAggregate;
use super::scalar::{TensorFunction, argument};
use crate::array::interop::forms::array_in_form;
use crate::functions;
use crate::functions::{Argument, Binder, FunctionSpec, ShapeUse};
use crate::types::field::{Form, field_in_form, is_shapeless};

/// The scalar functions, to be exported with `datafusion-ffi`. In your own context use [`install`](crate::sql::install).
#[doc(hidden)]
pub fn foreign_scalars() -> Vec<Arc<ScalarUDF>> {
    let scalars = functions::all().filter(|spec| matches!(spec.binder, Binder::Scalar(_)));
    scalars.map(|spec| Arc::new(ForeignScalar(TensorFunction::new(spec, None)).into())).collect()
}

/// The aggregates, to be exported with `datafusion-ffi`. In your own context use [`install`](crate::sql::install).
#[doc(hidden)]
pub fn foreign_aggregates() -> Vec<Arc<AggregateUDF>> {
    let aggregates = functions::all().filter(|spec| matches!(spec.binder, Binder::Aggregate(_)));
    aggregates.map(|spec| Arc::new(ForeignAggregate(TensorAggregate::new(spec)).into())).collect()
}

fn standard(tagged: &Field) -> Result<FieldRef> {
    Ok(field_in_form(tagged, Form::Standard)?.into())
}

fn untagged(array: &ArrayRef) -> Result<ArrayRef> {
    let tagged = Field::new("", array.data_type().clone(), true);
    Ok(array_in_form(array, &tagged, standard(&tagged)?.data_type(), Form::Standard)?)
}

/// DataFusion drops metadata in CASE, COALESCE and the like, which leaves the flat storage of a fixed tensor. That may
/// go only where its shape makes no difference, and gains none there.
fn knowing_no_more(spec: &FunctionSpec, arguments: &[FieldRef], result: FieldRef) -> Result<FieldRef> {
    let Some(flat) = arguments.iter().find(|argument| is_shapeless(argument)) else { return Ok(result) };
    let has_axes = arguments.iter().any(|other| other.data_type().is_numeric() || other.data_type().is_string());
    let are_alike = arguments
        .iter()
        .filter(|other| other.data_type().is_nested())
        .all(|other| is_shapeless(other) && fixed_size(other) == fixed_size(flat));
    match spec.shape_use {
        ShapeUse::None => return Ok(result),
        ShapeUse::OnlyForAxes if !has_axes => {}
        ShapeUse::OnlyToBroadcast if are_alike => {}
        _ => {
            let function = spec.name();
            return plan_err!(
                "{function}: the fixed-size list has no shape, which this DataFusion may have dropped; give it one \
                 with tensor_reshape, as in tensor_reshape(t, -1) for a vector"
            );
        }
    }
    Ok(result.as_ref().clone().with_metadata(Default::default()).into())
}

fn fixed_size(field: &Field) -> Option<i32> {
    if let DataType::FixedSizeList(_, size) = field.data_type() { Some(*size) } else { None }
}

/// A list is still a call while planning and a literal afterwards, and must have the same type both times.
fn is_bare(field: &Field) -> bool {
    !field.data_type().is_nested()
}

/// A constant arrives repeated for each row, and only the name that DataFusion gives to literals tells it apart.
fn received_argument(field: FieldRef, array: ArrayRef) -> (Argument, ArrayRef) {
    let all_but_one = |first| array.slice(first, array.len() - 1).to_data();
    let constant = (field.name() == "lit" && all_but_one(0) == all_but_one(1)).then(|| array.slice(0, 1));
    (Argument::new(field.clone(), constant.clone(), is_bare(&field)), constant.unwrap_or(array))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ForeignScalar(TensorFunction);

impl ScalarUDFImpl for ForeignScalar {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(arguments)
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on field metadata", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let given = args.arg_fields.iter().zip(args.scalar_arguments);
        let arguments = given.map(|(field, literal)| argument(field, *literal, is_bare(field)));
        let result = standard(&self.0.spec().bind(&arguments.collect::<Result<Vec<_>>>()?)?.field)?;
        knowing_no_more(self.0.spec(), args.arg_fields, result)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (rows, planned) = (args.number_rows, args.return_field.data_type());
        if rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(planned)));
        }
        let given = args.args.into_iter().zip(args.arg_fields);
        let arguments = given.map(|(value, field)| Ok(received_argument(field, value.into_array(rows)?)));
        let (arguments, arrays): (Vec<_>, Vec<_>) = arguments.collect::<Result<_>>()?;
        let result = untagged(&self.0.bound(arguments)?.run(&arrays).map_err(|error| error.in_batch_of(rows))?)?;
        if result.data_type() != planned {
            let (name, found) = (self.name(), result.data_type());
            return exec_err!(
                "{name} was planned as {planned} but gave {found}; write its constants as plain literals"
            );
        }
        Ok(ColumnarValue::Array(match result.len() {
            1 if rows > 1 => ScalarValue::try_from_array(&result, 0)?.to_array_of_size(rows)?,
            _ => result,
        }))
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ForeignAggregate(TensorAggregate);

/// A foreign expression cannot be downcast, but a constant one gives its value without any columns.
fn as_literal(expr: &Arc<dyn PhysicalExpr>, schema: &Schema) -> Arc<dyn PhysicalExpr> {
    match expr.evaluate(&RecordBatch::new_empty(schema.clone().into())) {
        Ok(ColumnarValue::Scalar(value)) => Arc::new(Literal::new(value)),
        _ => expr.clone(),
    }
}

impl AggregateUDFImpl for ForeignAggregate {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(arguments)
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on field metadata", self.name())
    }

    fn return_field(&self, fields: &[FieldRef]) -> Result<FieldRef> {
        knowing_no_more(self.0.spec(), fields, standard(&*self.0.return_field(fields)?)?)
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(args)
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let exprs: Vec<_> = args.exprs.iter().map(|expr| as_literal(expr, args.schema)).collect();
        Ok(Box::new(Untagging(self.0.accumulator(AccumulatorArgs { exprs: &exprs, ..args })?)))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        self.0.order_sensitivity()
    }

    fn with_beneficial_ordering(self: Arc<Self>, _: bool) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }
}

#[derive(Debug)]
struct Untagging(Box<dyn Accumulator>);

impl Accumulator for Untagging {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values)
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(state)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&untagged(&self.0.evaluate()?.to_array()?)?, 0)
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
