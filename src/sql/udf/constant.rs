//! A bound tensor. As a literal, it would spell all its elements into the name of each expression that uses it.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::TensorArray;
use crate::types::field::Form;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constant {
    name: String,
    value: ScalarValue,
    signature: Signature,
}

/// The first row of `tensor`.
pub(crate) fn named_constant(name: String, tensor: &TensorArray) -> crate::Result<Expr> {
    let array = tensor.encode((tensor.ty.rank() > 0).then_some(Form::Tagged))?;
    let value = ScalarValue::try_from_array(&array, 0).map_err(|reason| error!(Value, "{name}: {reason}"))?;
    let signature = Signature::nullary(Volatility::Immutable);
    Ok(ScalarUDF::new_from_impl(Constant { name, value, signature }).call(Vec::new()))
}

impl ScalarUDFImpl for Constant {
    fn name(&self) -> &str {
        &self.name
    }

    fn schema_name(&self, _: &[Expr]) -> Result<String> {
        Ok(self.name.clone())
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.value.data_type())
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(ColumnarValue::Scalar(self.value.clone()))
    }
}
