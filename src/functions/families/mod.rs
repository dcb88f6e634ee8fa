//! The functions of tensorcol, a file for each family.

mod across_rows;
mod convert;
mod elementwise;
mod inspect;
mod make;
mod manipulate;
mod products;
mod ragged;
mod reduce;
mod shared;
mod tables;
mod text;

use super::FunctionSpec;

/// The title and the functions of each family, in the order of the reference.
pub fn families() -> impl Iterator<Item = (&'static str, &'static [FunctionSpec])> {
    [
        ("Make", make::MAKE),
        ("Inspect", inspect::INSPECT),
        ("Convert", convert::CONVERT),
        ("Move", manipulate::MOVE),
        ("Join and split", manipulate::JOIN),
        ("Ragged", ragged::RAGGED),
        ("Text and labels", text::TEXT),
        ("Compare", reduce::COMPARE),
        ("Element-wise", elementwise::ELEMENTWISE),
        ("Reduce", reduce::REDUCE),
        ("Products", products::PRODUCTS),
        ("Across rows", across_rows::ACROSS_ROWS),
        ("Tables", tables::TABLES),
    ]
    .into_iter()
}

/// Every function of tensorcol.
pub fn all() -> impl Iterator<Item = &'static FunctionSpec> {
    families().flat_map(|family| family.1)
}

pub(crate) fn find(name: &str) -> Option<&'static FunctionSpec> {
    all().find(|spec| spec.name() == name)
}
