//! What must be written otherwise before DataFusion plans a statement.

use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArguments, ObjectName, Select, SelectFlavor, SelectItem,
    TableFactor, Value, VisitMut, VisitorMut,
};

use super::named_arguments::place_named;
use crate::error::named;
use crate::functions::{self, FunctionSpec};
use crate::sql::guard::inherited::{bracket_using_joins, reassociate};
use crate::sql::udf::aggregate::TensorAggregate;
use crate::sql::udf::scalar::TensorFunction;
use crate::{Error, Result};

/// Reads each `FROM t`, which DataFusion plans with no columns, as `SELECT * FROM t`, brackets joins by name, and puts
/// named arguments in their places.
pub(crate) fn reword(statement: &mut Statement, state: &SessionState) -> Result<()> {
    let outcome = match statement {
        Statement::Statement(inner) => VisitMut::visit(&mut **inner, &mut Rewording(state)),
        Statement::CopyTo(CopyToStatement { source: CopyToSource::Query(query), .. }) => {
            VisitMut::visit(&mut **query, &mut Rewording(state))
        }
        Statement::Explain(explain) => return reword(&mut explain.statement, state),
        _ => return Ok(()),
    };
    outcome.break_value().map_or(Ok(()), Err)
}

struct Rewording<'a>(&'a SessionState);

impl Rewording<'_> {
    fn spec(&self, name: &str) -> Option<&'static FunctionSpec> {
        let scalar = self.0.scalar_functions().get(name).and_then(|udf| udf.inner().downcast_ref());
        let aggregate = self.0.aggregate_functions().get(name).and_then(|udaf| udaf.inner().downcast_ref());
        let table = || functions::find(name).filter(|spec| spec.gives_a_table());
        scalar.map(TensorFunction::spec).or(aggregate.map(TensorAggregate::spec)).or_else(table)
    }

    fn reword_call(&self, name: &ObjectName, arguments: &mut Vec<FunctionArg>) -> ControlFlow<Error> {
        let spec = self.spec(&name.to_string().to_ascii_lowercase());
        let fault = spec.and_then(|spec| named(spec.name(), || place_named(spec, arguments)).err());
        fault.map_or(ControlFlow::Continue(()), ControlFlow::Break)
    }
}

impl VisitorMut for Rewording<'_> {
    type Break = Error;

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Expr::Function(Function { name, args: FunctionArguments::List(list), .. }) = expr {
            return self.reword_call(name, &mut list.args);
        }
        reassociate(expr);
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.flavor = SelectFlavor::Standard;
            select.projection = vec![SelectItem::Wildcard(Default::default())];
        }
        let bracketed = select.from.iter_mut().map(bracket_using_joins).filter(|&found| found).count();
        if bracketed > 0 {
            // The planner of operators then sees the whole condition, and resolves the keys in it.
            let (op, right) = (BinaryOperator::And, Box::new(Expr::value(Value::Boolean(true))));
            select.selection = select.selection.take().map(|left| Expr::BinaryOp { left: left.into(), op, right });
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        match factor {
            TableFactor::NestedJoin { table_with_joins, .. } => drop(bracket_using_joins(table_with_joins)),
            TableFactor::Table { name, args: Some(call), .. } => self.reword_call(name, &mut call.args)?,
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
