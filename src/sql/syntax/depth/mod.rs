//! Refuses statements so deep that planning, which recurses once for each level, would overflow the stack.

mod tokens;

use std::ops::ControlFlow;

use datafusion::sql::parser::{CopyToSource, CopyToStatement, DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, SetExpr, Visit, Visitor};
use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::Tokenizer;

use crate::Error;

/// Tokens and their tree take a few hundred times the room of their text.
const MAX_SQL_BYTES: usize = 16 << 20;

/// The parser bounds brackets, but builds a chain such as `a + b + c` in a loop, one level for each operator.
const MAX_EXPRESSION_DEPTH: usize = 1000;

/// For the queries of one UNION or WITH, and the tables of one FROM.
const MAX_COMBINED: usize = 500;

pub(crate) fn parse(sql: &str, dialect: &dyn Dialect) -> datafusion::error::Result<Vec<Statement>> {
    if sql.len() > MAX_SQL_BYTES {
        let advice = "put the data in a file, or run the script in pieces";
        return Err(error!(Limit, "the SQL has {} bytes, and the limit is {MAX_SQL_BYTES}; {advice}", sql.len()).into());
    }
    let tokens = Tokenizer::new(dialect, sql).tokenize_with_location().map_err(ParserError::from)?;
    tokens::check(&tokens)?;
    let statements = DFParserBuilder::new(tokens).with_dialect(dialect).build()?.parse_statements()?;
    match statements.iter().find_map(|statement| check(statement).break_value()) {
        Some(error) => Err(error.into()),
        None => Ok(statements.into()),
    }
}

fn too_deep() -> Error {
    error!(
        Limit,
        "an expression is deeper than the limit of {MAX_EXPRESSION_DEPTH} levels, where each operator of a chain is \
         one; group its terms in brackets, or use IN or a tensor function"
    )
}

fn too_many(things: &str) -> Error {
    error!(
        Limit,
        "more {things} are combined than the limit of {MAX_COMBINED}; group them in brackets, or use VALUES or a glob"
    )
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
        if self.0 <= MAX_EXPRESSION_DEPTH { ControlFlow::Continue(()) } else { ControlFlow::Break(too_deep()) }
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
        let queries = query.with.as_ref().map_or(0, |with| with.cte_tables.len()).max(queries);
        if queries <= MAX_COMBINED { ControlFlow::Continue(()) } else { ControlFlow::Break(too_many("queries")) }
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        let tables: usize = select.from.iter().map(|chain| 1 + chain.joins.len()).sum();
        if tables <= MAX_COMBINED { ControlFlow::Continue(()) } else { ControlFlow::Break(too_many("tables")) }
    }
}
