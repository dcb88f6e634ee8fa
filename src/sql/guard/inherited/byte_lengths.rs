//! DataFusion's `length` reads bytes as text and counts its characters, and its `octet_length` takes no bytes.

use std::sync::Arc;

use arrow::compute::kernels::length::length;
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::functions::string::octet_length;
use datafusion::functions::unicode::character_length;
use datafusion::logical_expr::{
    Coercion, ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature,
    TypeSignatureClass, Volatility,
};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Length {
    stock: Arc<ScalarUDF>,
    signature: Signature,
}

impl Length {
    pub(crate) fn udfs() -> [Arc<ScalarUDF>; 2] {
        [character_length(), octet_length()].map(|stock| {
            let bytes = TypeSignature::Coercible(vec![Coercion::new_exact(TypeSignatureClass::Binary)]);
            let either = vec![bytes, stock.signature().type_signature.clone()];
            Arc::new(Self { stock, signature: Signature::one_of(either, Volatility::Immutable) }.into())
        })
    }
}

impl ScalarUDFImpl for Length {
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

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        match arguments {
            [DataType::LargeBinary] => Ok(DataType::Int64),
            [bytes] if bytes.is_binary() => Ok(DataType::Int32),
            _ => self.stock.inner().return_type(arguments),
        }
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        match &args.args[..] {
            [bytes] if bytes.data_type().is_binary() => Ok(length(&bytes.to_array(args.number_rows)?)?.into()),
            _ => self.stock.invoke_with_args(args),
        }
    }
}
