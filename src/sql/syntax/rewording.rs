//! What must be written otherwise before DataFusion plans a statement.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Select, SelectFlavor, SelectItem, TableFactor, Value, VisitMut, VisitorMut,
};

use crate::sql::guard::inherited::{bracket_using_joins, reassociate};

/// Reads each `FROM t`, which DataFusion plans with no columns, as `SELECT * FROM t`, and brackets joins by name.
pub(crate) fn reword(statement: &mut Statement) {
    let ControlFlow::Continue(()) = match statement {
        Statement::Statement(inner) => VisitMut::visit(&mut **inner, &mut Rewording),
        Statement::CopyTo(CopyToStatement { source: CopyToSource::Query(query), .. }) => {
            VisitMut::visit(&mut **query, &mut Rewording)
        }
        Statement::Explain(explain) => return reword(&mut explain.statement),
        _ => return,
    };
}

struct Rewording;

impl VisitorMut for Rewording {
    type Break = Infallible;

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        reassociate(expr);
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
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

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Infallible> {
        if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            bracket_using_joins(table_with_joins);
        }
        ControlFlow::Continue(())
    }
}
