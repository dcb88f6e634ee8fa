//! The function table and our internal functions, as DataFusion calls them.

pub(crate) mod aggregate;
pub(crate) mod closure;
pub(crate) mod constant;
pub(crate) mod convert;
mod described;
pub mod expr_fn;
pub(crate) mod foreign;
mod fusion;
pub(crate) mod keys;
pub(crate) mod scalar;
pub(crate) mod to_form;
pub(crate) mod witness;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::ScalarFunction;

use self::aggregate::TensorAggregate;
use self::scalar::TensorFunction;
use crate::functions::{self, Binder};

/// A call of the function `name`, which this crate's own code has spelt.
pub(crate) fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let (spec, arguments) =
        (functions::find(name).expect("the function table has this name"), Vec::from_iter(arguments));
    match spec.binder {
        Binder::Aggregate(_) => TensorAggregate::for_call(spec, &arguments).call(arguments),
        _ => Expr::ScalarFunction(ScalarFunction::new_udf(TensorFunction::udf(spec, None), arguments)),
    }
}
