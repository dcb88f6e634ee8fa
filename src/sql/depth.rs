//! Refuses statements so deep that planning, which recurses once for each level, would overflow the stack.

use std::ops::ControlFlow;

use datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use datafusion::sql::sqlparser::ast::{Expr, Query, SetExpr, Visit, Visitor};

use crate::{Error, Result};

/// The parser bounds brackets, but builds a chain such as `a + b + c` in a loop, one level for each operator.
const MAX_EXPRESSION_DEPTH: usize = 1000;

const MAX_COMBINED_QUERIES: usize = 500;

pub(super) fn checked(statements: Vec<Statement>) -> Result<Vec<Statement>> {
    let Some(error) = statements.iter().find_map(|statement| check(statement).break_value()) else {
        return Ok(statements);
    };
    // Dropping recurses too.
    std::mem::forget(statements);
    Err(error)
}

fn check(statement: &Statement) -> ControlFlow<Error> {
    match statement {
        Statement::Statement(inner) => inner.visit(&mut Depth(0)),
        Statement::CopyTo(CopyToStatement { source: CopyToSource::Query(query), .. }) => query.visit(&mut Depth(0)),
        Statement::Explain(explain) => check(&explain.statement),
        _ => ControlFlow::Continue(()),
    }
}

struct Depth(usize);

impl Visitor for Depth {
    type Break = Error;

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.0 += 1;
        if self.0 <= MAX_EXPRESSION_DEPTH {
            return ControlFlow::Continue(());
        }
        ControlFlow::Break(error!(
            Limit,
            "an expression is deeper than the limit of {MAX_EXPRESSION_DEPTH} levels, where each operator of a chain \
             is one; group its terms in brackets, or use IN or a tensor function"
        ))
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        let (mut waiting, mut queries) = (vec![&*query.body], 1);
        while let Some(body) = waiting.pop() {
            if let SetExpr::SetOperation { left, right, .. } = body {
                waiting.extend([&**left, &**right]);
                queries += 1;
            }
        }
        if queries <= MAX_COMBINED_QUERIES {
            return ControlFlow::Continue(());
        }
        ControlFlow::Break(error!(
            Limit,
            "{queries} queries are combined, and the limit is {MAX_COMBINED_QUERIES}; group them in brackets, or use \
             VALUES or a glob"
        ))
    }
}
