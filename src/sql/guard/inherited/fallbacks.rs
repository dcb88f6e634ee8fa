//! `coalesce`, `nvl` and `nvl2`.
//!
//! DataFusion turns them into a CASE that has each argument twice, so nesting them takes exponential time. Its `nvl`
//! takes a closed list of plain types, and its `nvl2` wants the tested value in the type of the results.

use std::sync::Arc;

use arrow::compute::is_not_null;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::functions::core::{coalesce, nvl, nvl2};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};

use crate::types::field::item;

/// The parts that an argument may have and still be written twice.
const COPIED_PARTS: usize = 16;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fallback {
    stock: Arc<ScalarUDF>,
    signature: Signature,
}

impl Fallback {
    pub(crate) fn udfs() -> [Arc<ScalarUDF>; 3] {
        let signature = || Signature::user_defined(Volatility::Immutable);
        [coalesce(), nvl(), nvl2()].map(|stock| Arc::new(Self { stock, signature: signature() }.into()))
    }
}

fn is_large(expr: &Expr) -> Result<bool> {
    let mut parts = 0;
    expr.apply(|_| {
        parts += 1;
        Ok(if parts > COPIED_PARTS { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })
    .map(|end| end == TreeNodeRecursion::Stop)
}

/// Whether an expression must be kept from the rows that do not need it.
fn can_fail(expr: &Expr) -> bool {
    match expr {
        Expr::Column(_) | Expr::Literal(..) => false,
        Expr::BinaryExpr(pair) if matches!(pair.op, Operator::Plus | Operator::Minus | Operator::Multiply) => {
            can_fail(&pair.left) || can_fail(&pair.right)
        }
        _ => true,
    }
}

impl ScalarUDFImpl for Fallback {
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
        match (self.name(), arguments) {
            ("nvl2", [tested, results @ ..]) if results.len() == 2 => {
                let results = self.stock.coerce_types(&[&results[..1], results].concat())?;
                Ok([std::slice::from_ref(tested), &results[1..]].concat())
            }
            ("nvl", [first, second]) if first.is_nested() || second.is_nested() => coalesce().coerce_types(arguments),
            ("nvl", _) => {
                let fields: Vec<_> = arguments.iter().cloned().map(item).collect();
                Ok(fields_with_udf(&fields, &*self.stock)?.iter().map(|field| field.data_type().clone()).collect())
            }
            _ => self.stock.coerce_types(arguments),
        }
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

    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        match &args[..] {
            [first, rest @ ..] if self.name() != "nvl2" && is_large(first)? && !rest.iter().any(can_fail) => {
                Ok(ExprSimplifyResult::Original(args))
            }
            _ => self.stock.inner().simplify(args, context),
        }
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut found = args.args[0].to_array(args.number_rows)?;
        for next in &args.args[1..] {
            found = zip(&is_not_null(&found)?, &found, &next.to_array(args.number_rows)?)?;
        }
        Ok(ColumnarValue::Array(found))
    }
}
