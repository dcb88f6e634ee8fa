//! The shape of a constant, kept through the casts of EXECUTE.

use std::collections::HashMap;

use arrow::datatypes::{Field, FieldRef};
use datafusion::logical_expr::{Expr, lit};

use crate::sql::tags::{claimed_dims, declared};
use crate::types::{Shown, shape};

/// EXECUTE folds each parameter and casts it to the declared type with no hook between, but keeps its metadata.
/// A tensor folded outside any plan therefore records its sizes there, for [`check_witness`] to compare.
const WITNESS: &str = "tensorcol.folded_shape";

pub(crate) fn with_witness(field: Field, arguments: &[FieldRef]) -> Field {
    // Physical literals are all named so. Metadata on a logical expression would make VALUES refuse a NULL beside it.
    match declared(field.data_type()).filter(|_| arguments.iter().all(|argument| argument.name() == "lit")) {
        Some(ty) => field.with_metadata(HashMap::from([(WITNESS.into(), serde_json::json!(ty.dims()).to_string())])),
        None => field,
    }
}

pub(crate) fn has_witness(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(_, Some(metadata)) if metadata.inner().contains_key(WITNESS))
}

/// The literal without its witness, if it has one and still has that shape.
pub(crate) fn check_witness(expr: &Expr) -> crate::Result<Option<Expr>> {
    let Expr::Literal(value, Some(metadata)) = expr else { return Ok(None) };
    let Some(made) =
        metadata.inner().get(WITNESS).and_then(|text| serde_json::from_str::<Vec<Option<usize>>>(text).ok())
    else {
        return Ok(None);
    };
    if let Some(now) = claimed_dims(&value.data_type()) {
        ensure!(
            shape::unify(&made, &now).is_ok(),
            Shape,
            "a parameter of shape {} was given shape {}",
            Shown(&now),
            Shown(&made)
        );
    }
    Ok(Some(lit(value.clone())))
}
