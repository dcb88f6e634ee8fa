//! An expression builder for each function, for the DataFrame API. Arguments are those of SQL, in order.
//!
//! ```
//! use tensorcol::datafusion::prelude::{col, lit};
//! use tensorcol::sql::expr_fn::{tensor_flip, tensor_mean_agg};
//!
//! let mirrored_mean = tensor_mean_agg([tensor_flip([col("image"), lit(1)])]);
//! ```

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::ScalarFunction;

use super::aggregate::TensorAggregate;
use super::scalar::TensorFunction;
use crate::functions;
use crate::functions::Body;

/// A call of the function `name`, which this crate's own code has spelt.
pub(crate) fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let (spec, arguments) =
        (functions::find(name).expect("the function table has this name"), arguments.into_iter().collect());
    match spec.body {
        Body::Aggregate(_) => TensorAggregate::udaf(spec).call(arguments),
        _ => Expr::ScalarFunction(ScalarFunction::new_udf(TensorFunction::udf(spec, None), arguments)),
    }
}

macro_rules! builder {
    ($name:ident, $arguments:literal, $summary:literal) => {
        #[doc = $summary]
        #[doc = concat!("\nIn SQL: `", stringify!($name), "(", $arguments, ")`.")]
        pub fn $name(arguments: impl IntoIterator<Item = Expr>) -> Expr {
            call(stringify!($name), arguments)
        }
    };
}

for_each_callable!(builder);
