//! An expression builder for each function, for the DataFrame API. Arguments are those of SQL, in order.
//!
//! ```
//! use tensorcol::datafusion::prelude::{col, lit};
//! use tensorcol::sql::expr_fn::{tensor_flip, tensor_mean_agg};
//!
//! let mirrored_mean = tensor_mean_agg([tensor_flip([col("image"), lit(1)])]);
//! ```

use datafusion::logical_expr::Expr;

macro_rules! builders {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(arguments: impl IntoIterator<Item = Expr>) -> Expr {
            super::call(stringify!($name), arguments)
        }
    )*};
}

include!("builders.generated.rs");
