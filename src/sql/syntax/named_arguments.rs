//! Named arguments, put in their places. DataFusion itself can leave out none in the middle, and knows of no options.

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, UnaryOperator, Value};

use crate::Result;
use crate::functions::{FunctionSpec, Param, ParamKind};

fn text(text: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}

fn as_text(expr: &Expr) -> Option<String> {
    if let Expr::Value(value) = expr { value.value.clone().into_string() } else { None }
}

fn is_literal(expr: &Expr) -> bool {
    match expr {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => is_literal(expr),
        Expr::Array(list) => list.elem.iter().all(is_literal),
        other => matches!(other, Expr::Value(value) if !matches!(value.value, Value::Placeholder(_) | Value::Null)),
    }
}

fn is_integer(expr: &Expr) -> bool {
    expr.to_string().parse::<i64>().is_ok()
}

/// Where axes may stand, such text is taken for options.
fn is_words(expr: &Expr) -> bool {
    as_text(expr).is_some_and(|text| text.trim_start().starts_with(char::is_alphabetic))
}

fn as_option(name: &str, value: &Expr) -> Result<String> {
    ensure!(is_literal(value), Value, "{name} must be written in the query");
    let Some(text) = as_text(value) else { return Ok(format!("{name}={value}")) };
    ensure!(!text.contains('"'), Value, "the option {name} cannot hold a double quote");
    Ok(format!("{name}=\"{text}\""))
}

/// What stands for a parameter that is left out before one that is given.
fn stand_in(param: &Param) -> Result<Option<Expr>> {
    Ok(match (param.default, param.kind) {
        (Some(_), ParamKind::Filler) => Some(Expr::value(Value::HexStringLiteral(String::new()))),
        (Some(default), ParamKind::Text | ParamKind::DType) => Some(text(default)),
        (Some(default), ParamKind::Flag) => Some(Expr::value(Value::Boolean(default == "true"))),
        (Some(default), _) => Some(Expr::value(Value::Number(default.into(), false))),
        _ if param.arity.is_required() => bail!(Value, "{} is missing", param.name),
        _ if param.arity.repeats() => None,
        _ if param.takes_null => Some(Expr::value(Value::Null)),
        _ => bail!(Value, "{} must be given too, since a later argument is", param.name),
    })
}

pub(super) fn place_named(spec: &FunctionSpec, arguments: &mut Vec<FunctionArg>) -> Result<()> {
    let Some(first_named) = arguments.iter().position(|argument| !matches!(argument, FunctionArg::Unnamed(_))) else {
        return Ok(());
    };
    let params = spec.params();
    // A repeated parameter takes all further arguments that have no name.
    let filled =
        params.iter().position(|param| param.arity.repeats()).map_or(first_named, |at| first_named.min(at + 1));
    let (mut values, mut options) = (vec![None; params.len()], Vec::new());
    let options_at = params.iter().position(|param| matches!(param.kind, ParamKind::Options(_)));
    // A table function checks its options itself.
    let takes =
        |options: &Param, name: &str| spec.gives_a_table() || options.settings().iter().any(|known| known.name == name);
    for argument in arguments.split_off(first_named) {
        let (FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
        | FunctionArg::ExprNamed { name: Expr::Identifier(name), arg: FunctionArgExpr::Expr(value), .. }) = argument
        else {
            bail!(Value, "an argument without a name cannot follow one that has a name")
        };
        let name = name.value.to_ascii_lowercase();
        match params.iter().position(|param| param.name == name) {
            Some(at) if at < filled || values[at].is_some() => bail!(Value, "{name} is given twice"),
            // After repeated tensors, anything else would pass for another of them.
            Some(at) if params[at].kind == ParamKind::Axis && !is_integer(&value) => {
                bail!(Value, "{name} must be an integer, written in the query")
            }
            Some(at) if params[at].kind == ParamKind::Axes && is_words(&value) => {
                bail!(Value, "{name} must be integers, but it is {value}")
            }
            Some(at) => values[at] = Some(value),
            None if options_at.is_some_and(|at| takes(&params[at], &name)) => options.push(as_option(&name, &value)?),
            None => {
                let known: Vec<_> = spec.param_docs().into_iter().map(|param| param.0).collect();
                bail!(Value, "there is no parameter {name}; expected {}", known.join(", "))
            }
        }
    }
    if let Some(at) = options_at.filter(|_| !options.is_empty()) {
        let has_text =
            matches!(arguments.last(), Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(last))) if is_words(last));
        let is_given = values[at].is_some() || at < filled || has_text && params[at - 1].kind == ParamKind::Axes;
        ensure!(!is_given, Value, "options come either as one text or by their names");
        values[at] = Some(text(options.join(", ")));
    }
    let end = values.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    for (param, value) in params.iter().zip(values).take(end).skip(filled) {
        let value = value.map_or_else(|| stand_in(param), |value| Ok(Some(value)))?;
        arguments.extend(value.map(|value| FunctionArg::Unnamed(FunctionArgExpr::Expr(value))));
    }
    Ok(())
}
