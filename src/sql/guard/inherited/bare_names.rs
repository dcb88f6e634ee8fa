//! A bare name that two joined tables have is refused in WHERE though USING has made one column of them. In a subquery
//! it is even taken from the outer row.
//!
//! A planner cannot tell `k` from `outer.k` afterwards, so such names are marked in the statement. The mark is an
//! operator that prints as a comment, which holds how many columns of that name the joins equate.

use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::planner::RawBinaryExpr;
use datafusion::sql::sqlparser::ast::{
    self, AccessExpr, BinaryOperator, FunctionArg, FunctionArguments, Ident, JoinConstraint, Select, TableFactor,
    TableWithJoins,
};

use super::using::{by_name, merged_key};

/// What the joins of one SELECT say about its bare names.
#[derive(Debug, Default)]
pub(crate) struct Scope {
    marks_all: bool,
    /// Each name once for each USING that has it.
    keys: Vec<String>,
    /// The number of joins, if all are NATURAL.
    natural: usize,
}

fn gather<'a>(chain: &'a TableWithJoins, joins: &mut Vec<&'a ast::Join>) {
    joins.extend(&chain.joins);
    for factor in chain.joins.iter().map(|join| &join.relation).chain([&chain.relation]) {
        if let TableFactor::NestedJoin { table_with_joins, alias: None } = factor {
            gather(table_with_joins, joins);
        }
    }
}

fn spelling(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

impl Scope {
    pub(crate) fn of(select: &Select, is_nested: bool) -> Self {
        let mut joins = Vec::new();
        select.from.iter().for_each(|chain| gather(chain, &mut joins));
        let constraints: Vec<_> = joins.iter().filter_map(|join| Some(by_name(join)?.0)).collect();
        let marks_all = !constraints.is_empty() || is_nested && select.from.len() + joins.len() > 1;
        let mut scope = Self { marks_all, ..Self::default() };
        for constraint in constraints.into_iter().filter(|_| select.from.len() == 1) {
            match constraint {
                JoinConstraint::Using(keys) => {
                    scope.keys.extend(keys.iter().filter_map(|key| key.0.last()?.as_ident()).map(spelling))
                }
                _ => scope.natural += 1,
            }
        }
        Self { natural: if scope.natural == joins.len() { joins.len() } else { 0 }, ..scope }
    }

    /// To be called after the parts of `expr`, since it takes the marks off those that turn out to be no columns.
    pub(crate) fn mark(&self, expr: &mut ast::Expr) {
        match expr {
            ast::Expr::Identifier(name) if self.marks_all => {
                let equated = 1 + self.natural + self.keys.iter().filter(|key| **key == spelling(name)).count();
                let (op, nothing) =
                    (BinaryOperator::Custom(format!("/*{equated}*/")), ast::Expr::Identifier("".into()));
                *expr = ast::Expr::BinaryOp { left: expr.clone().into(), op, right: nothing.into() };
            }
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                let members = access_chain
                    .iter_mut()
                    .filter_map(|step| if let AccessExpr::Dot(member) = step { Some(member) } else { None });
                members.chain([&mut **root]).for_each(unmark);
            }
            ast::Expr::Function(ast::Function { args: FunctionArguments::List(list), .. }) => {
                for argument in &mut list.args {
                    if let FunctionArg::ExprNamed { name, .. } = argument {
                        unmark(name);
                    }
                }
            }
            _ => {}
        }
    }
}

fn equated(operator: &BinaryOperator) -> Option<usize> {
    let BinaryOperator::Custom(mark) = operator else { return None };
    mark.strip_prefix("/*")?.strip_suffix("*/")?.parse().ok()
}

fn unmark(expr: &mut ast::Expr) {
    if let ast::Expr::BinaryOp { left, op, .. } = expr
        && equated(op).is_some()
    {
        *expr = (**left).clone();
    }
}

/// The column that a marked name stands for. `None` for a true operator.
pub(crate) fn resolve_marked(marked: &RawBinaryExpr, schema: &DFSchema) -> Option<Result<Expr>> {
    let equated = equated(&marked.op)?;
    let name = match &marked.left {
        Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => &column.name,
        other => return Some(Ok(other.clone())),
    };
    let named = schema.columns_with_unqualified_name(name);
    Some(match &named[..] {
        [] | [_] => Ok(marked.left.clone()),
        // An alias comes before the columns of FROM.
        _ if named.iter().any(|column| column.relation.is_none()) => Ok(marked.left.clone()),
        _ if let Some(key) = merged_key(&named) => Ok(key.clone().into()),
        [first, ..] if named.len() <= equated && !named.iter().any(super::using::is_merged) => Ok(first.clone().into()),
        [first, second, ..] => plan_err!("the name {name} is ambiguous; write {first} or {second}"),
    })
}
