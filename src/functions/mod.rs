//! The one table of functions, from which SQL registration, the shell's help and the reference are all made.
//!
//! It is public for the command line and the Python package, and may change in any release.

// Only SQL calls the functions by name; without it the table still serves as documentation.
#![cfg_attr(not(feature = "sql"), allow(dead_code))]

mod by_name;
mod call;
mod constants;
#[macro_use]
mod making;
#[macro_use]
mod math;
#[macro_use]
mod moving;
mod reference;
#[macro_use]
mod tables;

use crate::Result;
use crate::compute::reduce::across_rows::Across;
pub use by_name::{Operand, call};
pub(crate) use call::{Argument, Call, Prepared, Value};
pub use reference::{help, reference};

/// How a function is carried out.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Body {
    /// Row by row. Planning calls it too, on no rows, to bind the result type.
    Scalar(fn(&Call) -> Result<Value>),
    /// Across rows.
    Aggregate(fn(&Call) -> Result<Across>),
    /// In FROM; the SQL layer has the operator.
    Table,
}

/// One function: what it is called, what it takes and does, and an example that the tests run.
#[derive(Debug)]
pub struct FunctionSpec {
    name: &'static str,
    arguments: &'static str,
    summary: &'static str,
    example: &'static str,
    gives: &'static str,
    pub(crate) body: Body,
}

impl FunctionSpec {
    /// The name in SQL.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name with its arguments. Optional ones are in brackets, and `...` repeats.
    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.arguments)
    }

    /// What it does.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// A query that gives one value.
    pub fn example(&self) -> String {
        format!("SELECT {}", self.example)
    }

    /// That value, as JSON.
    pub fn example_result(&self) -> &'static str {
        self.gives
    }

    pub(crate) fn check_count(&self, given: usize) -> Result<()> {
        let required = self
            .arguments
            .split('[')
            .next()
            .unwrap_or_default()
            .split(',')
            .filter(|name| !name.contains("..."))
            .count();
        let most = if self.arguments.contains("...") { usize::MAX } else { self.arguments.split(',').count() };
        ensure!((required..=most).contains(&given), Value, "expected {}, but got {given} arguments", self.signature());
        Ok(())
    }
}

macro_rules! families {
    ($($title:literal => $module:ident::$family:ident,)+) => {
        const FAMILIES: &[(&str, &[FunctionSpec])] = &[$(($title, $module::$family)),+];

        /// Calls `$each!(name, arguments, summary)` for every scalar function and aggregate.
        #[cfg(feature = "sql")]
        macro_rules! for_each_callable {
            ($each:ident) => { $($family!($each);)+ };
        }
    };
}

families! {
    "Make" => making::MAKE,
    "Inspect" => making::INSPECT,
    "Convert" => making::CONVERT,
    "Move" => moving::MOVE,
    "Join and split" => moving::JOIN,
    "Ragged" => moving::RAGGED,
    "Text and labels" => making::TEXT,
    "Compare" => math::COMPARE,
    "Element-wise" => math::ELEMENTWISE,
    "Reduce" => math::REDUCE,
    "Products" => math::PRODUCTS,
    "Across rows" => tables::ACROSS_ROWS,
    "Tables" => tables::TABLES,
}

/// Every function, in the order of the reference.
pub fn all() -> impl Iterator<Item = &'static FunctionSpec> {
    FAMILIES.iter().flat_map(|&(_, functions)| functions)
}

pub(crate) fn find(name: &str) -> Option<&'static FunctionSpec> {
    all().find(|spec| spec.name == name)
}

/// Defines a family from specs written as `name("arguments"), "summary", "example" => "result", body;`.
///
/// The family is a constant, and also a macro of the same name for code that needs an item per function.
macro_rules! specs {
    ($family:ident, $kind:ident: $($name:ident($arguments:literal), $summary:literal, $example:literal => $gives:literal $(, $body:expr)?;)+) => {
        pub(super) const $family: &[$crate::functions::FunctionSpec] = &[$($crate::functions::FunctionSpec {
            name: stringify!($name),
            arguments: $arguments,
            summary: $summary,
            example: $example,
            gives: $gives,
            body: specs!(@body $kind $($body)?),
        }),+];

        #[cfg(feature = "sql")]
        macro_rules! $family {
            ($each:ident) => { $($crate::functions::specs!(@callable $each($name, $arguments, $summary) $($body)?);)+ };
        }
    };
    (@callable $each:ident $spec:tt $body:expr) => { $each! $spec; };
    (@callable $each:ident $spec:tt) => {};
    (@body Aggregate $body:expr) => { $crate::functions::Body::Aggregate($body) };
    (@body Scalar $body:expr) => {
        $crate::functions::Body::Scalar(|call| $crate::functions::call::evaluate(call, $body))
    };
    (@body $kind:ident) => { $crate::functions::Body::Table };
}

pub(crate) use specs;
