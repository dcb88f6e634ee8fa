//! `TENSOR`, `RAGGED_TENSOR` and `SPARSE_TENSOR`, read and written.

use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::error::Result;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast;

use crate::types::field::Form;
use crate::types::{Dims, Shown, shape};
use crate::{DType, TensorType};

/// Reads our type names, and hands the rest to the planner that the context had before.
#[derive(Debug)]
pub(crate) struct TensorTypes(pub Option<Arc<dyn TypePlanner>>);

impl TypePlanner for TensorTypes {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        if let ast::DataType::Custom(name, parts) = sql_type
            && let Some(ty) =
                parse_type(&name.to_string().to_ascii_uppercase(), parts).map_err(|error| error.in_place(sql_type))?
        {
            return Ok(Some(ty.field_in((ty.rank() > 0).then_some(Form::Tagged), "tensor").into()));
        }
        self.0.as_ref().map_or(Ok(None), |earlier| earlier.plan_type_field(sql_type))
    }
}

fn parse_type(name: &str, parts: &[String]) -> crate::Result<Option<TensorType>> {
    if !["TENSOR", "RAGGED_TENSOR", "SPARSE_TENSOR"].contains(&name) {
        return Ok(None);
    }
    let Some((dtype, sizes)) = parts.split_first() else {
        bail!(Type, "expected an element type and sizes, as in {name}(float32, 2, 3)")
    };
    let size = |text: &String| match text.parse() {
        Ok(size) => Ok(Some(size)),
        Err(_) if text.eq_ignore_ascii_case("null") => Ok(None),
        Err(_) => bail!(Shape, "expected a size or NULL, but got {text}"),
    };
    // In a type name, words that SQL and NumPy read differently are SQL's.
    let dtype = match dtype.to_ascii_lowercase().as_str() {
        "float" => DType::Float32,
        "int" | "integer" => DType::Int32,
        other => other.parse()?,
    };
    let dims = sizes.iter().map(size).collect::<crate::Result<Dims>>()?;
    match (name, shape::known(&dims).as_deref()) {
        ("TENSOR", _) => TensorType::dense(dtype, &dims),
        ("SPARSE_TENSOR", _) => TensorType::sparse(dtype, &dims),
        (_, Some([ragged_rank, inner @ ..])) => TensorType::ragged(dtype, *ragged_rank, inner),
        _ => bail!(Shape, "expected a ragged rank and known inner sizes, but got {}", Shown(&dims)),
    }
    .map(Some)
}

/// The SQL name of a type. Names of axes and the width of offsets are left out.
pub(crate) fn type_name(ty: &TensorType) -> ast::DataType {
    let (name, first) = match ty.ragged_rank() {
        Some(ragged_rank) => ("RAGGED_TENSOR", Some(ragged_rank.to_string())),
        None => (if ty.layout() == crate::Layout::Sparse { "SPARSE_TENSOR" } else { "TENSOR" }, None),
    };
    let sizes = ty.dims()[ty.levels()..].iter().map(|size| size.map_or("NULL".into(), |size| size.to_string()));
    ast::DataType::Custom(
        vec![ast::Ident::new(name)].into(),
        std::iter::once(ty.dtype().to_string()).chain(first).chain(sizes).collect(),
    )
}
