//! `nvl` and `ifnull` for tensors. DataFusion's takes a closed list of plain types.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::error::Result;
use datafusion::functions::core::{coalesce, nvl};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::types::field::item;
use crate::types::tag;

/// DataFusion's function, except that tensors come to one type as they do in COALESCE.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct IfNull {
    stock: Arc<ScalarUDF>,
    signature: Signature,
}

impl IfNull {
    pub(crate) fn udf() -> Arc<ScalarUDF> {
        Arc::new(Self { stock: nvl(), signature: Signature::user_defined(Volatility::Immutable) }.into())
    }
}

impl ScalarUDFImpl for IfNull {
    fn name(&self) -> &str {
        self.stock.name()
    }

    fn aliases(&self) -> &[String] {
        self.stock.aliases()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        if arguments.len() == 2 && arguments.iter().any(|argument| tag::find(argument).is_some()) {
            return coalesce().coerce_types(arguments);
        }
        let fields: Vec<_> = arguments.iter().cloned().map(item).collect();
        Ok(fields_with_udf(&fields, &*self.stock)?.iter().map(|field| field.data_type().clone()).collect())
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.stock.inner().return_type(arguments)
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        self.stock.return_field_from_args(args)
    }

    fn short_circuits(&self) -> bool {
        true
    }

    /// This always makes a CASE of it.
    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        self.stock.inner().simplify(args, context)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.stock.invoke_with_args(args)
    }
}
