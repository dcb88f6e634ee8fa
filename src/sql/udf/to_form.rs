//! The function that tags a tensor column, or gives it the standard type again.

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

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
