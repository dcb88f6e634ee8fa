//! The functions through which a tensor serves as a key of a hash table. Only the planner calls them.

mod bytes;
mod value_hash;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::scalar::answer;
use crate::TensorArray;
use crate::error::named;
use crate::io::batches::weight::weigh;
pub(crate) use bytes::is_wide_key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// What a row stores.
    ToBytes,
    /// The row again, in the field of the second argument.
    FromBytes,
    /// The same for tensors that are equal by `=`.
    ValueHash,
}

impl Key {
    pub(crate) const ALL: [Self; 3] = [Self::ToBytes, Self::FromBytes, Self::ValueHash];

    pub(crate) fn udf(self) -> ScalarUDF {
        Function { key: self, signature: Signature::variadic_any(Volatility::Immutable) }.into()
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ToBytes => "tensorcol_to_key",
            Self::FromBytes => "tensorcol_from_key",
            Self::ValueHash => "tensorcol_value_hash",
        }
    }

    fn apply(self, array: &ArrayRef, from: &Field, to: &DataType) -> crate::Result<ArrayRef> {
        Ok(match self {
            Self::ToBytes => Arc::new(bytes::to_bytes(array, weigh(array, 0..array.len()))?),
            Self::FromBytes => bytes::from_bytes(array.as_binary_view(), to)?,
            Self::ValueHash => {
                Arc::new(named("tensor_equal", || value_hash::value_hashes(&TensorArray::try_new(from, array)?))?)
            }
        })
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function {
    key: Key,
    signature: Signature,
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        self.key.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of {} depends on its fields", self.name())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let field = match self.key {
            Key::ToBytes => Field::new(self.name(), DataType::BinaryView, true),
            Key::FromBytes => Field::clone(&args.arg_fields[1]),
            Key::ValueHash => Field::new(self.name(), DataType::UInt64, true),
        };
        Ok(field.with_nullable(args.arg_fields[0].is_nullable()).into())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let outcome = self.key.apply(&args.args[0].to_array(1)?, &args.arg_fields[0], args.return_field.data_type());
        answer(outcome, &args.args, args.number_rows)
    }
}
