//! Element types that SQL's coercion would choose otherwise than NumPy. This runs before it.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection, Union, Values, Volatility, cast};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;

use super::branches::{adopt_literals, alike_parts};
use crate::sql::rewriting::rewrite_exprs;
use crate::sql::tags::declared;
use crate::sql::udf::constant::Constant;
use crate::sql::udf::scalar::TensorFunction;
use crate::types::field::Form;
use crate::{DType, TensorType};

pub(super) fn promote(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match node {
        LogicalPlan::Union(union) => promote_union(union),
        other => {
            let rewritten = rewrite_exprs(other, |expr, schema| {
                let expr = adopt_literals(expr, schema)?.transform_data(|expr| promote_branches(expr, schema))?;
                expr.transform_data(|expr| fold_bare_numbers(expr, schema))
            })?;
            match rewritten.data {
                LogicalPlan::Values(values) => promote_values(values),
                _ if rewritten.transformed => rewritten.map_data(LogicalPlan::recompute_schema),
                _ => Ok(rewritten),
            }
        }
    }
}

/// NumPy's type for tensors of several. Integers that only a float could hold are left to be refused.
fn common_dtype(types: impl Iterator<Item = TensorType>) -> Option<DType> {
    let dtypes: Vec<_> = types.map(|ty| ty.dtype()).collect();
    let common = dtypes.iter().try_fold(*dtypes.first()?, |common, dtype| common.promote(*dtype).ok())?;
    let rounds = common.is_float() && !dtypes.iter().any(|dtype| dtype.is_float());
    (!rounds && dtypes.iter().any(|dtype| *dtype != common)).then_some(common)
}

fn tensor_type(expr: &Expr, schema: &DFSchema) -> Option<TensorType> {
    declared(&expr.get_type(schema).ok()?)
}

fn in_dtype(expr: Expr, dtype: Option<DType>, schema: &DFSchema) -> Transformed<Expr> {
    match dtype.and_then(|dtype| Some(tensor_type(&expr, schema).filter(|ty| ty.dtype() != dtype)?.with_dtype(dtype))) {
        Some(wanted) => Transformed::yes(cast(expr, wanted.storage(Some(Form::Tagged)))),
        None => Transformed::no(expr),
    }
}

fn promote_union(union: Union) -> Result<Transformed<LogicalPlan>> {
    let common =
        |at| common_dtype(union.inputs.iter().filter_map(|input| declared(input.schema().field(at).data_type())));
    let dtypes: Vec<_> = (0..union.schema.fields().len()).map(common).collect();
    if dtypes.iter().all(Option::is_none) {
        return Ok(Transformed::no(LogicalPlan::Union(union)));
    }
    let inputs = union.inputs.into_iter().map(|input| {
        let columns = input.schema().columns().into_iter().zip(&dtypes).map(|(column, dtype)| {
            in_dtype(column.clone().into(), *dtype, input.schema()).data.alias_qualified(column.relation, column.name)
        });
        Ok(LogicalPlan::Projection(Projection::try_new(columns.collect(), input)?).into())
    });
    Ok(Transformed::yes(LogicalPlan::Union(Union::try_new_with_loose_types(inputs.collect::<Result<_>>()?)?)))
}

/// The rows of VALUES have been cast already. Unlike a cast that the user wrote, such a one has no name.
fn promote_values(Values { schema, mut values }: Values) -> Result<Transformed<LogicalPlan>> {
    let given = |expr: &Expr| match expr {
        Expr::Cast(cast) if cast.field.name().is_empty() => Expr::clone(&cast.expr),
        other => other.clone(),
    };
    let (mut fields, mut is_changed) = (Vec::new(), false);
    for (at, (qualifier, field)) in schema.iter().enumerate() {
        let mut field = field.clone();
        if let Some(ty) = declared(field.data_type())
            && let Some(dtype) = common_dtype(values.iter().filter_map(|row| tensor_type(&given(&row[at]), &schema)))
            && dtype.promote(ty.dtype()).is_ok_and(|wider| wider != ty.dtype())
        {
            let wanted = ty.with_dtype(dtype).storage(Some(Form::Tagged));
            values.iter_mut().for_each(|row| row[at] = cast(given(&row[at]), wanted.clone()));
            (field, is_changed) = (field.as_ref().clone().with_data_type(wanted).into(), true);
        }
        fields.push((qualifier.cloned(), field));
    }
    let schema =
        if is_changed { DFSchema::new_with_metadata(fields, schema.metadata().clone())?.into() } else { schema };
    Ok(Transformed::new_transformed(LogicalPlan::Values(Values { schema, values }), is_changed))
}

fn promote_branches(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let parts = alike_parts(&expr);
    // A list literal keeps following the tensor beside it.
    let is_typed = |part: &&&Expr| !matches!(part, Expr::Cast(cast) if matches!(*cast.expr, Expr::Literal(ScalarValue::List(_), _)));
    let Some(dtype) = common_dtype(parts.iter().filter(is_typed).filter_map(|part| tensor_type(part, schema))) else {
        return Ok(Transformed::no(expr));
    };
    let parts: Vec<Expr> = parts.into_iter().cloned().collect();
    expr.map_children(|child| Ok(in_dtype(child.clone(), parts.contains(&child).then_some(dtype), schema)))
}

fn is_bare_arithmetic(expr: &Expr) -> bool {
    match expr {
        Expr::Literal(value, _) => value.data_type().is_numeric(),
        Expr::Negative(value) => is_bare_arithmetic(value),
        Expr::BinaryExpr(pair) => {
            pair.op.is_numerical_operators() && is_bare_arithmetic(&pair.left) && is_bare_arithmetic(&pair.right)
        }
        Expr::ScalarFunction(call) => {
            call.func.signature().volatility == Volatility::Immutable
                && !call.func.inner().is::<TensorFunction>()
                && !call.func.inner().is::<Constant>()
                && call.args.iter().all(is_bare_arithmetic)
        }
        _ => false,
    }
}

/// Beside a float tensor, `1.0 / 255` counts as one bare number, as it does in Python.
pub(crate) fn fold_bare_numbers(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::ScalarFunction(call) = &expr else { return Ok(Transformed::no(expr)) };
    let is_foldable = |argument: &Expr| !matches!(argument, Expr::Literal(..)) && is_bare_arithmetic(argument);
    let has_floats = |argument: &Expr| {
        let ty = argument.to_field(schema).ok().and_then(|(_, field)| TensorType::from_field(&field).ok());
        !is_bare_arithmetic(argument) && ty.is_some_and(|ty| ty.dtype().is_float())
    };
    // The links of a chain were folded one by one.
    let ours = call.func.inner().downcast_ref::<TensorFunction>();
    let is_unsettled = ours.is_some_and(|ours| ours.bare.is_none() && !ours.is_chain());
    if !is_unsettled || !call.args.iter().any(is_foldable) || !call.args.iter().any(has_floats) {
        return Ok(Transformed::no(expr));
    }
    let simplifier = ExprSimplifier::new(SimplifyContext::builder().build());
    expr.map_children(|argument| {
        if !is_foldable(&argument) {
            return Ok(Transformed::no(argument));
        }
        simplifier.simplify(simplifier.coerce(argument, schema)?).map(Transformed::yes)
    })
}
