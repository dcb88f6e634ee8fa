//! The one entry that a function has.

use super::bind::{Args, Bound};
use super::{Arity, Param, ParamKind};
use crate::Result;
use crate::compute::reduce::across_rows::Across;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binder {
    Scalar(fn(&Args) -> Result<Bound>),
    Aggregate(fn(&Args) -> Result<Across>),
    /// It stands in FROM, and the SQL layer has its operator.
    Table,
}

/// What a function needs of a shape. A stock DataFusion can drop that, and leave a flat list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ShapeUse {
    Needed,
    None,
    OnlyForAxes,
    OnlyToBroadcast,
}

/// How much larger than its argument a row of varying size can come out, which batches must allow for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Growth {
    Little,
    ByLastAxis,
    Unknown,
}

/// One function: what it is called, what it takes, how a call is bound, and an example that the tests run.
#[derive(Clone, Copy, Debug)]
pub struct FunctionSpec {
    name: &'static str,
    params: &'static [Param],
    summary: &'static str,
    example: (&'static str, &'static str),
    usage: Option<&'static str>,
    pub(crate) binder: Binder,
    pub(crate) shape_use: ShapeUse,
    pub(crate) growth: Growth,
}

impl FunctionSpec {
    pub(super) const fn new(name: &'static str, params: &'static [Param], binder: Binder) -> Self {
        let (shape_use, growth) = (ShapeUse::Needed, Growth::Little);
        Self { name, params, summary: "", example: ("", ""), usage: None, binder, shape_use, growth }
    }

    /// A function that gives a row for each row. `name` is in lower case, as SQL reads it without quotes.
    ///
    /// `bind` may be called many times while a query is planned, and then runs once for all batches.
    pub const fn scalar(name: &'static str, params: &'static [Param], bind: fn(&Args) -> Result<Bound>) -> Self {
        Self::new(name, params, Binder::Scalar(bind))
    }

    /// With a sentence or two on what it does.
    pub const fn with_summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// With what follows SELECT in a query that gives one value, and that value as JSON.
    pub const fn with_example(self, sql: &'static str, gives: &'static str) -> Self {
        Self { example: (sql, gives), ..self }
    }

    /// For parameters that read better otherwise than [`signature`](Self::signature) would list them.
    pub(super) const fn with_usage(self, usage: &'static str) -> Self {
        Self { usage: Some(usage), ..self }
    }

    pub(super) const fn using_shapes(self, shape_use: ShapeUse) -> Self {
        Self { shape_use, ..self }
    }

    pub(super) const fn growing(self, growth: Growth) -> Self {
        Self { growth, ..self }
    }

    /// The name in SQL.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The parameters, in order.
    pub fn params(&self) -> &'static [Param] {
        self.params
    }

    /// Whether it stands in FROM.
    pub fn gives_a_table(&self) -> bool {
        matches!(self.binder, Binder::Table)
    }

    /// The name with its parameters. Optional ones are in brackets, and `...` repeats.
    pub fn signature(&self) -> String {
        let written = |&Param { name, arity, .. }: &Param| match arity {
            Arity::One => format!(", {name}"),
            Arity::Optional => format!(" [, {name}"),
            Arity::PerAxis => format!(", {name}..."),
            Arity::Any => format!(" [, {name}..."),
            Arity::AtLeastOne => format!(", {name} [, {name}..."),
        };
        let list: String = self.params.iter().map(written).collect();
        let list = list.trim_start_matches(", ").to_owned() + &"]".repeat(list.matches('[').count());
        format!("{}({})", self.name, self.usage.unwrap_or(&list))
    }

    /// What it does.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The name and the meaning of each parameter, with options in place of the text that sets them.
    pub fn param_docs(&self) -> Vec<(&'static str, String)> {
        let docs = |param: &Param, is_option: bool| {
            let default = param.default.filter(|_| param.kind != ParamKind::Flag);
            let default = default.map(|default| format!(" By default `{default}`.")).unwrap_or_default();
            (param.name, format!("{}{}{default}", if is_option { "An option. " } else { "" }, param.about))
        };
        let of = |param: &Param| match param.settings() {
            [] => vec![docs(param, false)],
            options => options.iter().map(|option| docs(option, true)).collect(),
        };
        self.params.iter().flat_map(of).collect()
    }

    /// A query that gives one value.
    pub fn example(&self) -> String {
        format!("SELECT {}", self.example.0)
    }

    /// That value, as JSON.
    pub fn example_result(&self) -> &'static str {
        self.example.1
    }
}
