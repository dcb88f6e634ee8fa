//! The functions that cures wrap around an expression. None shows in the name of a column.

use std::sync::Arc;

use arrow::array::{ArrayRef, make_array};
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::{empty_objects, extremes, masked};
use crate::array::values::cast::with_one_nan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Touch {
    /// Changes nothing, but the optimizer cannot know that.
    Same,
    /// Changes nothing, and marks where EXECUTE will put a tensor.
    Parameter,
    /// Clears what lies beneath null rows.
    Unmasked,
    OneNan,
    /// Gives each struct without members one.
    Padded,
    Unpadded,
    /// Floats as integers of the same order.
    Ranked,
    Unranked,
}

impl Touch {
    pub(crate) const ALL: [Self; 8] = [
        Self::Same,
        Self::Parameter,
        Self::Unmasked,
        Self::OneNan,
        Self::Padded,
        Self::Unpadded,
        Self::Ranked,
        Self::Unranked,
    ];

    pub(crate) fn udf(self) -> ScalarUDF {
        Function { touch: self, signature: Signature::any(1, Volatility::Immutable) }.into()
    }

    pub(crate) fn around(self, expr: Expr) -> Expr {
        self.udf().call(vec![expr])
    }

    /// What `expr` wraps, if it is this function.
    pub(crate) fn inside(self, expr: &Expr) -> Option<&Expr> {
        let Expr::ScalarFunction(call) = expr else { return None };
        call.func.inner().downcast_ref::<Function>().filter(|function| function.touch == self).and(call.args.first())
    }

    fn apply(self, array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
        match self {
            Self::Same | Self::Parameter => Ok(array),
            Self::Unmasked => masked::unmasked(&array),
            Self::OneNan => Ok(with_one_nan(array)),
            Self::Padded | Self::Unpadded => empty_objects::retyped(array.to_data(), to).map(make_array),
            Self::Ranked => Ok(extremes::ranked(&array)),
            Self::Unranked => Ok(extremes::unranked(&array)),
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function {
    touch: Touch,
    signature: Signature,
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        match self.touch {
            Touch::Same => "tensorcol_same",
            Touch::Parameter => "tensorcol_parameter",
            Touch::Unmasked => "tensorcol_unmasked",
            Touch::OneNan => "tensorcol_one_nan",
            Touch::Padded => "tensorcol_padded",
            Touch::Unpadded => "tensorcol_unpadded",
            Touch::Ranked => "tensorcol_ranked",
            Touch::Unranked => "tensorcol_unranked",
        }
    }

    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        let name = args[0].schema_name();
        // A column's own name would let DataFusion carry its keys across.
        Ok(if self.touch == Touch::Same { format!("same({name})") } else { name.to_string() })
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on its field", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let field = &args.arg_fields[0];
        let data_type = match (self.touch, field.data_type()) {
            (Touch::Unmasked, DataType::Struct(members)) => DataType::Struct(masked::nullable(members)),
            (Touch::Padded | Touch::Unpadded, given) => empty_objects::with_padding(given, self.touch == Touch::Padded),
            (Touch::Ranked, _) => DataType::Int64,
            (Touch::Unranked, _) => DataType::Float64,
            _ => return Ok(field.clone()),
        };
        Ok(Arc::new(field.as_ref().clone().with_data_type(data_type)))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let array = super::empty_constants::as_column(&args.args[0], args.number_rows)?;
        self.touch.apply(array, args.return_field.data_type()).map(ColumnarValue::Array)
    }
}
