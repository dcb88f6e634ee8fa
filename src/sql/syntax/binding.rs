//! Values for `$name`. They enter the parsed statement, so they reach whatever a literal can, and never its text.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::common::{DFSchema, ScalarValue};
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, lit};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, GroupByExpr, OrderByKind, Query, Select, UnaryOperator, Value, VisitorMut,
};

use super::rewording::visit;
use crate::sql::udf::constant::named_constant;
use crate::{Error, Result, TensorArray};

/// Values for the `$name`s of a statement, for [`run_with`](crate::sql::run_with).
///
/// ```
/// # #[tokio::main]
/// # async fn main() -> tensorcol::datafusion::error::Result<()> {
/// use tensorcol::TensorArray;
/// use tensorcol::sql::{Parameters, run_with, session, statements};
///
/// let (context, vector) = (session(), TensorArray::from_values(1, &[2], vec![1f32, 2.0])?);
/// let parameters = Parameters::default().with_tensor("q", &vector)?.with_value("scale", 0.5);
/// let statement = statements(&context, "SELECT tensor_sum($q * $scale)")?.remove(0);
/// let batches = run_with(&context, statement, &parameters).await?.collect().await?;
/// assert_eq!(TensorArray::from_arrow(batches[0].column(0))?.values::<f32>()?, [1.5]);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Parameters(BTreeMap<String, Expr>);

impl Parameters {
    /// With a value that counts as a literal: a number or a list of numbers adapts to the tensors beside it.
    pub fn with_value(self, name: &str, value: impl Into<ScalarValue>) -> Self {
        self.with_expr(name, lit(value.into()))
    }

    /// With the one row of `tensor`, which keeps its element type.
    pub fn with_tensor(self, name: &str, tensor: &TensorArray) -> Result<Self> {
        ensure!(tensor.len() == 1, Value, "${name}: expected one tensor, but got {} rows", tensor.len());
        Ok(self.with_expr(name, named_constant(format!("${name}"), tensor)?))
    }

    pub(crate) fn with_expr(mut self, name: &str, value: Expr) -> Self {
        self.0.insert(format!("${name}"), value);
        self
    }

    pub(crate) fn has(&self, placeholder: &str) -> bool {
        self.0.contains_key(placeholder)
    }

    /// Puts the values into `statement`, and readies `state` to plan it.
    pub(crate) fn bind(&self, statement: &mut Statement, state: &mut SessionState) -> datafusion::error::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let is_prepare =
            matches!(statement, Statement::Statement(own) if matches!(**own, ast::Statement::Prepare { .. }));
        visit(statement, &mut Binding { parameters: self, leaves_others: is_prepare })?;
        state.register_expr_planner(Arc::new(self.clone()))
    }
}

/// A value that SQL cannot spell waits in the statement as an operator of its name.
impl ExprPlanner for Parameters {
    fn plan_binary_op(
        &self,
        marked: RawBinaryExpr,
        _: &DFSchema,
    ) -> datafusion::error::Result<PlannerResult<RawBinaryExpr>> {
        Ok(match &marked.op {
            BinaryOperator::Custom(name) if let Some(value) = self.0.get(name) => PlannerResult::Planned(value.clone()),
            _ => PlannerResult::Original(marked),
        })
    }
}

/// Options, window frames and the like take nothing but such literals.
fn spelt(value: &ScalarValue) -> Option<ast::Expr> {
    let number = |digits: String| match digits.strip_prefix('-') {
        Some(size) => {
            let size = ast::Expr::value(Value::Number(size.into(), false));
            ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr: size.into() }
        }
        None => ast::Expr::value(Value::Number(digits, false)),
    };
    Some(match value {
        ScalarValue::Null => ast::Expr::value(Value::Null),
        ScalarValue::Boolean(Some(flag)) => ast::Expr::value(Value::Boolean(*flag)),
        ScalarValue::Float64(Some(float)) if float.is_finite() => number(format!("{float:?}")),
        _ if value.data_type().is_integer() && !value.is_null() => number(value.to_string()),
        _ => ast::Expr::value(Value::SingleQuotedString(value.try_as_str()??.into())),
    })
}

struct Binding<'a> {
    parameters: &'a Parameters,
    leaves_others: bool,
}

impl Binding<'_> {
    /// A number there would pick a column by its position.
    fn refuse_keys<'k>(&self, clause: &str, mut keys: impl Iterator<Item = &'k ast::Expr>) -> ControlFlow<Error> {
        let bound = keys.find_map(|key| placeholder(key).filter(|name| self.parameters.has(name)));
        let refusal = |name| error!(Value, "{clause} {name} names no column, since a parameter is a value");
        bound.map(refusal).map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }
}

fn placeholder(expr: &ast::Expr) -> Option<&str> {
    match expr {
        ast::Expr::Value(given) if let Value::Placeholder(name) = &given.value => Some(name),
        ast::Expr::Nested(inner) => placeholder(inner),
        _ => None,
    }
}

impl VisitorMut for Binding<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => self.refuse_keys("ORDER BY", keys.iter().map(|key| &key.expr)),
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        match &select.group_by {
            GroupByExpr::Expressions(keys, _) => self.refuse_keys("GROUP BY", keys.iter()),
            GroupByExpr::All(_) => ControlFlow::Continue(()),
        }
    }

    fn post_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<Error> {
        let Some(name) = placeholder(expr) else { return ControlFlow::Continue(()) };
        let Some(value) = self.parameters.0.get(name) else {
            let known = Vec::from_iter(self.parameters.0.keys().map(String::as_str)).join(", ");
            let missing = error!(Value, "there is no parameter {name}; expected one of {known}");
            return if self.leaves_others { ControlFlow::Continue(()) } else { ControlFlow::Break(missing) };
        };
        let nothing = || Box::new(ast::Expr::value(Value::Null));
        let marked = ast::Expr::BinaryOp { left: nothing(), op: BinaryOperator::Custom(name.into()), right: nothing() };
        *expr = value.as_literal().and_then(spelt).unwrap_or(ast::Expr::Nested(marked.into()));
        ControlFlow::Continue(())
    }
}
