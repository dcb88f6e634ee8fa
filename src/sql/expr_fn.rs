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
use crate::functions::{self, Body};

/// A call of the function `name`, which this crate's own code has spelt.
pub(crate) fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let (spec, arguments) =
        (functions::find(name).expect("the function table has this name"), arguments.into_iter().collect());
    match spec.body {
        Body::Aggregate(_) => TensorAggregate::udaf(spec).call(arguments),
        _ => Expr::ScalarFunction(ScalarFunction::new_udf(TensorFunction::udf(spec, None), arguments)),
    }
}

macro_rules! builders {
    ($($name:ident)+) => {
        $(
            #[doc = concat!("The SQL function `", stringify!($name), "`.")]
            pub fn $name(arguments: impl IntoIterator<Item = Expr>) -> Expr {
                call(stringify!($name), arguments)
            }
        )+

        #[test]
        fn builders_match_the_function_table() {
            let callable = functions::all().filter(|spec| !matches!(spec.body, Body::Table));
            assert_eq!(callable.map(|spec| spec.name()).collect::<Vec<_>>(), [$(stringify!($name)),+]);
        }
    };
}

builders! {
    tensor tensor_ragged tensor_sparse tensor_full tensor_shape tensor_rank tensor_size tensor_dtype tensor_type
    tensor_nnz tensor_get tensor_indices tensor_values tensor_cast tensor_to_dense tensor_to_sparse tensor_to_list
    tensor_to_json tensor_fill_null tensor_slice tensor_reshape tensor_transpose tensor_flip tensor_squeeze
    tensor_expand_dims tensor_take tensor_crop tensor_pad tensor_shuffle tensor_stack tensor_concat tensor_unstack
    tensor_pad_to tensor_pad_mask tensor_trim tensor_row_lengths tensor_bounding_shape tensor_merge_dims
    tensor_from_text tensor_to_text tensor_tokenize label_name label_id tensor_equal tensor_identical
    tensor_allclose tensor_add tensor_subtract tensor_multiply tensor_divide tensor_maximum tensor_minimum
    tensor_power tensor_abs tensor_sqrt tensor_exp tensor_log tensor_round tensor_clip tensor_greater tensor_less
    tensor_isnan tensor_where tensor_one_hot tensor_softmax tensor_sum tensor_mean tensor_min tensor_max tensor_prod
    tensor_std tensor_argmax tensor_argmin tensor_any tensor_all tensor_norm tensor_dot tensor_matmul
    tensor_cosine_similarity tensor_l2_distance tensor_normalize tensor_stack_agg tensor_concat_agg tensor_sum_agg
    tensor_mean_agg tensor_min_agg tensor_max_agg tensor_std_agg shuffle_key
}
