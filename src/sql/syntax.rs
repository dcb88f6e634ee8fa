//! Operators, subscripts, list literals, type names and quoted folders in SQL text.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::common::{DFSchema, ScalarValue, plan_err};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::functions_nested::expr_fn::make_array;
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannedRelation, PlannerResult, RawBinaryExpr, RawFieldAccessExpr, RelationPlanner,
    RelationPlannerContext, RelationPlanning, TypePlanner,
};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, GetFieldAccess, LogicalPlanBuilder, lit, not};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, TableFactor};

use super::branches::branches;
use super::expr_fn::call;
use super::file_table::file_table;
use crate::io::ReadOptions;
use crate::types::field::{Form, is_declared};
use crate::types::{Dims, Shown, shape};
use crate::{DType, TensorType};

#[derive(Debug)]
pub(crate) struct TensorSyntax;

/// An expression that cannot be typed yet is left for DataFusion to plan or to refuse.
fn is_tensor(expr: &Expr, schema: &DFSchema) -> bool {
    // Typing each link of a long chain of plain arithmetic would take quadratic time.
    let is_typed_so =
        !matches!(expr, Expr::BinaryExpr(_)) && expr.to_field(schema).is_ok_and(|(_, field)| is_declared(&field));
    is_typed_so || branches(expr).into_iter().any(|branch| is_tensor(branch, schema))
}

/// Like [`is_tensor`], but a fault in one of our own calls is reported as it is.
fn checked_tensor(expr: &Expr, schema: &DFSchema) -> Result<bool> {
    if matches!(expr, Expr::ScalarFunction(function) if function.func.inner().is::<super::scalar::TensorFunction>())
        && let Err(error @ datafusion::error::DataFusionError::External(_)) = expr.to_field(schema)
    {
        return Err(error);
    }
    Ok(is_tensor(expr, schema))
}

impl ExprPlanner for TensorSyntax {
    fn plan_binary_op(&self, expr: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let name = match expr.op {
            BinaryOperator::Plus => "tensor_add",
            BinaryOperator::Minus => "tensor_subtract",
            BinaryOperator::Multiply => "tensor_multiply",
            BinaryOperator::Divide => "tensor_divide",
            BinaryOperator::Eq | BinaryOperator::NotEq => "tensor_equal",
            BinaryOperator::Gt | BinaryOperator::GtEq | BinaryOperator::Lt | BinaryOperator::LtEq => "",
            _ => return Ok(PlannerResult::Original(expr)),
        };
        if !checked_tensor(&expr.left, schema)? && !checked_tensor(&expr.right, schema)? {
            return Ok(PlannerResult::Original(expr));
        }
        if name.is_empty() {
            return plan_err!(
                "tensors have no order for {}; use tensor_greater or tensor_less, with tensor_all or tensor_any",
                expr.op
            );
        }
        let planned = call(name, [expr.left, expr.right]);
        Ok(PlannerResult::Planned(if expr.op == BinaryOperator::NotEq { not(planned) } else { planned }))
    }

    fn plan_field_access(
        &self,
        access: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        match access.field_access {
            _ if !checked_tensor(&access.expr, schema)? => Ok(PlannerResult::Original(access)),
            GetFieldAccess::NamedStructField { name } => {
                Ok(PlannerResult::Planned(call("tensor_slice", [access.expr, lit(name)])))
            }
            _ => plan_err!(
                "SQL subscripts count from 1 and tensors from 0, so a tensor takes its index as text: write t['0'] or t['1:3']"
            ),
        }
    }

    /// Folds a list of literals at once, so that functions can read it as a shape while they are typed.
    fn plan_array_literal(&self, items: Vec<Expr>, schema: &DFSchema) -> Result<PlannerResult<Vec<Expr>>> {
        if !items.iter().all(|item| matches!(item, Expr::Literal(..))) {
            return Ok(PlannerResult::Original(items));
        }
        let simplifier = ExprSimplifier::new(SimplifyContext::builder().build());
        Ok(match simplifier.coerce(make_array(items.clone()), schema).and_then(|list| simplifier.simplify(list)) {
            Ok(folded @ Expr::Literal(ScalarValue::List(_), _)) => PlannerResult::Planned(folded),
            _ => PlannerResult::Original(items),
        })
    }
}

/// Reads our type names, and hands the rest to the planner that the context had before.
#[derive(Debug)]
pub(crate) struct TensorTypes(pub Option<Arc<dyn TypePlanner>>);

impl TypePlanner for TensorTypes {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        if let ast::DataType::Custom(name, parts) = sql_type
            && let Some(ty) =
                parse_type(&name.to_string().to_ascii_uppercase(), parts).map_err(|error| error.in_place(sql_type))?
        {
            return Ok(Some(ty.field_in((ty.rank() > 0).then_some(Form::Tagged), "").into()));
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

/// Only its quotes tell `FROM 'images'` from a table's name, and the catalog never sees them.
impl RelationPlanner for TensorSyntax {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        if let TableFactor::Table { name, alias, args: None, .. } = &relation
            && let [part] = &name.0[..]
            && let Some(path) =
                part.as_ident().filter(|ident| ident.quote_style == Some('\'') && Path::new(&ident.value).exists())
            && let reference = context.object_name_to_table_reference(name.clone())?
            && context.context_provider().get_table_source(reference.clone()).is_err()
        {
            let table = file_table(&[path.value.clone().into()], &ReadOptions::default())?;
            let plan = LogicalPlanBuilder::scan(reference, provider_as_source(table), None)?.build()?;
            return Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias.clone()))));
        }
        Ok(RelationPlanning::Original(Box::new(relation)))
    }
}
