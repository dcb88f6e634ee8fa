//! What must be written otherwise before DataFusion plans a statement.

use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArguments, ObjectName, Query, Select, SelectFlavor, SelectItem, TableFactor,
    VisitMut, VisitorMut,
};

use super::named_arguments::place_named;
use super::overloads::mark_overloads;
use crate::error::named;
use crate::functions::{self, FunctionSpec};
use crate::sql::guard::inherited::{Scope, bracket_using_joins, reassociate};
use crate::sql::udf::aggregate::TensorAggregate;
use crate::sql::udf::scalar::TensorFunction;
use crate::{Error, Result};

/// Reads each `FROM t`, which DataFusion plans with no columns, as `SELECT * FROM t`, prepares joins by name, and puts
/// named arguments in their places.
pub(crate) fn reword(statement: &mut Statement, state: &SessionState) -> Result<()> {
    visit(statement, &mut Rewording { state, scopes: Vec::new() })
}

/// Shows a visitor the parts of a statement that can hold expressions.
pub(super) fn visit(statement: &mut Statement, visitor: &mut impl VisitorMut<Break = Error>) -> Result<()> {
    let outcome = match statement {
        Statement::Statement(inner) => VisitMut::visit(&mut **inner, visitor),
        Statement::CopyTo(CopyToStatement { source: CopyToSource::Query(query), .. }) => {
            VisitMut::visit(&mut **query, visitor)
        }
        Statement::Explain(explain) => return visit(&mut explain.statement, visitor),
        _ => return Ok(()),
    };
    outcome.break_value().map_or(Ok(()), Err)
}

struct Rewording<'a> {
    state: &'a SessionState,
    /// One for each query and each SELECT around what is being visited.
    scopes: Vec<Scope>,
}

impl Rewording<'_> {
    fn spec(&self, name: &str) -> Option<&'static FunctionSpec> {
        let scalar = self.state.scalar_functions().get(name).and_then(|udf| udf.inner().downcast_ref());
        let aggregate = self.state.aggregate_functions().get(name).and_then(|udaf| udaf.inner().downcast_ref());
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
        // Only our planner reads the marks.
        if self.spec("tensor").is_some() {
            self.scopes.iter().rev().take(1).for_each(|scope| scope.mark(expr));
            mark_overloads(expr);
        }
        if let Expr::Function(Function { name, args: FunctionArguments::List(list), .. }) = expr {
            return self.reword_call(name, &mut list.args);
        }
        reassociate(expr);
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.scopes.push(Scope::default());
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.scopes.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        self.scopes.push(Scope::of(select, self.scopes.len() > 1));
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.flavor = SelectFlavor::Standard;
            select.projection = vec![SelectItem::Wildcard(Default::default())];
        }
        self.scopes.pop();
        select.from.iter_mut().for_each(bracket_using_joins);
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        match factor {
            TableFactor::NestedJoin { table_with_joins, .. } => bracket_using_joins(table_with_joins),
            TableFactor::Table { name, args: Some(call), .. } => self.reword_call(name, &mut call.args)?,
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
