//! The function that tags a tensor column, or gives it the standard type again.

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::array::interop::forms::array_in_form;
use crate::types::field::{Form, field_in_form};

/// A function that rewrites its argument in another form.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ToForm {
    entering: bool,
    signature: Signature,
}

impl ToForm {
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

impl ScalarUDFImpl for ToForm {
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
        Ok(field_in_form(&args.arg_fields[0], self.form())?.into())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let array = args.args[0].to_array(args.number_rows)?;
        Ok(ColumnarValue::Array(array_in_form(
            &array,
            &args.arg_fields[0],
            args.return_field.data_type(),
            self.form(),
        )?))
    }
}
