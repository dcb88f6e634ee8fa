//! `FROM t` without a SELECT, which DataFusion parses but plans with no columns.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::parser::{CopyToSource, CopyToStatement, Statement};
use datafusion::sql::sqlparser::ast::{Select, SelectFlavor, SelectItem, VisitMut, VisitorMut};

/// Reads each `FROM t` of a statement as `SELECT * FROM t`.
pub(crate) fn select_all_by_default(statement: &mut Statement) {
    let ControlFlow::Continue(()) = match statement {
        Statement::Statement(inner) => VisitMut::visit(&mut **inner, &mut SelectAll),
        Statement::CopyTo(CopyToStatement { source: CopyToSource::Query(query), .. }) => {
            VisitMut::visit(&mut **query, &mut SelectAll)
        }
        Statement::Explain(explain) => return select_all_by_default(&mut explain.statement),
        _ => return,
    };
}

struct SelectAll;

impl VisitorMut for SelectAll {
    type Break = Infallible;

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.flavor = SelectFlavor::Standard;
            select.projection = vec![SelectItem::Wildcard(Default::default())];
        }
        ControlFlow::Continue(())
    }
}
