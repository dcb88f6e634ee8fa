//! DataFusion's `length` and `reverse` take any value for text: they count the characters of bytes, and work on the
//! printed form of a list. Its `octet_length` takes no bytes.

use std::sync::Arc;

use arrow::compute::kernels::length::length;
use arrow::datatypes::{DataType, Field};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::functions::string::octet_length;
use datafusion::functions::unicode::{character_length, reverse};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextFunction {
    stock: Arc<ScalarUDF>,
    signature: Signature,
    is_length: bool,
}

impl TextFunction {
    pub(crate) fn udfs() -> [Arc<ScalarUDF>; 3] {
        [(character_length(), true), (octet_length(), true), (reverse(), false)].map(|(stock, is_length)| {
            Arc::new(Self { stock, signature: Signature::user_defined(Volatility::Immutable), is_length }.into())
        })
    }

    fn counts_bytes(&self, argument: &DataType) -> bool {
        self.is_length && argument.is_binary()
    }
}

fn decoded(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

impl ScalarUDFImpl for TextFunction {
    fn name(&self) -> &str {
        self.stock.name()
    }

    fn aliases(&self) -> &[String] {
        self.stock.aliases()
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.stock.documentation()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        match arguments {
            // `return_type` refuses what is nested, since DataFusion buries an error from here in words of its own.
            [only] if only.is_nested() || self.counts_bytes(decoded(only)) => Ok(vec![decoded(only).clone()]),
            [only] if decoded(only).is_null() => Ok(vec![DataType::Utf8]),
            _ => {
                let fields: Vec<_> = arguments.iter().map(|given| Field::new("", given.clone(), true).into()).collect();
                Ok(fields_with_udf(&fields, &*self.stock)?.iter().map(|field| field.data_type().clone()).collect())
            }
        }
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        match arguments {
            [nested] if nested.is_nested() && self.is_length => plan_err!(
                "length and {} take text or bytes; use array_length for a list, tensor_size for a tensor, or name a \
                 member of a struct, as in image['bytes']",
                self.name()
            ),
            [nested] if nested.is_nested() => {
                plan_err!("reverse takes text; use array_reverse for a list, or tensor_flip for a tensor")
            }
            [DataType::LargeBinary] if self.is_length => Ok(DataType::Int64),
            [bytes] if self.counts_bytes(bytes) => Ok(DataType::Int32),
            _ => self.stock.inner().return_type(arguments),
        }
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        match &args.args[..] {
            [bytes] if self.counts_bytes(&bytes.data_type()) => Ok(length(&bytes.to_array(args.number_rows)?)?.into()),
            _ => self.stock.invoke_with_args(args),
        }
    }
}
