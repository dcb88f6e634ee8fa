//! The one adapter from the function table to DataFusion's scalar functions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::witness::with_witness;
use crate::functions::{Argument, Call, FunctionSpec, Prepared};
use crate::limits::expanding_at_most;
use crate::sql::errors::traced;
use crate::sql::memory::Bounds;

#[derive(Debug)]
pub(crate) struct TensorFunction {
    pub spec: &'static FunctionSpec,
    /// Which arguments were literals in the query's text. Until that is settled, any literal counts.
    pub bare: Option<Vec<bool>>,
    signature: Signature,
    prepared: Prepared,
}

impl PartialEq for TensorFunction {
    fn eq(&self, other: &Self) -> bool {
        (self.spec.name(), &self.bare) == (other.spec.name(), &other.bare)
    }
}

impl Eq for TensorFunction {}

impl Hash for TensorFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.spec.name(), &self.bare).hash(state);
    }
}

impl TensorFunction {
    pub(crate) fn new(spec: &'static FunctionSpec, bare: Option<Vec<bool>>) -> Self {
        Self { spec, bare, signature: Signature::user_defined(Volatility::Immutable), prepared: Prepared::default() }
    }

    pub(crate) fn udf(spec: &'static FunctionSpec, bare: Option<Vec<bool>>) -> Arc<ScalarUDF> {
        Arc::new(Self::new(spec, bare).into())
    }

    /// Without `rows`, the call is only being planned.
    pub(crate) fn run(&self, arguments: Vec<Argument>, rows: Option<usize>) -> crate::Result<(Field, ArrayRef)> {
        self.spec.call(&Call { arguments, rows, prepared: &self.prepared })
    }

    fn is_bare(&self, position: usize) -> bool {
        self.bare.as_ref().is_none_or(|bare| bare.get(position) == Some(&true))
    }
}

/// An argument as planning sees it: a literal's value, or no rows.
pub(crate) fn planned_argument(field: &FieldRef, literal: Option<&ScalarValue>, is_bare: bool) -> Result<Argument> {
    let array = literal.map_or_else(|| Ok(new_empty_array(field.data_type())), ScalarValue::to_array)?;
    Ok(Argument { field: field.clone(), array, is_constant: literal.is_some(), is_bare: is_bare && literal.is_some() })
}

/// The arguments that are not constants.
pub(crate) fn columns_of(arguments: &[ColumnarValue]) -> Vec<ArrayRef> {
    let column = |argument: &ColumnarValue| match argument {
        ColumnarValue::Array(column) => Some(column.clone()),
        ColumnarValue::Scalar(_) => None,
    };
    arguments.iter().filter_map(column).collect()
}

impl ScalarUDFImpl for TensorFunction {
    fn name(&self) -> &str {
        self.spec.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        Ok(arguments.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on its constants", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let given = args.arg_fields.iter().zip(args.scalar_arguments).enumerate();
        let arguments =
            given.map(|(position, (field, literal))| planned_argument(field, *literal, self.is_bare(position)));
        let (field, _) = self.run(arguments.collect::<Result<_>>()?, None).map_err(crate::Error::without_row)?;
        Ok(Arc::new(if self.bare.is_none() { with_witness(field, args.arg_fields) } else { field }))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = columns_of(&args.args);
        let only_constants = columns.is_empty();
        let rows = if only_constants { 1 } else { args.number_rows };
        let argument = |(position, (value, field)): (usize, (ColumnarValue, FieldRef))| match value {
            ColumnarValue::Scalar(constant) => planned_argument(&field, Some(&constant), self.is_bare(position)),
            ColumnarValue::Array(array) => Ok(Argument { field, array, is_constant: false, is_bare: false }),
        };
        let arguments = args.args.into_iter().zip(args.arg_fields).enumerate().map(argument).collect::<Result<_>>()?;
        let bytes = args.config_options.extensions.get::<Bounds>().map_or(usize::MAX, |bounds| bounds.call_bytes);
        let result =
            traced(expanding_at_most(bytes, || self.run(arguments, Some(rows))).map(|(_, result)| result), &columns)?;
        if result.data_type() != args.return_field.data_type() {
            return internal_err!(
                "{} was planned as {} but gave {}",
                self.name(),
                args.return_field.data_type(),
                result.data_type()
            );
        }
        Ok(if only_constants {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}
